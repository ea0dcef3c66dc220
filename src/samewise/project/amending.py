"""Adding, changing and removing a project's rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.clustering.ids import GONE
from samewise.errors import SamewiseError
from samewise.evaluation.audit import store
from samewise.fields.clean import clean
from samewise.fields.readings import with_habits_of
from samewise.learning.answer_log import Identity
from samewise.learning.identity import Identities
from samewise.learning.label_store import LabelStore
from samewise.pipeline.memory import fits_whole
from samewise.pipeline.prepare import Progress, RunConfig, job_for, schema_for
from samewise.pipeline.queries import Spellings, text_of
from samewise.pipeline.results.references import blaming, by_record, lacking, read_table, rows_of
from samewise.pipeline.results.run import Places, Run, places_of
from samewise.project.amendments import noting_edits, noting_removals, scrubbed
from samewise.project.state import ProjectState, silent
from samewise.tables.columns import column, renamed
from samewise.tables.inputs import ReadOptions, read_inputs
from samewise.tables.places import place_of
from samewise.tables.source import Source, check_are_new, numbered_after, tell

UNSAID = "\x00"  # stands for a column that a row was given without; no file's cell can be this


class Edit(NamedTuple):
    source: Source  # as it is now
    changed: NDArray[np.int64]  # places in it, in order; the new rows come after all the old
    added: int
    places: NDArray[np.int64]  # of each row given


def put_in(source: Source, table: object, options: ReadOptions) -> Edit:
    """A row with a known id replaces that row's values, in the columns that it has."""
    given = _read(source, table, options)
    place = places_of(given.ids, source.ids) if source.origin.id else np.full(given.rows.height, GONE)
    if source.origin.id and (place == GONE).any():
        check_are_new(given.ids.filter(pl.Series(place == GONE)), source.ids)
    old = pl.Series(place).set(pl.Series(place == GONE), None)
    rows, differs = [], pl.Series(place == GONE)
    for name in source.rows.columns:
        was = now = column(source.rows, name).gather(old)
        if name in given.rows.columns:
            said = column(given.rows, name)
            now = was.zip_with(said.eq_missing(UNSAID), said)
            differs |= now.fill_null("") != was.fill_null("")
        rows.append(now.alias(name))
    is_new, is_changed = place == GONE, (place != GONE) & differs.to_numpy()
    new, changed = (pl.DataFrame(rows).filter(pl.Series(which)) for which in (is_new, is_changed))
    height = source.rows.height
    whole = pl.concat((source.rows, new, changed), rechunk=False)
    if changed.height:
        order = np.arange(height + new.height)
        order[place[is_changed]] = len(order) + np.arange(changed.height)
        whole = whole[order]
    ids = given.ids.filter(pl.Series(is_new)) if source.origin.id else numbered_after(source.ids, new.height)
    edited = replace(source, rows=whole, ids=pl.concat((source.ids, ids)))
    places = np.where(is_new, height + is_new.cumsum() - 1, place)
    return Edit(edited, np.sort(place[is_changed]), new.height, places)


def take_out(source: Source, places: NDArray[np.int64]) -> Source:
    """The other rows keep their ids, also where those are row numbers."""
    stays = np.ones(source.rows.height, np.bool_)
    stays[places] = False
    if not stays.any():
        raise SamewiseError(
            f"that would remove every row of {source.name}; delete the project folder instead"
        )
    return source.with_rows(np.flatnonzero(stays))


def _read(source: Source, table: object, options: ReadOptions) -> Source:
    """With the source's own names for the columns, however they were spelled."""
    if (
        isinstance(table, Mapping)
        and table
        and all(isinstance(each, list | tuple) for each in table.values())
    ):
        raise SamewiseError("a mapping is one row, with one value for each column; give a list of them")
    if isinstance(table, Mapping | list | tuple):
        table = _from_records([table] if isinstance(table, Mapping) else table)
    (given,) = read_inputs([table], ["the new rows"], {**options, "id": source.origin.id})
    tell(given.notes)
    spellings, names = Spellings(source), []
    for name in given.rows.columns:
        if (known := spellings.find(name)) is None:
            raise spellings.unknown(name)
        if known in names:
            raise SamewiseError(f"the new rows spell the column {known!r} in two ways; use one")
        names.append(known)
    if (given.ids == UNSAID).any():
        raise SamewiseError(f"the new rows: record {(given.ids == UNSAID).arg_true()[0] + 1:,} has no id")
    return replace(given, rows=renamed(given.rows, names))


def _from_records(records: list[object] | tuple[object, ...]) -> pl.DataFrame:
    mappings = [record for record in records if isinstance(record, Mapping)]
    if len(mappings) < len(records):
        raise SamewiseError("give a path, a table, or a list of mappings from column to value")
    names = dict.fromkeys(name for record in mappings for name in record)
    return pl.DataFrame(
        [
            pl.Series(str(name), [text_of(record.get(name, UNSAID)) for record in mappings], pl.String)
            for name in names
        ]
    )


# When more than this share of the rows came after the model was fitted, it is fitted again in a whole run.
# A table's runs then grow ever rarer, and cost a few times its last one in all.
MOST_UNFITTED = 0.2
DERIVED = ("report.html",)  # files that may show a removed row


@dataclass(frozen=True)
class Amended:
    added: int = 0
    changed: int = 0
    unchanged: int = 0  # given again with the values that they had
    removed: int = 0
    whole_run: bool = False
    entities: tuple[int, ...] = ()  # of each row given to `add`


def add(
    state: ProjectState, table: object, name: str | None, options: ReadOptions, progress: Progress
) -> Amended:
    if "id" in options:
        raise SamewiseError("add takes no id: the new rows' id column is their source's")
    with state.writing():
        run = state.update(progress)
        at = _source_meant(run, name)
        progress("Reading")
        old = run.sources[at]
        edit = put_in(old, table, options)
        source = noting_edits(old, edit.source, edit.changed.tolist())
        sources = (*run.sources[:at], source, *run.sources[at + 1 :])
        first = sum(each.rows.height for each in run.sources[:at])
        moved_to = np.arange(len(run.source_of_row))
        moved_to[first + old.rows.height :] += edit.added
        fresh = np.append(edit.changed, old.rows.height + np.arange(edit.added))
        unfitted = run.metadata.unfitted + len(fresh)

        def take_in(config: RunConfig, label_store: LabelStore) -> Run | None:
            with_habits_of(source.rows[fresh], old.rows, source.name, run.schema)
            came_from = np.full(len(moved_to) + edit.added, GONE)
            is_stale = config.digest != run.metadata.settings or unfitted > MOST_UNFITTED * len(came_from)
            if is_stale or not fits_whole(sources, config.settings.memory_limit):
                return None
            from samewise.pipeline.incremental import amend

            progress("Matching the new rows")
            matcher = state.matcher()
            schema = with_habits_of(source.rows[fresh], old.rows, source.name, state.run.schema)
            came_from[moved_to] = np.arange(len(moved_to))
            came_from[first + fresh] = GONE
            job = replace(job_for(sources, run.link, config, schema), answers=label_store.standing())
            values = clean(source.rows[fresh], source.name, schema)
            resolution = amend(job, matcher, state.run.resolution, came_from, values)
            return Run(sources, run.link, schema, resolution, replace(run.metadata, unfitted=unfitted))

        if len(fresh):
            state.rework(sources, moved_to, take_in, progress)
        return Amended(
            added=edit.added,
            changed=len(edit.changed),
            unchanged=len(edit.places) - len(fresh),
            whole_run=len(fresh) > 0 and not state.run.metadata.unfitted,
            entities=tuple(state.run.entity_ids[first + edit.places].tolist()),
        )


def remove(state: ProjectState, ids: object, name: str | None, progress: Progress) -> Amended:
    """A whole run of the other rows: only then does no count, index or fitted weight rest on these."""
    with state.writing():
        state.reload()
        run = state.run
        rows = np.unique(_rows_named(ids, run, name))
        if not len(rows):
            return Amended()
        sources, first = [], 0
        for source in run.sources:
            own = rows[(rows >= first) & (rows < first + source.rows.height)] - first
            sources.append(scrubbed(noting_removals(source, take_out(source, own)) if len(own) else source))
            first += source.rows.height
        moved_to = np.arange(first) - rows.searchsorted(np.arange(first))
        moved_to[rows] = GONE
        identities = Identities(run.sources).of(rows.tolist())

        def forget_first(config: RunConfig, _: LabelStore) -> None:
            # Settings that would stop the run must do so while the answers are still there.
            job_for(sources, run.link, config, schema_for(sources, run.link, config, silent))
            _forget(state, identities)

        state.rework(tuple(sources), moved_to, forget_first, progress)
        # A reviewer may have answered about them meanwhile. Keys without an id have passed to other rows.
        with_ids = {source.name for source in sources if source.origin.id}
        _forget(state, [identity for identity in identities if identity[0] in with_ids])
        return Amended(removed=len(rows), whole_run=True)


def _forget(state: ProjectState, identities: list[Identity]) -> None:
    state.label_store.log.forget(identities)
    store.forget(state.folder, identities)
    if state.folder:
        for name in DERIVED:
            (state.folder / name).unlink(missing_ok=True)


def _source_meant(run: Run, name: str | None) -> int:
    names = [source.name for source in run.sources]
    if name is None and len(names) > 1:
        raise SamewiseError(f"the project has several sources; name one with --source: {', '.join(names)}")
    return 0 if name is None else run.source_named(name)


def _rows_named(ids: object, run: Run, name: str | None) -> Places:
    """From one id, several, or a table with an `id` column and perhaps a `source` column."""
    listed = [ids] if isinstance(ids, str | int | np.integer) else ids
    with blaming(listed, "the rows to remove"):
        sources = None
        if place_of(listed) or hasattr(listed, "columns"):
            columns = by_record(frame := read_table(listed), run)
            if "id" not in columns:
                raise lacking("id", frame)
            wanted, sources = columns["id"], columns.get("source")
        elif isinstance(listed, Iterable) and not isinstance(listed, bytes | Mapping):
            wanted = pl.Series([text_of(each) for each in listed], dtype=pl.String).str.strip_chars()
        else:
            raise SamewiseError(f"give ids, or a table of them, not {type(ids).__name__}")
        if name is not None:
            sources = pl.repeat(run.sources[run.source_named(name)].name, len(wanted), eager=True)
        return rows_of(wanted, sources, run)
