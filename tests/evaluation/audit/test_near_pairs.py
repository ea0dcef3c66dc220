"""The search that does not depend on the model."""

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from samewise.evaluation.audit import near_pairs
from samewise.evaluation.synthetic.people import make_people
from tests.runs import make_run

NAMES = make_people(60, seed=1).records["last_name"].to_list()


@pytest.mark.parametrize("link", [False, True])
def test_the_neighbours_are_those_of_a_full_comparison(link, monkeypatch):
    monkeypatch.setattr(near_pairs, "MOST_NEIGHBOURS", 4)
    ids, entity = [str(n) for n in range(30)], np.arange(60) % 45
    tables = {"a": {"id": ids, "name": NAMES[:30]}, "b": {"id": ids, "name": NAMES[30:]}}
    run = make_run(tables, entity, link=link)
    vectors = normalize(near_pairs._tf_idf(run).toarray())
    allowed = (entity[:, None] != entity) & ((run.source_of_row[:, None] != run.source_of_row) | (not link))
    full = vectors @ vectors.T * allowed
    neighbours, cosines = near_pairs.text_neighbours(run)
    assert cosines == pytest.approx(-np.sort(-full)[:, :4], abs=1e-5)
    assert cosines == pytest.approx(np.take_along_axis(full, neighbours, 1) * (cosines > 0), abs=1e-5)


@pytest.mark.parametrize("names", [["Zoë Ångström", "ZOE ANGSTROM", "Kim"], ["王小明", "王小明 ", None]])
def test_case_accents_and_scripts_do_not_hide_a_neighbour(names):
    neighbours, cosines = near_pairs.text_neighbours(
        make_run({"a": {"id": list("xyz"), "name": names}}, range(3))
    )
    assert neighbours[:2, 0].tolist() == [1, 0]
    assert cosines[:, 0] == pytest.approx([1, 1, 0])


def test_rows_with_no_words_have_no_neighbours():
    _, cosines = near_pairs.text_neighbours(make_run({"a": {"id": ["x", "y"], "name": ["?", "!"]}}, range(2)))
    assert not cosines.any()
