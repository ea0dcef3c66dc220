"""What every model is: a series of passes, each fitted to the scores of the one before."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from samewise.compare.evidence import Corpus, Evidence
from samewise.compiled import Doubles, Floats, Ints
from samewise.model.graph import Graph
from samewise.model.probabilities import UProbabilities


class Survey(NamedTuple):
    """The partners of a random sample of the records, which are the first."""

    odds: Graph
    cosines: Graph
    source: Ints  # by record of the sample


@dataclass(frozen=True)
class ScoringContext:
    """What is known of the tables before any pair is scored."""

    corpus: Corpus
    u_probabilities: UProbabilities
    crowding: Floats  # empty unless tables with titles are being linked
    link: bool
    survey: Survey | None = (
        None  # for fitting on a sample of the pairs, which shows no record's partners in full
    )


class Pass(Protocol):
    """A named tuple of arrays, numbers and other such tuples, so that it can be saved without pickle."""

    def score(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        """Log-odds of a match. For records that it was fitted on, a pair's score ignores the other pairs."""


class Model(Protocol):
    passes: int
    pass_type: type[Pass]

    def fit(self, step: int, context: ScoringContext, evidence: Evidence, before: Floats) -> Pass:
        """`before` holds the last pass's log-odds; at step 0 it is all zeros."""


def score(passes: Sequence[Pass], context: ScoringContext, evidence: Evidence) -> Floats:
    odds = np.zeros(evidence.size, np.float32)
    for fitted in passes:
        odds = fitted.score(context, evidence, odds)
    return odds


def probability(odds: Floats | Doubles) -> Floats:
    return np.asarray(1 / (1 + np.exp(np.clip(-odds, -30, 30))), np.float32)
