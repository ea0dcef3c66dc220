"""Score the candidates of a partitioned run, one stage a pass. The driver fits each pass to a sample.

Both owners of a pair score it, so each can build its own records' graphs with no further exchange. Records
are replicated once, and a pair's `evidence` is computed once. Each pass then sends the scores of its `pairs`
to itself, and the new rows of the graphs to the other owners.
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
from samewise.compiled import Flags, Floats, Longs
from samewise.learning.named import learner_named
from samewise.learning.protocol import Pairs
from samewise.model.default import StatisticsPass
from samewise.model.graph import NO_GRAPHS, POSSIBLE, Graph, build_graph
from samewise.model.named import model_named
from samewise.model.protocol import (
    Model,
    Pass,
    ScoringContext,
    Survey,
    probability,
    score,
    trust_of,
    untaught,
)
from samewise.model.statistics import fit_statistics, measure_crowding
from samewise.pipeline.job import Examples
from samewise.pipeline.matcher import LearnerPass, doubtful_pairs, one_blas_thread
from samewise.pipeline.partitioned.plan import (
    BRIEF,
    NO_EDGES,
    RECORDS,
    Partition,
    Plan,
    as_columns,
    as_edges,
    ends,
    graph_as_column,
    graph_columns,
    is_in,
)
from samewise.pipeline.partitioned.shuffle import Blocks, Received, Shuffle, ShuffleBlock, Stage, StageOutput
from samewise.pipeline.scoring import HOPELESS, Scorer, further_candidates

SCORED_AT_ONCE = 1 << 16  # pairs: more would take more memory, and fewer more calls
PAIR, SCORES = ["left", "right"], ["odds", "cosine"]


class PartitionedScoring(Scorer):
    """The driver's side of the passes. `output` is the latest stage's; `kept` has all records and graphs."""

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
        self.kept = [self.output.of(*RECORDS)]
        self.evidence: list[StageOutput] = []

    def fit_next(self, model: Model) -> Pass:
        self._progress(f"Scoring the pairs, pass {len(self.passes) + 1} of {model.passes}")
        return model.fit(len(self.passes), *self._sample().for_fitting())

    def _rescore(self, prune: bool, widen: bool) -> None:
        self._plan_passes()
        widen &= not self.plan.job.link
        plan, step = self.plan, len(self.passes) - 1
        self._run(
            partial(_score, plan, prune, widen),
            # Other passes need no values, and find all that they read of the records beside the last graphs.
            self.kept if step == 0 or widen or plan.given.learns else [self.output.of(plan.graph_kind(step))],
            keep=_forwarded(plan, step + 1) if widen else [plan.graph_kind(step + 1)],
            compares=step == 0,
        )
        if widen:
            self._run(partial(_score_introduced, plan), self.kept, [plan.graph_kind(step + 1)], compares=True)

    @one_blas_thread
    def learn(self) -> Examples:
        """Search further, then fit the learner and apply it. Return what it was fitted to."""
        add_found = partial(_add_found, self.plan, *self._sample().search_further())
        inputs = [*self.kept, self._candidates.of("candidates")]
        self.kept.pop()  # the last graphs are made again, with the new pairs
        self._run(add_found, inputs, keep=_forwarded(self.plan, len(self.passes) + 1), compares=True)
        sample = self._sample()
        statistics = StatisticsPass(fit_statistics(*sample.for_fitting()))
        plan = replace(self.plan, passes=(*self.plan.passes, statistics))
        answered = self._shuffle.collect(self._numbered.of("answered"))["answered"]
        examples = _examples(
            Partition(plan, [sample.records.frame]),
            sample,
            dict(answered.select("row_hash", "number").iter_rows()),
        )
        learner = learner_named(plan.job.learner)
        self.passes.append(statistics)  # it changes no score, so it needs no stage
        self._plan_passes()
        self.advance(LearnerPass(learner, learner.fit(*examples), self.plan.passes))
        return examples

    def _plan_passes(self) -> None:
        bare = tuple(fitted.with_graphs(lambda _: NO_GRAPHS) for fitted in self.passes)
        self.plan, self.passes = replace(self.plan, passes=bare), list(bare)

    def _run(self, stage: Stage, inputs: list[StageOutput], keep: list[str], compares: bool) -> None:
        earlier = self.output.of("pairs", "introduced")
        self.output = self._shuffle.run(stage, earlier, *self.evidence, *inputs)
        self._shuffle.discard(earlier)
        self.kept.append(self.output.of(*keep))
        self.evidence += [self.output.of("evidence")] if compares else []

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
        self.records, self.evidence = records, records.evidence(pairs)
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
        return records.frame.filter(is_in(pairs)), pairs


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
    pairs = received.get("candidates", NO_EDGES).unique().sort(PAIR).with_columns(odds=zero, cosine=zero)
    yield ShuffleBlock(at, "pairs", pairs)
    yield ShuffleBlock(at, "owned", owned.frame.filter(is_in(pairs) | _is_always_sampled(plan)))
    yield from _send_to_partners(at, owned, pairs, "replicas")
    yield from _send_sample(at, owned.frame, plan, pairs)
    if plan.job.link and plan.search.terms_budget and owned.context.corpus.layout.title >= 0:
        probes = received.get("probes", NO_EDGES)
        yield ShuffleBlock(at, "probed", owned.frame.filter(is_in(probes) | (pl.col("rank") < PROBED)))
        yield ShuffleBlock(at, "probes", probes)


def _score(plan: Plan, prune: bool, widen: bool, at: int, received: Received) -> Blocks:
    """Score the pairs with the plan's last pass. If it is to `widen`, `_score_introduced` must follow."""
    step, partition, pairs = len(plan.passes) - 1, _records(plan, received), _pairs(received)
    fitted, scored = partition.pass_at(step), []
    for piece in pairs.iter_slices(SCORED_AT_ONCE) if pairs.height else [pairs]:
        evidence = partition.evidence(piece)
        odds = fitted.score(partition.context, evidence, piece["odds"].to_numpy(writable=True))
        done = (piece if step else _with_evidence(piece, evidence)).with_columns(odds=odds)
        scored.append(done.filter(odds > HOPELESS) if prune else done)
        if not step:
            yield ShuffleBlock(at, "evidence", scored[-1].drop(SCORES))
    pairs = pl.concat(scored)
    yield from _introduce(at, partition, pairs, received) if widen else _finish_pass(at, partition, pairs)


def _records(plan: Plan, received: Received) -> Partition:
    """Return the records for the plan's last pass. Only the first pass and a learner need them whole."""
    step = len(plan.passes) - 1
    if step == 0 or plan.given.learns:
        return Partition.of(plan, received)
    return Partition(plan, [received[plan.graph_kind(step)]])


def _pairs(received: Received) -> pl.DataFrame:
    """Return the pairs with their scores and, once they have been compared, their evidence."""
    pairs, evidence = received["pairs"], received.get("evidence")
    if evidence is None:
        return pairs
    if not pairs.select(PAIR).equals(evidence.select(PAIR)):  # a shuffle need not keep the order
        pairs, evidence = pairs.sort(PAIR), evidence.sort(PAIR)
    return pairs.hstack(evidence.drop(PAIR))


def _with_evidence(pairs: pl.DataFrame, evidence: Evidence) -> pl.DataFrame:
    parts = as_columns({name: getattr(evidence, name) for name in Evidence._fields[2:]})
    return pairs.with_columns(cosine=evidence.wording[:, COSINE]).hstack(parts)


def _forwarded(plan: Plan, steps: int) -> list[str]:
    """Return the kinds of block that make a new replica fit to be scored by so many passes."""
    return ["replicas", *dict.fromkeys(map(plan.graph_kind, range(1, steps)))]


def _introduce(at: int, partition: Partition, pairs: pl.DataFrame, received: Received) -> Blocks:
    """Pair the likely partners of each owned record, and send each partner to the other's owner."""
    partitioning = partition.plan.partitioning
    start, partner, odds = _graph(partition, pairs, "odds", POSSIBLE)
    is_owned = (partitioning.owner(partition.numbers) == at).repeat(np.diff(start))
    known, room = union(partition.packed(pairs)), partition.plan.budget
    found = partners_of_partners(start, partner, np.where(is_owned, odds, -np.inf), known, room)
    left, right = (partition.numbers[side] for side in unpack(found))
    yield from partitioning.to_both_owners(introduced := as_edges(left, right), "introduced")
    whole = Partition.of(partition.plan, received, within=introduced)
    kinds = _forwarded(partition.plan, len(partition.plan.passes))
    yield from whole.send(np.append(left, right), partitioning.owner(np.append(right, left)), *kinds)
    yield ShuffleBlock(at, "pairs", pairs.select(*PAIR, *SCORES))


def _score_introduced(plan: Plan, at: int, received: Received) -> Blocks:
    pairs = _pairs(received)
    new = received.get("introduced", NO_EDGES).unique().join(pairs.select(PAIR), PAIR, "anti").sort(PAIR)
    new = _scored(Partition.of(plan, received, within=new), new)
    yield ShuffleBlock(at, "evidence", new.drop(SCORES))
    yield from _finish_pass(at, _records(plan, received), pl.concat((pairs, new)))


def _add_found(plan: Plan, records: pl.DataFrame, found: pl.DataFrame, at: int, received: Received) -> Blocks:
    """Add the pairs that the driver's wider search found, unless they have been compared before."""
    pairs, (left, right) = _pairs(received), map(plan.partitioning.owner, ends(found))
    compared = pl.concat((pairs.select(PAIR), received.get("candidates", NO_EDGES)))
    new = found.filter((left == at) | (right == at)).join(compared, on=PAIR, how="anti")
    others = Partition(plan, [records.filter(is_in(new))])
    yield from (ShuffleBlock(at, kind, others.columns(kind)) for kind in _forwarded(plan, len(plan.passes)))
    yield ShuffleBlock(at, "evidence", new.drop(SCORES))
    partition = Partition(plan, [Partition.of(plan, received).frame, others.frame])
    yield from _finish_pass(at, partition, pl.concat((pairs, new)))


def _scored(records: Partition, pairs: pl.DataFrame) -> pl.DataFrame:
    """Score new pairs with all the passes so far."""
    evidence = records.evidence(pairs)
    return _with_evidence(pairs.with_columns(odds=score(records.passes, records.context, evidence)), evidence)


def _graph(partition: Partition, pairs: pl.DataFrame, by: str, floor: float) -> Graph:
    return build_graph(
        len(partition.numbers), *partition.places(pairs), pairs[by].to_numpy(writable=True), floor
    )


def _finish_pass(at: int, partition: Partition, pairs: pl.DataFrame) -> Blocks:
    """Give the records their graphs for the next pass, or after the last pass send on the likely pairs."""
    plan = partition.plan
    if plan.is_last_pass:
        yield ShuffleBlock(at, "pairs", pairs.select(*PAIR, "odds"))
        likely = pairs.select(PAIR).filter((plan.partitioning.pair_owner(pairs) == at) & _binds(plan, pairs))
        yield from plan.partitioning.to_both_owners(likely, "edges", plan.partitioning.joint)
        return
    kind = plan.graph_kind(len(plan.passes))
    graphs = _graph(partition, pairs, "odds", POSSIBLE), _graph(partition, pairs, "cosine", math.inf)
    frame = (partition.frame if plan.given.learns else partition.frame.select(BRIEF)).with_columns(
        graph_as_column(graph, partition.numbers).alias(name)
        for name, graph in zip(graph_columns(kind), graphs, strict=True)
    )
    owned = Partition(plan, [frame.filter(plan.partitioning.owner(partition.numbers) == at)])
    yield ShuffleBlock(at, "pairs", pairs.select(*PAIR, *SCORES))
    yield ShuffleBlock(at, kind, owned.columns(kind))
    yield from _send_to_partners(at, owned, pairs, kind)
    yield from _send_sample(at, owned.frame, plan, pairs)


def _binds(plan: Plan, pairs: pl.DataFrame) -> Flags:
    """Return which pairs must have both of their records in one component.

    A rule that parts two groups settles the doubtful pairs between them too, so then both groups must meet.
    """
    job, trust = plan.job, trust_of(untaught(plan.passes)) / trust_of(plan.passes)
    review_from = LOW if job.targets.review_from is None else min(job.targets.review_from, LOW)
    return probability(pairs["odds"].to_numpy() * np.float32(trust)) >= (review_from if job.rules else EVEN)


def _send_to_partners(at: int, owned: Partition, pairs: pl.DataFrame, kind: str) -> Blocks:
    """Send each owned record to the other partitions that have a pair with it."""
    left, right = ends(pairs)
    record, to = np.append(left, right), owned.plan.partitioning.owner(np.append(right, left))
    return owned.send(record[to != at], to[to != at], kind)


def _send_sample(at: int, owned: pl.DataFrame, plan: Plan, pairs: pl.DataFrame) -> Blocks:
    """Pairs are drawn by a hash, so both owners draw the same ones, and each sends its own record."""
    left, right = (side.astype(np.uint64) for side in ends(pairs))
    hashes = (left * np.uint64(0x9E3779B97F4A7C15) + right * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(32)
    is_drawn, is_owned = hashes < plan.sampled_share * 2.0**32, plan.partitioning.pair_owner(pairs) == at
    wanted = is_in(pairs.select(PAIR).filter(is_drawn)) | _is_always_sampled(plan)
    yield ShuffleBlock(at, "sampled", owned.filter(wanted))
    yield ShuffleBlock(at, "sampled pairs", pairs.filter(is_drawn & is_owned))
    yield ShuffleBlock(at, "pair count", pl.DataFrame({"len": [int(is_owned.sum())]}))


def _is_always_sampled(plan: Plan) -> pl.Expr:
    return (pl.col("number") < plan.given.sample) | pl.col("answered")
