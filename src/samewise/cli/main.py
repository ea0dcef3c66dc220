"""The `samewise` program: it lists the commands, runs one, and reports any mistake in one line."""

import ctypes
import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, cast

from typer import Exit, Option, Typer, TyperException

from samewise.cli import matching, mentions, results, reviewing
from samewise.errors import SamewiseError
from samewise.wording import say

# A password in a URL is a parameter, or runs from the user to the last @, as people paste it unescaped.
PASSWORDS = (
    re.compile(r"(://?[^:/@\s]*:).*(?=@)", re.DOTALL),
    re.compile(r"([?&]\w*(?:pass|pwd|secret|_key)\w*=)[^&]*", re.IGNORECASE),
)
LIBRARY_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",  # our matrices are small, and idle threads of OpenBLAS keep a core busy
    "_RJEM_MALLOC_CONF": f"narenas:{(os.cpu_count() or 1) // 4 + 1}",  # polars' threads reuse freed memory
}
# glibc's M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD. With these, an array takes the place of one that
# any thread has freed, which is much quicker than new memory from the system.
MALLOC_OPTIONS = {-8: 1, -3: 2**25, -1: 2**28}


app = Typer(
    help="Find the records that mean the same thing.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help prints sooner
    pretty_exceptions_enable=False,  # its tracebacks can show records
)
for group in (matching, reviewing, results, mentions):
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
    """Declare the options that come before any command."""


def main() -> None:
    # Imports make most of a run's objects and few are garbage; the data itself is in arrays.
    gc.set_threshold(200_000)
    for name, value in LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            for option in MALLOC_OPTIONS.items():
                ctypes.CDLL(None).mallopt(*option)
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
    """Run a command and return its exit status. By default the arguments are the process's own."""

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
    """Mask passwords, since an error may quote a database URL that was given in the wrong place."""
    for password in PASSWORDS:
        if password.search(given):
            line = password.sub(r"\1***", line)
    return line
