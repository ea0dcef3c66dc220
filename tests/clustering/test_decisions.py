from itertools import product

import numpy as np

from samewise.clustering.decisions import APART, OPEN, SAME, decide, in_words, settle
from samewise.clustering.policy import Thresholds


def test_in_every_collision_the_earliest_of_rules_and_answers_wins():
    for forbidden, answer, blocked, demanded, identical in product(
        (0, 1), (APART, OPEN, SAME), *[(0, 1)] * 3
    ):
        in_order = [
            (forbidden, APART),
            (answer, answer),
            (blocked, OPEN),
            (demanded, SAME),
            (identical, SAME),
        ]
        expected = next((outcome for applies, outcome in in_order if applies), OPEN)
        facts = {"forbidden": forbidden, "blocked": blocked, "demanded": demanded, "identical": identical}
        assert settle(np.array([answer]), **{name: bool(fact) for name, fact in facts.items()}) == expected


def test_the_thresholds_decide_only_what_is_open_and_a_doubted_pair_is_no_match():
    def decided(**facts):
        return in_words(decide(np.array([0.09, 0.1, 0.9], np.float32), Thresholds(), **facts)).to_list()

    assert decided() == ["distinct", "review", "match"]
    assert decided(doubted=True) == ["distinct", "review", "review"]
    assert decided(settled=SAME, doubted=True) == ["match"] * 3
    assert decided(settled=APART) == ["distinct"] * 3
