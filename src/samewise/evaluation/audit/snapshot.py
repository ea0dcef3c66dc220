"""Freezing a result for an audit: its fingerprint, and its pairs in strata.

No stratum is ever listed in full. Each is a list of rectangles of rows, so an entity with a billion pairs
costs no more than its rows.
"""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.compiled import Doubles, Flags, Floats, Ints, Longs
from samewise.evaluation.audit.intervals import RISK, Strata
from samewise.evaluation.audit.near_pairs import near_entities
from samewise.evaluation.audit.plan import REACH, Level, Plan, Totals, clean_run
from samewise.learning.identity import lasting_keys
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.results import decisions
from samewise.pipeline.results.run import Run
from samewise.tables.columns import column

CONFIDENCE_STEPS = (0.6, 0.8, 0.93, 0.985)  # between the strata of merged pairs
RANK_STEPS = (1 / 32, 1 / 8, 1 / 4, 1 / 2)  # between those of the near pairs, as shares of the first frame
MOST_WIDENINGS = 12  # each doubles the frame
LEAST_NEAR = 200  # pairs in the first frame, so that a result that merges little still has its misses sought
EXTRA_NEAR = 300  # a small result affords a deeper frame, as the answers cover much of it
LEAST_PRIOR = 0.002  # the share of near pairs that are expected to match, however sure the model is

THRESHOLDS = (0.6, 0.8, 0.9, 0.97, 0.99, 0.999)  # more would fit a precision closer, and cost more answers
LEAST_KEPT = 0.1  # of the merged pairs; a threshold that leaves fewer is easy to certify, and of no use

# An audit can be extended to this many times its first budget, or to this many questions if that is more.
ROOM, LEAST_ROOM = 5, 2500
MOST_QUESTIONS = 50_000  # since as many pairs of every stratum are saved

NAME_BYTES = 6
ROWS_HASHED_AT_ONCE = 100_000

StratumFacts = tuple[int, bool, int, float, float]  # the fields of Strata from `levels` on


class Fingerprints:
    """Names entities by their rows' values and by which go together. Order and numbering do not count."""

    def __init__(self, run: Run) -> None:
        self._rows, orders = blake2b(bytes([run.link]), digest_size=NAME_BYTES), []
        for number, source in sorted(enumerate(run.sources), key=lambda each: each[1].name):
            keys, names = lasting_keys(source), sorted(source.rows.columns)
            order = keys.arg_sort()
            orders.append(order.to_numpy() + np.searchsorted(run.source_of_row, number))
            cells = pl.DataFrame({str(at): column(source.rows, name) for at, name in enumerate(names)})
            self._rows.update(repr((source.name, names)).encode())
            for start in range(0, len(order), ROWS_HASHED_AT_ONCE):
                self._rows.update(cells[order[start : start + ROWS_HASHED_AT_ONCE]].write_csv().encode())
        self._order = np.concatenate(orders)
        self.current = self.of(run.resolution.entity)

    def of(self, entity: Ints) -> str:
        _, first, which = np.unique(entity[self._order], return_index=True, return_inverse=True)
        name = self._rows.copy()
        name.update(first[which].astype("<i8").tobytes())
        return name.hexdigest()


class Blocks(NamedTuple):
    """Rectangles of pairs. Each pairs every row of one stretch of `Layout.rows` with every row of another."""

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
    """An order of the rows in which each entity of each level is one stretch, or in a link one a side."""

    def __init__(self, ladder: Sequence[Ints], confidence: Floats, side: Ints | None) -> None:
        self.rows = np.lexsort((-confidence, *ladder[::-1], *(() if side is None else (side,))))
        self._confidence, self._link = confidence[self.rows].astype(np.float64), side is not None
        self._side = np.zeros(len(self.rows), np.int64) if side is None else side[self.rows].astype(np.int64)
        self._entity = ladder[0][self.rows].astype(np.int64)
        # By level, and last for each row alone: a number that rises through each side's stretches.
        keys = [np.zeros(len(self.rows), np.int64)]
        for entity in [*ladder, _ranks(-confidence)]:
            keys.append(_ranks(keys[-1] << 32 | entity).astype(np.int64))
        self._keys = [key[self.rows] for key in keys[1:]]

    def merged(self, level: int) -> Blocks:
        """Return the pairs that this level merges and the next does not, each from its later row."""
        outer, inner = self._keys[level], self._keys[level + 1]
        place, is_last = np.arange(len(self.rows)), level + 2 == len(self._keys)
        start = self._find(outer, outer, 1 - self._side if self._link else 0)
        if not self._link:
            end = place if is_last else self._find(inner, inner, 0)
        else:  # of two rows that tie, the right one is the later
            end = self._find(inner, inner + is_last * self._side, 1 - self._side)
        return Blocks(place, np.ones_like(place), start, end - start, self._confidence).take(end > start)

    def between(self, one: Longs, other: Longs, chance: Doubles) -> Blocks:
        """Return the pairs between these entities. In a link, `one` gives the left rows."""
        start, end = (self._find(self._entity, one + past, 0) for past in (0, 1))
        other_start, other_end = (self._find(self._entity, other + past, int(self._link)) for past in (0, 1))
        return Blocks(start, end - start, other_start, other_end - other_start, chance)

    def _find(self, key: Longs, value: Longs, side: Longs | int) -> Longs:
        return np.searchsorted(self._side << 32 | key, np.int64(1 << 32) * side + value)


def _ranks(values: Floats | Longs) -> Ints:
    return np.asarray(np.unique(values, return_inverse=True)[1], np.int32)


class Snapshot(NamedTuple):
    ladder: tuple[Level, ...]
    totals: Totals
    strata: Strata
    blocks: list[Blocks]  # by stratum
    rows: Longs  # the order of the rows that the blocks point into

    def planned(self, budget: int, precision: float | None, seed: int) -> tuple[Plan, list[Longs]]:
        """Return the plan and, for each stratum, its pairs of rows in the order that they will be asked."""
        wanted = max(budget, clean_run(precision, RISK) if precision else 0)
        most = min(max(ROOM * wanted, LEAST_ROOM), MOST_QUESTIONS, int(self.strata.size.sum()))
        plan, random = Plan(self.strata, self.ladder, seed, most, self.totals), np.random.default_rng(seed)
        if precision:
            plan = plan.aiming_at(precision, 0, min(budget, most))
        return plan, [draw(blocks, self.rows, most, random) for blocks in self.blocks]


def freeze(run: Run, fingerprints: Fingerprints, matcher: Matcher, precision: float | None) -> Snapshot:
    """Put the run's pairs in strata. With a precision, do so for each threshold that may certify it."""
    entity = run.resolution.entity
    levels = [(None, 1.0, entity)] if precision is None else list(_levels(run, precision))
    side = run.source_of_row if run.link else None
    layout = Layout([entities for _, _, entities in levels], run.resolution.confidence, side)
    *loose, strictest = (layout.merged(level) for level in range(len(levels)))
    step = np.digitize(strictest.chance, CONFIDENCE_STEPS)
    merged = [(blocks, level) for level, blocks in enumerate(loose, 1) if len(blocks.start)]
    merged += [(strictest.take(step == at), len(levels)) for at in np.unique(step)]
    strata: list[tuple[Blocks, StratumFacts]] = [
        (blocks, (level, False, 0, 0.0, 0.0)) for blocks, level in merged
    ]

    near = near_entities(run, matcher)
    blocks = layout.between(near["one"].to_numpy(), near["other"].to_numpy(), near["chance"].to_numpy())
    merged_pairs = sum(int(each.sizes.sum()) for each, _ in merged)
    strata += [(blocks.take(at), facts) for at, facts in _near_strata(near, merged_pairs)]

    rows, left_rows = len(entity), run.sources[0].rows.height
    pairs = left_rows * (rows - left_rows) if run.link else rows * (rows - 1) // 2
    described = [(each.sizes.sum(), _prior(each, facts[0]), *facts) for each, facts in strata]
    return Snapshot(
        tuple(
            Level(fingerprints.of(entities), threshold, expected) for threshold, expected, entities in levels
        ),
        Totals(pairs, len(np.unique(entity))),
        Strata.of(list(zip(*described, strict=True))),
        [each for each, _ in strata],
        layout.rows,
    )


def _near_strata(near: pl.DataFrame, merged_pairs: int) -> Iterator[tuple[Longs, StratumFacts]]:
    """Cut ranked pairs of entities into strata. Yield each stratum's places in `near`, and its facts.

    An entity that has a duplicate is counted at least if its first pair matches, and at most once for each
    pair that does. So first pairs, and the others, get strata of their own.
    """
    sizes, ends = near["pairs"].to_numpy(), near.select("one", "other").to_numpy()
    first_frame = max(REACH * merged_pairs + min(merged_pairs, EXTRA_NEAR), LEAST_NEAR)
    steps = first_frame * np.append(RANK_STEPS, 2.0 ** np.arange(MOST_WIDENINGS + 1))
    step = np.digitize(np.cumsum(sizes) - sizes, steps)
    firsts = np.bincount(np.unique(ends, return_index=True)[1] // 2, minlength=len(ends))
    key = np.where(step < len(steps), 2 * step + (firsts == 0), -1)
    outer = step[step <= len(RANK_STEPS)].max(initial=0)  # the first frame's last step that has any pairs
    for each in np.unique(key[key >= 0]).tolist():
        at = np.flatnonzero(key == each)
        pairs, widening = sizes[at].sum(), max(each // 2 - len(RANK_STEPS), 0)
        yield at, (0, each // 2 >= outer, widening, firsts[at].sum() / pairs, 2 * len(at) / pairs)


def _prior(blocks: Blocks, levels: int) -> float:
    return max(float(np.average(blocks.chance, weights=blocks.sizes)), 0 if levels else LEAST_PRIOR)


def _levels(run: Run, precision: float) -> Iterator[tuple[float | None, float, Ints]]:
    """Yield the result, then what each higher threshold would leave, if that differs enough to matter."""
    scored, policy = decisions.scored(run), run.resolution.policy
    last = scored.cut(policy.thresholds.match_from if policy.thresholds.strict else 0)
    yield None, last.precision, run.resolution.entity
    fewest = LEAST_KEPT * last.merged[0]
    for cut in (scored.cut(each) for each in THRESHOLDS if each >= (policy.targets.review_from or 0)):
        if fewest < cut.merged[0] < last.merged[0] * (1 + precision) / 2:
            yield cut.match_from, cut.precision, cut.group.astype(np.int32)
            last = cut


def draw(blocks: Blocks, rows: Longs, count: int, random: np.random.Generator) -> Longs:
    """Draw up to `count` different pairs of rows, shape (n, 2). Their order and their sides are random."""
    ends = np.cumsum(blocks.sizes)
    picks = random.choice(ends[-1], min(count, ends[-1]), replace=False)
    at = np.searchsorted(ends, picks, "right")
    chosen = blocks.take(at)
    one, other = np.divmod(picks - ends[at] + chosen.sizes, chosen.other_length)
    pairs = np.column_stack((rows[chosen.start + one], rows[chosen.other_start + other]))
    return random.permuted(pairs, axis=1)
