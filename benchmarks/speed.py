"""Whole processes, file to file: Samewise beside Splink. Only the "first run" has to compile the kernels."""

import csv
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from benchmarks import harness
from benchmarks.data_sets import MILLION, PUBLIC, DataSet, tables
from benchmarks.harness import Cost, Peers

Result = tuple[Cost, float]


def run_samewise(data: Path, peers: Peers, **variables: str) -> Result:
    files = tables(data)
    with tempfile.TemporaryDirectory() as scratch:
        command = ["link" if files[1:] else "dedupe", *files, "--id", "id", "-o", scratch]
        cost = harness.measure([sys.executable, "-m", "samewise", *command], **variables)
        with Path(scratch, "entities.csv").open(newline="", encoding="utf-8") as file:
            rows = csv.DictReader(file)
            clusters: harness.Clusters = {(row["_source"], row["_id"]): row["_entity"] for row in rows}
    return cost, peers.score(data, clusters)["f1"]


def million_people(folder: Path, peers: Peers) -> Path:
    if not (folder / "truth.csv").exists():
        subprocess.run([sys.executable, peers.folder / "make_people.py", folder], check=True)
    return folder


def with_events(people: Path, peers: Peers) -> Path:
    """Return the same people with six further columns that identify nobody."""
    if not (people / "events" / "truth.csv").exists():
        subprocess.run([sys.executable, peers.folder / "reshape.py", people, people, "events"], check=True)
    return people / "events"


def first_run(data: Path, peers: Peers) -> Result:
    with tempfile.TemporaryDirectory() as no_kernels:
        return run_samewise(data, peers, NUMBA_CACHE_DIR=no_kernels)


def middle(results: Sequence[Result]) -> Result:
    return sorted(results, key=lambda result: result[0].seconds)[len(results) // 2]


def cells(result: Result) -> list[str]:
    cost, f1 = result
    return [f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}", f"{f1:.4f}"]


def main() -> None:
    parser = harness.parser(__doc__, [*(each for each in PUBLIC if each.has_splink_model), MILLION])
    parser.add_argument("--repeats", type=int, default=1, help="show the median of this many runs")
    parser.add_argument(
        "--people",
        type=Path,
        default=harness.ROOT / "build" / MILLION.name,
        help=f"a folder called {MILLION.name}, filled if it is empty",
    )
    options = parser.parse_args()
    peers = Peers(options)

    def folder_of(each: DataSet) -> Path:
        return (
            million_people(options.people, peers) if each == MILLION else options.shared / "data" / each.name
        )

    table = harness.Table("Data set", "Samewise s", "MB", "F1", "Splink s", "MB", "F1", "Faster by")
    ratios = []
    for each in options.sets:
        data = folder_of(each)
        run_samewise(data, peers)  # untimed: compiles the kernels and warms the disk cache
        ours, theirs = [], []
        for _ in range(options.repeats):  # in turns, so that a slow spell falls on both
            ours.append(run_samewise(data, peers))
            if not options.no_peers:
                theirs.append(peers.splink(data))
        if options.no_peers:
            table.row(each.name, *cells(middle(ours)), *[""] * 4)
            continue
        ratio = middle(theirs)[0].seconds / middle(ours)[0].seconds
        table.row(each.name, *cells(middle(ours)), *cells(middle(theirs)), f"{ratio:.1f}x")
        if each != MILLION:
            ratios.append(ratio)
    further = {f"{options.sets[0].name}, first run": partial(first_run, folder_of(options.sets[0]), peers)}
    if MILLION in options.sets:
        further[f"{MILLION.name}, events"] = partial(run_samewise, with_events(options.people, peers), peers)
    for name, run in further.items():
        table.row(name, *cells(middle([run() for _ in range(options.repeats)])), *[""] * 4)
    if ratios:
        print(f"\nPublic sets: geometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x.")


if __name__ == "__main__":
    main()
