"""Any scikit-learn classifier as a learner."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from samewise.compiled import Doubles, Flags, Floats, Ints, Longs
from samewise.errors import SamewiseError
from samewise.learning.papers.string_features import STRING_FEATURES, FieldFeatures
from samewise.learning.protocol import Pairs

Sampling = Literal["up", "down"]

SEED = 0
FEWEST_OF_EACH = 2  # to learn from: with one, a single slip of the finger would define a class


def rarer_count(labels: Flags) -> int:
    return int(min(labels.sum(), (~labels).sum()))


def balanced(labels: Flags, sampling: Sampling | None) -> Longs:
    """The rows to fit on. "up" repeats the rarer answers at random, and "down" drops commoner ones."""
    rarer, commoner = sorted((np.flatnonzero(labels), np.flatnonzero(~labels)), key=len)
    if sampling is None or not len(rarer):
        return np.arange(len(labels))
    random = np.random.default_rng(SEED)
    if sampling == "up":
        rarer = np.concatenate((rarer, random.choice(rarer, len(commoner) - len(rarer))))
    else:
        commoner = random.choice(commoner, len(rarer), replace=False)
    return np.sort(np.concatenate((rarer, commoner)))


PLENTY_OF_EACH = 20  # below this, a classifier that refuses is taken to want more answers
LEAST_CHANCE = 1e-6  # trees and neighbours say 0 and 1, which have no log-odds
VERDICT_ODDS = 4.0  # for a classifier that says only yes or no
SCALES = (0.1, 20.0)  # bounds on the log-odds that one unit of margin is worth


@dataclass(frozen=True)
class FittedClassifier:
    classifier: Any
    scale: float = 1.0  # from margin to log-odds, if it gives no probabilities

    def odds(self, features: Floats) -> Floats:
        if not len(features):
            return np.empty(0, np.float32)
        rows = features.astype(np.float64)
        if hasattr(self.classifier, "predict_proba"):
            # Naive Bayes divides by zero when no feature varies.
            with np.errstate(divide="ignore", invalid="ignore"):
                return odds_of(np.nan_to_num(self.classifier.predict_proba(rows)[:, 1], nan=0.5))
        if hasattr(self.classifier, "decision_function"):
            odds = self.scale * self.classifier.decision_function(rows)
        else:
            odds = np.where(self.classifier.predict(rows), VERDICT_ODDS, -VERDICT_ODDS)
        return np.asarray(odds, np.float32)

    def feature_weights(self) -> Floats | None:
        """The classifier's own measure of each feature, if it has one."""
        if hasattr(self.classifier, "feature_importances_"):
            return np.asarray(self.classifier.feature_importances_, np.float32)
        if hasattr(self.classifier, "coef_"):
            return np.asarray(np.abs(self.classifier.coef_).ravel(), np.float32)
        if hasattr(self.classifier, "coefs_"):  # a network: the product of the weights, summed over all paths
            return np.asarray(np.abs(np.linalg.multi_dot(self.classifier.coefs_)).ravel(), np.float32)
        return None


@dataclass(frozen=True)
class ClassifierLearner:
    classifier: Any  # never fitted itself: each lesson has a copy
    feature_set: FieldFeatures = STRING_FEATURES
    sampling: Sampling | None = None

    def features(self, pairs: Pairs) -> Floats:
        return self.feature_set.of(pairs)

    def feature_fields(self, pairs: Pairs) -> Ints:
        return self.feature_set.fields(pairs)

    def fit(self, features: Floats, labels: Flags, unlabelled: Floats) -> FittedClassifier | None:
        rarer = rarer_count(labels)
        if rarer < FEWEST_OF_EACH:
            return None
        rows = balanced(labels, self.sampling)
        try:
            return fit_classifier(self.classifier, features[rows], labels[rows])
        except ValueError as error:
            if rarer < PLENTY_OF_EACH:
                return None
            name, reason = type(self.classifier).__name__, " ".join(str(error).split())
            raise SamewiseError(f"{name} could not learn from the answers: {reason}") from error


def odds_of(chance: Doubles) -> Floats:
    return np.asarray(logit(chance.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)), np.float32)


def fit_classifier(classifier: Any, features: Floats, labels: Flags) -> FittedClassifier:
    copy = clone(classifier)
    for name, value in copy.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: SEED})
    with warnings.catch_warnings():
        # It would appear between two questions, to someone who can do nothing about it.
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted_learner = FittedClassifier(copy.fit(features.astype(np.float64), labels.astype(np.int64)))
    if hasattr(copy, "predict_proba"):
        fitted_learner.odds(features[:1])  # nearest neighbours object to too few answers only when asked
        return fitted_learner
    return replace(fitted_learner, scale=_margin_scale(fitted_learner.odds(features), labels))


def _margin_scale(margins: Floats, labels: Flags) -> float:
    """Platt scaling with no intercept, which would move the boundary and so undo class weights."""
    yes, no = labels.sum(), (~labels).sum()
    target = np.where(labels, (yes + 1) / (yes + 2), 1 / (no + 2))

    def loss(scale: float) -> float:
        return float(np.sum(np.logaddexp(0, scale * margins) - target * scale * margins))

    return float(minimize_scalar(loss, bounds=SCALES).x)
