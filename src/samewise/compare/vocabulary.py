"""What the kernels know about particular words: nicknames, given names, and words that mark a variant."""

from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.compare.records import hash_cells, lay_out
from samewise.compare.tokens import HASH, blank_tokens, read
from samewise.compiled import Bytes, Hashes, kernel
from samewise.fields.kinds import Kind
from samewise.fields.lexicon import given_names

Sound = tuple[str, str]

MALE, FEMALE, EITHER_SEX = 1, 2, 3

# Words that tell apart things of one name. Two words of one group exclude each other.
_MARKERS = (
    "n s e w ne nw se sw north south east west northeast northwest southeast southwest northern southern "
    "eastern western central nord sud ost norte sur upper lower",
    "ii iii iv vi vii viii ix xi xii 2nd 3rd 4th second third fourth jr sr junior senior",
    "plus plusplus sharp minus pro max mini lite ultra deluxe premium professional standard basic upgrade",
    "holding holdings service services management verwaltungs beteiligungs international europe asia "
    "americas foundation trust finance capital properties immobilien",
    "xxs xs xl xxl xxxl small medium large aa aaa",
    "black white red blue green pink yellow purple brown silver gold navy orange beige",
    "mens womens men women boys girls kids ladies youth left right front rear",
    "elementary primary middle high secondary erratum reply correction remix live acoustic instrumental",
)
_SMALL_WORDS = "and of the for de la der und"  # an acronym may skip these
SMALL_WORD = len(_MARKERS) + 1


class WordTable(NamedTuple):
    """A number from 1 for each of some words, found by the word's hash."""

    hashes: Hashes  # sorted
    values: Bytes


class Vocabulary(NamedTuple):
    nicknames: WordTable  # keyed by the sum of the hashes of a name and its nickname
    sexes: WordTable  # MALE, FEMALE or EITHER_SEX, for each known given name
    markers: WordTable  # the number of a marker's group, or SMALL_WORD


@cache
def vocabulary(with_names: bool) -> Vocabulary:
    """Return the word tables. Those of names take time to load, so a table without people gets none."""
    nothing = _table(np.empty(0, np.uint64), [])
    return Vocabulary(*((_nicknames(), _sexes()) if with_names else (nothing, nothing)), _markers())


@kernel
def look_up(table: WordTable, key: np.uint64) -> int:
    """Return the word's number, or 0 if the table lacks it."""
    low, high = 0, len(table.hashes)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if table.hashes[middle] < key else (low, middle)
    return int(table.values[low]) if low < len(table.hashes) and table.hashes[low] == key else 0


def sound_of(name: str) -> Sound | None:
    """Return a name's Soundex and Metaphone codes. Either alone joins too many different names."""
    from jellyfish import metaphone, soundex

    # Soundex keeps the first letter as written, and "c" may be "k", so that letter is left to Metaphone.
    return (soundex(name)[1:], metaphone(name.replace("y", "i"))) if name.isascii() else None


def _table(hashes: Hashes, values: list[int]) -> WordTable:
    order = np.argsort(hashes)
    return WordTable(hashes[order], np.array(values, np.uint8)[order])


def _nicknames() -> WordTable:
    import nicknames

    with nicknames.with_names_csv_path() as path:
        pairs = pl.read_csv(path.read_bytes()).filter(relationship="has_nickname")
    hashes = hash_cells(pairs.select("name1", "name2"))[2]
    return _table(hashes[:, 0] + hashes[:, 1], [1] * len(pairs))


def _sexes() -> WordTable:
    names = given_names()
    sexes = names["sex"].replace_strict({"m": MALE, "f": FEMALE, "u": EITHER_SEX})
    return _table(hash_cells(names.select("name"))[2][:, 0], sexes.to_list())


def _markers() -> WordTable:
    groups, layout = [*_MARKERS, _SMALL_WORDS], lay_out([Kind.TITLE])
    text, starts, _ = hash_cells(pl.DataFrame({"words": groups}))
    tokens, hashes, numbers = blank_tokens(layout), [], []
    for number, (group, start) in enumerate(zip(groups, starts, strict=True), 1):
        read(text, start, layout, tokens)
        hashes.append(tokens.words[: len(group.split()), HASH].astype(np.uint64))
        numbers += [number] * len(hashes[-1])
    return _table(np.concatenate(hashes), numbers)
