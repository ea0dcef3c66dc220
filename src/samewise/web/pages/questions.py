"""Training and review questions, and the pairs that reviewers could not settle."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, StringConstraints

from samewise.pipeline.results.pair import Pair
from samewise.project.project import Project
from samewise.web.rendering import go_to, page
from samewise.web.workspace import Space

VERDICTS = {"yes": True, "no": False, "unsure": None}

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
Who = Annotated[Name, Form()]


class Answer(BaseModel):
    left: str  # source:id
    right: str
    verdict: Literal["yes", "no", "unsure"]
    who: Name


Kind = Literal["train", "review"]
LISTED = 100  # of the escalated pairs, and of the latest answers

router = APIRouter()


@router.get("/questions/{kind}")
def questions(request: Request, kind: Kind) -> Response:
    return page(request, "questions.html", kind=kind)


@router.post("/questions/{kind}/ask")
def ask(request: Request, space: Space, kind: Kind, who: Who) -> Response:
    with space.asking.held() as project:
        return _card(request, project, kind, who, project.question(kind, who))


@router.post("/questions/{kind}/answer")
def answer(request: Request, space: Space, kind: Kind, given: Annotated[Answer, Form()]) -> Response:
    with space.asking.held() as project:
        status = project.tell((given.left, given.right), VERDICTS[given.verdict], given.who)
        return _card(request, project, kind, given.who, project.question(kind, given.who), status)


@router.post("/questions/{kind}/undo")
def undo(request: Request, space: Space, kind: Kind, who: Who) -> Response:
    with space.asking.held() as project:
        if pair := project.undo(who):
            return _card(request, project, kind, who, pair, "undone")
        return _card(request, project, kind, who, project.question(kind, who), "nothing to undo")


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


def _card(
    request: Request, project: Project, kind: Kind, who: str, pair: Pair | None, last: str = ""
) -> Response:
    return page(
        request,
        "parts/question.html",
        kind=kind,
        pair=pair,
        lines=project.differences(pair) if pair else [],
        last=last,
        answered=project.answers.height,
        budget=None,
    )
