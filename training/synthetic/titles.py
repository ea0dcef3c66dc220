"""Data sets of bare names of institutions, places and events, which get reworded and partly renamed."""

from collections.abc import Iterator

from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Style, Thing, Trait
from training.synthetic.lexicon import Vocabulary
from training.synthetic.wording import acronym, join, misspell

PARTS = ("owner", "core", "rank", "kind", "place", "number")


def titles(dice: Dice, count: int, link: bool) -> Domain:
    words = Vocabulary(dice, 2000, 20_000)
    pools = {
        "owner": [words.phrase(1, 2, 0.1) for _ in range(int(dice.spread(10, 200)))],
        "rank": [words.word() for _ in range(int(dice.spread(5, 60)))],
        "kind": [words.phrase(1, 2, 0.1) for _ in range(int(dice.spread(3, 30)))],
        "place": [
            join(words.rare(), words.word() * dice.chance(0.3))
            for _ in range(10 + int(count / dice.spread(2, 20)))
        ],
        "number": [str(dice.choice([1, 1950]) + at) for at in range(int(dice.spread(4, 60)))],
    }
    shares = {
        "owner": dice.rate(0.7, 0.03, 0.4),
        "rank": dice.uniform(0.1, 0.7),
        "kind": dice.uniform(0.6, 1),
    }
    shares |= {"place": dice.uniform(0.05, 0.6), "number": dice.rate(0.3, 0.05, 0.9)}
    churn = dice.spread(0.25, 1) * (
        1 if link else 0.3
    )  # things are renamed between sources, seldom within one
    return Domain(
        _named(dice, words, pools, shares),
        {"core": Trait(misspell, 0.3, 0)},
        list(PARTS),
        lambda: _style(dice, words, pools, churn),
        shifts=False,
    )


def _named(
    dice: Dice, words: Vocabulary, pools: dict[str, list[str]], shares: dict[str, float]
) -> Iterator[Thing]:
    density, common = dice.spread(0.02, 0.8), dice.uniform(0, 0.4)
    favourites = [words.phrase(1, 2) for _ in range(60)]
    while True:
        popular = dice.chance(common)
        core = (
            dice.skewed(favourites) if popular else join(words.rare(), words.phrase(0, 2) * dice.chance(0.5))
        )
        thing = {part: dice.skewed(pool, 1) * dice.chance(shares[part]) for part, pool in pools.items()}
        thing |= {"core": core, "place": dice.choice(pools["place"]) * (popular or bool(thing["place"]))}
        yield thing
        for _ in range(dice.run(density)):
            part = dice.weighted(
                {"place": 2.0, "rank": 1.5, "kind": 0.3, "number": 12 * bool(thing["number"])}
            )
            yield thing | {part: dice.choice(pools[part])}


def _style(dice: Dice, words: Vocabulary, pools: dict[str, list[str]], churn: float) -> Style:
    churn *= dice.choice([0.2, 1, 1.5])

    def write(thing: Thing) -> Row:
        name = thing.copy()
        for part, rate in {"owner": 0.4, "rank": 0.5, "kind": 0.9, "place": 0.4}.items():
            if dice.chance(churn * rate):
                drop = name[part] and dice.chance(0.3 if part == "kind" else 0.75)
                name[part] = "" if drop else dice.skewed(pools[part], 1)
        if dice.chance(churn * 0.25):
            core = name["core"].split()
            name["core"] = dice.choice(
                [acronym(name["core"]), core[0], join(words.word(), *core), words.rare()]
            )
        parts = [name[part] for part in PARTS]
        if dice.chance(churn * 0.3):
            parts = [
                name["rank"],
                name["kind"],
                "of",
                name["core"],
                name["owner"],
                name["place"],
                name["number"],
            ]
        return {"name|title": join("The" * dice.chance(churn * 0.1), *parts)}

    return write
