"""Entity ids that last from one run to the next, and the list of what happened to them."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Numbers = NDArray[np.int32] | NDArray[np.int64]
GONE = -1
CHANGES = {"change": pl.String, "entity": pl.Int64, "other": pl.Int64, "rows": pl.Int64}


class Ids(NamedTuple):
    """The ids in use, and the retired ones. No id is ever given to another entity."""

    of_entity: NDArray[np.int64]  # the id of each entity, by the resolution's own number
    retired: NDArray[np.int64]
    # For each retired id, a row or GONE. The id leads to that row's entity, wherever the row moves.
    anchor: NDArray[np.int64]
    is_own: NDArray[np.bool_]  # whether the anchor was one of the retired entity's own rows

    @classmethod
    def first(cls, entity: Numbers) -> "Ids":
        nothing = np.empty(0, np.int64)
        return cls(np.arange(entity.max() + 1, dtype=np.int64), nothing, nothing, np.empty(0, np.bool_))


def carry_over(
    ids: Ids, before: Numbers, moved_to: Numbers, after: Numbers, returning: Numbers | None = None
) -> tuple[Ids, pl.DataFrame]:
    """Give the new entities the ids of the old ones, and list the changes.

    `before` and `moved_to` give each old row's entity and its new row or GONE; `after` gives each new row's
    entity. `returning` pairs an id with a new row that had it before that row left the input.
    """
    size, now = np.bincount(after), np.where(moved_to == GONE, GONE, after[moved_to])
    heir = heirs(before, now, size, len(ids.of_entity))
    intact = heir != GONE
    of_entity = np.full(len(size), GONE, np.int64)
    of_entity[heir[intact]] = ids.of_entity[intact]

    rows = np.flatnonzero(~intact[before])
    parts = _parts(ids.of_entity[before[rows]], now[rows], moved_to[rows])
    largest = parts.unique("id", keep="first", maintain_order=True)
    keeping = largest.filter(pl.col("now") != GONE).unique("now", keep="first", maintain_order=True)
    of_entity[keeping["now"].to_numpy()] = keeping["id"].to_numpy()
    retiring = largest.join(keeping, on="id", how="anti", maintain_order="left")

    anchor = _follow(ids, before, moved_to, largest)
    is_own = ids.is_own & (ids.anchor != GONE) & (moved_to[ids.anchor] != GONE)
    if returning is not None and len(returning):
        row_of = dict(returning.tolist())
        for at in np.flatnonzero(~is_own & np.isin(ids.retired, returning[:, 0])):
            anchor[at], is_own[at] = row_of[ids.retired[at]], True
    # An entity that is split off again, or whose rows return, gets back the id that it had.
    free = np.flatnonzero(is_own & (of_entity[after[anchor]] == GONE))
    revived = free[np.unique(after[anchor[free]], return_index=True)[1]]
    of_entity[after[anchor[revived]]] = ids.retired[revived]
    fresh = np.flatnonzero((of_entity == GONE) & (size > 0))
    of_entity[fresh] = max(ids.of_entity.max(), ids.retired.max(initial=0)) + 1 + np.arange(len(fresh))

    carried = Ids(
        of_entity,
        np.append(np.delete(ids.retired, revived), retiring["id"].to_numpy()),
        np.append(np.delete(anchor, revived), retiring["row"].to_numpy()),
        np.append(np.delete(is_own, revived), np.ones(retiring.height, np.bool_)),
    )
    begun = np.append(fresh, after[anchor[revived]]).astype(np.int64)
    return carried, _changes(of_entity, size, parts, keeping, retiring, begun)


def heirs(before: Numbers, now: Numbers, size: Numbers, entities: int = 0) -> Numbers:
    """Return, by old entity, the new one that has just its rows, or GONE.

    `before` and `now` give each old row's entities, and `size` counts each new entity's rows.
    """
    old_size = np.bincount(before, minlength=entities)
    heir = np.full(len(old_size), GONE, np.int32)
    heir[before] = now
    heir[before[now != heir[before]]] = GONE
    heir[size[heir] != old_size] = GONE
    return heir


def _parts(old_id: Numbers, now: Numbers, row: Numbers) -> pl.DataFrame:
    """Group each old entity's rows by their new entity: the largest part first, and removed rows last."""
    rows = pl.DataFrame({"id": old_id, "now": now, "row": row}).cast(pl.Int64)
    parts = rows.group_by("id", "now").agg(pl.col("row").min(), size=pl.len().cast(pl.Int64))
    return parts.sort(pl.col("now") == GONE, -pl.col("size"), "id", "now")


def _follow(ids: Ids, before: Numbers, moved_to: Numbers, largest: pl.DataFrame) -> NDArray[np.int64]:
    """Return the anchors as new rows. One that is gone is replaced by another row of its entity."""
    anchor = np.where(ids.anchor == GONE, GONE, moved_to[ids.anchor]).astype(np.int64)
    lost = np.flatnonzero((anchor == GONE) & (ids.anchor != GONE))
    homes = pl.Series(ids.of_entity[before[ids.anchor[lost]]])
    anchor[lost] = homes.replace_strict(largest["id"], largest["row"], return_dtype=pl.Int64).to_numpy()
    return anchor


def _changes(
    of_entity: Numbers,
    size: Numbers,
    parts: pl.DataFrame,
    keeping: pl.DataFrame,
    retiring: pl.DataFrame,
    begun: Numbers,
) -> pl.DataFrame:
    """Return the lines of changes.csv, for the retired, the new and the changed entities."""

    def id_of(entity: pl.Series) -> pl.Series:
        return pl.Series(of_entity[entity.to_numpy()]).set(entity == GONE, None)

    def listed(change: pl.Expr, entity: pl.Series, other: pl.Series, rows: pl.Series) -> pl.DataFrame:
        frame = pl.DataFrame({"entity": entity, "other": other, "rows": rows}).cast(pl.Int64)
        return frame.select(change.alias("change"), pl.all()).sort("entity")

    def either(alone: str, with_other: str) -> pl.Expr:
        return pl.when(pl.col("other").is_null()).then(pl.lit(alone)).otherwise(pl.lit(with_other))

    origins = parts.unique("now", keep="first", maintain_order=True)
    new = pl.DataFrame({"now": begun}).join(origins, on="now", how="left")
    kept_rows = pl.Series(size[keeping["now"].to_numpy()])
    return pl.concat(
        [
            listed(either("removed", "merged"), retiring["id"], id_of(retiring["now"]), retiring["size"]),
            listed(
                either("new", "split"), id_of(new["now"]), new["id"], pl.Series(size[new["now"].to_numpy()])
            ),
            listed(either("changed", ""), keeping["id"], keeping["id"].clear(keeping.height), kept_rows),
        ]
    )
