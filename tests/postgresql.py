"""A real PostgreSQL server, on a socket in a private temporary folder and on no port."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

USER, PASSWORD = "ann", "Zq7@x/Kw#9:v"


def programs() -> Path | None:
    """Debian keeps them off the PATH."""
    folders = [Path(found).resolve().parent for found in [shutil.which("postgres")] if found]
    if shutil.which("pg_config"):
        folders.append(
            Path(subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True).stdout.strip())
        )
    return next((folder for folder in folders if (folder / "initdb").exists()), None)


def lacking() -> str | None:
    if not find_spec("psycopg"):
        return "psycopg is not installed: pip install '.[postgresql]'"
    if os.name == "nt" or not programs():
        return (
            "there is no PostgreSQL server program on PATH or through pg_config: apt-get install postgresql"
        )
    return None


@contextmanager
def running() -> Iterator[Path]:
    """Yields the socket's folder. USER is the superuser, and needs PASSWORD."""
    with TemporaryDirectory(prefix="pg") as scratch:
        home, data = Path(scratch), Path(scratch, "data")
        (home / "password").write_text(PASSWORD)
        account: dict[str, Any] = {}
        if os.geteuid() == 0:  # the server refuses to run as root
            account = {"user": "nobody", "extra_groups": []}
            for path in (home, home / "password"):
                shutil.chown(path, "nobody")

        def run(program: str, *arguments: object) -> None:
            command = [programs() / program, "-D", data, *arguments]
            subprocess.run(command, check=True, cwd=home, stdout=subprocess.DEVNULL, **account)

        run(
            "initdb",
            "-U",
            USER,
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        options = f"-k {home} -p 5432 -c listen_addresses= -c fsync=off"
        run("pg_ctl", "start", "--wait", "-l", home / "log", "-o", options)
        try:
            yield home
        finally:
            run("pg_ctl", "stop", "--wait", "-m", "immediate")
