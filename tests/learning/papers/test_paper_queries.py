import numpy as np
import pytest

from samewise.learning.named import STRATEGIES, learner_named, strategy_named
from samewise.learning.papers.committee import entropy_average, entropy_variance, hybrid, probability_variance
from samewise.learning.papers.features import STRING_FEATURES
from samewise.learning.papers.queries import UncertaintySampling
from samewise.learning.papers.rule import WeightedRule
from samewise.learning.protocol import Turn

NAMES = [name for name in STRATEGIES if name not in ("default", "around-thresholds")]


def ask(strategy, learner, pairs, truth, rounds):
    """The places asked about, in order."""
    features, askable = learner.features(pairs), np.ones(len(truth), bool)
    answered, random = np.empty(0, np.int64), np.random.default_rng(0)
    for _ in range(rounds):
        fitted_learner = learner.fit(features[answered], truth[answered], features[askable])
        odds = fitted_learner.odds(features) if fitted_learner else pairs.odds
        turn = Turn(pairs, features, odds, fitted_learner, answered, truth[answered], askable, random)
        answered = np.append(answered, strategy.choose(turn))
        askable[answered] = False
    return answered


@pytest.mark.parametrize("learner", ["committee", "logistic"])
@pytest.mark.parametrize("name", NAMES)
def test_a_strategy_asks_six_and_then_four_new_questions_with_any_learner(name, learner, people):
    asked = ask(strategy_named(name), learner_named(learner), *people, rounds=2)
    assert len(set(asked)) == len(asked) == 10


@pytest.mark.parametrize("answer", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_questions_keep_coming_when_every_answer_is_the_same(name, answer, people):
    pairs, truth = people
    asked = ask(strategy_named(name), learner_named("committee"), pairs, np.full_like(truth, answer), 3)
    assert len(set(asked)) == 14


def test_the_seed_pool_takes_turns_between_sure_matches_and_sure_others(people):
    pairs, truth = people
    asked = ask(strategy_named("hybrid"), learner_named("committee"), pairs, truth, rounds=1)
    assert truth[asked].tolist() == [True, False] * 3


def test_pruned_pairs_are_asked_about_only_when_no_other_is_left(people):
    pairs, truth = people
    strings = STRING_FEATURES.of(pairs)
    rule = WeightedRule(np.sort(WeightedRule().similarity(strings))[-6])
    kept = np.flatnonzero(rule.keeps(strings))
    asked = ask(UncertaintySampling(hybrid, rule), learner_named("committee"), pairs, truth, 4)
    assert set(asked[: len(kept)]) == set(kept)
    assert len(asked) > len(kept)


def test_each_measure_has_its_own_kind_of_doubt():
    # Both members unsure; one unsure and one sure; both sure but opposed; both sure and agreed.
    probabilities = np.array([[0.5, 0.5, 0.99, 0.999], [0.5, 0.99, 0.01, 0.999]])
    measures = entropy_average, entropy_variance, probability_variance
    assert [measure(probabilities).argmax() for measure in measures] == [0, 1, 2]
    assert hybrid(probabilities).argmin() == 3
    assert hybrid(probabilities, weights=(0, 0, 1)).argmax() == 2
