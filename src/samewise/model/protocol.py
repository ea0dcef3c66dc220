"""The interface of a model: a series of passes, each fitted to the scores of the pass before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from samewise.compare.evidence import Corpus, Evidence
from samewise.compiled import Doubles, Floats, Ints
from samewise.model.graph import Graph, GraphChange
from samewise.model.probabilities import UProbabilities


class Survey(NamedTuple):
    """The graphs of the first records of a table, which are a random sample of it."""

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
    # Given when a pass is fitted on a sample of the pairs, which shows no record's partners in full.
    survey: Survey | None = None


class ScoresPairs(Protocol):
    def score(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        """Return each pair's log-odds of a match, given those of the previous pass."""


class Pass(ScoresPairs, Protocol):
    """One fitted step of scoring. A pair's score depends on other pairs only through the pass's graphs.

    A model's passes are named tuples of arrays, numbers and other such tuples, so they save without pickle.
    """

    @property
    def taught(self) -> bool:
        """Whether this pass was fitted to answers."""

    @property
    def trust(self) -> float:
        """The share of its log-odds that this pass reports. Entities are formed from the full log-odds."""

    def untaught(self) -> "Pass":
        """Return this pass as it should score when no taught pass follows it."""

    def with_graphs(self, change: GraphChange) -> "Pass":
        """Return this pass with `change` applied to its per-record graphs, or unchanged if it reads none."""


class Model(Protocol):
    passes: int
    pass_type: type[Pass]

    def fit(self, step: int, context: ScoringContext, evidence: Evidence, before: Floats) -> Pass:
        """Fit a pass. `before` holds the previous pass's log-odds, which at step 0 are all zero."""


def score(passes: Sequence[ScoresPairs], context: ScoringContext, evidence: Evidence) -> Floats:
    """Return the pairs' log-odds after all of the passes."""
    odds = np.zeros(evidence.size, np.float32)
    for fitted in passes:
        odds = fitted.score(context, evidence, odds)
    return odds


def trust_of(passes: Sequence[Pass]) -> float:
    """Return the share of the full log-odds that these passes report."""
    return min((fitted.trust for fitted in passes), default=1.0)


def untaught(passes: Sequence[Pass]) -> list[Pass]:
    """Return the passes as they score when no answers correct them. Taught passes need no such caution."""
    if any(fitted.taught for fitted in passes):
        return list(passes)
    return [fitted.untaught() for fitted in passes]


def probability(odds: Floats | Doubles) -> Floats:
    return np.asarray(1 / (1 + np.exp(np.clip(-odds, -30, 30))), np.float32)
