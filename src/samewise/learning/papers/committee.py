"""The active-learning paper's committee, which also learns from the pairs that it is surest of."""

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
from samewise.learning.papers.rule import WeightedRule
from samewise.learning.papers.string_features import STRING_FEATURES
from samewise.learning.protocol import Pairs


class Pace(NamedTuple):
    seed: int  # questions before the first fit
    batch: int  # and between fits


LARGE_POOL = 1000  # pairs; the paper's small pools hold at most 567, and its large ones at least 2,602


def pace_for(pool: int) -> Pace:
    return LARGE if pool >= LARGE_POOL else SMALL


def entropy(chances: Doubles) -> Doubles:
    """In bits, of each chance by itself."""
    return np.asarray((entr(chances) + entr(1 - chances)) / np.log(2))


def entropy_average(chances: Doubles) -> Doubles:
    return np.asarray(entropy(chances).mean(axis=0))


def entropy_variance(chances: Doubles) -> Doubles:
    return np.asarray(entropy(chances).var(axis=0))


def probability_variance(chances: Doubles) -> Doubles:
    return np.asarray(chances.var(axis=0))


def hybrid(chances: Doubles, weights: Sequence[float] = (1, 1, 1)) -> Doubles:
    """Ranks by the weighted sum of the ranks of the three measures above; the average entropy breaks ties."""
    average = entropy_average(chances)
    ranks = rankdata([average, entropy_variance(chances), probability_variance(chances)], axis=1)
    order = np.lexsort((average, np.asarray(weights) @ ranks))
    return np.argsort(order).astype(np.float64)


SMALL, LARGE = Pace(seed=6, batch=4), Pace(seed=50, batch=20)


NEIGHBOURS = 5
MOST_CONSIDERED = 10_000  # unlabelled pairs scored for self-labelling: the SVM and k-NN are slow to ask
MOST_SELF_LABELLED = 400  # as many as the paper's longest run takes

Members = Callable[[int], Mapping[str, Any]]  # from the number of labels to classifiers by name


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

    def chances(self, features: Floats) -> Doubles:
        """A row for each member."""
        return np.asarray(
            expit(np.array([each.odds(features) for each in self.members.values()], np.float64))
        )

    def odds(self, features: Floats) -> Floats:
        return odds_of(self.chances(features).mean(axis=0))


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
        """One pair is self-labelled for each answer after the seed pool.

        The paper adds them a round at a time. A lesson has no memory, so they are all chosen afresh.
        """
        if rarer_count(labels) < FEWEST_OF_EACH:
            return None
        fitted_learner = FittedCommittee(self._fit_members(features, labels))
        pace = self.pace or pace_for(len(labels) + len(unlabelled))
        wanted = min(len(labels) - pace.seed, MOST_SELF_LABELLED) if self.self_label else 0
        pool = unlabelled[self.rule.keeps(unlabelled)] if len(unlabelled) else unlabelled
        if wanted <= 0 or not len(pool):
            return fitted_learner
        pool = pool[:: -(-len(pool) // MOST_CONSIDERED)]
        chances = fitted_learner.chances(pool)
        surest = np.argsort(hybrid(chances))[:wanted]
        guesses = chances[:, surest].mean(axis=0) > 0.5
        members = self._fit_members(np.vstack((features, pool[surest])), np.concatenate((labels, guesses)))
        return FittedCommittee(members, len(surest))

    def _fit_members(self, features: Floats, labels: Flags) -> dict[str, FittedClassifier]:
        members = self.members(len(labels))
        return {name: fit_classifier(member, features, labels) for name, member in members.items()}


def forest_alone() -> Committee:
    """The paper's baseline, for the plain entropy strategy."""
    return Committee(lambda labels: {"forest": four_members(labels)["forest"]})
