from itertools import pairwise, product

import numpy as np
import pytest

from samewise.explain.descriptions.description import best_paths


@pytest.mark.parametrize("seed", range(40))
def test_the_best_paths_are_those_of_brute_force(seed):
    random = np.random.default_rng(seed)
    steps, top, change = random.integers(1, 6), int(random.integers(1, 21)), random.choice([-0.5, 0.5])
    states = random.integers(1, 5, steps)
    scores = np.where(np.arange(4) < states[:, None], random.integers(0, 8, (steps, 4)) / 8, -np.inf)
    columns = random.integers(1, 8, (steps, 4, 2)).astype(np.uint64)

    def total(path):
        used = [int(columns[step, at, 0]) << 64 | int(columns[step, at, 1]) for step, at in enumerate(path)]
        distances = (1 - (a & b).bit_count() / (a | b).bit_count() for a, b in pairwise(used))
        return scores[np.arange(steps), list(path)].sum() + change * sum(distances)

    paths, totals = best_paths(scores, columns, change, top)
    assert totals == pytest.approx(sorted(map(total, product(*map(range, states))), reverse=True)[:top])
    assert totals == pytest.approx([total(path) for path in paths])
    assert len(set(map(tuple, paths))) == len(paths)
