"""Each of two linked sources is read in the light of the other."""

from itertools import product
from random import Random

import polars as pl

import samewise
from samewise.evaluation.synthetic.people import make_people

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
