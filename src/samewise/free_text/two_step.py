"""The two-step matching paper's method, and its baselines."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import Jaro, Prefix

from samewise.errors import SamewiseError
from samewise.free_text.inputs import Directory
from samewise.free_text.names.forms import four_parts, name_words, without_listing_marks
from samewise.free_text.result import MENTIONS, TARGETS, Choices
from samewise.free_text.taggers.protocol import Span, Tagger
from samewise.free_text.words import folded, glued, has_chinese, words_of

KEYWORDS = 20

PREFIX, PREFIX_WEIGHT = 2, 0.1  # the paper's limit, and Winkler's weight
ALIKE = 0.86  # the paper gives no threshold; this lets a two-character name match a four-character one

FREQUENT = 10  # a keyword joins an industry when more of its comments than this have it

Choice = tuple[int, list[str]] | None  # the entry, and the keywords that chose it


def keywords(documents: Sequence[str]) -> list[list[str]]:
    """Return each document's top words by TF-IDF, best first."""
    counts = [Counter(words_of(document)) for document in documents]
    holders = Counter(word for each in counts for word in each)
    rarity = {word: math.log(len(documents) / held) for word, held in holders.items()}
    # Dividing by a document's length would not change its order.
    return [sorted(each, key=lambda word: -each[word] * rarity[word])[:KEYWORDS] for each in counts]


class Name(NamedTuple):
    start: int
    end: int
    key: str
    entries: dict[int, float]  # with their likeness, best first


def alike(word: str, others: Sequence[str]) -> dict[int, float]:
    """Return the index and Jaro-Winkler similarity of each other word that is alike enough, best first."""
    boost = PREFIX * PREFIX_WEIGHT
    near = process.extract(
        word, others, scorer=Jaro.similarity, score_cutoff=(ALIKE - boost) / (1 - boost), limit=None
    )
    scores = {
        at: jaro + Prefix.similarity(word[:PREFIX], other) * PREFIX_WEIGHT * (1 - jaro)
        for other, jaro, at in near
    }
    return {at: scores[at] for at in sorted(scores, key=lambda at: (-scores[at], at)) if scores[at] >= ALIKE}


class FirstMatch:
    """The first step: match tagged names to the directory's short names."""

    def __init__(self, directory: Directory) -> None:
        self.short_names: list[str] = []
        self.industries: list[str] = []
        self.long_names: dict[int, str] = {}  # the short name with its industry, where the name has one
        given = map(folded, (directory.names, directory.short_names, directory.industries))
        for entry, (name, short_name, industry) in enumerate(zip(*given, strict=True)):
            if has_chinese(name):
                _, own, trade, _ = four_parts(name)
                short_name = without_listing_marks(short_name)
            else:
                own, trade, short_name = "".join(name_words(name)[0]), "", "".join(name_words(short_name)[0])
            self.short_names.append(short_name or own)
            self.industries.append(industry or trade)
            if own + trade != self.short_names[-1]:
                self.long_names[entry] = own + trade
        self._entries = cache(self._entries_like)

    def names(self, plain: str, spans: Sequence[Span]) -> list[Name]:
        keyed = ((start, end, glued(plain[start:end])) for start, end, _ in spans)
        return [Name(a, b, key, self._entries(key)) for a, b, key in keyed if key and self._entries(key)]

    def _entries_like(self, key: str) -> dict[int, float]:
        entries = alike(key, self.short_names)
        return {entry: score for entry, score in entries.items() if score == 1} or entries


class SecondMatch:
    """The second step: choose among a text's names. Comments give the step numbers of the paper."""

    def __init__(
        self,
        first: FirstMatch,
        described: Sequence[list[str]],
        comments: Iterable[tuple[list[Name], list[str]]],
    ) -> None:
        """`described` has each entry's keywords; `comments` has the training texts' names and keywords."""
        self._first = first
        uses: Counter[tuple[str, str]] = Counter()
        for names, keywords in comments:
            industries = {first.industries[next(iter(name.entries))] for name in names}
            uses.update((industry, word) for industry in industries for word in keywords)
        words = defaultdict(set)
        for industry, word in (pair for pair, count in uses.items() if count > FREQUENT):
            words[industry].add(word)
        for industry, keywords in zip(first.industries, described, strict=True):
            words[industry].update(keywords)
        self.dictionary = {industry: sorted(each) for industry, each in words.items()}
        self._belongs = cache(lambda industry, word: bool(alike(word, self.dictionary[industry])))

    def choose(self, plain: str, names: list[Name], keywords: list[str]) -> Choice:
        text = glued(plain)
        distinct = list({name.key: name for name in names}.values())
        if len(distinct) > 1:
            counts = [text.count(name.key) for name in distinct]  # steps 4 and 5
            if counts.count(max(counts)) == 1:  # 6 and 7
                return self._spelt_out(distinct[counts.index(max(counts))], text)
            hits = [e for name in distinct for e in name.entries if self._first.long_names.get(e) in keywords]
            if len(hits) == 1:  # 8
                return hits[0], []
            distinct = [name for name in distinct if not self._is_industry_word(name)] or distinct  # 9
        if len(distinct) == 1 and (choice := self._spelt_out(distinct[0], text)):  # 1 to 3, and 10
            return choice
        return self._by_industry(distinct, keywords)

    def _spelt_out(self, name: Name, text: str) -> Choice:
        """Choose the name's only entry, or the only one whose short name and industry are in the text."""
        entries, long_names = list(name.entries), self._first.long_names
        if len(entries) > 1:
            entries = [entry for entry in entries if entry in long_names and long_names[entry] in text]
        return (entries[0], []) if len(entries) == 1 else None

    def _is_industry_word(self, name: Name) -> bool:
        exact = max(name.entries.values()) == 1
        return not exact and any(name.key in self.dictionary[self._first.industries[e]] for e in name.entries)

    def _by_industry(self, names: list[Name], keywords: list[str]) -> Choice:
        """Steps 11 to 14. An entry that no keyword supports is irrelevant, and is removed."""
        keywords = [word for word in keywords if not any(word in name.key for name in names)]
        supported = [
            (entry, words)
            for name in names
            for entry in name.entries
            if (words := [word for word in keywords if self._belongs(self._first.industries[entry], word)])
        ]
        return max(supported, key=lambda choice: len(choice[1]), default=None)


class EveryWord:
    """The tagger of the Jaro-Winkler baseline."""

    def names(self, texts: Sequence[str]) -> list[list[Span]]:
        found: list[list[Span]] = [[] for _ in texts]
        for text, spans in zip(texts, found, strict=True):
            for word in words_of(text):
                start = text.index(word, spans[-1].end if spans else 0)
                spans.append(Span(start, start + len(word), "word"))
        return found


def first_match(directory: Directory, tagger: Tagger, texts: Sequence[str]) -> Choices:
    """Link each text to the first tagged name that matches an entry."""
    names = _names(FirstMatch(directory), tagger, texts)
    return _choices(texts, names, [(next(iter(each[0].entries)), []) if each else None for each in names])


def two_step(directory: Directory, tagger: Tagger, texts: Sequence[str], training: Sequence[str]) -> Choices:
    first = FirstMatch(directory)
    everything = [*texts, *training]
    plain = folded(everything)
    names, words = _names(first, tagger, everything), keywords(plain)
    comments = zip(names[len(texts) :], words[len(texts) :], strict=True)
    second = SecondMatch(first, keywords(folded(directory.descriptions)), comments)
    return _choices(texts, names, list(map(second.choose, plain[: len(texts)], names, words)))


def _names(first: FirstMatch, tagger: Tagger, texts: Sequence[str]) -> list[list[Name]]:
    spans = tagger.names(texts)
    if len(spans) != len(texts):
        raise SamewiseError(f"the tagger gave {len(spans):,} lists of names for {len(texts):,} texts")
    return list(map(first.names, folded(texts), spans))


def _choices(texts: Sequence[str], names: Sequence[list[Name]], chosen: Sequence[Choice]) -> Choices:
    targets, mentions = [], []
    for row, choice in enumerate(chosen):
        target, words = choice or (None, [])
        for start, end, _, entries in names[row]:
            entry = target if target in entries else next(iter(entries))
            form = "name" if entries[entry] == 1 else "alike"
            mentions.append((row, entry, start, end, texts[row][start:end], form, None))
        if target is not None:
            name = max(names[row], key=lambda each: each.entries.get(target, 0))
            targets.append((row, target, name.entries[target], [texts[row][name.start : name.end], *words]))
    return Choices(
        pl.DataFrame(targets, TARGETS, orient="row"), pl.DataFrame(mentions, MENTIONS, orient="row")
    )
