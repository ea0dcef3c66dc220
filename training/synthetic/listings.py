"""Titles alone: a marketplace's, where every seller words one product anew, and lists of single values."""

from collections.abc import Iterator
from random import Random

from samewise.evaluation.synthetic.corruptions import one_of, typo
from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Style, Thing, Trait
from training.synthetic.lexicon import Vocabulary
from training.synthetic.wording import clip_words, join, misspell

SIZES = ("100ml", "250 ml", "1kg", "500gr", "60 caps", "2L", "3 in 1", "10 pcs", "30cm", "XL")
SYMBOLS = ("+", "++", " Plus", " II", " 2", " Pro", "#")


def listings(dice: Dice, count: int, link: bool) -> Domain:
    words = Vocabulary(dice, 3000, 25_000)
    slogans = [words.phrase(1, 2) for _ in range(int(dice.spread(20, 200)))]
    kept, padding = dice.uniform(0.4, 0.9), dice.spread(0.5, 3)
    titles: dict[str, str] = {}  # the last that each product was given, which the next seller may copy
    return Domain(
        _wares(dice, count, words),
        {"core": Trait(misspell, 0.7, 0, replaced=0)},
        ["brand", "core", "kind"],
        lambda: _seller(dice, words, slogans, kept, padding, titles),
        most_styles=30,
        shifts=False,
    )


def _wares(dice: Dice, count: int, words: Vocabulary) -> Iterator[Thing]:
    kinds = [
        (words.phrase(1, 3), words.phrase(14, 14), [words.rare() for _ in range(dice.randint(1, 8))])
        for _ in range(2 + int(count / dice.spread(0.7, 4)))
    ]
    branded = dice.uniform(0.3, 0.9)
    while True:
        kind, jargon, brands = dice.skewed(kinds, len(kinds) / 3)
        yield {
            "key": dice.fill("?" * 12),
            "brand": dice.choice(brands) * dice.chance(branded),
            "core": join(words.rare(), words.phrase(0, 2)),
            "kind": kind,
            "jargon": jargon,
            "details": join(*dice.sample(jargon.split(), dice.randint(0, 4)), words.phrase(0, 4)),
            "size": dice.choice(SIZES) * dice.chance(0.4),
        }


def _seller(
    dice: Dice, words: Vocabulary, slogans: list[str], kept: float, padding: float, titles: dict[str, str]
) -> Style:
    coded, shop = dice.rate(0.25, 0.3, 1), words.rare() * dice.chance(0.2)

    copying = dice.uniform(0, 0.8)

    def write(ware: Thing) -> Row:
        key = ware["key"]
        titles[key] = copied(titles[key]) if key in titles and dice.chance(copying) else worded(ware)
        return {"title|name|product": titles[key]}

    def copied(title: str) -> str:
        return join(
            shop,
            *(word for word in title.split() if dice.chance(0.9)),
            dice.skewed(slogans) * dice.chance(0.5),
        )

    def worded(ware: Thing) -> str:
        parts = [
            ware["brand"] * dice.chance(0.9),
            join(*(word for word in ware["core"].split() if dice.chance(0.3 + 0.7 * kept))),
            join(*(word for word in ware["kind"].split() if dice.chance(0.6 + kept / 3))),
            join(*(word for word in ware["details"].split() if dice.chance(kept))),
            (ware["size"] if dice.chance(0.8) else dice.choice(SIZES)) * dice.chance(kept),
        ]
        if dice.chance(0.5):
            dice.shuffle(parts)
        parts += [
            dice.choice([dice.skewed(ware["jargon"].split()), words.word()])
            for _ in range(dice.run(padding, 9))
        ]
        parts += [dice.skewed(slogans) for _ in range(dice.run(padding / 2, 4))]
        parts.insert(dice.choice([0, len(parts)]), join(shop, dice.fill("?###") * dice.chance(coded)))
        return join(*parts) or ware["core"]

    return write


def _padded(value: str, random: Random) -> str:
    return value + random.choice(["s", "s", ".", " FC", " Inc"])


def values(dice: Dice, count: int, link: bool) -> Domain:
    """Short labels, serial numbers or e-mail addresses, with nothing beside them."""
    kind = "label" if dice.situation else dice.weighted({"label": 6.0, "serial": 2, "email": 1})
    corrupt = one_of({typo: 4, _padded: 1 + 3 * link, clip_words: 1 + link}) if kind == "label" else typo
    errors = {"label": 2.5, "serial": 0.02, "email": 0.3}[kind]
    headers = {"label": "name|label|colour|team|value", "serial": "serial|code|ref", "email": "email"}[kind]
    return Domain(
        _bare_values(dice, kind, Vocabulary(dice, 4 * count + 300, 8 * count + 3000)),
        {"value": Trait(corrupt, errors, 0, replaced=0)},
        ["value"],
        lambda: lambda thing: {headers: thing["value"]},
        shifts=False,
        topical=False,
    )


def _bare_values(dice: Dice, kind: str, words: Vocabulary) -> Iterator[Thing]:
    longest, variants = dice.choice([0, 1, 2]), dice.rate(0.5, 0.03, 0.4)
    prefix, serial = dice.fill(dice.choice(["??-", "SN", "", "10.####/"])), dice.randint(10_000, 10**7)
    while True:
        serial += dice.choice([1, 1, 1, 3, 200])
        label = join(words.rare(), words.phrase(0, longest))
        email = f"{label.replace(' ', '.').lower()}{dice.run(3) or ''}@{dice.skewed(words.words[:9])}.com"
        yield {"value": {"label": label, "serial": f"{prefix}{serial}", "email": email}[kind]}
        for symbol in dice.sample(SYMBOLS, dice.run(variants * (kind == "label"), 3)):
            yield {"value": label + symbol}
