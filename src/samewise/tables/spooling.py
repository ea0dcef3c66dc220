"""Keep a table that is large for the memory limit in a temporary file, behind an ordinary frame.

The frame's columns point into a mapping of the file. A thread keeps giving back the pages that have been
read, so whatever goes through the rows streams them from the disk.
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

import polars as pl

from samewise.errors import SamewiseError

SPOOL_FROM: ContextVar[float] = ContextVar("spool_from", default=math.inf)  # bytes of a table's text
PIECE_ROWS = 100_000  # read at once; fewer would make the reading slower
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
            file.flush()
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if hasattr(mapping, "madvise"):  # Windows has no such call, and drops the pages when it needs them
        Thread(target=_keep_releasing, args=[weakref.ref(mapping)], daemon=True).start()
    data = pa.py_buffer(mapping)
    tables = (pa.ipc.open_stream(data[begin:end]).read_all() for begin, end in pairwise(ends))
    return pl.concat((pl.DataFrame(table) for table in tables), rechunk=False)


def _keep_releasing(alive: "weakref.ref[mmap.mmap]") -> None:
    while (mapping := alive()) is not None:
        mapping.madvise(mmap.MADV_DONTNEED)
        del mapping
        time.sleep(RELEASE_SECONDS)
