"""Excel and OpenDocument workbooks."""

import fastexcel
import polars as pl

from samewise.errors import SamewiseError
from samewise.tables import limits
from samewise.tables.columns import unknown_name
from samewise.tables.frames import EXACT, as_rounded
from samewise.tables.header import HEAD_ROWS, find_header, under_header
from samewise.tables.places import Origin

# A workbook keeps every date, and every time of day, as a moment.
HALF_A_MOMENT = r"^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-31 (\d\d:\d\d:\d\d)$"
LONG_NUMBER = "^[0-9]{16,}$"  # Excel keeps 15 digits of one that is typed in


def read_workbook(data: bytes, origin: Origin, notes: list[str]) -> pl.DataFrame:
    try:
        workbook = fastexcel.read_excel(data)
        sheet = _sheet(workbook, origin.sheet, notes)
        limits.check_width(sheet.width)
        grid = sheet.to_polars().select(pl.all().str.replace(HALF_A_MOMENT, "$1$2"))
        if any(cells.str.contains(LONG_NUMBER).any() for cells in grid):
            # Read as truth values, number cells have one and text cells do not.
            numbers = workbook.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="boolean")
            grid = pl.DataFrame(list(map(_showing_rounding, grid, numbers.to_polars())))
    except fastexcel.FastExcelError as error:
        raise SamewiseError("it is not a workbook, or is damaged or protected by a password") from error
    head = grid.head(HEAD_ROWS + (origin.header_row or 0)).rows()
    return under_header(grid, find_header(head, origin.header_row), notes)


def _sheet(workbook: fastexcel.ExcelReader, wanted: str | None, notes: list[str]) -> fastexcel.ExcelSheet:
    """The sheet asked for, or else the visible one with the most cells: covers and notes are small."""
    names = workbook.sheet_names
    if wanted is not None and wanted not in names:
        raise unknown_name("it has no sheet", wanted, names)
    sheets = [
        workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        for name in (names if wanted is None else [wanted])
    ]
    sheet = max(sheets, key=lambda sheet: (sheet.visible == "visible", sheet.height * sheet.width))
    if others := [repr(other.name) for other in sheets if other is not sheet and other.height]:
        notes.append(f"read sheet {sheet.name!r}, not {', '.join(others)} (--sheet)")
    return sheet


def _showing_rounding(cells: pl.Series, as_truth: pl.Series) -> pl.Series:
    """Numbers that have lost their last digits would otherwise read as whole ids."""
    rows = (cells.str.contains(LONG_NUMBER) & as_truth.is_not_null()).arg_true()
    long = cells.gather(rows).cast(pl.Float64)
    if (long % 10 != 0).any() and (long < EXACT).all():  # a program wrote them, in full
        return cells
    return cells.scatter(rows, pl.Series([as_rounded(each) for each in long], dtype=pl.String))
