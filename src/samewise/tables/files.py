"""Reading a file of any supported format as a table of text."""

import codecs
import io
import json
import re
from pathlib import Path

import chardet
import polars as pl

from samewise.errors import SamewiseError
from samewise.tables import limits
from samewise.tables.delimited import read_delimited
from samewise.tables.frames import as_polars, as_text
from samewise.tables.places import FORMS, DatabaseTable, Origin


def read_json(data: bytes) -> pl.DataFrame:
    is_array = data.lstrip().startswith(b"[")
    try:
        if is_array:
            return as_text(pl.read_json(data, infer_schema_length=None))
        found = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
        limits.check_width(len(found))
        # Read as numbers, long ids in a column with one decimal would lose digits.
        schema = {name: dtype if dtype.is_nested() else pl.String() for name, dtype in found.items()}
        rows = pl.read_ndjson(data, schema=schema)
    except pl.exceptions.PolarsError as error:
        cause = "it is not a JSON array of objects" if is_array else _first_fault(data)
        raise SamewiseError(cause or f"it is not JSON Lines ({str(error).splitlines()[0]})") from error
    for name, dtype in schema.items() if rows.height == 1 else ():
        if isinstance(dtype, pl.List) and dtype.inner == pl.Struct:
            raise SamewiseError(f"it is one object, with its records under {name!r}; save that array alone")
    return as_text(rows)


def _first_fault(data: bytes) -> str | None:
    """polars does not say which line it dislikes."""
    for number, line in enumerate(data.split(b"\n"), 1):
        constants: list[str] = []
        try:
            is_object = not line.strip() or isinstance(
                json.loads(line, parse_constant=constants.append), dict
            )
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            return f"it is not JSON Lines: line {number} is not one whole object"
        if constants:
            return f"line {number} holds {constants[0]}, which JSON does not allow; write null"
    return None


WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET_SUFFIXES = {".parquet", ".pq"}
JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
ARCHIVE_SUFFIXES = {".gz", ".zip", ".bz2", ".xz", ".zst", ".7z"}
BINARY_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15")  # .xlsx, .xls and Parquet
OPENING_FENCE = re.compile(rb"\s*?```+ ?\w* *(?=[\r\n])")
CLOSING_FENCE = re.compile(rb"(?<=[\r\n])```+\s*\Z")
FENCE_REACH = 100  # bytes from the end


def read_file(path: Path, origin: Origin, notes: list[str]) -> pl.DataFrame:
    """Errors and notes leave the file's name to the caller."""
    suffix = path.suffix.lower()
    if path.is_dir():
        raise SamewiseError("it is a folder; give the files in it")
    if suffix in ARCHIVE_SUFFIXES:
        raise SamewiseError("it is compressed; unpack it first")
    if path.parts[0].endswith(":") and not path.drive and not path.exists():
        raise SamewiseError(f"{path.parts[0]}// is not supported; give a file, {FORMS}")
    data = contents(path)  # given a path, polars would expand wildcards and fetch what looks like an address
    if not data or data.isspace():
        raise SamewiseError("it is empty")
    if data.startswith(b"SQLite format 3\0"):
        raise SamewiseError(f"it is a SQLite database; name a table, as in {DatabaseTable('NAME', path)}")
    if suffix in WORKBOOK_SUFFIXES:
        from samewise.tables.excel import read_workbook

        return read_workbook(data, origin, notes)
    if suffix in PARQUET_SUFFIXES:
        return _read_parquet(data)
    if data.startswith(BINARY_STARTS):
        raise SamewiseError("it is a workbook or Parquet, not text; end its name in .xlsx, .xls or .parquet")
    data = _unfenced(as_utf8(data, origin.encoding, notes), notes)
    return read_json(data) if suffix in JSON_SUFFIXES else read_delimited(data, origin, notes)


def _unfenced(data: bytes, notes: list[str]) -> bytes:
    """Copied from a chat or a README, a table keeps its fence. Lines keep their numbers."""
    opening, closing = OPENING_FENCE.match(data), CLOSING_FENCE.search(data, len(data) - FENCE_REACH)
    if not (opening or closing):
        return data
    notes.append("skipped the Markdown fence around the table")
    fence = opening[0] if opening else b""
    return b"\n" * fence.count(b"\n") + data[len(fence) : closing.start() if closing else None]


def _read_parquet(data: bytes) -> pl.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data), coerce_int96_timestamp_unit="us")
        limits.check_width(len(file.schema_arrow))
        return as_polars(file.read())
    except (pa.ArrowException, OSError) as error:
        raise SamewiseError("it is not a Parquet file, or is damaged") from error


# Each further single-byte encoding would be mistaken for Windows-1252 in files with few accents.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "cp932", "cp949"),
)
ASCII_SAMPLE_BYTES = 1_000_000  # enough to tell UTF-16 from ASCII, in a file with no accent to look for


def contents(path: Path) -> bytes:
    """Errors leave the file's name to the caller."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise SamewiseError(f"cannot read it ({error.strerror})") from error


def as_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    is_ascii = data.isascii()
    reach = ASCII_SAMPLE_BYTES if is_ascii else len(data)
    found = (
        None if encoding else chardet.detect(data, max_bytes=reach, include_encodings=ENCODINGS)["encoding"]
    )
    name = encoding or found or "UTF-8"  # chardet finds none in text with many control codes
    if not (is_ascii and found == "ascii"):  # chardet calls text UTF-8 even if it ends in half a letter
        try:
            data = data.decode(name).encode()
        except LookupError:
            raise SamewiseError(f"there is no encoding called {name!r}; check --encoding") from None
        except UnicodeError as error:
            raise SamewiseError(f"it is not {name} text; save it as UTF-8, or give --encoding") from error
        if found and not found.lower().startswith("utf"):
            notes.append(f"read as {found} text (--encoding)")
    return data.removeprefix(codecs.BOM_UTF8)


def as_lines(data: bytes) -> io.TextIOWrapper:
    """Each ends in \\n, whatever system wrote it."""
    return io.TextIOWrapper(io.BytesIO(as_utf8(data, None, [])), encoding="utf-8")
