import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from samewise.clustering.constraints import Constraints

things = st.integers(0, 9)


def test_answers_imply_others():
    constraints = Constraints([(0, 1, True), (1, 2, True), (2, 3, False), (3, 4, True), (5, 6, None)])
    yes, no = constraints.implies(np.array([0, 0, 5]), np.array([2, 4, 6]))
    assert (yes.tolist(), no.tolist()) == ([True, False, False], [False, True, False])


def test_a_contradiction_names_the_no_and_the_chain_against_it():
    constraints = Constraints([(0, 1, True), (7, 8, True), (0, 3, False), (1, 2, True), (2, 3, True)])
    [(no, *chain)] = constraints.contradictions
    assert (no, sorted(chain)) == (2, [0, 3, 4])
    assert len(constraints.yes) == 3


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(things, things, st.booleans()), max_size=14),
    st.lists(things, min_size=10, max_size=10),
)
def test_any_entities_can_be_made_to_obey(answers, entity):
    constraints = Constraints(answers)
    entity = constraints.enforce(np.array(entity, np.int32))
    set_aside = {place for _, *chain in constraints.contradictions for place in chain}
    for place, (a, b, same) in enumerate(answers):
        assert a == b or place in set_aside or (entity[a] == entity[b]) == same
