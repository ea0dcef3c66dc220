"""Keep tables and arrays that are large for the memory limit in temporary files, behind ordinary objects.

A frame's columns, or an array, point into a mapping of the file. A thread keeps giving back the pages that
have been read, so whatever goes through the rows streams them from the disk.
"""

import math
import mmap
import tempfile
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from threading import Thread
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.errors import SamewiseError

SPOOL_FROM: ContextVar[float] = ContextVar("spool_from", default=math.inf)  # bytes of a table's text
PIECE_ROWS = 100_000  # read at once; fewer would make the reading slower
RELEASED_FROM = 1 << 22  # bytes: a smaller file is not worth a thread
RELEASE_SECONDS = 0.02  # in a longer pause more pages would pile up, and in a shorter one more be read twice


def is_large(size: float) -> bool:
    """Return whether a table of so many bytes is to be spooled."""
    return size >= SPOOL_FROM.get()


@contextmanager
def spilling() -> Iterator[None]:
    """Report a failure of the temporary folder as such."""
    try:
        yield
    except OSError as error:
        raise SamewiseError(f"cannot spill to {tempfile.gettempdir()}: {error.strerror or error}") from error


def spooled(pieces: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Return these pieces, of which there is at least one, as one frame that is kept on the disk."""
    import pyarrow as pa

    with spilling():
        file, ends = tempfile.TemporaryFile(prefix="samewise-"), [0]  # noqa: SIM115
    with file:
        for piece in pieces:  # the reader's own errors are not the temporary folder's
            table = piece.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
            # polars' own writer would split a long piece, and its reader would then join it in memory.
            with spilling(), pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
            ends.append(file.tell())
        with spilling():
            data = pa.py_buffer(_mapped(file))
    tables = (pa.ipc.open_stream(data[begin:end]).read_all() for begin, end in pairwise(ends))
    return pl.concat((pl.DataFrame(table) for table in tables), rechunk=False)


class DiskArray:
    """An array that is built piece by piece in an unnamed temporary file, and then mapped into memory."""

    def __init__(self, like: NDArray[Any] | None = None) -> None:
        self._file, self._rows = tempfile.TemporaryFile(prefix="samewise-"), 0  # noqa: SIM115
        self._empty = None if like is None else like[:0]

    def __len__(self) -> int:
        return self._rows

    def append(self, rows: NDArray[Any]) -> None:
        """Add rows. Their type is that of `like`, or else of the first rows."""
        self._empty = rows[:0].copy() if self._empty is None else self._empty
        self._file.write(np.ascontiguousarray(rows, self._empty.dtype).reshape(-1).view(np.uint8).data)
        self._rows += len(rows)

    def mapped(self) -> NDArray[Any]:
        """Return the whole array. Nothing can be added after this."""
        assert self._empty is not None
        shape, kind = (self._rows, *self._empty.shape[1:]), self._empty.dtype
        with self._file as file:
            return np.ndarray(shape, kind, _mapped(file)) if file.tell() else np.empty(shape, kind)


def _mapped(file: IO[bytes]) -> mmap.mmap:
    file.flush()
    mapping = mmap.mmap(file.fileno(), 0)
    # Windows has no such call, and drops the pages when it needs them.
    if hasattr(mapping, "madvise") and len(mapping) >= RELEASED_FROM:
        Thread(target=_keep_releasing, args=[weakref.ref(mapping)], daemon=True).start()
    return mapping


def _keep_releasing(alive: "weakref.ref[mmap.mmap]") -> None:
    while (mapping := alive()) is not None:
        mapping.madvise(mmap.MADV_DONTNEED)
        del mapping
        time.sleep(RELEASE_SECONDS)
