"""The default model: small trained networks, each of which corrects the log-odds of the one before."""

import zlib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from samewise.compare.evidence import Evidence
from samewise.compare.levels import DIFFERENT, FAINT, SIMILAR, TYPO
from samewise.compiled import Floats, in_batches
from samewise.fields.kinds import Kind
from samewise.model.features import FEATURE_NAMES, SURE, features
from samewise.model.graph import GraphChange, Graphs
from samewise.model.named import MODEL_VERSION
from samewise.model.network import Network
from samewise.model.protocol import Pass, ScoringContext
from samewise.model.statistics import MatchStatistics, fit_statistics

PASSES = 4  # the first sees pairs alone; each later one sees one hop further
SETTLED = 9.0  # log-odds, either way, that a further pass would not overturn
# Real tables surprise networks that have seen only generated ones. With no answers to correct them, this
# share of their log-odds is reported: less would put more pairs up for review, more would claim too much.
UNTAUGHT_TRUST = 0.75
# The highest log-odds of two events of different dates. The networks would take them for one party's rows.
OTHER_EVENT = -4.0
BATCH = 2048  # pairs whose features are worked out together; more would fall out of cache
# Each series has its own networks. Records with and without a title are told by mostly different features.
SERIES = UNTITLED, TITLED, LARGE = "untitled", "titled", "large"
LARGE_FROM = 15_000  # untitled records, among which namesakes often have nearly the same e-mail address
NETWORKS_FILE = "networks.npz"  # written by training/train.py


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

        if len(doubtful):
            in_batches(correct, len(doubtful), BATCH)
        for field, kind in enumerate(context.corpus.kinds):
            if kind is Kind.EVENT_DATE:
                other_date = np.isin(evidence.level[:, field], (DIFFERENT, FAINT, SIMILAR, TYPO))
                np.minimum(odds, OTHER_EVENT, out=odds, where=other_date)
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
def shipped_networks(series: str) -> list[Network]:
    """Return the network of each pass."""
    with files(__package__).joinpath(NETWORKS_FILE).open("rb") as file, np.load(file) as saved:
        if saved["stamp"] != stamp():
            raise RuntimeError("the networks were trained on other features; see docs/model-card.md")
        return [
            Network(*(saved[f"{series}.{step}.{layer}"] for layer in Network._fields))
            for step in range(PASSES)
        ]


class DefaultModel:
    passes = PASSES
    pass_type: type[Pass] = NetworkPass

    def fit(self, step: int, context: ScoringContext, evidence: Evidence, before: Floats) -> NetworkPass:
        statistics = fit_statistics(context, evidence, before if step else None)
        corpus = context.corpus
        series = TITLED if corpus.layout.title >= 0 else UNTITLED
        # A partitioned run fits on a sample, and scales `counts.records` to it, but not the fields' counts.
        if series == UNTITLED and corpus.counts.spread[:, 1].max() >= LARGE_FROM:
            series = LARGE
        return NetworkPass(statistics, shipped_networks(series)[step], step)
