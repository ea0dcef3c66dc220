import datetime
import os
import sqlite3
from contextlib import closing
from decimal import Decimal

import polars as pl
import pytest

from samewise import SamewiseError
from samewise.project.exports import Output
from samewise.tables.dialects import quoted
from samewise.tables.inputs import read_inputs
from tests.postgresql import PASSWORD

pytestmark = pytest.mark.slow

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
        schema = {"postgresql": "public", "mysql": "shop", "duckdb": "main"}.get(database.start.split(":")[0])
        url = database.url(name) + (f"&schema={schema}" if schema else "")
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
    with pytest.raises(SamewiseError, match=r"(?i)unique|duplicate"):
        write(pl.DataFrame({"a": ["twice", "twice"]}), url, replace=True)
    assert database.read("v").rows() == [("new",)]


@pytest.mark.parametrize("name", ["lite", "pg", "maria"])
def test_a_write_that_fails_after_the_drop_leaves_the_table(name, request):
    database = request.getfixturevalue(name)
    url = database.put("t", OLD)
    most = sqlite3.connect(":memory:").getlimit(sqlite3.SQLITE_LIMIT_COLUMN)
    with pytest.raises(SamewiseError, match=r"columns|too large"):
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


def test_a_new_duckdb_file_is_private_and_appears_only_if_the_write_succeeds(duck, tmp_path):
    with pytest.raises(SamewiseError, match="nowhere"):
        write(NEW, duck.url("nowhere.t"))
    assert not list(tmp_path.iterdir())
    write(NEW, duck.url("t"))
    assert os.name == "nt" or (tmp_path / "shop.duckdb").stat().st_mode & 0o077 == 0


def test_a_new_sqlite_file_is_private_and_appears_only_if_the_write_succeeds(lite, tmp_path):
    for url in (lite.url("sqlite_own"), lite.url(""), lite.url("t").replace("shop.db", "no/shop.db")):
        with pytest.raises(SamewiseError):
            write(NEW, url)
    assert not list(tmp_path.iterdir())
    write(NEW, lite.url("t"))
    assert os.name == "nt" or (tmp_path / "shop.db").stat().st_mode & 0o077 == 0


def test_a_table_that_another_is_writing_is_given_up_on(lite, monkeypatch):
    monkeypatch.setattr("samewise.tables.dialects.LOCK_WAIT_SECONDS", 0)
    url = lite.put("t", OLD)
    with closing(lite.connect()) as other:
        other.execute("begin immediate")
        with pytest.raises(SamewiseError, match="locked"):
            write(NEW, url, replace=True)
    assert lite.read("t").equals(OLD)


def test_typed_columns_get_their_sql_types_and_a_second_write_refills_them(database):
    noon = datetime.datetime(1984, 3, 15, 12, 0, 0, 500_000)
    values = {
        "small": pl.Series([7], dtype=pl.UInt8),
        "ratio": pl.Series([0.1], dtype=pl.Float32),
        "price": pl.Series([Decimal("12.25")], dtype=pl.Decimal(6, 2)),
        "member": [True],
        "born": [noon.date()],
        "seen": [noon],
        "opens": [noon.time()],
        "abroad": pl.Series([noon]).dt.replace_time_zone("Asia/Tokyo"),
        "huge": pl.Series([2**64 - 1], dtype=pl.UInt64),
        "name": ["😀"],
    }
    rows = pl.DataFrame(values)
    rows = pl.concat([rows, rows.clear(1)])
    write(rows, database.url("t"))
    assert write(rows, database.url("t"), replace=True).notes == ()
    source = database.source("t")
    kinds = [pl.Int64, pl.Float64, pl.Decimal(6, 2), pl.Boolean, pl.Date, pl.Datetime, pl.Time, pl.Datetime]
    assert list(source.dtypes.values())[: len(kinds)] == kinds
    [texts] = source.rows.drop_nulls("small").rows()
    starts = ["7", "0.1", "12.25", ("t", "1"), "1984-03-15", "1984-03-15 12:00:00.5", "12:00:00.5"]
    starts += ["1984-03-15 03:00:00.5", str(2**64 - 1), "😀"]
    assert [text for text, start in zip(texts, starts, strict=True) if not text.startswith(start)] == []
    assert database.sql("select small, ratio from t where member and born < '1990-01-01'") == [(7, 0.1)]


@pytest.mark.parametrize(
    ("name", "statements"),
    [
        (
            "pg",
            [
                "create function f() returns text language plpgsql stable as $$ declare x text; "
                "begin execute 'select max(a) from peo' || 'ple' into x; return x; end $$",
                "create materialized view m as select f() a",
                "create view v as select * from m",
            ],
        ),
        (
            "pg",
            [
                "create function f() returns setof text language sql as 'select a from people'",
                "create view v as select * from f()",
            ],
        ),
        (
            "maria",
            [
                "create function f() returns text reads sql data return (select max(a) from people)",
                "create view v as select f() a",
            ],
        ),
        ("duck", ["create macro f() as table from query_table('People')", "create view v as from f()"]),
    ],
)
def test_a_table_that_a_source_reads_through_a_function_is_never_replaced(name, statements, request):
    database = request.getfixturevalue(name)
    url, other = database.put("people", OLD), database.put("other", OLD)
    database.sql(*statements)
    with pytest.raises(SamewiseError, match="the project reads this table"):
        write(pl.DataFrame({"a": ["new"]}), url, replace=True, inputs=[database.url("v")])
    write(NEW, other, replace=True, inputs=[database.url("v")])
    assert (database.read("people").item(), database.read("other").item()) == ("old", "new")


def test_row_level_security_is_never_dropped(pg):
    url = pg.put("t", OLD)
    pg.sql("alter table t enable row level security", "create policy own on t using (a = current_user)")
    with pytest.raises(SamewiseError, match="row-level security"):
        write(NEW, url, replace=True)
    write(pl.DataFrame({"a": ["new"]}), url, replace=True)
    assert pg.sql(
        "select a, policyname, rowsecurity from t, pg_policies join pg_tables using (tablename)"
    ) == [("new", "own", True)]


def test_a_row_too_wide_for_postgresql_is_refused_before_the_others_are_sent(pg):
    rows = pl.DataFrame({f"c{at}": ["x", "x", "a value of twenty b."] for at in range(500)})
    pg.sql(
        f"create table t ({', '.join(f'{name} text' for name in rows.columns)})",
        "create sequence sent",
        "alter table t add check (nextval('sent') > 0)",
    )
    with pytest.raises(SamewiseError, match=r"row is too big.*\.parquet"):
        write(rows, pg.url("t"), replace=True)
    assert pg.sql("select last_value from sent") == [(1,)]


def test_mysql_loses_nothing_though_it_cannot_roll_back_a_new_table(maria):
    maria.sql(
        "create table plain (b varchar(3)) engine = MyISAM",
        "create table short (b varchar(3))",
        "create table t (a varchar(9) primary key)",
        "create table child (a varchar(9), foreign key (a) references t (a) on delete cascade)",
        *(f"insert into {name} values ('old')" for name in ("plain", "short", "t", "child")),
    )
    for name, rows, cause in (
        ("t", pl.DataFrame({"a": ["new"]}), "foreign key"),
        ("short", pl.DataFrame({"b": ["longer"]}), "too long"),
        ("plain", pl.DataFrame({"b": [float("inf")]}), "inf"),
    ):
        with pytest.raises(SamewiseError, match=cause):
            write(rows, maria.url(name), replace=True)
    assert {name: maria.read(name).item() for (name,) in maria.sql("show tables")} == dict.fromkeys(
        ("plain", "short", "t", "child"), "old"
    )
    assert "made anew" in write(NEW, maria.url("plain"), replace=True).notes[0]


def test_a_mysql_view_whose_sql_is_hidden_is_read_and_taken_to_read_any_table(maria):
    url = maria.put("people", OLD)
    maria.sql(
        "create view v as select * from people",
        f"create or replace user bob@localhost identified by '{PASSWORD}'",
        "grant select, insert, delete on shop.* to bob@localhost",
    )
    url, view = (each.replace("//ann:", "//bob:") for each in (url, maria.url("v")))
    with pytest.raises(SamewiseError, match="the project reads this table"):
        write(pl.DataFrame({"a": ["new"]}), url, replace=True, inputs=[view])


def test_mysql_renames_the_columns_that_it_would_refuse(maria):
    write(pl.DataFrame({"É": 1, "é": 2, "a ": 3, "😀": 4, "名" * 65: 5}), maria.url("t"))
    assert maria.read("t").columns == ["É", "é_2", "a_", "_", "名" * 64]
