"""Answers, thresholds, additions and lookups on a million people, beside a whole run; the folder's size."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import samewise
from benchmarks import harness
from benchmarks.data_sets import MILLION
from benchmarks.serving import Client, serving
from benchmarks.speed import million_people

LOOKUPS = 2000
ADDITIONS = 60  # of one row each
ANSWERS = 50  # before the last answer that is timed
WARM_UP = 50_000
FIRST_LOOKUP = "import os, sys, samewise; samewise.open(sys.argv[1]).lookup(sys.argv[2]); os._exit(0)"


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def process(command: list[object]) -> float:
    os.sync()  # earlier work's files would still be going to the disk
    return harness.measure(command).seconds


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def changes(project: samewise.Project, new: list[Path], truth: Path | None) -> Iterator[tuple[str, float]]:
    """Yield the seconds that each kind of change takes on an open folder, with its files written."""

    def timed(work: Callable[[], object]) -> float:
        os.sync()
        return seconds(work)

    yield "Add 1%", timed(lambda: project.add(new[0]))
    yield "Add another 1%", timed(lambda: project.add(new[1]))
    yield "Move the lower threshold", timed(lambda: project.decide(review_from=0.2))
    yield "Move the upper threshold", timed(lambda: project.decide(match_from=0.95))
    project.decide()
    queue = project.review_queue.sample(ANSWERS + 1, seed=0, shuffle=True)
    entity = dict(pl.read_csv(truth, infer_schema=False).iter_rows()) if truth else {}
    names = {0: "The first answer", 1: "The second answer", ANSWERS: f"One answer after {ANSWERS}"}
    for at, (left, right, score) in enumerate(queue["left_id", "right_id", "score"].rows()):
        if at in names:
            project.update()
        same = entity[left] == entity[right] if truth else score > 0.5
        taken = seconds(partial(project.tell, (left, right), same))
        if at in names:
            yield names[at], taken + timed(project.update)


def over_http(
    folder: Path, rows: list[dict[str, str]], records: list[dict[str, str]]
) -> Iterator[tuple[str, str]]:
    """Add rows one at a time: first alone, and then while another client looks up without a pause."""
    with serving(folder) as client, closing(Client(client.address)) as other, ThreadPoolExecutor(1) as pool:

        def add(rows: list[dict[str, str]]) -> list[float]:
            return [client.milliseconds("add", {"records": [row]}) for row in rows]

        client.milliseconds("lookup", {"record": records[0]})
        first, *later = add(rows[:ADDITIONS])
        yield "Add one row over HTTP, the first", f"{first:.0f} ms"
        yield "Add one row over HTTP", spread(later)
        adding, waits = pool.submit(add, rows[ADDITIONS : 3 * ADDITIONS // 2]), []
        while not adding.done():
            waits.append(other.milliseconds("lookup", {"record": records[len(waits) % len(records)]}))
        yield "Lookup over HTTP during additions", spread(waits)
        yield "Add one row during lookups", spread(adding.result())


def spread(times: list[float]) -> str:
    return "median {:.2f} ms, 99% {:.2f} ms".format(*np.percentile(times, [50, 99]))


def lookups(folder: Path, records: list[dict[str, str]]) -> Iterator[tuple[str, str]]:
    first = [sys.executable, "-c", FIRST_LOOKUP, folder, "Jon Smyth"]
    subprocess.run(first, check=True)  # compiles, if need be
    yield "Open and first lookup", f"{process(first):.2f} s"
    project = samewise.open(folder)
    project.lookup(records[0])
    yield "Lookup", spread([1000 * seconds(partial(project.lookup, record)) for record in records])
    yield "In a batch, each", f"{1000 * seconds(lambda: project.lookup_many(records)) / len(records):.2f} ms"


def main() -> None:
    parser = harness.parser(__doc__, [MILLION])
    parser.add_argument("--people", type=Path, default=harness.ROOT / "build" / MILLION.name)
    parser.add_argument("--table", type=Path, help="another table with an id column, in place of the people")
    parser.add_argument("--part", choices=("lookups", "changes", "http"), help="measure only this")
    options = parser.parse_args()
    options.no_peers = True
    file = options.table or million_people(options.people, harness.Peers(options)) / "records.csv"
    rows = pl.read_csv(file, infer_schema=False)
    share, table = rows.height // 100, harness.Table("Work", "Measured")
    known, records = rows.slice(2 * share), rows.head(min(LOOKUPS, share)).drop("id").to_dicts()
    with tempfile.TemporaryDirectory() as scratch:
        known_file, *new = (Path(scratch, name) for name in ("rows.csv", "new.csv", "newer.csv"))
        folder, other, tiny, small = (Path(scratch, name) for name in "abcd")
        for path, part in zip(
            (known_file, *new), (known, *rows.head(2 * share).iter_slices(share)), strict=True
        ):
            part.write_csv(path)
        # This compiles, if need be, and loads the kernels.
        warm = samewise.dedupe(known.head(WARM_UP), id="id", folder=small)
        warm.add(rows.head(100))
        samewise.dedupe(known.head(100), id="id", folder=tiny)
        command = [sys.executable, "-m", "samewise"]
        whole = process([*command, "dedupe", known_file, "--id", "id", "-o", folder])

        def of_a_run(work: str, taken: float) -> None:
            table.row(work, f"{taken:.2f} s, {taken / whole:.2f} of a run")

        table.row("A run", f"{whole:.2f} s")
        table.row("The folder", f"{folder_bytes(folder) / known_file.stat().st_size:.2f} times the input")
        table.row("The folder of a hundred rows", f"{folder_bytes(tiny) / 1e6:.2f} MB")
        if options.part in (None, "lookups"):
            for line in lookups(folder, records):
                table.row(*line)
            of_a_run("Add 1%, command", process([*command, "add", folder, new[1]]))
        if options.part in (None, "http"):
            for line in over_http(folder, rows.head(2 * ADDITIONS).to_dicts(), records):
                table.row(*line)
        if options.part in (None, "changes"):
            project = samewise.dedupe(known_file, id="id", folder=other)
            for line in changes(project, new, None if options.table else file.with_name("truth.csv")):
                of_a_run(*line)
            table.row(
                "The folder after those", f"{folder_bytes(other) / file.stat().st_size:.2f} times the input"
            )


if __name__ == "__main__":
    main()
