"""PostgreSQL, through psycopg. Rows travel as CSV, so the server says how each type reads as text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import polars as pl
import psycopg
from psycopg.conninfo import make_conninfo

from samewise.errors import SamewiseError
from samewise.tables.columns import column
from samewise.tables.databases.connection import LOCK_WAIT_SECONDS, Columns, quoted
from samewise.tables.places import DatabaseTable

BATCH_ROWS = 100_000  # held as CSV at once while writing
# The same text on every server and for every role.
SETTINGS = {
    "datestyle": "ISO",
    "timezone": "UTC",
    "intervalstyle": "postgres",
    "extra_float_digits": "1",
    "bytea_output": "hex",
    "lock_timeout": f"{LOCK_WAIT_SECONDS}s",
}
TABLES = """
    select relname, nspname from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'p', 'v', 'm', 'f') and case
        when %(schema)s = '' then pg_table_is_visible(c.oid) and nspname <> 'pg_catalog'
        else nspname = %(schema)s end
"""
KEY = """
    select attname from pg_index, unnest(indkey) with ordinality k (number, place), pg_attribute
    where indrelid = %s::regclass and indisprimary and attrelid = indrelid and attnum = number order by place
"""
COLUMNS = """
    select attname, format_type(atttypid, atttypmod) from pg_attribute
    where attrelid = %s::regclass and attnum > 0 and not attisdropped order by attnum
"""
IS_PLAIN = """
    select 1 from pg_class c where oid = %s::regclass and relkind = 'r'
    and not exists (select from pg_inherits where c.oid in (inhrelid, inhparent))
"""
# The views that read a table, at any remove.
READERS = """
    with recursive readers (oid) as (
        select %s::regclass::oid union
        select ev_class from readers r join pg_depend d on refobjid = r.oid
        join pg_rewrite w on w.oid = objid and classid = 'pg_rewrite'::regclass
    )
    select current_database(), nspname, relname
    from readers join pg_class using (oid) join pg_namespace n on n.oid = relnamespace
"""


@contextmanager
def connected(table: DatabaseTable, writing: bool) -> Iterator["Postgresql"]:
    try:
        with psycopg.connect(make_conninfo(table.server, **table.secrets), client_encoding="utf8") as server:
            server.read_only = not writing
            for setting in SETTINGS.items():
                server.execute("select set_config(%s, %s, true)", setting)
            yield Postgresql(server, table.schema)
    except psycopg.Error as error:
        # psycopg's own error holds the connection, and so the password.
        raise SamewiseError(_cause(error, writing)) from None


def _cause(error: psycopg.Error, writing: bool) -> str:
    if error.pgconn and error.pgconn.needs_password:
        return "the server wants a password, and a project keeps none; set PGPASSWORD, or use ~/.pgpass"
    said = error.diag.message_primary or str(error).strip().splitlines()[0].rpartition(" failed: ")[2]
    doing = "connect" if error.sqlstate is None else "write it" if writing else "read it"
    return f"cannot {doing} ({' '.join(said.removeprefix('FATAL:').split())})"


class Postgresql:
    longest_name: int | None = 63
    reserved: Sequence[str] = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")
    emptying = "truncate"  # a delete might cascade to other tables

    def __init__(self, server: psycopg.Connection[Any], schema: str) -> None:
        [(current,)] = server.execute("select current_schema()")
        self._server, self._schema = server, schema or current or "public"
        if schema:
            query = "select 1 from pg_namespace where nspname = %s::text"
            if not server.execute(query, [schema]).fetchall():
                raise SamewiseError(f"there is no schema {schema!r}; if a dot is in the name, add &schema=")
        self._schemas: dict[str, str] = dict(server.execute(TABLES, {"schema": schema}).fetchall())

    def folded(self, name: str) -> str:
        return name

    def tables(self) -> list[str]:
        return sorted(self._schemas)

    def identity(self, name: str) -> str:
        """Without the host: one server answers to many names, and a wrong refusal costs least."""
        [(database,)] = self._server.execute("select current_database()")
        return quoted(database, self._schemas[name], name)

    def holds_rows_of(self, name: str, source: DatabaseTable) -> bool:
        return any(quoted(*reader) == source.found for reader in self._about(READERS, name))

    def is_plain(self, name: str) -> bool:
        return bool(self._about(IS_PLAIN, name))

    def columns(self, name: str) -> Columns:
        return self._about(COLUMNS, name)

    def read(self, name: str) -> tuple[list[pl.Series], bool]:
        names = [each for each, _ in self.columns(name)]
        key = ", ".join(f"t.{quoted(each)}" for (each,) in self._about(KEY, name))
        # The 0 keeps a row of one NULL from being a blank line.
        query = f"select {', '.join(['0', *map(quoted, names)])} from {self.in_sql(name)} t"
        statement = f"copy ({query} {key and f'order by {key}'}) to stdout (format csv, header)"
        text = BytesIO()
        with self._server.cursor().copy(statement.encode()) as copy:
            text.writelines(copy)
        text.seek(0)
        schema = dict.fromkeys(map(str, range(len(names) + 1)), pl.String)
        rows = pl.read_csv(text, has_header=False, schema=schema)[1:, 1:]
        return [cells.alias(each) for cells, each in zip(rows, names, strict=True)], bool(key)

    def in_sql(self, name: str) -> str:
        """Always with its schema: a bare name might be one of the server's own tables."""
        return quoted(self._schemas.get(name, self._schema), name)

    def execute(self, statement: str) -> None:
        self._server.execute(statement.encode())

    def fill(self, name: str, rows: pl.DataFrame) -> None:
        for each, kind in rows.schema.items():
            if kind == pl.String and column(rows, each).str.contains("\0", literal=True).any():
                raise SamewiseError(f"the column {each!r} holds the character NUL, which PostgreSQL cannot")
        statement = f"copy {self.in_sql(name)} from stdin (format csv)"
        with self._server.cursor().copy(statement.encode()) as copy:
            for batch in rows.iter_slices(BATCH_ROWS):
                copy.write(batch.write_csv(include_header=False))

    def _about(self, query: str, name: str) -> list[Any]:
        return self._server.execute(query.encode(), [self.in_sql(name)]).fetchall()
