"""audits.sqlite: each audit's plan, the pairs drawn for it and their answers. It holds no record's values."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from samewise.learning.answer_log import HOLD_SECONDS, Database, Identity, Verdict
from samewise.tables.disk import AUDITS

TABLES = """
create table if not exists audits (
    number integer primary key, plan text not null, budget integer not null,
    is_open integer not null, at text not null
);
create table if not exists pairs (
    audit integer not null, stratum integer not null,
    left_source text, left_key text, right_source text, right_key text,
    question integer, weights text, budget integer,
    who text collate nocase, held_until real,
    verdict text, turn integer, seen text, is_logged integer not null default 0
);
create index if not exists questions on pairs (audit, question, stratum)"""
ENDS = "left_source, left_key, right_source, right_key"
# A question that one reviewer holds goes to another too once this many later ones are answered. Fewer would
# have slow reviewers' work repeated; more lets one who walked away leave a longer-lasting gap in the sample.
OVERTAKEN = 20


class SavedAudit(NamedTuple):
    number: int
    plan: dict[str, Any]
    budget: int
    is_open: bool
    when: str  # the time at which it was last opened or closed


class Draw(NamedTuple):
    """A pair that has been drawn as a question."""

    number: int
    left: Identity  # of nulls, if either record was removed
    right: Identity
    who: str  # who holds it, or answered it
    verdict: Verdict | None
    seen: str  # a hash of the two records as they were when answered
    is_logged: bool  # the answer has gone to the project's answer log


class AuditStore:
    def __init__(self, folder: Path | None) -> None:
        self._database = Database(folder, AUDITS, TABLES)

    def all(self) -> list[SavedAudit]:
        with self._database.transaction() as tables:
            return _saved(tables)

    def add(self, plan: dict[str, Any], budget: int, pairs: Iterable[tuple[int, Identity, Identity]]) -> int:
        """Save a new audit and return its number, or that of the open one if another process was quicker."""
        with self._database.transaction(writing=True) as tables:
            if row := tables.execute("select number from audits where is_open").fetchone():
                return int(row[0])
            values = [json.dumps(plan), budget, _now()]
            number = tables.execute("insert into audits values (null, ?, ?, 1, ?)", values).lastrowid or 0
            tables.executemany(
                f"insert into pairs (audit, stratum, {ENDS}) values (?, ?, ?, ?, ?, ?)",
                ((number, stratum, *left, *right) for stratum, left, right in pairs),
            )
            return number

    @contextmanager
    def transaction(self, number: int, writing: bool = False) -> Iterator["AuditTransaction"]:
        with self._database.transaction(writing) as tables:
            yield AuditTransaction(tables, number)

    def forget(self, identities: Iterable[Identity]) -> None:
        if not self._database.exists:
            return
        with self._database.transaction(writing=True) as tables:
            tables.execute("create temp table gone (source, key, primary key (source, key))")
            tables.executemany("insert or ignore into gone values (?, ?)", identities)
            tables.execute(
                f"update pairs set ({ENDS}, seen) = (null, null, null, null, null) "
                "where (left_source, left_key) in gone or (right_source, right_key) in gone"
            )
            tables.execute("drop table gone")
            tables.commit()
            tables.execute("vacuum")  # SQLite leaves old copies of rows in pages that it has rearranged


def forget(folder: Path | None, identities: Iterable[Identity]) -> None:
    """Erase these records' ids. Answers about them still count, or the sample would not be random."""
    AuditStore(folder).forget(identities)


class AuditTransaction:
    """Reads and writes one audit, within one transaction."""

    def __init__(self, tables: sqlite3.Connection, number: int) -> None:
        self._tables, self._number = tables, number

    @property
    def saved(self) -> SavedAudit:
        return next(each for each in _saved(self._tables) if each.number == self._number)

    def save(self, plan: dict[str, Any], budget: int, is_open: bool) -> None:
        query = "update audits set (plan, budget, is_open, at) = (?, ?, ?, ?) where number = ?"
        self._tables.execute(query, [json.dumps(plan), budget, is_open, _now(), self._number])

    def drawn(self) -> list[tuple[int, list[float], int, Verdict | None]]:
        """Return, by question, its stratum, the weights and the budget when it was drawn, and its answer."""
        rows = self._select("stratum, weights, budget, verdict", "1 order by question")
        weights = {text: json.loads(text) for text in {row[1] for row in rows}}
        return [
            (stratum, weights[text], budget, said and Verdict(said)) for stratum, text, budget, said in rows
        ]

    def counts(self) -> tuple[int, int]:
        """Count the questions drawn, and those answered."""
        [(drawn, answered)] = self._select("count(*), count(verdict)", "1")
        return drawn, answered

    def draw(self, strata: Sequence[int], weights: Sequence[float], budget: int) -> None:
        """Make the next pair of each of these strata a question."""
        self._tables.executemany(
            "update pairs set (question, weights, budget) = (?, ?, ?) where rowid = "
            "(select min(rowid) from pairs where audit = ? and question is null and stratum = ?)",
            (
                (question, json.dumps(weights), budget, self._number, stratum)
                for question, stratum in enumerate(strata, self.counts()[0])
            ),
        )

    def unanswered(self) -> list[Draw]:
        return self._questions("verdict is null order by question")

    def free_for(self, who: str) -> list[Draw]:
        """Return the unanswered questions that this reviewer may take, their own first."""
        condition = "verdict is null and (who is null or who = ? or held_until < ? or question <= ?)"
        overtaken = self.counts()[1] - OVERTAKEN
        return self._questions(
            f"{condition} order by who is not ?, question", who, time.time(), overtaken, who
        )

    def answers(self) -> list[Draw]:
        return self._questions("verdict is not null order by turn")

    def unlogged(self) -> list[Draw]:
        """Return the answers that have not reached the answer log, oldest first."""
        return self._questions("verdict is not null and not is_logged order by turn")

    def hold(self, question: int, who: str) -> None:
        self._update(question, who=who, held_until=time.time() + HOLD_SECONDS)

    def answer(self, question: int, verdict: Verdict | None, who: str | None, seen: str | None) -> None:
        [(turn,)] = self._select("coalesce(max(turn), 0) + 1", "1")
        self._update(question, verdict=verdict and verdict.value, who=who, seen=seen, turn=turn)

    def mark_logged(self, question: int) -> None:
        self._update(question, is_logged=1)

    def _questions(self, condition: str, *values: object) -> list[Draw]:
        rows = self._select(f"question, {ENDS}, who, verdict, seen, is_logged", condition, *values)
        return [Draw(r[0], r[1:3], r[3:5], r[5], r[6] and Verdict(r[6]), r[7], bool(r[8])) for r in rows]

    def _select(self, columns: str, condition: str, *values: object) -> list[Any]:
        query = f"select {columns} from pairs where audit = ? and question >= 0 and {condition}"
        return self._tables.execute(query, [self._number, *values]).fetchall()

    def _update(self, question: int, **cells: object) -> None:
        query = f"update pairs set {' = ?, '.join(cells)} = ? where audit = ? and question = ?"
        self._tables.execute(query, [*cells.values(), self._number, question])


def _saved(tables: sqlite3.Connection) -> list[SavedAudit]:
    rows = tables.execute("select * from audits order by number")
    return [SavedAudit(row[0], json.loads(row[1]), row[2], bool(row[3]), row[4]) for row in rows]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
