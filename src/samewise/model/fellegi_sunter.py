"""Fellegi and Sunter's model: fields are independent, and EM finds how matches agree."""

import math
from typing import NamedTuple

import numpy as np

from samewise.compare.evidence import Evidence
from samewise.compiled import Floats, in_batches
from samewise.model.graph import GraphChange
from samewise.model.probabilities import m_probabilities, tally_levels, weigh
from samewise.model.protocol import Pass, ScoringContext, probability

MOST_STEPS = 25
SETTLED = 0.01  # the change in a log rate below which EM stops
FIRST_GUESS = 0.2  # matches a record, before any is seen


class Weighting(NamedTuple):
    log_m: Floats  # by field and level, the log of how often matches agree so
    prior: float  # log-odds that a random pair is a match

    def weights(self, context: ScoringContext, evidence: Evidence) -> Floats:
        out = np.empty(evidence.level.shape, np.float32)
        weigh(evidence, context.corpus.frequencies, context.u_probabilities, self.log_m, out)
        return out

    def score(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        parts = in_batches(
            lambda at: self.weights(context, evidence.take(at)).sum(axis=1), evidence.size, 1 << 16
        )
        return np.asarray(np.concatenate(parts) + np.float32(self.prior))

    @property
    def taught(self) -> bool:
        return False

    @property
    def trust(self) -> float:
        return 1.0

    def untaught(self) -> "Weighting":
        return self

    def with_graphs(self, change: GraphChange) -> "Weighting":
        return self


def first_weighting(context: ScoringContext) -> Weighting:
    return Weighting(
        m_probabilities(context.corpus), _prior(context, FIRST_GUESS * context.corpus.counts.records)
    )


def fit_weighting(context: ScoringContext, evidence: Evidence, match: Floats) -> Weighting:
    """Do the M step of EM. The prior is over all pairs, since those that are no candidates are no matches."""
    log_m = m_probabilities(context.corpus, tally_levels(evidence, match))
    return Weighting(log_m, _prior(context, float(match.sum(dtype=np.float64))))


def _prior(context: ScoringContext, matches: float) -> float:
    return math.log((matches + 0.5) / (max(context.u_probabilities.pairs - matches, 0) + 1))


class FellegiSunter:
    passes = 3
    pass_type: type[Pass] = Weighting

    def fit(self, step: int, context: ScoringContext, evidence: Evidence, before: Floats) -> Weighting:
        if step == 0:
            return first_weighting(context)
        fitted = fit_weighting(context, evidence, probability(before))
        for _ in range(MOST_STEPS):
            last, fitted = (
                fitted,
                fit_weighting(context, evidence, probability(fitted.score(context, evidence, before))),
            )
            if np.abs(fitted.log_m - last.log_m).max() < SETTLED:
                break
        return fitted
