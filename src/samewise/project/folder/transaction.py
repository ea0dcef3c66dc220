"""Lock a project folder, and change its files all at once.

New files are written to a staging folder inside it. One rename commits them, and they are then moved
into place; whoever opens the folder next finishes that move if it was cut short. Files that a change
does not name, such as the user's answers, are never touched.
"""

import json
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from samewise.errors import SamewiseError
from samewise.tables.disk import LOCK, LOCK_WAIT_SECONDS, OWNER_ONLY_FILE, STATE_PREFIX, flush

STAGING = ".staging"
COMMITTED = ".committed"
OBSOLETE = ".obsolete.json"
MOVE_WAIT_SECONDS = 0.01  # between looks at a move that is under way
IN_USE_SECONDS = 2  # Windows refuses to move or delete a file that a reader or a virus scanner has open
FLUSHED_BYTES = 2**20  # a larger file is a table of results, slow to flush and made again by a run
OWNER_ONLY_FOLDER = 0o700

T = TypeVar("T")


class BusyError(SamewiseError):
    """Another writer has the folder."""


def claim(folder: Path) -> None:
    """Make the folder if need be, and mark it as ours with the lock file."""
    folder.mkdir(mode=OWNER_ONLY_FOLDER, parents=True, exist_ok=True)
    if not (folder / LOCK).exists():
        with suppress(PermissionError):  # a mounted folder may be writable without being the user's own
            folder.chmod(OWNER_ONLY_FOLDER)
        (folder / LOCK).touch(mode=OWNER_ONLY_FILE)


@contextmanager
def changing(folder: Path) -> Iterator["Change"]:
    """Commit what the block stages. If it fails, leave the folder as it was, or absent if it was."""
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        with locked(folder):
            change = Change(folder / STAGING)
            try:
                yield change
                change.commit()
            finally:
                shutil.rmtree(change.staging, ignore_errors=True)
            _move_into_place(folder)
            for path in created:
                flush(path.parent)
    except OSError as error:
        raise _unwritable(folder, error) from error
    finally:
        with suppress(OSError):
            if [path.name for path in folder.iterdir()] == [LOCK]:
                (folder / LOCK).unlink()
        for path in created:
            with suppress(OSError):  # it is not empty
                path.rmdir()


class Change:
    """New files, which the caller writes into `staging`, and old ones that go when those are in place."""

    def __init__(self, staging: Path) -> None:
        self.staging = staging
        self._obsolete: list[str] = []
        shutil.rmtree(staging, ignore_errors=True)  # left by a writer that was killed
        staging.mkdir(mode=OWNER_ONLY_FOLDER)

    def remove(self, names: Iterable[str]) -> None:
        """Name files or subfolders of the folder, or files within a state's subfolder."""
        self._obsolete += names

    def commit(self) -> None:
        (self.staging / OBSOLETE).write_text(json.dumps(self._obsolete), encoding="utf-8")
        for path in self.staging.rglob("*"):
            path.chmod(OWNER_ONLY_FOLDER if path.is_dir() else OWNER_ONLY_FILE)
        # The files in a subfolder are flushed by their writer, which knows which of them matter.
        for path in (*self.staging.iterdir(), self.staging):
            if path.is_dir() or path.stat().st_size <= FLUSHED_BYTES:
                flush(path)
        _once_free(partial(self.staging.rename, self.staging.with_name(COMMITTED)))


def recover(folder: Path) -> None:
    """Finish a change that was committed but not wholly moved into place, or wait until its writer has."""
    # Waiting for the lock itself would be wrong, since its next holder may keep it for a whole run.
    patience = time.monotonic() + LOCK_WAIT_SECONDS
    while (folder / COMMITTED).exists() and (folder / LOCK).exists():
        try:
            with locked(folder, wait=MOVE_WAIT_SECONDS):
                return
        except BusyError:
            if time.monotonic() > patience:
                raise


def undisturbed(marker: Path, read: Callable[[], T]) -> T:
    """Call `read` until no change is committed meanwhile. Every change must alter the marker file."""

    def version() -> bytes | None:
        recover(marker.parent)
        try:
            return marker.read_bytes()
        except OSError:
            return None  # `read` raises the right error

    while True:
        before = version()
        recover(marker.parent)  # the marker may be ahead of the rest
        try:
            found = read()
        except SamewiseError:
            if version() == before:
                raise
        else:
            if version() == before:
                return found


def _move_into_place(folder: Path) -> None:
    committed = folder / COMMITTED
    if not committed.exists():
        return
    if (committed / OBSOLETE).exists():
        obsolete = json.loads((committed / OBSOLETE).read_text(encoding="utf-8"))
        flush(folder)  # the commit, before anything of the old state goes
        # Folders go first, so that no file in place ever names one that is not.
        for path in sorted(committed.iterdir(), key=Path.is_file):
            if path.name != OBSOLETE:
                _finish(partial(path.replace, folder / path.name), folder / path.name)
        flush(folder)  # the new files' names
        places = {folder, *folder.glob(f"{STATE_PREFIX}*")}  # so that a damaged list can name nothing else
        old = [
            path
            for name in obsolete
            if (path := folder / name).parent in places and path.name != ".." and path.exists()
        ]
        for path in old:
            _finish(partial(shutil.rmtree if path.is_dir() else Path.unlink, path), path)
    shutil.rmtree(committed)


def _finish(step: Callable[[], object], path: Path) -> None:
    try:
        _once_free(step)
    except PermissionError as error:
        raise SamewiseError(
            f"cannot replace {path}: {error.strerror}; if a program has it open, close it there. "
            "The new results are saved, and the next command puts them in place"
        ) from error


def _once_free(step: Callable[[], object]) -> None:
    """Retry a step for as long as another program may briefly hold its file."""
    patience = time.monotonic() + IN_USE_SECONDS
    while time.monotonic() < patience:
        with suppress(PermissionError):
            step()
            return
        time.sleep(MOVE_WAIT_SECONDS)
    step()


@contextmanager
def locked(folder: Path, wait: float | None = None) -> Iterator[None]:
    """Keep other writers out, from reading a state to committing the next. A thread may nest these."""
    try:
        claim(folder)
        lock = FileLock(
            folder.resolve() / LOCK,
            mode=OWNER_ONLY_FILE,
            is_singleton=True,
            preserve_lock_file=True,
            fallback_to_soft=False,
        )
        held = lock.acquire(LOCK_WAIT_SECONDS if wait is None else wait, MOVE_WAIT_SECONDS)
    except Timeout as error:
        raise BusyError(f"another Samewise is writing to {folder}; wait for it to end") from error
    except OSError as error:
        raise _unwritable(folder, error) from error
    with held:
        try:
            _move_into_place(folder)
        except OSError as error:
            raise _unwritable(folder, error) from error
        yield


def _unwritable(folder: Path, error: OSError) -> SamewiseError:
    return SamewiseError(f"cannot write to {folder}: {error.strerror or error}")
