"""What a record is known by from one run to the next, wherever its row has moved."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate, pairwise
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.fields.schema import Schema
from samewise.learning.answer_log import BEFORE_OCCURRENCE, KEY_OF_VALUES, Identity, Seen
from samewise.tables.columns import column
from samewise.tables.source import Source

# These are part of the folder's format: a change would part saved answers from their records.
DIGEST_BYTES = 12
CHECKSUM_DIGITS = 8
BETWEEN_VALUES = "\x1f"

ROWS_AT_ONCE = 50_000  # held as Python objects


def lasting_keys(source: Source) -> pl.Series:
    """Of every row. `Identities` is far quicker for a few."""
    if source.origin.id is not None:
        return source.ids
    return pl.Series("key", _numbered(_texts(source.rows)), dtype=pl.String)


class _Keys:
    """A source's ids."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def of(self, rows: list[int]) -> list[str]:
        return self._source.ids.gather(rows).to_list()

    def rows(self, keys: list[str]) -> dict[str, int]:
        found = self._source.ids.is_in(keys).arg_true().to_list()
        return dict(zip(self.of(found), found, strict=True))


class _KeysFromValues(_Keys):
    """With no id column: a checksum of a row's values, their hash, and its number among identical rows.

    The hash is slow, and polars' own changes between versions. So the checksum finds the few rows to hash.
    """

    def of(self, rows: list[int]) -> list[str]:
        key_of = self._with_checksums(self._checksums[rows])
        return [key_of[row] for row in rows]

    def rows(self, keys: list[str]) -> dict[str, int]:
        checksums = [int(key[:CHECKSUM_DIGITS], 16) for key in keys if KEY_OF_VALUES.fullmatch(key)]
        return {key: row for row, key in self._with_checksums(np.array(checksums, np.uint32)).items()}

    def _with_checksums(self, checksums: NDArray[np.uint32]) -> dict[int, str]:
        rows = pl.Series(self._checksums).is_in(checksums.tolist()).arg_true().to_list()
        return dict(zip(rows, _numbered(_texts(self._source.rows[rows])), strict=True))

    @cached_property
    def _checksums(self) -> NDArray[np.uint32]:
        batches = list(self._source.rows.iter_slices(ROWS_AT_ONCE)) or [self._source.rows]
        return np.concatenate([np.fromiter(map(crc32, _texts(each)), np.uint32) for each in batches])


class Identities:
    """Between rows and identities. Nothing is hashed until there is an answer to place."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._starts = [0, *accumulate(source.rows.height for source in sources)]
        self._keys = [_Keys(source) if source.origin.id else _KeysFromValues(source) for source in sources]
        self._placed: dict[Identity, int] = {}

    def of(self, rows: Sequence[int]) -> list[Identity]:
        found: dict[int, Identity] = {}
        for source, keys, (start, end) in zip(self._sources, self._keys, pairwise(self._starts), strict=True):
            if own := [int(row) - start for row in rows if start <= row < end]:
                found |= {start + row: (source.name, key) for row, key in zip(own, keys.of(own), strict=True)}
        self._placed |= {identity: row for row, identity in found.items()}
        return [found[row] for row in rows]

    def rows(self, identities: Collection[Identity]) -> dict[Identity, int]:
        """Records that are gone are left out."""
        unplaced = [identity for identity in identities if identity not in self._placed]
        for source, keys, start in zip(self._sources, self._keys, self._starts, strict=False):
            if own := [key for name, key in unplaced if name == source.name]:
                self._placed |= {(source.name, key): start + row for key, row in keys.rows(own).items()}
        return {identity: self._placed[identity] for identity in identities if identity in self._placed}

    def seen(self, rows: Sequence[int], schema: Schema | None) -> list[Seen]:
        """With a schema, only the columns that are evidence: a new time stamp is no reason to ask again."""
        columns = {source.name: _compared(source, schema) for source in self._sources}
        return [
            Seen(identity, columns[identity[0]], self._hash(row, columns[identity[0]]))
            for row, identity in zip(rows, self.of(rows), strict=True)
        ]

    def has_changed(self, row: int, seen: Seen) -> bool:
        return self._hash(row, seen.columns) != seen.hash

    def _hash(self, row: int, columns: Iterable[str]) -> str:
        at = bisect_right(self._starts, row) - 1
        values = self._sources[at].rows.row(row - self._starts[at], named=True)
        text = BETWEEN_VALUES.join((values.get(name) or "").strip() for name in columns)
        return _digest(text.encode())


def _numbered(texts: list[bytes]) -> list[str]:
    keys, seen = [], Counter[bytes]()
    for text in texts:
        seen[text] += 1
        keys.append(f"{crc32(text):0{CHECKSUM_DIGITS}x}{_digest(text)}{BEFORE_OCCURRENCE}{seen[text]}")
    return keys


def _digest(text: bytes) -> str:
    return blake2b(text, digest_size=DIGEST_BYTES).hexdigest()


def _texts(rows: pl.DataFrame) -> list[bytes]:
    cells = pl.DataFrame({str(at): column(rows, name) for at, name in enumerate(sorted(rows.columns))})
    text = pl.concat_str(pl.all().fill_null(""), separator=BETWEEN_VALUES)
    return cells.select(text.cast(pl.Binary)).to_series().to_list()


def _compared(source: Source, schema: Schema | None) -> tuple[str, ...]:
    if schema is None:
        return tuple(source.evidence.columns)
    return tuple(sorted({name for field in schema.fields for name in field.columns.get(source.name, ())}))
