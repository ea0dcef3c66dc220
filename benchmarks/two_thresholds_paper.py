"""Rerun "Optimized Dual Threshold Entity Resolution For Electronic Health Record Databases"."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

import samewise
from benchmarks.harness import ROOT, Table
from benchmarks.papers.patient_pairs import SETS, Study, study
from benchmarks.papers.published import PATIENTS
from benchmarks.papers.table_one import SCORERS, SIZES, Outcome, Runs, outcome
from samewise.clustering.choosing import choose
from samewise.clustering.decisions import ScoredPairs, decide, in_words
from samewise.clustering.policy import EVEN, Targets, Thresholds
from samewise.compiled import Doubles
from samewise.learning.named import learner_named

OUR_LABELS = 300
ALLOWANCE = 1 / 2000  # expected errors a pair; chosen on split 0, which is therefore not the one reported
HEADINGS = ("Labels", "Recall", "Precision", "False matches", "Missed matches", "Review, %")


def cells(outcomes: Sequence[Outcome], pairs: int) -> list[str]:
    """Means, with the standard deviation over the runs."""
    table = np.array(outcomes, np.float64) * (1, 1, 1, 1, 1, 100 / pairs)
    mean, spread = table.mean(axis=0), table.std(axis=0, ddof=len(table) > 1)
    counts = (
        f"{mean[at]:.{digits}f}" + f" ± {spread[at]:.{digits}f}" * (len(table) > 1)
        for at, digits in ((3, 1), (4, 1), (5, 2))
    )
    return [f"{mean[0]:,.0f}", f"{mean[1]:.2f}", f"{mean[2]:.3f}", *counts]


def table_one(data: Study, options: argparse.Namespace) -> None:
    beside = data.name == "patients"
    table = Table("Scorer", "Sample", *HEADINGS, *["Paper: false, missed, review"] * beside)
    for scorer in SCORERS:
        runs = Runs(data, scorer, options.cache)
        rows = {"baseline": [runs.baseline()]}
        rows |= {f"{size:,}": [runs.random(size, run) for run in range(options.runs)] for size in SIZES}
        rows["active"] = [runs.active(run) for run in range(options.active_runs)]
        for name, outcomes in rows.items():
            published = ["{2:.1f}, {3:.1f}, {4:.1f}".format(*PATIENTS[scorer][name])] * beside
            sample = name if name.isalpha() else "random"
            table.row(scorer, sample, *cells(outcomes, len(data.test.labels)), *published)


def beside_the_default(data: Study, options: argparse.Namespace) -> None:
    table, pairs = Table("Scorer", *HEADINGS), len(data.test.labels)
    for scorer in SCORERS:
        runs = Runs(data, scorer, options.cache)
        table.row(scorer, *cells([runs.random(SIZES[-1], run) for run in range(options.runs)], pairs))
    project = taught_project(data, options.cache)
    scores = project.score(data.test.ids)["score"].to_numpy()
    for name, thresholds in ("default", project.thresholds), ("default, error budget", within_budget(scores)):
        table.row(
            name, *cells([outcome(OUR_LABELS, in_words(decide(scores, thresholds)), data.test.labels)], pairs)
        )
        print(f"{name}: {thresholds.review_from:.4f} and {thresholds.match_from:.4f}", file=sys.stderr)


def within_budget(scores: Doubles) -> Thresholds:
    """What `error_budget` chooses for these pairs, each standing alone. It reads no label."""
    rows = np.arange(2 * len(scores), dtype=np.int32)
    pairs = pl.DataFrame({"left": rows[::2], "right": rows[1::2], "score": scores.astype(np.float32)})
    pairs = pairs.with_columns(
        join_score=pl.col("score") * (pl.col("score") > EVEN), settled=pl.lit(0, pl.Int8)
    )
    return choose(Targets(error_budget=ALLOWANCE * len(scores)), ScoredPairs(pairs, rows, None))


def taught_project(data: Study, cache: Path | None) -> samewise.Project:
    project = (samewise.link if len(data.frames) == 2 else samewise.dedupe)(*data.frames, id="id")
    kept = cache / f"{data.name}-{data.seed}-default-answers.csv" if cache else None
    if kept and kept.exists():
        project.import_labels(kept)
    else:
        project.label(project.oracle(data.truth), OUR_LABELS, among=data.train.ids)
        if kept:
            project.export_labels(kept)
    return project


def tuning_time(data: Study, options: argparse.Namespace) -> None:
    table = Table("Scorer", "Seconds to tune")
    for scorer in SCORERS:
        learner, labels = learner_named(scorer), data.train.labels
        features = learner.features(data.train.pairs)
        learner.fit(features[:200], labels[:200], features[:0])  # compiles
        start = time.perf_counter()
        learner.fit(features, labels, features[:0])
        table.row(scorer, f"{time.perf_counter() - start:.2f}")


PARTS = {"table": table_one, "default": beside_the_default, "time": tuning_time}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--runs", type=int, default=5, help="of each random sample size")
    parser.add_argument("--active-runs", type=int, default=5, help="of 25 cycles each")
    parser.add_argument("--split", type=int, default=1, help="another number gives other samples")
    parser.add_argument("--cache", type=Path, help="keeps the paper's runs, and the default's 300 answers")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="holds data/")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    for name in options.sets:
        data = study(name, options.shared, options.split)
        print(f"\n{name}: {data.blocked:,} blocked pairs, {data.test.labels.mean():.1%} of them matches")
        for part in options.parts:
            print()
            PARTS[part](data, options)


if __name__ == "__main__":
    main()
