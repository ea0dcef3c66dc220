"""Finding entities, seeing the evidence, and mending them."""

from typing import Annotated, Literal

from fastapi import APIRouter, BackgroundTasks, Form, Query, Request, Response

from samewise.project.catalogue import Order
from samewise.web.pages.questions import Who
from samewise.web.rendering import go_to, page
from samewise.web.workspace import Space, Workspace

ENTITIES_A_PAGE = 20
RECORDS_IN_A_LIST = 4
RECORDS_A_PAGE = 100
OFFERED = 6  # entities to merge with

Start = Annotated[int, Query(ge=0, lt=2**31)]
Done = Literal["", "settled", "waiting", "escalated", "undone"]

router = APIRouter()


@router.get("/entities")
def entities(
    request: Request,
    space: Space,
    later: BackgroundTasks,
    q: str = "",
    order: Order = "largest",
    start: Start = 0,
) -> Response:
    catalogue = space.catalogue()
    later.add_task(catalogue.prepare_search)
    found = catalogue.find(q, order)
    return page(
        request,
        "entities.html",
        q=q,
        order=order,
        paging=(start, ENTITIES_A_PAGE, len(found)),
        headings=catalogue.headings,
        entities=[catalogue.entity(id, RECORDS_IN_A_LIST) for id in found.slice(start, ENTITIES_A_PAGE)],
    )


@router.get("/entities/{id}")
def entity(request: Request, space: Space, id: str, start: Start = 0, done: Done = "") -> Response:
    catalogue = space.catalogue()
    found = catalogue.entity(id, RECORDS_A_PAGE, start)
    return page(
        request,
        "entity.html",
        asked_for=id,
        entity=found,
        surest=catalogue.entity(id, 2).records,
        headings=catalogue.headings,
        paging=(start, RECORDS_A_PAGE, found.size),
        done=done,
    )


@router.get("/entities/{id}/others")
def others(request: Request, space: Space, id: str, q: str = "") -> Response:
    catalogue = space.catalogue()
    entity = catalogue.entity(id, 1)
    found = catalogue.find(q).head(OFFERED + 1).to_list() if q.strip() else []
    offered = [catalogue.entity(other, 1) for other in found if other != entity.id][:OFFERED]
    return page(request, "parts/others.html", entity=entity, offered=offered, q=q)


@router.get("/evidence")
def evidence(request: Request, space: Space, left: str, right: str) -> Response:
    with space.slow.held() as project:
        return page(request, "evidence.html", why=project.explain(left, right))


@router.post("/entities/{id}/split")
def split(request: Request, space: Space, id: int, record: Annotated[str, Form()], who: Who) -> Response:
    with space.asking.held() as project:
        return _mended(request, space, id, project.split(record, who))


@router.post("/entities/{id}/merge")
def merge(
    request: Request,
    space: Space,
    id: int,
    left: Annotated[str, Form()],
    right: Annotated[str, Form()],
    who: Who,
) -> Response:
    with space.asking.held() as project:
        return _mended(request, space, id, project.join(left, right, who))


@router.post("/entities/{id}/undo")
def undo(request: Request, space: Space, id: int, who: Who) -> Response:
    with space.asking.held() as project:
        return _mended(request, space, id, "undone" if project.undo(who) else "")


def _mended(request: Request, space: Workspace, id: int, status: str) -> Response:
    if status in ("settled", "undone"):
        space.update()
    return go_to(request, f"entities/{id}", done=status)
