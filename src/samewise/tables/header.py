"""Find the header in a grid of cells, and return the records under it as a table with named columns."""

import math
import re
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

import polars as pl

from samewise.errors import SamewiseError
from samewise.tables.columns import distinct_names, renamed

HEAD_ROWS = 50  # a longer search finds headers under longer preambles, at little but a risk of error
TITLE_ROWS = 5  # the most that are looked for above a single column
MOSTLY = 0.8  # the share of a column's values that must have one shape, for the column to have it
# Values that no header is likely to be, unless the column beneath holds something else.
SHAPES = re.compile(
    r"(?P<email>\S+@\S+\.\w+)|(?P<date>\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b.*)|(?P<street>\d+\w? \D+)"
    r"|(?P<code>[A-Z]{0,4}[-+(). ]*(?:\d[-(). ]*){5,})|(?P<number>-?[\d.,]*\d)"
)
# Under a header: the dashes of a Markdown table or a SQL client's output, or a unit such as (kg).
RULE_OR_UNIT = re.compile(r":?-+:?|\([^\d()]{1,8}\)|\[[^\d\]\"]{1,8}]")
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale?|totaal|合计|合計|итого):?", re.IGNORECASE)

Row = Sequence[str | None]


class Header(NamedTuple):
    """Where a grid's header is, and what it calls the columns."""

    above: int  # rows to skip, such as a title
    height: int  # 0 if the first row is a record
    names: list[str]
    is_stated: bool = False


def find_header(head: Sequence[Row], stated: int | None) -> Header:
    """Find the header among a file's first rows, unless the user stated its row (from 1; 0 for none)."""
    rows = [[(cell or "").strip() for cell in row] for row in head]
    if not any(map(any, rows)):
        raise SamewiseError("it is empty")
    if stated == 0:
        return Header(0, 0, [""] * max(map(len, rows)), is_stated=True)
    if stated is not None:
        if not (0 < stated <= len(rows) and any(rows[stated - 1])):
            raise SamewiseError(f"there is no header in row {stated}; check --header-row")
        width = max(map(len, rows[:stated]))
        return Header(stated - 1, 1, [*rows[stated - 1], *[""] * width][:width], is_stated=True)
    above = _title_rows(rows)
    width = max(map(len, rows[: above + 1]))
    first, *below = (row[:width] + [""] * (width - len(row)) for row in rows[above:] if any(row))
    if below and _is_record(first, below):
        return Header(above, 0, [""] * max(map(len, rows)))
    if len(below) > 2 and any(rows[above + 1]) and _is_second_header(first, below[0], below[1:]):
        return Header(above, 2, _joined_names(first, below[0]))
    return Header(above, 1, first)


def under_header(grid: pl.DataFrame, header: Header, notes: list[str]) -> pl.DataFrame:
    """Return the rows below the header, under its names. Whatever is left out is noted."""
    above, height, names, is_stated = header
    if not height and not is_stated:
        notes.append(f"row {above + 1} reads as a record, so the columns are numbered (--header-row)")
    elif height > 1:
        notes.append(f"took rows {above + 1} and {above + 2} as the header (--header-row)")
    elif above:
        notes.append(f"took row {above + 1} as the header and skipped what is above it (--header-row)")
    if not is_stated and {"email", "date"} & set(map(_shape, names)):
        notes.append("the header holds an e-mail address or a date; if it is a record, give --header-row 0")
    grid = renamed(grid, [str(at) for at in range(grid.width)])
    rows = _skip(grid.slice(above + height), [None] * grid.width, "empty row", notes)
    top = [cell.strip() for row in rows.head(1).rows() for cell in row if cell]
    if rows.width > 1 and top and all(map(RULE_OR_UNIT.fullmatch, top)):
        notes.append("skipped the line of dashes or units under the header")
        rows = rows.slice(1)
    if _ends_in_totals(rows):
        notes.append("skipped the row of totals at the end")
        rows = rows.head(-1)
    if sum(map(bool, names)) > 1:
        rows = _skip(rows, names, "repeated header", notes)
        _check_keeps_its_order(rows, names)
    kept = [at for at, name in enumerate(names) if name or rows.to_series(at).null_count() < rows.height]
    names = distinct_names(names)
    return pl.DataFrame([rows.to_series(at).alias(names[at]) for at in kept])


def _title_rows(rows: list[list[str]]) -> int:
    """Count the rows above the table: those that are empty, or much emptier than the fullest."""
    filled = [[at for at, cell in enumerate(row) if cell] for row in rows]
    written = [number for number, cells in enumerate(filled) if cells]
    fullest = max(filled, key=len)
    if len(fullest) == 1:
        return _title_rows_of_one_column(["".join(row) for row in rows], written)

    def is_title(number: int) -> bool:
        cells = filled[number]
        stops_short = cells[-1] < fullest[-1]
        stands_apart = number + 1 < len(filled) and not filled[number + 1]
        return 2 * len(cells) < len(fullest) or (
            stops_short and len(cells) < len(fullest) and (2 * len(cells) == len(fullest) or stands_apart)
        )

    header = next(number for number in written if not is_title(number))
    # A few overlong rows must not turn all that is above them into a title.
    above = max((len(filled[number]) for number in written if number < header), default=0)
    below = [len(filled[number]) for number in written if number > header]
    is_narrow_table = above and (not below or median_high(below) <= above) and filled[header - 1]
    return written[0] if is_narrow_table else header


def _title_rows_of_one_column(cells: list[str], written: list[int]) -> int:
    """A title is as wide as a single column, so only an empty row under it sets it apart."""
    first = written[0]
    resumes = [number for number in written[1:] if not cells[number - 1]]
    if len(resumes) != 1 or resumes[0] > first + TITLE_ROWS or resumes[0] == written[-1]:
        return first  # any empty rows are missing values
    header = resumes[0]
    if len(cells[first].split()) > len(cells[header].split()) + 1:
        return header
    if cells[first + 1] or _shape(cells[header]):
        return first
    raise SamewiseError(
        f"row {first + 1} may be the header or a title; give --header-row {first + 1} or {header + 1}, "
        "or delete the rows that are not part of the table"
    )


def _shape(cell: str) -> str | None:
    return found.lastgroup if (found := SHAPES.fullmatch(cell[:100])) else None


def _shaped_cells(row: list[str], below: list[list[str]]) -> list[tuple[str, str]]:
    """Return each filled cell of the row whose column has one shape below, with that shape."""
    shaped = []
    for cell, *values in zip(row, *below, strict=True):
        shapes = [_shape(value) for value in values if value]
        if cell and shapes and sum(map(bool, shapes)) >= MOSTLY * len(shapes):
            shaped.append((cell, max(filter(None, shapes), key=shapes.count)))
    return shaped


def _is_record(row: list[str], below: list[list[str]]) -> bool:
    """Return whether the row is like those below: it has a date over dates, say, and no word over any."""
    shaped = _shaped_cells(row, below)
    if any(not _shape(cell) for cell, _ in shaped) or row == [str(at + 1) for at in range(len(row))]:
        return False
    # A short number proves nothing, since years are headers too, unless it starts the count below it.
    count = [each[0] for each in (row, *below[:3])]
    is_counted = any(row[1:]) and not row[1].isdigit() and count in (list("0123"), list("1234"))
    return is_counted or any(_shape(cell) == shape != "number" for cell, shape in shaped)


def _is_second_header(upper: list[str], lower: list[str], below: list[list[str]]) -> bool:
    """Return whether the lower row names the columns that a merged cell of the upper row spans."""
    spanned = [at for at in range(1, len(upper)) if upper[at] in ("", upper[at - 1]) and lower[at]]
    if not spanned or any(map(_shape, lower)):
        return False
    # Unlike a record, it has words over dates or numbers, or nothing of its own over a full column.
    is_full = [all(values) for values in zip(*below, strict=True)]
    return bool(_shaped_cells(lower, below)) or any(
        full and name and cell in ("", name) for full, name, cell in zip(is_full, upper, lower, strict=True)
    )


def _joined_names(upper: list[str], lower: list[str]) -> list[str]:
    """Name each column by its lower cell, or else its upper one, or by both where the lower one repeats."""
    names, group = [], ""
    for above, cell in zip(upper, lower, strict=True):
        group = above or group
        names.append(f"{group} {cell}".strip() if cell and lower.count(cell) > 1 else cell or above)
    return names


def _ends_in_totals(rows: pl.DataFrame) -> bool:
    """Return whether the last row has only a word such as "Total" and numbers, one being its column's sum."""
    last = [cell.strip() for row in rows.tail(1).rows() for cell in row if cell]
    words = [cell for cell in last if not re.search(r"\d", cell)]
    if rows.height <= 2 or len(words) != 1 or not TOTAL.fullmatch(words[0]):
        return False
    for cells in rows:
        plain = cells.str.replace(r",(\d\d?)$", ".$1").str.replace_all(r"[^\d.-]", "")
        numbers = plain.cast(pl.Float64, strict=False)
        if numbers[-1] and math.isclose(numbers[-1], float(numbers.head(-1).sum())):
            return True
    return False


def _check_keeps_its_order(rows: pl.DataFrame, names: list[str]) -> None:
    """Refuse files that were joined end to end with their columns in different orders."""
    suspects = rows.to_series().is_in([name for name in names[1:] if name]).arg_true()
    for at in suspects.head(HEAD_ROWS):
        if sorted((cell or "").strip() for cell in rows.row(at)) == sorted(names):
            raise SamewiseError(
                f"record {at + 1:,} is the header again, in another order; give its parts as separate files"
            )


def _skip(rows: pl.DataFrame, cells: Row, what: str, notes: list[str]) -> pl.DataFrame:
    """Leave out the rows that read as `cells`. Each column is checked only where all before it agreed."""
    found = None
    for series, cell in zip(rows, cells, strict=True):
        values = series if found is None else series.gather(found)
        agrees = values.str.strip_chars().fill_null("") == (cell or "")
        found = agrees.arg_true() if found is None else found.filter(agrees)
        if found.is_empty():
            break
    if found is None or found.is_empty():
        return rows
    notes.append(f"skipped {len(found):,} {what}{'s' if len(found) > 1 else ''}")
    return rows.filter(pl.repeat(True, rows.height, eager=True).scatter(found, False))
