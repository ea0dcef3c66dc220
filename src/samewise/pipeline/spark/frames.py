"""Convert the user's Spark DataFrames to the rows of a partitioned run, and its results back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql
from pyspark.sql.pandas.functions import ArrowUDFType, arrow_udf

from samewise.errors import SamewiseError
from samewise.fields.schema import Schema
from samewise.pipeline.job import Job
from samewise.pipeline.partitioned.counting import send_rows
from samewise.pipeline.partitioned.shuffle import Blocks, StageOutput
from samewise.pipeline.results.frames import DECIMALS
from samewise.pipeline.spark.shuffle import Batches, SparkShuffle, union_of
from samewise.tables.columns import distinct_names
from samewise.tables.frames import as_text
from samewise.tables.limits import check_table, check_width
from samewise.tables.places import Origin
from samewise.tables.source import Source

BATCH_BYTES = 32 << 20  # of rows cleaned at once: fewer would make more, smaller blocks
PLACE_BITS = 33  # monotonically_increasing_id keeps a row's place within its partition in these
OURS = ("_entity", "_confidence", "_source", "_id")


@dataclass(frozen=True)
class SparkSource:
    """One table on Spark, with a text id for every row."""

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
                frame = frame.select(_spelled(frame, f"c{columns.index(id)}", strip=True).alias("id"), "*")
            return cls(name, columns, id, frame, _counted(frame, id))
        except SamewiseError as error:
            raise SamewiseError(f"{name}: {error}") from error.__cause__

    @property
    def readable(self) -> DataFrame:
        return _in_wall_clock_time(self.frame)

    def local(self, frame: DataFrame, id: str | None = None) -> Source:
        """Bring some rows of `self.frame` to the driver. If the table has no id column, `id` names one."""
        ids, rows = _as_text(self.columns, _in_wall_clock_time(frame.select(*self.frame.columns)).toArrow())
        if self.id or not id:
            return Source(self.name, Origin(id=self.id), rows, ids)
        id = distinct_names([id], reserved=rows.columns)[0]
        return Source(self.name, Origin(id=id), rows.insert_column(0, ids.alias(id)), ids)

    def sample(self, rows: int) -> Source:
        """Return about so many rows, chosen by id so that the choice does not depend on the partitions."""
        lot = sql.pmod(sql.xxhash64("id"), sql.lit(self.rows))
        return by_id(self.local(self.frame.filter(lot < rows)))


def by_id(source: Source) -> Source:
    """Put collected rows in an order that does not depend on Spark's. Its own sort takes a shuffle."""
    return source.with_rows(source.ids.arg_sort().cast(pl.Int64).to_numpy())


def send_batches(
    job: Job, schema: Schema, partitions: int, source: int, columns: list[str], batches: Batches
) -> Blocks:
    """On an executor, clean the batches of `SparkSource.readable` and send them to their partitions."""
    for table in _in_tables(batches):
        ids, rows = _as_text(columns, table)
        yield from send_rows(job, schema, partitions, source, rows, ids)


def _in_tables(batches: Batches) -> Iterator[pa.Table]:
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if sum(each.nbytes for each in waiting) >= BATCH_BYTES:
            yield pa.Table.from_batches(waiting)
            waiting = []
    if waiting:
        yield pa.Table.from_batches(waiting)


def _as_text(columns: list[str], table: pa.Table) -> tuple[pl.Series, pl.DataFrame]:
    rows = as_text(table.drop_columns("id").rename_columns(columns))
    check_table(rows)
    return pl.Series("id", table["id"]), rows


def _in_wall_clock_time(frame: DataFrame) -> DataFrame:
    """Fix each timestamp as the session shows it. Spark tells the driver and executors different zones."""
    return frame.select(
        [frame[each.name].cast(_without_zones(each.dataType)).alias(each.name) for each in frame.schema]
    )


def _without_zones(kind: types.DataType) -> types.DataType:
    match kind:
        case types.TimestampType():
            return types.TimestampNTZType()
        case types.ArrayType():
            return types.ArrayType(_without_zones(kind.elementType))
        case types.MapType():
            return types.MapType(_without_zones(kind.keyType), _without_zones(kind.valueType))
        case types.StructType():
            return types.StructType(
                [types.StructField(each.name, _without_zones(each.dataType)) for each in kind]
            )
    return kind


def _spelled(frame: DataFrame, name: str, strip: bool = False) -> Column:
    """Return a column as text, spelled as on one machine. Spark's own cast makes 12345678.0 "1.2345678E7"."""
    kind, column = frame.schema[name].dataType, frame[name]
    if not isinstance(kind, types.StringType | types.IntegralType | types.StructType):
        column = arrow_udf(_arrow_as_text, "string", ArrowUDFType.SCALAR)(column.cast(_without_zones(kind)))
    column = column.cast("string")
    return sql.regexp_replace(column, r"(?U)^\s+|\s+$", "") if strip else column


def _arrow_as_text(values: pa.Array) -> pa.Array:
    return as_text(pa.table({"value": values})).to_series().to_arrow().cast(pa.string())


def _numbered(frame: DataFrame, scratch: str) -> DataFrame:
    """Number the rows from 1. They are saved first, since recomputing a partition could reorder them."""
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
    """Count the rows, and refuse an id that is missing or repeated."""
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


@dataclass(frozen=True)
class SparkResult:
    """What `dedupe` and `link` return on Spark."""

    entities: DataFrame  # as entities.csv, but in no order, and with the user's own types
    pairs: DataFrame  # as pairs.csv
    folder: Path | str | None  # a URL stays as it was given
    samples: Path | None  # the folder that holds the projects `doubtful` and `random`


def placed_rows(shuffle: SparkShuffle, results: StageOutput) -> DataFrame:
    """Return each row's `entity`, `confidence`, `source` (a number) and `id`."""
    columns = {
        "entity": (pl.col("entity"), "long"),
        "confidence": (_rounded("confidence"), "double"),
        "source": (pl.col("source"), "int"),
        "id": (pl.col("id"), "string"),
    }
    return shuffle.table(results.of("entities"), columns)


def entities(placed: DataFrame, sources: Sequence[SparkSource]) -> DataFrame:
    """Return the rows with their entities. A column that the sources hold in different types becomes text."""
    names = list(dict.fromkeys(name for source in sources for name in source.columns))
    held = [dict(zip(source.columns, source.frame.schema.fields[1:], strict=True)) for source in sources]
    mixed = {name for name in names if len({fields[name].dataType for fields in held if name in fields}) > 1}
    frames = []
    for at, (source, fields) in enumerate(zip(sources, held, strict=True)):
        # Spark takes the results to be as few as the tasks that read them, and would broadcast them all.
        joined = source.frame.join(placed.filter(placed.source == at).hint("merge"), "id")
        own = {
            name: _spelled(joined, each.name) if name in mixed else joined[each.name]
            for name, each in fields.items()
        }
        theirs = (own.get(name, sql.lit(None)) for name in names)
        frames.append(joined.select("entity", "confidence", sql.lit(source.name), "id", *theirs))
    return union_of(frames).toDF(*OURS, *distinct_names(names, reserved=OURS))


def pairs(shuffle: SparkShuffle, results: StageOutput, sources: Sequence[SparkSource]) -> DataFrame:
    """Return the listed pairs, as in pairs.csv."""
    names, columns = {at: source.name for at, source in enumerate(sources)}, {}
    for side in ("left", "right"):
        columns[f"{side}_source"] = (
            pl.col(f"{side}_source").replace_strict(names, return_dtype=pl.String),
            "string",
        )
        columns[f"{side}_id"] = pl.col(f"{side}_id"), "string"
    columns |= {"score": (_rounded("score"), "double"), "decision": (pl.col("decision"), "string")}
    return shuffle.table(results.of("decided"), columns)


def _rounded(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Float64).round(DECIMALS)
