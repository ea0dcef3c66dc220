"""The pages that find entities, describe them, show the evidence for them, and mend them."""

from typing import Annotated, Literal

from fastapi import APIRouter, BackgroundTasks, Form, Query, Request, Response
from pydantic import BaseModel, Field

from samewise.project.catalogue import Order
from samewise.web.pages.questions import Name
from samewise.web.rendering import go_to, page
from samewise.web.workspace import Space, Workspace, check_version, version_of

ENTITIES_A_PAGE = 20
RECORDS_IN_A_LIST = 4
RECORDS_A_PAGE = 100
ACTIONS_LISTED = 10
OFFERED = 6  # entities to merge with
MOST_SUSPICIOUS = 1_000  # nobody reads further, and each needs its reason worded

Start = Annotated[int, Query(ge=0, lt=2**31)]
Level = Literal["low", "high"]

router = APIRouter()


class Edit(BaseModel):
    """A reviewer's verdict on an entity, or on two."""

    verdict: Literal["split", "join", "confirm", "undo"]
    # As source:id: the records to split off, one of each entity to join, or any of the entity to confirm.
    record: list[str] = Field(min_length=1)
    version: str = ""  # of the members of those records' entities
    action: int = 0  # the one to undo
    who: Name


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
def entity(request: Request, space: Space, id: str, start: Start = 0) -> Response:
    with space.quick.held() as project:
        catalogue, effects = project.catalogue, project.side_effects
        actions = project.actions(entity=id).head(ACTIONS_LISTED).to_dicts()
    found = catalogue.entity(id, RECORDS_A_PAGE, start)
    return page(
        request,
        "entity.html",
        asked_for=id,
        entity=found,
        catalogue=catalogue,
        paging=(start, RECORDS_A_PAGE, found.size),
        actions=actions,
        effects=effects if effects and any(each["action"] in effects.actions for each in actions) else None,
    )


@router.post("/entities/{id}")
def edit_entity(request: Request, space: Space, id: int, edit: Annotated[Edit, Form()]) -> Response:
    if _save(space, edit) == "settled":
        space.update()
    return go_to(request, f"entities/{id}")


@router.get("/evidence")
def evidence(request: Request, space: Space, left: str, right: str) -> Response:
    with space.slow.held() as project:
        return page(request, "evidence.html", why=project.explain(left, right), catalogue=project.catalogue)


@router.get("/entities/{id}/others")
def others(request: Request, space: Space, id: str, q: str = "") -> Response:
    catalogue = space.catalogue()
    entity = catalogue.entity(id, 1)
    found = catalogue.find(q).head(OFFERED + 1).to_list() if q.strip() else []
    offered = [catalogue.entity(other, 1) for other in found if other != entity.id][:OFFERED]
    return page(request, "parts/others.html", entity=entity, offered=offered, q=q)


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
    ids = found.slice(start, ENTITIES_A_PAGE).to_list()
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
        paging=(start, ENTITIES_A_PAGE, len(found)),
    )


@router.get("/suspicious")
def suspicious(request: Request) -> Response:
    return page(request, "suspicious.html")


@router.get("/suspicious/found")
def suspects(request: Request, space: Space, who: str = "", start: Start = 0) -> Response:
    with space.slow.held() as project:
        ranked, catalogue = project.suspicious(MOST_SUSPICIOUS), project.catalogue
    cards = [
        (catalogue.entity(each["_entity"], RECORDS_IN_A_LIST, last=each["odd_group"]), each)
        for each in ranked.slice(start, ENTITIES_A_PAGE).to_dicts()
    ]
    return page(
        request,
        "parts/suspects.html",
        catalogue=catalogue,
        cards=[(entity, suspect, _verdict_on(space, entity.id, who)) for entity, suspect in cards],
        paging=(start, ENTITIES_A_PAGE, ranked.height),
    )


@router.post("/suspicious/{id}")
def judge(request: Request, space: Space, id: int, edit: Annotated[Edit, Form()]) -> Response:
    """Save a verdict on a card. No update is started, so the list stays still while it is worked through."""
    _save(space, edit)
    judged = _verdict_on(space, id, edit.who)
    return page(request, "parts/judged.html", id=id, odd=edit.record, version=edit.version, judged=judged)


def _save(space: Workspace, edit: Edit) -> str:
    """Save the verdict, unless its entities have changed since they were shown, and return its status."""
    with space.asking.held() as project:
        if edit.verdict == "undo":
            project.undo(edit.who, edit.action)
            return "settled"
        members = space.catalogue().members(edit.record)
        check_version(edit.version, version_of(members), "this entity has changed")
        if edit.verdict == "split":
            return project.split(edit.record, edit.who)
        if edit.verdict == "join":
            return project.join(edit.record[0], edit.record[-1], edit.who)
        return project.confirm(edit.record[0], edit.who)


def _verdict_on(space: Workspace, entity: int, who: str) -> dict[str, object] | None:
    """Return the latest verdict on an entity that the results do not show yet, if this reviewer may see it.

    One that waits for a second reviewer is shown only to its author, so that the two stay independent.
    """
    with space.quick.held() as project:
        actions = project.actions(entity=entity).to_dicts()
    for action in actions:
        is_theirs = action["who"].casefold() == who.casefold()
        is_pending = action["kind"] in ("split", "confirm") and not action["in_results"]
        if is_pending and (is_theirs or action["status"] == "settled"):
            return action | {"is_theirs": is_theirs}
    return None
