"""The runs of the two-thresholds paper's Table 1."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.papers.patient_pairs import Study
from samewise.clustering.decisions import decide, in_words
from samewise.clustering.policy import Thresholds
from samewise.compiled import Flags, Floats, Longs
from samewise.learning.named import learner_named
from samewise.learning.papers.two_thresholds.sampling import AroundThresholds
from samewise.learning.protocol import FittedLearner, Turn
from samewise.model.protocol import probability

SCORERS = ("deterministic", "fuzzy", "probabilistic")
SIZES = (2000, 4000, 6000, 8000, 10_000)
CYCLES = 25


class Outcome(NamedTuple):
    labels: int
    recall: float
    precision: float
    false_matches: int
    missed_matches: int  # called distinct; one that is left for review is not missed
    review: int


def outcome(labels: int, decision: pl.Series, truth: Flags) -> Outcome:
    match, review, distinct = ((decision == name).to_numpy() for name in ("match", "review", "distinct"))
    found, counts = (match & truth).sum(), (match & ~truth, distinct & truth, review)
    return Outcome(labels, found / truth.sum(), found / max(match.sum(), 1), *(int(n.sum()) for n in counts))


@dataclass(frozen=True)
class Runs:
    """One scorer on one data set. A run's number seeds both its sample and its swarm."""

    study: Study
    scorer: str
    cache: Path | None

    def baseline(self) -> Outcome:
        """The paper's analyst set these thresholds by hand. Here the training labels stand in."""
        everything = np.arange(len(self.study.train.labels))
        return self._test(self._fit(everything, run=0, iterations=0), 0)

    def random(self, size: int, run: int) -> Outcome:
        def work() -> Outcome:
            chosen = np.random.default_rng([size, run]).permutation(len(self.study.train.labels))[:size]
            return self._test(self._fit(chosen, run), len(chosen))

        return self._kept(f"{size}-{run}", work)

    def active(self, run: int) -> Outcome:
        def work() -> Outcome:
            train, features = self.study.train, self._features[0]
            strategy, random = AroundThresholds(random_first=SIZES[0]), np.random.default_rng(run)
            answered, askable, fitted_learner = np.empty(0, np.int64), np.ones(len(features), np.bool_), None
            for _ in range(1 + CYCLES):
                odds = fitted_learner.odds(features) if fitted_learner else train.pairs.odds
                turn = Turn(
                    train.pairs,
                    features,
                    odds,
                    fitted_learner,
                    answered,
                    train.labels[answered],
                    askable,
                    random,
                )
                answered = np.append(answered, strategy.choose(turn))
                askable[answered] = False
                fitted_learner = self._fit(answered, run)
            return self._test(fitted_learner, len(answered))

        return self._kept(f"active-{run}", work)

    @cached_property
    def _features(self) -> list[Floats]:
        return [
            learner_named(self.scorer).features(each.pairs) for each in (self.study.train, self.study.test)
        ]

    def _fit(self, chosen: Longs, run: int, **settings: int) -> FittedLearner:
        learner, features = replace(learner_named(self.scorer), seed=run, **settings), self._features[0]
        return learner.fit(features[chosen], self.study.train.labels[chosen], features[:0])

    def _test(self, fitted_learner: FittedLearner, labels: int) -> Outcome:
        decision = in_words(decide(probability(fitted_learner.odds(self._features[1])), Thresholds()))
        return outcome(labels, decision, self.study.test.labels)

    def _kept(self, name: str, work: Callable[[], Outcome]) -> Outcome:
        if self.cache is None:
            return work()
        path = self.cache / f"{self.study.name}-{self.study.seed}-{self.scorer}-{name}.json"
        if not path.exists():
            path.write_text(json.dumps(work()))
        return Outcome(*json.loads(path.read_text()))
