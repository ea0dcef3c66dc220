"""All the commands, in the order that the help lists them."""

from typing import Annotated

from typer import Exit, Option, Typer

from samewise.cli import explaining, matching, mentions, merging, reviewing

app = Typer(
    help="Find the records that mean the same thing.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help prints sooner
    pretty_exceptions_enable=False,  # its tracebacks can show records
)
for group in (matching, reviewing, explaining, merging, mentions):
    app.add_typer(group.app)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"samewise {version('samewise')}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Those that come before any command."""
