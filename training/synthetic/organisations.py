"""Data sets of companies, restaurants, schools and hospitals."""

from collections.abc import Callable, Iterator
from random import Random

from samewise.evaluation.synthetic import corruptions
from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Style, Thing, Trait, shown, sibling_density
from training.synthetic.lexicon import Region, Vocabulary, draw_names, full_name
from training.synthetic.wording import (
    PHONE_LAYOUTS,
    acronym,
    clip_words,
    join,
    lay_out,
    misspell,
    reword,
    squeeze,
)

INDUSTRIES = (
    "Services,Group,Holdings,Systems,International,Construction,Technologies,Consulting,Capital,Partners,"
    "Engineering,Properties,Logistics,Financial Services,Manufacturing,Energy,Foods,Trading,Insurance"
)
# Each sector's generic words, and the share of its names with a legal form.
SECTORS = (
    (INDUSTRIES, 0.85),
    (
        "Restaurant,Cafe,Grill,Pizza,Bar and Grill,Kitchen,Bistro,Deli,Bakery,Steak House,Sushi,Diner,Hotel",
        0.05,
    ),
    ("Elementary School,High School,Middle School,Academy,Primary School,Child Care Center,College", 0.03),
    ("Hospital,Medical Center,Clinic,Pharmacy,Family Practice,Dental Care,Health Center,Nursing Home", 0.2),
)
LEGAL_FORMS = (
    "Inc.",
    "LLC",
    "Ltd",
    "Limited",
    "Corporation",
    "Company",
    "GmbH",
    "PLC",
    "S.A.",
    "LLP",
    "B.V.",
)
SHORT_FORMS = {
    "International": "Intl", "Services": "Svcs", "Technologies": "Tech", "Manufacturing": "Mfg", "and": "&",
    "Center": "Ctr", "Medical": "Med", "Elementary": "Elem", "School": "Sch", "Hospital": "Hosp",
    "Corporation": "Corp.", "Company": "Co.", "Limited": "Ltd.", "Inc.": "Incorporated", "LLC": "L.L.C.",
    "Saint": "St.",
}  # fmt: skip
QUALIFIERS = ("North", "South", "East", "West", "II", "III", "No. 2", "Europe", "Asia", "Foundation")
OPERATORS = ("Services", "Trust", "Public Schools", "Group", "Foundation", "Partnership", "")
# What a sister company adds to the name of a firm whose address it shares.
SISTERS = (
    "Holding",
    "Holdings",
    "Service",
    "Services",
    "Management",
    "International",
    "Properties",
    "Finance",
)
COLUMNS = {
    "street": 0.75, "town": 0.7, "state": 0.25, "postcode": 0.45, "phone": 0.5, "category": 0.4,
    "website": 0.2, "vat": 0.3, "latitude": 0.15,
}  # fmt: skip


def _nudge(value: str, random: Random) -> str:
    return f"{float(value) + random.gauss(0, 0.001):.6f}"


def organisations(dice: Dice, count: int, link: bool) -> Domain:
    columns = ["name", *(dice.some(COLUMNS) if dice.chance(0.75) else [])]
    wanted = {"sites": ["street", "phone"], "vendors": ["vat", "street", "town"]}.get(
        dice.situation or "", []
    )
    columns += [name for name in wanted if name not in columns]
    columns = ["name"] if dice.situation == "firms" else columns
    columns += ["longitude"] * ("latitude" in columns)
    generic_words, legal_rate = dice.choice([SECTORS[0], *SECTORS])
    trades, words = (
        generic_words.split(",")[: 6 if dice.situation == "firms" else None],
        Vocabulary(dice, 3000, 30_000),
    )
    located = bool({"street", "phone", "latitude"} & set(columns))
    traits = {
        "core": Trait(corruptions.one_of({misspell: 4, reword: 1 + located}), 1, 0, 0.3 * located),
        "trade": Trait(corruptions.one_of({reword: 3, clip_words: 1}), 0.7, 1.5 if located else 0.2, located),
        "legal": Trait(
            lambda _, random: random.choice(LEGAL_FORMS), dice.choice([0.01, 0.02, 0.1, 0.3]), 3, 0
        ),
        "vat": Trait(corruptions.wrong_digit, 0.1, 2.5, 0),
        "house": Trait(corruptions.wrong_digit, 0.3, 0.3),
        "street": Trait(reword, 1, 0.5),
        "town": Trait(misspell, 0.4, 0.5),
        "postcode": Trait(corruptions.wrong_digit, 0.4),
        "phone": Trait(corruptions.wrong_digit, 0.4, 1.5),
        "website": Trait(corruptions.keyboard, 0.2, 3),
        **dict.fromkeys(["latitude", "longitude"], Trait(_nudge, 4, 0)),
    }
    visible = {"core", "trade", "legal", *columns, "house" * ("street" in columns)}
    changes: dict[tuple[str, ...], float] = {("trade",): dice.rate(0.5 * located, 0.02, 0.15)}
    changes |= {("phone",): dice.rate(0.6, 0.02, 0.25), ("category",): dice.rate(0.7, 0.05, 0.4)}
    changes |= {("house", "street"): dice.rate(0.4 * ("phone" in columns), 0.01, 0.08)}
    if "vat" in columns:  # the number outlasts a move, and a trading name
        changes[("house", "street", "town", "postcode", "phone")] = dice.rate(0.7, 0.03, 0.3)
        changes[("core", "trade", "legal")] = dice.rate(0.8 * located, 0.05, 0.3)
    if dice.situation == "vendors":
        changes[("core", "trade", "legal", "house", "street", "town", "postcode", "phone")] = dice.rate(
            0.6, 0.03, 0.2
        )
    # The share of names that give the operator of a site.
    operated = dice.spread(0.1, 0.6) * dice.has("sites", 0.1 * ("street" in columns))
    return Domain(
        _businesses(dice, words, trades, legal_rate, located=located),
        {name: trait for name, trait in traits.items() if name in visible},
        [
            "core",
            "trade",
            "qualifier",
            "sister",
            *sorted(visible & {"vat", "house", "street", "phone", "latitude"}),
        ],
        lambda: _style(dice, words, columns, operated, located=located),
        changes,
        most_styles=8,
    )


def _businesses(
    dice: Dice, words: Vocabulary, trades: list[str], legal_rate: float, *, located: bool
) -> Iterator[Thing]:
    names = draw_names(dice, large=True)
    region, density = Region(dice, names), sibling_density(dice) / 2
    categories = [words.phrase(1, 2) for _ in range(int(dice.spread(5, 80)))]
    makers: list[Callable[[], str]] = [
        words.rare,
        lambda: join(words.word(), words.rare()),
        lambda: words.phrase(2, 3, 0.15),
        lambda: dice.skewed(names.family, 50) + dice.choice(["", "", "'s"]),
        lambda: dice.choice(names.family[:600]),
        lambda: f"{dice.choice(names.family)} and {dice.skewed(names.family)}",
        lambda: full_name(dice, names),
        lambda: join(dice.skewed(region.towns)["town"], words.word()),
        lambda: dice.fill("???"),
        lambda: words.phrase(2, 2),
        lambda: f"Saint {dice.skewed(names.female)}",
    ]
    fashions = [dice.random() / (1 + rank / 2) for rank in range(len(makers))]
    if dice.situation == "firms":  # named after their founders, whose names are often a letter apart
        fashions[4] = 10
    relations = {
        "branch": dice.random() * 2,
        "affiliate": dice.random(),
        "neighbour": dice.random() * located,
        "sister": dice.random() * {"vendors": 3, "sites": 0.1}.get(dice.situation or "", 0.5),
    }

    operators = [join(words.phrase(1, 2), dice.choice(OPERATORS)) for _ in range(dice.randint(2, 30))]

    def founded() -> Thing:
        core = dice.choices(makers, fashions)[0]()
        return {
            "core": core,
            "trade": join(words.word() * dice.chance(0.2), dice.skewed(trades) * dice.chance(0.85)),
            "legal": dice.skewed(LEGAL_FORMS) * dice.chance(legal_rate),
            "qualifier": "",
            "sister": "",
            "operator": dice.skewed(operators),
            "vat": dice.fill("#########"),
            "category": dice.skewed(categories),
            "website": f"{squeeze(core).lower()}.{dice.skewed(['com', 'org', 'net'], 0.5)}",
        }

    while True:
        first = region.place() | founded()
        yield first
        relation = dice.weighted(relations)
        for _ in range(dice.run(density)):
            place = region.place()
            next_door = {"phone": first["phone"][:-4] + dice.fill("####")} if dice.chance(0.8) else {}
            first = first | {"vat": dice.fill("#########")}
            if relation == "sister":
                mark = dice.choice([*SISTERS, *QUALIFIERS, *["& Co. KG"] * 8])
                own = (
                    {"legal": "GmbH & Co. KG"}
                    if mark == "& Co. KG" and first["legal"]
                    else {"qualifier": mark}
                )
                yield first | own | {"sister": mark}
            elif relation == "neighbour":
                yield first | founded() | next_door
            elif relation == "affiliate":
                yield first | (place if dice.chance(0.65) else next_door) | {"trade": dice.choice(trades)}
            else:
                qualifier = dice.choice([place["town"], dice.choice(QUALIFIERS), dice.fill("####")])
                yield first | place | {"qualifier": "" if located and dice.chance(0.65) else qualifier}


def _style(dice: Dice, words: Vocabulary, columns: list[str], operated: float, *, located: bool) -> Style:
    shorten, informal = dice.rate(0.6, 0.2, 1), dice.rate(0.5, 0.2, 1)
    with_town, padded = dice.rate(0.3, 0.03, 0.4), dice.rate(0.5, 0.02, 0.25)
    initials, inverted = dice.rate(0.35, 0.02, 0.3), dice.rate(0.2, 0.02, 0.2)
    short_streets, suites = dice.chance(0.5), dice.rate(0.5, 0.03, 0.3)
    phone_layout, site = dice.choice(PHONE_LAYOUTS), dice.choice(["", "www.", "https://www."])
    own_categories, decimals = dice.chance(0.3), dice.randint(3, 6)
    one_line = "town" not in columns and dice.chance(0.4)

    def write(business: Thing) -> Row:
        core, trade = business["core"], business["trade"]
        if core.count(" ") + trade.count(" ") + bool(trade) > 1 and dice.chance(initials):
            core, trade = (acronym(core), trade) if core.count(" ") > 1 else (acronym(join(core, trade)), "")
        parts = [trade, core] if dice.chance(inverted) else [core, trade]
        if dice.chance(padded):
            at, extra = dice.choice([(0, "The"), (2, words.word()), (2, f"({words.phrase(1, 2)})")])
            parts.insert(at, extra)
        parts.insert(dice.choice([1, len(parts), len(parts)]), business["qualifier"])
        if operated:
            parts = [
                business["operator"] * dice.chance(operated),
                core,
                trade * dice.chance(0.5),
                business["qualifier"],
            ]
        name = join(*parts, "" if dice.chance(informal) else business["legal"])
        if dice.chance(shorten):
            name = " ".join(SHORT_FORMS.get(word, word) for word in name.split())
        if dice.chance(with_town) and not business["qualifier"]:
            name = join(name, business["town"], by=dice.choice([" - ", " ", " of "]))
        street = (
            corruptions.abbreviate_street(business["street"], dice) if short_streets else business["street"]
        )
        suite = dice.fill(dice.choice(["Suite ##0", "Floor #", "Unit ?"])) if dice.chance(suites) else ""
        address = join(join(business["house"], street, suite), business["town"] * one_line, by=", ")
        row = {
            "name|company|organisation|business_name": name,
            "street|address|addr": street and address,
            "town|city": business["town"],
            "state": business["state"],
            "vat|vat_id|tax_id": business["vat"] and "DE" * dice.chance(0.7) + business["vat"],
            "postcode|zip": business["postcode"],
            "phone|telephone": lay_out(phone_layout, business["phone"]),
            "category|type": join(business["category"].split()[0], trade)
            if own_categories
            else business["category"],
            "website|url": business["website"] and site + business["website"],
            "latitude|lat": f"{float(business['latitude']):.{decimals}f}",
            "longitude|lon": f"{float(business['longitude']):.{decimals}f}",
        }
        return shown(row, columns)

    return write
