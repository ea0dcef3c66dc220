"""Connect to SQLite, DuckDB, PostgreSQL and MySQL through SQLAlchemy.

`Database` does what SQLAlchemy and standard SQL can do anywhere. Each subclass adds its database's quickest
way to move rows, and what it takes there to replace a table safely.
"""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeAlias

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from samewise.errors import SamewiseError
from samewise.tables.columns import column, renamed
from samewise.tables.disk import OWNER_ONLY_FILE
from samewise.tables.frames import DECIMAL_DIGITS, as_hex, as_polars, as_text, from_objects
from samewise.tables.places import DatabaseTable

LOCK_WAIT_SECONDS = 30  # outlasts most transactions of others, without seeming to hang
BATCH_ROWS = 10_000  # converted at once; more costs memory and gains no speed
FLOAT_DIGITS = 15  # that survive in a float, which is how SQLite keeps a decimal
INLINE_BYTES = 24  # PostgreSQL keeps a shorter value in its row, which must fit in a page of 8 kB

# Each column's type. It is None where text would not be kept as it is, as in a UUID or a CHAR(9).
Columns: TypeAlias = dict[str, pl.DataType | None]


@contextmanager
def connected(table: DatabaseTable, writing: bool) -> Iterator["Database"]:
    """Yield the database in one transaction, which commits unless there is an error."""
    dialect = {"sqlite": Sqlite, "duckdb": Duckdb, "postgresql": Postgresql, "mysql": Mysql}[table.scheme]
    try:
        engine = dialect.engine(table, writing)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        raise SamewiseError(
            f"it needs an extra: in Samewise's folder, pip install '.[{table.scheme}]'"
        ) from error
    except ValueError:
        raise SamewiseError("its port or one of its parameters is not valid") from None
    doing = "connect"
    try:
        with _connection(engine, table.path, writing) as connection, warnings.catch_warnings():
            warnings.simplefilter("ignore", sa.exc.SAWarning)  # about types that it does not know
            doing = "write it" if writing else "read it"
            yield dialect(connection, table, writing)
    except (sa.exc.DBAPIError, engine.dialect.loaded_dbapi.Error, OSError) as error:
        # A driver's error may hold the connection, and so the password.
        cause = " ".join(dialect.cause(getattr(error, "orig", error)).split())
        raise SamewiseError(f"cannot {doing} ({cause})") from None


@contextmanager
def _connection(engine: sa.Engine, path: Path | None, writing: bool) -> Iterator[sa.Connection]:
    """Begin a transaction. A new file is its owner's only, and stays only if the transaction commits."""
    new_file = path if path and not path.exists() else None
    if new_file and not writing:
        raise SamewiseError(f"there is no file {new_file.absolute()}")
    try:
        connection = engine.connect()
    except (TypeError, ValueError) as error:  # how a driver refuses a parameter of the URL
        raise SamewiseError(f"cannot connect ({error})") from None
    empty_size = new_file.stat().st_size if new_file else None
    try:
        with connection, connection.begin():
            if new_file:
                new_file.chmod(OWNER_ONLY_FILE)
            yield connection
    except BaseException:
        if new_file and new_file.stat().st_size == empty_size:  # or else another process has written to it
            new_file.unlink()
        raise


def quoted(*names: str | None) -> str:
    """Quote a name, or a schema and a name. None holds NUL: a URL refuses it, and a column loses it."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names if name is not None)


class Database:
    """One transaction on a database. A `name` is a table's, in the schema that the URL gives."""

    longest_name = ""  # in words, for a message
    reserved: Sequence[str] = ()  # no column can be called so
    illegal = re.compile("\0")  # in a column's name
    keeps_zones = True  # if not, timestamps with a zone are written in UTC
    emptying = "delete from"  # the statement, up to the table's name
    definitions = ""  # a query for the name and the SQL of every view and function

    def __init__(self, connection: sa.Connection, table: DatabaseTable, writing: bool) -> None:
        self.connection, self.path, self.schema = connection, table.path, table.schema or None

    @staticmethod
    def engine(table: DatabaseTable, writing: bool) -> sa.Engine:
        raise NotImplementedError

    @staticmethod
    def cause(error: Any) -> str:
        """Return what a driver's error says, without the statement or the value that it may go on to."""
        return str(error).partition("\n")[0].partition(" with text ")[0]

    def run(self, statement: str) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    def ask(self, query: str, **values: object) -> list[Any]:
        """Return the first column of a query's result."""
        return list(self.connection.scalars(sa.text(query), values))

    def schema_of(self, name: str) -> str | None:
        return self.schema

    def in_sql(self, name: str) -> str:
        return quoted(self.schema_of(name), name)

    def fits(self, name: str) -> bool:
        return True

    def fold(self, name: str) -> str:
        """Spell alike two column names that the database takes for one."""
        return name.encode().lower().decode()  # only ASCII letters lose their case

    def is_same_table(self, name: str, other: str) -> bool:
        return self.fold(name) == self.fold(other)

    def tables(self) -> list[str]:
        """Return the names of the tables and views."""
        inspector = sa.inspect(self.connection)
        return sorted(inspector.get_table_names(self.schema) + inspector.get_view_names(self.schema))

    def is_plain(self, name: str) -> bool:
        """Return whether the table can be emptied without harm to any other."""
        return name in sa.inspect(self.connection).get_table_names(self.schema)

    def identity(self, name: str) -> str:
        """Return what tells the table from others. It has no host, since a server answers to many names."""
        return self.in_sql(name)

    def is_read_by(self, name: str, source: DatabaseTable) -> bool:
        """Return whether the source is this table, or a view whose SQL names it, at any remove."""
        is_here = source.path and source.path.exists() and self.path and source.path.samefile(self.path)
        if source.scheme != self.connection.dialect.name or (self.path and not is_here):
            return False
        defined = [(each, _bare(sql or "")) for each, sql in self.run(self.definitions)]
        reached, names = [_bare(source.name)], {_bare(name), *(_bare(each) for each, _ in defined)}
        for reader in reached:
            for sql in (sql for each, sql in defined if _bare(each) == reader):
                named = {each for each in names if re.search(rf"(?<!\w){re.escape(each)}(?!\w)", sql)}
                if not sql or _bare(name) in named:  # SQL that the account may not see could read anything
                    return True
                reached += named - set(reached)
        return source.found == self.identity(name)

    def columns(self, name: str) -> Columns:
        found = sa.inspect(self.connection).get_columns(name, self.schema_of(name))
        return {each["name"]: self.dtype(each["type"]) for each in found}

    def dtype(self, kind: Any) -> pl.DataType | None:
        """Return the polars type that matches a SQL type."""
        match kind:
            case sa.Boolean() | mysql.TINYINT(display_width=1):
                return pl.Boolean()
            case sa.Integer():
                return pl.Int64()
            case sa.Float():
                return pl.Float64() if self.path or isinstance(kind, sa.Double) else pl.Float32()
            case sa.Numeric(precision=int(digits)) if 0 <= (kind.scale or 0) <= digits <= DECIMAL_DIGITS:
                return pl.Decimal(digits, kind.scale or 0)
            case sa.DateTime():
                return pl.Datetime("us", "UTC" if kind.timezone else None)
            case sa.Date():
                return pl.Date()
            case sa.Time(timezone=False):
                return pl.Time()
        return (
            pl.String() if isinstance(kind, sa.String) and not isinstance(kind, sa.Enum | sa.CHAR) else None
        )

    def order(self, name: str) -> str | None:
        """Return the clause that gives the rows in a lasting order, or None if there is no such order."""
        key = sa.inspect(self.connection).get_pk_constraint(name, self.schema_of(name))["constrained_columns"]
        return f"order by {', '.join(map(quoted, key))}" if key else None

    def select(self, name: str, columns: Columns, order: str) -> str:
        return f"select {', '.join(map(quoted, columns))} from {self.in_sql(name)} {order}"

    def read(self, name: str, columns: Columns, order: str) -> list[pl.Series]:
        """Return the columns as text."""
        texts = [pl.Series(dtype=pl.String) for _ in columns]
        for rows in self.run(self.select(name, columns, order)).partitions(BATCH_ROWS):
            for text, cells in zip(texts, zip(*rows, strict=True), strict=True):
                text.append(_cells_as_text(cells))
        return texts

    def storable(self, values: pl.Series) -> pl.Series:
        """Convert a column to the type that it will have in the database."""
        dtype = values.dtype
        if dtype.is_integer():
            for wider in (pl.Int64(), pl.Decimal(DECIMAL_DIGITS, 0)):
                if (whole := values.cast(wider, strict=False)).null_count() == values.null_count():
                    return whole
        if dtype.is_float():  # through text, 0.1 in a narrow float stays 0.1
            return values if dtype == pl.Float64 else values.cast(pl.String).cast(pl.Float64)
        if isinstance(dtype, pl.Datetime):
            values = values.dt.cast_time_unit("us")
            values = values.dt.convert_time_zone("UTC") if dtype.time_zone else values
            return values if self.keeps_zones else values.dt.replace_time_zone(None)
        return values if dtype in (pl.Boolean, pl.Date, pl.Time, pl.Decimal) else values.cast(pl.String)

    def can_refill(self, name: str, rows: pl.DataFrame) -> bool:
        """Return whether the table can take the rows as it is, and so keep its indexes, grants and views."""
        return list(self.columns(name).items()) == list(rows.schema.items())

    def refill(self, name: str, rows: pl.DataFrame) -> None:
        self.run(f"{self.emptying} {self.in_sql(name)}")
        self.fill(name, rows)

    def create(self, name: str, rows: pl.DataFrame, replacing: bool) -> None:
        """Make and fill a table for the rows, after dropping the old one if there is one."""
        columns = [sa.Column(each, _sql_type(dtype), quote=True) for each, dtype in rows.schema.items()]
        table = sa.Table(
            name, sa.MetaData(), *columns, schema=self.schema_of(name), quote=True, mysql_charset="utf8mb4"
        )
        if replacing:
            table.drop(self.connection)
        table.create(self.connection)
        self.fill(name, rows)

    def fill(self, name: str, rows: pl.DataFrame) -> None:
        """Insert the rows. Dates and decimals go as text, which every driver passes on unchanged."""
        mark = "?" if self.connection.dialect.paramstyle == "qmark" else "%s"
        target = self.in_sql(name) if mark == "?" else self.in_sql(name).replace("%", "%%")
        rows = renamed(rows, [str(at) for at in range(rows.width)]).with_columns(
            pl.col(pl.Datetime).dt.to_string("%F %T%.f"),
            pl.col(pl.Time).dt.to_string("%T%.f"),
            pl.col(pl.Date, pl.Decimal).cast(pl.String),
        )
        statement = f"insert into {target} values ({', '.join([mark] * rows.width)})"
        for batch in rows.iter_slices(BATCH_ROWS):
            self.connection.exec_driver_sql(statement, batch.rows())


class Sqlite(Database):
    """SQLite, through Python's own driver."""

    keeps_zones = False
    definitions = "select name, sql from sqlite_master where type = 'view'"

    def __init__(self, connection: sa.Connection, table: DatabaseTable, writing: bool) -> None:
        super().__init__(connection, table, writing)
        self.run(f"pragma query_only = {not writing}")  # a read-only connection would leave -wal files behind
        self.run("begin immediate" if writing else "begin")  # the driver would not begin before DROP TABLE

    @staticmethod
    def engine(table: DatabaseTable, writing: bool) -> sa.Engine:
        return _engine(_file_url(table), timeout=LOCK_WAIT_SECONDS)

    def is_plain(self, name: str) -> bool:
        return bool(self.ask("select 1 from sqlite_master where name = :name and rootpage", name=name))

    def identity(self, name: str) -> str:
        return name

    def order(self, name: str) -> str | None:
        # Without an index, a table is read in the order in which its rows were inserted.
        return super().order(name) or ("not indexed" if self.is_plain(name) else None)

    def storable(self, values: pl.Series) -> pl.Series:
        values = super().storable(values)
        is_long = isinstance(values.dtype, pl.Decimal) and values.dtype.precision > FLOAT_DIGITS
        return values.cast(pl.String) if is_long else values


class Duckdb(Database):
    """DuckDB. Rows travel as Arrow, and its catalogue is read directly: its dialect cannot reflect tables."""

    definitions = """
        select view_name, sql from duckdb_views() where not internal
        union all select function_name, macro_definition from duckdb_functions() where not internal
    """
    HERE = "database_name = current_database() and schema_name = current_schema()"

    def __init__(self, connection: sa.Connection, table: DatabaseTable, writing: bool) -> None:
        super().__init__(connection, table, writing)
        self.driver: Any = connection.connection.driver_connection
        self.run(f"use {quoted(*self.ask('select current_database()'), self.schema or 'main')}")
        self.run("set timezone = 'UTC'")
        self.schema = None  # a schema that is named like its file would be ambiguous

    @staticmethod
    def engine(table: DatabaseTable, writing: bool) -> sa.Engine:
        return _engine(
            _file_url(table), read_only=not writing, config={"autoinstall_known_extensions": False}
        )

    def tables(self) -> list[str]:
        views = self.ask(f"select view_name from duckdb_views() where not internal and {self.HERE}")
        return sorted(views + self.ask(f"select table_name from duckdb_tables() where {self.HERE}"))

    def is_plain(self, name: str) -> bool:
        return name in self.ask(f"select table_name from duckdb_tables() where {self.HERE}")

    def identity(self, name: str) -> str:
        return quoted(*self.ask("select current_schema()"), name)

    def columns(self, name: str) -> Columns:
        return dict(as_polars(self.driver.sql(f"from {quoted(name)} limit 0").to_arrow_table()).schema)

    def order(self, name: str) -> str | None:
        return "" if self.is_plain(name) else None  # a table is read as it was inserted

    def read(self, name: str, columns: Columns, order: str) -> list[pl.Series]:
        return as_text(self.driver.sql(f"from {quoted(name)}").to_arrow_table()).get_columns()

    def fill(self, name: str, rows: pl.DataFrame) -> None:
        self.driver.register(view := f"samewise_{token_hex(8)}", rows.to_arrow())
        self.run(f"insert into {quoted(name)} from {view}")


class Postgresql(Database):
    """PostgreSQL, through psycopg. Rows travel by COPY, so the server says how each type reads as text."""

    longest_name = "63 bytes"
    reserved = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")
    emptying = "truncate"
    # The same text on every server and for every role.
    SETTINGS = """
        set local datestyle = ISO; set local timezone = UTC; set local intervalstyle = postgres;
        set local extra_float_digits = 1; set local bytea_output = hex
    """
    IS_TIED = """
        select 1 from pg_inherits where to_regclass(:name) in (inhrelid, inhparent)
        union select 1 from pg_constraint where confrelid = to_regclass(:name) and conrelid <> confrelid
    """
    # Each table that this transaction has read, with the query that fills it if it is a materialised view.
    LOCKED = """
        select c.oid, case relkind when 'm' then rtrim(pg_get_viewdef(c.oid), ';') end as query
        from pg_locks join pg_class c on c.oid = relation where pid = pg_backend_pid()
    """

    def __init__(self, connection: sa.Connection, table: DatabaseTable, writing: bool) -> None:
        super().__init__(connection, table, writing)
        self.driver: Any = connection.connection.driver_connection
        self.run(f"set transaction read {'write' if writing else 'only'}")
        self.run(f"{self.SETTINGS}; set local lock_timeout = '{LOCK_WAIT_SECONDS}s'")
        if self.schema and not sa.inspect(connection).has_schema(self.schema):
            raise SamewiseError(f"there is no schema {self.schema!r}; if a dot is in the name, add &schema=")

    @staticmethod
    def engine(table: DatabaseTable, writing: bool) -> sa.Engine:
        import psycopg

        options: dict[str, Any] = {**table.secrets, "client_encoding": "utf8"}
        return sa.create_engine(  # libpq itself reads the URL, with its services and lists of hosts
            "postgresql+psycopg://",
            creator=lambda: psycopg.connect(table.server, **options),
            poolclass=sa.NullPool,
        )

    @staticmethod
    def cause(error: Any) -> str:
        if getattr(error, "pgconn", None) and error.pgconn.needs_password:
            return "the server wants a password, and a project keeps none; set PGPASSWORD, or use ~/.pgpass"
        said = str(error).partition("\n")[0].rpartition(" failed: ")[2].removeprefix("FATAL:")
        is_too_wide = said.startswith(("row is too big", "tables can have at most"))
        return f"{said}; write this many columns to a .parquet or .csv file" if is_too_wide else said

    def schema_of(self, name: str) -> str | None:
        """Always name the schema, since a bare name might be one of the server's own tables."""
        query = """
            select nspname from pg_class c join pg_namespace n on n.oid = relnamespace
            where c.oid = to_regclass(:name) and nspname <> 'pg_catalog'
        """
        default = self.connection.dialect.default_schema_name or "public"
        return self.schema or next(iter(self.ask(query, name=quoted(name))), default)

    def fits(self, name: str) -> bool:
        return len(name.encode()) <= self.connection.dialect.max_identifier_length

    def fold(self, name: str) -> str:
        return name

    def tables(self) -> list[str]:
        inspector: Any = sa.inspect(self.connection)
        others = inspector.get_materialized_view_names(self.schema)
        return sorted(super().tables() + others + inspector.get_foreign_table_names(self.schema))

    def is_plain(self, name: str) -> bool:
        kind = self.ask("select relkind from pg_class where oid = to_regclass(:name)", name=self.in_sql(name))
        return kind == ["r"] and not self.ask(self.IS_TIED, name=self.in_sql(name))

    def identity(self, name: str) -> str:
        return f"{quoted(*self.ask('select current_database()'))}.{self.in_sql(name)}"

    def is_read_by(self, name: str, source: DatabaseTable) -> bool:
        """Read the source and see what that locks, since the catalogue does not know what functions read."""
        here = f"{quoted(*self.ask('select current_database()'))}."
        if source.scheme != "postgresql" or not source.found.startswith(here):
            return False
        [target] = self.ask("select to_regclass(:name)::oid", name=self.in_sql(name))
        found = self.ask("select to_regclass(:name)::text", name=source.found)
        queries = [f"select * from {each}" for each in found if each]
        locked: dict[int, str | None] = {}
        with self.connection.begin_nested() as trial:
            self.run("set transaction read only; set local max_parallel_workers_per_gather = 0")
            for query in queries:
                self.run(f"select count(hashtext(row(t.*)::text)) from ({query}) t")
                locked = {each.oid: each.query for each in self.run(self.LOCKED)}
                queries += set(filter(None, locked.values())) - set(queries)
            trial.rollback()
        return target in locked

    def read(self, name: str, columns: Columns, order: str) -> list[pl.Series]:
        if not columns:
            return []
        # The 0 keeps a row of one NULL from being a blank line.
        query = self.select(name, columns, order).replace("select ", "select 0, ", 1)
        with self.driver.cursor().copy(f"copy ({query}) to stdout (format csv, header)") as copy:
            (text := BytesIO()).writelines(copy)
        text.seek(0)
        schema = dict.fromkeys(map(str, range(len(columns) + 1)), pl.String)
        rows = pl.read_csv(text, has_header=False, schema=schema)[1:, 1:]
        return [  # the server writes a whole float of 16 digits as 1.23e+15
            as_text(cells.cast(pl.Float64).to_frame()).to_series() if dtype == pl.Float64 else cells
            for cells, dtype in zip(rows, columns.values(), strict=True)
        ]

    def create(self, name: str, rows: pl.DataFrame, replacing: bool) -> None:
        query = """
            select 1 from pg_class c where oid = to_regclass(:name)
            and (relrowsecurity or exists (select from pg_policy where polrelid = c.oid))
        """
        if replacing and self.ask(query, name=self.in_sql(name)):
            raise SamewiseError(
                "the table has other columns, and making it anew would drop its row-level security; "
                "name another, or drop it yourself"
            )
        super().create(name, rows, replacing)

    def fill(self, name: str, rows: pl.DataFrame) -> None:
        sizes = pl.zeros(rows.height, pl.UInt32, eager=True)
        for each in rows.columns:
            cells = column(rows, each).cast(pl.String)
            if cells.str.contains("\0", literal=True).any():
                raise SamewiseError(f"the column {each!r} holds the character NUL, which PostgreSQL cannot")
            sizes += cells.str.len_bytes().clip(0, INLINE_BYTES).fill_null(0)
        # COPY reports a row that is too wide only once all have been sent, so the widest is tried first.
        with self.connection.begin_nested() as trial:
            self._copy(name, rows.slice(sizes.arg_max() or 0, 1))
            trial.rollback()
        self._copy(name, rows)

    def _copy(self, name: str, rows: pl.DataFrame) -> None:
        with self.driver.cursor().copy(f"copy {self.in_sql(name)} from stdin (format csv)") as copy:
            for batch in rows.iter_slices(BATCH_ROWS):
                copy.write(batch.write_csv(include_header=False))


class Mysql(Database):
    """MySQL and MariaDB, through PyMySQL."""

    longest_name = "64 characters"
    illegal = re.compile(r"[\0\U00010000-\U0010ffff]|\s\Z")
    keeps_zones = False
    definitions = """
        select table_name, view_definition from information_schema.views
        union all select routine_name, routine_definition from information_schema.routines
    """

    def __init__(self, connection: sa.Connection, table: DatabaseTable, writing: bool) -> None:
        super().__init__(connection, table, writing)
        waits = f"lock_wait_timeout = {LOCK_WAIT_SECONDS}, innodb_lock_wait_timeout = {LOCK_WAIT_SECONDS}"
        self.run(f"set time_zone = '+00:00', {waits}")
        self.run(f"start transaction read {'write' if writing else 'only'}")
        self.schema = self.schema or connection.dialect.default_schema_name
        if not self.schema:
            raise SamewiseError("name a database, as in mysql://USER@HOST/DATABASE?table=NAME")

    @staticmethod
    def engine(table: DatabaseTable, writing: bool) -> sa.Engine:
        from pymysql.constants import FIELD_TYPE
        from pymysql.converters import conversions

        # Keep the server's text where Python would write 1 day, 2:00:00 or 0E-8, or drop leading zeros.
        as_given = ("TIME", "NEWDECIMAL", "TINY", "SHORT", "INT24", "LONG", "LONGLONG")
        options = {
            "password": os.environ.get("MYSQL_PWD", ""),
            "read_default_file": "~/.my.cnf",
            "sql_mode": "ANSI_QUOTES,STRICT_ALL_TABLES",  # unless strict, it cuts a value that does not fit
            "conv": conversions | {getattr(FIELD_TYPE, name): str for name in as_given},
            **table.secrets,
        }
        return _engine(sa.make_url(table.server).set(drivername="mysql+pymysql"), **options)

    @staticmethod
    def cause(error: Any) -> str:
        if "(using password: NO)" in (said := str(error.args[-1])):
            return "the server wants a password, and a project keeps none; set MYSQL_PWD, or use ~/.my.cnf"
        return said

    def fits(self, name: str) -> bool:
        return len(name) <= 64

    def fold(self, name: str) -> str:
        return name.lower()

    def is_same_table(self, name: str, other: str) -> bool:
        is_alike = super().is_same_table(name, other)
        return name == other or (is_alike and self.ask("select @@lower_case_table_names") != ["0"])

    def is_plain(self, name: str) -> bool:
        query = """
            select 1 from information_schema.referential_constraints
            where unique_constraint_schema = :schema and referenced_table_name = :name
        """
        return super().is_plain(name) and not self.ask(query, schema=self.schema, name=name)

    def columns(self, name: str) -> Columns:
        """SQLAlchemy's reflection would ask for a view's definition, which a mere reader may not see."""
        columns: Columns = {}
        for field, declared, *_ in self.run(f"show columns from {self.in_sql(name)}"):
            kind = mysql.base.ischema_names.get(re.split(r"\W", declared)[0])
            is_plain = kind and not re.search("^enum|^set|zerofill", declared)
            sizes = map(int, re.findall(r"\d+", declared) if declared.startswith(("dec", "tiny")) else ())
            columns[field] = self.dtype(kind(*sizes)) if kind and is_plain else None
        return columns

    def order(self, name: str) -> str | None:
        key = self.run(f"show keys from {self.in_sql(name)} where key_name = 'PRIMARY'").all()
        return f"order by {', '.join(quoted(each.Column_name) for each in key)}" if key else None

    def can_refill(self, name: str, rows: pl.DataFrame) -> bool:
        """Only InnoDB could take the deletion back if the write failed."""
        query = (
            "select engine from information_schema.tables where table_schema = :schema and table_name = :name"
        )
        engines = self.ask(query, schema=self.schema, name=name)
        return engines == ["InnoDB"] and super().can_refill(name, rows)

    def create(self, name: str, rows: pl.DataFrame, replacing: bool) -> None:
        """Fill a draft and swap it in, since CREATE and DROP cannot be rolled back."""
        draft, spare = (f"samewise_{token_hex(8)}" for _ in range(2))
        moves = [(name, spare), (draft, name)] if replacing else [(draft, name)]
        try:
            super().create(draft, rows, replacing=False)
            self.run(f"rename table {', '.join(f'{self.in_sql(a)} to {self.in_sql(b)}' for a, b in moves)}")
        finally:
            self.run(f"drop table if exists {self.in_sql(draft)}, {self.in_sql(spare)}")


def _engine(url: sa.URL, **options: Any) -> sa.Engine:
    return sa.create_engine(url, connect_args=options, poolclass=sa.NullPool)


def _file_url(table: DatabaseTable) -> sa.URL:
    return sa.URL.create(table.scheme, database=str(Path(table.path or "").absolute()))


def _bare(sql: str) -> str:
    """Remove case and quotes, so that a name is found however it is written."""
    return re.sub(r"""["'`]+""", " ", sql.casefold()).strip()


def _cells_as_text(cells: Sequence[Any]) -> pl.Series:
    """Spell each value by its own type, which in SQLite need not be its column's."""
    if set(map(type, cells)) <= {str, type(None)}:
        return pl.Series(cells, dtype=pl.String)
    return from_objects(as_hex(cell) if isinstance(cell, bytes) else cell for cell in cells)


def _sql_type(dtype: pl.DataType) -> sa.types.TypeEngine[Any]:
    """Return the SQL type for a column that `Database.storable` gave."""
    if isinstance(dtype, pl.Decimal):
        return sa.Numeric(dtype.precision, dtype.scale)
    if isinstance(dtype, pl.Datetime):
        return sa.DateTime(bool(dtype.time_zone)).with_variant(mysql.DATETIME(fsp=6), "mysql")
    others: dict[object, sa.types.TypeEngine[Any]] = {
        pl.Boolean: sa.Boolean(),
        pl.Int64: sa.BigInteger(),
        pl.Float64: sa.Double(),
        pl.Date: sa.Date(),
        pl.Time: sa.Time().with_variant(mysql.TIME(fsp=6), "mysql"),
    }
    return others.get(dtype.base_type(), sa.Text().with_variant(mysql.LONGTEXT(), "mysql"))
