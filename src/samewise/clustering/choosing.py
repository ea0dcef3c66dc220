"""Choosing the two thresholds that meet a user's targets, going by the errors that the scores expect."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from math import floor

import numpy as np
import polars as pl

from samewise.blocking.pairs import Numbers
from samewise.clustering.decisions import Preview, ScoredPairs, SureGroups, in_words
from samewise.clustering.policy import (
    EVEN,
    FAINTEST,
    HIGH,
    HOPELESS,
    LOW,
    DecisionPolicy,
    Rules,
    Targets,
    Thresholds,
)

STEPS = 10_000  # a threshold has as many decimals as the scores that are shown
LADDER = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)  # upper thresholds worth comparing


def choose(targets: Targets, scored: ScoredPairs) -> Thresholds:
    """Return the thresholds. If the targets clash, the upper threshold wins, and then the review budget."""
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
    """Preview ever wider bands of review around even odds."""
    return [scored.preview(Thresholds(round(max(1 - upper, 0.01), 4), upper)) for upper in LADDER]


def unmet(targets: Targets, outcome: Preview) -> Iterator[str]:
    """Yield a note for each target that the outcome misses."""
    if targets.review_budget is not None and outcome.to_review > targets.review_budget:
        yield f"the review budget of {targets.review_budget:,} is exceeded by pairs that no threshold decides"
    if targets.recall is not None and outcome.recall < targets.recall:
        yield f"a recall of {targets.recall} is out of reach; {outcome.recall:.4f} is expected after review"
    if targets.error_budget is not None and outcome.errors > targets.error_budget:
        budget = targets.error_budget
        yield f"an error budget of {budget:g} is out of reach; {outcome.errors:,.1f} are expected"


def _for_precision(scored: ScoredPairs, precision: float) -> float:
    """Return the lowest `match_from` at which this precision is expected, but never under the default.

    The scores can be too bold, so only an audit may loosen the threshold for a precision. Every precision
    can be had, since at 1 only what answers, rules and identical rows settle is merged.
    """
    steps = range(round(HIGH * STEPS), STEPS)
    at = bisect_left(steps, True, key=lambda step: scored.cut(step / STEPS).precision >= precision)
    return (steps.start + at) / STEPS


def _lower(cut: SureGroups, targets: Targets) -> float:
    """Return the lower threshold to go with this upper one."""
    may_miss = [] if targets.recall is None else [(1 - targets.recall) * cut.true_pairs]
    may_miss += [] if targets.error_budget is None else [targets.error_budget - cut.merged[1]]
    order = np.argsort(cut.review_score[cut.open])
    scores, missed = cut.review_score[cut.open][order], np.cumsum(cut.left_out[cut.open][order])
    review_from = FAINTEST
    if targets.review_from is not None:
        review_from = targets.review_from
    elif may_miss:  # at most even odds: what the best guess merges in doubt is always worth a look
        needed = scores[missed + cut.scored.unlisted > min(may_miss)].min(initial=EVEN)
        review_from = max(floor(float(needed) * STEPS) / STEPS, FAINTEST)
    if targets.review_budget is not None and len(scores) > targets.review_budget:
        too_many = float(scores[-targets.review_budget - 1])
        review_from = max(review_from, floor(too_many * STEPS + 1.01) / STEPS)  # 0.01 for rounding
    return min(review_from, cut.match_from if targets.strict else EVEN)


def _faults(outcome: Preview, targets: Targets) -> tuple[float, ...]:
    """Return how far an outcome falls short of each target, the gravest first."""
    return (
        0 if targets.review_budget is None else max(outcome.to_review - targets.review_budget, 0),
        0 if targets.review_from is None else abs(outcome.review_from - targets.review_from),
        0 if targets.recall is None else max(targets.recall - outcome.recall, 0),
        outcome.errors if targets.error_budget is None else max(outcome.errors - targets.error_budget, 0),
        outcome.to_review,
    )


def faintest_listed(targets: Targets | Thresholds) -> float:
    """Return the lowest score that may come up for review."""
    needs = (
        (targets.recall, targets.review_budget, targets.error_budget) if isinstance(targets, Targets) else ()
    )
    if any(need is not None for need in needs):
        return FAINTEST
    return HOPELESS if targets.review_from is None else min(targets.review_from, HOPELESS)


def decide_pairs(
    scored: ScoredPairs, targets: Targets | Thresholds, rules: Rules
) -> tuple[pl.DataFrame, Numbers, DecisionPolicy]:
    """Return the pairs with their `decision`, each row's sure group, and the policy that was applied."""
    policy = (
        DecisionPolicy(choose(targets, scored), rules, targets)
        if isinstance(targets, Targets)
        else DecisionPolicy(targets, rules)
    )
    cut = scored.cut(policy.thresholds.match_from)
    pairs = scored.pairs.clone().insert_column(3, in_words(cut.decide(policy.thresholds.review_from)))
    unlisted = scored.unlisted
    if faintest_listed(targets) < HOPELESS:
        faint = (scored.clustered_score < min(HOPELESS, policy.thresholds.review_from)) & cut.open
        faint &= (pairs["decision"] == "distinct").to_numpy()
        pairs, unlisted = pairs.filter(~faint), unlisted + float(cut.left_out[faint].sum())
    return pairs, cut.group, replace(policy, unlisted=unlisted)
