"""Save a run in its folder, which is checked before the work starts so that no refusal comes after it."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from operator import attrgetter
from pathlib import Path

import polars as pl
from msgspec import structs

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
from samewise.tables.disk import LOCK, MANIFEST, SETTINGS, STATE_PREFIX, Content, DamagedError, Part

CONCURRENT_WRITES = 3  # lets formatting one file overlap with the disk's work on others
MOST_PATCHES = 12  # they are then joined into one; more would slow the opening of a project
BYTES_A_VALUE = 8  # in a CSV file, besides any text; a rough guess, by which space is reserved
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
        self, run: Run, settings: Settings | None, base: SavedRun | None = None, outputs_later: bool = False
    ) -> tuple[SavedRun, list[str]]:
        """Save the run, and return it as saved with any notes for the user.

        With a `base`, only what differs from that run is written. Without `settings`, the results are the
        base's, so settings.toml and the CSV files are left alone. With `outputs_later` they are left alone
        too, but the CSV files are then behind until `write_outputs`.
        """
        with changing(self.folder) as change:
            previous, state = Manifest.read(self.folder), _next_state(self.folder)
            if not (
                base and base.manifest.has_the_run_of(previous) and base.manifest.samewise_format == FORMAT
            ):
                base = None
            (change.staging / state).mkdir()
            inferred, entities_csv = (previous.inferred, previous.entities_csv) if previous else ("", None)
            if base and outputs_later:
                settings = entities_csv = None
            notes: list[str] = []
            with ThreadPoolExecutor(CONCURRENT_WRITES) as pool:
                tables = [
                    pool.submit(_write_csv, run, change.staging, name) for name in self.outputs if settings
                ]
                contents = dict(contents_of(run))
                files = pool.map(
                    partial(_store, change.staging, state, base, run), contents, contents.values()
                )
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

    def _stage_settings(self, run: Run, settings: Settings, staging: Path, notes: list[str]) -> str | None:
        """Write settings.toml and return its [inferred] part, unless the user has edited it meanwhile."""
        if self.settings_file.changed_on_disk(self.folder):
            notes.append(f"{SETTINGS} changed during the run and was left alone; run again to apply it")
            return None
        inferred = inferred_text(summarise(run), settings)
        file, has_edits = self.settings_file, self.settings_file.edits != Settings()
        if (
            not has_edits
            and (inferred, settings) == (file.last_inferred, file.user)
            and inferred in file.text
        ):
            return inferred
        (staging / SETTINGS).write_text(file.rewritten(inferred, settings), encoding="utf-8")
        if has_edits:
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


def write_outputs(saved: SavedRun, run: Run) -> None:
    """Write the CSV files of a run that was saved without them. Hold the folder's lock."""
    with changing(saved.folder) as change, ThreadPoolExecutor(CONCURRENT_WRITES) as pool:
        entities_csv, *_ = pool.map(partial(_write_csv, run, change.staging), saved.manifest.outputs)
        structs.replace(saved.manifest, entities_csv=entities_csv).write(change.staging)


def _write_csv(run: Run, staging: Path, name: str) -> Part:
    table = LINK_OUTPUTS[name](run)
    about = int(table.estimated_size()) + BYTES_A_VALUE * table.height * table.width
    disk.write_to(staging / name, table.write_csv, about)
    return disk.part_of(staging, name)


def _store(
    staging: Path, state: str, base: SavedRun | None, run: Run, name: str, content: Content
) -> list[Part]:
    """Write one file, a patch for it or nothing at all, and return the parts that it now has."""
    kept: list[Part] = []
    only_grown = name.startswith(("rows-", "row-ids-")) and not run.metadata.rows_changed
    if (
        base
        and name in base.contents
        and (patch := disk.patch_between(base.contents[name], content, only_grown)) is not None
    ):
        parts = base.manifest.files[name]
        if not len(patch):
            return parts
        with suppress(DamagedError):  # the file is then written whole
            kept, content = _with_patch(base.folder, parts, patch) or (kept, content)
    part = disk.store(content, staging, f"{state}/{name}")
    if not name.startswith(CACHE):  # a cache that a power cut has spoiled fails its checksum, and is rebuilt
        disk.flush(staging / part.path)
    return [*kept, part]


def _with_patch(folder: Path, parts: list[Part], patch: Content) -> tuple[list[Part], Content] | None:
    """Return the parts to keep and the patch to write after them, or None if the file is better rewritten."""
    whole, *patches = (part.size for part in parts)
    if sum(patches) > disk.MOST_PATCHED * whole:
        return None
    if len(patches) < MOST_PATCHES:
        return parts, patch
    kept = 2 if 2 * patches[0] > sum(patches) else 1  # a large first patch is not copied time and again
    return parts[:kept], disk.joined_patches(folder, parts[kept:], patch)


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
