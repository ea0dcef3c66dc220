"""Keep a run within a memory limit: whole if the table fits, or else in partitions, or not at all."""

import ctypes
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl
import psutil

from samewise.errors import SamewiseError
from samewise.tables.source import Source
from samewise.tables.spooling import SPOOL_FROM

GB = 10**9
UNRETURNED = 0.5 * GB  # at most, of freed memory that the allocators keep
PROSE_FROM = 30  # bytes of a column's usual value: e-mail addresses have fewer
MOST_PROSE = 300  # bytes of a row that are indexed
PARTITION_WORK = 0.25 * GB  # the memory that one partition, or the model's sample, takes at its usual size
LEAST_SCALE = 0.2  # of that size: smaller partitions would be too many, and the sample too small to fit on
MOST_SCALE = 2.5  # larger partitions would be no quicker
RETURN_SECONDS = 1.5  # that polars takes to give back the memory that it has freed
CHECK_SECONDS = 0.02  # between looks at the memory in use; a look for every task would slow a run
NEARLY = 0.9  # of the limit, at which the work stops: the rest is for what it takes between two checks
TRIM_FROM = 0.7  # of the limit: to give freed memory back any sooner would only cost time
SPOOLED_SHARE = 1 / 20  # of the limit: a table with less text leaves room for the work even if it is held
MOST_HELD = 0.5 * GB  # of text, whatever the limit: a larger table takes gigabytes that little of a run reads
CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Size(NamedTuple):
    rows: int
    text: int  # bytes
    prose: int  # those of them that are in titles and the like

    @classmethod
    def of(cls, sources: Sequence[Source]) -> "Size":
        rows = text = prose = 0
        for source in sources:
            height, sizes = source.rows.height, [int(column.estimated_size()) for column in source.rows]
            rows, text = rows + height, text + sum(sizes)
            prose += min(sum(size for size in sizes if size > PROSE_FROM * height), MOST_PROSE * height)
        return cls(rows, text, prose)


@dataclass(frozen=True)
class Need:
    """Peak memory as a line fitted to measured runs (see benchmarks/scale.py), with a little to spare."""

    fixed: float
    by_row: float
    by_byte: float  # of the user's text
    by_prose: float = 0  # more, for each byte of titles and the like, whose words and runs are indexed

    def of(self, size: Size) -> float:
        held = self.by_row * size.rows + self.by_byte * size.text + self.by_prose * size.prose
        return self.fixed + held + min(held, UNRETURNED)


WHOLE = Need(0.3 * GB, 260, 2.3, 15)
# What a process holds once it has read the rows and loaded the kernels. Any more is its caller's.
AT_START = Need(0.3 * GB, 130, 2)
BESIDE_PARTS = Need(0.55 * GB, 30, 0)  # while the smallest partitions are worked on
IN_PARTS = Need(0.6 * GB, 100, 0.5)  # at the peak, when the results are gathered and saved


def fits_whole(sources: Sequence[Source], limit: float | None) -> bool:
    """Return whether the run fits in memory, and refuse it if it would not fit even in partitions.

    `limit` is in GB, and is by default all the memory that there is.
    """
    size, room = Size.of(sources), _room(limit)
    whole, in_parts = WHOLE.of(size), IN_PARTS.of(size)
    if min(whole, in_parts) > room:
        raise SamewiseError(
            f"{size.rows:,} rows ({size.text / GB:.2f} GB of text) need about {whole / GB:.1f} GB of memory, "
            f"or {in_parts / GB:.1f} GB when spilled to the disk, and there is {room / GB:.1f} GB; "
            "raise --memory-limit, or use --engine spark"
        )
    return whole <= room


@contextmanager
def spooling_under(limit: float | None) -> Iterator[None]:
    """Within this, a table that is large for the limit is kept on the disk as it is read."""
    token = SPOOL_FROM.set(min(SPOOLED_SHARE * _room(limit), MOST_HELD, SPOOL_FROM.get()))
    try:
        yield
    finally:
        SPOOL_FROM.reset(token)


class PartitionSize(NamedTuple):
    scale: float  # of the usual size
    sample: float  # likewise, of the samples that the model is fitted on
    threads: int  # partitions that fit at once


class MemoryGuard:
    """Holds one run to its limit. The estimates cannot know how many candidate pairs a table will have."""

    def __init__(self, sources: Sequence[Source], limit: float | None) -> None:
        self._size, self._room, self._process = Size.of(sources), _room(limit), psutil.Process()
        self._callers = max(self._process.memory_info().rss - AT_START.of(self._size), 0) if limit else 0
        self._checked = 0.0

    @contextmanager
    def unless_over(self) -> Iterator[None]:
        """Abandon the block if the process nears the limit, so that the caller can try with less."""
        from samewise.compiled import CHECKPOINT

        token = CHECKPOINT.set(self._check)
        try:
            with suppress(MemoryError):
                yield
        finally:
            CHECKPOINT.reset(token)
            self._is_full()  # what follows needs the memory back too

    def partition_sizes(self) -> Iterator[PartitionSize]:
        """Yield ever smaller ways to spill, and then refuse. Only `threads` depends on the machine."""
        spare = LEAST_SCALE + max(self._room - BESIDE_PARTS.of(self._size), 0) / PARTITION_WORK
        scale = min(max(spare / 2, LEAST_SCALE), MOST_SCALE)
        yield PartitionSize(scale, min(spare, 1), min(int(spare / scale), pl.thread_pool_size()))
        while scale > LEAST_SCALE:
            scale = max(scale / 3, LEAST_SCALE)
            yield PartitionSize(scale, min(scale, 1), 1)
        raise SamewiseError(
            f"{self._size.rows:,} rows outgrew {self._room / GB:.1f} GB of memory even when spilled to the "
            "disk; raise --memory-limit, or use --engine spark"
        )

    def _check(self) -> None:
        if (now := time.monotonic()) > self._checked + CHECK_SECONDS:
            if self._is_full():
                raise MemoryError
            self._checked = now

    def _is_full(self) -> bool:
        """Return whether the process is near the limit even once freed memory has been given back."""
        if self._is_over(TRIM_FROM):
            _trim()
        deadline = time.monotonic() + RETURN_SECONDS
        while (is_full := self._is_over(NEARLY)) and time.monotonic() < deadline:
            time.sleep(RETURN_SECONDS / 50)
        return is_full

    def _is_over(self, share: float) -> bool:
        return bool(self._process.memory_info().rss > self._callers + share * self._room)


def _trim() -> None:
    """Have the C library give freed memory back to the system. Only Linux's keeps much, or has the call."""
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


def check_fits_whole(sources: Sequence[Source], limit: float | None, work: str) -> None:
    """Refuse `work` that needs the whole run in memory, if it would not fit."""
    size, room = Size.of(sources), _room(limit)
    if (whole := WHOLE.of(size)) > room:
        raise SamewiseError(
            f"{work} needs about {whole / GB:.1f} GB of memory for {size.rows:,} rows, and there is "
            f"{room / GB:.1f} GB; raise --memory-limit, or answer the pairs in a file and use label --from"
        )


def _room(limit: float | None) -> float:
    """Return the limit in bytes. A container sees the machine's memory, but is killed at its own limit."""
    if limit:
        return limit * GB
    limits = [psutil.virtual_memory().total]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no container, or it has no limit
            limits.append(int(path.read_bytes()))
    return min(limits)
