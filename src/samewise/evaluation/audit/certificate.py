"""An audit's certificate: what its answers show about the snapshot that it froze."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from samewise.compiled import Doubles, Flags
from samewise.evaluation.audit.intervals import (
    RISK,
    THIN_TAIL,
    Interval,
    Sample,
    precision_ends,
    ratio,
    recall_ends,
    total_ends,
)
from samewise.evaluation.audit.plan import Plan, certified
from samewise.wording import counted, notebook_html


class RecallBasis(StrEnum):
    """What the low end of recall rests on."""

    ALL_PAIRS = "all pairs"  # every pair of the table could be drawn
    THIN_TAIL = "thin tail"  # the assumption that is stated beside `intervals.UNREACHED`
    NONE = "none"  # the misses had not thinned out where the frame ended
    NEAR_PAIRS = "near pairs"  # the audit sampled only the model's near pairs, and recall is among those


@dataclass(frozen=True)
class Goal:
    """The test of a precision that was asked for. It is one-sided, and apart from the intervals."""

    precision: float
    confidence: float
    certified: bool
    match_from: float | None  # the threshold that it takes, or would; None if the result needs no change
    more_answers: int | None  # about; None if no number of them is likely to do


@dataclass(frozen=True)
class Certificate:
    snapshot: str
    is_current: bool  # the project's entities are still that snapshot
    is_open: bool  # the audit's answers have not been applied yet
    when: str
    precision: Interval
    recall: Interval  # over the whole table
    recall_overall: float | None  # its estimate; None if no unmerged pair was asked about
    recall_basis: RecallBasis
    duplicates: Interval | None  # how many of the entities still have a duplicate, if that was measured
    entities: int | None
    merged_pairs: int
    near_pairs: int  # the unmerged pairs that were sampled from
    answers: int
    unsure: int
    goal: Goal | None
    auditors: tuple[str, ...]  # who answered
    skipped: int  # questions that were passed over before the audit closed; they count as "unsure" does
    waiting: int  # answers that went to the project, and wait there for another reviewer

    @property
    def measured_recall(self) -> bool:
        return self.recall_overall is not None or not self.near_pairs

    @property
    def assumption(self) -> str:
        """What recall takes on trust, as a sentence."""
        near = f"the {self.near_pairs:,} likeliest unmerged pairs"
        return {
            RecallBasis.ALL_PAIRS: "Every pair could be drawn, so recall rests on no assumption.",
            RecallBasis.THIN_TAIL: f"Recall assumes that misses go on thinning out beyond {near}.",
            RecallBasis.NONE: f"Misses had not thinned out by the end of {near}, so recall has no low end.",
            RecallBasis.NEAR_PAIRS: f"Recall counts only the misses among {near}; the table may hold more.",
        }[self.recall_basis]

    def lines(self) -> list[str]:
        """Return the certificate in words."""
        return list(_lines(self))

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        return notebook_html(self.lines())


class Provenance(NamedTuple):
    """The parts of a certificate that do not come from the statistics. See `Certificate`."""

    is_open: bool = False
    when: str = ""
    auditors: tuple[str, ...] = ()
    skipped: int = 0
    waiting: int = 0


def certify(plan: Plan, sample: Sample, current: str, provenance: Provenance) -> Certificate:
    """Work out the certificate. `current` is the fingerprint of the project's entities as they are now."""
    outlooks, size = plan.outlooks(sample), plan.strata.size
    passed, goal = certified(outlooks), None
    level = passed or plan.loosest
    if plan.target:
        nearest = int(np.argmin([outlook.more for outlook in outlooks]))
        more = outlooks[nearest].more
        is_possible = len(sample) + more <= plan.most
        goal = Goal(
            precision=plan.target.precision,
            confidence=1 - plan.target.risk,
            certified=passed is not None,
            match_from=plan.ladder[nearest].match_from if is_possible else None,
            more_answers=int(more) if is_possible else None,
        )
    merged = plan.strata.levels > level
    merged_pairs, basis = int(size @ merged), _recall_basis(plan, sample)
    precision = float(ratio(sample.matches @ merged, merged_pairs))
    recall, overall = _recall(sample, merged, basis, plan.risk)
    looked = bool((plan.strata.levels[sample.stratum] == 0).any())
    # A higher threshold leaves other entities than those that the strata were counted for.
    entities = plan.totals.entities if plan.totals and level == 0 else None
    is_counted = looked or not (plan.strata.levels == 0).any()
    return Certificate(
        snapshot=plan.ladder[level].snapshot,
        is_current=plan.ladder[level].snapshot == current,
        precision=Interval.around(precision, precision_ends(sample, merged, plan.risk)[-1]),
        recall=recall,
        recall_overall=overall if looked else None,
        recall_basis=basis,
        duplicates=_duplicates(sample, entities, basis, plan.risk) if entities and is_counted else None,
        entities=entities,
        merged_pairs=merged_pairs,
        near_pairs=int(size @ (sample.frame.within & ~merged)),
        answers=len(sample) - provenance.skipped,
        unsure=int(np.isnan(sample.same).sum()) - provenance.skipped,
        goal=goal,
        **provenance._asdict(),
    )


def _recall_basis(plan: Plan, sample: Sample) -> RecallBasis:
    if plan.totals is None:
        return RecallBasis.NEAR_PAIRS
    if plan.strata.size @ sample.frame.within == plan.totals.pairs:
        return RecallBasis.ALL_PAIRS
    return RecallBasis.THIN_TAIL if sample.frame.tail_share(sample.matches) <= THIN_TAIL else RecallBasis.NONE


def _stands_for(sample: Sample, basis: RecallBasis) -> Doubles:
    return sample.frame.stands_for if basis is RecallBasis.THIN_TAIL else sample.frame.within.astype(float)


def _recall(sample: Sample, merged: Flags, basis: RecallBasis, risk: float) -> tuple[Interval, float]:
    """Return the interval of recall, and the estimate of it over the whole table."""
    right, in_frame = sample.matches @ merged, sample.matches @ sample.frame.within
    # Misses thin out slowly, so the best guess is that as many lie outside the frame as in its tail.
    outside = 0 if basis is RecallBasis.ALL_PAIRS else sample.matches @ sample.frame.tail
    overall = float(ratio(right, in_frame + outside))
    low, high = recall_ends(sample, merged, _stands_for(sample, basis), risk)[-1]
    if basis is RecallBasis.NEAR_PAIRS:
        return Interval.around(float(ratio(right, in_frame)), np.array([low, high])), overall
    recall = Interval.around(overall, np.array([0 if basis is RecallBasis.NONE else low, high]))
    return recall, recall.estimate


def _duplicates(sample: Sample, entities: int, basis: RecallBasis, risk: float) -> Interval:
    """Bound how many entities still have a duplicate. The estimate is midway between the two counts."""
    strata, within = sample.strata, sample.frame.within
    least, most = strata.fewest_entities * within, strata.most_entities * within
    low, high = total_ends(sample, least, most * _stands_for(sample, basis), entities, risk)[-1].round(6)
    estimate = (float(sample.matches @ least) + min(float(sample.matches @ most), entities)) / 2
    high = entities if basis is RecallBasis.NONE else math.ceil(high)
    return Interval.around(round(estimate), np.array([math.floor(low), high]))


def _lines(it: Certificate) -> Iterator[str]:
    gaps = " and ".join(f"{n:,} {what}" for n, what in ((it.unsure, "unsure"), (it.skipped, "skipped")) if n)
    against = f" ({gaps}, counted against the bounds)" if gaps else ""
    by = f" by {', '.join(it.auditors)}" if it.auditors else ""
    yield f"Snapshot {it.snapshot}, from {counted(it.answers, 'answer')}{against}{by} on {it.when[:10]}."
    yield f"Precision {_figures(it.precision)} of {it.merged_pairs:,} merged pairs."
    if not it.measured_recall:
        yield "Recall was not measured, as no unmerged pair was asked about."
    else:
        yield f"Recall {_figures(it.recall)}."
        if left := it.duplicates:
            count = f"{left.estimate:,.0f} ({left.low:,.0f} to {left.high:,.0f})"
            yield f"About {count} of the {it.entities:,} entities still have a duplicate."
        yield it.assumption
    if it.goal:
        yield _verdict(it.goal)
    if it.waiting:
        yield f"Answers that wait for a second reviewer ({it.waiting:,}) change no entity until then."
    if it.is_current:
        yield "The project's entities are this snapshot."
        return
    if not (it.is_open or it.waiting):
        yield "The audit's answers then went to the project, to mend the mistakes that they found."
    yield "The entities now differ from this snapshot, and the figures are for the snapshot alone."


def _figures(interval: Interval) -> str:
    low, high = math.floor(interval.low * 1000) / 1000, math.ceil(interval.high * 1000) / 1000
    return f"{interval.estimate:.3f} ({low:.3f} to {high:.3f}, at {1 - RISK:.0%} confidence)"


def _verdict(goal: Goal) -> str:
    claim = f"a precision of at least {goal.precision:g}, at {100 * goal.confidence:g}% confidence"
    threshold = f", with match_from {goal.match_from:g}" if goal.match_from else ""
    if goal.certified:
        return f"Certified: {claim}{threshold}."
    if goal.more_answers is None:
        return f"Not certified: {claim}. More audit answers are unlikely to do it; teach the project first."
    return f"Not certified: {claim}. It takes about {goal.more_answers:,} more answers{threshold}."
