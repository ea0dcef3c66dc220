"""answers.sqlite: every answer ever given, in order. Only the removal of a record deletes any."""

import getpass
import json
import re
import sqlite3
import time
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from samewise.errors import SamewiseError
from samewise.tables.disk import ANSWERS, LOCK_WAIT_SECONDS, OWNER_ONLY_FILE

PRAGMAS = """
pragma secure_delete = on; pragma temp_store = memory;  -- what is forgotten stays nowhere
pragma synchronous = extra; pragma fullfsync = on;  -- with less, a power cut can undo the last commit
"""


class Database:
    """Without a folder, it lives as long as this object. `tables` may be run more than once."""

    def __init__(self, folder: Path | None, name: str, tables: str) -> None:
        self._path, self._tables = folder.absolute() / name if folder else None, tables
        self._kept: tuple[int | None, sqlite3.Connection] | None = None  # with its file's inode

    @property
    def exists(self) -> bool:
        return self._path is None or self._path.exists()

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            # Only if it is new: to close a file is to drop every lock that the process has on it.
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
        """Kept open, since every lookup reads it; but the file may be made, deleted or replaced meanwhile."""
        try:
            inode = self._path.stat().st_ino if self._path else None
        except (FileNotFoundError, NotADirectoryError):
            inode = None
        if self._kept is None or self._kept[0] != inode:
            place = self._path if self._path and inode is not None else ":memory:"  # reading makes no file
            connection = sqlite3.connect(place, timeout=LOCK_WAIT_SECONDS, check_same_thread=False)
            weakref.finalize(self, connection.close)
            connection.executescript(PRAGMAS)
            # Also on reading: a kill can come between the file and its tables.
            if not connection.execute("pragma user_version").fetchall()[0][0]:
                with connection:
                    connection.executescript(f"begin immediate; {self._tables}; pragma user_version = 1")
            self._kept = inode, connection
        return self._kept[1]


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
BEFORE_OCCURRENCE = "#"  # in the key of a row that has no id
KEY_OF_VALUES = re.compile(rf"([0-9a-f]{{32}}){BEFORE_OCCURRENCE}(\d+)")
HOLD_SECONDS = 600  # long enough to think; a reviewer who walks away keeps a pair from the others this long

Identity = tuple[str, str]  # a source, and a record's lasting key in it
Rows = tuple[int, int]


class Verdict(StrEnum):
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"
    WITHDRAWN = "withdrawn"  # the pair has no answer any more
    UNDONE = "undone"  # as if its action had never been


class Seen(NamedTuple):
    """A record as it was when an answer was given."""

    identity: Identity
    columns: tuple[str, ...]
    hash: str  # of its values in those columns


class Entry(NamedTuple):
    number: int
    action: int  # shared by the answers that were given in one go, and by their undoing
    left: Seen
    right: Seen
    verdict: Verdict
    reviewers: int  # how many people the project wanted for a pair at the time
    who: str
    when: str


class News(NamedTuple):
    entries: list[Entry]
    latest: int
    is_whole: bool  # what was read before no longer holds


class AnswerLog:
    """Without a folder, the log lives as long as this object."""

    def __init__(self, folder: Path | None) -> None:
        self._file = Database(folder, ANSWERS, TABLES)

    def append(self, answers: Iterable[tuple[Seen, Seen, Verdict]], who: str, action: int = 0) -> int:
        """All of them or none are on the disk when this returns. Returns their action, by default new."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with self._file.transaction(writing=True) as log:
            latest, _, reviewers = _state(log)
            action = action or latest + 1
            rows = [
                (number, action, *_cells(left), *_cells(right), verdict.value, reviewers, who, now)
                for number, (left, right, verdict) in enumerate(answers, latest + 1)
            ]
            log.executemany("insert into answers values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            log.execute("update state set latest = latest + ?", [len(rows)])
            log.execute("delete from holds where who = ?", [who.casefold()])
        return action

    def since(self, number: int) -> News:
        with self._file.transaction() as log:
            latest, forgotten_at, _ = _state(log)
            is_whole = not forgotten_at <= number <= latest  # the file may be deleted, to start afresh
            after = 0 if is_whole else number
            rows = log.execute("select * from answers where number > ? order by number", [after]).fetchall()
        return News([_entry(*row) for row in rows], latest, is_whole)

    @property
    def latest(self) -> int:
        """Grows with every change to the answers; 0 before the first."""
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
        """Keep one pair, or none, from other reviewers for a while. False if one of them was quicker."""
        with self._file.transaction(writing=True) as log:
            log.execute("delete from holds where who = ? or until < ?", [who.casefold(), time.time()])
            if rows is None:
                return True
            values = [who.casefold(), *sorted(rows), time.time() + HOLD_SECONDS]
            return log.execute("insert or ignore into holds values (?, ?, ?, ?)", values).rowcount == 1

    def held_from(self, who: str) -> set[Rows]:
        with self._file.transaction() as log:
            query = "select left_row, right_row from holds where who != ? and until >= ?"
            return set(log.execute(query, [who.casefold(), time.time()]))

    def forget(self, identities: Iterable[Identity]) -> None:
        """Leave no trace of these records in the file. Answers about them go too."""
        if not self._file.exists:
            return
        with self._file.transaction(writing=True) as log:
            if _delete(log, set(identities)):
                log.execute("update state set latest = latest + 1, forgotten_at = latest + 1")
            log.execute("delete from holds")
            log.commit()
            log.execute("vacuum")  # SQLite leaves old copies of rows in pages that it has rearranged


def reviewer(who: str | None) -> str:
    """The name that is given, or else the login name."""
    try:
        return " ".join(str(who or "").split()) or getpass.getuser()
    except (OSError, KeyError, ImportError):  # a container's user may have no name
        return "unknown"


def _state(log: sqlite3.Connection) -> tuple[int, int, int]:
    [(latest, forgotten_at, reviewers)] = log.execute("select * from state")
    return latest, forgotten_at, reviewers


def _cells(seen: Seen) -> tuple[str, ...]:
    return *seen.identity, json.dumps(seen.columns), seen.hash


def _entry(number: int, action: int, *cells: Any) -> Entry:
    left, right = (
        Seen((source, key), tuple(json.loads(columns)), digest)
        for source, key, columns, digest in (cells[:4], cells[4:8])
    )
    verdict, reviewers, who, when = cells[8:]
    return Entry(number, action, left, right, Verdict(verdict), reviewers, who, when)


def _delete(log: sqlite3.Connection, gone: set[Identity]) -> bool:
    """Identical rows with no id are told apart by their order, so those after a removed one move up."""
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
