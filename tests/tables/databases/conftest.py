import os
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from samewise.tables.databases.connection import quoted
from samewise.tables.inputs import read_inputs
from tests import postgresql
from tests.postgresql import PASSWORD, USER


class Database:
    """An empty database, reached both by URL and behind the product's back."""

    def __init__(self, start, connect, mark):
        self.start, self.connect, self._mark = start, connect, mark

    def url(self, table):
        return f"{self.start}table={quote(table)}"

    def sql(self, *statements):
        with closing(self.connect()) as connection:
            cursor = [connection.execute(statement) for statement in statements][-1]
            return cursor.fetchall() if cursor.description else None

    def put(self, name, rows):
        self.sql(f"create table {quoted(name)} ({', '.join(f'{quoted(c)} text' for c in rows.columns)})")
        with closing(self.connect()) as connection:
            connection.execute("begin")
            statement = f"insert into {quoted(name)} values ({', '.join([self._mark] * rows.width)})"
            connection.cursor().executemany(statement, rows.rows())
            connection.execute("commit")
        return self.url(name)

    def read(self, table):
        return read_inputs([self.url(table)], [None], {})[0].rows


@pytest.fixture(scope="session")
def server():
    if reason := postgresql.lacking():
        pytest.skip(reason)
    with postgresql.running() as socket:
        yield socket


@pytest.fixture
def pg(server, monkeypatch, tmp_path):
    import psycopg

    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))

    def connect():
        return psycopg.connect(
            host=str(server), port=5432, user=USER, password=PASSWORD, dbname="postgres", autocommit=True
        )

    database = Database(f"postgresql://{USER}:{PASSWORD}@/postgres?host={server}&", connect, "%s")
    # Quicker than a new database for each test.
    schemas = database.sql("select nspname from pg_namespace where nspname !~ '^(pg_|information_schema)'")
    database.sql(*(f"drop schema {quoted(name)} cascade" for (name,) in schemas), "create schema public")
    return database


@pytest.fixture
def lite(tmp_path):
    path = tmp_path / "shop.db"
    return Database(f"sqlite:///{path}?", lambda: sqlite3.connect(path, isolation_level=None), "?")


@pytest.fixture(params=["lite", "pg"])
def database(request):
    return request.getfixturevalue(request.param)
