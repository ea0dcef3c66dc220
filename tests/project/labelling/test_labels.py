"""Labels in and out, and their standing in later runs."""

from pathlib import Path

import polars as pl
import pytest

import samewise
from samewise import SamewiseError


def together(project, *values, column="_id"):
    return project.entities.filter(pl.col(column).is_in(values))["_entity"].n_unique() == 1


def test_labels_are_read_as_people_write_them(project):
    ids = project.entities["_id"]
    words = ["1", "Yes ", "TRUE", "match", "1.0", "0", "no", "Non-Match", "unsure", ""]
    lines = [f"{ids[2 * n]};{ids[2 * n + 1]};{word}\n" for n, word in enumerate(words)]
    Path("labels.csv").write_text("Left ID;Right ID;Label\n" + "".join(lines))
    assert project.import_labels("labels.csv").blank == 1
    assert project.answers["label"].to_list() == ["yes"] * 5 + ["no"] * 3 + ["unsure"]
    assert project.import_labels("labels.csv").new == 0


@pytest.mark.parametrize(
    ("other", "label", "cause"), [("oops", 1, "'oops'"), (None, "oops", "record 2 .*'oops'")]
)
def test_one_bad_row_imports_nothing(project, strangers, other, label, cause):
    a, b, c = strangers
    with pytest.raises(SamewiseError, match=cause):
        project.import_labels([(a, b, 1), (a, other or c, label)])
    assert project.answers.is_empty()


def test_answers_are_law_in_later_runs_and_wait_for_rows_that_are_gone(project, people, strangers):
    a, b, _ = strangers
    twins = project.pairs.sort("score").select("left_id", "right_id").row(-1)
    project.import_labels([(a, b, True), (*twins, False)])
    people.records.filter(pl.col("id").cast(pl.String) != a).write_csv("people.csv")
    assert "gone or changed (1)" in project.run().notes[0]
    people.records.reverse().write_csv("people.csv")
    again = samewise.dedupe("people.csv", id="id", folder="out")
    assert together(again, a, b)
    assert not together(again, *twins)


def test_without_ids_answers_follow_their_values_and_hold_none(people, tmp_path):
    rows = people.records.drop("id").with_columns(tag=pl.format("secret{}x", pl.int_range(pl.len())))
    samewise.dedupe(rows, folder=tmp_path, ignore="tag").import_labels([(1, 2, "yes")])
    assert together(samewise.dedupe(rows[::-1, ::-1], folder=tmp_path), "secret0x", "secret1x", column="tag")
    assert b"secret" not in (tmp_path / "answers.sqlite").read_bytes()


def test_a_contradiction_is_listed_until_an_answer_is_withdrawn(project, strangers):
    a, b, c = strangers
    project.import_labels([(a, b, 1), (b, c, 1), (a, c, 0)])
    assert samewise.open("out").contradictions["label"].to_list() == ["no", "yes", "yes"]
    assert not together(project, a, c)
    project.import_labels([(c, a, "withdrawn")])
    assert project.contradictions.is_empty()
    assert together(project, a, b, c)


def test_exported_ids_stay_text_and_come_back(people, tmp_path):
    rows = people.records.head(4).with_columns(id=pl.Series(["007", "=1+1", "'@x", "-5"]))
    first, second = (samewise.dedupe(rows, id="id") for _ in range(2))
    first.import_labels([("007", "=1+1", 1), ("'" + "'@x", "-5", "?")])
    first.export_labels(tmp_path / "labels.csv")
    assert (tmp_path / "labels.csv").read_text() == "left_id,right_id,label\n007,'=1+1,1\n''@x,-5,unsure\n"
    second.import_labels(tmp_path / "labels.csv")
    assert second.answers.drop("when").equals(first.answers.drop("when"))


@pytest.mark.parametrize("path", ["people.csv", "out/answers.sqlite"])
def test_an_export_never_overwrites_the_project(project, path):
    with pytest.raises(SamewiseError, match="overwritten"):
        project.export_labels(path)
