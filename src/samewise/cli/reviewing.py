"""The commands that improve and check a result: label, decide and audit."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option, Typer

import samewise
from samewise.cli import messages as wording
from samewise.cli import options
from samewise.cli.messages import expected, progress, quoted, results, tradeoff
from samewise.errors import SamewiseError
from samewise.tables.places import locate
from samewise.wording import counted, say

if TYPE_CHECKING:
    from samewise.evaluation.audit.audit import Audit

BUDGET = 100  # about ten minutes of answering, and most of what answers can gain
UNDONE = "Took back the {kind} about {left_id} and {right_id}, of {when:%Y-%m-%d %H:%M} UTC."

app = Typer()


@app.command()
@options.with_json
def label(
    folder: options.ProjectFolder,
    budget: Annotated[
        int | None,
        Option(metavar="N", min=0, help=f"Ask at most this many; in training, {BUDGET} by default."),
    ] = None,
    review: Annotated[bool, Option("--review", help="Work through the review queue.")] = False,
    unsure: Annotated[bool, Option("--unsure", help='Look again at the pairs answered "unsure".')] = False,
    undo: Annotated[bool, Option("--undo", help="Take back your last answer, import or edit.")] = False,
    undo_update: Annotated[
        bool, Option("--undo-update", help="Take back all the answers that the results last took in.")
    ] = False,
    who: Annotated[
        str | None, Option(metavar="NAME", help="Who answers; your login name by default.")
    ] = None,
    reviewers: Annotated[
        int | None, Option(metavar="N", min=1, max=2, help="From now on, want this many answers a pair.")
    ] = None,
    labels: Annotated[
        str | None, Option("--from", metavar="LABELS", help="Import a table of left_id,right_id,label.")
    ] = None,
    truth: Annotated[str | None, Option(metavar="FILE", help="Answer from a known truth.")] = None,
    export: Annotated[Path | None, Option(metavar="FILE", help="Write the answers to a CSV file.")] = None,
    strategy: Annotated[str | None, Option(metavar="NAME", help="How questions are chosen.")] = None,
    learner: options.Learner = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Another seed gives other questions.")] = 0,
) -> options.Facts:
    """Answer a few questions, to make the results better."""
    from samewise.learning.answer_log import reviewer

    project = samewise.open(folder, update=False)
    answer = project.oracle(truth) if truth else None
    if reviewers:
        project.reviewers = reviewers
    if undo_update:
        with progress() as report:
            say(f"Took back {counted(project.undo_update(who), 'action')}.")
            project.update(report)
    if undo:
        last = project.actions(reviewer(who)).head(1).to_dicts()
        project.undo(who)
        say(UNDONE.format_map(last[0]) if last else f"{reviewer(who)} has nothing to undo.")
        with progress() as report:
            project.update(report)
    if labels:
        with progress() as report:
            say(*wording.imported(project.import_labels(labels, learner=learner, who=who, progress=report)))
    if truth or review or unsure or budget is not None or not (labels or export or undo or undo_update):
        with progress() as report:
            tally = project.label(
                answer,
                BUDGET if budget is None and not (review or unsure) else budget,
                review=review,
                unsure=unsure,
                strategy=strategy,
                learner=learner,
                seed=seed,
                who=who or (locate(truth).name if truth else None),
                progress=report,
            )
        say(*wording.tally(tally))
    if export:
        say(wording.exported(project.export_labels(export), export))
    say(*wording.results(project, folder), *wording.next_steps(folder, "audit", "merge"))
    return wording.facts(project, folder)


@app.command()
@options.adding(options.NEEDS)
def decide(
    folder: options.ProjectFolder,
    reset: Annotated[bool, Option("--reset", help="Take back every need stated before.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    **targets: Any,
) -> None:
    """Show the trade between errors and review, or apply a need."""
    applying = reset or any(need is not None for need in targets.values())
    project = samewise.open(folder, update=False)
    if applying:
        with progress() as report:
            project.decide(progress=report, **targets)
    if as_json:
        now = asdict(project.preview()) | {"strict": project.thresholds.strict}
        rows = sum(project.summary.rows.values())
        say(json.dumps({"rows": rows, "now": now, "tradeoff": project.tradeoff().to_dicts()}))
    elif applying:
        say(*expected(project), *results(project, folder))
    else:
        say(*tradeoff(project), "", *expected(project))


@app.command()
def audit(
    folder: options.ProjectFolder,
    precision: Annotated[
        float | None, Option(metavar="P", help="Certify this precision, or else exit with status 1.")
    ] = None,
    truth: Annotated[str | None, Option(metavar="FILE", help="Answer from a known truth.")] = None,
    budget: Annotated[int, Option(metavar="N", help="Ask at most this many questions.")] = 300,
    seed: Annotated[int | None, Option(metavar="N", help="Repeat a sample; by default it is random.")] = None,
    close: Annotated[bool, Option("--close", help="End the open audit now, and apply its answers.")] = False,
    show: Annotated[bool, Option("--show", help="Ask nothing, and list what every audit found.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print each certificate as a line of JSON.")] = False,
) -> None:
    """Answer a random sample, to bound the precision and recall."""
    if (close or show) and (truth or precision is not None):
        raise SamewiseError("--close and --show ask nothing; leave out --precision and --truth")
    project = samewise.open(folder, update=False)
    if close:
        if (unfinished := project.audit_in_progress) is None:
            raise SamewiseError(f"no audit is open in {folder}")
        unfinished.end()
        with progress() as report:
            project.update(report)
        certificates = [unfinished.bounds]
    elif show:
        certificates = project.certificates
    else:
        answer, who = (project.oracle(truth), locate(truth).name) if truth else (None, None)
        with progress() as report:
            certificates = [project.audit(answer, budget, precision, seed=seed, who=who, progress=report)]
    if as_json:
        say(*(json.dumps(asdict(each)) for each in certificates))
    else:
        say(*(line for each in certificates for line in ("", *each.lines())))
        if not certificates:
            say(f"{folder} has had no audit.")
        if unfinished := project.audit_in_progress:
            say(*_next_steps(unfinished, f"samewise audit {quoted(folder)}"))
    if not (close or show) and (goal := certificates[0].goal) and not goal.certified:
        raise Exit(1)


def _next_steps(audit: "Audit", command: str) -> Iterator[str]:
    goal = audit.bounds.goal
    yield "The audit is open, and its answers have not been applied."
    if left := audit.budget - audit.answered:
        yield f"  To answer the {left:,} left: {command} --budget {left}"
    elif goal and goal.more_answers:
        yield f"  To go on: {command} --budget {goal.more_answers}"
    yield f"  To apply them, which may change the entities: {command} --close"
