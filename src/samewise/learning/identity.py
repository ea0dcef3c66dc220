"""What a row is known by from one run to the next, when it has moved or its values have been respelled.

A row's key is its id or, with no id column, a hash of its values. Answers are saved under keys and hashes of
the values as they were first seen. When a later file respells a row, `Source.first_seen` keeps what is needed
to compute the same ones: the earlier text of those cells or, with no id column, the earlier hash.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from hashlib import blake2b
from itertools import accumulate, pairwise
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.clustering.ids import GONE
from samewise.fields.dates import MONTHS
from samewise.fields.schema import Schema
from samewise.learning.answer_log import BEFORE_OCCURRENCE, KEY_OF_VALUES, Identity, Seen
from samewise.tables.columns import column
from samewise.tables.source import Source

# These, and what `normal_form` returns, are part of the folder's format: saved hashes depend on them.
DIGEST_BYTES = 12
CHECKSUM_DIGITS = 8
BETWEEN_VALUES = "\x1f"
TIME = r"[t ][0-9]{1,2}:[0-9]{2}.*$"
# Each has the last two digits of the year, and the day and the month in either order.
DATES = (
    r"^[0-9]{2}(?<year>[0-9]{2})[-/.](?<one>[0-9]{1,2})[-/.](?<other>[0-9]{1,2})$",
    r"^(?:19|20)(?<year>[0-9]{2})(?<one>[0-9]{2})(?<other>[0-9]{2})$",
    r"^(?<one>[0-9]{1,2})[-/., ]+(?<other>[0-9]{1,2})[-/., ]+(?:[0-9]{2})?(?<year>[0-9]{2})$",
)
MONTH_NAME = r"(\p{L}{3})\p{L}*"
NUMBER = r"^0*([0-9]+?)(?:[.,]0+|[.,]([0-9]*?[1-9])0*)?$"

ROWS_AT_ONCE = 50_000  # held as Python objects
FEW = 10  # with this many times more known keys than wanted ones, sifting them first is quicker

Places = NDArray[np.int64]


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=DIGEST_BYTES).hexdigest()


def first_rows(sources: Sequence[Source]) -> list[int]:
    """Return the number of each source's first row, and last the number of all rows."""
    return [0, *accumulate(source.rows.height for source in sources)]


def compared_columns(source: Source, schema: Schema | None) -> tuple[str, ...]:
    """Return the source's columns that are evidence. With no schema, that is all but the id."""
    if schema is None:
        return tuple(source.evidence.columns)
    return tuple(sorted({name for field in schema.fields for name in field.columns.get(source.name, ())}))


def normal_form(values: pl.Series) -> pl.Series:
    """Return a text for each value that stays the same when another program saves the file.

    Case, spacing, hyphens and a number's padding are dropped. A date loses its time, its century and the
    order of its day and month, since each depends on the program. No value's form depends on the others.
    """
    text = values.fill_null("").str.strip_chars().str.to_lowercase()
    plain = text.str.replace_all(r"[\s()-]", "").str.replace(NUMBER, "$1.$2")
    at = text.str.contains("^.{0,10}[0-9].{0,12}[0-9]{2}").arg_true()  # all that could be dates
    dated = pl.first().str.replace(TIME, "")
    month = dated.str.extract(MONTH_NAME).replace_strict(MONTHS, default="x", return_dtype=pl.String)
    numeric = text.gather(at).to_frame().select(dated.str.replace(MONTH_NAME, month)).to_series()
    parts = pl.col("one", "other").str.zfill(2)
    form = pl.concat_str("year", pl.min_horizontal(parts), pl.max_horizontal(parts), separator="/")
    forms = (numeric.str.extract_groups(each).struct.unnest().select(form).to_series() for each in DATES)
    found = reduce(pl.Series.fill_null, forms)
    return plain.clone().scatter(at, found).fill_null(plain) if len(at) else plain


def row_texts(rows: pl.DataFrame, columns: Iterable[str], normal: bool = False) -> pl.Series:
    """Join each row's values in these columns into one text, as they are or in normal form."""
    if rows.is_empty():
        return pl.Series(dtype=pl.String)
    cells = (column(rows, name) for name in sorted(columns))
    frame = pl.DataFrame({str(at): normal_form(each) if normal else each for at, each in enumerate(cells)})
    return frame.select(pl.concat_str(pl.all().fill_null(""), separator=BETWEEN_VALUES)).to_series()


def places_of(keys: pl.Series, among: pl.Series) -> Places:
    """Return each key's position among distinct others, or GONE."""
    if keys.equals(among):
        return np.arange(len(keys))
    known = among.to_frame("key").with_row_index("place")
    if len(keys) * FEW < len(among):
        known = known.filter(pl.col("key").is_in(keys.implode()))
    found = keys.to_frame("key").join(known, on="key", how="left", maintain_order="left")["place"]
    return found.cast(pl.Int64).fill_null(GONE).to_numpy(writable=True)


def follow(old: Source, new: Source, compared: Collection[str] = ()) -> Places:
    """Return each old row's position in the new source, or GONE.

    With one id column, rows are followed by it. Otherwise they are followed by their values, then the rest by
    their normal forms, and then by those of the `compared` columns, which leave out time stamps and the like.
    """
    if old.rows is new.rows:
        return np.arange(old.rows.height)
    if new.has_the_id_column_of(old):
        return places_of(old.ids, new.ids)
    shared = {*old.rows.columns} & {*new.rows.columns}
    places = np.full(old.rows.height, GONE)
    for columns, normal in ((shared, False), (shared, True), (shared.intersection(compared), True)):
        lost, free = np.flatnonzero(places == GONE), np.setdiff1d(np.arange(new.rows.height), places)
        if columns and len(lost) and len(free):
            ours, theirs = (row_texts(rows, columns, normal) for rows in (old.rows[lost], new.rows[free]))
            found = places_of(_numbered(ours), _numbered(theirs))
            places[lost] = np.where(found == GONE, GONE, free[found])
    return places


def with_identities_of(old: Source, new: Source, places: Places) -> Source:
    """Return `new`, in which each old row that is only respelled keeps its key and its hashes."""
    if old.rows is new.rows or not (new.has_the_id_column_of(old) or old.origin.id is new.origin.id is None):
        return new
    was, now = np.flatnonzero(places != GONE), places[places != GONE]
    first_seen = {}
    if new.origin.id:
        for name in sorted({*old.evidence.columns} & {*new.evidence.columns}):
            before, after = _as_first_seen(old, name).gather(was), column(new.rows, name).gather(now)
            at = before.ne_missing(after).arg_true().to_numpy()
            at = at[(normal_form(before.gather(at)) == normal_form(after.gather(at))).to_numpy()]
            first_seen[name] = now[at], before.gather(at).fill_null("")
    else:
        before, after = (row_texts(each.rows, each.rows.columns) for each in (old, new))
        is_kept = (before.gather(was) != after.gather(now)).to_numpy()
        if old.first_seen is not None:
            is_kept = is_kept | old.first_seen.to_series().gather(was).is_not_null().to_numpy()
        first_seen["hash"] = (
            now[is_kept],
            pl.Series(_value_hashes(old.with_rows(was[is_kept])), dtype=pl.String),
        )
    nothing = pl.repeat(None, new.rows.height, dtype=pl.String, eager=True)
    columns = {name: nothing.clone().scatter(at, kept) for name, (at, kept) in first_seen.items() if len(at)}
    return replace(new, first_seen=pl.DataFrame(columns) if columns else None)


def lasting_keys(source: Source) -> pl.Series:
    """Return every row's key. For a few rows `Identities` is far quicker."""
    if source.origin.id is not None:
        return source.ids
    return pl.Series("key", _keys_from_values(source), dtype=pl.String)


class _Keys:
    """The keys of a source with an id column, which are its ids."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def of(self, rows: list[int]) -> list[str]:
        return self._source.ids.gather(rows).to_list()

    def rows(self, keys: list[str]) -> dict[str, int]:
        found = self._source.ids.is_in(keys).arg_true().to_list()
        return dict(zip(self.of(found), found, strict=True))


class _KeysFromValues(_Keys):
    """With no id column, a key is a row's checksum, its hash, and its number among identical rows.

    The hash is slow, and polars' own changes between versions. So the checksum finds the few rows to hash.
    """

    def of(self, rows: list[int]) -> list[str]:
        key_of = self._with_checksums(self._checksums[rows])
        return [key_of[row] for row in rows]

    def rows(self, keys: list[str]) -> dict[str, int]:
        checksums = [int(key[:CHECKSUM_DIGITS], 16) for key in keys if KEY_OF_VALUES.fullmatch(key)]
        return {key: row for row, key in self._with_checksums(np.array(checksums, np.uint32)).items()}

    def _with_checksums(self, checksums: NDArray[np.uint32]) -> dict[int, str]:
        rows = np.flatnonzero(np.isin(self._checksums, checksums))
        return dict(zip(rows.tolist(), _keys_from_values(self._source.with_rows(rows)), strict=True))

    @cached_property
    def _checksums(self) -> NDArray[np.uint32]:
        rows, first_seen = self._source.rows, self._source.first_seen
        texts = (row_texts(each, rows.columns).cast(pl.Binary) for each in rows.iter_slices(ROWS_AT_ONCE))
        checksums = np.fromiter((crc32(text) for batch in texts for text in batch.to_list()), np.uint32)
        if first_seen is not None:
            kept = first_seen.to_series().str.head(CHECKSUM_DIGITS).str.to_integer(base=16)
            checksums[kept.is_not_null().to_numpy()] = kept.drop_nulls().to_numpy()
        return checksums


class Identities:
    """Translates between row numbers and identities. Nothing is hashed until there is an answer to place."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._starts = first_rows(sources)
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
        """Return the row of each identity, leaving out those whose rows are gone."""
        unplaced = [identity for identity in identities if identity not in self._placed]
        for source, keys, start in zip(self._sources, self._keys, self._starts, strict=False):
            if own := [key for name, key in unplaced if name == source.name]:
                self._placed |= {(source.name, key): start + row for key, row in keys.rows(own).items()}
        return {identity: self._placed[identity] for identity in identities if identity in self._placed}

    def seen(self, rows: Sequence[int], schema: Schema | None) -> list[Seen]:
        """Hash the rows' compared columns, so that a new time stamp is no reason to ask again."""
        columns = {source.name: compared_columns(source, schema) for source in self._sources}
        return [
            Seen(identity, columns[identity[0]], self._hash(row, columns[identity[0]]))
            for row, identity in zip(rows, self.of(rows), strict=True)
        ]

    def has_changed(self, row: int, seen: Seen) -> bool:
        """With no id column a row never changes: other values make it another row, with another key."""
        source = self._sources[bisect_right(self._starts, row) - 1]
        return source.origin.id is not None and self._hash(row, seen.columns) != seen.hash

    def _hash(self, row: int, columns: Iterable[str]) -> str:
        at = bisect_right(self._starts, row) - 1
        source, row = self._sources[at], row - self._starts[at]
        values = source.rows.row(row, named=True)
        if source.origin.id and source.first_seen is not None:
            earlier = source.first_seen.row(row, named=True)
            values |= {name: value for name, value in earlier.items() if value is not None}
        return digest(BETWEEN_VALUES.join((values.get(name) or "").strip() for name in columns))


def _as_first_seen(source: Source, name: str) -> pl.Series:
    values = column(source.rows, name)
    if source.first_seen is None or name not in source.first_seen.columns:
        return values
    return column(source.first_seen, name).fill_null(values)


def _value_hashes(source: Source) -> list[str]:
    """Return each row's checksum and hash, of its values as they were first seen."""
    texts = row_texts(source.rows, source.rows.columns).to_list()
    kept = [None] * len(texts) if source.first_seen is None else source.first_seen.to_series().to_list()
    return [
        earlier or f"{crc32(text.encode()):0{CHECKSUM_DIGITS}x}{digest(text)}"
        for text, earlier in zip(texts, kept, strict=True)
    ]


def _keys_from_values(source: Source) -> list[str]:
    keys, seen = [], Counter[str]()
    for each in _value_hashes(source):
        seen[each] += 1
        keys.append(f"{each}{BEFORE_OCCURRENCE}{seen[each]}")
    return keys


def _numbered(texts: pl.Series) -> pl.Series:
    """Hash each text with its number among equal ones. The hash is never saved."""
    hashes = texts.hash().to_frame("hash")
    return hashes.with_columns(number=pl.col("hash").cum_count().over("hash")).hash_rows()
