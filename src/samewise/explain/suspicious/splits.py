"""Each piece's rift: the way to part it in two that has the least holding the two sides together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from samewise.clustering.constraints import Answer, Constraints
from samewise.compiled import Doubles, Flags, Floats, Ints, Longs

# A larger entity is examined in pieces of about this many records, so that the work grows only with the rows.
PIECE = 40
VOUCHED_KEPT = 8  # records that stand for all that the answers have joined
BATCH_PAIRS = 50_000  # enough to hide Python, and few enough to stay in cache


class Pieces(NamedTuple):
    """Pieces of one size, by piece and member. A member is a record, which may stand for identical rows."""

    row: Longs  # the first of those rows
    rows: Longs  # how many there are
    vouched: Longs  # members that share a number were said to be the same


def cut_into_pieces(entity: Longs, record: Ints, answers: Sequence[Answer]) -> Iterator[Pieces]:
    """`entity` and `record` are by row. An entity of one record has nothing to compare, and is left out."""
    _, row, member, rows = np.unique(
        entity << 32 | record, return_index=True, return_inverse=True, return_counts=True
    )
    inside = (answer for answer in answers if entity[answer.left] == entity[answer.right])
    constraints = Constraints((int(member[left]), int(member[right]), same) for left, right, same in inside)
    vouched = constraints.leaders(np.arange(len(row)))
    order = np.argsort(vouched, kind="stable")  # it keeps entities together, since a leader is a member
    order = order[_turns(vouched[order])[0] < VOUCHED_KEPT]

    turn, size = _turns(entity[row[order]])
    # Members that were vouched for go wherever the first of them goes.
    piece = (turn - _turns(vouched[order])[0]) * -(-size // PIECE) // size
    turn, size = _turns(entity[row[order]] << 32 | piece)
    for members in np.unique(size[size > 1]).tolist():
        table = order[size == members].reshape(-1, members)
        step = max(BATCH_PAIRS // members**2, 1)
        for batch in np.split(table, range(step, len(table), step)):
            yield Pieces(row[batch], rows[batch], vouched[batch])


def _turns(keys: Longs) -> tuple[Longs, Longs]:
    """For each key, its place in its run of equal keys, and the run's length."""
    starts = np.flatnonzero(np.diff(keys, prepend=keys[0] - 1))
    lengths = np.diff(starts, append=len(keys))
    return np.arange(len(keys)) - np.repeat(starts, lengths), np.repeat(lengths, lengths)


class Bonds(NamedTuple):
    """By piece and two members."""

    compared: Flags
    odds: Floats  # the model's log-odds; 0 if not compared
    weights: Floats  # and by field: Fellegi and Sunter's weight; -inf if a value is missing
    filled: Flags  # by piece, one member and field


class WeakestSplits(NamedTuple):
    """By piece."""

    doubt: Doubles  # in nats; -inf if the answers allow no rift
    odds: Doubles  # the mean across the rift
    weights: Floats  # by field, the best across the rift; 0 if one side has no value
    odd_row: Longs
    odd_rows: Longs  # on its side
    odd_filled: Flags  # by field: whether the odd row has a value
    usual_row: Longs  # by field: the most typical row on the other side that has a value


def find_rifts(pieces: Pieces, bonds: Bonds, prior: float) -> WeakestSplits:
    count, members = pieces.row.shape
    doubt, odds = np.full(count, -np.inf), np.zeros(count)
    side, weights = np.zeros((count, members), np.bool_), np.zeros((count, bonds.filled.shape[2]), np.float32)
    bound = pieces.vouched[:, :, None] == pieces.vouched[:, None]
    for group in _groups(bonds, bound):
        outside = ~group.members
        pairs = (group.pairs * outside).sum(axis=1)
        mean = (group.odds * outside).sum(axis=1) / np.maximum(pairs, 1)
        best = np.where(outside[..., None], group.weights, -np.inf).max(axis=1)
        best[best == -np.inf] = 0
        witnesses = np.minimum(
            *((bonds.filled & part[..., None]).sum(axis=1) for part in (group.members, outside))
        )
        # Three signs. A clash that several rows repeat on both sides is no slip of the pen. The sides'
        # values, pooled, may still share too little. And the model may think poorly of the pairs.
        found = (np.maximum(-best, 0) * np.sqrt(witnesses)).sum(axis=1) - (best.sum(axis=1) + prior) - mean
        worse = (found > doubt) & (pairs > 0) & ~(group.bound & outside).any(axis=1)
        doubt[worse], odds[worse], weights[worse] = found[worse], mean[worse], best[worse]
        side[worse] = group.members[worse]
    return WeakestSplits(doubt, odds, weights, *_witnesses(pieces, bonds, side, weights))


class _Group(NamedTuple):
    """For each piece, some of its members taken as one, against each single member."""

    members: Flags
    bound: Flags
    pairs: Longs
    odds: Doubles  # summed
    weights: Floats  # the best


def _groups(bonds: Bonds, bound: Flags) -> Iterator[_Group]:
    """Each member alone, then each group that average linkage forms, starting with what was vouched for."""
    count, size = bound.shape[:2]
    piece, apart = np.arange(count), ~np.eye(size, dtype=np.bool_)
    members = np.tile(~apart, (count, 1, 1))
    groups = _Group(
        members, bound.copy(), bonds.compared.astype(np.int64), bonds.odds.astype(float), bonds.weights.copy()
    )
    for member in range(size if size > 2 else 1):
        yield _Group._make(part[:, member] for part in groups)
    # Two groups with no compared pair join last.
    total, pairs, open_ = groups.odds + 1e9 * bound, groups.pairs.copy(), np.tile(apart, (count, 1, 1))
    for _ in range(size - 2):
        mean = np.where(open_, (total - 1e3 * (pairs == 0)) / np.maximum(pairs, 1), -np.inf)
        kept, gone = np.divmod(mean.reshape(count, -1).argmax(axis=1), size)
        for sums in (total, pairs):
            sums[piece, kept] += sums[piece, gone]
            sums[piece, :, kept] += sums[piece, :, gone]
        open_[piece, gone] = open_[piece, :, gone] = False
        for sums in (groups.pairs, groups.odds):
            sums[piece, kept] += sums[piece, gone]
        for bests in (groups.members, groups.bound, groups.weights):
            bests[piece, kept] = np.maximum(bests[piece, kept], bests[piece, gone])
        yield _Group._make(part[piece, kept] for part in groups)


def _witnesses(
    pieces: Pieces, bonds: Bonds, side: Flags, weights: Floats
) -> tuple[Longs, Longs, Flags, Longs]:
    """The odd side is the one with fewer rows, or else with fewer values."""
    bulk = pieces.rows + bonds.filled.mean(axis=2) / (2 * side.shape[1])
    odd = side ^ ((bulk * side).sum(axis=1) > (bulk * ~side).sum(axis=1))[:, None]
    # Under 1, so that it only breaks ties: how well a member fits its own side.
    typical = np.tanh((bonds.odds * (odd[:, :, None] == odd[:, None])).mean(axis=2) / 20) / 10
    shown = (bonds.filled * np.maximum(-weights, 0)[:, None]).sum(axis=2)
    piece, member = np.arange(len(odd)), np.where(odd, shown + typical, -np.inf).argmax(axis=1)
    usual = np.where(~odd[..., None] & bonds.filled, typical[..., None], -np.inf).argmax(axis=1)
    odd_rows = (pieces.rows * odd).sum(axis=1)
    return pieces.row[piece, member], odd_rows, bonds.filled[piece, member], pieces.row[piece[:, None], usual]
