import polars as pl
import pytest

import samewise
from tests.tables_to_match import JOBS, decisions, members, people


def local(frame):
    return pl.DataFrame(frame.toArrow())


@pytest.mark.parametrize("job", ["two registers", "two catalogues"])
def test_spark_links_as_one_machine_does(spark, job):
    tables = JOBS[job]()
    here = samewise.link(*tables, id="id")
    there = samewise.link(*(spark.createDataFrame(table.to_arrow()) for table in tables), id="id")
    entities = local(there.entities)
    assert members(entities) == members(here.entities)
    assert decisions(local(there.pairs)) == decisions(here.pairs)
    assert entities[:, 1:].sort("_source", "_id").equals(here.entities[:, 1:].sort("_source", "_id"))


def test_spark_dedupes_parquet_with_no_id_and_leaves_samples_to_work_on(spark, tmp_path):
    rows = people()[0].drop("id").rename({"phone": "tel. `home`"})
    rows.write_parquet(tmp_path / "people.parquet")
    here = samewise.dedupe(tmp_path / "people.parquet")
    there = samewise.dedupe(tmp_path / "people.parquet", engine="spark", folder=tmp_path / "out")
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


def test_a_laptops_answers_and_rules_hold_on_spark(spark, tmp_path):
    (rows,) = people()
    laptop = samewise.dedupe(rows.head(600), id="id", folder=tmp_path / "laptop", never_merge="gender")
    sure = laptop.pairs.filter(pl.col("decision") == "match").row(0, named=True)
    one, other = rows.head(600).filter(gender="F")["id"][-2:]
    laptop.import_labels([(sure["left_id"], sure["right_id"], "no"), (one, other, "yes")])
    entities = local(
        samewise.dedupe(spark.createDataFrame(rows.to_arrow()), id="id", taught_by=laptop.folder).entities
    )
    entity = dict(entities.select("_id", "_entity").iter_rows())
    assert entity[sure["left_id"]] != entity[sure["right_id"]]
    assert entity[one] == entity[other]
    assert (
        entities.filter(pl.col("gender").is_in(["F", "M"])).group_by("_entity").n_unique()["gender"].max()
        == 1
    )


def test_a_repeated_id_is_refused_and_nothing_is_left(spark, tmp_path):
    frame = spark.createDataFrame([("7", "Ann"), ("7", "Bo")], "id string, name string")
    with pytest.raises(samewise.SamewiseError, match="the id '7' is repeated"):
        samewise.dedupe(frame, id="id", folder=tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == []
