"""The answers that stand: what the log comes to for each pair, placed on the rows as they are now."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from samewise.clustering.constraints import Answer
from samewise.errors import SamewiseError
from samewise.fields.schema import Schema
from samewise.learning.answer_log import AnswerLog, Entry, Identity, Verdict, reviewer
from samewise.learning.answer_log import Rows as Rows
from samewise.learning.identity import Identities
from samewise.tables.source import Source


class Status(StrEnum):
    SETTLED = "settled"
    WAITING = "waiting"  # for a second reviewer
    ESCALATED = "escalated"  # to a third, because the two disagree or one is unsure


class Vote(NamedTuple):
    entry: Entry
    is_stale: bool  # a record's values have changed since


@dataclass
class Adjudication:
    settled: Vote | None = None
    opinions: dict[str, Vote] = field(default_factory=dict)  # that settle nothing yet, by reviewer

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
        """A "no" outlasts a change of values and a "yes" does not: a false merge is the worse mistake."""
        if self.settled is None or (self.settled.is_stale and self.settled.entry.verdict is not Verdict.NO):
            return None
        return self.settled.entry

    def has_heard(self, who: str) -> bool:
        return who.casefold() in self._current

    def knows(self, verdict: Verdict, who: str) -> bool:
        """Whether this answer would change nothing."""
        if self.opinions:
            return self.has_heard(who) and self.opinions[who.casefold()].entry.verdict is verdict
        if self.settled is None:
            return verdict is Verdict.WITHDRAWN
        return not self.settled.is_stale and self.settled.entry.verdict is verdict

    @property
    def _current(self) -> dict[str, Vote]:
        return {who: said for who, said in self.opinions.items() if not said.is_stale}

    def _hear(self, said: Vote) -> None:
        entry, name = said.entry, said.entry.who.casefold()
        if entry.verdict is Verdict.WITHDRAWN:
            self.settled, self.opinions = None, {}
            return
        others = {
            who: each for who, each in self.opinions.items() if who != name and each.is_stale == said.is_stale
        }
        agreed = [each.entry.verdict for each in others.values()] == [entry.verdict]
        if entry.reviewers == 1 or len(others) == 2:
            self.settled, self.opinions = said, {}
        elif agreed and entry.verdict is not Verdict.UNSURE:
            both = " and ".join(each.entry.who for each in (*others.values(), said))
            self.settled, self.opinions = said._replace(entry=entry._replace(who=both)), {}
        elif not others and self._repeats(said):
            self.opinions = {}
        else:
            self.opinions = others | {name: said}

    def _repeats(self, said: Vote) -> bool:
        settled = self.settled
        return settled is not None and (settled.entry.verdict, settled.is_stale) == (
            said.entry.verdict,
            said.is_stale,
        )


MEANINGS = {Verdict.YES: True, Verdict.NO: False, Verdict.UNSURE: None}
VERDICTS = {same: verdict for verdict, same in MEANINGS.items()}
Verdicts = Iterable[tuple[Rows, Verdict]]


def unordered(left: int, right: int) -> Rows:
    return min(left, right), max(left, right)


def verdict_of(same: object) -> Verdict:
    if same is not None and not (isinstance(same, int | np.bool_ | np.integer) and same in (0, 1)):
        raise SamewiseError(f"an answer must be True, False or None, not {same!r}")
    return VERDICTS[None if same is None else bool(same)]


class LabelStore:
    def __init__(self, log: AnswerLog, sources: Sequence[Source]) -> None:
        self.log = log
        self._identities = Identities(sources)
        self._start_afresh()

    def __len__(self) -> int:
        return len(self._standing)

    def standing(self) -> list[Answer]:
        """Oldest first, with whatever anyone has added to the log."""
        self._read_on()
        return [answer for _, answer in sorted(self._standing.values())]

    def unfinished(self) -> dict[Rows, Adjudication]:
        """The pairs that wait for another reviewer, or whose records have changed."""
        self._read_on()
        return dict(self._unfinished)

    def orphans(self) -> list[Entry]:
        """The answers about a record that is no longer there."""
        self._read_on()
        return list(self._orphans.values())

    @property
    def gone(self) -> int:
        return len(self._orphans)

    def case(self, left: int, right: int) -> Adjudication:
        return self._cases.get(unordered(left, right)) or Adjudication()

    def verdict(self, left: int, right: int) -> Verdict:
        """A pair that was never answered is as one withdrawn."""
        entry = self.case(left, right).in_force
        return entry.verdict if entry else Verdict.WITHDRAWN

    def rows(self, entry: Entry) -> tuple[int | None, int | None]:
        return self._row_of.get(entry.left.identity), self._row_of.get(entry.right.identity)

    def record(self, verdicts: Verdicts, who: str | None, schema: Schema | None = None) -> int:
        """Log those that change something, and count them."""
        self._read_on()
        name = reviewer(who)
        if news := [(rows, each) for rows, each in verdicts if not self.case(*rows).knows(each, name)]:
            self.say(news, name, schema)
        return len(news)

    def say(self, verdicts: Verdicts, who: str, schema: Schema | None) -> int:
        """Log them all as one action, and return its number."""
        pairs, said = zip(*verdicts, strict=True)
        left, right = (self._identities.seen(side, schema) for side in zip(*pairs, strict=True))
        action = self.log.append(zip(left, right, said, strict=True), who)
        self._read_on()
        return action

    def undo(self, who: str, action: int | None = None) -> Entry | None:
        """Take back an action, by default this reviewer's last, and return its first answer."""
        self._read_on()
        if action is None:
            theirs = (n for n, made in self._actions.items() if made[0].who.casefold() == who.casefold())
            action = max(theirs, default=0)
        if not (entries := self._actions.get(action)):
            return None
        self.log.append(((each.left, each.right, Verdict.UNDONE) for each in entries), who, action)
        self._read_on()
        return entries[0]

    def _start_afresh(self) -> None:
        self.read_up_to = 0  # a number in the log
        self._row_of: dict[Identity, int] = {}
        self._actions: dict[int, list[Entry]] = {}  # that have not been undone
        self._history: dict[frozenset[Identity], list[Vote]] = defaultdict(list)
        self._cases: dict[Rows, Adjudication] = {}
        self._standing: dict[Rows, tuple[int, Answer]] = {}
        self._unfinished: dict[Rows, Adjudication] = {}
        self._orphans: dict[frozenset[Identity], Entry] = {}

    def _read_on(self) -> None:
        news = self.log.since(self.read_up_to)
        if news.is_whole:
            self._start_afresh()
        pairs = [frozenset((entry.left.identity, entry.right.identity)) for entry in news.entries]
        self._row_of |= self._identities.rows({identity for pair in pairs for identity in pair})
        for pair, entry in zip(pairs, news.entries, strict=True):
            history = self._history[pair]
            if entry.verdict is Verdict.UNDONE:
                self._actions.pop(entry.action, None)
                history[:] = (said for said in history if said.entry.action != entry.action)
            else:
                self._actions.setdefault(entry.action, []).append(entry)
                history.append(Vote(entry, self._is_stale(entry)))
        for pair in dict.fromkeys(pairs):
            self._file(pair, Adjudication.of(self._history[pair]))
        self.read_up_to = news.latest

    def _is_stale(self, entry: Entry) -> bool:
        ends = zip(self.rows(entry), (entry.left, entry.right), strict=True)
        return any(row is None or self._identities.has_changed(row, seen) for row, seen in ends)

    def _file(self, pair: frozenset[Identity], case: Adjudication) -> None:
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
            self._standing[rows] = entry.number, Answer(left, right, MEANINGS[entry.verdict])
        if case.opinions or case.flagged:
            self._unfinished[rows] = case
