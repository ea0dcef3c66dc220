"""Work from a saved run without fitting the model again: for new rows, answers, thresholds and lookups."""

from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
import polars as pl

from samewise.blocking.pairs import among, components, pack, union, unpack
from samewise.clustering.choosing import decide_pairs, faintest_listed
from samewise.clustering.constraints import Answer
from samewise.clustering.decisions import OPEN, ScoredPairs
from samewise.clustering.identical import with_rule_keys
from samewise.clustering.policy import HOPELESS, Targets
from samewise.compare.counts import frequencies_of, with_records, without_records
from samewise.compare.evidence import Evidence
from samewise.compare.records import Records, encode, fingerprints
from samewise.compiled import Flags, Floats, Hashes, Ints, Longs, in_threads, take_rows
from samewise.learning.label_store import teaching
from samewise.model.default import NetworkPass
from samewise.model.protocol import Pass, probability, score, trust_of, untaught
from samewise.pipeline.job import Job
from samewise.pipeline.matcher import LARGE_TABLE, EarlierCounts, Matcher, ScoredLinks, one_blas_thread
from samewise.pipeline.results.run import Resolution
from samewise.pipeline.scoring import Scoring, find_copies
from samewise.pipeline.stages import conclude
from samewise.tables.arrays import appended

# A value that this many new records hold, and this many times as many as hold a usual one, changes what an
# agreement is worth. It may be a clinic's address, which only a whole run sets aside.
CROWD, CROWD_TIMES_USUAL = 20, 10
MOST_RECLUSTERED = 0.25  # of the records; beyond this, picking out the touched ones saves nothing
FEW_STEPS = 8  # along the links from the touched records; further, finding all components is quicker
MOST_CHUNKS = 40  # of the table of pairs; beyond so many, copying it is quicker than working in pieces
SPREAD = 0x2545F4914F6CDD1D  # odd, so that multiplying by it scatters packed pairs and keeps them distinct
SURE = 1e-6  # how near to 0 or 1 a saved score is taken to be, so that it has log-odds


def redecide(job: Job, matcher: Matcher, before: Resolution) -> Resolution:
    """Form the entities and decide the pairs again from the saved scores, for the job's targets."""
    policy, record = before.policy, before.record
    lists_the_same = faintest_listed(job.targets) == faintest_listed(policy.targets) == HOPELESS
    if len(record) < LARGE_TABLE or not (lists_the_same and _states_its_thresholds(job)):
        return _conclude_all(job, matcher, before)
    left_rows = len(job.tables[0].ids) if job.link else None
    scored = ScoredPairs(before.pairs.drop("decision"), record, left_rows, policy.unlisted)
    pairs, sure, policy = decide_pairs(scored, job.targets, job.rules)
    (left, right), strict = scored.ends, policy.thresholds.strict
    together = sure[left] == sure[right] if strict else scored.join_score > 0
    touched = np.zeros(matcher.context.corpus.records.size, np.bool_)
    touched[record[left[together != (before.entity[left] == before.entity[right])]]] = True
    if job.link and strict != before.policy.thresholds.strict:
        touched |= np.bincount(record) > 1  # there, no pair shows whether identical rows are together
    return _conclude_touched(job, matcher, replace(before, pairs=pairs, policy=policy), touched)


@one_blas_thread
def relearn(job: Job, matcher: Matcher, before: Resolution) -> Resolution | None:
    """Fit only the learner again, to the job's answers. Return None if that needs a whole run."""
    from samewise.pipeline.active_learning import LearnerFit, needs_preparing

    teaches = bool(teaching(job.answers) or (job.examples and len(job.examples.labels)))
    starts_or_ends = teaches != matcher.passes[-1].taught
    if not matcher.model_links or (starts_or_ends and needs_preparing(matcher.context, matcher.passes)):
        return None
    passes = [_trusted(fitted) for fitted in matcher.passes if not fitted.taught]
    scoring = _scoring(replace(matcher, passes=passes, links=matcher.model_links), before.candidates)
    known, unlabelled = len(scoring.odds), before.examples.unlabelled if before.examples else None
    scoring, examples = LearnerFit(job, scoring, before.record, unlabelled).corrected()
    passes = untaught(scoring.passes)
    links = ScoredLinks.of(scoring)._replace(
        odds=scoring.odds * np.float32(trust_of(passes) / trust_of(scoring.passes))
    )
    old, matcher = matcher.links, replace(matcher, passes=passes, links=links)
    candidates = _with_pairs(before.candidates, pack(links.left[known:], links.right[known:]))
    before = replace(before, examples=examples, candidates=candidates)
    if len(before.record) < LARGE_TABLE:
        return _conclude_all(job, matcher, before)
    touched = np.zeros(matcher.context.corpus.records.size, np.bool_)
    touched[_ends_of_changed(old, links)] = True
    # An answer that has been taken back leaves no trace but these.
    touched[before.record[before.pairs.filter(pl.col("settled") != OPEN)["left", "right"].to_numpy()]] = True
    unlisted = before.policy.unlisted + _unlisted(links) - _unlisted(old)
    return _conclude_touched(
        job, matcher, replace(before, policy=replace(before.policy, unlisted=unlisted)), touched
    )


def _ends_of_changed(old: ScoredLinks, new: ScoredLinks) -> Ints:
    """Return the records of the links that are only among the old or the new, or whose scores differ."""
    prints = [pack(left, right) * SPREAD + odds.view(np.int32) for left, right, odds in (old, new)]
    both = np.sort(np.concatenate(prints))
    is_twin = both[1:] == both[:-1]
    single = pl.Series(both[~(np.append(is_twin, False) | np.append(False, is_twin))]).implode()
    changed = (
        each.take(pl.Series(own).is_in(single).to_numpy())
        for each, own in zip((old, new), prints, strict=True)
    )
    return np.concatenate([side for each in changed for side in each[:2]])


def _unlisted(links: ScoredLinks) -> float:
    scores = probability(links.odds)
    return float(scores[scores < HOPELESS].sum(dtype=np.float64))


def _trusted(fitted: Pass) -> Pass:
    """Undo `Pass.untaught`."""
    return fitted._replace(trust=1.0) if isinstance(fitted, NetworkPass) else fitted


def amend(
    job: Job,
    matcher: Matcher,
    before: Resolution,
    moved_to: Longs,
    fresh: Longs,
    values: pl.DataFrame,
    unfitted: int,
) -> Resolution | None:
    """Score new and changed rows, and cluster the records that they touch. Old pairs keep their scores.

    `moved_to` gives each old row's new number, and `fresh` the sorted numbers of the rows whose cleaned
    `values` are given. `unfitted` counts all rows that came after the model was fitted. Return None if it
    must be fitted again.
    """
    corpus = matcher.context.corpus
    starts = np.cumsum([len(table.ids) for table in job.tables])
    rows = encode(values, corpus.layout, starts.searchsorted(fresh, "right").astype(np.int32))
    own, novel = _records_of(rows, None if job.rule_keys is None else job.rule_keys[fresh], matcher)
    moved, lost = _moved(before, moved_to, fresh, starts[-1])
    moved.record[fresh] = own
    touched = np.zeros(corpus.records.size + len(novel), np.bool_)
    touched[own] = touched[lost] = True
    if len(lost) and not (kept := np.bincount(moved.record, minlength=len(touched)) > 0).all():
        left, right, _ = matcher.links
        touched[left[~kept[right]]] = touched[right[~kept[left]]] = True  # the partners of a dropped record
        number, touched = np.cumsum(kept, dtype=np.int32) - 1, touched[kept]
        candidates = number[before.candidates[kept[before.candidates].all(axis=1)]]
        moved = replace(moved, record=number[moved.record], candidates=candidates)
        matcher = _keeping(matcher, kept[: corpus.records.size], number)

    matcher = _with_records(matcher, rows.take(novel))
    if _has_a_new_crowd(matcher, unfitted):
        return None
    matcher, scoring = _with_scores(matcher, matcher.index.candidates(len(touched) - len(novel)))
    rule_keys = np.zeros((len(touched), matcher.rule_keys.shape[1]), np.uint64)
    if job.rule_keys is not None:
        rule_keys[moved.record] = job.rule_keys
    moved = replace(
        moved,
        candidates=_with_pairs(moved.candidates, scoring.candidates),
        policy=replace(before.policy, unlisted=before.policy.unlisted + _unlisted(ScoredLinks.of(scoring))),
    )
    return _conclude_touched(job, replace(matcher, rule_keys=rule_keys), moved, touched)


def with_saved_scores(fresh: Resolution, matcher: Matcher, saved: Resolution) -> Resolution:
    """Return the saved results with a matcher that was fitted again, and that keeps their pairs' scores."""
    pairs = pack(*(fresh.record[saved.pairs[side].to_numpy()] for side in ("left", "right")))
    pairs, at = np.unique(pairs, return_index=True)
    (left, right), scores = unpack(pairs), saved.pairs["score"].to_numpy()[at].clip(SURE, 1 - SURE)
    listed = ScoredLinks(left, right, np.log(scores / (1 - scores))).take(left != right)
    unlisted = matcher.links._replace(odds=np.minimum(matcher.links.odds, np.log(np.float32(HOPELESS))))
    matcher = replace(matcher, links=_with_links(listed, unlisted), model_links=None)
    candidates = np.stack(unpack(union(pack(*fresh.candidates.T), pack(listed.left, listed.right))), axis=1)
    return replace(
        saved, record=fresh.record, candidates=candidates, matcher=matcher, examples=fresh.examples
    )


def _unseen(pairs: Longs, left: Ints, right: Ints) -> Flags:
    """Return which of a few packed pairs are not among many others, whose lower ends are left."""
    is_an_end = np.zeros(int(pairs.max(initial=0) >> 32) + 2, np.bool_)
    is_an_end[pairs >> 32] = True
    near = np.flatnonzero(is_an_end.take(left, mode="clip"))
    return ~among(pairs, np.sort(pack(left[near], right[near])))


def _with_pairs(candidates: Ints, more: Longs) -> Ints:
    """Append those of the packed pairs that are not among the candidates already."""
    return appended(candidates, np.stack(unpack(more[_unseen(more, *candidates.T)]), axis=1))


def _with_links(links: ScoredLinks, more: ScoredLinks) -> ScoredLinks:
    """Append the links that are not among the first already."""
    return links.followed_by(more.take(_unseen(pack(more.left, more.right), links.left, links.right)))


def _records_of(rows: Records, rule_keys: Hashes | None, matcher: Matcher) -> tuple[Ints, Longs]:
    """Return each new row's record, numbering new ones after the known, and a row for each new one."""
    corpus, prints = matcher.context.corpus, fingerprints(with_rule_keys(rows, rule_keys))
    distinct, first, which = np.unique(prints, return_index=True, return_inverse=True)
    record = np.full(len(distinct), -1, np.int32)
    # A row with a value that no record holds is no copy of one.
    if ((frequencies_of(rows, corpus.counts) > 0) | (rows.hashes == 0)).all(axis=1).any():
        known = fingerprints(with_rule_keys(corpus.records, None if rule_keys is None else matcher.rule_keys))
        found = np.flatnonzero(pl.Series(known).is_in(pl.Series(distinct).implode()).to_numpy())
        record[distinct.searchsorted(known[found])] = found
    novel = np.flatnonzero(record < 0)
    record[novel] = corpus.records.size + np.arange(len(novel))
    return record[which], first[novel]


def _keeping(matcher: Matcher, kept: Flags, number: Ints) -> Matcher:
    """Drop the records that are not kept. `number` gives the others' new numbers."""
    corpus, places = matcher.context.corpus, np.flatnonzero(kept)
    counts = without_records(corpus.counts, corpus.records.take(np.flatnonzero(~kept)), corpus.layout)
    corpus = replace(corpus, counts=counts).of(
        corpus.records.take(places), take_rows(corpus.frequencies, places)
    )

    def renumbered(links: ScoredLinks) -> ScoredLinks:
        left, right, odds = links.take(kept[links.left] & kept[links.right])
        return ScoredLinks(number[left], number[right], odds)

    return replace(
        matcher,
        context=replace(matcher.context, corpus=corpus),
        passes=in_threads(
            lambda fitted: fitted.with_graphs(lambda graphs: graphs.keeping(kept)), matcher.passes
        ),
        links=renumbered(matcher.links),
        model_links=matcher.model_links and renumbered(matcher.model_links),
        earlier_counts=None,
    )


def _with_records(matcher: Matcher, new: Records) -> Matcher:
    """Append records, and bring the counts of values and words up to date with them."""
    corpus = matcher.context.corpus
    earlier = matcher.earlier_counts or EarlierCounts(corpus.counts, corpus.records.size)
    counts = with_records(corpus.counts, new, corpus.layout)
    corpus = replace(corpus, counts=counts).of(
        corpus.records.followed_by(new), appended(corpus.frequencies, frequencies_of(new, counts))
    )
    return replace(
        matcher,
        context=replace(matcher.context, corpus=corpus),
        earlier_counts=earlier,
        index=matcher.index.extended(corpus),
    )


def _with_scores(matcher: Matcher, pairs: Longs) -> tuple[Matcher, Scoring]:
    """Score the new records' pairs, and return a matcher that has their links too."""
    scoring, model_links = matcher.extended(matcher.context, pairs)
    return replace(
        matcher,
        passes=scoring.passes,
        links=_with_links(matcher.links, ScoredLinks.of(scoring)),
        model_links=matcher.model_links and _with_links(matcher.model_links, model_links),
    ), scoring


def _has_a_new_crowd(matcher: Matcher, unfitted: int) -> bool:
    """Return whether the last records have made some value common that was not when the model was fitted."""
    corpus = matcher.context.corpus
    hashes, frequencies = corpus.records.hashes[-unfitted:], corpus.frequencies[-unfitted:]
    for at, (values, holders, _) in enumerate(corpus.counts.spread):
        _, last, new = np.unique(hashes[::-1, at], return_index=True, return_counts=True)
        everyone, least = (
            frequencies[::-1, at][last],
            max(CROWD, CROWD_TIMES_USUAL * holders / max(values, 1)),
        )
        if ((everyone >= least) & (2 * new > everyone)).any():
            return True
    return False


def _states_its_thresholds(job: Job) -> bool:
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


def _moved(before: Resolution, moved_to: Longs, fresh: Longs, rows: int) -> tuple[Resolution, Ints]:
    """Renumber the results by the new rows. Also return the records that the changed rows had.

    The results of the `fresh` rows, which are new or changed, are yet to be filled in.
    """
    by_row: dict[str, Any] = {name: getattr(before, name) for name in ("entity", "confidence", "record")}
    if fresh[0] >= len(moved_to):  # they all come last
        by_row = {name: appended(old, np.zeros(len(fresh), old.dtype)) for name, old in by_row.items()}
        return replace(before, **by_row), before.record[:0]
    for name, old in by_row.items():
        by_row[name] = np.zeros(rows, old.dtype)
        by_row[name][moved_to] = old
    is_changed = among(moved_to, fresh)
    left, right = (before.pairs[side].to_numpy() for side in ("left", "right"))
    pairs = before.pairs.with_columns(
        left=moved_to[left].astype(np.int32), right=moved_to[right].astype(np.int32)
    )
    pairs = _in_place_of(pairs, np.flatnonzero(is_changed[left] | is_changed[right]), pairs.clear())
    return replace(before, pairs=pairs, **by_row), before.record[is_changed]


def _scoring(matcher: Matcher, candidates: Ints) -> Scoring:
    (left, right, odds), packed = matcher.links, np.sort(pack(*candidates.T))
    return Scoring(
        matcher.context, matcher.search, packed, Evidence.bare(left, right), odds, list(matcher.passes)
    )


def _conclude_touched(job: Job, matcher: Matcher, before: Resolution, touched: Flags) -> Resolution:
    """Cluster the touched records again, with all that they reach."""
    reached = _reached(job, matcher, before.record, touched)
    if not reached.any():  # then there is no answer either
        return replace(before, matcher=matcher, contradictions=(), overruling=())
    if np.count_nonzero(reached) > MOST_RECLUSTERED * len(reached) or not _states_its_thresholds(job):
        return _conclude_all(job, matcher, before)
    return _conclude_part(job, matcher, before, reached)


def _conclude_all(job: Job, matcher: Matcher, before: Resolution) -> Resolution:
    found = conclude(job, _scoring(matcher, before.candidates), *find_copies(job, before.record))
    matcher = replace(matcher, links=(found.matcher or matcher).links)
    return replace(found, matcher=matcher, examples=before.examples)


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
        pairs=_in_place_of(rest.pairs, outdated, part.pairs.with_columns(**ends)),
        candidates=_with_pairs(rest.candidates, pack(*records[part.candidates].T)),
        matcher=replace(
            matcher, links=matcher.links.followed_by(ScoredLinks(records[left], records[right], odds))
        ),
        contradictions=part.contradictions,
        overruling=part.overruling,
    )


def _in_place_of(pairs: pl.DataFrame, outdated: Longs, new: pl.DataFrame) -> pl.DataFrame:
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


class Finder:
    """Scores single records against a run, in a time that does not grow with the table."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        matcher.index.build()

    def score(self, values: pl.DataFrame, source: Ints, demanded: Longs) -> tuple[Scoring, Ints]:
        """Score cleaned rows, each as if it were the only new one. Also return their candidates' numbers.

        The scoring's context is small: the candidates, then one record that stands for all the others, then
        the rows. `demanded` are further packed pairs, in which the rows are numbered after the known records.
        """
        matcher, known = self._matcher, self._matcher.context.corpus
        records = encode(values, known.layout, source)
        frequencies = frequencies_of(records, known.counts) + (records.hashes != 0)
        left, right = unpack(union(matcher.index.near(known.of(records, frequencies)), demanded))
        near = union(left.astype(np.int64)).astype(np.int32)
        shown = np.append(near, 0)
        corpus = known.of(
            known.records.copied(shown).followed_by(records),
            np.concatenate((known.frequencies[shown], frequencies)),
        )
        small = replace(
            matcher,
            search=matcher.search._replace(budget=0),
            passes=[fitted.with_graphs(lambda graphs: graphs.around(near)) for fitted in matcher.passes],
        )
        pairs = pack(near.searchsorted(left), right - known.records.size + len(shown))
        scoring, _ = small.extended(replace(matcher.context, corpus=corpus), pairs)
        if len(demanded):
            scoring.require(pairs[among(pack(left, right), demanded)])
        return scoring, near
