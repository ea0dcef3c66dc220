"""Small tables of kinds that are easy to get wrong."""

from pathlib import Path

import polars as pl
import pytest

import samewise
from benchmarks.accuracy import start
from samewise.evaluation.synthetic.people import make_people

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize("name", ["twins_eight_rows", "colleagues_eight_rows", "flats_six_rows"])
def test_different_people_and_homes_are_not_fused(name):
    project = start(CASES / name)
    assert project.merge().table.height == project.entities.height


@pytest.mark.parametrize("name", ["join_five_rows", "created_and_born", "clubs_short_forms"])
def test_a_link_of_a_few_rows_finds_its_pairs(name):
    assert start(CASES / name).evaluate(CASES / name / "truth.csv").pairwise.f1 > 0.85


@pytest.mark.parametrize(("name", "entities"), [("times.csv", 4), ("symbols.csv", 6)])
def test_a_time_of_day_or_a_symbol_tells_rows_apart(name, entities):
    assert samewise.dedupe(CASES / name).summary.entities == entities


def test_one_name_in_two_scripts_is_one_person():
    names = [("Самсон", "Прохоров"), ("Samson", "Prokhorov"), ("Ольга", "Волкова"), ("Olga", "Volkova")]
    people = pl.DataFrame(names, ["first_name", "last_name"], orient="row")
    entity = samewise.dedupe(
        people.with_columns(dob=pl.Series(["1987-07-06"] * 2 + ["1955-08-17"] * 2))
    ).entities
    assert entity["_entity"][0] == entity["_entity"][1] != entity["_entity"][2] == entity["_entity"][3]


@pytest.mark.slow
def test_thousands_of_rows_of_one_person_at_different_streets_are_one_entity():
    others = make_people(3000).records.select("first_name", "last_name", "date_of_birth", "phone", "address")
    one = others.with_columns(
        first_name=pl.lit("Ingrid"),
        last_name=pl.lit("Okafor"),
        date_of_birth=pl.lit("1971-05-09"),
        phone=pl.lit("617-555-0188"),
    )
    entity = samewise.dedupe(pl.concat((one, others))).entities["_entity"]
    assert entity[:3000].n_unique() == 1
    assert entity[0] not in entity[3000:]


@pytest.mark.slow
def test_in_a_large_table_namesakes_with_nearly_the_same_address_stay_apart():
    people = make_people(20_000, duplicate_rate=0.2, seed=1)
    rows = people.records.join(people.truth, on="id").drop_nulls(["first_name", "last_name"])
    rows = rows.with_columns(
        email=pl.format("{}.{}{}@example.com", "first_name", "last_name", pl.col("entity").hash() % 100)
    )
    project = samewise.dedupe(rows.select("id", "first_name", "last_name", "date_of_birth", "email"), id="id")
    assert project.evaluate(rows.select("id", "entity")).pairwise.precision > 0.95
