import random
from itertools import combinations

import polars as pl
import pytest

from samewise import SamewiseError
from samewise.evaluation.scores import evaluate, read_truth
from tests.runs import make_run, numbered


def score(run, **truth):
    return evaluate(run, read_truth(pl.DataFrame(truth), run))


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_counting_gives_what_listing_every_pair_would(seed, link):
    rng = random.Random(seed)
    true, found, record = ([rng.randrange(n) for _ in range(40)] for n in (6, 6, 25))
    candidates = [(rng.randrange(25), rng.randrange(25)) for _ in range(120)]
    run = make_run(
        {"a": numbered(20), "b": numbered(20)}, found, link=link, candidates=candidates, record=record
    )
    result = score(run, source=run.records["source"], id=run.records["id"], entity=true)

    pairs = [(a, b) for a, b in combinations(range(40), 2) if not link or a < 20 <= b]
    true_pairs, found_pairs = ({(a, b) for a, b in pairs if of[a] == of[b]} for of in (true, found))
    compared = {frozenset(pair) for pair in candidates} | {frozenset([n]) for n in record}
    assert result.pairwise.precision == len(true_pairs & found_pairs) / len(found_pairs)
    assert result.pairwise.recall == len(true_pairs & found_pairs) / len(true_pairs)
    assert result.blocking.lost_pairs == sum({record[a], record[b]} not in compared for a, b in true_pairs)


def test_bcubed_averages_over_rows():
    result = score(make_run({"a": numbered(4)}, [0, 0, 0, 1]), id=[0, 1, 2, 3], entity=["x", "x", "y", "y"])
    assert (result.bcubed.precision, result.bcubed.recall) == pytest.approx((2 / 3, 3 / 4))


def test_a_link_is_scored_on_the_listed_left_right_pairs_only():
    run = make_run({"a": numbered(3), "b": numbered(2)}, [0, 0, 1, 0, 2], link=True, candidates=[(3, 0)])
    result = score(run, left_id=[0, 0, 2, 2], right_id=[0, 0, 0, 1])
    pairwise = result.pairwise
    assert (pairwise.true_pairs, pairwise.found_pairs, pairwise.correct_pairs) == (3, 2, 1)
    assert result.blocking.lost_pairs == 2


def test_pairs_within_one_table_imply_their_entities():
    assert score(make_run({"a": numbered(4)}, [0, 0, 0, 1]), left_id=[0, 1], right_id=[1, 2]).pairwise.f1 == 1


def test_a_huge_entity_is_counted_not_listed():
    rows = 100_000
    result = score(make_run({"a": numbered(rows)}, [0] * rows), id=range(rows), entity=[1] * rows)
    assert result.pairwise.correct_pairs == rows * (rows - 1) // 2


def test_rows_that_the_truth_leaves_out_are_not_scored_and_blank_entities_are_alone():
    result = score(make_run({"a": numbered(4)}, [0, 1, 2, 2]), id=["a:0", "1", "2"], entity=[None, None, "x"])
    assert (result.pairwise.f1, result.rows_without_truth) == (1, 1)


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        ({"id": ["9"], "entity": [1]}, "'9' is not in the project"),
        ({"id": ["0"], "entity": [1]}, "in several sources"),
        ({"id": ["a:0", "a:0"], "entity": [1, 2]}, "two entities"),
        ({"left_id": ["0"], "right_id": ["9"]}, "'9' is not in b"),
        ({"left_id": ["0"], "right_id": ["0"], "label": [0]}, "labels some pairs as distinct"),
        ({"a": [1], "b": [1]}, "needs the columns"),
    ],
)
def test_a_truth_that_does_not_fit_is_refused(truth, cause):
    with pytest.raises(SamewiseError, match=cause):
        score(make_run({"a": numbered(2), "b": numbered(2)}, [0, 1, 2, 3], link=True), **truth)
