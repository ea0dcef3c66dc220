"""The forms of a name that is written in words. A form's key is its folded words, run together."""

import re
from collections.abc import Iterator

import polars as pl

from samewise.fields.letters import words
from samewise.fields.lexicon import word_set
from samewise.fields.text import LEGAL_FORMS
from samewise.free_text.names.forms import Form
from samewise.free_text.words import LITTLE_WORDS, SPACED_WORD, english_words

# Legal forms of two letters are also words of names, and are only dropped from the end.
_LEGAL = re.compile(f"{LEGAL_FORMS}|companies|com")
_JOINED_LEGAL = re.compile(r"(?<=....)(?:co|corp|group)$")
_LINKS = word_set("of the for de")
MOST_WORDS = 8  # of a name, that forms are made from
LONG_PLACE = 9  # letters from which people clip a well-known name, as in Mass General
_SHORTER = {"saint": "st", "mount": "mt", "fort": "ft", "university": "univ", "united": "utd"}
_RESPELT = (
    _SHORTER | {short: long for long, short in _SHORTER.items()} | {"centre": "center", "center": "centre"}
)
_LIGATURES = str.maketrans({"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"})


def name_words(name: str) -> tuple[list[str], list[str]]:
    """A folded name's own words, and those of its legal form."""
    words = [word for word in SPACED_WORD.findall(name) if word != "and"]
    start = int(len(words) > 1 and words[0] == "the")
    end = len(words)
    if end > 2 and len(words[-1]) == 1:  # as S.A. or L.L.C.
        end -= next((n for n in (3, 2) if end - n > start and _is_spelt_out(words[-n:])), 0)
    while end > start + 1 and _LEGAL.fullmatch(words[end - 1]):
        end -= 1
    return words[start:end], words[end:]


def _is_spelt_out(letters: list[str]) -> bool:
    is_legal = any(_LEGAL.fullmatch(between.join(letters)) for between in ("", "-"))
    return is_legal and all(len(letter) == 1 for letter in letters)


def respelt(words: list[str]) -> Iterator[list[str]]:
    """The same name with St for Saint, or ss for ß."""
    if not _RESPELT.keys().isdisjoint(words):
        yield [_RESPELT.get(word, word) for word in words]
    if not all(map(str.isascii, words)) and (plain := [w.translate(_LIGATURES) for w in words]) != words:
        yield plain


def reordered(words: list[str]) -> list[str]:
    """Empty unless the name is of the kind "University of Acme"."""
    return [*words[2:], words[0]] if 2 < len(words) <= MOST_WORDS and words[1] == "of" else []


def derived_forms(words: list[str], legal: list[str]) -> Iterator[tuple[str, Form]]:
    key = ""
    for word in words[:-1][:MOST_WORDS]:
        key += word
        if len(key) > 2 and word not in LITTLE_WORDS:
            yield key, Form.OPENING
    if len(words) == 1:
        if (bare := _JOINED_LEGAL.sub("", words[0])) != words[0]:
            yield bare, Form.OPENING
        return
    main = [word for word in words[:MOST_WORDS] if word not in _LINKS and word != "s"]
    if len(main) < 2:
        return
    for word in main[1:]:
        if len(word) > 3:
            yield word, Form.PART
    initials = "".join([word[0] for word in main])
    yield initials, Form.INITIALS
    for word in legal[:2]:
        yield initials + word[0], Form.INITIALS
    if len(legal) > 1:
        yield initials + legal[0][0] + legal[1][0], Form.INITIALS
    if len(main) > 2:
        yield main[-2] + main[-1], Form.PART
        yield initials[:-1] + main[-1], Form.OPENING
    if len(main) > 3:
        yield initials[:-1], Form.INITIALS
    if len(words) == 3 and words[1] in _LINKS:
        yield initials[0] + words[1][0] + initials[1], Form.INITIALS
        yield initials[0] + words[1] + initials[1], Form.OPENING
    if len(words[0]) >= LONG_PLACE and english_words().get(words[0]) == "name":
        yield from ((words[0][:size] + words[1], Form.CLIPPED) for size in (3, 4))
    for first, second in ((2, 2), (3, 3), (1, 3)):
        yield main[0][:first] + main[1][:second], Form.ABBREVIATION


_CAPITALISED = r"(?:\p{Lu}|\p{Ll}\p{Lu})[\p{L}\d'’&-]*"
_PHRASE = rf"{_CAPITALISED}(?: (?:& |of )?{_CAPITALISED})*"
_FORMERLY = rf"(?:formerly(?: known as| called)?|doing business as|trading as) ({_PHRASE})"
_WHERE = r"(?:headquartered|based|located|founded|incorporated) in [^.]*"
OWN = 0.5  # of a name's uses; one that is more spread out is a place, a partner or a term of the trade


def former_names(descriptions: list[str]) -> Iterator[tuple[int, str]]:
    frame = pl.DataFrame({"name": descriptions}).with_row_index()
    yield from frame.with_columns(pl.col("name").str.extract(_FORMERLY)).drop_nulls().iter_rows()


def brands(descriptions: list[str]) -> Iterator[tuple[int, str]]:
    """Capitalised phrases in mid-sentence, and the first word of each, as folded words."""
    found = pl.col("name").str.replace_all(_WHERE, "").str.extract_all(rf"[\p{{Ll}},;:] {_PHRASE}")
    frame = pl.DataFrame({"name": descriptions}).with_row_index().with_columns(found).explode("name")
    frame = frame.drop_nulls().with_columns(pl.col("name").str.slice(2))
    frame = frame.with_columns(name=words(frame["name"]).str.replace_all(" and ", " ", literal=True))
    frame = pl.concat([frame, frame.with_columns(pl.col("name").str.extract(r"^(\S+) "))]).drop_nulls()
    uses = frame.group_by("index", "name").len()
    own = (pl.col("len") > OWN * pl.col("len").sum().over("name")) & (pl.col("name").str.len_chars() > 2)
    yield from uses.filter(own).drop("len").sort("index", "name").iter_rows()
