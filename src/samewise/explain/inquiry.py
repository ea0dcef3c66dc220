"""Gather the facts that bear on whether two rows of a run are together or apart."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.clustering.constraints import Constraints
from samewise.clustering.identical import blank, identifying
from samewise.clustering.policy import EVEN, DecisionPolicy
from samewise.compare.evidence import Evidence
from samewise.compiled import Longs
from samewise.explain.contributions import Contributions, contributions
from samewise.learning.label_store import LabelStore, Rows
from samewise.model.protocol import probability
from samewise.pipeline.lookup import RowPairs
from samewise.pipeline.matcher import Matcher, one_blas_thread
from samewise.pipeline.results.run import Run

HOP = 0.05  # what one more link costs, in nats: a chain takes a detour only for clearly surer links
FAINTEST = 1e-6  # a score of 0 has no logarithm
ROUNDING = 1e-3  # log-odds by which a learner's sums may vary with the size of the batch


class Listed(NamedTuple):
    """A pair of rows, with its columns in `Resolution.pairs`."""

    left: int
    right: int
    score: float
    decision: str
    join_score: float
    settled: int
    rule: str | None


def members(run: Run, row: int) -> Longs:
    """Return the rows of this row's entity."""
    return np.flatnonzero(run.resolution.entity == run.resolution.entity[row])


def copies(run: Run, row: int) -> Longs:
    """Return the rows identical to this one, itself included. Only one need be listed with each partner."""
    return np.flatnonzero(run.resolution.record == run.resolution.record[row])


def between(run: Run, ones: Longs, others: Longs | None = None) -> list[Listed]:
    """Return the listed pairs of `ones` with `others`, or with any row: best first, `ones` on the left."""
    found = _between(run, ones, others).sort("score", descending=True, maintain_order=True)
    return [Listed(*pair) for pair in found.iter_rows()]


def _between(run: Run, ones: Longs, others: Longs | None) -> pl.DataFrame:
    pairs = run.resolution.pairs.select(Listed._fields)
    turned = pairs.with_columns(left="right", right="left")
    found = pl.concat(each.filter(np.isin(each["left"].to_numpy(), ones)) for each in (pairs, turned))
    return found if others is None else found.filter(np.isin(found["right"].to_numpy(), others))


def were_compared(run: Run, one: int, other: int) -> bool:
    first, second = sorted(run.resolution.record[[one, other]])
    candidates = run.resolution.candidates
    return bool((candidates[candidates[:, 0] == first, 1] == second).any())


def chain(run: Run, start: int, end: int) -> list[Listed]:
    """Return the surest chain of pairs between two rows of an entity, other than their own pair, if any."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    rows, ends = members(run, start), [start, end]
    listed = _between(run, rows, rows)
    links = pl.concat([_to_first_copies(run, rows), listed], how="diagonal_relaxed").select(Listed._fields)
    links = links.unique(["left", "right"], keep="last", maintain_order=True)
    links = links.filter(~(pl.col("left").is_in(ends) & pl.col("right").is_in(ends)))
    left, right = rows.searchsorted(links.select("left", "right").to_numpy().T)
    cost = HOP - np.log(np.maximum(links["score"].to_numpy(), links["settled"].to_numpy()).clip(FAINTEST))
    graph = csr_array((cost, (left, right)), (len(rows), len(rows)))
    towards = dijkstra(graph, indices=rows.searchsorted(end), return_predecessors=True)[1]
    path = [rows.searchsorted(start)]
    while towards[path[-1]] >= 0:
        path.append(towards[path[-1]])
    return [Listed(*links.row(int(np.argmax((left == a) & (right == b))))) for a, b in pairwise(path)]


def _to_first_copies(run: Run, rows: Longs) -> pl.DataFrame:
    """Pair each row, both ways round, with the first row identical to it. Such pairs need not be listed."""
    _, first, copy_of = np.unique(run.resolution.record[rows], return_index=True, return_inverse=True)
    firsts = rows[first[copy_of]]
    both_ways = pl.DataFrame({"left": np.append(rows, firsts), "right": np.append(firsts, rows)})
    return both_ways.with_columns(score=1.0, decision=pl.lit("match"), join_score=1.0, settled=0)


class LabelProvenance:
    """The answers that a run has taken in: what they imply, and who gave them."""

    def __init__(self, run: Run, matcher: Matcher, label_store: LabelStore) -> None:
        self._label_store, self._seen_up_to = label_store, run.metadata.last_answer
        seen = [each for each in label_store.standing() if self.is_seen(each.left, each.right)]
        self.pairs = RowPairs(run, matcher, seen)
        self.constraints: Constraints = self.pairs.constraints

    def is_seen(self, one: int, other: int) -> bool:
        """Whether the pair has an answer that the results have taken in."""
        entry = self._label_store.case(one, other).in_force
        return entry is not None and entry.number <= self._seen_up_to

    def quote(self, one: int, other: int) -> str:
        """Say who gave which answer about the pair, and when. The text is empty if nobody has answered."""
        entry = self._label_store.case(one, other).in_force
        if entry is None:
            return ""
        return f'{entry.who} answered "{entry.verdict.value}" on {entry.when[:10]} at {entry.when[11:16]} UTC'

    def route(self, start: int, end: int) -> tuple[bool | None, list[Rows]]:
        """Return whether the answers make two rows the same (None if they do not say), and which say so."""
        near = defaultdict(list)
        for pairs, same in ((self.constraints.yes, True), (self.constraints.no, False)):
            for a, b in pairs:
                near[a].append((b, same))
                near[b].append((a, same))
        paths, queue = {(start, True): [start]}, [(start, True)]
        for row, same_so_far in queue:
            if row == end:
                return same_so_far, list(pairwise(paths[row, same_so_far]))
            for other, same in near[row]:
                # Two things that each differ from a third may still be one.
                if (same or same_so_far) and (step := (other, same and same_so_far)) not in paths:
                    paths[step] = [*paths[row, same_so_far], other]
                    queue.append(step)
        return None, []


@dataclass(frozen=True)
class Inquiry:
    """The facts about one pair of rows, each worked out when it is first needed."""

    run: Run
    matcher: Matcher
    provenance: LabelProvenance
    rows: Rows

    def name(self, row: int) -> str:
        source, id = self.run.records.row(row)
        return f"{source}:{id}"

    @cached_property
    def policy(self) -> DecisionPolicy:
        return self.run.resolution.policy

    @cached_property
    def records(self) -> Longs:
        return self.run.resolution.record[list(self.rows)].astype(np.int64)

    @cached_property
    def evidence(self) -> Evidence:
        first, second = np.sort(self.records).astype(np.int32)[:, None]  # in the order that the run took
        return self.matcher.context.corpus.compare(first, second)

    @cached_property
    def parts(self) -> Contributions:
        return one_blas_thread(contributions)(self.matcher.passes, self.matcher.context, self.evidence)

    @cached_property
    def odds(self) -> float:
        """The log-odds that the run saved, if it did. They stand even after nearby rows have changed."""
        left, right, odds = self.matcher.links
        saved = odds[(left == self.records.min()) & (right == self.records.max())]
        now = float(self.parts.total[0])
        return float(saved[0]) if len(saved) and abs(float(saved[0]) - now) > ROUNDING else now

    @property
    def model_score(self) -> float:
        return float(probability(np.array([self.odds], np.float32))[0])

    @cached_property
    def score(self) -> float:
        """The score as pairs.csv has it, or would have."""
        return float(self.provenance.pairs.score(*np.array(self.rows)[:, None])[0])

    @cached_property
    def listed(self) -> Listed | None:
        one, other = np.array(self.rows)[:, None]
        return next(iter(between(self.run, one, other)), None)

    @cached_property
    def answered(self) -> tuple[bool | None, list[Rows]]:
        return self.provenance.route(*self.rows)

    @cached_property
    def members(self) -> list[Longs]:
        """For each of the two rows, the rows of its entity."""
        return [members(self.run, row) for row in self.rows]

    @cached_property
    def partners(self) -> list[list[Listed]]:
        """For each of the two rows, its pairs with any third record, best first."""
        record = self.run.resolution.record
        found = (between(self.run, copies(self.run, row)) for row in self.rows)
        return [[pair for pair in pairs if record[pair.right] not in self.records] for pairs in found]

    @property
    def together(self) -> bool:
        return len(set(self.run.resolution.entity[list(self.rows)])) == 1

    @property
    def is_identical(self) -> bool:
        return bool(np.equal(*self.matcher.context.corpus.records.hashes[self.records]).all())

    @property
    def is_identifying(self) -> bool:
        return bool(identifying(self.matcher.context.corpus, self.records).all())

    @property
    def is_comparable(self) -> bool:
        return not self.run.link or len(set(self.run.source_of_row[list(self.rows)])) == 2

    @cached_property
    def was_compared(self) -> bool:
        return were_compared(self.run, *self.rows)

    @cached_property
    def blank_rows(self) -> list[int]:
        corpus = self.matcher.context.corpus
        found = blank(corpus.of(corpus.records.take(self.records)))
        return [row for row, is_blank in zip(self.rows, found, strict=True) if is_blank]

    def rules(self, ones: Longs, others: Longs) -> tuple[str | None, str | None]:
        """Return the columns of a rule that forbids joining two sets of rows, and of one that demands it."""
        if not (rules := self.policy.rules):
            return None, None
        rule_keys, record = self.matcher.rule_keys, self.run.resolution.record
        held = (
            rule_keys[record[rows]].astype(np.uint64).max(axis=0, keepdims=True) for rows in (ones, others)
        )
        forbids, demands = (
            " and ".join(rules.columns[rule[0]]) if rule[0] >= 0 else None for rule in rules.touching(*held)
        )
        return forbids, demands

    @cached_property
    def own_rules(self) -> tuple[str | None, str | None]:
        return self.rules(*np.array(self.rows)[:, None])

    @cached_property
    def chain(self) -> list[Listed]:
        """The pairs that connect the two rows, if they are together only through other rows."""
        on_their_own = self.parts.start[0] + self.parts.fields[0].sum()
        is_scored = self.was_compared and self.score > EVEN and on_their_own > 0
        is_direct = self.is_identical or self.own_rules[1] or len(self.answered[1]) == 1
        if not self.together or is_direct or (is_scored and not self.answered[1]):
            return []
        return chain(self.run, *self.rows)
