"""A description, and its formulas in the user's own columns and values."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from samewise.compiled import Flags
from samewise.explain.descriptions.lattice import Foot
from samewise.explain.descriptions.partitions import (
    NO_VALUE,
    Batch,
    Column,
)
from samewise.explain.evidence import quoted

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


@dataclass(frozen=True)
class Description:
    """One formula for each entity that has one. The measures are those achieved, not those asked for."""

    score: float  # for each formula
    coverage: float  # the share of the described entities' rows that their formulas are true of
    degree: float  # predicates in a formula, on average
    diversity: (
        float  # from 0, if each formula has the columns of the one before, to 1, if it has none of them
    )
    seeks_mistakes: bool  # the coverage asked for was low
    entities: int  # described or not
    formulas: pl.DataFrame  # `entity`, then FORMULA

    @classmethod
    def of_nothing(cls, seeks_mistakes: bool, entities: int, key: pl.DataType) -> Self:
        return cls(
            0.0,
            0.0,
            0.0,
            0.0,
            seeks_mistakes,
            entities,
            pl.DataFrame(schema=pl.Schema({"entity": key, **FORMULA})),
        )

    def leading(self, limit: int) -> pl.DataFrame:
        """The formulas to read first: the most telling oddities, or else those of the largest entities."""
        by = ["score"] if self.seeks_mistakes else ["rows", "score"]
        return self.formulas.sort(by, descending=True, maintain_order=True).head(limit)

    def to_json(self, limit: int | None = None) -> str:
        """In ASCII, which any terminal passes on unchanged. A limit keeps only the leading formulas."""
        formulas = self.formulas if limit is None else self.leading(limit)
        # Several times quicker than the json module, which needs an object for every value.
        whole = pl.DataFrame({name: [part] for name, part in vars(self).items() if name != "formulas"})
        text = whole.with_columns(formulas=formulas.to_struct().implode()).write_ndjson().rstrip()
        return re.sub("[^ -~]+", lambda found: json.dumps(found[0])[1:-1], text)

    def to_dict(self, limit: int | None = None) -> dict[str, Any]:
        return dict(json.loads(self.to_json(limit)))


def chosen_predicates(batch: Batch, foot: Foot, chosen: Flags) -> pl.DataFrame:
    """`chosen` is by partition and predicate."""
    partition, place = np.nonzero(chosen)
    found = foot.predicates
    return pl.DataFrame(
        {"place": batch.places[partition]}
        | {name: getattr(found, name)[partition, place] for name in ("column", "values", "elsewhere")}
    )


def covered_rows(batch: Batch, foot: Foot, chosen: Flags) -> pl.DataFrame:
    bits = np.bitwise_and.reduce(np.where(chosen[:, :, None], foot.rows, ~np.uint64(0)), axis=1)
    held = np.unpackbits(bits.view(np.uint8), axis=1, count=batch.rows.shape[1], bitorder="little")
    partition, turn = np.nonzero(held & chosen.any(axis=1, keepdims=True))
    return pl.DataFrame({"place": batch.places[partition], "row": batch.rows[partition, turn]})


def spell_out(
    predicates: pl.DataFrame, rows: pl.DataFrame, columns: Sequence[Column], ids: pl.Series
) -> pl.DataFrame:
    """By place: covered, text, predicates, records."""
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
