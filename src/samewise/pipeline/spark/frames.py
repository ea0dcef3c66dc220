"""What a run on Spark gives back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from pathlib import Path

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from samewise.errors import SamewiseError
from samewise.fields.schema import Schema
from samewise.pipeline.partitioned.counting import sent_home, tagged
from samewise.pipeline.partitioned.plan import Brief
from samewise.pipeline.partitioned.shuffle import Mail, ShuffleBlock
from samewise.pipeline.results.frames import DECIMALS
from samewise.pipeline.spark.shuffle import Batches, SparkShuffle
from samewise.tables.columns import distinct_names, renamed
from samewise.tables.frames import as_text
from samewise.tables.limits import check_table, check_width
from samewise.tables.places import Origin
from samewise.tables.source import Source

BATCH_BYTES = 32 << 20  # of rows cleaned at once: fewer would make more, smaller letters
PLACE_BITS = 33  # monotonically_increasing_id keeps a row's place within its partition in these


@dataclass(frozen=True)
class SparkSource:
    name: str
    columns: list[str]  # the user's names
    id: str | None
    frame: DataFrame  # `id`, then the user's columns by number: their own names need no quoting then
    rows: int

    @classmethod
    def of(cls, name: str, given: DataFrame, id: str | None, scratch: str) -> "SparkSource":
        columns = distinct_names(given.columns)
        frame = given.toDF(*(f"c{at}" for at in range(len(columns))))
        try:
            check_width(len(columns))
            if id is None:
                frame = _numbered(frame, scratch)
            else:
                frame = frame.select(sql.trim(frame[columns.index(id)].cast("string")).alias("id"), "*")
            return cls(name, columns, id, frame, _counted(frame, id))
        except SamewiseError as error:
            raise SamewiseError(f"{name}: {error}") from error.__cause__

    def local(self, frame: DataFrame, id: str | None = None) -> Source:
        """Some of `self.frame`'s rows, on the driver. With no id column, `id` names one to add."""
        ids, rows = _as_text(self.columns, frame.select(*self.frame.columns).toArrow())
        if self.id or not id:
            return Source(self.name, Origin(id=self.id), rows, ids)
        id = distinct_names([id], reserved=rows.columns)[0]
        return Source(self.name, Origin(id=id), rows.insert_column(0, ids.alias(id)), ids)

    def sample(self, rows: int) -> Source:
        """Chosen by id, so that it does not depend on the partitions."""
        lot = sql.pmod(sql.xxhash64("id"), sql.lit(self.rows))
        return self.local(self.frame.filter(lot < rows).orderBy("id"))


def send_rows(
    brief: Brief, schema: Schema, parts: int, at: int, columns: list[str], batches: Batches
) -> Iterator[ShuffleBlock]:
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if sum(each.nbytes for each in waiting) >= BATCH_BYTES:
            yield from _letters(brief, schema, parts, at, columns, waiting)
            waiting = []
    if waiting:
        yield from _letters(brief, schema, parts, at, columns, waiting)


def _letters(
    brief: Brief, schema: Schema, parts: int, at: int, columns: list[str], batches: Batches
) -> Iterator[ShuffleBlock]:
    ids, rows = _as_text(columns, pa.Table.from_batches(batches))
    return sent_home(parts, tagged(brief, schema, at, rows, ids))


def _as_text(columns: list[str], table: pa.Table) -> tuple[pl.Series, pl.DataFrame]:
    frame = pl.DataFrame(table)
    rows = as_text(renamed(frame.drop("id"), columns))
    check_table(rows)
    return frame["id"], rows


def _numbered(frame: DataFrame, scratch: str) -> DataFrame:
    """Written out first, since a row's number would change if its partition were worked out again."""
    frame.select(sql.monotonically_increasing_id().alias("id"), "*").write.parquet(scratch)
    frame = frame.sparkSession.read.parquet(scratch)
    partition = sql.shiftright("id", PLACE_BITS)
    sizes = dict(sorted(map(tuple, frame.groupBy(partition).count().collect())))
    firsts = dict(zip(sizes, accumulate(sizes.values(), initial=1), strict=False))
    shifts = sql.array(
        *(
            sql.lit(firsts.get(at, 0) - (at << PLACE_BITS)).cast("long")
            for at in range(max(sizes, default=0) + 1)
        )
    )
    return frame.withColumn("id", (sql.col("id") + shifts[partition.cast("int")]).cast("string"))


def _counted(frame: DataFrame, id: str | None) -> int:
    uses = frame.groupBy("id").count()
    is_bad = (sql.col("count") > 1) | (sql.coalesce("id", sql.lit("")) == "")
    rows, bad = uses.agg(
        sql.sum("count"), sql.min(sql.when(is_bad, sql.coalesce("id", sql.lit(""))))
    ).collect()[0]
    if not rows:
        raise SamewiseError("it is empty: there are no rows")
    if bad is not None:
        problem = (
            f"the id {bad!r} is repeated in column {id!r}"
            if bad
            else f"the id {id!r} is missing in some rows"
        )
        raise SamewiseError(
            f"{problem}; choose a column that is unique, or leave out --id to use row numbers"
        )
    return int(rows)


OURS = ("_entity", "_confidence", "_source", "_id")


@dataclass(frozen=True)
class SparkResult:
    entities: DataFrame  # as entities.csv, but in no order, and with the user's own types
    pairs: DataFrame  # as pairs.csv
    folder: Path | None


def placed_rows(post: SparkShuffle, mail: Mail) -> DataFrame:
    """`entity`, `confidence`, `source` (a number) and `id`."""
    columns = {
        "entity": (pl.col("entity"), "long"),
        "confidence": (_rounded("confidence"), "double"),
        "source": (pl.col("source"), "int"),
        "id": (pl.col("id"), "string"),
    }
    return post.table(mail.of("entities"), columns)


def entities(placed: DataFrame, sources: Sequence[SparkSource]) -> DataFrame:
    """A column that the sources hold in different types becomes text."""
    names = list(dict.fromkeys(name for source in sources for name in source.columns))
    held = [dict(zip(source.columns, source.frame.schema.fields[1:], strict=True)) for source in sources]
    types = {name: {fields[name].dataType for fields in held if name in fields} for name in names}
    frames = []
    for at, (source, fields) in enumerate(zip(sources, held, strict=True)):
        theirs = (sql.col(fields[name].name) if name in fields else sql.lit(None) for name in names)
        typed = (
            each.cast("string") if len(types[name]) > 1 else each
            for each, name in zip(theirs, names, strict=True)
        )
        joined = source.frame.join(placed.filter(placed.source == at), "id")
        frames.append(joined.select("entity", "confidence", sql.lit(source.name), "id", *typed))
    return reduce(DataFrame.union, frames).toDF(*OURS, *distinct_names(names, reserved=OURS))


def pairs(post: SparkShuffle, mail: Mail, sources: Sequence[SparkSource]) -> DataFrame:
    names, columns = {at: source.name for at, source in enumerate(sources)}, {}
    for side in ("left", "right"):
        columns[f"{side}_source"] = (
            pl.col(f"{side}_source").replace_strict(names, return_dtype=pl.String),
            "string",
        )
        columns[f"{side}_id"] = pl.col(f"{side}_id"), "string"
    columns |= {"score": (_rounded("score"), "double"), "decision": (pl.col("decision"), "string")}
    return post.table(mail.of("decided"), columns)


def _rounded(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Float64).round(DECIMALS)
