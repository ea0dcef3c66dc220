"""Starting a project, or opening one."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, cast

import polars as pl

from samewise.errors import SamewiseError
from samewise.evaluation.synthetic.people import make_people
from samewise.pipeline.prepare import Progress
from samewise.pipeline.results.frames import SIDES
from samewise.pipeline.settings import Choices, Settings
from samewise.project.folder.destination import Destination
from samewise.project.folder.transaction import changing
from samewise.project.project import Project
from samewise.project.state import ProjectState, silent
from samewise.tables.columns import unknown_name
from samewise.tables.inputs import ReadOptions, name_tables, path_of, read_inputs
from samewise.tables.places import local_folder, place_of
from samewise.tables.source import tell

if TYPE_CHECKING:
    from samewise.explain.descriptions.description import Description
    from samewise.explain.descriptions.partitions import Level

ENGINES = ("local", "spark")
COMPILING_ROWS = 200  # enough to reach every stage
Folder = str | os.PathLike[str]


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
    replace = bool(choices.pop("replace", None))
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
        replace,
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


# Named so that a user's own project is never taken for an earlier demo.
PEOPLE = "demo_people.csv"
TRUTH = "demo_truth.csv"


def run_demo(folder: Path, rows: int, seed: int, progress: Progress) -> Project:
    """The generated files are kept in the folder, to be looked at, edited and run again."""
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
