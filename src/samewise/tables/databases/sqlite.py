"""SQLite, through Python's own module."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import polars as pl

from samewise.errors import SamewiseError
from samewise.tables.databases.connection import LOCK_WAIT_SECONDS, Columns, quoted
from samewise.tables.frames import cell_text
from samewise.tables.places import DatabaseTable

BATCH_ROWS = 10_000  # held as Python objects at once; more costs memory and gains no speed


@contextmanager
def connected(path: Path, writing: bool) -> Iterator["Sqlite"]:
    try:
        with _made_if_need_be(path) if writing else nullcontext():
            if not path.is_file():
                raise SamewiseError(f"there is no file {path.absolute()}")
            # A write-protected file opens too. SQLite's read-only mode would leave -wal files behind.
            with closing(sqlite3.connect(path.absolute(), LOCK_WAIT_SECONDS)) as database, database:
                database.execute(f"pragma query_only = {not writing}")
                database.execute("begin immediate" if writing else "begin")
                yield Sqlite(database, path)
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition(" with text ")[0]  # not the value
        raise SamewiseError(f"cannot {'write' if writing else 'read'} it ({cause})") from error


@contextmanager
def _made_if_need_be(path: Path) -> Iterator[None]:
    """A new file is its owner's only, and stays only if something was written to it."""
    is_new = not path.exists()
    if is_new:
        path.touch(mode=0o600)
    try:
        yield
    except BaseException:
        if is_new and not path.stat().st_size:
            path.unlink()
        raise


class Sqlite:
    longest_name: int | None = None
    reserved: Sequence[str] = ()
    emptying = "delete from"

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database, self._path = database, path

    def folded(self, name: str) -> str:
        return name.encode().lower().decode()  # SQLite is blind to the case of ASCII letters only

    def tables(self) -> list[str]:
        query = "select name from sqlite_master where type in ('table', 'view') and name not glob 'sqlite_*'"
        return sorted(name for (name,) in self._database.execute(query))

    def identity(self, name: str) -> str:
        return name

    def holds_rows_of(self, name: str, source: DatabaseTable) -> bool:
        """SQLite would drop a table from under a view, so ask it what the source reads."""
        if not (source.path and source.path.exists() and source.path.samefile(self._path)):
            return False
        read = {source.found}

        def note(action: int, table: str | None, *_: object) -> int:
            if action == sqlite3.SQLITE_READ and table:
                read.add(table)
            return sqlite3.SQLITE_OK

        self._database.set_authorizer(note)
        with suppress(sqlite3.OperationalError):  # the source has been dropped since
            self._database.execute(f"select * from {quoted(source.found)} limit 0")
        self._database.set_authorizer(None)
        return self.folded(name) in map(self.folded, read)

    def is_plain(self, name: str) -> bool:
        query = "select 1 from sqlite_master where name = ? and type = 'table' and rootpage"
        return bool(self._database.execute(query, [name]).fetchall())

    def columns(self, name: str) -> Columns:
        return self._database.execute("select name, lower(type) from pragma_table_info(?)", [name]).fetchall()

    def read(self, name: str) -> tuple[list[pl.Series], bool]:
        query = "select name from pragma_table_info(?) where pk order by pk"
        key = ", ".join(quoted(column) for (column,) in self._database.execute(query, [name]))
        # Without an index, a table is read in the order in which its rows were inserted.
        order = f"order by {key}" if key else "not indexed"
        cursor = self._database.execute(f"select * from {quoted(name)} {order}")
        columns = [pl.Series(each[0], dtype=pl.String) for each in cursor.description]
        while rows := cursor.fetchmany(BATCH_ROWS):
            for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
                column.append(_text(cells))
        return columns, self.is_plain(name)

    def in_sql(self, name: str) -> str:
        return quoted(name)

    def execute(self, statement: str) -> None:
        self._database.execute(statement)

    def fill(self, name: str, rows: pl.DataFrame) -> None:
        statement = f"insert into {quoted(name)} values ({', '.join('?' * rows.width)})"
        self._database.executemany(statement, rows.iter_rows(buffer_size=BATCH_ROWS))


def _text(cells: Sequence[Any]) -> pl.Series:
    """In SQLite each cell has a type of its own, whatever its column declares."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {int}:
        return pl.Series(cells, dtype=pl.Int64).cast(pl.String)
    if kinds - {str}:
        cells = [rf"\x{cell.hex()}" if isinstance(cell, bytes) else cell_text(cell) for cell in cells]
    return pl.Series(cells, dtype=pl.String)
