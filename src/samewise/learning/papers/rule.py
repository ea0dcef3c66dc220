"""The active-learning paper's weighted rule, which prunes the pool and picks the first questions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samewise.compiled import Flags, Floats, Longs
from samewise.errors import SamewiseError

THRESHOLD = 0.25  # the paper gives none; higher drops more hopeless pairs, and more badly written matches


@dataclass(frozen=True)
class WeightedRule:
    threshold: float = THRESHOLD
    weights: Sequence[float] | None = None  # one for each string feature; equal if not given

    def similarity(self, features: Floats) -> Floats:
        if self.weights is not None and (len(self.weights) != features.shape[1] or sum(self.weights) <= 0):
            raise SamewiseError(f"weights must be {features.shape[1]} numbers with a positive sum.")
        return np.asarray(np.average(features, axis=1, weights=self.weights), np.float32)

    def keeps(self, features: Floats) -> Flags:
        return self.similarity(features) >= self.threshold

    def head_and_tail(self, features: Floats, count: int) -> Longs:
        """Alternate the most and the least similar rows, so that even the first few hold both kinds."""
        order = np.argsort(-self.similarity(features), kind="stable")
        return np.column_stack((order, order[::-1])).ravel()[: min(count, len(order))]
