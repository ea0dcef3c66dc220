"""Words, names and places for one data set."""

from importlib import import_module

from faker.providers.lorem.en_US import Provider as English

from samewise.evaluation.synthetic.population import (
    FAMILY_ENDINGS,
    FEMALE_ENDINGS,
    MALE_ENDINGS,
    STREET_NAMES,
    STREET_TYPES,
    Names,
    extend,
    invent,
)
from training.synthetic.dice import Dice

LOCALES = {"en_US": 6.0, "en_GB": 2, "en_NZ": 1, "en_IE": 1, "de_DE": 2, "es_ES": 1, "fr_FR": 1, "nl_NL": 1}
LOCALES |= dict.fromkeys(
    ["it_IT", "pt_BR", "sv_SE", "tr_TR", "ru_RU", "en_IN", "id_ID", "zh_CN", "es_MX"], 0.4
)
SMALL_WORDS = ("of", "the", "for", "and", "in", "a", "with", "on", "to", "from")
ENDINGS = ("", "", "", "", "e", "s", "er", "ing", "ed", "al", "ic", "ion", "ation", "ive", "ity", "y")


class Vocabulary:
    """English and invented words, drawn with Zipf's skew."""

    def __init__(self, dice: Dice, low: int, high: int) -> None:
        size = int(dice.spread(low, high))
        english = [*English.parts_of_speech["noun"], *English.parts_of_speech["adjective"]]
        self.words = extend(dice.numpy(), dice.sample(english, min(size // 2, 1000)), size, ENDINGS)
        self.dice, self.head = dice, dice.spread(3, 40)

    def word(self) -> str:
        return self.dice.skewed(self.words, self.head).capitalize()

    def rare(self) -> str:
        return self.dice.choice(self.words).capitalize()

    def phrase(self, low: int, high: int, glue: float = 0.0) -> str:
        """Between `low` and `high` words, with a small word between two at the rate `glue`."""
        parts: list[str] = []
        for _ in range(self.dice.randint(low, high)):
            if parts and self.dice.chance(glue):
                parts.append(self.dice.skewed(SMALL_WORDS))
            parts.append(self.word())
        return " ".join(parts)


def draw_names(dice: Dice, *, large: bool) -> Names:
    """One country's names. A small pool makes namesakes common."""
    locale = {"chinese": "zh_CN", "firms": "en_US"}.get(dice.situation or "") or dice.weighted(LOCALES)
    provider = import_module(f"faker.providers.person.{locale}").Provider
    rng = dice.numpy()

    def pool(source: str, size: float, endings: tuple[str, ...]) -> list[str]:
        known = list(getattr(provider, source))
        dice.shuffle(known)
        return extend(rng, known, int(size), endings) if max(known[0]) < "\u0370" else known

    given = dice.spread(600 if large else 60, 3000)
    return Names(
        pool("first_names_male", given, MALE_ENDINGS),
        pool("first_names_female", given, FEMALE_ENDINGS),
        pool("last_names", dice.spread(8000 if large else 150, 40_000), FAMILY_ENDINGS),
        extend(rng, STREET_NAMES, int(dice.spread(100, 4000)), FAMILY_ENDINGS),
    )


def full_name(dice: Dice, names: Names) -> str:
    given = dice.skewed(dice.choice([names.male, names.female]), 10)
    middle = dice.fill(" ?.") if dice.chance(0.25) else ""
    return f"{given}{middle} {dice.skewed(names.family, 40)}"


class Region:
    """Towns whose state, postcodes, dialling code and coordinates all go together."""

    def __init__(self, dice: Dice, names: Names) -> None:
        self.dice, self.streets = dice, names.streets
        states = [dice.fill("??") for _ in range(dice.choice([1, 3, 8, 50]))]
        district, self.postcodes = dice.choice([("###", "##"), ("##", "##"), ("??#", " #??"), ("####", "#")])
        self.towns = [
            {
                "town": dice.choice(["", "", "", "", "", "New ", "West ", "Port ", "San "]) + name,
                "state": dice.skewed(states),
                "postcode": dice.fill(district),
                "phone": str(dice.randint(201, 989)),
                "latitude": str(dice.uniform(30, 55)),
                "longitude": str(dice.uniform(-120, 20)),
            }
            for name in invent(dice.numpy(), int(dice.spread(1.5, 1500)), FAMILY_ENDINGS)
        ]
        self.postcode_of: dict[tuple[str, str], str] = {}

    def place(self) -> dict[str, str]:
        dice = self.dice
        town = dice.skewed(self.towns)
        name = dice.skewed(self.streets, 15)
        street = f"{name} {STREET_TYPES[(len(name) + dice.chance(0.2)) % 7]}"
        local = self.postcode_of.setdefault((town["town"], street), dice.fill(self.postcodes))
        return town | {
            "house": str(int(dice.spread(20, 4000)) - 19),
            "street": street,
            "postcode": town["postcode"] + local,
            "phone": f"{town['phone']}-{dice.randint(220, 989)}-{dice.randrange(10_000):04}",
            **{axis: f"{float(town[axis]) + dice.gauss(0, 0.03):.6f}" for axis in ("latitude", "longitude")},
        }
