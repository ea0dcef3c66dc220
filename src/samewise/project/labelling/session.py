"""One reviewer's questions and answers. The terminal, a function and the browser all use this session.

An answer goes from `LabellingSession.answer` straight to the label store or, in an audit, to the audit's
sample. The results take it in at their next update.
"""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from samewise.clustering.constraints import Answer
from samewise.errors import SamewiseError
from samewise.learning.answer_log import ActionKind, Verdict, reviewer
from samewise.learning.label_store import VERDICTS, Rows, Status, Vote, unordered, verdict_of
from samewise.pipeline.prepare import Progress
from samewise.pipeline.results.pair import Pair, placed
from samewise.pipeline.results.run import Run
from samewise.project.labelling.questions import (
    DEFAULT_STRATEGY,
    QuestionOptions,
    ReviewQueue,
    most_doubtful,
    unsure_pairs,
)
from samewise.project.state import ProjectState, silent
from samewise.tables.columns import unknown_name

if TYPE_CHECKING:
    from samewise.evaluation.audit.audit import Audit, Auditor

KINDS = ("train", "review", "unsure", "contradiction", "audit")
# By the reason for asking again. None tells what another reviewer said, so that answers stay independent.
REMARKS = {
    "": "",
    "contradiction": 'These answers cannot all be right. Until one changes, the "no" holds.',
    "escalated": "Two reviewers could not settle this pair. Your answer settles it.",
    "changed": "A record has changed since this pair was answered.",
    "unsure": 'This pair was answered "unsure" before.',
}


@dataclass(frozen=True)
class Question:
    pair: Pair
    reason: str = ""  # why it is asked again: a key of REMARKS
    # The answers that clash, as two `source:id` and a verdict: a "no", then the chain of "yes" against it.
    contradiction: tuple[tuple[str, str, Verdict], ...] = ()
    earlier: Verdict | None = None  # in a contradiction, the answer in force for this pair

    @property
    def remark(self) -> str:
        return REMARKS[self.reason]


@dataclass(frozen=True)
class Backlog:
    """What is left to do, as one reviewer sees it."""

    questions: int | None  # None in training, which has no fixed end
    unsure: int  # pairs that were answered "unsure"; a session of that kind offers them again
    waiting: int  # pairs that this reviewer has answered, and that wait for another
    needs_update: bool  # taking in the latest answers may put more pairs up for review


@dataclass(frozen=True)
class Tally:
    """The answers of one session."""

    yes: int
    no: int
    unsure: int
    stopped_helping: bool  # more answers are unlikely to change much
    nothing_left: bool  # the questions ran out before the budget did
    backlog: Backlog


class _Given(NamedTuple):
    question: Question
    verdict: Verdict
    action: int | None  # an audit's answer has none until the audit closes


class LabellingSession:
    """Questions of one kind for one reviewer. No other reviewer is given the pair that it has in hand.

    With `options`, training waits for the learner, so that the questions never depend on timing. Without,
    no question waits: they come from the saved scores until the learner has loaded.
    """

    def __init__(
        self,
        state: ProjectState,
        auditor: Callable[[], "Auditor"],
        kind: str,
        who: str | None,
        options: QuestionOptions | None = None,
        progress: Progress = silent,
    ) -> None:
        if kind not in KINDS:
            raise unknown_name("there is no kind of question", str(kind), KINDS)
        self.kind, self.who = kind, reviewer(who)
        self.stopped_helping = False
        self._state, self._auditor, self._progress = state, auditor, progress
        self._waits, self._options = options is not None, options or QuestionOptions()
        self._question: Question | None = None
        self._settled_when_asked: Vote | None = None
        self._given: list[_Given] = []
        self._ran_out = False
        self._queue: ReviewQueue | None = None

    @property
    def run(self) -> Run:
        return self._state.run

    @property
    def audit(self) -> "Audit":
        if (audit := self._auditor().in_progress()) is None:
            raise SamewiseError("no audit is open: it has been finished, or has not begun")
        return audit

    @property
    def answered(self) -> int:
        """How many answers this session has given, leaving out second looks at a contradiction."""
        return sum(not given.question.contradiction for given in self._given)

    @property
    def last_action(self) -> int | None:
        """The number by which this session's last answer can be undone."""
        return self._given[-1].action if self._given else None

    @property
    def is_loading(self) -> bool:
        """Whether the next question has to wait for the learner."""
        needs_learner = self.kind == "train" and not self._state.spills
        return needs_learner and not self._state.background_learner(self._options).is_ready

    @property
    def backlog(self) -> Backlog:
        self._state.reload()
        store, questions = self._state.label_store, None
        waiting = sum(case.has_heard(self.who) for case in store.unfinished().values())
        if self.kind == "audit":
            questions = self.audit.budget - self.audit.answered
        elif self.kind == "contradiction":
            questions = len(self._contradictions())
        elif self.kind != "train":
            new = self._listed(store.unfinished())
            questions = len(self._contradictions()) + len(self._unfinished()) + len(new)
        needs_update = self.kind == "review" and self._state.unseen_answers > 0
        return Backlog(questions, len(unsure_pairs(store)), waiting, needs_update)

    @property
    def tally(self) -> Tally:
        counts, backlog = Counter(given.verdict for given in self._given), self.backlog
        yes, no, unsure = (counts[each] for each in (Verdict.YES, Verdict.NO, Verdict.UNSURE))
        nothing_left = self._ran_out and not backlog.needs_update
        return Tally(yes, no, unsure, self.stopped_helping, nothing_left, backlog)

    def ask(self, new: bool = True) -> Question | None:
        """Return the question to answer, which stays the same until it is answered, or None if none is left.

        Contradictions come first, and with `new=False` nothing else is asked. When a review's queue runs
        out, the results are updated, since the answers may bring other pairs up for review.
        """
        self._state.reload()
        if self.kind == "audit":
            pair = self.audit.ask(self.who) if new else None
            self._question = Question(pair) if pair else None
        elif not self._can_keep_question():
            self._hand_out(self._first_contradiction() or (self._next() if new else None))
        self._ran_out = new and self._question is None
        return self._question

    def is_asking(self, pair: object) -> bool:
        """Whether a pair, or two `source:id`, is this session's open question."""
        return self._question is not None and pair in (self._question.pair, self._question.pair.references)

    def answer(self, pair: Pair | tuple[object, object], same: bool | None) -> Status:
        """Save an answer about a pair or two ids, and return where the pair then stands. None is "unsure"."""
        self._state.reload()
        store, verdict, action = self._state.label_store, verdict_of(same), None
        # A page sends back only the ids. The question's own pair also notices if its records have changed.
        asked = self._question if self.is_asking(pair) else None
        rows = placed(asked.pair if asked else pair, self.run)
        question = asked or self._question_about(rows)
        if self.kind == "audit":
            self.audit.answer(question.pair, same, self.who)
            status = Status.SETTLED if store.log.reviewers == 1 else Status.WAITING
        else:
            action = store.append([(rows, verdict)], self.who, self.run.schema, ActionKind.ANSWER)
            status = store.case(*rows).status
        self._given.append(_Given(question, verdict, action))
        if asked:
            self._question = None
        return status

    def undo(self, action: int | None = None) -> Pair | None:
        """Take back one of this reviewer's actions, by default this session's last answer.

        Its pair is returned, and becomes the next question. None means that there was nothing to undo.
        """
        self._state.reload()
        if self.kind == "audit":
            del self._given[-1:]
            return self.audit.undo(self.who)
        store = self._state.label_store
        actions = store.actions()
        self._given = [given for given in self._given if given.action in actions]
        action = self.last_action if action is None else action
        if action is None or not (entry := store.undo(self.who, action)):
            return None
        self._given = [given for given in self._given if given.action != action]
        left, right = store.rows(entry)
        if left is None or right is None:
            return None
        if entry.kind is ActionKind.ANSWER:
            self._hand_out(self._question_about((left, right)))
        return Pair.of(self.run, left, right)

    def answer_with(self, answer: Callable[[Pair], bool | None], budget: float) -> None:
        """Put at most `budget` questions to a function."""
        while len(self._given) < budget and (question := self.ask()):
            self.answer(question.pair, answer(question.pair))

    def close(self) -> None:
        """Let other reviewers have the question that was left unanswered."""
        self._state.label_store.log.hold(None, self.who)

    def _hand_out(self, question: Question | None) -> None:
        self._question = question
        if question:
            self._settled_when_asked = self._state.label_store.case(*question.pair.rows).settled

    def _can_keep_question(self) -> bool:
        """Reserve the open question again, unless it has been dealt with since it was handed out."""
        question, store = self._question, self._state.label_store
        if question is None or not question.pair.is_at_its_rows(self.run):
            return False
        rows = unordered(*question.pair.rows)
        if question.contradiction or any(unordered(*each[:2]) == rows for each, _ in self._contradictions()):
            return False  # it is found afresh, with the answers that clash now
        case = store.case(*rows)
        is_open = not case.has_heard(self.who) and case.settled == self._settled_when_asked
        return is_open and store.log.hold(rows, self.who)

    def _contradictions(self) -> list[tuple[Answer, list[Answer]]]:
        """Return, for each contradiction, an answer that this session has not looked at, and its chain."""
        if self.kind == "unsure" or self._options.among is not None:
            return []
        seen, found = self._looked_at("contradiction"), []
        for chain in self._state.label_store.contradictions():
            found += [(answer, chain) for answer in chain if unordered(*answer[:2]) not in seen][:1]
        return found

    def _first_contradiction(self) -> Question | None:
        for (left, right, same), chain in self._contradictions():
            shown = tuple((*Pair.of(self.run, a, b).references, VERDICTS[said]) for a, b, said in chain)
            return Question(Pair.of(self.run, left, right), "contradiction", shown, VERDICTS[same])
        return None

    def _looked_at(self, reason: str) -> set[Rows]:
        """Return the present rows of the pairs that this session asked again for a reason, unless undone."""
        store = self._state.label_store
        numbers = {given.action for given in self._given if given.question.reason == reason}
        pairs = (store.rows(entries[0]) for number, entries in store.actions().items() if number in numbers)
        return {unordered(left, right) for left, right in pairs if left is not None and right is not None}

    def _next(self) -> Question | None:
        """Reserve and return a pair that others have left unfinished, or else a new one."""
        while self.kind != "contradiction":
            store = self._state.label_store
            held = {rows for rows in store.log.held_from(self.who) if rows[1] < len(self.run.source_of_row)}
            rows = next((rows for rows in self._unfinished() if rows not in held), None)
            rows = rows or self._new_pair(held | store.unfinished().keys())
            if rows is None and self.kind == "review" and self._state.unseen_answers:
                before = self.run
                if self._state.current(self._progress) is not before:
                    continue
            if store.log.hold(rows, self.who):  # or else another reviewer was quicker
                return self._question_about(rows) if rows else None
        return None

    def _unfinished(self) -> list[Rows]:
        """Return the pairs that need this reviewer: the changed, then the escalated, then the waiting."""
        cases = {} if self.kind == "unsure" else self._state.label_store.unfinished()
        pairs = {rows for rows, case in cases.items() if not case.has_heard(self.who)}
        if pairs and self._options.among is not None:
            pairs &= {unordered(*rows) for rows in self._options.among.tolist()}
        return sorted(
            pairs,
            key=lambda rows: (not cases[rows].flagged, cases[rows].status is not Status.ESCALATED, rows),
        )

    def _new_pair(self, skip: Collection[Rows]) -> Rows | None:
        if self.kind != "train":
            return next(iter(self._listed(skip)), None)
        options = self._options
        is_plain = options.strategy == DEFAULT_STRATEGY and options.among is None
        if is_plain and self._state.spills:  # the learner would need the whole run in memory
            return most_doubtful(self.run, self._state.label_store.standing(), skip)
        background = self._state.background_learner(options)
        is_early = not (background.is_started if self._waits else background.is_ready)
        if is_early and is_plain:
            rows = most_doubtful(self.run, self._state.label_store.standing(), skip)
            background.start()
            if rows:
                return rows
        learner = background.active_learner()
        self.stopped_helping = self._waits and learner.stopped_helping  # it costs a second fit
        return learner.ask(skip)

    def _listed(self, skip: Collection[Rows]) -> list[Rows]:
        """Return the open questions of a review, or of a second look at the unsure pairs."""
        store = self._state.label_store
        if self.kind == "unsure":
            done = {*skip, *self._looked_at("unsure")}
            return [rows for rows in unsure_pairs(store) if unordered(*rows) not in done]
        if self._queue is None or self._queue.run is not self.run:
            self._queue = ReviewQueue(self.run)
        return self._queue.questions(store, skip).select("left", "right").rows()

    def _question_about(self, rows: Rows) -> Question:
        case, reason = self._state.label_store.case(*rows), ""
        if case.status is Status.ESCALATED:
            reason = "escalated"
        elif case.flagged:
            reason = "changed"
        elif case.settled and case.settled.entry.verdict is Verdict.UNSURE:
            reason = "unsure"
        return Question(Pair.of(self.run, *rows), reason)
