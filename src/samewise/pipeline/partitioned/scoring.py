"""The passes, at the homes. Both homes of a pair score it, so each can work out its records' context."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from samewise.blocking.pairs import pack, union, unpack
from samewise.blocking.search import partners_of_partners
from samewise.compare.evidence import Evidence
from samewise.compare.overlap import COSINE
from samewise.compiled import Floats, Longs
from samewise.learning.label_store import teaching
from samewise.learning.named import learner_named
from samewise.learning.protocol import Pairs
from samewise.model.default import StatisticsPass
from samewise.model.graph import NO_GRAPHS, POSSIBLE, Graph, build_graph
from samewise.model.named import model_named
from samewise.model.protocol import Pass, ScoringContext, Survey, score
from samewise.model.statistics import fit_statistics
from samewise.pipeline.job import Examples
from samewise.pipeline.matcher import LearnerPass, doubtful_pairs, one_blas_thread
from samewise.pipeline.partitioned.plan import (
    CONTEXT,
    NO_PAIRS,
    Part,
    Plan,
    as_column,
    ends,
    owner,
    to_both_homes,
)
from samewise.pipeline.partitioned.shuffle import Inbox, Mail, Shuffle, ShuffleBlock
from samewise.pipeline.scoring import HOPELESS, WIDEN_AFTER

WORK = ("own", "guests", "pairs")


def visits(home: int, part: Part, pairs: pl.DataFrame) -> Iterator[ShuffleBlock]:
    """The home keeps its records and pairs, and each record visits the homes of its partners."""
    census = part.plan.census
    yield ShuffleBlock(home, "own", part.frame.filter(census.home(part.numbers) == home))
    yield ShuffleBlock(home, "pairs", pairs)
    yield ShuffleBlock(home, "counted", owned(part.plan, home, pairs).select(pl.len().cast(pl.Int64)))
    left, right = ends(pairs)
    record, to = np.append(left, right), census.home(np.append(right, left))
    yield from part.sent(record[to != home], to[to != home], "guests")


def recounted(post: Shuffle, plan: Plan, mail: Mail) -> Plan:
    return replace(plan, pairs=post.collect(mail.of("counted"))["counted"].sum().item())


def advance(plan: Plan, widening: bool, home: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    """Score with the plan's last pass. After a widening, `absorb` comes before the next."""
    part, pairs = Part.of(plan, inbox), inbox["pairs"].sort("left", "right")
    paired = part.within(pairs)
    evidence = paired.context.corpus.compare(*paired.places(pairs))
    odds = paired.pass_at(len(plan.passes) - 1).score(
        paired.context, evidence, pairs["odds"].to_numpy(writable=True)
    )
    pairs = pairs.with_columns(odds=odds, cosine=evidence.wording[:, COSINE])
    if len(plan.passes) == 1:
        pairs = pairs.filter(odds > HOPELESS)
    yield from _introductions(home, part, pairs) if widening else _context(home, part, pairs)


def absorb(plan: Plan, home: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    part, pairs = Part.of(plan, inbox), inbox["pairs"]
    if "introduced" in inbox:
        new = inbox["introduced"].unique().join(pairs, on=["left", "right"], how="anti").sort("left", "right")
        paired = part.within(new)
        evidence = paired.context.corpus.compare(*paired.places(new))
        odds = score(paired.passes, paired.context, evidence)
        pairs = pl.concat((pairs, new.with_columns(odds=odds, cosine=evidence.wording[:, COSINE])))
    yield from _context(home, part, pairs)


def owned(plan: Plan, home: int, pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.filter(plan.census.home(owner(*ends(pairs))) == home)


def _graphs(part: Part, pairs: pl.DataFrame) -> list[Graph]:
    ranked = ((pairs["odds"], POSSIBLE), (pairs["cosine"], math.inf))
    size, places = len(part.numbers), part.places(pairs)
    return [build_graph(size, *places, by.to_numpy(writable=True), floor) for by, floor in ranked]


def _introductions(home: int, part: Part, pairs: pl.DataFrame) -> Iterator[ShuffleBlock]:
    """A record's likely partners are sent to each other's homes. It has them both as guests."""
    census = part.plan.census
    start, partner, odds = _graphs(part, pairs)[0]
    is_own = (census.home(part.numbers) == home).repeat(np.diff(start))
    known, room = union(part.packed(pairs)), part.plan.budget
    a, b = unpack(partners_of_partners(start, partner, np.where(is_own, odds, -np.inf), known, room))
    left, right = part.numbers[a], part.numbers[b]
    yield from to_both_homes(census, pl.DataFrame({"left": left, "right": right}), "introduced")
    yield from part.sent(np.append(left, right), census.home(np.append(right, left)), "guests")
    yield from visits(home, part, pairs)


def _context(home: int, part: Part, pairs: pl.DataFrame) -> Iterator[ShuffleBlock]:
    """Give the home's records their context for the next pass, and send a sample for fitting it."""
    plan = part.plan
    graphs = zip(CONTEXT, _graphs(part, pairs), strict=True)
    part.frame = part.frame.with_columns(
        as_column(graph, part.numbers).alias(f"{name}{len(plan.passes)}") for name, graph in graphs
    )
    yield from visits(home, part, pairs)

    # The other end of a sampled pair is sent by its own home, which knows the pair too.
    drawn = pairs.filter(_lots(pairs) < plan.share * 2.0**32)
    wanted = pl.col("number").is_in(pl.concat((drawn["left"], drawn["right"])).implode())
    wanted |= (pl.col("number") < plan.brief.sample) | pl.col("answered")
    yield ShuffleBlock(home, "sampled", part.frame.filter(wanted & (plan.census.home(part.numbers) == home)))
    yield ShuffleBlock(home, "drawn", pl.concat((NO_PAIRS, owned(plan, home, drawn))))


def _lots(pairs: pl.DataFrame) -> Longs:
    left, right = (side.astype(np.uint64) for side in ends(pairs))
    return (
        (left * np.uint64(0x9E3779B97F4A7C15) + right * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(32)
    ).astype(np.int64)


def run_passes(
    post: Shuffle, plan: Plan, homes: Mail, mail: Mail, progress: Callable[[str], None]
) -> tuple[Plan, Mail, Examples | None]:
    """The arrays are what the lesson was fitted from, if there is one."""
    model = model_named(plan.job.model)
    head = Part(plan, [post.collect(homes.of("head"))["head"]])
    nothing = head.context.corpus.compare(*unpack(np.empty(0, np.int64)))
    fitted = model.fit(0, head.context, nothing, np.empty(0, np.float32))
    for step in range(1, model.passes + 1):
        progress(f"Scoring the pairs, pass {step} of {model.passes}")
        plan = plan.then(_bare(fitted))
        mail = _advance(post, plan, mail, widening=step == WIDEN_AFTER)
        if step < model.passes:
            fitted = model.fit(step, *_Sample(post, plan, mail).for_fitting())
            plan = recounted(post, plan, mail)
    if plan.job.examples or (plan.brief.learns and plan.brief.answers):
        progress("Learning from the answers")
        sample = _Sample(post, plan, mail)
        plan = plan.then(_bare(StatisticsPass(fit_statistics(*sample.for_fitting()))))
        taught = _examples(Part(plan, [sample.part.frame]), sample, post.collect(homes.of("tags")))
        if len(taught.labels):
            learner = learner_named(plan.job.learner)
            plan = plan.then(LearnerPass(learner, one_blas_thread(learner.fit)(*taught), plan.passes))
            return plan, _advance(post, plan, mail, widening=True), taught
    return replace(plan, passes=plan.passes[: model.passes]), mail, None


def _advance(post: Shuffle, plan: Plan, mail: Mail, widening: bool) -> Mail:
    widening &= not plan.job.link
    stages = [partial(advance, plan, widening), *([partial(absorb, plan)] * widening)]
    for stage in stages:
        earlier, mail = mail, post.deliver(stage, mail.of(*WORK, "introduced"))
        post.discard(earlier)
    return mail


def _bare(fitted: Pass) -> Pass:
    return fitted.with_graphs(lambda _: NO_GRAPHS)


class _Sample:
    def __init__(self, post: Shuffle, plan: Plan, mail: Mail) -> None:
        inbox = post.collect(mail.of("sampled", "drawn"))
        self.part, pairs = Part(plan, [inbox["sampled"]]), inbox["drawn"].sort("left", "right")
        self.evidence = self.part.context.corpus.compare(*self.part.places(pairs))
        self.odds: Floats = pairs["odds"].to_numpy(writable=True)

    def for_fitting(self) -> tuple[ScoringContext, Evidence, Floats]:
        """To a model, the sample's pairs are all those of a table that is as much smaller."""
        part, plan = self.part, self.part.plan
        corpus, surveyed = part.context.corpus, int(part.place(np.array([plan.brief.sample]))[0])
        odds, cosines = part.graphs(len(plan.passes))
        survey = Survey(odds, cosines, corpus.records.source[:surveyed])
        smaller = replace(
            corpus, counts=corpus.counts._replace(records=round(corpus.counts.records * plan.share))
        )
        chance = plan.chance._replace(pairs=plan.chance.pairs * plan.share)
        context = replace(
            part.context,
            corpus=smaller.of(corpus.records, corpus.frequencies),
            u_probabilities=chance,
            survey=survey,
        )
        return context, self.evidence, self.odds


def _examples(part: Part, sample: _Sample, inbox: Inbox) -> Examples:
    brief, context = part.plan.brief, part.context
    learner = learner_named(brief.job.learner)

    def features(pairs: Longs) -> Floats:
        evidence = context.corpus.compare(*unpack(pairs))
        return learner.features(Pairs(context, evidence, score(part.passes, context, evidence), part.passes))

    number = dict(inbox["tags"].select("tag", "number").iter_rows()) if brief.learns and inbox else {}
    sure = [(number[a], number[b], same) for a, b, same in teaching(brief.answers) if {a, b} <= number.keys()]
    left, right, labels = np.array(sure, np.int64).reshape(-1, 3).T
    examples, labels = features(pack(part.place(left), part.place(right))), labels.astype(np.bool_)
    if earlier := brief.job.examples:
        examples, labels = np.vstack((earlier.features, examples)), np.append(earlier.labels, labels)
    unlabelled = features(doubtful_pairs(sample.evidence, sample.odds))
    return Examples(examples, labels.astype(np.bool_), unlabelled)
