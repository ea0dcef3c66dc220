"""The folder that a run will be saved in: checked before the work starts, written after it."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from operator import attrgetter
from pathlib import Path

import polars as pl

from samewise.errors import SamewiseError
from samewise.pipeline.results import frames
from samewise.pipeline.results.frames import joined, unmatched
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import summarise
from samewise.pipeline.settings import Settings
from samewise.project.folder.manifest import Manifest, SavedSource
from samewise.project.folder.settings_file import SettingsFile, inferred_text
from samewise.project.folder.state import state_writes
from samewise.project.folder.transaction import changing
from samewise.tables.disk import (
    LOCK,
    MANIFEST,
    SETTINGS,
    STATE_PREFIX,
    write_to,
)

Outputs = dict[str, Callable[[Run], pl.DataFrame]]
OUTPUTS: Outputs = {
    "entities.csv": frames.entities,
    "pairs.csv": frames.pairs,
    "changes.csv": attrgetter("changes"),
}
LINK_OUTPUTS: Outputs = OUTPUTS | {
    "joined.csv": joined,
    "unmatched_left.csv": partial(unmatched, side=0),
    "unmatched_right.csv": partial(unmatched, side=1),
}
CONCURRENT_WRITES = 3  # lets formatting one file overlap with the disk's work on others


class Destination:
    def __init__(self, folder: Path, link: bool, inputs: Iterable[Path | None] = ()) -> None:
        self.folder = folder
        self.outputs = LINK_OUTPUTS if link else OUTPUTS
        self.previous = Manifest.read(folder)
        self._check_is_ours()
        self._check_spares([path for path in inputs if path and path.exists()])
        self.settings_file = SettingsFile.read(folder, self.previous.inferred if self.previous else "")

    def save(self, run: Run, settings: Settings) -> tuple[str, list[str]]:
        """Returns the name of the new state, and notes for the user."""
        notes = []
        with changing(self.folder) as change:
            previous = Manifest.read(self.folder)
            state = change.staging / _next_state(self.folder)
            state.mkdir()
            with ThreadPoolExecutor(CONCURRENT_WRITES) as pool:
                writes = [pool.submit(self._write, run, change.staging / name) for name in self.outputs]
                writes += [pool.submit(write) for write in state_writes(run, state)]
                inferred = inferred_text(summarise(run), settings)
                text = self.settings_file.rewritten(inferred, settings)
                for write in writes:
                    write.result()

            if self.settings_file.changed_on_disk(self.folder):
                inferred = previous.inferred if previous else ""
                notes.append(f"{SETTINGS} changed during the run and was left alone; run again to apply it")
            else:
                (change.staging / SETTINGS).write_text(text, encoding="utf-8")
                if self.settings_file.edits != Settings():
                    notes.append(f"your edits to [inferred] in {SETTINGS} were applied and moved to [user]")
            self._manifest(run, state.name, inferred).write(change.staging)
            if previous:
                change.remove({previous.state, *previous.outputs} - {state.name, *self.outputs})
        return state.name, notes

    def _write(self, run: Run, path: Path) -> None:
        write_to(path, self.outputs[path.name](run).write_csv)

    def _manifest(self, run: Run, state: str, inferred: str) -> Manifest:
        return Manifest(
            link=run.link,
            sources=[SavedSource.of(source, self.folder) for source in run.sources],
            duplicate_free={name: bool(free) for name, free in run.resolution.duplicate_free.items()},
            state=state,
            arrays=list(run.resolution.matcher.to_arrays() if run.resolution.matcher else ()),
            outputs=list(self.outputs),
            inferred=inferred,
            basis=asdict(run.metadata),
            contradictions=[list(map(int, chain)) for chain in run.resolution.contradictions],
            overruling=list(map(int, run.resolution.overruling)),
        )

    def _check_is_ours(self) -> None:
        nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise SamewiseError(f"{nearest} is a file; the results need a folder, new or empty")
        if not os.access(nearest, os.W_OK):
            raise SamewiseError(f"cannot write to {nearest}: permission denied")
        is_marked = self.previous or (self.folder / LOCK).exists()
        if nearest == self.folder and not is_marked and any(self.folder.iterdir()):
            raise SamewiseError(f"{self.folder} is not empty and not a Samewise project; give a new folder")

    def _check_spares(self, inputs: list[Path]) -> None:
        ours = {MANIFEST, SETTINGS, *(self.previous.outputs if self.previous else ())}
        for name in sorted({*ours, *self.outputs}):
            path = self.folder / name
            if path.exists() and any(map(path.samefile, inputs)):
                raise SamewiseError(f"{path} is an input and would be overwritten; give another folder")
            if path.exists() and name not in ours:
                raise SamewiseError(f"{path} is not Samewise's and would be overwritten; move it")


def _next_state(folder: Path) -> str:
    numbers = (path.name.removeprefix(STATE_PREFIX) for path in folder.glob(f"{STATE_PREFIX}*"))
    return f"{STATE_PREFIX}{max((int(n) for n in numbers if n.isdecimal()), default=0) + 1}"
