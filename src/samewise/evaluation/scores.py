"""Reading a known truth, and scoring a run against it: pairwise, B-cubed, and the recall of blocking.

Pairs are counted from the sizes of groups and never listed, so a huge entity costs no more than its rows.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.errors import SamewiseError
from samewise.fields.placeholders import ANYWHERE
from samewise.pipeline.results.frames import SIDES
from samewise.pipeline.results.references import (
    YES,
    Columns,
    as_words,
    blaming,
    by_record,
    lacking,
    pair_rows,
    read_table,
    rows_of,
)
from samewise.pipeline.results.run import Run
from samewise.tables.source import check_not_rounded


@dataclass(frozen=True)
class Truth:
    rows: NDArray[np.int64]  # those that the truth speaks of
    entity: NDArray[np.int64]  # for each of `rows`
    across: bool  # only pairs of a left and a right row count
    links: NDArray[np.int64] | None = None  # shape (n, 2): the true pairs, if listed and not implied

    def says(self, left: int, right: int) -> bool | None:
        """Return whether two rows match, or None if the truth leaves either out."""
        entities = self.entity[(self.rows == left) | (self.rows == right)]
        if len(entities) < len(SIDES):
            return None
        if self.links is not None and left in self.links[:, 0] and right in self.links[:, 1]:
            return bool((self.links == (left, right)).all(axis=1).any())
        return bool(entities[0] == entities[1])


def read_truth(table: object, run: Run) -> Truth:
    """Read a table of `id,entity`, or one of `left_id,right_id` that lists every matching pair."""
    with blaming(table, "the truth"):
        frame = read_table(table)
        columns = by_record(frame, run)
        if {"left_id", "right_id"} <= columns.keys():
            return _from_pairs(columns, run)
        if {"id", "entity"} <= columns.keys():
            return _from_entities(columns, run)
        raise lacking("id,entity or left_id,right_id", frame)


def _from_entities(columns: Columns, run: Run) -> Truth:
    if columns["id"].is_empty():
        raise SamewiseError("it is empty: there are no rows under the header")
    rows = rows_of(columns["id"], columns.get("source"), run)
    entity = columns["entity"].str.normalize("NFKC")
    check_not_rounded(entity, "entity")
    entity = entity.set(entity.str.to_lowercase().is_in(list(ANYWHERE)), None)  # R writes a blank as NA
    stated = pl.DataFrame({"row": rows, "entity": entity}).unique(maintain_order=True)
    if (twice := stated["row"].is_duplicated()).any():
        record = run.records["id"][stated["row"].filter(twice).sort()[0]]
        raise SamewiseError(f"the id {record!r} is given two entities")
    # A row with a blank entity is alone: it gets a number that no named entity has.
    alone = pl.len() + 1 + pl.col("row")
    numbered = stated.select("row", pl.col("entity").rank("dense").cast(pl.Int64).fill_null(alone))
    return Truth(numbered["row"].to_numpy(), numbered["entity"].to_numpy(), across=run.link)


def _from_pairs(columns: Columns, run: Run) -> Truth:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if "label" in columns and not as_words(columns["label"]).is_in(YES).all():
        raise SamewiseError(
            "it labels some pairs as distinct; a truth lists every matching pair and no other"
        )
    has_sides = len(run.sources) == len(SIDES)
    left, right = pair_rows(columns, run).T
    count = len(run.source_of_row)
    graph = coo_array((np.ones(len(left), dtype=bool), (left, right)), shape=(count, count))
    entity = connected_components(graph, directed=False)[1].astype(np.int64)
    crossing = run.source_of_row[left] != run.source_of_row[right]
    if not (run.link or (has_sides and crossing.all())):
        return Truth(np.arange(count), entity, across=False)
    links = np.unique(np.sort(np.column_stack([left, right])[crossing], axis=1), axis=0)
    return Truth(np.arange(count), entity, across=True, links=links)


@dataclass(frozen=True)
class Scores:
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class PairScores(Scores):
    true_pairs: int
    found_pairs: int
    correct_pairs: int


@dataclass(frozen=True)
class Blocking:
    candidates: int  # pairs of records that were scored
    lost_pairs: int  # true pairs that were never compared; clustering may still have joined them
    recall: float


@dataclass(frozen=True)
class Evaluation:
    pairwise: PairScores
    bcubed: Scores
    blocking: Blocking
    rows: int  # those that the truth speaks of, and so were scored
    rows_without_truth: int
    left_right_only: bool


def evaluate(run: Run, truth: Truth) -> Evaluation:
    resolution = run.resolution
    is_left = run.source_of_row[truth.rows] == 0
    rows = pl.DataFrame(
        {
            "true": truth.entity,
            "found": resolution.entity[truth.rows],
            "record": resolution.record[truth.rows],
            "is_left": is_left,
        }
    )
    ends = resolution.candidates
    candidates = (
        pl.DataFrame({"record": ends.min(axis=1), "other": ends.max(axis=1)})
        .filter(pl.col("record") != pl.col("other"))
        .unique()
    )
    found = _pairs_sharing(rows, ["found"], truth.across)
    if truth.links is None:
        true = _pairs_sharing(rows, ["true"], truth.across)
        correct = _pairs_sharing(rows, ["true", "found"], truth.across)
        compared = _pairs_sharing(rows, ["true", "record"], truth.across)
        compared += _true_pairs_between(rows, candidates, truth.across)
    else:
        true = len(truth.links)
        entities, records = resolution.entity[truth.links], np.sort(resolution.record[truth.links], axis=1)
        correct = int((entities[:, 0] == entities[:, 1]).sum())
        linked = pl.DataFrame({"record": records[:, 0], "other": records[:, 1]})
        compared = int((records[:, 0] == records[:, 1]).sum())
        compared += linked.join(candidates, on=["record", "other"], how="semi").height
    return Evaluation(
        pairwise=_pairwise(true, found, correct),
        bcubed=_bcubed(rows),
        blocking=Blocking(candidates.height, true - compared, compared / true if true else 1.0),
        rows=rows.height,
        rows_without_truth=len(run.source_of_row) - rows.height,
        left_right_only=truth.across,
    )


def _counts(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    left = pl.col("is_left").sum().cast(pl.Int64)
    return rows.group_by(keys).agg(left=left, right=pl.len().cast(pl.Int64) - left)


def _pairs_sharing(rows: pl.DataFrame, keys: list[str], across: bool) -> int:
    """Count the pairs of rows that agree in these columns; with `across`, only left-right pairs."""
    size = pl.col("left") + pl.col("right")
    pairs = pl.col("left") * pl.col("right") if across else size * (size - 1) // 2
    return int(_counts(rows, keys).select(pairs.sum()).item())


def _true_pairs_between(rows: pl.DataFrame, candidates: pl.DataFrame, across: bool) -> int:
    """Count the true pairs of rows among the candidates, each of which stands for all its records' rows."""
    counts = _counts(rows, ["record", "true"])
    others = counts.rename({"record": "other", "left": "other_left", "right": "other_right"})
    both = candidates.join(counts, on="record").join(others, on=["other", "true"])
    left, right, other_left, other_right = map(pl.col, ("left", "right", "other_left", "other_right"))
    pairs = left * other_right + right * other_left if across else (left + right) * (other_left + other_right)
    return int(both.select(pairs.sum()).item())


def _pairwise(true: int, found: int, correct: int) -> PairScores:
    if not true and not found:
        return PairScores(1.0, 1.0, 1.0, 0, 0, 0)
    precision = correct / found if found else 0.0
    recall = correct / true if true else 1.0
    return PairScores(precision, recall, 2 * correct / (found + true), true, found, correct)


def _bcubed(rows: pl.DataFrame) -> Scores:
    shared = pl.len().over("true", "found")
    precision, recall = rows.select(
        precision=(shared / pl.len().over("found")).mean(), recall=(shared / pl.len().over("true")).mean()
    ).row(0)
    return Scores(precision, recall, 2 * precision * recall / (precision + recall))
