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
    now = after.take(moved_to)
    now[moved_to == GONE] = GONE
    rows, size, (old, heir) = changed_rows(before, now, after[new_rows(moved_to, len(after))])
    of_entity = np.append(ids.of_entity, np.full(max(len(size) - len(ids.of_entity), 0), GONE))
    of_entity[old] = of_entity[before[rows]] = GONE
    of_entity[heir] = ids.of_entity[old]
    of_entity = of_entity[: len(size)]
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


def new_rows(moved_to: Numbers, rows: int) -> NDArray[np.int64]:
    """Return those of so many rows that no old row has moved to."""
    is_new = np.ones(rows + 1, np.bool_)
    is_new[moved_to] = False  # GONE is the spare one at the end
    return np.flatnonzero(is_new[:-1])


def changed_rows(
    before: Numbers, now: Numbers, joined: Numbers
) -> tuple[Numbers, Numbers, tuple[Numbers, Numbers]]:
    """Compare each old row's two entities, given also those that new rows have `joined`.

    Return the rows whose entity has gained or lost any, the new entities' sizes, and the old and new numbers
    of the entities that are only renumbered. An entity that keeps its rows and its number, as nearly all do
    after an addition, costs little work and is given no size.
    """
    entities = max(int(now.max()), int(joined.max(initial=0))) + 1
    is_affected, differs = (
        np.zeros(max(entities, int(before.max()) + 1) + 1, np.bool_),
        np.flatnonzero(before != now),
    )
    is_affected[before[differs]] = is_affected[now[differs]] = is_affected[joined] = True
    rows = np.flatnonzero(is_affected[before])
    before, now, heir = before[rows], now[rows], np.empty(len(is_affected), now.dtype)
    old_size, size = np.bincount(before), np.bincount(np.append(now[now != GONE], joined), minlength=entities)
    heir[before] = now
    heir[before[now != heir[before]]] = GONE
    old = np.flatnonzero(old_size > 0)
    heir[old[size[heir[old]] != old_size[old]]] = GONE
    old = old[heir[old] != GONE]
    return rows[heir[before] == GONE], size, (old, heir[old])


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
