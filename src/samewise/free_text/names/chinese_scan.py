"""Find names in Chinese text, which has no spaces or capitals to mark them, allowing for homophones."""

from functools import cache
from itertools import accumulate
from operator import add, ne

import rjieba
from anyascii import anyascii

from samewise.free_text.names.forms import Form, place_before
from samewise.free_text.names.index import NO_NAME, Found, NameIndex, meanings_of, penalised
from samewise.free_text.words import chinese_ordinariness, has_chinese

# Penalties in log-odds. Each tuple is for names of two, three and more characters.
ORDINARY = 4.5
WORD = (1.0, 1.0, 0.5)  # scales the line above: a long word of the dictionary is often the name itself
SHORT = (1.0, 0.5, 0.0)
INSIDE_A_WORD = (4.0, 2.5, 0.5)
SAME_SOUND = (4.0, 3.0, 2.0)
ESTABLISHED = 2.0  # a bonus for a word that jieba tags "j", an abbreviation such as 工行


class Homophones(dict[int, int]):
    """A table for `str.translate` that makes characters of one sound equal, as a pinyin keyboard does."""

    def __init__(self) -> None:
        self._first: dict[str, int] = {}  # the first character seen with each sound

    def __missing__(self, code: int) -> int:
        self[code] = self._first.setdefault(anyascii(chr(code)), code) if has_chinese(chr(code)) else code
        return self[code]


class ChineseScan:
    def __init__(self, index: NameIndex) -> None:
        self._index, self._homophones = index, Homophones()
        self._keys: dict[str, tuple[str, ...]] = {}  # by their sound
        self._longest: dict[str, int] = {}  # the length of the longest key that opens with two sounds
        for key in sorted(index.chinese.keys, key=len):
            sound = key.translate(self._homophones)
            self._keys[sound] = *self._keys.get(sound, ()), key
            self._longest[sound[:2]] = len(key)
        self._cached_score = cache(self._score)

    def find(self, plain: str) -> list[Found]:
        """Return the possible names in a folded text."""
        sounds = plain.translate(self._homophones)
        spans = [
            (start, end)
            for start, opening in enumerate(map(add, sounds, sounds[1:]))
            if opening in self._longest
            for end in range(min(start + self._longest[opening], len(sounds)), start + 1, -1)
            if sounds[start:end] in self._keys
        ]
        edges = set(accumulate(map(len, rjieba.cut(plain, False)), initial=0))
        kept, covered = [], 0  # where the last likely name ends; a name inside it would be dropped
        for start, end in spans:
            if covered < end:
                found = self._cached_score(plain[start:end], start in edges and end in edges)
                if found.meanings and self._index.towns:
                    found = self._unless_elsewhere(found, place_before(plain, start))
                if found.meanings:
                    kept.append(Found(start, end, *found[2:]))
                    covered = end if found.is_likely else covered
        return kept

    def _unless_elsewhere(self, found: Found, place: str) -> Found:
        towns = self._index.towns
        here = [m for m in found.meanings if m.form is Form.NAME or towns.get(m.entry, place) == place]
        return found._replace(meanings=here) if place else found

    def _score(self, written: str, whole: bool) -> Found:
        """Score a span. `whole` says that it begins and ends on word boundaries."""
        held, allows = self._index.chinese, self._index.allows
        keys = self._keys[written.translate(self._homophones)] if whole else (written,)
        alike = [(key, entry, form) for key in keys for entry, form in held.of(key) if allows(key, form)]
        holders = [(entry, form) for key, entry, form in alike if key == written]
        size, misspelt = min(len(written), 4) - 2, not holders
        if misspelt and whole:
            holders = _meant_by(written, alike)
        if not holders:
            return NO_NAME

        is_established = whole and not misspelt and rjieba.tag(written) == [(written, "j")]
        ordinariness = chinese_ordinariness(written) * WORD[size]
        penalty = ORDINARY * ordinariness + SHORT[size] + misspelt * SAME_SOUND[size]
        penalty -= ESTABLISHED * is_established
        penalty += 0 if whole else INSIDE_A_WORD[size]
        return Found(0, len(written), penalised(meanings_of(holders), penalty), ordinariness, misspelt)


def _meant_by(written: str, alike: list[tuple[str, int, Form]]) -> list[tuple[int, Form]]:
    """Return the entries that a misspelling may mean. A short name may have only one wrong character."""
    return [
        (entry, form)
        for key, entry, form in alike
        if form in (Form.NAME, Form.OPENING) and (len(key) > 3 or sum(map(ne, key, written)) == 1)
    ]
