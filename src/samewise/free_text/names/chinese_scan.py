"""Finding names in Chinese text, which has no spaces or capitals to mark them."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from operator import ne

import rjieba

from samewise.free_text.names.chinese import place_before
from samewise.free_text.names.forms import NOTHING, Form, Found, doubted, meanings_of
from samewise.free_text.names.index import NameIndex
from samewise.free_text.names.spelling import Sounds, Stretch
from samewise.free_text.words import chinese_ordinariness

# What each costs, in log-odds. The tuples are for names of two, three and more characters.
ORDINARY = 4.5
WORD = (1.0, 1.0, 0.5)  # scales the line above: a long word of the dictionary is often the name itself
SHORT = (1.0, 0.5, 0.0)
INSIDE_A_WORD = (4.0, 2.5, 0.5)
SAME_SOUND = (4.0, 3.0, 2.0)


class ChineseScan:
    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._sounds = Sounds(index.chinese.keys)
        self._judge = cache(self._judged)

    def find(self, plain: Sequence[str]) -> Iterator[list[Found]]:
        """For each folded text."""
        return map(self._in_text, plain, self._sounds.stretches(plain))

    def _in_text(self, plain: str, stretches: list[Stretch]) -> list[Found]:
        if not stretches:
            return []
        edges = set(accumulate(map(len, rjieba.cut(plain, False)), initial=0))
        kept, covered = [], 0  # by a likely name, inside which no other would stay
        for start, end, sound in stretches:
            if covered < end:
                found = self._judge(plain[start:end], sound, start in edges and end in edges)
                if found.meanings and self._index.homes:
                    found = self._unless_elsewhere(found, place_before(plain, start))
                if found.meanings:
                    kept.append(Found(start, end, *found[2:]))
                    covered = end if found.is_likely else covered
        return kept

    def _unless_elsewhere(self, found: Found, place: str) -> Found:
        homes = self._index.homes
        here = [m for m in found.meanings if m.form is Form.NAME or homes.get(m.entry, place) == place]
        return found._replace(meanings=here) if place else found

    def _judged(self, written: str, sound: int, whole: bool) -> Found:
        held, allows = self._index.chinese, self._index.allows
        places = [at for at in self._sounds.keys_of(sound) if whole or held.keys[at] == written]
        alike = [(key, entry, form) for key, entry, form in held.at(places) if allows(key, form)]
        holders = [(entry, form) for key, entry, form in alike if key == written]
        size, misspelt = min(len(written), 4) - 2, not holders
        if misspelt and whole:
            holders = _meant_by(written, alike)
        if not holders:
            return NOTHING
        ordinariness = chinese_ordinariness(written) * WORD[size]
        doubt = ORDINARY * ordinariness + SHORT[size] + misspelt * SAME_SOUND[size]
        doubt += 0 if whole else INSIDE_A_WORD[size]
        return Found(0, len(written), doubted(meanings_of(holders), doubt), ordinariness, misspelt)


def _meant_by(written: str, alike: list[tuple[str, int, Form]]) -> list[tuple[int, Form]]:
    """A short name may have one wrong character, and a long one any number."""
    return [
        (entry, form)
        for key, entry, form in alike
        if form in (Form.NAME, Form.OPENING) and (len(key) > 3 or sum(map(ne, key, written)) == 1)
    ]
