"""Pair the fields of different sources, by their headers, their values, and their agreement in like rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samewise.fields.assemble import Draft
from samewise.fields.kinds import NAME_PARTS, PROSE, Kind
from samewise.fields.lexicon import BIRTH_WORDS, is_meaningless
from samewise.fields.profile import simplified, tokens_of

# Values read from each column. More would pair columns that share only rare words, and cost time.
VALUES_COMPARED = 400
# The least evidence that pairs two fields. Lower joins unrelated columns; higher loses evidence.
ENOUGH = 0.5
# Two tables about the same things seldom hold different fields of these kinds, so the kind is enough.
_TELLING = frozenset(Kind) - {Kind.TEXT, Kind.CATEGORY, Kind.NUMBER, Kind.AMOUNT, Kind.CODE, Kind.PLACE}
# Kinds that one source's values can be mistaken for.
_CONFUSED = (
    {*PROSE, Kind.PLACE, Kind.ADDRESS},
    {Kind.CODE, Kind.NATIONAL_ID, Kind.PHONE, Kind.POSTCODE, Kind.NUMBER},
    {Kind.NUMBER, Kind.AMOUNT, Kind.PRICE},
    {Kind.DATE, Kind.YEAR},
    {Kind.CODE, Kind.TEXT, Kind.CATEGORY},
    {Kind.SEX, Kind.CATEGORY},
    {Kind.SIZE, Kind.AMOUNT, Kind.NUMBER, Kind.CATEGORY},
    {Kind.TEXT, Kind.GIVEN_NAME, Kind.MIDDLE_NAME},
    {Kind.TEXT, Kind.FAMILY_NAME},
)
# When paired columns were taken for different kinds, the later in this list yields.
_VAGUE = (Kind.YEAR, Kind.TITLE, Kind.AMOUNT, Kind.CODE, Kind.NUMBER, Kind.CATEGORY, Kind.TEXT)

# How well two headers of different sources agree, in rows that share a name: 0 is chance, and 1 always.
Across = Mapping[tuple[str, str], float]
Matrix = NDArray[np.float64]  # by a draft of the earlier sources and one of the next


def pair(sources: Sequence[list[Draft]], across: Across) -> list[list[Draft]]:
    """Group the drafts of all the sources, with at most one from each source in a group."""
    groups = [[draft] for draft in sources[0]] if sources else []
    for drafts in sources[1:]:
        open_groups, waiting = groups, drafts
        for evidence in (_plainly_the_same, partial(_evidence, across=across)):
            if not (open_groups and waiting):
                break
            firsts = np.cumsum([0, *map(len, open_groups[:-1])])
            scores = np.maximum.reduceat(evidence(list(chain(*open_groups)), waiting), firsts)
            ours, theirs = dict(enumerate(open_groups)), dict(enumerate(waiting))
            enough = scores >= ENOUGH
            for row, column in np.argwhere(enough)[np.argsort(-scores[enough], kind="stable")]:
                if row in ours and column in theirs:
                    ours.pop(row).append(theirs.pop(column))
                    if not (ours and theirs):
                        break
            open_groups, waiting = list(ours.values()), list(theirs.values())
        groups += [[draft] for draft in waiting]
    return groups


def shared_kind(group: Sequence[Draft]) -> Kind:
    return min((draft.kind for draft in group), key=lambda kind: _VAGUE.index(kind) if kind in _VAGUE else -1)


def _plainly_the_same(ours: list[Draft], theirs: list[Draft]) -> Matrix:
    """Score the pairings that need no look at the values: names by their part, and others by header."""

    def key(draft: Draft) -> Hashable:
        if _is_unlabelled(draft) and (draft.kind is Kind.FAMILY_NAME or draft.kind not in NAME_PARTS):
            return None
        return draft.kind if draft.kind in NAME_PARTS else tuple(column.words for column in draft.columns)

    named = _equal(ours, theirs, lambda draft: None if draft.kind in NAME_PARTS else draft.name)
    return _equal(ours, theirs, key) * (1 + named)


def _is_unlabelled(draft: Draft) -> bool:
    return is_meaningless(draft.columns[0].words)


def _evidence(ours: list[Draft], theirs: list[Draft], across: Across) -> Matrix:
    def each(trait: Callable[[Draft], object]) -> tuple[NDArray[Any], NDArray[Any]]:
        return np.array([[trait(draft)] for draft in ours]), np.array([trait(draft) for draft in theirs])

    kinds = list(Kind)
    kinship = np.array([[_kinship(a, b) for b in kinds] for a in kinds])[each(lambda d: kinds.index(d.kind))]
    # Any two columns of small numbers share their values.
    counts = np.logical_and(*each(lambda draft: draft.kind in (Kind.NUMBER, Kind.AMOUNT)))
    shared = _products(ours, theirs, _header_words)
    lengths = each(lambda d: sum(map(len, d.columns[0].values)) / max(len(d.columns[0].values), 1))
    total = (
        kinship
        + 0.15 * np.logical_or(*each(_is_unlabelled))  # such headers do not say that the fields differ
        + _products(ours, theirs, _word_weights) / (1 + counts)
        + 0.4 * shared / np.maximum(np.add(*each(lambda draft: len(_header_words(draft)))) - shared, 1)
        + 0.15 * _equal(ours, theirs, lambda draft: draft.columns[0].hint)
        + 0.15 * np.minimum(*lengths) / np.maximum(np.maximum(*lengths), 1)
        + 0.1 * _equal(ours, theirs, lambda draft: draft.name)
    )
    places = {column.header: at for at, draft in enumerate(theirs) for column in draft.columns}
    ours_at = {column.header: at for at, draft in enumerate(ours) for column in draft.columns}
    agreement = np.zeros(total.shape)
    for (header, other), lift in across.items():
        if header in ours_at and other in places:
            at = ours_at[header], places[other]
            agreement[at] = max(agreement[at], min(lift, across.get((other, header), 0.0), 1.0))
    # A birth date is no other date, unless the matched rows say so.
    born = np.not_equal(*each(lambda draft: bool(BIRTH_WORDS & _header_words(draft).keys())))
    possible = (kinship > 0) & ~(
        born & np.logical_and(*each(lambda d: d.columns[0].hint is Kind.DATE)) & (agreement < ENOUGH / 2)
    )
    return np.where(possible | (agreement > ENOUGH), total + 1.5 * agreement, 0.0)


def _kinship(a: Kind, b: Kind) -> float:
    """Return the evidence that two kinds give for a pairing, or 0 if they are never paired."""
    if a is b:
        return 0.5 if a in _TELLING else 0.25
    if not any(a in kinds and b in kinds for kinds in _CONFUSED):
        return 0.0
    return 0.45 if {a, b} == {Kind.TITLE, Kind.COMPANY} else 0.1


def _equal(ours: list[Draft], theirs: list[Draft], trait: Callable[[Draft], Hashable]) -> Matrix:
    """Return 1 for each two drafts whose trait is equal and not None."""
    return _products(ours, theirs, lambda draft: {} if (key := trait(draft)) is None else {key: 1.0})


def _products(
    ours: list[Draft], theirs: list[Draft], vector: Callable[[Draft], Mapping[Any, float]]
) -> Matrix:
    """Return the dot products of sparse vectors. Two drafts with no word in common cost nothing."""
    holders: dict[Hashable, dict[int, float]] = defaultdict(dict)
    for column, draft in enumerate(theirs):
        for word, weight in vector(draft).items():
            holders[word][column] = weight
    arrays = cache(lambda word: (np.array(list(holders[word])), np.array(list(holders[word].values()))))
    products = np.zeros((len(ours), len(theirs)))
    for row, draft in zip(products, ours, strict=True):
        for word, weight in vector(draft).items():
            if word in holders:
                columns, weights = arrays(word)
                row[columns] += weight * weights
    return products


def _header_words(draft: Draft) -> dict[str, float]:
    return {
        word: 1.0 for column in draft.columns if not is_meaningless(column.words) for word in column.words
    }


def _word_weights(draft: Draft) -> dict[str, float]:
    """Return a unit vector over the field's words. Square roots keep one common word from deciding."""
    counts: Counter[str] = Counter()
    for column in draft.columns:
        # Choosing by hash picks the same values from two columns that share them, as chance would not.
        distinct = column.sample.drop_nulls().unique()
        chosen = distinct.gather(distinct.str.to_lowercase().hash().arg_sort().head(VALUES_COMPARED))
        for value in sorted(map(simplified, chosen.to_list())):
            counts.update(
                tokens_of(value)
                if value.isascii()
                else [*tokens_of(value), *(c for c in value if c >= "\u3000")]
            )
    total = sum(counts.values())
    return {word: sqrt(count / total) for word, count in counts.items()}
