"""What both tables need: options, whole processes measured, the peers' scorer, and Markdown."""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.data_sets import DataSet

ROOT = Path(__file__).parents[1]
COLUMN_WIDTH = 8
NAME_WIDTH = 20

Clusters = dict[tuple[str, str], object]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def parser(description: str | None, sets: Sequence[DataSet]) -> argparse.ArgumentParser:
    by_name = {each.name: each for each in sets}

    def data_set(name: str) -> DataSet:
        if name not in by_name:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(by_name)}")
        return by_name[name]

    options = argparse.ArgumentParser(description=description)
    options.add_argument("sets", nargs="*", type=data_set, default=sets, help="default: all")
    options.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="holds data/ and peers/")
    options.add_argument(
        "--peer-python", type=Path, default=ROOT / ".venv-peers/bin/python", help="built by `make peers`"
    )
    options.add_argument("--no-peers", action="store_true", help="run Samewise alone")
    return options


class Peers:
    """The peers' scripts. Their scorer is used for both sides, so that ours cannot flatter us."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.folder: Path = options.shared / "peers"
        self.python: Path = options.peer_python
        if not self.folder.is_dir():
            sys.exit(f"{self.folder} does not exist; give --shared")
        if not options.no_peers and not self.python.exists():
            sys.exit(f"{self.python} does not exist; run `make peers`, or give --peer-python or --no-peers")
        self._common = runpy.run_path(str(self.folder / "common.py"))

    def score(self, data: Path, clusters: Clusters) -> dict[str, float]:
        return dict(self._common["Truth"](data).score(clusters))

    def splink(self, data: Path, *arguments: object) -> tuple[Cost, float]:
        """What one run cost, and its F1."""
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "clusters.csv")
            cost = measure([self.python, self.folder / "run_splink.py", data, out, *arguments])
            return cost, self.score(data, self._common["read_clusters"](out))["f1"]


def measure(command: Iterable[object], **variables: str) -> Cost:
    """Wall time and peak memory of a whole process, with these further environment variables."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "cost")
        # A child's peak memory starts from its parent's, so a small process stands between.
        launcher = [sys.executable, Path(__file__).with_name("stopwatch.py"), report, *command]
        # An installed package has its bytecode. A checkout gets it in the untimed first run.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
        done = subprocess.run(
            list(map(str, launcher)), env=environment, capture_output=True, text=True, check=False
        )
        if done.returncode:
            sys.exit(f"{' '.join(done.args[3:])} failed:\n{done.stdout}{done.stderr}")
        return Cost(*map(float, report.read_text().split()))


class Table:
    """Markdown, printed a row at a time because rows take minutes."""

    def __init__(self, *headings: str) -> None:
        self._widths = [NAME_WIDTH, *(max(COLUMN_WIDTH, len(heading)) for heading in headings[1:])]
        self.row(*headings)
        self.row("-" * NAME_WIDTH, *("-" * (width - 1) + ":" for width in self._widths[1:]))

    def row(self, name: str, *cells: str) -> None:
        padded = [cell.rjust(width) for cell, width in zip(cells, self._widths[1:], strict=True)]
        print("|", " | ".join([name.ljust(NAME_WIDTH), *padded]), "|", flush=True)
