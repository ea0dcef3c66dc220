"""The interface of a tagger, and conversion between tags, spans and CoNLL files."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple, Protocol

from samewise.errors import SamewiseError, naming
from samewise.free_text.words import has_chinese
from samewise.tables.files import as_lines, contents

OUTSIDE = "O"
# BIO, BIOES, BILOU and BMES mark a token as Beginning, Inside (Middle), End (Last) or Single (Unit).
_TAG = re.compile(r"([BIMELSU])(?:[-_](\S+))?")
_OPENING, _CLOSING = {"B", "S", "U"}, {"E", "L", "S", "U"}

Place = tuple[int, int]

VOCABULARY, WEIGHTS = "tagger.json", "tagger.safetensors"


class Span(NamedTuple):
    """A name at `text[start:end]`."""

    start: int
    end: int
    kind: str  # as the tagger's training files call it, such as ORG


class Tagger(Protocol):
    def names(self, texts: Sequence[str]) -> list[list[Span]]:
        """Return the names in each text, from left to right."""


def span_f1(found: Sequence[Sequence[Span]], true: Sequence[Sequence[Span]]) -> float:
    """Return the F1 of whole names. A name counts only if both its ends and its kind are right."""
    right = sum(len(set(ours) & set(theirs)) for ours, theirs in zip(found, true, strict=True))
    return 2 * right / max(sum(map(len, found)) + sum(map(len, true)), 1)


class Sentence(NamedTuple):
    text: str
    names: list[Span]


def read_conll(path: Path) -> list[Sentence]:
    """Read a file with one token a line, its tag last, and a blank line between sentences."""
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
    """Join tagged tokens into names. A tag that continues nothing begins a name, as in IOB1 and IO."""
    spans: list[Span] = []
    open_kind = None
    for tag, (start, end) in zip(tags, places, strict=True):
        position, kind = found.groups("") if (found := _TAG.fullmatch(tag)) else ("I", tag)
        if kind == open_kind and position not in _OPENING:
            spans[-1] = spans[-1]._replace(end=end)
        elif tag != OUTSIDE:
            spans.append(Span(start, end, kind))
        open_kind = None if tag == OUTSIDE or position in _CLOSING else kind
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
    if tag != OUTSIDE and not _TAG.fullmatch(tag):
        raise SamewiseError(f"{path}: line {number} ends in {tag!r}, not in a tag such as O, B-ORG or I-ORG")
    return before[0] if before else " ", tag
