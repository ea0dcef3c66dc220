import json
import tomllib

import polars as pl
import pytest
from typer.testing import CliRunner

import samewise
from samewise.cli.main import app
from samewise.clustering.policy import Thresholds
from samewise.evaluation.synthetic.people import make_people
from samewise.pipeline.results.decisions import sure_groups

PEOPLE = make_people(1500, seed=5, noise=2.5, duplicate_rate=0.5)
ROWS = PEOPLE.records.drop("ssn", "phone", "address")


@pytest.fixture(scope="module")
def plain():
    return samewise.dedupe(ROWS, id="id")


def groups(labels):
    rows = pl.DataFrame({"label": labels}).with_row_index().group_by("label").agg("index")
    return set(map(frozenset, rows["index"].to_list()))


def together(project, pairs):
    entity = dict(project.entities.select("_id", "_entity").iter_rows())
    return [entity[a] == entity[b] for a, b in pairs.select("left_id", "right_id").iter_rows()]


def test_with_no_need_the_entities_are_the_best_guess_and_doubt_lies_on_both_sides(plain):
    assert plain.thresholds == Thresholds(0.1, 0.9, strict=False)
    merged = {name: set(together(plain, pairs)) for (name,), pairs in plain.pairs.group_by("decision")}
    assert merged == {"match": {True}, "review": {True, False}, "distinct": {False}}


def test_with_a_precision_only_matches_are_merged_and_they_are_more_often_right(plain):
    project = samewise.dedupe(ROWS, id="id", precision=0.995)
    assert together(project, project.pairs) == (project.pairs["decision"] == "match").to_list()
    scores, before = (each.evaluate(PEOPLE.truth).pairwise for each in (project, plain))
    assert project.preview().matches == scores.found_pairs > 0
    assert project.preview().precision >= 0.995 > plain.preview(match_from=0.5).precision
    assert scores.precision > before.precision


def test_a_preview_is_what_deciding_then_gives_and_a_higher_threshold_only_splits(plain):
    foreseen, project = (
        plain.preview(0.05, 0.97),
        samewise.dedupe(ROWS, id="id").decide(review_from=0.05, match_from=0.97),
    )
    assert project.preview() == foreseen
    assert (project.summary.pairs_to_review, project.review_queue.height) == (
        foreseen.to_review,
        foreseen.questions,
    )
    strict = groups(project.entities["_entity"])
    assert strict == groups(sure_groups(plain._state.run, 0.97))
    assert all(plain.entities["_entity"].gather(list(rows)).n_unique() == 1 for rows in strict)


def test_more_review_buys_fewer_errors(plain):
    trade = plain.tradeoff()
    assert trade["to_review"].is_sorted()
    assert (trade["false_matches"] + trade["missed_matches"]).is_sorted(descending=True)


@pytest.mark.parametrize("targets", [{}, {"precision": 0.99}, {"recall": 0.99}])
@pytest.mark.parametrize("budget", [0, 60])
def test_a_review_budget_is_kept_and_used(targets, budget):
    project = samewise.dedupe(ROWS, id="id", review_budget=budget, **targets)
    assert 0.8 * budget <= project.summary.pairs_to_review <= budget


def test_a_recall_takes_the_review_as_far_down_as_it_needs_or_says_that_it_cannot(plain):
    recall = (1 + plain.preview().recall) / 2
    project = samewise.dedupe(ROWS, id="id", recall=recall)
    assert project.thresholds.review_from < 0.1
    assert project.preview().recall == pytest.approx(recall, abs=0.002)
    assert not project.notes
    assert "out of reach" in project.decide(recall=1, review_budget=5).notes[0]


def test_an_error_budget_is_met_with_no_more_review_than_an_even_band_needs(plain):
    budget = plain.preview().errors + 1
    outcome = samewise.dedupe(ROWS, id="id", error_budget=budget).preview()
    assert outcome.errors <= budget
    assert 0 < outcome.to_review <= plain.preview().to_review


def test_the_queue_asks_once_about_two_groups_and_an_answer_settles_all_their_pairs():
    project = samewise.dedupe(ROWS, id="id", match_from=0.95)
    entity = dict(project.entities.select("_id", "_entity").iter_rows())

    def between(pairs):
        return [frozenset((entity[a], entity[b])) for a, b in pairs.select("left_id", "right_id").iter_rows()]

    queue, review = project.review_queue, project.pairs.filter(decision="review")
    assert len(set(between(queue))) == queue.height < review.height
    assert set(between(queue)) == set(between(review))
    assert queue["settles"].head(10).mean() > 2 * queue["settles"].mean()
    project.import_labels(queue.head(1).select("left_id", "right_id", label=1))
    assert between(queue)[0] not in between(project.review_queue)


def test_a_yes_that_joins_unlike_groups_does_not_put_a_precision_out_of_reach():
    project = samewise.dedupe(ROWS, id="id", precision=0.99)
    largest = project.entities.sort(pl.len().over("_entity"), descending=True).unique(
        "_entity", maintain_order=True
    )
    ids = largest["_id"].head(8)
    project.import_labels(pl.DataFrame({"left_id": ids[:4], "right_id": ids[4:], "label": 1}))
    assert project.thresholds.match_from < 0.99


def test_a_need_is_kept_replaced_by_its_rival_and_taken_back(tmp_path):
    def stated():
        return tomllib.loads((tmp_path / "settings.toml").read_text())["user"]

    def decide(*options):
        return json.loads(CliRunner().invoke(app, ["decide", str(tmp_path), "--json", *options]).stdout)[
            "now"
        ]

    samewise.dedupe(ROWS[:300], id="id", folder=tmp_path, precision=0.99, recall=0.9)
    assert decide()["strict"]
    samewise.open(tmp_path).run(saved_rows=True, match_from=0.8)
    assert stated() == {"recall": 0.9, "match_from": 0.8}
    assert decide("--review-budget", "0")["to_review"] == 0
    assert stated() == {"review_budget": 0}
    assert (decide("--reset")["match_from"], stated()) == (0.9, {})


@pytest.mark.parametrize(
    ("targets", "cause"),
    [
        ({"precision": 99}, "precision must be from 0 to 1, not 99"),
        ({"recall": float("nan")}, "recall must be from 0 to 1"),
        ({"match_from": 0.2}, "match_from must be from 0.5 to 1"),
        ({"review_budget": 2.5}, "write it like review_budget = 500"),
        ({"precision": 0.9, "match_from": 0.9}, "set the same threshold"),
        ({"review_from": 0.8, "match_from": 0.6}, "review_from must be from 0 to match_from"),
        ({"always_merge": [[]]}, "write it like always_merge"),
    ],
)
def test_an_impossible_need_is_refused_by_name(targets, cause):
    with pytest.raises(samewise.SamewiseError, match=cause):
        samewise.dedupe(ROWS, **targets)


@pytest.mark.parametrize("precision", [0.6, 0.9, 0.99])
def test_asking_for_a_precision_never_merges_more_than_the_default_does(precision):
    project = samewise.dedupe(make_people(300, seed=3).records, id="id")
    default = project.preview()
    asked = project.decide(precision=precision).preview()
    assert asked.match_from >= default.match_from
    assert asked.matches <= default.matches


@pytest.mark.parametrize("review_from", [0.2, 0.002, 0])
def test_a_preview_gives_the_counts_that_applying_it_gives_even_with_unseen_answers(review_from, tmp_path):
    samewise.dedupe(ROWS[:600], id="id", folder=tmp_path)
    project = samewise.open(tmp_path, update="manual")
    for _ in range(3):
        project.tell(project.question("review"), True)
    promised = project.preview(review_from, 0.95)
    decisions = project.decide(review_from=review_from, match_from=0.95).pairs["decision"]
    assert promised.to_review == (decisions == "review").sum() == project.summary.pairs_to_review
    assert promised.listed_matches == (decisions == "match").sum()
    assert promised.questions == project.review_queue.height
