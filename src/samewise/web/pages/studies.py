"""Descriptions and suspicious entities. The first of either takes a while on a large table."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response

from samewise.web.pages.entities import RECORDS_IN_A_LIST, Start
from samewise.web.pages.questions import Who
from samewise.web.rendering import absolute, page
from samewise.web.workspace import Space

router = APIRouter()


@router.get("/docs")
def docs(request: Request) -> Response:
    return page(request, "reference.html", api=request.app.openapi(), root=absolute(request, ""))


Level = Literal["low", "high"]
A_PAGE = 20
MOST_SUSPICIOUS = 1_000  # nobody reads further, and each needs its reason worded


@router.get("/descriptions")
def descriptions(request: Request) -> Response:
    return page(request, "descriptions.html")


@router.get("/descriptions/found")
def described(
    request: Request,
    space: Space,
    coverage: Annotated[float, Query(gt=0, le=1)],
    degree: Level,
    diversity: Level,
    q: str = "",
    start: Start = 0,
) -> Response:
    catalogue = space.catalogue()
    found = catalogue.find(q)
    ids = found.slice(start, A_PAGE).to_list()
    description = None
    if ids:
        with space.slow.held() as project:
            [description] = project.describe(
                coverage=coverage, degree=degree, diversity=diversity, entities=ids
            )
    formulas = description.formulas.to_dicts() if description else []
    return page(
        request,
        "parts/described.html",
        description=description,
        formulas=[(catalogue.entity(formula["entity"], 0), formula) for formula in formulas],
        paging=(start, A_PAGE, len(found)),
    )


@router.get("/suspicious")
def suspicious(request: Request) -> Response:
    return page(request, "suspicious.html")


@router.get("/suspicious/found")
def suspects(request: Request, space: Space, start: Start = 0) -> Response:
    with space.slow.held() as project:
        ranked, catalogue = project.suspicious(MOST_SUSPICIOUS), project.catalogue
    return page(
        request,
        "parts/suspects.html",
        headings=catalogue.headings,
        suspects=[
            (catalogue.entity(each["_entity"], RECORDS_IN_A_LIST, first=each["_id"]), each)
            for each in ranked.slice(start, A_PAGE).to_dicts()
        ],
        paging=(start, A_PAGE, ranked.height),
    )


@router.post("/suspicious/{id}")
def judge(
    request: Request,
    space: Space,
    id: int,
    left: Annotated[str, Form()],
    right: Annotated[str, Form()],
    verdict: Annotated[Literal["belongs", "split", "undo"], Form()],
    who: Who,
) -> Response:
    """`left` is the odd record. No update is started, so the list stays still while it is worked through."""
    status = ""
    with space.asking.held() as project:
        if verdict == "undo":
            project.undo(who)
        else:
            status = (
                project.split(left, who) if verdict == "split" else project.tell((left, right), True, who)
            )
    return page(request, "parts/judged.html", id=id, left=left, right=right, status=status)
