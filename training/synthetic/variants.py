"""Tidy lists of things that differ in one respect: a range in several sizes, or a batch of serial numbers."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count as counting
from itertools import product

from samewise.evaluation.synthetic.corruptions import typo, wrong_digit
from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Thing, Trait
from training.synthetic.lexicon import Vocabulary, draw_names, full_name
from training.synthetic.products import AXES
from training.synthetic.wording import join, next_serial


def ranges(dice: Dice, count: int, link: bool) -> Domain:
    """Every combination of a few makers, goods and variants, each in the title or in a column of its own."""
    words = Vocabulary(dice, 500, 5000)
    variant = dice.choice(
        ["size|pack_count|variant", "size|pack_count|variant", "address|street", "date", ""]
    )
    columns = {"maker": "brand|manufacturer" * dice.chance(0.25), "goods": "", "variant": variant}
    if variant.startswith("size") and dice.chance(0.5):
        columns["variant"] = ""
    header, priced = (
        dice.choice(["title|product|name", "company|name|payee"]),
        dice.chance(0.3 + 0.6 * (variant == "date")),
    )

    def write(thing: Thing) -> Row:
        row = {header: join(*(thing[part] for part, own in columns.items() if not own))}
        row |= {own: thing[part] for part, own in columns.items() if own}
        return row | ({"amount|price": thing["price"]} if priced else {})

    traits = dict.fromkeys(["maker", "goods"], Trait(typo, dice.choice([0.1, 0.5, 1]), 0, replaced=0))
    return Domain(
        _combinations(dice, words, variant), traits, list(columns), lambda: write, shifts=False, topical=False
    )


def _combinations(dice: Dice, words: Vocabulary, variant: str) -> Iterator[Thing]:
    shared = [words.phrase(1, 2) for _ in range(dice.randint(3, 30))]
    options, most = dice.choice([*AXES.values(), ["1", "2", "6", "12", "24"]]), dice.choice([2, 4, 4, 6])
    while True:
        makers = [join(words.rare(), "of" * dice.chance(0.05)) for _ in range(dice.randint(1, most))]
        goods = dice.sample(shared, dice.randint(1, 3)) if dice.chance(0.7) else [words.rare(), words.rare()]
        street, day = f"{words.rare()} Road", date(2024, 1, dice.randint(1, 28))
        variants = {
            "address|street": [f"{int(dice.spread(1, 4000))} {street}" for _ in range(dice.randint(1, most))],
            "date": [day.replace(month=month).isoformat() for month in range(1, dice.randint(2, 13))],
            "": [""],
        }.get(variant) or dice.sample(options, min(dice.randint(1, most), len(options)))
        price = f"{dice.spread(2, 300):.2f}"
        for maker, ware, kind in product(makers, goods, variants):
            yield {"maker": maker, "goods": ware, "variant": kind, "price": price}


def numbered(dice: Dice, count: int, link: bool) -> Domain:
    """Rooms, accounts or shops that are called by a number, and whose phones or codes run in sequence too."""
    word, first = Vocabulary(dice, 100, 200).phrase(1, 2), dice.choice([1, 1, 100, 1000])
    details = {"phone": "617-555-{:04}", "code|ref": "AC{:05}", "email": "box{}@example.com"}
    shown = dice.some(dict.fromkeys(details, 0.4))

    def write(thing: Thing) -> Row:
        row = {headers: details[headers].format(int(thing["number"])) for headers in shown}
        return {"name|title": join(thing["word"], thing["number"])} | row

    things = ({"word": word, "number": str(number)} for number in counting(first))
    return Domain(
        things, {"word": Trait(typo, 1, 0, 0)}, ["number"], lambda: write, shifts=False, topical=False
    )


def assets(dice: Dice, count: int, link: bool) -> Domain:
    """Machines or vehicles bought in batches, which differ only in their numbers and in who has them."""
    columns = [dice.choice(["serial|vin|serial_no", "tag|asset|plate"]), "make|manufacturer", "model|type"]
    columns += dice.some(
        dict.fromkeys(["serial|vin|serial_no", "bought|registered", "site|city", "holder|driver"], 0.6)
    )
    names = {headers.partition("|")[0]: headers for headers in columns}
    traits = {
        **dict.fromkeys(
            ["serial", "tag"], Trait(wrong_digit, 0.05, 0.4 * ({"serial", "tag"} <= names.keys()), 0)
        ),
        **dict.fromkeys(["make", "model", "site", "holder"], Trait(typo, 0.7)),
    }
    return Domain(
        _batches(dice),
        {name: trait for name, trait in traits.items() if name in names},
        ["serial", "tag"],
        lambda: lambda thing: {headers: thing[name] for name, headers in names.items()},
        {(name,): dice.rate(0.7, 0.1, 0.7) for name in ("site", "holder")},
        shifts=False,
        topical=False,
    )


def _batches(dice: Dice) -> Iterator[Thing]:
    words, names, size = Vocabulary(dice, 300, 900), draw_names(dice, large=False), dice.spread(1, 20)
    models = [(maker, join(words.rare(), dice.fill("##0"))) for maker in words.words[:5] for _ in range(3)]
    tag_pattern, serial_pattern = (
        dice.choice(["IT-0####", "??-###-??"]),
        dice.choice(["?#???#####", "VF#??????#?######"]),
    )
    while True:
        (make, model), bought = dice.skewed(models), date(2018, 1, 1) + timedelta(dice.randrange(2500))
        tag, serial = dice.fill(tag_pattern), dice.fill(serial_pattern)
        for _ in range(1 + dice.run(size)):
            tag = next_serial(tag)
            for _ in range(dice.choice([1, 1, 3, 20])):
                serial = next_serial(serial)
            own = {
                "tag": tag,
                "serial": serial,
                "site": dice.choice(words.words[5:9]),
                "holder": full_name(dice, names),
            }
            yield own | {"make": make, "model": model, "bought": bought.isoformat()}
