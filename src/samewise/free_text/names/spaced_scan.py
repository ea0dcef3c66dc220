"""Finding names among the words of a text."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import polars as pl

from samewise.free_text.names.forms import (
    NOTHING,
    Form,
    Found,
    Holders,
    Meaning,
    doubted,
    longest,
    meanings_of,
)
from samewise.free_text.names.index import CLIP, NameIndex
from samewise.free_text.names.spelling import corrections
from samewise.free_text.words import (
    ESCAPED_AND,
    HAN,
    LITTLE_WORDS,
    SPACED_WORD,
    english_ordinariness,
    english_words,
)

# What it costs, in log-odds, to be an everyday word that is written...
CAPITAL = 1.5  # with a capital that it need not have
FORCED_CAPITAL = 3.2  # with one that it would have anyway
CARELESS = 4.8  # with none, by a writer who uses none
SMALL = 6.5  # with none, by a writer who does
LEFT_BY_A_CAPITAL = 0.4  # the share of its ordinariness that the first leaves, for the words around to settle
# And to be any word.
MISSPELT, MISSPELT_SMALL = 1.5, 3.0
DERIVED_SMALL = 1.2  # a derived form with no capital may be slang
TWO_LETTERS = 2.0  # so few initials stand for many things
SOMEONE_ELSE = 1.5  # a later word, or a brand, that is also a well-known personal or place name
SPELT_OUT = -1.0  # as A&B or A.B.C.

_LETTER_BY_LETTER = re.compile(r"\w(?: ?& ?\w|\.\w)+")


class Writing(NamedTuple):
    written: str
    words: tuple[str, ...]  # folded and corrected
    misspelt: bool
    opens_sentence: bool
    follows_a_name: bool  # a well-known one of a place or a person
    careless: bool  # the text has no capital
    shouting: bool  # nearly every word of it has one


def judge(writing: Writing, holders: list[tuple[int, Form]]) -> Found:
    """The meanings that the writing allows, each doubted by how well it could be ordinary words."""
    written, words, misspelt, opens_sentence, follows_a_name, careless, shouting = writing
    if _LETTER_BY_LETTER.fullmatch(written):
        return Found(0, len(written), doubted(meanings_of(holders), SPELT_OUT), 0.0, False)
    key, small = "".join(words), written.islower()
    ordinariness = english_ordinariness([word for word in words if word != "s"] or ["s"])
    kind = english_words().get(key)
    telling = not (small or shouting or kind == "place" or (opens_sentence and written[1:].islower()))
    as_initials = written.isupper() and not (shouting and ordinariness)
    is_anothers = follows_a_name and english_ordinariness([words[0]]) > 0  # as United, after another town
    barred = {
        Form.PART: is_anothers,
        Form.OPENING: is_anothers and len(words) > 1,
        Form.INITIALS: not as_initials and (ordinariness > 0 or len(key) < 3 + small),
        Form.ABBREVIATION: small or kind is not None or len(words) > 1,
        Form.BRAND: ordinariness > 0 if small else not telling and kind in ("everyday", "place"),
    }

    def derived_doubt(form: Form) -> float:
        is_someone_else = kind in ("name", "place") and form in (Form.PART, Form.BRAND)
        doubt = small * DERIVED_SMALL + (len(key) < 3) * TWO_LETTERS + is_someone_else * SOMEONE_ELSE
        return 0.0 if form is Form.NAME else doubt

    allowed = meanings_of(each for each in holders if not barred.get(each[1]))
    meanings = [Meaning(entry, form, odds - derived_doubt(form)) for entry, form, odds in allowed]
    if small:
        doubt = ordinariness * (CARELESS if careless else SMALL) + misspelt * MISSPELT_SMALL
    else:
        doubt = ordinariness * (CAPITAL if telling else FORCED_CAPITAL) + misspelt * MISSPELT
    left = ordinariness * (LEFT_BY_A_CAPITAL if telling else 1.0)
    return Found(0, len(written), doubted(meanings, doubt), left, misspelt)


_BREAK = re.compile(r"[!?;:\n。]|\w{5}\. |, (?![A-Z])|\) ?\w")
_SENTENCE_ENDS = ("", *'.!?:\n"“')


class SpacedScan:
    def __init__(self, index: NameIndex, plain: Sequence[str]) -> None:
        """`plain` holds all the texts, folded, whose misspellings are mended at once."""
        self._index = index
        self._forms, self._clipped = Holders(index.spaced), Holders(index.clipped)
        self._holders = cache(self._holders_of)
        self._corrections = self._mended(plain)
        self._judge = cache(self._judged)

    def find(self, text: str, plain: str) -> list[Found]:
        """`plain` is the text, folded. The longest go first: what a likely one overlaps is not judged."""
        found: list[Found] = []
        taken = bytearray(len(text))
        for _, equally_long in groupby(sorted(self._stretches(text, plain)), itemgetter(0)):
            likely = []
            for _, start, end, key, clipped, writing in equally_long:
                if 1 not in taken[start:end] and (one := self._judge(key, clipped, writing)).meanings:
                    found.append(Found(start, end, *one[2:]))
                    if one.is_likely:
                        likely.append(found[-1])
            for start, end, *_ in longest(likely):
                taken[start:end] = [1] * (end - start)
        return sorted(found, key=itemgetter(0))

    def _stretches(self, text: str, plain: str) -> Iterator[tuple[int, int, int, str, str, Writing]]:
        """Minus its length, its start and its end, and then what it is judged by."""
        pieces = SPACED_WORD.split(plain)
        if not (typed := pieces[1::2]):
            return
        words = list(map(self._corrections.get, typed, typed))
        known = self._forms.places
        firsts = [at for at, (a, b) in enumerate(pairwise([*words, ""])) if a in known or a + b in known]
        if not firsts:
            return
        edges = list(accumulate(map(len, pieces)))
        capitals = sum(map(str.istitle, text.split()))
        careless, shouting = text.islower(), text.isupper() or capitals > max(0.75 * len(words), 3)
        for first in firsts:
            start = edges[2 * first]
            if text[start].islower() and words[first] in LITTLE_WORDS:
                continue
            opens = text[max(start - 4, 0) : start].rstrip(" ")[-1:] in _SENTENCE_ENDS
            follows = first > 0 and pieces[2 * first] == " " and not shouting
            follows = follows and text[edges[2 * first - 2]].isupper()
            follows = follows and english_words().get(typed[first - 1]) in ("name", "place")
            keys = list(self._keys(words, first))
            # If the longest proves to be another's name, so does its opening.
            for last, key, clipped in keys[-1:] if follows else keys:
                end, read = edges[2 * last + 1], tuple(words[first : last + 1])
                misspelt = "".join(typed[first : last + 1]).rstrip("s") != "".join(read).rstrip("s")
                written = text[start:end].replace(ESCAPED_AND, "&")
                writing = Writing(written, read, misspelt, opens, follows, careless, shouting)
                yield start - end, start, end, key, clipped, writing

    def _mended(self, plain: Sequence[str]) -> dict[str, str]:
        words = pl.Series(plain, dtype=pl.String).str.extract_all(rf"[\p{{L}}\d--[{HAN}]]{{5,}}")
        unknown = set(words.explode().drop_nulls().unique())
        for known in (self._forms.places, english_words(), self._index.spellings):
            unknown = {word for word in unknown if word not in known}
        plurals = {word: word[:-1] for word in unknown if word.endswith("s") and self._holders(word[:-1])}
        return corrections(unknown, self._index.spellings) | plurals

    def _holders_of(self, key: str) -> list[tuple[int, Form]]:
        return [
            (entry, form) for _, entry, form in self._forms.of(key) if form and self._index.allows(key, form)
        ]

    def _keys(self, words: list[str], first: int) -> Iterator[tuple[int, str, str]]:
        """For each run of words that may be a name: its last word, its key, and the word if it is clipped."""
        key = ""
        for at in range(first, len(words)):
            word = words[at]
            if key and word == "and":
                continue
            is_known = key + word in self._forms.places
            if key and key + word[:CLIP] in self._clipped.places:
                yield at, key + word, word
            elif is_known and self._holders(key + word):
                yield at, key + word, ""
            if key and not is_known:
                return
            key += word

    def _judged(self, key: str, clipped: str, writing: Writing) -> Found:
        first, apart = writing.words[0], writing.written.partition(" ")[2]
        # Two ordinary words can spell a name by chance, as "car go" does.
        is_chance = first not in self._forms.places and first in english_words() and apart[:1].islower()
        if is_chance or _BREAK.search(writing.written):
            return NOTHING
        holders = list(self._holders(key))
        if clipped:
            longer = self._clipped.of(key.removesuffix(clipped) + clipped[:CLIP])
            stem = clipped.removesuffix("s")
            holders += [
                (e, Form.CLIPPED) for _, e, word in longer if word.startswith(stem) and word != clipped
            ]
        return judge(writing, holders)
