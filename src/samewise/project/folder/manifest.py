"""project.json: the folder's format version, and what it holds."""

import json
import os
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from samewise.errors import SamewiseError
from samewise.project.folder.transaction import recover
from samewise.tables.disk import FORMAT_KEY, LOCK, MANIFEST, fingerprint
from samewise.tables.places import DatabaseTable, Origin, check_is_no_url
from samewise.tables.source import Source

FORMAT = 1
CHECKSUM_KEY = "checksum"
TABLE_KEYS = ("name", "server", "schema", "found")


@dataclass(frozen=True)
class SavedSource:
    name: str
    # Nearest first: from the folder, which holds if both are moved; then absolute, if only the folder is.
    paths: list[str]
    options: dict[str, Any]
    notes: list[str]
    table: dict[str, Any] | None = None  # in a database; its password is never saved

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
        return cls(source.name, paths, options, list(source.notes), table)

    def origin(self, folder: Path) -> Origin:
        origin = Origin(**self.options, table=DatabaseTable(**self.table) if self.table else None)
        places = [Path(os.path.normpath(folder.resolve() / path)) for path in self.paths]
        return replace(origin, path=next(filter(Path.exists, places), places[-1])) if places else origin


@dataclass(frozen=True)
class Manifest:
    link: bool
    sources: list[SavedSource]
    duplicate_free: dict[str, bool]
    state: str  # the subfolder with this run's rows and arrays
    arrays: list[str]  # the engine's names for its arrays, in the order that they are saved
    outputs: list[str]
    inferred: str  # that part of settings.toml as we wrote it, by which an edit is told
    basis: dict[str, Any] = field(default_factory=dict)
    contradictions: list[list[int]] = field(default_factory=list)
    overruling: list[int] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # in the state, with their fingerprints

    def write(self, folder: Path) -> None:
        """The state must be in the folder already."""
        files = {path.name: fingerprint(path) for path in sorted((folder / self.state).iterdir())}
        saved = asdict(replace(self, files=files))
        text = json.dumps({FORMAT_KEY: FORMAT} | saved | {CHECKSUM_KEY: _checksum(saved)}, indent=1)
        (folder / MANIFEST).write_text(text, encoding="utf-8")

    @classmethod
    def of_project(cls, folder: Path) -> "Manifest":
        if (manifest := cls.read(folder)) is None:
            problem = "is not a Samewise project" if folder.exists() else "does not exist"
            raise SamewiseError(f"{folder} {problem}; give the folder that dedupe or link wrote")
        return manifest

    @staticmethod
    def read(folder: Path) -> "Manifest | None":
        """None unless the folder holds a finished run."""
        check_is_no_url(folder)
        try:
            recover(folder)
            data = (folder / MANIFEST).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise SamewiseError(f"cannot read {folder}: {error.strerror}") from error
        if FORMAT_KEY.encode() not in data and not (folder / LOCK).exists():
            return None  # other programs have a project.json too
        return _parsed(data, folder)


@lru_cache(maxsize=8)  # every lookup reads it, to see whether another process has saved a run
def _parsed(data: bytes, folder: Path) -> Manifest:
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        saved = json.loads(data)
        if (version := saved.pop(FORMAT_KEY)) > FORMAT:
            raise SamewiseError(
                f"{folder} is in format {version}, and this Samewise reads format {FORMAT}; upgrade it"
            )
        if saved.pop(CHECKSUM_KEY) == _checksum(saved):
            return Manifest(**saved | {"sources": [SavedSource(**source) for source in saved["sources"]]})
    raise SamewiseError(
        f"{folder / MANIFEST} is damaged; restore it, or run dedupe or link into a new folder "
        "and copy answers.sqlite there"
    )


def _checksum(saved: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(saved, sort_keys=True).encode())
