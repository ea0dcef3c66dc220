"""The default model: small trained networks, each of which corrects the log-odds of the one before."""

import zlib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from samewise.compare.evidence import Evidence
from samewise.compiled import Floats, Longs, in_batches, kernel
from samewise.model.features import FEATURE_NAMES, SURE, features
from samewise.model.graph import GraphChange, Graphs
from samewise.model.named import MODEL_VERSION
from samewise.model.protocol import Pass, ScoringContext
from samewise.model.statistics import MatchStatistics, fit_statistics

PASSES = 4  # the first sees pairs alone; each later one sees one hop further
SETTLED = 9.0  # log-odds, either way, that a further pass would not overturn
# Real tables surprise networks that have seen only generated ones. With no answers to correct them, this
# share of their log-odds is reported: less would put more pairs up for review, more would claim too much.
UNTAUGHT_TRUST = 0.75
SERIES = ("untitled", "titled")  # the two read mostly different features, so each has its own networks
NETWORKS_FILE = "networks.npz"  # written by training/train.py


class Network(NamedTuple):
    """A network with two hidden layers. Each layer has a row for each input, and then one of biases."""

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
    """Apply one layer, with its sums in a fixed order so that a pair's score is always the same.

    Most inputs are zero, so the rest are listed first and then taken four at a time.
    """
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


class NetworkPass(NamedTuple):
    statistics: MatchStatistics
    network: Network
    step: int
    trust: float = 1.0  # the share of the log-odds that is passed on

    def features(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        return features(context, self.statistics, evidence, before if self.step else None)

    def score(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        """Return the last pass's log-odds with the network's correction added."""
        odds = np.clip(before, -SURE, SURE)
        # In a link even a sure pair may lose to a surer one.
        doubtful = np.flatnonzero((odds > -SETTLED) & (context.link | (odds < SETTLED)))

        def correct(batch: slice) -> None:
            at = doubtful[batch]
            odds[at] += self.network.run(self.features(context, evidence.take(at), before[at]))

        in_batches(correct, len(doubtful), 1024)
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
    """A pass that changes no score. It keeps the statistics of the final scores, for a learner to read."""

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


def stamp() -> str:
    """Return the model's version and a checksum of its features' names. The weights are saved with it."""
    return f"{MODEL_VERSION}:{zlib.crc32(';'.join(FEATURE_NAMES).encode()):08x}"


@cache
def shipped_networks(titled: bool) -> list[Network]:
    """Return the networks for records that a title names, or for others, such as people and addresses."""
    with files(__package__).joinpath(NETWORKS_FILE).open("rb") as file, np.load(file) as saved:
        if saved["stamp"] != stamp():
            raise RuntimeError("the networks were trained on other features; run python -m training.train")
        return [
            Network(*(saved[f"{SERIES[titled]}.{step}.{layer}"] for layer in Network._fields))
            for step in range(PASSES)
        ]


class DefaultModel:
    passes = PASSES
    pass_type: type[Pass] = NetworkPass

    def fit(self, step: int, context: ScoringContext, evidence: Evidence, before: Floats) -> NetworkPass:
        statistics = fit_statistics(context, evidence, before if step else None)
        return NetworkPass(statistics, shipped_networks(context.corpus.layout.title >= 0)[step], step)
