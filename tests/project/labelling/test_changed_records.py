"""Answers about records that move, change or are removed."""

import random
from pathlib import Path

import polars as pl
import pytest

import samewise
from samewise.learning.answer_log import AnswerLog, Verdict
from samewise.learning.identity import Identities, lasting_keys
from samewise.learning.label_store import LabelStore
from samewise.tables.places import Origin
from samewise.tables.source import read_source


def rewrite(project, *changes):
    pl.read_csv("people.csv", infer_schema=False).with_columns(changes).reverse().write_csv("people.csv")
    return project.run()


def moved(record):
    return pl.when(pl.col("id") == record).then(pl.lit("1 New Road")).otherwise("address").alias("address")


def sources(names, id=None):
    return [read_source("s", Origin(id=id), pl.DataFrame({"name": names, "town": "Leeds"}))]


def test_after_a_change_of_values_a_no_holds_and_a_yes_waits_to_be_asked_first(project, strangers):
    a, b, c = strangers
    project.import_labels([(a, b, 1), (a, c, 0)])
    rewrite(project, moved(a))
    assert project.flagged.select("label", "reason").sort("label").rows() == [
        ("no", "changed"),
        ("yes", "changed"),
    ]
    assert project.answers["label"].to_list() == ["no"]
    assert project.entities.filter(pl.col("_id").is_in([a, b]))["_entity"].n_unique() == 2
    asked = []
    project.label(lambda pair: asked.append({pair.left_id, pair.right_id}) or c not in asked[-1], budget=2)
    assert sorted(asked, key=lambda ids: c in ids) == [{a, b}, {a, c}]
    assert project.flagged.is_empty()
    assert project.entities.filter(pl.col("_id").is_in([a, b]))["_entity"].n_unique() == 1


def test_importing_a_label_again_confirms_it(project, strangers):
    project.import_labels([(*strangers[:2], 1)])
    assert rewrite(project, moved(strangers[0])).import_labels([(*strangers[:2], 1)]).new == 1
    assert project.flagged.is_empty()


def test_a_new_column_or_a_change_to_an_ignored_one_flags_nothing(project, strangers):
    project.run(ignore="address").import_labels([(*strangers[:2], 1)])
    rewrite(project, moved(strangers[0]), pl.col("phone").str.reverse().alias("fax"))
    assert (project.flagged.height, project.answers.height) == (0, 1)


def test_without_ids_a_changed_row_is_flagged_as_gone(people, tmp_path):
    rows = people.records.drop("id")
    samewise.dedupe(rows, folder=tmp_path).tell((1, 2), True)
    rows[0, "address"] = "1 New Road"
    flagged = samewise.dedupe(rows.reverse(), folder=tmp_path).flagged
    assert flagged.select("left_id", "right_id", "reason").rows() == [(None, "299", "gone")]


def test_without_ids_every_identity_finds_a_row_with_its_values_in_any_order():
    rng = random.Random(0)
    names = [*rng.choices(["Ann", "Bo", None, "é"], k=30), "plumless", "buckeroo"]  # two of one checksum
    identities = Identities(sources(names)).of(range(len(names)))
    assert lasting_keys(sources(names)[0]).to_list() == [key for _, key in identities]
    shuffled = rng.sample(names, len(names))
    found = Identities(sources(shuffled)).rows(identities)
    assert [shuffled[found[identity]] for identity in identities] == names
    assert len(set(found.values())) == len(names)


@pytest.mark.parametrize("id", ["name", None])
def test_a_forgotten_record_leaves_no_trace_and_every_reader_notices(tmp_path, id):
    table = sources([f"person-{n:04}" for n in range(400)], id)
    log, rng = AnswerLog(tmp_path), random.Random(0)
    label_store = LabelStore(log, table)
    for _ in range(6):
        label_store.record([(tuple(rng.sample(range(400), 2)), Verdict.NO) for _ in range(200)], "ann")
    label_store.record([((0, 1), Verdict.YES)], "ann")
    gone, before, latest = Identities(table).seen(range(0, 400, 2), None), label_store.standing(), log.latest
    AnswerLog(tmp_path).forget(each.identity for each in gone)
    assert log.latest > latest
    assert label_store.standing() == [answer for answer in before if answer.left % 2 and answer.right % 2]
    assert label_store.read_up_to == log.latest
    [data] = map(Path.read_bytes, tmp_path.iterdir())
    traces = [each.identity[1] for each in gone] + [each.hash for each in gone if id is None]
    assert [trace for trace in traces if trace.encode() in data] == []


def test_when_one_of_identical_rows_is_forgotten_the_others_keep_their_answers():
    log, table = AnswerLog(None), sources(["Ann", "Ann", "Bo"])
    LabelStore(log, table).record([((0, 2), Verdict.NO), ((1, 2), Verdict.YES)], "ann")
    log.forget(Identities(table).of([0]))
    assert LabelStore(log, sources(["Ann", "Bo"])).standing() == [(0, 1, True)]
