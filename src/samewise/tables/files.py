"""Read a file or standard input: unpack it, tell its format, and decode its text."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import sys
import zlib
from collections import deque
from pathlib import Path, PurePath
from zipfile import BadZipFile, ZipFile

import chardet
import polars as pl

from samewise.errors import SamewiseError
from samewise.tables import limits
from samewise.tables.delimited import read_delimited
from samewise.tables.frames import as_polars, as_text
from samewise.tables.places import FORMS, STANDARD_INPUT, DatabaseTable, Origin
from samewise.tables.spooling import PIECE_ROWS, is_large, spooled

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET_SUFFIXES = {".parquet", ".pq"}
JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
ARCHIVE_SUFFIXES = {".gz", ".zip", ".bz2", ".xz", ".zst", ".7z"}

# How each format starts. Standard input has no name to go by, and a file's name may be wrong.
GZIP, ZSTD, XZ, ZIP, XLS = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ\0", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
PARQUET, ARROW = b"PAR1\x15", b"ARROW1\0"
BZIP2 = re.compile(rb"BZh\d1AY&SY")
JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
SQLITE = re.compile(rb"SQLite format 3\0")
DUCKDB = re.compile(rb".{8}DUCK..\0", re.DOTALL)
OFFICE_PARTS = {"[Content_Types].xml", "mimetype"}  # a zip with one of these is a document

OPENING_FENCE = re.compile(rb"\s*?```+ ?\w* *(?=[\r\n])")
CLOSING_FENCE = re.compile(rb"(?<=[\r\n])```+\s*\Z")
USUAL_CELL = 10  # bytes as text, for a file that does not say
FENCE_REACH = 100  # bytes from the end
ENOUGH_ASCII = 200_000  # bytes that tell as much of the encoding as any longer run of 7-bit text does


def read_file(path: Path, origin: Origin, notes: list[str]) -> pl.DataFrame:
    """Return the file's table, typed only if it is Parquet or Arrow. Errors and notes do not name it."""
    if path.is_dir():
        raise SamewiseError("it is a folder; give the files in it")
    if path.parts[0].endswith(":") and not path.drive and not path.exists():
        raise SamewiseError(f"{path.parts[0]}// is not supported; give a file, or {FORMS}")
    # Given a path, polars would expand wildcards and fetch what looks like an address.
    data, name = _unpacked(contents(path), path)
    suffix = name.suffix.lower()
    if not data or data.isspace():
        raise SamewiseError("it is empty")
    if SQLITE.match(data) or DUCKDB.match(data):
        example = DatabaseTable("NAME", path, "sqlite://" if SQLITE.match(data) else "duckdb://")
        raise SamewiseError(f"it is a database; name a table, as in {example}")
    if data.startswith((PARQUET, ARROW)) or suffix in PARQUET_SUFFIXES:
        return _read_columnar(data)
    if data.startswith((ZIP, XLS)) or suffix in WORKBOOK_SUFFIXES:
        from samewise.tables.excel import read_workbook

        return read_workbook(data, origin, notes)
    data = _unfenced(as_utf8(data, origin.encoding, notes), notes)
    is_json = suffix in JSON_SUFFIXES or (JSON.match(data) and not origin.delimiter)
    return _read_json(data) if is_json else read_delimited(data, origin, notes)


def contents(path: Path) -> bytes:
    """Return the bytes of a file, or of standard input. Errors do not name it."""
    try:
        return sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
    except OSError as error:
        raise SamewiseError(f"cannot read it ({error.strerror})") from error


def as_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """Return text in this encoding, or else in the one that chardet finds, as UTF-8 without a mark."""
    if not encoding:
        found = chardet.detect(data, max_bytes=ENOUGH_ASCII if data.isascii() else len(data))
        if not found["encoding"] and found["mime_type"] != "application/octet-stream":
            raise SamewiseError(f"it is a file of the type {found['mime_type']}, not a table or text")
        encoding = found["encoding"] or "UTF-8"
        if encoding == "ascii":
            return data
        if not encoding.lower().startswith("utf"):
            notes.append(f"read as {encoding} text (--encoding)")
    try:
        if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):  # checked in pieces, to spare two copies
            pieces = (data[at : at + limits.MEGABYTE] for at in range(0, len(data), limits.MEGABYTE))
            deque(codecs.iterdecode(pieces, "utf-8"), maxlen=0)
            return data.removeprefix(codecs.BOM_UTF8)
        return data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise SamewiseError(f"there is no encoding called {encoding!r}; check --encoding") from None
    except UnicodeError as error:
        raise SamewiseError(f"it is not {encoding} text; save it as UTF-8, or give --encoding") from error


def as_lines(data: bytes) -> io.TextIOWrapper:
    """Return the lines of a text file. Each ends in \\n, whatever system wrote it."""
    return io.TextIOWrapper(io.BytesIO(as_utf8(data, None, [])), encoding="utf-8")


def _unpacked(data: bytes, name: PurePath) -> tuple[bytes, PurePath]:
    """Return the content and name of the file inside a compressed one. Any other is returned as it is."""
    try:
        if data.startswith(ZIP):
            return _only_member(ZipFile(io.BytesIO(data)), len(data)) or (data, name)
        if data.startswith(ZSTD):
            import pyarrow as pa

            stream = pa.input_stream(pa.py_buffer(data), compression="zstd")
        elif data.startswith((GZIP, XZ)) or BZIP2.match(data):
            codec = gzip if data.startswith(GZIP) else lzma if data.startswith(XZ) else bz2
            stream = codec.open(io.BytesIO(data))
        else:
            return data, name
        inner = PurePath(name.stem) if name.suffix.lower() in ARCHIVE_SUFFIXES else name
        return limits.unpack(stream, len(data)), inner
    except (OSError, EOFError, RuntimeError, BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise SamewiseError("it cannot be unpacked: it is cut off, damaged or has a password") from error


def _only_member(archive: ZipFile, packed_bytes: int) -> tuple[bytes, PurePath] | None:
    """Return the content and name of the one file in a zip, or None if the zip is a workbook."""
    if OFFICE_PARTS & set(archive.namelist()):
        return None
    # macOS adds hidden files of its own to every zip.
    names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.[^/]*)?$", name)]
    if len(names) != 1:
        raise SamewiseError(f"it is a zip of {len(names):,} files; unpack it, and give the ones to read")
    return limits.unpack(archive.open(names[0]), packed_bytes), PurePath(names[0])


def _unfenced(data: bytes, notes: list[str]) -> bytes:
    """Remove the Markdown fence of a table that was pasted from a page. Lines keep their numbers."""
    opening, closing = OPENING_FENCE.match(data), CLOSING_FENCE.search(data, len(data) - FENCE_REACH)
    if not (opening or closing):
        return data
    notes.append("skipped the Markdown fence around the table")
    fence = opening[0] if opening else b""
    return b"\n" * fence.count(b"\n") + data[len(fence) : closing.start() if closing else None]


def _read_columnar(data: bytes) -> pl.DataFrame:
    """Read Parquet or Arrow with pyarrow: polars' reader panics on some types, and clamps INT96 dates."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        if data.startswith(ARROW):
            return as_polars(pa.ipc.open_file(data).read_all())
        file = pq.ParquetFile(pa.BufferReader(data), coerce_int96_timestamp_unit="us")
        limits.check_width(len(file.schema_arrow))
        if is_large(file.metadata.num_rows * len(file.schema_arrow) * USUAL_CELL):
            return spooled(as_polars(pa.table(batch)) for batch in file.iter_batches(PIECE_ROWS))
        return as_polars(file.read())
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise SamewiseError("it is not a Parquet file, or is damaged") from error


def _read_json(data: bytes) -> pl.DataFrame:
    """Read JSON Lines, or one array of objects."""
    is_array = data.lstrip().startswith(b"[")
    try:
        if is_array:
            return as_text(pl.read_json(data, infer_schema_length=None))
        _check_is_not_one_table(data)
        found = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
        limits.check_width(len(found))
        # Read as numbers, long ids in a column with one decimal would lose digits.
        schema = {name: dtype if dtype.is_nested() else pl.String() for name, dtype in found.items()}
        return as_text(pl.read_ndjson(data, schema=schema))
    except pl.exceptions.PolarsError as error:
        cause = "it is not a JSON array of objects of one shape" if is_array else _first_bad_line(data)
        raise SamewiseError(cause or f"it is not JSON Lines ({str(error).splitlines()[0]})") from error


def _check_is_not_one_table(data: bytes) -> None:
    """Refuse one object that holds a whole table, since it would pass for a single record."""
    try:
        whole = json.loads(data)
    except (ValueError, RecursionError):
        return
    values = whole if isinstance(whole, dict) else {}
    for name, value in values.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            raise SamewiseError(f"it is one object, with its records under {name!r}; save that array alone")
    if len(values) > 1 and all(isinstance(value, dict | list) for value in values.values()):
        raise SamewiseError(
            "it is one object, not an array of records; in pandas, save it with orient='records'"
        )


def _first_bad_line(data: bytes) -> str | None:
    """Say which line is not a JSON object, since polars does not."""
    for number, line in enumerate(data.split(b"\n"), 1):
        constants: list[str] = []
        try:
            value = json.loads(line.strip() or b"{}", parse_constant=constants.append)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            return f"it is not JSON Lines: line {number} is not one whole object"
        if constants:
            return f"line {number} holds {constants[0]}, which JSON does not allow; write null"
    return None
