"""The protocols of learners and of strategies for choosing questions, ours and the papers' alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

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
        """Return the left and the right values of a field, in normal form; "" is missing."""
        value = self.context.corpus.records.value
        left, right = ([value(at, field) for at in side.tolist()] for side in self.evidence[:2])
        return left, right


class FittedLearner(Protocol):
    def odds(self, features: Floats) -> Floats:
        """Return the log-odds of a match for each row of features."""


@runtime_checkable
class ModelCorrection(FittedLearner, Protocol):
    """A fitted learner that corrects the model's scores, rather than replacing them."""

    def covariance(self, features: Floats) -> Floats:
        """Return the posterior covariance of these pairs' log-odds."""

    def cautious(self) -> "ModelCorrection":
        """Return it as it should score the results, where a few answers must not move other pairs far."""

    def prior(self, odds: Floats) -> Floats:
        """Return the log-odds that it would correct, given the model's."""

    def may_unsettle(self, odds: Floats) -> Flags:
        """Return, from the model's log-odds alone, whether its correction may leave a pair in any doubt."""


class Learner(Protocol):
    """Fitting must be seeded: a fitted learner is never saved, but fitted again from the same examples."""

    def features(self, pairs: Pairs) -> Floats:
        """Return a row for each pair, which depends on that pair alone."""

    def feature_fields(self, pairs: Pairs) -> Ints:
        """Return, for each feature, the field that it describes, or -1."""

    def fit(self, features: Floats, labels: Flags, unlabelled: Floats) -> FittedLearner | None:
        """Fit to the answers. Return None if they are too few or all alike, and the scores then stay."""


@dataclass(frozen=True)
class Turn:
    """The pool of pairs that could be asked about, as it stands before a question."""

    pairs: Pairs
    features: Floats  # the learner's
    odds: Floats  # the fitted learner's, if there is one
    fitted_learner: FittedLearner | None
    answered: Longs  # places in the pool, in the order answered
    labels: Flags  # of those
    askable: Flags  # neither asked before nor implied by the answers; at least one is
    random: np.random.Generator
    # By side and pair, before any answer: the entity of that record, and its size. None in a link.
    entities: tuple[Ints, Longs] | None = None


class Strategy(Protocol):
    def choose(self, turn: Turn) -> Sequence[int]:
        """Return askable places in the pool. All are asked, in order, before the learner is fitted again."""
