"""The random draws that every family needs, from one seed."""

import math
from collections.abc import Mapping, Sequence
from random import Random
from string import ascii_uppercase, digits
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Dice(Random):
    situation: str | None = None  # one that this data set must have

    def has(self, situation: str, rate: float) -> bool:
        """Return whether the data set has this situation: by chance, or because it was asked for."""
        return self.chance(rate) or situation == self.situation

    def numpy(self) -> np.random.Generator:
        return np.random.default_rng(self.getrandbits(64))

    def chance(self, rate: float) -> bool:
        return self.random() < rate

    def spread(self, low: float, high: float) -> float:
        """A log-uniform number."""
        return low * math.pow(high / low, self.random())

    def rate(self, how_often: float, low: float, high: float) -> float:
        """The rate of a habit that only some data sets or sources have: else 0."""
        return self.spread(low, high) if self.chance(how_often) else 0.0

    def skewed(self, options: Sequence[T], head: float = 3.0) -> T:
        """A Zipf draw: the smaller the head, the more the first options dominate."""
        size = len(options)
        return options[int(head * math.pow(1 + size / head, self.random()) - head) % size]

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def some(self, rates: Mapping[str, float]) -> list[str]:
        """Keep each name at its rate, all tilted together so that very few and very many both occur."""
        tilt = self.spread(0.3, 3)
        return [name for name, rate in rates.items() if self.chance(rate**tilt)]

    def run(self, mean: float, most: int = 40) -> int:
        """A count with a long tail, often 0."""
        return min(int(self.expovariate(math.log1p(1 / mean))), most) if mean else 0

    def fill(self, pattern: str) -> str:
        """Put a digit for each # and a capital for each ?."""
        pools = {"#": digits, "?": ascii_uppercase}
        return "".join([self.choice(pools[mark]) if mark in pools else mark for mark in pattern])
