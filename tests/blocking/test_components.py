import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from samewise.blocking.pairs import components


@pytest.mark.parametrize("edges", [0, 100, 300, 2000])
def test_components_agree_with_scipy(edges):
    left, right = np.random.default_rng(edges).integers(0, 500, (2, edges), np.int32)
    theirs = connected_components(coo_array((np.ones(edges), (left, right)), (500, 500)), directed=False)[1]
    assert components(500, left, right).tolist() == np.unique(theirs, return_index=True)[1][theirs].tolist()
