"""Encode cleaned rows as flat arrays for the kernels. Each row's encoding depends on that row alone."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.compiled import (
    AHEAD,
    Bytes,
    Doubles,
    Flags,
    Hashes,
    Ints,
    Longs,
    in_batches,
    kernel,
    mix,
    prefetch,
    take_rows,
)
from samewise.fields.kinds import Kind
from samewise.tables.arrays import appended

NAME, DATE, CODE, EMAIL, COUNT, AMOUNT, POINT, CHOICE, WORDS = range(9)

STYLES = {
    Kind.GIVEN_NAME: NAME,
    Kind.MIDDLE_NAME: NAME,
    Kind.FAMILY_NAME: NAME,
    Kind.GENERATION: CHOICE,
    Kind.SEX: CHOICE,
    Kind.SIZE: CHOICE,
    Kind.DATE: DATE,
    Kind.EVENT_DATE: DATE,
    Kind.YEAR: COUNT,
    Kind.NUMBER: COUNT,
    Kind.POSTCODE: CODE,
    Kind.PHONE: CODE,
    Kind.NATIONAL_ID: CODE,
    Kind.CODE: CODE,
    Kind.EMAIL: EMAIL,
    Kind.AMOUNT: AMOUNT,
    Kind.PRICE: AMOUNT,
    Kind.COORDINATES: POINT,
}
# A table may have two columns of these, such as a mobile and a work phone, or a former name or address.
INTERCHANGEABLE = (Kind.PHONE, Kind.EMAIL, Kind.FAMILY_NAME, Kind.ADDRESS)


class Layout(NamedTuple):
    """How each field is compared. Arrays have one entry a field, and -1 means that there is no such field."""

    style: Ints
    spelled: Flags  # its words and letters are part of the record's text
    coded: Flags  # a word with digits in it may be a model number or a size
    nicknamed: Flags
    number: Ints  # its first column in Records.numbers
    twin: Ints  # another field of the same kind in which the value may stand, or -1
    title: int  # the field that names the record
    given: int
    family: int


def lay_out(kinds: Sequence[Kind]) -> Layout:
    def first(*wanted: Kind) -> int:
        return next((kinds.index(kind) for kind in wanted if kind in kinds), -1)

    style = np.array([STYLES.get(kind, WORDS) for kind in kinds], np.int32)
    width = np.isin(style, (COUNT, AMOUNT)) + 2 * (style == POINT)
    family = first(Kind.FAMILY_NAME)
    # Beside a person's name, a company or a title is their employer or their job.
    title = first(Kind.TITLE, Kind.COMPANY, Kind.TEXT) if family < 0 else -1
    return Layout(
        style=style,
        spelled=~np.isin(style, (AMOUNT, POINT, CHOICE)),
        coded=np.array([at == title or kind is Kind.CODE for at, kind in enumerate(kinds)], np.bool_),
        nicknamed=np.array([kind in (Kind.GIVEN_NAME, Kind.MIDDLE_NAME) for kind in kinds], np.bool_),
        number=(np.cumsum(width) - width).astype(np.int32),
        twin=np.array([_twin_of(field, kinds) for field in range(len(kinds))], np.int32),
        title=title,
        given=first(Kind.GIVEN_NAME),
        family=family,
    )


def _twin_of(field: int, kinds: Sequence[Kind]) -> int:
    """Return the next field of the same kind, counting round from the last to the first."""
    if kinds[field] not in INTERCHANGEABLE:
        return -1
    return next(
        (at for at in (*range(field + 1, len(kinds)), *range(field)) if kinds[at] is kinds[field]), -1
    )


TAB, NEWLINE = 9, 10  # no normal form holds either, so they can end the fields
FEW_ROWS = 50  # these are joined sooner than polars can start its writer


class Records(NamedTuple):
    text: Bytes  # UTF-8, record after record, a tab or a newline after each field
    start: Longs  # where each record begins in `text`
    hashes: Hashes  # by record and field; 0 is missing
    numbers: Doubles  # by record; NaN is missing
    source: Ints

    @property
    def size(self) -> int:
        return len(self.start)

    def take(self, rows: Ints | Longs | slice) -> "Records":
        return Records(self.text, *(take_rows(part, rows) for part in self[1:]))

    def copied(self, rows: Ints | Longs) -> "Records":
        """Return these records with a copy of their text. It is meant for a few records."""
        last = self.hashes.shape[1] - 1
        lines = [self.text[at : locate(self.text, at, last)[1] + 1] for at in self.start[rows].tolist()]
        start = np.cumsum([0, *map(len, lines)])[:-1]
        return self.take(rows)._replace(text=np.concatenate([self.text[:0], *lines]), start=start)

    def followed_by(self, other: "Records") -> "Records":
        moved = other._replace(start=other.start + len(self.text))
        return Records._make(map(appended, self, moved))

    def value(self, record: int, field: int) -> str:
        begin, end = locate(self.text, self.start[record], field)
        return self.text[begin:end].tobytes().decode()


def encode(values: pl.DataFrame, layout: Layout, source: Ints) -> Records:
    text, start, hashes = hash_cells(values)
    columns = []
    for at, style in enumerate(layout.style):
        if style in (COUNT, AMOUNT):
            columns.append(values[:, at])
        elif style == POINT:
            columns += values[:, at].str.split_exact(" ", 1).struct.unnest().get_columns()
    numbers = np.empty((values.height, len(columns)))
    for at, column in enumerate(columns):
        numbers[:, at] = column.cast(pl.Float64, strict=False).to_numpy()
    return Records(text, start, hashes, numbers, source)


def hash_cells(values: pl.DataFrame) -> tuple[Bytes, Longs, Hashes]:
    """Return the frame's text, where each row starts in it, and a portable hash of each cell."""
    buffer = io.BytesIO()
    if values.height > FEW_ROWS:
        values.write_csv(buffer, include_header=False, separator="\t", quote_style="never")
    else:
        buffer.writelines("\t".join(cell or "" for cell in row).encode() + b"\n" for row in values.rows())
    text = np.frombuffer(buffer.getbuffer(), np.uint8)
    ends = in_batches(lambda at: np.flatnonzero(text[at] == NEWLINE) + (at.start + 1), len(text), 1 << 20)
    start = np.concatenate(([0], *ends))[:-1]
    return text, start, hash_rows(text, start, values.width)


def hash_rows(text: Bytes, start: Longs, fields: int) -> Hashes:
    hashes = np.empty((len(start), fields), np.uint64)
    in_batches(lambda rows: _hash_rows(text, start[rows], hashes[rows]), len(start), 1 << 16)
    return hashes


def fingerprints(records: Records) -> Hashes:
    """Return one hash for each record's source and values."""
    out = np.empty(records.size, np.uint64)
    in_batches(lambda at: _fingerprint(records.hashes[at], records.source[at], out[at]), len(out), 1 << 17)
    return out


@kernel
def locate(text: Bytes, at: int, field: int) -> tuple[int, int]:
    """Return where a field begins and ends, in the record that begins at `at`."""
    begin = at
    while True:
        if TAB <= text[at] <= NEWLINE:
            if field == 0:
                return begin, at
            field -= 1
            begin = at + 1
        at += 1


@kernel
def _hash_rows(text: Bytes, start: Longs, hashes: Hashes) -> None:
    for row in range(len(start)):
        at = start[row]
        prefetch(text, start[min(row + AHEAD, len(start) - 1)])
        for field in range(hashes.shape[1]):
            state = np.uint64(0)
            while not TAB <= text[at] <= NEWLINE:
                state = (state + np.uint64(text[at]) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
                state ^= state >> np.uint64(32)
                at += 1
            hashes[row, field] = mix(state)
            at += 1


@kernel
def _fingerprint(hashes: Hashes, source: Ints, out: Hashes) -> None:
    for row in range(len(out)):
        state = np.uint64(source[row] + 1)
        for field in range(hashes.shape[1]):
            state = mix(state + np.uint64(1)) ^ hashes[row, field]
        out[row] = mix(state)
