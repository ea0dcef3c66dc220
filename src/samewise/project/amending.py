"""Add, correct and remove a project's rows."""

import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.clustering.ids import GONE
from samewise.errors import SamewiseError
from samewise.evaluation.audit import store
from samewise.fields.clean import clean
from samewise.fields.readings import with_habits_of
from samewise.fields.schema import Schema
from samewise.learning.answer_log import Identity
from samewise.learning.identity import (
    Identities,
    Places,
    compared_columns,
    digest,
    first_rows,
    follow,
    lasting_keys,
    places_of,
    row_texts,
    with_identities_of,
)
from samewise.learning.label_store import LabelStore
from samewise.pipeline.prepare import Progress, RunConfig, job_for, schema_for
from samewise.pipeline.queries import Spellings, text_of
from samewise.pipeline.results.references import blaming, by_record, lacking, read_table, rows_of
from samewise.pipeline.results.run import Moves, Run
from samewise.project.amendments import MANY_ROWS, added_from, as_filed, followed_by, removals_of
from samewise.project.state import ProjectState, silent
from samewise.tables.columns import column, renamed
from samewise.tables.disk import DRAFT_PREFIX, PROJECT_FILES, STATE_PREFIX
from samewise.tables.inputs import ReadOptions, read_inputs
from samewise.tables.places import Origin, place_of
from samewise.tables.source import (
    Amendments,
    Source,
    check_are_new,
    numbered_after,
    read_rows,
    tell,
)

NOT_GIVEN = "\x00"  # stands for a column that a row was given without; no file's cell can be this
# When more than this share of the rows came after the model was fitted, it is fitted again in a whole run.
# A growing table's runs then become ever rarer, and together cost a few times its last one.
MOST_UNFITTED = 0.2
MOST_CHUNKS = 500  # of the rows, to which each addition appends one; more would slow every use of them
REPORT = "report.html"
SHORTEST_TRACE = 5  # letters of a value by which a removed row is looked for; shorter ones are everywhere


class IdTakenError(SamewiseError):
    """An addition was refused because it would replace the values of a row."""


@dataclass(frozen=True)
class Amended:
    """What `add` or `remove` did."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0  # given again with the values that they had
    removed: int = 0
    whole_run: bool = False
    entities: tuple[int, ...] = ()  # of each row given to `add`
    still_in: tuple[Path, ...] = ()  # files in the folder, such as exports, that hold a removed row


class Edit(NamedTuple):
    """A source after an addition. The new rows come after all the old ones."""

    source: Source
    changed: Places  # in order
    added: int
    places: Places  # of each row given


def add(
    state: ProjectState,
    table: object,
    name: str | None,
    options: ReadOptions,
    may_replace: bool,
    progress: Progress,
) -> Amended:
    """Score the new and changed rows with the saved model, or make a whole run if that is out of date."""
    with state.writing():
        run = state.update(progress)
        at = _source_meant(run, name)
        progress("Reading")
        old, first = run.sources[at], first_rows(run.sources)[at]
        edit = put_in(old, table, options, may_replace)
        sources = (*run.sources[:at], edit.source, *run.sources[at + 1 :])
        moved_to = np.arange(len(run.resolution.entity))
        moved_to[first + old.rows.height :] += edit.added
        fresh = np.append(edit.changed, old.rows.height + np.arange(edit.added))
        fresh_rows, unfitted = edit.source.rows[fresh], run.metadata.unfitted + len(fresh)
        with_habits_of(fresh_rows, old.rows, old.name, run.schema)  # refuses dates in a contrary order

        def score_the_rows(config: RunConfig, label_store: LabelStore) -> Run | None:
            if unfitted > MOST_UNFITTED * (len(moved_to) + edit.added) or not state.can_resume(config):
                return None
            from samewise.pipeline.incremental.additions import amend

            progress("Matching the new rows")
            with state.holding():
                matcher = state.matcher()
            schema = with_habits_of(fresh_rows, old.rows, old.name, state.run.schema)
            job = replace(job_for(sources, run.link, config, schema), answers=label_store.standing())
            values = clean(fresh_rows, old.name, schema)
            resolution = amend(job, matcher, state.run.resolution, moved_to, first + fresh, values, unfitted)
            metadata = replace(run.metadata, unfitted=unfitted)
            return None if resolution is None else Run(sources, run.link, schema, resolution, metadata)

        if len(fresh):
            state.rework(sources, Moves(moved_to, len(edit.changed)), score_the_rows, progress)
        return Amended(
            added=edit.added,
            changed=len(edit.changed),
            unchanged=len(edit.places) - len(fresh),
            whole_run=len(fresh) > 0 and not state.run.metadata.unfitted,
            entities=tuple(state.run.entity_ids[first + edit.places].tolist()),
        )


def _source_meant(run: Run, name: str | None) -> int:
    names = [source.name for source in run.sources]
    if name is None and len(names) > 1:
        raise SamewiseError(f"the project has several sources; name one with --source: {', '.join(names)}")
    return 0 if name is None else run.source_named(name)


def put_in(source: Source, table: object, options: ReadOptions, may_replace: bool) -> Edit:
    """Add rows. One with a known id replaces that row's values, in the columns that it has."""
    given, height = _read_additions(source, table, options), source.rows.height
    place = places_of(given.ids, source.ids) if source.origin.id else np.full(given.rows.height, GONE)
    is_new, old = place == GONE, pl.Series(place).set(pl.Series(place == GONE), None)
    columns, differs = [], pl.Series(is_new)
    for name in source.rows.columns:
        was = now = column(source.rows, name).gather(old)
        if name in given.rows.columns:
            said = column(given.rows, name)
            now = was.zip_with(said.eq_missing(NOT_GIVEN), said)
            if not is_new.all():
                differs |= now.fill_null("") != was.fill_null("")
        columns.append(now.alias(name))
    rows, is_changed = replace(given, rows=pl.DataFrame(columns)), ~is_new & differs.to_numpy()
    if not source.origin.id:
        _check_are_not_in(rows, source)
        rows = replace(rows, ids=numbered_after(source.ids, len(place)))
    elif is_new.any():
        check_are_new(given.ids.filter(is_new), source.ids)
    if is_changed.any() and not may_replace:
        raise IdTakenError(f"the id {given.ids.filter(is_changed)[0]!r} is taken by a row with other values")

    new, changed = followed_by(source, rows.with_rows(np.flatnonzero(is_new))), place[is_changed]
    if new.rows.n_chunks() > MOST_CHUNKS:
        new = replace(new, rows=new.rows.rechunk(), ids=new.ids.rechunk())
    if len(changed):
        corrected = rows.with_rows(np.flatnonzero(is_changed))
        corrected = with_identities_of(source.with_rows(changed), corrected, np.arange(len(changed)))
        order = np.arange(new.rows.height)
        order[changed] = len(order) + np.arange(len(changed))
        new = followed_by(new, corrected).with_rows(order)
    edited = added_from(new, height) | as_filed(source, changed) | dict(source.amendments.edited)
    removals = source.amendments.removals
    if source.origin.id:  # adding a row again takes its removal back
        back = set(map(digest, row_texts(rows.rows, source.evidence.columns)))
        removals = tuple(each for each in removals if each.exact not in back)
    new = replace(new, amendments=replace(source.amendments, edited=edited, removals=removals))
    return Edit(
        new, np.sort(changed), int(is_new.sum()), np.where(is_new, height + is_new.cumsum() - 1, place)
    )


def _read_additions(source: Source, table: object, options: ReadOptions) -> Source:
    """Read the rows, and give their columns the source's own names, however they were spelled."""
    if "id" in options:
        raise SamewiseError("add takes no id: the new rows' id column is their source's")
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
    if (given.ids == NOT_GIVEN).any():
        raise SamewiseError(f"the new rows: record {(given.ids == NOT_GIVEN).arg_true()[0] + 1:,} has no id")
    return replace(given, rows=renamed(given.rows, names), origin=replace(given.origin, id=source.origin.id))


def _from_records(records: Sequence[object]) -> pl.DataFrame:
    mappings = [record for record in records if isinstance(record, Mapping)]
    if len(mappings) < len(records):
        raise SamewiseError("give a path, a table, or a list of mappings from column to value")
    names = dict.fromkeys(name for record in mappings for name in record)
    return pl.DataFrame(
        [
            pl.Series(str(name), [text_of(record.get(name, NOT_GIVEN)) for record in mappings], pl.String)
            for name in names
        ]
    )


def _check_are_not_in(given: Source, source: Source) -> None:
    """With no id column every added row is new, so a table that is added twice would be doubled."""
    if given.rows.height >= (least := 2 if given.origin.place else MANY_ROWS):
        known = int((follow(given, source) != GONE).sum())
        if known >= least and 2 * known > min(given.rows.height, source.rows.height):
            raise SamewiseError(
                f"{known:,} of these {given.rows.height:,} rows are in {source.name} already, and would be "
                "doubled; add only the new rows, or give the whole newer file to dedupe or link"
            )


def remove(state: ProjectState, ids: object, name: str | None, progress: Progress) -> Amended:
    """Make a whole run of the other rows, so that no count, index or fitted weight rests on these."""
    with state.writing():
        state.reload()
        run, starts = state.run, first_rows(state.run.sources)
        rows, departed = _rows_named(ids, run, name, _departed(state))
        if not len(rows) and not departed:
            return Amended()
        own = [rows[(rows >= start) & (rows < end)] - start for start, end in pairwise(starts)]
        removed = [source.with_rows(places) for source, places in zip(run.sources, own, strict=True)]
        sources = tuple(
            _take_out(source, places, run.schema, [id for name, id in departed if name == source.name])
            for source, places in zip(run.sources, own, strict=True)
        )
        moved_to = np.arange(starts[-1]) - rows.searchsorted(np.arange(starts[-1]))
        moved_to[rows] = GONE
        identities = [*Identities(run.sources).of(rows.tolist()), *departed]
        state.forget_taught(removed, [id for _, id in identities])

        def forget_first(config: RunConfig, _: LabelStore) -> None:
            # Settings that would stop the run must do so while the answers are still there.
            job_for(sources, run.link, config, schema_for(sources, run.link, config, silent))
            _forget(state, identities)

        state.rework(sources, Moves(moved_to, 0), forget_first, progress)
        # A reviewer may have answered about them meanwhile. Keys without an id have passed to other rows.
        with_ids = {source.name for source in sources if source.origin.id}
        identities = [identity for identity in identities if identity[0] in with_ids]
        _forget(state, identities)
        holding = (
            _files_holding(state.folder, removed, sources, [id for _, id in identities])
            if state.folder
            else ()
        )
        return Amended(removed=len(rows) + len(departed), whole_run=True, still_in=tuple(holding))


def _departed(state: ProjectState) -> set[Identity]:
    """Return the source and the hashed id of each row that has left the input but is still known."""
    answered = {
        side.identity
        for entry in state.label_store.log.since(0).entries
        for side in (entry.left, entry.right)
    }
    orphans = answered - Identities(state.run.sources).rows(answered).keys()
    return {*state.run.departed["source", "key"].rows(), *((name, digest(id)) for name, id in orphans)}


def _forget(state: ProjectState, identities: list[Identity]) -> None:
    state.label_store.log.forget(identities)
    store.forget(state.folder, identities)
    if state.folder:
        (state.folder / REPORT).unlink(missing_ok=True)
        for draft in filter(Path.is_dir, list(state.folder.rglob(f"{DRAFT_PREFIX}*"))):
            shutil.rmtree(draft)  # of an export that was killed


def _rows_named(
    ids: object, run: Run, name: str | None, departed: Collection[Identity]
) -> tuple[Places, list[Identity]]:
    """Return the rows to remove, and the identities of those that have left the input already.

    They are named by one id, several, or a table with an `id` column and perhaps a `source` column.
    """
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
        full = wanted if sources is None else sources + ":" + wanted
        is_present = full.is_in(run.records["id"].implode())
        gone = {
            at: (source.name, id)
            for at in np.flatnonzero(~is_present.fill_null(True).to_numpy()).tolist()
            for source in run.sources
            if (source.name, digest(id := full[at].removeprefix(f"{source.name}:"))) in departed
        }
        rest = np.delete(np.arange(len(wanted)), list(gone))
        rows = rows_of(wanted.gather(rest), None if sources is None else sources.gather(rest), run)
        return np.unique(rows), list(dict.fromkeys(gone.values()))


def _take_out(source: Source, places: Places, schema: Schema, departed_ids: Iterable[str]) -> Source:
    """Remove rows, and note how to know them in a later file. The others keep their ids, even row numbers."""
    rest = source.without_rows(places)
    if rest.rows.is_empty():
        raise SamewiseError(
            f"that would remove every row of {source.name}; delete the project folder instead"
        )
    was = source.amendments
    # Of identical rows it is the last key that goes, since those after a removed one move up.
    keys = lasting_keys(source) if len(places) else source.ids.clear()
    keys = keys.filter(~keys.is_in(lasting_keys(rest).implode())) if len(keys) else keys
    edited = {key: was.edited[key] for key in was.edited.keys() - set(keys)}
    removed = was.removed.union(map(digest, (*keys, *departed_ids)) if source.origin.id else ())
    removals = removals_of(source.with_rows(places), rest, compared_columns(source, schema))
    return replace(rest, amendments=Amendments(edited, removed, (*was.removals, *removals)))


def _files_holding(
    folder: Path, removed: Sequence[Source], rest: Sequence[Source], ids: list[str]
) -> Iterator[Path]:
    """Yield the user's files in the folder that have a removed row's id, or a value that only it had."""
    values = {value for source in removed for cells in source.rows for value in cells if value}
    for cells in (column(source.rows, name) for source in rest for name in source.rows.columns):
        values -= set(cells.filter(cells.is_in(pl.Series(list(values), dtype=pl.String).implode())))
    traces = [value.strip() for value in values if len(value.strip()) >= SHORTEST_TRACE]
    id_columns = {source.origin.id for source in rest}
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        top = path.relative_to(folder).parts[0]
        table = pl.DataFrame() if top in PROJECT_FILES or top.startswith(STATE_PREFIX) else _text_in(path)
        keys = (column(table, name) for name in table.columns if name in id_columns or name.endswith("_id"))
        texts = (column(table, name) for name in table.columns if traces)
        if any(each.is_in(ids).any() for each in keys) or any(
            each.str.contains_any(traces).any() for each in texts
        ):
            yield path


def _text_in(path: Path) -> pl.DataFrame:
    """Return a file's table or, for a page or a database, all its bytes as one value."""
    with suppress(SamewiseError):
        return read_rows(Origin(path), [])[0]
    with suppress(OSError):
        return pl.DataFrame({"text": [path.read_bytes().decode(errors="ignore")]})
    return pl.DataFrame()
