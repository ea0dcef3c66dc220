import numpy as np
import polars as pl
import pytest

from samewise.compare import levels, overlap
from samewise.compare.counts import count
from samewise.compare.evidence import Corpus
from samewise.compare.records import encode, lay_out
from samewise.fields.kinds import Kind


def compare(kinds, *rows):
    layout = lay_out(kinds)
    values = pl.DataFrame(rows, schema={str(at): pl.String for at in range(len(kinds))}, orient="row")
    records = encode(values, layout, np.zeros(len(rows), np.int32))
    return Corpus(kinds, records, count(records, layout)).compare(np.array([0, 1]), np.array([1, 0]))


@pytest.mark.parametrize(
    ("kind", "a", "b", "level"),
    [
        (Kind.GIVEN_NAME, "william", "bill", levels.VARIANT),
        (Kind.GIVEN_NAME, "william", "wliliam", levels.TYPO),
        (Kind.GIVEN_NAME, "william", "w", levels.VAGUE),
        (Kind.GIVEN_NAME, "william", "oscar", levels.DIFFERENT),
        (Kind.GIVEN_NAME, None, None, levels.MISSING),
        (Kind.GIVEN_NAME, "ann", None, levels.MISSING),
        (Kind.FAMILY_NAME, "meyer", "maier", levels.VARIANT),
        (Kind.FAMILY_NAME, "иванова", "иванов", levels.TYPO),
        (Kind.DATE, "19840503", "19840305", levels.VARIANT),
        (Kind.DATE, "19840503", "1984????", levels.VAGUE),
        (Kind.DATE, "19840503", "19571121", levels.DIFFERENT),
        (Kind.NATIONAL_ID, "318190049", "0049", levels.PART),
        (Kind.EMAIL, "ann@example.org", "bob@example.org", levels.DIFFERENT),
        (Kind.EMAIL, "ann.lee@example.org", "ann.lee@work.test", levels.VARIANT),
        (Kind.ADDRESS, "24 station rd", "26 station rd", levels.SIMILAR),
        (Kind.ADDRESS, "24 station rd", "24 statoin rd", levels.TYPO),
        (Kind.PRICE, "19.99", "20", levels.TYPO),
        (Kind.COORDINATES, "51.5 179.9999", "51.5 -179.9999", levels.TYPO),
        (Kind.COORDINATES, "51.5 -0.14", "48.8 2.35", levels.DIFFERENT),
        (Kind.COMPANY, "北京华清科技有限公司", "北京华清科技", levels.PART),
    ],
)
def test_values_agree_to_the_level_that_a_person_would_say_either_way_round(kind, a, b, level):
    assert compare([kind], [a], [b]).level[:, 0].tolist() == [level, level]


def test_swapped_names_are_compared_crosswise():
    evidence = compare([Kind.GIVEN_NAME, Kind.FAMILY_NAME], ["jose", "singleton"], ["singleton", "jose"])
    assert evidence.swapped.all()
    assert (evidence.level == levels.EXACT).all()


def test_a_model_number_is_found_in_another_field_and_another_spelling():
    kinds = [Kind.TITLE, Kind.CODE]
    same = compare(kinds, ["sony tv kdl-40v2500", None], ["sony tv", "kdl40v2500"]).wording
    other = compare(kinds, ["sony tv kdl-46w3000", None], ["sony tv", "kdl40v2500"]).wording
    assert same[0, 8 + overlap.BEST_CODE] == 1 > other[0, 8 + overlap.BEST_CODE]
    np.testing.assert_array_equal(same[0], same[1])


def test_a_huge_value_is_compared_by_its_beginning_but_is_not_called_the_same():
    long = "word " * 20_000
    assert compare([Kind.TEXT], [long + "a"], [long + "b"]).level[0, 0] == levels.TYPO
