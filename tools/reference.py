"""Write the generated part of docs/reference.md from the commands' and the calls' own descriptions."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

from typer.main import get_command

import samewise
from samewise.cli import options
from samewise.cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MARK = "<!-- `make reference` writes the rest of this page. -->\n"
GROUPS = {"reading": options.READING, "matching": options.CHOICES, "engine": options.ENGINE}
EXPLAINED_ONCE = ("folder", "--json")  # in the page's introduction


def generated() -> str:
    return "\n".join([MARK, *_commands(), *_calls()])


def _commands() -> Iterator[str]:
    """Yield a section for each command, and then one for each group of options that several share."""
    shared: dict[str, list] = {}
    for name, command in get_command(app).commands.items():
        parameters = {each.name: each for each in command.params}
        groups = [group for group, members in GROUPS.items() if members.keys() <= parameters.keys()]
        for group in groups:
            shared.setdefault(group, [parameters[member] for member in GROUPS[group]])
        own = [each for each in command.params if not any(each.name in GROUPS[group] for group in groups)]
        arguments = [
            each.metavar + "..." * (each.nargs < 0) for each in own if not each.opts[0].startswith("-")
        ]
        takes = (
            f" Takes the {', '.join(groups)} options.".replace(", engine", " and engine") if groups else ""
        )
        takes += " Has `--json`." * ("as_json" in parameters)
        yield f"## `{' '.join(['samewise', name, *arguments])}`\n\n{_one_line(command.help)}{takes}\n"
        if listed := [each for each in own if each.opts[0] not in EXPLAINED_ONCE]:
            yield from dict.fromkeys(_table(listed))  # explain takes two ids, described alike
    for group, parameters in shared.items():
        yield f"## {group.title()} options\n"
        yield from _table(parameters)


def _table(parameters: list) -> Iterator[str]:
    yield "| Give | Meaning |\n| --- | --- |"
    for each in parameters:
        flags = [flag for flag in (*each.opts, *each.secondary_opts) if flag.startswith("-")]
        words = " ".join(filter(None, [", ".join(flags), each.metavar]))
        has_default = each.default is not None and not isinstance(each.default, bool)
        default = f" Default: `{each.default}`." if has_default else ""
        yield f"| `{_one_line(words)}` | {_one_line(each.help)}{default} |"
    yield ""


def _calls() -> Iterator[str]:
    """Yield a table of the package's public names, and one of a project's."""
    for heading, prefix, owner in (
        ("Calls", "samewise", samewise),
        ("A project", "project", samewise.Project),
    ):
        yield f"## {heading}\n\n| Name | Meaning |\n| --- | --- |"
        for name in (name for name in dir(owner) if not name.startswith("_")):
            member = getattr(owner, name)
            call = _signature(member) if inspect.isfunction(member) else ""
            yield f"| `{prefix}.{name}{call}` | {_one_line(inspect.getdoc(member))} |"
        yield ""


def _signature(function: object) -> str:
    signature = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
    ]
    bare = [each for each in bare if each.name != "progress"]  # the introduction covers it
    return re.sub(r"<function .*? at \w+>", "...", str(inspect.Signature(bare)))


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text(encoding="utf-8").partition(MARK)[0] + generated(), encoding="utf-8")
