"""Typed tables (polars, pandas, Arrow) as text, written the way a person would have typed it."""

import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any

import numpy as np
import polars as pl

from samewise.errors import SamewiseError
from samewise.tables import limits
from samewise.tables.columns import distinct_names

LIST_SEPARATOR = ", "
EXACT = 2**53  # a float this large has lost digits, and must not pass for a whole id


def as_text(table: Any) -> pl.DataFrame:
    return _frame([flat for name, values in _columns(table) for flat in _flattened(name, values)])


def as_polars(table: Any) -> pl.DataFrame:
    """Numbers stay numbers."""
    return _frame(list(_columns(table)))


def from_rows(rows: Iterable[Any], names: Sequence[str]) -> pl.DataFrame:
    """Tuples of the named values, of which the last may be left out. Whole numbers stay numbers."""
    listed = [list(row) if isinstance(row, tuple | list | np.ndarray) else [] for row in rows]
    widths = {len(row) for row in listed} or {len(names)}
    if widths not in ({len(names)}, {len(names) - 1}):
        raise SamewiseError(f"give a path, a table, or tuples of ({', '.join(names[:-1])}[, {names[-1]}])")
    columns = []
    for at, name in enumerate(names[: widths.pop()]):
        cells = [row[at].item() if isinstance(row[at], np.generic) else row[at] for row in listed]
        is_whole = all(type(cell) is int and abs(cell) <= np.iinfo(np.int64).max for cell in cells)
        columns.append((name, pl.Series(cells, dtype=pl.Int64) if is_whole else _from_objects(cells)))
    return _frame(columns)


def _frame(columns: Sequence[tuple[str, pl.Series]]) -> pl.DataFrame:
    names = distinct_names([name for name, _ in columns])
    return pl.DataFrame([values.alias(name) for (_, values), name in zip(columns, names, strict=True)])


def _columns(table: Any) -> Iterator[tuple[str, pl.Series]]:
    # Told by their traits, so that neither pandas nor pyarrow has to be installed.
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(columns := getattr(table, "columns", None), Sized):
        limits.check_width(len(columns))
    if isinstance(table, pl.DataFrame):
        yield from ((series.name, series) for series in table)
    elif hasattr(table, "iloc") and hasattr(table, "columns"):
        for level, name in enumerate(table.index.names):
            if name is not None and name not in table.columns:
                yield str(name), _from_pandas(table.index.get_level_values(level))
        yield from ((str(name), _from_pandas(values)) for name, values in table.items())
    elif hasattr(table, "column_names") and hasattr(table, "columns"):
        yield from zip(table.column_names, map(pl.Series, table.columns), strict=True)
    elif hasattr(table, "__arrow_c_stream__") and not hasattr(table, "iloc"):  # a pandas Series is no table
        yield from _columns(pl.DataFrame(table))
    else:
        raise SamewiseError(f"give a path, or a pandas, polars or Arrow table, not {type(table).__name__}")


def _from_pandas(values: Any) -> pl.Series:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iufbM":
        is_moment = values.dtype.kind == "M"  # polars does not take pandas' whole seconds
        return pl.Series(values.to_numpy(dtype="datetime64[us]" if is_moment else None))
    cells = values.to_numpy(dtype=object, copy=True)
    cells[values.isna()] = None
    return _from_objects(cells.tolist())


def cell_text(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, list | tuple | np.ndarray):
        return LIST_SEPARATOR.join(map(str, cell))
    if isinstance(cell, float) and (cell.is_integer() or math.isnan(cell)):
        return None if math.isnan(cell) else str(int(cell)) if abs(cell) < EXACT else as_rounded(cell)
    return str(cell).removesuffix(" 00:00:00")


def as_rounded(number: float) -> str:
    """As a spreadsheet shows a number that is too long for it."""
    return np.format_float_scientific(number, trim="-")


def _from_objects(cells: list[Any]) -> pl.Series:
    return pl.Series([cell_text(cell) for cell in cells], dtype=pl.String)


def _flattened(name: str, values: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    values = values.alias("value")
    if isinstance(values.dtype, pl.Struct):
        for part in values.struct.unnest():
            yield from _flattened(f"{name}.{part.name}", part)
        return
    try:
        yield name, _text(values)
    except pl.exceptions.PolarsError as error:
        raise SamewiseError(f"column {name!r} holds {values.dtype} values that are not text") from error


def _text(values: pl.Series) -> pl.Series:
    dtype = values.dtype
    if dtype.is_float():
        # One gap turns a pandas column of whole numbers into floats: 7 must not become "7.0".
        if (values.is_finite() & (values.abs() >= EXACT)).any():
            return _from_objects(values.to_list())
        whole = values.cast(pl.Int64, strict=False).cast(pl.String)
        is_whole = (values == values.floor()).fill_null(False) & whole.is_not_null()
        return whole.zip_with(is_whole, values.fill_nan(None).cast(pl.String))
    if isinstance(dtype, pl.Datetime):
        return values.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    if isinstance(dtype, pl.Duration):
        return values.dt.to_string("iso")
    if dtype.is_nested() or dtype.is_object():
        return _from_objects(values.to_list())
    return values.cast(pl.String) + ""  # a copy: a filtered table shares the long values of rows left out
