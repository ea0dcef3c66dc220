"""The web application: its routes, and the replies that errors become."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from samewise.errors import SamewiseError
from samewise.tables import limits
from samewise.web import api, reconciliation
from samewise.web.guard import UNEXPECTED
from samewise.web.pages import entities, questions, records, results, starting
from samewise.web.rendering import in_app_terms, in_one_line, page
from samewise.web.workspace import ConflictError, Workspace

# Windows takes these from its registry, which often calls a script plain text. A browser would not run that.
STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def make_app(workspace: Workspace) -> FastAPI:
    for suffix, kind in STATIC_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app = FastAPI(
        title="Samewise",
        version=version("samewise"),
        description="Put the token first in each address, or send it as `Authorization: Bearer TOKEN`.",
        docs_url=None,  # FastAPI's own pages load their scripts from the network
        redoc_url=None,
        max_body_size=limits.BODY_BYTES,
        # Traces would hold addresses and error messages, and so the token and records.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(
            (SamewiseError, RequestValidationError, HTTPException, Exception), _error_reply
        ),
    )
    app.state.workspace = workspace
    app.include_router(api.router)
    app.include_router(reconciliation.router)
    for pages in (starting, results, questions, entities, records):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return app


async def _error_reply(request: Request, error: Exception) -> Response:
    status, detail = _status_and_detail(error)
    if "text/html" in request.headers.get("accept", ""):
        return page(request, "error.html", status, detail=detail)
    is_for_a_program = getattr(request.scope.get("route"), "tags", None)  # only the API's routes have tags
    return JSONResponse({"detail": detail if is_for_a_program else in_app_terms(detail)}, status)


def _status_and_detail(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 422, in_one_line(error)
        case SamewiseError():
            return 409 if isinstance(error, ConflictError) else 400, str(error)
    return 500, UNEXPECTED
