"""Two records side by side, with what differs marked in signs as well as in colour."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from rich import box
from rich.table import Table
from rich.text import Text

from samewise.pipeline.results.pair import Pair
from samewise.pipeline.results.run import Run
from samewise.project.labelling.differences import Stretch, lines, printable


def say(*lines: str, file: TextIO | None = None) -> None:
    for line in lines:
        print(printable(line), file=file, flush=True)


LONGEST_KEY = 32  # bytes; an arrow key sends several, which must not be taken for letters
BEFORE_A_SPECIAL_KEY = ("\x00", "\xe0")  # on Windows; Page Down follows it with a "Q"
END_OF_INPUT = ("", "\x03", "\x04", "\x1a")


class Lines:
    def discard(self) -> None:
        """Nothing: lines that are piped in are meant to come early."""

    def read(self, prompt: str) -> str:
        try:
            return input(prompt)
        finally:
            if not _in_notebook():
                print()


class Keys(Lines):
    def discard(self) -> None:
        """A key that was pressed before a question appeared is no answer to it."""
        if sys.platform == "win32":
            import msvcrt

            while msvcrt.kbhit():
                msvcrt.getwch()
        else:
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def read(self, prompt: str) -> str:
        print(prompt, end="", flush=True)
        try:
            if sys.platform == "win32":
                import msvcrt

                key = msvcrt.getwch()
                if key in BEFORE_A_SPECIAL_KEY:
                    key += msvcrt.getwch()
            else:
                key = os.read(sys.stdin.fileno(), LONGEST_KEY).decode(errors="replace")
        finally:
            print()
        if key in END_OF_INPUT:
            raise EOFError
        return key


@contextmanager
def keyboard() -> Iterator[Lines]:
    # click's getchar resets the terminal at every call, which drops a key pressed just after the prompt.
    if _in_notebook() or not (sys.stdin and sys.stdin.isatty()):
        yield Lines()
    elif sys.platform == "win32":
        yield Keys()
    else:
        import termios
        import tty

        before = termios.tcgetattr(sys.stdin)
        try:
            tty.setcbreak(sys.stdin)
            yield Keys()
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules


WIDEST_HEADER = 20
DIFFERENT, LETTER = "yellow", "bold underline"
SIGNS = {True: Text("="), False: Text("*", DIFFERENT), None: Text()}
LEGEND = "= same   * different, in the [bracketed] parts"


def side_by_side(pair: Pair, run: Run) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(max_width=WIDEST_HEADER, overflow="fold", style="dim")
    table.add_column(min_width=1)
    for reference in pair.references:
        table.add_column(Text(printable(reference)), overflow="fold")
    for line in lines(pair, run):
        table.add_row(Text(line.header), SIGNS[line.same], _bracketed(line.left), _bracketed(line.right))
    return table


def _bracketed(stretches: list[Stretch]) -> Text:
    text = Text()
    for stretch in stretches:
        words = Text.assemble(*((letters, LETTER if is_odd else "") for letters, is_odd in stretch.letters))
        text.append(Text.assemble("[", words, "]", style=DIFFERENT) if stretch.differs else words)
    return text
