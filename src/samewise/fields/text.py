"""The normal forms of titles, descriptions and categories, with one spelling for each quantity."""

import polars as pl

from samewise.fields import placeholders
from samewise.fields.letters import PUNCTUATION, fold, reattach_apostrophes
from samewise.tables.strings import mend, spellings_of, swap

_UNITS = spellings_of(
    """kb: kb; mb: mb megabyte megabytes; gb: gb gig gigs gigabyte gigabytes; tb: tb terabyte terabytes;
    ml: ml millilitre millilitres milliliter milliliters 毫升; cl: cl;
    l: l lt ltr litre litres liter liters 升;
    mg: mg milligram milligrams; mcg: mcg ug μg; g: g gr gm gram grams gramm grammes 克;
    kg: kg kgs kilo kilos kilogram kilograms 千克 公斤; oz: oz ounce ounces fl_oz fl-oz floz;
    lb: lb lbs pound pounds; gal: gal gallon gallons; qt: qt quart quarts;
    mm: mm millimeter millimeters millimetre millimetres;
    cm: cm centimeter centimeters centimetre centimetres;
    m: m meter meters metre metres; in: inch inches; ft: ft foot feet; hz: hz; khz: khz; mhz: mhz; ghz: ghz;
    w: w watt watts; kw: kw; v: v volt volts; mah: mah; mp: mp megapixel megapixels; rpm: rpm; dpi: dpi;
    mbps: mbps; gbps: gbps; pk: pk pack packs ct count pc pcs piece pieces er_pack er-pack"""
)
_SMALLER = {"l": ("ml", 1000), "cl": ("ml", 10), "kg": ("g", 1000)}
_LARGER = {"ml": "l", "g": "kg"}
# "1500g" is a weight and "1012g" is a model: only multiples of this are respelled in the larger unit.
ROUND_QUANTITY = 10

_NUMBER = r"(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"
_UNIT = "|".join(_UNITS)
_PACK_OF = r"(?:pack|set|box|case)[ -]of[ -]([0-9]+)"


def spell_out_marks(values: pl.Series) -> pl.Series:
    """Write 15" and "15 in." as "15 inch" while punctuation still tells them from quotes and prose."""

    def inches(found: pl.Series) -> pl.Series:
        spelled = found.str.replace_all(r"""([0-9])(?: ?"| ?''|[ -]in\.|-in($| ))""", "$1 inch ")
        return found.zip_with(found.str.contains(r'(?:^|[ (])"[0-9a-z]'), spelled)

    return mend(values, r"""[0-9](?: ?"| ?''|[ -]in\.|-in(?:$| ))""", inches)


def join_quantities(values: pl.Series) -> pl.Series:
    """Write each number and its unit as one word. A model number such as "kdl-40v" is left alone."""
    return mend(values, f"[0-9][ -]?(?:{_UNIT})(?: |$)|{_PACK_OF}", _join)


def _join(values: pl.Series) -> pl.Series:
    # With doubled spaces every word owns one on each side, so that neighbours can both be found.
    spaced = " " + values.str.replace_all(_PACK_OF, "$1 pack").str.replace_all(" ", "  ", literal=True) + " "
    quantity = f" {_NUMBER}(?:  |-)?(?:{_UNIT.replace(' ', '  ')}) "
    found = spaced.str.extract_all(quantity).explode().drop_nulls().unique()
    if len(found):
        spaced = swap(spaced, {spelling: f" {_one_word(spelling)} " for spelling in found})
    return spaced.str.replace_all("  ", " ", literal=True).str.strip_chars()


def _one_word(spelling: str) -> str:
    quantity = " ".join(spelling.split())
    rest = quantity.lstrip("0123456789.")
    size, unit = float(quantity.removesuffix(rest)), _UNITS[rest.lstrip(" -")]
    if unit in _SMALLER and (rest != "l" or size < 100):  # "1200l" is more often a model than a tank
        unit, factor = _SMALLER[unit]
        size = round(size * factor, 6)
    if unit in _LARGER and size >= 1000 and size % ROUND_QUANTITY == 0:
        size, unit = size / 1000, _LARGER[unit]
    return f"{size:.15g}{unit}"


_DECIMAL_POINT = "\x01"  # hides a point between digits while other points become hyphens
_BREAKS = {
    **{mark: "-" if mark in "-./_+:*#@\\" else " " for mark in PUNCTUATION if mark != _DECIMAL_POINT},
    **{"'": "", "`": "", "&": " and "},
}
_WEB_PREFIX = r"https?://|www\."
# Symbols that are part of a name, as in C++, C#, S24+, a blood group of A- or a lens of -2.00.
_SYMBOLS = {
    r"([0-9a-z])\+\+($|[^0-9a-z])": "$1 plusplus$2",
    r"([0-9a-z])\+($|[ ,;)/])": "$1 plus$2",
    r"(^|[^0-9a-z])([a-g])#($|[^0-9a-z])": "$1$2 sharp$3",
    r"(^|[ (])\+([0-9]+[.,][0-9])": "${1}plus $2",
    r"(^|[ (])-([0-9]+[.,][0-9])": "${1}minus $2",
    r"^(a|b|ab|o)-$": "$1 minus",
}


def text(values: pl.Series) -> pl.Series:
    return mend(plain_text(values), "[0-9]", join_quantities)


def title(values: pl.Series) -> pl.Series:
    return placeholders.drop(text(values), placeholders.IN_TITLES)


def plain_text(values: pl.Series) -> pl.Series:
    """Return folded words with single spaces, and "-" for any punctuation inside a word."""
    folded = mend(fold(values), " n?'", reattach_apostrophes)
    folded = mend(folded, _WEB_PREFIX, lambda links: links.str.replace_all(_WEB_PREFIX, ""))
    folded = mend(folded, r"[+#]|-[0-9]+[.,][0-9]|^[abo]+-$", _spell_symbols)
    marked = swap(mend(folded, "[0-9]", _protect_numbers), _BREAKS)
    spaced = marked.str.replace_all("-+ [- ]*| [- ]+", " ").str.replace_all("--+", "-").str.strip_chars(" -")
    return spaced.str.replace_all(_DECIMAL_POINT, ".", literal=True)


def _spell_symbols(values: pl.Series) -> pl.Series:
    for symbol, spelling in _SYMBOLS.items():
        values = values.str.replace_all(symbol, spelling)
    return values


def _protect_numbers(values: pl.Series) -> pl.Series:
    def separators(found: pl.Series) -> pl.Series:
        # Each pass takes a digit on both sides, so "1.2.3" and "1,000,000" need a second.
        for _ in range(2):
            found = found.str.replace_all(r"([0-9]),([0-9]{3})($|[^0-9])", "$1$2$3")
        found = found.str.replace_all(r"(^| )([0-9]+),([0-9]{1,2} ?[a-z])", "$1$2.$3")
        for _ in range(2):
            found = found.str.replace_all(r"([0-9])\.([0-9])", f"${{1}}{_DECIMAL_POINT}$2")
        return found

    return mend(spell_out_marks(values), "[0-9][.,][0-9]", separators)
