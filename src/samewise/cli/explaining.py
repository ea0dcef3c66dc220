"""Why two records are together or apart, and the report."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import accumulate, pairwise
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Annotated, Any, Literal

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from typer import Argument, Option, Typer

import samewise
from samewise.cli import options
from samewise.cli.messages import progress, updated
from samewise.errors import SamewiseError
from samewise.explain.explanation import Explanation
from samewise.pipeline.results.summary import points
from samewise.project.labelling.differences import printable
from samewise.project.labelling.terminal import say
from samewise.tables.places import locate

if TYPE_CHECKING:
    import polars as pl

    from samewise.explain.descriptions.description import Description

LONGEST_VALUE = 200  # characters; --json has the rest
WIDEST_NAME = 20
SCALE = "Points add up: 0 is a score of 50%, +2.2 is 90%, +4.6 is 99%, and -2.2 is 10%."


def show(explanation: Explanation) -> None:
    console = Console()
    console.print(_text(explanation.verdict, "bold"))
    console.print(_sentences(explanation), "", _sum(explanation), _text(SCALE, "dim"))


def _sentences(explanation: Explanation) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column()
    table.add_column(overflow="fold")
    for reason in explanation.reasons:
        table.add_row(" -", _text(reason.text))
        for link in explanation.chain if reason.kind == "chain" else ():
            table.add_row("", _text(f"  {link.left} with {link.right}: {link.why}"))
    return table


def _sum(explanation: Explanation) -> Table:
    table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(max_width=WIDEST_NAME, overflow="fold")
    for header in (explanation.left, explanation.right, "agreement"):
        table.add_column(_text(str(header)), overflow="fold")
    table.add_column("points", justify="right", no_wrap=True)
    start, *others = explanation.others
    lines = [((start.name, "", "", ""), start.weight)]
    for each in explanation.fields:
        agreement = "; ".join(filter(None, (each.agreement, each.note)))
        if each.left or each.right:
            lines.append(((each.field, each.left, each.right, agreement), each.weight))
    lines += [((each.name, "", "", ""), each.weight) for each in others]
    # Each is the step between two rounded running totals, so that the printed figures add up too.
    totals = [round(total, 1) for total in accumulate((weight for _, weight in lines), initial=0.0)]
    for (cells, _), (before, after) in zip(lines, pairwise(totals), strict=True):
        colour = "green" if after > before else "red" if after < before else ""
        table.add_row(*map(_cell, cells), Text(points(after - before), colour))
    table.add_section()
    table.add_row("total", "", "", "", points(totals[-1]))
    if explanation.score != explanation.model_score:
        table.add_row("model's score", "", "", "", _score(explanation.model_score))
    table.add_row("score", "", "", "", _score(explanation.score), style="bold")
    return table


def _score(score: float) -> str:
    return f"{score:.2%}"


def _cell(value: str) -> Text:
    value = " ".join(value.split())
    return _text(value[:LONGEST_VALUE] + "..." * (len(value) > LONGEST_VALUE))


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


app = Typer()

Record = Annotated[str, Argument(metavar="ID", help="A record: its id, or source:id.")]


@app.command()
def explain(
    folder: options.ProjectFolder,
    left: Record,
    right: Record,
    as_json: Annotated[bool, Option("--json", help="Print it for a program to read.")] = False,
) -> None:
    """Say why two records are together, or why not."""

    explanation = updated(folder).explain(left, right)
    if as_json:
        print(json.dumps(asdict(explanation), indent=1))
    else:
        show(explanation)


@app.command()
def report(
    folder: options.ProjectFolder,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Where to write it; else DIR/report.html.")
    ] = None,
    no_values: Annotated[
        bool, Option("--no-values", help="Leave out values, ids, files and reviewers: safe to share.")
    ] = False,
) -> None:
    """Write the result up as one web page that opens offline."""
    path = updated(folder).report(output, values=not no_values)
    holds = (
        "It holds no record values." if no_values else "It shows record values; --no-values leaves them out."
    )
    say(f"Report in {output or folder / path.name}", holds)


SHOWN = 20  # about a screenful
WIDTH = 100

Subject = Annotated[str, Argument(metavar="DIR", help="The project folder; or a table, with --by.")]
By = Annotated[str | None, Option(metavar="COL", help="Rows go together if they agree in this column.")]
Limit = Annotated[
    int | None, Option(metavar="N", min=1, help=f"How many entities to show; else {SHOWN}, or all as JSON.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command()
@options.adding(options.READING)
def describe(
    subject: Subject,
    coverage: Annotated[
        float,
        Option(metavar="C", help="The share of an entity's rows to describe. Under 0.5 shows what is odd."),
    ] = 1.0,
    degree: Annotated[Literal["low", "high"], Option(help="Few columns for each entity, or many.")] = "low",
    diversity: Annotated[
        Literal["low", "high"], Option(help="The same columns from one entity to the next, or others.")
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
    as_json: Json = False,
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
    subject: Subject, by: By = None, limit: Limit = None, as_json: Json = False, **reading: Any
) -> None:
    """List the entities that may be wrong, worst first."""
    if _is_table(subject, by, reading):
        with progress() as report:
            project = samewise.dedupe(subject, ignore=[str(by)], progress=report, **reading)
        say(*(f"Note: {note}" for note in project.notes), file=sys.stderr)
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
