import json
import subprocess
import sys
from datetime import UTC, datetime

import polars as pl
import pytest

import samewise
from tests.tables_to_match import JOBS, answered_under_rules, decisions, members, people

pytestmark = pytest.mark.slow


def local(frame):
    return pl.DataFrame(frame.toArrow())


def test_spark_links_as_one_machine_does(spark, capsys):
    tables = JOBS["two catalogues"]()
    here = samewise.link(*tables, id="id")
    there = samewise.link(*(spark.createDataFrame(table.to_arrow()) for table in tables), id="id")
    entities = local(there.entities)
    assert members(entities) == members(here.entities)
    assert decisions(local(there.pairs)) == decisions(here.pairs)
    assert entities[:, 1:].sort("_source", "_id").equals(here.entities[:, 1:].sort("_source", "_id"))
    there.entities.explain()  # the results are as many as the rows, so they must not go through the driver
    assert "Broadcast" not in capsys.readouterr().out


def test_spark_dedupes_parquet_with_no_id_into_a_file_url_and_leaves_samples(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = people()[0].drop("id").rename({"phone": "tel. `home`"})
    rows.write_parquet(tmp_path / "people.parquet")
    here = samewise.dedupe(tmp_path / "people.parquet")
    there = samewise.dedupe(tmp_path / "people.parquet", engine="spark", folder=(tmp_path / "o ut").as_uri())
    assert {path.name for path in tmp_path.iterdir()} == {"people.parquet", "o ut"}
    assert members(local(there.entities)) == members(here.entities)
    assert {path.name for path in there.folder.iterdir()} == {
        "entities.parquet",
        "pairs.parquet",
        "doubtful",
        "random",
    }

    random = samewise.open(there.folder / "random")
    assert members(random.entities) == members(here.entities)
    sizes = here.entities["_entity"].unique_counts()
    assert random.audit(lambda _: True, budget=10).merged_pairs == (sizes * (sizes - 1) // 2).sum()
    doubtful = samewise.open(there.folder / "doubtful")
    assert set(here.pairs.filter(decision="review")["left_id"]) <= set(doubtful.entities["_id"])
    assert doubtful.label(lambda _: False, budget=2).no == 2


def test_a_laptops_answers_and_rules_decide_on_spark_as_they_did_there(spark, tmp_path):
    rows, laptop, answers = answered_under_rules(0, folder=tmp_path / "laptop")
    laptop.import_labels(answers)
    there = samewise.dedupe(spark.createDataFrame(rows.to_arrow()), id="id", taught_by=laptop.folder)
    assert members(local(there.entities)) == members(laptop.entities)
    assert decisions(local(there.pairs)) == decisions(laptop.pairs)


def test_the_command_runs_over_spark_connect_into_a_remote_folder(spark, bucket, tmp_path):
    left, right = (
        table.head(300).with_columns(id=pl.int_range(pl.len()) + 12345678.0)
        for table in JOBS["two registers"]()
    )
    files = tmp_path / "left.parquet", tmp_path / "right.parquet"
    for table, file in zip(
        (left, right.with_columns(pl.col("ssn").str.replace_all(r"\D", "").cast(float, strict=False))),
        files,
        strict=True,
    ):
        table.write_parquet(file)
    server = f"sc://127.0.0.1:{spark.conf.get('spark.connect.grpc.binding.port')}"
    command = [sys.executable, "-m", "samewise", "link", *files, "--id", "id", "--engine", "spark", "--json"]
    command += ["--master", server, "-o", "viewfs://store/bucket/out", "--samples", "samples"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"rows": 600, "folder": "viewfs://store/bucket/out"}
    assert {path.name for path in tmp_path.iterdir()} == {"left.parquet", "right.parquet", "samples"}
    assert not list(bucket.glob("out/samewise-*/*"))

    here = samewise.link(*files, id="id")
    there = pl.read_parquet(bucket / "out/entities.parquet/*.parquet")
    assert (
        members(there)
        == members(here.entities)
        == members(samewise.open(tmp_path / "samples/random").entities)
    )
    assert "12345678" in there["_id"]
    assert there.sort("_source", "_id")["ssn"].equals(here.entities.sort("_source", "_id")["ssn"])


def test_the_driver_and_the_executors_read_a_timestamp_as_the_same_day(spark):
    from samewise.pipeline.spark.frames import SparkSource, _as_text

    evening = datetime(1984, 3, 14, 18, 30, tzinfo=UTC)
    frame = spark.createDataFrame(
        [("1", evening, [evening])], "id string, born timestamp, seen array<timestamp>"
    )
    source = SparkSource.of("people", frame, "id", "unused")
    columns = source.columns

    def read(batches):
        import pyarrow as pa

        for batch in batches:
            rows = _as_text(columns, pa.Table.from_batches([batch]))[1]
            yield pa.RecordBatch.from_pylist(rows.to_dicts())

    on_executor = source.readable.mapInArrow(read, "id string, born string, seen string").collect()
    assert (
        list(map(tuple, on_executor)) == source.sample(1).rows.rows() == [("1", "1984-03-15", "1984-03-15")]
    )


def test_a_folder_that_is_in_use_or_that_spark_cannot_reach_is_refused_at_once(spark, bucket):
    frame = spark.createDataFrame([("7", "Ann")], "id string, name string")
    (bucket / "used").mkdir()
    (bucket / "used/mine.txt").write_text("mine")
    for folder, said in (
        ("viewfs://store/bucket/used", "is not empty"),
        ("nosuch://store/out", "No FileSystem"),
    ):
        with pytest.raises(samewise.SamewiseError, match=said):
            samewise.dedupe(frame, folder=folder)
    assert (bucket / "used/mine.txt").read_text() == "mine"


def test_a_repeated_id_is_refused_and_nothing_is_left(spark, tmp_path):
    frame = spark.createDataFrame([("7", "Ann"), ("7", "Bo")], "id string, name string")
    with pytest.raises(samewise.SamewiseError, match="the id '7' is repeated"):
        samewise.dedupe(frame, id="id", folder=tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == []
