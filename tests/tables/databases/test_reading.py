import sys

import polars as pl
import pytest

from samewise import SamewiseError
from samewise.tables.inputs import read_inputs
from tests.postgresql import PASSWORD

pytestmark = pytest.mark.slow


def read(*tables):
    return read_inputs(tables, [None] * len(tables), {})


def test_postgresql_values_are_those_of_a_csv_export_whatever_the_server_prefers(pg, monkeypatch):
    cells = {
        "date '1984-03-15'": "1984-03-15",
        "timestamptz '2020-01-02 03:04:05.5+01'": "2020-01-02 02:04:05.5+00",
        "12.50::numeric(6, 2)": "12.50",
        "123456789012345678901234567890": "123456789012345678901234567890",
        "9223372036854775807": "9223372036854775807",
        "0.1::float8": "0.1",
        "1230000000000000::float8": "1230000000000000",
        "1.25e17::float8": "1.25e+17",
        "'-Infinity'::float8": "-inf",
        "'<a/>'::xml": "<a/>",
        "true": "t",
        "null::int": None,
        "''::text": None,
        "'NULL'::text": "NULL",
        "E'007 \"é\",\\r\\n\\\\.\\n'::text": '007 "é",\r\n\\.\n',
        "'\\x00ff'::bytea": "\\x00ff",
        "'{\"a\": 1}'::json": '{"a": 1}',
    }
    pg.sql(
        f"create table t as select {', '.join(f'{cell} c{at}' for at, cell in enumerate(cells))}",
    )
    monkeypatch.setenv("PGOPTIONS", "-c datestyle=German -c timezone=Asia/Tokyo")
    assert pg.read("t").rows() == [tuple(cells.values())]


def test_each_sqlite_value_is_read_by_its_own_type(lite):
    lite.sql(
        "create table t (mixed, whole integer)",
        "insert into t values (9223372036854775807, 9223372036854775807), (0.1, null), (7.0, -1), "
        "('007', 0), (x'00ff', 0), (null, 0), ('', 0)",
    )
    assert lite.read("t")["mixed"].to_list() == [
        "9223372036854775807",
        "0.1",
        "7",
        "007",
        "\\x00ff",
        None,
        None,
    ]
    assert lite.read("t")["whole"].to_list()[:3] == ["9223372036854775807", None, "-1"]


def test_a_row_of_one_null_is_a_row(database):
    database.sql("create table t (a text)", "insert into t values (null), ('x'), (null)")
    assert database.read("t")["a"].value_counts(sort=True).rows() == [(None, 2), ("x", 1)]


@pytest.mark.parametrize("name", ["lite", "pg", "maria"])
def test_rows_come_in_the_order_of_the_primary_key(name, request):
    database = request.getfixturevalue(name)
    database.sql(
        "create table t (a int, b int, primary key (b, a))", "insert into t values (1, 10), (3, 2), (2, 2)"
    )
    assert database.read("t")["a"].to_list() == ["2", "3", "1"]


def test_without_a_key_the_order_survives_an_update_and_an_index(database):
    database.sql(
        "create table t (a int, b varchar(9))", "insert into t values (2, 'z'), (10, 'y'), (10, 'z')"
    )
    database.sql("update t set a = a where a = 2", "create index i on t (b, a)")
    database.sql("create view v as select * from t order by a desc")
    assert database.read("t").rows() == database.read("v").rows() == [("2", "z"), ("10", "y"), ("10", "z")]


def test_a_table_is_found_in_another_case_unless_its_own_spelling_exists(pg):
    for name in ("People", "people", "Shops"):
        pg.put(name, pl.DataFrame({"a": [name]}))
    assert [pg.read(name).item() for name in ("People", "people", "shops")] == ["People", "people", "Shops"]


def test_tables_of_one_name_are_told_apart_by_their_schema_or_file(pg, lite, tmp_path):
    rows = pl.DataFrame({"a": ["x"]})
    pg.sql('create schema "My ""CRM"', "create schema old")
    pg.sql('create table "My ""CRM".t as select 1 a', "create table old.t as select 2 a")
    rows.write_csv(tmp_path / "t.csv")
    sources = read(pg.url('My "CRM.t'), pg.url("t") + "&schema=old", lite.put("t", rows), tmp_path / "t.csv")
    assert {source.name: source.rows.item() for source in sources} == {
        'My "CRM/t': "1",
        "old/t": "2",
        "shop/t": "x",
        f"{tmp_path.name}/t": "x",
    }
    with pytest.raises(SamewiseError, match=r"^t is given twice"):
        read(lite.url("t"), lite.url("t"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("peple", "did you mean 'people'"), ("", "choose from 'people', 'void'"), ("void", "it is empty")],
)
def test_a_wrong_table_gets_one_line(database, name, cause):
    database.sql("create table people as select 1 a", "create table void (a int)")
    with pytest.raises(SamewiseError, match=cause):
        database.read(name)


def test_a_mistyped_sqlite_path_makes_no_file(lite, tmp_path):
    with pytest.raises(SamewiseError, match="there is no file"):
        lite.read("t")
    assert not list(tmp_path.iterdir())


def test_reading_leaves_the_folder_as_it_was(lite, tmp_path):
    lite.sql("pragma journal_mode = wal", "create table t as select 1e300 a")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert lite.read("t").item() == "1e+300"
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_and_a_url_that_are_mixed_up_are_explained(lite, tmp_path):
    lite.sql("create table t as select 1 a")
    with pytest.raises(SamewiseError, match=r"as in sqlite:///.*shop\.db\?table=NAME"):
        read(tmp_path / "shop.db")
    (tmp_path / "shop.db").write_text("a,b\n1,2\n" * 100)
    with pytest.raises(SamewiseError, match="not a database"):
        lite.read("t")


@pytest.mark.parametrize(
    ("module", "url"),
    [
        ("psycopg", "postgresql:///shop?host={}&table=t"),
        ("pymysql", "mysql:///shop?unix_socket={}/s&table=t"),
    ],
)
def test_without_its_driver_the_extra_is_named(module, url, monkeypatch, tmp_path):
    for name in [module, *(each for each in sys.modules if each.startswith(f"{module}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(SamewiseError, match=rf"\[{url.partition(':')[0]}\]"):
        read(url.format(tmp_path))


def test_mysql_values_read_as_they_were_typed(maria):
    cells = {
        "bigint unsigned": ("18446744073709551615", "18446744073709551615"),
        "int(5) zerofill": ("6125", "06125"),
        "decimal(12, 8)": ("0", "0.00000000"),
        "double": ("1230000000000000", "1230000000000000"),
        "date": ("'0000-00-00'", "0000-00-00"),
        "datetime": ("'1984-03-15 09:30'", "1984-03-15 09:30:00"),
        "time": ("'26:00'", "26:00:00"),
        "varchar(9) character set latin1": ("'Peña'", "Peña"),
        "enum('a', 'b')": ("'b'", "b"),
        "blob": ("x'00ff'", "\\x00ff"),
    }
    maria.sql(
        f"create table t ({', '.join(f'c{at} {kind}' for at, kind in enumerate(cells))})",
        f"insert into t values ({', '.join(given for given, _ in cells.values())})",
    )
    assert maria.read("t").rows() == [tuple(text for _, text in cells.values())]


def test_mysql_takes_a_password_from_where_its_own_client_does(maria, monkeypatch, tmp_path):
    url = maria.put("t", pl.DataFrame({"a": ["x"]}))
    with pytest.raises(SamewiseError, match="Access denied") as error:
        read(url.replace(PASSWORD, PASSWORD + "x"))
    assert PASSWORD[:3] not in str(error.value)
    with pytest.raises(SamewiseError, match="colour"):
        read(url + "&colour=red")
    url = url.replace(f":{PASSWORD}", "").replace("mysql:", "mariadb:")
    with pytest.raises(SamewiseError, match="set MYSQL_PWD"):
        read(url)
    with monkeypatch.context() as patch:
        patch.setenv("MYSQL_PWD", PASSWORD)
        assert read(url)[0].rows.item() == "x"
    (tmp_path / ".my.cnf").write_text(f'[client]\npassword = "{PASSWORD}"\n')
    assert read(url)[0].rows.item() == "x"


def test_duckdb_values_read_as_those_of_a_parquet_file_and_its_file_is_untouched(duck, tmp_path):
    duck.sql(
        "create schema shop",
        "create table shop.shop.t as select uuid 'f5b16522-4a58-4791-9f6a-f1d8303e61cd' id, "
        "{zip: '01'} home, ['a', 'b'] tags, 7.0::double n, "
        "timestamptz '2020-01-02 03:04:05+01' seen, 'infinity'::date last",
    )
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert duck.read("shop.t").row(0, named=True) == {
        "id": "f5b16522-4a58-4791-9f6a-f1d8303e61cd",
        "home.zip": "01",
        "tags": "a, b",
        "n": "7",
        "seen": "2020-01-02 02:04:05",
        "last": None,
    }
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    with pytest.raises(SamewiseError, match=r"as in duckdb:///.*shop\.duckdb\?table=NAME"):
        read(tmp_path / "shop.duckdb")
