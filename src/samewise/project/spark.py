"""A whole run on Spark: find the session and the folders, match, and leave two small projects to work on."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import polars as pl
from py4j.protocol import Py4JError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from samewise.errors import SamewiseError
from samewise.fields.infer import NUMBERS_THE_ROWS
from samewise.fields.schema import Schema
from samewise.learning.identity import places_of
from samewise.pipeline.partitioned.counting import hashed_answers
from samewise.pipeline.partitioned.plan import PartitionedJob, partitions_for
from samewise.pipeline.partitioned.run import Outcome, resolve_in_partitions
from samewise.pipeline.prepare import Progress, RunConfig, job_for, schema_for
from samewise.pipeline.results.run import Run
from samewise.pipeline.settings import REVOCABLE, Settings
from samewise.pipeline.spark import frames as result
from samewise.pipeline.spark.frames import SparkResult, SparkSource, by_id, send_batches
from samewise.pipeline.spark.shuffle import clear, shuffle_for, union_of
from samewise.project.folder.transaction import OWNER_ONLY_FOLDER
from samewise.project.state import ProjectState, silent
from samewise.tables.columns import distinct_names
from samewise.tables.inputs import ReadOptions, path_of, read_inputs
from samewise.tables.places import local_folder
from samewise.tables.source import Source

INFERRED_FROM = 100_000  # rows of each source; a table no larger gets the columns that one machine gives it
ROWS_WORTH_A_TASK = 20_000  # with fewer, a task takes longer to start than to run

DOUBTFUL, RANDOM = "doubtful", "random"  # the two projects
DOUBTFUL_PAIRS = 3_000  # more than anyone will answer
MOST_ROWS = 50_000  # of each source, in the entities of those pairs

PARTS, SCRATCH = "spark.samewise.parts", "spark.samewise.scratch"  # settings of the session
OWN_SESSION: dict[str, Any] = {
    "spark.ui.enabled": False,
    "spark.ui.showConsoleProgress": False,
    "spark.log.level": "ERROR",
    "spark.sql.session.timeZone": "UTC",  # so that the result does not depend on the driver's clock
}


def run_on_spark(
    tables: Sequence[object],
    names: Sequence[str | None],
    link: bool,
    reading: ReadOptions,
    settings: Settings,
    progress: Progress,
    *,
    folder: str | None,
    samples: str | None,
    master: str | None,
) -> SparkResult:
    """Match Spark DataFrames or Parquet paths. `folder` may be any URL that Spark can write to."""
    if unknown := [option for option, value in reading.items() if value and option != "id"]:
        raise SamewiseError(
            f"--{unknown[0].replace('_', '-')} is not for Spark, which takes DataFrames and Parquet"
        )
    local = local_folder(folder) if folder else None
    projects = local_folder(samples) if samples else local
    if samples and not projects:
        raise SamewiseError("--samples must be a folder on this machine, as it gets ordinary projects")
    for each in filter(None, (local, projects)):
        if each.exists() and (each.is_file() or any(each.iterdir())):
            raise SamewiseError(f"{each} is not empty; a run on Spark needs a new folder")
    progress("Reading")
    spark = _session(tables, master)
    output = _output(spark, folder) if folder else None
    for each in filter(None, (local, projects)):
        each.mkdir(OWNER_ONLY_FOLDER, parents=True, exist_ok=True)
    scratch = f"{_scratch(spark, output)}/samewise-{uuid4().hex}"
    try:
        sources = _sources(
            [_frame(spark, table) for table in tables], _names(tables, names), reading, scratch
        )
        entities, pairs = _match(scratch, sources, link, output, projects, settings, progress)
    except BaseException:
        with suppress(PySparkException, Py4JError):  # the first error is the one to report
            _remove(spark, scratch)
        raise
    if output:
        _remove(spark, scratch)
    return SparkResult(entities, pairs, local or folder, projects)


def _sources(
    frames: Sequence[DataFrame], names: Sequence[str], reading: ReadOptions, scratch: str
) -> list[SparkSource]:
    # One made-up row under each header serves to check the names and the id columns.
    headers = [pl.DataFrame(dict.fromkeys(distinct_names(frame.columns), "1")) for frame in frames]
    return [
        SparkSource.of(header.name, frame, header.origin.id, f"{scratch}/rows-{at}")
        for at, (frame, header) in enumerate(zip(frames, read_inputs(headers, names, reading), strict=True))
    ]


def _match(
    scratch: str,
    sources: Sequence[SparkSource],
    link: bool,
    output: str | None,
    projects: Path | None,
    settings: Settings,
    progress: Progress,
) -> tuple[DataFrame, DataFrame]:
    """Return the entities and the pairs. They are read from `output` or, if there is none, from `scratch`."""
    progress("Working out what the columns hold")
    spark, samples = sources[0].frame.sparkSession, [source.sample(INFERRED_FROM) for source in sources]
    config, schema, given = _prepare(sources, samples, link, settings)
    shuffle = shuffle_for(spark, scratch, _partitions(spark, sum(source.rows for source in sources), samples))
    progress("Cleaning values")
    rows = shuffle.write_frames(
        [
            (
                source.readable,
                partial(send_batches, given.job, schema, shuffle.partitions, at, source.columns),
            )
            for at, source in enumerate(sources)
        ]
    )
    outcome = resolve_in_partitions(shuffle, given, rows, progress)
    placed = result.placed_rows(shuffle, outcome.results)
    frames = {
        "entities": result.entities(placed, sources),
        "pairs": result.pairs(shuffle, outcome.results, sources),
    }
    if output:
        progress("Writing the results")
        for name, frame in frames.items():
            frame.write.parquet(f"{output}/{name}.parquet")
            frames[name] = spark.read.parquet(f"{output}/{name}.parquet")
    else:
        shuffle.clear_discarded()
    if projects:
        _leave_random(projects, sources, link, config, schema, outcome)
        _leave_doubtful(projects, sources, link, config, placed, frames["pairs"])
    return frames["entities"], frames["pairs"]


def _prepare(
    sources: Sequence[SparkSource], samples: Sequence[Source], link: bool, settings: Settings
) -> tuple[RunConfig, Schema, PartitionedJob]:
    """Infer the schema from the samples, and take over the learner and answers of any `taught_by`."""
    config, teacher = RunConfig(settings), None
    if settings.taught_by:
        teacher = ProjectState.opening(Path(settings.taught_by).expanduser())
        run, theirs = teacher.current(), teacher.settings
        inherited = replace(Settings(), **{name: getattr(theirs, name) for name in REVOCABLE})
        has_learned = run.taught or any(each.same is not None for each in teacher.label_store.standing())
        taught = teacher.lend(settings.taught_by) if has_learned else None
        config = RunConfig((inherited if taught else theirs).overruled_by(settings), taught)
    if any(source.rows > INFERRED_FROM for source in sources) and not config.taught:
        # A column that counts the rows shows as one only in rows that follow each other.
        heads = [source.local(source.frame.limit(INFERRED_FROM // 10)) for source in sources]
        aside = schema_for(heads, link, config, silent).set_aside.values()
        counters = [column for reasons in aside for column, why in reasons.items() if why == NUMBERS_THE_ROWS]
        config = replace(config, settings=config.settings.overruled_by(Settings(ignore=counters)))
    schema = schema_for(samples, link, config, silent)
    job = job_for([sample.with_rows(np.arange(0)) for sample in samples], link, config, schema)
    if not teacher or len(teacher.run.sources) != len(sources):
        return config, schema, PartitionedJob(job)
    tables = [(each.rows, each.ids) for each in teacher.run.sources]
    return (
        config,
        schema,
        PartitionedJob(job, hashed_answers(job, schema, tables, teacher.label_store.standing())),
    )


def _partitions(spark: SparkSession, rows: int, samples: Sequence[Source]) -> int:
    """Return enough partitions for each to fit an executor's memory and, if it pays, to use every core."""
    if chosen := _setting(spark, PARTS):
        return int(chosen)
    row_bytes = max(int(each.rows.estimated_size()) // each.rows.height for each in samples)
    # Spark splits a range among its cores, and Spark Connect has no other way to count them.
    cores = spark.range(max(rows // ROWS_WORTH_A_TASK, 1)).select(sql.spark_partition_id()).distinct().count()
    return max(partitions_for(rows, row_bytes), cores)


def _leave_doubtful(
    folder: Path,
    sources: Sequence[SparkSource],
    link: bool,
    config: RunConfig,
    placed: DataFrame,
    pairs: DataFrame,
) -> None:
    """Make a project to label: the entities at the ends of the most doubtful pairs, matched again."""
    ends = ("left_source", "left_id"), ("right_source", "right_id")
    doubtful = pairs.orderBy(sql.abs(pairs.score - 0.5), *ends[0], *ends[1]).limit(DOUBTFUL_PAIRS).collect()
    number = {source.name: at for at, source in enumerate(sources)}
    rows = [(number[pair[source]], pair[id]) for pair in doubtful for source, id in ends]
    if len({source for source, _ in rows}) > link:
        named = sql.broadcast(placed.sparkSession.createDataFrame(rows, "source int, id string"))
        chosen = placed.join(placed.join(named, ["source", "id"]).select("entity"), "entity", "semi")
        found = (chosen.filter(chosen.source == at).orderBy("id").limit(MOST_ROWS) for at in number.values())
        local = [each for each in _rows_of(sources, union_of(found)) if each.rows.height]
        ProjectState(folder / DOUBTFUL).match(lambda: local, [], link, config.settings, silent)


def _leave_random(
    folder: Path,
    sources: Sequence[SparkSource],
    link: bool,
    config: RunConfig,
    schema: Schema,
    outcome: Outcome,
) -> None:
    """Make a project to audit: random entities just as the run formed them, so the audit is of the run."""
    sample = outcome.sample()
    resolution = replace(sample.resolution, examples=outcome.examples)
    chosen = sources[0].frame.sparkSession.createDataFrame(sample.rows.select("source", "id").to_arrow())
    local = tuple(
        each.with_rows(places_of(sample.rows.filter(source=at)["id"], each.ids))
        for at, each in enumerate(_rows_of(sources, chosen))
    )
    ProjectState(folder / RANDOM).adopt(Run(local, link, schema, resolution), config)


def _rows_of(sources: Sequence[SparkSource], chosen: DataFrame) -> list[Source]:
    """Bring a few rows, named by `source` and `id`, to the driver."""
    ids = (sql.broadcast(chosen.filter(chosen.source == at).select("id")) for at in range(len(sources)))
    return [
        by_id(each.local(each.frame.join(own, "id", "semi"), "_id"))
        for each, own in zip(sources, ids, strict=True)
    ]


def _names(tables: Sequence[object], names: Sequence[str | None]) -> list[str]:
    """Name each source after its file, with its folder too where two files share a name."""
    paths = [Path(name or str(table)).absolute() for table, name in zip(tables, names, strict=True)]
    stems = [path.stem for path in paths]
    return [
        name or (path.stem if stems.count(path.stem) == 1 else f"{path.parent.name}/{path.stem}")
        for name, path in zip(names, paths, strict=True)
    ]


def _session(tables: Sequence[object], master: str | None) -> SparkSession:
    for table in tables:
        if isinstance(table, DataFrame):
            return table.sparkSession
    if (remote := master or os.environ.get("SPARK_REMOTE", "")).startswith("sc://"):
        return SparkSession.builder.remote(remote).getOrCreate()
    if not master and (active := SparkSession.getActiveSession()):
        return active
    builder = SparkSession.builder.appName("samewise").config(map=OWN_SESSION)
    return (builder.master(master) if master else builder).getOrCreate()


def _setting(spark: SparkSession, name: str) -> str | None:
    with suppress(AnalysisException):  # a managed cluster may refuse to tell
        return spark.conf.get(name, None)
    return None


def _frame(spark: SparkSession, table: object) -> DataFrame:
    if isinstance(table, DataFrame):
        return table
    if not (path := path_of(table)):
        raise SamewiseError("Spark takes its own DataFrames and Parquet paths, and no other table")
    try:
        frame = spark.read.parquet(str(table if "://" in str(table) else path.absolute()))
        return frame.toDF(*frame.columns)  # Spark Connect looks for the files only when asked about them
    except AnalysisException as error:
        raise SamewiseError(f"{table}: Spark finds no Parquet there") from error


def _output(spark: SparkSession, folder: str) -> str:
    """Return the folder as Spark should be told it. A URL is checked now, and not after a long run."""
    if local := local_folder(folder):
        # Hadoop takes a URL's path as it is written, with no escapes.
        return (
            f"file://{local.absolute().as_posix()}" if folder.startswith("file:") else str(local.absolute())
        )
    try:
        files = spark.read.load(folder, "binaryFile", recursiveFileLookup=True).select("path").take(1)
    except (PySparkException, Py4JError) as error:
        if not isinstance(error, AnalysisException) or error.getCondition() != "PATH_NOT_FOUND":
            cause = str(getattr(error, "java_exception", error)).partition("\n")[0]
            raise SamewiseError(f"Spark cannot use the folder {folder}: {cause}") from error
        files = []
    if files:
        raise SamewiseError(f"{folder} is not empty; a run on Spark needs a new folder")
    return folder.rstrip("/")


def _scratch(spark: SparkSession, output: str | None) -> str:
    """Return a folder that every executor can reach."""
    context = getattr(spark, "_sc", None)  # Spark Connect has none
    checkpoints = context.getCheckpointDir() if context else _setting(spark, "spark.checkpoint.dir")
    if shared := _setting(spark, SCRATCH) or checkpoints or output:
        return shared.rstrip("/")
    if not (_setting(spark, "spark.master") or "").startswith("local"):
        raise SamewiseError(f"a cluster needs shared scratch space: give a shared folder, or set {SCRATCH}")
    own = tempfile.mkdtemp(prefix="samewise-")
    atexit.register(shutil.rmtree, own, ignore_errors=True)  # the results are read from it until then
    return own


def _remove(spark: SparkSession, scratch: str) -> None:
    clear(spark, scratch)
    if local := local_folder(scratch):
        with suppress(OSError):  # it is on the cluster's disk, and stays there empty
            local.rmdir()
