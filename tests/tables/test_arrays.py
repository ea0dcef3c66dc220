import numpy as np

from samewise.tables.arrays import appended, is_start_of, taken

LARGE = np.arange(60_000).reshape(-1, 2)


def test_a_large_array_is_copied_once_and_then_grows_in_place():
    once = appended(LARGE, [[1, 2]])
    twice = appended(once, [[3, 4]])
    assert (np.shares_memory(LARGE, once), np.shares_memory(once, twice)) == (False, True)
    assert [is_start_of(each, twice) for each in (LARGE, once, once[::-1], LARGE + 1)] == [
        True,
        True,
        False,
        False,
    ]
    np.testing.assert_array_equal(twice, np.vstack((LARGE, [[1, 2], [3, 4]])))


def test_appending_twice_to_one_array_gives_two_that_differ():
    start = appended(LARGE, [[1, 2]])
    one, other = appended(start, [[3, 4]]), appended(start, [[5, 6]])
    assert [each[-1].tolist() for each in (start, one, other)] == [[1, 2], [3, 4], [5, 6]]


def test_a_reordered_view_of_a_grown_array_keeps_its_order():
    backwards = appended(LARGE, [[1, 2]])[::-1]
    np.testing.assert_array_equal(appended(backwards, [[3, 4]])[:-1], backwards)


def test_taken_rows_have_room_to_grow_in_place():
    rows = np.arange(len(LARGE))[::-2]
    some = taken(LARGE, rows)
    more = appended(some, [[1, 2]])
    np.testing.assert_array_equal(more, np.vstack((LARGE[rows], [[1, 2]])))
    assert np.shares_memory(some, more)
    assert not is_start_of(LARGE, more)
