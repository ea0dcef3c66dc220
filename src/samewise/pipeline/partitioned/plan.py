"""What the driver tells every part. None of it grows with the table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from samewise.blocking.pairs import pack, union
from samewise.blocking.search import Search
from samewise.clustering.constraints import Answer
from samewise.compare.counts import Counts
from samewise.compare.evidence import Corpus
from samewise.compare.records import Records, encode, lay_out
from samewise.compiled import Floats, Ints, Longs
from samewise.model.graph import Graph, Graphs
from samewise.model.probabilities import UProbabilities
from samewise.model.protocol import Pass, ScoringContext
from samewise.pipeline.job import Job
from samewise.pipeline.partitioned.shuffle import Inbox, ShuffleBlock, scatter

SAMPLE = 100_000  # records of each source, and half the pairs, that the model is fitted on
# A part's memory is about 3 kB a row and 20 times its text. Larger parts would send fewer, larger letters.
PART_ROWS, PART_BYTES = 100_000, 10_000_000


def parts_for(rows: int, row_bytes: int) -> int:
    return max(rows // PART_ROWS, rows * row_bytes // PART_BYTES) + 1


@dataclass(frozen=True)
class Brief:
    """What is known before any row is read."""

    job: Job  # its tables have names and no rows
    answers: tuple[Answer, ...] = ()  # each row is known by its tag, a hash of its source, id and values
    learns: bool = (
        True  # from the answers; if not they are only obeyed, as the job's examples hold their lesson
    )
    sample: int = SAMPLE


@dataclass(frozen=True)
class Census:
    sizes: Longs  # by home and source: how many records

    @property
    def parts(self) -> int:
        return len(self.sizes)

    @property
    def records(self) -> int:
        return int(self.sizes.sum())

    def first(self, home: int) -> int:
        """Records are numbered in the order of their fingerprints, as on one machine."""
        return int(self.sizes[:home].sum())

    def home(self, numbers: Ints | Longs) -> Longs:
        return np.asarray(self.sizes.sum(axis=1).cumsum().searchsorted(numbers, "right"))


@dataclass(frozen=True)
class Plan:
    brief: Brief
    census: Census
    counts: Counts  # without the values: each record carries how many hold its own
    sample_frequencies: Ints
    search: Search
    chance: UProbabilities
    crowding: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    passes: tuple[Pass, ...] = ()  # without the records' context, which each carries too
    pairs: int = 0  # about how many are in hand

    @property
    def job(self) -> Job:
        return self.brief.job

    @property
    def budget(self) -> int:
        """One part's share of the pairs."""
        return -(-self.search.budget // self.census.parts)

    @property
    def share(self) -> float:
        """Of the pairs, that the next pass is fitted on."""
        return min(2 * self.brief.sample / max(self.pairs, 1), 1)

    def then(self, fitted: Pass) -> "Plan":
        return replace(self, passes=(*self.passes, fitted))


CONTEXT = ("odds", "cosines")
NO_PAIRS = pl.DataFrame(
    schema={"left": pl.Int32, "right": pl.Int32, "odds": pl.Float32, "cosine": pl.Float32}
)


def field_columns(job: Job) -> list[str]:
    """Numbered, since a field may have any name."""
    return [f"field{at}" for at in range(len(job.kinds))]


def encoded(job: Job, frame: pl.DataFrame) -> Records:
    layout = lay_out(list(job.kinds.values()))
    return encode(frame.select(field_columns(job)), layout, frame["source"].to_numpy(writable=True))


def corpus_of(job: Job, counts: Counts, frame: pl.DataFrame) -> Corpus:
    corpus = Corpus(list(job.kinds.values()), encoded(job, frame), counts)
    return corpus.of(corpus.records, frame["frequencies"].to_numpy(writable=True))


def ends(pairs: pl.DataFrame) -> tuple[Ints, Ints]:
    return pairs["left"].to_numpy(writable=True), pairs["right"].to_numpy(writable=True)


def owner(left: Ints, right: Ints) -> Ints:
    """The end whose home speaks for a pair. Always the lower would load the first homes the most."""
    return np.where((left ^ right) & 1, left, right)


def to_both_homes(census: Census, pairs: pl.DataFrame, kind: str) -> Iterator[ShuffleBlock]:
    one, other = map(census.home, ends(pairs))
    yield from scatter(pairs, one, kind)
    yield from scatter(pairs.filter(one != other), other[one != other], kind)


def _in_order(records: pl.DataFrame) -> pl.DataFrame:
    return records[np.unique(records["number"].to_numpy(), return_index=True)[1]]


class Part:
    """Records at their home, or visiting. Here they are numbered from 0, in the order of their numbers."""

    def __init__(self, plan: Plan, frames: Sequence[pl.DataFrame]) -> None:
        self.plan = plan
        self.frame = _in_order(pl.concat(frames))
        self.numbers: Ints = self.frame["number"].to_numpy()

    @classmethod
    def of(cls, plan: Plan, inbox: Inbox) -> "Part":
        return cls(plan, [inbox[kind] for kind in ("own", "guests") if kind in inbox])

    def within(self, pairs: pl.DataFrame) -> "Part":
        """Only the ends of these pairs, since most records have none. A scene needs one record at least."""
        return Part(self.plan, [self.frame[np.unique(np.concatenate(([0], *self.places(pairs))))]])

    def place(self, numbers: Ints | Longs) -> Ints:
        return self.numbers.searchsorted(numbers).astype(np.int32)

    def places(self, pairs: pl.DataFrame) -> tuple[Ints, Ints]:
        left, right = ends(pairs)
        return self.place(left), self.place(right)

    def sent(self, numbers: Ints | Longs, to: Longs, kind: str) -> Iterator[ShuffleBlock]:
        """Each record to a part, once."""
        both = union(to << 32 | self.place(numbers))
        yield from scatter(self.frame[both & 0xFFFFFFFF], both >> 32, kind)

    def packed(self, pairs: pl.DataFrame) -> Longs:
        return pack(*self.places(pairs))

    @cached_property
    def context(self) -> ScoringContext:
        plan = self.plan
        corpus = corpus_of(plan.job, plan.counts, self.frame)
        vars(corpus)["sample_frequencies"] = plan.sample_frequencies
        return ScoringContext(corpus, plan.chance, plan.crowding, plan.job.link)

    @cached_property
    def passes(self) -> list[Pass]:
        return [self.pass_at(step) for step in range(len(self.plan.passes))]

    def pass_at(self, step: int) -> Pass:
        """With these records' context. A lesson reads that of the pass before it."""
        fitted = self.plan.passes[step]
        return fitted.with_graphs(lambda _: Graphs(*self.graphs(step - fitted.taught)))

    def graphs(self, step: int) -> list[Graph]:
        return [self._graph(self.frame[f"{name}{step}"]) for name in CONTEXT]

    def _graph(self, rows: pl.Series) -> Graph:
        """Partners that are not here are numbered after those that are, and have no rows."""
        edges = rows.explode().drop_nulls().to_numpy()
        partner = (edges >> np.uint64(32)).astype(np.int32)
        place = self.place(partner)
        away = self.numbers.take(place, mode="clip") != partner
        others, which = np.unique(partner[away], return_inverse=True)
        place[away] = len(self.numbers) + which
        room = np.concatenate(([0], rows.list.len().fill_null(0).to_numpy(), np.zeros(len(others), np.int64)))
        score: Floats = edges.astype(np.uint32).view(np.float32)
        return Graph(room.cumsum(), place, score)


def as_column(graph: Graph, numbers: Ints) -> pl.Series:
    """A graph's rows, with each partner's own number and its score packed in one."""
    edges = numbers[graph.partner].astype(np.uint64) << np.uint64(32) | graph.score.view(np.uint32)
    flat = pl.DataFrame({"row": np.arange(graph.size).repeat(np.diff(graph.start)), "edge": edges})
    rows = pl.DataFrame({"row": np.arange(graph.size)})
    return rows.join(flat.group_by("row").agg("edge"), on="row", how="left", maintain_order="left")["edge"]
