"""How the stages of a partitioned run exchange data, and the shuffle that does it through a local folder.

A stage is a function of one partition's number and input. It yields blocks: frames of a named kind, each
addressed to a partition. A shuffle runs the stage for every partition, and keeps its blocks for later stages.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

FAN_IN = 64  # partitions whose summaries are combined at once: more take more memory, and fewer more stages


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
        """Free the space of outputs that will not be read again."""


def scatter(frame: pl.DataFrame, to: NDArray[np.integer], kind: str) -> Blocks:
    """Send each row to its partition."""
    order = np.argsort(to, kind="stable")
    partitions, begin, count = np.unique(to[order], return_index=True, return_counts=True)
    ordered = frame[order]
    for partition, at, rows in zip(partitions.tolist(), begin.tolist(), count.tolist(), strict=True):
        yield ShuffleBlock(partition, kind, ordered.slice(at, rows))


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
    """Keeps blocks as files, and runs one partition at a time."""

    def __init__(self, folder: Path, partitions: int) -> None:
        self.partitions = partitions
        self._folder, self._numbers = folder, count()

    def write(self, blocks: Iterable[ShuffleBlock]) -> StageOutput:
        folder = self._folder / str(next(self._numbers))
        folder.mkdir()
        for number, (to, kind, frame) in enumerate(blocks):
            (folder / str(to)).mkdir(exist_ok=True)
            frame.write_ipc(folder / str(to) / f"{kind}.{number}", compression="lz4")
        return StageOutput(str(folder))

    def read(self, *inputs: StageOutput) -> Iterator[tuple[int, Received]]:
        """Yield, in order, each partition that has input."""
        for at in range(self.partitions):
            if received := self._read(inputs, str(at)):
                yield at, received

    def run(self, stage: Stage, *inputs: StageOutput) -> StageOutput:
        return self.write(block for at, received in self.read(*inputs) for block in stage(at, received))

    def collect(self, *inputs: StageOutput) -> Received:
        return self._read(inputs, "*")

    def discard(self, *outputs: StageOutput) -> None:
        for each in outputs:
            shutil.rmtree(each.path)

    def _read(self, inputs: Iterable[StageOutput], partitions: str) -> Received:
        found: dict[str, list[pl.DataFrame]] = {}
        for path, kinds in inputs:
            for kind in kinds:
                for file in sorted(Path(path).glob(f"{partitions}/{kind}.*")):
                    found.setdefault(kind, []).append(pl.read_ipc(file.read_bytes()))
        return {kind: pl.concat(frames) for kind, frames in found.items()}
