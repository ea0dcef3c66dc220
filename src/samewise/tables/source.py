"""A source: one table of the user's, with a name and an id for every row."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.errors import SamewiseError, naming
from samewise.tables import limits
from samewise.tables.columns import column, unknown_name, without
from samewise.tables.date_orders import Orders
from samewise.tables.files import read_file
from samewise.tables.frames import as_text
from samewise.tables.places import DatabaseTable, Origin
from samewise.tables.strings import ROUNDED


def as_numbers(ids: pl.Series) -> pl.Series:
    """Equal for 7, 007 and 7.0: whatever reads an id as a number writes it back in its own way."""
    return ids.str.replace(r"^0*([0-9]+?)(?:[.,]0+)?$", "$1")


def as_known(ids: pl.Series, known: pl.Series) -> pl.Series:
    """With the known id in place of any that is no more than that one's number, respelled."""
    numbers = as_numbers(known)
    alone = numbers.is_unique()
    meant = as_numbers(ids).replace_strict(numbers.filter(alone), known.filter(alone), default=ids)
    return ids.zip_with(ids.is_in(known.implode()), meant)


def check_ids(ids: pl.Series, id_column: str, instead: str) -> None:
    """`instead` says how to do without the column."""
    if (missing := ids.fill_null("") == "").any():
        more = f" and {missing.sum() - 1:,} more" if missing.sum() > 1 else ""
        raise SamewiseError(
            f"the id {id_column!r} is missing in record {missing.arg_true()[0] + 1:,}{more}; "
            f"fill it in, or {instead} to use row numbers"
        )
    check_not_rounded(ids, "id")
    # Hashes are quicker to count than text, and distinct hashes prove distinct ids.
    if ids.hash().n_unique() < len(ids) and (repeated := ids.is_duplicated()).any():
        value = ids.filter(repeated)[0]
        first, second = (ids == value).arg_true().head(2) + 1
        raise SamewiseError(
            f"the id {value!r} is repeated in column {id_column!r} (records {first:,} and {second:,}); "
            f"choose a column that is unique, or {instead} to use row numbers"
        )


def check_not_rounded(ids: pl.Series, what: str) -> None:
    for at in ids.str.contains(ROUNDED).arg_true().head(1):
        raise SamewiseError(
            f"record {at + 1:,} has the {what} {ids[at]!r}: a spreadsheet has rounded it; "
            "export that column from the original as text"
        )


def check_are_new(ids: pl.Series, known: pl.Series, remedy: str = "export the ids as text") -> None:
    """Refuse an id that is not among the known ones only because it is spelled as another number."""
    numbers = as_numbers(ids)
    may_be_twin = known.str.starts_with("0") | known.str.ends_with(".0")
    if (numbers != ids).any():
        may_be_twin |= known.is_in(numbers.implode())
    known = known.filter(may_be_twin)
    twins = numbers.to_frame("number").with_columns(given=ids)
    twins = twins.join(as_numbers(known).to_frame("number").with_columns(meant=known), "number")
    for _, given, meant in twins.sort("given", "meant").head(1).rows():
        raise SamewiseError(f"the new id {given!r} looks like {meant!r}, respelled; {remedy}")


def check_keep_their_spelling(ids: pl.Series, before: pl.Series) -> None:
    """Saved by a spreadsheet, 007 is 7, and would part from its entity's id, its answers and its removal."""
    if not ids.equals(before) and len(gone := before.filter(~before.is_in(ids.implode()))):
        new = ids.filter(~ids.is_in(before.implode()))
        check_are_new(new, gone, "put the ids back as they were, or use a new folder")


@dataclass(frozen=True)
class Amendments:
    """How a source differs from its file, by its rows' lasting keys."""

    # The columns and the hash of the file's own row when it was changed; None for a row that was added.
    edited: Mapping[str, tuple[tuple[str, ...], str] | None] = field(default_factory=dict)
    removed: frozenset[str] = frozenset()  # hashes of keys


@dataclass(frozen=True)
class Source:
    name: str
    origin: Origin
    rows: pl.DataFrame  # the user's columns, the id among them, as untouched text
    ids: pl.Series
    notes: tuple[str, ...] = ()  # what was decided or left out in reading
    amendments: Amendments = Amendments()

    @property
    def evidence(self) -> pl.DataFrame:
        """Every column but the id. The schema says whether the id is compared too, so clean `rows`."""
        return without(self.rows, self.origin.id)

    def has_the_id_column_of(self, other: "Source") -> bool:
        """Whether an id means the same record in both."""
        ours, theirs = self.origin.id, other.origin.id
        return bool(ours and theirs and ours.casefold() == theirs.casefold())

    def with_rows(self, places: NDArray[np.int64]) -> Self:
        return replace(self, rows=self.rows[places], ids=self.ids.gather(places))


def read_source(name: str, origin: Origin, table: object = None) -> Source:
    """Read the origin's file or database table, or take `table` if it has none."""
    notes: list[str] = []
    with naming(origin.place or name):
        rows, origin = read_rows(origin, notes, table)
        if rows.is_empty():
            raise SamewiseError("it is empty: there are no rows under the header")
        notes += spoilt_columns(rows)
        if origin.path:
            origin = replace(origin, path=origin.path.absolute())  # the working directory may change
        source = Source(name, origin, rows, pl.Series(), tuple(f"{name}: {note}" for note in notes))
        return with_id(source, origin.id)


def with_id(source: Source, id_column: str | None, instead: str = "leave out --id") -> Source:
    """Errors leave the source's name to the caller."""
    if id_column is None:
        return replace(source, ids=ids_of(source.rows, None))
    if id_column not in source.rows.columns:
        id_column = _in_another_case(id_column, source.rows.columns)
    if source.rows.width == 1:
        raise SamewiseError("it has no column to compare, only the id")
    ids = ids_of(source.rows, id_column)
    check_ids(ids, id_column, instead)
    return replace(source, origin=replace(source.origin, id=id_column), ids=ids)


def read_rows(origin: Origin, notes: list[str], table: object = None) -> tuple[pl.DataFrame, Origin]:
    """The rows as text, and the origin as it was found. Errors and notes leave its name to the caller."""
    if isinstance(origin.place, DatabaseTable):
        from samewise.tables.databases.transfer import read_database

        rows, found = read_database(origin.place)
        origin = origin.at(found)
    else:
        rows = read_file(origin.path, origin, notes) if origin.path else as_text(table)
    limits.check_table(rows)
    return rows, origin


def reread(source: Source) -> Source:
    """The source as its file or table is now. A table that was given in memory stays as it was."""
    path = source.origin.path
    if source.origin.place is None:
        return source
    if path and not path.exists():
        raise SamewiseError(f"{path} is gone; put it back, or use the project's own copy with --saved-rows")
    return read_source(source.name, source.origin)


def ids_of(rows: pl.DataFrame, id_column: str | None) -> pl.Series:
    if id_column is None:
        return pl.int_range(1, rows.height + 1, eager=True).cast(pl.String).alias("id")
    return column(rows, id_column).str.strip_chars().alias("id")


def numbered_after(ids: pl.Series, count: int) -> pl.Series:
    """Ids for further rows of a source that has no id column."""
    first = int(ids[-1]) + 1
    return pl.int_range(first, first + count, eager=True).cast(pl.String).alias("id")


def _in_another_case(id_column: str, columns: list[str]) -> str:
    found = [name for name in columns if name.casefold() == id_column.casefold()]
    if len(found) != 1:
        raise unknown_name("there is no id column", id_column, columns)
    return found[0]


ROWS_LOOKED_AT = 1_000  # spread over the table; what is rarer than this shows is seldom worth a note
LETTERS_LOOKED_AT = 30  # of a value: enough for a number or a date


def tell(notes: Iterable[str]) -> None:
    """For a table that is read once and not kept, so that no project lists its notes."""
    for note in notes:
        logging.getLogger("samewise").warning("Note: %s", note if note.isprintable() else repr(note))


def spoilt_columns(rows: pl.DataFrame) -> Iterator[str]:
    for cells in rows.gather_every(rows.height // ROWS_LOOKED_AT + 1):
        values = [cell[:LETTERS_LOOKED_AT] for cell in cells.to_list() if cell]
        if any(map(re.compile(ROUNDED).match, values)):
            yield (
                f"the column {cells.name!r} holds numbers that a spreadsheet has rounded, as in 1.2E+15; "
                "they are no evidence, unless it is an amount or a price"
            )
        if Orders.of(values).are_mixed:
            yield (
                f"the column {cells.name!r} has dates with the day first and others with the month first; "
                "any that fit both are read in the commoner way, so write them as YYYY-MM-DD"
            )
