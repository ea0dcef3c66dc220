"""Renders pages from templates, with every value escaped, and builds their addresses."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import urlencode

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import ValidationError

from samewise.project.labelling.differences import marked
from samewise.tables import limits
from samewise.web.workspace import version_of
from samewise.wording import counted, percent, points

# The library's messages are written for a terminal. These phrases name what a page has in their place.
CONTROLS = {
    "--sheet": "“Sheet”",
    "--header-row": "“Header row”",
    "--encoding": "“Encoding”",
    "--delimiter": "“Delimiter”",
    "--source": "“Table”",
    "leave out --id": "choose no id",
    "without --id": "without an id column",
    "with --id": "with the id column",
    "use --on": "tick “Match on” for",
    "name those that identify a record with --on": "tick “Match on” for those that identify a record",
    "give --replace": "tick “Replace”",
    "samewise label --undo-update": "a button under Changes",
    "samewise label --unsure": "a link under Review",
    "with samewise label": "under Review",
    "by samewise label": "under Review",
    "samewise run": "“Match again” under Columns",
    "set pairings": "pair them under Columns",
}
# Quoted text is the user's own, so it is matched only to be left alone.
TERMINAL_PHRASE = re.compile(
    "|".join([r"(?<!\w)(?P<quoted>'[^']*')", *CONTROLS, r" \(Your settings are in .*\)$"])
)


def in_app_terms(message: str) -> str:
    """Reword a note or an error so that it names the pages' controls, and no flag or settings file."""
    return TERMINAL_PHRASE.sub(lambda found: found["quoted"] or CONTROLS.get(found[0], ""), message)


def in_one_line(error: Exception) -> str:
    """Return an error's message, or for invalid input the place and cause of its first fault."""
    if isinstance(error, ValidationError | RequestValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    return str(error)


def _commonest(values: Iterable[str]) -> str:
    counts = Counter(filter(None, values))
    return max(counts, key=counts.__getitem__, default="")


_templates = Environment(
    loader=PackageLoader("samewise.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"most_bytes": limits.UPLOAD_BYTES, "version_of": version_of}
_templates.filters |= {
    "commonest": _commonest,
    "counted": counted,
    "in_app_terms": in_app_terms,
    "marked": marked,
    "number": "{:,.0f}".format,
    "percent": percent,
    "points": points,
    "reference": "{0.source}:{0.id}".format,
    "sentence": lambda text: text[:1].upper() + text[1:],
}


def address(request: Request, path: str, **query: object) -> str:
    """Return the path and query of one of this server's pages, with the token."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{request.scope['root_path']}/{path}{'?' * bool(given)}{urlencode(given)}"


def absolute(request: Request, path: str) -> str:
    """Return a whole URL, for use outside our pages."""
    return f"{request.url.scheme}://{request.url.netloc}{address(request, path)}"


def page(request: Request, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    space = request.app.state.workspace
    shared = {
        "url": lambda path, **query: address(request, path, **query),
        "space": space,
        "finished": getattr(request.state, "finished", space.finished),
    }
    return HTMLResponse(_templates.get_template(template).render(shared | values), status)


def go_to(request: Request, path: str, **query: object) -> JSONResponse:
    """Reply to a form with the page that its script should open next."""
    return JSONResponse({"go": address(request, path, **query)})
