"""answers.sqlite: an append-only log of every answer ever given.

Undoing appends too. Entries are deleted only when their record is removed from the project.
"""

import getpass
import json
import re
import sqlite3
import time
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from samewise.errors import SamewiseError
from samewise.tables.disk import ANSWERS, LOCK_WAIT_SECONDS, OWNER_ONLY_FILE

PRAGMAS = """
pragma secure_delete = on; pragma temp_store = memory;  -- so that deleted ids leave no trace
pragma synchronous = extra; pragma fullfsync = on;  -- with less, a power cut can undo the last commit
"""
TABLES = """
create table if not exists answers (
    number integer primary key,
    action integer not null,
    left_source text not null, left_key text not null, left_columns text not null,
    left_hash text not null,
    right_source text not null, right_key text not null, right_columns text not null,
    right_hash text not null,
    verdict text not null check (verdict in ('yes', 'no', 'unsure', 'withdrawn', 'undone')),
    reviewers integer not null,
    who text not null,
    at text not null
);
create table if not exists holds (
    who text primary key, left_row integer, right_row integer, until real, unique (left_row, right_row)
);
create table if not exists state (latest integer, forgotten_at integer, reviewers integer);
insert into state select 0, 0, 1 where not exists (select * from state)
"""
# These two are made by the first write to them, so that reading a file that lacks them never changes it.
ACTIONS_TABLE = "create table if not exists actions (action integer primary key, kind text not null)"
UPDATE_TABLE = "create table if not exists last_update (after integer, through integer, entities text)"

BEFORE_OCCURRENCE = "#"  # a row with no id is keyed by a hash, this sign, and its number among identical rows
KEY_OF_VALUES = re.compile(rf"([0-9a-f]{{32}}){BEFORE_OCCURRENCE}(\d+)")
HOLD_SECONDS = 600  # long enough to think; a reviewer who walks away keeps a pair from the others this long

Identity = tuple[str, str]  # a source, and a record's lasting key in it
Rows = tuple[int, int]


class Verdict(StrEnum):
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"
    WITHDRAWN = "withdrawn"  # the pair has no answer any more
    UNDONE = "undone"  # cancels the entries of the same action


class ActionKind(StrEnum):
    """What a reviewer did. An action is one or more answers, and is undone as a whole."""

    ANSWER = "answer"
    AUDIT = "audit"
    IMPORT = "import"
    SPLIT = "split"
    JOIN = "join"
    CONFIRM = "confirm"


class Seen(NamedTuple):
    """A record as it was when an answer was given."""

    identity: Identity
    columns: tuple[str, ...]
    hash: str  # of its values in those columns


class Entry(NamedTuple):
    """One row of the log."""

    number: int
    action: int  # the number of its action's first entry
    left: Seen
    right: Seen
    verdict: Verdict
    reviewers: int  # how many people the project wanted for a pair at the time
    who: str
    when: str
    kind: ActionKind


class NewEntries(NamedTuple):
    entries: list[Entry]
    latest: int
    is_whole: bool  # entries were deleted meanwhile, so these replace all that were read before


class SavedUpdate(NamedTuple):
    """Which entries an update of the results took in, and what else that changed."""

    after: int
    through: int
    entities: list[int]  # ids of the changed entities that those entries do not name


class Database:
    """An SQLite file in a project's folder or, without a folder, a database in memory.

    `tables` is the script that creates its tables. It must be safe to run more than once.
    """

    def __init__(self, folder: Path | None, name: str, tables: str) -> None:
        self._path, self._tables = folder.absolute() / name if folder else None, tables
        self._kept: tuple[int | None, sqlite3.Connection] | None = None  # with its file's inode

    @property
    def exists(self) -> bool:
        return self._path is None or self._path.exists()

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            # Touch only a new file: closing any handle to a file drops this process's locks on it.
            if writing and self._path and not self._path.exists():
                self._path.touch(mode=OWNER_ONLY_FILE)
            with self._connection() as connection:
                connection.execute("begin immediate" if writing else "begin")
                yield connection
        except (sqlite3.Error, OSError) as error:
            raise SamewiseError(
                f"cannot {'write to' if writing else 'read'} {self._path}: {error}"
            ) from error

    def _connection(self) -> sqlite3.Connection:
        """Return the open connection, or a new one if the file has been made, deleted or replaced."""
        try:
            inode = self._path.stat().st_ino if self._path else None
        except (FileNotFoundError, NotADirectoryError):
            inode = None
        if self._kept is None or self._kept[0] != inode:
            place = self._path if self._path and inode is not None else ":memory:"  # reading makes no file
            connection = sqlite3.connect(place, timeout=LOCK_WAIT_SECONDS, check_same_thread=False)
            weakref.finalize(self, connection.close)
            connection.executescript(PRAGMAS)
            # Readers check too, since a writer may have been killed before it created the tables.
            if not connection.execute("pragma user_version").fetchall()[0][0]:
                with connection:
                    connection.executescript(f"begin immediate; {self._tables}; pragma user_version = 1")
            self._kept = inode, connection
        return self._kept[1]


class AnswerLog:
    """The log, the number of reviewers that a pair needs, and which reviewer holds which pair."""

    def __init__(self, folder: Path | None) -> None:
        self._file = Database(folder, ANSWERS, TABLES)

    def append(
        self,
        answers: Iterable[tuple[Seen, Seen, Verdict]],
        who: str,
        kind: ActionKind = ActionKind.ANSWER,
        undoing: int | None = None,
    ) -> int:
        """Write these answers to the disk, all or none, and return the number of the last one's action.

        Answers to questions are an action each. Those of any other kind are one action together.
        """
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with self._file.transaction(writing=True) as log:
            latest, _, reviewers = _state(log)
            shared = undoing or (None if kind in (ActionKind.ANSWER, ActionKind.AUDIT) else latest + 1)
            rows = [
                (number, shared or number, *_cells(left), *_cells(right), verdict.value, reviewers, who, now)
                for number, (left, right, verdict) in enumerate(answers, latest + 1)
            ]
            log.executemany("insert into answers values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            log.execute(ACTIONS_TABLE)
            log.execute(
                "insert into actions select number, ? from answers where number > ? and number = action",
                [kind.value, latest],
            )
            log.execute("update state set latest = latest + ?", [len(rows)])
            log.execute("delete from holds where who = ?", [who.casefold()])
        return shared or latest + len(rows)

    def since(self, number: int) -> NewEntries:
        """Return the entries after this one. An action whose kind was not saved is told by its size."""
        with self._file.transaction() as log:
            latest, forgotten_at, _ = _state(log)
            is_whole = not forgotten_at <= number <= latest  # the file may be deleted, to start afresh
            after = 0 if is_whole else number
            rows = log.execute("select * from answers where number > ? order by number", [after]).fetchall()
            query = "select * from actions where action in (select action from answers where number > ?)"
            kinds = dict(log.execute(query, [after])) if _has_table(log, "actions") else {}
        for action, size in Counter(row[1] for row in rows).items():
            kinds.setdefault(action, ActionKind.ANSWER if size == 1 else ActionKind.IMPORT)
        entries = [_entry(kinds[row[1]], *row) for row in rows]
        return NewEntries(entries, latest, is_whole)

    @property
    def last_update(self) -> SavedUpdate | None:
        with self._file.transaction() as log:
            rows = log.execute("select * from last_update") if _has_table(log, "last_update") else ()
            return next((SavedUpdate(after, through, json.loads(ids)) for after, through, ids in rows), None)

    def save_update(self, after: int, through: int, entities: Sequence[int]) -> None:
        with self._file.transaction(writing=True) as log:
            log.execute(UPDATE_TABLE)
            log.execute("delete from last_update")
            log.execute("insert into last_update values (?, ?, ?)", [after, through, json.dumps(entities)])

    @property
    def latest(self) -> int:
        """A number that grows with every change to the answers. It is 0 before the first."""
        with self._file.transaction() as log:
            return _state(log)[0]

    @property
    def reviewers(self) -> int:
        with self._file.transaction() as log:
            return _state(log)[2]

    @reviewers.setter
    def reviewers(self, count: int) -> None:
        if count not in (1, 2):
            raise SamewiseError(f"reviewers must be 1 or 2, not {count!r}")
        with self._file.transaction(writing=True) as log:
            log.execute("update state set reviewers = ?", [int(count)])

    def hold(self, rows: Rows | None, who: str) -> bool:
        """Reserve a pair for this reviewer, or with None release theirs. Return False if another has it."""
        with self._file.transaction(writing=True) as log:
            log.execute("delete from holds where who = ? or until < ?", [who.casefold(), time.time()])
            if rows is None:
                return True
            values = [who.casefold(), *sorted(rows), time.time() + HOLD_SECONDS]
            return log.execute("insert or ignore into holds values (?, ?, ?, ?)", values).rowcount == 1

    def held_from(self, who: str) -> set[Rows]:
        """Return the pairs that other reviewers have reserved."""
        with self._file.transaction() as log:
            query = "select left_row, right_row from holds where who != ? and until >= ?"
            return set(log.execute(query, [who.casefold(), time.time()]))

    def forget(self, identities: Iterable[Identity]) -> None:
        """Delete every answer about these records, leaving no trace of them in the file."""
        if not self._file.exists:
            return
        with self._file.transaction(writing=True) as log:
            if _delete(log, set(identities)):
                log.execute("update state set latest = latest + 1, forgotten_at = latest + 1")
            log.execute("delete from holds")
            log.commit()
            log.execute("vacuum")  # SQLite leaves old copies of rows in pages that it has rearranged


def reviewer(who: str | None) -> str:
    """Return the name with its spacing tidied or, if none is given, the login name."""
    try:
        return " ".join(str(who or "").split()) or getpass.getuser()
    except (OSError, KeyError, ImportError):  # a container's user may have no name
        return "unknown"


def _state(log: sqlite3.Connection) -> tuple[int, int, int]:
    [(latest, forgotten_at, reviewers)] = log.execute("select * from state")
    return latest, forgotten_at, reviewers


def _has_table(log: sqlite3.Connection, name: str) -> bool:
    return bool(log.execute("select 1 from sqlite_master where name = ?", [name]).fetchall())


def _cells(seen: Seen) -> tuple[str, ...]:
    return *seen.identity, json.dumps(seen.columns), seen.hash


def _entry(kind: str, number: int, action: int, *cells: Any) -> Entry:
    left, right = (
        Seen((source, key), tuple(json.loads(columns)), digest)
        for source, key, columns, digest in (cells[:4], cells[4:8])
    )
    verdict, reviewers, who, when = cells[8:]
    return Entry(number, action, left, right, Verdict(verdict), reviewers, who, when, ActionKind(kind))


def _delete(log: sqlite3.Connection, gone: set[Identity]) -> bool:
    """Delete the entries about these records, and return whether the log changed.

    Identical rows with no id are keyed by their order, so the keys of those after a removed one move up.
    """
    occurrences = defaultdict(list)
    for source, key in gone:
        if numbered := KEY_OF_VALUES.fullmatch(key):
            occurrences[source, numbered[1]].append(int(numbered[2]))
    before = log.total_changes
    for side in ("left", "right"):
        for number, source, key in log.execute(
            f"select number, {side}_source, {side}_key from answers"
        ).fetchall():
            if (source, key) in gone:
                log.execute("delete from answers where number = ?", [number])
            elif (numbered := KEY_OF_VALUES.fullmatch(key)) and (source, numbered[1]) in occurrences:
                place = int(numbered[2])
                place -= sum(each < place for each in occurrences[source, numbered[1]])
                moved = f"{numbered[1]}{BEFORE_OCCURRENCE}{place}"
                log.execute(f"update answers set {side}_key = ? where number = ?", [moved, number])
    return log.total_changes > before
