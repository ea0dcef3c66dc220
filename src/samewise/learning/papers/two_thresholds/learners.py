"""The three scorers as learners. Their two thresholds become the scores at which review and match begin."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import logit

from samewise.clustering.policy import HIGH, LOW
from samewise.compiled import Flags, Floats, Ints
from samewise.fields.kinds import Kind
from samewise.learning.papers.classifier import FEWEST_OF_EACH, rarer_count
from samewise.learning.papers.features import similarities
from samewise.learning.papers.two_thresholds.additive import Deterministic, Probabilistic
from samewise.learning.papers.two_thresholds.fuzzy import Fuzzy
from samewise.learning.papers.two_thresholds.rules import Rule, parse_rules, read_rules, shipped_rules
from samewise.learning.papers.two_thresholds.swarm import ITERATIONS, PARTICLES, LabelledPairs, Scorer, tune
from samewise.learning.protocol import Pairs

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
        """Return the scorer's own scores, from 0 to 1."""
        return self.scorer.scores(self.weights, self.scorer.columns(features))

    def odds(self, features: Floats) -> Floats:
        """Return log-odds that keep the scorer's order and decisions. They are not calibrated."""
        band = self.match_from - self.review_from
        place = (self.scores(features).astype(np.float64) - self.review_from) / band
        low, high = logit(LOW), logit(HIGH)
        within = np.interp(place, (0, 1), (low + CLEARANCE, high - CLEARANCE))
        beyond = CLEARANCE + (high - low) * np.log1p(np.abs(place - place.clip(0, 1)))
        odds = np.select([place < 0, place > 1], [low - beyond, high + beyond], within)
        return np.asarray(odds, np.float32)


def thresholds(scores: Floats, labels: Flags) -> tuple[float, float]:
    """Return the narrowest review band that makes no error. Each end is halfway to the next score."""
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
        labelled = LabelledPairs(scorer.columns(features), labels.copy())
        position = scorer.baseline
        if self.iterations:
            position = tune(scorer, labelled, self.particles, self.iterations, self.seed)
        weights = scorer.weights_at(position, labelled)
        scores = scorer.scores(weights, labelled.columns)
        return TunedScorer(scorer, position, weights, *thresholds(scores, labels))


class DeterministicLearner(SwarmLearner):
    def scorer(self, features: Floats) -> Scorer:
        return Deterministic(features)


class ProbabilisticLearner(SwarmLearner):
    def scorer(self, features: Floats) -> Scorer:
        return Probabilistic(features)


@dataclass(frozen=True)
class FuzzyLearner(SwarmLearner):
    """The fuzzy scorer. Its features are similarities and field kinds, which survive an edit of the rules."""

    rules: list[Rule] | None = None  # if not given, those shipped for people or for things

    def features(self, pairs: Pairs) -> Floats:
        kinds = list(pairs.context.corpus.kinds)
        self._engine(kinds)  # rules that fit no field are refused before the first question
        numbers = np.array([KINDS.index(kind) for kind in kinds], np.float32)
        return np.hstack((similarities(pairs), np.tile(numbers, (pairs.evidence.size, 1))))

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
