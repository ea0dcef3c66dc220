"""Work from a saved run without fitting the model again: for new rows, answers, thresholds and lookups."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from samewise.blocking.index import Index
from samewise.blocking.pairs import Scope, among, components, pack, union, unpack
from samewise.blocking.search import find_candidates
from samewise.clustering.constraints import Answer
from samewise.clustering.identical import with_rule_keys
from samewise.clustering.ids import GONE
from samewise.clustering.policy import HOPELESS, Targets
from samewise.compare.counts import count, frequencies_of, with_values
from samewise.compare.evidence import Evidence
from samewise.compare.records import Records, encode, fingerprints
from samewise.compiled import Flags, Floats, Hashes, Ints, Longs, take_rows
from samewise.learning.label_store import teaching
from samewise.model.protocol import probability, score
from samewise.pipeline.job import Job
from samewise.pipeline.matcher import Matcher, ScoredLinks
from samewise.pipeline.results.run import Resolution
from samewise.pipeline.scoring import Scoring, find_copies, sources_of
from samewise.pipeline.stages import conclude

# A value that this many new records hold, and this many times as many as hold a usual one, changes what an
# agreement is worth. It may be a clinic's address, which only a whole run sets aside.
CROWD, CROWD_TIMES_USUAL = 20, 10
MOST_RECLUSTERED = 0.25  # of the records; beyond this, picking out the touched ones saves nothing
SURE = 1e-6  # how near to 0 or 1 a saved score is taken to be, so that it has log-odds


def redecide(job: Job, matcher: Matcher, before: Resolution) -> Resolution:
    """Form the entities and decide the pairs again from the saved scores, for the job's targets."""
    found = _conclude_all(job, matcher, before.record, pack(*before.candidates.T))
    matcher = replace(matcher, links=(found.matcher or matcher).links)
    return replace(found, matcher=matcher, examples=before.examples)


def relearn(job: Job, matcher: Matcher, before: Resolution) -> Resolution | None:
    """Fit only the learner again, to the job's answers. Return None if that needs a whole run."""
    if not matcher.links_before_learner or not (teaching(job.answers) or job.examples):
        return None
    from samewise.pipeline.active_learning import ActiveLearner

    context, passes, first = matcher.context, list(matcher.passes[:-1]), slice(matcher.links_before_learner)
    evidence = context.corpus.compare(matcher.links.left[first], matcher.links.right[first])
    odds, candidates = score(passes, context, evidence), pack(*before.candidates.T)
    scoring = Scoring(context, matcher.search, candidates, evidence, odds, passes)
    return ActiveLearner(job, resumed=(scoring, *find_copies(job, before.record))).conclude()


def amend(
    job: Job, matcher: Matcher, before: Resolution, came_from: Longs, values: pl.DataFrame, unfitted: int
) -> Resolution | None:
    """Score new and changed rows, and cluster the records that they touch. Old pairs keep their scores.

    `came_from` gives each row's old number, or GONE for the rows whose cleaned `values` are given. `unfitted`
    counts all rows that came after the model was fitted. Return None if it must be fitted again.
    """
    fresh, known = np.flatnonzero(came_from == GONE), matcher.context.corpus.records
    rows = encode(values, matcher.context.corpus.layout, sources_of(job)[fresh])
    record = before.record[came_from]
    keys = (None, None) if job.rule_keys is None else (job.rule_keys[fresh], matcher.rule_keys)
    record[fresh], novel = _records_of(*map(fingerprints, map(with_rule_keys, (rows, known), keys)))

    # Records that lose a row are touched, as are the partners of one that loses its only row and is dropped.
    old_rows, new_rows = (
        np.bincount(each, minlength=known.size + len(novel)) for each in (before.record, record)
    )
    kept, touched = new_rows > 0, old_rows != new_rows
    touched[record[fresh]] = True
    links = matcher.links
    left, right = links.left, links.right
    touched[left[~kept[right]]] = touched[right[~kept[left]]] = True
    candidates = pack(*before.candidates.T)
    if not kept.all():
        number = np.cumsum(kept, dtype=np.int32) - 1
        links = ScoredLinks(number[left], number[right], links.odds).take(kept[left] & kept[right])
        candidates = pack(*number[before.candidates[kept[before.candidates].all(axis=1)]].T)
        record, touched = number[record], touched[kept]

    matcher = _with_records(matcher, kept[: known.size], rows.take(novel))
    if _has_a_new_crowd(matcher, unfitted):
        return None
    corpus = matcher.context.corpus
    scope = Scope(corpus.records.source, job.link, first_new=corpus.records.size - len(novel))
    scoring = matcher.extended(matcher.context, find_candidates(corpus, matcher.search, scope).pairs)
    rule_keys = np.zeros((corpus.records.size, matcher.rule_keys.shape[1]), np.uint64)
    if job.rule_keys is not None:
        rule_keys[record] = job.rule_keys
    new = ScoredLinks(scoring.evidence.left, scoring.evidence.right, scoring.odds)
    matcher = replace(
        matcher,
        passes=scoring.passes,
        links=_followed_by(links, new),
        rule_keys=rule_keys,
        links_before_learner=0,
    )
    candidates = union(candidates, scoring.candidates)

    reached = _reached(job, matcher, record, touched)
    if reached.mean() > MOST_RECLUSTERED or not _states_its_thresholds(job):
        return replace(_conclude_all(job, matcher, record, candidates), examples=before.examples)
    faint = probability(new.odds)
    policy = replace(before.policy, unlisted=before.policy.unlisted + float(faint[faint < HOPELESS].sum()))
    moved = replace(_moved(before, came_from), record=record, policy=policy)
    return _conclude_part(job, matcher, moved, candidates, reached)


def with_saved_scores(fresh: Resolution, matcher: Matcher, saved: Resolution) -> Resolution:
    """Return the saved results with a matcher that was fitted again, and that keeps their pairs' scores."""
    pairs = pack(*(fresh.record[saved.pairs[side].to_numpy()] for side in ("left", "right")))
    pairs, at = np.unique(pairs, return_index=True)
    (left, right), scores = unpack(pairs), saved.pairs["score"].to_numpy()[at].clip(SURE, 1 - SURE)
    listed = ScoredLinks(left, right, np.log(scores / (1 - scores))).take(left != right)
    unlisted = matcher.links._replace(odds=np.minimum(matcher.links.odds, np.log(np.float32(HOPELESS))))
    matcher = replace(matcher, links=_followed_by(listed, unlisted), links_before_learner=0)
    candidates = np.stack(unpack(union(pack(*fresh.candidates.T), pack(listed.left, listed.right))), axis=1)
    return replace(
        saved, record=fresh.record, candidates=candidates, matcher=matcher, examples=fresh.examples
    )


def _followed_by(links: ScoredLinks, more: ScoredLinks) -> ScoredLinks:
    """Append the links that are not among the first already."""
    unseen = ~among(pack(more.left, more.right), np.sort(pack(links.left, links.right)))
    return ScoredLinks._make(map(np.concatenate, zip(links, more.take(unseen), strict=True)))


def _records_of(prints: Hashes, known: Hashes) -> tuple[Ints, Longs]:
    """Return each new row's record, numbering new ones after the known, and a row for each new one."""
    distinct, first, which = np.unique(prints, return_index=True, return_inverse=True)
    found = np.flatnonzero(pl.Series(known).is_in(pl.Series(distinct).implode()).to_numpy())
    record = np.full(len(distinct), -1, np.int32)
    record[distinct.searchsorted(known[found])] = found
    novel = np.flatnonzero(record < 0)
    record[novel] = len(known) + np.arange(len(novel))
    return record[which], first[novel]


def _with_records(matcher: Matcher, kept: Flags, new: Records) -> Matcher:
    """Drop and append records, and bring the counts of values and words up to date with the new ones."""
    corpus, passes = matcher.context.corpus, matcher.passes
    records, frequencies, more = corpus.records, corpus.frequencies, count(new, corpus.layout)
    counts = with_values(corpus.counts, new.hashes, records.hashes[~kept])
    counts = counts._replace(words=counts.words + more.words, trigrams=counts.trigrams + more.trigrams)
    if not kept.all():
        places = np.flatnonzero(kept)
        records, frequencies = records.take(places), take_rows(frequencies, places)
        passes = [fitted.with_graphs(lambda graphs: graphs.keeping(kept)) for fitted in passes]
    corpus = replace(corpus, counts=counts).of(
        records.followed_by(new), np.concatenate((frequencies, frequencies_of(new, counts)))
    )
    return replace(matcher, context=replace(matcher.context, corpus=corpus), passes=passes)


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
    component = components(records.size, matcher.links.left, matcher.links.right)
    reached = np.zeros(records.size, np.bool_)
    reached[component[seeds]] = True
    return reached[component]


def _moved(before: Resolution, came_from: Longs) -> Resolution:
    """Renumber the results by the new rows. Those of new and changed rows are yet to be filled in."""
    moved_to = np.full(len(before.entity), GONE, np.int32)
    moved_to[came_from[came_from != GONE]] = np.flatnonzero(came_from != GONE)
    ends = {side: moved_to[before.pairs[side].to_numpy()] for side in ("left", "right")}
    pairs = before.pairs.with_columns(**ends).filter(np.minimum(*ends.values()) != GONE)
    return replace(
        before, entity=before.entity[came_from], confidence=before.confidence[came_from], pairs=pairs
    )


def _conclude_all(job: Job, matcher: Matcher, record: Ints, candidates: Longs) -> Resolution:
    evidence, odds = Evidence.bare(matcher.links.left, matcher.links.right), matcher.links.odds
    scoring = Scoring(matcher.context, matcher.search, candidates, evidence, odds, list(matcher.passes))
    return conclude(job, scoring, *find_copies(job, record))


@dataclass
class _PartScoring(Scoring):
    """The scored pairs among some of a matcher's records. Further pairs are scored in the whole context."""

    whole: Matcher = field(kw_only=True)
    records: Ints = field(kw_only=True)  # their numbers in the whole

    def peek(self, left: Longs, right: Longs) -> Floats:
        context, pairs = self.whole.context, pack(self.records[left], self.records[right])
        return score(self.passes, context, context.corpus.compare(*unpack(pairs)))

    def include(self, pairs: Longs, hopeful_only: bool = False) -> None:
        self.candidates = union(self.candidates, pairs)
        self.evidence = self.evidence.followed_by(Evidence.bare(*unpack(pairs)))
        self.odds = np.concatenate((self.odds, self.peek(pairs >> 32, pairs & 0xFFFFFFFF)))


def _conclude_part(
    job: Job, matcher: Matcher, rest: Resolution, candidates: Longs, reached: Flags
) -> Resolution:
    """Cluster the reached records by themselves, and put their results in the place of those in `rest`."""
    records, number = np.flatnonzero(reached).astype(np.int32), np.cumsum(reached, dtype=np.int32) - 1
    inside, whole = reached[rest.record], matcher.context.corpus
    rows = np.flatnonzero(inside).astype(np.int32)
    corpus = whole.of(whole.records.take(records), whole.frequencies[records])
    vars(corpus)["sample_frequencies"] = whole.sample_frequencies  # the part is no random sample
    left, right, odds = matcher.links.take(reached[matcher.links.left])
    evidence, context = Evidence.bare(number[left], number[right]), replace(matcher.context, corpus=corpus)
    scoring = _PartScoring(
        context, matcher.search, union(), evidence, odds, list(matcher.passes), whole=matcher, records=records
    )
    job = _job_of(job, rows, rest)
    part = conclude(job, scoring, *find_copies(job, number[rest.record[rows]]))

    # The part's entities take the numbers that are free, so that no other row's number changes.
    taken = np.zeros(int(rest.entity.max()) + 1 + len(rows), np.bool_)
    taken[rest.entity[~inside]] = True
    rest.entity[rows], rest.confidence[rows] = np.flatnonzero(~taken)[part.entity], part.confidence
    ends = {side: rows[part.pairs[side].to_numpy()] for side in ("left", "right")}
    pairs = [rest.pairs.filter(~inside[rest.pairs["left"].to_numpy()]), part.pairs.with_columns(**ends)]
    left, right, odds = (part.matcher or matcher).links
    return replace(
        rest,
        pairs=pl.concat(pairs, how="vertical_relaxed", rechunk=True),
        candidates=np.stack(unpack(union(candidates, pack(*records[part.candidates].T))), axis=1),
        matcher=replace(
            matcher, links=_followed_by(matcher.links, ScoredLinks(records[left], records[right], odds))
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


class Finder:
    """Scores single records against a run, in a time that does not grow with the table."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._index = Index(matcher.context.corpus, matcher.search, matcher.context.link)

    def score(self, values: pl.DataFrame, source: Ints, demanded: Longs) -> tuple[Scoring, Ints]:
        """Score cleaned rows, each as if it were the only new one. Also return their candidates' numbers.

        The scoring's context is small: the candidates, then one record that stands for all the others, then
        the rows. `demanded` are further packed pairs, in which the rows are numbered after the known records.
        """
        matcher, known = self._matcher, self._matcher.context.corpus
        records = encode(values, known.layout, source)
        frequencies = frequencies_of(records, known.counts) + (records.hashes != 0)
        left, right = unpack(union(self._index.near(known.of(records, frequencies)), demanded))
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
        scoring = small.extended(replace(matcher.context, corpus=corpus), pairs)
        if len(demanded):
            scoring.require(pairs[among(pack(left, right), demanded)])
        return scoring, near
