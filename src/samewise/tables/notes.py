"""What is said about a table in reading it. Notes are saved and shared, so they quote no record."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import polars as pl

from samewise.errors import SamewiseError
from samewise.tables.date_orders import Orders
from samewise.tables.strings import ROUNDED

ROWS_LOOKED_AT = 1_000  # spread over the table; what is rarer than this shows is seldom worth a note
LETTERS_LOOKED_AT = 30  # of a value: enough for a number or a date


@contextmanager
def naming(label: object) -> Iterator[None]:
    """Start any error with the table's path, URL or description."""
    try:
        yield
    except SamewiseError as error:
        raise SamewiseError(f"{label}: {error}") from error.__cause__


def tell(notes: Iterable[str]) -> None:
    """For a table that is read once and not kept, so that no project lists its notes."""
    for note in notes:
        logging.getLogger("samewise").warning("Note: %s", note if note.isprintable() else repr(note))


def spoilt_columns(rows: pl.DataFrame) -> Iterator[str]:
    for cells in rows.gather_every(rows.height // ROWS_LOOKED_AT + 1):
        values = [cell[:LETTERS_LOOKED_AT] for cell in cells.to_list() if cell]
        if any(map(re.compile(ROUNDED).match, values)):
            yield (
                f"the column {cells.name!r} holds numbers that a spreadsheet has rounded, as in 1.2E+15; "
                "they are no evidence, unless it is an amount or a price"
            )
        if Orders.of(values).are_mixed:
            yield (
                f"the column {cells.name!r} has dates with the day first and others with the month first; "
                "any that fit both are read in the commoner way, so write them as YYYY-MM-DD"
            )
