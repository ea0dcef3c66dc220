"""Read each of two linked sources in the light of the other, since both are about the same things."""

from collections.abc import Collection
from itertools import permutations

import polars as pl

from samewise.fields.context import Roles, by_source, is_about_people, settle
from samewise.fields.guess import MOST
from samewise.fields.kinds import Kind, Piece
from samewise.fields.profile import Profile

_WORD = r"\p{L}+|[0-9]+"


def without_contacts(guessed: Roles, fixed: Collection[Profile]) -> Roles:
    """If one source lists things, take a person in the other for a contact, and not for what a row is."""
    tables = by_source(guessed)
    if any(map(is_about_people, tables)) or not any(_title(table, fixed) for table in tables):
        return guessed
    for table in tables:
        contacts = {c: Kind.PEOPLE for c, role in table.items() if role is Piece.FULL_NAME and c not in fixed}
        title, columns = _title(table | contacts, fixed), list(table)
        if title and all(columns.index(title) < columns.index(contact) for contact in contacts):
            guessed = guessed | contacts
    return guessed


def spread_title(guessed: Roles, fixed: Collection[Profile]) -> list[Profile]:
    """Return the columns to compare as one title, if one source spreads over several what the other's holds.

    A shop's "Ibuprofen Sandoz 200 mg" may be a wholesaler's substance, maker and dose.
    """
    titled = [(table, _title(table, fixed)) for table in by_source(guessed)]
    for (whole, title), (spread, own_title) in permutations(titled, 2):
        start = own_title or next((c for c, role in spread.items() if role is Kind.TEXT), None)
        categories = (c for c, role in spread.items() if role is Kind.CATEGORY and c not in fixed)
        start = start or next((c for c in categories if title and _holds(title, c)), None)
        if title and start and title.mean_words > 1.5 * start.mean_words:
            taken = {column.header for column in (start, *whole, *fixed)}
            parts = [c for c in spread if c.header not in taken and _holds(title, c) and not _holds(start, c)]
            if any(guessed[column] not in (Kind.NUMBER, Kind.AMOUNT, Kind.YEAR) for column in parts):
                return [title, start, *parts]
    return []


def _title(table: Roles, fixed: Collection[Profile]) -> Profile | None:
    return next((column for column, role in settle(table, fixed).items() if role is Kind.TITLE), None)


def _holds(title: Profile, column: Profile) -> bool:
    """Return whether the titles have most of the column's words, and most titles have one of them."""
    titles, cells = (c.sample.drop_nulls().str.to_lowercase().str.extract_all(_WORD) for c in (title, column))
    words, known = cells.explode().drop_nulls(), titles.explode().drop_nulls()
    shared = titles.list.eval(pl.element().is_in(words.unique().implode())).list.any()
    return (
        words.n_unique() > 2
        and words.is_in(known.implode()).sum() > MOST * len(words)
        and shared.sum() > MOST * len(titles)
    )
