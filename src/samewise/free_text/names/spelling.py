"""Mending misspelt words, with the index and the edit distance that tables use."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from anyascii import anyascii

from samewise.blocking.pairs import unpack
from samewise.blocking.terms import Terms, invert, nearest
from samewise.compare.levels import edits
from samewise.compare.tokens import SLOTS
from samewise.compiled import Hashes, Ints, Longs, kernel
from samewise.free_text.words import has_chinese

SHORTEST, LONGEST = 4, 30  # shorter words are one slip from too many others
TWO_SLIPS_FROM = 9  # letters
NEIGHBOURS, VISITS = 8, 3000  # more finds few more slips, and is slower


def corrections(unknown: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each unknown word, the nearest known one with the same first letter, if it is near enough."""
    right = sorted(word for word in known if SHORTEST <= len(word) <= LONGEST and word.isalpha())
    wrong = sorted(word for word in unknown if SHORTEST < len(word) <= LONGEST and word.isalpha())
    if not right or not wrong:
        return {}
    words = right + wrong
    letters = np.array(words, f"U{LONGEST + 1}").view(np.int32).reshape(len(words), -1)
    sizes = np.count_nonzero(letters, axis=1).astype(np.int32)
    terms, rows = _pairs_of_letters(letters, sizes), np.arange(len(words), dtype=np.int32)
    index = invert(terms, rows[: len(right)])
    meant, typed = unpack(nearest(terms, index, rows[len(right) :], NEIGHBOURS, VISITS))
    slips = np.empty(len(meant), np.int32)
    _count_slips(letters, sizes, meant, typed, np.empty(3 * (LONGEST + 2), np.int32), slips)
    near = (slips <= 1 + (sizes[typed] >= TWO_SLIPS_FROM)) & (letters[meant, 0] == letters[typed, 0])
    worst_first = np.flatnonzero(near)[np.lexsort((meant[near], -slips[near]))]
    return {words[typed[pair]]: words[meant[pair]] for pair in worst_first}


def _pairs_of_letters(letters: Ints, sizes: Ints) -> Terms:
    """Each pair goes with the word's first letter, which keeps the index's lists short."""
    row, at = np.nonzero(letters)
    item = ((letters[row, 0] * np.int64(131) + letters[row, at]) * 131 + letters[row, at + 1]) % SLOTS
    start = np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))
    return Terms(start, item.astype(np.int32), (sizes[row] ** -0.5).astype(np.float32))


@kernel
def _count_slips(letters: Ints, sizes: Ints, meant: Ints, typed: Ints, work: Ints, slips: Ints) -> None:
    for pair in range(len(slips)):
        a, b = meant[pair], typed[pair]
        slips[pair] = edits(letters[a, : sizes[a]], letters[b, : sizes[b]], 2, work)


Stretch = tuple[int, int, int]  # its start, its end and its sound

MIXER = np.uint64(0x9E3779B97F4A7C15)
SIEVE_BITS = 25  # more lets fewer stretches be followed in vain, and fits the cache less well
TEXTS_A_BATCH = 5000


class Sounds:
    """Characters sound alike if an input method confuses them."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._first: dict[str, int] = {}
        self._sound_of = cache(self._first_alike)
        sizes = np.fromiter(map(len, keys), np.int64)
        self._powers = np.cumprod(np.full(sizes.max(initial=0), MIXER))
        self._sieve = np.zeros(1 << SIEVE_BITS, bool)  # of every opening of a key
        letters, starts = self._heard("".join(keys)), np.cumsum(sizes) - sizes
        hashes, longer = np.zeros(len(keys), np.uint64), np.arange(len(keys))
        for at, power in enumerate(self._powers):
            longer = longer[sizes[longer] > at]
            hashes[longer] += letters[starts[longer] + at] * power
            self._sieve[_slots(hashes[longer])] = True
        self._order = np.argsort(hashes)
        self._hashes, firsts = np.unique(hashes[self._order], return_index=True)
        self._bounds = np.append(firsts, len(keys))

    def keys_of(self, sound: int) -> list[int]:
        """Their places among the keys."""
        return sorted(self._order[self._bounds[sound] : self._bounds[sound + 1]].tolist())

    def stretches(self, texts: Sequence[str]) -> Iterator[list[Stretch]]:
        """For each text: from left to right, and the longest first."""
        for first in range(0, len(texts), TEXTS_A_BATCH):
            batch = texts[first : first + TEXTS_A_BATCH]
            offsets = np.cumsum([0, *(len(text) + 1 for text in batch)])
            start, size, sound = self._matches(self._heard("\n".join([*batch, ""])))
            bounds = np.searchsorted(start, offsets)
            start = start - np.repeat(offsets[:-1], np.diff(bounds))
            found = list(zip(start.tolist(), (start + size).tolist(), sound.tolist(), strict=True))
            yield from (found[one:other] for one, other in pairwise(bounds.tolist()))

    def _matches(self, letters: Hashes) -> Longs:
        """Starts, sizes and sounds."""
        found = [np.empty((3, 0), np.int64)]
        starts, hashes = np.arange(len(letters)), np.zeros(len(letters), np.uint64)
        for at, power in enumerate(self._powers):
            hashes += letters.take(starts + at, mode="clip") * power
            opens = self._sieve[_slots(hashes)]
            starts, hashes = starts[opens], hashes[opens]
            if at:
                sound = np.searchsorted(self._hashes[:-1], hashes)
                is_key = self._hashes[sound] == hashes
                found.append(np.stack([starts, np.full(len(starts), at + 1), sound])[:, is_key])
        matches = np.concatenate(found, axis=1)
        return matches[:, np.lexsort((-matches[1], matches[0]))]

    def _heard(self, text: str) -> Hashes:
        codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        table = np.bincount(codes).astype(np.uint64)
        table[table > 0] = list(map(self._sound_of, np.flatnonzero(table).tolist()))
        return table[codes]

    def _first_alike(self, code: int) -> int:
        """Never 0, which would add nothing to a hash."""
        return 1 + (self._first.setdefault(anyascii(chr(code)), code) if has_chinese(chr(code)) else code)


def _slots(hashes: Hashes) -> Hashes:
    return hashes >> np.uint64(64 - SIEVE_BITS)
