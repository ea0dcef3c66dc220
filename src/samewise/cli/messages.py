"""What the commands say, as lines."""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import samewise
from samewise.pipeline.results.summary import counted
from samewise.project.labelling.differences import printable
from samewise.project.labelling.terminal import say

if TYPE_CHECKING:
    from samewise.evaluation.scores import Evaluation
    from samewise.pipeline.results.summary import Summary
    from samewise.project.labelling.session import Tally
    from samewise.project.labelling.tables import Imported
    from samewise.project.project import Project

QUIET_SECONDS = 2.0  # work that ends sooner needs no commentary


def quoted(path: os.PathLike[str]) -> str:
    """A path as it must be typed in this platform's shell."""
    return subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(os.fspath(path))


def updated(folder: str | os.PathLike[str]) -> "samewise.Project":
    """Taking in new answers may be a whole run, which is not to pass in silence."""
    with progress() as report:
        return samewise.open(folder, update=False).update(report)


@contextmanager
def progress(quiet_seconds: float = QUIET_SECONDS) -> Iterator[Callable[[str], None]]:
    """Reports each step on standard error, once the work has proved long."""
    started: float | None = None  # at the first step: the time before it may be a person's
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


COLUMNS_SHOWN = 30  # a source; settings.toml has them all
WIDEST_NAME = 30  # longer column names overhang, so that one cannot push the rest off the screen
STEPS = {
    "label": "answer a few questions, to improve the result",
    "audit": "answer a random sample, to bound its errors",
    "merge": "write one fused row an entity",
    "serve": "look through it in a browser",
    "run": "match again, after overruling any of this in settings.toml",
}


def outcome(project: "Project", folder: Path) -> Iterator[str]:
    summary = project.summary
    for source in summary.rows:
        yield from _decisions(summary, source)
    for pairing in summary.pairings:
        yield "Paired " + " with ".join(f"{name}: {' + '.join(columns)}" for name, columns in pairing.items())
    yield from results(project, folder)


def results(project: "Project", folder: Path) -> Iterator[str]:
    summary = project.summary
    yield from (f"Note: {note}" for note in project.notes)
    yield ""
    for source, matched in summary.matched_rows.items():
        yield f"{source}: {matched:,} of {counted(summary.rows[source], 'row')} matched."
    found = f"{counted(sum(summary.rows.values()), 'row')}, {counted(summary.entities, 'entity', 'entities')}"
    if summary.entities_with_several_rows:
        found += (
            f"; {summary.entities_with_several_rows:,} with several rows, at most {summary.largest_entity:,}"
        )
    yield f"{found}. {counted(summary.pairs_to_review, 'pair')} to review."
    if summary.answers:
        yield f"The results follow {counted(summary.answers, 'answer')}."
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
        yield "There is nothing left to ask."
    elif given.stopped_helping:
        yield "More answers have stopped helping."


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
    aside = {column: f"not evidence: {why}" for column, why in summary.set_aside.get(source, {}).items()}
    columns = list((summary.kinds.get(source, {}) | aside).items())
    width = min(WIDEST_NAME, max((len(printable(column)) for column, _ in columns), default=0))
    for column, meaning in columns[:COLUMNS_SHOWN]:
        yield f"  {printable(column):<{width}}  {meaning}"
    if len(columns) > COLUMNS_SHOWN:
        yield f"  and {len(columns) - COLUMNS_SHOWN} more, listed in settings.toml"
