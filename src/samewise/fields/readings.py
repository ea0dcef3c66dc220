"""Learn how each source writes a field, such as its order of day and month, and find its placeholders."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

import polars as pl

from samewise.errors import SamewiseError
from samewise.fields import identifiers, numbers
from samewise.fields.addresses import STATES
from samewise.fields.assemble import Draft
from samewise.fields.clean import normal_form
from samewise.fields.guess import MOST, SOME, has_check_digits
from samewise.fields.kinds import DATES, NAME_PARTS, PROSE, Kind
from samewise.fields.lexicon import word_set
from samewise.fields.profile import Profile, pooled
from samewise.fields.schema import Field, Reading, Schema
from samewise.tables.date_orders import MARKS, Orders
from samewise.tables.strings import column_of

# More never-issued numbers than this, and the column holds some other nine-digit id.
IMPOSSIBLE_SSNS = 0.05
MIXED_SCRIPTS = 0.02  # the share of values in Latin letters, and in others, from which a field mixes them
# A bare duration may be in milliseconds, seconds or minutes, whatever units its neighbours name.
_DURATION_SCALES = (0.001, 1.0, 60.0)
_DURATION_WORDS = word_set("time duration runtime dauer duree duracion 时长")
_BARCODE_WORDS = word_set("upc ean gtin isbn barcode 条码 条形码")


def fit(group: Sequence[Draft], kind: Kind, people: bool) -> dict[str, Reading]:
    """Return a reading for each source of one field. `people` says whether the table's records are people."""
    everywhere = pooled([draft.columns[0] for draft in group])
    match kind:
        case Kind.DATE | Kind.YEAR:
            return _dates(group, everywhere)
        case Kind.AMOUNT:
            return _amounts(group, everywhere)
        case Kind.PRICE | Kind.COORDINATES:
            return {draft.source: _figures(draft, kind) for draft in group}
    shared = Reading(scheme="personal") if kind is Kind.EMAIL and people else _shared(kind, group, everywhere)
    latin = kind in (*NAME_PARTS, *PROSE, Kind.PLACE, Kind.ADDRESS) and _mixes_scripts(everywhere)
    return {draft.source: replace(shared or draft.reading, latin=latin) for draft in group}


def _mixes_scripts(column: Profile) -> bool:
    latin, other = column.share(r"[ -~]*[a-z][ -~]*"), column.share(r"[^a-z\n]*[\u0370-\ud7a3][^a-z\n]*")
    return min(latin, other) >= max(MIXED_SCRIPTS, 1.5 / len(column.values or [0]))


def _shared(kind: Kind, group: Sequence[Draft], everywhere: Profile) -> Reading | None:
    words = {word for draft in group for column in draft.columns for word in column.words}
    if kind is Kind.PHONE:
        digits = identifiers.phone(pl.Series(everywhere.values, dtype=pl.String), Reading()).drop_nulls()
        lengths = Counter(map(len, digits.to_list()))
        # The shortest common length: the longer ones carry a calling code.
        return Reading(digits=min((n for n in lengths if n > 7 and lengths[n] > len(digits) / 4), default=0))
    if kind is Kind.POSTCODE and everywhere.share(r"[0-9]{3,6}(?:-[0-9]{4}|\.0)?") > MOST:
        lengths = Counter(len(re.split("[-.]", value)[0]) for value in everywhere.values)
        return Reading(digits=max((n for n in lengths if lengths[n] > len(everywhere.values) / 4), default=0))
    if kind is Kind.NATIONAL_ID:
        nine = [value.replace("-", "") for value in everywhere.matches("[0-9]{3}-?[0-9]{2}-?[0-9]{4}")]
        impossible = sum(value[0] == "9" for value in set(nine) if len(set(value)) > 1)
        said = "ssn" in words or everywhere.share("[0-9]{3}-[0-9]{2}-[0-9]{4}") > SOME
        if (
            said
            and len(nine) > SOME * len(everywhere.values)
            and impossible <= max(IMPOSSIBLE_SSNS * len(nine), 1)
        ):
            return Reading(scheme="ssn")
    if kind is Kind.CODE and (words & _BARCODE_WORDS or has_check_digits(everywhere)):
        return Reading(scheme="barcode")
    if kind is Kind.PLACE and everywhere.share_in({*STATES, *STATES.values()}) > MOST:
        return Reading(scheme="state")
    return None


def _dates(group: Sequence[Draft], everywhere: Profile) -> dict[str, Reading]:
    years = [
        int(year) for year in re.findall(r"\b(?:19|20)[0-9]{2}(?=\b|[0-9]{4}\b)", " ".join(everywhere.values))
    ]
    latest = Reading().latest_year
    if years:
        latest = max(min(latest, int(median(years)) + 70), sorted(years)[len(years) * 98 // 100])
    orders = {draft: Orders.of_column(draft.columns[0].sample) for draft in group}
    votes = {draft: _votes_for_day_first(draft.columns[0], orders[draft]) for draft in group}
    readings = {}
    for draft in group:
        day_first = (votes[draft] or sum(votes.values())) > 0
        # With nothing else to go on, those who write points put the day first.
        leads = {mark: orders[draft].lead(mark) or int(mark == ".") for mark in MARKS}
        readings[draft.source] = replace(
            draft.reading,
            latest_year=latest,
            day_first=day_first,
            contrary="".join(mark for mark, lead in leads.items() if lead and (lead > 0) != day_first),
            parts=draft.reading.parts or _compact_order(draft.columns[0]),
        )
    return readings


def with_habits_of(new: pl.DataFrame, old: pl.DataFrame, source: str, schema: Schema) -> Schema:
    """Return the schema for rows added to a source, whose dates may settle an order left open so far."""
    fields = []
    for field in schema.fields:
        columns, readings = field.columns.get(source, ()), dict(field.readings)
        if field.kind in DATES and len(columns) == 1:
            readings[source] = _widened(readings[source], new, old, columns[0])
        fields.append(replace(field, readings=readings))
    return replace(schema, fields=tuple(fields))


def _widened(reading: Reading, new: pl.DataFrame, old: pl.DataFrame, header: str) -> Reading:
    orders = Orders.of_column(column_of(new, header))
    turned = {
        mark
        for mark in orders.either
        if orders.lead(mark) and (orders.lead(mark) > 0) != (reading.day_first != (mark in reading.contrary))
    }
    if not turned:
        return reading
    before = Orders.of_column(column_of(old, header))
    for mark in sorted(turned):
        if before.day[mark] or before.month[mark] or before.either[mark]:
            part = "day" if orders.lead(mark) > 0 else "month"
            raise SamewiseError(
                f"in the column {header!r}, the new rows put the {part} first and the project's rows do not; "
                "write the new dates as YYYY-MM-DD"
            )
    return replace(reading, contrary="".join(mark for mark in MARKS if mark in turned ^ {*reading.contrary}))


def _votes_for_day_first(column: Profile, orders: Orders) -> float:
    compact = [
        (int(v[:2]), int(v[2:4])) for v in column.matches("[0-3][0-9][0-3][0-9](?:19|20)[0-9]{2}|[0-9]{6}")
    ]
    votes = orders.lead() + sum((a > 12) - (b > 12) for a, b in compact)
    return votes or 0.5 * bool(orders.either["."])


def _compact_order(column: Profile) -> tuple[str, ...]:
    """Return the order of a date's parts, where the values are digits that start with no full year."""
    eight, six = column.matches("[0-9]{8}"), column.matches("[0-9]{6}")
    if sum(value[4:6] in ("19", "20") for value in eight) > len(eight) / 2:
        return ("day", "month", "year")
    if sum(not "1900" <= value[:4] <= "2099" for value in six) > len(six) / 2:
        early, late = (sum(int(value[at : at + 2]) > 31 for value in six) for at in (0, 4))
        return ("year", "month", "day") if early > late else ("day", "month", "year")
    return ()


def _figures(draft: Draft, kind: Kind) -> Reading:
    column = draft.columns[0]
    commas, points = (
        column.share(rf".*[0-9]{mark}(?:[0-9]{{1,2}}|[0-9]{{4,}})(?:[^0-9.,\n].*)?") for mark in (",", r"\.")
    )
    backwards = (
        kind is Kind.COORDINATES
        and len(draft.columns) == 1
        and (column.share("point.*") > SOME or column.share(r"[^0-9\n]*(?:9[1-9]|1[0-9]{2})\..*") > 0.05)
    )
    return Reading(decimal_comma=commas > points, scheme="longitude first" if backwards else None)


def _amounts(group: Sequence[Draft], everywhere: Profile) -> dict[str, Reading]:
    units = Counter(
        unit
        for unit in re.findall(r"[0-9] ?([^\W\d]+)", " ".join(everywhere.values))
        if unit in numbers.UNIT_SIZES
    )
    duration = (
        any(numbers.DIMENSIONS[unit] == "time" for unit in units)
        or everywhere.share("[0-9]+:[0-9:.]+") > 0.05
        or any(_DURATION_WORDS & set(draft.columns[0].words) for draft in group)
    )
    sizes = numbers.UNIT_SIZES | ({"m": 60.0} if duration else {})
    readings = {draft: replace(_figures(draft, Kind.AMOUNT), duration=duration) for draft in group}
    known: list[float] = []
    for draft, reading in readings.items():
        column = draft.columns[0]
        if column.words[1:] and column.words[-1] in sizes:
            readings[draft] = reading = replace(reading, scales=(sizes[column.words[-1]],))
        stated = column.values if reading.scales else column.matches("[0-9].*(?::|[^\\W\\d]).*")
        if stated and (reading.scales or units or duration):
            known += numbers.measure(pl.Series(stated, dtype=pl.String), reading).drop_nulls().to_list()
    if known:
        named = {sizes[unit] for unit in units} | {scale for r in readings.values() for scale in r.scales}
        scales = tuple(sorted({*named, *(_DURATION_SCALES if duration else ())}))
        for draft, reading in readings.items():
            readings[draft] = replace(reading, scales=reading.scales or scales, typical=abs(median(known)))
    return {draft.source: reading for draft, reading in readings.items()}


# For each kind: how many times the usual count, and what share of the rows, make a value too common.
# Households share phones, and many people share a birthday or a "1 High Street".
TOO_COMMON = {
    Kind.NATIONAL_ID: (8, 0.0),
    Kind.EMAIL: (8, 0.0),
    Kind.PHONE: (12, 0.0),
    Kind.CODE: (20, 0.01),
    Kind.COORDINATES: (20, 0.02),
    Kind.ADDRESS: (20, 0.02),
    Kind.DATE: (5, 0.003),
}
# A column with fewer distinct values than this may be a category, whose values are meant to be common.
FEWEST_VALUES = 10
# Copies of one record agree with their commonest value about this often, typos and all. Strangers do not.
SAME_ENTITY = 0.4
# Only this many of a field's commonest values are examined.
MOST_EXAMINED = 30


def suspicious_values(
    field: Field, fields: Sequence[Field], samples: Mapping[str, pl.DataFrame]
) -> tuple[str, ...]:
    """Return the placeholders that no list knows: values that far too many rows of different names share."""
    if field.kind not in TOO_COMMON:
        return ()
    found: set[str] = set()
    for source, columns in field.columns.items():
        sample = samples[source]
        own = sample[list(columns)]
        keys = own.hash_rows().alias("key")
        present = own.select(pl.any_horizontal(pl.all().is_not_null()))
        counts = keys.filter(present.to_series()).value_counts()
        if counts.is_empty():
            continue
        times, share = TOO_COMMON[field.kind]
        ranked = counts["count"].sort(descending=True)
        # Dates such as the first of each year are all common, so a placeholder must stand out among those.
        usual = ranked[min(len(ranked) // 2, FEWEST_VALUES if field.kind is Kind.DATE else len(ranked))]
        common = counts.filter(counts["count"] >= max(times * usual, share * sample.height))
        if common.is_empty() or (share and len(counts) < FEWEST_VALUES):
            continue
        names = [each for each in fields if each.kind in (Kind.GIVEN_NAME, Kind.FAMILY_NAME, Kind.TITLE)]
        names = names or [each for each in fields if each.kind is Kind.COMPANY] or list(fields)
        others = {header for each in names for header in each.columns.get(source, ())}.difference(columns)
        rest = sample[sorted(others)]
        for key in common.sort("count", "key", descending=True)["key"].head(MOST_EXAMINED):
            if others and _unrelated(rest.filter(keys == key), rest):
                row = sample.filter(keys == key).head(1)
                found.update(
                    normal_form(
                        [column_of(row, name) for name in columns], field.kind, field.readings[source]
                    ).drop_nulls()
                )
    return tuple(sorted(found))


def _unrelated(rows: pl.DataFrame, table: pl.DataFrame) -> bool:
    """Return whether the rows differ in the columns that tell the table's records apart."""
    agreements = []
    for name in table.columns:
        values = column_of(rows, name).drop_nulls().str.to_lowercase()
        if len(values) > len(rows) / 4 and column_of(table, name).n_unique() >= min(FEWEST_VALUES, len(rows)):
            agreements.append(values.unique_counts().sort()[-1] / len(values))
    if not agreements:
        return False
    # Colleagues or residents share a town and a postcode as well, so the verdict leans on the low side.
    return bool(sorted(agreements)[len(agreements) // 3] < SAME_ENTITY)
