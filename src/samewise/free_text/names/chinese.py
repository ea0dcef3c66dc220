"""A Chinese company's name in its four parts, and the short forms that people make of them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import rjieba

from samewise.free_text.names.forms import Form
from samewise.free_text.words import glued

_ORGANISATION = re.compile(r"(?:集团|控股|股份|有限|责任|总?公司|合伙企业|合作社|事务所)+$|[厂店]$")
_BRACKETS = re.compile(r"\((.*?)\)")
_RANK = re.compile("省|市|自治区|经济特区|[区县](?=....)")
_LISTING_MARKS = re.compile(r"^(?:s?\*?st|\*|xd|退市)|(?<=[^\x00-\x7f])[ab退]$")
_INSTITUTION = re.compile("(?:医院|[大中小]学|学院|学校)$")
_ATTACHED = re.compile(".+(?:附属|大学)(.{4,})")  # a university's hospital or school
_LETTERS = re.compile("[a-z0-9]+")
WELL_KNOWN = 400  # rarer place names in jieba's dictionary are as often trade names

_is_word = lru_cache(maxsize=1 << 16)(rjieba.has_word)


class Parts(NamedTuple):
    division: str
    trade_name: str
    industry: str
    organisation: str


def four_parts(name: str) -> Parts:
    """Of a folded name: 杭州 云杉 网络科技 有限公司. Any part but the trade name may be empty."""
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
    """Exchanges mark a listed company's short name with its share class and its troubles."""
    return glued(_LISTING_MARKS.sub("", short_name.replace(" ", "")))


def home_of(name: str, parts: Parts) -> str:
    """The town of a hospital or school. Unlike a company, it is another one in another town."""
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


def short_name_forms(short_name: str) -> Iterator[tuple[str, Form]]:
    bare = without_listing_marks(short_name)
    yield glued(short_name), Form.NAME
    yield bare, Form.NAME if len(bare) > 2 or "st" not in short_name else Form.OPENING
    if len(bare) == 4 and not _LETTERS.match(bare):
        yield bare[:2], Form.OPENING
        if _is_place(bare[:2]):
            yield bare[2:], Form.OPENING
            yield bare[0] + bare[2:], Form.OPENING
        else:
            yield bare[2:], Form.PART
        yield bare[0] + bare[2], Form.ABBREVIATION


def _opens_with_place(name: str, size: int) -> bool:
    """The fewer characters that it would leave, the better known a place must be."""
    left = len(name) - size
    return left >= 2 and _is_place(name[:size], 0 if left >= 4 else WELL_KNOWN)


@lru_cache(maxsize=1 << 16)
def _is_place(word: str, least_uses: int = 0) -> bool:
    if not rjieba.has_word(word) or rjieba.suggest_freq(word) < least_uses:
        return False
    return bool(rjieba.tag(word)[0][1] == "ns")


def _trade_name_size(rest: str) -> int:
    """It ends where a word of the dictionary begins; the industry's words have two characters each."""
    for size in (2, 3, 4):
        following = rest[size : size + 2]
        if not following or (len(following) == 2 and _is_word(following)):
            return size
    return 2 + len(rest) % 2
