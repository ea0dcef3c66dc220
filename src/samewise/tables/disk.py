"""Files that must last: flushed to the disk, verified by checksum, and safe from our own exports.

A stored table or set of arrays is a base file and any patches, so that a small change writes little.
"""

import errno
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, cast

import numpy as np
import polars as pl
import zstandard
from msgspec import Struct
from numpy.lib import format as npy
from numpy.typing import NDArray

from samewise.errors import SamewiseError
from samewise.tables.arrays import is_start_of
from samewise.tables.columns import column, distinct_names
from samewise.tables.places import check_is_no_url
from samewise.tables.spooling import PIECE_ROWS, is_large, spooled

LOCK_WAIT_SECONDS = 30  # outlasts another process's run on a large table, without seeming to hang for good
OWNER_ONLY_FILE = 0o600
CANNOT_FLUSH = (errno.EINVAL, errno.ENOTSUP)  # what some network disks answer
COMPRESSION_LEVEL = -1  # of Zstandard; level 1 makes the files a fifth smaller, and takes half as long again
MOST_PATCHED = 0.25  # when a greater share of the rows or elements has changed, a patch saves too little
PARQUET_RATIO = 3  # about how much larger a table is as text
CHUNK_BYTES = 2**22

# The names of a project folder's own files, which no export may overwrite.
MANIFEST = "project.json"
FORMAT_KEY = "samewise_format"
SETTINGS = "settings.toml"
ANSWERS = "answers.sqlite"
AUDITS = "audits.sqlite"
LOCK = ".samewise-lock"  # also marks the folder as ours before its first run is complete
STATE_PREFIX = "state-"
DRAFT_PREFIX = ".samewise-"  # of the subfolder in which an export is written until it is complete
RESULT_FILES = ("entities", "pairs", "changes", "joined", "unmatched_left", "unmatched_right")
PROJECT_FILES = (MANIFEST, SETTINGS, ANSWERS, AUDITS, LOCK, *(f"{name}.csv" for name in RESULT_FILES))

Arrays: TypeAlias = Mapping[str, NDArray[Any]]
Content: TypeAlias = pl.DataFrame | Arrays | bytes  # stored as Parquet, as compressed .npy arrays, or as JSON


class DamagedError(SamewiseError):
    """A stored file is missing, or is not as it was written."""


class Part(Struct, frozen=True):
    """One stored file. The names of these attributes are part of the folder's format."""

    path: str  # relative to the project folder
    size: int
    crc32: int


def write_to(path: Path, write: Callable[[BinaryIO], object], about: int) -> None:
    """Write a file of about this many bytes, by calling `write` with it open.

    Unless the space is reserved, ext4 stops to put it all on the disk when it is renamed over another file.
    """
    with path.open("wb") as file:
        with suppress(AttributeError, OSError):  # only the speed depends on it
            os.posix_fallocate(file.fileno(), 0, about)
        write(file)
        file.truncate()


def flush(path: Path) -> None:
    """Make a file's content, or the names in a folder, survive a power cut."""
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


def part_of(folder: Path, path: str) -> Part:
    """Measure a file as it is now."""
    crc32 = 0
    with (folder / path).open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            crc32 = zlib.crc32(chunk, crc32)
        return Part(path, file.tell(), crc32)


def store(content: Content, folder: Path, stem: str) -> Part:
    """Write a new file, with the suffix that suits the content."""
    suffix = (
        "json" if isinstance(content, bytes) else "parquet" if isinstance(content, pl.DataFrame) else "zst"
    )
    with (folder / f"{stem}.{suffix}").open("wb") as file:
        if isinstance(content, bytes):
            file.write(content)
        elif isinstance(content, pl.DataFrame):
            buffer = io.BytesIO()  # given a file, polars would hide a full disk behind an error of its own
            content.write_parquet(buffer, compression="lz4", statistics=False)
            file.write(buffer.getbuffer())
        else:
            with zstandard.ZstdCompressor(COMPRESSION_LEVEL).stream_writer(file, closefd=False) as stream:
                for array in (np.array(list(content), str), *content.values()):
                    npy.write_array(stream, array, allow_pickle=False)
    return part_of(folder, f"{stem}.{suffix}")


def verified(folder: Path, part: Part) -> bytes:
    """Read a whole file, and raise DamagedError unless it has its recorded size and checksum."""
    data = read_stored(folder / part.path)
    if data is None or (len(data), zlib.crc32(data)) != (part.size, part.crc32):
        raise damaged(folder, part.path)
    return data


def read_stored(path: Path) -> bytes | None:
    """Return None if the file is missing. A file that is there and cannot be read is not called damaged."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise SamewiseError(f"cannot read {path}: {error.strerror or error}") from error


def damaged(folder: Path, path: str) -> DamagedError:
    return DamagedError(
        f"{folder / path} is missing or damaged; restore it, or run dedupe or link into {folder} again, "
        "which keeps the answers and settings"
    )


def load(folder: Path, parts: Sequence[Part]) -> Content:
    """Read a base file and apply its patches."""
    base, *patches = (verified(folder, part) for part in parts)
    if parts[0].path.endswith(".parquet"):
        return _patched_frame(_read_frame(base), [pl.read_parquet(each) for each in patches])
    if parts[0].path.endswith(".zst"):
        return _patched_arrays(_read_arrays(base), [_read_arrays(each) for each in patches])
    return base


def joined_patches(folder: Path, parts: Sequence[Part], last: Content) -> Content:
    """Return one patch that does what these stored ones do, and then the last."""
    stored = [verified(folder, part) for part in parts]
    if isinstance(last, pl.DataFrame):
        return pl.concat([*map(pl.read_parquet, stored), last])
    patches = [*map(_read_arrays, stored), cast(Arrays, last)]
    return {name: np.concatenate([each[name] for each in patches]) for name in patches[-1]}


def patch_between(old: Content, new: Content, only_grown: bool = False) -> Content | None:
    """Return what turns `old` into `new`, or None if `new` is better stored whole.

    With `only_grown` the caller vouches that a table's old rows are as they were, so they are not compared.
    """
    if isinstance(old, pl.DataFrame) and isinstance(new, pl.DataFrame):
        return _frame_patch(old, new, only_grown or old is new)
    if isinstance(old, Mapping) and isinstance(new, Mapping) and len(old) == len(new) == 1:
        return _array_patch(*old.values(), *new.values())
    return b"" if isinstance(new, bytes) and isinstance(old, bytes) and old == new else None


def _frame_patch(old: pl.DataFrame, new: pl.DataFrame, only_grown: bool) -> pl.DataFrame | None:
    """The changed and the appended rows, after a column of their positions."""
    if old.schema != new.schema or new.height < old.height or not new.width:
        return None
    positions = np.arange(old.height, new.height)
    if not only_grown:
        differs = (column(new, name).head(old.height).ne_missing(column(old, name)) for name in new.columns)
        positions = np.append(reduce(pl.Series.__or__, differs).arg_true().to_numpy(), positions)
    if len(positions) > MOST_PATCHED * new.height:
        return None
    changed, more = new.head(old.height)[positions[positions < old.height]], new.slice(old.height)
    [name] = distinct_names(["position"], reserved=new.columns)
    return pl.DataFrame({name: positions}).hstack(pl.concat([changed, more]))


def _read_frame(data: bytes) -> pl.DataFrame:
    if is_large(len(data) * PARQUET_RATIO):
        return spooled(pl.scan_parquet(data).collect_batches(chunk_size=PIECE_ROWS))
    return pl.read_parquet(data)


def _patched_frame(base: pl.DataFrame, patches: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if not patches:
        return base
    both = pl.concat([base, *(pl.DataFrame(each.get_columns()[1:]) for each in patches)])
    positions = np.concatenate([np.arange(base.height), *(each.to_series().to_numpy() for each in patches)])
    latest = np.zeros(positions.max() + 1, np.int64)
    np.maximum.at(latest, positions, np.arange(len(positions)))
    return both if len(latest) == both.height else both[latest]


def _array_patch(old: NDArray[Any], new: NDArray[Any]) -> Arrays | None:
    """The changed elements with their flat positions, and the appended rows."""
    if old is new:
        return {}
    if (old.dtype, old.shape[1:]) != (new.dtype, new.shape[1:]) or len(new) < len(old):
        return None
    kept, positions = new[: len(old)].ravel(), np.empty(0, np.int64)
    if not is_start_of(old, new):
        bits = f"u{new.itemsize}"  # compared as bits, so that NaN equals itself
        differs = old.ravel().view(bits) != kept.view(bits)
        if np.count_nonzero(differs) > MOST_PATCHED * new.size:
            return None
        positions = np.flatnonzero(differs)
    if not len(positions) and len(new) == len(old):
        return {}
    return {"positions": positions, "values": kept[positions], "appended": new[len(old) :]}


def _patched_arrays(base: Arrays, patches: Sequence[Arrays]) -> Arrays:
    if not patches:
        return base
    [(name, array)] = base.items()
    array = np.ascontiguousarray(np.concatenate([array, *(each["appended"] for each in patches)]))
    for each in patches:
        array.put(each["positions"], each["values"])
    return {name: array}


def _read_arrays(data: bytes) -> Arrays:
    """The first array holds the names of the others."""
    with zstandard.ZstdDecompressor().stream_reader(data) as stream:
        names = npy.read_array(stream, allow_pickle=False).tolist()
        return {name: npy.read_array(stream, allow_pickle=False) for name in names}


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
    """Whether two paths are one file. Many disks ignore case, so comparing the names is not enough."""
    try:
        return path.samefile(other)
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)
