import random

import polars as pl
import pytest

import samewise
from samewise.fields.id_column import id_is_evidence, is_named_like_an_id
from samewise.tables.inputs import read_inputs

NAMES = [f"{given} {family}" for given in ("Ann", "John", "Mary") for family in ("Lee", "Smith", "Brown")]
NUMBERS = random.Random(0).sample(range(10**8, 10**9), len(NAMES))
EMAILS = [f"{name.replace(' ', '.').lower()}@example.org" for name in NAMES]
COUNTER = [f"C{3 * n}" for n in range(len(NAMES))]


@pytest.mark.parametrize(
    ("header", "ids", "alone", "shared"),
    [
        ("Email", EMAILS, True, True),
        ("id", EMAILS, True, True),
        ("Name", NAMES, True, True),
        ("Phone", [f"07{n}" for n in NUMBERS], True, True),
        ("sku", [f"AB{n}" for n in NUMBERS], False, True),
        ("mrn", list(map(str, NUMBERS)), False, True),
        ("mrn", COUNTER, False, False),
        ("Ref", COUNTER, False, False),
        ("Customer", list(map(str, range(len(NAMES)))), False, False),
        ("rec_id", list(map(str, NUMBERS)), False, False),
    ],
)
def test_an_id_is_evidence_if_it_describes_the_record_or_is_a_shared_code(header, ids, alone, shared):
    table = pl.DataFrame({header: ids, "town": "Hull"})
    left, right = read_inputs([table, table], ["left", "right"], {"id": header})
    assert (id_is_evidence(left, [left]), id_is_evidence(left, [left, right])) == (alone, shared)


def test_headers_that_name_an_id():
    headers = ["ID", "Customer No", "Ref", "customer_id", "Phone Number", "Email", "Notes", ""]
    assert list(filter(is_named_like_an_id, headers)) == headers[:4]


@pytest.mark.slow
def test_an_email_address_still_matches_when_it_is_the_id():
    left = pl.DataFrame({"Email": EMAILS, "Paid": list(map(str, NUMBERS))})
    right = pl.DataFrame({"Email": [each.upper() for each in EMAILS[1:]], "Town": "Hull"})
    project = samewise.link(left, right, id="Email")
    assert project.summary.matched_rows == samewise.link(left, right).summary.matched_rows
    project.add({"Email": EMAILS[0], "Town": "Hull"}, source="right")
    assert project.summary.matched_rows["left"] == len(EMAILS)
    assert project.merge(best_guess=True).table.height == len(EMAILS)


@pytest.mark.slow
def test_the_settings_overrule_whether_an_id_is_compared():
    table = pl.DataFrame({"Ref": COUNTER, "Email": EMAILS, "Name": NAMES})
    assert "Ref" in samewise.dedupe(table, id="Ref", use="Ref").summary.kinds["records"]
    assert "Email" not in samewise.dedupe(table, id="Email", ignore="Email").summary.kinds["records"]
