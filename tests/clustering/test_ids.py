import numpy as np
import pytest

from samewise.clustering.ids import GONE, Ids, carry_over


class History:
    """Entities written as words, whose letters are the rows."""

    def __init__(self, text):
        self.letters, self.entity = self.read(text)
        self.ids = Ids.first(self.entity)

    def read(self, text):
        rows = sorted((letter, number) for number, word in enumerate(text.split()) for letter in word)
        return [letter for letter, _ in rows], np.array([number for _, number in rows])

    def then(self, text):
        letters, entity = self.read(text)
        moved = np.array([letters.index(each) if each in letters else GONE for each in self.letters])
        self.ids, changes = carry_over(self.ids, self.entity, moved, entity)
        self.letters, self.entity = letters, entity
        return changes.rows()

    def id_of(self, letter):
        return self.ids.of_entity[self.entity[self.letters.index(letter)]]

    def leads_to(self, retired):
        (anchor,) = self.ids.anchor[self.ids.retired == retired]
        return None if anchor == GONE else self.id_of(self.letters[anchor])


def test_unchanged_entities_keep_their_ids_whatever_their_new_numbers():
    history = History("ab c def")
    assert history.then("def x ab c") == [("new", 3, None, 1)]
    assert [history.id_of(letter) for letter in "acdx"] == [0, 1, 2, 3]


def test_the_larger_part_of_a_merge_keeps_its_id_and_the_other_id_still_resolves():
    history = History("ab cde")
    assert history.then("abcde") == [("merged", 0, 1, 2), ("changed", 1, None, 5)]
    assert history.leads_to(0) == 1


def test_the_larger_part_of_a_split_keeps_the_id():
    history = History("abcde")
    assert history.then("ab cde") == [("split", 1, 0, 2), ("changed", 0, None, 3)]
    assert history.id_of("c") == 0


def test_a_merge_that_is_undone_gives_the_old_id_back():
    history = History("ab cde")
    history.then("abcde")
    history.then("cde ab")
    assert (history.id_of("a"), history.id_of("c"), len(history.ids.retired)) == (0, 1, 0)


def test_a_retired_id_follows_its_rows_and_outlives_them():
    history = History("a bc defg")
    history.then("abc defg")
    history.then("bc adefg")
    assert history.leads_to(0) == 2
    history.then("bc defg")
    assert history.leads_to(0) == 2
    assert history.then("bc") == [("removed", 2, None, 4)]
    assert history.leads_to(0) is None


@pytest.mark.parametrize("seed", range(5))
def test_every_id_ever_given_is_either_one_entitys_or_retired(seed):
    random, history, given = np.random.default_rng(seed), History("a b c"), set()
    for _ in range(30):
        letters = "".join(random.choice(list("abcdefghijkl"), random.integers(1, 12), replace=False))
        history.then("".join(letter + " " * random.integers(2) for letter in letters))
        living, retired = history.ids.of_entity.tolist(), history.ids.retired.tolist()
        given |= set(living)
        assert sorted(living + retired) == sorted(given | {0, 1, 2})
