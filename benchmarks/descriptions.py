"""How the time to describe entities, and to list the suspicious ones, grows with their number.

Each figure is a whole process on generated people, with the kernels already compiled.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks import harness
from samewise.evaluation.synthetic.people import make_people

ENTITIES = (25_000, 50_000, 100_000, 200_000, 400_000)
SAMEWISE = (sys.executable, "-m", "samewise")
WISHES = {
    "Default": (),
    "High, high": ("--degree", "high", "--diversity", "high"),
    "Coverage 0.2": ("--coverage", "0.2", "--degree", "high"),
    "Top 5": ("--top", "5"),
    "JSON": ("--json",),
}


def clustered_people(entities: int) -> pl.DataFrame:
    people = make_people(3 * entities, duplicate_rate=2 / 3)
    return people.records.join(people.truth, on="id", maintain_order="left")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entities", nargs="*", type=int, default=ENTITIES)
    sizes = parser.parse_args().entities
    table = harness.Table("Entities", "Rows", *(f"{name}, s" for name in (*WISHES, "Suspicious")), "Most MB")
    for size in (100, *sizes):
        with tempfile.TemporaryDirectory() as scratch:
            people, file, folder = clustered_people(size), Path(scratch, "people.csv"), Path(scratch, "out")
            people.write_csv(file)
            describe = (*SAMEWISE, "describe", file, "--id", "id", "--by", "entity")
            costs = [harness.measure([*describe, *preferences]) for preferences in WISHES.values()]
            harness.measure([*SAMEWISE, "dedupe", file, "--id", "id", "--ignore", "entity", "-o", folder])
            costs.append(harness.measure([*SAMEWISE, "suspicious", folder]))
        if size in sizes:  # the first round only compiles
            seconds, megabytes = (
                (f"{cost.seconds:.1f}" for cost in costs),
                max(cost.megabytes for cost in costs),
            )
            table.row(f"{people['entity'].n_unique():,}", f"{people.height:,}", *seconds, f"{megabytes:.0f}")


if __name__ == "__main__":
    main()
