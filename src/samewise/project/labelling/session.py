"""One sitting of questions and answers, whoever gives them."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Thread
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from samewise.clustering.constraints import Answer
from samewise.errors import whole_number
from samewise.fields.schema import Schema
from samewise.learning.answer_log import Rows, Verdict, reviewer
from samewise.learning.label_store import VERDICTS, Adjudication, LabelStore, Status, unordered, verdict_of
from samewise.learning.named import STRATEGIES
from samewise.pipeline.job import Job, Resolution
from samewise.pipeline.results.decisions import queued_rows
from samewise.pipeline.results.pair import Pair
from samewise.pipeline.results.run import Run
from samewise.tables.columns import unknown_name

if TYPE_CHECKING:
    from samewise.pipeline.active_learning import ActiveLearner

DEFAULT_STRATEGY = "default"


@dataclass(frozen=True, eq=False)
class Approach:
    """How questions are chosen."""

    strategy: Any = DEFAULT_STRATEGY  # a name or a Strategy
    seed: int = 0
    among: NDArray[np.int64] | None = None  # shape (n, 2)

    @classmethod
    def checked(cls, strategy: object, seed: int, among: NDArray[np.int64] | None) -> Self:
        """A mistake is found now, not after the first answer."""
        strategy = DEFAULT_STRATEGY if strategy is None else strategy
        if not hasattr(strategy, "choose") and str(strategy) not in STRATEGIES:
            raise unknown_name("there is no strategy", str(strategy), list(STRATEGIES))
        pairs = None if among is None else among[among[:, 0] != among[:, 1]]
        return cls(strategy, whole_number("seed", seed), pairs)

    def same_as(self, other: "Approach") -> bool:
        if self.among is None or other.among is None:
            same_pairs = self.among is other.among
        else:
            same_pairs = np.array_equal(self.among, other.among)
        return same_pairs and (self.strategy, self.seed) == (other.strategy, other.seed)


class BackgroundLearner:
    def __init__(
        self, prepare: Callable[[], tuple[Schema, Job]], label_store: LabelStore, approach: Approach
    ) -> None:
        self.approach = approach
        self._prepare = prepare
        self._ledger = label_store
        self._built: Future[tuple[Schema, ActiveLearner]] | None = None
        self._told: list[Answer] = []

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
            self._told, self._built = [], Future()
            # Not an executor's thread: a program that no longer needs the learner must be free to end.
            Thread(target=self._build, args=[self._built], daemon=True).start()
        return self._built

    def active_learner(self) -> "ActiveLearner":
        """Waits for it. What it then knows depends on the answers alone, never on how long it took."""
        _, active_learner = self._wait()
        standing = self._ledger.standing()
        agreed = _common_length(standing, self._told)
        built, self._built = self._built, None  # one that is interrupted halfway cannot be trusted
        for _ in self._told[agreed:]:
            active_learner.undo()
        for answer in standing[agreed:]:
            active_learner.tell(answer)
        self._built, self._told = built, standing
        return active_learner

    def ask(self, passing_over: Collection[Rows]) -> Rows | None:
        """The ActiveLearner's next question. It passes over a pair by taking it, for now, as "unsure"."""
        active_learner = self.active_learner()
        for rows in sorted(passing_over):
            self._told.append(Answer(*rows, None))
            active_learner.tell(self._told[-1])
        return active_learner.ask()

    def _wait(self) -> "tuple[Schema, ActiveLearner]":
        built = self.start()
        if built.exception():
            self._built = None
        return built.result()

    def _build(self, built: "Future[tuple[Schema, ActiveLearner]]") -> None:
        try:
            schema, job = self._prepare()
            from samewise.pipeline.active_learning import ActiveLearner

            how = self.approach
            active_learner = ActiveLearner(
                job, lambda _: None, strategy=how.strategy, seed=how.seed, among=how.among
            )
            built.set_result((schema, active_learner))
        except BaseException as error:
            built.set_exception(error)


def _common_length(one: list[Answer], other: list[Answer]) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


EVEN_ODDS = 0.5
PAIRS_TRIED = 2_000  # if the answers settle this many of the most doubtful, the engine must find a question


def most_doubtful(resolution: Resolution) -> NDArray[np.integer]:
    """Pairs of rows, in shape (n, 2)."""
    ones, others, scores = (resolution.pairs[name].to_numpy() for name in ("left", "right", "score"))
    certainty = np.abs(scores - EVEN_ODDS)
    tried = np.argpartition(certainty, min(PAIRS_TRIED, len(certainty)) - 1)[:PAIRS_TRIED]
    ends = np.column_stack([ones[tried], others[tried]])
    entities = np.sort(resolution.entity[ends], axis=1)  # break ties by content, not by row order
    return ends[np.lexsort((tried, *entities.T, certainty[tried]))]


def to_review(run: Run) -> NDArray[np.integer]:
    return queued_rows(run).select("left", "right").to_numpy()


def first_open(
    pairs: NDArray[np.integer], record: NDArray[np.int32], answers: Sequence[Answer], taken: Collection[Rows]
) -> Rows | None:
    """The first pair that the answers have neither touched nor implied, and that is not taken."""
    parents: dict[int, int] = {}

    def group(row: int) -> int:
        start = root = int(record[row])
        while root in parents:
            root = parents[root]
        if root != start:
            parents[start] = root
        return root

    for answer in answers:
        if answer.same and (left := group(answer.left)) != (right := group(answer.right)):
            parents[left] = right
    touched = (*(answer[:2] for answer in answers), *taken)
    closed = {unordered(group(left), group(right)) for left, right in touched}
    for one, other in pairs:
        if group(one) != group(other) and unordered(group(one), group(other)) not in closed:
            return int(one), int(other)
    return None


Supply = Callable[[Collection[Rows]], Rows | None]  # a new question, passing over some pairs


@dataclass(frozen=True)
class Desk:
    run: Run
    label_store: LabelStore
    who: str

    def take(self, supply: Supply, among: NDArray[np.int64] | None = None) -> Rows | None:
        """What others have left unfinished comes first. The pair is then kept from them for a while."""
        log = self.label_store.log
        while True:
            held = {rows for rows in log.held_from(self.who) if rows[1] < len(self.run.source_of_row)}
            cases = self.label_store.unfinished()
            mine = {rows: case for rows, case in cases.items() if not case.has_heard(self.who)}
            free = mine.keys() - held
            if among is not None and free:
                free &= {unordered(*rows) for rows in among.tolist()}
            if free:
                rows: Rows | None = min(free, key=lambda rows: (_urgency(mine[rows]), rows))
            else:
                rows = supply(held | cases.keys())
            if log.hold(rows, self.who):
                return rows

    def training(self, background_learner: BackgroundLearner, patient: bool) -> Supply:
        """While the engine loads, the saved scores give the first question or, unless patient, all."""

        def supply(taken: Collection[Rows]) -> Rows | None:
            rows, how = None, background_learner.approach
            is_early = not (background_learner.is_started if patient else background_learner.is_ready)
            if is_early and how.strategy == DEFAULT_STRATEGY and how.among is None:
                rows = self.from_list(most_doubtful(self.run.resolution))(taken)
                background_learner.start()
            return rows or background_learner.ask(taken)

        return supply

    def from_list(self, pairs: NDArray[np.integer]) -> Supply:
        return lambda taken: first_open(pairs, self.run.resolution.record, self.label_store.standing(), taken)

    def keep(self, rows: Rows) -> bool:
        """Hold a pair again, unless it has been dealt with since it was handed out."""
        case = self.label_store.unfinished().get(unordered(*rows))
        is_open = not case.has_heard(self.who) if case else self.label_store.case(*rows).settled is None
        return is_open and self.label_store.log.hold(rows, self.who)

    def give(self, verdicts: list[tuple[Rows, Verdict]]) -> Status:
        """Where the first of these pairs then stands."""
        self.label_store.say(verdicts, self.who, self.run.schema)
        return self.label_store.case(*verdicts[0][0]).status

    def undo(self) -> Pair | None:
        entry = self.label_store.undo(self.who)
        left, right = self.label_store.rows(entry) if entry else (None, None)
        if left is None or right is None:
            return None
        self.keep((left, right))
        return Pair.of(self.run, left, right)


def _urgency(case: Adjudication) -> tuple[bool, bool]:
    return not case.flagged, case.status is not Status.ESCALATED


Chain = tuple[Answer, ...]  # a "no", then the "yes" answers that contradict it


@dataclass(frozen=True)
class Question:
    pair: Pair
    earlier: Verdict = Verdict.WITHDRAWN  # in a contradiction, the answer that stands
    contradiction: Chain = ()  # why it is asked again, if it is
    remark: str = ""  # why else, if it is not a new question


@dataclass(frozen=True)
class Tally:
    yes: int
    no: int
    unsure: int
    stopped_helping: bool  # more answers are unlikely to change much
    nothing_left: bool  # the questions ran out before the budget did


class LabellingSession:
    def __init__(
        self,
        run: Run,
        label_store: LabelStore,
        background_learner: BackgroundLearner,
        budget: int,
        who: str | None,
        queue: NDArray[np.integer] | None = None,
    ) -> None:
        """Without a queue of pairs of rows, the coach chooses the questions."""
        self.run = run
        self.background_learner = background_learner
        self.budget = whole_number("budget", budget)
        self.stopped_helping = False
        self._ledger = label_store
        self._desk = Desk(run, label_store, reviewer(who))
        self._supply = (
            self._desk.training(background_learner, patient=True)
            if queue is None
            else self._desk.from_list(queue)
        )
        self._given: list[tuple[Question, Verdict]] = []
        self._actions: list[int] = []  # in the log, one for each of those
        self._nothing_left = False
        self._is_training = queue is None
        standing = label_store.standing()
        is_current = run.metadata.last_answer == label_store.read_up_to
        self._chains = _chains(run.resolution.contradictions if is_current else (), standing)

    @property
    def answered(self) -> int:
        """What counts against the budget. Settling a contradiction does not."""
        return sum(not question.contradiction for question, _ in self._given)

    @property
    def is_loading(self) -> bool:
        """Whether the next question has to wait for the engine."""
        return self._is_training and not self.background_learner.is_ready

    @property
    def tally(self) -> Tally:
        counts = Counter(verdict for _, verdict in self._given)
        yes, no, unsure = (counts[each] for each in (Verdict.YES, Verdict.NO, Verdict.UNSURE))
        return Tally(yes, no, unsure, self.stopped_helping, self._nothing_left)

    def ask(self) -> Question | None:
        """A new question, while the budget and the questions last."""
        if self.answered >= self.budget:
            return None
        was_started = self.background_learner.is_started
        rows = self._desk.take(self._supply, self.background_learner.approach.among)
        if was_started and self._is_training:
            self.stopped_helping = bool(self.background_learner.active_learner().stopped_helping)
        self._nothing_left = rows is None
        return Question(Pair.of(self.run, *rows), remark=_remark(self._ledger.case(*rows))) if rows else None

    def ask_again(self) -> Question | None:
        """An answer that is part of a contradiction, and has not had a second look in this sitting."""
        if not (question := self._disputed()) and self._given:
            from samewise.clustering.constraints import Constraints

            standing = self._ledger.standing()
            self._chains = _chains(Constraints(standing).contradictions, standing)
            question = self._disputed()
        return question

    def answer(self, question: Question, verdict: Verdict) -> None:
        """It is on the disk when this returns."""
        said = [(question.pair.rows, verdict)]
        self._actions.append(self._ledger.say(said, self._desk.who, self.run.schema))
        self._given.append((question, verdict))

    def undo(self) -> Question | None:
        """Take back this sitting's last answer, and return its question."""
        if not self._given:
            return None
        question, _ = self._given.pop()
        self._ledger.undo(self._desk.who, self._actions.pop())
        self._desk.keep(question.pair.rows)
        return question

    def close(self) -> None:
        """Let other reviewers have the question that was left unanswered."""
        self._ledger.log.hold(None, self._desk.who)

    def put_to(self, answer: Callable[[Pair], object]) -> None:
        while question := self.ask():
            self.answer(question, verdict_of(answer(question.pair)))

    def _disputed(self) -> Question | None:
        reviewed = {unordered(*each.pair.rows) for each, _ in self._given if each.contradiction}
        for chain in self._chains:
            if all(self._ledger.verdict(left, right) is VERDICTS[same] for left, right, same in chain):
                for left, right, same in chain:
                    if unordered(left, right) not in reviewed:
                        return Question(Pair.of(self.run, left, right), VERDICTS[same], chain)
        return None


def _chains(contradictions: Sequence[tuple[int, ...]], answers: Sequence[Answer]) -> list[Chain]:
    return [tuple(answers[place] for place in places) for places in contradictions]


def _remark(case: Adjudication) -> str:
    """It never tells what anyone said, so that the answers stay independent."""
    if case.status is Status.ESCALATED:
        return "Two reviewers could not settle this pair. Your answer settles it."
    return "A record has changed since this pair was answered." if case.flagged else ""
