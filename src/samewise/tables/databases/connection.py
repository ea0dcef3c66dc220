"""What reading and writing ask of a database."""

from collections.abc import Sequence
from typing import Protocol

import polars as pl

from samewise.tables.places import DatabaseTable

LOCK_WAIT_SECONDS = 30  # outlasts most transactions of others, without seeming to hang

Columns = list[tuple[str, str]]  # each one's name and SQL type


def quoted(*names: str) -> str:
    """A name, or a schema's and a name. None holds NUL: a URL refuses it, and a column loses it."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


class Connection(Protocol):
    """One transaction. A `name` is a table's, in the schema that the URL gives."""

    longest_name: int | None  # in bytes
    reserved: Sequence[str]  # no column can be called so
    emptying: str  # the statement, up to the table's name

    def folded(self, name: str) -> str:
        """Equal for two names that the database takes for one."""

    def tables(self) -> list[str]:
        """Views too."""

    def identity(self, name: str) -> str:
        """For `DatabaseTable.found`."""

    def holds_rows_of(self, name: str, source: DatabaseTable) -> bool: ...

    def is_plain(self, name: str) -> bool:
        """Not a view, nor a part of another table."""

    def columns(self, name: str) -> Columns: ...

    def read(self, name: str) -> tuple[list[pl.Series], bool]:
        """The columns as text, and whether the rows are in an order of their own."""

    def in_sql(self, name: str) -> str: ...

    def execute(self, statement: str) -> None: ...

    def fill(self, name: str, rows: pl.DataFrame) -> None: ...
