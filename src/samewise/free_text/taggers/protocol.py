"""What every name tagger is, and how one is scored."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple, Protocol

import rjieba

from samewise.errors import SamewiseError, naming
from samewise.free_text.words import UNIT, has_chinese
from samewise.tables.files import as_lines, contents


class Span(NamedTuple):
    """A name at `text[start:end]`."""

    start: int
    end: int
    kind: str  # as the tagger's training files call it, such as ORG


class Tagger(Protocol):
    def names(self, texts: Sequence[str]) -> list[list[Span]]:
        """The names in each text, from left to right."""


def span_f1(found: Sequence[Sequence[Span]], true: Sequence[Sequence[Span]]) -> float:
    """A name counts only if both its ends and its kind are right."""
    right = sum(len(set(ours) & set(theirs)) for ours, theirs in zip(found, true, strict=True))
    return 2 * right / max(sum(map(len, found)) + sum(map(len, true)), 1)


_REPEATS = re.compile(r"(.)\1+")


class Unit(NamedTuple):
    place: tuple[int, int]
    word: str  # for a Chinese character, the word that it is part of
    spelling: list[str]  # keys of character embeddings
    wording: list[str]  # keys of word embeddings


def units_of(text: str) -> list[Unit]:
    within: dict[int, tuple[str, str]] = {}
    if has_chinese(text):
        for word, start, end in rjieba.tokenize(text):
            within |= {at: (word, f"{at == start:d}{at == end - 1:d}") for at in range(start, end)}
    found = list(UNIT.finditer(text))
    written = ["", *(each[0].lower() for each in found), ""]
    units = []
    for each, before, own, after in zip(found, written, written[1:], written[2:], strict=False):
        if has_chinese(own):
            word, part = within[each.start()]
            wording = [f"word {word}", f"part {part}", f"pair {before}{own}", f"next {own}{after}"]
            units.append(Unit(each.span(), word, [own], wording))
        else:
            runs = [f"<{own}>"[at : at + 3] for at in range(len(own))]
            units.append(Unit(each.span(), own, runs, [f"word {own}", f"shape {_shape(each[0])}"]))
    return units


def _shape(word: str) -> str:
    kinds = ("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else "." for c in word)
    return _REPEATS.sub(r"\1\1", "".join(kinds))


OUTSIDE = "O"
_TAG = re.compile(r"O|[BI]-\S+")

Place = tuple[int, int]


class Sentence(NamedTuple):
    text: str
    names: list[Span]


def read_conll(path: Path) -> list[Sentence]:
    """A token a line, with its tag last; a blank line between sentences."""
    lines = enumerate(read_lines(path), 1)
    sentences = []
    for is_blank, block in groupby(lines, lambda line: not line[1].strip() or "-DOCSTART-" in line[1]):
        if not is_blank:
            tokens, tags = zip(*(_token_and_tag(path, *line) for line in block), strict=True)
            gap = "" if has_chinese("".join(tokens)) else " "
            starts = accumulate((len(token + gap) for token in tokens), initial=0)
            places = [(start, start + len(token)) for token, start in zip(tokens, starts, strict=False)]
            sentences.append(Sentence(gap.join(tokens), spans_of(tags, places)))
    if not any(sentence.names for sentence in sentences):
        raise SamewiseError(f"{path}: it marks no name; tags look like B-ORG and I-ORG")
    return sentences


def read_lines(path: Path) -> Iterable[str]:
    with naming(path):
        return as_lines(contents(path))


def spans_of(tags: Sequence[str], places: Sequence[Place]) -> list[Span]:
    """An I tag that continues nothing begins a name, as in the older IOB files."""
    spans: list[Span] = []
    before = OUTSIDE
    for tag, (start, end) in zip(tags, places, strict=True):
        if tag.startswith("I") and tag[2:] == before[2:]:
            spans[-1] = spans[-1]._replace(end=end)
        elif tag != OUTSIDE:
            spans.append(Span(start, end, tag[2:]))
        before = tag
    return spans


def tags_of(names: Sequence[Span], places: Sequence[Place]) -> list[str]:
    tags = [OUTSIDE] * len(places)
    for name in names:
        inside = [at for at, (start, end) in enumerate(places) if start < name.end and end > name.start]
        for at in inside:
            tags[at] = f"{'B' if at == inside[0] else 'I'}-{name.kind}"
    return tags


def _token_and_tag(path: Path, number: int, line: str) -> tuple[str, str]:
    *before, tag = line.split()
    if not _TAG.fullmatch(tag):
        raise SamewiseError(f"{path}: line {number} ends in {tag!r}, not in a tag such as O, B-ORG or I-ORG")
    return before[0] if before else " ", tag


VOCABULARY, WEIGHTS = "tagger.json", "tagger.safetensors"
