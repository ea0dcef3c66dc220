"""Split and fold English and Chinese text, and say how ordinary a word is (as opposed to a name)."""

import gzip
import math
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import polars as pl
import rjieba

from samewise.fields.letters import fold
from samewise.fields.lexicon import word_set

HAN = "\u3400-\u9fff\uf900-\ufaff"
ESCAPED_AND = "&amp;"  # as texts from the web have it
SPACED_WORD = re.compile(rf"([^\W_{HAN}]+)")
UNIT = re.compile(rf"[^\W{HAN}]+|\S")  # a spaced word, a Chinese character or a mark
_ANY_HAN = re.compile(f"[{HAN}]")
_ALPHANUMERIC = re.compile(r"[^\W_]+")

# Ordinariness runs from 0 (only ever a name) to 1. Places and names have a capital whatever they mean.
ENGLISH = {"everyday": 1.0, "familiar": 0.8, "rare": 0.4, "place": 1.0, "name": 0.0}
PHRASE = 0.7  # several ordinary words seldom meet by chance
SELDOM, OFTEN = 60, 3000  # a Chinese word's count in jieba's dictionary, where it counts as 0 and as 1
LISTED = 0.3  # the least for a word that the dictionary lists as no proper noun

STOP_WORDS = word_set(
    """a an and are as at be been but by can did do does for from had has have he her his i if in into is it
    its me my no not of off on or our out over she so than that the their them then there these they this
    those to too up us very was we were what when which who will with would you your also about after again
    all any because before could even ever just more most much never new now one only other own same should
    since some still such through two under well while"""
)


def has_chinese(text: str) -> bool:
    return not text.isascii() and _ANY_HAN.search(text) is not None


def folded(texts: Iterable[str]) -> list[str]:
    """Fold case and accents as tables do, but letter for letter, so that offsets stay valid."""
    texts = [text.replace(ESCAPED_AND, "&".ljust(len(ESCAPED_AND))) for text in texts]
    letters = list(set().union(*(text for text in texts if not text.isascii())))
    plain = fold(pl.Series(letters, dtype=pl.String))
    table = {
        ord(old): new
        for old, new in zip(letters, plain, strict=True)
        if len(new) == 1 and new != old and (new != " " or old.isspace())
    }
    # Lower-casing a whole text could change its length, and translating one is slow.
    changing = re.compile(f"[A-Z{re.escape(''.join(map(chr, table)))}]+")
    return [
        text.lower() if text.isascii() else changing.sub(lambda run: run[0].translate(table), text)
        for text in texts
    ]


def glued(text: str) -> str:
    return "".join(_ALPHANUMERIC.findall(text))


def spaced(text: str) -> str:
    """Put spaces between Chinese words."""
    return " ".join(rjieba.cut(text)) if has_chinese(text) else text


def words_of(text: str) -> list[str]:
    return _ALPHANUMERIC.findall(spaced(text))


@cache
def english_words() -> dict[str, str]:
    """Return each word of SCOWL's list with its class, which is a key of `ENGLISH`."""
    packed = files("samewise.free_text").joinpath("english_words.txt.gz").read_bytes()
    lines = (line.split() for line in gzip.decompress(packed).decode().splitlines())
    return {word: kind for kind, *words in lines for word in words}


def english_ordinariness(words: list[str]) -> float:
    least = min(ENGLISH[english_words().get(word, "name")] for word in words)
    return least if len(words) == 1 else least * PHRASE


def chinese_ordinariness(word: str) -> float:
    if not rjieba.has_word(word):
        return PHRASE * min(map(chinese_ordinariness, (word[:2], word[2:]))) if len(word) == 4 else 0.0
    by_use = math.log(rjieba.suggest_freq(word) / SELDOM) / math.log(OFTEN / SELDOM)
    is_proper = rjieba.tag(word)[0][1] in ("nr", "nrt", "nrfg", "nt", "nz")
    return min(max(by_use, 0.0 if is_proper else LISTED), 1.0)
