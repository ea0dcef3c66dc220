"""From predicates to formulas: each level of the lattice adds one predicate to those of the level below."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process, utils

from samewise.compiled import Doubles, Flags, Hashes, Ints, Longs, Shorts
from samewise.explain.descriptions.partitions import MOST_PREDICATES, NO_VALUE, Batch, Column, Preferences

# These bound the work, however large the partition or wide the table. More finds a better formula more often.
COMMONEST = 64  # values of a column that are looked at
MOST_VALUES = 5  # in one predicate; a longer list is not read
PER_COLUMN = 3
PER_PARTITION = 12

LETTERS_COMPARED = 200
ROUNDING = 1e-9


class Predicates(NamedTuple):
    """By partition and predicate, best first."""

    column: Longs
    values: Ints  # codes, padded with NO_VALUE
    elsewhere: Ints  # the commonest value that is not among them
    covered: Longs
    goodness: Doubles  # -inf where a partition has no further predicate

    def best(self, merit: Doubles, most: int) -> "Predicates":
        order = best_first(merit, most)
        kept = Predicates(*(pick(part, order) for part in self))
        return kept._replace(goodness=np.where(pick(merit, order) > -np.inf, kept.goodness, -np.inf))


class Foot(NamedTuple):
    predicates: Predicates
    rows: Hashes  # by partition and predicate: a bit for each row that satisfies it
    least: Longs  # by partition: the fewest rows that a formula may cover


def best_first(scores: Doubles, most: int) -> Longs:
    """Places along the second axis, without those that no partition fills."""
    filled = int((scores > -np.inf).sum(axis=1).max())
    return np.argsort(-scores, axis=1, kind="stable")[:, : max(min(most, filled), 1)]


def pick(array: NDArray[Any], places: Longs) -> NDArray[Any]:
    """Along the second axis. A flat `take` is several times quicker than indexing by two arrays."""
    count, width, *rest = array.shape
    flat_places = places + width * np.arange(count)[:, None]
    return np.asarray(array.reshape(count * width, *rest).take(flat_places, axis=0))


def lay_foot(batch: Batch, columns: Sequence[Column], preferences: Preferences) -> Foot:
    sizes = batch.sizes[:, None]
    each = (_of_column(batch, at, column, preferences) for at, column in enumerate(columns))
    found = Predicates(*(np.concatenate(parts, axis=1) for parts in zip(*each, strict=True)))
    found = found.best(_merit(found.goodness, found.covered, sizes, preferences), PER_PARTITION)

    bits = np.zeros((*found.column.shape, -(-batch.rows.shape[1] // 64) * 64), np.bool_)
    for at in np.unique(found.column).tolist():
        partition, place = np.nonzero(found.column == at)
        codes = batch.codes(columns[at])[partition]
        held = (codes[:, None, :] == found.values[partition, place, :, None]).any(axis=1)
        bits[partition, place, : codes.shape[1]] = held & (codes != NO_VALUE)
    least = np.minimum(np.ceil(preferences.interval[0] * batch.sizes * (1 - ROUNDING)), found.covered[:, 0])
    return Foot(found, np.packbits(bits, axis=2, bitorder="little").view(np.uint64), least.astype(np.int64))


def _merit(goodness: Doubles, covered: Longs, sizes: Longs, preferences: Preferences) -> Doubles:
    """Heuristic 2. Few coverages are possible in a small partition, so the nearest may have to do."""
    (low, high), coverage = preferences.interval, covered / sizes
    distance = np.maximum(np.maximum(low - coverage, coverage - high) - ROUNDING, 0)
    distance[(goodness == -np.inf) | (distance > 0) & _wrong_side(coverage, preferences)] = np.inf
    nearest = 0 if preferences.strict else np.minimum(distance.min(axis=1, keepdims=True), 1)
    return np.where(distance <= nearest, preferences.formula_score(goodness, coverage, 1), -np.inf)


def _wrong_side(coverage: Doubles, preferences: Preferences) -> Flags:
    return coverage > 0.5 if preferences.seeks_mistakes else coverage < 0.5


def _of_column(batch: Batch, at: int, column: Column, preferences: Preferences) -> Predicates:
    """Value sets are runs of the values in order of frequency: the commonest, the rarest and so on."""
    codes, counts = _commonest(batch.codes(column))
    width, sizes = codes.shape[1] - 1, batch.sizes[:, None]
    runs = [(first, first + n) for n in range(1, MOST_VALUES + 1) for first in range(width - n + 1)]
    start, end = np.array(runs).T

    def total(by_value: NDArray[Any]) -> NDArray[Any]:
        running = np.cumsum(np.pad(by_value, ((0, 0), (1, 0))), axis=1)
        return np.asarray(running[:, end] - running[:, start])

    covered, usual = total(counts), np.where(start == 0, end, 0)
    possible, some = counts[:, end - 1] > 0, np.maximum(covered, 1)
    if preferences.seeks_mistakes:
        # A value is odd only beside another: a gap in the other rows contradicts nothing.
        possible &= counts[:, usual] > 0
        unlikeness = total(counts * _unlikeness(codes, column)) / some
        goodness = (
            unlikeness * counts[:, usual] / np.maximum(sizes - covered, 1) * (0.1 + 0.9 * column.steadiness)
        )
    else:
        frequencies = np.zeros_like(counts)
        frequencies[counts > 0] = column.frequencies[codes[counts > 0]]
        rarity = 1 - np.log(np.maximum(total(frequencies) / some, 1)) / np.log(
            len(column.codes) / some + ROUNDING
        )
        goodness = rarity * (1 + column.steadiness) * (1 + column.wordiness) / 4
    goodness = np.where(possible, goodness / np.sqrt(end - start), -np.inf)

    merit = _merit(goodness, covered, sizes, preferences)
    kept = best_first(merit, PER_COLUMN)
    places = start[kept][..., None] + np.arange(MOST_VALUES)
    places = np.where(places < end[kept][..., None], places, width)
    return Predicates(
        column=np.full(kept.shape, at),
        values=pick(codes, places.reshape(len(kept), -1)).reshape(places.shape),
        elsewhere=pick(codes, usual[kept])
        if preferences.seeks_mistakes
        else np.full(kept.shape, NO_VALUE, np.int32),
        covered=pick(covered, kept),
        goodness=np.where(pick(merit, kept) > -np.inf, pick(goodness, kept), -np.inf),
    )


def _commonest(codes: Ints) -> tuple[Ints, Longs]:
    """Each partition's values and their counts, commonest first, and ending with NO_VALUE."""
    codes = np.sort(codes, axis=1)
    starts = np.flatnonzero(np.diff(codes, axis=1, prepend=NO_VALUE - 1))
    counts = np.zeros(codes.shape, np.int64)
    counts.flat[starts] = np.diff(starts, append=codes.size)
    counts[codes == NO_VALUE] = 0
    order = best_first(np.where(counts > 0, counts, -np.inf), COMMONEST)
    counts, codes = (np.pad(pick(part, order), ((0, 0), (0, 1))) for part in (counts, codes))
    return np.where(counts > 0, codes, np.int32(NO_VALUE)), counts


def _unlikeness(codes: Ints, column: Column) -> Doubles:
    """From 0 to 1, of each value to the commonest other. A respelling is less odd than another word."""
    partition, place = np.nonzero((codes != NO_VALUE) & (codes[:, 1:2] != NO_VALUE))
    ours, theirs = (
        column.values.gather(codes[partition, at]).str.head(LETTERS_COMPARED).to_list()
        for at in (place, (place == 0).astype(np.int64))
    )
    out = np.zeros(codes.shape)
    if ours:
        alike = process.cpdist(ours, theirs, scorer=fuzz.token_set_ratio, processor=utils.default_process)
        out[partition, place] = 1 - alike / 100
    return out


# More of either finds a better description more often, and takes longer.
PER_LEVEL = 12
MOST_FORMULAS = 24  # of one partition, for the search to choose from

HEAD_START = 100.0  # more than any two scores differ by


class Formulas(NamedTuple):
    """By partition and formula, best first."""

    predicates: Shorts  # a bit for each predicate of the foot
    score: Doubles  # -inf where a partition has no further formula


class _Level(NamedTuple):
    predicates: Shorts
    barred: Shorts  # the predicates that cannot be added
    rows: Hashes
    goodness: Doubles
    score: Doubles


def climb(foot: Foot, sizes: Longs, preferences: Preferences) -> Formulas:
    column, goodness = foot.predicates.column, np.maximum(foot.predicates.goodness, 0)
    absent = foot.predicates.goodness == -np.inf
    bit = (1 << np.arange(column.shape[1])).astype(np.uint16)
    # A formula names a column once. It takes its predicates in order, so that it is reached only once.
    clashes = (
        (column[:, :, None] == column[:, None, :]) | absent[:, None, :] | np.tri(len(bit), dtype=np.bool_)
    )
    score = preferences.formula_score(foot.predicates.goodness, foot.predicates.covered / sizes[:, None], 1)
    barred = (clashes * bit).sum(axis=2, dtype=np.uint16)
    levels = [_Level(np.broadcast_to(bit, column.shape), barred, foot.rows, goodness, score)]
    while len(levels) < MOST_PREDICATES[preferences.degree] and (levels[-1].score > -np.inf).any():
        levels.append(_next_level(levels[-1], levels[0], len(levels) + 1, foot.least, sizes, preferences))
    predicates = np.concatenate([level.predicates for level in levels], axis=1)
    score = np.concatenate([level.score for level in levels], axis=1)
    kept = best_first(score, MOST_FORMULAS)
    return Formulas(pick(predicates, kept), pick(score, kept))


def _next_level(
    below: _Level, first: _Level, degree: int, least: Longs, sizes: Longs, preferences: Preferences
) -> _Level:
    covered = np.bitwise_count(below.rows[:, :, None] & first.rows[:, None]).sum(axis=3)
    # A further predicate makes up its share of the goodness that is still lacking.
    goodness = 1 - (1 - below.goodness[:, :, None]) * (1 - first.goodness[:, None])
    allowed = (below.barred[:, :, None] & first.predicates[:, None] == 0) & (below.score > -np.inf)[
        :, :, None
    ]
    allowed &= covered >= least[:, None, None]  # Heuristic 2; a further predicate can only lower the coverage
    score = np.where(
        allowed, preferences.formula_score(goodness, covered / sizes[:, None, None], degree), -np.inf
    )
    # Each formula's best child goes first, or a level would fill up with variations on one formula.
    width = score.shape[2]
    priority = score + HEAD_START * (np.arange(width) == score.argmax(axis=2, keepdims=True))
    kept = best_first(priority.reshape(len(score), -1), PER_LEVEL)
    parent, added = np.divmod(kept, width)
    return _Level(
        pick(below.predicates, parent) | pick(first.predicates, added),
        pick(below.barred, parent) | pick(first.barred, added),
        pick(below.rows, parent) & pick(first.rows, added),
        pick(goodness.reshape(len(score), -1), kept),
        pick(score.reshape(len(score), -1), kept),
    )
