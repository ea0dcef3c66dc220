import numpy as np
import pytest

from samewise.learning.papers.features import (
    PERSON_FEATURES,
    STRING_FEATURES,
    jaccard,
    name_similarity,
    pair_words,
)
from samewise.learning.papers.metrics import measure
from samewise.learning.papers.stop_rule import ValidationStop


@pytest.mark.parametrize("feature_set", [STRING_FEATURES, PERSON_FEATURES])
def test_a_missing_value_scores_zero_and_an_equal_one_scores_one(feature_set, people):
    pairs, _ = people
    features = feature_set.of(pairs)
    for column, field in enumerate(feature_set.fields(pairs)):
        left, right = map(np.array, pairs.values(field))
        assert (features[(left == "") | (right == ""), column] == 0).all()
        assert (features[(left == right) & (left != ""), column] == 1).all()
    assert feature_set.of(pairs.take(slice(0))).shape == (0, features.shape[1])


def test_jaccard_is_the_share_of_words_in_common():
    assert jaccard(["red ale", "stout"], ["ale red amber", "lager"]) == pytest.approx([2 / 3, 0])


def test_the_words_of_two_names_are_paired_closest_first_and_only_once():
    assert pair_words("mary ann ann", "anne jo mary") == (["mary", "ann"], ["mary", "anne", "jo"])
    assert name_similarity("lloyd webber", "webber lloyd") == 1


def test_names_that_sound_alike_are_closer_but_not_equal():
    assert name_similarity("smith", "smits") < name_similarity("smith", "smyth") < 1


def test_precision_recall_and_f1_are_of_the_matches_and_macro_f1_is_of_both_answers():
    odds, labels = np.log([3, 3, 1 / 3, 1 / 3, 1 / 3]), np.array([True, False, True, True, False])
    loss = (2 * np.log(4 / 3) + 3 * np.log(4)) / 5
    assert measure(odds, labels) == pytest.approx([2 / 5, loss, 1 / 2, 1 / 3, 2 / 5, 2 / 5])
    assert measure(-np.ones(5), labels)[2:] == pytest.approx([0, 0, 0, 2 / 7])


class Finds:
    """A lesson that finds the first few of ten matches."""

    def __init__(self, count):
        self.count = count

    def odds(self, features):
        return np.where(np.arange(len(features)) < self.count, 1.0, -1.0)


@pytest.mark.parametrize(
    ("found", "floor", "last", "best"),
    [
        pytest.param([3, 6, 6, 5, 9], 0, 3, 1, id="after rounds with no gain"),
        pytest.param([3, 6, 6, 5, 5, 5, 9], 0.9, 5, 1, id="below the floor, only at the limit"),
        pytest.param([None, 10, 10], 0, 1, 1, id="at a perfect score"),
    ],
)
def test_the_stop_rule_stops_and_keeps_the_best_lesson(found, floor, last, best):
    stop = ValidationStop(np.zeros((20, 1)), np.arange(20) < 10, floor, patience=2, most_rounds=5)
    for at, count in enumerate(found):
        stop.observe(count and Finds(count), answers=at)
        if stop.done:
            break
    assert (at, stop.best.round) == (last, best)
