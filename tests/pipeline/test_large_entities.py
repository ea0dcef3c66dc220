import numpy as np
import polars as pl
import pytest

import samewise
from samewise.evaluation.synthetic.people import FIELDS, make_people
from tests.jobs import f1

HOME = ("41 Quarry Lane", "617-555-0188")
SHE = ("Rosalind", "Marie", "Okonkwo", "1961-04-02", "212-45-7731", "F", *HOME)
KIN = [
    ("Peter", "A", "Okonkwo", "1959-09-17", "587-20-1946", "M", *HOME),
    ("Helen", None, "Okonkwo", "1961-04-02", "604-38-2217", "F", *HOME),
    ("Rosalind", "Marie", "Okonkwo", "1989-12-25", "330-71-5528", "F", *HOME),
]


def as_orders(rows):
    numbers = np.random.default_rng(0).choice(9 * 10**7, len(rows), replace=False) + 10**7
    return pl.DataFrame(rows, FIELDS, orient="row").with_columns(order="R" + pl.Series(numbers).cast(str))


def strangers(count):
    return make_people(count, 0, noise=0).records.drop("id").rows()


def entities(project):
    return project.entities["_entity"].to_list()


@pytest.mark.parametrize("link", [False, True])
def test_entities_stay_whole_though_the_budget_affords_few_of_their_pairs(link):
    orders = as_orders(strangers(20) * 100)
    tables = (orders[:1000], orders[1000:]) if link else (orders,)
    project = (samewise.link if link else samewise.dedupe)(*tables, pair_budget=12_000)
    assert f1(entities(project), list(range(20)) * 100) == 1


@pytest.mark.parametrize("others", [[], KIN + strangers(30)], ids=["alone", "among others"])
def test_an_entity_that_fills_the_table_is_found_and_its_relatives_stay_out(others):
    found = entities(samewise.dedupe(as_orders([SHE] * 600 + others)))
    assert len(set(found[:600])) == 1
    assert len(set(found)) == 1 + len(others)


def test_such_an_entity_is_looked_up_and_its_rows_can_be_changed():
    orders = as_orders([SHE] * 100 + strangers(30)).with_row_index("id")
    project = samewise.dedupe(orders, id="id")
    for start in (0, 10):  # twice more than are counted
        project.add(orders[start : start + 10].with_columns(phone=None))
    assert len(set(entities(project)[:100])) == 1
    assert project.lookup(dict(zip(FIELDS, SHE, strict=True)))[0].entity == entities(project)[0]


@pytest.mark.parametrize("listed", [1, 8])
def test_every_order_finds_its_customer_among_hundreds_of_its_like(listed):
    others = strangers(30)
    customers = as_orders([SHE] * listed + others).rename({"order": "card"})
    found = entities(
        samewise.link(
            as_orders([SHE] * 600 + others), customers.with_columns(card=pl.col("card").str.reverse())
        )
    )
    assert set(found[:600]) == set(found[630 : 630 + listed]) == {found[0]}


def test_a_yes_about_identical_rows_lists_no_row_against_itself():
    project = samewise.dedupe(pl.DataFrame([SHE, SHE, *strangers(30)], FIELDS, orient="row"))
    project.import_labels([(1, 2, 1)])
    assert project.pairs.filter(decision="match").select("left_id", "right_id").rows() in (
        [("1", "2")],
        [("2", "1")],
    )
