"""Sets of pairs, each packed into one number so that sorting and set operations are quick."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # importing the compiler would slow the start of every command
    from samewise.compiled import Flags, Floats, Ints, Longs

Numbers = NDArray[np.int32]


def components(size: int, left: Numbers, right: Numbers) -> Numbers:
    """Find connected components. Return, for each of `size` nodes, the lowest node of its component."""
    least = np.arange(size, dtype=np.int32)
    relabelled = []
    while len(left):
        low, high = np.minimum(left, right), np.maximum(left, right)
        np.minimum.at(least, high, low)
        while (least[high] != (further := least[least[high]])).any():
            least[high] = further
        relabelled.append(high)
        left, right = least[low], least[high]
        left, right = left[left != right], right[left != right]
    for high in reversed(relabelled):
        least[high] = least[least[high]]
    return least


class Scope(NamedTuple):
    """Which pairs are wanted."""

    source: Ints  # by record
    link: bool  # only pairs across sources
    first_new: int = 0  # only pairs with a record from this one on


def pack(a: Ints | Longs, b: Ints | Longs) -> Longs:
    """Pack each pair into one number, with its lower end first."""
    return np.asarray(np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b))


def unpack(pairs: Longs) -> tuple[Ints, Ints]:
    return (pairs >> 32).astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32)


def union(*sets: Longs) -> Longs:
    """Return the distinct members of all the sets, sorted."""
    pairs = np.concatenate([np.empty(0, np.int64), *sets])
    pairs.sort()
    is_first = np.ones(len(pairs), np.bool_)
    np.not_equal(pairs[1:], pairs[:-1], out=is_first[1:])
    return np.asarray(pairs[is_first])


def among(pairs: Longs, known: Longs) -> Flags:
    """Return which of `pairs` are in the sorted `known`."""
    if not len(known):
        return np.zeros(len(pairs), np.bool_)
    found: Flags = known[np.minimum(np.searchsorted(known, pairs), len(known) - 1)] == pairs
    return found


def best_for_each_record(pairs: Longs, merit: Floats, budget: int) -> Longs:
    """Keep every record's best pair, then every record's second best, and so on up to the budget."""
    if len(pairs) <= budget:
        return pairs
    record, both = np.concatenate(unpack(pairs)), np.tile(merit, 2)
    order = np.lexsort((-both, record))
    rank = np.empty(len(record), np.int64)
    rank[order] = np.arange(len(record)) - np.searchsorted(record[order], record[order])
    return np.sort(pairs[np.lexsort((-merit, rank.reshape(2, -1).min(axis=0)))[:budget]])
