"""What an audit's answers prove of the snapshot that it froze."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samewise.evaluation.audit.intervals import RISK, Interval, precision_ends, ratio, recall_ends
from samewise.evaluation.audit.plan import Plan, certified
from samewise.evaluation.audit.strata import Sample
from samewise.wording import counted, notebook_html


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
    recall: Interval  # among the merged pairs and the near pairs
    recall_overall: float | None  # an estimate that adds the misses beyond; None if no near pair was asked
    merged_pairs: int
    near_pairs: int
    answers: int
    unsure: int
    goal: Goal | None
    auditors: tuple[str, ...]  # who answered
    skipped: int  # questions that were passed over before the audit closed; they count as "unsure" does
    waiting: int  # answers that went to the project, and wait there for another reviewer

    @property
    def measured_recall(self) -> bool:
        return self.recall_overall is not None or not self.near_pairs

    def lines(self) -> list[str]:
        """The certificate in words."""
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
    """`sample` holds only answered questions."""
    outlooks, size = plan.outlooks(sample), plan.strata.size
    passed, goal = certified(outlooks), None
    rung = passed or plan.loosest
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
    merged, risk = plan.strata.rungs > rung, plan.risk
    right, true = sample.matches @ merged, sample.matches.sum()
    looked = (plan.strata.rungs[sample.stratum] == 0).any()
    recall = Interval.around(float(ratio(right, true)), recall_ends(sample, merged, risk)[-1])
    return Certificate(
        snapshot=plan.ladder[rung].snapshot,
        is_current=plan.ladder[rung].snapshot == current,
        precision=Interval.around(
            float(ratio(right, size @ merged)), precision_ends(sample, merged, risk)[-1]
        ),
        recall=recall,
        recall_overall=recall.estimate * float(ratio(true, true + sample.beyond)) if looked else None,
        merged_pairs=int(size @ merged),
        near_pairs=int(size @ ~merged),
        answers=len(sample) - provenance.skipped,
        unsure=int(np.isnan(sample.same).sum()) - provenance.skipped,
        goal=goal,
        **provenance._asdict(),
    )


def _lines(it: Certificate) -> Iterator[str]:
    gaps = " and ".join(f"{n:,} {what}" for n, what in ((it.unsure, "unsure"), (it.skipped, "skipped")) if n)
    against = f" ({gaps}, counted against the bounds)" if gaps else ""
    by = f" by {', '.join(it.auditors)}" if it.auditors else ""
    yield f"Snapshot {it.snapshot}, from {counted(it.answers, 'answer')}{against}{by} on {it.when[:10]}."
    yield f"Precision {_figures(it.precision)} of {it.merged_pairs:,} merged pairs."
    if not it.measured_recall:
        yield "Recall was not measured, as no unmerged pair was asked about."
    else:
        yield f"Recall {_figures(it.recall)} among those and the {it.near_pairs:,} likeliest unmerged pairs."
    if it.recall_overall is not None:
        yield f"With misses beyond those, recall is about {it.recall_overall:.2f} (an estimate, no bound)."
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
