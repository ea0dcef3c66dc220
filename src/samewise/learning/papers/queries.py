"""The active-learning paper's ways of choosing questions, and chance as the floor."""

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
from samewise.learning.papers.rule import WeightedRule
from samewise.learning.papers.string_features import STRING_FEATURES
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
    """Prune by the rule, ask its head and tail, and from then on ask what is least certain."""

    measure: Uncertainty | None  # of a committee; None is the entropy of the learner's own scores
    rule: WeightedRule = field(default_factory=WeightedRule)
    pace: Pace | None = None  # by the size of the pool if not given
    random_seed_pool: bool = False  # what the paper compares its head and tail with
    _known: tuple[Hashes, Floats] | None = field(default=None, init=False, repr=False, compare=False)

    def choose(self, turn: Turn) -> Sequence[int]:
        strings = self._string_features(turn.pairs)
        kept = turn.askable & self.rule.keeps(strings)
        places = np.flatnonzero(kept if kept.any() else turn.askable)
        pace = self.pace or pace_for(len(turn.askable))
        count = _how_many(turn, pace)
        doubt = self._doubt(turn, strings, places) if len(turn.answered) >= pace.seed else None
        if doubt is not None:
            chosen = np.argsort(-doubt, kind="stable")[:count]
        elif self.random_seed_pool:
            chosen = turn.random.permutation(len(places))[:count]
        else:
            chosen = self.rule.head_and_tail(strings[places], count)
        return [int(place) for place in places[chosen]]

    def _doubt(self, turn: Turn, strings: Floats, places: Longs) -> Doubles | None:
        """None while the answers have taught nothing."""
        if self.measure is None:
            chances = expit(turn.odds[places].astype(np.float64))
            return None if turn.fitted_learner is None else entropy(chances)
        if isinstance(turn.fitted_learner, FittedCommittee) and len(turn.fitted_learner.members) > 1:
            return self.measure(turn.fitted_learner.chances(turn.features[places]))
        # Another learner gives the scores, so a committee sits only to choose the questions.
        committee = Committee(rule=self.rule, pace=self.pace)
        fitted_learner = committee.fit(strings[turn.answered], turn.labels, strings[turn.askable])
        return None if fitted_learner is None else self.measure(fitted_learner.chances(strings[places]))

    def _string_features(self, pairs: Pairs) -> Floats:
        """Kept from turn to turn, for as long as the pool holds the same pairs."""
        ends = np.stack((pairs.evidence.left, pairs.evidence.right))
        contents = pairs.context.corpus.records.hashes[ends].sum(axis=2)
        if self._known is None or not np.array_equal(self._known[0], contents):
            self._known = contents, STRING_FEATURES.of(pairs)
        return self._known[1]


def by_measure(name: str) -> UncertaintySampling:
    return UncertaintySampling(MEASURES[name])


def _how_many(turn: Turn, pace: Pace) -> int:
    return pace.seed - len(turn.answered) if len(turn.answered) < pace.seed else pace.batch
