"""What answers and hard rules imply for whole entities: must-link groups, and the pairs to keep apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from samewise.blocking.pairs import among, pack, union

if TYPE_CHECKING:  # importing the compiler would slow the start of every command
    from samewise.clustering.decisions import Codes
    from samewise.compiled import Flags, Hashes, Ints, Longs

Verdict = tuple[int, int, bool | None]


class Answer(NamedTuple):
    left: int  # a row
    right: int
    same: bool | None  # None is "unsure"


class Constraints:
    """Answers about numbered rows or records. Every "no" holds, and each "yes" that breaks none of them."""

    def __init__(self, answers: Iterable[Verdict]) -> None:
        answers = list(answers)
        self.no = [(a, b) for a, b, same in answers if same is False and a != b]
        self.yes: list[tuple[int, int]] = []
        self.contradictions: list[tuple[int, ...]] = []  # places of a "no", then of the chain against it
        self._group: dict[int, list[int]] = {}  # the first member stands for the group
        self._chain: dict[int, dict[int, int]] = defaultdict(dict)
        refusals: dict[int, dict[int, int]] = defaultdict(dict)
        for place, (a, b, same) in enumerate(answers):
            if same is False and a != b:
                refusals[a][b] = refusals[b][a] = place
        for place, (a, b, same) in enumerate(answers):
            if not same:
                continue
            small, large = (self._group.setdefault(thing, [thing]) for thing in (a, b))
            if len(small) > len(large):
                a, b, small, large = b, a, large, small
            if small is not large:
                clash = next(
                    ((x, y) for x in small for y in refusals[x] if self._group.get(y) is large), None
                )
                if clash:
                    x, y = clash
                    self.contradictions.append((refusals[x][y], *self._path(x, a), place, *self._path(b, y)))
                    continue
                large += small
                self._group |= dict.fromkeys(small, large)
                self._chain[a][b] = self._chain[b][a] = place
            self.yes.append((a, b))

    def leaders(self, things: Ints | Longs) -> Longs:
        """Return, for each row or record, the one that stands for its group of "yes" answers."""
        known = np.array(sorted(self._group), np.int64)
        out, found = things.astype(np.int64), among(things.astype(np.int64), known)
        out[found] = np.array([self._group[thing][0] for thing in known.tolist()])[
            np.searchsorted(known, out[found])
        ]
        return out

    def implies(self, left: Ints | Longs, right: Ints | Longs) -> tuple[Flags, Flags]:
        """Return for each pair whether the answers make it a match, and whether they rule a match out."""
        a, b = self.leaders(left), self.leaders(right)
        refused = union(pack(*(self.leaders(side) for side in sides(self.no))))
        return (a == b) & (left != right), among(pack(a, b), refused)

    def answer(self, left: Ints | Longs, right: Ints | Longs) -> Codes:
        """Return what the answers imply for each pair, as SAME, APART or OPEN."""
        same, apart = self.implies(left, right)
        return same.astype(np.int8) - apart

    def enforce(self, entity: Ints) -> Ints:
        """Return entities that obey the answers, moving a whole group of "yes" answers at a time."""
        entity, fresh = entity.copy(), int(entity.max()) + 1
        answered = np.array(list(self._group), np.int64)
        entity[answered] = entity[self.leaders(answered)]
        for a, b in self.no:
            if entity[a] == entity[b]:
                entity[min(self._group.get(b, [b]), self._group.get(a, [a]), key=len)] = fresh
                fresh += 1
        return entity

    def _path(self, start: int, end: int) -> list[int]:
        """Return the places of the "yes" answers that lead from one member of a group to another."""
        came_from, queue = {start: start}, [start]
        for thing in queue:
            further = [other for other in self._chain[thing] if other not in came_from]
            came_from |= dict.fromkeys(further, thing)
            queue += further
        steps = [end]
        while steps[-1] != start:
            steps.append(came_from[steps[-1]])
        return [self._chain[a][b] for a, b in pairwise(reversed(steps))]


def sides(pairs: list[tuple[int, int]]) -> tuple[Longs, Longs]:
    left, right = np.array(pairs, np.int64).reshape(-1, 2).T
    return left, right


def demanded_pairs(always: Hashes, never: Hashes, source: Ints, link: bool) -> Longs:
    """Return packed pairs that connect the records with the same always-merge key, a few for each record.

    Each record is paired with the first that has its key, and with the first that also has its never-merge
    keys, since one of those rules may keep it from the former. In a link, "first" is of the other source.
    """
    found = []
    for key in always.T:
        held = np.flatnonzero(key)
        for keys in (key[held, None], np.column_stack((key[held], never[held])))[: 1 + bool(never.size)]:
            group = np.unique(keys.ravel() if keys.shape[1] == 1 else keys, axis=0, return_inverse=True)[1]
            side = source[held] * link
            first = np.full((len(held), 2), len(source))
            np.minimum.at(first, (group, side), held)
            partner = first[group, side ^ link]
            found.append(pack(held, partner)[(partner < len(source)) & (partner != held)])
    return union(*found)


def held_by(entity: Ints, rule_keys: Hashes) -> Hashes:
    """Return, by entity and rule, a key that its members hold, or 0 if none holds one."""
    held = np.zeros((int(entity.max()) + 1, rule_keys.shape[1]), np.uint64)
    np.maximum.at(held, entity, rule_keys)
    return held


def allowed_answers(answers: Sequence[Verdict], never: Hashes) -> list[Verdict]:
    """Return the answers, with "unsure" for each "yes" that breaks a never-merge rule, even by a chain."""
    if not never.size:
        return list(answers)
    group: dict[int, list[int]] = {}
    held: dict[int, Hashes] = {}  # by the first of a group
    kept: list[Verdict] = []
    for a, b, same in answers:
        if same:
            small, large = sorted((group.setdefault(row, [row]) for row in (a, b)), key=len)
            ours, theirs = (held.get(rows[0], never[rows[0]]) for rows in (small, large))
            if ((ours != theirs) & (ours != 0) & (theirs != 0)).any():
                same = None
            elif small is not large:
                large += small
                group |= dict.fromkeys(small, large)
                held[large[0]] = np.maximum(ours, theirs)
        kept.append((a, b, same))
    return kept


def part_conflicts(entity: Ints, never: Hashes, constraints: Constraints) -> Ints:
    """Give a new entity to rows that a "yes" moved into one that they conflict with."""
    if not (never.size and constraints.yes):
        return entity
    broken = entity[((never != 0) & (never != held_by(entity, never)[entity])).any(axis=1)]
    answered = np.unique(constraints.yes)
    moved, entity = answered[np.isin(entity[answered], broken)], entity.copy()
    entity[moved] = entity.max() + 1 + np.unique(constraints.leaders(moved), return_inverse=True)[1]
    return entity
