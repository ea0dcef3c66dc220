"""Choose one formula for each entity by list Viterbi, and write the result in the user's own values."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from samewise.compiled import Bytes, Doubles, Flags, Hashes, Longs, Shorts, count_bits, in_threads, kernel
from samewise.errors import SamewiseError
from samewise.explain.descriptions.lattice import BaseLevel, Formulas, base_level, find_formulas, pick
from samewise.explain.descriptions.partitions import NO_VALUE, Batch, Column, Partitions, Preferences
from samewise.pipeline.results.frames import DECIMALS, rounded

RECORDS_NAMED = 5
PREDICATE = pl.Struct({"column": pl.String, "values": pl.List(pl.String), "elsewhere": pl.String})
FORMULA: dict[str, pl.DataType] = {
    "rows": pl.Int64(),
    "covered": pl.Int64(),
    "score": pl.Float64(),
    "text": pl.String(),
    "predicates": pl.List(PREDICATE),
    "records": pl.List(pl.String),
}
LONGEST_QUOTE = 60  # letters; enough to recognise a title, and short enough for two on a line


def quoted(value: pl.Expr) -> pl.Expr:
    cut = value.str.replace(rf"(?s)^(.{{{LONGEST_QUOTE}}}).{{2,}}", "${1}…")
    return ('"' + cut + '"').name.keep()


@dataclass(frozen=True)
class Description:
    """One formula for each entity that has one. The measures are those achieved, not those asked for."""

    score: float  # the mean over the formulas
    coverage: float  # the share of the described entities' rows that their formulas are true of
    degree: float  # predicates in a formula, on average
    diversity: float  # the mean Jaccard distance between the columns of neighbouring formulas
    seeks_mistakes: bool  # the coverage asked for was low
    entities: int  # described or not
    formulas: pl.DataFrame  # `entity`, then FORMULA

    def leading(self, limit: int) -> pl.DataFrame:
        """Return the formulas to read first: the clearest oddities, or those of the largest entities."""
        by = ["score"] if self.seeks_mistakes else ["rows", "score"]
        return self.formulas.sort(by, descending=True, maintain_order=True).head(limit)

    def to_json(self, limit: int | None = None) -> str:
        """Return JSON in ASCII, which any terminal prints unchanged. `limit` keeps the leading formulas."""
        formulas = self.formulas if limit is None else self.leading(limit)
        # Several times quicker than the json module, which needs an object for every value.
        whole = pl.DataFrame({name: [part] for name, part in vars(self).items() if name != "formulas"})
        text = whole.with_columns(formulas=formulas.to_struct().implode()).write_ndjson().rstrip()
        return re.sub("[^ -~]+", lambda found: json.dumps(found[0])[1:-1], text)

    def to_dict(self, limit: int | None = None) -> dict[str, Any]:
        return dict(json.loads(self.to_json(limit)))


def spell_out(
    predicates: pl.DataFrame, rows: pl.DataFrame, columns: Sequence[Column], ids: pl.Series
) -> pl.DataFrame:
    """Return each partition's formula in words, with its predicates and the records that it covers."""
    values = pl.concat([column.values for column in columns])
    first_value = np.cumsum([0, *(len(column.values) for column in columns)])
    predicates = predicates.sort("place", "column")
    column = predicates["column"].to_numpy()

    def texts(codes: pl.Series) -> pl.Series:
        return values.gather(codes.replace(NO_VALUE, None) + pl.Series(first_value[column]))

    slots = [texts(codes) for codes in predicates["values"].arr.to_struct().struct.unnest()]
    named = pl.DataFrame({str(at): slot for at, slot in enumerate(slots)}).select(
        place=predicates["place"],
        column=pl.Series([each.name for each in columns]).gather(column),
        values=pl.concat_list(pl.all()).list.drop_nulls(),
        listed=pl.concat_str(quoted(pl.all()), separator=" or ", ignore_nulls=True),
        elsewhere=texts(predicates["elsewhere"]),
    )
    aside = (" (elsewhere " + quoted(pl.col("elsewhere")) + ")").fill_null("")
    formulas = (
        named.select(
            "place",
            text=pl.col("column") + " is " + pl.col("listed") + aside,
            predicates=pl.struct("column", "values", "elsewhere"),
        )
        .group_by("place", maintain_order=True)
        .agg("text", "predicates")
        .with_columns(pl.col("text").list.join(", and "))
    )
    records = (
        rows.with_columns(id=ids.gather(rows["row"]))
        .group_by("place")
        .agg(covered=pl.len().cast(pl.Int64), records=pl.col("id").head(RECORDS_NAMED))
    )
    return formulas.join(records, on="place", maintain_order="left")


def best_paths(scores: Doubles, columns: Hashes, change: float, top: int) -> tuple[Longs, Doubles]:
    """Return the `top` paths, best first, and their totals, by list Viterbi.

    Both arrays are indexed by step and state, with padding last. A path earns its states' scores, and
    `change` times the Jaccard distance between the column sets of neighbouring states.
    """
    steps, states = scores.shape
    totals = np.full((2, states, top), -np.inf)
    came_from = np.zeros((steps, states, top, 2), np.uint8)
    _advance(scores, columns, change, totals, came_from, np.empty(states), np.empty(states, np.int64))
    last = totals[(steps - 1) % 2].ravel()
    ends = np.argsort(-last, kind="stable")[: min(top, (last > -np.inf).sum())]
    paths = np.empty((len(ends), steps), np.int64)
    for path, end in zip(paths, ends, strict=True):
        _trace(came_from, end // top, end % top, path)
    return paths, last[ends]


@kernel
def _advance(
    scores: Doubles,
    columns: Hashes,
    change: float,
    totals: Doubles,
    came_from: Bytes,
    gain: Doubles,
    taken: Longs,
) -> None:
    states, top = totals.shape[1:]
    for state in range(states):
        totals[0, state, 0] = scores[0, state]
    for step in range(1, len(scores)):
        before, now = totals[(step - 1) % 2], totals[step % 2]
        earlier = 0
        while earlier < states and scores[step - 1, earlier] > -np.inf:
            earlier += 1
        for state in range(states):
            for rank in range(top):
                now[state, rank] = -np.inf
            if scores[step, state] == -np.inf:
                continue
            for origin in range(earlier):
                both = either = 0
                for word in range(columns.shape[2]):
                    ours, theirs = columns[step, state, word], columns[step - 1, origin, word]
                    both, either = both + count_bits(ours & theirs), either + count_bits(ours | theirs)
                gain[origin], taken[origin] = scores[step, state] + change * (1 - both / either), 0
            # Each origin's paths are already in order, so the best of all are found by merging them.
            for rank in range(top):
                best = 0
                for origin in range(earlier):
                    total = before[origin, taken[origin]] + gain[origin]
                    if total > now[state, rank]:
                        best, now[state, rank] = origin, total
                came_from[step, state, rank, 0], came_from[step, state, rank, 1] = best, taken[best]
                taken[best] += 1


@kernel
def _trace(came_from: Bytes, state: int, rank: int, path: Longs) -> None:
    for step in range(len(path) - 1, -1, -1):
        path[step] = state
        state, rank = came_from[step, state, rank, 0], came_from[step, state, rank, 1]


class Candidates(NamedTuple):
    batch: Batch
    base: BaseLevel
    formulas: Formulas


def search(
    partitions: Partitions,
    names: Sequence[str],
    preferences: Preferences,
    entities: Sequence[object] | None = None,
) -> list[Description]:
    """Return the best descriptions, best first, or one empty description if no entity has a formula."""
    if not names:
        raise SamewiseError("there is no column to describe the entities with")
    columns = in_threads(partitions.column, names)
    wanted = np.arange(len(partitions.sizes)) if entities is None else partitions.find(entities)

    def candidates_of(batch: Batch) -> Candidates:
        base = base_level(batch, columns, preferences)
        return Candidates(batch, base, find_formulas(base, batch.sizes, preferences))

    found = in_threads(candidates_of, partitions.batches(wanted))
    scores, used = _trellis(found, len(wanted), len(columns))
    steps = np.flatnonzero(scores[:, 0] > -np.inf)
    if not len(steps):
        empty = pl.DataFrame(schema=pl.Schema({"entity": partitions.keys.dtype, **FORMULA}))
        return [Description(0.0, 0.0, 0.0, 0.0, preferences.seeks_mistakes, len(wanted), empty)]
    scores, used = scores[steps], used[steps]
    descriptions = []
    for path, total in zip(*best_paths(scores, used, preferences.change_score, preferences.top), strict=True):
        choice = np.zeros(len(wanted), np.int64)
        choice[steps] = path
        texts = _formula_texts(found, choice, columns, partitions.ids)
        formulas = pl.DataFrame(
            {
                "entity": partitions.keys.gather(wanted[steps]),
                "rows": partitions.sizes[wanted[steps]],
                "covered": texts["covered"],
                "score": rounded(pick(scores, path[:, None])[:, 0]),
            }
        ).hstack(texts.select("text", "predicates", "records"))
        measures = _measures(total, formulas, pick(used, path[:, None])[:, 0])
        descriptions.append(Description(*measures, preferences.seeks_mistakes, len(wanted), formulas))
    return descriptions


def _members(formulas: Shorts, base: BaseLevel) -> Flags:
    """Unpack formulas along a new axis, into a flag for each predicate."""
    return np.asarray(formulas[..., None] >> np.arange(base.rows.shape[1], dtype=np.uint16) & 1, np.bool_)


def _trellis(found: Sequence[Candidates], partitions: int, columns: int) -> tuple[Doubles, Hashes]:
    """Return each partition's formula scores, and a bit set of the columns that each formula uses."""
    states = max((each.formulas.score.shape[1] for each in found), default=1)
    scores = np.full((partitions, states), -np.inf)
    used = np.zeros((partitions, states, -(-columns // 64)), np.uint64)
    for batch, base, formulas in found:
        word, bit = np.divmod(base.predicates.column.astype(np.uint64), np.uint64(64))
        bits = (word[..., None] == np.arange(used.shape[2])) * (np.uint64(1) << bit)[..., None]
        scores[batch.places, : formulas.score.shape[1]] = formulas.score
        used[batch.places, : formulas.score.shape[1]] = _members(formulas.predicates, base) @ bits
    return scores, used


def _formula_texts(
    found: Sequence[Candidates], choice: Longs, columns: Sequence[Column], ids: pl.Series
) -> pl.DataFrame:
    """Gather the predicates and covered rows of each partition's chosen formula, and spell them out."""
    predicates, rows = [], []
    for batch, base, formulas in found:
        chosen = _members(pick(formulas.predicates, choice[batch.places, None])[:, 0], base)
        chosen &= formulas.score[:, :1] > -np.inf
        partition, place = np.nonzero(chosen)
        parts = {name: getattr(base.predicates, name)[partition, place] for name in PREDICATE.to_schema()}
        predicates.append(pl.DataFrame({"place": batch.places[partition], **parts}))
        # A row is covered if it satisfies all the chosen predicates of its partition.
        bits = np.bitwise_and.reduce(np.where(chosen[:, :, None], base.rows, ~np.uint64(0)), axis=1)
        held = np.unpackbits(bits.view(np.uint8), axis=1, count=batch.rows.shape[1], bitorder="little")
        partition, turn = np.nonzero(held & chosen.any(axis=1, keepdims=True))
        rows.append(pl.DataFrame({"place": batch.places[partition], "row": batch.rows[partition, turn]}))
    return spell_out(pl.concat(predicates), pl.concat(rows), columns, ids)


def _measures(total: float, formulas: pl.DataFrame, used: Hashes) -> tuple[float, float, float, float]:
    """Return the score, coverage, degree and diversity that a description achieves."""
    both = np.bitwise_count(used[1:] & used[:-1]).sum(axis=1)
    either = np.bitwise_count(used[1:] | used[:-1]).sum(axis=1)
    return (
        round(float(total / len(used)), DECIMALS),
        round(float(formulas["covered"].to_numpy().sum() / formulas["rows"].to_numpy().sum()), DECIMALS),
        round(float(np.bitwise_count(used).sum() / len(used)), DECIMALS),
        round(float((1 - both / either).sum() / max(len(both), 1)), DECIMALS),
    )
