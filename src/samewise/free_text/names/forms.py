"""Derive the forms in which people write an organisation's name, in spaced scripts and in Chinese.

A form's key is its folded words, run together.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import polars as pl
import rjieba

from samewise.fields.letters import words
from samewise.fields.lexicon import word_set
from samewise.fields.organisations import LEGAL_FORMS
from samewise.free_text.words import SPACED_WORD, STOP_WORDS, english_words, glued, has_chinese

# Each legal form as its words, so that S.A. is ("s", "a"). In text, people also leave out the last two.
_LEGAL = {tuple(SPACED_WORD.findall(form)) for form in (*LEGAL_FORMS, "companies", "com")}
_JOINED_LEGAL = re.compile(r"(?<=....)(?:co|corp|group)$")
_LINKS = word_set("of the for de")
MOST_WORDS = 8  # of a name, that forms are made from
LONG_PLACE = 9  # letters from which people clip a well-known name, as in Mass General
_SHORTER = {"saint": "st", "mount": "mt", "fort": "ft", "university": "univ", "united": "utd"}
_RESPELT = (
    _SHORTER | {short: long for long, short in _SHORTER.items()} | {"centre": "center", "center": "centre"}
)
_LIGATURES = str.maketrans({"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"})

_CAPITALISED = r"(?:\p{Lu}|\p{Ll}\p{Lu})[\p{L}\d'’&-]*"
_PHRASE = rf"{_CAPITALISED}(?: (?:& |of )?{_CAPITALISED})*"
_FORMERLY = rf"(?:formerly(?: known as| called)?|doing business as|trading as) ({_PHRASE})"
_WHERE = r"(?:headquartered|based|located|founded|incorporated) in [^.]*"
BRAND_SHARE = 0.5  # of a phrase's uses, in one description; places, partners and jargon are more spread out

_CHINESE_LEGAL = "|".join(filter(has_chinese, LEGAL_FORMS))
_ORGANISATION = re.compile(f"(?:{_CHINESE_LEGAL}|集团|控股|股份|总?公司|合伙企业|合作社|事务所)+$|[厂店]$")
_BRACKETS = re.compile(r"\((.*?)\)")
_RANK = re.compile("省|市|自治区|经济特区|[区县](?=....)")
_LISTING_MARKS = re.compile(r"^(?:s?\*?st|\*|xd|退市)|(?<=[^\x00-\x7f])[ab退]$")
_INSTITUTION = re.compile("(?:医院|[大中小]学|学院|学校)$")
_ATTACHED = re.compile(".+(?:附属|大学)(.{4,})")  # a university's hospital or school
_LETTERS = re.compile("[a-z0-9]+")
_TRADE_CHARACTERS = "酒药茶醋奶"  # that may end a short name of three characters
WELL_KNOWN = 400  # rarer place names in jieba's dictionary are as often trade names
_is_word = lru_cache(maxsize=1 << 16)(rjieba.has_word)


class Form(StrEnum):
    NAME = "name"  # whole, as the directory gives it, with or without its legal form
    LEARNT = "learnt"  # from labelled texts
    CLIPPED = "clipped"  # Acme Pharma
    REORDERED = "reordered"  # Acme University, for the University of Acme
    OPENING = "opening"  # its first words, or a Chinese trade name
    FORMER = "former name"
    INITIALS = "initials"
    PART = "part"  # later words
    ABBREVIATION = "abbreviation"  # the first letters or characters of its words, run together
    BRAND = "brand"  # a name in its description


def name_words(name: str) -> tuple[list[str], list[str]]:
    """Split a folded name into its own words and those of its legal form."""
    words = [word for word in SPACED_WORD.findall(name) if word != "and"]
    start, end = int(len(words) > 1 and words[0] == "the"), len(words)
    while legal := [at for at in range(max(start + 1, end - 4), end) if tuple(words[at:end]) in _LEGAL]:
        end = legal[0]
    return words[start:end], words[end:]


def respelt(words: list[str]) -> Iterator[list[str]]:
    """Yield other spellings of the name, such as St for Saint or ss for ß."""
    if not _RESPELT.keys().isdisjoint(words):
        yield [_RESPELT.get(word, word) for word in words]
    if not all(map(str.isascii, words)) and (plain := [w.translate(_LIGATURES) for w in words]) != words:
        yield plain


def reordered(words: list[str]) -> list[str]:
    """Turn "University of Acme" into "Acme University". Return no words for a name of another pattern."""
    return [*words[2:], words[0]] if 2 < len(words) <= MOST_WORDS and words[1] == "of" else []


def derived_forms(words: list[str], legal: list[str]) -> Iterator[tuple[str, Form]]:
    """Yield the keys of a name's openings, later words, initials and abbreviations."""
    key = ""
    for word in words[:-1][:MOST_WORDS]:
        key += word
        if (len(key) > 2 or words[1:] in (["group"], ["holdings"])) and word not in STOP_WORDS:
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


def former_names(descriptions: list[str]) -> Iterator[tuple[int, str]]:
    frame = pl.DataFrame({"name": descriptions}).with_row_index()
    yield from frame.with_columns(pl.col("name").str.extract(_FORMERLY)).drop_nulls().iter_rows()


def brands(descriptions: list[str]) -> Iterator[tuple[int, str]]:
    """Yield the capitalised phrases, and their first words, that belong mostly to one description."""
    found = pl.col("name").str.replace_all(_WHERE, "").str.extract_all(rf"[\p{{Ll}},;:] {_PHRASE}")
    frame = pl.DataFrame({"name": descriptions}).with_row_index().with_columns(found).explode("name")
    frame = frame.drop_nulls().with_columns(pl.col("name").str.slice(2))
    frame = frame.with_columns(name=words(frame["name"]).str.replace_all(" and ", " ", literal=True))
    frame = pl.concat([frame, frame.with_columns(pl.col("name").str.extract(r"^(\S+) "))]).drop_nulls()
    uses = frame.group_by("index", "name").len()
    own = pl.col("len") > BRAND_SHARE * pl.col("len").sum().over("name")
    yield from uses.filter(own, pl.col("name").str.len_chars() > 2).drop("len").sort(pl.all()).iter_rows()


class Parts(NamedTuple):
    division: str
    trade_name: str
    industry: str
    organisation: str


def four_parts(name: str) -> Parts:
    """Split a folded Chinese name, as 杭州 云杉 网络科技 有限公司. Only the trade name is never empty."""
    inner = [each for each in _BRACKETS.findall(name) if _is_place(each.removesuffix("市"))]
    rest = glued(_BRACKETS.sub("", name)) or glued(name)
    organisation = ""
    if (ending := _ORGANISATION.search(rest)) and ending.start() >= 2:
        rest, organisation = rest[: ending.start()], ending[0]
    division = next((rest[:size] for size in (3, 2) if _opens_with_place(rest, size)), "")
    if division and (rank := _RANK.match(rest, len(division))) and len(rest) >= rank.end() + 2:
        division += rank[0]
    rest = rest[len(division) :]
    size = letters.end() if (letters := _LETTERS.match(rest)) else _trade_name_size(rest)
    return Parts(division or "".join(inner), rest[:size], rest[size:], organisation)


def without_listing_marks(short_name: str) -> str:
    """Remove the marks of share class and special treatment that exchanges add to a short name."""
    return glued(_LISTING_MARKS.sub("", short_name.replace(" ", "")))


def town_of(name: str, parts: Parts) -> str:
    """Return the town of a hospital or school. The same name in another town is another institution."""
    is_local = _INSTITUTION.search(name) and not parts.division.startswith("中国")
    return _RANK.sub("", parts.division) if is_local else ""


def place_before(text: str, start: int) -> str:
    before = text[max(start - 4, 0) : start].rstrip("省市县区")
    return next((before[-size:] for size in (3, 2) if _is_place(before[-size:])), "")


def chinese_forms(name: str, parts: Parts) -> Iterator[tuple[str, Form]]:
    division, trade, industry, organisation = parts
    place = _RANK.sub("", division) if name.startswith(division) else ""
    yield glued(name), Form.NAME
    if place or industry:
        yield place + trade + industry, Form.NAME
    yield trade + industry, Form.CLIPPED if industry else Form.OPENING
    yield trade, Form.OPENING
    if len(trade) == 4:
        yield trade[:2], Form.PART
        yield trade[2:], Form.PART
    if place:
        yield place + trade, Form.CLIPPED
        yield place[0] + trade, Form.ABBREVIATION
        if place == "中国":
            yield from (("国" + letter, Form.ABBREVIATION) for letter in trade[1:2] + industry[:1])
        if not _is_place(place, WELL_KNOWN):
            yield place, Form.PART  # it may be the trade name after all
    if _INSTITUTION.search(name):
        if attached := _ATTACHED.fullmatch(glued(name)):
            yield attached[1], Form.CLIPPED
        if place and len(industry) == 2:
            yield place + trade[0] + industry[0], Form.CLIPPED
    if organisation:
        yield trade + organisation[:2], Form.CLIPPED
    if len(industry) > 2:
        yield trade + industry[:2], Form.CLIPPED
        yield trade + industry[-2:], Form.CLIPPED
        yield trade + industry[0] + industry[2], Form.CLIPPED
    if len(industry) == 2:
        for letter in industry:
            yield trade[0] + letter, Form.ABBREVIATION
            if place:
                yield place[0] + trade[0] + letter, Form.ABBREVIATION
    elif place and not industry:
        for letter in trade[:2]:
            yield place[0] + letter, Form.ABBREVIATION
        yield place[-1] + trade[0], Form.ABBREVIATION


def short_name_forms(short_name: str) -> Iterator[tuple[str, Form]]:
    bare = without_listing_marks(short_name)
    yield glued(short_name), Form.NAME
    yield bare, Form.NAME if len(bare) > 2 or "st" not in short_name else Form.OPENING
    if len(bare) == 3 and bare[2] in _TRADE_CHARACTERS:
        yield bare[:2], Form.OPENING
    if len(bare) == 4 and not _LETTERS.match(bare):
        yield bare[:2], Form.OPENING
        if _is_place(bare[:2]):
            yield bare[2:], Form.OPENING
            yield bare[0] + bare[2:], Form.OPENING
        else:
            yield bare[2:], Form.PART
        yield bare[0] + bare[2], Form.ABBREVIATION


def _opens_with_place(name: str, size: int) -> bool:
    """Whether the name begins with a place. If few characters would remain, it must be well known."""
    left = len(name) - size
    return left >= 2 and _is_place(name[:size], 0 if left >= 4 else WELL_KNOWN)


@lru_cache(maxsize=1 << 16)
def _is_place(word: str, least_uses: int = 0) -> bool:
    if not rjieba.has_word(word) or rjieba.suggest_freq(word) < least_uses:
        return False
    return bool(rjieba.tag(word)[0][1] == "ns")


def _trade_name_size(rest: str) -> int:
    """Return the trade name's length. It ends where a two-character dictionary word begins."""
    for size in (2, 3, 4):
        following = rest[size : size + 2]
        if not following or (len(following) == 2 and _is_word(following)):
            return size
    return 2 + len(rest) % 2
