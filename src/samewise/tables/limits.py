"""The limits on the size of what Samewise takes in, and their checks. docs/files.md lists them."""

from io import BytesIO
from typing import IO, TYPE_CHECKING

from samewise.errors import SamewiseError

if TYPE_CHECKING:
    import polars as pl

MEGABYTE = 2**20

COLUMNS = 2_000  # of a table: as many as SQLite holds, and more than PostgreSQL
CELL_BYTES = 10 * MEGABYTE  # a long novel is three; more is a file in a cell, or a quote that was left open
UNPACKED_RATIO = 30  # for a file that unpacks to more than an upload may be; tables seldom pack so well

# Over HTTP. The library and the command line take files and batches of any size.
UPLOAD_BYTES = 1024 * MEGABYTE  # about ten million rows
BODY_BYTES = 8 * MEGABYTE  # of any other request: it holds the largest addition of usual records
LOOKUPS = 1_000  # in a batch; other clients wait while it runs
ADDITIONS = 10_000  # in a request
MATCHES = 100  # for one lookup
ROWS = 10_000  # of one entity, in a reply

NAME_SHOWN = 60  # letters of a column's name, in a refusal


def check_width(columns: int) -> None:
    """Refuse too many columns. Call it as soon as the width is known, since even empty ones cost memory."""
    if columns > COLUMNS:
        raise SamewiseError(
            f"it has {columns:,} columns, and the limit is {COLUMNS:,}; "
            "keep those that tell one record from another"
        )


def check_table(rows: "pl.DataFrame") -> None:
    """Refuse a table of text with too many columns or too long a value. Errors do not name it."""
    check_width(rows.width)
    for values in rows:
        if values.estimated_size() > CELL_BYTES:  # that size is the sum of the cells'
            sizes = values.alias("value").str.len_bytes()
            for row in (sizes > CELL_BYTES).arg_true().head(1):
                raise _too_long(sizes[row], values.name, f" of record {row + 1:,}")


def check_cell(text: str, column: str) -> None:
    """Refuse too long a value that comes in no table."""
    if (size := len(text.encode(errors="replace"))) > CELL_BYTES:
        raise _too_long(size, column, "")


def check_unpacked(size: int, packed_size: int) -> None:
    """Refuse a small compressed file that would fill the memory."""
    if size > max(UPLOAD_BYTES, UNPACKED_RATIO * packed_size):
        raise SamewiseError(
            f"it unpacks to over {UPLOAD_BYTES // MEGABYTE:,} MB and {UNPACKED_RATIO} times its size; "
            "if that is right, give the table uncompressed"
        )


def unpack(stream: IO[bytes], packed_size: int) -> bytes:
    """Return all that a decompressor gives, but stop it at the limit."""
    with stream, BytesIO() as unpacked:
        while unpacked.write(stream.read(MEGABYTE)):
            check_unpacked(unpacked.tell(), packed_size)
        return unpacked.getvalue()


def _too_long(size: int, column: str, where: str) -> SamewiseError:
    return SamewiseError(
        f"the value in column {column[:NAME_SHOWN]!r}{where} is {size:,} bytes long, and the limit is "
        f"{CELL_BYTES // MEGABYTE} MB; shorten it, or remove the column"
    )
