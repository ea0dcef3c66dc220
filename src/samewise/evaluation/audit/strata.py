"""The pairs that an audit speaks of, in groups that are sampled apart. No group is ever listed in full."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from samewise.compiled import Doubles, Flags, Floats, Ints, Longs

CONFIDENCE_STEPS = (0.6, 0.8, 0.93, 0.985)  # between the strata of merged pairs
RANK_STEPS = (1 / 32, 1 / 8, 1 / 4, 1 / 2)  # between those of the near pairs, as shares of all that are taken


class Strata(NamedTuple):
    size: Doubles  # pairs of rows
    prior: Doubles  # the share of them that the model takes for matches
    # Rung 0 is the result, and each later rung what a higher threshold would leave of it.
    rungs: Longs  # how many of them merge these pairs
    faint: Flags  # the less likely of the near pairs, by which misses beyond them are estimated


class Blocks(NamedTuple):
    """Each pairs every row of one stretch of `Layout.rows` with every row of another."""

    start: Longs
    length: Longs
    other_start: Longs
    other_length: Longs
    chance: Doubles

    def take(self, at: Flags | Longs) -> "Blocks":
        return Blocks._make(part[at] for part in self)

    @property
    def sizes(self) -> Longs:
        return self.length * self.other_length


class Layout:
    """The rows in an order in which every entity of every rung is one stretch, or in a link one a side."""

    def __init__(self, ladder: Sequence[Ints], confidence: Floats, side: Ints | None) -> None:
        self.rows = np.lexsort((-confidence, *ladder[::-1], *(() if side is None else (side,))))
        self._confidence, self._link = confidence[self.rows].astype(np.float64), side is not None
        self._side = np.zeros(len(self.rows), np.int64) if side is None else side[self.rows].astype(np.int64)
        self._entity = ladder[0][self.rows].astype(np.int64)
        # By rung, and last for each row alone: a number that rises through each side's stretches.
        keys = [np.zeros(len(self.rows), np.int64)]
        for entity in [*ladder, _ranks(-confidence)]:
            keys.append(_ranks(keys[-1] << 32 | entity).astype(np.int64))
        self._keys = [key[self.rows] for key in keys[1:]]

    def merged(self, rung: int) -> Blocks:
        """The pairs that this rung merges and the next does not, each from its later row."""
        outer, inner = self._keys[rung], self._keys[rung + 1]
        place, is_last = np.arange(len(self.rows)), rung + 2 == len(self._keys)
        start = self._find(outer, outer, 1 - self._side if self._link else 0)
        if not self._link:
            end = place if is_last else self._find(inner, inner, 0)
        else:  # of two rows that tie, the right one is the later
            end = self._find(inner, inner + is_last * self._side, 1 - self._side)
        return Blocks(place, np.ones_like(place), start, end - start, self._confidence).take(end > start)

    def between(self, one: Longs, other: Longs, matches: Doubles) -> Blocks:
        """The pairs between entities, given how many are expected to match. In a link, `one` is the left."""
        start, end = (self._find(self._entity, one + past, 0) for past in (0, 1))
        other_start, other_end = (self._find(self._entity, other + past, int(self._link)) for past in (0, 1))
        length, other_length = end - start, other_end - other_start
        return Blocks(start, length, other_start, other_length, matches / (length * other_length))

    def _find(self, key: Longs, value: Longs, side: Longs | int) -> Longs:
        return np.searchsorted(self._side << 32 | key, np.int64(1 << 32) * side + value)


def _ranks(values: Floats | Longs) -> Ints:
    return np.asarray(np.unique(values, return_inverse=True)[1], np.int32)


def likeliest(near: Blocks, most: int) -> Blocks:
    """The likeliest blocks that fit in `most` pairs, and the one that crosses that line."""
    ranked = near.take(np.argsort(-near.chance, kind="stable"))
    return ranked.take(np.cumsum(ranked.sizes) - ranked.sizes < most)


def stratify(merged: Sequence[Blocks], near: Blocks) -> tuple[Strata, list[Blocks]]:
    """`merged` is by rung, and `near` is likeliest first."""
    groups = [(blocks, rung + 1, False) for rung, blocks in enumerate(merged[:-1])]
    step = np.digitize(merged[-1].chance, CONFIDENCE_STEPS)
    groups += [(merged[-1].take(step == at), len(merged), False) for at in np.unique(step)]
    step = np.digitize(np.cumsum(near.sizes) - near.sizes, np.multiply(RANK_STEPS, near.sizes.sum()))
    groups += [(near.take(step == at), 0, at >= len(RANK_STEPS) - 1) for at in np.unique(step)]
    groups = [group for group in groups if len(group[0].start)]
    strata = Strata(
        size=np.array([blocks.sizes.sum() for blocks, _, _ in groups], np.float64),
        prior=np.array([np.average(blocks.chance, weights=blocks.sizes) for blocks, _, _ in groups]),
        rungs=np.array([rungs for _, rungs, _ in groups], np.int64),
        faint=np.array([faint for _, _, faint in groups], np.bool_),
    )
    return strata, [blocks for blocks, _, _ in groups]


def draw(blocks: Blocks, rows: Longs, count: int, random: np.random.Generator) -> Longs:
    """Up to `count` different pairs of rows, shape (n, 2). Their order and their sides are random."""
    ends = np.cumsum(blocks.sizes)
    picks = random.choice(ends[-1], min(count, ends[-1]), replace=False)
    at = np.searchsorted(ends, picks, "right")
    chosen = blocks.take(at)
    one, other = np.divmod(picks - ends[at] + chosen.sizes, chosen.other_length)
    pairs = np.column_stack((rows[chosen.start + one], rows[chosen.other_start + other]))
    return random.permuted(pairs, axis=1)


# On real tables the model errs less often than it says where it is in doubt, and more often where it is sure.
FLATTENING, FALSE_SCALE, MISSED_SCALE = 0.6, 0.4, 0.8
PRIOR_ANSWERS = 12.0  # what its word on a stratum is worth; more is steadier, and slower to be corrected
PRIOR_ERRORS = 2.0  # the same for the level of all merged strata, or all others
MOST_ERRORS = 0.7  # that a stratum is expected to hold before its own answers show it


@dataclass(frozen=True)
class Sample:
    """By question, in the order drawn. A table by question has one more row, for after the last."""

    strata: Strata
    stratum: Longs
    weights: Doubles  # by question and stratum: in proportion to each unasked pair's chance of being drawn
    budget: Longs  # the audit's, when the question was drawn
    same: Doubles  # 1, 0, or NaN for "unsure" and for no answer yet

    def __len__(self) -> int:
        return len(self.stratum)

    def first(self, count: int) -> "Sample":
        at = slice(count)
        return Sample(self.strata, self.stratum[at], self.weights[at], self.budget[at], self.same[at])

    def count(self, values: Doubles | float) -> Doubles:
        """By question and stratum: the sum of the values of the questions before it."""
        table = np.zeros((len(self) + 1, len(self.strata.size)))
        table[np.arange(len(self)) + 1, self.stratum] = values
        return np.cumsum(table, axis=0)

    @cached_property
    def unasked(self) -> Doubles:
        """By question and stratum."""
        return self.strata.size - self.count(1)

    @cached_property
    def chances(self) -> Doubles:
        """By question and stratum: how likely the question was to come from there."""
        mass = self.weights * self.unasked[:-1]
        return np.asarray(mass / mass.sum(axis=1, keepdims=True))

    def tally(self, same: Doubles) -> tuple[Doubles, Doubles]:
        """By question and stratum: the earlier answers that are known, and those of them that are "yes"."""
        return self.count(np.isfinite(same).astype(np.float64)), self.count(np.nan_to_num(same))

    def share(self, same: Doubles, prior_answers: float = PRIOR_ANSWERS) -> Doubles:
        """By question and stratum: a guess, from earlier answers alone, at the share of pairs that match."""
        (known, yes), prior, merged = self.tally(same), self.strata.prior, self.strata.rungs > 0
        errors, kin = np.where(merged, known - yes, yes), merged[:, None] == merged
        said = np.where(merged, FALSE_SCALE * (1 - prior) ** FLATTENING, MISSED_SCALE * prior**FLATTENING)
        level = (errors @ kin + PRIOR_ERRORS) / ((known * said) @ kin + PRIOR_ERRORS)
        rate = (errors + prior_answers * np.minimum(said * level, MOST_ERRORS)) / (known + prior_answers)
        return np.asarray(np.where(merged, 1 - rate, rate))

    @cached_property
    def matches(self) -> Doubles:
        """By stratum: the estimated number. The model counts for one answer, which fills in the unasked."""
        known, yes = self.tally(self.same)
        return np.asarray(yes[-1] + (self.strata.size - known[-1]) * self.share(self.same, 1)[-1])

    @property
    def beyond(self) -> float:
        """A guess at the matches in no stratum. They thin out slowly: about as many as in the faint ones."""
        return float(self.matches @ self.strata.faint)
