"""An audit's plan: where the next questions come from, and the test of a precision that was asked for.

That test is one-sided, and bets (see `intervals`) on each level of a ladder of thresholds. The risk is shared
among the levels, so the loosest one that passes may be chosen.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from samewise.compiled import Doubles, Flags, Longs
from samewise.evaluation.audit.intervals import RISK, TINY, Frame, Sample, Strata

# Added to each stratum's variance. A bound must allow for errors where none is expected, so pairs that look
# safe are still asked about; more narrows the bounds of good results, and widens those of poor ones.
CAUTION_MERGED, CAUTION_NEAR = 0.08, 0.05
PRECISION_FIRST = 2.5  # how much wider than precision's the bounds of recall may be
LEAST_PART = 0.2  # of the questions, for either side
BATCH, BATCHES = 10, 30  # questions drawn with one set of weights: so many, or that part of a large budget

# The frame starts with this many near pairs for each merged pair. More leaves fewer misses outside it, and
# widens the bounds: n answers with no miss in them still leave room for 3.7 in n of the near pairs.
REACH = 2
# It is doubled while it has fewer near pairs than this for each true pair found, or while its tail holds
# more than this share of those.
LEAST_REACH, DENSE_TAIL = 1.5, 0.1
WIDEN_UNTIL = 0.5  # of the budget. Only answers from the final frame narrow the bounds of recall.

# The favourite is the loosest level that the scores expect to make at most this share of the errors allowed.
MARGIN = 0.25
WORTHY = 0.6  # of the merged pairs that a favourite keeps, at least; the scores are often too cautious
SPARE = 3.0  # questions go to other pairs too only while the budget is over this many times the goal's need
LEAST_GOAL_PART = 0.75

# The favourite level's share for the bet that no error comes at all. It gets more if the budget needs it.
LEAST_ALL_IN, MOST_ALL_IN = 1 / 3, 0.995
ERROR_RATES = np.array([0.1, 0.3, 0.55, 0.8])  # that the patient bettors expect, as shares of that allowed
AIMED_PART = 0.6  # of what is not all in; the rest is patient, and serves beyond the budget
FARTHEST = 60  # errors allowed: an outlook that needs a larger sample than this is given up


def next_frame(sample: Sample, budget: int) -> Frame:
    """Return the frame for the next questions, widened if the misses found suggest that more lie outside."""
    frame, strata, (known, yes) = sample.frame, sample.strata, sample.tally(sample.same)
    # The model has no say here, and one early "yes" in a large stratum has little.
    found = strata.size * yes[-1] / np.minimum(known[-1] + 2, strata.size)
    is_early = len(sample) <= WIDEN_UNTIL * budget
    is_dense = is_early and frame.tail_share(found) > DENSE_TAIL and yes[-1] @ frame.tail > 1
    while wider := frame.wider():
        near_pairs = strata.size @ (frame.within & (strata.levels == 0))
        is_narrow = is_early and near_pairs < LEAST_REACH * found.sum()
        if not (is_dense or is_narrow or strata.size @ frame.within < budget):
            break
        frame, is_dense = wider, False
    return frame


def for_bounds(sample: Sample, frame: Frame, merged: Flags) -> Doubles:
    """Return, by stratum, the sampling weight of each pair that narrows both intervals most."""
    size, share = sample.strata.size * frame.within, sample.share(sample.same)[-1]
    weight = frame.stands_for * np.sqrt(share * (1 - share) + np.where(merged, CAUTION_MERGED, CAUTION_NEAR))
    inside, outside = ((weight * sample.unasked[-1])[at].sum() for at in (merged, ~merged))
    if not (inside and outside):
        return np.asarray(weight)
    right, true = (size * share)[merged].sum(), (size * share).sum()
    precision, recall = PRECISION_FIRST * inside / size[merged].sum(), outside * right / true**2
    part = np.clip(precision / (precision + recall), LEAST_PART, 1 - LEAST_PART)
    return np.asarray(weight * np.where(merged, part / inside, (1 - part) / outside))


def for_goal(sample: Sample, frame: Frame, merged: Flags, part: float) -> Doubles:
    """Return weights that spread this part of the questions evenly over the merged pairs."""
    unasked, others = sample.unasked[-1], for_bounds(sample, frame, merged) * ~merged
    return np.asarray(part * merged / (unasked @ merged) + (1 - part) * others / (unasked @ others or 1))


def draw_strata(sample: Sample, weights: Doubles, count: int, random: np.random.Generator) -> Longs:
    """Draw the strata of the next questions: fewer than `count` if the pairs with any weight run out."""
    unasked = sample.unasked[-1].copy()
    drawn: list[int] = []
    while len(drawn) < count and (mass := weights * unasked).any():
        drawn.append(random.choice(len(mass), p=mass / mass.sum()))
        unasked[drawn[-1]] -= 1
    return np.array(drawn, np.int64)


class Target(NamedTuple):
    """A precision that is being tested."""

    precision: float
    favourite: int  # the level that the scores say should pass, named before any answer
    since: int  # the first question drawn for it; earlier answers may have prompted the figure
    budget: int
    risk: float


class Outlook(NamedTuple):
    """How one level fares in that test."""

    certified: bool
    more: float  # about how many more of the level's pairs it takes, with errors as they have been; or inf


def clean_run(precision: float, risk: float) -> int:
    """Count the answers that certify a precision if none is an error. No valid test needs fewer."""
    return math.ceil(math.log(risk) / math.log(precision))


def outlooks(sample: Sample, target: Target) -> list[Outlook]:
    """Test each level, from the strictest. One that passes hands its share of the risk to the next."""
    levels = int(sample.strata.levels.max(initial=0))
    run = max(target.budget - target.since, clean_run(target.precision, target.risk))
    all_in = min(max(target.precision**run / target.risk * (1 + 1e-9), LEAST_ALL_IN), MOST_ALL_IN)
    rest, handed, found = (1 - all_in) / max(levels, 1), np.zeros(len(sample) + 1), []
    for level in reversed(range(levels)):
        bold = all_in * (level == target.favourite)
        risk = target.risk * (bold + rest) + handed
        passed, more = _test(sample, sample.strata.levels > level, target, bold / (bold + rest), risk)
        found.append(Outlook(bool(passed[-1]), more))
        handed = risk * passed
    return found[::-1]


def _test(sample: Sample, merged: Flags, target: Target, all_in: float, risk: Doubles) -> tuple[Flags, float]:
    """Return whether a level has passed after each question, and about how many more answers it takes."""
    right = np.nan_to_num(sample.same)
    # The most pairs that can be right if the precision falls short, less those found right so far.
    room = math.ceil(target.precision * sample.strata.size[merged].sum() - 1e-6) - 1
    room, unasked = room - sample.count(right) @ merged, sample.unasked @ merged
    played = merged[sample.stratum] & _was_even(sample, merged) & (np.arange(len(sample)) >= target.since)
    even = room[:-1] / np.maximum(unasked[:-1], 1)
    turns = 1 + (sample.budget - np.arange(len(sample)) - 1) * sample.chances[:, merged].sum(axis=1)

    expected = 1 - (1 - target.precision) * np.append(0, ERROR_RATES)[:, None]
    patient = np.full(len(ERROR_RATES), (1 - all_in) * (1 - AIMED_PART) / len(ERROR_RATES))
    start = np.log([max(all_in, TINY), *patient, (1 - all_in) * AIMED_PART])
    gains = np.zeros((len(start), len(sample)))
    gains[:-1, played] = _gains(expected, even[played], right[played])
    course = np.column_stack((-start[-1] - np.log(risk[:-1]), even, right, turns))
    gains[-1, played] = _aimed(course[played], expected[1, 0])
    wealth = np.cumsum(np.column_stack((start, gains)), axis=1)
    passed: Flags = (room < 0) | (np.maximum.accumulate(np.logaddexp.reduce(wealth)) >= -np.log(risk))
    if passed[-1]:
        return passed, 0

    size, asked = sample.strata.size[merged], sample.count(1)[-1, merged]
    grace = size / size.sum() / (1 - target.precision)  # so that one early error does not end a level's hopes
    rate = 1 - float(np.average(sample.count(1 - right)[-1, merged] / (asked + grace), weights=size))
    ahead = np.arange(min(unasked[-1], FARTHEST / (1 - target.precision)))
    even = (room[-1] - rate * ahead) / (unasked[-1] - ahead)
    gains = _gains(np.vstack((expected, [min(rate, expected[1, 0])])), even, np.full(len(ahead), rate))
    passes = np.logaddexp.reduce(wealth[:, -1:] + np.cumsum(gains, axis=1)) >= -np.log(risk[-1])
    return passed, float(passes.argmax() + 1) if passes.any() else math.inf


def _was_even(sample: Sample, merged: Flags) -> Flags:
    """Return, by question, whether all the merged pairs were equally likely to be drawn."""
    weights = sample.weights[:, merged]
    return np.asarray(weights.min(axis=1) == weights.max(axis=1))


def _gains(expected: Doubles, even: Doubles, right: Doubles) -> Doubles:
    """Return the gains in log wealth from betting on a precision of `expected`, where `even` is fair."""
    even = np.clip(even, TINY, 1 - TINY)
    expected = np.maximum(expected, even)
    lost = np.log(np.maximum(1 - expected, TINY**3) / (1 - even))
    return np.asarray(right * np.log(expected / even) + (1 - right) * lost)


def _aimed(course: Doubles, boldest: float) -> list[float]:
    """Return the gains of a bettor who always expects the precision that would just win within the budget.

    By question, `course` has the log wealth wanted, the even odds, the answer, and the turns left.
    """
    gains, wealth = [], 0.0
    for wanted, even, is_right, turns in course.tolist():
        odds = min(max(even, TINY), 1 - TINY)
        # On the arcsine scale, an answer is worth twice the square of the distance between two chances.
        angle = math.asin(math.sqrt(odds)) + math.sqrt(max(wanted - wealth, 0) / turns / 2)
        expected = max(min(math.sin(min(angle, math.pi / 2)) ** 2, boldest), odds)
        gains.append(math.log(expected / odds if is_right else (1 - expected) / (1 - odds)))
        wealth += gains[-1]
    return gains


class Totals(NamedTuple):
    """The size of the whole table."""

    pairs: int  # of rows; in a link, of a left and a right row
    entities: int


@dataclass(frozen=True)
class Level:
    """The entities that one threshold leaves."""

    snapshot: str
    match_from: float | None  # None for the result as it stood
    expected: float  # its precision, by the scores


@dataclass(frozen=True)
class Plan:
    strata: Strata
    ladder: tuple[Level, ...]
    seed: int
    most: int  # questions: as many pairs were drawn ahead from each stratum
    totals: Totals | None = None  # None in an audit that sampled only the model's own near pairs
    target: Target | None = None
    loosest: int = 0  # the level that the project stood on when the audit was last opened

    def to_json(self) -> dict[str, Any]:
        strata = [part.tolist() for part in self.strata]
        return vars(self) | {"strata": strata, "ladder": [vars(level) for level in self.ladder]}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(
            Strata.of(saved["strata"]),
            tuple(Level(**level) for level in saved["ladder"]),
            saved["seed"],
            saved["most"],
            Totals(*saved["totals"]) if saved.get("totals") else None,
            saved["target"] and Target(*saved["target"]),
            saved["loosest"],
        )

    def aiming_at(self, precision: float, since: int, budget: int) -> Self:
        """Return the plan with this target. Each further one on a snapshot runs half the risk of the last."""
        sizes = [self.strata.size @ (self.strata.levels > at) for at in range(len(self.ladder))]
        levels = [at for at in range(self.loosest, len(sizes)) if sizes[at] >= WORTHY * sizes[self.loosest]]
        allowed = MARGIN * (1 - precision)
        favourite = next((at for at in levels if 1 - self.ladder[at].expected <= allowed), levels[-1])
        risk = self.target.risk / 2 if self.target else RISK
        return replace(self, target=Target(precision, favourite, since, budget, risk))

    def outlooks(self, sample: Sample) -> list[Outlook]:
        """Return one for each level, or none without a target. A result that merges nothing passes."""
        if self.target is None:
            return []
        found = outlooks(sample, self.target) or [Outlook(True, 0)]
        return [Outlook(False, math.inf)] * self.loosest + found[self.loosest :]

    def level_of(self, snapshot: str) -> int | None:
        return next((at for at, level in enumerate(self.ladder) if level.snapshot == snapshot), None)

    @property
    def risk(self) -> float:
        """That of one level's intervals. The answers choose among the levels, so all must hold at once."""
        return RISK / len(self.ladder)

    def next_questions(self, sample: Sample, answered: int, budget: int) -> tuple[Longs, Doubles]:
        """Draw a batch, and return its strata and the weights used. The first `answered` have answers."""
        weights = self._weights(sample, answered, budget)
        random = np.random.default_rng([self.seed, len(sample), 1])
        count = min(max(BATCH, budget // BATCHES), budget - len(sample))
        return draw_strata(sample, weights, count, random), weights

    def _weights(self, sample: Sample, answered: int, budget: int) -> Doubles:
        """With a target, questions go to the loosest level that the budget could certify."""
        outlooks, left = self.outlooks(sample.first(answered)), budget - answered
        passed, frame = certified(outlooks), next_frame(sample, budget)
        targets = {
            level: outlook.more
            for level, outlook in enumerate(outlooks[:passed])
            if outlook.more < math.inf and sample.unasked[-1] @ (self.strata.levels > level)
        }
        within_reach = [level for level, need in targets.items() if need <= left]
        if not (within_reach or (targets and passed is None)):
            return for_bounds(sample, frame, self.strata.levels > (passed or self.loosest))
        level = within_reach[0] if within_reach else min(targets, key=targets.__getitem__)
        part = min(max(SPARE * targets[level] / left, LEAST_GOAL_PART), 1)
        return for_goal(sample, frame, self.strata.levels > level, part)


def certified(outlooks: list[Outlook]) -> int | None:
    """Return the loosest level that is certified."""
    return next((level for level, outlook in enumerate(outlooks) if outlook.certified), None)
