"""The pages that ask about pairs (to teach, to review or to audit), and those that report on the answers."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, StringConstraints

from samewise.pipeline.prepare import Progress
from samewise.project.labelling.session import LabellingSession
from samewise.project.project import Project
from samewise.web.rendering import go_to, page
from samewise.web.workspace import Space, Workspace, check_version, version_of

VERDICTS = {"yes": True, "no": False, "unsure": None}
LISTED = 100  # of the escalated pairs, and of the latest answers

Kind = Literal["train", "review", "unsure", "audit"]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
Who = Annotated[Name, Form()]
Version = Annotated[str, Form()]

router = APIRouter()


class Answer(BaseModel):
    left: str  # as source:id
    right: str
    verdict: Literal["yes", "no", "unsure"]
    version: str  # of the two records' values
    who: Name


@router.get("/questions/{kind}")
def questions(request: Request, kind: Kind) -> Response:
    return page(request, "questions.html", kind=kind)


@router.post("/questions/{kind}/ask")
def ask(request: Request, space: Space, kind: Kind, who: Who) -> Response:
    return _card(request, space, kind, who)


@router.post("/questions/{kind}/answer")
def answer(request: Request, space: Space, kind: Kind, given: Annotated[Answer, Form()]) -> Response:
    pair = given.left, given.right
    with space.asking.held() as project:
        values = (project.catalogue.record(reference).values for reference in pair)
        check_version(given.version, version_of(*values), "these records have changed")
        status = project.session(kind, given.who).answer(pair, VERDICTS[given.verdict])
    return _card(request, space, kind, given.who, status)


@router.post("/questions/{kind}/undo")
def undo(request: Request, space: Space, kind: Kind, version: Version, who: Who) -> Response:
    with space.asking.held() as project:
        session = project.session(kind, who)
        check_version(version, _last_answer(session), "you have answered elsewhere")
        outcome = "undone" if session.undo() else "nothing to undo"
    return _card(request, space, kind, who, outcome)


@router.get("/reviewers")
def reviewers(request: Request, space: Space) -> Response:
    with space.asking.held() as project:
        answers, escalated, flagged = project.answers, project.escalated, project.flagged
        needed = project.reviewers
    return page(
        request,
        "reviewers.html",
        needed=needed,
        people=answers["who"].value_counts(sort=True).rows(),
        latest=answers.tail(LISTED).reverse().to_dicts(),
        escalated=escalated.head(LISTED).to_dicts(),
        escalated_count=escalated.height,
        flagged_count=flagged.height,
    )


@router.post("/reviewers")
def set_reviewers(request: Request, space: Space, needed: Annotated[int, Form()]) -> Response:
    with space.asking.held() as project:
        project.reviewers = needed
    return go_to(request, "reviewers")


@router.get("/audit")
def audit(request: Request, space: Space) -> Response:
    with space.asking.held() as project:
        if project.audit_in_progress:
            return page(request, "questions.html", kind="audit")
        return page(request, "audit.html", certificates=project.certificates[::-1])


@router.post("/audit/open")
def open_audit(space: Space, budget: Annotated[int, Form(ge=1)]) -> dict[str, str]:
    def draw(project: Project, progress: Progress) -> None:
        project.update(progress)
        project.open_audit(budget)

    space.change("Drawing the audit's sample", draw)
    return {}


@router.post("/audit/close")
def close_audit(request: Request, space: Space, version: Version, who: Who) -> Response:
    with space.asking.held() as project:
        audit = project.session("audit", who).audit
        check_version(version, version_of(audit.number), "another audit has begun")
        audit.close()
    return go_to(request, "audit")


def _card(request: Request, space: Workspace, kind: Kind, who: str, outcome: str = "") -> Response:
    """Render the reviewer's next question. It shows no score, which would hint at the answer."""
    with space.asking.held() as project:
        session = project.session(kind, who)
        question, backlog = session.ask(), session.backlog
        if question or not backlog.needs_update:
            return page(
                request,
                "parts/question.html",
                kind=kind,
                question=question,
                lines=project.differences(question.pair) if question else [],
                outcome=outcome,
                backlog=backlog,
                answered=project.answers.height,
                audit=session.audit if kind == "audit" else None,
                last_answer=_last_answer(session),
            )
    space.catch_up(space.asking)  # a review is over only when its answers bring up no further pairs
    return _card(request, space, kind, who, outcome)


def _last_answer(session: LabellingSession) -> str:
    return version_of(session.answered, session.last_action)
