"""Access control for every request, and the security headers of every reply.

The token is the first part of each address and never a cookie. A browser sends cookies to every port of a
host, and on any page's behalf; it sends an address only for a page that knows it.
"""

import logging
import secrets
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from traceback import format_tb
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

UNEXPECTED = "Samewise met a fault of its own; the terminal that runs the server shows where"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'"
)
ALWAYS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}
PRIVATE = ALWAYS | {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
OPENREFINE = "reconcile"
# OpenRefine's own page calls these addresses, which change nothing. It shows a preview in a sandboxed frame,
# to which even our style sheets are another site's.
SHARED_PATHS = (OPENREFINE, "static")
SHARED = ALWAYS | {"Content-Security-Policy": POLICY, "Access-Control-Allow-Origin": "*"}


def log_fault(error: BaseException) -> None:
    """Log an error's type and traceback. Its message may quote a record, so that is left out."""
    trace = "".join(format_tb(error.__traceback__))
    logging.getLogger("samewise").error("%s%s (message withheld)", trace, type(error).__name__)


class Guard:
    """ASGI middleware that refuses an unknown host name, a wrong token and other sites' pages."""

    def __init__(self, app: ASGIApp, token: str, names: Iterable[str]) -> None:
        self._app = app
        self._token = token.encode()
        self._names = {"localhost", *(name.lower() for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        first, _, rest = scope["path"].removeprefix("/").partition("/")
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        in_address = self._is_token(first)
        is_shared = in_address and rest.partition("/")[0] in SHARED_PATHS
        host, origin = headers.get("host", "").lower(), headers.get("origin")

        app = self._app
        if not self._is_ours(host):
            app = _refusal(400, "this server does not go by that name; start it with --allow-host NAME")
        elif not (in_address or (scheme.lower() == "bearer" and self._is_token(bearer))):
            app = _refusal(401, "the token is missing or wrong; use the address that samewise serve printed")
        elif origin is not None and origin.partition("://")[2] != host and not is_shared:
            app = _refusal(403, "another site's page may not use this server")

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SHARED if is_shared and app is self._app else PRIVATE)
            await send(message)

        try:
            await app({**scope, "root_path": f"/{first}" if in_address else ""}, receive, send_guarded)
        except Exception as error:  # the app has replied, and the server would log the error's message
            log_fault(error)

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self._token)

    def _is_ours(self, host: str) -> bool:
        """Whether the host is an allowed name or an IP address, neither of which DNS rebinding can fake."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or ip_address(name) is not None
        return False


def _refusal(status: int, reason: str) -> JSONResponse:
    return JSONResponse({"detail": reason}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
