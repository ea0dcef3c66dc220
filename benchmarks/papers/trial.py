"""One run of the active-learning paper's loop, with the training labels as the answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from sklearn.metrics import precision_recall_curve

from benchmarks.papers.splits import Splits
from samewise.learning.papers.committee import Committee, forest_alone
from samewise.learning.papers.metrics import f1_score
from samewise.learning.papers.queries import MEASURES, RandomSampling, UncertaintySampling
from samewise.learning.papers.rule import WeightedRule
from samewise.learning.papers.stop_rule import MOST_ROUNDS, ValidationStop
from samewise.learning.protocol import FittedLearner, Turn


@dataclass(frozen=True)
class Outcome:
    f1: float  # on test, of the classifier that validation chose
    labels: int  # that this classifier was fitted on
    asked: int  # before the rule stopped


@dataclass(frozen=True)
class Trial:
    splits: Splits
    kept: int | None  # training pairs left by pruning; None for no pruning
    strategy: str = "hybrid"
    random_seed_pool: bool = False
    seed: int = 0

    def outcome(self) -> Outcome:
        stop, asked = self.stop_rule(), 0
        for fitted_learner, asked in self.rounds():
            stop.observe(fitted_learner, asked)
            if stop.done:
                break
        best = stop.best
        return (
            Outcome(self.test(best.fitted_learner), best.answers, asked)
            if best
            else Outcome(0.0, asked, asked)
        )

    def curve(self) -> list[dict[str, float]]:
        """Test F1 after each round, of the committee's mean vote, which uses no validation label."""
        rounds = islice(self.rounds(), MOST_ROUNDS + 1)
        return [
            {"labels": asked, "f1": round(self.test(fitted_learner), 4)}
            for fitted_learner, asked in rounds
            if fitted_learner
        ]

    def validation_history(self) -> list[float]:
        stop = self.stop_rule()
        for fitted_learner, asked in islice(self.rounds(), MOST_ROUNDS + 1):
            stop.observe(fitted_learner, asked)
        return stop.history

    def test(self, fitted_learner: FittedLearner) -> float:
        splits = self.splits
        return f1_score(fitted_learner.odds(splits.features[splits.test]) > 0, splits.labels[splits.test])

    def stop_rule(self) -> ValidationStop:
        """Its floor is the best F1 that the weighted rule alone reaches on validation."""
        features, labels = self.splits.features[self.splits.valid], self.splits.labels[self.splits.valid]
        precision, recall, _ = precision_recall_curve(labels, WeightedRule().similarity(features))
        floor = np.max(2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny))
        return ValidationStop(features, labels, float(floor))

    def rounds(self) -> Iterator[tuple[FittedLearner | None, int]]:
        """Each round's lesson and the number of answers so far, until the pool is spent."""
        train = self.splits.train
        similarity = WeightedRule().similarity(self.splits.features[train])
        rule = WeightedRule(float(np.sort(similarity)[-self.kept]) if self.kept else 0.0)
        pool = train[rule.keeps(self.splits.features[train])]
        pairs, features, truth = (
            self.splits.pairs.take(pool),
            self.splits.features[pool],
            self.splits.labels[pool],
        )
        learner = replace(forest_alone() if self.strategy == "entropy" else Committee(), rule=rule)
        strategy = (
            RandomSampling()
            if self.strategy == "random"
            else UncertaintySampling(MEASURES[self.strategy], rule, random_seed_pool=self.random_seed_pool)
        )
        random, askable = np.random.default_rng(self.seed), np.ones(len(pool), np.bool_)
        answered, fitted_learner = np.empty(0, np.int64), None
        while askable.any():
            # Only plain entropy reads the scores, and a committee's take a fifth of a round.
            odds = (
                fitted_learner.odds(features) if fitted_learner and self.strategy == "entropy" else pairs.odds
            )
            turn = Turn(pairs, features, odds, fitted_learner, answered, truth[answered], askable, random)
            answered = np.append(answered, strategy.choose(turn))
            askable[answered] = False
            fitted_learner = learner.fit(features[answered], truth[answered], features[askable])
            yield fitted_learner, len(answered)
