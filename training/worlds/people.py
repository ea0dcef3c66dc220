"""Worlds of people: registers, customer lists and censuses."""

from collections.abc import Iterator

from faker.providers.job import Provider as Jobs

from samewise.evaluation.synthetic import corruptions
from samewise.evaluation.synthetic.population import Names, make_population
from training.worlds.dice import Dice
from training.worlds.domain import Domain, Row, Style, Thing, Trait, shown
from training.worlds.lexicon import Region, draw_names
from training.worlds.wording import PHONE_LAYOUTS, join, lay_out, misspell, off_by, reword, squeeze

# How often a world shows each attribute, beyond the given and family names.
ATTRIBUTES = {
    "middle": 0.35, "born": 0.75, "sex": 0.45, "street": 0.55, "town": 0.5, "state": 0.2, "postcode": 0.45,
    "email": 0.3, "phone": 0.3, "national_id": 0.25, "occupation": 0.2, "status": 0.15, "birthplace": 0.12,
    "generation": 0.08,
}  # fmt: skip
IDENTIFYING = {"born", "street", "postcode", "email", "phone", "national_id"}
HOME = ("house", "street", "town", "state", "postcode")
DATE_LAYOUTS = ("{0}-{1}-{2}", "{0}-{1}-{2}", "{0}{1}{2}", "{1}/{2}/{0}", "{2}/{1}/{0}", "{2}.{1}.{0}")
NAME_LAYOUTS = ("{0} {1} {2} {3}", "{0} {1} {2} {3}", "{2}, {0} {1} {3}", "{2} {0} {1} {3}")
MAILBOXES = ("{0}.{1}", "{0}{1}", "{0:.1}{1}", "{0}_{1}{2}", "{0:.1}.{1}{2}", "{1}{2}", "{0}{2}", "{1}.{0}")
MAIL_HOSTS = ("gmail.com", "yahoo.com", "hotmail.com", "outlook.com", "aol.com", "icloud.com", "gmx.net")
STATUSES = ("single", "married", "divorced", "widowed", "separated")


def people(dice: Dice, count: int, link: bool) -> Domain:
    census = dice.chance(0.12)
    households = census or dice.chance(0.45)
    attributes = {"given", "family", *(dice.some(ATTRIBUTES) if dice.chance(0.95) else [])}
    if dice.chance(0.4):  # with so little to go on, namesakes matter
        attributes = {
            "given",
            "family",
            "born",
            *dice.sample(sorted(set(ATTRIBUTES) - IDENTIFYING | {"postcode"}), dice.randint(0, 4)),
        }
    if census:
        attributes = attributes - {"email", "phone", "national_id"} | {"street"}
    if "street" in attributes:
        attributes.add("house")
    clues = len(attributes & IDENTIFYING)
    names = draw_names(dice, large=clues == 0 or (clues == 1 and dice.chance(0.25)))
    given = {
        misspell: 6,
        corruptions.nickname: dice.rate(0.6, 1, 6),
        corruptions.initial: dice.rate(0.4, 0.3, 2),
    }
    traits = {
        "given": Trait(corruptions.one_of(given), 1.4, 0.25 * min(clues, 2)),
        "family": Trait(misspell, 1.2, 0.25 * min(clues, 2)),
        "middle": Trait(corruptions.one_of({misspell: 1, corruptions.initial: 2}), 1, 4),
        "born": Trait(
            corruptions.one_of({corruptions.wrong_date: 3, corruptions.wrong_digit: dice.rate(0.5, 1, 6)}),
            0.9,
            0.6,
        ),
        "sex": Trait(lambda value, _: "F" if value == "M" else "M", 0.1),
        "house": Trait(corruptions.wrong_digit, 0.5, 0.3),
        "street": Trait(corruptions.one_of({reword: 2, corruptions.abbreviate_street: 1}), 1.5, 0.5),
        "email": Trait(corruptions.typo, 0.7, 2),
        "generation": Trait(lambda *_: "", 1),
        "status": Trait(lambda _, random: random.choice(STATUSES), 0.5),
        "state": Trait(corruptions.keyboard, 0.2),
        **dict.fromkeys(["postcode", "phone", "national_id"], Trait(corruptions.wrong_digit, 0.6, 1.5)),
        **dict.fromkeys(["town", "birthplace", "occupation"], Trait(misspell, 0.7, 1.5)),
    }
    year_only = dice.chance(0.6 if census else 0.08)
    if year_only:
        traits["born"] = Trait(off_by(2), 1.5)
    changes: dict[tuple[str, ...], float] = {}
    if clues >= 2 and dice.chance(0.6):
        for group in (HOME, ("house", "street"), ("phone",), ("email",), ("occupation",), ("family",)):
            changes[group] = dice.rate(0.6, 0.02, 0.1 if "family" in group else 0.3)
    columns = _columns(dice, attributes)
    date_layout = dice.choice(DATE_LAYOUTS)

    def new_style() -> Style:
        own = link and dice.chance(0.25)
        dates = dice.choice(DATE_LAYOUTS) if own else date_layout
        return _style(dice, attributes, _columns(dice, attributes) if own else columns, dates)

    return Domain(
        _residents(dice, count, names, households=households, census=census, year_only=year_only),
        {name: trait for name, trait in traits.items() if name in attributes},
        # Strangers may be namesakes, but members of one household must differ in something shown.
        ["household", *sorted(attributes & {"given", "born", "national_id", "generation"})],
        new_style,
        changes,
        [("given", "family"), *([("given", "middle")] if "middle" in attributes else [])],
        most_styles=1 if link or dice.chance(0.6) else 3,
        shifts=False,
        topical=False,
    )


def _residents(
    dice: Dice, count: int, names: Names, *, households: bool, census: bool, year_only: bool
) -> Iterator[Thing]:
    region = Region(dice, names)
    jobs = dice.sample(list(Jobs.jobs), int(dice.spread(8, 500)))
    care_homes = dice.rate(0.3 * households, 0.001, 0.01)
    id_pattern = dice.choice(["", "", "#######", "??######?", "##########"])
    hosts = [*MAIL_HOSTS, *(f"{squeeze(name).lower()}.com" for name in names.family[: dice.choice([0, 150])])]
    home, household, last, beds = region.place(), 0, None, 0
    while True:
        population = make_population(dice.numpy(), count + count // 3 + 60, names, households=households)
        for person in population.iter_rows(named=True):
            if person["household"] != last:
                last, household = person["household"], household + 1
                if beds:
                    beds -= 1
                elif census and dice.chance(0.96):
                    home = home | {"house": str(int(home["house"]) + dice.randint(1, 2))}
                else:
                    home, beds = region.place(), dice.randint(5, 40) * dice.chance(care_homes)
            given, family, born = person["first_name"], person["last_name"], person["date_of_birth"]
            mailbox = dice.choice(MAILBOXES).format(squeeze(given), squeeze(family), dice.randrange(100))
            yield home | {
                "household": str(household),
                "given": given,
                "middle": person["middle_name"],
                "family": family,
                "generation": person["generation"] or "",
                "born": born[:4] if year_only else born,
                "sex": person["gender"],
                "phone": home["phone"] if beds else home["phone"][:3] + person["phone"][3:],
                "email": f"{mailbox.lower()}@{dice.skewed(hosts, 1)}",
                "national_id": dice.fill(id_pattern) or person["ssn"],
                "occupation": dice.skewed(jobs),
                "status": dice.skewed(STATUSES, 1),
                "birthplace": dice.skewed(region.towns)["town"],
            }


def _columns(dice: Dice, attributes: set[str]) -> list[str]:
    """Choose which of the ways to split names, dates and addresses a table uses."""
    parts = ["first_name", "last_name", *sorted(attributes & {"middle", "generation"})]
    columns = list(dice.weighted({tuple(parts): 7.0, ("name",): 3, ("name", *parts): 0.6}))
    if "born" in attributes:
        columns += ["birth_year", "birth_month", "birth_day"] if dice.chance(0.25) else ["date_of_birth"]
    if "street" in attributes:
        columns += ["house_number", "street_name"] if dice.chance(0.3) else ["address"]
    return columns + sorted(attributes - set(parts))


def _style(dice: Dice, attributes: set[str], columns: list[str], date_layout: str) -> Style:
    name_layout, phone_layout = dice.choice(NAME_LAYOUTS), dice.choice(PHONE_LAYOUTS)
    middle_length = dice.choice([1, 30]) * ("middle" in attributes)
    short_streets, titles = dice.chance(0.4), dice.rate(0.1, 0.1, 1)
    sexes = dice.choice([{}, {}, {"M": "male", "F": "female"}])

    def write(person: Thing) -> Row:
        middle, born = person["middle"][:middle_length], person["born"]
        generation = person["generation"] * ("generation" in attributes)
        name = name_layout.format(person["given"], middle, person["family"], generation).strip(", ")
        title = {"M": "Mr", "F": "Mrs"}.get(person["sex"], "") if dice.chance(titles) else ""
        street = corruptions.abbreviate_street(person["street"], dice) if short_streets else person["street"]
        year, month, day = [*born.split("-"), "", ""][:3]
        row = {
            "name|full_name|customer": join(title, *name.split()),
            "first_name|given_name|forename|fname": person["given"],
            "middle|middle_name": middle,
            "last_name|surname|family_name|lname": person["family"],
            "generation|suffix": generation,
            "date_of_birth|dob|birth_date": lay_out(date_layout, born),
            "birth_year|yob": year,
            "birth_month|mob": month,
            "birth_day|day": day,
            "sex|gender": sexes.get(person["sex"], person["sex"]),
            "address|street_address|address_1": join(person["house"], street) if street else "",
            "house_number|street_number": person["house"],
            "street_name|road": street,
            "town|city|suburb": person["town"],
            "postcode|zip|postal_code": person["postcode"],
            "phone|telephone|mobile": lay_out(phone_layout, person["phone"]),
            "national_id|ssn|insurance_number": person["national_id"],
            **{name: person[name] for name in ("state", "email", "occupation", "status", "birthplace")},
        }
        return shown(row, columns)

    return write
