from functools import partial
from itertools import combinations

import numpy as np
import pytest

from samewise.blocking.pairs import unpack
from samewise.clustering.linkage import (
    DECLARED_FREE,
    INFERRED_FREE,
    YES,
    Links,
    average_linkage,
    sampled_joins,
    unscored_between,
    within_reach,
)


def links_of(scores, said=()):
    left, right = np.array(list(scores), np.int32).T.copy()
    verdicts = np.array([dict(said).get(pair, 0) for pair in scores], np.int8)
    return Links(left, right, np.array(list(scores.values()), np.float32), verdicts)


def groups(scores, source=None, link=False, freedom=(0, 0), said=(), never=None):
    source = np.array(source or [0] * (max(map(max, scores)) + 1), np.int32)
    marks = np.array([never] if never else [], np.uint64).reshape(-1, len(source)).T
    root = average_linkage(
        links_of(scores, said), source, link, np.array(freedom, np.uint8), marks
    ).root.tolist()
    return [root.index(one) for one in root]


def clique(members):
    return dict.fromkeys(combinations(members, 2), 0.99)


def test_one_bridge_does_not_chain_two_entities():
    assert groups(clique(range(4)) | clique(range(4, 8)) | {(3, 4): 0.95}) == [0] * 4 + [4] * 4


def test_a_chain_of_look_alikes_does_not_become_one_entity():
    assert max(np.bincount(groups({(at, at + 1): 0.9 for at in range(50)}))) <= 2


def test_many_close_neighbours_do_not_stand_for_the_pairs_that_were_never_scored():
    # The search finds the closest pairs, so the scored ones are no fair sample of two large groups.
    bridges = {(at, 40 + (at + step) % 40): 0.8 for at in range(40) for step in range(10)}
    assert groups(clique(range(40)) | clique(range(40, 80)) | bridges) == [0] * 40 + [40] * 40


def test_the_pairs_missing_between_two_groups_are_asked_for():
    links, source = links_of(clique(range(3)) | clique(range(3, 5)) | {(2, 3): 0.9}), np.zeros(5, np.int32)
    root = average_linkage(links, source, False, np.zeros(1, np.uint8), np.empty((5, 0), np.uint64)).root
    assert list(map(len, unscored_between(links, root, source, False, room=4))) == [0, 1]
    missing, to_sample = unscored_between(links, root, source, False, room=5)
    assert not len(to_sample)
    assert set(zip(*unpack(missing), strict=True)) == {(0, 3), (0, 4), (1, 3), (1, 4), (2, 4)}


def test_a_duplicate_free_source_gives_an_entity_its_best_record_only():
    scores, source = {(0, 1): 0.8, (0, 2): 0.9}, [0, 1, 1]
    assert groups(scores, source, link=True) == [0, 0, 0]
    assert groups(scores, source, link=True, freedom=(0, INFERRED_FREE)) == [0, 1, 0]


def test_certainty_overrides_the_inference_but_not_the_user():
    scores, source = {(0, 1): 0.999, (0, 2): 0.9999}, [0, 1, 1]
    assert groups(scores, source, link=True, freedom=(0, INFERRED_FREE)) == [0, 0, 0]
    assert groups(scores, source, link=True, freedom=(0, DECLARED_FREE)) == [0, 1, 0]


def test_no_entity_gets_two_marks_of_a_rule_even_by_a_yes():
    assert groups({(0, 1): 0.99, (1, 2): 0.98, (0, 2): 0.9}, never=[7, 0, 8]) == [0, 0, 2]
    assert groups({(0, 1): 1}, said={(0, 1): YES}, never=[7, 8]) == [0, 1]


def test_only_what_likely_links_lead_to_is_within_reach():
    links = links_of({(0, 1): 0.9, (1, 2): 0.6, (0, 2): 0.1, (2, 3): 0.4, (3, 4): 0.9})
    assert [part.tolist() for part in within_reach(links, 5, np.array([2]))] == [[0, 1, 2], [0, 1, 2]]


def test_a_yes_joins_whole_entities_and_a_no_parts_them():
    assert groups(clique(range(3)) | clique(range(3, 6)) | {(2, 3): 1}, said={(2, 3): YES}) == [0] * 6
    parted = groups(clique(range(5)) | {(0, 4): 0}, said={(0, 4): -1})
    assert parted[0] != parted[4]


@pytest.mark.parametrize("link", [False, True])
def test_samples_join_long_chains_of_one_entity_but_cross_no_bridge_and_no_rule(link):
    entity, source = np.arange(3000) // 1000, np.arange(3000, dtype=np.int32) % 2 * link
    links, drawn = links_of({(at, at + 1): 0.9 for at in range(2999)}), []
    never = np.zeros((3000, 1), np.uint64)
    never[[2100, 2900], 0] = 1, 2

    def score(left, right):
        assert not link or (source[left] != source[right]).all()
        drawn.append(len(left))
        return np.where(entity[left] == entity[right], 0.9, 0.01).astype(np.float32)

    samples = partial(sampled_joins, links, source, link, score)
    root = average_linkage(links, source, link, np.zeros(2, np.uint8), never, samples).root
    # The two ends of a bridge are each other's equal in score, so one may stray.
    assert [len(set(root[at + 2 : at + 998])) for at in (0, 1000, 2000)] == [1, 1, 2]
    assert len(set(root[[500, 1500, 2100, 2900]])) == 4
    assert sum(drawn) < 8 * len(root)
