"""CSV, TSV and their relatives."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import polars as pl

from samewise.errors import SamewiseError
from samewise.tables import limits
from samewise.tables.header import HEAD_ROWS, find_header, under_header
from samewise.tables.places import Origin

DELIMITERS = (",", ";", "\t", "|")
DIALECT_SAMPLE_BYTES = 8_000  # detection takes about 2 ms a kilobyte
LONE_RETURN = re.compile(rb"\r(?!\n)")


def read_delimited(data: bytes, origin: Origin, notes: list[str]) -> pl.DataFrame:
    """From UTF-8."""
    if not data.isascii():
        data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n")  # files that were joined end to end keep theirs
    delimiter = _checked(origin.delimiter) if origin.delimiter else _delimiter(data)
    head = []
    for _, cells in islice(_rows(data, delimiter), HEAD_ROWS + (origin.header_row or 0)):
        limits.check_width(len(cells))
        head.append(cells)
    header_row = find_header(head, origin.header_row)
    width = max(map(len, head[: header_row or None]))
    schema = {str(at): pl.String for at in range(width)}
    grid = None
    # polars is many times quicker than the csv module, but cannot say which line is too long. Its OSError
    # comes of taking text that starts with "x^" for a compressed file.
    with suppress(pl.exceptions.PolarsError, OSError):
        if _is_strict(data, delimiter):
            grid = pl.read_csv(
                data,
                has_header=False,
                separator=delimiter,
                schema=schema,
                missing_columns="insert",
                null_values="",
            )
    if grid is None:
        grid = pl.DataFrame(list(_fitted_rows(data, delimiter, width)), schema=schema, orient="row")
    return under_header(grid, header_row, notes)


def _checked(delimiter: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t"}.get(delimiter, delimiter)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise SamewiseError(f"--delimiter takes one ASCII character or 'tab', not {delimiter!r}")
    return delimiter


def _delimiter(data: bytes) -> str:
    sample = data[:DIALECT_SAMPLE_BYTES].decode(errors="ignore")
    lines = sample.strip().splitlines() or [""]
    # The detector would rather split on a stray semicolon than find a single column.
    rivals = [each for each in DELIMITERS[1:] if each in lines[0] or 2 * sample.count(each) >= len(lines)]
    if not rivals:
        return ","  # nothing to choose between, and importing the detector takes 0.15 s
    from clevercsv import Detector

    dialect = Detector().detect(sample.rpartition("\n")[0] or sample, delimiters=[",", *rivals])
    return dialect.delimiter if dialect and dialect.delimiter in DELIMITERS else ","


def _is_strict(data: bytes, delimiter: str) -> bool:
    """polars promises nothing outside RFC 4180: it drops stray quotes, and a last row cut off inside one."""
    if b'"' not in data:
        return b"\r" not in data or not LONE_RETURN.search(data)
    between = rf"\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{between}\r\n]*)'
    whole = rf"\A{cell}(?:(?:{between}|\r?\n){cell})*\z"
    return bool(pl.Series([data]).cast(pl.String).str.contains(whole)[0])


def _rows(data: bytes, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts."""
    csv.field_size_limit(limits.CELL_BYTES)
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    # Unless strict, the reader lets one unclosed quote swallow the rows after it.
    reader = csv.reader(text, delimiter=delimiter, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise SamewiseError(
                f"line {line} has an unclosed quote or too long a value; "
                f"the limit is {limits.CELL_BYTES // limits.MEGABYTE} MB"
            ) from error
        raise SamewiseError(
            f'line {line} has a stray or unclosed quote; inside a quoted value, write " as ""'
        ) from error


def _fitted_rows(data: bytes, delimiter: str, width: int) -> Iterator[list[str | None]]:
    for line, cells in _rows(data, delimiter):
        if any(cell.strip() for cell in cells[width:]):
            raise SamewiseError(
                f"line {line} has {len(cells)} values but the header has {width}; "
                f"put quotes around any value that holds {delimiter!r}, or give --delimiter or --header-row"
            )
        yield [cell or None for cell in cells[:width]] + [None] * (width - len(cells))
