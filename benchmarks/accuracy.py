"""Pairwise F1 with no labels, on public sets, bare names, hard cases and reshaped sets."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import samewise
from benchmarks import harness
from benchmarks.data_sets import PUBLIC, RESHAPED, SHAPES, tables

SPLINK_THRESHOLDS = (0.5, 0.9, 0.99)  # each is a whole run of Splink
TABLES = ("public", "names", "cases", "reshaped")


def start(data: Path) -> samewise.Project:
    files = tables(data)
    return samewise.link(files[0], files[1], id="id") if files[1:] else samewise.dedupe(files, id="id")


def measure(data: Path, peers: harness.Peers) -> dict[str, float]:
    """Return the entities' `f1`, `p` and `r`, and as `fused` the precision of what `merge` would fuse."""
    project = start(data)
    entities = project.entities.select("_source", "_id", "_entity").iter_rows()
    survivors = project.survivors().select("_source", "_id", "_survivor_source", "_survivor_id").iter_rows()
    fused = peers.score(data, {(source, id): tuple(survivor) for source, id, *survivor in survivors})
    return peers.score(data, {(source, id): entity for source, id, entity in entities}) | {
        "fused": fused["p"]
    }


def public(options: argparse.Namespace, peers: harness.Peers) -> None:
    table = harness.Table("Data set", "Half", "Target", "F1", "Precision", "Recall", "Fused", "Splink")
    scores = {}
    for each in options.sets:
        data = options.shared / "data" / each.name
        ours, splink = measure(data, peers), ""
        if each.has_splink_model and not options.no_peers:
            splink = f"{max(peers.splink(data, '--threshold', at)[1] for at in options.thresholds):.3f}"
        scores.setdefault(each.half, []).append(ours["f1"])
        figures = (f"{ours[key]:.3f}" for key in ("f1", "p", "r", "fused"))
        table.row(each.name, each.half, f"{each.target:.3f}", *figures, splink)
    print("\nMean F1:", ", ".join(f"{half} half {mean(each):.3f}" for half, each in scores.items()))


def folders(parent: Path, peers: harness.Peers) -> None:
    table, scores = harness.Table(parent.name, "F1", "Fused"), []
    for data in sorted(path.parent for path in parent.glob("*/truth.csv")):
        scores.append(ours := measure(data, peers))
        table.row(data.name, f"{ours['f1']:.3f}", f"{ours['fused']:.3f}")
    table.row("mean", *(f"{mean(each[key] for each in scores):.3f}" for key in ("f1", "fused")))


def reshaped(shared: Path, peers: harness.Peers) -> None:
    table = harness.Table("Data set", "plain", *SHAPES)
    for name in RESHAPED:
        data = shared / "data" / name
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([sys.executable, peers.folder / "reshape.py", data, scratch], check=True)
            shapes = (data, *(Path(scratch, shape) for shape in SHAPES))
            table.row(name, *(f"{measure(each, peers)['f1']:.3f}" for each in shapes))


def main() -> None:
    parser = harness.parser(__doc__, PUBLIC)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument(
        "--thresholds", type=float, nargs="+", default=SPLINK_THRESHOLDS, help="Splink is shown at its best"
    )
    options = parser.parse_args()
    peers = harness.Peers(options)
    printers = {
        "public": lambda: public(options, peers),
        "names": lambda: folders(options.shared / "data" / "names", peers),
        "cases": lambda: folders(options.shared / "cases", peers),
        "reshaped": lambda: reshaped(options.shared, peers),
    }
    for name in options.tables:
        printers[name]()
        print()


if __name__ == "__main__":
    main()
