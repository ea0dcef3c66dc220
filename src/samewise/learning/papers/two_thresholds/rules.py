"""Parse the text of fuzzy rules."""

import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from samewise.errors import SamewiseError
from samewise.fields.kinds import Kind

DEGREES = ("very different", "different", "similar", "very similar")
RECORD = "record"  # the mean similarity of the fields that both records have
# For each conclusion: the least position that tuning may give the rule, its untuned position, and the most.
CONCLUSIONS = {"match": (0.5, 1.0, 1.0), "review": (0.25, 0.5, 0.75), "distinct": (0.0, 0.0, 0.5)}
EXAMPLE = "if date is very similar and (address or phone is similar) then match"


class Term(NamedTuple):
    subject: str  # a kind, or RECORD
    number: int | None  # which field of that kind, from 1; None is any of them
    degree: str


class Rule(NamedTuple):
    conditions: Sequence[Sequence[Term]]  # all must hold, each by any of its terms
    position: tuple[float, float, float]  # as in CONCLUSIONS


def shipped_rules(name: str) -> str:
    """Return the text of the built-in rules for "people" or for "things"."""
    return files(__package__).joinpath(f"{name}.txt").read_text("utf-8")


def read_rules(path: Path) -> list[Rule]:
    try:
        return parse_rules(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SamewiseError(f"cannot read the rules in {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise SamewiseError(f"{path} is not UTF-8 text; save it as that") from error
    except SamewiseError as error:
        raise SamewiseError(f"{path}: {error}") from None


def parse_rules(text: str) -> list[Rule]:
    rules = []
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.partition("#")[0].lower().split():
            try:
                rules.append(_rule(" ".join(words)))
            except SamewiseError as error:
                raise SamewiseError(f"line {number}: {error}") from None
    if not rules:
        raise SamewiseError(f"there are no rules; write one a line, like: {EXAMPLE}")
    return rules


def _rule(line: str) -> Rule:
    if not (found := re.fullmatch(r"if (.+) then (.+)", line)):
        raise SamewiseError(f"write a rule like: {EXAMPLE}")
    conditions = found[1].split(" and ")
    return Rule([_condition(each, alone=len(conditions) == 1) for each in conditions], _position(found[2]))


def _condition(text: str, alone: bool) -> list[Term]:
    """Parse one condition. In "address or phone is similar", the last degree applies to both subjects."""
    bracketed = text.startswith("(") and text.endswith(")")
    choices = (text[1:-1] if bracketed else text).strip().split(" or ")
    if any(bracket in choice for choice in choices for bracket in "()"):
        raise SamewiseError('brackets go round one whole condition, and hold no "and"')
    if len(choices) > 1 and not (bracketed or alone):
        raise SamewiseError(f'"and" and "or" can be read two ways; put brackets round {text!r}')
    terms, degree = [], ""
    for choice in reversed(choices):
        subject, _, own = choice.partition(" is ")
        if (degree := own or degree) not in DEGREES:
            raise SamewiseError(f'{choice!r} must end in "is" and one of: {", ".join(DEGREES)}')
        terms.append(Term(*_subject(subject), degree))
    return terms[::-1]


def _subject(text: str) -> tuple[str, int | None]:
    numbered = re.fullmatch(r"(.+) ([1-9][0-9]{0,3})", text)
    kind = numbered[1] if numbered else text
    if text != RECORD and kind not in list(Kind):
        raise SamewiseError(f"{text!r} is no kind of field; choose from {', '.join([*Kind, RECORD])}")
    return kind, int(numbered[2]) if numbered else None


def _position(text: str) -> tuple[float, float, float]:
    if re.fullmatch(r"0?\.[0-9]+|0|1(?:\.0*)?", text):
        return (float(text),) * 3
    if text not in CONCLUSIONS:
        raise SamewiseError(f"a rule ends in {', '.join(CONCLUSIONS)} or a number from 0 to 1, not {text!r}")
    return CONCLUSIONS[text]
