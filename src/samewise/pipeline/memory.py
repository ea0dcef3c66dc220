"""Running within a memory limit: whole if the table fits, in parts if its rows do, or else not at all."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from samewise.errors import SamewiseError
from samewise.tables.source import Source

GB = 10**9
UNRETURNED = 0.5 * GB  # at most, of freed memory that the allocators keep
PROSE_FROM = 30  # bytes of a column's usual value: e-mail addresses have fewer
MOST_PROSE = 300  # bytes of a row that are indexed
CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Size(NamedTuple):
    rows: int
    text: int
    prose: int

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


WHOLE = Need(0.3 * GB, 380, 5, 15)
IN_PARTS = Need(0.65 * GB, 130, 2, 4)


def fits_whole(sources: Sequence[Source], limit: float | None) -> bool:
    """`limit` is in GB, and is by default all that there is. Refuses a table that fits in no way."""
    size, room = Size.of(sources), _room(limit)
    whole, in_parts = WHOLE.of(size), IN_PARTS.of(size)
    if min(whole, in_parts) > room:
        raise SamewiseError(
            f"{size.rows:,} rows ({size.text / GB:.2f} GB of text) need about {whole / GB:.1f} GB of memory, "
            f"or {in_parts / GB:.1f} GB when spilled to the disk, and there is {room / GB:.1f} GB; "
            "raise --memory-limit, or use --engine spark"
        )
    return whole <= room


def check_fits_whole(sources: Sequence[Source], limit: float | None, work: str) -> None:
    size, room = Size.of(sources), _room(limit)
    if (whole := WHOLE.of(size)) > room:
        raise SamewiseError(
            f"{work} needs about {whole / GB:.1f} GB of memory for {size.rows:,} rows, and there is "
            f"{room / GB:.1f} GB; raise --memory-limit, or answer the pairs in a file and use label --from"
        )


def _room(limit: float | None) -> float:
    """A container sees the whole machine's memory, and is killed at its own limit."""
    if limit:
        return limit * GB
    limits = [psutil.virtual_memory().total]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no container, or it has no limit
            limits.append(int(path.read_bytes()))
    return min(limits)
