"""Uploaded files, read but not yet matched, so that a person can check the columns first."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from samewise.errors import SamewiseError, naming
from samewise.fields.infer import infer_schema
from samewise.fields.schema import Overrides
from samewise.pipeline.prepare import Progress
from samewise.pipeline.results.outline import outline
from samewise.pipeline.settings import Choices, Settings
from samewise.project.folder.destination import Destination
from samewise.project.state import ProjectState
from samewise.tables.inputs import ReadOptions, read_inputs
from samewise.tables.places import Origin
from samewise.tables.source import Source, with_id

PLACES = ("first", "second")  # they tell apart two files of one name
NOT_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"|?*]')  # on one platform or another

Upload = tuple[str, BinaryIO]  # a file's name, and its content


def holds_project(folder: Path) -> bool:
    """False if one could be started there. A folder that can be neither is refused."""
    return Destination(folder, link=False).previous is not None


class Draft:
    """The files are not kept: the project's own copy of the rows is the only one to guard or erase."""

    def __init__(self, uploads: Sequence[Upload], options: ReadOptions) -> None:
        if not 0 < len(uploads) <= len(PLACES):
            raise SamewiseError("choose one file, or two")
        self._sources = _read(uploads, options)
        schema = infer_schema({source.name: source.evidence for source in self._sources}, Overrides())
        self.outline = outline(self._sources, schema)

    def run(
        self, folder: Path, link: bool, ids: Sequence[str | None], choices: Choices, progress: Progress
    ) -> None:
        """Save a first run in the folder. `ids` names each file's id column, if it has one."""

        def read() -> list[Source]:
            return [_with_id(source, column) for source, column in zip(self._sources, ids, strict=True)]

        ProjectState(folder).match(read, [], link and len(ids) > 1, Settings.parse(choices), progress)


def _with_id(source: Source, column: str | None) -> Source:
    with naming(source.name):
        return with_id(replace(source, origin=Origin()), column, instead="choose no id")


def _read(uploads: Sequence[Upload], options: ReadOptions) -> list[Source]:
    with TemporaryDirectory() as scratch:
        paths = []
        for place, (name, content) in zip(PLACES, uploads, strict=False):
            name = NOT_IN_A_NAME.sub("_", re.split(r"[/\\]", name)[-1]).strip(". ") or "table"
            paths.append(Path(scratch, place, name))
            try:
                paths[-1].parent.mkdir()
                with paths[-1].open("wb") as file:
                    shutil.copyfileobj(content, file)
            except OSError as error:
                raise SamewiseError(f"cannot take in {name}: {error.strerror}") from error
        try:
            return read_inputs(paths, [None] * len(paths), options)
        except SamewiseError as error:
            message = str(error)
            for path in paths:
                message = message.replace(str(path), path.name)
            raise SamewiseError(message) from None
