"""Pairs are counted and drawn without being listed."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from samewise.evaluation.audit.snapshot import Layout, draw


def every_pair(blocks, layout):
    if not len(blocks.start):
        return []
    return sorted(
        tuple(sorted(p)) for p in draw(blocks, layout.rows, 10**6, np.random.default_rng(0)).tolist()
    )


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_each_merged_pair_lies_on_exactly_the_last_level_that_merges_it(link, seed):
    random = np.random.default_rng(seed)
    ladder = [random.integers(0, 5, 40)]
    for _ in range(2):
        ladder.append(ladder[-1] * 2 + (random.random(40) < 0.3))
    side = np.sort(random.integers(0, 2, 40)) if link else None
    layout = Layout(ladder, random.choice([0.5, 0.9, 1], 40), side)
    pairs = [(a, b) for a, b in combinations(range(40), 2) if not link or side[a] != side[b]]
    for level in range(3):
        wanted = [(a, b) for a, b in pairs if sum(each[a] == each[b] for each in ladder) == level + 1]
        assert every_pair(layout.merged(level), layout) == wanted


def test_near_pairs_of_a_link_go_from_the_left_rows_of_one_entity_to_the_right_rows_of_another():
    layout = Layout([np.array([0, 0, 1, 0, 1, 1])], np.ones(6), np.array([0, 0, 0, 1, 1, 1]))
    near = layout.between(np.array([1, 0]), np.array([0, 1]), np.array([0.1, 2.0]))
    assert every_pair(near, layout) == [(0, 4), (0, 5), (1, 4), (1, 5), (2, 3)]


def test_an_entity_of_billions_of_pairs_is_sampled_evenly():
    layout = Layout([np.zeros(100_000, np.int32)], np.ones(100_000), None)
    blocks = layout.merged(0)
    assert blocks.sizes.sum() == 100_000 * 99_999 // 2
    pairs = draw(blocks, layout.rows, 8000, np.random.default_rng(0))
    halves = Counter(map(tuple, (pairs >= 50_000).tolist()))
    assert len(halves) == 4
    assert all(1850 < count < 2150 for count in halves.values())
