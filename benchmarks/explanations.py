"""Whether explanations add up and point the way a person expects; or what they and a report cost."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import samewise
from benchmarks import harness
from benchmarks.accuracy import start
from benchmarks.data_sets import MILLION, PUBLIC
from benchmarks.speed import million_people
from samewise.explain.diagnostics import learning_curve

PAIRS = 100
ANSWERS = 100
SLIGHT = 0.5  # points


def explained(project, pairs):
    return [project.explain(f"{a}:{one}", f"{b}:{other}") for a, one, b, other, *_ in pairs]


def share(flags):
    return f"{np.mean(flags):.2f}" if len(flags) else ""


def signs(project):
    listed = project.pairs.sample(min(PAIRS, project.pairs.height), seed=0).rows()
    found = explained(project, listed)
    gaps = [
        abs(1 / (1 + np.exp(-sum(line.weight for line in (*each.fields, *each.others)))) - pair[4])
        for each, pair in zip(found, listed, strict=True)
        if not {"identical", "answer", "too little"} & {reason.kind for reason in each.reasons}
    ]
    fields = [field for each in found for field in each.fields]
    rows = project.entities.select("_source", "_id").sample(PAIRS // 2, seed=0).rows()
    strangers = explained(project, [(*a, *b) for a, b in zip(rows[::2], rows[1::2], strict=True)])
    return (
        f"{max(gaps):.5f}",
        share([each.weight > 0 for each in fields if each.agreement == "the same"]),
        share([each.weight < SLIGHT for each in fields if each.agreement == "different" and not each.note]),
        share(
            [
                abs(each.weight) < 2 * SLIGHT
                for each in fields
                if each.agreement == "missing" and not each.note
            ]
        ),
        share([sum(field.weight for field in each.fields) < 0 for each in strangers]),
    )


def learning(project, truth):
    before = project.evaluate(truth).pairwise.f1
    project.label(project.oracle(truth), budget=ANSWERS)
    state = project._state
    curve = learning_curve(state.current(), state.matcher(), state.label_store.standing())
    after = project.evaluate(truth).pairwise.f1
    return f"{curve.right[0]:.2f}", f"{curve.right[-1]:.2f}", f"{before:.3f}", f"{after:.3f}"


def cost(file: Path) -> None:
    table, command = harness.Table("Work", "Seconds", "Peak MB"), [sys.executable, "-m", "samewise"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        project = samewise.dedupe(file, id="id", folder=folder)
        pairs = project.pairs.sample(20, seed=0).rows()
        explained(project, pairs[:1])
        project.report()  # compiles, if need be
        started = time.perf_counter()
        explained(project, pairs)
        table.row("project.explain", f"{(time.perf_counter() - started) / len(pairs):.3f}", "")
        for name, *arguments in (("explain", pairs[0][1], pairs[0][3]), ("report",)):
            spent = harness.measure([*command, name, folder, *arguments])
            table.row(f"samewise {name}", f"{spent.seconds:.2f}", f"{spent.megabytes:.0f}")
        print(f"\nreport.html: {(folder / 'report.html').stat().st_size / 1000:.0f} kB")


def main() -> None:
    parser = harness.parser(__doc__, PUBLIC)
    parser.add_argument("--million", action="store_true", help="time a million people instead")
    parser.add_argument("--people", type=Path, default=harness.ROOT / "build" / MILLION.name)
    options = parser.parse_args()
    if options.million:
        options.no_peers = True
        return cost(million_people(options.people, harness.Peers(options)) / "records.csv")
    headings = "Largest gap", "Same is for", "Different is not", "Missing is slight", "Strangers against"
    table = harness.Table("Data set", *headings, "Curve from", "Curve to", "F1 from", "F1 to")
    for each in options.sets:
        data = options.shared / "data" / each.name
        project = start(data)
        curve = learning(project, data / "truth.csv")
        table.row(each.name, *signs(project), *curve)


if __name__ == "__main__":
    main()
