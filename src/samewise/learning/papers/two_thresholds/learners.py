"""The three scorers as learners. Their two thresholds become the scores at which review and match begin."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
from scipy.special import logit

from samewise.clustering.thresholds import HIGH, LOW
from samewise.compiled import Flags, Floats, Ints
from samewise.fields.kinds import Kind
from samewise.learning.papers.classifier import FEWEST_OF_EACH, rarer_count
from samewise.learning.papers.two_thresholds.deterministic import Deterministic
from samewise.learning.papers.two_thresholds.fuzzy import Fuzzy
from samewise.learning.papers.two_thresholds.probabilistic import Probabilistic
from samewise.learning.papers.two_thresholds.rules import Rule, parse_rules, read_rules, shipped_rules
from samewise.learning.papers.two_thresholds.scorer import Answered, Scorer, similarities
from samewise.learning.papers.two_thresholds.swarm import ITERATIONS, PARTICLES, tune
from samewise.learning.protocol import Pairs, Turn

RANDOM_FIRST = 20  # the paper's 2,000 would take the whole of most budgets
EACH_SIDE = 25  # the paper's; with few answers a round is smaller, and adds at most half as many again


@dataclass(frozen=True)
class AroundThresholds:
    random_first: int = RANDOM_FIRST
    each_side: int = EACH_SIDE

    def choose(self, turn: Turn) -> Sequence[int]:
        """The four sides take turns, nearest first, so that a round that is cut short is still even."""
        askable, answered = np.flatnonzero(turn.askable), len(turn.answered)
        if answered < self.random_first:
            return [int(place) for place in turn.random.permutation(askable)[: self.random_first - answered]]
        by_score = askable[np.argsort(turn.odds[askable], kind="stable")]
        distinct, review, match = np.split(by_score, np.searchsorted(turn.odds[by_score], logit([LOW, HIGH])))
        count = min(self.each_side, max(answered // 8, 1))
        sides = (side[:count].tolist() for side in (review[::-1], review, match, distinct[::-1]))
        return [place for place in dict.fromkeys(chain(*zip_longest(*sides))) if place is not None]


CLEARANCE = 0.01  # log-odds kept clear on each side of a threshold, so that rounding changes no decision
ROUNDING = 1e-6  # scores that are closer than this may differ only by it
KINDS = list(Kind)


@dataclass(frozen=True)
class TunedScorer:
    scorer: Scorer
    position: Floats  # the tuned parameters; each scorer says what they are
    weights: Floats
    review_from: float  # on the scorer's own scale
    match_from: float

    def scores(self, features: Floats) -> Floats:
        """The scorer's own, from 0 to 1."""
        return self.scorer.scores(self.weights, self.scorer.columns(features))

    def odds(self, features: Floats) -> Floats:
        """They keep the scorer's order and its decisions, but are no calibrated chances."""
        place = (self.scores(features).astype(np.float64) - self.review_from) / (
            self.match_from - self.review_from
        )
        low, high = logit(LOW), logit(HIGH)
        within = np.interp(place, (0, 1), (low + CLEARANCE, high - CLEARANCE))
        beyond = CLEARANCE + (high - low) * np.log1p(np.abs(place - place.clip(0, 1)))
        return np.asarray(
            np.select([place < 0, place > 1], [low - beyond, high + beyond], within), np.float32
        )


def thresholds(scores: Floats, labels: Flags) -> tuple[float, float]:
    """The narrowest review with no error. Each threshold stands halfway to the nearest score beyond it."""
    low, high = float(scores[labels].min()), float(scores[~labels].max())
    if high < low - ROUNDING:  # no answer lies between them, so the middle half of the gap is for review
        return (3 * high + low) / 4, (high + 3 * low) / 4
    below = scores[scores < min(low, high)].max(initial=min(low, 0) - ROUNDING)
    above = scores[scores > max(low, high)].min(initial=max(high, 1) + ROUNDING)
    return (low + float(below)) / 2, (high + float(above)) / 2


@dataclass(frozen=True, kw_only=True)
class SwarmLearner(ABC):
    particles: int = PARTICLES
    iterations: int = ITERATIONS  # with 0, the parameters stay at their baseline and only the thresholds move
    seed: int = 0

    @abstractmethod
    def scorer(self, features: Floats) -> Scorer: ...

    def features(self, pairs: Pairs) -> Floats:
        return similarities(pairs)

    def feature_fields(self, pairs: Pairs) -> Ints:
        return np.arange(len(pairs.context.corpus.kinds), dtype=np.int32)

    def fit(self, features: Floats, labels: Flags, unlabelled: Floats) -> TunedScorer | None:
        if rarer_count(labels) < FEWEST_OF_EACH:
            return None
        scorer = self.scorer(features)
        answered = Answered(scorer.columns(features), labels.copy())
        position = scorer.baseline
        if self.iterations:
            position = tune(scorer, answered, self.particles, self.iterations, self.seed)
        weights = scorer.weights_at(position, answered)
        return TunedScorer(
            scorer, position, weights, *thresholds(scorer.scores(weights, answered.columns), labels)
        )


class DeterministicLearner(SwarmLearner):
    def scorer(self, features: Floats) -> Scorer:
        return Deterministic(features)


class ProbabilisticLearner(SwarmLearner):
    def scorer(self, features: Floats) -> Scorer:
        return Probabilistic(features)


@dataclass(frozen=True)
class FuzzyLearner(SwarmLearner):
    """Its features are the similarities and then the fields' kinds, so they outlast an edit of the rules."""

    rules: list[Rule] | None = None  # if not given, those shipped for people or for things

    def features(self, pairs: Pairs) -> Floats:
        kinds = list(pairs.context.corpus.kinds)
        self._engine(kinds)  # rules that fit no field are refused before the first question
        numbers = np.tile(
            np.array([KINDS.index(kind) for kind in kinds], np.float32), (pairs.evidence.size, 1)
        )
        return np.hstack((similarities(pairs), numbers))

    def feature_fields(self, pairs: Pairs) -> Ints:
        fields = super().feature_fields(pairs)
        return np.pad(fields, (0, len(fields)), constant_values=-1)

    def scorer(self, features: Floats) -> Scorer:
        return self._engine([KINDS[int(number)] for number in features[0, features.shape[1] // 2 :]])

    def _engine(self, kinds: list[Kind]) -> Fuzzy:
        shipped = "people" if Kind.GIVEN_NAME in kinds or Kind.FAMILY_NAME in kinds else "things"
        return Fuzzy(self.rules or parse_rules(shipped_rules(shipped)), kinds)


def fuzzy_from(path: str) -> FuzzyLearner:
    return FuzzyLearner(read_rules(Path(path)))
