"""Uploaded files, read but not yet matched, and a person's corrections to what their columns seem to hold."""

import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from samewise.errors import SamewiseError, naming
from samewise.fields.id_column import id_is_evidence, is_named_like_an_id
from samewise.fields.infer import infer_schema
from samewise.pipeline.prepare import Progress
from samewise.pipeline.results.summary import SourceOutline, outline
from samewise.pipeline.settings import Choices, Settings
from samewise.project.folder.destination import Destination
from samewise.project.state import ProjectState
from samewise.tables.inputs import ReadOptions, read_inputs
from samewise.tables.places import Origin
from samewise.tables.source import Source, with_id

PLACES = ("first", "second")  # folders that tell apart two files of one name
NOT_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"|?*]')  # on one platform or another

Upload = tuple[str, BinaryIO]  # a file's name, and its content
Column = tuple[int, str]  # a source's place, and a column's name


def holds_project(folder: Path) -> bool:
    """Whether the folder holds a project. One that holds anything else is refused."""
    return Destination(folder, link=False).previous is not None


class Draft:
    """Uploaded tables that wait for their first run, each with the id column that it seems to have."""

    def __init__(self, tables: Sequence[Source]) -> None:
        self.token = secrets.token_hex()  # tells this upload from every other
        self._tables = tables
        sources, self.id_problems = zip(*map(_with_likeliest_id, tables), strict=True)
        frames = {
            each.name: each.rows if id_is_evidence(each, sources) else each.evidence for each in sources
        }
        self.outline = outline(sources, infer_schema(frames))

    def with_ids(self, columns: Sequence[str | None]) -> list[Source]:
        """Return the tables with these id columns, or say why one cannot serve."""
        return [_with_id(table, column) for table, column in zip(self._tables, columns, strict=True)]

    def run(
        self, folder: Path, sources: Sequence[Source], link: bool, choices: Choices, progress: Progress
    ) -> None:
        """Match the sources, and save the result in the folder in place of any earlier one."""
        settings = Settings.parse(choices)
        ProjectState(folder).match(lambda: sources, [], link, settings, progress, afresh=True)


def run_newer_file(folder: Path, name: str, table: Source, is_sure: bool, progress: Progress) -> None:
    """Match again with the table as the named source. Unless `is_sure`, it must hold most of the old rows."""
    state = ProjectState.opening(folder)
    with state.writing():
        state.reload()
        sources, at = list(state.run.sources), state.run.source_named(name)
        sources[at] = replace(_with_id(table, sources[at].origin.id), name=sources[at].name)
        state.match(lambda: sources, [], state.run.link, Settings(), progress, replace=is_sure)


@dataclass
class Corrections:
    """How a person wants the columns treated, to be set against how the outline treats them."""

    sources: Sequence[SourceOutline]
    ids: Sequence[str | None]
    kinds: dict[Column, str] = field(default_factory=dict)  # empty for a column that is not to be compared
    pairs: set[tuple[str, str]] = field(default_factory=set)  # a first table's column, and a second's

    def choices(self) -> Choices:
        """Return settings for the differences alone, so that the rest is still inferred at every run."""
        kinds, changed = {}, []
        for at, source in enumerate(self.sources):
            for column in source.columns:
                kind = self.kinds[at, column.name]
                if kind and kind != column.kind:
                    kinds[column.name] = kind
                # Becoming the id, or ceasing to be it, must not alter whether a column is compared.
                swaps_id = (column.name == source.id) != (column.name == self.ids[at])
                if swaps_id or bool(kind) != bool(column.kind):
                    changed.append(column.name)
        compared = {name for (_, name), kind in self.kinds.items() if kind}
        ignore = [name for name in changed if name not in compared]
        groups = list(self._changed_groups(ignore)) if len(self.sources) == len(PLACES) else []
        use = [name for name in changed if name in compared]
        use += [name for group in groups for at, name in group if not self.kinds[at, name]]
        pairings = [
            {each.name: [name for side, name in group if side == at] for at, each in enumerate(self.sources)}
            for group in groups
        ]
        return Choices(kinds=kinds, ignore=ignore, use=use, pairings=pairings)

    def _changed_groups(self, ignored: Sequence[str]) -> Iterator[list[Column]]:
        """Yield each set of columns that are now compared with each other, if its pairs have changed."""
        before = {(column.name, other) for column in self.sources[0].columns for other in column.partners}
        touched = {column for pair in before ^ self.pairs for column in enumerate(pair)}
        group_of = {column: {column} for column in self.kinds if column[1] not in ignored}
        for left, right in self.pairs:
            if left not in ignored and right not in ignored:
                joined = group_of[0, left] | group_of[1, right]
                group_of |= dict.fromkeys(joined, joined)
        for column, group in group_of.items():
            if column == min(group) and group & touched:
                yield [each for each in self.kinds if each in group]


def _with_likeliest_id(table: Source) -> tuple[Source, list[str]]:
    """Take the first column that is named like an id and can be one. Say what is wrong with any before."""
    problems: list[str] = []
    for name in sorted(
        filter(is_named_like_an_id, table.rows.columns), key=lambda name: name.lower() != "id"
    ):
        try:
            return with_id(table, name), problems
        except SamewiseError as error:
            problems.append(f"{name} cannot be the id: {str(error).partition('; ')[0]}")
    return table, problems


def _with_id(table: Source, column: str | None) -> Source:
    with naming(table.name):
        return with_id(table, column)


def read_uploads(uploads: Sequence[Upload], options: ReadOptions) -> list[Source]:
    """Read one file or two. They are not kept, so the project's copy of the rows is the only one to erase."""
    if not 0 < len(uploads) <= len(PLACES):
        raise SamewiseError("choose one file, or two")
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
            tables = read_inputs(paths, [None] * len(paths), options)
        except SamewiseError as error:
            message = str(error)
            for path in paths:
                message = message.replace(str(path), path.name)
            raise SamewiseError(message) from None
    return [replace(table, origin=Origin()) for table in tables]
