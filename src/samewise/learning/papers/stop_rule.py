"""The active-learning paper's stop rule. It needs a labelled validation set, which most users do not have."""

from dataclasses import dataclass, field
from typing import NamedTuple

from samewise.compiled import Flags, Floats
from samewise.learning.papers.committee import FittedCommittee
from samewise.learning.papers.metrics import f1_score
from samewise.learning.protocol import FittedLearner

PATIENCE = 5  # rounds without a gain; the paper gives no number, and fewer stop on a plateau
MOST_ROUNDS = 20  # after the seed pool


class Best(NamedTuple):
    fitted_learner: FittedLearner
    f1: float  # on the validation set
    answers: int  # that it was fitted on
    round: int  # 0 is the seed pool


@dataclass
class ValidationStop:
    """Keeps the best learner on a validation set, and says when to stop. Committee members compete singly."""

    features: Floats
    labels: Flags
    floor: float = 0.0  # a baseline's F1: below it, only the limit on rounds stops the questions
    patience: int = PATIENCE
    most_rounds: int = MOST_ROUNDS
    best: Best | None = field(default=None, init=False)
    history: list[float] = field(default_factory=list, init=False)  # each round's F1

    def observe(self, fitted_learner: FittedLearner | None, answers: int) -> None:
        contenders = (
            list(fitted_learner.members.values())
            if isinstance(fitted_learner, FittedCommittee)
            else [fitted_learner]
        )
        scored = [(f1_score(each.odds(self.features) > 0, self.labels), each) for each in contenders if each]
        f1, winner = max(scored, key=lambda each: each[0], default=(0.0, None))
        if winner is not None and (self.best is None or f1 > self.best.f1):
            self.best = Best(winner, f1, answers, len(self.history))
        self.history.append(f1)

    @property
    def done(self) -> bool:
        latest = len(self.history) - 1
        if latest >= self.most_rounds:
            return True
        if self.best is None or self.best.f1 < self.floor:
            return False
        return self.best.f1 == 1 or latest - self.best.round >= self.patience
