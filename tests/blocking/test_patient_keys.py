from itertools import combinations

import numpy as np
import polars as pl
import pytest

import samewise
from samewise.blocking.pairs import Scope, unpack
from samewise.blocking.patient_keys import by_patient_keys
from samewise.compare.counts import count
from samewise.compare.evidence import Corpus
from samewise.compare.records import encode, lay_out
from samewise.evaluation.synthetic.people import make_people
from samewise.fields.kinds import Kind

KINDS = [Kind.GIVEN_NAME, Kind.FAMILY_NAME, Kind.DATE, Kind.NATIONAL_ID]
ROBERT = ("robert", "smith", "19700102", "123450001")


def blocked(rows, budget=10_000, source=None, first_new=0, kinds=KINDS):
    link, source = source is not None, np.array(source or [0] * len(rows), np.int32)
    frame = pl.DataFrame(rows, schema=dict.fromkeys(map(str, range(len(kinds))), pl.String), orient="row")
    records = encode(frame, lay_out(kinds), source)
    corpus = Corpus(kinds, records, count(records, lay_out(kinds)))
    left, right = unpack(by_patient_keys(corpus, Scope(source, link, first_new), budget))
    return list(zip(left.tolist(), right.tolist(), strict=True))


@pytest.mark.parametrize(
    "other",
    [
        ("rupert", "smyth", None, None),
        ("rupert", "jones", "19700102", None),
        ("ann", "smyth", "19700102", None),
        ("ann", "jones", "19991231", "123450001"),
        ("bob", "smith", None, None),
    ],
)
def test_any_one_of_the_four_keys_makes_a_candidate(other):
    assert blocked([ROBERT, other]) == [(0, 1)]


@pytest.mark.parametrize(
    "rows",
    [
        [ROBERT, ("robert", "jones", "19700103", "123450002")],
        [ROBERT, ("ann", "jones", "19700102", None)],
        [("ann", None, None, None)] * 2,
        [("ann", None, "19701345", None)] * 2,
        [("иван", "петров", None, None), ("игорь", "павлов", None, None)],
    ],
)
def test_half_a_key_or_a_missing_value_makes_none(rows):
    assert blocked(rows) == []


def test_a_block_within_the_budget_gives_all_its_pairs():
    assert blocked([("ann", "lee", None, None)] * 30) == list(combinations(range(30), 2))


def test_a_huge_block_keeps_to_the_budget_and_keeps_the_pairs_that_share_a_date():
    days = np.arange("1950-01-01", 10_000, dtype="datetime64[D]").astype(str)
    rows = [("ann", "lee", day.replace("-", ""), None) for day in days[:5000]] * 2
    pairs = blocked(rows, budget=30_000)
    assert len(pairs) <= 30_000
    assert {(at, at + 5000) for at in range(5000)} <= set(pairs)


def test_only_pairs_in_scope_are_given():
    assert blocked([ROBERT] * 3, source=[0, 0, 1]) == [(0, 2), (1, 2)]
    assert blocked([ROBERT] * 3, first_new=2) == [(0, 2), (1, 2)]


def test_one_key_is_enough_and_none_is_refused():
    assert blocked([("1",), ("1",), ("2",)], kinds=[Kind.NATIONAL_ID]) == [(0, 1)]
    with pytest.raises(samewise.SamewiseError, match="needs a national id, or two of"):
        blocked([("cola",), ("cola",)], kinds=[Kind.TITLE])


def test_a_run_can_use_the_keys_by_name():
    people = make_people(400, seed=2)
    project = samewise.dedupe(people.records, id="id", blocking="patient-keys")
    assert project.evaluate(people.truth).pairwise.f1 > 0.95
