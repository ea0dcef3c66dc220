"""The values that people and programs write where they have nothing to say."""

from collections.abc import Iterable

import polars as pl

from samewise.tables.strings import ROUNDED, blank, holds, is_among


def _phrases(text: str) -> frozenset[str]:
    return frozenset(phrase.strip() for phrase in text.split(","))


# Also real names, when they are written as names are.
NAMES_TOO = _phrases("na, nan, nil, null")

# As raw values in lower case, and in the normal forms that those take.
ANYWHERE = NAMES_TOO | _phrases(
    """, -, --, ---, ., .., ..., ?, ??, ???, *, _, n/a, n.a., n.a, n a, n-a, #n/a, <na>, \\n, (null), <null>,
    none, (none), (blank), [unknown], (unknown), unknown, unk, unkn, undefined, unspecified, missing, tbd,
    tba, anonymous, anon, not known, not available, not applicable, not given, not provided, not specified,
    not stated, not recorded, no data, #value!, #ref!, #name?, xxxx, xxxxx, unbekannt, k.a., inconnu,
    inconnue, desconocido, desconocida, desconhecido, sconosciuto, onbekend, неизвестно, нет данных, 未知,
    不详, 不明, 无, 暂无, なし"""
)
IN_NAMES = _phrases(
    "no name, noname, fnu, lnu, nmn, nmi, xx, xxx, test, asdf, refused, unnamed, unidentified, redacted, "
    "withheld, firstname, lastname, first name, last name, baby boy, baby girl, babyboy, babygirl, "
    "无名氏, 佚名"
)
STAND_INS = _phrases(
    "john doe, jane doe, baby doe, baby boy, baby girl, infant boy, infant girl, joe bloggs, max mustermann, "
    "erika mustermann, first last, null null, nan nan, no name, not known"
)
IN_ADDRESSES = _phrases(
    "homeless, no fixed abode, no fixed address, nfa, no address, general delivery, transient, same, "
    "same as above, undomiciled, refused, 0, x, xx, xxx"
)
IN_TITLES = _phrases("untitled, no title, unknown artist, no artist")
IN_IDENTIFIERS = _phrases("notavailable, notapplicable, notknown, notprovided, nodata, pending, refused")
# The zero dates of spreadsheets and databases, and the usual ways to fill a required box.
DATES = _phrases(
    "19000101, 19000100, 190001??, 18991230, 18991231, 18000101, 17530101, 00010101, 99991231, 99990101, "
    "99999999, 11111111, 19700101, ????????"
)


def drop_rounded(values: pl.Series) -> pl.Series:
    return blank(values, holds(values, ROUNDED))


def drop(values: pl.Series, placeholders: frozenset[str] = ANYWHERE) -> pl.Series:
    return blank(values, is_among(values, placeholders))


def drop_everywhere(frame: pl.DataFrame, placeholders: Iterable[str]) -> pl.DataFrame:
    """Empty the raw cells that hold one of these, as it is given or in lower, upper or title case."""
    spellings = {case(each) for each in placeholders for case in (str, str.lower, str.upper, str.title)}
    spellings -= {name.title() for name in NAMES_TOO}
    return pl.DataFrame(
        [
            blank(cells.alias("value"), is_among(cells.alias("value"), spellings)).alias(cells.name)
            if cells.dtype == pl.String
            else cells
            for cells in frame.get_columns()
        ]
    )
