"""The conversation with a person: a question, one key, the next question."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from rich.console import Console, Group
from rich.text import Text

from samewise.evaluation.audit.audit import Audit
from samewise.learning.answer_log import Verdict
from samewise.learning.label_store import MEANINGS, VERDICTS
from samewise.pipeline.results.pair import Pair
from samewise.pipeline.results.run import Run
from samewise.project.labelling.differences import printable
from samewise.project.labelling.session import LabellingSession, Question
from samewise.project.labelling.terminal import LEGEND, Lines, keyboard, say, side_by_side

UNDO, QUIT = "undo", "quit"
KEYS = {"y": Verdict.YES, "n": Verdict.NO, "u": Verdict.UNSURE, "z": UNDO, "q": QUIT}
REPLIES = KEYS | {str(reply): reply for reply in KEYS.values()} | dict.fromkeys(("\x7f", "\b"), UNDO)
PROMPT = "The same?  " + "  ".join(f"[{key}] {reply}" for key, reply in KEYS.items()) + " "
TOOK_BACK, NOTHING_TO_UNDO = "Took back the last answer.", "There is nothing to undo."


def put(keys: Lines, heading: Iterable[str], pair: Pair, run: Run) -> str:
    """Returns a verdict, UNDO or QUIT."""
    keys.discard()
    console = Console(highlight=False, markup=False, emoji=False)  # in a notebook, it shows HTML
    title = Text("\n".join(map(printable, heading)), "bold")
    console.print(Group("", title, side_by_side(pair, run), Text(LEGEND, "dim")))
    while (typed := keys.read(PROMPT).strip().lower()) not in REPLIES:
        pass
    return REPLIES[typed]


def interview(session: LabellingSession) -> None:
    """Ends with the budget, the questions or the input, or when the person quits."""
    with suppress(EOFError, KeyboardInterrupt), keyboard() as keys:
        question = _next(session)
        while question:
            reply = put(keys, _heading(question, session), question.pair, session.run)
            if reply == QUIT:
                return
            if reply == UNDO:
                undone = session.undo()
                say(TOOK_BACK if undone else NOTHING_TO_UNDO)
                question = undone or question
            else:
                session.answer(question, Verdict(reply))
                say(f"Saved: {reply}." + (" Getting ready to learn from it..." if session.is_loading else ""))
                question = _next(session)


def _next(session: LabellingSession) -> Question | None:
    return session.ask_again() or session.ask()


def _heading(question: Question, session: LabellingSession) -> Iterator[str]:
    if not question.contradiction:
        if session.stopped_helping:
            yield "More answers have stopped helping. You can quit now."
        yield f"Question {session.answered + 1:,} of at most {session.budget:,}"
        if question.remark:
            yield question.remark
        return
    yield 'These answers cannot all be right. Until one changes, the "no" holds.'
    for left, right, same in question.contradiction:
        one, other = (":".join(session.run.records.row(row)) for row in (left, right))
        is_asked = {left, right} == set(question.pair.rows)
        yield f"{'>' if is_asked else ' '} {VERDICTS[same]:<3}  {one} and {other}"
    yield f"Look at this one again. You said {question.earlier}."


def audit_interview(audit: Audit, most: int, who: str | None) -> None:
    """Ends after `most` answers, with the questions or the input, or when the person quits."""
    if audit.is_stale:
        say("The results have changed since this audit began. To audit them instead, quit and close it.")
    with suppress(EOFError, KeyboardInterrupt), keyboard() as keys:
        while most > 0 and (pair := audit.ask(who)):
            heading = f"Audit question {audit.answered + 1:,} of {audit.budget:,}"
            reply = put(keys, [heading], pair, audit.run)
            if reply == QUIT:
                return
            if reply == UNDO:
                undone = audit.undo(who) is not None
                say(TOOK_BACK if undone else NOTHING_TO_UNDO)
                most += undone
            else:
                audit.answer(pair, MEANINGS[Verdict(reply)], who)
                say(f"Saved: {reply}.")
                most -= 1
