"""Work with columns that may be called anything.

polars takes "*" and "^...$" for patterns wherever an expression names a column, and most Series
methods are expressions underneath. So a user's column is renamed before it is worked on.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import count

import polars as pl

from samewise.errors import SamewiseError

NAMES_LISTED = 12  # more would bury the message


def column(frame: pl.DataFrame, name: str) -> pl.Series:
    """Return a column, under a name that is safe in expressions."""
    return frame.get_column(name).alias("value")


def renamed(frame: Iterable[pl.Series] | pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Return the frame with these column names, by position."""
    return pl.DataFrame([series.alias(name) for series, name in zip(frame, names, strict=True)])


def without(frame: pl.DataFrame, name: str | None) -> pl.DataFrame:
    """Return the frame without this column."""
    return pl.DataFrame([series for series in frame if series.name != name])


def plain_name(header: str) -> str:
    """Return the header's letters and digits in lower case, so that "left_id" equals "Left ID"."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


def distinct_names(names: Sequence[str], reserved: Iterable[str] = ()) -> list[str]:
    """Name blank columns by position, and number those that repeat or take a reserved name."""
    given = set(names)
    taken = set(reserved)
    distinct = []
    for position, name in enumerate(names, 1):
        wanted = name or f"column_{position}"
        if wanted in taken or (not name and wanted in given):
            numbered = (f"{wanted}_{n}" for n in count(2))
            wanted = next(other for other in numbered if other not in taken and other not in given)
        taken.add(wanted)
        distinct.append(wanted)
    return distinct


def unknown_name(problem: str, name: str, known: Sequence[str]) -> SamewiseError:
    """Return an error for a mistyped name, offering the nearest one or else the choice."""
    by_lower_case = {option.lower(): option for option in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return SamewiseError(f"{problem} {name!r}; did you mean {by_lower_case[nearest[0]]!r}?")
    return SamewiseError(f"{problem} {name!r}; choose from {listing(known)}")


def listing(names: Sequence[str]) -> str:
    """Quote the first few names, for a message."""
    return ", ".join(map(repr, names[:NAMES_LISTED])) + (", ..." if len(names) > NAMES_LISTED else "")
