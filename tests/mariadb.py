"""A real MariaDB server, on a socket in a private temporary folder and on no port."""

import getpass
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.postgresql import PASSWORD, USER

PATIENCE = 120  # seconds for the server to start, on a busy machine


def program() -> str | None:
    """Debian keeps the server off an ordinary user's PATH."""
    return shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")


def lacking() -> str | None:
    if not find_spec("pymysql"):
        return "PyMySQL is not installed: pip install '.[mysql]'"
    if os.name == "nt" or not program() or not shutil.which("mariadb-install-db"):
        return "there is no MariaDB server program: apt-get install mariadb-server"
    return None


@contextmanager
def running() -> Iterator[Path]:
    """Yield the socket of a server with the database `shop`. USER may do anything, and needs PASSWORD."""
    with TemporaryDirectory(prefix="maria") as scratch:
        home = Path(scratch)
        options = ["--no-defaults", f"--datadir={home / 'data'}", f"--user={getpass.getuser()}"]
        options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]
        subprocess.run(["mariadb-install-db", *options, "--skip-test-db"], check=True, capture_output=True)
        (home / "start.sql").write_text(
            f"create user {USER}@localhost identified by '{PASSWORD}';\n"
            f"grant all on *.* to {USER}@localhost with grant option;\ncreate database shop;\n"
        )
        socket, log = home / "socket", home / "log"
        options += ["--skip-networking", f"--socket={socket}", f"--init-file={home / 'start.sql'}"]
        with log.open("w") as output, subprocess.Popen([program(), *options], stderr=output) as server:
            try:
                deadline = time.monotonic() + PATIENCE
                while "ready for connections" not in log.read_text():
                    assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                    time.sleep(0.05)
                yield socket
            finally:
                server.kill()
