"""The library, end to end."""

import shutil

import pandas as pd
import polars as pl
import pytest

import samewise
from samewise import SamewiseError
from samewise.evaluation.synthetic.people import make_people

PEOPLE = make_people(400, seed=1)
GOOD_F1 = 0.8  # shows that the stages are wired rightly; the benchmarks judge how well they work


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    PEOPLE.records.write_csv("people.csv")
    return tmp_path


def test_without_a_folder_nothing_is_kept(here):
    project = samewise.dedupe("people.csv", id="id")
    assert project.evaluate(PEOPLE.truth).pairwise.f1 > GOOD_F1
    assert project.entities[:, 4:].equals(pl.read_csv("people.csv", infer_schema=False))
    assert [path.name for path in (here / "work").iterdir()] == ["people.csv"]


def test_a_table_in_memory_gives_what_its_file_gives(here):
    from_file = samewise.dedupe("people.csv", id="id").entities
    from_pandas = samewise.dedupe(
        pd.read_csv("people.csv", dtype=str, keep_default_na=False), id="id"
    ).entities
    assert from_pandas["_entity"].equals(from_file["_entity"])
    assert from_pandas["_source"].unique().to_list() == ["records"]


def test_the_files_hold_what_the_frames_hold(here):
    project = samewise.dedupe("people.csv", id="id", folder="out")
    opened = samewise.open("out")
    for name in ("entities", "pairs"):
        frame = getattr(project, name)
        assert getattr(opened, name).equals(frame)
        assert pl.read_csv(f"out/{name}.csv", schema=frame.schema).equals(frame)


def test_run_reads_the_edited_file_wherever_the_folder_has_gone(here, monkeypatch):
    project = samewise.dedupe("people.csv", id="id", folder="out")
    PEOPLE.records.head(300).write_csv("people.csv")
    monkeypatch.chdir(here)
    assert project.entities.height == 400
    assert project.run().entities.height == 300
    shutil.copytree("work/out", "alone")
    assert samewise.open("alone").run().entities.height == 300
    shutil.move("work", "moved")
    assert samewise.open("moved/out").run().entities.height == 300
    with pytest.raises(SamewiseError, match="is gone"):
        samewise.open("alone").run()
    assert samewise.open("alone").run(saved_rows=True).entities.height == 300


def test_a_link_of_tables_in_memory_can_be_run_again_from_its_folder(here):
    left, right = PEOPLE.records.head(200), PEOPLE.records.slice(200).rename({"id": "ref"})
    project = samewise.link(left, right, id=["id", "ref"], folder="out", duplicate_free={"left": False})
    again = samewise.open("out").run()
    assert again.entities.equals(project.entities)
    assert again.summary.duplicate_free["left"] is False
    assert again.joined["_left_id"].n_unique() + again.unmatched_left.height == 200
    assert again.evaluate(PEOPLE.truth).pairwise.f1 > GOOD_F1


def test_an_ignored_column_is_carried_but_changes_nothing():
    hint = PEOPLE.records.with_columns(hint=PEOPLE.records["id"].cast(pl.String).str.tail(2) + "x")
    project = samewise.dedupe(hint, id="id", ignore=["hint", "id"])
    assert project.entities.drop("hint").equals(samewise.dedupe(PEOPLE.records, id="id").entities)
    assert "hint" in project.run().summary.set_aside["records"]


def test_columns_may_be_called_anything(here):
    names = dict(
        zip(PEOPLE.records.columns[1:], ["*", "^.*$", "_entity", 'a."b"\n', "value", "#"], strict=False)
    )
    samewise.dedupe(PEOPLE.records.rename(names), id="id", folder="out")
    assert samewise.open("out").run().entities.columns[5:8] == ["*", "^.*$", "_entity_2"]


@pytest.mark.parametrize(
    "mistake",
    [{"id": "oops"}, {"ignore": "oops"}, {"duplicate_free": "oops"}, {"model": "oops"}, {"oops": 1}],
)
def test_an_unknown_name_is_refused_and_leaves_no_folder(here, mistake):
    with pytest.raises(SamewiseError, match="oops"):
        samewise.dedupe("people.csv", folder="out", **mistake)
    assert not (here / "work" / "out").exists()


def test_a_remembered_option_that_no_longer_fits_is_traced_to_its_file(here):
    samewise.dedupe("people.csv", id="id", folder="out", ignore="phone")
    with pytest.raises(SamewiseError, match=r"'phone'.*settings\.toml"):
        samewise.dedupe(PEOPLE.records.drop("phone"), id="id", folder="out")


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"a": ["", "N/A", None]}, {}, r"'a' \(empty\)"),
        ({"id": [1, 2, 3]}, {}, r"'id' \(numbers the rows\)"),
        ({"name": ["Ann Lee", "Bob Ray"]}, {"ignore": ["name"]}, r"'name' \(ignored"),
        ({column: [""] for column in "abcdefg"}, {}, "and 2 more"),
    ],
)
def test_a_table_with_no_evidence_is_refused_with_the_cause(tmp_path, columns, options, cause):
    with pytest.raises(SamewiseError, match=f"nothing to compare.*{cause}"):
        samewise.dedupe(pl.DataFrame(columns), folder=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_table_whose_only_duplicates_are_copies_is_not_called_duplicate_free():
    table = pl.DataFrame({"name": ["Ann Lee", "Bob Ray"], "email": ["ann@lee.com", "bob@ray.org"]})
    assert samewise.dedupe(table).summary.duplicate_free == {"records": True}
    assert samewise.dedupe(table[[0, 0, 1]]).summary.duplicate_free == {"records": False}


def test_a_link_says_when_its_sides_share_no_field():
    emails = pl.DataFrame({"email": ["ann@lee.com", "bob@ray.org"]})
    dates = pl.DataFrame({"born": ["1980-03-04", "1991-12-25"]})
    assert any("no left column was paired" in note for note in samewise.link(emails, dates).notes)
    assert not samewise.link(emails, emails).notes
