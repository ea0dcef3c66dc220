"""Lists of addresses: the houses of a street and the flats of a house, written in several countries' ways."""

from collections.abc import Iterator

from samewise.evaluation.synthetic import corruptions
from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Style, Thing, Trait, shown
from training.synthetic.lexicon import Region, draw_names
from training.synthetic.wording import join, misspell

DIRECTIONS = ("North", "South", "East", "West")
FLATS = (("1", "2", "3", "4", "5", "11", "12"), ("A", "B", "C", "D"), ("1A", "1B", "2A", "2B", "3A", "3B"))
FLOORS = ("Ground Floor", "First Floor", "Second Floor", "Top Floor")
# Of the house number, the street and the flat.
LAYOUTS = {"{0} {1} {2}": 4.0, "{0} {1}, {2}": 2, "{2}, {0} {1}": 2, "{2} {0} {1}": 1, "{1} {0}, {2}": 2}


def addresses(dice: Dice, count: int, link: bool) -> Domain:
    columns = ["address", *dice.some({"town": 0.6, "postcode": 0.65, "state": 0.25})]
    traits = {
        "street": Trait(misspell, dice.choice([0.05, 0.3, 1]), 0, replaced=0),
        "town": Trait(misspell, 0.3, 0.7, replaced=0.2),
        "postcode": Trait(corruptions.wrong_digit, 0.2, 0.7, replaced=0.2),
    }
    return Domain(
        _dwellings(dice),
        traits,
        ["house", "street", "direction", "flat", "town"],
        lambda: _style(dice, columns),
        shifts=False,
        topical=False,
    )


def _dwellings(dice: Dice) -> Iterator[Thing]:
    region = Region(dice, draw_names(dice, large=False))
    houses, blocks, directed = dice.spread(0.3, 15), dice.rate(0.8, 0.03, 0.6), dice.rate(0.4, 0.1, 1)
    while True:
        place = region.place()
        directions = dice.sample(DIRECTIONS, dice.randint(1, 2)) if dice.chance(directed) else [""]
        house = int(place["house"])
        for _ in range(1 + dice.run(houses)):
            flats = dice.choice([*FLATS, FLOORS])[: 2 + dice.run(2)] if dice.chance(blocks) else ("",)
            whole = ("",) * (bool(flats[0]) and dice.chance(0.1))  # the house is listed beside its flats
            for direction in directions:
                for flat in (*flats, *whole):
                    yield place | {"house": str(house), "direction": direction, "flat": flat}
            house += dice.choice([1, 2, 2, dice.randint(1, 30)])


def _style(dice: Dice, columns: list[str]) -> Style:
    layout, flat_word = dice.weighted(LAYOUTS), dice.choice(["Apt ", "Apartment ", "Flat ", "Unit ", "#"])
    short, typeless, leading = dice.rate(0.7, 0.3, 1), dice.rate(0.2, 0.05, 0.5), dice.chance(0.5)
    inline = [name for name in ("town", "state", "postcode") if name not in columns and dice.chance(0.5)]
    inline_rate = dice.choice([1, 1, 0.5])

    def write(home: Thing) -> Row:
        street, direction, flat = home["street"], home["direction"], home["flat"]
        if dice.chance(short):
            street, direction = corruptions.abbreviate_street(street, dice), direction[:1]
        if dice.chance(typeless):
            street = street.rpartition(" ")[0] or street
        street = join(direction, street) if leading else join(street, direction)
        flat = flat if flat in ("", *FLOORS) else flat_word + flat
        line = layout.format(home["house"], street, flat).strip(", ")
        row = {
            "address|street|addr": join(
                line, *(home[name] for name in inline if dice.chance(inline_rate)), by=", "
            ),
            "town|city": home["town"],
            "state": home["state"],
            "postcode|zip": home["postcode"],
        }
        return shown(row, columns)

    return write
