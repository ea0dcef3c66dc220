"""Decide a saved run again for new thresholds or answers, or fit its saved scores to a new matcher."""

from dataclasses import replace

import numpy as np
import polars as pl

from samewise.blocking.pairs import pack, union, unpack
from samewise.clustering.choosing import decide_pairs, faintest_listed
from samewise.clustering.decisions import OPEN, ScoredPairs
from samewise.clustering.policy import HOPELESS
from samewise.compiled import Ints
from samewise.learning.label_store import teaching
from samewise.model.default import NetworkPass
from samewise.model.protocol import Pass, trust_of, untaught
from samewise.pipeline.incremental.reclustering import (
    conclude_all,
    conclude_touched,
    expected_unlisted,
    scoring_of,
    states_its_thresholds,
    with_links,
    with_pairs,
)
from samewise.pipeline.job import Job
from samewise.pipeline.matcher import LARGE_TABLE, Matcher, ScoredLinks, one_blas_thread
from samewise.pipeline.results.run import Resolution

SPREAD = 0x2545F4914F6CDD1D  # odd, so that multiplying by it scatters packed pairs and keeps them distinct
SURE = 1e-6  # how near to 0 or 1 a saved score is taken to be, so that it has log-odds


def redecide(job: Job, matcher: Matcher, before: Resolution) -> Resolution:
    """Form the entities and decide the pairs again from the saved scores, for the job's targets."""
    policy, record = before.policy, before.record
    lists_the_same = faintest_listed(job.targets) == faintest_listed(policy.targets) == HOPELESS
    if len(record) < LARGE_TABLE or not (lists_the_same and states_its_thresholds(job)):
        return conclude_all(job, matcher, before)
    left_rows = len(job.tables[0].ids) if job.link else None
    scored = ScoredPairs(before.pairs.drop("decision"), record, left_rows, policy.unlisted)
    pairs, sure, policy = decide_pairs(scored, job.targets, job.rules)
    (left, right), strict = scored.ends, policy.thresholds.strict
    together = sure[left] == sure[right] if strict else scored.join_score > 0
    touched = np.zeros(matcher.context.corpus.records.size, np.bool_)
    touched[record[left[together != (before.entity[left] == before.entity[right])]]] = True
    if job.link and strict != before.policy.thresholds.strict:
        touched |= np.bincount(record) > 1  # there, no pair shows whether identical rows are together
    return conclude_touched(job, matcher, replace(before, pairs=pairs, policy=policy), touched)


@one_blas_thread
def relearn(job: Job, matcher: Matcher, before: Resolution) -> Resolution | None:
    """Fit only the learner again, to the job's answers. Return None if that needs a whole run."""
    from samewise.pipeline.active_learning import LearnerFit, needs_preparing

    teaches = bool(teaching(job.answers) or (job.examples and len(job.examples.labels)))
    starts_or_ends = teaches != matcher.passes[-1].taught
    if not matcher.model_links or (starts_or_ends and needs_preparing(matcher.context, matcher.passes)):
        return None
    passes = [_trusted(fitted) for fitted in matcher.passes if not fitted.taught]
    scoring = scoring_of(replace(matcher, passes=passes, links=matcher.model_links), before.candidates)
    known, unlabelled = len(scoring.odds), before.examples.unlabelled if before.examples else None
    scoring, examples = LearnerFit(job, scoring, before.record, unlabelled).corrected()
    passes = untaught(scoring.passes)
    links = ScoredLinks.of(scoring)._replace(
        odds=scoring.odds * np.float32(trust_of(passes) / trust_of(scoring.passes))
    )
    old, matcher = matcher.links, replace(matcher, passes=passes, links=links)
    candidates = with_pairs(before.candidates, pack(links.left[known:], links.right[known:]))
    before = replace(before, examples=examples, candidates=candidates)
    if len(before.record) < LARGE_TABLE:
        return conclude_all(job, matcher, before)
    touched = np.zeros(matcher.context.corpus.records.size, np.bool_)
    touched[_ends_of_changed(old, links)] = True
    # An answer that has been taken back leaves no trace but these.
    touched[before.record[before.pairs.filter(pl.col("settled") != OPEN)["left", "right"].to_numpy()]] = True
    unlisted = before.policy.unlisted + expected_unlisted(links) - expected_unlisted(old)
    return conclude_touched(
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


def _trusted(fitted: Pass) -> Pass:
    """Undo `Pass.untaught`."""
    return fitted._replace(trust=1.0) if isinstance(fitted, NetworkPass) else fitted


def with_saved_scores(fresh: Resolution, matcher: Matcher, saved: Resolution) -> Resolution:
    """Return the saved results with a matcher that was fitted again, and that keeps their pairs' scores."""
    pairs = pack(*(fresh.record[saved.pairs[side].to_numpy()] for side in ("left", "right")))
    pairs, at = np.unique(pairs, return_index=True)
    (left, right), scores = unpack(pairs), saved.pairs["score"].to_numpy()[at].clip(SURE, 1 - SURE)
    listed = ScoredLinks(left, right, np.log(scores / (1 - scores))).take(left != right)
    unlisted = matcher.links._replace(odds=np.minimum(matcher.links.odds, np.log(np.float32(HOPELESS))))
    matcher = replace(matcher, links=with_links(listed, unlisted), model_links=None)
    candidates = np.stack(unpack(union(pack(*fresh.candidates.T), pack(listed.left, listed.right))), axis=1)
    return replace(
        saved, record=fresh.record, candidates=candidates, matcher=matcher, examples=fresh.examples
    )
