"""Tables for use elsewhere: one fused row an entity, or the results as they are."""

import re
from collections.abc import Sequence
from typing import Annotated

from typer import Option, Typer

import samewise
from samewise.cli import options
from samewise.cli.messages import progress, quoted
from samewise.errors import SamewiseError
from samewise.pipeline.results.summary import counted
from samewise.project.labelling.terminal import say
from samewise.tables.places import locate

RULES = "common, longest, newest:COLUMN, source:NAME or all"
TABLES = "entities, pairs or changes; after a link, also joined, unmatched_left or unmatched_right"
COLUMN_AND_RULE = re.compile(r"(.+?)=(\s*(?:newest:.*|source:.*|[^=]*))", re.DOTALL)  # a header may hold "="

Output = Annotated[
    str, Option("--output", "-o", metavar="FILE", help="A .csv, .parquet or .xlsx file, or a database URL.")
]
Replace = Annotated[bool, Option("--replace", help="Replace a database's table, or a file of another kind.")]

app = Typer()


@app.command()
def merge(
    folder: options.ProjectFolder,
    output: Output,
    rule: Annotated[
        options.Texts, Option(metavar="COL=RULE", help=f"Which value a column gets: {RULES}. Repeatable.")
    ] = None,
    default: Annotated[str, Option(metavar="RULE", help="The rule for the other columns.")] = "common",
    best_guess: Annotated[
        bool, Option("--best-guess", help="Also fuse rows that only a pair under review joins.")
    ] = False,
    origins: Annotated[bool, Option(help="Say which record supplied each value.")] = True,
    replace: Replace = False,
) -> None:
    """Write one fused row an entity."""
    rules = dict(map(_column_and_rule, rule or ()))
    project = samewise.open(folder, update=False)
    with progress() as report:
        merged = project.merge(
            output, rules, best_guess, default=default, origins=origins, replace=replace, progress=report
        )
    say(
        f"Merged {counted(merged.rows, 'row')} into {merged.table.height:,}, in {locate(output)}.",
        *_noted(merged.notes),
    )
    if merged.rows_held_apart:
        say(
            f"Rows that stay apart from their entity until a pair is reviewed: {merged.rows_held_apart:,}, "
            f"in {merged.entities_in_parts:,} of the entities.",
            f"Review them with samewise label {quoted(folder)} --review, or fuse them with --best-guess.",
        )


@app.command()
def export(
    folder: options.ProjectFolder,
    output: Output,
    what: Annotated[str, Option(metavar="TABLE", help=f"Which table: {TABLES}.")] = "entities",
    survivor: Annotated[options.Texts, Option(metavar="RULE", help="Which row survives. Repeatable.")] = None,
    best_guess: Annotated[
        bool, Option("--best-guess", help="Survivors: also fold rows under review.")
    ] = False,
    replace: Replace = False,
) -> None:
    """Write the entities or the pairs to a file or a database."""
    project = samewise.open(folder, update=False)
    with progress() as report:
        written = project.export(
            output, what, survivor=survivor or (), best_guess=best_guess, replace=replace, progress=report
        )
    say(f"Wrote {counted(written.rows, 'row')} of {what} to {locate(output)}.", *_noted(written.notes))


def _noted(notes: Sequence[str]) -> list[str]:
    return [f"Note: {note}" for note in notes]


def _column_and_rule(text: str) -> tuple[str, str]:
    if not (found := COLUMN_AND_RULE.fullmatch(text)):
        raise SamewiseError(f"--rule {text!r} must be COLUMN=RULE; for all columns, use --default")
    return found[1], found[2]
