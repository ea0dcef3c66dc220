"""Read a user's table of labels, pairs or ids, and find the rows of a run that it refers to."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.errors import SamewiseError, naming
from samewise.pipeline.results.frames import SIDES
from samewise.pipeline.results.run import Run
from samewise.tables.columns import column, listing, plain_name
from samewise.tables.frames import as_polars, as_text, from_rows
from samewise.tables.places import Origin, place_of
from samewise.tables.source import as_numbers, check_not_rounded, read_rows, tell

YES = ("1", "yes", "y", "true", "t", "match", "same", "duplicate")
NO = (
    "0",
    "no",
    "n",
    "false",
    "f",
    "distinct",
    "different",
    "no match",
    "non match",
    "nonmatch",
    "not a match",
)
UNSURE = ("unsure", "u", "?", "not sure", "maybe", "unknown")
Columns = dict[str, pl.Series]
BARE_COLUMNS = ("left_id", "right_id", "label")  # what tuples hold, since they have no header
ROLES = (*BARE_COLUMNS, "left_source", "right_source", "left_key", "right_key", "id", "source", "entity")
OPTION = re.compile(r" \(--[a-z-]+\)$")  # a note's hint at an option, which these tables do not take


def as_words(labels: pl.Series) -> pl.Series:
    """Return the labels spelled as in YES, NO and UNSURE, and empty where there is none."""
    words = labels.fill_null("").str.normalize("NFKC").str.to_lowercase()
    return words.str.replace(r"^([01])[.,]0+$", "$1").str.replace_all(r"(\w)[\s_-]+", "$1 ")


def blaming(table: object, description: str) -> AbstractContextManager[None]:
    """Start any error with the table's path, or else its description."""
    return naming(place_of(table) or description)


def read_table(table: object) -> pl.DataFrame:
    """Read a table that is given as a path, a URL, a frame or tuples."""
    if place := place_of(table):
        notes: list[str] = []
        rows, *_ = read_rows(Origin().at(place), notes)
        tell(f"{place}: {OPTION.sub('', note)}" for note in notes)
        return rows
    is_frame = isinstance(table, pl.LazyFrame) or hasattr(table, "columns")
    if isinstance(table, Iterable) and not is_frame:
        return from_rows(table, BARE_COLUMNS)
    return as_polars(table)


def by_plain_name(frame: pl.DataFrame, *needed: str) -> Columns:
    """Return the columns that have one of the ROLES, as text, however their headers are spelled."""
    is_cut_from_entities = {"_source", "_id"} <= set(frame.columns)
    columns = {}
    for role in ROLES:
        names = [name for name in frame.columns if plain_name(name) == plain_name(role)]
        exact = f"_{role}" if is_cut_from_entities and f"_{role}" in names else role
        if len(names) > 1 and exact not in names:
            raise SamewiseError(f"both {names[0]!r} and {names[1]!r} may be its {role}; rename one")
        if names:
            columns[role] = _text(frame, exact if exact in names else names[0])
    if not columns.keys() >= set(needed):
        raise lacking(",".join(needed), frame)
    return columns


def by_record(frame: pl.DataFrame, run: Run) -> Columns:
    """Like `by_plain_name`, but a source's own id column also serves as the `id`."""
    columns = by_plain_name(frame)
    if {"_source", "_id"} <= set(frame.columns):
        return columns
    own = {plain_name(source.origin.id) for source in run.sources if source.origin.id}
    if len(names := [name for name in frame.columns if plain_name(name) in own]) == 1:
        columns["id"] = _text(frame, names[0])
    is_theirs = any(plain_name(name) == "source" for source in run.sources for name in source.rows.columns)
    if is_theirs and "source" in columns and not columns["source"].is_in([s.name for s in run.sources]).any():
        del columns["source"]
    return columns


def _text(frame: pl.DataFrame, name: str) -> pl.Series:
    return as_text(column(frame, name).to_frame()).to_series().str.strip_chars().replace("", None)


def lacking(wanted: str, frame: pl.DataFrame) -> SamewiseError:
    return SamewiseError(f"it needs the columns {wanted}, and has {listing(frame.columns)}")


def read_pairs(table: object, run: Run, description: str) -> tuple[pl.DataFrame, NDArray[np.int64]]:
    """Return a table of `left_id,right_id` as it was given, and the rows that it names."""
    with blaming(table, description):
        frame = read_table(table)
        return frame, pair_rows(by_plain_name(frame, "left_id", "right_id"), run)


def pair_rows(columns: Columns, run: Run) -> NDArray[np.int64]:
    """Return the rows of each `left_id` and `right_id`, in an array of shape (n, 2)."""
    has_sides = len(run.sources) == len(SIDES)
    return np.column_stack(
        [
            rows_of(columns[f"{side}_id"], columns.get(f"{side}_source"), run, at if has_sides else None)
            for at, side in enumerate(SIDES)
        ]
    )


def rows_of(
    ids: pl.Series, sources: pl.Series | None, run: Run, side: int | None = None
) -> NDArray[np.int64]:
    """Return each record's row. A bare id is looked for in this side's source, or else must be unique."""
    if ids.null_count():
        raise SamewiseError(f"an id is missing in record {ids.is_null().arg_true()[0] + 1:,}")
    rows = _looked_up(ids, sources, run.records, run, side)
    if rows.null_count():
        check_not_rounded(ids, "id")
        records = run.records.with_columns(id=as_numbers(run.records["id"]))
        rows = rows.fill_null(_looked_up(as_numbers(ids), sources, records, run, side))
    if rows.null_count():
        raise _unknown(_in_full(ids, sources).filter(rows.is_null()), run, side)
    return rows.cast(pl.Int64).to_numpy()


def _looked_up(
    ids: pl.Series, sources: pl.Series | None, records: pl.DataFrame, run: Run, side: int | None
) -> pl.Series:
    """Return each id's row, or null where no record has the id or several do."""
    # Filtering to the rows with one of these ids is much quicker than indexing them all.
    bare = (ids.str.strip_prefix(f"{source.name}:") for source in run.sources)
    known = records.with_row_index("row").filter(pl.col("id").is_in(pl.concat((ids, *bare)).implode()))
    wanted = _in_full(ids, sources).to_frame("id")

    def look_up(among: pl.DataFrame) -> pl.Series:
        return wanted.join(among.unique("id", keep="none"), on="id", how="left", maintain_order="left")["row"]

    rows = pl.repeat(None, len(ids), dtype=known["row"].dtype, eager=True)
    if sources is None and side is not None:
        rows = look_up(known.filter(pl.col("source") == run.sources[side].name))
    # In a link, a left id that only the right has is a mistake, not a pair within the right.
    if sources is None and rows.null_count() and (side is None or not run.link):
        rows = rows.fill_null(look_up(known))
    if rows.null_count():
        rows = rows.fill_null(look_up(known.select("row", id=pl.col("source") + ":" + pl.col("id"))))
    return rows


def _in_full(ids: pl.Series, sources: pl.Series | None) -> pl.Series:
    return ids if sources is None else sources.fill_null("") + ":" + ids


def _unknown(ids: pl.Series, run: Run, side: int | None) -> SamewiseError:
    if side is None and (run.records["id"] == ids[0]).any():
        return SamewiseError(
            f"the id {ids[0]!r} is in several sources; add a source column, or write source:id"
        )
    where = "the project" if side is None else run.sources[side].name
    more = f" (nor are {len(ids) - 1:,} more)" if len(ids) > 1 else ""
    hint = "" if all(source.origin.id for source in run.sources) else "; without --id, ids are row numbers"
    return SamewiseError(f"the id {ids[0]!r} is not in {where}{more}{hint}")
