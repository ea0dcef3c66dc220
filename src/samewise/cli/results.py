"""The commands that use a project's results: to explain them, and to write them out."""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, Typer

import samewise
from samewise.cli import options
from samewise.cli.messages import facts, noted, progress, quoted, updated
from samewise.errors import SamewiseError
from samewise.tables.places import locate
from samewise.wording import counted, printable, say

if TYPE_CHECKING:
    import polars as pl

    from samewise.explain.descriptions.description import Description
    from samewise.explain.explanation import Explanation

SHOWN = 20  # entities listed by default: about a screenful
WIDTH = 100
WIDEST_NAME = 20
RULES = "common, longest, complete, newest:COL, oldest:COL, source:NAME, min, max, sum or all"
SURVIVOR_RULES = "complete, newest:COL, oldest:COL or source:NAME"
TABLES = "entities, pairs, changes, survivors, review, joined, unmatched_left or unmatched_right"
# A header may hold "=", and so may the column or the source that a rule names.
COLUMN_AND_RULE = re.compile(r"(.+?)=(\s*(?:(?:newest|oldest|source):.*|[^=]*))", re.DOTALL)

Record = Annotated[str, Argument(metavar="ID", help="A record: its id, or source:id.")]
Subject = Annotated[str, Argument(metavar="DIR", help="The project folder; or a table, with --by.")]
By = Annotated[str | None, Option(metavar="COL", help="Rows go together if they agree in this column.")]
Limit = Annotated[
    int | None, Option(metavar="N", min=1, help=f"How many entities to show; else {SHOWN}, or all as JSON.")
]
Output = Annotated[
    str, Option("--output", "-o", metavar="FILE", help="A .csv, .parquet or .xlsx file, or a database URL.")
]
Replace = Annotated[bool, Option("--replace", help="Replace a database's table, or a file of another kind.")]
BestGuess = Annotated[bool, Option("--best-guess", help="Also join rows that are still under review.")]

app = Typer()


@app.command()
def explain(
    folder: options.ProjectFolder,
    left: Record,
    right: Record,
    as_json: options.Json = False,
) -> None:
    """Say why two records are together, or why not."""
    explanation = updated(folder).explain(left, right)
    if as_json:
        print(json.dumps(asdict(explanation), indent=1))
    else:
        _show(explanation)


def _show(explanation: "Explanation") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from samewise.explain.explanation import SCALE

    reasons = Table.grid(padding=(0, 1))
    reasons.add_column()
    reasons.add_column(overflow="fold")
    for sentence in explanation.sentences():
        reasons.add_row(" -", Text(printable(sentence)))
    header, *rows = explanation.table()
    table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(max_width=WIDEST_NAME, overflow="fold")
    for name in header[1:-1]:
        table.add_column(Text(printable(name)), overflow="fold")
    table.add_column(header[-1], justify="right", no_wrap=True)
    for *cells, figure in rows:
        if cells == ["total", "", "", ""]:
            table.add_section()
        colour = {"+": "green", "-": "red"}.get(figure[0], "")
        table.add_row(*(Text(printable(cell)) for cell in cells), Text(figure, colour))
    console = Console()
    console.print(Text(printable(explanation.verdict), "bold"))
    console.print(reasons, "", table, Text(SCALE, "dim"))


@app.command()
@options.with_json
def report(
    folder: options.ProjectFolder,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Where to write it; else DIR/report.html.")
    ] = None,
    no_values: Annotated[
        bool, Option("--no-values", help="Leave out values, ids, files and reviewers: safe to share.")
    ] = False,
) -> options.Facts:
    """Write the result up as one web page that opens offline."""
    project = updated(folder)
    path = project.report(output, values=not no_values)
    holds = (
        "It holds no record values." if no_values else "It shows record values; --no-values leaves them out."
    )
    say(f"Report in {output or folder / path.name}", holds)
    return facts(project, folder) | {"output": path}


@app.command()
@options.adding(options.READING)
def describe(
    subject: Subject,
    coverage: Annotated[
        float,
        Option(metavar="C", help="The share of an entity's rows to describe. Under 0.5 shows what is odd."),
    ] = 1.0,
    degree: Annotated[
        Literal["low", "high"], Option(metavar="low|high", help="Few columns for each entity, or many.")
    ] = "low",
    diversity: Annotated[
        Literal["low", "high"],
        Option(metavar="low|high", help="The same columns from one entity to the next, or others."),
    ] = "low",
    top: Annotated[int, Option(metavar="K", help="How many descriptions to find.")] = 1,
    strict: Annotated[
        bool, Option("--strict", help="Leave out an entity that cannot be described at that coverage.")
    ] = False,
    column: Annotated[options.Texts, Option(metavar="COL", help="Use only this column. Repeatable.")] = None,
    entity: Annotated[
        options.Texts, Option(metavar="ID", help="Describe only this entity. Repeatable.")
    ] = None,
    by: By = None,
    limit: Limit = None,
    as_json: options.Json = False,
    **reading: Any,
) -> None:
    """Say in a line what each entity is, or what is odd in it."""
    asked: dict[str, Any] = {"coverage": coverage, "degree": degree, "diversity": diversity, "top": top}
    asked |= {"strict": strict, "columns": column, "entities": entity, "by": by}
    if _is_table(subject, by, reading):
        from samewise.project.starting import describe as describe_table

        descriptions = describe_table(subject, **asked, **reading)
    else:
        descriptions = updated(subject).describe(**asked)
    if as_json:
        say(f"[{','.join(description.to_json(limit) for description in descriptions)}]")
    else:
        say(*_described(descriptions, limit or SHOWN))


@app.command()
@options.adding(options.READING)
def suspicious(
    subject: Subject, by: By = None, limit: Limit = None, as_json: options.Json = False, **reading: Any
) -> None:
    """List the entities that may be wrong, worst first."""
    if _is_table(subject, by, reading):
        with progress() as report:
            project = samewise.dedupe(subject, ignore=[str(by)], progress=report, **reading)
        say(*noted(project.notes), file=sys.stderr)
    else:
        project = updated(subject)
    listed = project.suspicious(limit if as_json else limit or SHOWN, by=by)
    say(*([json.dumps(listed.to_dicts())] if as_json else _suspected(listed)))


def _is_table(subject: str, by: str | None, reading: Mapping[str, Any]) -> bool:
    place = locate(subject)
    is_table = not isinstance(place, Path) or place.is_file() or (by is not None and not place.exists())
    if is_table and by is None:
        raise SamewiseError(
            f"{place} is a table, not a project; say with --by which column holds its clusters"
        )
    if not is_table and (given := [name for name, value in reading.items() if value is not None]):
        raise SamewiseError(
            f"--{given[0].replace('_', '-')} is for a table; a project has already read its rows"
        )
    return is_table


def _described(descriptions: Sequence["Description"], limit: int) -> Iterator[str]:
    best = descriptions[0]
    count = best.formulas.height
    share = f"{count:,} of {best.entities:,}"
    if best.seeks_mistakes:
        yield f"Possible mistakes, most telling first. Entities with odd rows: {share}."
    else:
        yield f"What each entity is, largest first. Entities described: {share}."
    yield from _formulas(best.leading(limit), best.seeks_mistakes)
    if count > limit:
        yield from ("", f"And {count - limit:,} more; see them with --limit, --entity or --json.")
    for rank, other in enumerate(descriptions[1:], 2):
        yield from ("", f"Description {rank} is the same, but for:")
        changed = other.formulas.filter(other.formulas["predicates"] != best.formulas["predicates"])
        yield from _formulas(changed.head(limit), best.seeks_mistakes)
        if changed.height > limit:
            yield from ("", f"And {changed.height - limit:,} more.")


def _formulas(formulas: "pl.DataFrame", naming_records: bool) -> Iterator[str]:
    for formula in formulas.iter_rows(named=True):
        covered, rows, records = formula["covered"], formula["rows"], formula["records"]
        share = {1: "its one row", 2: "both rows"}.get(rows, f"all {rows:,} rows")
        share = f"{covered:,} of {rows:,} rows" if covered < rows else share
        named = f" (id {', '.join(records)}{', ...' * (covered > len(records))})" if naming_records else ""
        yield from ("", f"Entity {formula['entity']}, in {share}{named}:", *_indented(formula["text"]))


def _suspected(listed: "pl.DataFrame") -> Iterator[str]:
    if listed.is_empty():
        yield "Nothing to suspect: every entity is one row, identical rows, or vouched for by answers."
        return
    yield "The entities most likely to be wrong, worst first. A suspicion over 0.5 is worth a look."
    for each in listed.iter_rows(named=True):
        about = f"Entity {each['_entity']}, {each['rows']:,} rows, suspicion {each['suspicion']:.2f}"
        yield from ("", f"{about}. Odd row: {each['_source']}:{each['_id']}", *_indented(each["reason"]))


def _indented(text: str) -> list[str]:
    return wrap(text, WIDTH, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)


@app.command()
@options.with_json
def merge(
    folder: options.ProjectFolder,
    output: Output,
    rule: Annotated[
        options.Texts, Option(metavar="COL=RULE", help=f"Which value a column gets: {RULES}. Repeatable.")
    ] = None,
    default: Annotated[str, Option(metavar="RULE", help="The rule for the other columns.")] = "common",
    best_guess: BestGuess = False,
    origins: Annotated[bool, Option(help="Say which record supplied each value.")] = True,
    replace: Replace = False,
) -> options.Facts:
    """Write one fused row an entity."""
    rules = dict(map(_column_and_rule, rule or ()))
    project = samewise.open(folder, update=False)
    with progress() as report:
        merged = project.merge(
            output, rules, best_guess, default=default, origins=origins, replace=replace, progress=report
        )
    say(
        f"Merged {counted(merged.rows, 'row')} into {merged.table.height:,}, in {locate(output)}.",
        *noted(merged.notes),
    )
    if merged.rows_held_apart:
        say(
            f"Rows that stay apart from their entity until a pair is reviewed: {merged.rows_held_apart:,}, "
            f"in {merged.entities_in_parts:,} of the entities.",
            f"Review them with samewise label {quoted(folder)} --review, or fuse them with --best-guess.",
        )
    counts = {name: value for name, value in vars(merged).items() if name not in ("table", "dtypes")}
    return counts | {"merged_rows": merged.table.height, "output": locate(output)}


@app.command()
@options.with_json
def export(
    folder: options.ProjectFolder,
    output: Output,
    what: Annotated[str, Option(metavar="TABLE", help=f"Which table: {TABLES}.")] = "entities",
    survivor: Annotated[
        options.Texts, Option(metavar="RULE", help=f"Which row survives: {SURVIVOR_RULES}. Repeatable.")
    ] = None,
    best_guess: BestGuess = False,
    replace: Replace = False,
) -> options.Facts:
    """Write one table of the results to a file or a database."""
    project = samewise.open(folder, update=False)
    with progress() as report:
        written = project.export(
            output, what, survivor=survivor or (), best_guess=best_guess, replace=replace, progress=report
        )
    say(f"Wrote {counted(written.rows, 'row')} of {what} to {locate(output)}.", *noted(written.notes))
    return asdict(written) | {"what": what, "output": locate(output)}


def _column_and_rule(text: str) -> tuple[str, str]:
    if not (found := COLUMN_AND_RULE.fullmatch(text)):
        raise SamewiseError(f"--rule {text!r} must be COLUMN=RULE; for all columns, use --default")
    return found[1], found[2]
