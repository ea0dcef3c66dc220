"""Writing a file, having it kept through a power cut, and telling afterwards whether it was."""

import errno
import os
import sys
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from samewise.errors import SamewiseError
from samewise.tables.places import check_is_no_url

LOCK_WAIT_SECONDS = 30  # outlasts another process's run on a large table, without seeming to hang for good


OWNER_ONLY_FILE = 0o600


# Of a file, at each end. A crash or a broken copy spoils the end, and all of a large file is slow to read.
FINGERPRINT_BYTES = 32_768
CANNOT_FLUSH = (errno.EINVAL, errno.ENOTSUP)  # some network disks

# The names of a project folder's own files, which no export may overwrite.
MANIFEST = "project.json"
FORMAT_KEY = "samewise_format"
SETTINGS = "settings.toml"
ANSWERS = "answers.sqlite"
AUDITS = "audits.sqlite"
LOCK = ".samewise-lock"  # also marks the folder as ours before its first run is complete
STATE_PREFIX = "state-"
RESULT_FILES = ("entities", "pairs", "changes", "joined", "unmatched_left", "unmatched_right")
PROJECT_FILES = (MANIFEST, SETTINGS, ANSWERS, AUDITS, LOCK, *(f"{name}.csv" for name in RESULT_FILES))


def write_to(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """polars takes no path that is not UTF-8."""
    with path.open("wb") as file:
        write(file)


def flush(path: Path) -> None:
    """A file's content, or a folder's names."""
    if sys.platform == "win32" and path.is_dir():
        return  # it cannot be opened there
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin" and path.is_dir():
            import fcntl

            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # fsync leaves the files in the drive's own cache
    except OSError as error:
        if error.errno not in CANNOT_FLUSH:
            raise
    finally:
        os.close(descriptor)


def fingerprint(path: Path) -> str:
    """Its size, and a checksum of its two ends."""
    with path.open("rb") as file:
        start, size = file.read(FINGERPRINT_BYTES), file.seek(0, os.SEEK_END)
        file.seek(max(len(start), size - FINGERPRINT_BYTES))
        return f"{size}:{zlib.crc32(start + file.read()):08x}"


def check_is_spare(path: Path, folder: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse a file to write that is read too, or that belongs to this project or to any other."""
    check_is_no_url(path)
    target = Path(os.path.realpath(path))
    if any(_is_same(target, each) for each in inputs if each):
        raise SamewiseError(f"{path} is an input and would be overwritten; name another")
    projects = [each for each in (folder, target.parent) if each and _is_project(each)]
    is_in_a_state = target.parent.name.startswith(STATE_PREFIX) and _is_project(target.parent.parent)
    if is_in_a_state or any(
        _is_same(target, project / name) for project in projects for name in PROJECT_FILES
    ):
        raise SamewiseError(f"{path} is one of a project's own files and would be overwritten; name another")


def _is_project(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / LOCK).exists() or FORMAT_KEY.encode() in (folder / MANIFEST).read_bytes()
    return False


def _is_same(path: Path, other: Path) -> bool:
    """Many disks are blind to case, so names alone cannot tell."""
    try:
        return path.samefile(other)
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)
