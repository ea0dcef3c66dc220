"""The Reconciliation Service API 0.2, as OpenRefine speaks it. A property is one of the user's columns."""

from collections import Counter
from importlib.metadata import version
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from samewise.errors import SamewiseError
from samewise.pipeline.lookup import Match
from samewise.pipeline.queries import NAME
from samewise.pipeline.results.summary import Naming
from samewise.project.catalogue import Catalogue
from samewise.project.project import Project
from samewise.tables import limits
from samewise.web.guard import OPENREFINE
from samewise.web.rendering import absolute, in_one_line, page
from samewise.web.workspace import Space, Workspace

T = TypeVar("T")
Json = dict[str, Any]
Cursor = Annotated[int, Query(ge=0, lt=2**31)]

TYPE = {"id": "entity", "name": "Entity"}
SUGGESTED = 10
RECORDS_PREVIEWED = 3
WHICH_VALUES = {
    "name": "values",
    "label": "Values",
    "help_text": "An entity's rows can disagree.",
    "type": "select",
    "default": "commonest",
    "choices": [{"value": "commonest", "name": "The commonest"}, {"value": "all", "name": "All of them"}],
}
BATCH: TypeAdapter[Json] = TypeAdapter(Annotated[Json, Field(max_length=limits.LOOKUPS)])

router = APIRouter(
    prefix=f"/{OPENREFINE}", tags=["OpenRefine"], form_limits={"max_part_size": limits.BODY_BYTES}
)


class Reference(BaseModel):
    """A cell that was reconciled before, perhaps with another service."""

    id: str
    name: str | None = None


Value = str | int | float | bool | Reference


class Property(BaseModel):
    pid: str
    v: Value | list[Value] | None


class Question(BaseModel):
    """One query of a batch."""

    query: str = ""
    limit: int = Field(5, ge=0)
    properties: list[Property] = []

    def record(self) -> dict[str, object]:
        record: dict[str, object] = {NAME: self.query}
        for each in self.properties:
            first = next(iter(each.v), None) if isinstance(each.v, list) else each.v
            record[each.pid] = (first.name or first.id) if isinstance(first, Reference) else first
        return record


class WantedProperty(BaseModel):
    id: str
    settings: Json | None = None


class Extension(BaseModel):
    ids: list[str] = Field(max_length=limits.LOOKUPS)
    properties: list[WantedProperty] = Field(max_length=limits.LOOKUPS)


@router.get("")
@router.get("/", include_in_schema=False)
def reconcile(request: Request, space: Space, queries: str | None = None, extend: str | None = None) -> Json:
    """The manifest; or with `queries`, candidates for each; or with `extend`, values of entities."""
    if queries is not None:
        return _candidates(space, _parsed(BATCH, queries, "queries"))
    if extend is not None:
        return _extension(space.catalogue(), _parsed(TypeAdapter(Extension), extend, "extend"))
    return _manifest(request, space.folder.name)


@router.post("")
@router.post("/", include_in_schema=False)
def reconcile_form(
    request: Request,
    space: Space,
    queries: Annotated[str | None, Form()] = None,
    extend: Annotated[str | None, Form()] = None,
) -> Json:
    """The same, from a form."""
    return reconcile(request, space, queries, extend)


@router.get("/suggest/entity")
def suggest_entities(space: Space, prefix: str = "", cursor: Cursor = 0) -> Json:
    """The entities with words that begin so."""
    catalogue = space.catalogue()
    found = [catalogue.entity(id, 0) for id in catalogue.find(prefix).slice(cursor, SUGGESTED)]
    return {
        "result": [{"id": str(each.id), "name": each.name, "description": each.description} for each in found]
    }


@router.get("/suggest/property")
def suggest_properties(space: Space, prefix: str = "", cursor: Cursor = 0) -> Json:
    """The columns whose names hold this text."""
    columns = _properties(space.catalogue())
    return {"result": [each for each in columns if prefix.casefold() in each["id"].casefold()][cursor:]}


@router.get("/suggest/type")
def suggest_types(prefix: str = "", cursor: Cursor = 0) -> Json:
    """There is one type."""
    return {"result": [TYPE][cursor:] if TYPE["id"].startswith(prefix.casefold()) else []}


@router.get("/properties")
def propose_properties(space: Space, limit: Annotated[int | None, Query(ge=0)] = None) -> Json:
    """The columns that can be fetched for reconciled cells."""
    return {"type": TYPE["id"], "properties": _properties(space.catalogue())[:limit]}


@router.get("/preview")
def preview(request: Request, space: Space, id: str) -> Response:
    """A small page about an entity."""
    catalogue = space.catalogue()
    entity = catalogue.entity(id, RECORDS_PREVIEWED)
    return page(request, "preview.html", entity=entity, headings=catalogue.headings)


def _parsed(form: TypeAdapter[T], text: str, name: str) -> T:
    try:
        return form.validate_json(text)
    except ValidationError as error:
        raise HTTPException(422, f"{name}: {in_one_line(error)}") from None


def _manifest(request: Request, project: str) -> Json:
    def service(path: str) -> Json:
        return {"service_url": absolute(request, OPENREFINE), "service_path": path}

    return {
        "versions": ["0.2"],
        "name": f"Samewise: {project}",
        "serviceVersion": version("samewise"),
        # These two end up in exports, so they must not hold the token.
        "identifierSpace": f"urn:samewise:{quote(project)}:entity:",
        "schemaSpace": f"urn:samewise:{quote(project)}:column:",
        "defaultTypes": [TYPE],
        "view": {"url": absolute(request, "entities/{{id}}")},
        "preview": {"url": absolute(request, OPENREFINE + "/preview?id={{id}}"), "width": 560, "height": 280},
        "suggest": {kind: service(f"/suggest/{kind}") for kind in ("entity", "property", "type")},
        "extend": {"propose_properties": service("/properties"), "property_settings": [WHICH_VALUES]},
    }


def _candidates(space: Workspace, queries: Json) -> Json:
    """Answer a batch. A query that cannot be looked up gets an `error`, and the others are answered."""
    with space.live.held() as project:
        try:
            return _results(project, queries)
        except (SamewiseError, ValidationError):
            return {key: _result_or_error(project, query) for key, query in queries.items()}


def _result_or_error(project: Project, query: object) -> object:
    try:
        return _results(project, {"": query})[""]
    except (SamewiseError, ValidationError) as error:
        return {"result": [], "error": in_one_line(error)}


def _results(project: Project, queries: Json) -> Json:
    questions, catalogue = list(map(Question.model_validate, queries.values())), project.catalogue
    most = min(limits.MATCHES, max([1, *(each.limit for each in questions)]))
    found = project.lookup_many([catalogue.in_one_source(each.record()) for each in questions], most)
    return {
        key: {"result": [_candidate(match, catalogue.naming) for match in matches[: question.limit or None]]}
        for key, question, matches in zip(queries, questions, found, strict=True)
    }


def _candidate(match: Match, naming: Naming) -> Json:
    return {
        "id": str(match.entity),
        "name": naming.name(match.source, match.values),
        "description": naming.description(match.source, match.values),
        "score": round(100 * match.score, 2),  # OpenRefine shows whole numbers
        "match": match.decision == "match",
        "type": [TYPE],
        "features": [{"id": each.field, "value": each.weight} for each in match.evidence],
    }


def _properties(catalogue: Catalogue) -> list[Json]:
    return [{"id": name, "name": name} for name in catalogue.columns]


def _extension(catalogue: Catalogue, asked: Extension) -> Json:
    rows: dict[str, Json] = {}
    for id in asked.ids:
        try:
            records = catalogue.entity(id, limits.ROWS).records
        except SamewiseError:  # one entity that is gone must not fail the rest
            records = []
        cells = rows[id] = {}
        for wanted in asked.properties:
            counts = Counter(filter(None, (record.values.get(wanted.id) for record in records)))
            is_all = (wanted.settings or {}).get("values") == "all"
            cells[wanted.id] = [{"str": value} for value, _ in counts.most_common(None if is_all else 1)]
    return {"meta": [{"id": each.id, "name": each.id} for each in asked.properties], "rows": rows}
