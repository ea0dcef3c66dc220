import os
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from samewise.tables.dialects import quoted
from samewise.tables.inputs import read_inputs
from tests import mariadb, postgresql
from tests.postgresql import PASSWORD, USER


class Database:
    """An empty database, reached both by URL and behind the product's back."""

    def __init__(self, start, connect, mark):
        self.start, self.connect, self._mark = start, connect, mark

    def url(self, table):
        return f"{self.start}table={quote(table)}"

    def sql(self, *statements):
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None

    def put(self, name, rows):
        self.sql(f"create table {quoted(name)} ({', '.join(f'{quoted(c)} text' for c in rows.columns)})")
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute("begin")
            statement = f"insert into {quoted(name)} values ({', '.join([self._mark] * rows.width)})"
            cursor.executemany(statement, rows.rows())
            cursor.execute("commit")
        return self.url(name)

    def source(self, table):
        return read_inputs([self.url(table)], [None], {})[0]

    def read(self, table):
        return self.source(table).rows


def serve(server):
    if reason := server.lacking():
        pytest.skip(reason)
    with server.running() as socket:
        yield socket


@pytest.fixture(scope="session")
def postgresql_socket():
    yield from serve(postgresql)


@pytest.fixture(scope="session")
def mariadb_socket():
    yield from serve(mariadb)


@pytest.fixture
def pg(postgresql_socket, monkeypatch, tmp_path):
    import psycopg

    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    host = str(postgresql_socket)

    def connect():
        return psycopg.connect(
            host=host, port=5432, user=USER, password=PASSWORD, dbname="postgres", autocommit=True
        )

    database = Database(f"postgresql://{USER}:{PASSWORD}@/postgres?host={host}&", connect, "%s")
    # Quicker than a new database for each test.
    schemas = database.sql("select nspname from pg_namespace where nspname !~ '^(pg_|information_schema)'")
    database.sql(*(f"drop schema {quoted(name)} cascade" for (name,) in schemas), "create schema public")
    return database


@pytest.fixture
def maria(mariadb_socket, monkeypatch, tmp_path):
    import pymysql

    monkeypatch.delenv("MYSQL_PWD", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))  # for .my.cnf

    def connect():
        login = {"user": USER, "password": PASSWORD, "database": "shop"}
        return pymysql.connect(
            unix_socket=str(mariadb_socket), sql_mode="ANSI_QUOTES", autocommit=True, **login
        )

    database = Database(f"mysql://{USER}:{PASSWORD}@/shop?unix_socket={mariadb_socket}&", connect, "%s")
    database.sql("drop database shop", "create database shop")
    return database


@pytest.fixture
def lite(tmp_path):
    path = tmp_path / "shop.db"
    return Database(f"sqlite:///{path}?", lambda: sqlite3.connect(path, isolation_level=None), "?")


@pytest.fixture
def duck(tmp_path):
    duckdb, path = pytest.importorskip("duckdb"), tmp_path / "shop.duckdb"
    return Database(f"duckdb:///{path}?", lambda: duckdb.connect(path), "?")


@pytest.fixture(params=["lite", "duck", "pg", "maria"])
def database(request):
    return request.getfixturevalue(request.param)
