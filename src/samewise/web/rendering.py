"""Pages from templates. Every value is escaped."""

from collections import Counter
from collections.abc import Iterable
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from samewise.project.labelling.differences import marked
from samewise.tables import limits
from samewise.wording import counted, percent, points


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
_templates.globals["most_bytes"] = limits.UPLOAD_BYTES
_templates.filters |= {
    "commonest": _commonest,
    "counted": counted,
    "marked": marked,
    "number": "{:,.0f}".format,
    "percent": percent,
    "points": points,
    "sentence": lambda text: text[:1].upper() + text[1:],
}


def address(request: Request, path: str, **query: object) -> str:
    """One of ours, with the token."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{request.scope['root_path']}/{path}{'?' * bool(given)}{urlencode(given)}"


def absolute(request: Request, path: str) -> str:
    """For use outside our pages."""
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
    """The reply to a form, which the page's script follows."""
    return JSONResponse({"go": address(request, path, **query)})
