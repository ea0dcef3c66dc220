"""Letters as rows of a DataFrame. Spark shuffles them to their parts, and retries and spills as it needs."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import count
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from samewise.pipeline.partitioned.shuffle import Inbox, Mail, ShuffleBlock, Stage

LETTERS = "to int, kind string, frame binary"
ARROW_LETTERS = pa.schema([("to", pa.int32()), ("kind", pa.string()), ("frame", pa.binary())])
LETTER_BYTES = 1 << 20  # Spark buffers a hundred rows before it looks at their size
PIECE_BYTES = 4 * LETTER_BYTES  # the driver's JVM holds each piece that it collects several times over
SPLIT = "spark.sql.files.maxPartitionBytes"

Batches = Iterable[pa.RecordBatch]


class SparkShuffle:
    """Each stage's letters are written to the scratch folder, so a lost executor costs only its own tasks."""

    def __init__(self, spark: SparkSession, scratch: str, parts: int) -> None:
        self.parts = parts
        self._spark, self._scratch, self._numbers = spark, scratch, count()

    def write(self, frames: Iterable[tuple[DataFrame, Callable[[Batches], Iterable[ShuffleBlock]]]]) -> Mail:
        letters = (frame.mapInArrow(partial(_sealed, write), LETTERS) for frame, write in frames)
        path = self.new_path()
        options: dict[str, str | int] = {
            "compression": "lz4",
            "parquet.enable.dictionary": "false",
            "parquet.block.size": PIECE_BYTES,
            "parquet.page.size.row.check.min": 1,
        }
        reduce(DataFrame.union, letters).write.options(**options).partitionBy("kind").parquet(path)
        return Mail(path)

    def deliver(self, stage: Stage, *mail: Mail) -> Mail:
        letters = reduce(DataFrame.union, map(self.letters, mail)).repartitionById(self.parts, sql.col("to"))
        return self.write([(letters, partial(_run, stage))])

    def collect(self, mail: Mail) -> Inbox:
        settings = self._spark.conf
        usual = str(settings.get(SPLIT))
        settings.set(SPLIT, PIECE_BYTES)
        try:
            # toLocalIterator would leave every piece on the JVM's heap.
            return _opened(self.letters(mail).toArrow().to_batches())
        finally:
            settings.set(SPLIT, usual)

    def discard(self, *mail: Mail) -> None:
        context: Any = self._spark.sparkContext  # PySpark has no call of its own that deletes a path
        for each in mail:
            path = context._jvm.org.apache.hadoop.fs.Path(each.written)
            path.getFileSystem(context._jsc.hadoopConfiguration()).delete(path, True)

    def new_path(self) -> str:
        return f"{self._scratch}/{next(self._numbers)}"

    def letters(self, mail: Mail) -> DataFrame:
        written = self._spark.read.schema(LETTERS).parquet(str(mail.written))
        return written.filter(sql.col("kind").isin(*mail.kinds)).select("to", "kind", "frame")

    def table(self, mail: Mail, columns: dict[str, tuple[pl.Expr, str]]) -> DataFrame:
        """The letters' own rows. Each column is an expression over them, and its type in Spark."""
        schema = ", ".join(f"{name} {kind}" for name, (_, kind) in columns.items())
        return self.letters(mail).mapInArrow(
            partial(_unsealed, {name: each[0] for name, each in columns.items()}), schema
        )


def _run(stage: Stage, batches: Batches) -> Iterable[ShuffleBlock]:
    inbox, task = _opened(batches), TaskContext.get()
    return stage(task.partitionId(), inbox) if inbox and task else ()


def _opened(batches: Batches) -> Inbox:
    found: dict[str, list[pl.DataFrame]] = {}
    for batch in batches:
        for kind, frame in zip(batch["kind"].to_pylist(), batch["frame"].to_pylist(), strict=True):
            found.setdefault(kind, []).append(pl.read_ipc_stream(frame))
    return {kind: pl.concat(frames) for kind, frames in found.items()}


def _sealed(write: Callable[[Batches], Iterable[ShuffleBlock]], batches: Batches) -> Iterator[pa.RecordBatch]:
    for to, kind, frame in write(batches):
        rows = max(LETTER_BYTES * frame.height // max(int(frame.estimated_size()), 1), 1)
        for piece in frame.iter_slices(rows) if frame.height else [frame]:
            data = piece.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
            yield pa.record_batch([[to], [kind], [data]], ARROW_LETTERS)


def _unsealed(columns: dict[str, pl.Expr], batches: Batches) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for data in batch["frame"].to_pylist():
            table = pl.read_ipc_stream(data).select(**columns).to_arrow(compat_level=pl.CompatLevel.oldest())
            fields = (
                each.with_type(pa.string()) if each.type == pa.large_string() else each
                for each in table.schema
            )
            yield from table.cast(pa.schema(fields)).to_batches()
