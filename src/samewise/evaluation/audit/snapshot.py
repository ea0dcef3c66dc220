"""Freezing a result: its name, and the pairs that an audit of it may ask about."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from samewise.blocking.pairs import Scope, pack, union, unpack
from samewise.blocking.terms import further_neighbours
from samewise.compiled import Doubles, Ints, Longs
from samewise.evaluation.audit.intervals import RISK
from samewise.evaluation.audit.plan import Plan, Rung, clean_run
from samewise.evaluation.audit.strata import Blocks, Layout, Strata, draw, likeliest, stratify
from samewise.learning.identity import lasting_keys
from samewise.model.protocol import probability, score
from samewise.pipeline.job import Resolution
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.results import decisions
from samewise.pipeline.results.run import Run
from samewise.tables.columns import column

if TYPE_CHECKING:
    from samewise.pipeline.matcher import Matcher

SEEKERS = 3000  # records with no match for which the search is made again; each adds up to 20 pairs to score
MOST_HOMES = 8  # entities that speak for a record whose identical rows were kept apart


def near_entities(matcher: Matcher, resolution: Resolution) -> tuple[Longs, Longs, Doubles]:
    """Two entities, and the matches that the scores expect between them. In a link, from left to right."""
    corpus, link = matcher.context.corpus, matcher.context.link
    homes = _homes(resolution)
    split = homes.filter(place=1)["record"].to_numpy()

    left, right = unpack(union(pack(*resolution.candidates.T), _further(matcher, resolution)))
    home = np.empty(corpus.records.size, np.int64)
    home[resolution.record] = resolution.entity
    home[split] = -1 - np.arange(len(split))
    apart = home[left] != home[right]
    left, right = left[apart], right[apart]
    chance = probability(score(matcher.passes, matcher.context, corpus.compare(left, right)))
    if link:
        turn = corpus.records.source[left] > corpus.records.source[right]
        left, right = np.where(turn, right, left), np.where(turn, left, right)
    else:  # identical rows that were kept apart may well be one
        left, right, chance = (
            np.append(left, split),
            np.append(right, split),
            np.append(chance, 0 * split + 0.5),
        )
    pairs = (
        pl.DataFrame({"record": left, "other": right, "chance": chance.astype(np.float64)})
        .join(homes, on="record", maintain_order="left")
        .join(homes, left_on="other", right_on="record", maintain_order="left")
        .filter(pl.col("entity") != pl.col("entity_right"))
    )
    one, other = pairs["entity"].to_numpy(), pairs["entity_right"].to_numpy()
    keys, which = np.unique(one << 32 | other if link else pack(one, other), return_inverse=True)
    expected = (pairs["chance"] * pairs["rows"] * pairs["rows_right"]).to_numpy()
    expected = expected / (1 + (pairs["record"] == pairs["other"]).to_numpy())  # those came both ways round
    return keys >> 32, keys & 0xFFFFFFFF, np.bincount(which, expected, len(keys)).astype(np.float64)


def _homes(resolution: Resolution) -> pl.DataFrame:
    """Each record's entities, with its `rows` in each."""
    keys, rows = np.unique(resolution.record.astype(np.int64) << 32 | resolution.entity, return_counts=True)
    record, entity = unpack(keys)
    place = np.arange(len(keys)) - np.searchsorted(record, record)
    homes = pl.DataFrame({"record": record, "entity": entity.astype(np.int64), "rows": rows, "place": place})
    return homes.filter(place < MOST_HOMES)


def _further(matcher: Matcher, resolution: Resolution) -> Longs:
    if not matcher.search.terms_budget:  # a large table with many keys, on which it is slow and finds little
        return union()
    corpus, entity = matcher.context.corpus, resolution.entity
    alone: Ints = np.unique(resolution.record[np.bincount(entity)[entity] == 1])[:SEEKERS]
    return further_neighbours(corpus, Scope(corpus.records.source, matcher.context.link), alone)


NAME_BYTES = 6
# Near pairs for each merged pair. More leaves fewer misses beyond the bound, and widens it: n answers with
# no miss in them still leave room for 3.7 in n of the near pairs.
REACH = 2
LEAST_NEAR = 100  # so that a result that merges little or nothing still has its misses looked for
THRESHOLDS = (0.6, 0.8, 0.9, 0.97, 0.99, 0.999)  # more would fit a precision closer, and cost more answers
LEAST_KEPT = 0.1  # of the merged pairs; a threshold that leaves fewer is easy to certify, and of no use
ROWS_HASHED_AT_ONCE = 100_000
# An audit can be extended to so many times its first budget, or to so many questions if that is more.
ROOM, LEAST_ROOM = 5, 2500
MOST_QUESTIONS = 50_000  # so many pairs of every stratum are saved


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


class Snapshot(NamedTuple):
    ladder: tuple[Rung, ...]
    strata: Strata
    blocks: list[Blocks]  # by stratum
    rows: Longs  # that the blocks point into

    def planned(self, budget: int, precision: float | None, seed: int) -> tuple[Plan, list[Longs]]:
        """The plan, and for each stratum the pairs of rows in the order that they will be asked."""
        wanted = max(budget, clean_run(precision, RISK) if precision else 0)
        most = min(max(ROOM * wanted, LEAST_ROOM), MOST_QUESTIONS, int(self.strata.size.sum()))
        plan, random = Plan(self.strata, self.ladder, seed, most), np.random.default_rng(seed)
        if precision:
            plan = plan.aiming_at(precision, 0, min(budget, most))
        return plan, [draw(blocks, self.rows, most, random) for blocks in self.blocks]


def freeze(run: Run, names: Fingerprints, matcher: "Matcher", precision: float | None) -> Snapshot:
    rungs = [(None, 1.0, run.resolution.entity)] if precision is None else list(_rungs(run, precision))
    side = run.source_of_row if run.link else None
    layout = Layout([entity for _, _, entity in rungs], run.resolution.confidence, side)
    merged = [layout.merged(rung) for rung in range(len(rungs))]
    reach = max(REACH * sum(int(blocks.sizes.sum()) for blocks in merged), LEAST_NEAR)
    near = likeliest(layout.between(*near_entities(matcher, run.resolution)), reach)
    ladder = tuple(Rung(names.of(entity), threshold, expected) for threshold, expected, entity in rungs)
    return Snapshot(ladder, *stratify(merged, near), layout.rows)


def _rungs(run: Run, precision: float) -> Iterator[tuple[float | None, float, Ints]]:
    """The result, then what each higher threshold would leave, if that differs enough to matter."""
    scored, ruling = decisions.scored(run), decisions.ruling(run)
    last = scored.cut(ruling.thresholds.match_from if ruling.thresholds.strict else 0)
    yield None, last.precision, run.resolution.entity
    fewest = LEAST_KEPT * last.merged[0]
    for cut in (scored.cut(each) for each in THRESHOLDS if each >= (ruling.targets.review_from or 0)):
        if fewest < cut.merged[0] < last.merged[0] * (1 + precision) / 2:
            yield cut.match_from, cut.precision, cut.group.astype(np.int32)
            last = cut
