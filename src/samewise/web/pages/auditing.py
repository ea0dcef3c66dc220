"""An audit's questions, and the certificates that audits have given."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from samewise.errors import SamewiseError
from samewise.evaluation.audit.audit import Audit
from samewise.pipeline.prepare import Progress
from samewise.pipeline.results.pair import Pair
from samewise.project.project import Project
from samewise.web.pages.questions import VERDICTS, Answer, Who
from samewise.web.rendering import go_to, page
from samewise.web.workspace import Space

router = APIRouter(prefix="/audit")


@router.get("")
def audit(request: Request, space: Space) -> Response:
    with space.asking.held() as project:
        if project.audit_in_progress:
            return page(request, "questions.html", kind="audit")
        return page(request, "audit.html", certificates=project.certificates[::-1])


@router.post("/open")
def open_audit(space: Space, budget: Annotated[int, Form(ge=1)]) -> dict[str, str]:
    def draw(project: Project, progress: Progress) -> None:
        project.update(progress)
        project.open_audit(budget)

    space.change("Drawing the audit's sample", draw)
    return {}


@router.post("/ask")
def ask(request: Request, space: Space, who: Who) -> Response:
    with space.asking.held() as project:
        return _card(request, project, _open(project).ask(who))


@router.post("/answer")
def answer(request: Request, space: Space, given: Annotated[Answer, Form()]) -> Response:
    with space.asking.held() as project:
        audit = _open(project)
        audit.answer((given.left, given.right), VERDICTS[given.verdict], given.who)
        return _card(request, project, audit.ask(given.who), "settled")


@router.post("/undo")
def undo(request: Request, space: Space, who: Who) -> Response:
    with space.asking.held() as project:
        audit = _open(project)
        pair = audit.undo(who)
        return _card(request, project, pair or audit.ask(who), "undone" if pair else "nothing to undo")


@router.post("/close")
def close(request: Request, space: Space) -> Response:
    with space.asking.held() as project:
        _open(project).close()
    return go_to(request, "audit")


def _open(project: Project) -> Audit:
    if (audit := project.audit_in_progress) is None:
        raise SamewiseError("this audit has been finished; reload the page to see what it found")
    return audit


def _card(request: Request, project: Project, pair: Pair | None, last: str = "") -> Response:
    """No score or bound is shown, as either would hint at the answer."""
    audit = _open(project)
    return page(
        request,
        "parts/question.html",
        kind="audit",
        pair=pair,
        lines=project.differences(pair) if pair else [],
        last=last,
        answered=audit.answered,
        budget=audit.budget,
    )
