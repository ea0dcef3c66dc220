"""Turn raw rows into normal forms. Given the schema, a row's result depends on that row alone."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import polars as pl

from samewise.fields import addresses, dates, identifiers, names, numbers, organisations, placeholders, text
from samewise.fields.kinds import DATES, NAME_PARTS, PROSE, QUALIFIER, Kind
from samewise.fields.letters import in_latin
from samewise.fields.schema import Field, Reading, Schema
from samewise.tables.strings import MANY_VALUES, Step, blank, column_of, lowered, on_distinct, swap_words


def clean(frame: pl.DataFrame, source: str, schema: Schema) -> pl.DataFrame:
    """Return one text column for each field, in the schema's order, null where the value is missing."""
    frame = placeholders.drop_everywhere(frame, schema.placeholders) if schema.placeholders else frame
    full_names = {
        reading.full_name: reading.family_first
        for field in schema.fields
        if (reading := field.readings.get(source))
        and reading.full_name in frame.columns
        and reading.full_name
    }
    split = {column: _split(column_of(frame, column), first) for column, first in full_names.items()}
    # A string expression runs on one thread and releases the GIL, so fields are cleaned side by side.
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        each = pool.map if frame.height >= MANY_VALUES else map
        cleaned = list(each(lambda field: _clean_field(frame, source, field, split), schema.fields))
    if schema.aliases:
        cleaned = [
            _unaliased(values, field.kind, schema)
            for values, field in zip(cleaned, schema.fields, strict=True)
        ]
    _drop_stand_ins(cleaned, [field.kind for field in schema.fields])
    return pl.DataFrame(
        [values.alias(field.name) for values, field in zip(cleaned, schema.fields, strict=True)]
    )


def normal_form(columns: Sequence[pl.Series], kind: Kind, reading: Reading) -> pl.Series:
    """Return the normal forms of one field, from the raw columns that hold it."""
    if kind in DATES and len(columns) > 1 and len(columns) == len(reading.parts):
        return dates.date_from_parts(dict(zip(reading.parts, columns, strict=True)), reading)
    values = columns[0] if len(columns) == 1 else _joined(columns)
    return on_distinct(values, lambda distinct: _normalised(distinct, kind, reading))


def _normalised(values: pl.Series, kind: Kind, reading: Reading) -> pl.Series:
    if kind in (Kind.GIVEN_NAME, Kind.MIDDLE_NAME, Kind.FAMILY_NAME):
        return names.name(names.without_empty_words(values), kind)
    if kind not in (Kind.AMOUNT, Kind.PRICE, Kind.COORDINATES):
        values = placeholders.drop_rounded(values)
    return placeholders.drop(_step(kind, reading)(values))


def _step(kind: Kind, reading: Reading) -> Step:
    steps: dict[Kind, Step] = {
        **dict.fromkeys(DATES, lambda values: dates.date(values, reading)),
        Kind.YEAR: lambda values: dates.year(values, reading),
        Kind.POSTCODE: lambda values: addresses.postcode(values, reading),
        Kind.PLACE: lambda values: addresses.place(lowered(values), reading),
        Kind.PHONE: lambda values: identifiers.phone(values, reading),
        Kind.EMAIL: lambda values: identifiers.email(values, reading),
        Kind.NATIONAL_ID: lambda values: identifiers.national_id(values, reading),
        Kind.CODE: lambda values: identifiers.code(values, reading),
        Kind.NUMBER: numbers.number,
        Kind.GENERATION: names.generation,
        Kind.SEX: names.sex,
        Kind.ADDRESS: addresses.address,
        Kind.COORDINATES: lambda values: numbers.coordinates(values, reading),
        Kind.AMOUNT: lambda values: numbers.amount(values, reading),
        Kind.PRICE: lambda values: numbers.price(values, reading),
        Kind.COMPANY: organisations.company,
        Kind.TITLE: text.title,
        Kind.PEOPLE: text.title,
    }
    return steps.get(kind, text.text)


def _clean_field(
    frame: pl.DataFrame, source: str, field: Field, split: Mapping[str, pl.DataFrame]
) -> pl.Series:
    reading = field.readings.get(source, Reading())
    nothing = _nothing(frame.height)
    own = [column for column in field.columns.get(source, ()) if column != reading.full_name]
    values = nothing
    if any(column in frame.columns for column in own):
        columns = [column_of(frame, column) if column in frame.columns else nothing for column in own]
        values = normal_form(columns, field.kind, reading)
    if reading.full_name is not None and reading.full_name in split:
        parts = split[reading.full_name]
        part = parts[field.kind.value]
        if field.kind is Kind.FAMILY_NAME and own and own[0] in frame.columns:
            # A lone word or an initial is as likely to be the given name over again, so it fills no gap.
            part = blank(part, parts[Kind.GIVEN_NAME.value].is_null() | (part.str.len_bytes() == 1))
        values = values.fill_null(part)
    values = placeholders.drop(values, frozenset(field.suspicious)) if field.suspicious else values
    return in_latin(values) if reading.latin else values


def _unaliased(values: pl.Series, kind: Kind, schema: Schema) -> pl.Series:
    """Replace the user's aliases, as whole words, in names and other text."""
    if kind not in (*NAME_PARTS, *PROSE, Kind.ADDRESS, Kind.PLACE):
        return values
    aliases, meanings = (
        normal_form([pl.Series(list(side), dtype=pl.String)], kind, Reading()).str.replace(
            f"{QUALIFIER}.*", ""
        )
        for side in (schema.aliases, schema.aliases.values())
    )
    spellings = {
        alias: meaning for alias, meaning in zip(aliases, meanings, strict=True) if alias and meaning
    }
    if not spellings:
        return values
    apart = values.str.replace(QUALIFIER, f" {QUALIFIER}")
    return swap_words(apart, spellings).str.replace(f" {QUALIFIER}", QUALIFIER)


@lru_cache(maxsize=1)
def _nothing(height: int) -> pl.Series:
    return pl.Series("value", dtype=pl.String).extend_constant(None, height)


def _split(values: pl.Series, family_first: bool) -> pl.DataFrame:
    if len(values) < MANY_VALUES:
        return names.split(values, family_first)
    distinct = values.unique()
    parts = names.split(distinct, family_first).with_columns(whole=distinct)
    return values.to_frame("whole").join(parts, on="whole", how="left", maintain_order="left")


def _joined(columns: Sequence[pl.Series]) -> pl.Series:
    pieces = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    piece = pl.all().str.strip_chars().str.strip_suffix(".0")
    real = pl.when(~piece.str.to_lowercase().is_in(list(placeholders.ANYWHERE))).then(piece)
    return pieces.select(real).select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()


def _drop_stand_ins(cleaned: list[pl.Series], kinds: Sequence[Kind]) -> None:
    if Kind.GIVEN_NAME in kinds and Kind.FAMILY_NAME in kinds:
        given, family = kinds.index(Kind.GIVEN_NAME), kinds.index(Kind.FAMILY_NAME)
        nobody = names.stand_ins(cleaned[given], cleaned[family])
        cleaned[given], cleaned[family] = blank(cleaned[given], nobody), blank(cleaned[family], nobody)
