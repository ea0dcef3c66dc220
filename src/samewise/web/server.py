"""Starts the server for a project, and prints its address."""

import logging
import os
import re
import secrets
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import uvicorn

from samewise.errors import SamewiseError
from samewise.web.guard import Guard

TOKEN_VARIABLE = "SAMEWISE_TOKEN"  # not an option, which other users could read in the list of processes
TOKEN = re.compile(r"[A-Za-z0-9_-]{16,}")
TOKEN_BYTES = 24
SECONDS_TO_FINISH = 10  # for requests under way at Ctrl-C; the folder is safe either way


def serve(folder: Path, host: str, port: int, names: Sequence[str], say: Callable[..., None]) -> None:
    """Serve the folder until interrupted. `names` are the host names to allow, and `say` prints lines."""
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(TOKEN_BYTES)
    if not TOKEN.fullmatch(token):
        raise SamewiseError(f"{TOKEN_VARIABLE} must be 16 or more letters, digits, hyphens or underscores")
    with _listen(host, port) as listener:
        # Imported last, so that a port in use is reported without waiting for the engine to load.
        from samewise.web.app import make_app
        from samewise.web.workspace import Workspace

        workspace = Workspace(folder.expanduser())
        app = Guard(make_app(workspace), token, [host, *names])
        bound, port = ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        shown = [*names, "localhost"][0] if bound.is_unspecified else host
        say(
            f"Samewise is serving {folder}. Open this address in a browser:",
            "",
            f"  http://{f'[{shown}]' if ':' in shown else shown}:{port}/{token}/",
            "",
            "Whoever has it can read and change the project. Ctrl-C stops the server.",
        )
        if not bound.is_loopback:
            say("Other computers can connect, and nothing is encrypted: use a network that you trust.")
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # its warnings quote the body
        config = uvicorn.Config(
            app,
            access_log=False,  # addresses hold the token, and searches
            log_level="error",
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
        )
        with suppress(KeyboardInterrupt):
            _Server(config, lambda: workspace.write_outputs(SECONDS_TO_FINISH)).run([listener])


class _Server(uvicorn.Server):
    """Calls `finish` at shutdown. After SIGTERM uvicorn ends the process, so `run` never returns."""

    def __init__(self, config: uvicorn.Config, finish: Callable[[], None]) -> None:
        super().__init__(config)
        self._finish = finish

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        self._finish()


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0].lower()
        raise SamewiseError(
            f"cannot listen on {host}:{port}: {cause}; try another --port or --host"
        ) from error
    # Connections inherit this. Without it a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
