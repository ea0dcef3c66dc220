"""The two shuffles on Spark: through a shared folder, and through DataFrames to any other storage."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import count
from pathlib import Path
from typing import cast

import polars as pl
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from samewise.pipeline.partitioned.shuffle import (
    FolderShuffle,
    Received,
    ShuffleBlock,
    Stage,
    StageOutput,
    joined,
    read_blocks,
    write_blocks,
)
from samewise.tables.places import local_folder

BLOCKS = "to int, kind string, frame binary"
ARROW_BLOCKS = pa.schema([("to", pa.int32()), ("kind", pa.string()), ("frame", pa.binary())])
BLOCK_BYTES = 1 << 20  # Spark buffers a hundred rows before it looks at their size
PIECE_BYTES = 4 * BLOCK_BYTES  # the driver's JVM holds each piece that it collects several times over
SPLIT = "spark.sql.files.maxPartitionBytes"
WRITING: dict[str, str | int] = {
    "compression": "lz4",
    "parquet.enable.dictionary": "false",
    "parquet.block.size": PIECE_BYTES,
    "parquet.page.size.row.check.min": 1,
    "partitionOverwriteMode": "static",
}

Batches = Iterable[pa.RecordBatch]
BlockWriter = Callable[[Batches], Iterable[ShuffleBlock]]
Columns = dict[str, tuple[pl.Expr, str]]  # each an expression, with its type in Spark


def shuffle_for(spark: SparkSession, scratch: str, partitions: int) -> "SparkShuffle":
    """Return the quicker shuffle if Python can open the scratch space just as Spark does."""
    context, folder = getattr(spark, "_jsc", None), local_folder(scratch)  # Spark Connect has no context
    if context and folder:
        place = scratch if scratch.startswith("file:") else context.hadoopConfiguration().get("fs.defaultFS")
        if place.startswith("file:") and folder.is_absolute():
            return SharedFolderShuffle(spark, folder, partitions)
    return DataFrameShuffle(spark, scratch, partitions)


class SharedFolderShuffle(FolderShuffle):
    """Spark only places and retries the tasks. They read and write the files, so no block enters the JVM."""

    def __init__(self, spark: SparkSession, folder: Path, partitions: int) -> None:
        super().__init__(folder, partitions, threads=1)
        self._spark = spark

    def write(self, sender: Callable[[int], Iterable[ShuffleBlock]], senders: int) -> StageOutput:
        return self.write_frames([(self._tasks(senders), lambda batches: sender(_number_of(batches)))])

    def write_frames(self, frames: Sequence[tuple[DataFrame, BlockWriter]]) -> StageOutput:
        """Turn each frame's partitions into blocks."""
        output = self.new_output()
        union_of(
            frame.mapInArrow(partial(_to_files, output, write), "to int") for frame, write in frames
        ).collect()
        return output

    def table(self, output: StageOutput, columns: Columns) -> DataFrame:
        """Return the rows within the blocks."""
        return _table(
            self._tasks(self.partitions),
            lambda batches: read_blocks([output], _number_of(batches)).values(),
            columns,
        )

    def clear_discarded(self) -> None:
        """They are deleted at once."""

    def _tasks(self, count: int) -> DataFrame:
        return self._spark.range(count, numPartitions=count)


def _number_of(batches: Batches) -> int:
    [[number]] = (batch["id"].to_pylist() for batch in batches)
    return int(number)


def _to_files(output: StageOutput, write: BlockWriter, batches: Batches) -> Iterator[pa.RecordBatch]:
    write_blocks(output, cast(TaskContext, TaskContext.get()).partitionId(), write(batches))
    return iter(())


class DataFrameShuffle:
    """Each block is a row of a DataFrame. They are saved, so a lost executor costs only its own tasks."""

    def __init__(self, spark: SparkSession, scratch: str, partitions: int) -> None:
        self.partitions = partitions
        self._spark, self._scratch, self._numbers = spark, scratch, count()
        self._discarded: list[str] = []

    def write_frames(self, frames: Iterable[tuple[DataFrame, BlockWriter]]) -> StageOutput:
        """Turn each frame's partitions into blocks. They overwrite a discarded output, if there is one."""
        blocks = union_of(frame.mapInArrow(partial(_serialised, write), BLOCKS) for frame, write in frames)
        path = self._discarded.pop() if self._discarded else f"{self._scratch}/{next(self._numbers)}"
        blocks.write.options(**WRITING).partitionBy("kind").parquet(path, mode="overwrite")
        return StageOutput(path)

    def run(self, stage: Stage, *inputs: StageOutput) -> StageOutput:
        blocks = self._blocks(*inputs).repartitionById(self.partitions, sql.col("to"))
        return self.write_frames([(blocks, partial(_run, stage))])

    def collect(self, *inputs: StageOutput) -> Received:
        settings = self._spark.conf
        usual = str(settings.get(SPLIT))
        settings.set(SPLIT, PIECE_BYTES)
        try:
            # toLocalIterator would leave every piece on the JVM's heap.
            found = _by_partition(self._blocks(*inputs).withColumn("to", sql.lit(0)).toArrow().to_batches())
        finally:
            settings.set(SPLIT, usual)
        return found.get(0, {})

    def discard(self, *outputs: StageOutput) -> None:
        self._discarded += [each.path for each in outputs if not each.kinds]

    def clear_discarded(self) -> None:
        while self._discarded:
            clear(self._spark, self._discarded.pop())

    def table(self, output: StageOutput, columns: Columns) -> DataFrame:
        """Return the rows within the blocks."""
        return _table(self._blocks(output), _deserialised, columns)

    def _blocks(self, *inputs: StageOutput) -> DataFrame:
        return union_of(
            self._spark.read.schema(BLOCKS).parquet(path).filter(sql.col("kind").isin(*kinds))
            for path, kinds in inputs
        ).select("to", "kind", "frame")


SparkShuffle = SharedFolderShuffle | DataFrameShuffle


def union_of(frames: Iterable[DataFrame]) -> DataFrame:
    return reduce(lambda one, other: one.union(other), frames)


def clear(spark: SparkSession, path: str) -> None:
    """Delete all that is under a path by overwriting it with nothing. Spark Connect has no call to delete."""
    nothing = spark.range(0, numPartitions=1).withColumn("kind", sql.col("id")).write.partitionBy("kind")
    options = WRITING | {"mapreduce.fileoutputcommitter.marksuccessfuljobs": "false"}
    nothing.options(**options).parquet(path, mode="overwrite")


def _run(stage: Stage, batches: Batches) -> Iterator[ShuffleBlock]:
    for partition, received in _by_partition(batches).items():
        yield from stage(partition, received)


def _by_partition(batches: Batches) -> dict[int, Received]:
    found: dict[int, dict[str, list[pl.DataFrame]]] = {}
    for batch in batches:
        for to, kind, frame in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            found.setdefault(to, {}).setdefault(kind, []).append(pl.read_ipc_stream(frame))
    return {to: joined(kinds) for to, kinds in found.items()}


def _serialised(write: BlockWriter, batches: Batches) -> Iterator[pa.RecordBatch]:
    for to, kind, frame in write(batches):
        rows = max(BLOCK_BYTES * frame.height // max(int(frame.estimated_size()), 1), 1)
        for piece in frame.iter_slices(rows) if frame.height else [frame]:
            data = piece.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
            yield pa.record_batch([[to], [kind], [data]], ARROW_BLOCKS)


def _deserialised(batches: Batches) -> Iterator[pl.DataFrame]:
    return (pl.read_ipc_stream(data) for batch in batches for data in batch["frame"].to_pylist())


def _table(
    tasks: DataFrame, read: Callable[[Batches], Iterable[pl.DataFrame]], columns: Columns
) -> DataFrame:
    expressions = {name: expression for name, (expression, _) in columns.items()}

    def rows(batches: Batches) -> Iterator[pa.RecordBatch]:
        for frame in read(batches):
            table = frame.select(**expressions).to_arrow(compat_level=pl.CompatLevel.oldest())
            fields = (
                each.with_type(pa.string()) if each.type == pa.large_string() else each
                for each in table.schema
            )
            yield from table.cast(pa.schema(fields)).to_batches()

    return tasks.mapInArrow(rows, ", ".join(f"{name} {kind}" for name, (_, kind) in columns.items()))
