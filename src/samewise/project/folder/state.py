"""A run as Arrow files and plain arrays: quick to write, and nothing in them can run code."""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar
from zipfile import BadZipFile

import msgspec
import numpy as np
import polars as pl
from numpy.lib import format as npy
from numpy.typing import NDArray

from samewise.clustering.ids import Ids
from samewise.clustering.rules import DecisionPolicy
from samewise.errors import SamewiseError
from samewise.fields.schema import Schema
from samewise.pipeline.job import Examples, Resolution
from samewise.pipeline.results.run import Run, RunMetadata, Transfer
from samewise.project.folder.manifest import Manifest
from samewise.tables.disk import fingerprint, flush, write_to
from samewise.tables.source import Amendments, Source, ids_of

ALIGNMENT = 64  # as NumPy's own, which counts from the start of an array
MAPS = os.name != "nt"  # Windows cannot delete a mapped file, so a removed row would stay on the disk


def write_arrays(path: Path, arrays: Iterable[NDArray[Any]]) -> None:
    with path.open("wb") as file:
        for array in arrays:
            # Given a real file, numpy writes through C and does not notice a disk that fills at the end.
            npy.write_array(SimpleNamespace(write=file.write), np.asarray(array), (1, 0), allow_pickle=False)
            file.write(bytes(-file.tell() % ALIGNMENT))


def read_arrays(path: Path) -> list[NDArray[Any]]:
    # Copy-on-write, since a read-only array would make numba compile every kernel again.
    content = np.memmap(path, mode="c") if MAPS and path.stat().st_size else np.fromfile(path, np.uint8)
    arrays = []
    with path.open("rb") as file:
        while file.tell() < len(content):
            npy.read_magic(file)
            shape, is_fortran, kind = npy.read_array_header_1_0(file)
            flat = np.frombuffer(content, kind, math.prod(shape), file.tell())  # it refuses objects
            arrays.append(flat.reshape(shape, order="F" if is_fortran else "C"))
            file.seek(flat.nbytes + -flat.nbytes % ALIGNMENT, os.SEEK_CUR)
    return arrays


T = TypeVar("T")
Write = Callable[[Path], object]

RESULT_ARRAYS = ("entity", "confidence", "record", "candidates")
RESULTS, IDS, ENGINE, EXAMPLES = "results.arrays", "ids.arrays", "engine.arrays", "examples.npz"
PAIRS, CHANGES = "pairs.arrow", "changes.arrow"
AMENDMENTS, SCHEMA, RULING = "amendments.json", "schema.json", "ruling.json"
TAUGHT, TAUGHT_EXAMPLES = "taught.json", "taught.npz"


class DamagedError(SamewiseError):
    """A file of a saved run is missing, or is not as it was written."""


def state_writes(run: Run, state: Path) -> Iterator[Callable[[], None]]:
    """The writes that save a run, in any order or all at once.

    Flushing all of it would add a sixth to a large run. So only what cannot be made again is flushed:
    nothing of a first run, and never the engine's arrays.
    """

    def save(name: str, write: Write) -> None:
        write(state / name)
        if run.inherited is not None and name != ENGINE:
            flush(state / name)

    return (partial(save, name, write) for name, write in _files(run))


def _files(run: Run) -> Iterator[tuple[str, Write]]:
    resolution = run.resolution
    for n, source in enumerate(run.sources):
        yield f"rows-{n}.arrow", partial(_write_frame, source.rows)
        if source.origin.id is None:
            yield f"row-ids-{n}.arrow", partial(_write_frame, source.ids.to_frame())
    yield (
        ENGINE,
        partial(write_arrays, arrays=resolution.matcher.to_arrays().values() if resolution.matcher else []),
    )
    yield RESULTS, partial(write_arrays, arrays=[getattr(resolution, name) for name in RESULT_ARRAYS])
    yield IDS, partial(write_arrays, arrays=run.ids)
    yield PAIRS, partial(_write_frame, resolution.pairs)
    yield CHANGES, partial(_write_frame, run.changes)
    amendments = [(source.amendments.edited, sorted(source.amendments.removed)) for source in run.sources]
    yield AMENDMENTS, partial(_write_text, json.dumps(amendments))
    yield SCHEMA, partial(_write_text, run.schema.to_json())
    yield RULING, partial(_write_text, msgspec.json.encode(resolution.policy).decode())
    yield EXAMPLES, partial(_write_examples, resolution.examples)
    if taught := run.taught:
        about = vars(taught) | {"schema": taught.schema.to_json(), "examples": None}
        yield TAUGHT, partial(_write_text, json.dumps(about))
        yield TAUGHT_EXAMPLES, partial(_write_examples, taught.examples)


def load_run(folder: Path, manifest: Manifest) -> Run:
    """If only the engine's arrays are damaged, it comes without them: another run makes them again."""
    load = partial(_load, folder, manifest)
    resolution = Resolution(
        pairs=load(PAIRS, _read_frame),
        duplicate_free=manifest.duplicate_free,
        examples=load(EXAMPLES, _read_examples),
        contradictions=[tuple(chain) for chain in manifest.contradictions],
        overruling=manifest.overruling,
        policy=msgspec.json.decode(load(RULING, _read_text), type=DecisionPolicy),
        matcher=None,
        **dict(zip(RESULT_ARRAYS, load(RESULTS, read_arrays), strict=True)),
    )
    return Run(
        load_sources(folder, manifest),
        manifest.link,
        Schema.from_json(load(SCHEMA, _read_text)),
        resolution,
        RunMetadata(**manifest.basis),
        load_taught(folder, manifest),
        Ids(*load(IDS, read_arrays)),
        load(CHANGES, _read_frame),
    )


def load_engine(folder: Path, manifest: Manifest) -> dict[str, NDArray[Any]]:
    with suppress(DamagedError):
        return dict(zip(manifest.arrays, _load(folder, manifest, ENGINE, read_arrays), strict=True))
    return {}


def load_sources(folder: Path, manifest: Manifest) -> tuple[Source, ...]:
    load, sources = partial(_load, folder, manifest), []
    amendments = json.loads(load(AMENDMENTS, _read_text))
    for n, (saved, (edited, removed)) in enumerate(zip(manifest.sources, amendments, strict=True)):
        origin, rows = saved.origin(folder), load(f"rows-{n}.arrow", _read_frame)
        ids = ids_of(rows, origin.id) if origin.id else load(f"row-ids-{n}.arrow", _read_frame).to_series()
        amended = Amendments(edited, frozenset(removed))
        sources.append(Source(saved.name, origin, rows, ids, tuple(saved.notes), amended))
    return tuple(sources)


def load_taught(folder: Path, manifest: Manifest) -> Transfer | None:
    if TAUGHT not in manifest.files:
        return None
    about = json.loads(_load(folder, manifest, TAUGHT, _read_text))
    examples = _load(folder, manifest, TAUGHT_EXAMPLES, _read_examples)
    return Transfer(**about | {"schema": Schema.from_json(about["schema"]), "examples": examples})


def _load(folder: Path, manifest: Manifest, name: str, read: Callable[[Path], T]) -> T:
    path = folder / manifest.state / name
    try:
        if fingerprint(path) == manifest.files.get(name):
            return read(path)
    except (FileNotFoundError, ValueError, BadZipFile, pl.exceptions.PolarsError):
        pass
    except OSError as error:
        raise SamewiseError(f"cannot read {path}: {error.strerror or error}") from error
    raise DamagedError(
        f"{path} is missing or damaged; restore it, or run dedupe or link into {folder} again, "
        "which keeps the answers and settings"
    )


def _write_text(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8")


def _read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _write_frame(frame: pl.DataFrame, path: Path) -> None:
    write_to(path, frame.write_ipc)


def _read_frame(path: Path) -> pl.DataFrame:
    with path.open("rb") as file:
        return pl.read_ipc(file)


def _write_examples(examples: Examples | None, path: Path) -> None:
    np.savez(path, allow_pickle=False, **examples._asdict() if examples else {})


def _read_examples(path: Path) -> Examples | None:
    with np.load(path, allow_pickle=False) as saved:
        return Examples(**saved) if saved else None
