"""Hard rules, which hold whatever the model says.

A rule sees a row only as its *mark*: a hash of its values in the rule's columns, or 0 if any is missing.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from samewise.clustering.thresholds import Targets, Thresholds

RuleKeys = NDArray[
    np.uint64
]  # by row or record, and rule: the never-merge rules, then the always-merge rules

# What else can decide a pair, or be overruled.
MODEL, ANSWER, DUPLICATE_FREE = "the model", "an answer", "a duplicate-free source"
NATIONAL_IDS = "different national ids"


@dataclass(frozen=True)
class Rules:
    never: tuple[str, ...] = ()  # no entity holds two values of any of these columns
    always: tuple[tuple[str, ...], ...] = ()  # rows that agree on all the columns of one share an entity

    def __bool__(self) -> bool:
        return bool(self.never or self.always)

    @property
    def columns(self) -> list[tuple[str, ...]]:
        """By rule."""
        return [*((column,) for column in self.never), *self.always]

    @property
    def names(self) -> list[str]:
        """By rule."""
        return [
            f"{'never' if rule < len(self.never) else 'always'}_merge: {' + '.join(columns)}"
            for rule, columns in enumerate(self.columns)
        ]

    def split(self, rule_keys: RuleKeys) -> tuple[RuleKeys, RuleKeys]:
        """Those of the never-merge rules, and those of the always-merge rules."""
        return rule_keys[:, : len(self.never)], rule_keys[:, len(self.never) :]

    def touching(self, left: RuleKeys, right: RuleKeys) -> tuple[NDArray[np.int16], NDArray[np.int16]]:
        """By pair: the first rule that forbids it, and the first that demands it, or -1. Forbidding wins."""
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
    thresholds: Thresholds = field(default_factory=Thresholds)
    rules: Rules = field(default_factory=Rules)
    targets: Targets = field(default_factory=Targets)
    unlisted: float = 0  # the matches expected among candidates too faint to be listed
