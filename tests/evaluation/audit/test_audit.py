"""Audits of real projects, from Python and from the command line."""

import json
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import samewise
from benchmarks.audits import Rehearsal
from samewise import SamewiseError
from samewise.evaluation.audit import store
from samewise.evaluation.synthetic.people import make_people

pytestmark = pytest.mark.slow

PEOPLE = make_people(900, seed=3)
ROWS = PEOPLE.records[:, :4].with_columns(id="person-" + pl.col("id") + "-")  # names alone, so that it errs
TRUTH = PEOPLE.truth.with_columns(id="person-" + pl.col("id") + "-")
ENTITY = dict(TRUTH.iter_rows())
AUDIT = [sys.executable, "-m", "samewise", "audit"]


def truly(pair):
    return ENTITY[pair.left_id] == ENTITY[pair.right_id]


def ids(pair):
    return pair.left_id, pair.right_id


def answer_audit(audit, answer, most, who):
    while most and (pair := audit.ask(who)):
        audit.answer(pair, answer(pair), who)
        most -= 1


@pytest.fixture
def audit_command(command):
    return lambda project, *options, typed="": command(["audit", project.folder, *options], typed=typed)


@pytest.fixture
def project(tmp_path):
    return samewise.dedupe(ROWS, id="id", folder=tmp_path / "out")


@pytest.mark.parametrize("link", [False, True])
def test_the_bounds_are_of_the_pairs_that_evaluate_counts(link):
    project = samewise.link(ROWS[:450], ROWS[450:], id="id") if link else samewise.dedupe(ROWS, id="id")
    true, asked = project.evaluate(TRUTH).pairwise, []
    found = project.audit(lambda pair: asked.append(pair) or truly(pair), budget=80, seed=0)
    assert found.merged_pairs == true.found_pairs
    assert found.precision.low <= true.precision <= found.precision.high
    assert found.recall.low <= true.recall <= found.recall.high
    assert found.recall_overall == found.recall.estimate
    assert len({frozenset(ids(pair)) for pair in asked}) == found.answers == 80
    assert all((pair.left_source != pair.right_source) == link for pair in asked)


@pytest.mark.parametrize(
    "spoil",
    [
        {"ignore": ["first_name", "last_name", "ssn", "phone", "address"]},
        {"match_from": 1},
    ],
)
def test_recall_is_about_the_whole_table_even_where_the_model_fails(spoil):
    project = samewise.dedupe(PEOPLE.records, id="id", **spoil)
    true, rehearsal = project.evaluate(PEOPLE.truth).pairwise, Rehearsal(project, PEOPLE.truth)
    found, duplicates = (
        [rehearsal.certificate(seed, 300) for seed in range(5)],
        rehearsal.entities_with_a_duplicate(),
    )
    assert true.recall < 0.95
    assert sum(each.recall.low <= true.recall <= each.recall.high for each in found) >= 4
    assert sum(each.duplicates.low <= duplicates <= each.duplicates.high for each in found) >= 4
    assert np.median([each.recall.high - each.recall.low for each in found]) <= 0.2
    assert f"of the {project.summary.entities} entities still have a duplicate" in str(found[0])


def test_answers_wait_for_the_close_and_then_the_certificate_is_of_an_older_snapshot(project):
    audit, before = project.open_audit(60, seed=0), project.entities
    answer_audit(audit, truly, 60, None)
    assert audit.ask() is None
    assert project.answers.is_empty()
    assert project.entities.equals(before)
    assert audit.bounds.is_current
    closed = audit.close()
    assert project.answers.height == 60
    assert not closed.is_current
    assert "differ from this snapshot" in str(closed)
    assert samewise.open(project.folder).certificates == [closed]
    with pytest.raises(SamewiseError, match="closed"):
        audit.ask()


def test_the_order_of_questions_does_not_tell_merged_pairs_from_others(project):
    entity, merged = dict(project.entities.select("_id", "_entity").iter_rows()), []
    audit = project.open_audit(200, seed=0)
    answer_audit(audit, lambda pair: merged.append(entity[pair.left_id] == entity[pair.right_id]), 200, None)
    assert 0.2 < np.mean(merged[:100]) < 0.8
    assert abs(np.corrcoef(merged[1:], merged[:-1])[0, 1]) < 0.2


def test_a_killed_audit_goes_on_where_it_was_and_ends_as_if_unbroken(project):
    script = (
        "import os, sys, samewise; left = iter(range(25, -1, -1)); "
        "samewise.open(sys.argv[1]).audit(lambda pair: next(left) > 0 or os._exit(9), 40, seed=1)"
    )
    assert subprocess.run([sys.executable, "-c", script, project.folder]).returncode == 9
    assert project.audit_in_progress.answered == 25
    resumed = project.audit(lambda pair: True)
    unbroken = samewise.dedupe(ROWS, id="id").audit(lambda pair: True, 40, seed=1)
    assert (resumed.answers, resumed.precision, resumed.recall) == (40, unbroken.precision, unbroken.recall)


def test_reviewers_get_their_own_questions_and_answers_count_up_to_the_first_gap(project):
    ann, bob = project.open_audit(3), samewise.open(project.folder).open_audit(500)
    hers, his = ann.ask("Ann"), bob.ask("Bob")
    assert ann.ask("ann") == hers != his
    bob.answer(ids(his), True, "Bob")
    assert (bob.answered, bob.bounds.answers, bob.budget) == (1, 0, 3)
    assert ann.undo("Ann") is None
    assert bob.undo("Bob") == his == bob.ask("Bob")
    answer_audit(bob, truly, 5, "Bob")  # the last question left is the one that Ann sits on
    ann.answer(hers, None, "Ann")
    assert (ann.close().answers, ann.bounds.unsure) == (3, 0)
    assert set(project.answers["who"]) == {"Bob"}


@pytest.mark.parametrize("answers", [10, 60])
def test_a_colleague_who_only_looks_at_a_question_costs_the_audit_no_answers(project, answers):
    audit = project.open_audit(100, seed=0)
    answer_audit(audit, truly, 4, "Ann")
    audit.ask("Bob")
    answer_audit(audit, truly, answers - 4, "Ann")
    closed = audit.close()
    assert (closed.answers, closed.unsure, closed.auditors) == (answers, 0, ("Ann",))
    assert closed.skipped == (answers < store.OVERTAKEN)
    assert f"by Ann on {closed.when[:10]}" in str(closed)


def test_one_undo_after_an_audit_takes_back_one_answer(project):
    project.audit(truly, 20, seed=0, who="Ann")
    assert project.undo("Ann")
    assert project.answers.height == 19


def test_with_two_reviewers_the_answers_of_an_audit_are_said_to_wait(project):
    project.reviewers, session = 2, project.session("audit", "Ann")
    audit = project.open_audit(3, seed=0)
    while question := session.ask():
        assert session.answer(question.pair, truly(question.pair)) == "waiting"
    assert "wait for a second reviewer (3)" in str(audit.close())
    assert "went to the project" not in str(audit.bounds)
    project.label(truly, 2, who="Bob")
    assert audit.bounds.waiting == 1


def test_the_command_fails_unless_the_precision_is_certified(project, command):
    command(["audit", project.folder, "--precision", "0.9", "--budget", "3"], status=1, typed="y\n" * 3)
    assert "Certified" in command(["audit", project.folder, "--budget", "90"], typed="y\n" * 90)


def test_only_a_pair_that_was_drawn_can_be_answered(project):
    audit = project.open_audit(1, seed=0)
    with pytest.raises(SamewiseError, match="has not asked"):
        audit.answer(tuple(ROWS["id"][:2]), True)
    with pytest.raises(SamewiseError, match="True, False or None"):
        audit.answer(audit.ask(), "yes")


def test_a_second_audit_of_a_snapshot_adds_to_the_first(project):
    first = project.audit(lambda pair: None, budget=20, seed=1)
    second = project.audit(lambda pair: None, budget=10, seed=2)
    assert first.is_current
    assert (second.snapshot, second.answers, second.unsure) == (first.snapshot, 30, 30)
    assert len(project.certificates) == 1


def test_a_snapshot_is_named_by_its_content():
    changed = ROWS.with_columns(pl.col("last_name").str.to_uppercase())
    one, shuffled, other = (
        samewise.dedupe(rows, id="id").open_audit().bounds.snapshot
        for rows in (ROWS, ROWS.reverse(), changed)
    )
    assert one == shuffled != other


def test_a_precision_is_certified_for_the_entities_that_result(project):
    strict = samewise.dedupe(ROWS, id="id", match_from=0.97)
    truth = strict.entities.select(id="_id", entity="_entity")  # every doubtful merge is wrong
    assert project.evaluate(truth).pairwise.precision < 0.9
    found = project.audit(project.oracle(truth), budget=150, precision=0.9, seed=0)
    assert found.goal.certified
    assert found.is_current
    assert project.thresholds.match_from == found.goal.match_from
    true = samewise.open(project.folder).evaluate(truth).pairwise
    assert true.found_pairs == found.merged_pairs
    assert true.precision >= 0.9
    assert project.answers.is_empty()


def test_too_small_a_sample_says_how_many_more_and_that_many_certify(project):
    short = project.audit(lambda pair: True, budget=10, precision=0.95, seed=0)
    assert not short.goal.certified
    assert f"about {short.goal.more_answers} more answers" in str(short)
    assert not project.thresholds.strict
    assert project.audit(lambda pair: True, budget=short.goal.more_answers).goal.certified


def test_an_audit_outlives_a_change_of_the_rows_and_logs_nothing_about_values_that_changed(project):
    audit = project.open_audit(20, seed=0)
    audit.answer(first := audit.ask(), True)
    gone, snapshot = audit.ask().left_id, audit.bounds.snapshot
    name = pl.when(pl.col("id") == first.left_id).then(pl.lit("Zed")).otherwise("first_name")
    rows = ROWS.filter(pl.col("id") != gone).with_columns(first_name=name).reverse()
    again = samewise.dedupe(rows, id="id", folder=project.folder)
    found = again.audit(truly)
    assert (found.snapshot, found.answers, found.is_current) == (snapshot, 20, False)
    assert again.answers.height == 20 - found.unsure - 1 < 19


def test_the_file_holds_no_values_and_forgets_a_record_without_losing_its_answer(project):
    audit, file = project.open_audit(5, seed=0), project.folder / store.AUDITS
    audit.answer(pair := audit.ask(), True)
    before = audit.bounds
    assert not any(name.encode() in file.read_bytes() for name in ROWS["last_name"] if len(name or "") > 6)
    assert pair.left_id.encode() in file.read_bytes()
    store.forget(project.folder, [(pair.left_source, pair.left_id)])
    assert pair.left_id.encode() not in file.read_bytes()
    assert audit.close().precision == before.precision
    assert project.answers.is_empty()


@pytest.mark.parametrize("precision", [None, 0.99])
@pytest.mark.parametrize("names", [["Ann Lee"], ["Ann Lee", "Bo Ford"], ["Ann Lee", "Bo Ford"] * 2])
def test_a_tiny_result_is_audited_in_full(names, precision):
    project = samewise.dedupe(
        pl.DataFrame({"name": names, "phone": [f"020 7946 000{len(n) + len(names)}" for n in names]})
    )
    found = project.audit(lambda pair: pair.left == pair.right, precision=precision)
    assert found.answers == found.merged_pairs + found.near_pairs
    assert found.precision.low == found.precision.high == 1
    assert found.recall.low == found.recall.high
    assert found.recall_basis == "all pairs"


@pytest.mark.parametrize(
    "bad", [{"budget": 0}, {"budget": 2.5}, {"precision": 99}, {"seed": -1}, {"answer": "x"}]
)
def test_a_bad_argument_is_named_and_starts_nothing(bad, project):
    with pytest.raises(SamewiseError, match=f"^{next(iter(bad))} must"):
        project.audit(**{"answer": truly} | bad)
    assert project.audit_in_progress is None


def test_the_benchmark_rehearses_exactly_what_the_product_does(project):
    rehearsed = Rehearsal(project, TRUTH).certificate(seed=4, budget=40)
    found = project.audit(truly, budget=40, seed=4)
    assert (found.precision, found.recall) == (rehearsed.precision, rehearsed.recall)


def test_a_person_sees_no_score_and_can_quit_and_a_truth_can_finish(project, tmp_path, audit_command):
    shown = audit_command(project, "--budget", "30", typed="y\nz\nn\nu\nq\n")
    questions, ending = shown.split("Snapshot")
    assert re.findall(r"Audit question (\d+) of 30", questions) == ["1", "2", "1", "2", "3"]
    assert not re.search(r"\d\.\d", questions)
    assert "2 answers (1 unsure" in ending
    assert "28 left" in ending
    TRUTH.write_csv(tmp_path / "truth.csv")
    found = json.loads(audit_command(project, "--truth", tmp_path / "truth.csv", "--json"))
    assert (found["answers"], found["is_open"]) == (30, False)
    assert found["snapshot"] in audit_command(project, "--show")


def test_the_command_closes_an_audit_early(project, audit_command):
    answer_audit(project.open_audit(), truly, 3, None)
    assert "from 3 answers" in audit_command(project, "--close")
    assert project.answers.height == 3
