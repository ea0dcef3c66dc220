"""Whether ten times the input costs about ten times as much: wide tables, long cells, one huge entity."""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random

import numpy as np
import polars as pl

import samewise
from benchmarks import harness
from benchmarks.stopwatch import MAXRSS_BYTES
from samewise.evaluation.synthetic import corruptions
from samewise.evaluation.synthetic.people import FIELDS, make_people
from samewise.evaluation.synthetic.population import FAMILY_ENDINGS, draw, invent

PEOPLE = 5_000
PEOPLE_WITH_NOTES = 1_000
SOMEONE = ("Rosalind", "Marie", "Okonkwo", "1961-04-02", "212-45-7731", "F", "41 Quarry Lane", "617-555-0188")
STEPS = ("run", "label", "audit", "lookup", "add", "explain", "describe", "report", "merge")
ANSWERS, AUDITED, LOOKUPS, ADDED = 20, 50, 20, 10


def people(rows: int) -> pl.DataFrame:
    """Every table here has the truth in `entity`, which Samewise never sees."""
    made = make_people(rows)
    joined = made.records.join(made.truth, on="id", maintain_order="left")
    return joined.drop("id").with_columns(pl.col("entity").rank("dense").cast(pl.Int64))


def wide(columns: int) -> pl.DataFrame:
    """Categories, counts, amounts, dates, codes and phrases. One value in seven is somebody else's."""
    table, rng = people(PEOPLE), np.random.default_rng(0)
    vocabulary = invent(rng, 3000, FAMILY_ENDINGS)
    makers = [
        lambda: draw(rng, vocabulary[:8], PEOPLE + 1),
        lambda: pl.Series(rng.integers(50, size=PEOPLE + 1)),
        lambda: pl.Series(rng.lognormal(4, 1, PEOPLE + 1).round(2)),
        lambda: pl.Series(rng.integers(10_000, 19_000, PEOPLE + 1)).cast(pl.Date),
        lambda: "K" + pl.Series(rng.integers(10**4, 10**5, PEOPLE + 1)).cast(pl.String),
        lambda: draw(rng, vocabulary, PEOPLE + 1) + " " + draw(rng, vocabulary, PEOPLE + 1),
    ]
    for at in range(columns - len(FIELDS)):
        whose = np.where(rng.random(PEOPLE) < 1 / 7, rng.integers(PEOPLE, size=PEOPLE), table["entity"])
        table = table.with_columns(makers[at % len(makers)]().gather(whose).cast(pl.String).alias(f"q{at}"))
    return table


def long_notes(size: int) -> pl.DataFrame:
    """Prose with numbers, units and accents. A person's notes differ only in how they end."""
    table, rng = people(PEOPLE_WITH_NOTES), np.random.default_rng(0)
    vocabulary = [*invent(rng, 5000, FAMILY_ENDINGS), "café,", "2.5 mg", "(500 ml).", "R&amp;D"]
    prose = " ".join(draw(rng, vocabulary[::-1], 2_000_000))
    starts = rng.integers(len(prose) - size, size=table.height + 1)
    notes = [f"{prose[starts[entity] :][:size]} seen {row}" for row, entity in enumerate(table["entity"])]
    return table.with_columns(notes=pl.Series(notes))


def one_entity(rows: int, vary: Callable[[str, str, Random], str]) -> pl.DataFrame:
    dice = Random(0)
    copies = {
        name: [vary(name, value, dice) for _ in range(rows)]
        for name, value in zip(FIELDS, SOMEONE, strict=True)
    }
    table = pl.concat([people(PEOPLE), pl.DataFrame(copies).with_columns(entity=pl.lit(0, pl.Int64))])
    return table.sample(fraction=1, shuffle=True, seed=0)


def identical(rows: int) -> pl.DataFrame:
    return one_entity(rows, lambda _, value, dice: value)


def typos(rows: int) -> pl.DataFrame:
    """One value in five has a typo."""
    corrupt = {
        "date_of_birth": corruptions.wrong_date,
        "ssn": corruptions.wrong_digit,
        "phone": corruptions.wrong_digit,
    }

    def vary(name: str, value: str, dice: Random) -> str:
        return (
            corrupt.get(name, corruptions.typo)(value, dice)
            if name != "gender" and dice.random() < 0.2
            else value
        )

    return one_entity(rows, vary)


def one_column(rows: int) -> pl.DataFrame:
    """The rows are identical but for an order number, which every row of the table has its own of."""
    table = identical(rows)
    numbers = np.random.default_rng(0).choice(9 * 10**7, table.height, replace=False) + 10**7
    return table.with_columns(order="R" + pl.Series(numbers).cast(pl.String))


CASES: dict[str, tuple[Callable[[int], pl.DataFrame], int]] = {
    "columns": (wide, 20),
    "cells": (long_notes, 10_000),
    "identical": (identical, 10_000),
    "typos": (typos, 10_000),
    "one_column": (one_column, 10_000),
}


def f1(found: pl.Series, truth: pl.Series, side: pl.Series | None) -> float:
    """Pairwise. With sides, only pairs across them count."""
    rows = pl.DataFrame({"found": found, "truth": truth, "side": side})
    count, right = pl.len().cast(pl.Int64), pl.col("side").sum().cast(pl.Int64)
    within = count * (count - 1) / 2 if side is None else right * (count - right)
    both, *each = (
        rows.group_by(by).agg(pairs=within)["pairs"].sum() for by in (["found", "truth"], "found", "truth")
    )
    return 2 * both / sum(each) if any(each) else 1.0


def work_through(table: pl.DataFrame, link: bool, steps: list[str]) -> dict[str, float]:
    """The processor seconds of each step on one project, and the run's F1 and peak megabytes."""
    half = table.height // 2
    records, truth = table.drop("entity").with_row_index("id"), table["entity"].to_list()
    # The rows of the largest entity are the costly ones to look up, add and explain.
    largest = records.filter(table["entity"] == table["entity"].mode().min())
    probes = largest.sample(max(LOOKUPS, ADDED), with_replacement=True, seed=0).drop("id")
    added = probes.head(ADDED).with_row_index("id", table.height)
    figures = {}

    def answer(pair: samewise.Pair) -> bool:
        return truth[int(pair.left["id"])] == truth[int(pair.right["id"])]

    with tempfile.TemporaryDirectory() as scratch:
        files, folder = (
            [Path(scratch, name) for name in ("left.csv", "right.csv")[: 1 + link]],
            Path(scratch, "out"),
        )
        for file, rows in zip(files, (records[:half], records[half:]) if link else [records], strict=True):
            rows.write_csv(file)
        started = time.process_time()
        project = (samewise.link if link else samewise.dedupe)(*files, id="id", folder=folder)
        figures["run"] = time.process_time() - started
        figures["MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES / 1e6
        sides = records["id"] >= half if link else None
        found, known = project.entities["_entity"], table["entity"]
        figures["F1"] = f1(found, known, sides)
        figures["rest"] = f1(
            *(each if each is None else each.filter(known != 0) for each in (found, known, sides))
        )
        work = {
            "label": lambda: (project.label(answer, budget=ANSWERS), project.entities),
            "audit": lambda: project.audit(answer, budget=AUDITED),
            "lookup": lambda: [project.lookup(record) for record in probes.head(LOOKUPS).to_dicts()],
            "add": lambda: project.add(added, source="left"),
            "explain": lambda: project.explain(largest["id"][0], largest["id"][-1]),
            "describe": project.describe,
            "report": project.report,
            "merge": lambda: project.merge(Path(scratch, "merged.csv")),
        }
        for step in (step for step in work if step in steps):
            started = time.process_time()
            work[step]()
            figures[step] = time.process_time() - started
        figures["after"] = f1(
            project.entities.filter(pl.col("_id").cast(int) < len(known)).sort(pl.col("_id").cast(int))[
                "_entity"
            ],
            known,
            sides,
        )
    return figures


def measure(case: str, times: int, link: bool, steps: list[str]) -> dict[str, float]:
    work_through(people(300), link, steps)  # so that loading the code is no part of any figure
    make, size = CASES[case]
    return work_through(make(size * times), link, steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--ways", nargs="+", choices=("dedupe", "link"), default=["dedupe", "link"])
    parser.add_argument("--steps", nargs="*", choices=STEPS[1:], default=STEPS[1:], help="after the run")
    options = parser.parse_args()
    steps = [step for step in STEPS if step == "run" or step in options.steps]
    table = harness.Table("Case", "Size", "F1", "F1, others", "F1 at the end", "MB", *steps)
    for case in options.cases:
        for way in options.ways:
            for times in (1, 10):
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    figures = process.submit(measure, case, times, way == "link", steps).result()
                table.row(
                    f"{case}, {way}",
                    f"{CASES[case][1] * times:,}",
                    *(f"{figures[name]:.3f}" for name in ("F1", "rest", "after")),
                    f"{figures['MB']:.0f}",
                    *(f"{figures[step]:.2f}" for step in steps),
                )


if __name__ == "__main__":
    main()
