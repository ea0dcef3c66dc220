import numpy as np
import pytest
from scipy.special import logit

from samewise.clustering.decisions import decide, in_words
from samewise.clustering.policy import HIGH, LOW, Thresholds
from samewise.learning.named import learner_named
from samewise.learning.papers.two_thresholds import swarm
from samewise.learning.papers.two_thresholds.learners import (
    KINDS,
    DeterministicLearner,
    FuzzyLearner,
    ProbabilisticLearner,
    thresholds,
)
from samewise.learning.papers.two_thresholds.sampling import AroundThresholds
from samewise.learning.protocol import Turn
from samewise.model.protocol import probability

LEARNERS = [DeterministicLearner, FuzzyLearner, ProbabilisticLearner]


def overlapping(learner):
    """Three fields that tell matches apart, but not wholly, and a fourth that is noise."""
    random = np.random.default_rng(0)
    labels = random.random(1500) < 0.2
    features = random.normal(0.25 + 0.4 * labels[:, None], 0.17, (len(labels), 4)).clip(0, 1)
    features[:, 3] = random.integers(2, size=len(labels))
    if learner is FuzzyLearner:
        kinds = [KINDS.index(kind) for kind in ("given name", "family name", "date", "phone")]
        features = np.hstack((features, np.tile(kinds, (len(labels), 1))))
    return features.astype(np.float32), labels


def decisions(learner, features, labels):
    scores = probability(learner.fit(features, labels, features).odds(features))
    return in_words(decide(scores, Thresholds())).to_numpy()


@pytest.mark.parametrize("learner", LEARNERS)
def test_tuning_leaves_less_for_review_than_the_baseline_and_contradicts_no_answer(learner):
    features, labels = overlapping(learner)
    before, after = (decisions(learner(iterations=count), features, labels) for count in (0, 300))
    assert 0 < (after == "review").sum() < 0.6 * (before == "review").sum()
    for decided in before, after:
        assert labels[decided == "match"].all()
        assert not labels[decided == "distinct"].any()


@pytest.mark.parametrize("learner", LEARNERS)
def test_giving_up_early_on_hopeless_positions_changes_no_result(learner, monkeypatch):
    features, labels = overlapping(learner)
    quick = learner(iterations=250).fit(features, labels, features)
    monkeypatch.setattr(swarm, "_hardest_first", lambda scorer, flock, answered: answered)
    assert np.array_equal(learner(iterations=250).fit(features, labels, features).position, quick.position)


def test_the_swarm_gives_little_weight_to_a_field_of_noise():
    features, labels = overlapping(DeterministicLearner)
    lower, upper = DeterministicLearner().fit(features, labels, features).position.reshape(2, 4)
    assert (upper - lower)[3] < 0.3 * (upper - lower)[:3].min()


def test_the_cost_counts_the_pairs_from_the_lowest_yes_to_the_highest_no():
    scores, labels = np.float32([0.1, 0.3, 0.3, 0.5, 0.7, 0.9]), np.bool_([0, 0, 1, 1, 0, 1])
    assert round(swarm.review_cost(scores, labels)) == 4
    assert thresholds(scores, labels) == pytest.approx((0.2, 0.8))


def test_answers_that_can_be_parted_leave_the_middle_of_the_gap_for_review():
    assert thresholds(np.float32([0.1, 0.2, 0.6]), np.bool_([0, 0, 1])) == pytest.approx((0.3, 0.5))


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("value", [-1, 0, 1])
def test_pairs_that_look_the_same_and_were_answered_both_ways_are_for_review(learner, value):
    features, labels = overlapping(learner)
    features[:, :4] = value
    assert set(decisions(learner(iterations=20), features, labels)) == {"review"}


@pytest.mark.parametrize("name", ["deterministic", "fuzzy", "probabilistic"])
def test_a_learner_needs_both_answers_and_then_keeps_the_order_of_its_scores(name, people):
    (pairs, truth), learner = people, learner_named(name)
    features = learner.features(pairs)
    assert learner.fit(features[~truth], truth[~truth], features) is None
    fitted_learner = learner.fit(features, truth, features)
    assert (np.diff(fitted_learner.odds(features)[np.argsort(fitted_learner.scores(features))]) >= 0).all()
    assert len(fitted_learner.odds(features[:0])) == 0
    assert len(learner.feature_fields(pairs)) == features.shape[1]


def chosen(strategy, odds, answered):
    askable = np.arange(len(odds)) >= answered
    asked, random = np.flatnonzero(~askable), np.random.default_rng(0)
    return strategy.choose(Turn(None, None, odds, None, asked, asked > 0, askable, random))


def test_sampling_starts_at_random_and_then_takes_25_on_each_side_of_each_threshold():
    odds = np.random.default_rng(1).permutation(np.linspace(-6, 6, 3000, dtype=np.float32))
    assert len(set(chosen(AroundThresholds(random_first=2000), odds, 0))) == 2000
    places, rest = chosen(AroundThresholds(random_first=2000), odds, 2000), np.sort(odds[2000:])
    edges = np.searchsorted(rest, logit([LOW, HIGH]))
    assert sorted(odds[places]) == [each for edge in edges for each in rest[edge - 25 : edge + 25]]


def test_sampling_takes_fewer_when_a_side_runs_out():
    odds = np.float32([*[-5] * 300, 0, 5, 5])
    places = chosen(AroundThresholds(), odds, 200)
    assert len(places) == len(set(places)) == 25 + 1 + 2
