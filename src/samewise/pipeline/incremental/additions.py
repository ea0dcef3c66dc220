"""Score new and changed rows with a saved model, and bring its counts and links up to date with them."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from samewise.blocking.pairs import among
from samewise.clustering.identical import with_rule_keys
from samewise.compare.counts import frequencies_of, with_records, without_records
from samewise.compare.records import Records, encode, fingerprints
from samewise.compiled import Flags, Hashes, Ints, Longs, in_threads, take_rows
from samewise.pipeline.incremental.reclustering import (
    conclude_touched,
    expected_unlisted,
    in_place_of,
    with_links,
    with_pairs,
)
from samewise.pipeline.job import Job
from samewise.pipeline.matcher import EarlierCounts, Matcher, ScoredLinks
from samewise.pipeline.results.run import Resolution
from samewise.pipeline.scoring import Scoring
from samewise.tables.arrays import appended

# A value that this many new records hold, and this many times as many as hold a usual one, changes what an
# agreement is worth. It may be a clinic's address, which only a whole run sets aside.
CROWD, CROWD_TIMES_USUAL = 20, 10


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
        candidates=with_pairs(moved.candidates, scoring.candidates),
        policy=replace(
            before.policy, unlisted=before.policy.unlisted + expected_unlisted(ScoredLinks.of(scoring))
        ),
    )
    return conclude_touched(job, replace(matcher, rule_keys=rule_keys), moved, touched)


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
    pairs = in_place_of(pairs, np.flatnonzero(is_changed[left] | is_changed[right]), pairs.clear())
    return replace(before, pairs=pairs, **by_row), before.record[is_changed]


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


def _with_scores(matcher: Matcher, pairs: Longs) -> tuple[Matcher, Scoring]:
    """Score the new records' pairs, and return a matcher that has their links too."""
    scoring, model_links = matcher.extended(matcher.context, pairs)
    return replace(
        matcher,
        passes=scoring.passes,
        links=with_links(matcher.links, ScoredLinks.of(scoring)),
        model_links=matcher.model_links and with_links(matcher.model_links, model_links),
    ), scoring
