"""From an upload to a first run, and the overview of the results."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Annotated, Any, cast

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import FormData, UploadFile

from samewise.errors import SamewiseError
from samewise.fields.kinds import FULL_NAME, Kind
from samewise.pipeline.results.outline import SourceOutline
from samewise.pipeline.settings import Choices
from samewise.project.drafting import Draft
from samewise.tables import limits
from samewise.tables.inputs import ReadOptions
from samewise.web.rendering import go_to, page
from samewise.web.workspace import Space, Workspace

KINDS = sorted([FULL_NAME, *Kind])


def corrections(
    sources: Sequence[SourceOutline], form: Mapping[str, str]
) -> tuple[list[str | None], Choices]:
    """Each source's id column, and the settings. The form knows a column by its place, as "0.3"."""
    ids = [_chosen(source, form.get(f"id.{at}")) for at, source in enumerate(sources)]
    kinds: dict[str, str] = {}
    use: list[str] = []
    ignore, pairings = [], []
    for at, source in enumerate(sources):
        for place, column in enumerate(source.columns):
            if column.name == ids[at]:
                continue
            kind = form.get(f"kind.{at}.{place}", column.kind) or None
            if kind is None and column.kind:
                ignore.append(column.name)
            elif kind and kind != column.kind:
                kinds[column.name] = kind
                use += [] if column.kind else [column.name]
            partner = _chosen(sources[-1], form.get(f"partner.{at}.{place}"))
            if kind and partner and partner not in column.partners:
                pairings.append({source.name: [column.name], sources[-1].name: [partner]})
    return ids, Choices(kinds=kinds, ignore=ignore, use=use, pairings=pairings)


def _chosen(source: SourceOutline, place: str | None) -> str | None:
    return {str(at): column.name for at, column in enumerate(source.columns)}.get(place or "")


MOST_FIELDS = 10_000  # of a form; the columns page has up to two for each column
SIZES_SHOWN = 6  # larger entities share the last bar

router = APIRouter()


async def _form(request: Request) -> FormData:
    return await request.form(max_fields=MOST_FIELDS)


Fields = Annotated[FormData, Depends(_form)]


@router.get("/")
def home(request: Request, space: Space) -> Response:
    if not space.has_results:
        return working(request, space) if space.task and not space.task.done else page(request, "upload.html")
    with space.quick.held() as project:
        summary, notes, catalogue = project.summary, project.notes, project.catalogue
    sizes = dict.fromkeys(range(2, SIZES_SHOWN + 1), 0)
    for size, count in catalogue.sizes.items():
        if size > 1:
            sizes[min(size, SIZES_SHOWN)] += count
    return page(request, "overview.html", summary=summary, notes=notes, sizes=sizes)


@router.post("/upload", max_body_size=limits.UPLOAD_BYTES)
def upload(request: Request, space: Space, form: Fields) -> Response:
    if space.has_results:
        raise SamewiseError("this folder has its results; for other files, serve a new folder")
    files = {
        place: (file.filename, file.file)
        for place in "12"
        if isinstance(file := form.get(f"file{place}"), UploadFile) and file.filename
    }
    options: dict[str, list[Any]] = {
        option: [form.get(f"{option}{place}") or None for place in files]
        for option in ("sheet", "header_row", "encoding", "delimiter")
    }
    if not all(row is None or str(row).isdecimal() for row in options["header_row"]):
        raise SamewiseError("the header's row must be a whole number: from 1, or 0 for no header")
    options["header_row"] = [row and int(row) for row in options["header_row"]]
    space.draft = Draft(list(files.values()), cast(ReadOptions, options))
    return go_to(request, "columns")


@router.get("/columns")
def columns(request: Request, space: Space) -> Response:
    if not (space.has_results or space.draft):
        return page(request, "upload.html")
    return page(request, "columns.html", sources=_outline(space), kinds=KINDS)


@router.post("/run")
def run(request: Request, space: Space, form: Fields) -> Response:
    draft, sources = space.draft, _outline(space)
    ids, choices = corrections(sources, {name: str(value) for name, value in form.items()})
    if draft:
        link = form.get("task") == "link"
        space.start(
            "Finding the matches", lambda progress: draft.run(space.folder, link, ids, choices, progress)
        )
    else:
        space.change(
            "Matching again",
            lambda project, progress: project.run(saved_rows=True, progress=progress, **choices),
        )
    return go_to(request, "working")


@router.get("/working")
def working(request: Request, space: Space) -> Response:
    return page(request, "working.html")


@router.post("/update")
def update(space: Space) -> dict[str, str]:
    space.update()
    return {}


@router.get("/status")
def status(space: Space) -> dict[str, object]:
    task, unseen = space.task, 0
    if space.has_results and (task is None or task.done):
        with space.quick.held() as project:
            unseen = project.unseen_answers
    return {"task": task and asdict(task), "finished": space.finished, "unseen": unseen}


def _outline(space: Workspace) -> list[SourceOutline]:
    if draft := space.draft:
        return draft.outline
    with space.quick.held() as project:
        return project.outline
