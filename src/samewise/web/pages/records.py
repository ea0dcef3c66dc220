"""The pages that look up, add and remove one record, and the list of what such changes did."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from starlette.datastructures import FormData

from samewise.errors import SamewiseError
from samewise.pipeline.prepare import Progress
from samewise.project.catalogue import Catalogue
from samewise.project.project import Project
from samewise.web.pages.entities import Start
from samewise.web.pages.questions import Version, Who
from samewise.web.pages.starting import Fields
from samewise.web.rendering import go_to, page
from samewise.web.workspace import Space, check_version, version_of

CHANGES_A_PAGE = 50

router = APIRouter()


@router.get("/records")
def records(request: Request, space: Space, source: str = "") -> Response:
    catalogue = space.catalogue()
    chosen = next((each for each in catalogue.outline if each.name == source), catalogue.outline[0])
    return page(request, "records.html", catalogue=catalogue, source=chosen)


@router.post("/records/lookup")
def lookup(request: Request, space: Space, form: Fields) -> Response:
    with space.live.held() as project:
        catalogue = project.catalogue
        matches = project.lookup(_typed(catalogue, form))
    return page(request, "parts/matches.html", matches=matches, naming=catalogue.naming)


@router.post("/records/add")
def add(request: Request, space: Space, form: Fields) -> Response:
    """Add the typed row. If its id is taken, show that row first, and replace it only when asked to."""
    space.catch_up(space.live)
    with space.writing, space.changing() as project:
        catalogue, name = project.catalogue, str(form.get("source"))
        row = _typed(catalogue, form)
        taken = catalogue.with_the_id_of(name, row)
        if taken and form.get("replaces") != version_of(taken.values):
            return page(request, "parts/added.html", taken=taken, row=row)
        [id] = project.add(row, name).entities
        return page(request, "parts/added.html", taken=None, entity=project.catalogue.entity(id, 0))


@router.get("/records/found")
def found(request: Request, space: Space, source: str, id: str) -> Response:
    return page(request, "parts/removing.html", record=space.catalogue().record(f"{source}:{id.strip()}"))


@router.post("/records/remove")
def remove(request: Request, space: Space, record: Annotated[str, Form()], version: Version) -> Response:
    def work(project: Project, progress: Progress) -> None:
        # Checked in turn, since earlier work may give this row number to another row.
        check_version(version, version_of(project.catalogue.record(record).values), "this row has changed")
        project.remove(record, progress=progress)

    space.change("Removing the row", work, then="changes", back="records")
    return go_to(request, "working")


@router.get("/changes")
def changes(request: Request, space: Space, start: Start = 0) -> Response:
    with space.quick.held() as project:
        latest, history, catalogue = project.last_update, project.changes, project.catalogue
        effects = project.side_effects
    lines = history.reverse().slice(start, CHANGES_A_PAGE).to_dicts()
    return page(
        request,
        "changes.html",
        latest=latest,
        effects=effects,
        lines=[(line, catalogue.name_of(line["entity"])) for line in lines],
        paging=(start, CHANGES_A_PAGE, history.height),
    )


@router.post("/changes/undo")
def undo_update(space: Space, version: Version, who: Who) -> dict[str, str]:
    with space.asking.held() as project:
        check_version(version, version_of(project.side_effects), "the results have been updated")
        project.undo_update(who)
    space.update()
    return {}


def _typed(catalogue: Catalogue, form: FormData) -> dict[str, object]:
    """Return the row in the form, whose fields are named by their columns' places."""
    check_version(form.get("version"), version_of(catalogue.treatment), "the columns have been changed")
    names = (each.columns for each in catalogue.outline if each.name == form.get("source"))
    row = {each.name: str(form.get(f"value.{at}", "")).strip() for at, each in enumerate(next(names, []))}
    if not any(row.values()):
        raise SamewiseError("fill in at least one value")
    return {name: value or None for name, value in row.items()}
