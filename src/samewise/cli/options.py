"""The arguments and options that several commands share."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext, redirect_stdout
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

Command = Callable[..., Any]
Facts = dict[str, Any]  # a command's summary, for --json
Texts = list[str] | None


def _no_table(folder: str) -> str:
    if Path(folder).suffix.lower() in (".csv", ".tsv", ".xlsx") and not Path(folder).is_dir():
        raise BadParameter("the results go in a folder, such as out; samewise merge then writes one table")
    return folder


def _kinds(given: Texts) -> Texts:
    if not all("=" in each for each in given or ()):
        raise BadParameter("give a column and its kind, as in --kind ref=code")
    return given


ProjectFolder = Annotated[Path, Argument(metavar="DIR", help="The project folder.")]
# Text, since a Path would drop one of a URL's slashes.
Output = Annotated[
    str, Option("--output", "-o", metavar="DIR", callback=_no_table, help="The project folder to write.")
]
Learner = Annotated[str | None, Option(metavar="NAME", help="What learns from the answers.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

# Each group of options is keyed by the library's keyword argument.
READING: dict[str, Any] = {
    "id": Annotated[
        Texts,
        Option(metavar="COL", help="The id column, once for all files or once for each; else row numbers."),
    ],
    "sheet": Annotated[Texts, Option(metavar="NAME", help="The workbook's sheet.")],
    "header_row": Annotated[
        list[int] | None, Option(metavar="N", min=0, help="The header's row, from 1; 0 for none.")
    ],
    "encoding": Annotated[Texts, Option(metavar="NAME", help="The text encoding, such as cp1250.")],
    "delimiter": Annotated[Texts, Option(metavar="CHAR", help="What separates the values.")],
}
NEEDS: dict[str, Any] = {
    "precision": Annotated[
        float | None,
        Option(metavar="P", help="Merge only what is expected to be this precise."),
    ],
    "recall": Annotated[
        float | None, Option(metavar="R", help="Review enough to expect this share of the true pairs.")
    ],
    "review_budget": Annotated[int | None, Option(metavar="N", help="Leave at most N pairs for review.")],
    "error_budget": Annotated[
        float | None, Option(metavar="N", help="Review the least that leaves N expected errors.")
    ],
    "match_from": Annotated[float | None, Option(metavar="SCORE", help="Merge only from this score.")],
    "review_from": Annotated[float | None, Option(metavar="SCORE", help="Review from this score.")],
}
CHOICES: dict[str, Any] = {
    "replace": Annotated[bool | None, Option("--replace", help="Go on though most saved rows would vanish.")],
    "on": Annotated[Texts, Option(metavar="COL", help="Match on these columns only. Repeatable.")],
    "kinds": Annotated[
        Texts,
        Option("--kind", metavar="COL=KIND", callback=_kinds, help="Say what a column holds. Repeatable."),
    ],
    "ignore": Annotated[
        Texts, Option(metavar="COL", help="Carry this column along, but not as evidence. Repeatable.")
    ],
    "duplicate_free": Annotated[
        Texts, Option(metavar="SOURCE", help="This source holds no entity twice. Repeatable.")
    ],
    "model": Annotated[str | None, Option(metavar="NAME", help="default or fellegi-sunter.")],
    "learner": Learner,
    "taught_by": Annotated[
        Path | None, Option(metavar="DIR", help="Learn from the answers given in another project.")
    ],
    "memory_limit": Annotated[
        float | None, Option(metavar="GB", help="Spill to the disk rather than use more memory.")
    ],
    **NEEDS,
    "never_merge": Annotated[
        Texts, Option(metavar="COL", help="No entity may hold two values of this column. Repeatable.")
    ],
    "always_merge": Annotated[
        Texts,
        Option(
            metavar="COL[,COL]",
            callback=lambda rules: rules and [rule.split(",") for rule in rules],
            help="Rows that agree on all of these columns share an entity. Repeatable.",
        ),
    ],
}
ENGINE: dict[str, Any] = {
    "engine": Annotated[str | None, Option(metavar="NAME", help="local, or spark for Parquet paths.")],
    "master": Annotated[
        str | None, Option(metavar="URL", help="Spark's master, or sc:// for Spark Connect.")
    ],
    "samples": Annotated[str | None, Option(metavar="DIR", help="Where Spark leaves projects to work on.")],
}


def adding(shared: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Give a command these options in its `**` parameter. Typer has no way to share a group of them."""

    def decorate(command: Command) -> Command:
        declared = signature(command)
        own = [each for each in declared.parameters.values() if each.kind is not Parameter.VAR_KEYWORD]
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in shared.items()
        ]
        vars(command)["__signature__"] = declared.replace(parameters=[*own, *added])
        command.__annotations__ |= shared
        return command

    return decorate


def with_json(command: Callable[..., Facts]) -> Command:
    """Give a command --json, which prints the facts that it returns and sends its words to standard error."""

    @wraps(command)
    def run(as_json: bool | None, **given: Any) -> None:
        with redirect_stdout(sys.stderr) if as_json else nullcontext():
            facts = command(**given)
        if as_json:
            print(json.dumps(facts, default=str))

    return adding({"as_json": Json})(run)
