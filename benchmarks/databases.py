"""Seconds to write a table to each database, and to read it back. The servers are temporary."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import harness
from samewise.project.exports import Output
from samewise.tables.inputs import read_inputs
from tests import mariadb, postgresql


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="any table that Samewise reads")
    rows = read_inputs([parser.parse_args().file], [None], {})[0].rows
    print(
        f"{rows.height:,} rows of {rows.width} columns; seconds, and in brackets this process's CPU seconds"
    )
    table = harness.Table("Database", "Write", "Read")
    with TemporaryDirectory() as scratch, postgresql.running() as socket, mariadb.running() as maria:
        login = f"{postgresql.USER}:{postgresql.PASSWORD}"
        urls = {
            "SQLite": f"sqlite:///{scratch}/people.db?table=people",
            "DuckDB": f"duckdb:///{scratch}/people.duckdb?table=people",
            "MariaDB": f"mysql://{login}@/shop?unix_socket={maria}&table=people",
            "PostgreSQL": f"postgresql://{login}@:5432/postgres?host={socket}&table=people",
        }
        for name, url in urls.items():
            write = timed(Output(url, False, None, []).write, rows)
            table.row(name, write, timed(read_inputs, [url], [None], {}))


def timed(work: Callable[..., object], *arguments: object) -> str:
    wall, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    return f"{time.perf_counter() - wall:.1f} ({time.process_time() - cpu:.1f})"


if __name__ == "__main__":
    main()
