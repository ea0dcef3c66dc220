"""What a fitted pass keeps about each record, as records come and go."""

import math
from collections.abc import Callable

import numpy as np

from samewise.compare.evidence import Evidence
from samewise.compare.overlap import COSINE
from samewise.compiled import Flags, Floats, Ints
from samewise.model.default import NetworkPass, StatisticsPass
from samewise.model.graph import Graph
from samewise.model.protocol import Pass


def grown(fitted: Pass, size: int, evidence: Evidence, before: Floats) -> Pass:
    """Records that came after the fitting take their context from these pairs. The others keep theirs."""
    if not isinstance(fitted, NetworkPass | StatisticsPass) or not _reads_context(fitted):
        return fitted
    pairs, statistics = (evidence.left, evidence.right), fitted.statistics
    cosines = statistics.cosines.grown(size, *pairs, evidence.wording[:, COSINE].copy(), math.inf)
    return with_graphs(fitted, statistics.odds.grown(size, *pairs, before), cosines)


def around(fitted: Pass, records: Ints) -> Pass:
    """For just these sorted records, and after them one with no partners that stands for all the others."""

    def cut(graph: Graph) -> Graph:
        begin = graph.start[records]
        room = graph.start[records + 1] - begin
        start = np.concatenate(([0], room, [0])).cumsum()
        edges = (begin - start[:-2]).repeat(room) + np.arange(start[-1])
        partner = graph.partner[edges]
        place = records.searchsorted(partner).astype(np.int32)
        place[records.take(place, mode="clip") != partner] = len(records)
        return Graph(start, place, graph.score[edges])

    return _changing_graphs(fitted, cut)


def keeping(fitted: Pass, kept: Flags) -> Pass:
    """Without the other records, and numbered anew."""
    number = np.cumsum(kept, dtype=np.int32) - 1

    def prune(graph: Graph) -> Graph:
        stays = kept[graph.partner] & kept.repeat(np.diff(graph.start))
        start = np.concatenate(([0], stays.cumsum()))[graph.start[np.append(kept, True)]]
        return Graph(start, number[graph.partner[stays]], graph.score[stays])

    return _changing_graphs(fitted, prune)


def with_graphs(fitted: Pass, odds: Graph, cosines: Graph) -> Pass:
    if not isinstance(fitted, NetworkPass | StatisticsPass):
        return fitted
    return fitted._replace(statistics=fitted.statistics._replace(odds=odds, cosines=cosines))


def _changing_graphs(fitted: Pass, change: Callable[[Graph], Graph]) -> Pass:
    if not isinstance(fitted, NetworkPass | StatisticsPass) or not _reads_context(fitted):
        return fitted
    return with_graphs(fitted, change(fitted.statistics.odds), change(fitted.statistics.cosines))


def _reads_context(fitted: NetworkPass | StatisticsPass) -> bool:
    return isinstance(fitted, StatisticsPass) or fitted.step > 0
