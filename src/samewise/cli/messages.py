"""What the commands print: progress, and summaries as lines of text or as facts for --json."""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import samewise
from samewise.wording import counted, printable, say

if TYPE_CHECKING:
    from samewise.evaluation.scores import Evaluation
    from samewise.pipeline.results.summary import Summary
    from samewise.project.labelling.session import Tally
    from samewise.project.labelling.tables import Imported
    from samewise.project.project import Project

QUIET_SECONDS = 2.0  # work that ends sooner needs no commentary
COLUMNS_SHOWN = 30  # for each source; settings.toml has them all
WIDEST_NAME = 30  # longer column names overhang, so that one cannot push the rest off the screen
STEPS = {
    "label": "answer a few questions, to improve the result",
    "audit": "answer a random sample, to bound its errors",
    "merge": "write one fused row an entity",
    "serve": "look through it in a browser",
    "run": "match again, after overruling any of this in settings.toml",
}


def quoted(path: os.PathLike[str]) -> str:
    """Return a path as it must be typed in this platform's shell."""
    return subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(os.fspath(path))


def updated(folder: str | os.PathLike[str]) -> "samewise.Project":
    """Open a project and take in its new answers, with progress, since that may be a whole run."""
    with progress() as report:
        return samewise.open(folder, update=False).update(report)


@contextmanager
def progress(quiet_seconds: float = QUIET_SECONDS) -> Iterator[Callable[[str], None]]:
    """Give a function that reports each step on standard error, once the work has proved long."""
    started: float | None = None  # set at the first step, since a person may be answering until then
    last = ""
    waiting: list[str] = []
    lock = threading.Lock()

    def catch_up() -> None:
        with lock:
            say(*waiting, file=sys.stderr)
            waiting.clear()

    def report(phrase: str) -> None:
        nonlocal started, last
        if phrase == last:
            return
        last = phrase
        if started is None:
            started = time.monotonic()
            timer.start()
        elapsed = time.monotonic() - started
        with lock:
            waiting.append(f"{elapsed:6.1f} s  {phrase}")
        if elapsed >= quiet_seconds:
            catch_up()

    timer = threading.Timer(quiet_seconds, catch_up)
    try:
        yield report
    finally:
        timer.cancel()


def facts(project: "Project", folder: Path) -> dict[str, Any]:
    """Return the project's summary for --json, where `rows` is the total and `sources` has each one's."""
    summary = project.summary
    totals = {"rows": sum(summary.rows.values()), "sources": summary.rows}
    return asdict(summary) | totals | {"notes": project.notes, "folder": folder}


def noted(notes: Iterable[str]) -> list[str]:
    return [f"Note: {note}" for note in notes]


def outcome(project: "Project", folder: Path) -> Iterator[str]:
    summary = project.summary
    yield summary.matching
    for source in summary.rows:
        yield from _decisions(summary, source)
    for pairing in summary.pairings:
        yield "Paired " + " with ".join(f"{name}: {' + '.join(columns)}" for name, columns in pairing.items())
    yield from results(project, folder)


def results(project: "Project", folder: Path) -> Iterator[str]:
    summary = project.summary
    yield from noted(project.notes)
    yield ""
    yield from summary.sentences()
    extra = ", joined.csv, unmatched_left.csv, unmatched_right.csv" if summary.matched_rows else ""
    yield f"Results in {folder}: entities.csv, pairs.csv{extra}, settings.toml"


def next_steps(folder: Path, *commands: str) -> Iterator[str]:
    typed = [f"samewise {name} {quoted(folder)}{' -o merged.csv' * (name == 'merge')}" for name in commands]
    yield from ("", "Next:")
    for name, line in zip(commands, typed, strict=True):
        yield f"  {line:<{max(map(len, typed))}}  # {STEPS[name]}"


def expected(project: "Project") -> Iterator[str]:
    now = project.preview()
    held = "only the matches" if project.thresholds.strict else "the best guess"
    yield f"Review from {now.review_from:g}, match from {now.match_from:g}. The entities hold {held}."
    yield (
        f"Expected: {now.false_matches:,.1f} false among {counted(now.matches, 'matched pair')} "
        f"(precision {now.precision:.4f}), and {now.missed_matches:,.1f} missed (recall {now.recall:.4f}) "
        f"after a review of {counted(now.questions, 'question')}."
    )
    yield "These figures take the scores at their word. For a bound that holds: samewise audit"


def tradeoff(project: "Project") -> Iterator[str]:
    yield "Review from  Match from  To review  Questions      False     Missed  Precision  Recall"
    for row in project.tradeoff().iter_rows(named=True):
        yield (
            "{review_from:>11g}{match_from:>12g}{to_review:>11,}{questions:>11,}{false_matches:>11,.1f}"
            "{missed_matches:>11,.1f}{precision:>11.4f}{recall:>8.4f}"
        ).format_map(row)
    yield "To choose, add --precision, --recall, --review-budget or --error-budget; see --help."


def tally(given: "Tally") -> Iterator[str]:
    total = counted(given.yes + given.no + given.unsure, "answer")
    yield f"Saved {total}: {given.yes:,} yes, {given.no:,} no, {given.unsure:,} unsure."
    if given.nothing_left:
        yield f"There is nothing left to ask{' you' * bool(given.backlog.waiting)}."
    elif given.stopped_helping:
        yield "More answers have stopped helping."
    elif given.backlog.questions:
        yield f"Still in the queue: {counted(given.backlog.questions, 'question')}."


def imported(counts: "Imported") -> Iterator[str]:
    rest = {"known already": counts.known, "blank": counts.blank}
    skipped = "".join(f"; {count:,} {why}" for why, count in rest.items() if count)
    yield f"Imported {counted(counts.new, 'answer')}{skipped}."
    if counts.overruled:
        yield f"Note: {counted(counts.overruled, 'label')} gave way to a later one for the same pair."


def exported(answers: int, path: Path) -> str:
    return f"Exported {counted(answers, 'answer')} to {path}."


def scores(evaluation: "Evaluation") -> Iterator[str]:
    pairwise, blocking = evaluation.pairwise, evaluation.blocking
    yield "           precision  recall      F1"
    for name, each in (("Pairwise", pairwise), ("B-cubed", evaluation.bcubed)):
        yield f"{name:<10}{each.precision:>10.4f}{each.recall:>8.4f}{each.f1:>8.4f}"
    pair = "left-right pair" if evaluation.left_right_only else "pair"
    yield (
        f"Found {pairwise.correct_pairs:,} of {counted(pairwise.true_pairs, f'true {pair}')}, "
        f"and {pairwise.found_pairs - pairwise.correct_pairs:,} false."
    )
    yield (
        f"Blocking kept {counted(blocking.candidates, 'candidate')} and lost "
        f"{counted(blocking.lost_pairs, 'true pair')} ({1 - blocking.recall:.2%})."
    )
    if evaluation.rows_without_truth:
        yield f"Not scored: {counted(evaluation.rows_without_truth, 'row')} that the truth leaves out."


def _decisions(summary: "Summary", source: str) -> Iterator[str]:
    free = ", taken to be duplicate-free" if summary.duplicate_free.get(source) else ""
    yield f"{source}: {counted(summary.rows[source], 'row')}{free}"
    columns = list(summary.columns(source).items())
    width = min(WIDEST_NAME, max((len(printable(column)) for column, _ in columns), default=0))
    for column, meaning in columns[:COLUMNS_SHOWN]:
        yield f"  {printable(column):<{width}}  {meaning}"
    if len(columns) > COLUMNS_SHOWN:
        yield f"  and {len(columns) - COLUMNS_SHOWN} more, listed in settings.toml"
