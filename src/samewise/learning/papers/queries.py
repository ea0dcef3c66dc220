"""The active-learning paper's query strategies, and random sampling as their baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from samewise.compiled import Doubles, Floats, Hashes, Longs
from samewise.learning.papers.committee import (
    Committee,
    FittedCommittee,
    Pace,
    entropy,
    entropy_average,
    entropy_variance,
    hybrid,
    pace_for,
    probability_variance,
)
from samewise.learning.papers.features import STRING_FEATURES
from samewise.learning.papers.rule import WeightedRule
from samewise.learning.protocol import Pairs, Turn

Uncertainty = Callable[[Doubles], Doubles]


MEASURES: dict[str, Uncertainty | None] = {
    "entropy": None,
    "entropy-average": entropy_average,
    "entropy-variance": entropy_variance,
    "probability-variance": probability_variance,
    "hybrid": hybrid,
}


@dataclass(frozen=True)
class RandomSampling:
    pace: Pace | None = None  # by the size of the pool if not given

    def choose(self, turn: Turn) -> Sequence[int]:
        count = _how_many(turn, self.pace or pace_for(len(turn.askable)))
        return [int(place) for place in turn.random.permutation(np.flatnonzero(turn.askable))[:count]]


@dataclass
class UncertaintySampling:
    """Prune the pool by the rule, ask its most and least similar pairs, then the most uncertain ones."""

    measure: Uncertainty | None  # of a committee; None is the entropy of the learner's own scores
    rule: WeightedRule = field(default_factory=WeightedRule)
    pace: Pace | None = None  # by the size of the pool if not given
    random_seed_pool: bool = False  # the paper's baseline for the first questions
    _cached: tuple[Hashes, Floats] | None = field(default=None, init=False, repr=False, compare=False)

    def choose(self, turn: Turn) -> Sequence[int]:
        strings = self._string_features(turn.pairs)
        kept = turn.askable & self.rule.keeps(strings)
        places = np.flatnonzero(kept if kept.any() else turn.askable)
        pace = self.pace or pace_for(len(turn.askable))
        count = _how_many(turn, pace)
        uncertainty = self._uncertainty(turn, strings, places) if len(turn.answered) >= pace.seed else None
        if uncertainty is not None:
            chosen = np.argsort(-uncertainty, kind="stable")[:count]
        elif self.random_seed_pool:
            chosen = turn.random.permutation(len(places))[:count]
        else:
            chosen = self.rule.head_and_tail(strings[places], count)
        return [int(place) for place in places[chosen]]

    def _uncertainty(self, turn: Turn, strings: Floats, places: Longs) -> Doubles | None:
        """Return the uncertainty of the pairs at `places`, or None if no learner can be fitted yet."""
        if self.measure is None:
            probabilities = expit(turn.odds[places].astype(np.float64))
            return None if turn.fitted_learner is None else entropy(probabilities)
        if isinstance(turn.fitted_learner, FittedCommittee) and len(turn.fitted_learner.members) > 1:
            return self.measure(turn.fitted_learner.probabilities(turn.features[places]))
        # Another learner gives the scores, so a committee is fitted only to choose the questions.
        committee = Committee(rule=self.rule, pace=self.pace)
        fitted_learner = committee.fit(strings[turn.answered], turn.labels, strings[turn.askable])
        return None if fitted_learner is None else self.measure(fitted_learner.probabilities(strings[places]))

    def _string_features(self, pairs: Pairs) -> Floats:
        """Return the pool's string features, which are cached until its pairs change."""
        ends = np.stack((pairs.evidence.left, pairs.evidence.right))
        contents = pairs.context.corpus.records.hashes[ends].sum(axis=2)
        if self._cached is None or not np.array_equal(self._cached[0], contents):
            self._cached = contents, STRING_FEATURES.of(pairs)
        return self._cached[1]


def by_measure(name: str) -> UncertaintySampling:
    return UncertaintySampling(MEASURES[name])


def _how_many(turn: Turn, pace: Pace) -> int:
    return pace.seed - len(turn.answered) if len(turn.answered) < pace.seed else pace.batch
