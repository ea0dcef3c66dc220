"""Companies in any number, with their truth, and a directory and texts made from them."""

from itertools import islice
from pathlib import Path

import polars as pl

from training.synthetic.dice import Dice
from training.synthetic.organisations import organisations
from training.synthetic.recording import Damage, Source

SEED = "companies 5"
COPIES = {1: 70, 2: 20, 3: 7, 5: 2.5, 12: 0.5}  # rows of one company, and how often
HELD_BACK = 300  # rows, to add and to look up


def make_companies(count: int) -> pl.DataFrame:
    """`id`, `entity`, and the columns of the data set that SEED gives, which are the same for every count."""
    dice = Dice(SEED)
    domain = organisations(dice, count, False)
    source = Source(dice, domain, Damage.draw(dice, domain), list(islice(domain.things, 2000)), 3, set())
    rows: list[dict[str, str]] = []
    for entity, thing in enumerate(domain.things):
        for copy in range(dice.weighted(COPIES)):
            row = source.write(
                source.mistake(thing, first=not copy, repeat=copy > 0), entity, repeat=copy > 0
            )
            rows.append({"entity": str(entity)} | {name.split("|")[0]: cell for name, cell in row.items()})
        if len(rows) >= count:
            break
    dice.shuffle(rows)
    return pl.DataFrame(rows[:count]).select(pl.format("c{}", pl.row_index()).alias("id"), pl.all())


def write_inputs(count: int, folder: Path) -> None:
    companies = make_companies(count + HELD_BACK)
    rows, held_back = companies.head(count), companies.tail(HELD_BACK).drop("entity")
    records = rows.drop("entity")
    directory = (
        rows.unique("entity", keep="first", maintain_order=True)
        .select("id", "name")
        .filter(pl.col("name") != "")
    )
    labels = rows.head(count // 20).select(
        left_id="id", right_id=pl.col("id").shift(), label=pl.col("entity") == pl.col("entity").shift()
    )
    folder.mkdir(parents=True)
    for name, table in {
        "companies": records,
        "clustered": rows,
        "left": records.head(count // 2),
        "right": records.slice(count // 2),
        "truth": rows.select("id", "entity"),
        "labels": labels.gather_every(2, offset=1),
        "new": held_back,
        "directory": directory,
        "texts": rows.head(count // 10).select(
            "id", text=pl.format("Nobody at {} would take my call.", "name")
        ),
    }.items():
        table.write_csv(folder / f"{name}.csv")
