"""Write a table as CSV, Parquet or Excel for use elsewhere: all of it or nothing, with no value altered."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from samewise.errors import SamewiseError
from samewise.tables.columns import column, distinct_names, renamed
from samewise.tables.disk import DRAFT_PREFIX, OWNER_ONLY_FILE, flush
from samewise.tables.places import check_is_no_url

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's limits
MARKUP = "<r>"  # XlsxWriter takes text that starts like this for its own XML
HIGHLIGHT = "#FFE699"
FORM_COLUMN_WIDTH = 18  # characters: most names and dates fit, and so do several columns on a screen
# Text that a spreadsheet would run. Leading apostrophes count, so that guarding can be undone exactly.
FORMULA = r"('*\s*[=+\-@])"
NEGATIVE_NUMBER = r"^-\d+(\.\d+)?$"
MOMENT = "%Y-%m-%d %H:%M:%S%.f"
UTC_OFFSET = r":\d\d(\.\d+)?[+-]\d\d(:\d\d)?$"
TRUTH_VALUES = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
TRAILING_ZEROS = r"\.0+$|(\.\d*[1-9])0+$"
LEADING_COLUMNS = 4  # in a table that we write, this many headers are ours and identify its kind

Writer = Callable[[pl.DataFrame, BinaryIO], object]


@dataclass(frozen=True)
class Form:
    """The layout of a table that a person is to fill in with a spreadsheet."""

    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a drop-down list, by column
    highlighted: Mapping[str, Sequence[bool]] = field(default_factory=dict)  # by column and row


def write_table(frame: pl.DataFrame, path: Path, form: Form | None = None) -> None:
    """Write the frame as CSV, Parquet or Excel, according to the path's suffix."""
    write = writer_for(path, form)
    with replacing(path) as file:
        write(frame, file)


def writer_for(path: Path, form: Form | None = None) -> Writer:
    """Return the function that writes this path's format, or raise if there is none."""
    writers: dict[str, Writer] = {
        ".csv": _write_spreadsheet_csv if form else pl.DataFrame.write_csv,
        ".parquet": pl.DataFrame.write_parquet,
        ".xlsx": partial(_write_workbook, form=form),
    }
    if path.suffix.lower() not in writers:
        raise SamewiseError(f"cannot tell what to write to {path}; end its name in {', '.join(writers)}")
    return writers[path.suffix.lower()]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes this path's place once it is complete. Only its owner can read it."""
    check_is_no_url(path)
    target = path.resolve()
    try:
        with TemporaryDirectory(prefix=DRAFT_PREFIX, dir=target.parent) as scratch:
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


def check_is_of_its_kind(path: Path, columns: Sequence[str], or_else: str) -> None:
    """Refuse to overwrite a file unless it starts with these columns, and so is an earlier result."""
    if holds_something(path) and header_of(path)[:LEADING_COLUMNS] != list(columns[:LEADING_COLUMNS]):
        raise SamewiseError(
            f"{path} is no earlier result of this kind and would be overwritten; name another, or {or_else}"
        )


def holds_something(path: Path) -> bool:
    return os.access(path, os.F_OK) and (not path.is_file() or path.stat().st_size > 0)


def header_of(path: Path) -> list[str]:
    """Return a file's column names, or nothing if it is not in a form that we write."""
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


def as_typed(text: pl.Series, dtypes: Sequence[pl.DataType]) -> pl.Series | None:
    """Undo `as_text` for a column whose parts had these types. Return None if a value would be altered."""
    text = text.alias("value").replace("", None)
    with suppress(pl.exceptions.PolarsError):
        parts = [pl.DataFrame(schema={"value": dtype}) for dtype in dtypes]
        typed = _parsed(text, pl.concat(parts, how="vertical_relaxed").dtypes[0])
        if not any(dtype.is_integer() or dtype.is_decimal() for dtype in dtypes):
            return typed
        # Parsing drops the zeros of 007, and rounds away digits that do not fit, without an error.
        before, after = (each.cast(pl.String).str.replace(TRAILING_ZEROS, "$1") for each in (text, typed))
        return typed if before.equals(after) else None
    return None


def _parsed(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    if isinstance(dtype, pl.Datetime):
        has_offset = text.str.contains(UTC_OFFSET).fill_null(False) & bool(dtype.time_zone)
        plain = text.set(has_offset, None).str.replace(r"^(\S+)$", "$1 00:00:00")
        local = plain.str.to_datetime(MOMENT, time_unit=dtype.time_unit)
        if not dtype.time_zone:
            return local
        exact = text.set(~has_offset, None).str.to_datetime(f"{MOMENT}%#z", time_unit=dtype.time_unit)
        return local.dt.replace_time_zone(dtype.time_zone, ambiguous="earliest").fill_null(exact.cast(dtype))
    if dtype == pl.Date:
        return text.str.to_date("%Y-%m-%d")
    if dtype == pl.Time:
        return text.str.to_time("%H:%M:%S%.f")
    return text.str.to_lowercase().replace_strict(TRUTH_VALUES) if dtype == pl.Boolean else text.cast(dtype)


def guarded(cells: pl.Expr) -> pl.Expr:
    """Put an apostrophe before any text that a spreadsheet would run as a formula from a CSV file."""
    is_number = cells.str.contains(NEGATIVE_NUMBER)
    return pl.when(is_number).then(cells).otherwise(cells.str.replace(f"^{FORMULA}", "'$1"))


def without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame with every header and every text cell `guarded`."""
    headers = pl.DataFrame({"header": frame.columns}).select(guarded(pl.col("header"))).to_series()
    numbered = renamed(frame, [str(at) for at in range(frame.width)])
    return renamed(numbered.with_columns(guarded(pl.col(pl.String))), distinct_names(headers.to_list()))


def _write_spreadsheet_csv(frame: pl.DataFrame, file: BinaryIO) -> None:
    without_formulas(frame).write_csv(file, include_bom=True)  # without the mark, Excel garbles UTF-8


def _write_workbook(frame: pl.DataFrame, file: BinaryIO, form: Form | None) -> None:
    """Write cell by cell: polars' own writer makes an Excel table, whose headers cannot differ by case."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    _check_fits_a_sheet(frame)
    zipped = BytesIO()
    book = Workbook(zipped, {"constant_memory": True, "tmpdir": Path(file.name).parent, "use_zip64": True})
    sheet, plain = book.add_worksheet(), book.add_format({"num_format": "@"})
    highlight = book.add_format({"num_format": "@", "bg_color": HIGHLIGHT})
    sheet.freeze_panes(1, 0)
    highlighted = [form.highlighted.get(name) if form else None for name in frame.columns]
    if form:
        sheet.set_column(0, frame.width - 1, FORM_COLUMN_WIDTH)
        for name, choices in form.choices.items():
            at = frame.columns.index(name)
            sheet.data_validation(1, at, max(frame.height, 1), at, {"validate": "list", "source": [*choices]})
    for row, cells in enumerate(chain([frame.columns], frame.iter_rows())):
        for at, (cell, marks) in enumerate(zip(cells, highlighted, strict=True)):
            style = highlight if row and marks and marks[row - 1] else plain
            if not isinstance(cell, str):
                sheet.write(row, at, cell)
            elif cell.startswith(MARKUP):
                sheet.write_rich_string(row, at, cell[0], cell[1], cell[2:], style)
            else:
                sheet.write_string(row, at, cell, style)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None
    file.write(zipped.getbuffer())


def _check_fits_a_sheet(frame: pl.DataFrame) -> None:
    """Refuse what XlsxWriter would silently cut short."""
    instead = "write .csv or .parquet instead"
    if frame.height >= SHEET_ROWS or frame.width > SHEET_COLUMNS:
        raise SamewiseError(f"{frame.height:,} rows of {frame.width:,} columns do not fit a sheet; {instead}")
    for name in (name for name, dtype in frame.schema.items() if dtype == pl.String):
        cells = column(frame, name)
        emoji = cells.str.count_matches(r"[\x{10000}-\x{10ffff}]")  # Excel counts each as two characters
        if (cells.str.len_chars() + emoji > CELL_CHARACTERS).any():
            raise SamewiseError(f"a value in the column {name!r} is too long for Excel; {instead}")
