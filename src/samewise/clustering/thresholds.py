"""The two thresholds between match, review and distinct, and the targets that they can be chosen by."""

from dataclasses import dataclass

from samewise.errors import SamewiseError

LOW, HIGH = 0.1, 0.9  # the thresholds of a user who states no target
EVEN = 0.5  # the best guess merges from here
HOPELESS = 0.01  # a pair below this, in two entities, is not listed unless it is up for review
FAINTEST = 0.0005  # the lowest that a target can take the review: lower candidates are dropped early on
# Each pair of settings decides the same threshold, so the newer of the two replaces the older.
RIVALS = (("precision", "match_from"), ("recall", "review_from"))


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


@dataclass(frozen=True)
class Targets:
    """What the user asks of the decisions. `clustering.choosing` finds the thresholds that meet it."""

    precision: float | None = None  # of the pairs of rows that the entities hold
    recall: float | None = None  # once the review is done
    review_budget: int | None = None  # pairs
    match_from: float | None = None
    review_from: float | None = None
    error_budget: float | None = None  # false and missed matches together, once the review is done

    def __post_init__(self) -> None:
        for target, threshold in RIVALS:
            if getattr(self, target) is not None and getattr(self, threshold) is not None:
                raise SamewiseError(f"{target} and {threshold} set the same threshold; give only one")

    @property
    def strict(self) -> bool:
        """Whether the best guess might merge what these targets do not allow."""
        return self.precision is not None or self.match_from is not None or (self.review_from or 0) > EVEN
