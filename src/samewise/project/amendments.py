"""Rows that were added, changed or removed in the project, kept so when its files are read again."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import count

import numpy as np
import polars as pl

from samewise.errors import SamewiseError, naming
from samewise.learning.answer_log import BEFORE_OCCURRENCE, Seen
from samewise.learning.identity import DIGEST_BYTES, Identities, lasting_keys
from samewise.tables.columns import column, renamed
from samewise.tables.source import Amendments, Source, check_keep_their_spelling, numbered_after

Edits = dict[str, tuple[tuple[str, ...], str] | None]  # as in Amendments


def noting_edits(old: Source, new: Source, changed: Sequence[int]) -> Source:
    """`new` has rows changed in those places, and others added at its end."""
    if old.origin.place is None:  # then the project's copy is all there is
        return new
    added = Identities([new]).of(range(old.rows.height, new.rows.height))
    edits = dict.fromkeys(key for _, key in added) | _as_they_are(old, changed) | dict(old.amendments.edited)
    return replace(new, amendments=Amendments(edits, old.amendments.removed))


def noting_removals(old: Source, new: Source) -> Source:
    """An added row is noted too: the file may have gained it since it was last read."""
    if old.origin.place is None:
        return new
    edited, removed = dict(old.amendments.edited), set(old.amendments.removed)
    # Of identical rows it is the last key that goes, as it will when one of them is deleted from the file.
    keys = lasting_keys(old)
    for key in keys.filter(~keys.is_in(lasting_keys(new).implode())):
        edited.pop(key, None)
        removed.add(_digest(key if old.origin.id else _not_yet_removed(key, removed)))
    return replace(new, amendments=Amendments(edited, frozenset(removed)))


def all_amended(filed: Sequence[Source], saved: Sequence[Source]) -> tuple[Source, ...]:
    by_name = {source.name: source for source in saved}
    sources = tuple(_amended(source, by_name.pop(source.name, source)) for source in filed)
    for name, source in by_name.items():
        if source.amendments != Amendments():
            raise SamewiseError(
                f"{name} has rows that were added, changed or removed, and that would be undone; "
                "give its file under that name, or use a new folder"
            )
    return sources


def _amended(filed: Source, saved: Source) -> Source:
    """The file as it is now, with the saved source's amendments.

    An edit gives way once the file's own row has changed. A removal holds while the file has the row.
    """
    if filed.has_the_id_column_of(saved):
        with naming(filed.origin.place or filed.name):
            check_keep_their_spelling(filed.ids, saved.ids)
    if filed is saved or filed.origin.place is None or saved.amendments == Amendments():
        return filed
    saved = _with_the_id_of(filed, saved)
    rest, edited = _without_removed(filed, saved)
    in_file, identities = Identities([_keyed_like(saved, rest)]), [(saved.name, key) for key in edited]
    there, here = in_file.rows(identities), Identities([saved]).rows(identities)
    order, changed, added = np.arange(rest.rows.height), {}, []
    for identity, row in sorted(here.items(), key=lambda item: item[1]):
        was = edited[identity[1]]
        if identity not in there and was is None:
            added.append(row)
        elif identity in there and was and not in_file.has_changed(there[identity], Seen(identity, *was)):
            order[there[identity]] = rest.rows.height + row
            changed[identity[1]] = was
    _check_loses_nothing(saved.rows[added], filed)

    ids = (
        saved.ids
        if filed.origin.id
        else saved.ids.clone().scatter(added, numbered_after(filed.ids, len(added)))
    )
    kept = len(changed) + len(added)
    both = replace(
        rest,
        rows=pl.concat((rest.rows, saved.rows), how="diagonal")[:, : rest.rows.width],
        ids=pl.concat((rest.ids, ids)),
        notes=(
            *rest.notes,
            *_notes(saved.name, kept, len(here) - kept, filed.rows.height - rest.rows.height),
        ),
    ).with_rows(np.append(order, rest.rows.height + np.array(added, np.int64)))
    # Noted afresh: with no id, an added row's key depends on the file's columns and on its copies there.
    return noting_edits(
        replace(rest, amendments=Amendments(changed, rest.amendments.removed)), scrubbed(both), ()
    )


def scrubbed(source: Source) -> Source:
    """With its text copied: a selection of rows shares the long values of all, and would be saved so."""
    return replace(source, rows=pl.DataFrame([values + "" for values in source.rows]))


def _with_the_id_of(filed: Source, saved: Source) -> Source:
    """Only its case may differ, since the amendments are known by it."""
    was, now = saved.origin.id, filed.origin.id
    if (was or now) and not filed.has_the_id_column_of(saved):
        option = f"with --id {was}" if was else "without --id"
        raise SamewiseError(
            f"{saved.name} has rows that were added, changed or removed {option}, and that would be undone; "
            f"run it {option}, or use a new folder"
        )
    names = [now if now and name == was else name for name in saved.rows.columns]
    return replace(saved, origin=filed.origin, rows=renamed(saved.rows, names))


def _without_removed(filed: Source, saved: Source) -> tuple[Source, Edits]:
    """A removed id that was added again is from now on a change to the file's row."""
    edited, removed = dict(saved.amendments.edited), saved.amendments.removed
    if not removed:
        return filed, edited
    known = _keyed_like(saved, filed)
    keys = lasting_keys(known)
    gone = [place for place, key in enumerate(keys) if _digest(key) in removed]
    if filed.origin.id:
        edited |= _as_they_are(filed, [place for place in gone if keys[place] in edited])
        gone = [place for place in gone if keys[place] not in edited]
    if len(gone) == len(keys) and not edited:
        raise SamewiseError(f"{filed.origin.place} holds only rows that were removed")
    notes = filed.notes
    if known is not filed:
        keys = lasting_keys(filed)
        if lost := [name for name in saved.rows.columns if name not in filed.rows.columns]:
            notes += (
                f"{saved.name}: without the column {lost[0]!r}, removed rows that the file holds are back",
            )
    rest = filed.with_rows(np.delete(np.arange(len(keys)), gone)) if gone else filed
    still_there = frozenset(map(_digest, keys.gather(gone)))
    return replace(rest, notes=notes, amendments=Amendments(removed=still_there)), edited


def _keyed_like(saved: Source, filed: Source) -> Source:
    """With no id, a row is known by its values in the columns that it had."""
    if filed.origin.id or set(filed.rows.columns) == set(saved.rows.columns):
        return filed
    rows = pl.concat((saved.rows.clear(), filed.rows), how="diagonal")
    return replace(filed, rows=rows[:, : saved.rows.width])


def _as_they_are(source: Source, places: Sequence[int]) -> Edits:
    return {seen.identity[1]: (seen.columns, seen.hash) for seen in Identities([source]).seen(places, None)}


def _check_loses_nothing(added: pl.DataFrame, filed: Source) -> None:
    """The project may hold the only copy of an added row."""
    for name in added.columns:
        if name not in filed.rows.columns and (column(added, name) != "").any():
            raise SamewiseError(
                f"{filed.origin.place} no longer has the column {name!r}, in which added rows have values; "
                "put it back, or remove those rows first"
            )


def _notes(name: str, standing: int, overtaken: int, removed: int) -> list[str]:
    counts = {
        "rows added or changed with add ({:,}) were kept": standing,
        "rows added or changed with add ({:,}) gave way to the file, which has changed since": overtaken,
        "removed rows ({:,}) are still in the file, and were left out": removed,
    }
    return [f"{name}: {text.format(count)}" for text, count in counts.items() if count]


def _not_yet_removed(key: str, removed: Collection[str]) -> str:
    """The file numbers identical rows with the removed ones among them."""
    content, _, first = key.rpartition(BEFORE_OCCURRENCE)
    keys = (f"{content}{BEFORE_OCCURRENCE}{n}" for n in count(int(first)))
    return next(each for each in keys if _digest(each) not in removed)


def _digest(key: str) -> str:
    return blake2b(key.encode(), digest_size=DIGEST_BYTES).hexdigest()
