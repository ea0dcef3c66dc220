"""Any scikit-learn classifier as a learner, and the four in Table 2 of the person-duplicates paper."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from samewise.compiled import Doubles, Flags, Floats, Ints, Longs
from samewise.errors import SamewiseError
from samewise.learning.papers.features import PERSON_FEATURES, STRING_FEATURES, FieldFeatures
from samewise.learning.protocol import Pairs

Sampling = Literal["up", "down"]

SEED = 0
FEWEST_OF_EACH = 2  # labels of each class; with one, a single wrong answer would define the class
PLENTY_OF_EACH = 20  # below this, a classifier that refuses is taken to want more answers
LEAST_PROBABILITY = 1e-6  # trees and neighbours say 0 and 1, which have no log-odds
VERDICT_ODDS = 4.0  # for a classifier that says only yes or no
SCALES = (0.1, 20.0)  # bounds on the log-odds that one unit of margin is worth

HIDDEN_LAYERS = (32, 16, 8)  # the paper gives only their number
LEARNING_RATE = 0.01  # ten times Adam's usual: a few dozen answers make only one step an epoch
MANY_ANSWERS = 6000  # more than the paper had; 500 whole trees on 10,000 noisy answers take 20 seconds
ANSWERS_A_TREE = 2500  # drawn for each tree when there are that many


def rarer_count(labels: Flags) -> int:
    return int(min(labels.sum(), (~labels).sum()))


def balanced(labels: Flags, sampling: Sampling | None) -> Longs:
    """Return the rows to fit on. "up" repeats rows of the rarer class; "down" drops some of the other."""
    rarer, commoner = sorted((np.flatnonzero(labels), np.flatnonzero(~labels)), key=len)
    if sampling is None or not len(rarer):
        return np.arange(len(labels))
    random = np.random.default_rng(SEED)
    if sampling == "up":
        rarer = np.concatenate((rarer, random.choice(rarer, len(commoner) - len(rarer))))
    else:
        commoner = random.choice(commoner, len(rarer), replace=False)
    return np.sort(np.concatenate((rarer, commoner)))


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
        """Return the classifier's own importance of each feature, if it has one."""
        if hasattr(self.classifier, "feature_importances_"):
            return np.asarray(self.classifier.feature_importances_, np.float32)
        if hasattr(self.classifier, "coef_"):
            return np.asarray(np.abs(self.classifier.coef_).ravel(), np.float32)
        if hasattr(self.classifier, "coefs_"):  # a network: the product of the weights, summed over all paths
            return np.asarray(np.abs(np.linalg.multi_dot(self.classifier.coefs_)).ravel(), np.float32)
        return None


@dataclass(frozen=True)
class ClassifierLearner:
    classifier: Any  # a template: each fit works on a clone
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


def odds_of(probability: Doubles) -> Floats:
    return np.asarray(logit(probability.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)), np.float32)


def fit_classifier(classifier: Any, features: Floats, labels: Flags) -> FittedClassifier:
    """Fit a seeded clone of the classifier, and calibrate its margins if it gives no probabilities."""
    copy = clone(classifier)
    for name, value in copy.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: SEED})
    with warnings.catch_warnings():
        # The warning would appear between two questions, to someone who can do nothing about it.
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted = FittedClassifier(copy.fit(features.astype(np.float64), labels.astype(np.int64)))
    if hasattr(copy, "predict_proba"):
        fitted.odds(features[:1])  # nearest neighbours object to too few answers only when asked
        return fitted
    return replace(fitted, scale=_margin_scale(fitted.odds(features), labels))


def _margin_scale(margins: Floats, labels: Flags) -> float:
    """Fit Platt scaling. It has no intercept, which would move the boundary and undo class weights."""
    yes, no = labels.sum(), (~labels).sum()
    target = np.where(labels, (yes + 1) / (yes + 2), 1 / (no + 2))

    def loss(scale: float) -> float:
        return float(np.sum(np.logaddexp(0, scale * margins) - target * scale * margins))

    return float(minimize_scalar(loss, bounds=SCALES).x)


class _ForestLearner(ClassifierLearner):
    def fit(self, features: Floats, labels: Flags, unlabelled: Floats) -> FittedClassifier | None:
        drawn = ANSWERS_A_TREE if len(labels) > MANY_ANSWERS and self.sampling != "down" else None
        sized = replace(self, classifier=clone(self.classifier).set_params(max_samples=drawn))
        return ClassifierLearner.fit(sized, features, labels, unlabelled)


def logistic(sampling: Sampling | None = None) -> ClassifierLearner:
    elastic_net = LogisticRegression(l1_ratio=0.5, solver="saga", tol=1e-3, max_iter=1000, random_state=1001)
    if elastic_net.get_params().get("penalty") == "l2":  # before 1.8, scikit-learn would ignore l1_ratio
        elastic_net.set_params(penalty="elasticnet")
    return ClassifierLearner(elastic_net, PERSON_FEATURES, sampling)


def random_forest(sampling: Sampling | None = None) -> ClassifierLearner:
    forest = RandomForestClassifier(500, criterion="entropy", max_features="log2", random_state=1002)
    return _ForestLearner(forest, PERSON_FEATURES, sampling)


def weighted_svc(sampling: Sampling | None = None) -> ClassifierLearner:
    # The paper mixes the settings of SVC and LinearSVC. Only the second has its L1 penalty and squared hinge.
    svc = LinearSVC(penalty="l1", C=2, class_weight="balanced", tol=1e-3, max_iter=10_000, random_state=1002)
    return ClassifierLearner(svc, PERSON_FEATURES, sampling)


def neural_network(sampling: Sampling | None = None) -> ClassifierLearner:
    network = MLPClassifier(HIDDEN_LAYERS, learning_rate_init=LEARNING_RATE)
    return ClassifierLearner(network, PERSON_FEATURES, sampling)
