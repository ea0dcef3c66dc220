"""Precision and recall: the values that the answers have not refuted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samewise.compiled import Doubles, Flags
from samewise.evaluation.audit.strata import Sample

DOUBT = 0.01  # no stratum is taken for cleaner than this in sizing a stake
HASTE = 1.6  # 2 suits normal estimates; these are skewed, and a little less does better
EAGERNESS = 0.55  # the least share of the best-paying stake; more is narrower midway, and wider at the end
BOLDEST, BOLDEST_PATIENT = 0.98, 0.75  # the share of its wealth that each gambler may lose on one answer
TINY = 1e-12


class Side(NamedTuple):
    """By question: the estimate of the matches in some strata, which is `expected + surprise`."""

    expected: Doubles  # from earlier answers alone, as is all but the surprise
    surprise: Doubles
    lowest: Doubles  # that the surprise could have been
    spread: Doubles  # its variance, if the guesses are right
    lean: Doubles  # its third moment

    def take(self, questions: Flags) -> "Side":
        return Side._make(part[questions] for part in self)


def side(sample: Sample, within: Flags, sign: int, chances: Doubles) -> Side:
    """Of the matches times `sign`. "Unsure" counts as whichever answer makes that lower."""
    same = np.nan_to_num(sample.same, nan=float(sign < 0))
    unasked, guess = sample.unasked[:-1] * within, sample.share(same)[:-1]
    stands_for = np.divide(unasked, chances, out=np.zeros_like(chances), where=chances > 0)
    asked = np.arange(len(sample)), sample.stratum
    share = guess + DOUBT * (1 - 2 * guess)
    variance = stands_for * unasked * share * (1 - share)
    return Side(
        expected=sign * (sample.count(same)[:-1] * within + unasked * guess).sum(axis=1),
        surprise=sign * stands_for[asked] * (same - guess[asked]),
        lowest=-(stands_for * (guess if sign > 0 else 1 - guess)).max(axis=1, initial=0),
        spread=variance.sum(axis=1),
        lean=sign * (variance * stands_for * (1 - 2 * share)).sum(axis=1),
    )


class Game(NamedTuple):
    """By question and claim."""

    excess: Doubles  # the estimate of it
    lead: Doubles  # what earlier answers made of it
    limit: Doubles  # the stake that the worst answer would wholly lose
    spread: Doubles  # about the estimate's variance, if the claim is just true


def game(sides: list[tuple[Side, Doubles]], claimed: Doubles) -> Game:
    """Each side comes with its weight in each claim, which is never negative."""

    def weighted(part: str, power: int = 1) -> Doubles:
        return np.array([np.outer(getattr(each, part), weight**power) for each, weight in sides])

    lead = weighted("expected").sum(axis=0) - claimed
    worst = lead + weighted("lowest").min(axis=0)
    spread = weighted("spread", 2).sum(axis=0) + TINY
    shifted = np.maximum(spread - lead * weighted("lean", 3).sum(axis=0) / spread, spread / 4)
    return Game(lead + weighted("surprise").sum(axis=0), lead, 1 / np.maximum(-worst, TINY), shifted)


def aimed(game: Game, goal: float, turns: Doubles) -> Doubles:
    """Log wealth after each question, of a gambler who wants `goal` of it within the turns that are left.

    Working the stake out afresh from what is still lacking makes the bounds at the budget nearly as narrow
    as those that allow no looking.
    """
    pace, limit = HASTE / (turns[:, None] * game.spread), BOLDEST * game.limit
    least, wealth = EAGERNESS * game.lead / game.spread, np.zeros((len(pace) + 1, pace.shape[1]))
    for turn, now in enumerate(wealth[:-1]):
        needed = np.sqrt(np.maximum(goal - now, 0) * pace[turn])
        stake = np.minimum(np.maximum(needed, least[turn]), limit[turn])
        wealth[turn + 1] = now + np.log1p(stake * game.excess[turn])
    return wealth[1:]


def patient(game: Game) -> Doubles:
    """Log wealth after each question, of a gambler with no deadline, who stakes what should pay best."""
    stake = np.clip(game.lead / game.spread, 0, BOLDEST_PATIENT * game.limit)
    return np.cumsum(np.log1p(stake * game.excess), axis=0)


RISK = 0.05
RESERVE = 0.05  # of the risk, kept for answers beyond the budget; it widens the bounds at the budget by 1%
CLAIMS = np.sin(np.linspace(0, np.pi / 2, 801)) ** 2  # closest near 0 and 1, where bounds are narrowest
MOST_CELLS = 500_000  # questions times claims played at once, which bounds the memory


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
    """Nothing out of nothing is no error."""
    return np.where(whole > 0, part / np.maximum(whole, TINY), 1.0)


def precision_ends(sample: Sample, merged: Flags, risk: float = RISK) -> Doubles:
    """After each number of answers, from none: the low end and the high end. `merged` is by stratum."""
    found, chance = sample.strata.size[merged].sum(), sample.chances[:, merged].sum(axis=1)
    played = merged[sample.stratum] & _could_draw(sample, merged)
    chances = sample.chances / np.maximum(chance, TINY)[:, None]
    turns = 1 + (sample.budget - np.arange(len(sample)) - 1) * chance
    ends = []
    for sign, certain in zip((1, -1), _certain(sample), strict=True):
        sides = [(side(sample, merged, sign, chances), np.ones_like(CLAIMS))]
        end = _last_refuted(sides, sign * found * CLAIMS, sign, played, turns, risk / 2)
        ends.append(sign * np.maximum(sign * end, sign * ratio(certain @ merged, found)))
    return np.column_stack(ends)


def recall_ends(sample: Sample, merged: Flags, risk: float = RISK) -> Doubles:
    """As `precision_ends`. Recall is at most r just if (1 - r) * right - r * missed is at most 0."""
    played = _could_draw(sample, np.ones_like(merged))
    turns = (sample.budget - np.arange(len(sample))).astype(np.float64)
    fewest, most = _certain(sample)
    ends = []
    for sign, right, missed in ((1, fewest @ merged, most @ ~merged), (-1, most @ merged, fewest @ ~merged)):
        sides = [
            (side(sample, merged, sign, sample.chances), 1 - CLAIMS),
            (side(sample, ~merged, -sign, sample.chances), CLAIMS),
        ]
        end = _last_refuted(sides, 0 * CLAIMS, sign, played, turns, risk / 2)
        ends.append(sign * np.maximum(sign * end, sign * ratio(right, right + missed)))
    return np.column_stack(ends)


def _certain(sample: Sample) -> tuple[Doubles, Doubles]:
    """By question and stratum: the fewest and the most matches that there can be."""
    known, yes = sample.tally(sample.same)
    return yes, yes + sample.strata.size - known


def _could_draw(sample: Sample, within: Flags) -> Flags:
    """By question. A draw from which some of the pairs were barred says nothing of them all."""
    return np.asarray(((sample.weights > 0) | (sample.unasked[:-1] == 0))[:, within].all(axis=1))


def _last_refuted(
    sides: list[tuple[Side, Doubles]],
    claimed: Doubles,
    sign: int,
    played: Flags,
    turns: Doubles,
    risk: float,
) -> Doubles:
    """Of the unbroken run of refuted claims from 0 up or, with a negative sign, from 1 down."""
    goal, parts = -np.log(risk * (1 - RESERVE)), []
    for at in np.array_split(np.arange(len(CLAIMS)), played.sum() * len(CLAIMS) // MOST_CELLS + 1):
        bets = game([(side.take(played), weight[at]) for side, weight in sides], claimed[at])
        won = aimed(bets, goal, turns[played]) >= goal
        parts.append(won | (patient(bets) >= -np.log(risk * RESERVE)))
    refuted, claims = np.logical_or.accumulate(np.hstack(parts), axis=0)[:, ::sign], CLAIMS[::sign]
    refuted[:, 0], refuted[:, -1] = True, False
    ends = np.append(claims[0], claims[refuted.argmin(axis=1) - 1])
    return np.asarray(ends[np.append(0, np.cumsum(played))])
