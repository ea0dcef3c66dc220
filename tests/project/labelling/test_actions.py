"""Splits, joins and confirmations; undoing them; and how far a few answers reach."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import samewise
from benchmarks.accuracy import start
from samewise import SamewiseError
from samewise.evaluation.synthetic.people import make_people
from samewise.explain.suspicious import PIECE

SHARED = Path(__file__).parents[4] / "shared" / "data"
MADE = make_people(900, duplicate_rate=0.5, seed=3)
NAMES = MADE.records[:, :3]  # so little that many pairs are near the line
ANN = {"first_name": "Annika", "last_name": "Thorvald", "date_of_birth": "1961-03-14"}
BORIS = {"first_name": "Boris", "last_name": "Quiller", "date_of_birth": "1988-11-02"}


def groups(project):
    return set(map(frozenset, project.entities.group_by("_entity").agg("_id")["_id"].to_list()))


def group_of(project, id):
    return next(group for group in groups(project) if id in group)


def largest(project, count):
    return sorted(map(sorted, groups(project)), key=lambda group: (len(group), group))[-count:]


def with_two_people_in_one_entity(anns, borises):
    rows = [
        person | {"id": f"{letter}{n}", "address": f"{n} {street}", "account": "1"}
        for letter, person, count, street in (("a", ANN, anns, "Mill Road"), ("b", BORIS, borises, "Elm Way"))
        for n in range(count)
    ]
    table = pl.concat([MADE.records, pl.DataFrame(rows)], how="diagonal_relaxed")
    return samewise.dedupe(table, id="id", ignore="account", always_merge="account")


@pytest.mark.parametrize(("anns", "borises"), [(3, 2), (2 * PIECE, PIECE)])
def test_an_odd_group_leaves_together_as_one_answer(anns, borises):
    project = with_two_people_in_one_entity(anns, borises)
    [worst] = project.suspicious(1).to_dicts()
    odd = {f"b{n}" for n in range(borises)}
    assert {reference.partition(":")[2] for reference in worst["odd_group"]} == odd
    assert worst["odd_rows"] == borises
    project.split(worst["_id"])
    assert project.unseen_answers == 1
    assert group_of(project, "b0") == odd
    assert len(group_of(project, "a0")) == anns
    assert project.summary.answers == project.actions().height == 1


def test_a_list_names_exactly_the_rows_that_leave():
    project = with_two_people_in_one_entity(4, 2)
    project.split(["b0"])
    assert group_of(project, "b0") == {"b0"}
    project.split(["a0", "a1"])
    assert group_of(project, "a0") == {"a0", "a1"}
    for ids, cause in [
        ([], "no record"),
        (["a0", "a2"], "not in the entity"),
        (["a0", "a1"], "whole entity"),
    ]:
        with pytest.raises(SamewiseError, match=cause):
            project.split(ids)


def test_splits_joins_and_confirmations_change_only_their_own_entities():
    project = samewise.dedupe(NAMES, id="id")
    before, edited = groups(project), largest(project, 13)
    for group in edited[:10]:
        project.split(group[:1])
    project.join(edited[10][0], edited[11][0])
    project.confirm(edited[12][0])
    assert group_of(project, edited[10][0]) >= {*edited[10], *edited[11]}
    # A row that was split off is free to join its next best entity, and that is reported.
    changed = before - groups(project) - set(map(frozenset, edited))
    named = {id for group in edited for id in group}
    assert all(group_of(project, min(group)) & named for group in changed)
    assert project.side_effects.changed == len({group_of(project, id) for group in changed for id in group})


def test_a_split_that_a_second_reviewer_agrees_with_changes_no_other_score(doubtful):
    doubtful.reviewers, before, [members] = 2, doubtful.pairs, largest(doubtful, 1)
    assert doubtful.split(members[:1], "ann") == "waiting"
    doubtful.label(lambda pair: False, doubtful.actions()["pairs"].item(), review=True, who="bob")
    assert not group_of(doubtful, members[0]) & set(members[1:])
    others = ~pl.col("left_id").is_in(members) & ~pl.col("right_id").is_in(members)
    assert doubtful.pairs.filter(others)["score"].equals(before.filter(others)["score"])


def test_a_confirmed_entity_stays_together_and_off_the_suspicious_list(project):
    [worst] = project.suspicious(1).to_dicts()
    members = group_of(project, worst["_id"])
    assert project.confirm(worst["_id"], "ann") == "settled"
    later = samewise.dedupe("people.csv", id="id", folder="out", match_from=1)
    assert group_of(later, worst["_id"]) == members
    assert not members & set(later.suspicious()["_id"])


@pytest.fixture
def taught_badly(tmp_path):
    project = samewise.dedupe(NAMES, id="id", folder=tmp_path / "out")
    before = groups(project)
    likely = project.pairs.filter(pl.col("score") > 0.5).sort("score", "left_id", "right_id").head(30)
    project.import_labels(likely.select("left_id", "right_id", label=0), who="ann")
    return project, before, {*likely["left_id"], *likely["right_id"]}


def test_an_update_names_the_other_entities_that_it_changed(taught_badly):
    project, before, named = taught_badly
    others = [id for group in before - groups(project) if not group & named for id in group]
    entities = project.entities.filter(pl.col("_id").is_in(others))["_entity"].unique().sort()
    effects = samewise.open(project.folder).side_effects
    assert list(effects.entities) == entities.to_list() != []
    assert f"also changed {effects.changed} other entit" in project.notes[-1]


@pytest.mark.parametrize("option", ["--undo-update", "--undo"])
def test_there_is_a_way_back_from_an_update(taught_badly, command, option):
    project, before, _ = taught_badly
    assert "Took back" in command(["label", project.folder, option, "--who", "ann"])
    assert groups(project) == before
    assert project.side_effects is None


def test_undo_takes_back_exactly_the_action_that_it_names(project):
    ones, others = largest(project, 2)
    entity = project.entities.filter(_id=ones[1])["_entity"].item()
    project.split(ones[:1], "ann")
    project.split(others[:1], "ann")
    [action] = project.actions("ann", entity).to_dicts()
    assert (action["kind"], action["status"], action["in_results"]) == ("split", "settled", False)
    with pytest.raises(SamewiseError, match="is ann's"):
        project.undo("bob", action["action"])
    project.undo("ann", action["action"])
    assert (group_of(project, ones[0]), group_of(project, others[0])) == (set(ones), {others[0]})
    assert project.actions()["in_results"].to_list() == [True]
    with pytest.raises(SamewiseError, match="undone already"):
        project.undo("ann", action["action"])


def test_a_session_undoes_only_its_own_answers(doubtful):
    doubtful.split(largest(doubtful, 1)[0][:1], "ann")
    session = doubtful.session("review", "ann")
    assert session.undo() is None
    session.answer(pair := session.ask().pair, True)
    assert session.undo(session.last_action) == pair == session.ask().pair
    assert doubtful.actions()["kind"].to_list() == ["split"]


def test_the_second_reviewers_undo_leaves_the_thirds_verdict(project, strangers):
    project.reviewers, pair = 2, tuple(strangers[:2])
    for who, same in (("ann", True), ("bob", False), ("cy", False)):
        project.tell(pair, same, who)
    project.undo("bob")
    for each in (project, samewise.open("out")):
        assert each.answers.select("label", "who").rows() == [("no", "cy")]
        assert each.escalated.is_empty()


@pytest.mark.slow
@pytest.mark.parametrize("name", [None, "cora", "names_hospitals", "abt_buy"])
def test_ten_corrections_of_mistakes_cost_at_most_a_hundredth_of_f1(name):
    if name and not (SHARED / name).exists():
        pytest.skip("the public data sets are not here")
    project = start(SHARED / name) if name else samewise.dedupe(NAMES, id="id")
    truth = SHARED / name / "truth.csv" if name else MADE.truth
    before, oracle = project.evaluate(truth).pairwise.f1, project.oracle(truth)
    merged = project.pairs.filter(pl.col("score") > 0.5).select("left_id", "right_id").rows()
    shuffled = (merged[at] for at in np.random.default_rng(0).permutation(len(merged)))
    wrong = (pair for pair in shuffled if not oracle(pair))
    project.import_labels([(*pair, False) for _, pair in zip(range(10), wrong, strict=False)])
    assert project.evaluate(truth).pairwise.f1 >= before - 0.01


@pytest.mark.slow
@pytest.mark.skipif(not (SHARED / "cora").exists(), reason="the public data sets are not here")
def test_ten_honest_verdicts_on_suspicious_entities_do_not_shatter_the_rest():
    project, truth = start(SHARED / "cora"), SHARED / "cora" / "truth.csv"
    before, entities = project.evaluate(truth).pairwise.f1, project.entities
    oracle = project.oracle(truth)
    for entity, odd in project.suspicious(10).select("_entity", "_id").rows():
        same = [oracle((odd, id)) for id in entities.filter(_entity=entity)["_id"] if id != odd]
        if np.mean(same) < 0.5:
            project.split(odd)
    assert project.evaluate(truth).pairwise.f1 >= before - 0.01
