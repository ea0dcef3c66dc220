"""Each of two linked sources is read in the light of the other."""

from itertools import product
from random import Random

import polars as pl
import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people
from samewise.fields.infer import NO_COUNTERPART, infer_schema
from samewise.fields.schema import Overrides

SUBSTANCES = [
    f"{start}{end}"
    for start in ("Vel", "Orni", "Dexa", "Calmi", "Truvo")
    for end in ("zole", "pril", "statin")
]
MAKERS = ("Norvik", "Altmore", "Brenna", "Quillon")


def linked(project):
    """The pairs of ids that share an entity."""
    left, right = project.entities.partition_by("_source")
    return set(left.join(right, on="_entity").select("_id", "_id_right").rows())


def test_a_title_is_compared_with_all_the_columns_that_the_other_source_spreads_it_over():
    packs = Random(0).sample(list(product(SUBSTANCES, MAKERS, (10, 25, 50), (14, 28, 90))), 250)
    catalogue = pl.DataFrame(packs, ["substance", "lab", "dose", "units"], orient="row").with_row_index("id")
    stock = catalogue.head(150).select(
        "id", article=pl.format("{} {} {}MG {} TABS", "substance", "lab", "dose", "units").str.to_uppercase()
    )
    project = samewise.link(stock, catalogue.with_columns(dose=pl.format("{} mg", "dose")), id="id")
    assert project.summary.pairings == [{"left": ["article"], "right": ["substance", "lab", "dose", "units"]}]
    found = linked(project)
    assert sum(left == right for left, right in found) >= 0.9 * max(len(found), stock.height)


def test_a_contact_in_one_source_does_not_make_a_link_of_things_one_of_people():
    names = make_people(120, duplicate_rate=0, seed=1).records.drop_nulls(["first_name", "last_name"])
    names = names.unique("last_name", keep="first", maintain_order=True)
    head = pl.col("first_name").reverse() + " " + pl.col("last_name").reverse()
    register = names.select("id", pl.format("{} Primary School", "last_name").alias("School Name"))
    visits = names.select("id", school=pl.format("{} Pri. School", "last_name"), hm_name=head)
    project = samewise.link(register, visits, id="id")
    assert project.summary.matching.startswith("Matching things")
    assert sum(left == right for left, right in linked(project)) >= 0.9 * names.height


def test_a_title_may_be_spread_over_columns_of_which_none_is_a_title():
    ranges, widths, rims = ("Alpina", "Primato", "Turanto", "Cintura"), range(155, 275, 10), range(14, 21)
    tyres = Random(0).sample(list(product(ranges, MAKERS, widths, rims)), 400)
    catalogue = pl.DataFrame(tyres, ["linea", "casa", "largo", "cerchio"], orient="row").with_row_index("id")
    stock = catalogue.head(150).select(
        "id", descrizione=pl.format("{} R{} {} {}", "largo", "cerchio", "casa", "linea")
    )
    [pairing] = samewise.link(stock, catalogue, id="id").summary.pairings
    assert pairing == {"left": ["descrizione"], "right": ["linea", "casa", "largo", "cerchio"]}


def paired_columns(left, right, **overrides):
    schema = infer_schema({"left": left, "right": right}, Overrides(**overrides), link=True)
    return {(each.columns["left"], each.columns["right"]) for each in schema.fields if len(each.columns) > 1}


@pytest.fixture(scope="module")
def recordings():
    """Two lists in which the header "product" holds the album, and not the track that each row is about."""
    random = Random(0)
    words = [
        a + b
        for a in ("Sun", "Moon", "Rain", "Star", "Wolf", "Iron")
        for b in ("dial", "fall", "road", "song")
    ]
    tracks = random.sample([" ".join(each) for each in product(words, ("and", "of the"), words)], 300)
    albums = [f"{random.choice(MAKERS)} {random.choice(SUBSTANCES)}" for _ in tracks]
    left = pl.DataFrame(
        {"Track Title": tracks, "Release": albums, "Rights": random.choices(["Own", "Let"], k=300)}
    )
    right = left.tail(200).select(recording=pl.col("Track Title").str.to_uppercase(), product="Release")
    return left, right


def test_columns_are_paired_by_their_values_when_the_headers_mislead(recordings):
    assert paired_columns(*recordings) == {(("Track Title",), ("recording",)), (("Release",), ("product",))}


def test_a_column_with_no_counterpart_is_set_aside_unless_it_is_asked_for(recordings):
    frames = dict(zip(("left", "right"), recordings, strict=True))
    assert infer_schema(frames, link=True).set_aside["left"] == {"Rights": NO_COUNTERPART}
    assert not infer_schema(frames, Overrides(use=("Rights",)), link=True).set_aside["left"]


def test_the_users_pairing_beats_the_values(recordings):
    pairing = {"left": ("Track Title",), "right": ("product",)}
    assert tuple(pairing.values()) in paired_columns(*recordings, pairings=(pairing,))


def test_the_order_of_the_rows_does_not_change_the_pairing(recordings):
    left, right = recordings
    schemas = [infer_schema({"a": each, "b": right}, link=True) for each in (left, left.reverse())]
    assert schemas[0] == schemas[1]


@pytest.mark.parametrize("rows", [300, 60_000])
def test_a_name_is_found_in_two_columns_of_unknown_headers(rows):
    people = make_people(rows, duplicate_rate=0, seed=2).records.drop_nulls(["first_name", "last_name"])
    people = people.with_row_index("row").with_columns(ticket=pl.format("K{}", pl.col("row").hash() % 10**7))
    tenants = people.select(
        sukunimi=pl.col("last_name").str.reverse().str.to_titlecase(),
        etunimet=pl.col("first_name") + " " + pl.col("first_name").reverse(),
        tunnus="ticket",
    )
    insured = tenants.gather_every(4).select(
        ottaja=pl.col("etunimet").str.split(" ").list.first() + " " + pl.col("sukunimi"), viite="tunnus"
    )
    pairs = paired_columns(tenants, insured)
    assert (("tunnus",), ("viite",)) in pairs
    assert {"etunimet", "sukunimi"} == {
        column for left, right in pairs if right == ("ottaja",) for column in left
    }


def test_initials_do_not_take_the_place_of_a_family_name_and_accounts_pair_whatever_their_spaces():
    people = make_people(300, duplicate_rate=0, seed=3).records.drop_nulls(["first_name", "last_name"])
    number = (pl.int_range(pl.len()).hash() % 10**10).cast(pl.String).str.zfill(10)
    members = people.select(
        "first_name",
        "last_name",
        voorletters=pl.col("first_name").str.head(1) + ".",
        rekening="NL60 TRIO " + number.str.replace("(....)(....)", "$1 $2 "),
    )
    payments = members.select(
        tegenpartij=pl.col("voorletters") + " " + pl.col("last_name"),
        van=pl.col("rekening").str.replace_all(" ", ""),
    )
    schema = infer_schema({"left": members, "right": payments}, link=True)
    assert [each.columns["left"] for each in schema.fields if each.kind == "family name"] == [("last_name",)]
    assert (("rekening",), ("van",)) in paired_columns(members, payments)
