"""A seeded catalogue of product titles, of any size: a fifth of its rows repeat a product in other words."""

from itertools import accumulate
from pathlib import Path
from random import Random

import polars as pl

from samewise.evaluation.synthetic.corruptions import typo

SYLLABLES = [c + v + end for c in "bcdfghklmnprstvz" for v in "aeiou" for end in ("", "", "n", "x", "l")]
UNITS = ("gb", "ml", "mm", "w", "kg", "pack")
REPEATED = 0.2


def make_catalogue(folder: Path, rows: int) -> None:
    random, products = Random(1), int(rows * (1 - REPEATED))

    def drawn(vocabulary: int, count: int) -> list[str]:
        words = ["".join(random.choices(SYLLABLES, k=random.choice((2, 3)))) for _ in range(vocabulary)]
        return random.choices(
            words, cum_weights=list(accumulate(1 / (k + 5) for k in range(vocabulary))), k=count
        )

    words, made = iter(drawn(60_000, 9 * products)), []
    for brand in drawn(4_000, products):
        code = f"{brand[:2]}{random.randrange(100, 99_999)}{random.choice('abcdx')}" * (random.random() < 0.6)
        size = f"{random.choice((2, 4, 8, 16, 32, 50, 64, 100, 250, 500))}{random.choice(UNITS)}"
        title = [next(words) for _ in range(random.randint(4, 8))]
        made.append((brand, [*title, size, code], round(random.lognormvariate(3.5, 1), 2)))

    def reworded(brand: str, title: list[str], price: float) -> tuple[str, list[str], float]:
        kept = [
            typo(w, random) if w and random.random() < 0.05 else w for w in title if random.random() < 0.85
        ]
        kept.insert(random.randrange(len(kept) + 1), next(words))
        return brand, kept, round(price * random.uniform(0.85, 1.15), 2)

    repeats = [(at, reworded(*made[at])) for at in random.choices(range(products), k=rows - products)]
    listed = [*enumerate(made), *repeats]
    random.shuffle(listed)
    table = [(entity, " ".join([brand, *title]).strip(), price) for entity, (brand, title, price) in listed]
    frame = pl.DataFrame(table, ["entity", "title", "price"], orient="row").with_row_index("id")
    folder.mkdir(parents=True, exist_ok=True)
    frame.drop("entity").write_csv(folder / "records.csv")
    frame.select("id", "entity").write_csv(folder / "truth.csv")
