"""The HTTP API for programs (lookups, new rows and entities), and the page that documents it."""

import secrets
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from samewise.errors import SamewiseError
from samewise.pipeline.lookup import Match
from samewise.project.amending import Amended
from samewise.tables import limits
from samewise.web.rendering import absolute, page
from samewise.web.workspace import Space

Record = dict[str, str | int | float | bool | None]

router = APIRouter(tags=["API"])


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class LookupOptions(Body):
    limit: int = Field(5, ge=1, le=limits.MATCHES, description="The most entities to return for a record.")
    source: str | None = Field(
        None, description="The source whose columns are used; by default, the best fit."
    )


class Lookup(LookupOptions):
    record: Record | str = Field(description="Any of the columns, or a name alone.")


class Batch(LookupOptions):
    records: list[Record | str] = Field(max_length=limits.LOOKUPS, description="Records, as for one lookup.")


class Addition(Body):
    records: list[Record] = Field(min_length=1, max_length=limits.ADDITIONS, description="The new rows.")
    replace: bool = Field(True, description="Whether a row with a taken id changes that row, or is refused.")
    source: str | None = Field(None, description="Which source they join, if the project has several.")


@dataclass
class Matches:
    matches: list[Match]


@dataclass
class Results:
    results: list[list[Match]]  # in the order of the records


@dataclass
class Row:
    source: str
    id: str
    confidence: float
    values: dict[str, str | None]


@dataclass
class Entity:
    entity: int
    name: str
    size: int
    rows: list[Row]


@dataclass
class Health:
    status: Literal["ok", "no results"]
    updating: bool


@router.get("/health")
async def health(space: Space) -> Health:
    """Whether there are results to look up, and whether new ones are being worked out."""
    return Health("ok" if space.has_results else "no results", space.finished < len(space.tasks))


@router.post("/lookup")
def lookup(space: Space, body: Lookup) -> Matches:
    """The entities that a whole or partial record may belong to, best first. There may be none."""
    with space.live.held() as project:
        return Matches(project.lookup(body.record, body.limit, body.source))


@router.post("/lookup/batch")
def lookup_batch(space: Space, body: Batch) -> Results:
    """A lookup for each record, in order."""
    with space.live.held() as project:
        return Results(project.lookup_many(body.records, body.limit, body.source))


@router.post("/add")
def add(space: Space, body: Addition) -> Amended:
    """Take in new and changed rows, all or none. They are on the disk, and can be looked up, on return."""
    space.catch_up(space.live)
    with space.writing, space.changing() as project:
        return project.add(body.records, source=body.source, replace=body.replace)


@router.get("/entity/{id}")
def entity(space: Space, id: Annotated[str, Path(description="As in `_entity`.")]) -> Entity:
    """An entity's rows, the surest first. A retired id gives the entity that its rows are in now."""
    with space.live.held() as project:
        try:
            found = project.catalogue.entity(id, limits.ROWS)
        except SamewiseError as error:
            raise HTTPException(404, str(error)) from None
    rows = [Row(each.source, each.id, each.confidence, dict(each.values)) for each in found.records]
    return Entity(found.id, found.name, found.size, rows)


@router.get("/docs", include_in_schema=False)
def docs(request: Request, space: Space) -> Response:
    """Show the OpenAPI description, with examples that are made from the project's own columns."""
    examples = {}
    if space.has_results:
        source = space.catalogue().outline[0]
        record = {each.name: each.examples[0] for each in source.columns if each.kind and each.examples}
        new = record | ({source.id: f"new-{secrets.token_hex(3)}"} if source.id else {})
        examples = {
            "/lookup": {"record": record},
            "/lookup/batch": {"records": [record]},
            "/add": {"records": [new], "source": source.name, "replace": False},
        }
    root = absolute(request, "")
    return page(request, "reference.html", api=request.app.openapi(), root=root, examples=examples)
