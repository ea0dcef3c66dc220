"""Tables whose rows are events: payments, invoices, matches between teams, and the readings of sensors."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from samewise.evaluation.synthetic.corruptions import one_of, wrong_digit
from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Style, Thing, Trait, shown
from training.synthetic.lexicon import Vocabulary, draw_names, full_name
from training.synthetic.wording import clip_words, join, misspell, reword

# The columns of each kind of table, and how often it has them.
KINDS = (
    {"party": 1.0, "amount": 1, "reference": 0.25, "category": 0.25, "time": 0.1},
    {"party": 0.9, "amount": 0.95, "reference": 1, "category": 0.2},
    {"party": 1, "other": 1, "time": 0.3, "category": 0.3},
    {"device": 1, "amount": 1, "time": 1},
)
DATE_LAYOUTS = ("%Y-%m-%d", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")


def events(dice: Dice, count: int, link: bool) -> Domain:
    columns = [
        "date",
        *(
            name
            for name, rate in dice.choice([KINDS[0], *KINDS * (not dice.situation)]).items()
            if dice.chance(rate)
        ),
    ]
    words = Vocabulary(dice, 500, 5000)
    traits = {
        "party": Trait(one_of({misspell: 2, reword: 2, clip_words: 1}), 2, 0, replaced=0),
        "other": Trait(one_of({misspell: 1, clip_words: 1}), 2, 0, replaced=0),
        "reference": Trait(wrong_digit, 0.02, 0.6, replaced=0),
        "category": Trait(misspell, 0.3, 1),
        "date": Trait(wrong_digit, 0, 0, replaced=0),
    }
    return Domain(
        _happenings(dice, count, words),
        {name: trait for name, trait in traits.items() if name in columns},
        [name for name in ("party", "other", "device", "amount", "reference") if name in columns]
        + ["date" if "time" in columns else "day"],
        lambda: _style(dice, columns, link),
        most_styles=1 if link else 2,
        shifts=False,
        topical=False,
    )


def _happenings(dice: Dice, count: int, words: Vocabulary) -> Iterator[Thing]:
    names, people = draw_names(dice, large=False), dice.chance(0.15)
    trades, categories = ([words.word() for _ in range(size)] for size in (8, 12))
    parties = [
        {
            "party": full_name(dice, names) if people else join(words.rare(), dice.choice(trades)),
            "category": dice.choice(categories),
            "device": f"S{number}",
            "usual": f"{dice.spread(3, 900):.2f}",
        }
        for number in range(3 + int(count / dice.spread(1.5, 60)))
    ]
    days, recurring, decimals = int(dice.spread(5, 900)), dice.rate(0.8, 0.05, 0.7), dice.choice([1, 2, 2])
    prefix, serial = dice.choice(["INV-", "INV-2024-", "", "R", "TX"]), dice.randint(1000, 900_000)
    while True:
        party, moment = dice.skewed(parties), datetime(2023, 1, 1) + timedelta(dice.uniform(0, days))
        gap = dice.choice([30.4, 30.4, 30.4, 30.4, 14, 7, 1, 0.3, 0.01])
        fixed = dice.chance(recurring)
        for _ in range(1 + dice.run(4 * fixed)):
            serial += dice.choice([1, 1, 1, 2, 17])
            amount = float(party["usual"]) * (1 if fixed else dice.lognormvariate(0, 0.5))
            yield party | {
                "date": moment.isoformat(timespec="minutes"),
                "day": moment.date().isoformat(),
                "other": dice.choice(parties)["party"],
                "amount": f"{amount:.{decimals}f}",
                "reference": f"{prefix}{serial}",
            }
            moment += timedelta(gap)


def _style(dice: Dice, columns: list[str], link: bool) -> Style:
    layout, card = dice.choice(DATE_LAYOUTS) + " %H:%M" * ("time" in columns), dice.rate(0.3, 0.2, 1)

    # Two ledgers date one payment apart, but within one, a payment on another day is another payment.
    lag = dice.choice([0, 3, 5] if dice.situation else [0, 0, 2, 5]) * (
        link and "amount" in columns and "time" not in columns
    )

    def write(event: Thing) -> Row:
        moment = datetime.fromisoformat(event["date"]) + timedelta(dice.randint(0, lag))
        row = {
            "party|payee|vendor|description|name": join("POS" * dice.chance(card), event["party"]),
            "other|away|venue": event["other"],
            "device|sensor": event["device"],
            "date|posted|timestamp": moment.strftime(layout),
            "amount|total|value": event["amount"],
            "reference|invoice_no|code": event["reference"],
            "category|type": event["category"],
        }
        return shown(row, columns)

    return write
