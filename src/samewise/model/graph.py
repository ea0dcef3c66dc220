"""Each record's best-scoring partners: all the context that a pair ever needs, stored per record."""

import math
from typing import NamedTuple

import numpy as np

from samewise.compiled import Floats, Ints, Longs, kernel

RIVALS = 3  # partners kept however poor
MOST_PARTNERS = 32  # bounds the work for a pair in a large entity
POSSIBLE = -3.0  # log-odds above which a partner is kept as a possible member of the entity


class Graph(NamedTuple):
    start: Longs
    partner: Ints  # best first
    score: Floats

    @property
    def size(self) -> int:
        return len(self.start) - 1

    def grown(self, size: int, left: Ints, right: Ints, score: Floats, floor: float = POSSIBLE) -> "Graph":
        """With rows for the records that it lacks, from their pairs. Its own rows stay as they are."""
        if size == self.size:
            return self
        whole = build_graph(size, left, right, score, floor)
        first = whole.start[self.size]
        return Graph(
            np.concatenate((self.start, whole.start[self.size + 1 :] - first + self.start[-1])),
            np.concatenate((self.partner, whole.partner[first:])),
            np.concatenate((self.score, whole.score[first:])),
        )


def build_graph(size: int, left: Ints, right: Ints, score: Floats, floor: float = POSSIBLE) -> Graph:
    degrees = np.zeros((2, size), np.int32)
    _count(left, right, score, floor, degrees)
    room = np.maximum(np.minimum(degrees[0], RIVALS), np.minimum(degrees[1], MOST_PARTNERS))
    start = np.concatenate(([0], np.cumsum(room, dtype=np.int64)))
    graph = Graph(start, np.zeros(start[-1], np.int32), np.full(start[-1], -np.inf, np.float32))
    _fill(left, right, score, graph)
    return graph


@kernel
def _count(left: Ints, right: Ints, score: Floats, floor: float, degrees: Ints) -> None:
    for pair in range(len(score)):
        for record in (left[pair], right[pair]):
            degrees[0, record] += 1
            degrees[1, record] += score[pair] > floor


@kernel
def _fill(left: Ints, right: Ints, score: Floats, graph: Graph) -> None:
    """Ties go to the lower partner, whatever the order of the pairs."""
    for pair in range(len(score)):
        for record, partner in ((left[pair], right[pair]), (right[pair], left[pair])):
            at = end = graph.start[record + 1]
            while at > graph.start[record] and (score[pair], -partner) > (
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
    return 1 / (1 + math.exp(-odds))


@kernel
def rivals(graph: Graph, record: int, partner: int, least: float) -> tuple[float, float]:
    """The two best scores of the record with anyone but this partner."""
    best = second = least
    for at in range(graph.start[record], min(graph.start[record] + RIVALS, graph.start[record + 1])):
        if graph.partner[at] != partner:
            best, second = max(best, graph.score[at]), max(second, min(best, graph.score[at]))
    return best, second
