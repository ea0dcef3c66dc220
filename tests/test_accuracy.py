"""A quick alarm on real data. The floors are well under the benchmarks, so only a fault should reach them."""

from pathlib import Path

import pytest

import samewise

DATA = Path(__file__).parents[2] / "shared" / "data"
LEAST_F1 = {
    "febrl3": 0.99,
    "fake_1000": 0.95,
    "cora": 0.8,
    "fodors_zagats": 0.95,
    "dblp_acm": 0.97,
    "abt_buy": 0.88,
}


@pytest.mark.slow
@pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not in ../shared/data")
@pytest.mark.parametrize("name", LEAST_F1)
def test_a_run_with_no_settings_and_no_answers_is_accurate(name):
    tables = DATA / name
    if (tables / "records.csv").exists():
        project = samewise.dedupe(tables / "records.csv", id="id")
    else:
        project = samewise.link(tables / "left.csv", tables / "right.csv", id="id")
    assert project.evaluate(tables / "truth.csv").pairwise.f1 >= LEAST_F1[name]
