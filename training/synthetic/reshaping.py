"""Put a finished table into the shapes that people's data has: with more columns, no headers, or one cell."""

from collections.abc import Callable
from datetime import date, timedelta

from training.synthetic.dice import Dice
from training.synthetic.domain import Row
from training.synthetic.lexicon import Vocabulary, draw_names, full_name
from training.synthetic.wording import join

Rows = list[tuple[int, Row]]  # each with its entity


def reshaped(dice: Dice, tables: dict[str, Rows]) -> dict[str, Rows]:
    if dice.has("entries", 0.09):
        separator = dice.choice([", ", ", ", " ", "; ", " | "])
        joined = list(tables)[: dice.randint(1, 2)]  # of two sources, one may keep its columns
        tables |= {
            name: [(entity, {"entry|record|text": join(*row.values(), by=separator)}) for entity, row in rows]
            for name, rows in tables.items()
            if name in joined
        }
    if dice.chance(0.3):
        _add_columns(dice, tables)
    if dice.chance(0.12):
        for name, rows in tables.items():
            numbers = {
                headers: f"F{at}" for at, headers in enumerate(dict.fromkeys(h for _, r in rows for h in r))
            }
            tables[name] = [(entity, {numbers[h]: cell for h, cell in row.items()}) for entity, row in rows]
    return tables


def _add_columns(dice: Dice, tables: dict[str, Rows]) -> None:
    """Add columns that describe each row, or that an entity's rows share only now and then."""
    makers = _makers(dice)
    for headers in dice.sample(list(makers), dice.randint(1, 5)):
        filled, lasting = dice.choice([1, 1, 1, dice.spread(0.03, 0.9)]), dice.rate(0.5, 0.3, 0.8)
        header, own = dice.choice(headers.split("|")), {}
        for rows in list(tables.values())[dice.chance(0.2) - len(tables) :] or tables.values():
            for entity, row in rows:
                value = makers[headers]()
                value = own.setdefault(entity, value) if dice.chance(lasting) else value
                row[header] = value * dice.chance(filled)


def _makers(dice: Dice) -> dict[str, Callable[[], str]]:
    names, words = draw_names(dice, large=False), Vocabulary(dice, 60, 3000)
    staff, states = [full_name(dice, names) for _ in range(int(dice.spread(5, 400)))], words.words[:5]
    return {
        "order_date|seen|start": lambda: (date(2019, 1, 1) + timedelta(dice.randrange(2000))).isoformat(),
        "amount|balance|score": lambda: f"{dice.lognormvariate(4, 1):.2f}",
        "ref|case|tracking code|sku": lambda: dice.fill("?-######"),
        "status|channel|segment": lambda: dice.skewed(states),
        "handled_by|contact|manager": lambda: dice.skewed(staff, 20),
        "coauthors|members": lambda: "; ".join(dice.choices(staff, k=dice.randint(1, 4))),
        "notes|topic|keywords": lambda: words.phrase(2, 12, 0.2),
        "fax|callback": lambda: dice.fill("2##-5##-####"),
        "quantity|rating": lambda: str(1 + dice.run(3)),
    }
