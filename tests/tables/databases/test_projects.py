import subprocess
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import samewise
from samewise import SamewiseError
from samewise.cli.main import app
from samewise.evaluation.synthetic.people import make_people
from samewise.project.exports import Output
from samewise.tables.disk import ANSWERS
from tests.postgresql import PASSWORD

pytestmark = pytest.mark.slow

PEOPLE = make_people(200, seed=3)
RECORDS = PEOPLE.records.cast(pl.String).sort(pl.col("id").cast(pl.Int64, strict=False), "id")
TRUTH = PEOPLE.truth.cast(pl.String)
PIECE = PASSWORD[:3]  # a careless parser would leave some of it


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def test_a_table_gives_the_results_that_its_csv_file_does(database):
    RECORDS.write_csv("people.csv")
    project = samewise.dedupe(database.put("people", RECORDS), id="id")
    assert project.entities.equals(samewise.dedupe("people.csv", id="id").entities)
    project.export(database.url("pairs"), "pairs")
    assert sorted(database.sql("select * from pairs")) == sorted(project.pairs.rows())


def test_every_command_takes_a_url_and_the_password_is_nowhere(pg, monkeypatch):
    people, truth = pg.put("people", RECORDS[:190]), pg.put("truth", TRUTH)
    ids = RECORDS["id"]
    labels = pg.put("labels", pl.DataFrame({"left_id": ids[:1], "right_id": ids[1:2], "label": "no"}))
    said = [
        command("dedupe", people, "-o", "out", "--id", "id"),
        command("add", "out", pg.put("new", RECORDS[190:])),
        command("evaluate", "out", "--truth", truth),
        command("label", "out", "--from", labels, "--truth", truth, "--budget", "2"),
        command("audit", "out", "--truth", truth, "--budget", "20"),
        command("remove", "out", "--from", pg.put("gone", RECORDS[5:7])),
        command("describe", people, "--by", "last_name"),
        command("link", people, pg.url("new"), "-o", "linked", "--id", "id"),
        command("export", "linked", "-o", pg.url("joined"), "--what", "joined"),
        command("merge", "out", "-o", pg.url("merged")),
    ]
    with pytest.raises(SamewiseError, match="set PGPASSWORD"):
        command("run", "out")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    pg.sql(f"update people set last_name = 'Changed' where id = '{ids[9]}'")
    said += [command("run", "out"), command("export", "out", "-o", pg.url("e")), command("report", "out")]

    assert pg.sql("select count(*) from e") == pg.sql("select sum(_rows) from merged") == [(198,)]
    assert pg.sql("select _source, _id from e where last_name = 'Changed'") == [("people", ids[9])]
    assert set(pg.read("joined").columns) == set(samewise.open("linked").joined.columns)
    assert set(samewise.open("linked").summary.rows) == {"people", "new"}
    assert PIECE not in "".join(said)
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert Path("out/report.html") in files
    assert [path for path in files if PASSWORD[:5].encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda url: samewise.dedupe(url.replace(PASSWORD, PASSWORD + "x")), "authentication failed"),
        (lambda url: samewise.dedupe(url.replace("host=", "port=1&host=")), "cannot connect"),
        (lambda url: samewise.dedupe(url + "&colour=red"), "colour"),
        (lambda url: samewise.dedupe(url, id="nobody"), "no id column"),
        (lambda url: samewise.dedupe(url, folder=url), "cannot stand for"),
        (lambda url: samewise.open(url), "cannot stand for"),
        (lambda url: command("describe", url), "is a table"),
        (lambda url: samewise.dedupe(url).evaluate(url), "needs the columns"),
        (lambda url: samewise.dedupe(url).export_labels(url), "cannot stand for"),
        (lambda url: samewise.dedupe(url).report(url), "cannot stand for"),
        (lambda url: samewise.dedupe(url).merge(url, replace=True), "reads this table"),
    ],
)
def test_a_mistake_gets_one_line_without_the_password(pg, mistake, cause):
    with pytest.raises(SamewiseError, match=cause) as error:
        mistake(pg.put("people", RECORDS[:30]))
    assert PIECE not in str(error.value)
    assert "\n" not in str(error.value)
    assert not list(Path().iterdir())


def test_a_project_moves_with_its_sqlite_file_and_still_spares_it(lite):
    lite.put("people", RECORDS)
    Path("a").mkdir()
    Path("shop.db").rename("a/my #1 shop.db")
    samewise.dedupe("sqlite:///a/my #1 shop.db?table=people", id="id", folder="a/out")
    Path("a").rename("b")
    project = samewise.open("b/out").run()
    for url in ("sqlite:///b/my #1 shop.db?table=People", f"sqlite:///b/out/{ANSWERS}?table=new"):
        with pytest.raises(SamewiseError, match=r"reads this table|overwritten"):
            project.export(url, replace=True)


def test_export_writes_a_file_and_names_the_tables_that_there_are():
    project = samewise.dedupe(RECORDS, id="id", folder="out")
    arguments = [sys.executable, "-m", "samewise", "export", "out", "-o", "p.parquet", "--what", "pairs"]
    said = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    assert said == f"Wrote {project.pairs.height:,} rows of pairs to p.parquet.\n"
    assert pl.read_parquet("p.parquet").equals(project.pairs)
    with pytest.raises(SamewiseError, match="choose from 'entities', 'pairs'"):
        project.export("j.csv", "joined")


def test_types_last_into_a_database_and_from_it_through_a_saved_project(database):
    rows = {
        "id": [1, 2],
        "name": ["Ada Quill", "Ulf Zorn"],
        "weight": [1e-7, 70.0],
        "paid": [Decimal("999.50"), None],
        "member": [True, False],
        "born": [date(1961, 3, 9), None],
        "opens": [time(9), time(23, 59, 59, 5000)],
        "seen": [datetime(2024, 1, 1), datetime(2024, 1, 1, 9, 30, 0, 10)],
    }
    sent = datetime(2024, 10, 27, 1, 30, tzinfo=UTC)
    samewise.dedupe(pl.DataFrame(rows | {"sent": [sent, None]}), id="id").merge(database.url("typed"))
    samewise.dedupe(database.url("typed"), id="id", folder="out")
    assert samewise.open("out").export("back.parquet").notes == ()
    back = pl.read_parquet("back.parquet").sort("id")
    if database.url("typed").startswith("sqlite"):  # it has no exact numbers
        rows["paid"] = ["999.50", None]
    assert {name: back[name].to_list() for name in rows} == rows
    assert back["sent"][0].replace(tzinfo=UTC) == sent


def test_a_typed_table_goes_back_typed_and_its_saved_project_still_spares_it(database):
    typed = RECORDS.head(30).with_columns(
        member=pl.int_range(30) % 2 == 0,
        balance=(pl.int_range(30) / 4).cast(pl.Decimal(6, 2)),
        joined=pl.datetime(2020, 1, 2, pl.int_range(30) % 24, time_zone="UTC"),
    )
    Output(database.url("people"), False, None, []).write(typed)
    samewise.dedupe(database.url("people"), id="id", folder="out")
    project = samewise.open("out")
    assert project.export(database.url("entities")).notes == ()
    query = "select id, member, balance, cast(joined as char(19)) from {} order by id"
    assert database.sql(query.format("entities")) == database.sql(query.format("people"))
    assert database.source("entities").dtypes.items() >= database.source("people").dtypes.items()
    with pytest.raises(SamewiseError, match="reads this table"):
        project.export(database.url("people"), replace=True)
