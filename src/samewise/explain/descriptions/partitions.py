"""The inputs of a description: a table's partitions, its encoded columns and the reader's preferences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from samewise.compiled import Doubles, Ints, Longs
from samewise.errors import SamewiseError
from samewise.fields.placeholders import ANYWHERE, NAMES_TOO
from samewise.tables.strings import blank, column_of, mend

NO_VALUE = -1
BATCH_ROWS = 32_000  # enough to hide Python, and few enough to stay in cache
LATTICE_ROWS = 8  # the lattice of a smaller partition takes as much room as that of one this size
WORDY = r"^\D{1,80}$"  # a reader knows a thing by its name sooner than by a code or a paragraph

Level = Literal["low", "high"]
OFFSET = 0.14  # the paper's Heuristic 2: a coverage c admits c ± 0.14 c²
MOST_PREDICATES = {"low": 2, "high": 5}  # Heuristic 1, whose threshold the paper leaves open
MOST_DESCRIPTIONS = 20  # the search keeps a path back for each, from every formula of every entity
# Both are in units of quality, which runs from 0 to 1. More obeys the reader at the cost of poorer columns.
DEGREE_WEIGHT = 0.25
DIVERSITY_WEIGHT = 0.5


class Column(NamedTuple):
    name: str
    codes: Ints  # by row: a place in `values`, or NO_VALUE
    values: pl.Series
    frequencies: Longs  # by value: how many rows of the table have it
    consistency: float  # from 0 to 1: how much more the rows of one partition agree than any two rows do
    wordiness: float  # the share of its values that are short and free of digits


class Batch(NamedTuple):
    """Partitions of about the same size."""

    places: Longs  # among those that were asked for
    sizes: Longs
    rows: Longs  # by partition, padded with NO_VALUE

    def codes(self, column: Column) -> Ints:
        return np.where(self.rows == NO_VALUE, np.int32(NO_VALUE), column.codes[self.rows])


def as_read(table: pl.DataFrame, name: str) -> pl.Series:
    """Return a column with invisible differences removed, and with placeholders as nulls."""
    texts = mend(column_of(table, name), "[^ -~]", lambda odd: odd.str.normalize("NFKC")).str.strip_chars()
    is_name = texts.is_in([word.title() for word in NAMES_TOO])
    return blank(texts, texts.str.to_lowercase().is_in(list(ANYWHERE)) & ~is_name)


class Partitions:
    """A table's rows grouped by key, leaving out null keys. Each column is encoded on first use."""

    def __init__(self, keys: pl.Series, table: pl.DataFrame, ids: pl.Series) -> None:
        self.table, self.ids = table, ids
        keyed = pl.DataFrame({"key": keys}).with_row_index("row").drop_nulls()
        order = [pl.col("key").cast(pl.Int64, strict=False), "key"]  # so that "9" comes before "10"
        keyed = keyed.sort(order, nulls_last=True, maintain_order=True)
        runs = keyed["key"].rle().struct.unnest()
        self.keys = runs["value"]
        self.sizes: Longs = runs["len"].cast(pl.Int64).to_numpy()
        self._rows = keyed["row"].cast(pl.Int64).to_numpy()
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._columns: dict[str, Column] = {}

    def find(self, keys: Sequence[object]) -> Longs:
        texts = pl.Series(list(dict.fromkeys(map(str, keys))), dtype=pl.String)
        wanted = texts.cast(self.keys.dtype, strict=False)
        found = self.keys.is_in(wanted.implode()).arg_true()
        place_of = dict(zip(self.keys.gather(found), found, strict=True))
        for text, key in zip(texts, wanted, strict=True):
            if key not in place_of:
                raise SamewiseError(f"there is no entity {text!r}")
        return np.array([place_of[key] for key in wanted], np.int64)

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._count(name)
        return self._columns[name]

    def batches(self, partitions: Longs) -> Iterator[Batch]:
        sizes = self.sizes[partitions]
        size_class = np.ceil(np.log2(sizes))
        for each in np.unique(size_class):
            places = np.flatnonzero(size_class == each)
            turn = np.arange(sizes[places].max())
            step = max(BATCH_ROWS // max(len(turn), LATTICE_ROWS), 1)
            for part in np.split(places, range(step, len(places), step)):
                at = np.minimum(self._starts[partitions[part], None] + turn, len(self._rows) - 1)
                yield Batch(part, sizes[part], np.where(turn < sizes[part, None], self._rows[at], NO_VALUE))

    def _count(self, name: str) -> Column:
        texts = as_read(self.table, name)
        filled = texts.is_not_null().arg_true().to_numpy()
        # Values are numbered by their hash, so that no tie depends on the order of the rows.
        _, codes_of_filled, frequencies = np.unique(
            texts.hash().to_numpy()[filled], return_inverse=True, return_counts=True
        )
        codes, example = np.full(len(texts), NO_VALUE, np.int32), np.empty(len(frequencies), np.int64)
        codes[filled], example[codes_of_filled] = codes_of_filled, filled
        values = texts.gather(example)
        wordiness = values.head(1000).str.contains(WORDY).sum() / max(min(len(values), 1000), 1)
        consistency = self._consistency(codes, frequencies)
        return Column(name, codes, values, frequencies, consistency, float(wordiness))

    def _consistency(self, codes: Ints, frequencies: Longs) -> float:
        """Return Cohen's kappa within partitions. Each row counts the same, however large its partition."""
        partition, codes = np.repeat(np.arange(len(self.sizes)), self.sizes), codes[self._rows]
        partition, codes = partition[codes != NO_VALUE], codes[codes != NO_VALUE]
        others = np.bincount(partition, minlength=len(self.sizes)) - 1
        cells, alike = np.unique(partition << 32 | codes, return_counts=True)
        agreeing = (alike * (alike - 1) / np.maximum(others[cells >> 32], 1)).sum()
        within = (agreeing + 0.5) / ((others[others > 0] + 1).sum() + 1)
        by_chance = (frequencies * (frequencies - 1.0)).sum() / (frequencies.sum() ** 2 + 1.0)
        return float(max((within - by_chance) / (1 - by_chance), 0))


@dataclass(frozen=True)
class Preferences:
    coverage: float = 1.0
    degree: Level = "low"
    diversity: Level = "low"
    top: int = 1
    strict: bool = False  # leave out an entity that has no formula within the interval

    def __post_init__(self) -> None:
        if not isinstance(self.coverage, Real) or not 0 < self.coverage <= 1:
            raise SamewiseError(
                f"coverage is a share of an entity's rows, over 0 and up to 1, not {self.coverage!r}"
            )
        for name, level in (("degree", self.degree), ("diversity", self.diversity)):
            if level not in ("low", "high"):
                raise SamewiseError(f"{name} is 'low' or 'high', not {level!r}")
        if not isinstance(self.top, Integral) or not 1 <= self.top <= MOST_DESCRIPTIONS:
            raise SamewiseError(f"top is a whole number from 1 to {MOST_DESCRIPTIONS}, not {self.top!r}")

    @property
    def seeks_mistakes(self) -> bool:
        return self.coverage < 0.5

    @property
    def interval(self) -> tuple[float, float]:
        offset = OFFSET * self.coverage**2
        return self.coverage - offset, self.coverage + offset

    def formula_score(self, quality: Doubles, coverage: Doubles, predicates: int) -> Doubles:
        length = DEGREE_WEIGHT * (predicates - 1) * (1 if self.degree == "high" else -1)
        return quality - np.abs(coverage - self.coverage) + length

    @property
    def change_score(self) -> float:
        """The score for two neighbouring formulas that share no column. Shared columns scale it down."""
        return DIVERSITY_WEIGHT * (1 if self.diversity == "high" else -1)
