"""The commands that match rows, keep a project up to date, score it and serve it."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import samewise
from samewise.cli import options
from samewise.cli.messages import (
    STEPS,
    facts,
    next_steps,
    outcome,
    progress,
    quoted,
    results,
    scores,
    updated,
)
from samewise.errors import SamewiseError
from samewise.tables.places import local_folder, locate
from samewise.wording import say

if TYPE_CHECKING:
    from samewise.pipeline.spark.frames import SparkResult

DEMO_ROWS = 5_000  # enough to look real, and over in a moment
PORT = 8417  # clear of OpenRefine's 3333, and of the usual 8000 and 8080
COUNTS = ("added", "changed", "unchanged", "removed")  # of the rows that add or remove was given

Source = Annotated[str | None, Option(metavar="NAME", help="The source, if the project has several.")]


app = Typer()


@app.command()
@options.with_json
def demo(
    folder: options.Output = "samewise-demo",
    rows: Annotated[int, Option(metavar="N", min=10, help="How many rows to make up.")] = DEMO_ROWS,
    seed: Annotated[int, Option(metavar="N", min=0, help="Another seed gives other people.")] = 0,
) -> options.Facts:
    """Dedupe some made-up people, and score the result."""
    from samewise.project.starting import PEOPLE, TRUTH, run_demo

    output = Path(folder)
    with progress() as report:
        project = run_demo(output, rows, seed, report)
    say(f"Made up {rows:,} rows in {output / PEOPLE}", "", *outcome(project, output), "")
    evaluation = project.evaluate(output / TRUTH)
    say(f"Against {output / TRUTH}:", *scores(evaluation))
    say(
        *next_steps(output, "label", "serve"),
        "Or take a table of your own: samewise dedupe FILE -o DIR",
    )
    return facts(project, output) | {"evaluation": asdict(evaluation)}


@app.command()
@options.with_json
@options.adding(options.READING | options.CHOICES | options.ENGINE)
def dedupe(
    files: Annotated[
        list[str], Argument(metavar="FILE", help="A file, a database URL, or - for standard input.")
    ],
    output: options.Output,
    **given: Any,
) -> options.Facts:
    """Find the duplicates within and across the files."""
    with progress() as report:
        project = samewise.dedupe(files, folder=output, progress=report, **given)
    return _finish(project, output)


@app.command()
@options.with_json
@options.adding(options.READING | options.CHOICES | options.ENGINE)
def link(
    left: Annotated[str, Argument(metavar="LEFT", help="One table.")],
    right: Annotated[str, Argument(metavar="RIGHT", help="The other; its headers may differ.")],
    output: options.Output,
    **given: Any,
) -> options.Facts:
    """Find which left rows are which right rows."""
    with progress() as report:
        project = samewise.link(left, right, folder=output, progress=report, **given)
    return _finish(project, output)


@app.command()
@options.with_json
@options.adding(options.CHOICES)
def run(
    folder: options.ProjectFolder,
    saved_rows: Annotated[
        bool, Option("--saved-rows", help="Use the project's own copy of the rows, not the files.")
    ] = False,
    **given: Any,
) -> options.Facts:
    """Match again, after editing settings.toml or the files."""
    with progress() as report:
        project = samewise.open(folder, update=False).run(saved_rows=saved_rows, progress=report, **given)
    return _finish(project, folder)


@app.command()
def evaluate(
    folder: options.ProjectFolder,
    truth: Annotated[str, Option(metavar="FILE", help="A table of id,entity or of left_id,right_id.")],
    as_json: options.Json = False,
) -> None:
    """Score the entities against a known truth."""
    evaluation = updated(folder).evaluate(truth)
    say(*([json.dumps(asdict(evaluation))] if as_json else scores(evaluation)))


def _finish(project: "samewise.Project | SparkResult", output: str | Path) -> options.Facts:
    if not isinstance(project, samewise.Project):
        say(f"Results in {output}: entities.parquet, pairs.parquet")
        if samples := project.samples:
            doubtful, random = (quoted(samples / name) for name in ("doubtful", "random"))
            say(f"To improve them: samewise label {doubtful}, and give that to --taught-by")
            say(f"To check them: samewise audit {random}")
        return {"rows": project.entities.count(), "folder": project.folder}
    folder = local_folder(output) or Path(output)
    say(*outcome(project, folder), *next_steps(folder, *STEPS))
    return facts(project, folder)


@app.command()
@options.with_json
@options.adding({name: option for name, option in options.READING.items() if name != "id"})
def add(
    folder: options.ProjectFolder,
    file: Annotated[str, Argument(metavar="FILE", help="New and changed rows, with the source's columns.")],
    source: Source = None,
    **reading: Any,
) -> options.Facts:
    """Take in new and changed rows, without a whole run."""
    project = samewise.open(folder, update=False)
    with progress() as report:
        seen = project.update(report).changes.height
        done = project.add(file, source, progress=report, **reading)
    say(f"Rows added: {done.added:,}. Changed: {done.changed:,}. As they were: {done.unchanged:,}.")
    return _finish_change(project, folder, seen) | {name: getattr(done, name) for name in COUNTS}


@app.command()
@options.with_json
def remove(
    folder: options.ProjectFolder,
    ids: Annotated[list[str] | None, Argument(metavar="ID", help="An id, or source:id.")] = None,
    file: Annotated[str | None, Option("--from", metavar="FILE", help="A table with an id column.")] = None,
    source: Source = None,
) -> options.Facts:
    """Take rows out, and their values out of the folder."""
    if bool(ids) == bool(file):
        raise SamewiseError("name the rows to remove, either by their ids or with --from FILE")
    project = samewise.open(folder, update="manual")
    seen = project.changes.height
    with progress() as report:
        done = project.remove(locate(file) if file else ids, source, progress=report)
    say(f"Rows removed: {done.removed:,}. Your own files are as they were.")
    say(*(f"{path} still holds a removed row; delete it, or export it again." for path in done.still_in))
    return _finish_change(project, folder, seen) | {
        name: getattr(done, name) for name in (*COUNTS, "still_in")
    }


@app.command()
def lookup(
    folder: options.ProjectFolder,
    values: Annotated[list[str], Argument(metavar="COL=VALUE", help="A record's values, or just a name.")],
    limit: Annotated[int, Option(metavar="N", min=1, help="At most this many entities.")] = 5,
    source: Source = None,
    as_json: options.Json = False,
) -> None:
    """Find the entities that one record may belong to."""
    named = [value.split("=", 1) for value in values if "=" in value]
    if named and len(named) < len(values):
        raise SamewiseError("write each value as COL=VALUE, in quotes if it has spaces")
    matches = updated(folder).lookup(dict(named) or " ".join(values), limit, source)
    if as_json:
        say(json.dumps([asdict(match) for match in matches]))
        return
    for match in matches:
        say(f"Entity {match.entity}: {match.decision}, {match.score:.4f}, by {match.source}:{match.id}")
        say(*(f"  {each.field}: {each.given} | {each.found} ({each.agreement})" for each in match.evidence))
    if not matches:
        say("No entity is like it.")


@app.command("compile")
def compile_ahead() -> None:
    """Compile the matching code now, as when building a container image, so that no run waits for it."""
    from samewise.project.starting import compile_kernels

    with progress() as report:
        compile_kernels(report)
    say("Compiled for this machine.")


def _finish_change(project: "samewise.Project", folder: Path, seen: int) -> options.Facts:
    if changes := Counter(project.changes["change"][seen:]):
        counts = ", ".join(f"{count:,} {change}" for change, count in changes.items())
        say(f"Entities: {counts}; see changes.csv.")
    say(*results(project, folder))
    return facts(project, folder) | {"changes": changes}


@app.command()
def serve(
    folder: options.ProjectFolder,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")] = PORT,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Listen here; by default only this computer can connect.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        options.Texts, Option(metavar="NAME", help="Another name that clients use for it. Repeatable.")
    ] = None,
) -> None:
    """Serve the review app and the HTTP API. In a new folder, it starts from an upload."""
    from samewise.web.server import serve

    serve(folder, host, port, allow_host or [], say)
