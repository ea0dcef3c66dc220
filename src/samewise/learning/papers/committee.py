"""The active-learning paper's self-labelling committee, and its measures of uncertainty."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr, expit
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from samewise.compiled import Doubles, Flags, Floats, Ints
from samewise.learning.papers.classifier import (
    FEWEST_OF_EACH,
    FittedClassifier,
    fit_classifier,
    odds_of,
    rarer_count,
)
from samewise.learning.papers.features import STRING_FEATURES
from samewise.learning.papers.rule import WeightedRule
from samewise.learning.protocol import Pairs

LARGE_POOL = 1000  # pairs; the paper's small pools hold at most 567, and its large ones at least 2,602

NEIGHBOURS = 5
MOST_CONSIDERED = 10_000  # unlabelled pairs scored for self-labelling: the SVM and k-NN are slow to ask
MOST_SELF_LABELLED = 400  # as many as the paper's longest run takes

Members = Callable[[int], Mapping[str, Any]]  # from the number of labels to classifiers by name


class Pace(NamedTuple):
    seed: int  # questions before the first fit
    batch: int  # and between fits


def pace_for(pool: int) -> Pace:
    return Pace(seed=50, batch=20) if pool >= LARGE_POOL else Pace(seed=6, batch=4)


def entropy(probabilities: Doubles) -> Doubles:
    """Return the binary entropy of each probability, in bits."""
    return np.asarray((entr(probabilities) + entr(1 - probabilities)) / np.log(2))


def entropy_average(probabilities: Doubles) -> Doubles:
    return np.asarray(entropy(probabilities).mean(axis=0))


def entropy_variance(probabilities: Doubles) -> Doubles:
    return np.asarray(entropy(probabilities).var(axis=0))


def probability_variance(probabilities: Doubles) -> Doubles:
    return np.asarray(probabilities.var(axis=0))


def hybrid(probabilities: Doubles, weights: Sequence[float] = (1, 1, 1)) -> Doubles:
    """Rank pairs by the weighted sum of their ranks on the three measures. Average entropy breaks ties."""
    average = entropy_average(probabilities)
    ranks = rankdata([average, entropy_variance(probabilities), probability_variance(probabilities)], axis=1)
    order = np.lexsort((average, np.asarray(weights) @ ranks))
    return np.argsort(order).astype(np.float64)


def four_members(labels: int) -> Mapping[str, Any]:
    return {
        "svm": SVC(C=1, kernel="rbf", gamma="auto"),  # the default gamma of the paper's scikit-learn
        "forest": RandomForestClassifier(50, max_depth=3),
        "neighbours": KNeighborsClassifier(min(NEIGHBOURS, labels - 1)),
        "bayes": GaussianNB(),
    }


@dataclass(frozen=True)
class FittedCommittee:
    members: Mapping[str, FittedClassifier]
    self_labelled: int = 0

    def probabilities(self, features: Floats) -> Doubles:
        """Return the match probabilities, with a row for each member."""
        return np.asarray(expit(np.array([m.odds(features) for m in self.members.values()], np.float64)))

    def odds(self, features: Floats) -> Floats:
        return odds_of(self.probabilities(features).mean(axis=0))


@dataclass(frozen=True)
class Committee:
    members: Members = four_members
    rule: WeightedRule = field(default_factory=WeightedRule)  # pairs that it prunes are not self-labelled
    pace: Pace | None = None  # by the size of the pool if not given
    self_label: bool = True

    def features(self, pairs: Pairs) -> Floats:
        return STRING_FEATURES.of(pairs)

    def feature_fields(self, pairs: Pairs) -> Ints:
        return STRING_FEATURES.fields(pairs)

    def fit(self, features: Floats, labels: Flags, unlabelled: Floats) -> FittedCommittee | None:
        """Fit the members, self-label one sure pair for each answer after the seed pool, and fit again.

        The paper adds such pairs a round at a time. A fit keeps no state, so we choose them all afresh.
        """
        if rarer_count(labels) < FEWEST_OF_EACH:
            return None
        fitted = FittedCommittee(self._fit_members(features, labels))
        pace = self.pace or pace_for(len(labels) + len(unlabelled))
        wanted = min(len(labels) - pace.seed, MOST_SELF_LABELLED) if self.self_label else 0
        pool = unlabelled[self.rule.keeps(unlabelled)] if len(unlabelled) else unlabelled
        if wanted <= 0 or not len(pool):
            return fitted
        pool = pool[:: -(-len(pool) // MOST_CONSIDERED)]
        probabilities = fitted.probabilities(pool)
        surest = np.argsort(hybrid(probabilities))[:wanted]
        guesses = probabilities[:, surest].mean(axis=0) > 0.5
        members = self._fit_members(np.vstack((features, pool[surest])), np.concatenate((labels, guesses)))
        return FittedCommittee(members, len(surest))

    def _fit_members(self, features: Floats, labels: Flags) -> dict[str, FittedClassifier]:
        members = self.members(len(labels))
        return {name: fit_classifier(member, features, labels) for name, member in members.items()}


def forest_alone() -> Committee:
    """Return the paper's baseline for the plain entropy strategy: the committee's forest alone."""
    return Committee(lambda labels: {"forest": four_members(labels)["forest"]})
