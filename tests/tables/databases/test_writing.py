import os
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from samewise import SamewiseError
from samewise.project.exports import Output
from samewise.tables.databases.connection import quoted
from samewise.tables.inputs import read_inputs

AWKWARD = [
    'a"; drop table kept; --',
    "it's",
    "%s %(a)s %",
    "? :a $1",
    "select",
    "Mixed Case",
    "a\nb",
    "名前",
    "*",
]
AWKWARD += ["^a.*$", "\\.", "x\n\\.\ny", "a&b=c#d@e+f", "\\N"]
OLD, NEW = pl.DataFrame({"a": ["old"]}), pl.DataFrame({"b": ["new"]})


def write(rows, url, replace=False, inputs=()):
    sources = read_inputs(inputs, [None] * len(inputs), {}) if inputs else []
    return Output(url, replace, None, sources).write(rows)


def test_any_name_and_any_text_come_back_as_they_were(database):
    database.put("kept", OLD)
    rows = pl.DataFrame(dict.fromkeys(AWKWARD, sorted(AWKWARD)))
    for name in AWKWARD:
        url = database.url(name) + "&schema=public" * database.start.startswith("postgresql")
        assert write(rows, url).notes == ()
        assert read_inputs([url], [None], {})[0].rows.equals(rows)
        assert database.sql(f"select count(*) from {quoted(name)}") == [(rows.height,)]
    assert database.read("kept").equals(OLD)


def test_our_numbers_are_numbers_and_the_rest_is_text(database):
    rows = pl.DataFrame({"n": [2**62, 1], "p": [0.25, None], "zip": ["007", None]})
    write(rows, database.url("t"))
    assert database.sql("select * from t") == rows.rows()


def test_postgresql_keeps_apart_the_columns_that_it_would_cut_to_one_or_refuse(pg):
    long = "é" * 31
    written = write(pl.DataFrame({long + "ab": 1, long + "ac": 2, long + "a": 3, "xmin": 4}), pg.url("t"))
    assert pg.read("t").to_dicts() == [
        {"é" * 30 + "_2": "1", "é" * 30 + "_3": "2", long + "a": "3", "xmin_2": "4"}
    ]
    assert len(written.notes) == 3


def test_sqlite_keeps_apart_the_columns_that_differ_by_case(lite):
    written = write(pl.DataFrame({"name": 1, "Name": 2, "NAME_2": 3, "é": 4, "É": 5}), lite.url("t"))
    assert lite.read("t").to_dicts() == [{"name": "1", "Name_3": "2", "NAME_2": "3", "é": "4", "É": "5"}]
    assert written.notes[0].startswith("the column 'Name' is called 'Name_3'")


def test_a_name_that_the_database_takes_for_another_tables_does_not_replace_it(pg, lite):
    pg.put("t" * 63, OLD)
    with pytest.raises(SamewiseError, match="63 bytes"):
        write(NEW, pg.url("t" * 64), replace=True)
    lite.put("people", OLD)
    with pytest.raises(SamewiseError, match="--replace"):
        write(NEW, lite.url("PEOPLE"))
    assert pg.read("t" * 63).equals(OLD)
    assert lite.read("people").equals(OLD)


def test_a_table_is_replaced_only_when_asked_even_if_it_appears_during_the_work(database):
    output = Output(database.url("t"), False, None, [])
    url = database.put("t", OLD)
    with pytest.raises(SamewiseError, match="--replace"):
        output.write(NEW)
    assert database.read("t").equals(OLD)
    write(NEW, url, replace=True)
    assert database.read("t").equals(NEW)


def test_a_table_with_the_same_columns_keeps_its_index_and_views(database):
    url = database.put("t", OLD)
    database.sql("create unique index i on t (a)", "create view v as select * from t")
    write(pl.DataFrame({"a": ["new"]}), url, replace=True)
    with pytest.raises(SamewiseError, match=r"(?i)unique"):
        write(pl.DataFrame({"a": ["twice", "twice"]}), url, replace=True)
    assert database.read("v").rows() == [("new",)]


def test_a_write_that_fails_after_the_drop_leaves_the_table(database):
    url = database.put("t", OLD)
    most = sqlite3.connect(":memory:").getlimit(sqlite3.SQLITE_LIMIT_COLUMN)
    with pytest.raises(SamewiseError, match="columns"):
        write(pl.DataFrame({f"c{n}": ["x"] for n in range(most + 1)}), url, replace=True)
    assert database.read("t").equals(OLD)


def test_text_that_postgresql_cannot_hold_is_refused_by_its_column(pg):
    with pytest.raises(SamewiseError, match="'b' holds the character NUL"):
        write(pl.DataFrame({"b": ["a\0b"]}), pg.put("t", OLD), replace=True)
    assert pg.read("t").equals(OLD)


def test_an_input_is_never_replaced_nor_the_table_under_its_view(database):
    url = database.put("people", OLD)
    database.sql("create view v as select * from people", "create view w as select count(*) n from v")
    for given in ("people", "PEOPLE", "v", "w"):
        with pytest.raises(SamewiseError, match="the project reads this table"):
            write(pl.DataFrame({"a": ["new"]}), url, replace=True, inputs=[database.url(given)])
    write(NEW, database.url("beside"), inputs=[url])
    assert database.read("people").equals(OLD)


def test_an_input_is_known_under_another_url(pg, lite, tmp_path):
    (tmp_path / "link.db").symlink_to("shop.db")
    for database, other in (
        (pg, pg.url("public.t") + "&port=5432"),
        (lite, lite.url("T").replace("shop.db", "link.db")),
    ):
        with pytest.raises(SamewiseError, match="the project reads this table"):
            write(NEW, other, replace=True, inputs=[database.put("t", OLD)])


def test_replacing_takes_nothing_from_another_table(pg):
    pg.sql(
        "create table whole (a text) partition by list (a)",
        "create table part partition of whole default",
        "create view v as select 1 a",
        "create table t (a text primary key)",
        "create table child (a text references t on delete cascade)",
        *(f"insert into {name} values ('old')" for name in ("whole", "t", "child")),
    )
    for name in ("whole", "part", "v", "t"):
        with pytest.raises(SamewiseError, match=r"never replaced|foreign key"):
            write(pl.DataFrame({"a": ["new"]}), pg.url(name), replace=True)
    assert pg.read("whole").equals(OLD)
    assert pg.read("child").equals(OLD)


def test_a_table_goes_to_its_schema_which_must_exist(pg):
    pg.put("t", OLD)
    with pytest.raises(SamewiseError, match="no schema 'Crm'"):
        write(NEW, pg.url("Crm.t"))
    pg.sql('create schema "Crm"')
    write(NEW, pg.url("Crm.t"))
    assert pg.sql('select * from t, "Crm".t') == [("old", "new")]


def test_a_table_may_have_the_name_of_one_of_the_servers_own(pg):
    write(NEW, pg.url("pg_class"))
    assert pg.sql("select * from public.pg_class") == [("new",)]


def test_a_new_sqlite_file_is_private_and_appears_only_if_the_write_succeeds(lite, tmp_path):
    for url in (lite.url("sqlite_own"), lite.url(""), lite.url("t").replace("shop.db", "no/shop.db")):
        with pytest.raises(SamewiseError):
            write(NEW, url)
    assert not list(tmp_path.iterdir())
    write(NEW, lite.url("t"))
    assert os.name == "nt" or (tmp_path / "shop.db").stat().st_mode & 0o077 == 0


def test_a_table_that_another_is_writing_is_given_up_on(lite, monkeypatch):
    monkeypatch.setattr("samewise.tables.databases.sqlite.LOCK_WAIT_SECONDS", 0)
    url = lite.put("t", OLD)
    with closing(lite.connect()) as other:
        other.execute("begin immediate")
        with pytest.raises(SamewiseError, match="locked"):
            write(NEW, url, replace=True)
    assert lite.read("t").equals(OLD)
