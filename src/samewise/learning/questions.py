"""The default choice of question: the one whose answer is expected to mend the most mistakes."""

import numpy as np

from samewise.blocking.pairs import among, pack, union
from samewise.compiled import Floats
from samewise.learning.protocol import ModelCorrection, Turn
from samewise.model.protocol import probability

SHORTLIST = 300  # pairs whose effect on each other is worked out
DIRECT = 2.0  # the worth of settling the pair itself, beside what it teaches about others
TEMPERATURE = 2.0  # divides the log-odds for the shortlist, so that it reaches past the model's own doubts
STAKE_POWER = 0.75  # under 1, as two large entities are less often one than their best pair suggests
SETTLED_STAKE = 0.2  # the stake of a pair between two entities that an earlier question was about

WINDOW = 20  # how many of the latest answers are judged for whether they still help
LITTLE = 0.002  # they have stopped helping if they changed fewer decisions than this share of the matches


class DefaultStrategy:
    def choose(self, turn: Turn) -> list[int]:
        askable = np.flatnonzero(turn.askable)
        match = probability(turn.odds[askable] / np.float32(TEMPERATURE))
        doubt, stake = match * (1 - match), _stakes(turn)[askable]
        # Drawn in proportion to doubt, so that the shortlist is a fair sample of all that is in doubt.
        luck = turn.random.exponential(size=len(askable))
        short = np.argsort(luck / (doubt**2 * np.sqrt(stake) + 1e-12))[:SHORTLIST]
        odds = turn.odds[askable[short]]
        if not isinstance(turn.fitted_learner, ModelCorrection):
            return [int(askable[short[np.argmin(np.abs(odds))]])]
        covariance = turn.fitted_learner.covariance(turn.features[askable[short]])
        variance = np.maximum(covariance.diagonal(), 0)
        match = probability(odds / np.sqrt(1 + variance * np.float32(np.pi / 8)))
        slope = match * (1 - match)
        stands_for = max((doubt**2).sum() / (doubt[short] ** 2).sum(), 1)
        np.fill_diagonal(covariance, 0)
        # Moving a pair's log-odds by a variance v mends, on average, about v times its slope squared.
        taught = stands_for * (slope**2 @ covariance**2) * slope / (1 + slope * variance)
        settled = DIRECT * stake[short] * np.minimum(match, 1 - match)
        return [int(askable[short[np.argmax(taught + settled)]])]


def _stakes(turn: Turn) -> Floats:
    """Return, by pair, how many pairs of records its answer would settle: a join of entities settles many."""
    evidence = turn.pairs.evidence
    if turn.entities is None:
        return np.ones(evidence.size, np.float32)
    entity, size = turn.entities
    groups = pack(entity[0], entity[1])
    stake = np.where(entity[0] != entity[1], size[0] * size[1], 1) ** STAKE_POWER
    return np.where(among(groups, union(groups[turn.answered])), SETTLED_STAKE, stake).astype(np.float32)


def stopped_helping(before: Floats, now: Floats, matches: int) -> bool:
    """Judge this from the pool's log-odds without the latest answers, and with them."""
    return bool(((before > 0) != (now > 0)).sum() <= LITTLE * matches)
