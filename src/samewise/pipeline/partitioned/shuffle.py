"""How the stages of a partitioned run exchange data, and the shuffle that does it through a local folder.

A stage is a function of one partition's number and input. It yields blocks: frames of a named kind, each
addressed to a partition. A shuffle runs the stage for every partition, and keeps its blocks for later stages.
"""

import io
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from contextvars import copy_context
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol
from uuid import uuid4

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.compiled import CHECKPOINT

FAN_IN = 64  # partitions whose summaries are combined at once: more take more memory, and fewer more stages
INDEX_ENTRY = np.dtype([("to", "<i8"), ("begin", "<i8"), ("end", "<i8")])  # of a block within its file


class ShuffleBlock(NamedTuple):
    to: int  # a partition
    kind: str
    frame: pl.DataFrame


Received = Mapping[str, pl.DataFrame]  # rows by kind, in no order; a kind that nobody sent is absent
Blocks = Iterator[ShuffleBlock]
Stage = Callable[[int, Received], Iterable[ShuffleBlock]]
Combine = Callable[[pl.DataFrame], pl.DataFrame]


class StageOutput(NamedTuple):
    """Where a stage's blocks are kept, and which kinds of them are to be read."""

    path: str
    kinds: tuple[str, ...] = ()

    def of(self, *kinds: str) -> "StageOutput":
        return self._replace(kinds=kinds)


class Shuffle(Protocol):
    partitions: int

    def run(self, stage: Stage, *inputs: StageOutput) -> StageOutput:
        """Run the stage for each partition that has input."""

    def collect(self, *inputs: StageOutput) -> Received:
        """Bring every partition's blocks to the driver. Use it only for what does not grow with the table."""

    def discard(self, *outputs: StageOutput) -> None:
        """Say that these outputs, or just the kinds that they name, will not be read again."""


def scatter(frame: pl.DataFrame, to: NDArray[np.integer], kind: str) -> Blocks:
    """Send each row to its partition."""
    if (to[1:] < to[:-1]).any():
        frame = frame[order_of(to)]
    sizes = np.bincount(to)
    ends = sizes.cumsum()
    for partition in np.flatnonzero(sizes).tolist():
        yield ShuffleBlock(partition, kind, frame[ends[partition] - sizes[partition] : ends[partition]])


def order_of(partitions: NDArray[np.integer]) -> NDArray[np.int64]:
    """Return the stable order of partitions' numbers. NumPy sorts small types in linear time."""
    return np.argsort(partitions.astype(np.min_scalar_type(partitions.max(initial=0))), kind="stable")


def by_hash(hashes: NDArray[np.uint64], partitions: int) -> NDArray[np.int64]:
    """Return each hash's partition. The partitions are ranges, so together they are in the hashes' order."""
    return ((hashes >> np.uint64(32)) * np.uint64(partitions) >> np.uint64(32)).astype(np.int64)


def reduced(shuffle: Shuffle, summaries: StageOutput, combine: Combine) -> StageOutput:
    """Combine the summaries that the partitions sent to themselves, until few enough remain to collect."""
    senders = shuffle.partitions
    while senders > FAN_IN:
        summaries = shuffle.run(partial(_combine, combine), summaries).of(*summaries.kinds)
        senders = -(-senders // FAN_IN)
    return summaries


def _combine(combine: Combine, at: int, received: Received) -> Blocks:
    for kind, frame in received.items():
        yield ShuffleBlock(at // FAN_IN, kind, combine(frame))


class FolderShuffle:
    """Keeps blocks as files, and runs a few partitions at a time in threads."""

    def __init__(self, folder: Path, partitions: int, threads: int) -> None:
        self.partitions = partitions
        self._folder, self._threads, self._numbers = folder, threads, count()

    def new_output(self) -> StageOutput:
        return StageOutput(str(self._folder / str(next(self._numbers))))

    def write(self, sender: Callable[[int], Iterable[ShuffleBlock]], senders: int) -> StageOutput:
        """Keep the blocks of so many senders. If the memory runs short, the rest go one at a time."""
        output = self.new_output()
        context, waiting = copy_context(), set(range(senders))

        def task(at: int) -> None:
            context.copy().run(lambda: write_blocks(output, at, sender(at)))
            waiting.remove(at)

        if self._threads > 1:
            with suppress(MemoryError), ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(task, range(senders)))
        for at in sorted(waiting):
            task(at)
        return output

    def read(self, *inputs: StageOutput) -> Iterator[tuple[int, Received]]:
        """Yield, in order, each partition that has input."""
        for at in range(self.partitions):
            if received := read_blocks(inputs, at):
                yield at, received

    def run(self, stage: Stage, *inputs: StageOutput) -> StageOutput:
        return self.write(partial(run_on_files, stage, inputs), self.partitions)

    def collect(self, *inputs: StageOutput) -> Received:
        return read_blocks(inputs, None)

    def discard(self, *outputs: StageOutput) -> None:
        for path, kinds in outputs:
            for folder in filter(Path.exists, [Path(path, kind) for kind in kinds] or [Path(path)]):
                shutil.rmtree(folder)


def run_on_files(stage: Stage, inputs: Iterable[StageOutput], at: int) -> Iterable[ShuffleBlock]:
    received = read_blocks(inputs, at)
    return stage(at, received) if received else ()


def write_blocks(output: StageOutput, sender: int, blocks: Iterable[ShuffleBlock]) -> None:
    """Write a sender's blocks to one file for each kind: the frames, their index, and the index's length.

    A file gets its name only when it is whole, so a sender that fails can be run again.
    """
    files: dict[str, tuple[BinaryIO, list[tuple[int, int, int]]]] = {}
    with ExitStack() as stack:
        for to, kind, frame in blocks:
            CHECKPOINT.get()()
            if kind not in files:
                (folder := Path(output.path, kind)).mkdir(parents=True, exist_ok=True)
                files[kind] = stack.enter_context((folder / uuid4().hex).open("wb", buffering=0)), []
            file, index = files[kind]
            begin = file.tell()
            frame.write_ipc_stream(file)
            index.append((to, begin, file.tell()))
        for file, index in files.values():
            file.write(np.array(index, INDEX_ENTRY).tobytes() + len(index).to_bytes(8, "little"))
    for kind, (file, _) in files.items():
        Path(file.name).replace(Path(output.path, kind, f"{sender:07}.blocks"))


def read_blocks(inputs: Iterable[StageOutput], partition: int | None) -> Received:
    """Read the blocks that are addressed to a partition, or else all of them."""
    found: dict[str, list[pl.DataFrame]] = {}
    for path, kinds in inputs:
        for kind in kinds:
            for file in sorted(Path(path, kind).glob("*.blocks")):
                found.setdefault(kind, []).extend(_frames(file, partition))
    return joined(found)


def joined(found: dict[str, list[pl.DataFrame]]) -> Received:
    """Empty these lists of frames into one frame each. Rows are picked far sooner from a single chunk."""
    return {kind: pl.concat(found.pop(kind), rechunk=True) for kind in list(found) if found[kind]}


def _frames(path: Path, partition: int | None) -> Iterator[pl.DataFrame]:
    with path.open("rb") as file:
        file.seek(-8, io.SEEK_END)
        size = int.from_bytes(file.read(), "little") * INDEX_ENTRY.itemsize
        file.seek(-8 - size, io.SEEK_END)
        index = np.frombuffer(file.read(size), INDEX_ENTRY)
        for _, begin, end in (index if partition is None else index[index["to"] == partition]).tolist():
            file.seek(begin)
            yield pl.read_ipc_stream(file.read(end - begin))
