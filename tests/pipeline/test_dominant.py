import numpy as np
import polars as pl
import pytest

from samewise.clustering.identical import copies_of
from samewise.compare.records import encode, lay_out
from samewise.fields.kinds import Kind
from samewise.pipeline.dominant import COUNTED, set_surplus_aside
from samewise.pipeline.scoring import corpus_of


@pytest.mark.parametrize(("varying", "few"), [(Kind.CODE, COUNTED), (Kind.ADDRESS, 100)])
def test_the_orders_of_one_shop_count_as_few_but_the_branches_of_a_chain_do_not(varying, few):
    rows = pl.DataFrame({"name": "corner coffee", "phone": "6175550100", "other": list(map(str, range(100)))})
    kinds = [Kind.COMPANY, Kind.PHONE, varying]
    corpus = corpus_of(kinds, encode(rows, lay_out(kinds), np.zeros(100, np.int32)))
    counted, everyone, _ = set_surplus_aside(corpus, copies_of(np.arange(100), np.zeros(100, np.uint64)))
    assert counted.records.size == few
    assert everyone.frequencies.tolist() == [[few, few, 1]] * 100
