"""Match, review or distinct."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.errors import SamewiseError

DECISIONS = ("distinct", "review", "match")
LOW, HIGH = 0.1, 0.9  # the thresholds of a user who states no need
EVEN = 0.5  # the best guess merges from here
HOPELESS = 0.01  # a pair below this, in two entities, is not listed unless it is up for review
FAINTEST = 0.0005  # the lowest that a need can take the review: fainter candidates are dropped early on


@dataclass(frozen=True)
class Thresholds:
    review_from: float = LOW
    match_from: float = HIGH
    strict: bool = False  # the entities hold only the matches, not the best guess

    def __post_init__(self) -> None:
        if not EVEN <= self.match_from <= 1:
            raise SamewiseError(f"match_from must be from {EVEN} to 1, not {self.match_from}")
        if not 0 <= self.review_from <= self.match_from:
            raise SamewiseError(
                f"review_from must be from 0 to match_from ({self.match_from}), not {self.review_from}"
            )

    def decide(self, score: NDArray[np.floating]) -> pl.Series:
        """For pairs that stand alone, with no entities to consider."""
        return named(score >= np.float32(self.match_from), score >= np.float32(self.review_from))


def named(match: NDArray[np.bool_], review: NDArray[np.bool_]) -> pl.Series:
    return pl.Series("decision", DECISIONS).gather(np.where(match, 2, review).astype(np.uint32))


# Each pair sets the same threshold, so the newer of the two replaces the older.
RIVALS = (("precision", "match_from"), ("recall", "review_from"))


@dataclass(frozen=True)
class Targets:
    precision: float | None = None  # of the pairs of rows that the entities hold
    recall: float | None = None  # once the review is done
    review_budget: int | None = None  # pairs
    match_from: float | None = None
    review_from: float | None = None
    error_budget: float | None = None  # false and missed matches together, once the review is done

    def __post_init__(self) -> None:
        for need, threshold in RIVALS:
            if getattr(self, need) is not None and getattr(self, threshold) is not None:
                raise SamewiseError(f"{need} and {threshold} set the same threshold; give only one")

    @property
    def strict(self) -> bool:
        """Whether the best guess might merge what these needs do not allow."""
        return self.precision is not None or self.match_from is not None or (self.review_from or 0) > EVEN
