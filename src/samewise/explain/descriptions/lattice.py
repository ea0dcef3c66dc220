"""Find each partition's best formulas. Each level of the lattice adds a predicate to those below it."""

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

# More of either finds a better description more often, and takes longer.
PER_LEVEL = 12
MOST_FORMULAS = 24  # of one partition, for the search to choose from

BEST_CHILD_BONUS = 100.0  # more than any two scores differ by


class Predicates(NamedTuple):
    """Arrays indexed by partition and predicate, best first. A predicate is a column and a set of values."""

    column: Longs
    values: Ints  # codes, padded with NO_VALUE
    elsewhere: Ints  # the commonest value that is not among them
    covered: Longs
    quality: Doubles  # -inf where a partition has no further predicate

    def best(self, score: Doubles, most: int) -> "Predicates":
        order = best_first(score, most)
        kept = Predicates(*(pick(part, order) for part in self))
        return kept._replace(quality=np.where(pick(score, order) > -np.inf, kept.quality, -np.inf))


class BaseLevel(NamedTuple):
    """The lowest level of the lattice: single predicates, and the rows that satisfy them."""

    predicates: Predicates
    rows: Hashes  # by partition and predicate: a bit for each row that satisfies it
    least: Longs  # by partition: the fewest rows that a formula may cover


def best_first(scores: Doubles, most: int) -> Longs:
    """Return the indices of the best scores along the second axis, without columns that are all padding."""
    filled = int((scores > -np.inf).sum(axis=1).max())
    return np.argsort(-scores, axis=1, kind="stable")[:, : max(min(most, filled), 1)]


def pick(array: NDArray[Any], places: Longs) -> NDArray[Any]:
    """Gather along the second axis. A flat `take` is several times quicker than indexing by two arrays."""
    count, width, *rest = array.shape
    flat_places = places + width * np.arange(count)[:, None]
    return np.asarray(array.reshape(count * width, *rest).take(flat_places, axis=0))


def base_level(batch: Batch, columns: Sequence[Column], preferences: Preferences) -> BaseLevel:
    sizes = batch.sizes[:, None]
    each = (_of_column(batch, at, column, preferences) for at, column in enumerate(columns))
    found = Predicates(*(np.concatenate(parts, axis=1) for parts in zip(*each, strict=True)))
    found = found.best(_admissible_score(found.quality, found.covered, sizes, preferences), PER_PARTITION)

    bits = np.zeros((*found.column.shape, -(-batch.rows.shape[1] // 64) * 64), np.bool_)
    for at in np.unique(found.column).tolist():
        partition, place = np.nonzero(found.column == at)
        codes = batch.codes(columns[at])[partition]
        held = (codes[:, None, :] == found.values[partition, place, :, None]).any(axis=1)
        bits[partition, place, : codes.shape[1]] = held & (codes != NO_VALUE)
    least = np.minimum(np.ceil(preferences.interval[0] * batch.sizes * (1 - ROUNDING)), found.covered[:, 0])
    return BaseLevel(
        found, np.packbits(bits, axis=2, bitorder="little").view(np.uint64), least.astype(np.int64)
    )


def _admissible_score(quality: Doubles, covered: Longs, sizes: Longs, preferences: Preferences) -> Doubles:
    """Score predicates, giving -inf outside the coverage interval (the paper's Heuristic 2).

    A small partition has few possible coverages, so the nearest is admitted unless `strict` is set.
    """
    (low, high), coverage = preferences.interval, covered / sizes
    distance = np.maximum(np.maximum(low - coverage, coverage - high) - ROUNDING, 0)
    distance[(quality == -np.inf) | (distance > 0) & _wrong_side(coverage, preferences)] = np.inf
    nearest = 0 if preferences.strict else np.minimum(distance.min(axis=1, keepdims=True), 1)
    return np.where(distance <= nearest, preferences.formula_score(quality, coverage, 1), -np.inf)


def _wrong_side(coverage: Doubles, preferences: Preferences) -> Flags:
    return coverage > 0.5 if preferences.seeks_mistakes else coverage < 0.5


def _of_column(batch: Batch, at: int, column: Column, preferences: Preferences) -> Predicates:
    """Return a column's best predicates. Each holds values that are neighbours in order of frequency."""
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
        dissimilarity = total(counts * _dissimilarity(codes, column)) / some
        quality = dissimilarity * counts[:, usual] / np.maximum(sizes - covered, 1)
        quality *= 0.1 + 0.9 * column.consistency
    else:
        frequencies = np.zeros_like(counts)
        frequencies[counts > 0] = column.frequencies[codes[counts > 0]]
        spread = np.log(np.maximum(total(frequencies) / some, 1))
        rarity = 1 - spread / np.log(len(column.codes) / some + ROUNDING)
        quality = rarity * (1 + column.consistency) * (1 + column.wordiness) / 4
    quality = np.where(possible, quality / np.sqrt(end - start), -np.inf)

    score = _admissible_score(quality, covered, sizes, preferences)
    kept = best_first(score, PER_COLUMN)
    places = start[kept][..., None] + np.arange(MOST_VALUES)
    places = np.where(places < end[kept][..., None], places, width)
    elsewhere = pick(codes, usual[kept])
    return Predicates(
        column=np.full(kept.shape, at),
        values=pick(codes, places.reshape(len(kept), -1)).reshape(places.shape),
        elsewhere=elsewhere if preferences.seeks_mistakes else np.full_like(elsewhere, NO_VALUE),
        covered=pick(covered, kept),
        quality=np.where(pick(score, kept) > -np.inf, pick(quality, kept), -np.inf),
    )


def _commonest(codes: Ints) -> tuple[Ints, Longs]:
    """Return each partition's values and their counts, commonest first, ending with NO_VALUE."""
    codes = np.sort(codes, axis=1)
    starts = np.flatnonzero(np.diff(codes, axis=1, prepend=NO_VALUE - 1))
    counts = np.zeros(codes.shape, np.int64)
    counts.flat[starts] = np.diff(starts, append=codes.size)
    counts[codes == NO_VALUE] = 0
    order = best_first(np.where(counts > 0, counts, -np.inf), COMMONEST)
    counts, codes = (np.pad(pick(part, order), ((0, 0), (0, 1))) for part in (counts, codes))
    return np.where(counts > 0, codes, np.int32(NO_VALUE)), counts


def _dissimilarity(codes: Ints, column: Column) -> Doubles:
    """Return how unlike each value is to the commonest other, so that a mere respelling is less odd."""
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


class Formulas(NamedTuple):
    """Arrays indexed by partition and formula, best first."""

    predicates: Shorts  # a bit for each predicate of the base level
    score: Doubles  # -inf where a partition has no further formula


class _Level(NamedTuple):
    predicates: Shorts
    excluded: Shorts  # the predicates that cannot be added
    rows: Hashes
    quality: Doubles
    score: Doubles


def find_formulas(base: BaseLevel, sizes: Longs, preferences: Preferences) -> Formulas:
    column, quality = base.predicates.column, np.maximum(base.predicates.quality, 0)
    absent = base.predicates.quality == -np.inf
    bit = (1 << np.arange(column.shape[1])).astype(np.uint16)
    # A formula names a column once. It takes its predicates in order, so that it is reached only once.
    clashes = (column[:, :, None] == column[:, None, :]) | absent[:, None, :] | np.tri(len(bit), dtype=bool)
    score = preferences.formula_score(base.predicates.quality, base.predicates.covered / sizes[:, None], 1)
    excluded = (clashes * bit).sum(axis=2, dtype=np.uint16)
    levels = [_Level(np.broadcast_to(bit, column.shape), excluded, base.rows, quality, score)]
    while len(levels) < MOST_PREDICATES[preferences.degree] and (levels[-1].score > -np.inf).any():
        levels.append(_next_level(levels[-1], levels[0], len(levels) + 1, base.least, sizes, preferences))
    predicates = np.concatenate([level.predicates for level in levels], axis=1)
    score = np.concatenate([level.score for level in levels], axis=1)
    kept = best_first(score, MOST_FORMULAS)
    return Formulas(pick(predicates, kept), pick(score, kept))


def _next_level(
    below: _Level, first: _Level, degree: int, least: Longs, sizes: Longs, preferences: Preferences
) -> _Level:
    covered = np.bitwise_count(below.rows[:, :, None] & first.rows[:, None]).sum(axis=3)
    # A further predicate closes its share of the gap between the quality so far and 1.
    quality = 1 - (1 - below.quality[:, :, None]) * (1 - first.quality[:, None])
    allowed = below.excluded[:, :, None] & first.predicates[:, None] == 0
    allowed &= below.score[:, :, None] > -np.inf
    allowed &= covered >= least[:, None, None]  # Heuristic 2; a further predicate can only lower the coverage
    score = np.where(
        allowed, preferences.formula_score(quality, covered / sizes[:, None, None], degree), -np.inf
    )
    # Each formula's best child goes first, or a level would fill up with variations on one formula.
    width = score.shape[2]
    priority = score + BEST_CHILD_BONUS * (np.arange(width) == score.argmax(axis=2, keepdims=True))
    kept = best_first(priority.reshape(len(score), -1), PER_LEVEL)
    parent, added = np.divmod(kept, width)
    return _Level(
        pick(below.predicates, parent) | pick(first.predicates, added),
        pick(below.excluded, parent) | pick(first.excluded, added),
        pick(below.rows, parent) & pick(first.rows, added),
        pick(quality.reshape(len(score), -1), kept),
        pick(score.reshape(len(score), -1), kept),
    )
