"""Where new questions come from: the active learner, the saved scores, or the review queue."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from threading import Thread
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.blocking.pairs import pack
from samewise.clustering.constraints import Answer, Constraints, sides
from samewise.clustering.policy import EVEN
from samewise.errors import whole_number
from samewise.fields.schema import Schema
from samewise.learning.label_store import LabelStore, Rows
from samewise.learning.named import checked_strategy
from samewise.pipeline.job import Job
from samewise.pipeline.results import decisions
from samewise.pipeline.results.run import Run

if TYPE_CHECKING:
    from samewise.pipeline.active_learning import ActiveLearner

DEFAULT_STRATEGY = "default"
PAIRS_TRIED = 2_000  # if the answers settle this many of the most doubtful, the learner must find a question

RowPairs = NDArray[np.integer]  # shape (n, 2)


@dataclass(frozen=True, eq=False)
class QuestionOptions:
    """How training questions are chosen."""

    strategy: Any = DEFAULT_STRATEGY  # a name or a Strategy
    seed: int = 0
    among: NDArray[np.int64] | None = None  # the only pairs of rows that may be asked about

    @classmethod
    def checked(cls, strategy: object, seed: int, among: NDArray[np.int64] | None) -> Self:
        """Check the caller's arguments now, since the learner would only do so after the first answer."""
        strategy = checked_strategy(DEFAULT_STRATEGY if strategy is None else strategy)
        pairs = None if among is None else among[among[:, 0] != among[:, 1]]
        return cls(strategy, whole_number("seed", seed), pairs)

    def same_as(self, other: "QuestionOptions") -> bool:
        if self.among is None or other.among is None:
            same_pairs = self.among is other.among
        else:
            same_pairs = np.array_equal(self.among, other.among)
        return same_pairs and (self.strategy, self.seed) == (other.strategy, other.seed)


class BackgroundLearner:
    """An ActiveLearner that is built on another thread, while the reviewer reads the first question."""

    def __init__(
        self, prepare: Callable[[], tuple[Schema, Job]], label_store: LabelStore, options: QuestionOptions
    ) -> None:
        self.options = options
        self._prepare = prepare
        self._label_store = label_store
        self._built: Future[tuple[Schema, ActiveLearner]] | None = None

    @property
    def is_started(self) -> bool:
        return self._built is not None

    @property
    def is_ready(self) -> bool:
        return self._built is not None and self._built.done()

    @property
    def schema(self) -> Schema:
        return self._wait()[0]

    def start(self) -> "Future[tuple[Schema, ActiveLearner]]":
        if self._built is None:
            self._built = Future()
            # A daemon thread, not an executor's: a program that no longer needs the learner may just end.
            Thread(target=self._build, args=[self._built], daemon=True).start()
        return self._built

    def active_learner(self) -> "ActiveLearner":
        """Wait for the learner, and return it with the answers that are now in force."""
        _, learner = self._wait()
        learner.set_answers(self._label_store.standing())
        return learner

    def _wait(self) -> "tuple[Schema, ActiveLearner]":
        built = self.start()
        if built.exception():
            self._built = None  # so that the next call tries again
        return built.result()

    def _build(self, built: "Future[tuple[Schema, ActiveLearner]]") -> None:
        try:
            schema, job = self._prepare()
            from samewise.pipeline.active_learning import ActiveLearner

            built.set_result((schema, ActiveLearner(job, **vars(self.options))))
        except BaseException as error:
            built.set_exception(error)


def most_doubtful(run: Run, answers: Sequence[Answer], skip: Collection[Rows]) -> Rows | None:
    """Return the saved pair nearest to even odds that the answers have neither touched nor implied."""
    resolution = run.resolution
    certainty = np.abs(resolution.pairs["score"].to_numpy() - EVEN)
    tried = np.argpartition(certainty, min(PAIRS_TRIED, len(certainty)) - 1)[:PAIRS_TRIED]
    pairs = resolution.pairs[tried].select("left", "right").to_numpy()
    entities = np.sort(resolution.entity[pairs], axis=1)  # ties are broken by content, not by row order
    pairs = pairs[np.lexsort((tried, *entities.T, certainty[tried]))]
    # An unsure or skipped pair is closed just as a "no" is.
    closed = [(left, right, bool(same)) for left, right, same in answers] + [(*rows, False) for rows in skip]
    are_copies = np.equal(*resolution.record[pairs].T)
    still_open = pairs[~are_copies & ~_are_implied(pairs, resolution.record, closed)]
    return next(((left, right) for left, right in still_open.tolist()), None)


class ReviewQueue:
    """The pairs that a run leaves for review, as questions: one for each two sure groups in doubt."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._group = decisions.sure_groups(run)
        self._pairs = decisions.review_pairs(run)

    def questions(self, label_store: LabelStore, skip: Collection[Rows] = ()) -> pl.DataFrame:
        """Return `left`, `right`, `score` and `settles` for the open questions, the most useful first.

        Answers that the run has not taken in yet count too, and so does all that they imply. No question
        is given between the two groups of a pair in `skip`. Where the best pair between two groups was
        answered "unsure", the next best takes its place, at the end of the queue.
        """
        unseen = label_store.standing(after=self.run.metadata.last_answer)
        closed = [*unseen, *((*rows, False) for rows in skip)]
        is_open = ~_are_implied(self._rows, self._group, closed)
        # Identical rows make the same question, so "unsure" about one of them is "unsure" about all. A pair
        # with any other answer is still here only if a rule overruled that, and asking again would not help.
        record, answers = self.run.resolution.record, label_store.standing()
        unsure = sides([(left, right) for left, right, same in answers if same is None])
        is_answered = np.isin(pack(*record[self._rows].T), pack(*(record[side] for side in unsure)))
        is_answered |= np.isin(pack(*self._rows.T), pack(*sides([answer[:2] for answer in answers])))
        return (
            self._pairs.with_columns(is_answered=is_answered)
            .filter(is_open)
            .sort(pl.col("is_answered").any().over("between"), maintain_order=True)
            .filter(~pl.col("is_answered"))
            .unique("between", keep="first", maintain_order=True)
            .select("left", "right", "score", "settles")
        )

    @cached_property
    def _rows(self) -> RowPairs:
        return self._pairs.select("left", "right").to_numpy()


def unsure_pairs(label_store: LabelStore) -> list[Rows]:
    """Return the pairs that were answered "unsure" and that no other answers have settled, oldest first."""
    answers = label_store.standing()
    pairs = np.array([answer[:2] for answer in answers if answer.same is None], np.int64).reshape(-1, 2)
    is_settled = np.logical_or(*Constraints(answers).implies(*pairs.T))
    return [(left, right) for left, right in pairs[~is_settled].tolist()]


def _are_implied(
    pairs: RowPairs, group: NDArray[np.integer], answers: Sequence[tuple[int, int, bool | None]]
) -> NDArray[np.bool_]:
    """Return, by pair, whether the answers settle it if the rows of each group are taken as one."""
    constraints = Constraints((int(group[left]), int(group[right]), same) for left, right, same in answers)
    left, right = group[pairs].T
    return np.asarray(np.logical_or(*constraints.implies(left, right)))
