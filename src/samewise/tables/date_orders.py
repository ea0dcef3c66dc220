"""Tell whether a column's dates have the day or the month first."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

import polars as pl

from samewise.tables.strings import holds

MARKS = "-/. "  # between the day and the month
_TWO_NUMBERS = re.compile(rf" *([0-9]{{1,2}})([{MARKS}])([0-9]{{1,2}})[{MARKS}]")
# Fewer of a column's dates than this in the other order are mistakes, not a second order in use.
_SECOND_HABIT = 0.1


class Orders(NamedTuple):
    """For each separator, how many dates can be read only day first, only month first, or either way."""

    day: Counter[str]
    month: Counter[str]
    either: Counter[str]
    neither: Counter[str]

    @classmethod
    def of(cls, values: Iterable[str]) -> Self:
        orders = cls(Counter(), Counter(), Counter(), Counter())
        for found in filter(None, map(_TWO_NUMBERS.match, values)):
            first, mark, second = int(found[1]), found[2], int(found[3])
            if min(first, second) > 12 or max(first, second) > 31:
                orders.neither[mark] += 1
            elif first != second:
                (orders.day if first > 12 else orders.month if second > 12 else orders.either)[mark] += 1
        return orders

    @classmethod
    def of_column(cls, values: pl.Series) -> Self:
        return cls.of(values.filter(holds(values, f"^ *[0-9]{{1,2}}[{MARKS}]")).to_list())

    def lead(self, marks: str = MARKS) -> int:
        """Return how many more dates must have the day first than must have the month first."""
        return sum(self.day[mark] - self.month[mark] for mark in marks)

    @property
    def are_mixed(self) -> bool:
        return any(
            min(self.day[mark], self.month[mark])
            > max(_SECOND_HABIT * (self.day[mark] + self.month[mark]), self.neither[mark])
            for mark in self.either
        )
