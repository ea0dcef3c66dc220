"""The thresholds that meet a user's needs."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from math import floor

import numpy as np
import polars as pl

from samewise.blocking.pairs import Numbers
from samewise.clustering.decisions import Preview, ScoredPairs, SureGroups, in_words
from samewise.clustering.rules import DecisionPolicy, Rules
from samewise.clustering.thresholds import EVEN, FAINTEST, HIGH, HOPELESS, LOW, Targets, Thresholds

STEPS = 10_000  # a threshold has as many decimals as the scores that are shown
LADDER = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)  # upper thresholds worth comparing


def choose(targets: Targets, scored: ScoredPairs) -> Thresholds:
    """Where they cannot all be met, the upper threshold comes first, and then the review budget."""
    match_from = (
        targets.match_from if targets.precision is None else _for_precision(scored, targets.precision)
    )
    if targets.review_budget is None and targets.error_budget is None:
        match_from = match_from or max(HIGH, targets.review_from or 0)
        review_from = LOW if targets.review_from is None else min(targets.review_from, match_from)
        if targets.recall is not None:
            review_from = _lower(scored.cut(match_from), targets)
        return Thresholds(review_from, match_from, targets.strict)
    cuts = map(scored.cut, [match_from] if match_from else LADDER)
    best = min((cut.preview(_lower(cut, targets)) for cut in cuts), key=lambda one: _faults(one, targets))
    return Thresholds(best.review_from, best.match_from, targets.strict)


def trade(scored: ScoredPairs) -> list[Preview]:
    """Ever wider bands of review around even odds."""
    return [scored.preview(Thresholds(round(max(1 - rung, 0.01), 4), rung)) for rung in LADDER]


def unmet(targets: Targets, outcome: Preview) -> Iterator[str]:
    if targets.review_budget is not None and outcome.to_review > targets.review_budget:
        yield f"the review budget of {targets.review_budget:,} is exceeded by pairs that no threshold decides"
    if targets.recall is not None and outcome.recall < targets.recall:
        yield f"a recall of {targets.recall} is out of reach; {outcome.recall:.4f} is expected after review"
    if targets.error_budget is not None and outcome.errors > targets.error_budget:
        budget = targets.error_budget
        yield f"an error budget of {budget:g} is out of reach; {outcome.errors:,.1f} are expected"


def _for_precision(scored: ScoredPairs, precision: float) -> float:
    """At 1 only what answers, rules and identical rows settle is merged, so every precision can be had."""
    steps = range(int(EVEN * STEPS), STEPS)
    at = bisect_left(steps, True, key=lambda step: scored.cut(step / STEPS).precision >= precision)
    return (steps.start + at) / STEPS


def _lower(cut: SureGroups, targets: Targets) -> float:
    """The lower threshold to go with this upper one."""
    may_miss = [] if targets.recall is None else [(1 - targets.recall) * cut.true_pairs]
    may_miss += [] if targets.error_budget is None else [targets.error_budget - cut.merged[1]]
    order = np.argsort(cut.review_score[cut.open])
    standing, missed = cut.review_score[cut.open][order], np.cumsum(cut.left_out[cut.open][order])
    review_from = FAINTEST
    if targets.review_from is not None:
        review_from = targets.review_from
    elif may_miss:  # at most even odds: what the best guess merges in doubt is always worth a look
        needed = standing[missed + cut.scored.unlisted > min(may_miss)].min(initial=EVEN)
        review_from = max(floor(float(needed) * STEPS) / STEPS, FAINTEST)
    if targets.review_budget is not None and len(standing) > targets.review_budget:
        too_many = float(standing[-targets.review_budget - 1])
        review_from = max(review_from, floor(too_many * STEPS + 1.01) / STEPS)  # 0.01 for rounding
    return min(review_from, cut.match_from if targets.strict else EVEN)


def _faults(outcome: Preview, targets: Targets) -> tuple[float, ...]:
    """The gravest first."""
    return (
        0 if targets.review_budget is None else max(outcome.to_review - targets.review_budget, 0),
        0 if targets.review_from is None else abs(outcome.review_from - targets.review_from),
        0 if targets.recall is None else max(targets.recall - outcome.recall, 0),
        outcome.errors if targets.error_budget is None else max(outcome.errors - targets.error_budget, 0),
        outcome.to_review,
    )


def faintest_listed(targets: Targets | Thresholds) -> float:
    """The lowest score that may come up for review."""
    if isinstance(targets, Targets) and {targets.recall, targets.review_budget, targets.error_budget} != {
        None
    }:
        return FAINTEST
    return HOPELESS if targets.review_from is None else min(targets.review_from, HOPELESS)


def decide_pairs(
    scored: ScoredPairs, targets: Targets | Thresholds, rules: Rules
) -> tuple[pl.DataFrame, Numbers, DecisionPolicy]:
    """The pairs with their `decision`, each row's sure group, and how they were come by."""
    ruling = (
        DecisionPolicy(choose(targets, scored), rules, targets)
        if isinstance(targets, Targets)
        else DecisionPolicy(targets, rules)
    )
    cut = scored.cut(ruling.thresholds.match_from)
    pairs = scored.pairs.clone().insert_column(3, in_words(cut.decide(ruling.thresholds.review_from)))
    unlisted = scored.unlisted
    if faintest_listed(targets) < HOPELESS:
        faint = (scored.clustered_score < min(HOPELESS, ruling.thresholds.review_from)) & cut.open
        faint &= (pairs["decision"] == "distinct").to_numpy()
        pairs, unlisted = pairs.filter(~faint), unlisted + float(cut.left_out[faint].sum())
    return pairs, cut.group, replace(ruling, unlisted=unlisted)
