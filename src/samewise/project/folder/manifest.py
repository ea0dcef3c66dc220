"""The folder's format: what project.json says, what the files that it lists hold, and how a run is read back.

A folder has two parts. What cannot be made again (rows, results, entity ids, amendments) is refused if it is
damaged. The cache belongs to one MODEL_VERSION, and is simply not used if it is stale or damaged.
The attribute and column names in this module are the format, so changing one needs a new FORMAT.
"""

import io
import json
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct, structs
from numpy.lib import format as npy
from numpy.typing import NDArray

from samewise.clustering.ids import GONE, Ids
from samewise.clustering.policy import DecisionPolicy
from samewise.errors import SamewiseError
from samewise.fields.schema import Schema
from samewise.model.named import MODEL_VERSION
from samewise.pipeline.job import Examples
from samewise.pipeline.prepare import RunConfig
from samewise.pipeline.results.run import DATED_CHANGES, LentPair, Resolution, Run, RunMetadata, Transfer
from samewise.project.folder.settings_file import SettingsFile
from samewise.project.folder.transaction import recover
from samewise.tables import disk
from samewise.tables.columns import renamed
from samewise.tables.disk import FORMAT_KEY, LOCK, MANIFEST, Arrays, Content, DamagedError, Part
from samewise.tables.places import DatabaseTable, Origin, check_is_no_url
from samewise.tables.source import Amendments, Source, ids_of

if TYPE_CHECKING:
    from samewise.pipeline.matcher import Matcher

FORMAT = 2
CHECKSUM_KEY = "checksum"
TABLE_KEYS = ("name", "server", "schema", "found")  # of a table in a database; its password is never saved
CACHE = "cache-"  # begins the name of every file of the cache
MATCHER, EXAMPLES, TAUGHT_EXAMPLES = (f"{CACHE}{name}" for name in ("matcher", "examples", "taught"))
OWN_FILE_BYTES = 2**18  # a larger array of the matcher has a file of its own, which can be patched
RETIRED = ("id", "anchor", "is_own")
FORMAT_1_CHECKED_BYTES = 32_768  # at each end of a file
FORMAT_1_ALIGNMENT = 64
FORMAT_1_SETTINGS = """
    ignore use kinds pairings duplicate_free model pair_budget memory_limit blocking learner taught_by
    precision recall review_budget error_budget match_from review_from never_merge always_merge
"""

# What takes the place of a damaged file when a new run is made, and what that costs the user.
STAND_INS: dict[str, tuple[Any, str]] = {
    "amendments": (b"{}", "what add and remove did"),
    "retired-ids": (pl.DataFrame(schema=dict.fromkeys(RETIRED, pl.Int64)), "the retired ids"),
    "departed": (None, "the ids of rows that had left the input"),
    "changes": (pl.DataFrame(schema=DATED_CHANGES), "the list of changes"),
    "first-seen": (None, "the answers about respelled rows"),
    "types": (None, ""),
    "schema": (b'{"fields": []}', ""),
}

T = TypeVar("T")


class SavedSource(Struct, frozen=True):
    name: str
    # Nearest first: from the folder, which holds if both are moved; then absolute, if only the folder is.
    paths: list[str]
    options: dict[str, str | int | None]  # how the file is read
    notes: list[str]
    table: dict[str, str] | None = None  # in a database
    columns: list[str] = []

    @classmethod
    def of(cls, source: Source, folder: Path) -> Self:
        options = dict(vars(source.origin))
        if table := options.pop("table"):
            table = {key: getattr(table, key) for key in TABLE_KEYS}
        paths = []
        if path := options.pop("path"):
            path = path.parent.resolve() / path.name  # a link such as latest.csv is followed at each run
            with suppress(ValueError):  # on Windows, there is no way from one drive to another
                paths.append(Path(os.path.relpath(path, folder.resolve())).as_posix())
            paths.append(str(path))
        return cls(source.name, paths, options, list(source.notes), table, source.rows.columns)

    def origin(self, folder: Path) -> Origin:
        options: Any = self.options
        origin = Origin(**options, table=DatabaseTable(**cast(Any, self.table)) if self.table else None)
        places = [Path(os.path.normpath(folder.resolve() / path)) for path in self.paths]
        return replace(origin, path=next(filter(Path.exists, places), places[-1])) if places else origin


class SavedTransfer(Struct, frozen=True):
    origin: str
    sources: list[str]
    schema: Schema
    model: str
    learner: str
    pairs: tuple[LentPair, ...] | None = None


class Manifest(Struct, frozen=True):
    """project.json."""

    link: bool
    sources: list[SavedSource]
    duplicate_free: dict[str, bool]
    contradictions: list[tuple[int, ...]]
    overruling: list[int]
    metadata: RunMetadata
    state: str  # the subfolder that the last save wrote
    files: dict[str, list[Part]]  # by name: a base file, and then its patches
    outputs: list[str]  # the CSV files
    inferred: str  # that part of settings.toml as we wrote it, by which an edit is noticed
    cache_version: int = 0
    # It repeats the rows and their entity ids, so it can rescue them. None while the CSV files are behind.
    entities_csv: Part | None = None
    samewise_format: int = FORMAT

    @property
    def outputs_are_behind(self) -> bool:
        return self.entities_csv is None and self.samewise_format == FORMAT

    def has_the_run_of(self, other: "Manifest | None") -> bool:
        """Return whether the two differ at most in that the CSV files have caught up."""
        return other is not None and self == structs.replace(other, entities_csv=self.entities_csv)

    def write(self, folder: Path) -> None:
        saved = _builtins(self)
        saved = {FORMAT_KEY: FORMAT} | saved | {CHECKSUM_KEY: _checksum(saved)}
        # One key a line, since `json.dumps` is far slower with `indent`.
        lines = ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in saved.items())
        (folder / MANIFEST).write_text(f"{{\n{lines}\n}}", encoding="utf-8")

    @classmethod
    def of_project(cls, folder: Path) -> "Manifest":
        if (manifest := cls.read(folder)) is None:
            problem = "is not a Samewise project" if folder.exists() else "does not exist"
            raise SamewiseError(f"{folder} {problem}; give the folder that dedupe or link wrote")
        return manifest

    @staticmethod
    def read(folder: Path) -> "Manifest | None":
        """Return None unless the folder holds a finished run."""
        check_is_no_url(folder)
        recover(folder)
        data = disk.read_stored(folder / MANIFEST)
        if data is None or (FORMAT_KEY.encode() not in data and not (folder / LOCK).exists()):
            return None  # other programs have a project.json too
        return _parsed(data, folder)


@lru_cache(maxsize=8)  # every lookup reads the manifest, to see whether another process has saved a run
def _parsed(data: bytes, folder: Path) -> Manifest:
    with suppress(ValueError, TypeError, KeyError, AttributeError, msgspec.ValidationError):
        saved = json.loads(data)
        if (version := saved[FORMAT_KEY]) > FORMAT:
            raise SamewiseError(
                f"{folder} is in format {version}, and this Samewise reads format {FORMAT}; upgrade it"
            )
        if saved.pop(CHECKSUM_KEY) == _checksum(saved):
            return msgspec.convert(saved if version == FORMAT else _manifest_of_format_1(saved), Manifest)
    raise SamewiseError(
        f"{folder / MANIFEST} is damaged; restore it, or run dedupe or link into a new folder "
        "and copy answers.sqlite there"
    )


def _checksum(saved: dict[str, Any]) -> int:
    rest = {key: value for key, value in saved.items() if key != FORMAT_KEY}
    return zlib.crc32(json.dumps(rest, sort_keys=True).encode())


def _builtins(value: object) -> Any:
    return msgspec.to_builtins(value, enc_hook=lambda number: number.item())


def _json(value: object) -> bytes:
    """Encode with the standard library, which also takes the lone surrogates that a file's name may hold."""
    return json.dumps(_builtins(value)).encode()


def contents_of(run: Run) -> Iterator[tuple[str, Content]]:
    """Yield the name and the content of each file that a run is saved in. `SavedRun` is the way back."""
    resolution = run.resolution
    for n, source in enumerate(run.sources):
        yield f"rows-{n}", source.rows
        if source.origin.id is None:
            yield f"row-ids-{n}", source.ids.to_frame()
        if source.dtypes:
            yield f"types-{n}", pl.DataFrame(schema=dict(source.dtypes))
        if source.first_seen is not None:
            yield f"first-seen-{n}", source.first_seen
        yield f"amendments-{n}", _json(source.amendments)
    yield "entity-ids", pl.DataFrame({"id": run.entity_ids})
    yield (
        "retired-ids",
        pl.DataFrame([run.ids.retired, run.ids.anchor, run.ids.is_own], RETIRED, orient="col"),
    )
    yield "changes", run.changes
    if run.departed.height:
        yield "departed", run.departed
    yield (
        "entities",
        pl.DataFrame(
            {"entity": resolution.entity, "confidence": resolution.confidence, "record": resolution.record}
        ),
    )
    yield "pairs", resolution.pairs
    yield "candidates", pl.DataFrame(dict(zip(("left", "right"), resolution.candidates.T, strict=True)))
    yield "schema", _json(run.schema)
    yield "policy", _json(resolution.policy)
    if taught := run.taught:
        yield "taught", _json(msgspec.convert(taught, SavedTransfer, from_attributes=True))
    for name, examples in ((EXAMPLES, resolution.examples), (TAUGHT_EXAMPLES, taught and taught.examples)):
        if examples:
            yield name, examples._asdict()
    if resolution.matcher:
        arrays = resolution.matcher.to_arrays()
        large = [name for name, array in arrays.items() if array.nbytes > OWN_FILE_BYTES]
        yield MATCHER, {name: array for name, array in arrays.items() if name not in large}
        yield from ((f"{MATCHER}.{name}", {name: arrays[name]}) for name in large)


class SavedRun:
    """The run that a folder holds. It remembers what it has read, so that the next save can patch that."""

    def __init__(self, folder: Path, manifest: Manifest, contents: dict[str, Content] | None = None) -> None:
        self.folder, self.manifest, self.contents = folder, manifest, contents or {}
        self.matcher: Matcher | None = None  # once it has been read from the cache

    @staticmethod
    def of_project(folder: Path) -> "SavedRun":
        manifest = Manifest.of_project(folder)
        return (SavedRun if manifest.samewise_format == FORMAT else _Format1Run)(folder, manifest)

    def run(self) -> Run:
        """Read everything but the matcher."""
        manifest, by_row = self.manifest, self._frame("entities")
        resolution = Resolution(
            entity=by_row["entity"].to_numpy(writable=True),
            confidence=by_row["confidence"].to_numpy(writable=True),
            pairs=self._frame("pairs").rechunk(),
            record=by_row["record"].to_numpy(writable=True),
            candidates=self._frame("candidates").to_numpy(order="c", writable=True),
            duplicate_free=manifest.duplicate_free,
            examples=self._examples(EXAMPLES),
            contradictions=manifest.contradictions,
            overruling=manifest.overruling,
            policy=self._decoded("policy", DecisionPolicy),
        )
        return self._run_of(self._sources(), resolution, self._taught())

    def matcher_arrays(self) -> Arrays | None:
        """Return None if the cache is stale, damaged or absent."""
        names = [name for name in self.manifest.files if name.startswith((MATCHER, EXAMPLES))]
        if MATCHER in names and self.manifest.cache_version == MODEL_VERSION:
            with suppress(DamagedError):
                return {key: array for name in names for key, array in cast(Arrays, self._load(name)).items()}
        return None

    def salvaged(self) -> tuple[Run | None, list[str]]:
        """Return what a new run can inherit from a damaged one, and the things that are lost with it."""
        with suppress(DamagedError):
            self._rescue_from_entities_csv()
        damaged = [name for name in self._names() if not self._is_whole(name)]
        kinds = {name: name.rstrip("-0123456789") for name in damaged}
        self.contents |= {name: STAND_INS[kind][0] for name, kind in kinds.items() if kind in STAND_INS}
        lost = [STAND_INS[kind][1] for kind in kinds.values() if kind in STAND_INS]
        try:
            sources, entity_ids = self._sources(), self._frame("entity-ids").to_series().to_numpy()
        except DamagedError:
            return None, ["the entity ids", "what add and remove did"]
        entity = np.unique(entity_ids, return_inverse=True)[1].astype(np.int32)
        bare = Resolution(entity, np.empty(0, np.float32), pl.DataFrame(), entity, entity[:0], {})
        taught = self._taught() if self._is_whole("taught") else None
        return self._run_of(sources, bare, taught), list(filter(None, lost))

    def _run_of(self, sources: tuple[Source, ...], resolution: Resolution, taught: Transfer | None) -> Run:
        link, schema, metadata = self.manifest.link, self._decoded("schema", Schema), self.manifest.metadata
        run = Run(
            sources,
            link,
            schema,
            resolution,
            metadata,
            taught,
            self._ids(resolution.entity),
            self._frame("changes"),
        )
        return run if (departed := self._optional("departed")) is None else replace(run, departed=departed)

    def _rescue_from_entities_csv(self) -> None:
        if self.manifest.entities_csv:
            table = pl.read_csv(disk.verified(self.folder, self.manifest.entities_csv), infer_schema=False)
            entity_ids, _, names, row_ids, *values = table.get_columns()
            headers = dict.fromkeys(name for source in self.manifest.sources for name in source.columns)
            by_header = dict(zip(headers, values, strict=True))
            self.contents["entity-ids"] = entity_ids.cast(pl.Int64).to_frame("id")
            for n, source in enumerate(self.manifest.sources):
                rows = pl.DataFrame([by_header[name].filter(names == source.name) for name in source.columns])
                self.contents[f"rows-{n}"] = renamed(rows, source.columns)
                self.contents[f"row-ids-{n}"] = row_ids.filter(names == source.name).to_frame("id")

    def _sources(self) -> tuple[Source, ...]:
        sources = []
        for n, saved in enumerate(self.manifest.sources):
            origin, rows = saved.origin(self.folder), self._frame(f"rows-{n}")
            ids = ids_of(rows, origin.id) if origin.id else self._frame(f"row-ids-{n}").to_series()
            amendments, types = self._decoded(f"amendments-{n}", Amendments), self._optional(f"types-{n}")
            dtypes, first_seen = (
                {} if types is None else dict(types.schema),
                self._optional(f"first-seen-{n}"),
            )
            sources.append(
                Source(saved.name, origin, rows, ids, tuple(saved.notes), amendments, dtypes, first_seen)
            )
        return tuple(sources)

    def _ids(self, entity: NDArray[np.int32]) -> Ids:
        of_entity, retired = np.full(entity.max() + 1, GONE, np.int64), self._frame("retired-ids")
        of_entity[entity] = self._frame("entity-ids")["id"].to_numpy()
        return Ids(
            of_entity,
            retired["id"].to_numpy(),
            retired["anchor"].to_numpy(),
            retired["is_own"].to_numpy() != 0,
        )

    def _taught(self) -> Transfer | None:
        if "taught" not in self.manifest.files:
            return None
        saved, examples = self._decoded("taught", SavedTransfer), self._examples(TAUGHT_EXAMPLES)
        return Transfer(
            saved.origin, saved.sources, saved.schema, saved.model, saved.learner, saved.pairs, examples
        )

    def _examples(self, name: str) -> Examples | None:
        is_usable = self.manifest.cache_version == MODEL_VERSION and self._is_whole(name)
        return Examples(**cast(Arrays, self._load(name))) if is_usable else None

    def _frame(self, name: str) -> pl.DataFrame:
        return cast(pl.DataFrame, self._load(name))

    def _optional(self, name: str) -> pl.DataFrame | None:
        return self._frame(name) if name in self.manifest.files else None

    def _decoded(self, name: str, kind: type[T]) -> T:
        """Keys that the file lacks take their defaults, and keys that `kind` lacks are ignored."""
        return msgspec.convert(json.loads(cast(bytes, self._load(name))), kind, strict=False)

    def _is_whole(self, name: str) -> bool:
        with suppress(DamagedError, KeyError):
            self._load(name)
        return name in self.contents

    def _load(self, name: str) -> Content:
        if name not in self.contents:
            self.contents[name] = self._read(name)
        return self.contents[name]

    def _names(self) -> list[str]:
        """The files that cannot be made again."""
        return [name for name in self.manifest.files if not name.startswith(CACHE)]

    def _read(self, name: str) -> Content:
        return disk.load(self.folder, self.manifest.files[name])


def _manifest_of_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    files = {}
    for name, fingerprint in saved["files"].items():
        size, checksum = fingerprint.split(":")
        part = {"path": f"{saved['state']}/{name}", "size": int(size), "crc32": int(checksum, 16)}
        files["taught" if name == "taught.json" else name] = [part]
    return saved | {"files": files, "metadata": saved["basis"] | {"model_version": 1}}


class _Format1Run(SavedRun):
    """Reads the files of Samewise 0.1.0 as if they were today's. Its cache is never read."""

    def run(self) -> Run:
        """Format 1 hashed the settings in another way. If they are unchanged, the run gets today's hash."""
        run = super().run()
        with suppress(SamewiseError):  # a mistake in settings.toml is reported by whatever needs them
            settings = SettingsFile.read(self.folder, self.manifest.inferred).settings
            then = {name: getattr(settings, name) for name in FORMAT_1_SETTINGS.split()} | {
                "taken_back": None
            }
            if (
                blake2b(json.dumps(then, sort_keys=True).encode(), digest_size=12).hexdigest()
                == run.metadata.settings
            ):
                return replace(run, metadata=replace(run.metadata, settings=RunConfig(settings).digest))
        return run

    def _names(self) -> list[str]:
        return [
            "retired-ids",
            "changes",
            "schema",
            *(f"amendments-{n}" for n in range(len(self.manifest.sources))),
        ]

    def _read(self, name: str) -> Content:
        match name.rpartition("-"):
            case "amendments", _, number:
                return _json(Amendments(*json.loads(self._bytes("amendments.json"))[int(number)]))
            case "entity", _, "ids":
                return pl.DataFrame({"id": self._arrays("ids.arrays")[0][self._arrays("results.arrays")[0]]})
            case "retired", _, "ids":
                return pl.DataFrame(self._arrays("ids.arrays")[1:], RETIRED, orient="col")
            case _, _, "entities":
                by_row = self._arrays("results.arrays")[:3]
                return pl.DataFrame(by_row, ("entity", "confidence", "record"), orient="col")
            case _, _, "candidates":
                return pl.DataFrame(self._arrays("results.arrays")[3], ("left", "right"), orient="row")
            case _, _, "pairs":
                return pl.read_ipc(self._bytes("pairs.arrow")).rename({"bond": "join_score"})
            case _, _, "schema":
                return self._bytes("schema.json")
            case _, _, "policy":
                saved = json.loads(self._bytes("ruling.json"))
                return _json(saved | {"targets": saved.get("needs", {})})
            case _, _, "taught":
                saved = json.loads(self._bytes("taught"))
                return _json(saved | {"schema": json.loads(saved["schema"])})
        return pl.read_ipc(self._bytes(f"{name}.arrow"))

    def _arrays(self, name: str) -> Sequence[NDArray[Any]]:
        data, arrays = self._bytes(name), []
        file = io.BytesIO(data)
        while file.tell() < len(data):
            arrays.append(npy.read_array(file, allow_pickle=False))
            file.seek(-file.tell() % FORMAT_1_ALIGNMENT, os.SEEK_CUR)
        return arrays

    def _bytes(self, name: str) -> bytes:
        [part] = self.manifest.files[name]
        data = disk.read_stored(self.folder / part.path) or b""
        ends = data[:FORMAT_1_CHECKED_BYTES] + data[FORMAT_1_CHECKED_BYTES:][-FORMAT_1_CHECKED_BYTES:]
        if (len(data), zlib.crc32(ends)) != (part.size, part.crc32):
            raise disk.damaged(self.folder, part.path)
        return data
