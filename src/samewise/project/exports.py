"""Hand results to other programs: as a file or a database table, a sheet to review, or the user's frame."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from samewise.errors import SamewiseError
from samewise.pipeline.results import frames
from samewise.pipeline.results.references import blaming, read_table
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import shown_columns
from samewise.project.labelling.tables import record_keys
from samewise.project.merging.columns import Cells
from samewise.tables.columns import column, listing
from samewise.tables.databases import check_writable, write_database
from samewise.tables.disk import check_is_spare
from samewise.tables.export import (
    Form,
    as_typed,
    check_is_of_its_kind,
    holds_something,
    write_table,
    writer_for,
)
from samewise.tables.frames import as_text
from samewise.tables.places import DatabaseTable, locate
from samewise.tables.source import Source, as_known, ids_of

LABEL_CHOICES = ("yes", "no", "unsure")

Types = Mapping[str, Sequence[pl.DataType]]  # by column: the type that it had in each source


@dataclass(frozen=True)
class Written:
    rows: int
    notes: tuple[str, ...] = ()  # about columns that stay text or had to be renamed


class Output:
    """A file or a database table to write. It is checked when it is made, before any long work."""

    def __init__(
        self, given: str | os.PathLike[str], replace: bool, folder: Path | None, sources: Sequence[Source]
    ) -> None:
        self.place, self._replace = locate(given), replace
        places = [source.origin.place for source in sources]
        self._inputs = [place for place in places if isinstance(place, DatabaseTable)]
        if isinstance(self.place, Path):
            writer_for(self.place)
            check_is_spare(self.place, folder, [source.origin.path for source in sources])
            return
        if self.place.path:  # it may hold an input table beside the new one
            check_is_spare(self.place.path, folder, [place for place in places if isinstance(place, Path)])
        check_writable(self.place, replace, self._inputs)

    def write(self, table: pl.DataFrame, dtypes: Types | None = None, form: Form | None = None) -> Written:
        """Write the table. In Parquet and in a database, its text gets back the `dtypes` of the input."""
        notes: list[str] = []
        if dtypes and (not isinstance(self.place, Path) or self.place.suffix.lower() == ".parquet"):
            table = pl.DataFrame([_retyped(cells, dtypes.get(cells.name, []), notes) for cells in table])
        if not isinstance(self.place, Path):
            notes += write_database(table, self.place, self._replace, self._inputs)
        else:
            if not self._replace:
                check_is_of_its_kind(self.place, table.columns, "give --replace")
                if form and holds_something(self.place):
                    _check_is_unanswered(self.place)
            write_table(table, self.place, form)
        return Written(table.height, tuple(notes))


def _retyped(text: pl.Series, dtypes: Sequence[pl.DataType], notes: list[str]) -> pl.Series:
    if not dtypes or pl.String in dtypes:
        return text
    if (typed := as_typed(text, dtypes)) is None:
        notes.append(f"the column {text.name!r} is written as text, since not all its values fit its type")
        return text
    return typed.alias(text.name)


def input_types(run: Run, what: str, table: pl.DataFrame) -> Types:
    """Return the types that the user's columns had. They are the last columns of the table `what`."""
    typed = [{name: s.dtypes.get(name, pl.String()) for name in s.rows.columns} for s in run.sources]
    if what == "entities":
        headers = dict.fromkeys(name for source in typed for name in source)
        types = [[source[name] for source in typed if name in source] for name in headers]
    else:
        sides = {"joined": typed, "unmatched_left": typed[:1], "unmatched_right": typed[1:]}.get(what, [])
        types = [[dtype] for source in sides for dtype in source.values()]
    return dict(zip(reversed(table.columns), reversed(types), strict=False))


def _check_is_unanswered(path: Path) -> None:
    with blaming(path, "the sheet"):
        if read_table(path)["label"].is_not_null().any():
            raise SamewiseError("it holds labels that would be overwritten; name another, or give --replace")


def review_sheet(run: Run, queue: pl.DataFrame) -> tuple[pl.DataFrame, Form]:
    """Return the review queue with both rows' values side by side and an empty `label`, and its layout."""
    cells = Cells(run)
    pairs = queue.select("left", "right").to_numpy()
    pairs = np.take_along_axis(pairs, run.source_of_row[pairs].argsort(axis=1, kind="stable"), axis=1)
    shown = {source.name: set(shown_columns(source, run.schema)) for source in run.sources}
    values, marks, differences = [], [], [pl.lit(None, pl.String)]
    for each in cells.columns:
        holders = [source for source, headers in each.headers.items() if shown[source] >= {*headers}]
        sides = [cells.text(each).gather(rows) for rows in pairs.T]
        left, right = (side.str.to_lowercase().str.replace_all(r"\s", "").replace("", None) for side in sides)
        differs = (left != right).fill_null(False) & bool(holders)
        differences.append(pl.when(differs).then(pl.lit(each.name)))
        for at, (suffix, side) in enumerate(zip(frames.SIDES, sides, strict=True)):
            if run.sources[at].name in holders if run.link else holders:
                values.append(side.alias(f"{each.name}_{suffix}"))
                marks.append(differs.to_list())
    ends = frames.ends(run, *map(pl.Series, pairs.T))
    sheet = ends.select(
        question=pl.int_range(1, pl.len() + 1),
        label=pl.lit(None, pl.String),
        differences=pl.concat_str(differences, separator=", ", ignore_nulls=True).replace("", None),
        left_id="left_id",
        right_id="right_id",
    )
    sheet = sheet.hstack(values).with_columns(
        *ends.select("left_source", "right_source"),
        score=frames.rounded(queue["score"]),
        left_key=record_keys(run, pairs[:, 0].tolist()),
        right_key=record_keys(run, pairs[:, 1].tolist()),
    )
    highlighted = {each.name: mark for each, mark in zip(values, marks, strict=True)}
    return sheet, Form({"label": LABEL_CHOICES}, highlighted)


def attach(run: Run, frame: Any, source: str | None) -> Any:
    """Return a copy of a pandas, polars or Arrow table with each row's `_entity` and `_confidence`."""
    if not (
        isinstance(frame, pl.DataFrame | pl.LazyFrame) or {"assign", "append_column"} & {*dir(type(frame))}
    ):
        raise SamewiseError(f"attach takes a pandas, polars or Arrow table, not {type(frame).__name__}")
    text = as_text(frame)
    at = _source_of(run, text) if source is None else run.source_named(source)
    results = frames.entities(run)[:, :2].filter(run.source_of_row == at)
    places = _places(text, run.sources[at], results["_entity"])
    entity, confidence = (each.gather(places) for each in results)
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.with_columns(entity, confidence)
    if hasattr(frame, "iloc"):
        attached = frame.assign(_entity=entity.to_numpy(), _confidence=confidence.to_numpy())
        return attached.astype({"_entity": "Int64"}) if entity.null_count() else attached
    frame = frame.drop_columns([name for name in results.columns if name in frame.column_names])
    return frame.append_column(entity.name, entity.to_arrow()).append_column(
        confidence.name, confidence.to_arrow()
    )


def _source_of(run: Run, text: pl.DataFrame) -> int:
    """Return the one source in which most of the frame's columns are found unaltered."""
    fits = [len(_unaltered_columns(text, source)) for source in run.sources]
    if fits.count(max(fits)) > 1:
        names = listing([source.name for source in run.sources])
        raise SamewiseError(f"say which source the frame holds, with source=; choose from {names}")
    return fits.index(max(fits))


def _unaltered_columns(text: pl.DataFrame, source: Source) -> list[str]:
    """Return the frame's columns in which every value is one that the source has in that column."""
    return [
        name
        for name in source.rows.columns
        if name in text.columns
        and column(text, name).fill_null("").is_in(column(source.rows, name).fill_null("").implode()).all()
    ]


def _places(text: pl.DataFrame, source: Source, entities: pl.Series) -> pl.Series:
    """Find the frame's rows in the source: by id, which gives null for an unknown one, or else by value."""
    if source.origin.id is None:
        return _places_by_value(text, source, entities)
    if source.origin.id not in text.columns:
        raise SamewiseError(f"the frame needs the id {source.origin.id!r}, as a column or as its index")
    ids = as_known(ids_of(text, source.origin.id), source.ids)
    places = ids.replace_strict(source.ids, np.arange(len(source.ids)), default=None, return_dtype=pl.Int64)
    if len(places) and places.is_null().all():
        raise SamewiseError(f"none of the frame's ids is in {source.name}")
    return places


def _places_by_value(text: pl.DataFrame, source: Source, entities: pl.Series) -> pl.Series:
    """Columns that were retyped or edited are left out, provided that the others still fix the entity."""
    names = _unaltered_columns(text, source)

    def numbered(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        cells = pl.DataFrame({str(at): column(rows, name).fill_null("") for at, name in enumerate(names)})
        return cells.hash_rows().to_frame("key").with_columns(copy=pl.col("key").cum_count().over("key"))

    if names:
        whole = numbered(source.rows, source.rows.columns)["key"]
        known = (
            numbered(source.rows, names).with_columns(entity=entities, whole=whole).with_row_index("place")
        )
        is_ambiguous = pl.min_horizontal(pl.col("entity", "whole").n_unique().over("key")) > 1
        found = numbered(text, names).join(
            known.filter(~is_ambiguous), ["key", "copy"], "left", maintain_order="left"
        )
        if not found["place"].null_count():
            return found["place"]
    raise SamewiseError(
        f"not all of the frame's rows can be found in {source.name} by their values; "
        "attach the frame that was matched, or match it with id="
    )
