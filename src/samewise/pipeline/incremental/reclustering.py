"""Form the entities again from saved scores: all of them, or only those that a change can reach."""

from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

import numpy as np
import polars as pl

from samewise.blocking.pairs import among, components, pack, union, unpack
from samewise.clustering.constraints import Answer
from samewise.clustering.policy import HOPELESS, Targets
from samewise.compare.evidence import Evidence
from samewise.compiled import Flags, Floats, Ints, Longs
from samewise.model.protocol import probability, score
from samewise.pipeline.job import Job
from samewise.pipeline.matcher import Matcher, ScoredLinks
from samewise.pipeline.results.run import Resolution
from samewise.pipeline.scoring import Scoring, find_copies
from samewise.pipeline.stages import conclude
from samewise.tables.arrays import appended

MOST_RECLUSTERED = 0.25  # of the records; beyond this, picking out the touched ones saves nothing
FEW_STEPS = 8  # along the links from the touched records; further, finding all components is quicker
MOST_CHUNKS = 40  # of the table of pairs; beyond so many, copying it is quicker than working in pieces


def conclude_touched(job: Job, matcher: Matcher, before: Resolution, touched: Flags) -> Resolution:
    """Cluster the touched records again, with all that they reach."""
    reached = _reached(job, matcher, before.record, touched)
    if not reached.any():  # then there is no answer either
        return replace(before, matcher=matcher, contradictions=(), overruling=())
    if np.count_nonzero(reached) > MOST_RECLUSTERED * len(reached) or not states_its_thresholds(job):
        return conclude_all(job, matcher, before)
    return _conclude_part(job, matcher, before, reached)


def conclude_all(job: Job, matcher: Matcher, before: Resolution) -> Resolution:
    """Cluster all the records again, from the matcher's links."""
    found = conclude(job, scoring_of(matcher, before.candidates), *find_copies(job, before.record))
    matcher = replace(matcher, links=(found.matcher or matcher).links)
    return replace(found, matcher=matcher, examples=before.examples)


def scoring_of(matcher: Matcher, candidates: Ints) -> Scoring:
    (left, right, odds), packed = matcher.links, np.sort(pack(*candidates.T))
    return Scoring(
        matcher.context, matcher.search, packed, Evidence.bare(left, right), odds, list(matcher.passes)
    )


def states_its_thresholds(job: Job) -> bool:
    """Any other target is met by thresholds that depend on all the pairs."""
    return job.targets == Targets(match_from=job.targets.match_from, review_from=job.targets.review_from)


def _reached(job: Job, matcher: Matcher, record: Ints, touched: Flags) -> Flags:
    """Return the records to cluster again: all that scored pairs or a rule tie to a touched one.

    Answered records are included, so that the answers need not be split between two parts.
    """
    records, seeds = matcher.context.corpus.records, touched.copy()
    seeds[record[[row for answer in job.answers for row in answer[:2]]]] = True
    # The search may miss a record with the same always-merge key, or the same values in another source.
    twins = [records.hashes.sum(axis=1)] if len(job.tables) > 1 or job.rules else []
    for key in (*job.rules.split(matcher.rule_keys)[1].T, *twins):
        seeds |= np.isin(key, key[touched]) & (key != 0)
    left, right, _ = matcher.links
    for _ in range(FEW_STEPS):
        if not len(outward := np.flatnonzero(seeds.take(left) != seeds.take(right))):
            return seeds
        seeds[left[outward]] = seeds[right[outward]] = True
    component = components(records.size, left, right)
    reached = np.zeros(records.size, np.bool_)
    reached[component[seeds]] = True
    return reached[component]


@dataclass
class _PartScoring(Scoring):
    """The scored pairs among some of a matcher's records. Further pairs are scored in the whole context."""

    whole: Matcher = field(kw_only=True)
    records: Ints = field(kw_only=True)  # their numbers in the whole

    def peek(self, left: Longs, right: Longs, passes: int | None = None) -> Floats:
        context, pairs = self.whole.context, pack(self.records[left], self.records[right])
        return score(self.passes[:passes], context, context.corpus.compare(*unpack(pairs)))

    def include(self, pairs: Longs, hopeful_only: bool = False) -> None:
        self.candidates = union(self.candidates, pairs)
        self.evidence = self.evidence.followed_by(Evidence.bare(*unpack(pairs)))
        self.odds = np.concatenate((self.odds, self.peek(pairs >> 32, pairs & 0xFFFFFFFF)))


def _conclude_part(job: Job, matcher: Matcher, rest: Resolution, reached: Flags) -> Resolution:
    """Cluster the reached records by themselves, and put their results in the place of those in `rest`."""
    records, number = np.flatnonzero(reached).astype(np.int32), np.empty(len(reached), np.int32)
    number[records] = np.arange(len(records))
    inside, whole = reached[rest.record], matcher.context.corpus
    rows = np.flatnonzero(inside).astype(np.int32)
    corpus = whole.of(whole.records.take(records), whole.frequencies[records])
    vars(corpus)["sample_frequencies"] = whole.sample_frequencies  # the part is no random sample
    left, right, odds = matcher.links.take(np.flatnonzero(reached[matcher.links.left]))
    evidence, context = Evidence.bare(number[left], number[right]), replace(matcher.context, corpus=corpus)
    scoring = _PartScoring(
        context, matcher.search, union(), evidence, odds, list(matcher.passes), whole=matcher, records=records
    )
    job = _job_of(job, rows, rest)
    part = conclude(job, scoring, *find_copies(job, number[rest.record[rows]]))

    # The part's entities take the numbers that are free, so that no other row's number changes.
    entity, confidence = rest.entity.copy(), rest.confidence.copy()
    taken = np.zeros(int(entity.max()) + 2 + len(rows), np.bool_)
    entity[rows] = len(taken) - 1
    taken[entity] = True
    entity[rows], confidence[rows] = np.flatnonzero(~taken)[part.entity], part.confidence
    ends = {side: rows[part.pairs[side].to_numpy()] for side in ("left", "right")}
    outdated = np.flatnonzero(inside.take(rest.pairs["left"].to_numpy()))
    left, right, odds = (part.matcher or matcher).links.take(slice(len(left), None))
    return replace(
        rest,
        entity=entity,
        confidence=confidence,
        pairs=in_place_of(rest.pairs, outdated, part.pairs.with_columns(**ends)),
        candidates=with_pairs(rest.candidates, pack(*records[part.candidates].T)),
        matcher=replace(
            matcher, links=matcher.links.followed_by(ScoredLinks(records[left], records[right], odds))
        ),
        contradictions=part.contradictions,
        overruling=part.overruling,
    )


def _job_of(job: Job, rows: Ints, whole: Resolution) -> Job:
    """Return the job of these sorted rows, which include all the answered ones."""
    starts = np.cumsum([0, *(len(table.ids) for table in job.tables)])
    own = np.split(rows, rows.searchsorted(starts[1:-1]))
    return replace(
        job,
        tables=tuple(
            replace(each, ids=each.ids.gather(at - start))
            for each, at, start in zip(job.tables, own, starts, strict=False)
        ),
        answers=[
            Answer(int(rows.searchsorted(a)), int(rows.searchsorted(b)), same) for a, b, same in job.answers
        ],
        seem_free=[whole.duplicate_free[table.name] for table in job.tables],
        rule_keys=None if job.rule_keys is None else job.rule_keys[rows],
    )


def in_place_of(pairs: pl.DataFrame, outdated: Longs, new: pl.DataFrame) -> pl.DataFrame:
    """Replace some pairs with new ones. Few of the others move, so that a small patch saves the result."""
    both = pl.concat([pairs, new], how="vertical_relaxed")
    height = both.height - len(outdated)
    holes, last = outdated[outdated < height], np.setdiff1d(np.arange(height, both.height), outdated)
    if both.n_chunks() + 2 * len(holes) > MOST_CHUNKS:
        order = np.arange(height)
        order[holes] = last
        return both.rechunk()[order]
    between = [both[begin + 1 : end] for begin, end in pairwise([-1, *holes.tolist(), height])]
    filled = zip(between, (both.slice(at, 1) for at in last.tolist()), strict=False)
    return pl.concat([*chain.from_iterable(filled), between[-1]])


def expected_unlisted(links: ScoredLinks) -> float:
    """Return how many matches are expected among the links that score too low to be listed."""
    scores = probability(links.odds)
    return float(scores[scores < HOPELESS].sum(dtype=np.float64))


def with_pairs(candidates: Ints, more: Longs) -> Ints:
    """Append those of the packed pairs that are not among the candidates already."""
    return appended(candidates, np.stack(unpack(more[_unseen(more, *candidates.T)]), axis=1))


def with_links(links: ScoredLinks, more: ScoredLinks) -> ScoredLinks:
    """Append the links that are not among the first already."""
    return links.followed_by(more.take(_unseen(pack(more.left, more.right), links.left, links.right)))


def _unseen(pairs: Longs, left: Ints, right: Ints) -> Flags:
    """Return which of a few packed pairs are not among many others, whose lower ends are left."""
    is_an_end = np.zeros(int(pairs.max(initial=0) >> 32) + 2, np.bool_)
    is_an_end[pairs >> 32] = True
    near = np.flatnonzero(is_an_end.take(left, mode="clip"))
    return ~among(pairs, np.sort(pack(left[near], right[near])))
