"""The normal forms of counts, prices, measures and coordinates."""

from itertools import pairwise

import polars as pl

from samewise.fields.letters import characters, fold
from samewise.fields.schema import Reading
from samewise.tables.strings import VALUE, blank, compute, mend, spellings_of, unless

# Each unit's size in its base unit: seconds, grams, metres, litres or bytes.
_SIZES = {
    "time": "0.001: ms msec millis milliseconds; 1: s sec secs second seconds 秒; "
    "60: min mins minute minutes 分 分钟; 3600: h hr hrs hour hours 小时",
    "mass": "0.001: mg; 1: g gr gram grams 克; 1000: kg kgs kilo kilos kilograms 千克 公斤; "
    "28.349523125: oz ounce ounces; 453.59237: lb lbs pound pounds",
    "length": "0.001: mm; 0.01: cm 厘米; 1: m meter meters metre metres 米; 1000: km; "
    "0.0254: in inch inches \"; 0.3048: ft foot feet '; 1609.344: mi mile miles",
    "volume": "0.001: ml 毫升; 0.01: cl; 1: l ltr litre litres liter liters 升; "
    "3.785411784: gal gallon gallons",
    "data": "1e3: kb; 1e6: mb; 1e9: gb; 1e12: tb",
}
DIMENSIONS = {unit: dimension for dimension, table in _SIZES.items() for unit in spellings_of(table)}
UNIT_SIZES = {unit: float(size) for table in _SIZES.values() for unit, size in spellings_of(table).items()}

_FIGURE = r"([0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?)"
_TERM = rf"""{_FIGURE} ?([a-z\u4e00-\u9fff]+|["'])?[ .,]*"""
# As accountants write them: "(522.00)", "522.00-" and "-$522.00".
_NEGATIVE = (
    r"^ *(?:\([^0-9]{0,4}([0-9][0-9., ]*)[^0-9]{0,4}\)|([0-9][0-9., ]*)-|-[^0-9.]{1,4}([0-9][0-9., ]*)) *$"
)
_CLOCK = r"^\s*(?:([0-9]+):)?([0-9]+):([0-9]{2}(?:\.[0-9]+)?)"
_ANGLE = r"""(-?[0-9]+(?:\.[0-9]+)?)(?: *([0-9.]+) *')?(?: *([0-9.]+) *(?:"|''))? *([nsew])?"""
# Five places are about a metre.
COORDINATE_PLACES = 5


def number(values: pl.Series) -> pl.Series:
    """Return the numbers in each value: "007" and "vol. 7" become "7", "12-19" keeps both, and "B2" stays."""

    def tidy(rest: pl.Series) -> pl.Series:
        bare = (
            fold(rest)
            .str.replace_all(r"\.0+$|[a-z]{2,}", "")
            .str.replace_all(r"([0-9]),([0-9]{3})\b", "$1$2")
        )
        found = bare.str.extract_all(r"^-[0-9]+$|[a-z]?[0-9]+(?:\.[0-9]+)?[a-z]?").list.join(" ")
        found = found.str.replace_all(r"(^| )0+([0-9])", "$1$2")
        return found.zip_with(found != "", characters(rest))

    return unless(values, "0|[1-9][0-9]*", tidy)


def price(values: pl.Series, reading: Reading) -> pl.Series:
    size = _plain_figures(values, reading).str.extract(f"(-?{_FIGURE})").cast(pl.Float64, strict=False)
    return _written(blank(size, size == 0))


def amount(values: pl.Series, reading: Reading) -> pl.Series:
    return _written(measure(values, reading))


def measure(values: pl.Series, reading: Reading) -> pl.Series:
    """Return sizes in base units. Terms add up, as in "5 ft 11 in" and "3m 20s"."""
    figures = _plain_figures(values, reading)
    terms = figures.str.extract_groups(f"(-)?{_TERM}(?:{_TERM})?(?:{_TERM})?").struct.unnest()
    clock = figures.str.extract_groups(_CLOCK).struct.rename_fields(["h", "m", "s"]).struct.unnest()
    sizes = UNIT_SIZES | ({"m": 60.0} if reading.duration else {})

    def figure(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False)

    def term(place: int) -> pl.Expr:
        unit = pl.col(str(place + 1)).replace_strict(sizes, default=None, return_dtype=pl.Float64)
        return figure(str(place)) * unit

    size = pl.coalesce(
        figure("h").fill_null(0) * 3600 + figure("m") * 60 + figure("s"),
        term(2) + term(4).fill_null(0) + term(6).fill_null(0),
        _in_likeliest_unit(figure("2"), reading),
    )
    signed = pl.when(pl.col("1").is_null()).then(size).otherwise(-size)
    measured = terms.hstack(clock).select(signed).to_series()
    return blank(measured, measured == 0) if reading.duration else measured


def coordinates(values: pl.Series, reading: Reading) -> pl.Series:
    """Read a latitude and a longitude from one text, in decimal degrees or degrees, minutes and seconds."""
    folded = fold(values)
    if reading.decimal_comma:
        folded = folded.str.replace_all("([0-9]),([0-9])", "$1.$2")
    groups = folded.str.extract_groups(f"{_ANGLE}[ ,;/]+{_ANGLE}").struct.unnest()

    def angle(first: int) -> pl.Expr:
        degrees, minutes, seconds = (pl.col(str(first + i)).cast(pl.Float64, strict=False) for i in range(3))
        size = degrees.abs() + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600
        negative = pl.col(str(first)).str.starts_with("-") | pl.col(str(first + 3)).is_in(["s", "w"])
        return pl.when(negative).then(-size).otherwise(size).round(COORDINATE_PLACES)

    north, east = (angle(5), angle(1)) if reading.scheme == "longitude first" else (angle(1), angle(5))
    # Geocoders answer 0, 0 when they fail.
    real = (north.abs() <= 90) & (east.abs() <= 360) & ((north != 0) | (east != 0))
    return groups.select(pl.when(real).then(pl.concat_str(north, east, separator=" "))).to_series()


def _plain_figures(values: pl.Series, reading: Reading) -> pl.Series:
    """Take out the separators of thousands, and make the decimal mark a point."""

    def separators(found: pl.Series) -> pl.Series:
        joined = VALUE.str.replace_all(r"([0-9])[ ']([0-9]{3})\b", "$1$2")
        # The value's own shape outranks the column's habit: only "1,234" and "1.234" can be read both ways.
        comma = VALUE.str.contains(r",(?:[0-9]{1,2}|[0-9]{4,})(?:[^0-9,.]|$)|\.[0-9]{3},")
        if reading.decimal_comma:
            comma |= ~VALUE.str.contains(r"\.(?:[0-9]{1,2}|[0-9]{4,})(?:[^0-9]|$)")
        continental = joined.str.replace_many([".", ","], ["", "."])
        return compute(found, pl.when(comma).then(continental).otherwise(joined.str.replace_all(",", "")))

    grouped = (
        r"[0-9][,.][0-9]|[0-9][ '][0-9]{3}" if reading.decimal_comma else r"[0-9],[0-9]|[0-9][ '][0-9]{3}"
    )
    signed = mend(values, r"^ *\(|[0-9]-$|^-[^0-9]", lambda found: found.str.replace(_NEGATIVE, "-$1$2$3"))
    return mend(fold(signed), grouped, separators)


def _in_likeliest_unit(figure: pl.Expr, reading: Reading) -> pl.Expr:
    scales = sorted(reading.scales) or [1.0]
    size = figure * scales[0]
    for smaller, larger in pairwise(scales):
        # Nearness is by ratio, so two units tie at their geometric mean.
        size = (
            pl.when(figure * (smaller * larger) ** 0.5 < reading.typical)
            .then(figure * larger)
            .otherwise(size)
        )
    return size


def _written(sizes: pl.Series) -> pl.Series:
    return sizes.round_sig_figs(12).cast(pl.String).str.strip_suffix(".0")
