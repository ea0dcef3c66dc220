"""Measure time, memory and accuracy as tables grow: people, a link of people, and product titles."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks import harness
from benchmarks.catalogue import make_catalogue
from benchmarks.data_sets import tables

ROWS = {"100k": 100_000, "1m": 1_000_000, "5m": 5_000_000, "10m": 10_000_000}
JOBS = {f"{kind}{size}": (kind, ROWS[size]) for kind in ("people", "link", "titles") for size in ROWS}
USUAL = ["people100k", "people1m", "people10m", "link100k", "link1m", "titles100k", "titles1m"]


def made(job: str, data: Path, shared: Path) -> Path:
    """Return the folder of a job's tables, generating them once. A link has that many rows on each side."""
    folder = data / job
    kind, rows = JOBS[job]
    if (folder / "truth.csv").exists():
        return folder
    if kind == "titles":
        make_catalogue(folder, rows)
        return folder
    script = shared / "peers" / "make_people.py"
    subprocess.run([sys.executable, script, folder, str(rows * (1 + (kind == "link")))], check=True)
    if kind == "link":
        whole = pl.read_csv(folder / "records.csv", infer_schema=False)
        whole.head(rows).write_csv(folder / "left.csv")
        whole.slice(rows).write_csv(folder / "right.csv")
        (folder / "records.csv").unlink()
    return folder


def scores(entities: pl.LazyFrame, truth: Path, link: bool) -> tuple[float, float, float]:
    """Return pairwise precision, recall and F1. In a link, only pairs across the two sides count."""
    found = entities.select(
        pl.col("_id").cast(pl.Int64).alias("id"), "_entity", left=pl.col("_source") == "left"
    )
    rows = found.join(pl.scan_csv(truth), on="id").collect()

    def pairs(*by: str) -> int:
        sizes = rows.group_by(by).agg(n=pl.len().cast(pl.Int64), left=pl.col("left").sum().cast(pl.Int64))
        n, left = sizes["n"], sizes["left"]
        return int((left * (n - left) if link else n * (n - 1) // 2).sum())

    right, made, true = pairs("_entity", "entity"), pairs("_entity"), pairs("entity")
    return right / made, right / true, 2 * right / (made + true)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=USUAL, help=f"of {', '.join(JOBS)}")
    parser.add_argument("--shared", type=Path, default=harness.ROOT.parent / "shared")
    parser.add_argument(
        "--data", type=Path, default=harness.ROOT / "build", help="keeps the generated tables"
    )
    parser.add_argument("--memory-limit", metavar="GB")
    options = parser.parse_args()
    table = harness.Table("Job", "Seconds", "MB", "Precision", "Recall", "F1")
    for job in options.jobs:
        data = made(job, options.data, options.shared)
        files, limit = tables(data), ["--memory-limit", options.memory_limit] * bool(options.memory_limit)
        with tempfile.TemporaryDirectory() as folder:
            command = ["link" if files[1:] else "dedupe", *files, "--id", "id", "-o", folder, *limit]
            cost = harness.measure([sys.executable, "-m", "samewise", *command])
            figures = scores(
                pl.scan_csv(Path(folder, "entities.csv"), infer_schema=False),
                data / "truth.csv",
                bool(files[1:]),
            )
        table.row(job, f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}", *(f"{each:.4f}" for each in figures))


if __name__ == "__main__":
    main()
