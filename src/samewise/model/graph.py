"""Each record's best-scoring partners, which are all that a pass knows of the pairs around a pair.

The graphs are stored by record, so they can follow records that are added, removed or sent to a partition.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from samewise.compiled import Flags, Floats, Ints, Longs, kernel
from samewise.tables.arrays import appended

RIVALS = 3  # partners kept however poor
MOST_PARTNERS = 32  # bounds the work for a pair in a large entity
POSSIBLE = -3.0  # log-odds above which a partner is kept as a possible member of the entity
_REACH, _STEPS = 20.0, 64  # of the table of probabilities: its greatest log-odds, and its entries to a nat
_CHANCES = 1 / (1 + np.exp(_REACH - np.arange(2 * _REACH * _STEPS + 2) / _STEPS))


class Graph(NamedTuple):
    """A sparse matrix of scores. Record `r` has the partners from `start[r]` up to `start[r + 1]`."""

    start: Longs
    partner: Ints  # best first
    score: Floats

    @property
    def size(self) -> int:
        return len(self.start) - 1

    def grown(self, size: int, left: Ints, right: Ints, score: Floats, floor: float = POSSIBLE) -> "Graph":
        """Return the graph extended to `size` records. The new rows come from the pairs; old rows stay."""
        if size == self.size:
            return self
        new = build_graph(size, left, right, score, floor, first=self.size)
        return Graph._make(map(appended, self, new._replace(start=new.start[1:] + self.start[-1])))

    def around(self, records: Ints) -> "Graph":
        """Return the rows of these sorted records, renumbered, and one empty row for all other records."""
        begin = self.start[records]
        lengths = self.start[records + 1] - begin
        start = np.concatenate(([0], lengths, [0])).cumsum()
        edges = (begin - start[:-2]).repeat(lengths) + np.arange(start[-1])
        partner = self.partner[edges]
        place = records.searchsorted(partner).astype(np.int32)
        place[records.take(place, mode="clip") != partner] = len(records)
        return Graph(start, place, self.score[edges])

    def keeping(self, kept: Flags) -> "Graph":
        """Return the graph of only the kept records, renumbered."""
        number = np.cumsum(kept, dtype=np.int32) - 1
        stays = kept[self.partner] & kept.repeat(np.diff(self.start))
        start = np.concatenate(([0], stays.cumsum()))[self.start[np.append(kept, True)]]
        return Graph(start, number[self.partner[stays]], self.score[stays])


class Graphs(NamedTuple):
    """The two rankings of each record's partners that a pass reads."""

    odds: Graph  # by the previous pass's log-odds
    cosines: Graph  # by the similarity of the records' text

    def grown(self, size: int, left: Ints, right: Ints, odds: Floats, cosine: Floats) -> "Graphs":
        return Graphs(
            self.odds.grown(size, left, right, odds), self.cosines.grown(size, left, right, cosine, math.inf)
        )

    def around(self, records: Ints) -> "Graphs":
        return Graphs(self.odds.around(records), self.cosines.around(records))

    def keeping(self, kept: Flags) -> "Graphs":
        return Graphs(self.odds.keeping(kept), self.cosines.keeping(kept))


GraphChange = Callable[[Graphs], Graphs]
EMPTY_GRAPH = Graph(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))
NO_GRAPHS = Graphs(EMPTY_GRAPH, EMPTY_GRAPH)


def build_graph(
    size: int, left: Ints, right: Ints, score: Floats, floor: float = POSSIBLE, first: int = 0
) -> Graph:
    """Keep each record's best few partners, and any more that score above `floor`.

    The graph has no rows for the records before `first`.
    """
    degrees = np.zeros((2, size - first), np.int32)
    _count(left, right, score, floor, first, degrees)
    start = np.zeros(size - first + 1, np.int64)
    if len(score):  # zeros that are never written take no memory
        _make_room(degrees, start)
    graph = Graph(start, np.zeros(start[-1], np.int32), np.full(start[-1], -np.inf, np.float32))
    _fill(left, right, score, first, graph)
    return graph


@kernel
def _count(left: Ints, right: Ints, score: Floats, floor: float, first: int, degrees: Ints) -> None:
    for pair in range(len(score)):
        for record in (left[pair], right[pair]):
            if record >= first:
                degrees[0, record - first] += 1
                degrees[1, record - first] += score[pair] > floor


@kernel
def _make_room(degrees: Ints, start: Longs) -> None:
    for row in range(len(start) - 1):
        start[row + 1] = start[row] + max(min(degrees[0, row], RIVALS), min(degrees[1, row], MOST_PARTNERS))


@kernel
def _fill(left: Ints, right: Ints, score: Floats, first: int, graph: Graph) -> None:
    """Insert each pair into both of its rows. Ties go to the lower partner, whatever the pairs' order."""
    for pair in range(len(score)):
        for record, partner in ((left[pair], right[pair]), (right[pair], left[pair])):
            if record < first:
                continue
            at = end = graph.start[record - first + 1]
            while at > graph.start[record - first] and (score[pair], -partner) > (
                graph.score[at - 1],
                -graph.partner[at - 1],
            ):
                at -= 1
                if at + 1 < end:
                    graph.partner[at + 1], graph.score[at + 1] = graph.partner[at], graph.score[at]
            if at < end:
                graph.partner[at], graph.score[at] = partner, score[pair]


@kernel
def chance_of(odds: float) -> float:
    """Return the probability for these log-odds, to within 0.000003. A table is quicker than `exp`."""
    place = (min(max(odds, -_REACH), _REACH) + _REACH) * _STEPS
    below = np.uint32(place)
    return float(_CHANCES[below] + (place - below) * (_CHANCES[below + np.uint32(1)] - _CHANCES[below]))


@kernel
def rivals(graph: Graph, record: int, partner: int, least: float) -> tuple[float, float]:
    """Return the record's two best scores with anyone but this partner, or `least` if it has none."""
    best = second = least
    for at in range(graph.start[record], min(graph.start[record] + RIVALS, graph.start[record + 1])):
        if graph.partner[at] != partner:
            best, second = max(best, graph.score[at]), max(second, min(best, graph.score[at]))
    return best, second
