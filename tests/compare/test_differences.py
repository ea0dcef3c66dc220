import numpy as np
import polars as pl
import pytest

from samewise.compare.differences import DIFFERENCES
from samewise.compare.levels import VARIANT
from samewise.compare.records import encode, lay_out
from samewise.fields.clean import normal_form
from samewise.fields.kinds import Kind
from samewise.fields.schema import Reading
from samewise.pipeline.scoring import corpus_of


def compare(kinds, *rows):
    columns = (pl.Series(values, dtype=pl.String) for values in zip(*rows, strict=True))
    values = {
        str(at): normal_form([raw], kind, Reading())
        for at, (kind, raw) in enumerate(zip(kinds, columns, strict=True))
    }
    records = encode(pl.DataFrame(values), lay_out(kinds), np.zeros(2, np.int32))
    return corpus_of(kinds, records).compare(np.array([0]), np.array([1]))


def differences(kind, one, other):
    found = compare([kind], [one], [other]).differences[0, 0]
    assert found == compare([kind], [other], [one]).differences[0, 0]
    return {name for bit, name in enumerate(DIFFERENCES) if found >> bit & 1}


@pytest.mark.parametrize(
    ("kind", "one", "other", "difference"),
    [
        (Kind.ADDRESS, "12 High St Apt 1", "Flat 2, 12 High Street", "other qualifier"),
        (Kind.ADDRESS, "12 High St", "12 High St #1", "extra qualifier"),
        (Kind.ADDRESS, "12 High St", "14 High St", "other number"),
        (Kind.ADDRESS, "12 High St N", "12 High Street South", "opposite"),
        (Kind.COMPANY, "Rose GmbH", "Rose GmbH & Co. KG", "other qualifier"),
        (Kind.COMPANY, "CKW", "Coastal Kitchen Works", "short form"),
        (Kind.TITLE, "Wex Utd", "Wexmouth United", "short form"),
        (Kind.TITLE, "Growth Fund II", "Growth Fund III", "opposite"),
        (Kind.TITLE, "Galaxy S24", "Galaxy S24+", "extra marker"),
        (Kind.TITLE, "Lens +2.00", "Lens -2.00", "opposite"),
        (Kind.GIVEN_NAME, "Maria", "Mario", "opposite"),
        (Kind.GIVEN_NAME, "Bill", "William", "short form"),
        (Kind.CODE, "INV-20419", "INV-20420", "adjacent"),
        (Kind.DATE, "2024-01-01 08:41", "2024-01-01 17:36", "other qualifier"),
        (Kind.DATE, "2024-01-30", "2024-02-02", "adjacent"),
        (Kind.DATE, "1950-03-04", "1980-03-04", "distant"),
        (Kind.EMAIL, "klopez@acme.com", "knguyen@acme.com", "same domain"),
    ],
)
def test_the_way_in_which_two_values_differ_is_named(kind, one, other, difference):
    assert difference in differences(kind, one, other)


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        (Kind.TITLE, "Boone Dental", "Boone Detnal"),
        (Kind.TITLE, "Two Way Cake", "TwoWayCake"),
        (Kind.ADDRESS, "First Floor Flat 14 Elm Ave", "FLAT FIRST FLOOR 14 ELM AVENUE"),
        (Kind.ADDRESS, "C/ Luz, 75, 4º A", "Calle Luz, 75, 4º A"),
        (Kind.ADDRESS, "3/14 High St", "14 High Street Unit 3"),
        (Kind.ADDRESS, "Goethestr. 55", "55 Goethestraße"),
        (Kind.COMPANY, "Süß G.M.B.H.", "SUSS GmbH"),
        (Kind.NATIONAL_ID, "DE478020686", "478020686"),
        (Kind.EMAIL, "ann.lee+shop@gmail.com", "annlee@gmail.com"),
        (Kind.AMOUNT, "(522.00)", "-522"),
    ],
)
def test_another_form_of_one_value_is_no_difference(kind, one, other):
    assert not differences(kind, one, other)


def test_a_value_is_found_in_the_other_column_of_its_kind():
    evidence = compare([Kind.PHONE, Kind.PHONE], ["212-620-4100", None], ["718-240-8123", "(212) 620 4100"])
    assert evidence.level[0, 0] == VARIANT
