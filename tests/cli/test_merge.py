import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import samewise
from samewise import SamewiseError
from samewise.evaluation.synthetic.people import make_people

pytestmark = pytest.mark.slow

RECORDS = make_people(300, seed=3).records


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RECORDS[:, :4].rename({"first_name": "first=name"}).write_csv("people.csv")
    return samewise.dedupe("people.csv", id="id", folder="out")


def test_the_command_says_how_many_rows_wait_and_answers_bring_them_in(project):
    command = [sys.executable, "-m", "samewise", "merge", "out", "-o", "m.csv", "--rule", "first=name=all"]
    said = subprocess.run([*command, "--no-origins"], capture_output=True, text=True, check=True).stdout
    merged = pl.read_csv("m.csv")
    waiting = merged.filter(pl.col("_part") > 1)["_rows"].sum()
    assert waiting > 0
    assert f"until a pair is reviewed: {waiting}," in said
    assert merged["first=name"].str.contains(" | ", literal=True).any()
    assert project.merge(best_guess=True).table.height == project.summary.entities
    entity = dict(project.entities.select("_id", "_entity").rows())
    doubtful = project.pairs.filter(decision="review").select("left_id", "right_id").rows()
    project.import_labels([(a, b, entity[a] == entity[b]) for a, b in doubtful])
    assert project.merge().rows_held_apart < waiting


def test_the_values_do_not_depend_on_the_order_of_the_rows():
    one, other = (
        samewise.dedupe(rows, id="id").merge().table.drop("_entity", "_ids").sort("id")
        for rows in (RECORDS, RECORDS.reverse())
    )
    assert one.equals(other)


@pytest.mark.parametrize("name", ["people.csv", "out/entities.csv", "out/../out/pairs.csv"])
def test_no_input_and_no_result_is_overwritten(project, name):
    before = Path(name).read_bytes()
    with pytest.raises(SamewiseError, match="overwritten"):
        project.merge(name)
    assert Path(name).read_bytes() == before
