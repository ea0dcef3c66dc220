"""Turn polars, pandas and Arrow tables into text, spelled the way a person would have typed it.

Every table first becomes a polars frame of plain scalars, so a value has one spelling by every way in.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from samewise.errors import SamewiseError
from samewise.tables import limits
from samewise.tables.columns import distinct_names

LIST_SEPARATOR = ", "
EXACT = 2**53  # a float this large has lost digits, and must not pass for a whole id
DECIMAL_DIGITS = 38  # the most that polars holds
FARTHEST_DAY = 90_000_000  # from 1970; polars cannot spell a later date, and databases mean "infinity" by one
TICKS_A_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
ARROW_READS = (bool, int, float, Decimal, date, time, datetime, dict)  # without loss, from a column of one

Columns = Iterator[tuple[str, pl.Series]]


def as_text(table: Any) -> pl.DataFrame:
    """Return the table with every value as text."""
    return _frame([(name, _text(values)) for name, values in _columns(table)])


def as_polars(table: Any) -> pl.DataFrame:
    """Return the table with its numbers, truth values, dates and times typed, and all else as text."""
    return _frame(list(_columns(table)))


def from_rows(rows: Iterable[Any], names: Sequence[str]) -> pl.DataFrame:
    """Make a table from tuples of the named values, of which the last may be left out."""
    listed = [list(row) if isinstance(row, tuple | list | np.ndarray) else [] for row in rows]
    widths = {len(row) for row in listed} or {len(names)}
    if widths not in ({len(names)}, {len(names) - 1}):
        raise SamewiseError(f"give a path, a table, or tuples of ({', '.join(names[:-1])}[, {names[-1]}])")
    columns = []
    for at, name in enumerate(names[: widths.pop()]):
        cells = [row[at].item() if isinstance(row[at], np.generic) else row[at] for row in listed]
        is_whole = all(type(cell) is int and abs(cell) <= np.iinfo(np.int64).max for cell in cells)
        columns.append((name, pl.Series(cells, dtype=pl.Int64) if is_whole else from_objects(cells)))
    return _frame(columns)


def from_objects(cells: Iterable[Any]) -> pl.Series:
    """Return a column of text from Python values of any types."""
    return pl.Series([cell_text(cell) for cell in cells], dtype=pl.String)


def cell_text(cell: Any) -> str | None:
    """Spell one Python value as `as_text` spells a column of them."""
    match cell:
        case None | str():
            return cell
        case bool() | np.bool_():
            return str(cell).lower()
        case float() if math.isnan(cell):
            return None
        case float() if cell.is_integer():
            return str(int(cell)) if abs(cell) < EXACT else as_rounded(cell)
        case datetime():
            return str(cell.replace(tzinfo=None)).removesuffix("000").removesuffix(" 00:00:00")
        case bytes():
            with suppress(UnicodeDecodeError):
                return cell.decode()
            return as_hex(cell)
        case list() | tuple() | np.ndarray():
            return LIST_SEPARATOR.join(filter(None, map(cell_text, cell)))
    return str(cell)


def as_rounded(number: float) -> str:
    """Spell a number that has lost its last digits as a spreadsheet would, such as 1.25e+17."""
    return np.format_float_scientific(number, trim="-")


def as_hex(cell: bytes) -> str:
    """Spell bytes as PostgreSQL does."""
    return rf"\x{cell.hex()}"


def _frame(columns: Sequence[tuple[str, pl.Series]]) -> pl.DataFrame:
    names = distinct_names([name for name, _ in columns])
    return pl.DataFrame([values.alias(name) for (_, values), name in zip(columns, names, strict=True)])


def _columns(table: Any) -> Columns:
    """Yield each column as plain scalars. A table is known by its traits, since pandas may be absent."""
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(columns := getattr(table, "columns", None), Sized):
        limits.check_width(len(columns))
    if isinstance(table, pl.DataFrame):
        read, named = _from_polars, [(series.name, series) for series in table]
    elif hasattr(table, "iloc") and hasattr(table, "columns"):
        levels = [(name, table.index.get_level_values(at)) for at, name in enumerate(table.index.names)]
        named = [(name, level) for name, level in levels if name is not None and name not in table.columns]
        read, named = _from_pandas, [*named, *table.items()]
    elif hasattr(table, "__arrow_c_stream__") and not hasattr(table, "dtype"):  # a Series is no table
        import pyarrow as pa

        table = table if isinstance(table, pa.Table) else pa.table(table)  # which would import pandas
        read, named = _from_arrow, list(zip(table.column_names, table.columns, strict=True))
    else:
        raise SamewiseError(f"give a path, or a pandas, polars or Arrow table, not {type(table).__name__}")
    for name, values in named:
        try:
            yield from read(str(name), values)
        except UnicodeError as error:
            raise SamewiseError(f"column {name!r} holds text that is not valid Unicode") from error
        except (ValueError, OverflowError, NotImplementedError, pl.exceptions.PolarsError) as error:
            cause = str(error).partition("\n")[0]
            raise SamewiseError(f"column {name!r} cannot be read ({cause})") from error


def _from_pandas(name: str, values: Any) -> Columns:
    import pyarrow as pa

    if values.dtype.name not in ("object", "category"):
        with suppress(pa.ArrowTypeError, pa.ArrowNotImplementedError):  # sparse or complex numbers
            return _from_arrow(name, pa.array(values, from_pandas=True))
    cells = values.to_numpy(dtype=object, copy=True)
    cells[values.isna()] = None
    # Arrow would force mixed types, and mixed time zones, into the first one that it meets.
    types = set(map(type, cells)) - {type(None)}
    is_uniform = len(types) == 1 and types.pop() in ARROW_READS
    if is_uniform and not any(getattr(cell, "tzinfo", None) for cell in cells):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return _from_arrow(name, pa.array(cells))
    return iter([(name, from_objects(cells))])


def _from_arrow(name: str, values: Any) -> Columns:
    """Convert here whatever polars would refuse, misread or panic on."""
    import pyarrow as pa
    import pyarrow.compute as pc

    values = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    kind = values.type
    if pa.types.is_dictionary(kind):
        yield from _from_arrow(name, values.cast(kind.value_type))
    elif pa.types.is_struct(kind):
        for field, part in zip(kind, values.flatten(), strict=True):
            yield from _from_arrow(f"{name}.{field.name}", part)
    elif pa.types.is_decimal(kind):
        fits = 0 <= kind.scale <= kind.precision <= DECIMAL_DIGITS
        yield name, pl.Series(values.cast(pa.decimal128(kind.precision, kind.scale) if fits else pa.string()))
    elif pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-")):
        yield from _from_arrow(name, pc.local_timestamp(values))  # polars knows only named zones
    elif isinstance(kind, pa.BaseExtensionType) and kind.extension_name.startswith("pandas."):
        yield from _from_polars(name, pl.Series(values))
    elif isinstance(kind, pa.BaseExtensionType) or kind.num_fields or pa.types.is_interval(kind):
        yield name, from_objects(values.to_pylist())
    else:
        values.validate(full=not pa.types.is_date(kind))  # polars takes it on trust that text is UTF-8
        yield from _from_polars(name, pl.Series(values))


def _from_polars(name: str, values: pl.Series) -> Columns:
    values, dtype = values.alias("value"), values.dtype
    if isinstance(dtype, pl.Struct):
        for part in values.struct.unnest():
            yield from _from_polars(f"{name}.{part.name}", part)
    elif isinstance(dtype, pl.Extension) and dtype.ext_name() == "pandas.period":
        yield name, _periods(values.ext.storage(), json.loads(dtype.ext_metadata() or "")["freq"])
    elif isinstance(dtype, pl.Extension):
        yield from _from_polars(name, values.ext.storage())
    elif dtype == pl.Float16:
        yield name, values.cast(pl.Float32)
    elif isinstance(dtype, pl.Duration):
        yield name, values.dt.to_string("iso")
    elif isinstance(dtype, pl.Date | pl.Datetime):
        days = values.to_physical() // (TICKS_A_DAY[dtype.time_unit] if isinstance(dtype, pl.Datetime) else 1)
        yield name, values.to_frame().select(pl.when(days.abs() < FARTHEST_DAY).then("value")).to_series()
    elif dtype.is_nested():
        yield from _from_arrow(name, values.to_arrow())
    elif dtype in (pl.Object, pl.Binary):
        yield name, from_objects(values.to_list())
    else:
        yield name, values if dtype.is_numeric() or dtype in (pl.Boolean, pl.Time) else values.cast(pl.String)


def _periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    """Spell pandas' periods, such as 2024-03 and 2024Q1. They are saved as counts from 1970."""
    try:
        from pandas import Period
    except ImportError as error:
        raise SamewiseError("it has a column of pandas periods; pip install pandas to read it") from error
    return from_objects(None if each is None else Period(ordinal=each, freq=frequency) for each in ordinals)


def _text(values: pl.Series) -> pl.Series:
    values = values.alias("value")
    if values.dtype.is_float():
        # One gap turns a pandas column of whole numbers into floats: 7 must not become "7.0".
        if (values.is_finite() & (values.cast(pl.Float64).abs() >= EXACT)).any():
            return from_objects(values.to_list())
        whole = values.cast(pl.Int64, strict=False).cast(pl.String)
        is_whole = (values == values.floor()).fill_null(False) & whole.is_not_null()
        return whole.zip_with(is_whole, values.fill_nan(None).cast(pl.String))
    if isinstance(values.dtype, pl.Datetime):
        text = values.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
        if zone := values.dtype.time_zone:  # when the clocks go back, an offset marks the repeated hour
            is_first = values == values.dt.replace_time_zone(None).dt.replace_time_zone(
                zone, ambiguous="earliest"
            )
            return text.zip_with(is_first.fill_null(True), values.dt.to_string("%Y-%m-%d %H:%M:%S%.f%:z"))
        return text
    if values.dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    return values.cast(pl.String) + ""  # a copy: a filtered table shares the long values of rows left out
