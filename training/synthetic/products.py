"""Data sets of products, as different shops describe them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from samewise.evaluation.synthetic.corruptions import keyboard, wrong_digit
from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Row, Style, Thing, Trait, shown, sibling_density
from training.synthetic.lexicon import Vocabulary
from training.synthetic.wording import acronym, join, misspell, reword, squeeze

# The ways in which the members of a product line differ.
OPTIONS = {
    "colour": "Black,White,Silver,Blue,Red,Grey,Pink,Green,Navy,Dark Brown,Stainless Steel",
    "capacity": "2 GB,4 GB,8 GB,16 GB,32 GB,64 GB,128 GB,250 GB,500 GB,1 TB,2 TB",
    "length": "3 ft,6 ft,10 ft,7 inch,13.3 inch,15.6 inch,19 inch,22 inch,32 inch,42 inch,50 mm,2 m",
    "weight": "100 g,250 g,500 g,1 kg,8 oz,12 oz,16 oz,2 lb,330 ml,500 ml,750 ml,1.5 l",
    "fit": "S,M,L,XL,XXL,Size 7,Size 8,Size 9,Size 10,Size 11",
    "wearer": "Mens,Womens,Kids",
    "pack": ",2 Pack,3 Pack,4 Pack,6 Pack,12 Pack,24 Pack,100 Count",
    "flavour": "Original,Vanilla,Chocolate,Lemon,Strawberry,Mint,Diet,Sugar Free,Sea Salt,Extra Hot",
    "version": "2.0,3.0,4.0,5,6,7.5,8,10,2006,2007,2008,II,III",
    "edition": ",Standard,Professional,Deluxe,Premium,Home,Upgrade,Academic,Plus,Pro Upgrade",
    "platform": "Windows,Mac,Win/Mac,Linux,Xbox,PlayStation",
    "seats": ",3 User,5 User,10 User,25 User",
}
AXES = {axis: values.split(",") for axis, values in OPTIONS.items()}
# Each department's axes, and the share of its data sets in which products have model numbers.
DEPARTMENTS = (
    (("colour", "capacity", "length"), 1.0),
    (("colour", "length", "pack"), 0.9),
    (("version", "edition", "platform", "seats"), 0.15),
    (("flavour", "weight", "pack"), 0.05),
    (("wearer", "colour", "fit"), 0.4),
)
SHORT_FORMS = {
    "Black": "BLK", "White": "WHT", "Silver": "SLV", "Grey": "Gray", "Professional": "Pro", "Pack": "pk",
    "Upgrade": "Upg", "Windows": "Win", "Standard": "Std", "Deluxe": "Dlx", "inch": "in", "Count": "ct",
    "Mens": "Men's", "Womens": "Women's", "ft": "feet", "oz": "ounce", "Academic": "Edu", "L": "Large",
}  # fmt: skip
MODEL_PATTERNS = (
    "??-###",
    "???-?###",
    "?##??##",
    "??####",
    "######",
    "???##-??",
    "##-####",
    "?###?",
    "??##?###",
)
MODEL_SUFFIXES = ("/A", "-US", "B", "LL/A", "#ABA", "-R", "XL")
# The share of listings that take care to state whatever tells a product from the rest of its line.
CAREFUL = 0.9
COLUMNS = {"brand": 0.6, "model": 0.45, "price": 0.75, "category": 0.35, "description": 0.4, "barcode": 0.08}


def products(dice: Dice, count: int, link: bool) -> Domain:
    departments = dice.sample(DEPARTMENTS, dice.choice([1, 1, 1, 2, 5]))
    numbered = dice.chance(departments[0][1])
    columns = ["title", *(name for name in dice.some(COLUMNS) if numbered or name != "model")]
    axes = sorted({axis for own, _ in departments for axis in own})
    words = Vocabulary(dice, 1500, 15_000)
    traits = {
        "brand": Trait(misspell, 0.2, 0.5),
        "line": Trait(reword, 0.6, 0),
        "kind": Trait(reword, 0.6, 0.4),
        "features": Trait(reword),
        **({"model": Trait(keyboard, 0.1, 0.5)} if numbered else {}),
        **({"barcode": Trait(wrong_digit, 0.1, 3)} if "barcode" in columns else {}),
    }
    return Domain(
        _catalogue(dice, count, words, [own for own, _ in departments], numbered=numbered),
        traits,
        ["brand", "line", "kind", "model", *axes],
        lambda: _shop(dice, words, axes, columns),
        most_styles=8,
    )


def _catalogue(
    dice: Dice, count: int, words: Vocabulary, departments: list[tuple[str, ...]], *, numbered: bool
) -> Iterator[Thing]:
    kinds = [
        (words.phrase(1, 3), dice.choice(departments), dice.spread(3, 600), words.phrase(12, 12).split())
        for _ in range(int(dice.spread(5, 200)))
    ]
    brands = [
        (
            join(words.rare(), words.word() * dice.chance(0.25)),
            dice.fill(dice.choice(MODEL_PATTERNS)[:2]) + dice.choice(MODEL_PATTERNS)[2:],
            dice.choices(kinds, k=dice.randint(1, 8)),
            words.phrase(5, 25, 0.4),
        )
        for _ in range(3 + int(count / dice.spread(4, 100)))
    ]
    density, unnamed = 1.5 * sibling_density(dice), dice.uniform(0, 0.8) * numbered
    while True:
        brand, pattern, range_, boilerplate = dice.skewed(brands)
        kind, axes, price, jargon = dice.choice(range_)
        own = [axis for axis in axes if dice.chance(0.55)]
        product = dict.fromkeys(AXES, "") | {axis: dice.choice(AXES[axis]) for axis in own}
        product |= {
            "brand": brand,
            "line": "" if dice.chance(unnamed) else join(words.rare(), words.phrase(0, 2)),
            "kind": kind,
            "category": kind,
            "model": dice.fill(pattern) * numbered,
            "features": join(*dice.sample(jargon, dice.randint(1, 4)), _specification(dice)),
            "blurb": join(words.phrase(4, 25, 0.3), _specification(dice), *dice.sample(jargon, 5)),
            "boilerplate": boilerplate,
        }
        price *= dice.spread(0.4, 2.5)
        maker = dice.fill("########")
        line = []
        for _ in range(1 + dice.run(density, 25)):
            line.append(product | {"price": str(price), "barcode": _barcode(maker + dice.fill("####"))})
            product = product.copy()
            change = dice.choice([*own * 3, *["model" if numbered else "line"] * 2, "kind"])
            if change in AXES:
                product[change] = dice.choice(AXES[change])
            elif change == "kind":
                product["kind"] = join(words.word(), dice.choice(["Kit", "Case", "Refill", "Bundle", kind]))
            elif change == "line":
                product["line"] = join(*product["line"].split()[:2], words.word())
            else:
                product["features"] = join(*product["features"].split()[:2], _specification(dice))
            if numbered:
                product["model"] = _next_model(dice, product["model"], product[change] * (change == "colour"))
            if change not in ("colour", "fit", "flavour", "platform"):
                price *= dice.spread(0.6, 1.7)
        telling = [name for name in (*own, "kind", "line") if len({member[name] for member in line}) > 1]
        yield from (member | {"telling": " ".join(telling)} for member in line)


def _specification(dice: Dice) -> str:
    return dice.fill(
        dice.choice(["", "", "", "##W", "#.# GHz", "1080p", "#x", "##00 mAh", "USB 2.0", "#-Way"])
    )


def _next_model(dice: Dice, model: str, colour: str) -> str:
    if colour:
        return re.sub(r"[A-Z]+$", "", model) + colour[:2].upper() + colour[-1].upper() * dice.chance(0.5)
    if dice.chance(0.15):
        return model + dice.fill("?")
    return model[:-3] + wrong_digit(model[-3:], dice) if model[-2:].isdigit() else wrong_digit(model, dice)


def _barcode(digits: str) -> str:
    return digits + str(-sum(int(digit) * (3 if at % 2 else 1) for at, digit in enumerate(digits)) % 10)


def _shop(dice: Dice, words: Vocabulary, axes: list[str], columns: list[str]) -> Style:
    order = ["line", "features", "kind", *dice.sample(axes, len(axes))]
    if dice.chance(0.35):
        dice.shuffle(order)
    order.insert(dice.choice([0, 1, len(order)]), "model")
    order.insert(0 if dice.chance(0.9) else len(order), "brand")
    told = dict.fromkeys(axes, 1 - dice.rate(0.7, 0.05, 0.6)) | {
        "brand": 1 - dice.rate(0.5, 0.05, 1 if "brand" in columns else 0.3),
        "model": 1 - dice.rate(0.7, 0.03, 1 if "model" in columns else 0.4),
        "kind": 1 - dice.rate(0.5, 0.05, 0.5),
        "line": 1,
        "features": 1,
    }
    paraphrase, shorten, chatter = dice.rate(0.7, 0.05, 0.4), dice.rate(0.6, 0.2, 1), dice.rate(0.7, 0.1, 2.5)
    detail, prose = dice.uniform(0.1, 1), dice.choice([0, dice.uniform(0.1, 1), 1])
    squeezed, suffixed, own_sku = dice.rate(0.6, 0.2, 1), dice.rate(0.4, 0.03, 0.3), dice.rate(0.3, 0.05, 0.6)
    markup, scatter = dice.uniform(0.88, 1.12), dice.rate(0.85, 0.02, 0.25)
    tight_units, separator = dice.chance(0.5), dice.choice([" ", " ", " ", " - ", ", "])
    currency, company = dice.choice(["", "", "$"]), dice.choice(["", "", "Inc.", "Corporation"])
    blanks = {name: dice.rate(0.5, 0.03, 0.8) for name in ("brand", "model", "price", "description")}
    slogans = [words.phrase(1, 2) for _ in range(30)]
    footer = words.phrase(4, 15, 0.4) * dice.chance(0.4)
    shelves = [words.phrase(1, 3) for _ in range(int(dice.spread(4, 80)))] * dice.chance(0.7)
    shelf: dict[str, str] = defaultdict(lambda: dice.choice(shelves or [""]))
    synonym: dict[str, str] = defaultdict(lambda: words.word() if dice.chance(paraphrase) else "")

    def retell(text: str, kept: float) -> str:
        return " ".join([synonym[word] or word for word in text.split() if dice.random() < kept])

    def write(product: Thing) -> Row:
        model = squeeze(product["model"]) if dice.chance(squeezed) else product["model"]
        if model and dice.chance(suffixed):
            model += dice.choice(MODEL_SUFFIXES)
        parts = product | {
            "model": model,
            "line": retell(product["line"], 0.9) if dice.chance(paraphrase) else product["line"],
            "kind": retell(product["kind"], 0.95),
            "features": retell(product["features"], detail),
        }
        for axis in axes:
            if parts[axis] and dice.chance(shorten):
                parts[axis] = " ".join(SHORT_FORMS.get(word, word) for word in parts[axis].split())
            if tight_units and parts[axis][:1].isdigit():
                parts[axis] = parts[axis].replace(" ", "")
        if " " in parts["brand"] and dice.chance(shorten / 3):
            parts["brand"] = dice.choice([acronym(parts["brand"]), parts["brand"].split()[0]])
        stated = product["telling"].split() if dice.chance(CAREFUL) else []
        parts |= {name: product[name] for name in ("kind", "line") if name in stated}
        said = [parts[name] for name in order if parts[name] and (name in stated or dice.chance(told[name]))]
        sku = dice.fill("#######") if dice.chance(own_sku) else ""
        said += [dice.skewed(slogans) for _ in range(dice.run(chatter, 5))]
        title = join(join(*said[:3]), *said[3:], sku * ("model" not in columns), by=separator)
        price = float(product["price"]) * markup * dice.lognormvariate(0, scatter)
        row = {
            "title|name|product_name": title,
            "brand|manufacturer": parts["brand"] and join(parts["brand"], company),
            "model|model_number|mpn": sku or model,
            "category|department": shelf[product["category"]] or product["category"],
            "price|list_price": f"{currency}{int(price)}.{dice.choice(['99', '99', '95', '00', '49'])}",
            "barcode|ean|upc": product["barcode"],
        }
        if "description" in columns:
            story = retell(join(product["blurb"], product["boilerplate"]), prose)
            row["description|details"] = join(
                title * (prose != 1), retell(product["features"], 1), story, footer
            )
        row = shown(row, columns)
        return {key: "" if dice.chance(blanks.get(key.partition("|")[0], 0)) else row[key] for key in row}

    return write
