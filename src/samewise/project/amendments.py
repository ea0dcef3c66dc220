"""Carry a project's additions, corrections and removals over to a newer file of the same source."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from samewise.clustering.ids import GONE
from samewise.errors import SamewiseError, naming
from samewise.fields.schema import Schema
from samewise.learning.answer_log import Seen
from samewise.learning.identity import (
    Identities,
    Places,
    compared_columns,
    digest,
    follow,
    lasting_keys,
    normal_form,
    row_texts,
    with_identities_of,
)
from samewise.pipeline.results.run import Run
from samewise.tables.columns import column, renamed
from samewise.tables.source import (
    Amendments,
    Edits,
    Removal,
    Source,
    check_keep_their_spelling,
    numbered_after,
)

MANY_ROWS = 10  # fewer rows than this may vanish, or be added again, on purpose
ROWS_SAMPLED = 2_000  # to tell whether two files mean the same rows by the same ids
# A row that agrees in less than this share of its values is someone else's. Strangers may share a town.
LEAST_AGREEMENT = 1 / 3


class RowsVanishError(SamewiseError):
    """A run was refused because its input lacks most of the project's rows."""


def followed_by(source: Source, more: Source) -> Source:
    """Append rows, keeping the first source's columns."""
    rows = pl.concat((source.rows, more.rows), how="diagonal", rechunk=False)[:, : source.rows.width]
    first_seen = None
    if known := [each.first_seen for each in (source, more) if each.first_seen is not None]:
        blanks = [known[0].clear(len(each.ids)) for each in (source, more)]
        parts = [
            blank if each.first_seen is None else each.first_seen
            for each, blank in zip((source, more), blanks, strict=True)
        ]
        first_seen = pl.concat(parts, how="diagonal")
    return replace(source, rows=rows, ids=pl.concat((source.ids, more.ids)), first_seen=first_seen)


def added_from(source: Source, first: int) -> Edits:
    """Return the entries of `Amendments.edited` for the rows from `first` on."""
    return dict.fromkeys(key for _, key in Identities([source]).of(range(first, source.rows.height)))


def as_filed(source: Source, places: Places) -> Edits:
    """Return the entries of `Amendments.edited` for rows of the file that are about to be corrected."""
    columns = tuple(source.evidence.columns)
    texts = row_texts(source.rows[places], columns, normal=True)
    return {id: (columns, digest(text)) for id, text in zip(source.ids.gather(places), texts, strict=True)}


def removals_of(gone: Source, rest: Source, compared: Collection[str]) -> tuple[Removal, ...]:
    """Describe each row by its compared columns or, if those do not tell it from the rest, by all."""
    every, found = tuple(gone.evidence.columns), dict[int, Removal]()
    exact = row_texts(gone.rows, every).to_list()
    for columns in (tuple(name for name in every if name in compared), every):
        if columns and len(found) < len(exact):
            ours, theirs = (row_texts(each.rows, columns, normal=True) for each in (gone, rest))
            staying = dict(theirs.filter(theirs.is_in(ours.implode())).alias("text").value_counts().rows())
            for at, text in enumerate(ours):
                if at not in found and (columns == every or (text.strip() and text not in staying)):
                    found[at] = Removal(columns, digest(text), digest(exact[at]), staying.get(text, 0))
    return tuple(found.values())


def continued(filed: Sequence[Source], before: Run, may_lose: bool, afresh: bool) -> tuple[Source, ...]:
    """Return freshly read sources as continuations of the run's: with their names, amendments and identities.

    With `may_lose`, a file is taken although most of the rows vanish. `afresh` also drops the additions.
    """
    unclaimed = {source.name: source for source in before.sources}
    earlier = [unclaimed.pop(source.name, None) for source in filed]
    sources = []
    for new, old in zip(filed, earlier, strict=True):
        if old is None and (old := _source_continued_by(new, unclaimed.values(), before.schema)):
            note = f"{new.name} has most of the rows of {old.name}, so it continues that source"
            new = replace(new, name=unclaimed.pop(old.name).name, notes=(*new.notes, note))
        if old and new is not old:
            with naming(new.origin.place or new.name):
                old = replace(old, amendments=replace(old.amendments, edited={})) if afresh else old
                new = _continuing(old, new, compared_columns(old, before.schema), may_lose, afresh)
        sources.append(new)
    for name, source in unclaimed.items():
        if source.amendments != Amendments() and not afresh:
            raise SamewiseError(
                f"{name} has rows that were added, changed or removed, and that would be undone; "
                "give a file with its rows, or use a new folder"
            )
    return tuple(sources)


def _source_continued_by(new: Source, saved: Iterable[Source], schema: Schema) -> Source | None:
    """Return the source that has most of this file's columns and rows, if there is one."""
    for old in saved:
        if 2 * len({*old.rows.columns} & {*new.rows.columns}) > old.rows.width:
            compared = compared_columns(old, schema)
            in_common = _rows_in_common(old, new, follow(old, new, compared), compared)
            if 2 * in_common > min(len(old.ids), len(new.ids)):
                return old
    return None


def _rows_in_common(old: Source, new: Source, places: Places, compared: Collection[str]) -> float:
    """Count the followed rows, less those that only share an id: another table may count 1, 2, 3 as well."""
    followed = np.flatnonzero(places != GONE)
    sample = followed[:: len(followed) // ROWS_SAMPLED + 1]
    filled, agree = np.zeros((2, len(sample)))
    for name in set(compared) & {*old.evidence.columns} & {*new.rows.columns}:
        was, now = (normal_form(column(rows, name)) for rows in (old.rows[sample], new.rows[places[sample]]))
        both = ((was != "") & (now != "")).to_numpy()
        filled, agree = filled + both, agree + both * (was == now).to_numpy()
    return len(followed) * int((agree >= LEAST_AGREEMENT * filled).sum()) / max(len(sample), 1)


def _continuing(
    saved: Source, filed: Source, compared: Collection[str], may_lose: bool, afresh: bool
) -> Source:
    """Apply the saved source's amendments to its file. An edit gives way once the file's own row changes."""
    saved = _with_the_id_of(filed, saved, afresh)
    rest = _without_removed(filed, saved, compared, may_lose)
    edited, places = rest.amendments.edited, follow(saved, rest, compared)
    here = Identities([saved]).rows([(saved.name, key) for key in edited])
    additions = sorted(row for (_, key), row in here.items() if not edited[key])
    if additions and not filed.origin.id:  # another row of the same person must not take an added one's place
        places[additions] = follow(saved, rest)[additions]
    added = np.array([row for row in additions if places[row] == GONE], np.int64)
    corrections = {key: row for (_, key), row in here.items() if edited[key] and places[row] != GONE}
    standing = _still_as_filed(rest, {key: edited[key] for key in corrections})
    corrected = np.array([corrections[key] for key in standing], np.int64)

    if not may_lose:
        _check_most_stay(len(saved.ids) - len(added), round(_rows_in_common(saved, rest, places, compared)))
    _check_loses_nothing(saved.rows[added], filed)

    height, own = len(rest.ids), saved.with_rows(np.concatenate((added, corrected)))
    if not filed.origin.id:
        own = replace(own, ids=numbered_after(filed.ids, len(added)))
    new = rest
    if len(own.ids):
        order = np.arange(height + len(added))
        order[places[corrected]] = len(order) + np.arange(len(corrected))
        new = followed_by(rest, replace(own, first_seen=None)).with_rows(order)
        places[added] = height + np.arange(len(added))
    new = with_identities_of(saved, new, places)
    overtaken = len(here) - len(own.ids)
    counts = {
        "rows added or changed with add ({:,}) were kept": len(own.ids),
        "rows added or changed with add ({:,}) gave way to the file, which has changed since": overtaken,
        "removed rows ({:,}) are still in the file, and were left out": len(filed.ids) - height,
    }
    notes = [f"{saved.name}: {text.format(count)}" for text, count in counts.items() if count]
    edits = added_from(new, height) | as_filed(rest, places[corrected])
    return replace(new, notes=(*new.notes, *notes), amendments=replace(rest.amendments, edited=edits))


def _check_most_stay(expected: int, found: int) -> None:
    if (vanished := expected - found) >= MANY_ROWS and vanished > found:
        raise RowsVanishError(
            f"it lacks {vanished:,} of the project's {expected:,} rows, so it may be cut short or the wrong "
            "file, and nothing was changed; if it is right, give --replace"
        )


def _with_the_id_of(filed: Source, saved: Source, afresh: bool) -> Source:
    """Return the saved source with its id column spelled as in the file. Amendments depend on that column."""
    was, now = saved.origin.id, filed.origin.id
    if filed.has_the_id_column_of(saved):
        check_keep_their_spelling(filed.ids, saved.ids)
        names = [now if now and name == was else name for name in saved.rows.columns]
        return replace(saved, origin=filed.origin, rows=renamed(saved.rows, names))
    if (was or now) and saved.amendments != Amendments() and not afresh:
        option = f"with --id {was}" if was else "without --id"
        raise SamewiseError(
            f"{saved.name} has rows that were added, changed or removed {option}, and that would be undone; "
            f"run it {option}, or use a new folder"
        )
    return saved


def _without_removed(filed: Source, saved: Source, compared: Collection[str], may_lose: bool) -> Source:
    """Return the file without its removed rows, and with the amendments that are left to apply to it."""
    if filed.has_the_id_column_of(saved):
        filed, gone = _removed_by_id(filed, saved.amendments)
    else:
        filed, gone = _removed_by_values(filed, saved, compared, may_lose)
    if len(gone) == len(filed.ids) and not filed.amendments.edited:
        raise SamewiseError("it holds only rows that were removed")
    return filed.without_rows(gone) if gone else filed


def _removed_by_id(filed: Source, was: Amendments) -> tuple[Source, list[int]]:
    """A removed id that was added again is from now on a correction of the file's row."""
    found = {id: row for row, id in enumerate(filed.ids) if digest(id) in was.removed} if was.removed else {}
    back = {id: found.pop(id) for id in found.keys() & was.edited.keys()}
    edited = was.edited | as_filed(filed, np.array(list(back.values()), np.int64))
    now = replace(was, edited=edited, removed=was.removed - set(map(digest, back)))
    return replace(filed, amendments=now), list(found.values())


def _removed_by_values(
    filed: Source, saved: Source, compared: Collection[str], may_lose: bool
) -> tuple[Source, list[int]]:
    edited, removals = saved.amendments.edited, saved.amendments.removals
    keys = frozenset() if saved.origin.id else saved.amendments.removed  # by which format 1 knew removed rows
    needed = saved.rows.columns if keys else [name for each in removals for name in each.columns]
    if lost := sorted({*needed} - {*filed.rows.columns}):
        if not may_lose:
            raise SamewiseError(
                f"without the column {lost[0]!r}, removed rows cannot be recognised and would come back; "
                "put it back, or give --replace"
            )
        note = f"{saved.name}: without the column {lost[0]!r}, removed rows that the file holds are back"
        filed, keys = replace(filed, notes=(*filed.notes, note)), frozenset()
        removals = tuple(each for each in removals if set(each.columns).isdisjoint(lost))
    if keys:
        as_saved = replace(
            filed, rows=pl.DataFrame([filed.rows.get_column(name) for name in saved.rows.columns])
        )
        known = {row: key for row, key in enumerate(map(digest, lasting_keys(as_saved))) if key in keys}
        rest = filed.without_rows([*known, *_rows_like(filed, removals)])
        removals += removals_of(filed.with_rows(np.array(list(known), np.int64)), rest, compared)
        keys -= set(known.values())
    gone = _rows_like(filed, removals)
    if filed.origin.id:  # the project starts afresh with an id column
        keys = frozenset(map(digest, filed.ids.gather(gone)))
    return replace(filed, amendments=Amendments(edited, keys, removals)), gone


def _rows_like(filed: Source, removals: Sequence[Removal]) -> list[int]:
    """Return the rows that are like a removed one, beyond the number of such rows that were to stay."""
    gone: set[int] = set()
    exact = {each.exact for each in removals}
    for columns in dict.fromkeys(each.columns for each in removals):
        staying = {each.normal: each.staying for each in removals if each.columns == columns}
        alike = defaultdict(list)
        for row, key in enumerate(map(digest, row_texts(filed.rows, columns, normal=True))):
            if key in staying:
                alike[key].append(row)
        for key, rows in alike.items():
            texts = row_texts(filed.rows[rows], filed.evidence.columns)
            ranked = sorted((digest(text) in exact, row) for text, row in zip(texts, rows, strict=True))
            gone |= {row for _, row in ranked[staying[key] :]}
    return sorted(gone)


def _still_as_filed(filed: Source, corrections: Edits) -> list[str]:
    """Return the ids of the corrected rows that the file still has as it had them, however it spells them."""
    identities, standing = Identities([filed]), []
    rows = identities.rows([(filed.name, id) for id in corrections])
    for columns in dict.fromkeys(was[0] for was in corrections.values() if was):
        own = {id: was[1] for id, was in corrections.items() if was and was[0] == columns}
        found = filed.rows[[rows[filed.name, id] for id in own]]
        found = pl.concat((found, pl.DataFrame(schema=dict.fromkeys(columns, pl.String))), how="diagonal")
        for (id, was), text in zip(own.items(), row_texts(found, columns, normal=True), strict=True):
            seen = Seen((filed.name, id), columns, was)  # format 1 hashed the values as they were spelled
            if digest(text) == was or not identities.has_changed(rows[seen.identity], seen):
                standing.append(id)
    return standing


def _check_loses_nothing(added: pl.DataFrame, filed: Source) -> None:
    """The project may hold the only copy of an added row."""
    for name in added.columns:
        if name not in filed.rows.columns and (column(added, name) != "").any():
            raise SamewiseError(
                f"it no longer has the column {name!r}, in which added rows have values; "
                "put it back, or remove those rows first"
            )
