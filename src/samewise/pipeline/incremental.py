"""Scoring new records against a saved run, in a time that does not grow with the table."""

from dataclasses import replace

import numpy as np
import polars as pl

from samewise.blocking.index import Index
from samewise.blocking.pairs import Scope, among, pack, union, unpack
from samewise.blocking.search import find_candidates
from samewise.clustering.identical import copies_of, with_rule_keys
from samewise.compare.counts import frequencies_of, with_values
from samewise.compare.evidence import Evidence
from samewise.compare.records import Records, encode, fingerprints
from samewise.compiled import Flags, Hashes, Ints, Longs, take_rows
from samewise.pipeline.job import Job, Resolution
from samewise.pipeline.matcher import Matcher, ScoredLinks
from samewise.pipeline.scoring import Scoring, row_keys, sources_of
from samewise.pipeline.stages import conclude


def amend(
    job: Job, matcher: Matcher, before: Resolution, came_from: Longs, values: pl.DataFrame
) -> Resolution:
    """`came_from` is by row: its place before, or -1 for those whose cleaned `values` are given, in order."""
    fresh, source = np.flatnonzero(came_from < 0), sources_of(job)
    known = matcher.context.corpus.records
    rows = encode(values, matcher.context.corpus.layout, source[fresh])
    record = before.record[came_from]
    known_keys = None if job.rule_keys is None else matcher.rule_keys
    rule_keys = None if job.rule_keys is None else job.rule_keys[fresh]
    record[fresh], novel = _records_of(
        fingerprints(with_rule_keys(rows, rule_keys)), fingerprints(with_rule_keys(known, known_keys))
    )

    # A record whose only row has changed is dropped.
    kept = np.bincount(record, minlength=known.size + len(novel)) > 0
    number = np.cumsum(kept, dtype=np.int32) - 1
    matcher = _with_records(matcher, kept[: known.size], rows.take(novel))
    context = matcher.context
    scope = Scope(context.corpus.records.source, job.link, first_new=context.corpus.records.size - len(novel))
    scoring = matcher.extended(context, find_candidates(context.corpus, matcher.search, scope).pairs)
    _resume(scoring, matcher.links, before, kept, number)

    record = number[record]
    keys = np.zeros(len(record), np.uint64)  # they only choose among identical rows
    repeated = np.flatnonzero(np.bincount(record)[record] > 1)
    keys[repeated] = row_keys(job, repeated)
    return replace(conclude(job, scoring, copies_of(record, keys), keys), examples=before.examples)


def _records_of(prints: Hashes, known: Hashes) -> tuple[Ints, Longs]:
    """For each new row its record, known or numbered on from those; and a row for each that is not known."""
    distinct, first, which = np.unique(prints, return_index=True, return_inverse=True)
    found = np.flatnonzero(pl.Series(known).is_in(pl.Series(distinct).implode()).to_numpy())
    record = np.full(len(distinct), -1, np.int32)
    record[distinct.searchsorted(known[found])] = found
    novel = np.flatnonzero(record < 0)
    record[novel] = len(known) + np.arange(len(novel))
    return record[which], first[novel]


def _with_records(matcher: Matcher, kept: Flags, new: Records) -> Matcher:
    """The known records keep the counts that they were scored with, so their pairs' scores stand."""
    corpus, passes = matcher.context.corpus, matcher.passes
    records, frequencies = corpus.records, corpus.frequencies
    counts = with_values(corpus.counts, new.hashes, records.hashes[~kept])
    if not kept.all():
        places = np.flatnonzero(kept)
        records, frequencies = records.take(places), take_rows(frequencies, places)
        passes = [fitted.with_graphs(lambda graphs: graphs.keeping(kept)) for fitted in passes]
    corpus = replace(corpus, counts=counts).of(
        records.followed_by(new), np.concatenate((frequencies, frequencies_of(new, counts)))
    )
    return replace(matcher, context=replace(matcher.context, corpus=corpus), passes=passes)


def _resume(scoring: Scoring, links: ScoredLinks, before: Resolution, kept: Flags, number: Ints) -> None:
    left, right, odds = links
    stays = kept[left] & kept[right]
    a, b = before.candidates.T
    evidence = Evidence.bare(number[left[stays]], number[right[stays]])
    scoring.resume(evidence, odds[stays], pack(number[a], number[b])[kept[a] & kept[b]])


class Finder:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._index = Index(matcher.context.corpus, matcher.search, matcher.context.link)

    def score(self, values: pl.DataFrame, source: Ints, demanded: Longs) -> tuple[Scoring, Ints]:
        """Cleaned rows, each as if it were the only new one.

        They are scored in a small scene: their candidates, then one record that stands for the others,
        then the rows. Also returns the candidates' own numbers. `demanded` are further candidates, numbered
        as the index does it.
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
