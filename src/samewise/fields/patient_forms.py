"""What the two-thresholds paper's cleaning does beyond the normal forms.

The default keeps nicknames, street words and impossible dates, because its comparisons make use of them.
"""

from functools import cache

import polars as pl

from samewise.fields.addresses import STREET_WORDS
from samewise.fields.kinds import DATES, QUALIFIER, Kind
from samewise.fields.lexicon import GIVEN_NAMES
from samewise.tables.strings import blank, swap_words

STOP_WORDS = frozenset({*STREET_WORDS.values(), "apt", "ste"})


def strict_form(values: pl.Series, kind: Kind) -> pl.Series:
    """Drop the stop-words from an address in normal form, or the dates that are in no calendar."""
    if kind is Kind.ADDRESS:
        values = swap_words(values.str.replace(QUALIFIER, " "), dict.fromkeys(STOP_WORDS, ""))
    if kind in DATES:
        values = values.str.head(8)
        values = blank(values, values.str.to_date("%Y%m%d", strict=False).is_null())
    return blank(values, values == "")


def standard_name(values: pl.Series) -> pl.Series:
    """Return the given names with each nickname replaced, such as "bill" by "william"."""
    return values.replace(_standard_names())


@cache
def _standard_names() -> dict[str, str]:
    """Choose one formal name for each nickname, of the many that the nickname table gives.

    A formal name is longer and has more nicknames. Of several, a common one that shares the most letters
    wins.
    """
    from nicknames import NickNamer
    from rapidfuzz.distance import LCSseq

    table, standard = NickNamer(), {}
    for short, names in table.canonical_lookup.items():
        formal = [
            (name in GIVEN_NAMES, LCSseq.similarity(name, short), len(table.nicknames_of(name)), name)
            for name in names
            if len(name) >= len(short) and len(table.nicknames_of(name)) > len(table.nicknames_of(short))
        ]
        if formal:
            standard[short] = max(formal)[-1]
    return standard
