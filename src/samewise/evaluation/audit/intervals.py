"""Confidence intervals from a stratified sample of pairs, by testing as betting.

Each answer gives an unbiased estimate of the matches in all the strata. For every value on a grid, one bettor
stakes on the truth being higher and another on its being lower. A value is refuted once a bettor's wealth has
grown more than a fair game would allow, so the intervals hold whenever the auditor looks or stops. See
Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from samewise.compiled import Doubles, Flags, Longs

RISK = 0.05
RESERVE = 0.05  # of the risk, kept for answers beyond the budget; it widens the bounds at the budget by 1%
GRID = np.sin(np.linspace(0, np.pi / 2, 801)) ** 2  # closest near 0 and 1, where bounds are narrowest
MOST_CELLS = 500_000  # questions times grid values that are worked out at once, which bounds the memory
TINY = 1e-12

# The one assumption. No sample can rule out matches among the countless pairs outside the frame, so they are
# taken to be at most all the misses in the frame's tail, plus this share of those in the whole frame.
UNREACHED = 0.25
# The tail supports that only if its misses are under this share of all the true pairs that were found.
THIN_TAIL = 0.25

# On real tables the model errs less often than it says where it is in doubt, and more often where it is sure.
FLATTENING, FALSE_SCALE, MISSED_SCALE = 0.6, 0.4, 0.8
PRIOR_ANSWERS = 12.0  # what its word on a stratum is worth; more is steadier, and slower to be corrected
PRIOR_ERRORS = 2.0  # the same for the overall error rate of the merged strata, or of the others
MOST_ERRORS = 0.7  # the highest error rate that a stratum is given before its own answers show it

# These size the stakes. They affect how narrow the intervals are, never whether they hold.
LEAST_RATE = 0.01  # no stratum is taken to have a lower error rate
HASTE = 1.6  # 2 suits normal estimates; these are skewed, and a little less does better
EAGERNESS = 0.55  # the least share of the best-paying stake; more is narrower midway, and wider at the end
BOLDEST, BOLDEST_PATIENT = 0.98, 0.75  # the share of its wealth that each bettor may lose on one answer


class Strata(NamedTuple):
    """Groups of pairs of rows that are sampled apart: first the merged pairs, then the near pairs."""

    size: Doubles
    prior: Doubles  # the share of the pairs that the model takes for matches
    # Level 0 is the result, and each later level is what a higher threshold would leave of it.
    levels: Longs  # how many of the levels merge these pairs
    is_outer: Flags  # these are the least likely pairs of the frame that first includes them
    widening: Longs  # how many times the frame must be widened to include them
    # What a match here adds to the count of entities that still have a duplicate, at least and at most.
    fewest_entities: Doubles
    most_entities: Doubles

    @classmethod
    def of(cls, fields: Sequence[Sequence[float]]) -> "Strata":
        """Make arrays of the fields. Any that are left off the end are all 0."""
        kinds = (np.float64, np.float64, np.int64, np.bool_, np.int64, np.float64, np.float64)
        zeros = [0] * len(fields[0] if fields else ())
        return cls._make(np.array(part, kind) for part, kind in zip_longest(fields, kinds, fillvalue=zeros))


@dataclass(frozen=True)
class Sample:
    """The questions, in the order drawn. A table by question has one more row, for after the last."""

    strata: Strata
    stratum: Longs
    weights: Doubles  # by question and stratum: in proportion to each unasked pair's chance of being drawn
    budget: Longs  # the audit's, when the question was drawn
    same: Doubles  # 1, 0, or NaN for "unsure" and for no answer yet

    def __len__(self) -> int:
        return len(self.stratum)

    def first(self, count: int) -> "Sample":
        at = slice(count)
        return Sample(self.strata, self.stratum[at], self.weights[at], self.budget[at], self.same[at])

    def count(self, values: Doubles | float) -> Doubles:
        """Return, by question and stratum, the sum of the values of the questions before it."""
        table = np.zeros((len(self) + 1, len(self.strata.size)))
        table[np.arange(len(self)) + 1, self.stratum] = values
        return np.cumsum(table, axis=0)

    @cached_property
    def unasked(self) -> Doubles:
        """By question and stratum."""
        return self.strata.size - self.count(1)

    @cached_property
    def chances(self) -> Doubles:
        """By question and stratum: how likely the question was to come from there."""
        mass = self.weights * self.unasked[:-1]
        return np.asarray(mass / mass.sum(axis=1, keepdims=True))

    def tally(self, same: Doubles) -> tuple[Doubles, Doubles]:
        """Count, by question and stratum, the earlier answers that are known, and those that are "yes"."""
        return self.count(np.isfinite(same).astype(np.float64)), self.count(np.nan_to_num(same))

    def share(self, same: Doubles, prior_answers: float = PRIOR_ANSWERS) -> Doubles:
        """Guess, by question and stratum and from earlier answers alone, the share of pairs that match."""
        (known, yes), prior, merged = self.tally(same), self.strata.prior, self.strata.levels > 0
        errors, is_alike = np.where(merged, known - yes, yes), merged[:, None] == merged
        said = np.where(merged, FALSE_SCALE * (1 - prior) ** FLATTENING, MISSED_SCALE * prior**FLATTENING)
        scale = (errors @ is_alike + PRIOR_ERRORS) / ((known * said) @ is_alike + PRIOR_ERRORS)
        rate = (errors + prior_answers * np.minimum(said * scale, MOST_ERRORS)) / (known + prior_answers)
        return np.asarray(np.where(merged, 1 - rate, rate))

    @cached_property
    def matches(self) -> Doubles:
        """By stratum: the estimated number. The model counts for one answer, which fills in the unasked."""
        known, yes = self.tally(self.same)
        return np.asarray(yes[-1] + (self.strata.size - known[-1]) * self.share(self.same, 1)[-1])

    @cached_property
    def frame(self) -> "Frame":
        """The widest frame that a question was drawn from."""
        return Frame(self.strata, int(self.strata.widening[self.weights.any(axis=0)].max(initial=0)))


@dataclass(frozen=True)
class Frame:
    """The strata that are sampled: the merged pairs, and the near pairs down to some rank."""

    strata: Strata
    widenings: int

    @property
    def within(self) -> Flags:
        return self.strata.widening <= self.widenings

    @property
    def tail(self) -> Flags:
        """The less likely half of its near pairs."""
        return np.asarray(self.strata.is_outer & (self.strata.widening == self.widenings))

    def wider(self) -> "Frame | None":
        further = self.strata.widening[~self.within]
        return replace(self, widenings=int(further.min())) if len(further) else None

    def tail_share(self, matches: Doubles) -> float:
        """Return the share of the frame's matches that lie in its tail."""
        return float(matches @ self.tail) / max(float(matches @ self.within), 1)

    @property
    def stands_for(self) -> Doubles:
        """By stratum: how many misses in the whole table each miss in it may stand for."""
        is_near = self.strata.levels == 0
        return np.asarray(self.within * (1 + UNREACHED * is_near) + self.tail)


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float

    @classmethod
    def around(cls, estimate: float, ends: Doubles) -> "Interval":
        low, high = sorted(ends.tolist())  # they cross only in the rare audit in which one is wrong
        return cls(min(max(float(estimate), low), high), low, high)


def ratio(part: Doubles | float, whole: Doubles | float) -> Doubles:
    """Divide, taking nothing out of nothing for 1, as it is no error."""
    return np.where(whole > 0, part / np.maximum(whole, TINY), 1.0)


def total_ends(sample: Sample, least: Doubles, most: Doubles, limit: float, risk: float = RISK) -> Doubles:
    """Bound a weighted count of matches, from 0 to `limit`. A match weighs `least` to `most`, by stratum.

    Return the low end and the high end after each number of answers, from none.
    """
    counted = most > 0
    chance = sample.chances[:, counted].sum(axis=1)
    played = counted[sample.stratum] & _could_draw(sample, counted)
    chances = sample.chances / np.maximum(chance, TINY)[:, None]
    turns = 1 + (sample.budget - np.arange(len(sample)) - 1) * chance
    ends = []
    for sign, weight, certain in zip((1, -1), (least, most), _certain(sample), strict=True):
        estimates = [(_estimates(sample, weight, sign, chances), np.ones_like(GRID))]
        end = limit * _last_refuted(estimates, sign * limit * GRID, sign, played, turns, risk / 2)
        ends.append(sign * np.maximum(sign * end, sign * np.minimum(certain @ weight, limit)))
    return np.column_stack(ends)


def precision_ends(sample: Sample, merged: Flags, risk: float = RISK) -> Doubles:
    """Return the ends as `total_ends` does, for the precision of the strata that are `merged`."""
    pairs, weight = float(sample.strata.size @ merged), merged.astype(np.float64)
    return ratio(total_ends(sample, weight, weight, pairs, risk), pairs)


def recall_ends(sample: Sample, merged: Flags, stands_for: Doubles, risk: float = RISK) -> Doubles:
    """Return the ends for recall. For the low end, each miss counts as often as it `stands_for`.

    Recall is at most r just if (1 - r) * right - r * missed is at most 0. One bet on that is tighter than
    joining a bound on each count.
    """
    within = sample.frame.within
    played, turns = _could_draw(sample, within), (sample.budget - np.arange(len(sample))).astype(np.float64)
    fewest, most = _certain(sample)
    ends = []
    for sign, weight, right, missed in (
        (1, stands_for, fewest, most),
        (-1, within.astype(float), most, fewest),
    ):
        estimates = [
            (_estimates(sample, merged.astype(float), sign, sample.chances), 1 - GRID),
            (_estimates(sample, weight * ~merged, -sign, sample.chances), GRID),
        ]
        end = _last_refuted(estimates, 0 * GRID, sign, played, turns, risk / 2)
        certain = ratio(right @ merged, right @ merged + missed @ (weight * ~merged))
        ends.append(sign * np.maximum(sign * end, sign * certain))
    return np.column_stack(ends)


def _certain(sample: Sample) -> tuple[Doubles, Doubles]:
    """Return, by question and stratum, the fewest and the most matches that there can be."""
    known, yes = sample.tally(sample.same)
    return yes, yes + sample.strata.size - known


def _could_draw(sample: Sample, within: Flags) -> Flags:
    """Return, by question, whether it could have been any of these pairs. If not, it says nothing of all."""
    return np.asarray(((sample.weights > 0) | (sample.unasked[:-1] == 0))[:, within].all(axis=1))


class _Estimates(NamedTuple):
    """By question: its estimate of a weighted count of matches, which is `expected + surprise`."""

    expected: Doubles  # from earlier answers alone, as is all but the surprise
    surprise: Doubles
    lowest: Doubles  # the lowest that the surprise could have been
    variance: Doubles  # of the surprise, if the guesses are right
    skew: Doubles  # its third moment


def _estimates(sample: Sample, weight: Doubles, sign: int, chances: Doubles) -> _Estimates:
    """Estimate the weighted matches times `sign`. "Unsure" counts as whichever answer makes that lower."""
    same = np.nan_to_num(sample.same, nan=float(sign < 0))
    unasked, guess = sample.unasked[:-1] * weight, sample.share(same)[:-1]
    scale = np.divide(unasked, chances, out=np.zeros_like(chances), where=chances > 0)
    asked = np.arange(len(sample)), sample.stratum
    share = guess + LEAST_RATE * (1 - 2 * guess)
    variance = scale * unasked * share * (1 - share)
    return _Estimates(
        expected=sign * (sample.count(same)[:-1] * weight + unasked * guess).sum(axis=1),
        surprise=sign * scale[asked] * (same - guess[asked]),
        lowest=-(scale * (guess if sign > 0 else 1 - guess)).max(axis=1, initial=0),
        variance=variance.sum(axis=1),
        skew=sign * (variance * scale * (1 - 2 * share)).sum(axis=1),
    )


class _Bets(NamedTuple):
    """By question and grid value."""

    excess: Doubles  # how far the question's estimate exceeds what that value claims
    lead: Doubles  # how far earlier answers expected it to
    limit: Doubles  # the stake that the worst answer would wholly lose
    variance: Doubles  # about that of the estimate, if the claim is just true


def _bets(estimates: list[tuple[_Estimates, Doubles]], claimed: Doubles) -> _Bets:
    """Sum the estimates. Each comes with its weight in each claim, which is never negative."""

    def weighted(part: str, power: int = 1) -> Doubles:
        return np.array([np.outer(getattr(each, part), weight**power) for each, weight in estimates])

    lead = weighted("expected").sum(axis=0) - claimed
    worst = lead + weighted("lowest").min(axis=0)
    variance = weighted("variance", 2).sum(axis=0) + TINY
    shifted = np.maximum(variance - lead * weighted("skew", 3).sum(axis=0) / variance, variance / 4)
    return _Bets(lead + weighted("surprise").sum(axis=0), lead, 1 / np.maximum(-worst, TINY), shifted)


def _wealth_by_deadline(bets: _Bets, goal: float, turns: Doubles) -> Doubles:
    """Return the log wealth after each question of a bettor who wants `goal` within the turns that are left.

    Working the stake out afresh from what is still lacking makes the bounds at the budget nearly as narrow
    as those that allow no looking.
    """
    pace, limit = HASTE / (turns[:, None] * bets.variance), BOLDEST * bets.limit
    least, wealth = EAGERNESS * bets.lead / bets.variance, np.zeros((len(pace) + 1, pace.shape[1]))
    for turn, now in enumerate(wealth[:-1]):
        needed = np.sqrt(np.maximum(goal - now, 0) * pace[turn])
        stake = np.minimum(np.maximum(needed, least[turn]), limit[turn])
        wealth[turn + 1] = now + np.log1p(stake * bets.excess[turn])
    return wealth[1:]


def _patient_wealth(bets: _Bets) -> Doubles:
    """Return the same for a bettor with no deadline, who stakes what should pay best."""
    stake = np.clip(bets.lead / bets.variance, 0, BOLDEST_PATIENT * bets.limit)
    return np.cumsum(np.log1p(stake * bets.excess), axis=0)


def _last_refuted(
    estimates: list[tuple[_Estimates, Doubles]],
    claimed: Doubles,
    sign: int,
    played: Flags,
    turns: Doubles,
    risk: float,
) -> Doubles:
    """Return, after each answer, the end of the run of refuted values: up from 0, or for sign -1 down."""
    goal, parts = -np.log(risk * (1 - RESERVE)), []
    estimates = [(_Estimates._make(part[played] for part in each), weight) for each, weight in estimates]
    for at in np.array_split(np.arange(len(GRID)), played.sum() * len(GRID) // MOST_CELLS + 1):
        bets = _bets([(each, weight[at]) for each, weight in estimates], claimed[at])
        won = _wealth_by_deadline(bets, goal, turns[played]) >= goal
        parts.append(won | (_patient_wealth(bets) >= -np.log(risk * RESERVE)))
    refuted, values = np.logical_or.accumulate(np.hstack(parts), axis=0)[:, ::sign], GRID[::sign]
    refuted[:, 0], refuted[:, -1] = True, False
    ends = np.append(values[0], values[refuted.argmin(axis=1) - 1])
    return np.asarray(ends[np.append(0, np.cumsum(played))])
