"""Writing a table for use elsewhere: all of it or nothing, with its text still text."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from samewise.errors import SamewiseError
from samewise.tables.columns import column
from samewise.tables.disk import OWNER_ONLY_FILE, flush
from samewise.tables.places import check_is_no_url

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's limits
MARKUP = "<r>"  # XlsxWriter takes text that starts so for XML of its own


def write_workbook(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Cell by cell: polars' own writer makes a table, whose headers cannot differ by case alone."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    _check_fits_a_sheet(frame)
    zipped = BytesIO()
    book = Workbook(zipped, {"constant_memory": True, "tmpdir": Path(file.name).parent, "use_zip64": True})
    sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@"})
    sheet.freeze_panes(1, 0)
    for row, cells in enumerate(chain([frame.columns], frame.iter_rows())):
        for at, cell in enumerate(cells):
            if not isinstance(cell, str):
                sheet.write(row, at, cell)
            elif cell.startswith(MARKUP):
                sheet.write_rich_string(row, at, cell[0], cell[1], cell[2:], as_text)
            else:
                sheet.write_string(row, at, cell, as_text)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None
    file.write(zipped.getbuffer())


def _lengths(cells: pl.Series) -> pl.Series:
    """Excel counts an emoji as two characters, and XlsxWriter cuts what is too long without a word."""
    return cells.str.len_chars() + cells.str.count_matches(r"[\x{10000}-\x{10ffff}]")


def _check_fits_a_sheet(frame: pl.DataFrame) -> None:
    instead = "write .csv or .parquet instead"
    if frame.height >= SHEET_ROWS or frame.width > SHEET_COLUMNS:
        raise SamewiseError(f"{frame.height:,} rows of {frame.width:,} columns do not fit a sheet; {instead}")
    for name, kind in frame.schema.items():
        if kind == pl.String and (_lengths(column(frame, name)) > CELL_CHARACTERS).any():
            raise SamewiseError(f"a value in the column {name!r} is too long for Excel; {instead}")


FORMULA = r"('*[=+\-@])"
NUMBER = r"^-\d+$"

LEADING_COLUMNS = 4  # are ours in a table that we write, and tell its kind

Writer = Callable[[pl.DataFrame, BinaryIO], object]


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """As CSV, Parquet or Excel, by the path's suffix."""
    write = writer_for(path)
    with replacing(path) as file:
        write(frame, file)


def writer_for(path: Path) -> Writer:
    writers: dict[str, Writer] = {
        ".csv": pl.DataFrame.write_csv,
        ".parquet": pl.DataFrame.write_parquet,
        ".xlsx": write_workbook,
    }
    if path.suffix.lower() not in writers:
        raise SamewiseError(f"cannot tell what to write to {path}; end its name in {', '.join(writers)}")
    return writers[path.suffix.lower()]


def check_is_of_its_kind(path: Path, columns: Sequence[str], or_else: str) -> None:
    """Any other file may be one that a project once took in, and the only copy of that."""
    if holds_something(path) and header_of(path)[:LEADING_COLUMNS] != list(columns[:LEADING_COLUMNS]):
        raise SamewiseError(
            f"{path} is no earlier result of this kind and would be overwritten; name another, or {or_else}"
        )


def holds_something(path: Path) -> bool:
    return os.access(path, os.F_OK) and (not path.is_file() or path.stat().st_size > 0)


def header_of(path: Path) -> list[str]:
    """Empty unless the file is in the form in which we write."""
    import fastexcel

    with suppress(OSError, pl.exceptions.PolarsError, fastexcel.FastExcelError):
        if path.is_file():
            with path.open("rb") as file:
                if path.suffix.lower() == ".xlsx":
                    sheet = fastexcel.read_excel(file.read()).load_sheet(0, n_rows=0, dtypes="string")
                    return [each.name for each in sheet.available_columns()]
                if path.suffix.lower() == ".parquet":
                    return list(pl.read_parquet_schema(file))
                return file.readline().decode("utf-8-sig", "replace").rstrip().split(",")
    return []


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes this path's place once it is complete, and is readable by its owner only."""
    check_is_no_url(path)
    target = path.resolve()
    try:
        with TemporaryDirectory(prefix=".samewise-", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.chmod(OWNER_ONLY_FILE)
            draft.replace(target)
            flush(target.parent)
    except (OSError, pl.exceptions.ComputeError) as error:  # Parquet's writer wraps the system's errors
        raise SamewiseError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from error


def guarded(cells: pl.Expr) -> pl.Expr:
    """For CSV: with an apostrophe before what a spreadsheet would run as a formula."""
    return pl.when(cells.str.contains(NUMBER)).then(cells).otherwise(cells.str.replace(f"^{FORMULA}", "'$1"))
