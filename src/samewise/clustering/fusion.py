"""Which of the rows that are fused into one supplies each value. It sees numbers, never text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]
KEY_BITS = 36  # of a key that are sorted on: plenty within one group, and they leave room for its number
DECIMALS = 6  # sums of shares that are equal but for rounding must tie
# How much a cell says. Each is used only where the group has nothing better.
EMPTY, PLACEHOLDER, UNREADABLE, PARTIAL, WHOLE = range(5)


@dataclass(frozen=True)
class Groups:
    """Rows that lie together, group by group. Within a group, their order breaks the last tie."""

    of: Numbers  # by row: its group, counting up from 0

    @cached_property
    def starts(self) -> Numbers:
        return np.flatnonzero(np.diff(self.of, prepend=-1))

    def leading(self, criteria: Iterable[Numbers]) -> Numbers:
        """By row: whether it is among its group's highest by the first criterion, then by the next..."""
        alive = np.ones(len(self.of), np.bool_)
        for criterion in criteria:
            merit = np.where(alive, criterion, -np.inf)
            alive &= merit == np.maximum.reduceat(merit, self.starts)[self.of]
        return alive

    def best(self, criteria: Iterable[Numbers]) -> Numbers:
        """By group, the first of its leading rows."""
        rows = np.flatnonzero(self.leading(criteria))
        return np.asarray(rows[np.diff(self.of[rows], prepend=-1) > 0])

    def share(self, key: Numbers, voting: Numbers) -> Numbers:
        """By row: the share of its group's voting rows that have its key; 0 if it does not vote."""
        order = np.argsort(
            (self.of.astype(np.uint64) << np.uint64(KEY_BITS)) | (key >> np.uint64(64 - KEY_BITS))
        )
        is_new = (np.diff(key[order], prepend=key[:1]) != 0) | (np.diff(self.of, prepend=-1) != 0)
        value, alike = np.cumsum(is_new), np.empty(len(key))
        alike[order] = np.bincount(value, voting[order])[value]
        return np.asarray(voting * alike / np.maximum(np.bincount(self.of, voting), 1)[self.of])


@dataclass(frozen=True)
class Ballot:
    """One column's cells, by row."""

    key: Numbers  # a 64-bit hash, equal for spellings of one value
    worth: Numbers  # from EMPTY to WHOLE
    support: Numbers  # the share of the group's best cells that have this value
    familiarity: Numbers  # in the whole table: a slip of the finger is rarer than the word that was meant
    neatness: Numbers  # of this spelling, beside the others of its value
    weight: float = 1.0  # in a name or an address, beside the other parts
    is_anchor: bool = False  # rows that do not agree on such a part are about different things


def elect(groups: Groups, parts: Sequence[Ballot], first: Sequence[Numbers], last: Numbers) -> list[Numbers]:
    """For each part, by group, the row that supplies it: the same for all, but where that row has a gap."""
    merits = [
        *first,
        np.sum([part.weight * part.support for part in parts], axis=0).round(DECIMALS),
        *(np.sum([getattr(part, name) for part in parts], axis=0) for name in ("familiarity", "neatness")),
        last,
    ]
    winner = groups.best(merits)
    chosen = [winner] * len(parts)
    for at, part in enumerate(parts if len(parts) > 1 else ()):
        held = chosen[at][groups.of]
        is_fuller = (part.worth > part.worth[held]) & (part.worth[held] < PARTIAL)
        fills = is_fuller & _agrees(groups, parts, chosen)
        donor = groups.best([fills, part.worth, part.support, *merits])
        chosen[at] = np.where(fills[donor], donor, chosen[at])
    return chosen


def _agrees(groups: Groups, parts: Sequence[Ballot], chosen: Sequence[Numbers]) -> Numbers:
    """By row: whether it clashes with nothing chosen so far, and shares an anchor if one is chosen."""
    clashes, shares, is_anchored = (np.zeros(len(groups.of), np.bool_) for _ in range(3))
    for part, rows in zip(parts, chosen, strict=True):
        held = rows[groups.of]
        both = (part.worth >= PARTIAL) & (part.worth[held] >= PARTIAL)
        clashes |= both & (part.key != part.key[held])
        if part.is_anchor:
            shares |= both
            is_anchored |= part.worth[held] >= PARTIAL
    return ~clashes & (shares | ~is_anchored)
