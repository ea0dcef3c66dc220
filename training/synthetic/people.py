"""Data sets of people: registers, customer lists and censuses."""

from collections.abc import Iterator
from itertools import islice

from faker.providers.job import Provider as Jobs
from rapidfuzz import process
from rapidfuzz.distance import Indel

from samewise.evaluation.synthetic import corruptions
from samewise.evaluation.synthetic.population import Names, make_population
from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Style, Thing, Trait, shown
from training.synthetic.lexicon import Region, Vocabulary, draw_names
from training.synthetic.wording import (
    PHONE_LAYOUTS,
    join,
    lay_out,
    misspell,
    next_serial,
    off_by,
    reword,
    squeeze,
)

# How often a data set shows each attribute, beyond the given and family names.
ATTRIBUTES = {
    "middle": 0.35, "born": 0.75, "sex": 0.45, "street": 0.55, "town": 0.5, "state": 0.2, "postcode": 0.45,
    "email": 0.3, "phone": 0.3, "national_id": 0.25, "occupation": 0.2, "status": 0.15, "birthplace": 0.12,
    "generation": 0.1, "mobile": 0.1, "email2": 0.04, "second_family": 0.1, "maiden": 0.05,
    "birth_order": 0.06,
}  # fmt: skip
PATIENT = {
    "sex": 0.9,
    "phone": 0.85,
    "national_id": 0.6,
    "town": 0.8,
    "postcode": 0.8,
    "middle": 0.4,
    "state": 0.5,
}
WORK = {
    "company": 0.9,
    "email": 0.8,
    "phone": 0.7,
    "occupation": 0.6,
    "mobile": 0.6,
    "street": 0.4,
    "town": 0.4,
}
WORK |= {"email2": 0.2, "postcode": 0.3}
CUSTOMER = ("born", "born", "born", "town", "town", "postcode", "postcode", "street", "phone", "sex")
IDENTIFYING = {"born", "mobile", "street", "postcode", "email", "phone", "national_id"}
HOME = ("house", "street", "town", "state", "postcode")
DATE_LAYOUTS = ("{0}-{1}-{2}", "{0}-{1}-{2}", "{0}{1}{2}", "{1}/{2}/{0}", "{2}/{1}/{0}", "{2}.{1}.{0}")
NAME_LAYOUTS = ("{0} {1} {2} {3}", "{0} {1} {2} {3}", "{2}, {0} {1} {3}", "{2} {0} {1} {3}")
MAILBOXES = ("{0}.{1}", "{0}{1}", "{0:.1}{1}", "{0}_{1}{2}", "{0:.1}.{1}{2}", "{1}{2}", "{0}{2}", "{1}.{0}")
MAIL_HOSTS = ("gmail.com", "yahoo.com", "hotmail.com", "outlook.com", "aol.com", "icloud.com", "gmx.net")
STATUSES = ("single", "married", "divorced", "widowed", "separated")


def people(dice: Dice, count: int, link: bool) -> Domain:
    census = dice.chance(0.12) and not dice.situation
    offices = not census and dice.has("offices", 0.1 * (not dice.situation))
    households = census or dice.has("twins", 0.6) or dice.situation in ("chinese", "patients")
    attributes = {"given", "family", *(dice.some(ATTRIBUTES) if dice.chance(0.95) else [])}
    if dice.chance(0.33):  # with so little to go on, namesakes matter
        attributes = {
            "given",
            "family",
            "born",
            *dice.sample(sorted(set(ATTRIBUTES) - IDENTIFYING | {"postcode"}), dice.randint(0, 4)),
        }
    elif dice.chance(0.15):  # a mailing list
        attributes = {
            "given",
            "family",
            *dice.sample(["email", "email", "phone", "street"], dice.randint(1, 2)),
        }
    if dice.situation == "entries":
        attributes = {
            "given",
            "family",
            "born",
            *dice.sample(["middle", "town", "sex", "email"], dice.randint(0, 2)),
        }
    if dice.situation == "chinese":
        attributes = {"given", "family", "street", *dice.some({"sex": 0.7, "phone": 0.7, "born": 0.3})}
    if dice.situation in ("register", "twins"):
        attributes |= {
            "born",
            *dice.sample(["sex", "postcode", "town", "street", "phone", "occupation"], dice.randint(1, 5)),
        }
    if dice.situation == "patients":
        attributes = {"given", "family", "born", "street", *dice.some(PATIENT)}
    if dice.situation == "customers":
        contact = dice.choice(["email", "email", "email", "phone"])
        attributes = {"given", "family", contact, *dice.sample(CUSTOMER, dice.randint(0, 4))}
    if offices:
        attributes = {"given", "family", *dice.some(WORK)}
    if census:
        attributes = attributes - {"email", "phone", "national_id"} | {"street"}
    if "street" in attributes:
        attributes.add("house")
    clues = len(attributes & IDENTIFYING)
    names = draw_names(dice, large=clues == 0 or (clues == 1 and dice.chance(0.25)))
    given = {
        misspell: 6,
        corruptions.nickname: dice.rate(0.75, 1, 12),
        corruptions.initial: dice.rate(0.4, 0.3, 2),
    }
    # A wholly wrong given name is rare, unless an id or much else is there to survive it.
    renamed = 1 if "national_id" in attributes or dice.situation == "register" else dice.choice([0, 0.1, 0.2])
    traits = {
        "given": Trait(corruptions.one_of(given), 1.4, 0.25 * min(clues, 2), renamed),
        "family": Trait(misspell, 1.2, 0.25 * min(clues, 2)),
        "middle": Trait(corruptions.one_of({misspell: 1, corruptions.initial: 2}), 1, 4),
        "born": Trait(
            corruptions.one_of({corruptions.wrong_date: 3, corruptions.wrong_digit: dice.rate(0.5, 1, 6)}),
            0.9,
            0.6,
        ),
        "sex": Trait(
            lambda value, _: "F" if value == "M" else "M", dice.choice([0.02, 0.07, 0.3]), replaced=0
        ),
        "birth_order": Trait(off_by(1), 0.01, replaced=0),
        **dict.fromkeys(["second_family", "maiden"], Trait(misspell, 0.7, 3, 0.1)),
        "company": Trait(reword, 1, 0.7, 0),
        "email2": Trait(corruptions.typo, 0.4, 4),
        "mobile": Trait(corruptions.wrong_digit, 0.4, 2),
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
    elif dice.situation == "patients":  # a desk that lacks the date enters a default one
        default = dice.choice(["1900-01-01", "1901-01-01", "1970-01-01"])
        traits["born"] = Trait(corruptions.one_of({corruptions.wrong_date: 2, lambda *_: default: 1}), 1, 0.3)
    changes: dict[tuple[str, ...], float] = {}
    if clues >= 2 and dice.chance(0.6):
        for group in (
            HOME,
            (*HOME, "phone"),
            ("house", "street"),
            ("phone",),
            ("email",),
            ("occupation",),
            ("family",),
        ):
            changes[group] = dice.rate(0.6, 0.02, 0.1 if "family" in group else 0.3)
    if clues >= 3 and dice.chance(0.12):  # one detail is the row's own, as a delivery address is
        changes[dice.choice([HOME, ("house", "street"), ("phone",), ("email",)])] = dice.uniform(0.5, 1)
    if offices and {"mobile", "email2"} & attributes:
        changes = {("company", "email", "phone", "occupation", *HOME): dice.rate(0.9, 0.05, 0.4)}
        changes[("family",)] = dice.rate(0.7, 0.03, 0.2)
    elif offices:
        changes = {}
    if dice.situation == "patients" or (clues == 1 and not offices and "email" in attributes):
        changes[("family",)] = dice.rate(0.5, 0.02, 0.15)
    columns = _columns(dice, attributes)
    date_layout = dice.choice(DATE_LAYOUTS)

    def new_style() -> Style:
        own = link and dice.chance(0.25)
        dates = dice.choice(DATE_LAYOUTS) if own else date_layout
        return _style(dice, attributes, _columns(dice, attributes) if own else columns, dates)

    residents = _residents(
        dice, count, names, households=households and not offices, census=census, year_only=year_only
    )
    everyone = _with_relatives(dice, names, residents) if households and not offices else residents
    swaps = [("given", "family"), ("given", "middle"), ("phone", "mobile"), ("email", "email2")]
    return Domain(
        _with_firms(dice, _colleagues(dice, names, everyone) if offices else everyone, attributes),
        {name: trait for name, trait in traits.items() if name in attributes},
        # Strangers may be namesakes, but members of one household must differ in something shown.
        ["household", *sorted(attributes & {"given", "born", "national_id", "generation", "second_family"})],
        new_style,
        changes,
        [swap for swap in swaps if attributes.issuperset(swap)],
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
    # In a large table, namesakes' addresses differ by a digit or not at all.
    layouts = dice.sample(MAILBOXES, dice.randint(1, 3)) if dice.situation == "customers" else MAILBOXES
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
            mailbox = dice.choice(layouts).format(squeeze(given), squeeze(family), dice.randrange(100))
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
                "mobile": dice.fill("7##-###-####"),
                "email2": f"{squeeze(given + family).lower()}{dice.randrange(999)}@{dice.skewed(MAIL_HOSTS)}",
                "second_family": dice.skewed(names.family, 12),
                "maiden": dice.skewed(names.family, 12) * (person["gender"] == "F" and dice.chance(0.5)),
                "birth_order": "",
                "company": "",
            }


def _like_name(dice: Dice, names: Names, name: str) -> tuple[str, str]:
    """Return another given name that is spelled much like this one, and its sex."""
    sexes = dict.fromkeys(names.male[:400], "M") | dict.fromkeys(names.female[:400], "F")
    sex = sexes.pop(name, None)
    # A name that only starts the other, and is of its sex, would be its short form.
    others = [
        each for each in sexes if not (each.startswith(name) or name.startswith(each)) or sexes[each] != sex
    ]
    nearest = process.extract(name, others, scorer=Indel.normalized_similarity, limit=6)
    return (other := dice.choice(nearest)[0]), sexes[other]


def _with_relatives(dice: Dice, names: Names, people: Iterator[Thing]) -> Iterator[Thing]:
    """Make the members of a household share more, and add twins, and cousins of one name."""
    twins, alike = dice.spread(0.02, 0.3) * dice.has("twins", 0.3), dice.spread(0.1, 0.7)
    if dice.situation == "patients":
        twins = dice.spread(0.01, 0.08)
    one_email, cousins = dice.rate(0.5, 0.05, 0.9), dice.rate(0.8, 0.01, 0.2)
    in_turn, last = dice.chance(0.5), next(people)
    for person in people:
        if person["household"] == last["household"]:
            person |= {"email": last["email"]} if dice.chance(one_email) else {}
            person |= {"second_family": last["second_family"]} if dice.chance(0.5) else {}
            if in_turn and dice.chance(0.5):
                person["national_id"] = next_serial(last["national_id"])
        has_twin, unnamed = dice.chance(twins), dice.chance(0.05)
        last = person | {"birth_order": "1" * (has_twin or dice.chance(0.2))}
        yield last | {"given": "Baby Girl A"} if has_twin and unnamed else last
        if has_twin:
            other = next(people)
            given, sex = (
                _like_name(dice, names, last["given"])
                if dice.chance(alike)
                else (other["given"], other["sex"])
            )
            given, sex = ("Baby Girl B", last["sex"]) if unnamed else (given, sex)
            email = last["email"].replace(last["given"].lower(), given.lower())
            own = {name: other[name] for name in ("middle", "mobile", "email2", "national_id", "occupation")}
            own |= {"national_id": next_serial(last["national_id"])} if in_turn else {}
            yield (
                last
                | own
                | {"given": given, "sex": sex, "email": email, "birth_order": "2", "generation": ""}
            )
        elif dice.chance(cousins):
            yield next(people) | {
                name: last[name] for name in ("household", "given", "sex", "family", "phone", *HOME)
            }


def _colleagues(dice: Dice, names: Names, people: Iterator[Thing]) -> Iterator[Thing]:
    """Put people in offices, where they share the address, the switchboard and the form of their e-mail."""
    staff, shared_phone = dice.spread(0.5, 15), dice.choice([1, 1, 0.5, 0])
    generic, kin = dice.rate(0.6, 0.02, 0.2), dice.spread(0.05, 0.4)
    for first in people:
        firm, layout, last = dice.choice(names.family), dice.choice(MAILBOXES[:3]), first
        office = {name: first[name] for name in ("household", *HOME)}
        office["company"] = join(
            firm, dice.choice(["Labs", "Foods", "Group", "Capital", ""]), dice.choice(["Inc", ""])
        )
        for person in (first, *islice(people, dice.run(staff, 60))):
            if person is not first and dice.chance(kin):
                rhyme = dice.choice("JKLMNRTW".replace(last["given"][:1], "")) + last["given"][1:]
                like = rhyme if dice.chance(0.4) else _like_name(dice, names, last["given"])[0]
                person |= dice.choice(
                    [
                        {"family": last["family"]},
                        {"given": last["given"]},
                        {"family": last["family"], "given": like},
                    ]
                )
            mailbox = layout.format(squeeze(person["given"]), squeeze(person["family"]))
            mailbox = dice.choice(["info", "front", firm]) if dice.chance(generic) else mailbox
            phone = first["phone"] if dice.chance(shared_phone) else first["phone"][:-3] + dice.fill("###")
            yield (
                last := person
                | office
                | {
                    "email": f"{mailbox}@{squeeze(firm)}.com".lower(),
                    "phone": phone,
                    "first_family": person["family"],
                }
            )


def _with_firms(dice: Dice, people: Iterator[Thing], attributes: set[str]) -> Iterator[Thing]:
    """Make some of a table's customers firms, whose name stands in the column for a company or a person."""
    share, words = dice.rate(0.1, 0.1, 0.5), Vocabulary(dice, 500, 3000)
    personal = dict.fromkeys(
        ["given", "middle", "family", "second_family", "maiden", "generation", "sex"], ""
    )
    for person in people:
        if dice.chance(share):
            core, trade = words.rare(), dice.choice(["Trading", "Motors Ltd", "Dental", "and Sons", "LLC"])
            name = (
                {"company": join(core, trade)}
                if "company" in attributes
                else {"given": core, "family": trade}
            )
            person = person | personal | name
        yield person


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
    mononyms = dice.rate(0.1, 0.03, 0.2)
    sexes = dice.choice([{}, {}, {"M": "male", "F": "female"}])

    def write(person: Thing) -> Row:
        former, family = person.get("first_family", ""), person["family"]
        if former and family and former[0] != family[0] and former[-1] != family[-1] and dice.chance(0.7):
            # An office gives someone who takes a new name a new mailbox.
            person = person | {
                "email": person["email"].replace(squeeze(former).lower(), squeeze(family).lower(), 1)
            }
        if dice.chance(mononyms):
            person = person | {"given": person[dice.choice(["given", "family"])], "family": "", "middle": ""}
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
            "phone|telephone": lay_out(phone_layout, person["phone"]),
            "national_id|ssn|insurance_number": person["national_id"],
            "mobile|cell_phone": lay_out(phone_layout, person["mobile"]),
            "email2|other_email": person["email2"],
            "second_family|surname_2": person["second_family"],
            "maiden|maiden_name": person["maiden"],
            "company|employer": person["company"],
            "birth_order": person["birth_order"],
            **{name: person[name] for name in ("state", "email", "occupation", "status", "birthplace")},
        }
        return shown(row, columns)

    return write
