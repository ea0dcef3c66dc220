import numpy as np
import polars as pl
import pytest

from benchmarks.papers.pairs import compare
from samewise.evaluation.synthetic.people import make_people


@pytest.fixture(scope="session")
def people():
    """Every pair of 40 generated rows, and which of them match."""
    made = make_people(40, duplicate_rate=0.4, seed=1, noise=0.5)
    table = made.records.select("first_name", "last_name", "date_of_birth", "gender", "address")
    entity = made.truth["entity"].cast(pl.Int64).to_numpy()
    left, right = np.triu_indices(table.height, 1)
    pairs = compare({"people": table}, link=False, scored=False).pairs(left, right)
    return pairs, entity[left] == entity[right]
