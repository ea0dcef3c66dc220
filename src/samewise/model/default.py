"""The default model: pre-trained networks that read a pair, the table's habits and the pair's context."""

import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from samewise.compare.evidence import Evidence
from samewise.compiled import Flags, Floats, Ints, Longs, in_batches, kernel
from samewise.model.features import SURE, features
from samewise.model.graph import Graph, GraphChange, Graphs, rivals
from samewise.model.guard import clashes_to_hold, hold_back
from samewise.model.protocol import Pass, ScoringContext
from samewise.model.statistics import SECOND, MatchStatistics, fit_statistics


class Network(NamedTuple):
    """Each layer has a row for each input, then one of biases."""

    first: Floats
    second: Floats
    last: Floats

    def run(self, features: Floats) -> Floats:
        return _through(self.last, self.hidden(features), rectify=False)[:, 0]

    def hidden(self, features: Floats) -> Floats:
        return _through(self.second, _through(self.first, features, rectify=True), rectify=True)


def _through(layer: Floats, inputs: Floats, rectify: bool) -> Floats:
    out = np.empty((len(inputs), layer.shape[1]), np.float32)
    _apply(inputs, layer, rectify, np.empty(len(layer), np.int64), out)
    return out


@kernel
def _apply(inputs: Floats, layer: Floats, rectify: bool, live: Longs, out: Floats) -> None:
    """Most inputs are zero, so the rest are listed first and then taken four at a time."""
    width = layer.shape[1]
    for row in range(len(out)):
        count = 0
        for at in range(inputs.shape[1]):
            live[count] = at
            count += inputs[row, at] != 0
        for unit in range(width):
            out[row, unit] = layer[len(layer) - 1, unit]
        for at in range(0, count - 3, 4):
            i, j, k, m = (
                np.uint64(live[at]),
                np.uint64(live[at + 1]),
                np.uint64(live[at + 2]),
                np.uint64(live[at + 3]),
            )
            a, b, c, d = inputs[row, i], inputs[row, j], inputs[row, k], inputs[row, m]
            for unit in range(width):
                out[row, unit] += (
                    a * layer[i, unit] + b * layer[j, unit] + c * layer[k, unit] + d * layer[m, unit]
                )
        for at in live[count - count % 4 : count]:
            a = inputs[row, at]
            for unit in range(width):
                out[row, unit] += a * layer[at, unit]
        if rectify:
            for unit in range(width):
                out[row, unit] = max(out[row, unit], np.float32(0))


# Look-alikes give second partners to the records of both sources, and repeats to those of only one. Repeats
# are plain when the shares differ by this much: less would spare more copies, and more look-alikes too.
PLAIN = 1 / 3
PLAUSIBLE = -2.0  # log-odds below which a pair is no likely copy, and is left to the networks


def shelter(
    context: ScoringContext, statistics: MatchStatistics, evidence: Evidence, before: Floats
) -> Floats:
    """By pair of a link, the share of a fall in its log-odds that it is spared."""
    second = statistics.sources[:, SECOND] ** 2
    out = np.empty(evidence.size, np.float32)
    copy = np.where(context.corpus.records.source[evidence.left] == second.argmin(), *evidence[:2])
    _first_choice(statistics.odds, copy, evidence.left + evidence.right - copy, before, out)
    out *= min(float(np.ptp(second)) / PLAIN, 1)
    return out


@kernel
def _first_choice(graph: Graph, copy: Ints, original: Ints, odds: Floats, out: Floats) -> None:
    """How likely each copy is of this original, rather than of another or of none."""
    for pair in range(len(out)):
        rival = min(rivals(graph, copy[pair], original[pair], -SURE)[0], SURE)
        out[pair] = 1 / (1 + math.exp(PLAUSIBLE - odds[pair]) + math.exp(rival - odds[pair]))


PASSES = 4  # the first sees pairs alone; each later one sees one hop further
SETTLED = 9.0  # log-odds, either way, that a further pass would not overturn
# Real tables surprise networks that have seen only generated ones. With no answers to correct them, this
# share of their log-odds is reported: less would put more pairs up for review, more would claim too much.
UNTAUGHT_TRUST = 0.75
NETWORKS_FILE = "networks.npz"  # written by training/train.py


class NetworkPass(NamedTuple):
    statistics: MatchStatistics
    network: Network
    step: int
    held: Flags  # by kind of clash, in the last pass
    trust: float = 1.0  # the share of the log-odds that is passed on

    def features(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        return features(context, self.statistics, evidence, before if self.step else None)

    def score(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        """The network gives a correction to the last pass's log-odds."""
        odds = np.clip(before, -SURE, SURE)
        # In a link even a sure pair may lose to a surer one.
        doubtful = np.flatnonzero((odds > -SETTLED) & (context.link | (odds < SETTLED)))

        def correct(batch: slice) -> None:
            at = doubtful[batch]
            pairs = evidence.take(at)
            change = self.network.run(self.features(context, pairs, before[at]))
            if self.step and context.link and context.corpus.layout.title >= 0:
                change -= shelter(context, self.statistics, pairs, odds[at]) * np.minimum(change, 0)
            odds[at] += change

        in_batches(correct, len(doubtful), 2048)
        if self.step == PASSES - 1:
            odds = hold_back(context, evidence, odds, self.held)
        return odds * np.float32(self.trust)

    @property
    def taught(self) -> bool:
        return False

    def untaught(self) -> "NetworkPass":
        return self._replace(trust=UNTAUGHT_TRUST) if self.step == PASSES - 1 else self

    def with_graphs(self, change: GraphChange) -> "NetworkPass":
        """The first pass sees each pair alone, so it reads no graphs."""
        return self._replace(statistics=_with_graphs(self.statistics, change)) if self.step else self


class StatisticsPass(NamedTuple):
    """A pass that changes no score. It keeps the final scores' habits, for a learner to read."""

    statistics: MatchStatistics

    def features(self, context: ScoringContext, evidence: Evidence, odds: Floats) -> Floats:
        return features(context, self.statistics, evidence, odds)

    def score(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        return before

    @property
    def taught(self) -> bool:
        return False

    @property
    def trust(self) -> float:
        return 1.0

    def untaught(self) -> "StatisticsPass":
        return self

    def with_graphs(self, change: GraphChange) -> "StatisticsPass":
        return StatisticsPass(_with_graphs(self.statistics, change))


def _with_graphs(statistics: MatchStatistics, change: GraphChange) -> MatchStatistics:
    odds, cosines = change(Graphs(statistics.odds, statistics.cosines))
    return statistics._replace(odds=odds, cosines=cosines)


@cache
def shipped_networks() -> list[Network]:
    with files(__package__).joinpath(NETWORKS_FILE).open("rb") as file, np.load(file) as saved:
        return [Network(*(saved[f"{step}.{layer}"] for layer in Network._fields)) for step in range(PASSES)]


def judge(
    step: int, context: ScoringContext, evidence: Evidence, before: Floats, network: Network
) -> NetworkPass:
    held = clashes_to_hold(context, evidence, before) if step == PASSES - 1 else np.empty(0, np.bool_)
    return NetworkPass(fit_statistics(context, evidence, before if step else None), network, step, held)


class DefaultModel:
    passes = PASSES
    pass_type: type[Pass] = NetworkPass

    def fit(self, step: int, context: ScoringContext, evidence: Evidence, before: Floats) -> NetworkPass:
        return judge(step, context, evidence, before, shipped_networks()[step])
