"""The person-duplicates paper's four learners, with the settings of its Table 2."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from doublemetaphone import doublemetaphone
from rapidfuzz.distance import Jaro
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from samewise.compiled import Flags, Floats
from samewise.fields.kinds import Kind
from samewise.learning.papers.classifier import ClassifierLearner, FittedClassifier, Sampling
from samewise.learning.papers.string_features import FieldFeatures, jaro

NAMES = {Kind.GIVEN_NAME, Kind.MIDDLE_NAME, Kind.FAMILY_NAME, Kind.PEOPLE}
MOST_WORDS = 30  # pairing is quadratic, and a list of authors can run to thousands
REMEMBERED_SOUNDS = 1 << 16


@lru_cache(REMEMBERED_SOUNDS)
def sound(word: str) -> str:
    """The Double Metaphone code, or the word itself if it has none."""
    return (doublemetaphone(word)[0] if word.isascii() else "") or word


def pair_words(left: str, right: str) -> tuple[list[str], list[str]]:
    """Each name's distinct words, the closest two first. A word is paired once; the unpaired come last."""
    ours, theirs = (list(dict.fromkeys(name.split()))[:MOST_WORDS] for name in sorted((left, right)))
    paired: dict[str, str] = {}
    for _, a, b in sorted((-Jaro.similarity(a, b), a, b) for a in ours for b in theirs):
        if a not in paired and b not in paired.values():
            paired[a] = b
    first, second = list(dict.fromkeys([*paired, *ours])), list(dict.fromkeys([*paired.values(), *theirs]))
    # The names were sorted so that ties fall the same way whichever record is on the left.
    return (first, second) if left <= right else (second, first)


def name_similarity(left: str, right: str) -> float:
    """Half by letters and half by sound: by sound alone, John is Jane."""
    sides = pair_words(left, right)
    letters = Jaro.similarity(*(" ".join(words) for words in sides))
    sounds = Jaro.similarity(*(" ".join(map(sound, words)) for words in sides))
    return (letters + sounds) / 2


def _names(left: Sequence[str], right: Sequence[str]) -> Floats:
    return np.array(list(map(cache(name_similarity), left, right)), np.float32)


PERSON_FEATURES = FieldFeatures(lambda kind: (_names if kind in NAMES else jaro,))


HIDDEN_LAYERS = (32, 16, 8)  # the paper gives only their number
LEARNING_RATE = 0.01  # ten times Adam's usual: a few dozen answers make only one step an epoch
MANY_ANSWERS = 6000  # more than the paper had; 500 whole trees on 10,000 noisy answers take 20 seconds
ANSWERS_A_TREE = 2500  # drawn for each tree when there are that many


class _ForestLearner(ClassifierLearner):
    def fit(self, features: Floats, labels: Flags, unlabelled: Floats) -> FittedClassifier | None:
        drawn = ANSWERS_A_TREE if len(labels) > MANY_ANSWERS and self.sampling != "down" else None
        sized = replace(self, classifier=clone(self.classifier).set_params(max_samples=drawn))
        return ClassifierLearner.fit(sized, features, labels, unlabelled)


def logistic(sampling: Sampling | None = None) -> ClassifierLearner:
    elastic_net = LogisticRegression(l1_ratio=0.5, solver="saga", tol=1e-3, max_iter=1000, random_state=1001)
    return ClassifierLearner(elastic_net, PERSON_FEATURES, sampling)


def random_forest(sampling: Sampling | None = None) -> ClassifierLearner:
    forest = RandomForestClassifier(500, criterion="entropy", max_features="log2", random_state=1002)
    return _ForestLearner(forest, PERSON_FEATURES, sampling)


def weighted_svc(sampling: Sampling | None = None) -> ClassifierLearner:
    # The paper mixes the settings of SVC and LinearSVC. Only the second has its L1 penalty and squared hinge.
    svc = LinearSVC(penalty="l1", C=2, class_weight="balanced", tol=1e-3, max_iter=10_000, random_state=1002)
    return ClassifierLearner(svc, PERSON_FEATURES, sampling)


def neural_network(sampling: Sampling | None = None) -> ClassifierLearner:
    network = MLPClassifier(HIDDEN_LAYERS, learning_rate_init=LEARNING_RATE)
    return ClassifierLearner(network, PERSON_FEATURES, sampling)
