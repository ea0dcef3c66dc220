"""A small, fixed-size view of each column, so that inference costs the same on a table of any length."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from re import MULTILINE, findall

import polars as pl

from samewise.fields import placeholders
from samewise.fields.kinds import Role
from samewise.fields.lexicon import header_words, suggested_role, unaccented
from samewise.tables.strings import column_of

# Rows that are counted. More would find rarer placeholders, and cost time.
SAMPLE_ROWS = 10_000
# Values that are read one by one. Shares come out within about 8 points.
VALUES_READ = 160
# No pattern needs more of a value than this.
LONGEST_VALUE = 160


@dataclass(eq=False)
class Profile:
    source: str
    header: str
    sample: pl.Series  # raw, and row for row with the samples of the table's other columns
    values: list[str]  # some of those that are present, in lower case
    variety: float  # distinct values for each value in the sample
    distinct: int

    @cached_property
    def words(self) -> tuple[str, ...]:
        return header_words(self.header)

    @cached_property
    def hint(self) -> Role | None:
        return suggested_role(self.words)

    @cached_property
    def filled(self) -> float:
        """The share of the rows that hold a value."""
        return 1 - self.sample.null_count() / max(len(self.sample), 1)

    @cached_property
    def tokens(self) -> list[list[str]]:
        return [tokens_of(value) for value in self.values]

    @cached_property
    def mean_words(self) -> float:
        # Unspaced scripts take about two characters a word.
        counts = (len(v) / 2 if v[0] >= "\u3000" and " " not in v else v.count(" ") + 1 for v in self.values)
        return sum(counts) / max(len(self.values), 1)

    @cached_property
    def numbers(self) -> list[float]:
        return [float(value.replace(",", ".")) for value in self.matches("-?[0-9]+(?:[.,][0-9]+)?")]

    @cached_property
    def _lines(self) -> str:
        return "\n".join(self.values)

    def fills_gaps_of(self, other: "Profile") -> bool:
        """Return whether this column is filled mostly in rows where another of its table is empty."""
        if other.source != self.source:
            return False
        own = self.sample.is_not_null()
        return (own & other.sample.is_null()).sum() > own.sum() / 2

    def matches(self, pattern: str) -> list[str]:
        """Return the values that match whole. The pattern must have no groups, and must match no newline."""
        return findall(f"^(?:{pattern})$", self._lines, MULTILINE)

    def share(self, pattern: str) -> float:
        return len(self.matches(pattern)) / max(len(self.values), 1)

    def share_in(self, known: Container[str]) -> float:
        return sum(value in known for value in self.values) / max(len(self.values), 1)

    def share_with_word(self, known: Container[str], place: slice = slice(None)) -> float:
        hits = sum(any(word in known for word in words[place]) for words in self.tokens)
        return hits / max(len(self.values), 1)

    def share_between(self, low: float, high: float) -> float:
        return sum(low <= number <= high for number in self.numbers) / max(len(self.values), 1)


def tokens_of(value: str) -> list[str]:
    return [value] if value.isalnum() else findall(r"[^\W_]+", value)


def sample_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Return rows chosen and ordered by a hash of their content, so that file order cannot matter."""
    if frame.is_empty():
        return frame
    hashes = frame.hash_rows()
    if frame.height > SAMPLE_ROWS:
        rows = (hashes < pl.Series([2**64 * SAMPLE_ROWS // frame.height], dtype=pl.UInt64)).arg_true()
        # A table of few distinct rows can fall on one side of the cut altogether.
        if len(rows) > SAMPLE_ROWS // 2:
            frame, hashes = frame[rows], hashes.gather(rows)
    order = hashes.arg_sort()
    # Copies of a row would crowd the others out of the values that are read, so they go last.
    first = hashes.gather(order).is_first_distinct()
    return frame[order.filter(first).append(order.filter(~first)).head(2 * SAMPLE_ROWS)]


def profiles(frame: pl.DataFrame, sample: pl.DataFrame, source: str) -> list[Profile]:
    found = []
    for header in frame.columns:
        present = column_of(sample, header).drop_nulls()
        values = _present(present.head(VALUES_READ))
        if len(values) < VALUES_READ // 2 and frame.height > VALUES_READ:
            whole = column_of(frame, header).drop_nulls()
            present = whole.filter(
                ~whole.str.strip_chars().str.to_lowercase().is_in(list(placeholders.ANYWHERE))
            )
            present = sample_rows(present.to_frame()).to_series()
            values = _present(present.head(VALUES_READ))
        distinct = present.n_unique()
        found.append(
            Profile(
                source, header, column_of(sample, header), values, distinct / max(len(present), 1), distinct
            )
        )
    return found


def pooled(group: list[Profile]) -> Profile:
    """Return one profile of the same column in several sources."""
    each = max(VALUES_READ // len(group), 1)
    values = [value for profile in group for value in profile.values[:each]]
    variety, distinct = max(p.variety for p in group), max(p.distinct for p in group)
    return Profile(group[0].source, group[0].header, group[0].sample, values, variety, distinct)


def simplified(value: str) -> str:
    value = " ".join(value[:LONGEST_VALUE].lower().split())
    return value if value.isascii() else unaccented(value).strip()


def _present(values: pl.Series) -> list[str]:
    whole = placeholders.drop_rounded(values).drop_nulls().to_list()
    return [value for value in map(simplified, whole) if value not in placeholders.ANYWHERE]
