"""What the two-thresholds paper's cleaning does beyond the normal forms.

The default keeps nicknames, street words and impossible dates, because its comparisons make use of them.
"""

from functools import cache

import polars as pl

from samewise.fields.addresses import STREET_WORDS
from samewise.fields.kinds import Kind
from samewise.fields.lexicon import GIVEN_NAMES
from samewise.tables.strings import blank, swap_words

STOP_WORDS = frozenset({*STREET_WORDS.values(), "apt", "ste"})


def strict_form(values: pl.Series, kind: Kind) -> pl.Series:
    """From normal forms: an address loses its stop-words, and a date that is in no calendar is missing."""
    if kind is Kind.ADDRESS:
        values = swap_words(values, dict.fromkeys(STOP_WORDS, ""))
    if kind is Kind.DATE:
        values = blank(values, values.str.to_date("%Y%m%d", strict=False).is_null())
    return blank(values, values == "")


def standard_name(values: pl.Series) -> pl.Series:
    """Given names with each nickname replaced: "bill" by "william"."""
    return values.replace(_standard_names())


@cache
def _standard_names() -> dict[str, str]:
    """The table gives a nickname many names, and lists some names as each other's nicknames.

    The formal one is longer and has more nicknames. Of several, it is a common one that shares most letters.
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
