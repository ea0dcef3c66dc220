"""Hard rules, which hold whatever the model says.

A rule sees a row only as its rule key: a hash of its values in the rule's columns, or 0 if any is missing.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from samewise.clustering.thresholds import Targets, Thresholds

# By row or record, and by rule: first the never-merge rules, then the always-merge rules.
RuleKeys = NDArray[np.uint64]

# Besides a rule, what can decide a pair or be overruled, in the words of `Project.conflicts`.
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
    thresholds: Thresholds = field(default_factory=Thresholds)
    rules: Rules = field(default_factory=Rules)
    targets: Targets = field(default_factory=Targets)
    unlisted: float = 0  # the matches expected among candidates too faint to be listed
