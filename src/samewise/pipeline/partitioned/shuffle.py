"""Letters as files in a folder, with one part in memory at a time."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

FAN_IN = 8  # summaries that are combined at once, on the driver too


class ShuffleBlock(NamedTuple):
    to: int
    kind: str
    frame: pl.DataFrame


Inbox = Mapping[str, pl.DataFrame]  # by kind, in no order; a kind that nobody sent is absent
Stage = Callable[[int, Inbox], Iterable[ShuffleBlock]]


class Mail(NamedTuple):
    """Some kinds of the letters that one stage wrote."""

    written: object
    kinds: tuple[str, ...] = ()

    def of(self, *kinds: str) -> "Mail":
        return self._replace(kinds=kinds)


class Shuffle(Protocol):
    parts: int

    def deliver(self, stage: Stage, *mail: Mail) -> Mail:
        """Run the stage for each part that has letters."""

    def collect(self, mail: Mail) -> Inbox:
        """For the driver, so only what does not grow with the table."""

    def discard(self, *mail: Mail) -> None:
        """None of what these stages wrote will be read again."""


def scatter(frame: pl.DataFrame, to: NDArray[np.integer], kind: str) -> Iterator[ShuffleBlock]:
    """Each row to its part."""
    order = np.argsort(to, kind="stable")
    parts, begin, count = np.unique(to[order], return_index=True, return_counts=True)
    ordered = frame[order]
    for part, at, rows in zip(parts.tolist(), begin.tolist(), count.tolist(), strict=True):
        yield ShuffleBlock(part, kind, ordered.slice(at, rows))


def by_hash(hashes: NDArray[np.uint64], parts: int) -> NDArray[np.int64]:
    """The parts are ranges of hashes, so that together they are in the hashes' order."""
    return ((hashes >> np.uint64(32)) * np.uint64(parts) >> np.uint64(32)).astype(np.int64)


def summed(post: Shuffle, mail: Mail, combine: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """One summary from those, of one kind, that the parts each wrote to themselves."""
    senders = post.parts
    while senders > FAN_IN:
        mail, senders = post.deliver(partial(_pass_up, combine), mail).of(*mail.kinds), -(-senders // FAN_IN)
    (frame,) = post.collect(mail).values()
    return combine(frame)


def _pass_up(
    combine: Callable[[pl.DataFrame], pl.DataFrame], part: int, inbox: Inbox
) -> Iterator[ShuffleBlock]:
    for kind, frame in inbox.items():
        yield ShuffleBlock(part // FAN_IN, kind, combine(frame))


class FolderShuffle:
    def __init__(self, folder: Path, parts: int) -> None:
        self.parts = parts
        self._folder, self._numbers = folder, count()

    def write(self, letters: Iterable[ShuffleBlock]) -> Mail:
        written = self._folder / str(next(self._numbers))
        written.mkdir()
        for number, (to, kind, frame) in enumerate(letters):
            (written / str(to)).mkdir(exist_ok=True)
            frame.write_ipc(written / str(to) / f"{kind}.{number}", compression="lz4")
        return Mail(written)

    def deliver(self, stage: Stage, *mail: Mail) -> Mail:
        inboxes = ((part, self._read(mail, str(part))) for part in range(self.parts))
        return self.write(letter for part, inbox in inboxes if inbox for letter in stage(part, inbox))

    def collect(self, mail: Mail) -> Inbox:
        return self._read([mail], "*")

    def discard(self, *mail: Mail) -> None:
        for each in mail:
            shutil.rmtree(str(each.written))

    def _read(self, mail: Iterable[Mail], part: str) -> Inbox:
        found: dict[str, list[pl.DataFrame]] = {}
        for written, kinds in mail:
            for kind in kinds:
                for file in sorted(Path(str(written)).glob(f"{part}/{kind}.*")):
                    found.setdefault(kind, []).append(pl.read_ipc(file.read_bytes()))
        return {kind: pl.concat(frames) for kind, frames in found.items()}
