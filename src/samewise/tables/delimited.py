"""Read CSV, TSV and other delimited text."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import polars as pl

from samewise.errors import SamewiseError
from samewise.tables import limits
from samewise.tables.header import HEAD_ROWS, find_header, under_header
from samewise.tables.places import Origin
from samewise.tables.spooling import PIECE_ROWS, is_large, spooled

DELIMITERS = (",", ";", "\t", "|")
DIALECT_SAMPLE_BYTES = 8_000  # detection takes about 2 ms a kilobyte
LONE_RETURN = re.compile(rb"\r(?!\n)")
DELIMITER_LINE = re.compile(rb'"?sep=([^"\r\n])"?(?=[\r\n])', re.IGNORECASE)  # written for Excel
MOSTLY_SPACED = 0.9  # when this share of the delimiters have a space after them, it belongs to no value
SWALLOWED_LINES = 3  # in one quoted value; fewer may each have a row's commas by chance


def read_delimited(data: bytes, origin: Origin, notes: list[str]) -> pl.DataFrame:
    """Return the table in this UTF-8 text."""
    if not data.isascii():
        data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n")  # files that were joined end to end keep theirs
    stated = origin.delimiter
    if line := DELIMITER_LINE.match(data):
        data, stated = data[line.end() :], stated or line[1].decode()
    delimiter = _checked(stated) if stated else _detect_delimiter(data)
    if b'"' in data and _quotes_are_text(data, delimiter):
        notes.append('read " as an ordinary character, since every line is a whole row')
        data = _as_csv((line.decode().split(delimiter) for line in data.splitlines()), delimiter)
    sample = data[:DIALECT_SAMPLE_BYTES]
    if sample.count(f"{delimiter} ".encode()) > MOSTLY_SPACED * sample.count(delimiter.encode()):
        data = _as_csv((cells for _, cells in _rows(data, delimiter, spaced=True)), delimiter)
    head = []
    for _, cells in islice(_rows(data, delimiter), HEAD_ROWS + (origin.header_row or 0)):
        limits.check_width(len(cells))
        head.append(cells)
    header = find_header(head, origin.header_row)
    schema = {str(at): pl.String for at in range(len(header.names))}
    grid = None
    # polars is many times quicker than the csv module, but cannot say which line is too long. Its OSError
    # comes of taking text that starts with "x^" for a compressed file.
    with suppress(pl.exceptions.PolarsError, OSError):
        if _is_strict(data, delimiter):
            table = pl.scan_csv(
                data,
                has_header=False,
                separator=delimiter,
                schema=schema,
                missing_columns="insert",
                null_values="",
            )
            grid = (
                spooled(table.collect_batches(chunk_size=PIECE_ROWS))
                if is_large(len(data))
                else table.collect()
            )
    if grid is None:
        grid = pl.DataFrame(list(_fitted_rows(data, delimiter, len(schema))), schema=schema, orient="row")
    if b'"' in data and data.count(b"\n") > grid.height:
        _check_no_row_is_swallowed(grid, delimiter)
    return under_header(grid, header, notes)


def _checked(delimiter: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t"}.get(delimiter, delimiter)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise SamewiseError(f"--delimiter takes one ASCII character or 'tab', not {delimiter!r}")
    return delimiter


def _detect_delimiter(data: bytes) -> str:
    sample = data[:DIALECT_SAMPLE_BYTES].decode(errors="ignore")
    lines = sample.strip().splitlines() or [""]
    # The detector would rather split on a stray semicolon than find a single column.
    rivals = [each for each in DELIMITERS[1:] if each in lines[0] or 2 * sample.count(each) >= len(lines)]
    if not rivals:
        return ","  # nothing to choose between, and importing the detector takes 0.15 s
    from clevercsv import Detector

    dialect = Detector().detect(sample.rpartition("\n")[0] or sample, delimiters=[",", *rivals])
    return dialect.delimiter if dialect and dialect.delimiter in DELIMITERS else ","


def _quotes_are_text(data: bytes, delimiter: str) -> bool:
    """Return whether quotes, such as ditto marks, would join lines that are each a whole row."""
    between = rf"\x{ord(delimiter):02x}"
    lines = 1 if delimiter == "\t" else SWALLOWED_LINES  # a quoted value seldom holds a tab
    joins_lines = rf'(?m)(?:^|{between})"(?:{between}|\r?$|(?:[^"\n]*\n){{{lines}}})'
    text = pl.Series([data]).cast(pl.String)
    if not text.str.contains(joins_lines)[0]:
        return False
    widths = text.str.extract_all(r"[^\r\n]+").explode().str.count_matches(delimiter, literal=True)
    return widths.n_unique() == 1 and widths[0] > 0


def _as_csv(rows: Iterable[list[str]], delimiter: str) -> bytes:
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue().encode()


def _check_no_row_is_swallowed(grid: pl.DataFrame, delimiter: str) -> None:
    """Refuse a value that is all the text between two ditto marks."""
    edge = rf"[\x{ord(delimiter):02x}\r\n]"
    for cells in grid:
        suspects = cells.str.contains(rf"(?s)\A{edge}.*{edge}\z") & cells.str.contains("\n")
        has_a_row = cells.str.count_matches(delimiter, literal=True) >= max(grid.width - 1, 1)
        for at in (suspects & has_a_row).arg_true().head(1):
            raise SamewiseError(
                f'row {at + 1:,} has a lone " that swallows the rows after it; write it as """"'
            )


def _is_strict(data: bytes, delimiter: str) -> bool:
    """Return whether the text follows RFC 4180. Outside it, polars drops stray quotes and cut-off rows."""
    if b'"' not in data:
        return b"\r" not in data or not LONE_RETURN.search(data)
    between = rf"\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{between}\r\n]*)'
    whole = rf"\A{cell}(?:(?:{between}|\r?\n){cell})*\z"
    return bool(pl.Series([data]).cast(pl.String).str.contains(whole)[0])


def _rows(data: bytes, delimiter: str, spaced: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Yield each row, with the number of the line on which it starts."""
    csv.field_size_limit(limits.CELL_BYTES)
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    # Unless strict, the reader lets one unclosed quote swallow the rows after it.
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=spaced, strict=True)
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
    """Yield each row filled out to this width, and refuse one that is wider."""
    for line, cells in _rows(data, delimiter):
        if any(cell.strip() for cell in cells[width:]):
            raise SamewiseError(
                f"line {line} has {len(cells)} values but the header has {width}; "
                f"put quotes around any value that holds {delimiter!r}, or give --delimiter or --header-row"
            )
        yield [cell or None for cell in cells[:width]] + [None] * (width - len(cells))
