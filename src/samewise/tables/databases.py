"""Read a database's table, and write one: all of it or nothing, and over no other unless asked.

The rules here hold for every database. What differs between them is in `dialects`.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain, count
from typing import TYPE_CHECKING

import polars as pl

from samewise.errors import SamewiseError, naming
from samewise.tables.columns import distinct_names, listing, renamed, unknown_name
from samewise.tables.places import DatabaseTable

if TYPE_CHECKING:
    from samewise.tables.dialects import Database


def read_database(table: DatabaseTable) -> tuple[pl.DataFrame, pl.Schema, DatabaseTable]:
    """Return the rows as text, the columns' types, and the table as it was found. Errors do not name it."""
    with _connected(table) as database:
        name = _table_meant(table.name, database.tables())
        dtypes, order = database.columns(name), database.order(name)
        texts = database.read(name, dtypes, order or "")
        table = replace(table, found=database.identity(name))
    # As in a CSV file, an empty value is a missing one.
    rows = pl.DataFrame([cells.alias(str(at)).replace("", None) for at, cells in enumerate(texts)])
    if order is None and dtypes:
        # Row numbers serve as ids, and a database may give such rows in another order each time.
        rows = rows.sort(pl.first().cast(pl.Float64, strict=False), *rows.columns)
    names = distinct_names(list(dtypes))
    schema = pl.Schema(zip(names, (dtype or pl.String() for dtype in dtypes.values()), strict=True))
    return renamed(rows.rechunk(), names), schema, table


def check_writable(table: DatabaseTable, replace: bool, inputs: Sequence[DatabaseTable]) -> None:
    """Refuse before the work a table that could not be written after it."""
    with naming(table):
        if not table.name:
            raise SamewiseError("name the table to write, with table=NAME in the URL")
        if not table.path or table.path.exists():
            with _connected(table) as database:
                _table_to_replace(database, table.name, replace, inputs)


def write_database(
    rows: pl.DataFrame, table: DatabaseTable, replace: bool, inputs: Sequence[DatabaseTable]
) -> list[str]:
    """Write the rows, with the SQL types that match theirs. Return notes for the user."""
    with naming(table), _connected(table, writing=True) as database:
        names = _fitting_names(database, rows.columns)
        notes = [
            f"the column {ours!r} is called {theirs!r} in the database, which cannot take that name"
            for ours, theirs in zip(rows.columns, names, strict=True)
            if ours != theirs
        ]
        rows = renamed([database.storable(values.alias("value")) for values in rows], names)
        old = _table_to_replace(database, table.name, replace, inputs)
        if old and database.can_refill(old, rows):
            database.refill(old, rows)
            return notes
        database.create(old or table.name, rows, replacing=bool(old))
    return [*notes, "the table was made anew, without the old one's indexes or triggers"] if old else notes


def _connected(table: DatabaseTable, writing: bool = False) -> AbstractContextManager["Database"]:
    from samewise.tables.dialects import connected  # SQLAlchemy is slow to import

    return connected(table, writing)


def _table_meant(name: str, tables: list[str]) -> str:
    """Return the table of this name, or else the only one that differs from it by case."""
    if not tables:
        raise SamewiseError("there are no tables in it")
    if not name:
        raise SamewiseError(f"name a table with table=NAME in the URL; choose from {listing(tables)}")
    if name in tables:
        return name
    alike = [each for each in tables if each.casefold() == name.casefold()]
    if len(alike) != 1:
        raise unknown_name("there is no table", name, tables)
    return alike[0]


def _table_to_replace(
    database: "Database", name: str, replace: bool, inputs: Sequence[DatabaseTable]
) -> str | None:
    """Return the existing table of this name, if any. Refuse one that must not be replaced."""
    if not database.fits(name):  # cut short, it might be another table's
        raise SamewiseError(f"a table's name can have {database.longest_name} at most")
    old = next((each for each in database.tables() if database.is_same_table(each, name)), None)
    if old is None:
        return None
    if any(database.is_read_by(old, source) for source in inputs):
        raise SamewiseError("the project reads this table, so it is never replaced; name another")
    if not database.is_plain(old):
        raise SamewiseError(
            "it is a view, is partitioned, or has a foreign key pointing to it, so it is never replaced; "
            "name another"
        )
    if not replace:
        raise SamewiseError("the table exists; name another, or give --replace")
    return old


def _fitting_names(database: "Database", wanted: Sequence[str]) -> list[str]:
    """Keep each column name that the database can take. Cut the others short, and number any that clash."""
    names: dict[int, str] = {}
    taken = set(database.reserved)
    for may_change in (False, True):  # a name that can be kept must not be taken by one that is changed
        for at, name in enumerate(wanted):
            if at not in names:
                fitted = next(each for each in _spellings(database, name) if database.fold(each) not in taken)
                if may_change or fitted == name:
                    names[at] = fitted
                    taken.add(database.fold(fitted))
    return [names[at] for at in range(len(wanted))]


def _spellings(database: "Database", name: str) -> Iterator[str]:
    """Yield the name as the database can take it, then with _2, _3 and so on."""
    name = database.illegal.sub("_", name)
    for end in chain([""], (f"_{number}" for number in count(2))):
        while not database.fits(name + end):
            name = name[:-1]
        yield name + end
