"""Whether the column that identifies a table's rows is also evidence about what they describe.

A record number says nothing, and two systems' numbers agree by accident. But an e-mail address, a name or a
barcode is as telling when it is the id as when it is not.
"""

from collections.abc import Sequence

import polars as pl

from samewise.fields.guess import guess
from samewise.fields.kinds import Kind, Piece
from samewise.fields.lexicon import header_words, suggested_role
from samewise.fields.profile import profiles, sample_rows
from samewise.tables.columns import column
from samewise.tables.source import Source

# Two rows can hold one of these in two spellings, so it is evidence even though no two are equal.
DESCRIPTIVE = (Kind.EMAIL, Kind.ADDRESS, Kind.COMPANY, Kind.TITLE, Piece.FULL_NAME, Piece.SOME_NAME)
# Numbers that are usually closer than this come from a counter, and another table has them by accident.
COUNTER_GAP = 100
ID_WORDS = ("id", "key", "ref", "reference", "no", "nr", "num", "number")  # as the last word of a header


def is_named_like_an_id(header: str) -> bool:
    """Whether the header is such as "ID", "Customer No" or "Ref"."""
    words = header_words(header)
    return bool(words) and words[-1] in ID_WORDS and suggested_role(words) is not Kind.PHONE


def id_is_evidence(source: Source, sources: Sequence[Source]) -> bool:
    """Whether the source's id describes its records, or is a code that another of the sources holds too."""
    if source.origin.id is None:
        return False
    values, hint = column(source.rows, source.origin.id), suggested_role(header_words(source.origin.id))
    if hint is Piece.KEY:
        return bool(source.ids.str.contains("@", literal=True).all())
    [profile] = profiles(values.to_frame(), sample_rows(values.to_frame()), source.name)
    role = guess(profile) if profile.values else None
    if role is Kind.PHONE and hint is Kind.PHONE:
        return True
    if role in DESCRIPTIVE and profile.share(r".*[^\W\d_].*") > 0.5:
        return True
    theirs = (each for other in sources if other is not source for each in other.rows)
    return not _is_a_counter(source.ids) and any(each.is_in(source.ids.implode()).any() for each in theirs)


def _is_a_counter(ids: pl.Series) -> bool:
    numbers = ids.str.extract("[0-9]+$", 0).cast(pl.Int64, strict=False).drop_nulls()
    return 2 * (numbers.sort().diff() < COUNTER_GAP).sum() >= len(ids) - 1
