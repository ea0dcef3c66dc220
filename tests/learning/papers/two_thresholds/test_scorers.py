"""Each scorer against the paper's own description, worked out plainly."""

import numpy as np
import polars as pl
import pytest

from benchmarks.papers.pairs import compare
from samewise.fields.kinds import Kind
from samewise.learning.papers.features import MISSING, similarities
from samewise.learning.papers.two_thresholds.additive import Deterministic, Probabilistic
from samewise.learning.papers.two_thresholds.fuzzy import Fuzzy
from samewise.learning.papers.two_thresholds.rules import parse_rules
from samewise.learning.papers.two_thresholds.swarm import LabelledPairs

KINDS = [Kind.GIVEN_NAME, Kind.DATE, Kind.DATE, Kind.PHONE]


def scores(scorer, position, rows, labels=None):
    features = np.array(rows, np.float32)
    answered = LabelledPairs(
        scorer.columns(features), np.zeros(len(rows), bool) if labels is None else labels
    )
    return scorer.scores(scorer.weights_at(np.array(position, np.float32), answered), answered.columns)


def fuzzy(rules, rows, knots=(0.2, 0.4, 0.6, 0.8)):
    engine = Fuzzy(parse_rules(rules), KINDS)
    return scores(engine, [*knots, *engine.baseline[4:]], rows).tolist()


def test_similarity_is_levenshtein_on_cleaned_values_and_missing_is_apart():
    table = pl.DataFrame(
        {
            "first_name": ["William", "Bill", "Wiliam"],
            "last_name": ["Smith", "Smyth", "Brown"],
            "address": ["12 Oak Road", "12 Oak Street", None],
        }
    )
    pairs = compare({"people": table}, link=False, scored=False).pairs(np.array([0, 0]), np.array([1, 2]))
    assert similarities(pairs) == pytest.approx(np.array([[1, 0.8, 1], [6 / 7, 0, MISSING]]))


def test_the_deterministic_baseline_maps_similarity_onto_minus_one_to_one_and_a_blank_to_zero():
    scorer = Deterministic(np.empty((0, 1)))
    assert 2 * scores(scorer, scorer.baseline, [[0.9], [0.1], [MISSING]]) - 1 == pytest.approx(
        [0.8, -0.8, 0], abs=1e-5
    )


def test_each_field_has_its_own_bounds():
    found = scores(Deterministic(np.empty((0, 2))), [-0.2, -1, 0.6, 0.2], [[1, 0], [0, 1], [1, MISSING]])
    assert 2 * found - 1.2 == pytest.approx([0.6 - 1, -0.2 + 0.2, 0.6], abs=1e-5)


@pytest.mark.parametrize(
    ("degree", "holds"),
    [
        ("very different", [1, 0.5, 0, 0, 0, 0]),
        ("different", [1, 1, 0.5, 0, 0, 0]),
        ("similar", [0, 0, 0.5, 1, 1, 0]),
        ("very similar", [0, 0, 0, 0.5, 1, 0]),
    ],
)
def test_the_four_degrees_ramp_between_the_knots_and_never_hold_for_a_missing_value(degree, holds):
    rules = f"if given name is {degree} then 1\nif phone is similar then 0"
    rows = [[similarity, 0, 0, 1] for similarity in (0.1, 0.3, 0.5, 0.7, 0.9, MISSING)]
    for knots in (0.2, 0.4, 0.6, 0.8), (0.6, 0.2, 0.8, 0.4):
        assert fuzzy(rules, rows, knots) == pytest.approx([each / (each + 1) for each in holds], abs=1e-4)


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("given name or date 1 is similar", 0.75),
        ("given name is similar and date 1 is similar", 0.25),
        ("date is similar", 0.75),
        ("date 2 is similar", 0),
        ("(given name is similar or date 2 is different) and date 1 is similar", 0.75),
        ("record is similar", 0.5),
    ],
)
def test_or_is_the_greatest_and_is_the_least_and_the_score_is_a_weighted_mean(condition, holds):
    rules = f"if {condition} then 0.9\nif phone is similar then 0.1"
    assert fuzzy(rules, [[0.45, 0.55, 0, 1]]) == pytest.approx([(0.9 * holds + 0.1) / (holds + 1)], abs=1e-4)


def test_a_pair_that_no_rule_covers_scores_a_half():
    assert fuzzy("if phone is similar then match", [[1, 1, 1, MISSING]]) == [0.5]


def test_em_recovers_the_rates_that_made_the_pairs():
    random, m, u = np.random.default_rng(0), np.array([0.95, 0.9, 0.8, 0.7]), np.array([0.02, 0.1, 0.05, 0.3])
    labels = random.random(40_000) < 0.3
    agrees = random.random((len(labels), 4)) < np.where(labels[:, None], m, u)
    present = random.random(agrees.shape) > 0.1
    rows = np.where(present, np.where(agrees, 0.8, 0.7), MISSING).astype(np.float32)
    expected = (present * np.where(agrees, np.log(m / u), np.log((1 - m) / (1 - u)))).sum(axis=1)
    scorer = Probabilistic(rows)
    assert np.corrcoef(scores(scorer, [0.8] * 4, rows, labels), expected)[0, 1] > 0.999
    assert np.ptp(scores(scorer, [0.7] * 4, rows, labels)[present.all(axis=1)]) == 0  # now all agree
