"""The paper's query strategy: a random start, then the pairs on both sides of both thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
from scipy.special import logit

from samewise.clustering.policy import HIGH, LOW
from samewise.learning.protocol import Turn

RANDOM_FIRST = 20  # the paper's 2,000 would take the whole of most budgets
EACH_SIDE = 25  # the paper's; with few answers a round is smaller, and adds at most half as many again


@dataclass(frozen=True)
class AroundThresholds:
    random_first: int = RANDOM_FIRST
    each_side: int = EACH_SIDE

    def choose(self, turn: Turn) -> Sequence[int]:
        """Take pairs from the four sides in turn, nearest first, so that a shortened round stays balanced."""
        askable, answered = np.flatnonzero(turn.askable), len(turn.answered)
        if answered < self.random_first:
            return [int(place) for place in turn.random.permutation(askable)[: self.random_first - answered]]
        by_score = askable[np.argsort(turn.odds[askable], kind="stable")]
        distinct, review, match = np.split(by_score, np.searchsorted(turn.odds[by_score], logit([LOW, HIGH])))
        count = min(self.each_side, max(answered // 8, 1))
        sides = (side[:count].tolist() for side in (review[::-1], review, match, distinct[::-1]))
        return [place for place in dict.fromkeys(chain(*zip_longest(*sides))) if place is not None]
