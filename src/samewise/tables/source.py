"""Sources: the user's tables as text, each with a name, checked row ids, and notes on how it was read."""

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
from samewise.tables.databases import read_database
from samewise.tables.date_orders import Orders
from samewise.tables.files import read_file
from samewise.tables.frames import as_polars, as_text
from samewise.tables.places import DatabaseTable, Origin
from samewise.tables.spooling import is_large, spooled
from samewise.tables.strings import ROUNDED

ROWS_SAMPLED = 1_000  # in looking for spoilt columns; a rarer fault is seldom worth a note
LETTERS_SAMPLED = 30  # of a value: enough for a number or a date


def as_numbers(ids: pl.Series) -> pl.Series:
    """Spell 7, 007 and 7.0 alike, since a program that reads an id as a number may write it back as any."""
    return ids.str.replace(r"^0*([0-9]+?)(?:[.,]0+)?$", "$1")


def as_known(ids: pl.Series, known: pl.Series) -> pl.Series:
    """Replace each unknown id with the known one that spells the same number, if there is just one."""
    numbers = as_numbers(known)
    alone = numbers.is_unique()
    meant = as_numbers(ids).replace_strict(numbers.filter(alone), known.filter(alone), default=ids)
    return ids.zip_with(ids.is_in(known.implode()), meant)


def check_ids(ids: pl.Series, id_column: str, instead: str) -> None:
    """Refuse ids that are missing, rounded or repeated. `instead` says how to do without the column."""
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
    """Refuse ids such as 1.2E+15, which have lost the digits that told them apart."""
    for at in ids.str.contains(ROUNDED).arg_true().head(1):
        raise SamewiseError(
            f"record {at + 1:,} has the {what} {ids[at]!r}: a spreadsheet has rounded it; "
            "export that column from the original as text"
        )


def check_are_new(ids: pl.Series, known: pl.Series, remedy: str = "export the ids as text") -> None:
    """Refuse an id that is not among the known ones only because it is spelled as another number."""
    numbers = as_numbers(ids)
    may_be_twin = pl.first().str.starts_with("0") | pl.first().str.ends_with(".0")
    if (numbers != ids).any():
        may_be_twin |= pl.first().is_in(numbers.implode())
    known = known.to_frame().filter(may_be_twin).to_series()
    twins = numbers.to_frame("number").with_columns(given=ids)
    twins = twins.join(as_numbers(known).to_frame("number").with_columns(meant=known), "number")
    for _, given, meant in twins.sort("given", "meant").head(1).rows():
        raise SamewiseError(f"the new id {given!r} looks like {meant!r}, respelled; {remedy}")


def check_keep_their_spelling(ids: pl.Series, before: pl.Series) -> None:
    """Refuse a file in which an id such as 007 has become 7: its row would lose its entity and answers."""
    if not ids.equals(before) and len(gone := before.filter(~before.is_in(ids.implode()))):
        new = ids.filter(~ids.is_in(before.implode()))
        check_are_new(new, gone, "put the ids back as they were, or use a new folder")


# By key: for a corrected row, the columns and the hash of the file's own row; for an added row, None.
Edits = dict[str, tuple[tuple[str, ...], str] | None]


@dataclass(frozen=True)
class Removal:
    """How to recognise a removed row by its values. These names are part of the folder's format."""

    columns: tuple[str, ...]
    normal: str  # a hash of its normal forms in those columns
    exact: str  # a hash of all its values as they were spelled, which tells it from the rows that stay
    staying: int  # other rows with the same normal forms


@dataclass(frozen=True)
class Amendments:
    """How a source differs from its file. These names are part of the folder's format."""

    edited: Edits = field(default_factory=dict)
    removed: frozenset[str] = frozenset()  # hashes of ids
    removals: tuple[Removal, ...] = ()


@dataclass(frozen=True)
class Source:
    """One of the user's tables."""

    name: str
    origin: Origin
    rows: pl.DataFrame  # the user's columns, the id among them, as untouched text
    ids: pl.Series
    notes: tuple[str, ...] = ()  # what was decided or left out in reading
    amendments: Amendments = Amendments()
    dtypes: Mapping[str, pl.DataType] = field(default_factory=dict)  # of the columns that were not text
    first_seen: pl.DataFrame | None = None  # by row, if a later file respelled any; see learning.identity

    @property
    def evidence(self) -> pl.DataFrame:
        """Every column but the id. Only the schema says whether the id is compared too."""
        return without(self.rows, self.origin.id)

    def has_the_id_column_of(self, other: "Source") -> bool:
        """Return whether the id columns share a name, so that an id may mean the same record in both."""
        ours, theirs = self.origin.id, other.origin.id
        return bool(ours and theirs and ours.casefold() == theirs.casefold())

    def with_rows(self, places: NDArray[np.int64]) -> Self:
        """Return the source with only the rows at these positions."""
        first_seen = None if self.first_seen is None else self.first_seen[places]
        return replace(self, rows=self.rows[places], ids=self.ids.gather(places), first_seen=first_seen)

    def without_rows(self, places: NDArray[np.int64] | list[int]) -> Self:
        return self.with_rows(np.delete(np.arange(len(self.ids)), places))


def read_source(name: str, origin: Origin, table: object = None) -> Source:
    """Read the origin's file or database table, or take `table` if it has none."""
    notes: list[str] = []
    with naming(origin.place or name):
        rows, dtypes, origin = read_rows(origin, notes, table)
        if rows.is_empty():
            raise SamewiseError("it is empty: there are no rows under the header")
        notes += _spoilt_columns(rows)
        if origin.path:  # the working directory may change, and a pipe cannot be read again
            origin = replace(origin, path=origin.path.absolute() if origin.path.is_file() else None)
        source = Source(name, origin, rows, pl.Series(), tuple(f"{name}: {note}" for note in notes))
        return with_id(replace(source, dtypes=dtypes), origin.id)


def with_id(source: Source, id_column: str | None, instead: str = "leave out --id") -> Source:
    """Return the source with ids from this column, or else row numbers. Errors do not name the source."""
    if id_column is None:
        return replace(source, ids=ids_of(source.rows, None))
    if id_column not in source.rows.columns:
        id_column = _in_another_case(id_column, source.rows.columns)
    if source.rows.width == 1:
        raise SamewiseError("it has no column to compare, only the id")
    ids = ids_of(source.rows, id_column)
    check_ids(ids, id_column, instead)
    return replace(source, origin=replace(source.origin, id=id_column), ids=ids)


def read_rows(
    origin: Origin, notes: list[str], table: object = None
) -> tuple[pl.DataFrame, dict[str, pl.DataType], Origin]:
    """Return the rows as text, the types of the columns that were not text, and the origin as it was found.

    Errors and notes do not name the table.
    """
    if isinstance(origin.place, DatabaseTable):
        rows, schema, found = read_database(origin.place)
        origin = origin.at(found)
    else:
        rows = read_file(origin.path, origin, notes) if origin.path else as_polars(table)
        schema = rows.schema
        if is_large(rows.estimated_size()):  # a column at a time, so that only one is ever in memory
            rows = pl.DataFrame([spooled([as_text(each.to_frame())]).to_series() for each in rows])
        elif not origin.path or set(rows.dtypes) != {pl.String}:  # spares a text file a copy
            rows = as_text(rows)
    limits.check_table(rows)
    return rows, {name: dtype for name, dtype in schema.items() if dtype != pl.String}, origin


def reread(source: Source) -> Source:
    """Read the source's file or table again. One that came from memory or a pipe stays as it was."""
    path = source.origin.path
    if source.origin.place is None:
        return source
    if path and not path.exists():
        raise SamewiseError(f"{path} is gone; put it back, or use the project's own copy with --saved-rows")
    return read_source(source.name, source.origin)


def ids_of(rows: pl.DataFrame, id_column: str | None) -> pl.Series:
    """Return the column without surrounding spaces, or else row numbers from 1."""
    if id_column is None:
        return pl.int_range(1, rows.height + 1, eager=True).cast(pl.String).alias("id")
    ids = column(rows, id_column).alias("id")
    return ids if (stripped := ids.str.strip_chars()).equals(ids) else stripped  # a copy would take memory


def numbered_after(ids: pl.Series, count: int) -> pl.Series:
    """Return ids for further rows of a source that has no id column."""
    first = int(ids[-1]) + 1
    return pl.int_range(first, first + count, eager=True).cast(pl.String).alias("id")


def _in_another_case(id_column: str, columns: list[str]) -> str:
    found = [name for name in columns if name.casefold() == id_column.casefold()]
    if len(found) != 1:
        raise unknown_name("there is no id column", id_column, columns)
    return found[0]


def tell(notes: Iterable[str]) -> None:
    """Log the notes on a table that is read once and not kept, since no project will list them."""
    for note in notes:
        logging.getLogger("samewise").warning("Note: %s", note if note.isprintable() else repr(note))


def _spoilt_columns(rows: pl.DataFrame) -> Iterator[str]:
    """Yield a note on each column that a spreadsheet damaged. Notes are shared, so they quote no value."""
    for cells in rows.gather_every(rows.height // ROWS_SAMPLED + 1):
        values = [cell[:LETTERS_SAMPLED] for cell in cells.to_list() if cell]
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
