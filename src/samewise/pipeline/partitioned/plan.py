"""What the driver tells every partition, none of which grows with the table, and one partition's records.

Each record is owned by one partition, chosen by a hash of its values. A partition also receives replicas of
the records that its own are paired with. A record travels as a row of a frame, with these columns: its
cleaned values, `source`, `number` in the whole table, `rank` within its source, `frequencies`, `answered`,
any `rule_keys`, and its rows of the graphs that each pass reads.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from samewise.blocking.pairs import pack, union
from samewise.blocking.search import Search
from samewise.compare.counts import Counts
from samewise.compare.evidence import Corpus
from samewise.compare.records import Records, encode, lay_out
from samewise.compiled import Floats, Ints, Longs
from samewise.model.graph import Graph, Graphs
from samewise.model.probabilities import UProbabilities
from samewise.model.protocol import Pass, ScoringContext
from samewise.pipeline.job import Job
from samewise.pipeline.partitioned.shuffle import Blocks, Received, scatter

SAMPLE = 100_000  # records of each source, and half the pairs, that the model is fitted on
# A partition's memory is about 3 kB a row and 20 times its text. Larger ones would send fewer, larger blocks.
PARTITION_ROWS, PARTITION_BYTES = 100_000, 10_000_000
CONNECTED_AT_ONCE = 5_000_000  # records whose likely pairs one task can hold, as two numbers each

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

    def graph_columns(self, step: int) -> list[str]:
        """Return the columns with the graphs that a pass reads. A learner reads those of the pass before."""
        is_taught = step < len(self.passes) and self.passes[step].taught
        return [f"{name}{step - is_taught}" for name in Graphs._fields]


def field_columns(job: Job) -> list[str]:
    """Return the names of the columns of cleaned values. They are numbered, as a field may have any name."""
    return [f"field{at}" for at in range(len(job.kinds))]


def encoded(job: Job, frame: pl.DataFrame) -> Records:
    layout = lay_out(list(job.kinds.values()))
    return encode(frame.select(field_columns(job)), layout, frame["source"].to_numpy(writable=True))


def corpus_of(job: Job, counts: Counts, frame: pl.DataFrame) -> Corpus:
    corpus = Corpus(list(job.kinds.values()), encoded(job, frame), counts)
    return corpus.of(corpus.records, frame["frequencies"].to_numpy(writable=True))


def ends(pairs: pl.DataFrame) -> tuple[Ints, Ints]:
    return pairs["left"].to_numpy(writable=True), pairs["right"].to_numpy(writable=True)


def as_edges(left: Ints | Longs, right: Ints | Longs) -> pl.DataFrame:
    return pl.DataFrame({"left": left.astype(np.int32), "right": right.astype(np.int32)})


def graph_as_column(graph: Graph, numbers: Ints) -> pl.Series:
    """Return a graph as one list for each record. An item packs a partner's number with its score."""
    edges = numbers[graph.partner].astype(np.uint64) << np.uint64(32) | graph.score.view(np.uint32)
    return pl.Series(pa.LargeListArray.from_arrays(graph.start, edges))


def graph_of_column(rows: pl.Series) -> Graph:
    """Undo `graph_as_column`. The partners keep their numbers in the whole table."""
    edges = rows.explode().drop_nulls().to_numpy()
    start = np.concatenate(([0], rows.list.len().to_numpy())).cumsum(dtype=np.int64)
    return Graph(start, (edges >> np.uint64(32)).astype(np.int32), edges.astype(np.uint32).view(np.float32))


class Partition:
    """Some records, owned or replicas. Each has a place from 0, in the order of their numbers."""

    def __init__(self, plan: Plan, frames: Sequence[pl.DataFrame]) -> None:
        """Of a record that comes more than once, the first row is kept."""
        frame = pl.concat(frames)
        self.plan = plan
        self.frame = frame[np.unique(frame["number"].to_numpy(), return_index=True)[1]]
        self.numbers: Ints = self.frame["number"].to_numpy()

    @classmethod
    def of(cls, plan: Plan, received: Received) -> "Partition":
        return cls(plan, [received[kind] for kind in ("owned", "replicas") if kind in received])

    def within(self, pairs: pl.DataFrame) -> "Partition":
        """Return only the records in these pairs, and the first record, so that there is at least one."""
        return Partition(self.plan, [self.frame[np.unique(np.concatenate(([0], *self.places(pairs))))]])

    def place(self, numbers: Ints | Longs) -> Ints:
        return self.numbers.searchsorted(numbers).astype(np.int32)

    def places(self, pairs: pl.DataFrame) -> tuple[Ints, Ints]:
        left, right = ends(pairs)
        return self.place(left), self.place(right)

    def packed(self, pairs: pl.DataFrame) -> Longs:
        return pack(*self.places(pairs))

    def send(self, numbers: Ints | Longs, to: Longs, kind: str) -> Blocks:
        """Send each of these records to its partition in `to`, but never twice to the same one."""
        both = union(to << 32 | self.place(numbers))
        yield from scatter(self.frame[both & 0xFFFFFFFF], both >> 32, kind)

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
        return Graphs(*(self._graph(self.frame[name]) for name in self.plan.graph_columns(step)))

    def _graph(self, rows: pl.Series) -> Graph:
        """Partners that are not here get places after those that are, and empty rows."""
        start, partner, score = graph_of_column(rows)
        place = self.place(partner)
        absent = self.numbers.take(place, mode="clip") != partner
        others, which = np.unique(partner[absent], return_inverse=True)
        place[absent] = len(self.numbers) + which
        return Graph(np.pad(start, (0, len(others)), "edge"), place, score)
