"""Save a run in its folder, which is checked before the work starts so that no refusal comes after it."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import attrgetter
from pathlib import Path

import polars as pl

from samewise.errors import SamewiseError
from samewise.model.named import MODEL_VERSION
from samewise.pipeline.results import frames
from samewise.pipeline.results.frames import joined, unmatched
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import summarise
from samewise.pipeline.settings import Settings
from samewise.project.folder.manifest import CACHE, FORMAT, Manifest, SavedRun, SavedSource, contents_of
from samewise.project.folder.settings_file import SettingsFile, inferred_text
from samewise.project.folder.transaction import changing
from samewise.tables import disk
from samewise.tables.disk import LOCK, MANIFEST, SETTINGS, STATE_PREFIX, Content, Part

CONCURRENT_WRITES = 3  # lets formatting one file overlap with the disk's work on others
MOST_PATCHES = 16  # a file is then written whole again; more would slow the opening of a project
ENTITIES = "entities.csv"

Outputs = dict[str, Callable[[Run], pl.DataFrame]]
OUTPUTS: Outputs = {
    ENTITIES: frames.entities,
    "pairs.csv": frames.pairs,
    "changes.csv": attrgetter("changes"),
}
LINK_OUTPUTS: Outputs = OUTPUTS | {
    "joined.csv": joined,
    "unmatched_left.csv": partial(unmatched, side=0),
    "unmatched_right.csv": partial(unmatched, side=1),
}


class Destination:
    """A folder that is ours to write, in which no output would overwrite an input or a file of the user's."""

    def __init__(self, folder: Path, link: bool, inputs: Iterable[Path | None] = ()) -> None:
        self.folder = folder
        self.outputs = LINK_OUTPUTS if link else OUTPUTS
        self.previous = Manifest.read(folder)
        self._check_is_ours()
        self._check_spares([path for path in inputs if path and path.exists()])
        self.settings_file = SettingsFile.read(folder, self.previous.inferred if self.previous else "")

    def save(
        self, run: Run, settings: Settings | None, base: SavedRun | None = None
    ) -> tuple[SavedRun, list[str]]:
        """Save the run, and return it as saved with any notes for the user.

        With a `base`, only what differs from that run is written. Without `settings`, the results are the
        base's, so settings.toml and the CSV files are left alone.
        """
        with changing(self.folder) as change:
            previous, state = Manifest.read(self.folder), _next_state(self.folder)
            if not (base and base.manifest == previous and previous.samewise_format == FORMAT):
                base = None
            (change.staging / state).mkdir()
            inferred, entities_csv = (previous.inferred, previous.entities_csv) if previous else ("", None)
            notes: list[str] = []
            with ThreadPoolExecutor(CONCURRENT_WRITES) as pool:
                tables = [
                    pool.submit(self._write_csv, run, change.staging, name)
                    for name in self.outputs
                    if settings
                ]
                contents = dict(contents_of(run))
                files = pool.map(partial(_store, change.staging, state, base), contents, contents.values())
                if settings:
                    inferred = self._stage_settings(run, settings, change.staging, notes) or inferred
                    entities_csv, *_ = [table.result() for table in tables]
            manifest = Manifest(
                link=run.link,
                sources=[SavedSource.of(source, self.folder) for source in run.sources],
                duplicate_free={name: bool(free) for name, free in run.resolution.duplicate_free.items()},
                contradictions=[tuple(map(int, chain)) for chain in run.resolution.contradictions],
                overruling=list(map(int, run.resolution.overruling)),
                metadata=run.metadata,
                state=state,
                files=dict(zip(contents, files, strict=True)),
                outputs=list(self.outputs),
                inferred=inferred,
                cache_version=MODEL_VERSION,
                entities_csv=entities_csv,
            )
            manifest.write(change.staging)
            if previous:
                change.remove(_obsolete(previous, manifest))
        return SavedRun(self.folder, manifest, contents), notes

    def _write_csv(self, run: Run, staging: Path, name: str) -> Part:
        disk.write_to(staging / name, self.outputs[name](run).write_csv)
        return disk.part_of(staging, name)

    def _stage_settings(self, run: Run, settings: Settings, staging: Path, notes: list[str]) -> str | None:
        """Write settings.toml and return its [inferred] part, unless the user has edited it meanwhile."""
        if self.settings_file.changed_on_disk(self.folder):
            notes.append(f"{SETTINGS} changed during the run and was left alone; run again to apply it")
            return None
        inferred = inferred_text(summarise(run), settings)
        (staging / SETTINGS).write_text(self.settings_file.rewritten(inferred, settings), encoding="utf-8")
        if self.settings_file.edits != Settings():
            notes.append(f"your edits to [inferred] in {SETTINGS} were applied and moved to [user]")
        return inferred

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


def _store(staging: Path, state: str, base: SavedRun | None, name: str, content: Content) -> list[Part]:
    """Write one file, a patch for it or nothing at all, and return the parts that it now has."""
    kept: list[Part] = []
    if (
        base
        and name in base.contents
        and (patch := disk.patch_between(base.contents[name], content)) is not None
    ):
        parts = base.manifest.files[name]
        if not len(patch):
            return parts
        if (
            len(parts) <= MOST_PATCHES
            and sum(each.size for each in parts[1:]) <= disk.MOST_PATCHED * parts[0].size
        ):
            kept, content = parts, patch
    part = disk.store(content, staging, f"{state}/{name}")
    if not name.startswith(CACHE):  # a cache that a power cut has spoiled fails its checksum, and is rebuilt
        disk.flush(staging / part.path)
    return [*kept, part]


def _obsolete(previous: Manifest, manifest: Manifest) -> set[str]:
    """Return the outputs, stored files and whole subfolders that only the previous manifest needs."""
    before, now = (
        {part.path for parts in each.files.values() for part in parts} for each in (previous, manifest)
    )
    in_use = {manifest.state, *(path.partition("/")[0] for path in now)}
    gone = {path if (state := path.partition("/")[0]) in in_use else state for path in before - now}
    return gone | ({previous.state, *previous.outputs} - in_use - set(manifest.outputs))


def _next_state(folder: Path) -> str:
    numbers = (path.name.removeprefix(STATE_PREFIX) for path in folder.glob(f"{STATE_PREFIX}*"))
    return f"{STATE_PREFIX}{max((int(n) for n in numbers if n.isdecimal()), default=0) + 1}"
