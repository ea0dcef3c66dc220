"""A whole run on Spark."""

import atexit
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import polars as pl
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from samewise.errors import SamewiseError
from samewise.fields.infer import NUMBERS_THE_ROWS
from samewise.fields.schema import Schema
from samewise.learning.identity import places_of
from samewise.pipeline.partitioned.clustering import Concluded
from samewise.pipeline.partitioned.counting import tagged_answers
from samewise.pipeline.partitioned.plan import Brief, parts_for
from samewise.pipeline.partitioned.run import resolve_in_parts
from samewise.pipeline.partitioned.shuffle import Mail
from samewise.pipeline.prepare import Progress, RunConfig, job_for, schema_for
from samewise.pipeline.results.run import Run
from samewise.pipeline.settings import REVOCABLE, Settings
from samewise.pipeline.spark import frames as result
from samewise.pipeline.spark.frames import SparkResult, SparkSource, send_rows
from samewise.pipeline.spark.shuffle import SparkShuffle
from samewise.project.folder.transaction import OWNER_ONLY_FOLDER
from samewise.project.state import ProjectState, silent
from samewise.tables.columns import distinct_names
from samewise.tables.inputs import ReadOptions, path_of, read_inputs
from samewise.tables.source import Source

INFERRED_FROM = 100_000  # rows of each source; a table no larger gets the columns that one machine gives it


def brief_for(
    sources: Sequence[SparkSource], link: bool, settings: Settings
) -> tuple[RunConfig, Schema, Brief, int]:
    """The last is how many bytes a usual row has."""
    config, active_learner = RunConfig(settings), None
    if settings.taught_by:
        active_learner = ProjectState.opening(Path(settings.taught_by).expanduser())
        run, theirs = active_learner.current(), active_learner.settings
        inherited = replace(Settings(), **{name: getattr(theirs, name) for name in REVOCABLE})
        has_learned = run.taught or any(
            each.same is not None for each in active_learner.label_store.standing()
        )
        taught = active_learner.lend(settings.taught_by) if has_learned else None
        config = RunConfig((inherited if taught else theirs).overruled_by(settings), taught)
    samples = [source.sample(INFERRED_FROM) for source in sources]
    if any(source.rows > INFERRED_FROM for source in sources) and not config.taught:
        # A counter shows only in rows that follow each other.
        heads = [source.local(source.frame.limit(INFERRED_FROM // 10)) for source in sources]
        aside = schema_for(heads, link, config, silent).set_aside.values()
        counters = [column for reasons in aside for column, why in reasons.items() if why == NUMBERS_THE_ROWS]
        config = replace(config, settings=config.settings.overruled_by(Settings(ignore=counters)))
    schema = schema_for(samples, link, config, silent)
    brief = Brief(
        job_for([sample.with_rows(np.arange(0)) for sample in samples], link, config, schema), learns=False
    )
    if active_learner and len(active_learner.run.sources) == len(sources):
        answers = tagged_answers(
            brief,
            schema,
            [(each.rows, each.ids) for each in active_learner.run.sources],
            active_learner.label_store.standing(),
        )
        brief = replace(brief, answers=answers)
    return config, schema, brief, max(int(each.rows.estimated_size()) // each.rows.height for each in samples)


DOUBTFUL, RANDOM = "doubtful", "random"
DOUBTFUL_PAIRS = 3_000  # more than anyone will answer
MOST_ROWS = 50_000  # of each source, in the entities of those pairs


def leave_doubtful(
    folder: Path,
    sources: Sequence[SparkSource],
    link: bool,
    config: RunConfig,
    placed: DataFrame,
    pairs: DataFrame,
) -> None:
    """The entities at the ends of the most doubtful pairs, matched again so that they can be labelled."""
    ends = ("left_source", "left_id"), ("right_source", "right_id")
    doubtful = pairs.orderBy(sql.abs(pairs.score - 0.5), *ends[0], *ends[1]).limit(DOUBTFUL_PAIRS).collect()
    number = {source.name: at for at, source in enumerate(sources)}
    rows = [(number[pair[source]], pair[id]) for pair in doubtful for source, id in ends]
    if len({source for source, _ in rows}) > link:
        named = sql.broadcast(placed.sparkSession.createDataFrame(rows, "source int, id string"))
        chosen = placed.join(placed.join(named, ["source", "id"]).select("entity"), "entity", "semi")
        local = [each for each in _rows_of(sources, chosen, MOST_ROWS) if each.rows.height]
        ProjectState(folder / DOUBTFUL).match(lambda: local, [], link, config.settings, silent)


def leave_random(
    folder: Path,
    sources: Sequence[SparkSource],
    link: bool,
    config: RunConfig,
    schema: Schema,
    sample: Concluded,
) -> None:
    """Random entities just as the run formed them, so that an audit of these is about the run."""
    chosen = sources[0].frame.sparkSession.createDataFrame(sample.rows.select("source", "id").to_arrow())
    local = tuple(
        each.with_rows(places_of(sample.rows.filter(source=at)["id"], each.ids))
        for at, each in enumerate(_rows_of(sources, sql.broadcast(chosen), sample.rows.height))
    )
    ProjectState(folder / RANDOM).adopt(Run(local, link, schema, sample.resolution), config)


def _rows_of(sources: Sequence[SparkSource], chosen: DataFrame, most: int) -> list[Source]:
    frames = (
        each.frame.join(chosen.filter(chosen.source == at), "id", "semi") for at, each in enumerate(sources)
    )
    return [
        each.local(frame.orderBy("id").limit(most), "_id")
        for each, frame in zip(sources, frames, strict=True)
    ]


PARTS = "spark.samewise.parts"
ROWS_WORTH_A_TASK = 20_000
QUIET: dict[str, Any] = {
    "spark.ui.enabled": False,
    "spark.ui.showConsoleProgress": False,
    "spark.log.level": "ERROR",
}


def run_on_spark(
    tables: Sequence[object],
    names: Sequence[str | None],
    link: bool,
    folder: Path | None,
    reading: ReadOptions,
    settings: Settings,
    master: str | None,
    progress: Progress,
) -> SparkResult:
    if unknown := [option for option, value in reading.items() if value and option != "id"]:
        raise SamewiseError(
            f"--{unknown[0].replace('_', '-')} is not for Spark, which takes DataFrames and Parquet"
        )
    if folder and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise SamewiseError(f"{folder} is not empty; a run on Spark needs a new folder")
    progress("Reading")
    spark = _session(tables, master)
    scratch = _scratch(spark, folder)
    try:
        frames = [_frame(spark, table) for table in tables]
        # One made-up row under each header serves to check the names and the id columns.
        headers = [pl.DataFrame(dict.fromkeys(distinct_names(frame.columns), "1")) for frame in frames]
        sources = [
            SparkSource.of(header.name, frame, header.origin.id, f"{scratch}/rows-{at}")
            for at, (frame, header) in enumerate(
                zip(frames, read_inputs(headers, _names(tables, names), reading), strict=True)
            )
        ]
        found = _match(spark, scratch, sources, link, folder, settings, progress)
    except BaseException:
        SparkShuffle(spark, scratch, 0).discard(Mail(scratch))
        raise
    if folder:
        SparkShuffle(spark, scratch, 0).discard(Mail(scratch))
    return found


def _match(
    spark: SparkSession,
    scratch: str,
    sources: Sequence[SparkSource],
    link: bool,
    folder: Path | None,
    settings: Settings,
    progress: Progress,
) -> SparkResult:
    progress("Working out what the columns hold")
    config, schema, brief, row_bytes = brief_for(sources, link, settings)
    rows = sum(source.rows for source in sources)
    parts = max(
        parts_for(rows, row_bytes), min(spark.sparkContext.defaultParallelism, rows // ROWS_WORTH_A_TASK)
    )
    post = SparkShuffle(spark, scratch, int(spark.conf.get(PARTS, None) or parts))
    progress("Cleaning values")
    mail = post.write(
        (source.frame, partial(send_rows, brief, schema, post.parts, at, source.columns))
        for at, source in enumerate(sources)
    )
    outcome = resolve_in_parts(post, brief, mail, progress)
    placed, pairs = result.placed_rows(post, outcome.mail), result.pairs(post, outcome.mail, sources)
    frames = {"entities": result.entities(placed, sources), "pairs": pairs}
    if folder:
        progress("Writing the results")
        for name, frame in frames.items():
            path = str((folder / f"{name}.parquet").absolute())
            frame.write.parquet(path)
            frames[name] = spark.read.parquet(path)
        leave_random(folder, sources, link, config, schema, outcome.sample)
        leave_doubtful(folder, sources, link, config, placed, frames["pairs"])
    return SparkResult(frames["entities"], frames["pairs"], folder)


def _names(tables: Sequence[object], names: Sequence[str | None]) -> list[str]:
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
    builder = SparkSession.builder.appName("samewise").config(map=QUIET)
    return (builder.master(master) if master else builder).getOrCreate()


def _frame(spark: SparkSession, table: object) -> DataFrame:
    if isinstance(table, DataFrame):
        return table
    if not (path := path_of(table)):
        raise SamewiseError("Spark takes its own DataFrames and Parquet paths, and no other table")
    try:
        return spark.read.parquet(str(table if "://" in str(table) else path.absolute()))
    except AnalysisException as error:
        raise SamewiseError(f"{table}: Spark finds no Parquet there") from error


def _scratch(spark: SparkSession, folder: Path | None) -> str:
    """A new path that every executor can reach."""
    context = spark.sparkContext
    if folder:
        folder.mkdir(OWNER_ONLY_FOLDER, parents=True, exist_ok=True)
    if shared := context.getCheckpointDir() or (folder and folder.absolute()):
        return f"{shared}/samewise-{uuid4().hex}"
    if not str(context.master).startswith("local"):
        raise SamewiseError(
            "a cluster needs shared scratch space: call setCheckpointDir, or give a shared folder"
        )
    own = tempfile.mkdtemp(prefix="samewise-")
    atexit.register(shutil.rmtree, own, ignore_errors=True)  # the results are read from it until then
    return own
