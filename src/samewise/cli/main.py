"""The process around a command: quick to start, one line for a mistake, quick to end."""

import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

from samewise.errors import SamewiseError
from samewise.project.labelling.terminal import say

# In a URL: between the user and the last @, since people paste passwords unescaped; and as a parameter.
PASSWORDS = (
    re.compile(r"(://?[^:/@\s]*:).*(?=@)", re.DOTALL),
    re.compile(r"([?&]\w*(?:pass|pwd|secret|_key)\w*=)[^&]*", re.IGNORECASE),
)


def main() -> None:
    # Imports make most of a run's objects and few are garbage; the data itself is in arrays.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every console can show every name
    status = run_command()
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    # Every file is closed by now, and taking numba and polars apart object by object is slow.
    os._exit(status)


def run_command(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status. By default the arguments are the process's own."""
    from typer import TyperException

    from samewise.cli.app import app

    def complain(*lines: str) -> None:
        given = " ".join(sys.argv[1:] if arguments is None else arguments)
        say(*(_without_passwords(line, given) for line in lines), file=sys.stderr)

    try:
        return int(app(arguments, prog_name="samewise", standalone_mode=False) or 0)
    except TyperException as mistyped:
        cast(Any, mistyped).show(usage := io.StringIO())
        complain(*usage.getvalue().splitlines())
        return mistyped.exit_code
    except SamewiseError as error:
        complain(f"Error: {error}")
    except OSError as error:
        complain(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
    except UnicodeEncodeError as error:  # a shell passes on bytes of any encoding
        complain(f"Error: {error.object!r} is not valid text; give it as UTF-8")
    except MemoryError:
        complain("Error: the memory ran out; dedupe, link and run can spill to the disk with --memory-limit")
    return 1


def _without_passwords(line: str, given: str) -> str:
    """A URL that was put in the wrong place is quoted back as any other mistake is."""
    for password in PASSWORDS:
        if password.search(given):
            line = password.sub(r"\1***", line)
    return line
