"""Answering from a function, scoring, and handing the lessons on."""

import shutil
import time
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

import samewise
from samewise import SamewiseError


def questions(project, truth, budget, pause=0.0, **options):
    asked, oracle = [], project.oracle(truth)

    def answer(pair):
        time.sleep(0 if asked else pause)
        asked.append(pair)
        return oracle(pair)

    project.label(answer, budget, **options)
    return [(pair.left_id, pair.right_id) for pair in asked]


def test_the_questions_keep_to_the_budget_and_do_not_depend_on_timing(project, people):
    quick = questions(project, people.truth, 6)
    assert len(set(quick)) == 6
    assert questions(samewise.dedupe("people.csv", id="id"), people.truth, 6, pause=0.5) == quick
    assert project.entities.equals(samewise.open("out").run().entities)


def test_among_limits_the_questions_and_score_keeps_the_rows(project, strangers):
    a, b, c = strangers
    seen = []
    tally = project.label(lambda pair: seen.append(pair) or True, among=[(a, b)])
    assert (tally.yes, tally.nothing_left) == (1, True)
    assert {seen[0].left["id"], seen[0].right["id"]} == {a, b}
    scored = project.score(pd.DataFrame({"left_id": [c, b], "right_id": [a, a], "note": [1, 2]}))
    assert scored.select("note", "match").rows() == [(1, False), (2, True)]
    assert project.score([]).is_empty()


def test_ids_may_be_numbers(people):
    project = samewise.dedupe(people.records.drop("id"))
    assert project.score([(1, 2)])["score"].equals(project.score([("1", "2")])["score"])


def test_results_are_updated_when_the_function_is_interrupted(project, strangers):
    a, b, c = strangers

    def answer(pair):
        if project.answers.height:
            raise KeyboardInterrupt
        return True

    before = Path("out/entities.csv").read_bytes()
    with pytest.raises(KeyboardInterrupt):
        project.label(answer, among=[(a, b), (b, c)])
    assert Path("out/entities.csv").read_bytes() != before


@pytest.mark.parametrize("mistake", [{"strategy": "oops"}, {"learner": "oops"}, {"among": [("oops", 1)]}, {}])
def test_a_mistake_is_named_and_keeps_no_answer(project, mistake):
    with pytest.raises(SamewiseError, match="oops"):
        project.label(lambda pair: "oops", **mistake)
    assert project.answers.is_empty()


def test_a_learner_is_a_classifier_or_a_name_that_is_remembered(project, people):
    entities = project.entities.unique("_entity", maintain_order=True)["_id"]
    strangers = zip(entities[:10], entities[10:20], strict=True)
    twins = project.pairs.sort("score").select("left_id", "right_id").tail(10).rows()
    project.import_labels([*((*pair, 0) for pair in strangers), *((*pair, 1) for pair in twins)])
    questions(project, people.truth, 2, learner=DecisionTreeClassifier(random_state=0))
    questions(project, people.truth, 0, learner="logistic")
    assert '\nlearner = "logistic"' in Path("out/settings.toml").read_text(encoding="utf-8")
    assert sum(project.importance.values()) == pytest.approx(1)


def test_another_file_is_taught_by_a_project_and_outlives_it(project, people):
    later = people.records.head(200).with_columns(extra=pl.col("ssn"))
    with pytest.raises(SamewiseError, match="no answers"):
        samewise.dedupe(later, id="id", taught_by="out")
    questions(project, people.truth, 10)
    with pytest.raises(SamewiseError, match="lacks 'phone'"):
        samewise.dedupe(later.drop("phone"), id="id", taught_by="out")
    taught = samewise.dedupe(later, id="id", folder="next", taught_by="out").pairs
    assert not taught.equals(samewise.dedupe(later, id="id").pairs)
    shutil.rmtree("out")
    assert samewise.open("next").run().pairs.equals(taught)
    assert samewise.dedupe(later, id="id", folder="next").pairs.equals(taught)
