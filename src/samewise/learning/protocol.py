"""What every learner and every way of choosing questions is, ours and the papers' alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from samewise.compare.evidence import Evidence
from samewise.compiled import Flags, Floats, Ints, Longs
from samewise.model.protocol import Pass, ScoringContext


@dataclass(frozen=True)
class Pairs:
    """Compared pairs of records, and what the model made of them with no answers."""

    context: ScoringContext
    evidence: Evidence
    odds: Floats
    passes: Sequence[Pass]

    def take(self, which: Flags | Longs | slice) -> "Pairs":
        return Pairs(self.context, self.evidence.take(which), self.odds[which], self.passes)

    def values(self, field: int) -> tuple[list[str], list[str]]:
        """The left and the right values of a field, in normal form; "" is missing."""
        value = self.context.corpus.records.value
        left, right = ([value(at, field) for at in side.tolist()] for side in self.evidence[:2])
        return left, right


class FittedLearner(Protocol):
    def odds(self, features: Floats) -> Floats:
        """Log-odds of a match, for each row."""


class Learner(Protocol):
    """A lesson is never saved. It is fitted again from the answered pairs' features, so fitting is seeded."""

    def features(self, pairs: Pairs) -> Floats:
        """A row for each pair, which depends on that pair alone."""

    def feature_fields(self, pairs: Pairs) -> Ints:
        """For each feature, the field that it describes, or -1."""

    def fit(self, features: Floats, labels: Flags, unlabelled: Floats) -> FittedLearner | None:
        """None if the answers are too few, or all alike, to learn from: the scores then stay as they were."""


@dataclass(frozen=True)
class Turn:
    """The pool of pairs that could be asked about, as it stands before a question."""

    pairs: Pairs
    features: Floats  # the learner's
    odds: Floats  # with the lesson, if there is one
    fitted_learner: FittedLearner | None
    answered: Longs  # places in the pool, in the order answered
    labels: Flags  # of those
    askable: Flags  # neither asked before nor implied by the answers; at least one is
    random: np.random.Generator
    # By side and pair, before any answer: the entity of that record, and its size. None in a link.
    entities: tuple[Ints, Longs] | None = None


class Strategy(Protocol):
    def choose(self, turn: Turn) -> Sequence[int]:
        """Askable places in the pool. All are asked, in order, before the learner is fitted again."""
