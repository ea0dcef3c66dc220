import numpy as np

from samewise.blocking.keys import DISAGREEMENT, PAIRS_AT_ONCE, Keys, prefilter_scores
from samewise.blocking.pairs import pack

KEYS = Keys(np.arange(3, dtype=np.int32), np.empty((0, 3), np.int32), window=12, echo=0, national_id=1)


def test_a_pairs_prefilter_score_does_not_depend_on_the_pairs_beside_it():
    random = np.random.default_rng(0)
    noise = np.bitwise_and.reduce(random.integers(2**64, size=(3, 50, 3), dtype=np.uint64))
    signatures = random.integers(2**64, size=3, dtype=np.uint64) ^ noise
    pairs = pack(*random.integers(50, size=(2, 3 * PAIRS_AT_ONCE + 5)))
    together = prefilter_scores(KEYS, signatures, pairs)
    alone = [prefilter_scores(KEYS, signatures, pairs[at : at + 1])[0] for at in range(len(pairs))]
    assert together.tolist() == alone
    assert len(set(alone)) > 100


def test_a_missing_value_weighs_nothing_and_a_different_one_counts_against_a_pair():
    signatures = np.array([[0, 0, 0b0011], [5, 5, 0], [0, 0, 0b1100]], np.uint64)
    assert prefilter_scores(KEYS, signatures, np.array([1, 2])).tolist() == [0, -DISAGREEMENT]
