"""Data fusion: choose, by vote, which of an entity's rows supplies each value. It works on numbers only."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]
KEY_BITS = 36  # how much of a hash is sorted on: plenty within a group, and it leaves room for the group
DECIMALS = 6  # sums of shares that are equal but for rounding must tie
# The quality of a cell, from worst to best. A cell is used only if its group has no better one.
EMPTY, PLACEHOLDER, UNREADABLE, PARTIAL, WHOLE = range(5)


@dataclass(frozen=True)
class Groups:
    """A division of consecutive rows into groups. Within a group, the earlier row wins the last tie."""

    of: Numbers  # by row: its group, counting up from 0

    @cached_property
    def starts(self) -> Numbers:
        return np.flatnonzero(np.diff(self.of, prepend=-1))

    def leading(self, criteria: Iterable[Numbers]) -> Numbers:
        """Return whether each row is among its group's highest. Later criteria break earlier ones' ties."""
        alive = np.ones(len(self.of), np.bool_)
        for criterion in criteria:
            merit = np.where(alive, criterion, -np.inf)
            alive &= merit == np.maximum.reduceat(merit, self.starts)[self.of]
        return alive

    def best(self, criteria: Iterable[Numbers]) -> Numbers:
        """Return the first of each group's leading rows."""
        rows = np.flatnonzero(self.leading(criteria))
        return np.asarray(rows[np.diff(self.of[rows], prepend=-1) > 0])

    def share(self, key: Numbers, voting: Numbers) -> Numbers:
        """Return, for each row, the share of its group's voters that have its key; 0 if it has no vote."""
        order = np.argsort(
            (self.of.astype(np.uint64) << np.uint64(KEY_BITS)) | (key >> np.uint64(64 - KEY_BITS))
        )
        is_new = (np.diff(key[order], prepend=key[:1]) != 0) | (np.diff(self.of, prepend=-1) != 0)
        value, alike = np.cumsum(is_new), np.empty(len(key))
        alike[order] = np.bincount(value, voting[order])[value]
        return np.asarray(voting * alike / np.maximum(np.bincount(self.of, voting), 1)[self.of])


@dataclass(frozen=True)
class Ballot:
    """The votes that one column's cells cast. Each array has one item for each row."""

    key: Numbers  # a 64-bit hash, equal for spellings of one value
    quality: Numbers  # from EMPTY to WHOLE
    support: Numbers  # the share of the group's best cells that have this value
    frequency: Numbers  # log of the count in the whole table: a typo is rarer than the word that was meant
    neatness: Numbers  # how good this spelling is, compared with the others of its value
    weight: float = 1.0  # this part's importance within a name or an address
    is_anchor: bool = False  # a part, such as a street, that rows must share to fill each other's gaps


def elect(groups: Groups, parts: Sequence[Ballot], first: Sequence[Numbers], last: Numbers) -> list[Numbers]:
    """Return, for each part of a name or an address, the row that supplies it in each group.

    One row supplies all the parts, and its gaps are filled from rows that agree with it. The criteria in
    `first` count before the vote, and `last` breaks ties.
    """
    merits = [
        *first,
        np.sum([part.weight * part.support for part in parts], axis=0).round(DECIMALS),
        *(np.sum([getattr(part, name) for part in parts], axis=0) for name in ("frequency", "neatness")),
        last,
    ]
    winner = groups.best(merits)
    chosen = [winner] * len(parts)
    for at, part in enumerate(parts if len(parts) > 1 else ()):
        held = chosen[at][groups.of]
        is_fuller = (part.quality > part.quality[held]) & (part.quality[held] < PARTIAL)
        fills = is_fuller & _agrees(groups, parts, chosen)
        donor = groups.best([fills, part.quality, part.support, *merits])
        chosen[at] = np.where(fills[donor], donor, chosen[at])
    return chosen


def _agrees(groups: Groups, parts: Sequence[Ballot], chosen: Sequence[Numbers]) -> Numbers:
    """Return whether each row contradicts no chosen value, and shares an anchor if one was chosen."""
    clashes, shares, is_anchored = (np.zeros(len(groups.of), np.bool_) for _ in range(3))
    for part, rows in zip(parts, chosen, strict=True):
        held = rows[groups.of]
        both = (part.quality >= PARTIAL) & (part.quality[held] >= PARTIAL)
        clashes |= both & (part.key != part.key[held])
        if part.is_anchor:
            shares |= both
            is_anchored |= part.quality[held] >= PARTIAL
    return ~clashes & (shares | ~is_anchored)
