"""Two records, as they are put to whoever answers."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from samewise.errors import SamewiseError
from samewise.learning.label_store import Rows
from samewise.pipeline.results.frames import SIDES
from samewise.pipeline.results.references import pair_rows, rows_of
from samewise.pipeline.results.run import Run

Values = dict[str, str | None]


@dataclass(frozen=True)
class Pair:
    """Two records, as an `answer` function is given them."""

    left: Values  # by the user's column: its text, or None where it is empty
    right: Values
    left_id: str
    right_id: str
    left_source: str
    right_source: str
    rows: Rows = field(repr=False)  # their places in `entities`

    @classmethod
    def of(cls, run: Run, one: int, other: int) -> Self:
        """Make the pair of two rows, with the record of the earlier source on the left."""
        left, right = sorted((int(one), int(other)), key=lambda row: run.source_of_row[row])
        (left_source, left_id), (right_source, right_id) = run.records.row(left), run.records.row(right)
        values = _values(run, left), _values(run, right)
        return cls(*values, left_id, right_id, left_source, right_source, (left, right))

    @property
    def references(self) -> tuple[str, str]:
        return f"{self.left_source}:{self.left_id}", f"{self.right_source}:{self.right_id}"

    def is_at_its_rows(self, run: Run) -> bool:
        """Whether the same two records, with the same values, are still at the pair's rows."""
        return max(self.rows) < len(run.source_of_row) and Pair.of(run, *self.rows) == self


def placed(pair: Pair | tuple[object, object], run: Run) -> Rows:
    """Return the present rows of two ids, or of a pair, which may have moved since it was asked about."""
    if isinstance(pair, Pair):
        if pair.is_at_its_rows(run):
            return pair.rows
        ids, sources = pl.Series([pair.left_id, pair.right_id]), [pair.left_source, pair.right_source]
        left, right = rows_of(ids, pl.Series(sources), run).tolist()
        if (_values(run, left), _values(run, right)) != (pair.left, pair.right):
            raise SamewiseError("these records have changed since the question was asked; ask for another")
        return left, right
    if not isinstance(pair, tuple | list) or len(pair) != len(SIDES):
        raise SamewiseError(f"a pair must be a question or two ids, not {pair!r}")
    columns = {f"{side}_id": pl.Series([str(id).strip()]) for side, id in zip(SIDES, pair, strict=True)}
    [(left, right)] = pair_rows(columns, run).tolist()
    if left == right:
        raise SamewiseError(f"{pair[0]!r} and {pair[1]!r} are one record; give two")
    return left, right


def _values(run: Run, row: int) -> Values:
    source: int = run.source_of_row[row]
    first_row = int(np.searchsorted(run.source_of_row, source))
    return run.sources[source].rows.row(row - first_row, named=True)
