"""Asking a person in a terminal or a notebook: two records side by side, one key, the next question."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from math import inf
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from samewise.learning.answer_log import Verdict
from samewise.learning.label_store import MEANINGS
from samewise.pipeline.results.pair import Pair
from samewise.pipeline.results.run import Run
from samewise.project.labelling.differences import Stretch, lines
from samewise.wording import printable, say

if TYPE_CHECKING:
    from samewise.project.labelling.session import LabellingSession, Question

UNDO, QUIT = "undo", "quit"
KEYS = {"y": Verdict.YES, "n": Verdict.NO, "u": Verdict.UNSURE, "z": UNDO, "q": QUIT}
REPLIES = KEYS | {str(reply): reply for reply in KEYS.values()} | dict.fromkeys(("\x7f", "\b"), UNDO)
PROMPT = "The same?  " + "  ".join(f"[{key}] {reply}" for key, reply in KEYS.items()) + " "

LONGEST_KEY = 32  # bytes; an arrow key sends several, which must not be taken for letters
BEFORE_A_SPECIAL_KEY = ("\x00", "\xe0")  # on Windows; Page Down follows it with a "Q"
END_OF_INPUT = ("", "\x03", "\x04", "\x1a")

WIDEST_HEADER = 20
DIFFERENT, LETTER = "yellow", "bold underline"
SIGNS = {True: Text("="), False: Text("*", DIFFERENT), None: Text()}  # so that colour is never the only cue
LEGEND = "= same   * different, in the [bracketed] parts"


def interview(session: "LabellingSession", budget: float) -> None:
    """Ask the person until the budget, the questions or the input ends, or they quit."""
    if session.kind == "audit" and session.audit.is_stale:
        say("The results have changed since this audit began. To audit them instead, quit and close it.")
    with suppress(EOFError, KeyboardInterrupt), keyboard() as keys:
        while question := session.ask(new=session.answered < budget):
            reply = _put(keys, _heading(question, session, budget), question.pair, session.run)
            if reply == QUIT:
                return
            if reply == UNDO:
                say("Took back the last answer." if session.undo() else "There is nothing to undo.")
            else:
                session.answer(question.pair, MEANINGS[Verdict(reply)])
                say(f"Saved: {reply}." + (" Getting ready to learn from it..." if session.is_loading else ""))


def _heading(question: "Question", session: "LabellingSession", budget: float) -> Iterator[str]:
    if question.contradiction:
        yield question.remark
        for left, right, verdict in question.contradiction:
            pointer = ">" if (left, right) == question.pair.references else " "
            yield f"{pointer} {verdict:<3}  {left} and {right}"
        yield f"Look at this one again. You said {question.earlier}."
    elif session.kind == "audit":
        yield f"Audit question {session.audit.answered + 1:,} of {session.audit.budget:,}"
    else:
        if session.stopped_helping:
            yield "More answers have stopped helping. You can quit now."
        limit = f" of at most {budget:,}" if budget < inf else ""
        left_to_ask = "" if session.kind == "train" else f"; {session.backlog.questions:,} in the queue"
        yield f"Question {session.answered + 1:,}{limit}{left_to_ask}"
        if question.remark:
            yield question.remark


def _put(keys: "Lines", heading: Iterable[str], pair: Pair, run: Run) -> str:
    """Show a question, and return the reply: a verdict, UNDO or QUIT."""
    keys.discard()
    console = Console(highlight=False, markup=False, emoji=False)  # in a notebook, it shows HTML
    title = Text("\n".join(map(printable, heading)), "bold")
    console.print(Group("", title, side_by_side(pair, run), Text(LEGEND, "dim")))
    while (typed := keys.read(PROMPT).strip().lower()) not in REPLIES:
        pass
    return REPLIES[typed]


class Lines:
    """Replies that are read a line at a time, from a pipe or in a notebook."""

    def discard(self) -> None:
        """Keep what is waiting, since piped lines are meant to arrive before their questions."""

    def read(self, prompt: str) -> str:
        try:
            return input(prompt)
        finally:
            if not _in_notebook():
                print()


class Keys(Lines):
    """Replies that are read a key at a time, from a terminal."""

    def discard(self) -> None:
        """Drop the keys that were pressed before the question appeared, as they are no answer to it."""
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
