"""The normal forms of dates and years."""

from collections.abc import Mapping

import polars as pl

from samewise.fields import placeholders
from samewise.fields.kinds import QUALIFIER
from samewise.fields.letters import fold
from samewise.fields.schema import Reading
from samewise.tables.date_orders import MARKS
from samewise.tables.strings import (
    VALUE,
    blank,
    compute,
    holds,
    lowered,
    mend,
    on_distinct,
    spellings_of,
    unless,
    without,
)

# How month names start in English, German, French, Spanish, Italian, Portuguese, Dutch and Russian.
MONTHS = spellings_of(
    """01: jan ene gen янв; 02: feb fev фев; 03: mar maer mrz mrt maa мар; 04: apr avr abr апр;
    05: may mai mag mei мая маи; 06: jun juin giu июн; 07: jul juil lug июл; 08: aug aou ago авг;
    09: sep set сен; 10: oct okt ott out окт; 11: nov ноя; 12: dec dez dic дек"""
)
_MONTH = f"(?:^|[^a-z])({'|'.join(MONTHS)})"
_TIME = r"[t ]*[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[-+][0-9]{2}:?(?:[0-9]{2})?)?"
_CLOCK = r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}(?:\.[0-9]+)?))? ?(?:([ap])\.?m)?"
_THREE_NUMBERS = r"([0-9?]+)(?:[^0-9?]+([0-9?]+))?(?:[^0-9?]+([0-9?]+))?"
_FALSE_MONTHS = "^(?:mardi|martes|martedi|maandag)"  # weekdays that start as March does
_CENTURY = "(?:1[5-9]|20)"
_DAYS_FROM_EXCEL_TO_UNIX = 25569


def date(values: pl.Series, reading: Reading) -> pl.Series:
    """Return eight digits for each date, with any time of day but midnight as the qualifier."""
    days = _day(values, reading)
    if not (timed := holds(values, "[0-9]:[0-9]{2}")).any():
        return days
    times = mend(blank(values, ~timed), timed, _time_of_day)
    return (days + QUALIFIER + times).fill_null(days)


def _time_of_day(values: pl.Series) -> pl.Series:
    parts = lowered(values).str.extract_groups(_CLOCK).struct.unnest()
    hour, half = pl.col("1").cast(pl.Int32), pl.col("4")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    digits = pl.concat_str(hour.cast(pl.String).str.zfill(2), "2", pl.col("3").fill_null(""))
    return parts.select(
        digits.str.replace(r"\.0+$", "").str.replace("^(....)00$", "$1").replace("0000", None)
    )[:, 0]


def _day(values: pl.Series, reading: Reading) -> pl.Series:
    """Return eight digits for each date. An impossible one keeps its digits, as a typo still says much."""
    iso = holds(values, "^[0-9]{4}-[0-9]{2}-[0-9]{2}$")
    digits = without(values, "-").zip_with(iso, values)
    ambiguous = reading.parts == ("day", "month", "year") or reading.parts == ("month", "day", "year")
    tidy = iso if ambiguous or iso.all() else iso | mend(values, ~iso, _only_eight_digits).is_not_null()
    return _finish(mend(digits, ~tidy, lambda rest: on_distinct(rest, lambda each: _parse(each, reading))))


def date_from_parts(parts: Mapping[str, pl.Series], reading: Reading) -> pl.Series:
    """Return the dates whose "day", "month" and "year" stand in these columns. Any may be absent."""

    def two_digits(values: pl.Series) -> pl.Series:
        folded = fold(values)
        named = folded.str.extract(_MONTH).replace_strict(MONTHS, default=None, return_dtype=pl.String)
        return named.fill_null(folded.str.extract(r"^[^0-9]*([0-9]{1,2})(?:[^0-9]|$)"))

    frame = pl.DataFrame(
        {
            part: year(values, reading) if part == "year" else unless(values, "[0-9]{1,2}", two_digits)
            for part, values in parts.items()
        }
    )
    pieces = (pl.col(part) if part in parts else pl.lit(None, pl.String) for part in ("year", "month", "day"))
    return _finish(frame.select(_joined(*pieces)).to_series())


def year(values: pl.Series, reading: Reading) -> pl.Series:
    def find(rest: pl.Series) -> pl.Series:
        plausible = VALUE.str.extract(f"(?:^|[^0-9])({_CENTURY}[0-9]{{2}})(?:[0-9]{{4}})?(?:[^0-9]|$)")
        mistyped = VALUE.str.extract("(?:^|[^0-9])([1-8][0-9]{3})(?:[^0-9]|$)")
        short = VALUE.str.extract(r"^[^0-9]*([0-9]{2}|[1-9])(?:\.0)?[^0-9]*$")
        return compute(fold(rest), pl.coalesce(plausible, mistyped, _with_century(short, reading)))

    return unless(values, "[12][0-9]{3}", find)


def _only_eight_digits(values: pl.Series) -> pl.Series:
    return values.str.extract("^[0-9]{8}$", 0)


def _parse(values: pl.Series, reading: Reading) -> pl.Series:
    folded = fold(values).str.replace(f"{_TIME}|t[0-9]{{6}}z?$", " ")
    folded = folded.str.replace(r"^\s*([0-9]{5,})\.[0-9]+\s*$", "$1")
    folded = folded.str.replace(_FALSE_MONTHS, "")
    frame = folded.str.extract_groups(_THREE_NUMBERS).struct.rename_fields(["a", "b", "c"]).struct.unnest()
    named = folded.str.extract(_MONTH).replace_strict(MONTHS, default=None, return_dtype=pl.String)
    frame = _cut_compact(frame.with_columns(named=named), reading)

    a, b, c, month_name = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("named")
    first, second = a.cast(pl.Int64, strict=False), b.cast(pl.Int64, strict=False)
    year_first = (a.str.len_bytes() == 4) | ((first > 31) & (c.str.len_bytes() <= 2)).fill_null(False)
    if reading.parts[:1] == ("year",):
        year_first |= (c.str.len_bytes() <= 2).fill_null(False)
    # The column's habit yields to a date that can be read only the other way.
    habit = pl.lit(reading.day_first)
    if reading.contrary:
        habit ^= pl.lit(folded.str.contains(f"^ *[0-9]{{1,2}}[{reading.contrary}][0-9]{{1,2}}[{MARKS}]"))
    day_first = pl.when((first > 12) != (second > 12)).then(first > 12).otherwise(habit)
    spelled = month_name.is_not_null()
    frame = frame.select(
        year=pl.when(year_first).then(a).when(spelled).then(pl.coalesce(b, a)).otherwise(pl.coalesce(c, b)),
        month=pl.when(spelled).then(month_name).when(year_first | (day_first & c.is_not_null())).then(b)
        .when(b.is_not_null()).then(a),
        day=pl.when(spelled & year_first).then(b).when(spelled).then(pl.when(b.is_not_null()).then(a))
        .when(year_first | c.is_null()).then(c).when(day_first).then(a).otherwise(b),
    )  # fmt: skip
    joined = _joined(_with_century(pl.col("year"), reading), pl.col("month"), pl.col("day"))
    return frame.select(joined.str.extract("^[0-9?]{8}$", 0)).to_series()


def _cut_compact(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Cut a lone run of digits into three numbers: 19760214, 14021976, 140276 or a spreadsheet's 27804."""
    a = pl.col("a")
    length = a.str.len_bytes()
    if not frame.select((length > 4).any()).item():
        return frame
    serial = (a.cast(pl.Int32, strict=False) - _DAYS_FROM_EXCEL_TO_UNIX).cast(pl.Date)
    serial = pl.when(length == 5).then(serial).cast(pl.String)
    year_last = reading.parts[-1:] == ("year",)
    starts_with_year = a.str.contains(f"^{_CENTURY}[0-9]{{2}}(?:0[1-9]|1[0-2])")
    dashed = (
        pl.when(length == 5).then(serial)
        .when(starts_with_year & ((length != 6) | (not reading.parts)) | ((length >= 8) & (not year_last)))
        .then(a.str.replace("^(....)(..)(..)?.*", "$1-$2-$3"))
        .otherwise(a.str.replace("^(..?)(..)(....)$|^(..)(..)(..)$", "$1$4-$2$5-$3$6"))
    )  # fmt: skip
    cut = frame.select(dashed.str.extract_groups(_THREE_NUMBERS)).to_series().struct.unnest()
    return frame.with_columns(
        pl.when(length > 4).then(cut[group]).otherwise(name).alias(name)
        for group, name in zip("123", "abc", strict=True)
    )


def _with_century(digits: pl.Expr, reading: Reading) -> pl.Expr:
    latest = reading.latest_year
    full = latest - (latest - digits.cast(pl.Int64, strict=False)) % 100
    return pl.when(digits.str.len_bytes() <= 2).then(full.cast(pl.String)).otherwise(digits)


def _joined(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    return pl.concat_str(
        year.fill_null("????"), *(part.str.zfill(2).fill_null("??") for part in (month, day))
    )


def _finish(digits: pl.Series) -> pl.Series:
    def unknown_parts(found: pl.Series) -> pl.Series:
        found = found.str.replace("^(?:0000|9999)", "????").str.replace("^(....)(?:00|99)", "$1??")
        return placeholders.drop(found.str.replace("(?:00|99)$", "??"), placeholders.DATES)

    return mend(
        placeholders.drop(digits, placeholders.DATES), "^(?:0000|(?:....|......)(?:00|99))", unknown_parts
    )
