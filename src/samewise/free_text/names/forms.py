"""The kinds of form that a name takes, and how far each can be trusted."""

from collections.abc import Iterable
from enum import StrEnum
from itertools import count, pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np


class Form(StrEnum):
    NAME = "name"  # whole, as the directory gives it, with or without its legal form
    LEARNT = "learnt"  # from labelled texts
    CLIPPED = "clipped"  # Acme Pharma
    REORDERED = "reordered"  # Acme University, for the University of Acme
    OPENING = "opening"  # its first words, or a Chinese trade name
    FORMER = "former name"
    INITIALS = "initials"
    PART = "part"  # later words
    ABBREVIATION = "abbreviation"  # the first letters or characters of its words, run together
    BRAND = "brand"  # a name in its description


# The log-odds that a form means its entry, if it is no ordinary word and no other entry has it.
TRUST = {
    Form.NAME: 4.5,
    Form.LEARNT: 4.0,
    Form.CLIPPED: 3.8,
    Form.REORDERED: 3.8,
    Form.OPENING: 3.2,
    Form.FORMER: 2.5,
    Form.INITIALS: 2.0,
    Form.PART: 1.8,
    Form.ABBREVIATION: 0.9,
    Form.BRAND: 0.8,
}


MOST_MEANINGS = 16  # a derived form that more entries share says nothing; a whole name keeps this many
OUTRANKED = 0.5  # how much further a form falls behind a better one that is spelt the same
BEHIND = 4.0  # in log-odds: a meaning this far behind the best never catches up
HOPELESS = -4.0  # nor does one below this


class Meaning(NamedTuple):
    entry: int
    form: Form
    odds: float


class Found(NamedTuple):
    start: int
    end: int
    meanings: list[Meaning]  # best first
    ordinariness: float
    misspelt: bool

    @property
    def is_likely(self) -> bool:
        return self.meanings[0].odds >= 0 and self.meanings[0].form is not Form.BRAND


NOTHING = Found(0, 0, [], 0.0, False)


def meanings_of(holders: Iterable[tuple[int, Form]]) -> list[Meaning]:
    """Each entry once, by its best form."""
    best: dict[int, Form] = {}
    for entry, form in holders:
        if entry not in best or TRUST[form] > TRUST[best[entry]]:
            best[entry] = form
    if len(best) == 1:
        return [Meaning(entry, form, TRUST[form]) for entry, form in best.items()]
    top = max((TRUST[form] for form in best.values()), default=0.0)
    ranked = sorted(
        (Meaning(entry, form, TRUST[form] - OUTRANKED * (top - TRUST[form])) for entry, form in best.items()),
        key=lambda meaning: (-meaning.odds, meaning.entry),
    )
    close = [meaning for meaning in ranked if meaning.odds >= ranked[0].odds - BEHIND]
    if len(close) > MOST_MEANINGS:
        return [meaning for meaning in close if meaning.form is Form.NAME][:MOST_MEANINGS]
    return close


def doubted(meanings: list[Meaning], doubt: float) -> list[Meaning]:
    return [Meaning(entry, form, odds - doubt) for entry, form, odds in meanings if odds - doubt > HOPELESS]


def longest(found: list[Found]) -> list[Found]:
    """Where names overlap, the longest stays; but a doubtful one never hides a likely one."""
    if all(one.end <= other.start for one, other in pairwise(found)):
        return found

    def rank(each: Found) -> tuple[bool, int, float]:
        return not each.is_likely, each.start - each.end, -each.meanings[0].odds

    kept = []
    taken: set[int] = set()
    for each in sorted(found, key=rank):
        if taken.isdisjoint(place := range(each.start, each.end)):
            taken.update(place)
            kept.append(each)
    return sorted(kept)


How = TypeVar("How")


class Holdings(Generic[How]):
    """As they are gathered: a key, the entry that holds it, and how."""

    def __init__(self) -> None:
        self.keys: list[str] = []
        self.entries: list[int] = []
        self.hows: list[How] = []

    def add(self, entry: int, held: Iterable[tuple[str, How]]) -> None:
        for key, how in held:
            self.keys.append(key)
            self.entries.append(entry)
            self.hows.append(how)

    def at(self, places: Iterable[int]) -> list[tuple[str, int, How]]:
        return [(self.keys[at], self.entries[at], self.hows[at]) for at in places]


class Holders(Generic[How]):
    """Holdings, found by key."""

    def __init__(self, held: Holdings[How]) -> None:
        self._held = held
        self.places: dict[str, int] = {}  # where each key first comes
        firsts = np.fromiter(map(self.places.setdefault, held.keys, count()), np.int64)
        self._order = np.argsort(firsts, kind="stable")
        self._starts = np.cumsum(np.bincount(firsts + 1, minlength=len(firsts) + 1))

    def of(self, key: str) -> list[tuple[str, int, How]]:
        if (first := self.places.get(key)) is None:
            return []
        return self._held.at(self._order[self._starts[first] : self._starts[first + 1]].tolist())
