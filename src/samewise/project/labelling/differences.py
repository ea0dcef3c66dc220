"""What differs between two records, for a terminal or a page to show in its own way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches

from samewise.pipeline.results.pair import Pair
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import counterparts, heading, joined, shown_columns
from samewise.wording import printable

LONGEST_VALUE = 400  # characters; more would push the rest of the record off the screen
ALIKE = 0.6  # in words at least this similar, the letters that differ are picked out too
TOKEN = re.compile(r"\w+(?:\.\d+)*|\s+|.")

Letters = list[tuple[str, bool]]  # text, and whether it is picked out


@dataclass(frozen=True)
class Stretch:
    """A run of words that the other value has too or, if it `differs`, lacks."""

    differs: bool
    letters: Letters


@dataclass(frozen=True)
class Line:
    header: str
    same: bool | None  # about the whole values, however much is shown; None if one is empty
    left: list[Stretch]
    right: list[Stretch]


def lines(pair: Pair, run: Run) -> Iterator[Line]:
    """Yield a line for each column, or set of paired columns, in which either record has a value."""
    sources = (pair.left_source, pair.right_source)
    columns = [shown_columns(run.sources[run.source_named(name)], run.schema) for name in sources]
    for ones, others in counterparts(run.schema, sources, columns):
        left, right = joined(pair.left, ones), joined(pair.right, others)
        if left or right:
            same = left.casefold() == right.casefold() if left and right else None
            yield Line(printable(heading([ones, others])), same, marked(left, right), marked(right, left))


def marked(value: str, rival: str) -> list[Stretch]:
    """Cut a value into runs of words, marking those that the rival lacks. Word order does not count."""
    text, other = _shown(value), _shown(rival)
    if not (value and rival) or value.casefold() == rival.casefold():
        return [Stretch(False, [(text, False)])] if text else []
    theirs = {token.casefold() for token in TOKEN.findall(other)}
    unused = sorted(theirs - {token.casefold() for token in TOKEN.findall(text)})
    stretches, gap = [Stretch(False, [])], ""
    for token in TOKEN.findall(text):
        if token.isspace():
            gap = token
            continue
        differs = token.casefold() not in theirs
        if stretches[-1].differs and not differs:
            stretches.append(Stretch(False, []))
        stretches[-1].letters.append((gap, False))
        if differs and not stretches[-1].differs:
            stretches.append(Stretch(True, []))
        stretches[-1].letters.extend(_letters(token, unused) if differs else [(token, False)])
        gap = ""
    return stretches


def _shown(value: str) -> str:
    return printable(value[:LONGEST_VALUE]) + "..." * (len(value) > LONGEST_VALUE)


def _letters(word: str, rivals: list[str]) -> Letters:
    """Pick out the letters in which a word differs from its nearest rival, if one is near."""
    for nearest in get_close_matches(word.lower(), rivals, n=1, cutoff=ALIKE):
        changes = SequenceMatcher(None, word.lower(), nearest).get_opcodes()
        return [
            (word[start:end], change != "equal") for change, start, end, _, _ in changes if word[start:end]
        ]
    return [(word, False)]
