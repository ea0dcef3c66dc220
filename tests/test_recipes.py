"""Each recipe of the manual, run as it is written, gives what it promises."""

import re
import shlex
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[1] / "docs" / "recipes.md").read_text(encoding="utf-8")
PEOPLE = make_people(400, seed=4)
PERSON = dict(PEOPLE.truth.rows())


def steps(recipe):
    """Return the recipe's blocks of code, in order."""
    section = PAGE.split(f"## {recipe}\n")[1].split("\n## ")[0]
    return re.findall(r"^```\w+\n(.*?)^```", section, re.DOTALL | re.MULTILINE)


@pytest.fixture
def shell(command):
    return lambda code, typed="": [command(shlex.split(line)[1:], typed=typed) for line in code.splitlines()]


def read(name):
    return pl.read_csv(name, infer_schema=False)


def test_cleaning_a_crm_keeps_the_oldest_contact_with_the_newest_values(shell):
    days = pl.Series([date(2020, 1, 1) + timedelta(n * 37 % 400) for n in range(400)])
    contacts = PEOPLE.records.rename({"id": "contact_id"}).with_columns(
        created=days, updated=days + timedelta(9)
    )
    contacts.write_csv("contacts.csv")
    find, finish = steps("Cleaning a CRM")
    shell(find)
    sheet = read("review.csv")
    labels = ["yes" if PERSON[a] == PERSON[b] else "no" for a, b in sheet["left_id", "right_id"].rows()]
    sheet.with_columns(label=pl.Series(labels, dtype=pl.String)).write_csv("review.csv")
    shell(finish)

    assert samewise.open("crm").answers.height == sheet.height
    survivors = read("survivors.csv").hstack(read("contacts.csv"))
    groups = survivors.group_by("_survivor_id").agg(
        oldest=pl.col("_id").sort_by("created").first(),
        created=pl.col("created").min(),
        updated=pl.col("updated").max(),
    )
    assert groups.height < 340
    assert sum(PERSON[a] != PERSON[b] for a, b in survivors["_id", "_survivor_id"].rows()) <= 2
    assert groups["_survivor_id"].equals(groups["oldest"])
    assert set(read("clean.csv")["contact_id", "created", "updated"].rows()) == set(groups[:, 1:].rows())


def test_a_lookup_gives_each_application_its_own_number_or_none(shell):
    is_first = PEOPLE.truth["entity"].is_first_distinct()
    PEOPLE.records.filter(is_first).rename({"id": "number", "last_name": "surname"}).write_csv("register.csv")
    PEOPLE.records.filter(~is_first).rename({"id": "ref"}).write_csv("applications.csv")
    link, look_up = steps("A lookup against a reference list")
    exec(link, {})
    numbered = read("numbered.csv")
    found = numbered.drop_nulls("number")["ref", "number"].rows()
    assert numbered.height == (~is_first).sum()
    assert len(found) > 0.8 * numbered.height
    assert all(PERSON[ref] == PERSON[number] for ref, number in found)
    assert "ntity" in shell(look_up)[0]


def test_a_patient_index_keeps_its_numbers_answers_and_rule_from_month_to_month(shell):
    patients = PEOPLE.records.rename({"id": "mrn"})
    patients.head(360).write_csv("patients_01.csv")
    patients.reverse().write_csv("patients_02.csv")
    first, later = steps("A monthly patient index")
    shell(first, typed="y\nq\n")
    before = samewise.open("index")
    numbers, answers = dict(before.entities["_id", "_entity"].rows()), before.answers.height
    shell(later)

    with closing(sqlite3.connect("warehouse.db")) as warehouse:
        now = dict(warehouse.execute("select mrn, _entity from patient_index"))
    assert len(now) == 400
    assert sum(now[mrn] != number for mrn, number in numbers.items()) <= 5  # new rows may join two entities
    after = samewise.open("index")
    assert after.answers.height == answers > 0
    assert 'never_merge = ["ssn"]' in Path("index/settings.toml").read_text(encoding="utf-8")
