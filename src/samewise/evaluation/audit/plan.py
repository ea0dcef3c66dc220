"""What is fixed when an audit opens, and what follows from it and the answers."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from samewise.compiled import Doubles, Flags, Longs
from samewise.evaluation.audit.intervals import RISK
from samewise.evaluation.audit.strata import Sample, Strata

# Added to each stratum's variance. A bound must allow for errors where none is expected, so pairs that look
# safe are still asked about; more narrows the bounds of good results, and widens those of poor ones.
CAUTION_MERGED, CAUTION_NEAR = 0.08, 0.05
PRECISION_FIRST = 1.5  # how much wider than precision's the bounds of recall may be
LEAST_PART = 0.2  # of the questions, for either side


def for_bounds(sample: Sample, merged: Flags) -> Doubles:
    """By stratum: the weight of each pair, so as to narrow both intervals."""
    size, share = sample.strata.size, sample.share(sample.same)[-1]
    weight = np.sqrt(share * (1 - share) + np.where(merged, CAUTION_MERGED, CAUTION_NEAR))
    inside, outside = ((weight * sample.unasked[-1])[at].sum() for at in (merged, ~merged))
    if not (inside and outside):
        return np.asarray(weight)
    right, true = (size * share)[merged].sum(), (size * share).sum()
    precision, recall = PRECISION_FIRST * inside / size[merged].sum(), outside * right / true**2
    part = np.clip(precision / (precision + recall), LEAST_PART, 1 - LEAST_PART)
    return np.asarray(weight * np.where(merged, part / inside, (1 - part) / outside))


def for_goal(sample: Sample, merged: Flags, part: float) -> Doubles:
    """By stratum: this part of the questions falls evenly on the merged pairs, and the rest on the others."""
    unasked, others = sample.unasked[-1], for_bounds(sample, merged) * ~merged
    return np.asarray(part * merged / (unasked @ merged) + (1 - part) * others / (unasked @ others or 1))


def draw_strata(sample: Sample, weights: Doubles, count: int, random: np.random.Generator) -> Longs:
    """The strata of the next questions: fewer than `count` if the pairs with any weight run out."""
    unasked = sample.unasked[-1].copy()
    drawn: list[int] = []
    while len(drawn) < count and (mass := weights * unasked).any():
        drawn.append(random.choice(len(mass), p=mass / mass.sum()))
        unasked[drawn[-1]] -= 1
    return np.array(drawn, np.int64)


# The favourite rung's share for the bet that no error comes at all. It gets more if the budget needs it.
LEAST_ALL_IN, MOST_ALL_IN = 1 / 3, 0.995
ERROR_RATES = np.array([0.1, 0.3, 0.55, 0.8])  # that the patient gamblers expect, as shares of that allowed
AIMED_PART = 0.6  # of what is not all in; the rest is patient, and serves beyond the budget
FARTHEST = 60  # errors allowed: an outlook that needs a larger sample than this is given up
TINY = 1e-12


class Target(NamedTuple):
    precision: float
    favourite: int  # the rung that the scores say should pass, named before any answer
    since: int  # the first question drawn for it; earlier answers may have prompted the figure
    budget: int
    risk: float


class Outlook(NamedTuple):
    certified: bool
    more: float  # about how many more of the rung's pairs it takes, with errors as they have been; or inf


def clean_run(precision: float, risk: float) -> int:
    """The answers that certify a precision if none is an error. No valid test needs fewer."""
    return math.ceil(math.log(risk) / math.log(precision))


def outlooks(sample: Sample, target: Target) -> list[Outlook]:
    """By rung."""
    rungs = int(sample.strata.rungs.max(initial=0))
    run = max(target.budget - target.since, clean_run(target.precision, target.risk))
    all_in = min(max(target.precision**run / target.risk * (1 + 1e-9), LEAST_ALL_IN), MOST_ALL_IN)
    rest, handed, found = (1 - all_in) / max(rungs, 1), np.zeros(len(sample) + 1), []
    for rung in reversed(range(rungs)):
        bold = all_in * (rung == target.favourite)
        risk = target.risk * (bold + rest) + handed
        passed, more = _test(sample, sample.strata.rungs > rung, target, bold / (bold + rest), risk)
        found.append(Outlook(bool(passed[-1]), more))
        handed = risk * passed
    return found[::-1]


def _test(sample: Sample, merged: Flags, target: Target, all_in: float, risk: Doubles) -> tuple[Flags, float]:
    """Whether the rung has passed, by question as `risk` is, and how many more answers it takes."""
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
    grace = size / size.sum() / (1 - target.precision)  # so that one early error does not end a rung's hopes
    rate = 1 - float(np.average(sample.count(1 - right)[-1, merged] / (asked + grace), weights=size))
    ahead = np.arange(min(unasked[-1], FARTHEST / (1 - target.precision)))
    even = (room[-1] - rate * ahead) / (unasked[-1] - ahead)
    gains = _gains(np.vstack((expected, [min(rate, expected[1, 0])])), even, np.full(len(ahead), rate))
    passes = np.logaddexp.reduce(wealth[:, -1:] + np.cumsum(gains, axis=1)) >= -np.log(risk[-1])
    return passed, float(passes.argmax() + 1) if passes.any() else math.inf


def _was_even(sample: Sample, merged: Flags) -> Flags:
    weights = sample.weights[:, merged]
    return np.asarray(weights.min(axis=1) == weights.max(axis=1))


def _gains(expected: Doubles, even: Doubles, right: Doubles) -> Doubles:
    """In log wealth, for betting that pairs are right with a chance of `expected`, at the odds of `even`."""
    even = np.clip(even, TINY, 1 - TINY)
    expected = np.maximum(expected, even)
    lost = np.log(np.maximum(1 - expected, TINY**3) / (1 - even))
    return np.asarray(right * np.log(expected / even) + (1 - right) * lost)


def _aimed(course: Doubles, boldest: float) -> list[float]:
    """The gains of a gambler who always expects the precision that would just win within the budget.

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


# The favourite is the loosest rung that the scores expect to make at most this share of the errors allowed.
MARGIN = 0.25
WORTHY = 0.6  # of the merged pairs that a favourite keeps, at least; the scores are often too cautious
SPARE = 3.0  # questions go to other pairs too only while the budget is over this many times the goal's need
LEAST_GOAL_PART = 0.75
BATCH, BATCHES = 10, 30  # questions drawn with one set of weights: so many, or that part of a large budget


@dataclass(frozen=True)
class Rung:
    snapshot: str
    match_from: float | None  # None for the result as it stood
    expected: float  # its precision, by the scores


@dataclass(frozen=True)
class Plan:
    strata: Strata
    ladder: tuple[Rung, ...]
    seed: int
    most: int  # questions: so many pairs were drawn ahead from each stratum
    target: Target | None = None
    loosest: int = 0  # the rung that the project stood on when the audit was last opened

    def to_json(self) -> dict[str, Any]:
        strata = [part.tolist() for part in self.strata]
        return vars(self) | {"strata": strata, "ladder": [vars(rung) for rung in self.ladder]}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        kinds = (np.float64, np.float64, np.int64, np.bool_)
        return cls(
            Strata._make(np.array(part, kind) for part, kind in zip(saved["strata"], kinds, strict=True)),
            tuple(Rung(**rung) for rung in saved["ladder"]),
            saved["seed"],
            saved["most"],
            saved["target"] and Target(*saved["target"]),
            saved["loosest"],
        )

    def aiming_at(self, precision: float, since: int, budget: int) -> Self:
        """Each further figure that is tried on one snapshot runs half the risk of the last."""
        sizes = [self.strata.size @ (self.strata.rungs > at) for at in range(len(self.ladder))]
        rungs = [at for at in range(self.loosest, len(sizes)) if sizes[at] >= WORTHY * sizes[self.loosest]]
        allowed = MARGIN * (1 - precision)
        favourite = next((at for at in rungs if 1 - self.ladder[at].expected <= allowed), rungs[-1])
        risk = self.target.risk / 2 if self.target else RISK
        return replace(self, target=Target(precision, favourite, since, budget, risk))

    def outlooks(self, sample: Sample) -> list[Outlook]:
        """By rung; none without a target. Where nothing is merged, nothing is merged wrongly."""
        if self.target is None:
            return []
        found = outlooks(sample, self.target) or [Outlook(True, 0)]
        return [Outlook(False, math.inf)] * self.loosest + found[self.loosest :]

    def level_of(self, snapshot: str) -> int | None:
        return next((at for at, rung in enumerate(self.ladder) if rung.snapshot == snapshot), None)

    @property
    def risk(self) -> float:
        """For the intervals of any one rung. The answers choose among the rungs, so all must hold at once."""
        return RISK / len(self.ladder)

    def next_questions(self, sample: Sample, answered: int, budget: int) -> tuple[Longs, Doubles]:
        """Their strata, and the weights that they were drawn with. The first `answered` have answers."""
        weights, random = (
            self._weights(sample, answered, budget),
            np.random.default_rng([self.seed, len(sample), 1]),
        )
        count = min(max(BATCH, budget // BATCHES), budget - len(sample))
        return draw_strata(sample, weights, count, random), weights

    def _weights(self, sample: Sample, answered: int, budget: int) -> Doubles:
        """With a target, questions go to the loosest rung that the budget could certify."""
        outlooks, left = self.outlooks(sample.first(answered)), budget - answered
        passed = certified(outlooks)
        targets = {
            rung: outlook.more
            for rung, outlook in enumerate(outlooks[:passed])
            if outlook.more < math.inf and sample.unasked[-1] @ (self.strata.rungs > rung)
        }
        within_reach = [rung for rung, need in targets.items() if need <= left]
        if not (within_reach or (targets and passed is None)):
            return for_bounds(sample, self.strata.rungs > (passed or self.loosest))
        rung = within_reach[0] if within_reach else min(targets, key=targets.__getitem__)
        part = min(max(SPARE * targets[rung] / left, LEAST_GOAL_PART), 1)
        return for_goal(sample, self.strata.rungs > rung, part)


def certified(outlooks: list[Outlook]) -> int | None:
    """The loosest rung that is."""
    return next((rung for rung, outlook in enumerate(outlooks) if outlook.certified), None)
