"""Build a run's result tables, which name rows by the user's own sources, ids and columns."""

import re

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from samewise.blocking.pairs import components
from samewise.clustering.ids import GONE
from samewise.errors import SamewiseError
from samewise.pipeline.results.run import Run
from samewise.tables.columns import distinct_names, renamed

DECIMALS = 4  # of a probability; more would claim a precision that it does not have
SIDES = ("left", "right")
# An entity with more rows than this on both sides is not multiplied out, which keeps the join linear.
MOST_ROWS_MULTIPLIED = 50
ENTITY_ID = re.compile(r"\s*\d{1,18}\s*")


def rounded(probabilities: ArrayLike) -> pl.Series:
    return pl.Series(np.asarray(probabilities, dtype=np.float64).round(DECIMALS))


def beside(ours: dict[str, pl.Series], theirs: pl.DataFrame) -> pl.DataFrame:
    """Return our columns and then the user's, with a suffix on any of theirs that has one of our names."""
    return pl.DataFrame(ours).hstack(renamed(theirs, distinct_names(theirs.columns, reserved=ours)))


def entities(run: Run) -> pl.DataFrame:
    ours = {
        "_entity": pl.Series(run.entity_ids),
        "_confidence": rounded(run.resolution.confidence),
        "_source": run.records["source"],
        "_id": run.records["id"],
    }
    return beside(ours, pl.concat([source.rows for source in run.sources], how="diagonal"))


def pairs(run: Run) -> pl.DataFrame:
    one, other, score, decision = run.resolution.pairs.get_columns()[:4]
    return ends(run, one, other).with_columns(score=rounded(score), decision=decision.cast(pl.String))


def ends(run: Run, one: pl.Series, other: pl.Series) -> pl.DataFrame:
    """Name pairs of rows by source and id, with the earlier source on the left."""
    in_order = pl.Series(run.source_of_row[one.to_numpy()] <= run.source_of_row[other.to_numpy()])
    left = run.records[one.zip_with(in_order, other)]
    right = run.records[other.zip_with(in_order, one)]
    return pl.DataFrame(
        {
            "left_source": left["source"],
            "left_id": left["id"],
            "right_source": right["source"],
            "right_id": right["id"],
        }
    )


def joined(run: Run) -> pl.DataFrame:
    """Return one row for each left row and right row that share an entity, and say if it is for review."""
    left, right = run.sources
    links = _links(run)
    left_rows, right_rows = links["row"].to_numpy(), links["row_right"].to_numpy()
    confidence, group = run.resolution.confidence, match_groups(run)
    is_sure = group[left_rows] == group[left.rows.height + right_rows]
    ours = {
        "_entity": pl.Series(run.entity_ids[left_rows]),
        "_confidence": rounded(np.minimum(confidence[left_rows], confidence[left.rows.height + right_rows])),
        "_left_id": left.ids.gather(left_rows),
        "_right_id": right.ids.gather(right_rows),
        "_decision": pl.Series(["review", "match"]).gather(is_sure.astype(np.uint32)),
    }
    shared = set(left.rows.columns) & set(right.rows.columns)
    columns = [
        (f"{values.name}_{side}" if values.name in shared else values.name, values)
        for side, rows in zip(SIDES, (left.rows[left_rows], right.rows[right_rows]), strict=True)
        for values in rows
    ]
    names = distinct_names([name for name, _ in columns])
    theirs = [values.alias(name) for name, (_, values) in zip(names, columns, strict=True)]
    return beside(ours, pl.DataFrame(theirs))


def unmatched(run: Run, side: int) -> pl.DataFrame:
    """Return the rows of one side (0 or 1) whose entity has no row on the other."""
    source = run.sources[side]
    alone = pl.Series(~has_partner(run, run.resolution.entity, side))
    return beside({"_id": source.ids.filter(alone)}, source.rows.filter(alone))


def has_partner(run: Run, group: NDArray[np.int32], side: int) -> NDArray[np.bool_]:
    """Return whether each row of one side shares its group with a row of the other."""
    groups = _by_side(run, group)
    return np.isin(groups[side], groups[1 - side])


def match_groups(run: Run) -> NDArray[np.int32]:
    """Return a number for each row, equal for the rows that `match` pairs join with no need of review."""
    matches = run.resolution.pairs.select("left", "right", "decision").filter(decision="match")
    return components(len(run.source_of_row), matches["left"].to_numpy(), matches["right"].to_numpy())


def crowded_entities(run: Run) -> NDArray[np.intp]:
    """Return the entities that `joined` does not multiply out."""
    count = int(run.resolution.entity.max()) + 1
    left, right = (np.bincount(entity, minlength=count) for entity in _by_side(run, run.resolution.entity))
    return np.flatnonzero(np.minimum(left, right) > MOST_ROWS_MULTIPLIED)


def _by_side(run: Run, by_row: NDArray[np.int32]) -> list[NDArray[np.int32]]:
    return np.split(by_row, [run.sources[0].rows.height])


def _links(run: Run) -> pl.DataFrame:
    """Pair up the two sides' rows. In a crowded entity, a row gets only the other side's first."""
    crowded = crowded_entities(run)
    left, right = (
        pl.DataFrame({"entity": entity, "crowded": np.isin(entity, crowded)})
        .with_row_index("row")
        .with_columns(leads=pl.col("entity").is_first_distinct() | ~pl.col("crowded"))
        for entity in _by_side(run, run.resolution.entity)
    )
    to_leaders = left.join(right.filter("leads"), on="entity")
    to_followers = left.filter("leads").join(right.filter(~pl.col("leads")), on="entity")
    return pl.concat([to_leaders, to_followers]).sort("row", "row_right")


class Directory:
    """Finds a run's rows by entity id, by record or by number."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._starts = np.cumsum([0, *(source.rows.height for source in run.sources)])

    def rows_of_id(self, id: int | str) -> NDArray[np.intp]:
        ids, entity = self._run.ids, self._run.resolution.entity
        number = int(id) if ENTITY_ID.fullmatch(str(id)) else None
        found = np.flatnonzero(ids.of_entity == number)
        if len(anchor := ids.anchor[ids.retired == number]):
            if anchor[0] == GONE:
                raise SamewiseError(f"entity {id} is gone: its rows were removed")
            found = entity[anchor]
        if not len(found) or not len(rows := np.flatnonzero(entity == found[0])):
            raise SamewiseError(f"there is no entity {id!r}")
        return rows

    def row(self, row: int) -> tuple[str, str, dict[str, str | None]]:
        """Return a row's source, id and values."""
        at = int(self._starts.searchsorted(row, "right")) - 1
        source, place = self._run.sources[at], int(row - self._starts[at])
        return source.name, source.ids[place], source.rows.row(place, named=True)
