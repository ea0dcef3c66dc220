"""Find names in Chinese text, which has no spaces or capitals to mark them, allowing for homophones."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from operator import ne

import numpy as np
import rjieba
from anyascii import anyascii

from samewise.compiled import Hashes, Longs
from samewise.free_text.names.forms import Form, place_before
from samewise.free_text.names.index import NO_NAME, Found, NameIndex, meanings_of, penalised
from samewise.free_text.words import chinese_ordinariness, has_chinese

# Penalties in log-odds. Each tuple is for names of two, three and more characters.
ORDINARY = 4.5
WORD = (1.0, 1.0, 0.5)  # scales the line above: a long word of the dictionary is often the name itself
SHORT = (1.0, 0.5, 0.0)
INSIDE_A_WORD = (4.0, 2.5, 0.5)
ESTABLISHED = 2.0  # a bonus for an abbreviation that the dictionary knows, such as 工行
SAME_SOUND = (4.0, 3.0, 2.0)

SoundMatch = tuple[int, int, int]  # its start, its end and its sound
MIXER = np.uint64(0x9E3779B97F4A7C15)
FILTER_BITS = 25  # more lets fewer spans be followed in vain, and fits the cache less well
TEXTS_A_BATCH = 5000


class ChineseScan:
    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._sounds = HomophoneIndex(list(index.chinese.keys))
        self._cached_score = cache(self._score)

    def find(self, plain: Sequence[str]) -> Iterator[list[Found]]:
        """Yield the possible names in each folded text."""
        return map(self._in_text, plain, self._sounds.spans(plain))

    def _in_text(self, plain: str, spans: list[SoundMatch]) -> list[Found]:
        if not spans:
            return []
        edges = set(accumulate(map(len, rjieba.cut(plain, False)), initial=0))
        kept, covered = [], 0  # where the last likely name ends; a name inside it would be dropped
        for start, end, sound in spans:
            if covered < end:
                found = self._cached_score(plain[start:end], sound, start in edges and end in edges)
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

    def _score(self, written: str, sound: int, whole: bool) -> Found:
        """Score a span. `whole` says that it begins and ends on word boundaries."""
        held, allows = self._index.chinese, self._index.allows
        keys = self._sounds.keys_of(sound) if whole else [written]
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


class HomophoneIndex:
    """Finds the spans of text that sound like a key, since a pinyin keyboard confuses homophones.

    Spans are hashed and grown a character at a time, for as long as they may be the prefix of a key.
    """

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = keys
        self._first: dict[str, int] = {}  # the first character seen with each pronunciation
        self._sound_of = cache(self._first_alike)
        sizes = np.fromiter(map(len, keys), np.int64)
        self._powers = np.cumprod(np.full(sizes.max(initial=0), MIXER))
        self._prefix_filter = np.zeros(1 << FILTER_BITS, bool)
        letters, starts = self._sound_codes("".join(keys)), np.cumsum(sizes) - sizes
        hashes, longer = np.zeros(len(keys), np.uint64), np.arange(len(keys))
        for at, power in enumerate(self._powers):
            longer = longer[sizes[longer] > at]
            hashes[longer] += letters[starts[longer] + at] * power
            self._prefix_filter[_slots(hashes[longer])] = True
        self._order = np.argsort(hashes)
        self._hashes, firsts = np.unique(hashes[self._order], return_index=True)
        self._bounds = np.append(firsts, len(keys))

    def keys_of(self, sound: int) -> list[str]:
        return [self._keys[at] for at in self._order[self._bounds[sound] : self._bounds[sound + 1]]]

    def spans(self, texts: Sequence[str]) -> Iterator[list[SoundMatch]]:
        """Yield each text's matches, from left to right and the longest first."""
        for first in range(0, len(texts), TEXTS_A_BATCH):
            batch = texts[first : first + TEXTS_A_BATCH]
            offsets = np.cumsum([0, *(len(text) + 1 for text in batch)])
            start, size, sound = self._matches(self._sound_codes("\n".join([*batch, ""])))
            bounds = np.searchsorted(start, offsets)
            start = start - np.repeat(offsets[:-1], np.diff(bounds))
            found = list(zip(start.tolist(), (start + size).tolist(), sound.tolist(), strict=True))
            yield from (found[one:other] for one, other in pairwise(bounds.tolist()))

    def _matches(self, letters: Hashes) -> Longs:
        """Return three rows: the starts, sizes and sounds of the matches."""
        found = [np.empty((3, 0), np.int64)]
        starts, hashes = np.arange(len(letters)), np.zeros(len(letters), np.uint64)
        for at, power in enumerate(self._powers):
            hashes += letters.take(starts + at, mode="clip") * power
            opens = self._prefix_filter[_slots(hashes)]
            starts, hashes = starts[opens], hashes[opens]
            if at:
                sound = np.searchsorted(self._hashes[:-1], hashes)
                is_key = self._hashes[sound] == hashes
                found.append(np.stack([starts, np.full(len(starts), at + 1), sound])[:, is_key])
        matches = np.concatenate(found, axis=1)
        return matches[:, np.lexsort((-matches[1], matches[0]))]

    def _sound_codes(self, text: str) -> Hashes:
        codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        table = np.bincount(codes).astype(np.uint64)
        table[table > 0] = list(map(self._sound_of, np.flatnonzero(table).tolist()))
        return table[codes]

    def _first_alike(self, code: int) -> int:
        """Return one number for all characters of a sound. It is never 0, which would not change a hash."""
        return 1 + (self._first.setdefault(anyascii(chr(code)), code) if has_chinese(chr(code)) else code)


def _slots(hashes: Hashes) -> Hashes:
    return hashes >> np.uint64(64 - FILTER_BITS)
