"""Classification metrics of log-odds against known labels."""

from typing import NamedTuple

import numpy as np
from sklearn import metrics

from samewise.compiled import Flags, Floats


class Metrics(NamedTuple):
    accuracy: float
    log_loss: float
    precision: float  # this and the next two are of the matches
    recall: float
    f1: float
    macro_f1: float  # the mean over matches and non-matches: about 0.5 for saying no to everything


def f1_score(guesses: Flags, labels: Flags) -> float:
    return float(metrics.f1_score(labels, guesses, zero_division=0))


def measure(odds: Floats, labels: Flags) -> Metrics:
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        labels, odds > 0, labels=[True, False], zero_division=0
    )
    loss = np.logaddexp(0, np.where(labels, -odds, odds)).mean()  # sklearn would clip confident mistakes
    accuracy = metrics.accuracy_score(labels, odds > 0)
    return Metrics(*map(float, (accuracy, loss, precision[0], recall[0], f1[0], f1.mean())))
