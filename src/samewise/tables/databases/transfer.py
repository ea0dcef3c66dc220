"""Writing a table to a database: all of it or nothing, and over no other unless asked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, count

import polars as pl

from samewise.errors import SamewiseError, naming
from samewise.tables.columns import distinct_names, listing, renamed, unknown_name
from samewise.tables.databases.connection import Connection, quoted
from samewise.tables.places import DatabaseTable


def read_database(table: DatabaseTable) -> tuple[pl.DataFrame, DatabaseTable]:
    """The rows, and the table as it was found. Errors leave the URL to the caller."""
    with connected(table) as database:
        name = _table_meant(table.name, database.tables())
        columns, is_ordered = database.read(name)
        table = replace(table, found=database.identity(name))
    # As in a CSV file, an empty value is a missing one.
    rows = pl.DataFrame([cells.alias(str(at)).replace("", None) for at, cells in enumerate(columns)])
    if not is_ordered and columns:
        # Row numbers serve as ids, and a database may give such rows in another order each time.
        rows = rows.sort(pl.first().cast(pl.Float64, strict=False), *rows.columns)
    return renamed(rows.rechunk(), distinct_names([cells.name for cells in columns])), table


def _table_meant(name: str, tables: list[str]) -> str:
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


def check_writable(table: DatabaseTable, replace: bool, inputs: Sequence[DatabaseTable]) -> None:
    """Refuses now what would fail after the work."""
    with naming(table):
        if not table.name:
            raise SamewiseError("name the table to write, with table=NAME in the URL")
        if not table.path or table.path.exists():
            with connected(table) as database:
                _in_the_way(database, table.name, replace, inputs)


def write_database(
    rows: pl.DataFrame, table: DatabaseTable, replace: bool, inputs: Sequence[DatabaseTable]
) -> list[str]:
    """Returns a note for each column that had to be called something else."""
    with naming(table), connected(table, writing=True) as database:
        names = _fitting_names(database, rows.columns)
        columns = list(zip(names, map(_sql_type, rows.dtypes), strict=True))
        old = _in_the_way(database, table.name, replace, inputs)
        name = old or table.name
        if old and database.columns(old) == columns:  # then its indexes, grants and views can stay
            database.execute(f"{database.emptying} {database.in_sql(old)}")
        else:
            if old:
                database.execute(f"drop table {database.in_sql(old)}")
            declared = ", ".join(f"{quoted(column)} {kind}" for column, kind in columns)
            database.execute(f"create table {database.in_sql(name)} ({declared})")
        database.fill(name, rows)
    return [
        f"the column {ours!r} is called {theirs!r} in the database, which cannot take that name"
        for ours, theirs in zip(rows.columns, names, strict=True)
        if ours != theirs
    ]


def _in_the_way(
    database: Connection, name: str, replace: bool, inputs: Sequence[DatabaseTable]
) -> str | None:
    """The table of that name, if there is one and it may be replaced."""
    if _cut(name, database.longest_name) != name:  # cut short, it might be another table's
        raise SamewiseError(f"a table's name can have {database.longest_name} bytes at most")
    old = next((each for each in database.tables() if database.folded(each) == database.folded(name)), None)
    if old is None:
        return None
    if any(database.holds_rows_of(old, source) for source in inputs):
        raise SamewiseError("the project reads this table, so it is never replaced; name another")
    if not database.is_plain(old):
        raise SamewiseError("it is a view or a partition, or has some, so it is never replaced; name another")
    if not replace:
        raise SamewiseError("the table exists; name another, or give --replace")
    return old


def _fitting_names(database: Connection, wanted: Sequence[str]) -> list[str]:
    """A name that the database can take is kept. The others are cut short, and numbered if they clash."""
    names = [""] * len(wanted)
    taken = set(database.reserved)
    for is_changed in (False, True):
        for at, name in enumerate(wanted):
            ends = chain([""], (f"_{n}" for n in count(2))) if is_changed else [""]
            for end in () if names[at] else ends:
                fitted = _cut(name.replace("\0", "_"), database.longest_name, end)
                if database.folded(fitted) not in taken and (is_changed or fitted == name):
                    names[at] = fitted
                    taken.add(database.folded(fitted))
                    break
    return names


def _cut(name: str, longest: int | None, end: str = "") -> str:
    return name.encode()[: longest and longest - len(end)].decode(errors="ignore") + end


def _sql_type(kind: pl.DataType) -> str:
    return "bigint" if kind.is_integer() else "double precision" if kind.is_float() else "text"


@contextmanager
def connected(table: DatabaseTable, writing: bool = False) -> Iterator[Connection]:
    """Commits unless there is an error. Errors leave the table's URL to the caller."""
    if table.path:
        from samewise.tables.databases import sqlite

        with sqlite.connected(table.path, writing) as file:
            yield file
        return
    try:
        from samewise.tables.databases import postgresql
    except ImportError as error:
        raise SamewiseError("PostgreSQL needs an extra: pip install 'samewise[postgresql]'") from error
    with postgresql.connected(table, writing) as server:
        yield server
