"""What the driver tells every partition, none of which grows with the table, and one partition's records.

Each record is owned by one partition, chosen by a hash of its values. A partition also receives replicas of
the records that its own are paired with. A record travels as a row of a frame, with these columns: its
`number` in the whole table, `source`, `rank` within that source, encoded `text` and `numbers`, `frequencies`,
`answered`, any `rule_keys`, and the `id` and `key` of each row that it stands for. Its rows of the graphs
that a pass reads travel apart, since they are made later.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from samewise.blocking.pairs import pack, union
from samewise.blocking.search import Search
from samewise.compare.counts import Counts
from samewise.compare.evidence import Corpus, Evidence
from samewise.compare.records import Records, hash_rows
from samewise.compiled import Flags, Floats, Hashes, Ints, Longs, count_bits, kernel
from samewise.model.graph import Graph, Graphs
from samewise.model.named import model_named
from samewise.model.probabilities import UProbabilities
from samewise.model.protocol import Pass, ScoringContext
from samewise.pipeline.job import Job
from samewise.pipeline.partitioned.shuffle import Blocks, Received, scatter

SAMPLE = 100_000  # records of each source, and half the pairs, that the model is fitted on
# A partition takes about 2.5 kB a row and 20 times its text. Larger ones would send fewer, larger blocks.
PARTITION_ROWS, PARTITION_BYTES = 100_000, 10_000_000
CONNECTED_AT_ONCE = 5_000_000  # records whose likely pairs one task can hold, as two numbers each

RECORDS = ("owned", "replicas")  # the kinds of block that hold whole records
GRAPHS = "graphs"  # with a pass's number, the kind that holds the graphs that this pass reads
# All that a model's pass reads of a record, once its pairs have been compared. It travels with the graphs.
BRIEF = ("number", "source", "frequencies", "answered")

NO_EDGES = pl.DataFrame(schema={"left": pl.Int32, "right": pl.Int32})
NO_PAIRS = pl.DataFrame(schema={**NO_EDGES.schema, "odds": pl.Float32, "cosine": pl.Float32})

HashedAnswer = tuple[int, int, bool | None]  # about two rows, each known by a hash of its id and values


def partitions_for(rows: int, row_bytes: int, scale: float = 1) -> int:
    """Return how many partitions a table needs, if each is to be `scale` times the usual size."""
    return int(max(rows / PARTITION_ROWS, rows * row_bytes / PARTITION_BYTES) / scale) + 1


@dataclass(frozen=True)
class PartitionedJob:
    """What is known before any row is read."""

    job: Job  # its tables have names and no rows
    answers: tuple[HashedAnswer, ...] = ()  # the entities obey these
    teaching: tuple[HashedAnswer, ...] = ()  # the learner is fitted to these, and to the job's examples
    sample: int = SAMPLE
    keeps_index: bool = False  # whether the stages also write what a Matcher is made from

    @property
    def learns(self) -> bool:
        return bool(self.job.examples or self.teaching)


@dataclass(frozen=True)
class Partitioning:
    """Which partition owns which records. They are numbered in the order of their hashes, as in memory."""

    sizes: Longs  # how many records, by partition and source

    @property
    def partitions(self) -> int:
        return len(self.sizes)

    @property
    def records(self) -> int:
        return int(self.sizes.sum())

    @property
    def joint(self) -> int:
        """How many neighbouring partitions have their components found by one task."""
        return max(CONNECTED_AT_ONCE * self.partitions // self.records, 1)

    @property
    def joint_tasks(self) -> int:
        return -(-self.partitions // self.joint)

    def first(self, partition: int) -> int:
        """Return the number of the partition's first record."""
        return int(self.sizes[:partition].sum())

    def owner(self, numbers: Ints | Longs) -> Longs:
        """Return the partition that owns each record."""
        return np.asarray(self.sizes.sum(axis=1).cumsum().searchsorted(numbers, "right"))

    def pair_owner(self, pairs: pl.DataFrame) -> Longs:
        """Return one of each pair's two partitions. Always the lower would load the first ones the most."""
        left, right = ends(pairs)
        return self.owner(np.where((left ^ right) & 1, left, right))

    def to_both_owners(self, pairs: pl.DataFrame, kind: str, joint: int = 1) -> Blocks:
        """Send each pair to the partitions of its two records, or to their tasks of `joint` partitions."""
        one, other = (self.owner(side) // joint for side in ends(pairs))
        yield from scatter(pairs, one, kind)
        yield from scatter(pairs.filter(one != other), other[one != other], kind)


@dataclass(frozen=True)
class Plan:
    """What is known once the values have been counted."""

    given: PartitionedJob
    partitioning: Partitioning
    counts: Counts  # without the values, since each record carries the frequencies of its own
    sample_frequencies: Ints
    search: Search
    u_probabilities: UProbabilities
    crowding: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    passes: tuple[Pass, ...] = ()  # without their graphs, of which each record carries its own rows
    pairs: int = 0  # about how many are being scored

    @property
    def job(self) -> Job:
        return self.given.job

    @property
    def budget(self) -> int:
        """One partition's share of the pair budget."""
        return -(-self.search.budget // self.partitioning.partitions)

    @property
    def sampled_share(self) -> float:
        """The share of the pairs that the next pass is fitted on."""
        return min(2 * self.given.sample / max(self.pairs, 1), 1)

    @property
    def is_last_pass(self) -> bool:
        """Whether no pass follows the present ones."""
        if self.given.learns:
            return self.passes[-1].taught
        return len(self.passes) == model_named(self.job.model).passes

    def graph_kind(self, step: int) -> str:
        """Return the kind of block with the graphs that a pass reads. A learner reads the pass before's."""
        return f"{GRAPHS}{step - (step < len(self.passes) and self.passes[step].taught)}"


def graph_columns(kind: str) -> list[str]:
    return [f"{kind}.{name}" for name in Graphs._fields]


def as_lists(start: Longs, items: NDArray[Any] | pl.Series) -> pl.Series:
    """Return a column whose row `r` lists the items from `start[r]` up to `start[r + 1]`."""
    # Given NumPy's arrays, pyarrow would import pandas.
    return pl.Series(pa.LargeListArray.from_arrays(*(pl.Series(each).to_arrow() for each in (start, items))))


def of_lists(lists: pl.Series) -> tuple[Longs, NDArray[Any]]:
    """Undo `as_lists` for lists of numbers. A null is an empty list."""
    start = np.concatenate(([0], lists.list.len().fill_null(0).to_numpy())).cumsum(dtype=np.int64)
    return start, pl.Series(lists.to_arrow().flatten()).to_numpy(writable=True)


def as_columns(arrays: Mapping[str, NDArray[Any]]) -> list[pl.Series]:
    """Return a column for each array, with a row's values laid flat. An array of no width gets none."""
    widths = {name: int(np.prod(array.shape[1:])) for name, array in arrays.items()}
    return [pl.Series(name, arrays[name].reshape(-1, width)) for name, width in widths.items() if width]


def of_column(frame: pl.DataFrame, name: str, like: NDArray[Any]) -> NDArray[Any]:
    """Undo `as_columns` for one array, whose rows are like those of `like`."""
    shape = frame.height, *like.shape[1:]
    if name not in frame.columns or not frame.height:
        return np.empty(shape, like.dtype)
    return frame[name].to_numpy(writable=True).reshape(shape)


def records_as_frame(records: Records) -> pl.DataFrame:
    """Return freshly encoded records. Their hashes are left out, being quicker to compute than to send."""
    buffers = [None, *map(pa.py_buffer, (np.append(records.start, len(records.text)), records.text))]
    text = pl.Series(pa.Array.from_buffers(pa.large_binary(), records.size, buffers))
    return pl.DataFrame({"source": records.source, "text": text}).hstack(
        as_columns({"numbers": records.numbers})
    )


def records_of(job: Job, frame: pl.DataFrame) -> Records:
    """Undo `records_as_frame`. Records that came with only the `BRIEF` columns cannot be compared."""
    numbers = np.empty((0, getattr(frame.schema.get("numbers"), "size", 0)))
    if "text" in frame.columns:
        lines = frame["text"].to_arrow(compat_level=pl.CompatLevel.oldest())
        start = np.frombuffer(lines.buffers()[1], np.int64, len(lines) + 1, 8 * lines.offset).copy()
        text = np.frombuffer(lines.buffers()[2], np.uint8).copy()
        hashes = hash_rows(text, start[:-1], len(job.kinds))
    else:
        start, text = np.zeros(frame.height + 1, np.int64), np.empty(0, np.uint8)
        hashes = np.empty((frame.height, 0), np.uint64)
    source = frame["source"].to_numpy(writable=True)
    return Records(text, start[:-1], hashes, of_column(frame, "numbers", numbers), source)


def corpus_of(job: Job, counts: Counts, frame: pl.DataFrame) -> Corpus:
    corpus = Corpus(list(job.kinds.values()), records_of(job, frame), counts)
    frequencies = of_column(frame, "frequencies", np.empty((0, len(job.kinds)), np.int32))
    return corpus.of(corpus.records, frequencies)


def ends(pairs: pl.DataFrame) -> tuple[Ints, Ints]:
    return pairs["left"].to_numpy(writable=True), pairs["right"].to_numpy(writable=True)


def is_in(pairs: pl.DataFrame) -> pl.Expr:
    """Select the records at either end of these pairs."""
    return pl.col("number").is_in(pl.concat((pairs["left"], pairs["right"])).implode())


def as_edges(left: Ints | Longs, right: Ints | Longs) -> pl.DataFrame:
    return pl.DataFrame({"left": left.astype(np.int32), "right": right.astype(np.int32)})


def graph_as_column(graph: Graph, numbers: Ints) -> pl.Series:
    """Return a graph as one list for each record. An item packs a partner's number with its score."""
    edges = numbers[graph.partner].astype(np.uint64) << np.uint64(32) | graph.score.view(np.uint32)
    return as_lists(graph.start, edges)


def graph_of_column(rows: pl.Series) -> Graph:
    """Undo `graph_as_column`. The partners keep their numbers in the whole table."""
    start, edges = of_lists(rows)
    return Graph(start, (edges >> np.uint64(32)).astype(np.int32), edges.astype(np.uint32).view(np.float32))


class Partition:
    """Some records, owned or replicas. Each has a place from 0, in the order of their numbers."""

    def __init__(self, plan: Plan, frames: Sequence[pl.DataFrame]) -> None:
        """Of a record that comes more than once, the first row is kept."""
        frame = pl.concat(frames, how="diagonal", rechunk=True)
        numbers = frame["number"].to_numpy()
        if (numbers[1:] <= numbers[:-1]).any():
            order = np.sort(numbers.astype(np.int64) << 32 | np.arange(len(numbers)))
            frame = frame[order[np.diff(order >> 32, prepend=-1) != 0] & 0xFFFFFFFF]
        self.plan, self.frame = plan, frame
        self.numbers: Ints = frame["number"].to_numpy(writable=True)

    @classmethod
    def of(cls, plan: Plan, received: Received, within: pl.DataFrame | None = None) -> "Partition":
        """Return the whole records with the graphs that came for them: all, or those `within` some pairs."""
        frames = [received[kind] for kind in RECORDS if kind in received]
        partition = cls(plan, frames if within is None else [each.filter(is_in(within)) for each in frames])
        for kind in sorted(kind for kind in received if kind.startswith(GRAPHS)):
            place, is_here = partition.find(received[kind]["number"].to_numpy())
            row = np.full(len(partition.numbers), -1)
            row[place[is_here]] = np.flatnonzero(is_here)
            rows = pl.Series(row).replace(-1, None)
            partition.frame = partition.frame.hstack(received[kind].select(graph_columns(kind))[rows])
        return partition

    def place(self, numbers: Ints | Longs) -> Ints:
        return self.find(numbers)[0]

    def find(self, numbers: Ints | Longs) -> tuple[Ints, Flags]:
        """Return the places of these records, and which of them are here and so have one."""
        place, is_here = np.empty(len(numbers), np.int32), np.empty(len(numbers), np.bool_)
        _find(self._bitmap, numbers.astype(np.int32), place, is_here)
        return place, is_here

    @cached_property
    def _bitmap(self) -> Hashes:
        """For every 64 numbers, a bit for each that is here, and the place of the first of those."""
        bitmap = np.zeros((self.plan.partitioning.records // 64 + 1, 2), np.uint64)
        first = np.flatnonzero(np.diff(self.numbers >> 6, prepend=-1))
        bits = np.bitwise_or.reduceat(np.uint64(1) << (self.numbers & 63).astype(np.uint64), first)
        bitmap[self.numbers[first] >> 6] = np.stack((bits, first.astype(np.uint64)), axis=1)
        return bitmap

    def places(self, pairs: pl.DataFrame) -> tuple[Ints, Ints]:
        left, right = ends(pairs)
        return self.place(left), self.place(right)

    def packed(self, pairs: pl.DataFrame) -> Longs:
        return pack(*self.places(pairs))

    def evidence(self, pairs: pl.DataFrame) -> Evidence:
        """Return the pairs' comparison vectors. They are computed unless the pairs carry them."""
        left, right = self.places(pairs)
        if "level" not in pairs.columns:
            return self.context.corpus.compare(left, right)
        like = self.context.corpus.compare(left[:0], right[:0])
        parts = (of_column(pairs, name, getattr(like, name)) for name in Evidence._fields[2:])
        return Evidence(left, right, *parts)

    def columns(self, kind: str) -> pl.DataFrame:
        """Return what a block of this kind holds of the records."""
        if kind.startswith(GRAPHS):
            return self.frame.select(*BRIEF, *graph_columns(kind))
        return self.frame.select(pl.exclude(f"^{GRAPHS}.*$"))

    def send(self, numbers: Ints | Longs, to: Longs, *kinds: str) -> Blocks:
        """Send each of these records to its partition in `to`, but never twice to the same one."""
        both = union(to << 32 | self.place(numbers))
        for kind in kinds:
            yield from scatter(self.columns(kind)[both & 0xFFFFFFFF], both >> 32, kind)

    @cached_property
    def context(self) -> ScoringContext:
        plan = self.plan
        corpus = corpus_of(plan.job, plan.counts, self.frame)
        vars(corpus)["sample_frequencies"] = plan.sample_frequencies  # these records are no random sample
        return ScoringContext(corpus, plan.u_probabilities, plan.crowding, plan.job.link)

    @cached_property
    def passes(self) -> list[Pass]:
        return [self.pass_at(step) for step in range(len(self.plan.passes))]

    def pass_at(self, step: int) -> Pass:
        """Return one of the plan's passes, with the graphs of these records."""
        return self.plan.passes[step].with_graphs(lambda _: self.graphs(step))

    def graphs(self, step: int) -> Graphs:
        columns = graph_columns(self.plan.graph_kind(step))
        return Graphs(*(self._graph(self.frame[name]) for name in columns))

    def _graph(self, rows: pl.Series) -> Graph:
        """Partners that are not here get places after those that are, and empty rows."""
        start, partner, score = graph_of_column(rows)
        place, is_here = self.find(partner)
        others, which = np.unique(partner[~is_here], return_inverse=True)
        place[~is_here] = len(self.numbers) + which
        return Graph(np.pad(start, (0, len(others)), "edge"), place, score)


@kernel
def _find(bitmap: Hashes, numbers: Ints, place: Ints, is_here: Flags) -> None:
    for at in range(len(numbers)):
        word, bit = numbers[at] >> 6, np.uint64(1) << np.uint64(numbers[at] & 63)
        place[at] = np.int64(bitmap[word, 1]) + count_bits(bitmap[word, 0] & (bit - np.uint64(1)))
        is_here[at] = bitmap[word, 0] & bit != 0
