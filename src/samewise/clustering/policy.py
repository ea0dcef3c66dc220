"""What decides pairs besides their scores: the two thresholds, the user's targets, and hard rules."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from samewise.errors import SamewiseError

LOW, HIGH = 0.1, 0.9  # the thresholds of a user who states no target
EVEN = 0.5  # the best guess merges from here
HOPELESS = 0.01  # a pair below this, in two entities, is not listed unless it is up for review
FAINTEST = 0.0005  # the lowest that a target can take the review: lower candidates are dropped early on
# Each pair of settings decides the same threshold, so the newer of the two replaces the older.
RIVALS = (("precision", "match_from"), ("recall", "review_from"))

# By row or record, and by rule: first the never-merge rules, then the always-merge rules.
RuleKeys = NDArray[np.uint64]

# Besides a rule, what can decide a pair or be overruled, in the words of `Project.conflicts`.
MODEL, ANSWER, DUPLICATE_FREE = "the model", "an answer", "a duplicate-free source"
NATIONAL_IDS = "different national ids"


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


@dataclass(frozen=True)
class Rules:
    """Hard rules, which hold whatever the model says.

    A rule sees a row only as its rule key: a hash of its values in the rule's columns, or 0 if one is empty.
    """

    never: tuple[str, ...] = ()  # no entity holds two values of any of these columns
    always: tuple[tuple[str, ...], ...] = ()  # rows that agree on all the columns of one share an entity

    def __bool__(self) -> bool:
        return bool(self.never or self.always)

    @property
    def columns(self) -> list[tuple[str, ...]]:
        """Each rule's columns."""
        return [*((column,) for column in self.never), *self.always]

    @property
    def names(self) -> list[str]:
        """Each rule as the user would write it."""
        return [
            f"{'never' if rule < len(self.never) else 'always'}_merge: {' + '.join(columns)}"
            for rule, columns in enumerate(self.columns)
        ]

    def split(self, rule_keys: RuleKeys) -> tuple[RuleKeys, RuleKeys]:
        """Return the keys of the never-merge rules, and those of the always-merge rules."""
        return rule_keys[:, : len(self.never)], rule_keys[:, len(self.never) :]

    def touching(self, left: RuleKeys, right: RuleKeys) -> tuple[NDArray[np.int16], NDArray[np.int16]]:
        """Return for each pair the first rule that forbids it and the first that demands it, or -1."""
        forbids, demands = np.full((2, len(left)), -1, np.int16)
        for rule in reversed(range(left.shape[1])):
            known, equal = (left[:, rule] != 0) & (right[:, rule] != 0), left[:, rule] == right[:, rule]
            if rule < len(self.never):
                forbids[known & ~equal] = rule
            else:
                demands[known & equal] = rule
        return forbids, demands


@dataclass(frozen=True)
class DecisionPolicy:
    """How a run's pairs were decided. It is saved with the results."""

    thresholds: Thresholds = field(default_factory=Thresholds)
    rules: Rules = field(default_factory=Rules)
    targets: Targets = field(default_factory=Targets)
    unlisted: float = 0  # the matches expected among candidates that score too low to be listed
