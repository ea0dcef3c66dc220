import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import samewise
from samewise.evaluation.synthetic import corruptions
from samewise.evaluation.synthetic.people import make_people
from samewise.pipeline.run import resolve
from tests.jobs import f1, pairs_within, people_job


def entities(frame, **options):
    return samewise.dedupe(frame, **options).entities["_entity"].to_list()


def people(rows, rate, seed=0, **options):
    made = make_people(rows, rate, seed, **options)
    truth = made.records.join(made.truth, on="id", maintain_order="left")["entity"].to_list()
    return made.records.drop("id"), truth


def with_rows(frame, *rows):
    """The entities of these rows, when they are added to the frame."""
    return entities(pl.concat([frame, pl.DataFrame(rows, frame.schema, orient="row")]))[-len(rows) :]


def shape(labels):
    return [labels.index(label) for label in labels]


@pytest.mark.parametrize("seed", range(3))
def test_a_table_of_families_with_no_duplicates_has_none(seed):
    assert pairs_within(entities(people(4000, 0, seed)[0])) == 0


@pytest.mark.slow
def test_one_duplicate_in_a_thousand_is_found():
    frame, truth = people(20_000, 0.001)
    assert f1(entities(frame), truth) >= 0.95


def test_ordinary_people_are_resolved():
    frame, truth = people(5000, 0.2)
    assert f1(entities(frame), truth) >= 0.98


def test_entities_of_500_rows_stay_whole_and_apart():
    frame, _ = people(1000, 0, noise=0)
    dice = random.Random(0)

    def damaged(row):
        return [
            None if not v or dice.random() < 0.1 else corruptions.typo(v, dice) if dice.random() < 0.15 else v
            for v in row
        ]

    copies = pl.DataFrame([damaged(frame.row(at % 3)) for at in range(1500)], frame.schema, orient="row")
    truth = [*range(1000), *(at % 3 for at in range(1500))]
    assert f1(entities(pl.concat([frame, copies])), truth) >= 0.98


def test_five_rows_are_enough():
    rows = [
        ("Jonathan Smith", "1984-03-15", "12 High Street, Leeds"),
        ("Maria Garcia", "1990-07-01", "4 Mill Lane, York"),
        ("Jon Smith", "15/03/1984", "12 High St Leeds"),
        ("Wei Chen", "1975-11-30", "88 Park Road, Bath"),
        ("Peter Smith", "1958-02-09", "12 High Street, Leeds"),
    ]
    assert shape(entities(pl.DataFrame(rows, ["name", "born", "address"], orient="row"))) == [0, 1, 0, 3, 4]


@pytest.mark.parametrize("rows", [1, 2])
def test_one_or_two_rows_are_enough(rows):
    assert shape(entities(pl.DataFrame({"name": ["Ann Lee", "Bob Ray"][:rows]}))) == [0, 1][:rows]


def test_a_single_name_column_is_enough():
    names = ["Acme Widgets Ltd", "Borealis Shipping", "ACME Widgets Limited", "Cobalt Mining Corp"]
    names += [
        "Dunmore Bakery",
        "Borealis Shiping Inc",
        "Everest Insurance",
        "Falcon Airways",
        "Granite Homes",
    ]
    assert shape(entities(pl.DataFrame({"company": names}))) == [0, 1, 0, 3, 4, 1, 6, 7, 8]


def test_an_empty_column_changes_nothing():
    frame, _ = people(500, 0.2)
    assert entities(frame.with_columns(notes=pl.lit(None, pl.String))) == entities(frame)


@pytest.mark.slow
def test_100000_rows_that_share_a_value_are_not_joined_by_it():
    frame, truth = people(110_000, 0.05)
    shared = pl.when(pl.int_range(pl.len()) < 100_000).then(pl.lit("617-555-0142")).otherwise("phone")
    assert f1(entities(frame.with_columns(phone=shared)), truth) >= 0.97


@pytest.mark.parametrize("rate", [0, 0.2])
def test_twins_spouses_and_father_and_son_stay_apart(rate):
    home = ("41 Quarry Lane", "617-555-0188")
    found = with_rows(
        people(2000, rate)[0],
        ("Robert", "A", "Okonkwo", "1961-04-02", "212-45-7731", "M", *home),
        ("Robert", "A", "Okonkwo", "1989-09-17", "587-20-1946", "M", *home),
        ("Helen", "M", "Okonkwo", "1963-12-25", "330-71-5528", "F", *home),
        ("Grace", None, "Okonkwo", "1992-06-08", "604-38-2217", "F", *home),
        ("Faith", None, "Okonkwo", "1992-06-08", "604-38-2218", "F", *home),
        ("Bob", None, "Okonkwo", "1961-04-02", "212-45-7731", "M", *home),
    )
    assert shape(found) == [0, 1, 2, 3, 4, 0]


def test_one_product_in_two_sizes_or_pack_counts_is_two_products():
    dice = random.Random(0)
    words = [
        "".join(dice.choices("bcdfglmnprst", k=1)) + "".join(dice.choices("aeioulnrst", k=5))
        for _ in range(900)
    ]
    stock = [
        f"{dice.choice(words[:40])} {' '.join(dice.sample(words, 3))} {dice.choice([100, 250, 500])} g"
        for _ in range(400)
    ]
    found = with_rows(
        pl.DataFrame({"title": stock}),
        ("Sunvale Orange Juice Smooth 1 litre",),
        ("Sunvale Orange Juice Smooth 500 ml",),
        ("Sunvale smooth orange juice, 1000ml",),
        ("Brightcell AA Alkaline Batteries 4-pack",),
        ("Brightcell AA Alkaline Batteries 12-pack",),
        ("Brightcell Alkaline Batteries AA, pack of 12",),
    )
    assert shape(found) == [0, 1, 0, 3, 4, 4]


def test_identical_identifying_rows_land_together_and_blank_ones_stay_alone():
    frame, _ = people(500, 0)
    first, sex, ssn = (
        [value if at == place else None for at in range(8)]
        for place, value in ((0, "John"), (5, "M"), (4, "587-20-1946"))
    )
    blank = [None] * 7 + ["N/A"]
    found = with_rows(frame, frame.row(0), frame.row(0), ssn, ssn, first, first, sex, sex, blank, blank)
    assert shape(found) == [0, 0, 2, 2, 4, 5, 6, 7, 8, 9]


def test_identical_rows_in_two_files_land_together():
    frame, _ = people(300, 0)
    found = entities({"a": frame, "b": frame[:5]})
    assert found[-5:] == found[:5]


def test_chinese_companies_are_matched():
    dice = random.Random(0)
    letters = [chr(0x4E00 + 37 * at) for at in range(400)]
    firms = [
        (
            dice.choice(["北京", "上海", "深圳"]),
            "".join(dice.sample(letters, 3)),
            dice.choice(["科技", "贸易", "食品"]),
        )
        for _ in range(300)
    ]
    left = pl.DataFrame({"名称": [f"{city}{core}{trade}有限公司" for city, core, trade in firms]})
    right = pl.DataFrame({"公司": [f"{core}{trade}（{city}）" for city, core, trade in firms[:100]]})
    found = np.array(samewise.link(left, right).entities["_entity"])
    assert (found[300:] == found[:100]).mean() >= 0.95


def test_a_source_is_inferred_duplicate_free_only_if_it_is_and_the_user_can_say_so():
    frame, truth = people(3000, 0.4)
    first = pl.Series(truth).is_first_distinct()
    register, visits = frame.filter(first), frame.filter(~first)
    assert samewise.link(register, visits).summary.duplicate_free == {"left": True, "right": False}
    told = samewise.link(register, visits, duplicate_free="right").entities
    assert told.filter(_source="right")["_entity"].is_unique().all()


def test_the_pair_budget_is_kept():
    job, truth = people_job(3000)
    found = resolve(replace(job, pair_budget=3000))
    assert len(found.candidates) <= 3000
    assert f1(found.entity, truth) >= 0.9


BRANDS, GOODS = (
    ["Norvik", "Altea", "Brixton", "Kestrel"],
    ["Rain Jacket", "Wool Sweater", "Running Shorts", "Fleece"],
)
NO_TWO_ALIKE = {
    "a street": pl.DataFrame(
        [
            (f"{house} {street} Road", "Leeds")
            for house in range(1, 31)
            for street in ("Mill", "Park", "Quarry")
        ],
        ["address", "city"],
        orient="row",
    ),
    "branches in one street": pl.DataFrame(
        [("Corner Coffee Ltd", f"{house} Washington Avenue") for house in (85, 414, 725, 3283)]
        + [(f"{a} {b} Ltd", f"{len(a + b) * 7} {a} Road") for a in BRANDS for b in GOODS],
        ["name", "address"],
        orient="row",
    ),
    "monthly payments": pl.DataFrame(
        [(f"2024-{month:02}-01", f"{len(a)}.50", f"{a} Ltd") for a in BRANDS for month in range(1, 13)],
        ["date", "amount", "payee"],
        orient="row",
    ),
    "serial e-mails": pl.DataFrame({"email": [f"user{at}@example.com" for at in range(200)]}),
    "serial customers": pl.DataFrame(
        {"name": [f"Customer {at}" for at in range(200)], "phone": [f"617-555-{at:04}" for at in range(200)]}
    ),
    "sizes in titles": pl.DataFrame(
        {"title": [f"{a} {b} {c}" for a in BRANDS for b in GOODS for c in ("S", "M", "XL")]}
    ),
    "packs in a column": pl.DataFrame(
        [(f"{a} {b}", c) for a in BRANDS for b in GOODS for c in ("1", "6", "12")],
        ["title", "pack_count"],
        orient="row",
    ),
    "brands in a column": pl.DataFrame(
        [(b, a) for a in BRANDS for b in GOODS], ["title", "brand"], orient="row"
    ),
    "sequels": pl.DataFrame(
        {"title": ["Iron Harbour", "Iron Harbour II", "Iron Harbour III", "The Long Field"]}
    ),
    "one word shared": pl.DataFrame(
        {"company": ["General Motors", "General Mills", "Bank of Ireland", "Bank of America"]}
    ),
}


@pytest.mark.parametrize("name", NO_TWO_ALIKE)
def test_look_alikes_are_not_merged(name):
    assert pairs_within(entities(NO_TWO_ALIKE[name])) == 0


def test_a_short_table_about_one_product_is_one_entity():
    offers = {"title": "Blue Widget Pro 3", "ean": "4006381333931", "price": ["1.99", "2.10", "2.15"]}
    assert shape(entities(pl.DataFrame(offers))) == [0, 0, 0]


def test_another_publisher_is_no_rival_brand():
    books = [("The Long Field", "Ada Quill"), ("Iron Harbour", "Tom Reyes"), ("Salt and Smoke", "Mia Okafor")]
    left, right = (
        pl.DataFrame(books, ["title", "author"], orient="row").with_columns(company=pl.Series(names))
        for names in (["Heron Press", "Oak Books", "Vale House"], ["Juniper", "Northgate", "Finch"])
    )
    assert shape(samewise.link(left, right).entities["_entity"].to_list()) == [0, 1, 2, 0, 1, 2]


def test_tenants_of_one_building_are_told_apart_by_their_phones():
    firms = [
        ("Altea Corporation", "12 Main Street", "Salem", "217-555-0101"),
        ("Altea Corp.", "12 Main St", "Salem", "217-555-0101"),
        ("Kestrel Inc", "5 Elm St", "Dover", "217-555-0133"),
        ("Kestrel Incorporated", "5 Elm Street", "Dover", None),
        ("Brixton Enterprises", "1007 Mountain Dr", "Troy", "212-555-0123"),
        ("Brixton Enterprizes", "1007 Mountain Drive", "Troy", "212-555-0123"),
        ("Anitech", "4120 Foundry Lane", "Austin", "512-555-0111"),
        ("Anitrode", "4120 Foundry Lane", "Austin", "512-555-0199"),
    ]
    found = entities(pl.DataFrame(firms, ["company", "street", "city", "phone"], orient="row"))
    assert shape(found) == [0, 0, 2, 2, 4, 4, 6, 7]


def test_branches_far_apart_are_told_apart_by_their_coordinates():
    places = [
        ("Cafe Rosa", "51.5001", "-0.1201"),
        ("Cafe Rosa", "51.5002", "-0.1200"),
        ("Cafe Rosa", "53.4800", "-2.2400"),
        ("The Crown", "51.5001", "-0.1202"),
    ]
    assert shape(entities(pl.DataFrame(places, ["name", "lat", "lon"], orient="row"))) == [0, 0, 2, 3]


def test_a_few_identical_rows_land_together_on_a_rare_whole_name_alone():
    def rows(count, first, last):
        return pl.DataFrame({"first_name": [first] * count, "last_name": last})

    bare = rows(2, "Quenby", "Zwolinska"), rows(2, "", "Xanthos"), rows(5, "Walk-in", "Patient")
    found = entities(pl.concat((make_people(300, seed=1).records.drop("id"), *bare), how="diagonal"))[300:]
    assert [len(set(each)) for each in (found[:2], found[2:4], found[4:])] == [1, 2, 5]
