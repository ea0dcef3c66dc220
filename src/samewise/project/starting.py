"""The ways to get a project: from tables, from a saved folder, from made-up people, or from uploads."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Unpack, cast

import polars as pl

from samewise.errors import SamewiseError, naming
from samewise.evaluation.synthetic.people import make_people
from samewise.fields.id_column import id_is_evidence, is_named_like_an_id
from samewise.fields.infer import NOT_ASKED_FOR, infer_schema
from samewise.pipeline.prepare import Progress
from samewise.pipeline.results.frames import SIDES
from samewise.pipeline.results.summary import SourceOutline, outline
from samewise.pipeline.settings import Choices, Settings
from samewise.project.folder.destination import Destination
from samewise.project.folder.transaction import changing
from samewise.project.project import Project
from samewise.project.state import ProjectState, silent
from samewise.tables.columns import unknown_name
from samewise.tables.inputs import ReadOptions, name_tables, path_of, read_inputs
from samewise.tables.places import Origin, local_folder, place_of
from samewise.tables.source import Source, tell, with_id

if TYPE_CHECKING:
    from samewise.explain.descriptions.description import Description
    from samewise.explain.descriptions.partitions import Level

ENGINES = ("local", "spark")
COMPILING_ROWS = 200  # enough to reach every stage
# Named so that a user's own project is never taken for an earlier demo.
PEOPLE = "demo_people.csv"
TRUTH = "demo_truth.csv"
PLACES = ("first", "second")  # folders that tell apart two files of one name
NOT_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"|?*]')  # on one platform or another

Folder = str | os.PathLike[str]
Upload = tuple[str, BinaryIO]  # a file's name, and its content
Column = tuple[int, str]  # a source's place, and a column's name


class Options(ReadOptions, Choices, total=False):
    """The keyword arguments of `dedupe` and `link`."""

    engine: str | None
    master: str | None
    replace: bool | None
    samples: Folder | None


def dedupe(
    *tables: object,
    folder: Folder | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Project:
    """Find the duplicates within and across tables: paths, or pandas, polars or Arrow tables.

    Several tables may also come as one list, or as a mapping from source name to table. Spark DataFrames are
    matched on Spark, and the result then has only `entities`, `pairs` and `folder`.
    """
    given, names = name_tables(tables[0] if len(tables) == 1 else tables)
    return _from_tables(given, names, False, folder, progress, options)


def link(
    left: object,
    right: object,
    *,
    folder: Folder | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Project:
    """Find which left rows are which right rows."""
    tables = [left, right]
    names = [None if place_of(table) else side for table, side in zip(tables, SIDES, strict=True)]
    return _from_tables(tables, names, True, folder, progress, options)


def open(folder: Folder, *, update: bool | Literal["manual"] = True) -> Project:
    """Open a saved project. Results that lag behind its answers are updated now.

    With `update=False` that waits until they are first used, and with "manual" until `project.update()`.
    """
    state = ProjectState.opening(Path(folder).expanduser())
    state.held = update == "manual"
    if update:
        state.current()
    return Project(state)


def _from_tables(
    tables: Sequence[object],
    names: Sequence[str | None],
    is_link: bool,
    folder: Folder | None,
    progress: Progress | None,
    options: Options,
) -> Project:
    choices: dict[str, Any] = dict(options)
    reading = cast(
        ReadOptions, {key: choices.pop(key) for key in ReadOptions.__annotations__ & choices.keys()}
    )
    may_lose_rows = bool(choices.pop("replace", None))
    engine, master, samples = (choices.pop(key, None) for key in ("engine", "master", "samples"))
    if _wants_spark(tables, engine, master=master, samples=samples):
        from samewise.project.spark import run_on_spark

        output, samples = (None if each is None else os.fspath(each) for each in (folder, samples))
        given = tables, names, is_link, reading, Settings.parse(choices), progress or silent
        return cast(Project, run_on_spark(*given, folder=output, samples=samples, master=master))
    place = None if folder is None else local_folder(folder)
    if folder is not None and place is None:
        raise SamewiseError("only Spark can write to a folder at such a URL; give a path, or --engine spark")
    state = ProjectState(place)
    state.match(
        lambda: read_inputs(tables, names, reading),
        [path_of(table) for table in tables],
        is_link,
        Settings.parse(choices),
        progress or silent,
        may_lose_rows,
    )
    return Project(state)


def _wants_spark(tables: Sequence[object], engine: str | None, **for_spark: object) -> bool:
    if engine not in (None, *ENGINES):
        raise unknown_name("there is no engine", str(engine), ENGINES)
    wanted = engine == "spark" or any(hasattr(type(table), "sparkSession") for table in tables)
    if not wanted and (given := [option for option, value in for_spark.items() if value]):
        raise SamewiseError(f"--{given[0]} is for Spark; add --engine spark")
    if wanted and not find_spec("pyspark"):
        raise SamewiseError("Spark needs Java 17 and an extra: in Samewise's folder, pip install '.[spark]'")
    return wanted


def run_demo(folder: Path, rows: int, seed: int, progress: Progress) -> Project:
    """Dedupe made-up people. Their files are kept in the folder, to be looked at, edited and run again."""
    previous = Destination(folder, link=False).previous
    if previous and [source.name for source in previous.sources] != [Path(PEOPLE).stem]:
        raise SamewiseError(f"{folder} holds a project of yours; give the demo another folder")
    progress("Making up people")
    people = make_people(rows, seed=seed)
    with changing(folder) as change:
        people.records.write_csv(change.staging / PEOPLE)
        people.truth.write_csv(change.staging / TRUTH)
    return dedupe(folder / PEOPLE, id="id", folder=folder, progress=progress, replace=True)


def compile_kernels(progress: Progress) -> None:
    """Fill the cache of compiled code, by putting small made-up tables through every kind of run."""
    people = make_people(COMPILING_ROWS).records
    titles = people.select("id", title=pl.concat_str(pl.exclude("id"), separator=" ", ignore_nulls=True))
    half, (one, other, third) = COMPILING_ROWS // 2, people["id"][[0, -1, -2]]
    for rows, kinds in ((people, {}), (titles, {"title": "title"})):
        options: Options = {"id": "id", "kinds": kinds}
        for project in (
            dedupe(rows, progress=progress, **options),
            link(rows.head(half), rows.tail(-half), progress=progress, **options),
        ):
            project.import_labels([(one, other, "no"), (one, third, "yes")])
            project.lookup(rows.drop("id").row(0, named=True))
            project.explain(one, other)


def describe(
    table: object,
    by: str | None = None,
    *,
    coverage: float = 1.0,
    degree: "Level" = "low",
    diversity: "Level" = "low",
    top: int = 1,
    strict: bool = False,
    columns: Sequence[str] | None = None,
    entities: Sequence[object] | None = None,
    **reading: Unpack[ReadOptions],
) -> "list[Description]":
    """As `Project.describe`, for a path or table whose column `by` says which rows go together."""
    from samewise.explain.descriptions.partitions import Preferences
    from samewise.explain.descriptions.subjects import Subject

    preferences = Preferences(coverage, degree, diversity, top, strict)
    (source,) = read_inputs(*name_tables([table]), reading)
    tell(source.notes)
    return Subject.of_table(source).describe(preferences, by, columns, entities)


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
        schema = infer_schema(frames, link=len(frames) > 1)
        self.outline, self.matching = outline(sources, schema), schema.matching()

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


def matched_on(sources: Sequence[SourceOutline]) -> set[str]:
    """Return the columns that the setting `on` confines the matching to, or none if it is not set."""
    columns = [column for source in sources for column in source.columns]
    is_set = any(column.why_not == NOT_ASKED_FOR for column in columns)
    return {column.name for column in columns if column.kind and is_set}


@dataclass
class Corrections:
    """How a person wants the columns treated, to be set against how the outline treats them."""

    sources: Sequence[SourceOutline]
    ids: Sequence[str | None]
    kinds: dict[Column, str] = field(default_factory=dict)  # empty for a column that is not to be compared
    pairs: set[tuple[str, str]] = field(default_factory=set)  # a first table's column, and a second's
    on: set[str] = field(default_factory=set)  # if there are any, only these and their partners are compared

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
        compared |= self.on - matched_on(self.sources)
        ignore = [name for name in changed if name not in compared]
        groups = list(self._changed_groups(ignore)) if len(self.sources) == len(PLACES) else []
        use = [name for name in changed if name in compared]
        use += [name for group in groups for at, name in group if not self.kinds[at, name]]
        pairings = [
            {each.name: [name for side, name in group if side == at] for at, each in enumerate(self.sources)}
            for group in groups
        ]
        choices = Choices(kinds=kinds, ignore=ignore, use=use, pairings=pairings)
        on = {*self.on, *kinds} if self.on else set()  # or else a corrected kind would have no effect
        on = on.union(*(pair for pair in self.pairs if on.intersection(pair))).difference(ignore)
        if on != matched_on(self.sources):
            choices["on"] = sorted(on) or False
        return choices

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
