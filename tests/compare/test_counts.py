from collections import Counter

import numpy as np
import polars as pl
import pytest

from samewise.compare.counts import BUCKETS_FROM, count, frequencies_of
from samewise.compare.records import encode, lay_out
from samewise.fields.kinds import Kind

LAYOUT = lay_out([Kind.CODE, Kind.CODE])


def records_of(values):
    frame = pl.DataFrame({"code": values, "empty": None}, dict.fromkeys(("code", "empty"), pl.String))
    return encode(frame, LAYOUT, np.zeros(len(values), np.int32))


@pytest.mark.parametrize("rows", [1, 100, 2 * BUCKETS_FROM])
def test_each_value_is_given_the_number_of_counted_records_that_hold_it(rows):
    random = np.random.default_rng(0)
    known = [f"v{value}" for value in random.zipf(1.3, 9000)]
    sought = [f"v{value}" if value % 7 else None for value in random.zipf(1.3, rows)]
    holders = Counter(known)
    found = frequencies_of(records_of(sought), count(records_of(known), LAYOUT))
    assert found.tolist() == [[holders[value], 0] for value in sought]
