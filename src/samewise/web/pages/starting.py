"""The pages that take files and corrections to their columns: a first run, a newer file, a fresh start."""

from collections.abc import Sequence
from typing import Annotated, Any, cast

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import FormData, UploadFile

from samewise.errors import SamewiseError
from samewise.fields.kinds import FULL_NAME, Kind
from samewise.pipeline.prepare import Progress
from samewise.pipeline.results.summary import SourceOutline
from samewise.pipeline.settings import Choices
from samewise.project.amending import IdTakenError
from samewise.project.project import Project
from samewise.project.starting import Corrections, Draft, matched_on, read_uploads, run_newer_file
from samewise.tables import limits
from samewise.tables.inputs import ReadOptions
from samewise.tables.source import Source
from samewise.web.rendering import go_to, page
from samewise.web.workspace import Space, Workspace, check_version, version_of

KINDS = sorted([FULL_NAME, *Kind])
MOST_FIELDS = 10_000  # of a form; the columns page has a few for each column

router = APIRouter()


async def _form(request: Request) -> FormData:
    return await request.form(max_fields=MOST_FIELDS)


Fields = Annotated[FormData, Depends(_form)]


@router.get("/upload")
def upload_page(request: Request, space: Space) -> Response:
    return page(request, "upload.html")


@router.post("/upload", max_body_size=limits.UPLOAD_BYTES)
def upload(request: Request, space: Space, form: Fields) -> Response:
    space.draft = Draft(_uploaded(form))
    return go_to(request, "draft")


@router.get("/draft")
def draft_columns(request: Request, space: Space) -> Response:
    if (draft := space.draft) is None:
        return page(request, "upload.html")
    return _columns_page(request, space, version_of(draft.token), sources=draft.outline, draft=draft)


@router.post("/draft")
def run_draft(request: Request, space: Space, form: Fields) -> Response:
    draft = space.draft
    check_version(
        form.get("version"), version_of(draft and draft.token), "the upload has been replaced or run"
    )
    assert draft is not None
    ids = [form.get(f"id.{at}") for at in range(len(draft.outline))]
    sources = draft.with_ids([_named(each, place) for each, place in zip(draft.outline, ids, strict=True)])
    choices = _choices(draft.outline, [source.origin.id for source in sources], form)

    def run(progress: Progress) -> None:
        draft.run(space.folder, sources, form.get("task") == "link", choices, progress)
        space.draft = None if space.draft is draft else space.draft

    space.unapplied = form
    space.start("Finding the matches", run, back="draft")
    return go_to(request, "working")


@router.get("/columns")
def columns(request: Request, space: Space) -> Response:
    with space.quick.held() as project:
        sources, version = project.catalogue.outline, version_of(project.catalogue.treatment)
        return _columns_page(request, space, version, sources=sources, draft=None, summary=project.summary)


@router.post("/columns")
def run_again(request: Request, space: Space, form: Fields) -> Response:
    catalogue = space.catalogue()
    check_version(form.get("version"), version_of(catalogue.treatment), "the columns have been changed")
    choices = _choices(catalogue.outline, [source.id for source in catalogue.outline], form)

    def run(project: Project, progress: Progress) -> None:
        project.run(saved_rows=True, progress=progress, **choices)
        space.unapplied = None

    space.unapplied = form
    space.change("Matching again", run, back="columns")
    return go_to(request, "working")


@router.get("/files")
def files(request: Request, space: Space) -> Response:
    return page(request, "files.html", sources=space.catalogue().outline)


@router.post("/files/newer", max_body_size=limits.UPLOAD_BYTES)
def newer_file(request: Request, space: Space, form: Fields) -> Response:
    table, name, is_sure = _uploaded(form)[0], str(form.get("source")), "replace" in form

    def run(progress: Progress) -> None:
        run_newer_file(space.folder, name, table, is_sure, progress)

    space.start("Taking in the newer file", run, then="changes", back="files")
    return go_to(request, "working")


@router.post("/files/more", max_body_size=limits.UPLOAD_BYTES)
def more_rows(request: Request, space: Space, form: Fields) -> Response:
    table, name = _uploaded(form)[0], str(form.get("source"))

    def add(project: Project, progress: Progress) -> None:
        try:
            project.add(table.rows, name, replace="replace" in form, progress=progress)
        except IdTakenError as error:
            raise SamewiseError(f"{error}, so nothing was added; to change it, tick “Replace”") from None

    space.change("Adding the rows", add, then="changes", back="files")
    return go_to(request, "working")


@router.post("/files/answers", max_body_size=limits.UPLOAD_BYTES)
def answered_sheet(request: Request, space: Space, form: Fields) -> Response:
    table = _uploaded(form)[0]
    with space.asking.held() as project:
        project.import_labels(table.rows, who=str(form.get("who", "")))
    space.update()
    return go_to(request, "reviewers")


def _uploaded(form: FormData) -> list[Source]:
    """Read the form's files, `file1` and perhaps `file2`, each with the reading options of its number."""
    files = {
        number: (file.filename, file.file)
        for number in "12"
        if isinstance(file := form.get(f"file{number}"), UploadFile) and file.filename
    }
    options: dict[str, list[Any]] = {
        option: [form.get(f"{option}{number}") or None for number in files]
        for option in ("sheet", "header_row", "encoding", "delimiter")
    }
    if not all(row is None or str(row).isdecimal() for row in options["header_row"]):
        raise SamewiseError("the header's row must be a whole number: from 1, or 0 for no header")
    options["header_row"] = [row and int(row) for row in options["header_row"]]
    return read_uploads(list(files.values()), cast(ReadOptions, options))


def _columns_page(request: Request, space: Workspace, version: str, **shown: Any) -> Response:
    """Show the columns, with the corrections of a run that failed still filled in."""
    said = space.unapplied if space.unapplied and space.unapplied.get("version") == version else None
    on = matched_on(shown["sources"])
    return page(request, "columns.html", version=version, said=said, kinds=KINDS, on=on, **shown)


def _choices(sources: Sequence[SourceOutline], ids: Sequence[str | None], form: FormData) -> Choices:
    """Read the columns form. It knows a column by its place: `kind.0.3` is the first table's fourth."""
    corrections = Corrections(sources, ids)
    for at, source in enumerate(sources):
        for place, column in enumerate(source.columns):
            corrections.kinds[at, column.name] = str(form.get(f"kind.{at}.{place}", column.kind or ""))
            corrections.on |= {column.name} if f"on.{at}.{place}" in form else set()
            partners = (_named(sources[-1], each) for each in form.getlist(f"partner.{at}.{place}"))
            corrections.pairs |= {(column.name, partner) for partner in partners if partner}
    return corrections.choices()


def _named(source: SourceOutline, place: object) -> str | None:
    return {str(at): column.name for at, column in enumerate(source.columns)}.get(str(place))
