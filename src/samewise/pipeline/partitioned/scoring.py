"""Score the candidates of a partitioned run, one stage a pass. The driver fits each pass to a sample.

Both owners of a pair score it, so each can build its own records' graphs with no further exchange. Every
stage ends by sending the `owned` records and their `pairs` to itself, and `replicas` to the other owners.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from samewise.blocking.pairs import pack, union, unpack
from samewise.blocking.search import partners_of_partners
from samewise.blocking.terms import PROBED
from samewise.clustering.policy import EVEN, LOW
from samewise.compare.evidence import Evidence
from samewise.compare.overlap import COSINE
from samewise.compiled import Floats, Longs
from samewise.learning.named import learner_named
from samewise.learning.protocol import Pairs
from samewise.model.default import StatisticsPass
from samewise.model.graph import NO_GRAPHS, POSSIBLE, Graph, build_graph
from samewise.model.named import model_named
from samewise.model.protocol import Model, Pass, ScoringContext, Survey, probability, score
from samewise.model.statistics import fit_statistics, measure_crowding
from samewise.pipeline.job import Examples
from samewise.pipeline.matcher import LearnerPass, doubtful_pairs, one_blas_thread
from samewise.pipeline.partitioned.plan import (
    NO_EDGES,
    NO_PAIRS,
    Partition,
    Plan,
    as_edges,
    ends,
    graph_as_column,
)
from samewise.pipeline.partitioned.shuffle import Blocks, Received, Shuffle, ShuffleBlock, Stage, StageOutput
from samewise.pipeline.scoring import HOPELESS, Scorer, further_candidates

CARRIED = ("owned", "replicas", "pairs", "introduced")  # from each stage to the next
PAIR = ["left", "right"]


class PartitionedScoring(Scorer):
    """The driver's side of the passes. `output` is that of the latest stage."""

    def __init__(
        self,
        shuffle: Shuffle,
        plan: Plan,
        numbered: StageOutput,
        candidates: StageOutput,
        progress: Callable[[str], None],
    ) -> None:
        self.plan, self.passes, self._shuffle, self._progress = plan, [], shuffle, progress
        self._numbered, self._candidates, self._model = numbered, candidates, model_named(plan.job.model)
        self.output = shuffle.run(
            partial(_replicate, plan), numbered.of("owned"), candidates.of("candidates", "probes")
        )

    def fit_next(self, model: Model) -> Pass:
        self._progress(f"Scoring the pairs, pass {len(self.passes) + 1} of {model.passes}")
        return model.fit(len(self.passes), *self._sample().for_fitting())

    def _rescore(self, prune: bool, widen: bool) -> None:
        self._plan_passes()
        widen &= not self.plan.job.link
        # From the model's last pass on, each record carries its rows' ids, which the clustering needs.
        copies = [self._numbered.of("copies")] if len(self.passes) == self._model.passes else []
        self._run(partial(_score, self.plan, prune, widen), *([] if widen else copies))
        if widen:
            self._run(partial(_score_introduced, self.plan), *copies)

    @one_blas_thread
    def learn(self) -> Examples:
        """Search further, then fit the learner and apply it. Return what it was fitted to."""
        self._run(
            partial(_add_found, self.plan, *self._sample().search_further()),
            self._candidates.of("candidates"),
        )
        sample = self._sample()
        statistics = StatisticsPass(fit_statistics(*sample.for_fitting()))
        plan = replace(self.plan, passes=(*self.plan.passes, statistics))
        answered = self._shuffle.collect(self._numbered.of("answered"))["answered"]
        examples = _examples(Partition(plan, [sample.records.frame]), sample, dict(answered.iter_rows()))
        learner = learner_named(plan.job.learner)
        self.passes.append(statistics)  # it changes no score, so it needs no stage
        self._plan_passes()
        self.advance(LearnerPass(learner, learner.fit(*examples), self.plan.passes))
        return examples

    def _plan_passes(self) -> None:
        bare = tuple(fitted.with_graphs(lambda _: NO_GRAPHS) for fitted in self.passes)
        self.plan, self.passes = replace(self.plan, passes=bare), list(bare)

    def _run(self, stage: Stage, *more: StageOutput) -> None:
        earlier, self.output = self.output, self._shuffle.run(stage, self.output.of(*CARRIED), *more)
        self._shuffle.discard(earlier)

    def _sample(self) -> "_Sample":
        """Collect the latest stage's sample, and update the plan with what that stage measured."""
        found = self._shuffle.collect(
            self.output.of("sampled", "sampled pairs", "pair count", "probed", "probes")
        )
        if "probed" in found:
            probed, probes = Partition(self.plan, [found["probed"]]), found["probes"].unique().sort(PAIR)
            corpus, seekers = probed.context.corpus, np.flatnonzero(probed.frame["rank"] < PROBED)
            evidence = corpus.compare(*probed.places(probes))
            crowding = measure_crowding(evidence, seekers.astype(np.int32), corpus.records.source)
            self.plan = replace(self.plan, crowding=crowding)
        sample = _Sample(Partition(self.plan, [found["sampled"]]), found["sampled pairs"].sort(PAIR))
        self.plan = replace(self.plan, pairs=found["pair count"].sum().item())
        return sample


class _Sample:
    """The first records of the table, a random share of the pairs with their records, and those answered."""

    def __init__(self, records: Partition, pairs: pl.DataFrame) -> None:
        self.records, self.evidence = records, records.context.corpus.compare(*records.places(pairs))
        self.odds: Floats = pairs["odds"].to_numpy(writable=True)

    def for_fitting(self) -> tuple[ScoringContext, Evidence, Floats]:
        """Present the sampled pairs as all the pairs of a table that is smaller in the same proportion."""
        records, plan = self.records, self.records.plan
        corpus, share, survey = records.context.corpus, plan.sampled_share, None
        if plan.passes:
            surveyed = int(records.numbers.searchsorted(plan.given.sample))
            survey = Survey(*records.graphs(len(plan.passes)), corpus.records.source[:surveyed])
        counts = corpus.counts._replace(records=max(round(corpus.counts.records * share), 1))
        context = replace(
            records.context,
            corpus=replace(corpus, counts=counts).of(corpus.records, corpus.frequencies),
            u_probabilities=plan.u_probabilities._replace(pairs=plan.u_probabilities.pairs * share),
            survey=survey,
        )
        return context, self.evidence, self.odds

    def search_further(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the records and the scored pairs that a wider search within the sample finds hopeful."""
        records = self.records
        start, _, odds = records.graphs(len(records.passes)).odds
        likely = np.concatenate(([0], np.cumsum(odds > 0)))[start[: len(records.numbers) + 1]]
        found = further_candidates(records.context, matched=np.diff(likely) > 0)
        pairs = _scored(records, as_edges(*(records.numbers[side] for side in unpack(found))))
        pairs = pairs.filter(pl.col("odds") > HOPELESS)
        return records.within(pairs).frame, pairs


def _examples(records: Partition, sample: _Sample, number: dict[int, int]) -> Examples:
    """Return the features to fit the learner to. `number` gives the record of each answered row's hash."""
    given, context = records.plan.given, records.context
    learner = learner_named(given.job.learner)

    def features(pairs: Longs) -> Floats:
        evidence = context.corpus.compare(*unpack(pairs))
        return learner.features(
            Pairs(context, evidence, score(records.passes, context, evidence), records.passes)
        )

    answers = [(number[a], number[b], same) for a, b, same in given.teaching]
    left, right, labels = np.array(answers, np.int64).reshape(-1, 3).T
    examples = features(pack(records.place(left), records.place(right)))
    if earlier := given.job.examples:
        examples, labels = np.vstack((earlier.features, examples)), np.append(earlier.labels, labels)
    return Examples(examples, labels.astype(np.bool_), features(doubtful_pairs(sample.evidence, sample.odds)))


def _replicate(plan: Plan, at: int, received: Received) -> Blocks:
    """Start the passes. In a link of titles, also send the probes and their records to the driver."""
    owned, zero = Partition.of(plan, received), pl.lit(0, pl.Float32)
    pairs = received.get("candidates", NO_EDGES).unique().with_columns(odds=zero, cosine=zero)
    yield from _carry(at, owned, pairs)
    yield from _send_sample(at, owned, pairs)
    if plan.job.link and plan.search.terms_budget and owned.context.corpus.layout.title >= 0:
        probes = received.get("probes", NO_EDGES)
        yield ShuffleBlock(at, "probed", owned.frame.filter(_is_in(probes) | (pl.col("rank") < PROBED)))
        yield ShuffleBlock(at, "probes", probes)


def _score(plan: Plan, prune: bool, widen: bool, at: int, received: Received) -> Blocks:
    """Score the pairs with the plan's last pass. If it is to `widen`, `_score_introduced` must follow."""
    partition, pairs = Partition.of(plan, received), received["pairs"].sort(PAIR)
    paired, fitted = partition.within(pairs), len(plan.passes) - 1
    evidence = paired.context.corpus.compare(*paired.places(pairs))
    odds = paired.pass_at(fitted).score(paired.context, evidence, pairs["odds"].to_numpy(writable=True))
    pairs = pairs.with_columns(odds=odds, cosine=evidence.wording[:, COSINE])
    if prune:
        pairs = pairs.filter(odds > HOPELESS)
    yield from _introduce(at, partition, pairs) if widen else _finish_pass(at, partition, pairs, received)


def _introduce(at: int, partition: Partition, pairs: pl.DataFrame) -> Blocks:
    """Pair the likely partners of each owned record, and send each partner to the other's owner."""
    partitioning = partition.plan.partitioning
    start, partner, odds = _graph(partition, pairs, "odds", POSSIBLE)
    is_owned = (partitioning.owner(partition.numbers) == at).repeat(np.diff(start))
    known, room = union(partition.packed(pairs)), partition.plan.budget
    found = partners_of_partners(start, partner, np.where(is_owned, odds, -np.inf), known, room)
    left, right = (partition.numbers[side] for side in unpack(found))
    yield from partitioning.to_both_owners(as_edges(left, right), "introduced")
    yield from partition.send(np.append(left, right), partitioning.owner(np.append(right, left)), "replicas")
    yield from _carry(at, partition, pairs)


def _score_introduced(plan: Plan, at: int, received: Received) -> Blocks:
    partition, pairs = Partition.of(plan, received), received["pairs"]
    new = received.get("introduced", NO_EDGES).unique().join(pairs, on=PAIR, how="anti").sort(PAIR)
    yield from _finish_pass(at, partition, pl.concat((pairs, _scored(partition.within(new), new))), received)


def _add_found(plan: Plan, records: pl.DataFrame, found: pl.DataFrame, at: int, received: Received) -> Blocks:
    """Add the pairs that the driver's wider search found, unless they have been compared before."""
    pairs, (left, right) = received["pairs"], map(plan.partitioning.owner, ends(found))
    compared = pl.concat((pairs.select(PAIR), received.get("candidates", NO_EDGES)))
    new = found.filter((left == at) | (right == at)).join(compared, on=PAIR, how="anti")
    partition = Partition(plan, [Partition.of(plan, received).frame, records.filter(_is_in(new))])
    yield from _finish_pass(at, partition, pl.concat((pairs, new)), received)


def _scored(records: Partition, pairs: pl.DataFrame) -> pl.DataFrame:
    """Score new pairs with all the passes so far."""
    evidence = records.context.corpus.compare(*records.places(pairs))
    odds = score(records.passes, records.context, evidence)
    return pairs.with_columns(odds=odds, cosine=evidence.wording[:, COSINE])


def _graph(partition: Partition, pairs: pl.DataFrame, by: str, floor: float) -> Graph:
    return build_graph(
        len(partition.numbers), *partition.places(pairs), pairs[by].to_numpy(writable=True), floor
    )


def _finish_pass(at: int, partition: Partition, pairs: pl.DataFrame, received: Received) -> Blocks:
    """Give the records their graphs for the next pass, and send on what that or the clustering needs."""
    plan = partition.plan
    graphs = _graph(partition, pairs, "odds", POSSIBLE), _graph(partition, pairs, "cosine", math.inf)
    partition.frame = partition.frame.with_columns(
        graph_as_column(graph, partition.numbers).alias(name)
        for name, graph in zip(plan.graph_columns(len(plan.passes)), graphs, strict=True)
    )
    if "copies" in received:
        copies = received["copies"].group_by("number").agg("id", "row_hash")
        partition.frame = partition.frame.join(copies, on="number", how="left", maintain_order="left")
    yield from _carry(at, partition, pairs)
    yield from _send_sample(at, partition, pairs)
    if "id" in partition.frame.columns:  # this may be the last pass
        # A rule that parts two groups settles the doubtful pairs between them too, so both groups must meet.
        least = LOW if "rule_keys" in partition.frame.columns else EVEN
        is_likely = probability(pairs["odds"].to_numpy()) >= least
        likely = pairs.filter((plan.partitioning.pair_owner(pairs) == at) & is_likely)
        yield from plan.partitioning.to_both_owners(likely.select(PAIR), "edges", plan.partitioning.joint)


def _carry(at: int, partition: Partition, pairs: pl.DataFrame) -> Blocks:
    owner = partition.plan.partitioning.owner
    yield ShuffleBlock(at, "owned", partition.frame.filter(owner(partition.numbers) == at))
    yield ShuffleBlock(at, "pairs", pairs)
    left, right = ends(pairs)
    record, to = np.append(left, right), owner(np.append(right, left))
    yield from partition.send(record[to != at], to[to != at], "replicas")


def _send_sample(at: int, partition: Partition, pairs: pl.DataFrame) -> Blocks:
    """Pairs are drawn by a hash, so both owners draw the same ones, and each sends its own record."""
    plan, partitioning = partition.plan, partition.plan.partitioning
    left, right = (side.astype(np.uint64) for side in ends(pairs))
    hashes = (left * np.uint64(0x9E3779B97F4A7C15) + right * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(32)
    is_drawn, is_owned = hashes < plan.sampled_share * 2.0**32, partitioning.pair_owner(pairs) == at
    wanted = _is_in(pairs.filter(is_drawn)) | (pl.col("number") < plan.given.sample) | pl.col("answered")
    yield ShuffleBlock(
        at, "sampled", partition.frame.filter(wanted & (partitioning.owner(partition.numbers) == at))
    )
    yield ShuffleBlock(at, "sampled pairs", pl.concat((NO_PAIRS, pairs.filter(is_drawn & is_owned))))
    yield ShuffleBlock(at, "pair count", pl.DataFrame({"len": [int(is_owned.sum())]}))


def _is_in(pairs: pl.DataFrame) -> pl.Expr:
    """Select the records at either end of these pairs."""
    return pl.col("number").is_in(pl.concat((pairs["left"], pairs["right"])).implode())
