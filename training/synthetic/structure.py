"""How many rows a data set has, and which of them are the same entity."""

from dataclasses import dataclass

from training.synthetic.dice import Dice

# Ranges of rows, and the share of data sets in each.
SIZES = {(5, 40): 0.17, (40, 400): 0.3, (400, 2500): 0.43, (2500, 15_000): 0.1}
SHAPES = {
    "unique": 8.0,
    "rare": 10,
    "common": 14,
    "crowded": 19,
    "dominant": 4,
    "union": 9,
    "link": 38,
    "lookup": 5,
}
# The families and situations that usually have some shapes, or some sizes.
OWN_SHAPES = {
    **{name: {"crowded": 8.0, "common": 1, "link": 1} for name in ("listings", "register", "sites")},
    "patients": {"common": 6.0, "link": 1},
    "customers": {"common": 6.0, "rare": 1, "union": 1, "link": 2},
    "members": {"rare": 5.0, "common": 1},
    "titles": SHAPES | {"lookup": 70},
    "ranges": SHAPES | {"unique": 40, "rare": 20, "link": 15},
    **{name: {"link": 3.0, "lookup": 1} for name in ("credits", "statements", "joins")},
}
OWN_SIZES = {"register": (1000, 8000), "listings": (300, 6000), "ranges": (4, 300), "twins": (100, 2500)}
OWN_SIZES |= {"joins": (6, 60), "numbered": (10, 400), "firms": (100, 1500), "entries": (300, 6000)}
OWN_SIZES |= {"patients": (400, 4000), "customers": (15_000, 80_000), "members": (15_000, 50_000)}
LARGEST_ENTITY = 400


@dataclass(frozen=True)
class Structure:
    sources: list[list[int]]  # the entity of each row, numbered from 0 without gaps
    link: bool
    foreign: int = 0  # how many of the last entities are about something else altogether


def draw_structure(dice: Dice, shapes: dict[str, float], sizes: tuple[int, int] | None = None) -> Structure:
    rows = int(dice.spread(*(sizes or dice.weighted(SIZES))))
    shape = dice.weighted(shapes)
    if shape == "lookup":  # a short list, nearly all of which is in a long reference list
        known = int(rows / (1 + 1 / dice.spread(2, 30)))
        wanted = dice.choices(range(int(known / dice.choice([1, 1, 0.9, 0.7]))), k=max(rows - known, 4))
        numbers = {entity: known + at for at, entity in enumerate({*wanted} - {*range(known)})}
        return Structure([list(range(known)), [numbers.get(entity, entity) for entity in wanted]], link=True)
    if shape == "link":
        sides = _two_sides(dice, rows)
        small, large = sorted(sides, key=len)
        foreign = (max(large) - max(small)) * dice.uniform(0.6, 1) * dice.chance(0.4)
        return Structure(sides, link=True, foreign=max(int(foreign), 0))
    if shape == "union":
        return Structure(_union(dice, rows), link=False)
    if shape == "crowded":
        return Structure([_crowded(dice, rows)], link=False)
    if shape == "dominant":  # a few entities fill much of the table
        extra = int(rows * dice.uniform(0.15, 0.9))
        few = range(dice.choice([1, 1, 3, 10]))
        return Structure(
            [_repeat(dice, [*range(max(rows - extra, 10))], rows // 20) + dice.choices(few, k=extra)], False
        )
    shape = "common" if rows < 40 and shape == "rare" else shape
    rate = {"unique": 0, "rare": dice.spread(0.001, 0.03), "common": dice.spread(0.05, 0.5)}[shape]
    extra = max(round(rows * rate), rate > 0)
    return Structure([_repeat(dice, list(range(rows - extra)), extra)], link=False)


def _repeat(dice: Dice, entities: list[int], extra: int) -> list[int]:
    """Add rows for some of the entities: pairs only, at random, or mostly for a popular few."""
    if extra <= len(entities) and dice.chance(0.4):
        return entities + dice.sample(entities, extra)
    skew = dice.choice([0, 0.7, 1.4])
    return entities + dice.choices(entities, [dice.lognormvariate(0, skew) for _ in entities], k=extra)


def _crowded(dice: Dice, rows: int) -> list[int]:
    typical, skew = dice.spread(2, 12), dice.uniform(0.15, 1.3)
    entities: list[int] = []
    while len(entities) < rows:
        size = min(max(round(typical * dice.lognormvariate(0, skew)), 1), LARGEST_ENTITY, rows // 5 + 1)
        entities += [entities[-1] + 1 if entities else 0] * size
    return entities[:rows]


def _union(dice: Dice, rows: int) -> list[list[int]]:
    sources: list[list[int]] = [[] for _ in range(dice.randint(2, 6))]
    overlap, entity = dice.spread(0.05, 0.9), 0
    while sum(map(len, sources)) < rows:
        home = dice.choice(sources)
        for source in sources:
            if source is home or dice.chance(overlap):
                source.append(entity)
        entity += 1
    return sources


def _two_sides(dice: Dice, rows: int) -> list[list[int]]:
    small = max(int(rows / (1 + dice.choice([1, dice.spread(1, 3), dice.spread(2, 30)]))), 4)
    large = max(rows - small, small)
    overlap = dice.weighted({0.0: 5, dice.spread(0.03, 0.3): 22, dice.uniform(0.3, 1): 45, 1.0: 28})
    small_rate, large_rate = dice.weighted(
        {
            (0.0, 0.0): 50,
            (0.0, dice.spread(0.05, 0.7)): 25,
            (dice.spread(0.05, 0.6), 0.0): 10,
            (dice.spread(0.01, 0.15), dice.spread(0.01, 0.15)): 20,
        }
    )
    few, many = small - int(small * small_rate), large - int(large * large_rate)
    both = round(min(few, many) * overlap)
    left, right = list(range(few)), list(range(few - both, few - both + many))
    # A crawl for the other side's items finds those again and again, and the rest once.
    sought = both if both and large - many < 8 * both and dice.chance(0.5) else many
    if both and dice.chance(0.25):  # a clean list, and a large crawl in which its items turn up many times
        extra = min(int(both * dice.spread(0.3, 3)), large - both)
        others = list(range(small, small + large - both - extra))
        return dice.sample([list(range(small)), _repeat(dice, list(range(both)), extra) + others], 2)
    sides = [_repeat(dice, left, small - few), _repeat(dice, right[:sought], large - many) + right[sought:]]
    return dice.sample(sides, 2)
