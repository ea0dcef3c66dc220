"""The commands that run a project, and score it."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import samewise
from samewise.cli import options
from samewise.cli.messages import STEPS, next_steps, outcome, progress, quoted, results, scores, updated
from samewise.errors import SamewiseError
from samewise.project.labelling.terminal import say
from samewise.tables.places import locate

DEMO_ROWS = 5_000  # enough to look real, and over in a moment


app = Typer()


@app.command()
def demo(
    output: options.Output = Path("samewise-demo"),
    rows: Annotated[int, Option(metavar="N", min=10, help="How many rows to make up.")] = DEMO_ROWS,
    seed: Annotated[int, Option(metavar="N", min=0, help="Another seed gives other people.")] = 0,
) -> None:
    """Dedupe some made-up people, and score the result."""
    from samewise.project.starting import PEOPLE, TRUTH, run_demo

    with progress() as report:
        project = run_demo(output, rows, seed, report)
    say(f"Made up {rows:,} rows in {output / PEOPLE}", "", *outcome(project, output), "")
    say(f"Against {output / TRUTH}:", *scores(project.evaluate(output / TRUTH)))
    say(
        *next_steps(output, "label", "serve"),
        "Or take a table of your own: samewise dedupe FILE -o DIR",
    )


@app.command()
@options.adding(options.READING | options.CHOICES | options.ENGINE)
def dedupe(
    files: Annotated[
        list[str], Argument(metavar="FILE", help="CSV, TSV, Excel, Parquet, JSON Lines or a URL.")
    ],
    output: options.Output,
    **given: Any,
) -> None:
    """Find the duplicates within and across the files."""
    with progress() as report:
        project = samewise.dedupe(files, folder=output, progress=report, **given)
    _finish(project, output)


@app.command()
@options.adding(options.READING | options.CHOICES | options.ENGINE)
def link(
    left: Annotated[str, Argument(metavar="LEFT", help="One table.")],
    right: Annotated[str, Argument(metavar="RIGHT", help="The other; its headers may differ.")],
    output: options.Output,
    **given: Any,
) -> None:
    """Find which left rows are which right rows."""
    with progress() as report:
        project = samewise.link(left, right, folder=output, progress=report, **given)
    _finish(project, output)


@app.command()
@options.adding(options.CHOICES)
def run(
    folder: options.ProjectFolder,
    saved_rows: Annotated[
        bool, Option("--saved-rows", help="Use the project's own copy of the rows, not the files.")
    ] = False,
    **given: Any,
) -> None:
    """Match again, after editing settings.toml or the files."""
    with progress() as report:
        project = samewise.open(folder, update=False).run(saved_rows=saved_rows, progress=report, **given)
    _finish(project, folder)


@app.command()
def evaluate(
    folder: options.ProjectFolder,
    truth: Annotated[str, Option(metavar="FILE", help="A table of id,entity or of left_id,right_id.")],
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score the entities against a known truth."""
    evaluation = updated(folder).evaluate(truth)
    say(*([json.dumps(asdict(evaluation))] if as_json else scores(evaluation)))


def _finish(project: "samewise.Project", folder: Path) -> None:
    if not isinstance(project, samewise.Project):
        say(
            f"Results in {folder}: entities.parquet, pairs.parquet",
            f"To improve them: samewise label {quoted(folder / 'doubtful')}, and give that to --taught-by",
            f"To check them: samewise audit {quoted(folder / 'random')}",
        )
        return
    say(*outcome(project, folder), *next_steps(folder, *STEPS))


Source = Annotated[str | None, Option(metavar="NAME", help="The source, if the project has several.")]


@app.command()
@options.adding({name: option for name, option in options.READING.items() if name != "id"})
def add(
    folder: options.ProjectFolder,
    file: Annotated[str, Argument(metavar="FILE", help="New and changed rows, with the source's columns.")],
    source: Source = None,
    **reading: Any,
) -> None:
    """Take in new and changed rows, without a whole run."""
    project = samewise.open(folder, update=False)
    with progress() as report:
        seen = project.update(report).changes.height
        done = project.add(file, source, progress=report, **reading)
    say(f"Rows added: {done.added:,}. Changed: {done.changed:,}. As they were: {done.unchanged:,}.")
    _finish_change(project, folder, seen)


@app.command()
def remove(
    folder: options.ProjectFolder,
    ids: Annotated[list[str] | None, Argument(metavar="ID", help="An id, or source:id.")] = None,
    file: Annotated[str | None, Option("--from", metavar="FILE", help="A table with an id column.")] = None,
    source: Source = None,
) -> None:
    """Take rows out, and their values out of the folder."""
    if bool(ids) == bool(file):
        raise SamewiseError("name the rows to remove, either by their ids or with --from FILE")
    project = samewise.open(folder, update="manual")
    seen = project.changes.height
    with progress() as report:
        done = project.remove(locate(file) if file else ids, source, progress=report)
    say(f"Rows removed: {done.removed:,}. Your own files are as they were.")
    _finish_change(project, folder, seen)


@app.command()
def lookup(
    folder: options.ProjectFolder,
    values: Annotated[list[str], Argument(metavar="COL=VALUE", help="A record's values, or just a name.")],
    limit: Annotated[int, Option(metavar="N", min=1, help="At most this many entities.")] = 5,
    source: Source = None,
    as_json: Annotated[bool, Option("--json", help="Print the matches as JSON.")] = False,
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


def _finish_change(project: "samewise.Project", folder: Path, seen: int) -> None:
    if changes := Counter(project.changes["change"][seen:]):
        counts = ", ".join(f"{count:,} {change}" for change, count in changes.items())
        say(f"Entities: {counts}; see changes.csv.")
    say(*results(project, folder))


PORT = 8417  # clear of OpenRefine's 3333, and of the usual 8000 and 8080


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
