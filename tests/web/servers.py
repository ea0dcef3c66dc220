"""`samewise serve` as a real process on loopback."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

PATIENCE = 300  # seconds; a first run compiles


@dataclass
class Server:
    folder: Path
    origin: str
    token: str
    client: httpx.Client  # its addresses start with the token
    process: subprocess.Popen
    said: str = ""  # everything but the opening lines, once it has stopped
    status: int | None = None

    @property
    def address(self) -> str:
        return f"{self.origin}/{self.token}/"


@contextmanager
def serving(folder: Path, *options: str, first: str = "", **environment: str) -> Iterator[Server]:
    """`first` is Python for the process to run before it starts."""
    program = f"{first}\nfrom samewise.cli.main import main\nmain()"
    command = [sys.executable, "-c", program, "serve", folder, "--port", "0", *options]
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env=os.environ | environment
        ) as process,
    ):
        try:
            found = next(
                filter(None, (re.search(r"(http://[^/]+)/(.+)/", line) for line in process.stdout)), None
            )
            errors.seek(0)
            assert found, errors.read()
            with httpx.Client(base_url=found[0], timeout=PATIENCE, trust_env=False) as client:
                server = Server(folder, found[1], found[2], client, process)
                yield server
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE)
        errors.seek(0)
        server.said, server.status = process.stdout.read() + errors.read(), process.returncode
