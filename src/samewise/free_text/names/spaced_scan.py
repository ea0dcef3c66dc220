"""Find names in text whose words are separated by spaces, allowing for typing errors."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from samewise.free_text.names.forms import Form
from samewise.free_text.names.index import (
    CLIP,
    NO_NAME,
    Found,
    Meaning,
    NameIndex,
    longest,
    meanings_of,
    penalised,
)
from samewise.free_text.words import (
    ESCAPED_AND,
    HAN,
    SPACED_WORD,
    STOP_WORDS,
    english_ordinariness,
    english_words,
)

# Penalties in log-odds for a name that is also an everyday word, when it is written...
CAPITAL = 1.5  # with a capital that it need not have
FORCED_CAPITAL = 3.2  # with one that it would have anyway
LOWER_ANYWAY = 4.8  # with none, by a writer who uses none
LOWER = 6.5  # with none, by a writer who does
LEFT_BY_A_CAPITAL = 0.4  # the share of a word's ordinariness that remains after an unforced capital
# Penalties for any word.
MISSPELT, MISSPELT_LOWER = 1.5, 3.0
DERIVED_LOWER = 1.2  # a derived form with no capital may be slang
TWO_LETTERS = 2.0  # so few initials stand for many things
SOMEONE_ELSE = 1.5  # a later word, or a brand, that is also a well-known personal or place name
SPELT_OUT = -1.0  # as A&B or A.B.C.

SHORTEST, LONGEST = 4, 30  # letters of a word that may be misspelt; shorter ones are too like each other
TWO_EDITS_FROM = 9  # letters

_LETTER_BY_LETTER = re.compile(r"\w(?: ?& ?\w|\.\w)+")

_BREAK = re.compile(r"[!?;:\n。]|\w{5}\. |, (?![A-Z])|\) ?\w")
_SENTENCE_ENDS = ("", *'.!?:\n"“')


class Spelling(NamedTuple):
    written: str
    words: tuple[str, ...]  # folded and corrected
    misspelt: bool
    opens_sentence: bool
    follows_a_name: bool  # a well-known one of a place or a person
    no_capitals: bool  # the text has no capital
    all_caps: bool  # nearly every word of it has one


def score_spelling(spelling: Spelling, holders: list[tuple[int, Form]]) -> Found:
    """Return the meanings that a spelling allows, penalised by how well it reads as ordinary words."""
    written, words, misspelt, opens_sentence, follows_a_name, no_capitals, all_caps = spelling
    if _LETTER_BY_LETTER.fullmatch(written):
        return Found(0, len(written), penalised(meanings_of(holders), SPELT_OUT), 0.0, False)
    key, is_lower = "".join(words), written.islower()
    ordinariness = english_ordinariness([word for word in words if word != "s"] or ["s"])
    kind = english_words().get(key)
    unforced = not (is_lower or all_caps or kind == "place" or (opens_sentence and written[1:].islower()))
    as_initials = written.isupper() and not (all_caps and ordinariness)
    is_anothers = follows_a_name and english_ordinariness([words[0]]) > 0  # as United, after another town
    barred = {
        Form.PART: is_anothers,
        Form.OPENING: is_anothers and len(words) > 1,
        Form.INITIALS: not as_initials and (ordinariness > 0 or len(key) < 3 + is_lower),
        Form.ABBREVIATION: is_lower or kind is not None or len(words) > 1,
        Form.BRAND: ordinariness > 0 if is_lower else not unforced and kind in ("everyday", "place"),
    }

    def derived_penalty(form: Form) -> float:
        is_someone_else = kind in ("name", "place") and form in (Form.PART, Form.BRAND)
        penalty = is_lower * DERIVED_LOWER + (len(key) < 3) * TWO_LETTERS + is_someone_else * SOMEONE_ELSE
        return 0.0 if form is Form.NAME else penalty

    allowed = meanings_of(each for each in holders if not barred.get(each[1]))
    meanings = [Meaning(entry, form, odds - derived_penalty(form)) for entry, form, odds in allowed]
    if is_lower:
        penalty = ordinariness * (LOWER_ANYWAY if no_capitals else LOWER) + misspelt * MISSPELT_LOWER
    else:
        penalty = ordinariness * (CAPITAL if unforced else FORCED_CAPITAL) + misspelt * MISSPELT
    left = ordinariness * (LEFT_BY_A_CAPITAL if unforced else 1.0)
    return Found(0, len(written), penalised(meanings, penalty), left, misspelt)


def corrections(unknown: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Map each unknown word to the nearest known one with the same first letter, if it is near enough."""
    wrong, right = _by_initial_and_size(unknown), _by_initial_and_size(known)
    found: dict[str, str] = {}
    for (initial, size), typed in wrong.items():
        most = 1 + (size >= TWO_EDITS_FROM)
        if near := sorted(word for n in range(size - most, size + most + 1) for word in right[initial, n]):
            edits = cdist(typed, near, scorer=OSA.distance, score_cutoff=most, dtype="uint8")
            nearest = zip(typed, edits.argmin(axis=1), edits.min(axis=1), strict=True)
            found |= {word: near[at] for word, at, count in nearest if count <= most}
    return found


def _by_initial_and_size(words: Iterable[str]) -> defaultdict[tuple[str, int], list[str]]:
    groups = defaultdict(list)
    for word in words:
        if SHORTEST <= len(word) <= LONGEST and word.isalpha():
            groups[word[0], len(word)].append(word)
    return groups


class SpacedScan:
    def __init__(self, index: NameIndex, plain: Sequence[str]) -> None:
        """`plain` holds all the folded texts, so that their misspellings are corrected in one pass."""
        self._index = index
        self._forms, self._clipped = index.spaced, index.clipped
        self._holders = cache(self._holders_of)
        self._corrections = self._corrections_for(plain)
        self._cached_score = cache(self._score)

    def find(self, text: str, plain: str) -> list[Found]:
        """Return the possible names in a text, longest first, skipping any that a likely name overlaps."""
        found: list[Found] = []
        taken = bytearray(len(text))
        for _, equally_long in groupby(sorted(self._spans(text, plain)), itemgetter(0)):
            likely = []
            for _, start, end, key, clipped, spelling in equally_long:
                if 1 not in taken[start:end] and (one := self._cached_score(key, clipped, spelling)).meanings:
                    found.append(Found(start, end, *one[2:]))
                    if one.is_likely:
                        likely.append(found[-1])
            for start, end, *_ in longest(likely):
                taken[start:end] = [1] * (end - start)
        return sorted(found, key=itemgetter(0))

    def _spans(self, text: str, plain: str) -> Iterator[tuple[int, int, int, str, str, Spelling]]:
        """Yield each possible name's negated length, start, end, key, clipped last word and spelling."""
        pieces = SPACED_WORD.split(plain)
        if not (typed := pieces[1::2]):
            return
        words = list(map(self._corrections.get, typed, typed))
        known = self._forms.keys
        firsts = [at for at, (a, b) in enumerate(pairwise([*words, ""])) if a in known or a + b in known]
        if not firsts:
            return
        edges = list(accumulate(map(len, pieces)))
        capitals = sum(map(str.istitle, text.split()))
        no_capitals, all_caps = text.islower(), text.isupper() or capitals > max(0.75 * len(words), 3)
        for first in firsts:
            start = edges[2 * first]
            if text[start].islower() and words[first] in STOP_WORDS:
                continue
            opens = text[max(start - 4, 0) : start].rstrip(" ")[-1:] in _SENTENCE_ENDS
            follows = first > 0 and pieces[2 * first] == " " and not all_caps
            follows = follows and text[edges[2 * first - 2]].isupper()
            follows = follows and english_words().get(typed[first - 1]) in ("name", "place")
            keys = list(self._keys(words, first))
            # If the longest proves to be another's name, so does its opening.
            for last, key, clipped in keys[-1:] if follows else keys:
                end, read = edges[2 * last + 1], tuple(words[first : last + 1])
                misspelt = "".join(typed[first : last + 1]).rstrip("s") != "".join(read).rstrip("s")
                written = text[start:end].replace(ESCAPED_AND, "&")
                spelling = Spelling(written, read, misspelt, opens, follows, no_capitals, all_caps)
                yield start - end, start, end, key, clipped, spelling

    def _corrections_for(self, plain: Sequence[str]) -> dict[str, str]:
        words = pl.Series(plain, dtype=pl.String).str.extract_all(rf"[\p{{L}}\d--[{HAN}]]{{5,}}")
        unknown = set(words.explode().drop_nulls().unique())
        for known in (self._forms.keys, english_words(), self._index.spellings):
            unknown = {word for word in unknown if word not in known}
        plurals = {word: word[:-1] for word in unknown if word.endswith("s") and self._holders(word[:-1])}
        return corrections(unknown, self._index.spellings) | plurals

    def _holders_of(self, key: str) -> list[tuple[int, Form]]:
        return [(e, form) for e, form in self._forms.of(key) if form and self._index.allows(key, form)]

    def _keys(self, words: list[str], first: int) -> Iterator[tuple[int, str, str]]:
        """Yield each run of words that may be a name: its last index, its key, and any clipped word."""
        key = ""
        for at in range(first, len(words)):
            word = words[at]
            if key and word == "and":
                continue
            is_known = key + word in self._forms.keys
            if key and key + word[:CLIP] in self._clipped.keys:
                yield at, key + word, word
            elif is_known and self._holders(key + word):
                yield at, key + word, ""
            if key and not is_known:
                return
            key += word

    def _score(self, key: str, clipped: str, spelling: Spelling) -> Found:
        first, apart = spelling.words[0], spelling.written.partition(" ")[2]
        # Two ordinary words can spell a name by chance, as "car go" does.
        is_chance = first not in self._forms.keys and first in english_words() and apart[:1].islower()
        if is_chance or _BREAK.search(spelling.written):
            return NO_NAME
        holders = list(self._holders(key))
        if clipped:
            longer = self._clipped.of(key.removesuffix(clipped) + clipped[:CLIP])
            stem = clipped.removesuffix("s")
            holders += [(e, Form.CLIPPED) for e, word in longer if word.startswith(stem) and word != clipped]
        return score_spelling(spelling, holders)
