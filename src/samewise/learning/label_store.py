"""The answers in force: the log replayed for each pair, and placed on the project's present rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from samewise.clustering.constraints import Answer, Constraints
from samewise.errors import SamewiseError
from samewise.fields.schema import Schema
from samewise.learning.answer_log import ActionKind, AnswerLog, Entry, Identity, Verdict, reviewer
from samewise.learning.answer_log import Rows as Rows
from samewise.learning.identity import Identities
from samewise.tables.source import Source

MEANINGS = {Verdict.YES: True, Verdict.NO: False, Verdict.UNSURE: None}
VERDICTS = {same: verdict for verdict, same in MEANINGS.items()}
ENTITY_EDITS = (ActionKind.SPLIT, ActionKind.JOIN, ActionKind.CONFIRM)

Verdicts = Iterable[tuple[Rows, Verdict]]


class ImpliedAnswer(Answer):
    """One of the answers that spell out a split, a join or a confirmation. It binds, but does not teach.

    People correct the mistakes that they see and pass over the rest. A learner that was fitted to such
    answers would conclude that pairs like them are always wrong, and break entities that were right.
    """


class Status(StrEnum):
    SETTLED = "settled"
    WAITING = "waiting"  # for a second reviewer
    ESCALATED = "escalated"  # to a third, because the two disagree or one is unsure


class Vote(NamedTuple):
    entry: Entry
    is_stale: bool  # a record's values have changed since
    is_tie_break: bool = False  # a third reviewer's; it stays final if one of the first two undoes theirs


@dataclass
class Adjudication:
    """Where one pair stands."""

    settled: Vote | None = None
    opinions: dict[str, Vote] = field(default_factory=dict)  # by reviewer: votes that settle nothing yet

    @classmethod
    def of(cls, history: Iterable[Vote]) -> Self:
        case = cls()
        for said in history:
            case._hear(said)
        return case

    @property
    def status(self) -> Status:
        return (Status.SETTLED, Status.WAITING, Status.ESCALATED)[len(self._current)]

    @property
    def flagged(self) -> Entry | None:
        """The last answer that is in force or under way, if a record has changed since."""
        stale = [said for said in (self.settled, *self.opinions.values()) if said and said.is_stale]
        return stale[-1].entry if stale else None

    @property
    def in_force(self) -> Entry | None:
        """The answer that binds. Only a "no" outlasts changed values: a false merge is the worse mistake."""
        if self.settled is None or (self.settled.is_stale and self.settled.entry.verdict is not Verdict.NO):
            return None
        return self.settled.entry

    def has_heard(self, who: str) -> bool:
        """Whether this reviewer has a vote that waits for another's."""
        return who.casefold() in self._current

    def knows(self, verdict: Verdict, who: str) -> bool:
        """Whether this answer would change nothing."""
        if self.opinions:
            return self.has_heard(who) and self.opinions[who.casefold()].entry.verdict is verdict
        if self.settled is None:
            return verdict is Verdict.WITHDRAWN
        return not self.settled.is_stale and self.settled.entry.verdict is verdict

    def would_break_tie(self, said: Vote) -> bool:
        return len(self._others(said)) == 2

    def _others(self, said: Vote) -> dict[str, Vote]:
        """Return the open votes of other reviewers who saw the same values."""
        name = said.entry.who.casefold()
        return {
            who: each for who, each in self.opinions.items() if who != name and each.is_stale == said.is_stale
        }

    @property
    def _current(self) -> dict[str, Vote]:
        return {who: said for who, said in self.opinions.items() if not said.is_stale}

    def _hear(self, said: Vote) -> None:
        entry, name, others = said.entry, said.entry.who.casefold(), self._others(said)
        if entry.verdict is Verdict.WITHDRAWN:
            self.settled, self.opinions = None, {}
            return
        agreed = [each.entry.verdict for each in others.values()] == [entry.verdict]
        if entry.reviewers == 1 or said.is_tie_break:
            self.settled, self.opinions = said, {}
        elif agreed and entry.verdict is not Verdict.UNSURE:
            # Agreeing with a pair of someone's split does not turn it into an answer that teaches.
            [first] = (each.entry for each in others.values())
            kind = first.kind if first.kind in ENTITY_EDITS else entry.kind
            both = entry._replace(who=f"{first.who} and {entry.who}", kind=kind)
            self.settled, self.opinions = said._replace(entry=both), {}
        elif not others and self._repeats(said):
            self.opinions = {}
        else:
            self.opinions = others | {name: said}

    def _repeats(self, said: Vote) -> bool:
        if self.settled is None:
            return False
        return self.settled.entry.verdict is said.entry.verdict and self.settled.is_stale == said.is_stale


def teaching(answers: Iterable[Answer]) -> list[Answer]:
    """Return the answers that a learner is fitted to."""
    return [each for each in answers if each.same is not None and not isinstance(each, ImpliedAnswer)]


def _count(entries: Iterable[Entry]) -> int:
    return len({entry.action if entry.kind in ENTITY_EDITS else entry.number for entry in entries})


def unordered(left: int, right: int) -> Rows:
    return min(left, right), max(left, right)


def verdict_of(same: object) -> Verdict:
    if same is not None and not (isinstance(same, int | np.bool_ | np.integer) and same in (0, 1)):
        raise SamewiseError(f"an answer must be True, False or None, not {same!r}")
    return VERDICTS[None if same is None else bool(same)]


class LabelStore:
    """The log's meaning for one set of rows. Each call that lists answers first reads any new entries."""

    def __init__(self, log: AnswerLog, sources: Sequence[Source]) -> None:
        self.log = log
        self.identities = Identities(sources)
        self._start_afresh()

    def __len__(self) -> int:
        """Count the answers in force. A split, a join or a confirmation counts once."""
        return _count(entry for entry, _ in self._standing.values())

    def changes_since(self, number: int) -> int:
        """Count the answers given or undone after this entry. Any other change to the log counts as one."""
        if self.log.latest == number:
            return 0
        new = self.log.since(number)
        return 1 if new.is_whole else _count(new.entries)

    def standing(self, after: int = 0) -> list[Answer]:
        """Return the answers in force, oldest first: all, or those after this number in the log."""
        self._read_new()
        ordered = sorted(self._standing.values(), key=lambda each: each[0].number)
        return [answer for entry, answer in ordered if entry.number > after]

    def contradictions(self) -> list[list[Answer]]:
        """Return each "no" that a chain of "yes" answers contradicts, followed by that chain."""
        answers = self.standing()
        return [[answers[place] for place in places] for places in Constraints(answers).contradictions]

    def actions(self) -> dict[int, list[Entry]]:
        """Return the entries of each action that has not been undone, by its number, oldest first."""
        self._read_new()
        return dict(self._actions)

    def unfinished(self) -> dict[Rows, Adjudication]:
        """The pairs that wait for another reviewer, or whose records have changed."""
        self._read_new()
        return dict(self._unfinished)

    def orphans(self) -> list[Entry]:
        """The answers about a record that is no longer there."""
        self._read_new()
        return list(self._orphans.values())

    @property
    def gone(self) -> int:
        return len(self._orphans)

    def case(self, left: int, right: int) -> Adjudication:
        return self._cases.get(unordered(left, right)) or Adjudication()

    def case_of(self, entry: Entry) -> Adjudication:
        left, right = self.rows(entry)
        return Adjudication() if left is None or right is None else self.case(left, right)

    def verdict(self, left: int, right: int) -> Verdict:
        """Return the verdict in force, or WITHDRAWN if there is none."""
        entry = self.case(left, right).in_force
        return entry.verdict if entry else Verdict.WITHDRAWN

    def rows(self, entry: Entry) -> tuple[int | None, int | None]:
        return self._row_of.get(entry.left.identity), self._row_of.get(entry.right.identity)

    def record(
        self,
        verdicts: Verdicts,
        who: str | None,
        schema: Schema | None = None,
        kind: ActionKind = ActionKind.IMPORT,
    ) -> int:
        """Log those of the verdicts that change something, and count them."""
        self._read_new()
        name = reviewer(who)
        if new := [(rows, each) for rows, each in verdicts if not self.case(*rows).knows(each, name)]:
            self.append(new, name, schema, kind)
        return len(new)

    def append(self, verdicts: Verdicts, who: str, schema: Schema | None, kind: ActionKind) -> int:
        """Log all the verdicts, and return the number of their action."""
        pairs, said = zip(*verdicts, strict=True)
        left, right = (self.identities.seen(side, schema) for side in zip(*pairs, strict=True))
        action = self.log.append(zip(left, right, said, strict=True), who, kind)
        self._read_new()
        return action

    def undo(self, who: str, action: int | None = None) -> Entry | None:
        """Take back one of this reviewer's actions, by default their last, and return its first answer."""
        actions = self.actions()
        theirs = [number for number, made in actions.items() if made[0].who.casefold() == who.casefold()]
        if action is None:
            return self.cancel(theirs[-1], who) if theirs else None
        if action not in actions:
            raise SamewiseError(f"there is no action {action!r} to undo; it may have been undone already")
        if action not in theirs:
            raise SamewiseError(f"action {action} is {actions[action][0].who}'s, and only they can undo it")
        return self.cancel(action, who)

    def cancel(self, action: int, who: str) -> Entry:
        """Take back an action, whoever made it, and return its first answer."""
        entries = self._actions[action]
        self.log.append(((each.left, each.right, Verdict.UNDONE) for each in entries), who, undoing=action)
        self._read_new()
        return entries[0]

    def _start_afresh(self) -> None:
        self.read_up_to = 0  # a number in the log
        self._row_of: dict[Identity, int] = {}
        self._actions: dict[int, list[Entry]] = {}  # that have not been undone
        self._history: dict[frozenset[Identity], list[Vote]] = defaultdict(list)
        self._cases: dict[Rows, Adjudication] = {}
        self._standing: dict[Rows, tuple[Entry, Answer]] = {}
        self._unfinished: dict[Rows, Adjudication] = {}
        self._orphans: dict[frozenset[Identity], Entry] = {}

    def _read_new(self) -> None:
        new = self.log.since(self.read_up_to)
        if new.is_whole:
            self._start_afresh()
        pairs = [frozenset((entry.left.identity, entry.right.identity)) for entry in new.entries]
        self._row_of |= self.identities.rows({identity for pair in pairs for identity in pair})
        for pair, entry in zip(pairs, new.entries, strict=True):
            history = self._history[pair]
            if entry.verdict is Verdict.UNDONE:
                self._actions.pop(entry.action, None)
                history[:] = (said for said in history if said.entry.action != entry.action)
            else:
                self._actions.setdefault(entry.action, []).append(entry)
                vote = Vote(entry, self._is_stale(entry))
                history.append(vote._replace(is_tie_break=Adjudication.of(history).would_break_tie(vote)))
        for pair in dict.fromkeys(pairs):
            self._index(pair, Adjudication.of(self._history[pair]))
        self.read_up_to = new.latest

    def _is_stale(self, entry: Entry) -> bool:
        ends = zip(self.rows(entry), (entry.left, entry.right), strict=True)
        return any(row is None or self.identities.has_changed(row, seen) for row, seen in ends)

    def _index(self, pair: frozenset[Identity], case: Adjudication) -> None:
        """Put a pair's new adjudication in each index that it belongs in."""
        if not pair <= self._row_of.keys():
            self._orphans.pop(pair, None)
            if case.flagged:
                self._orphans[pair] = case.flagged
            return
        rows = unordered(*(self._row_of[identity] for identity in pair))
        self._cases[rows] = case
        self._standing.pop(rows, None)
        self._unfinished.pop(rows, None)
        if entry := case.in_force:
            left, right = self._row_of[entry.left.identity], self._row_of[entry.right.identity]
            answer_type = ImpliedAnswer if entry.kind in ENTITY_EDITS else Answer
            self._standing[rows] = entry, answer_type(left, right, MEANINGS[entry.verdict])
        if case.opinions or case.flagged:
            self._unfinished[rows] = case
