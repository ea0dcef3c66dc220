"""Every form of every entry's name, by its key."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

from samewise.free_text.inputs import Directory
from samewise.free_text.names.chinese import chinese_forms, four_parts, home_of, short_name_forms
from samewise.free_text.names.forms import Form, Holdings
from samewise.free_text.names.spaced import (
    brands,
    derived_forms,
    former_names,
    name_words,
    reordered,
    respelt,
)
from samewise.free_text.topics import talk_words
from samewise.free_text.words import SPACED_WORD, folded, glued, has_chinese

TRADE_WORD = 4  # names that end in a word before it counts as one
CLIP = 3  # the fewest letters that a word is clipped to


class NameIndex:
    def __init__(self, directory: Directory) -> None:
        self.spaced = Holdings[Form | None]()  # a key with no form is the start of a longer one
        self.chinese = Holdings[Form]()
        self.clipped = Holdings[str]()  # with the whole last word
        self.spellings: set[str] = set()  # words and keys that may be misspelt
        self.homes: dict[int, str] = {}  # of the entries that have namesakes in other towns
        self._endings: list[str] = []
        openings = []
        given = zip(folded(directory.names), folded(directory.short_names), strict=True)
        for entry, (name, short_name) in enumerate(given):
            words = self._add_name(entry, name)
            if has_chinese(short_name):
                self._add_chinese(entry, short_name_forms(short_name))
                self._endings.append(short_name[2:])
                openings.append(short_name[:2])
            elif short_name and name_words(short_name)[0] != words:
                self._add_name(entry, short_name)
        self.add_whole(((e, a) for e, each in enumerate(directory.aliases) for a in each), Form.NAME)
        self.add_whole(former_names(directory.descriptions), Form.FORMER)
        for entry, brand in brands(directory.descriptions):
            self._add_words(entry, brand.split(), Form.BRAND)
        endings = Counter(self._endings) - Counter(openings)
        self._trade_words = {*(word for word, count in endings.items() if count >= TRADE_WORD), *talk_words()}

    def add_whole(self, names: Iterable[tuple[int, str]], form: Form) -> None:
        """Names from which no shorter forms are made."""
        names = list(names)
        for (entry, _), name in zip(names, folded(name for _, name in names), strict=True):
            if has_chinese(name):
                self.chinese.add(entry, [(glued(name), form)])
            else:
                self._add_words(entry, name_words(name)[0], form)

    def allows(self, key: str, form: Form) -> bool:
        """A word of a trade, or one that ends many names, is no name by itself."""
        if key not in self._trade_words or form in (Form.NAME, Form.LEARNT):
            return True
        return form in (Form.OPENING, Form.INITIALS) and not has_chinese(key)

    def _add_name(self, entry: int, name: str) -> list[str]:
        if has_chinese(name):
            parts = four_parts(name)
            self._add_chinese(entry, chinese_forms(name, parts))
            if home := home_of(name, parts):
                self.homes[entry] = home
            self._endings += {parts.industry[:2], parts.industry[-2:], parts.organisation[:2]}
            return []
        words, legal = name_words(name)
        for spelling in (words, *respelt(words)):
            self._add_spelling(entry, spelling, legal)
        self._endings += words[1:]
        return words

    def _add_spelling(self, entry: int, words: list[str], legal: list[str]) -> None:
        key = self._add_words(entry, words, Form.NAME)
        if legal and len(legal[-1]) == 1:
            self._add_words(entry, words + legal, Form.NAME)
        elif legal:
            self.spaced.add(entry, [(key + legal[0], Form.NAME)])
        self._add_words(entry, reordered(words), Form.REORDERED)
        self.spaced.add(entry, derived_forms(words, legal))
        later = zip(accumulate(words), words[1:], strict=False)
        self.clipped.add(entry, [(key + word[:CLIP], word) for key, word in later if len(word) > CLIP])
        self.spellings.update(words)

    def _add_words(self, entry: int, words: list[str], form: Form) -> str:
        if not words:
            return ""
        *starts, key = accumulate(words)
        self.spaced.add(entry, [*((start, None) for start in starts), (key, form)])
        if form is Form.NAME:
            self.spellings.add(key)
        return key

    def _add_chinese(self, entry: int, forms: Iterable[tuple[str, Form]]) -> None:
        held = [each for each in forms if len(each[0]) > 1]
        if held and SPACED_WORD.search(held[0][0]):  # the whole name comes first, and TCL科技 gives TCL
            self.spaced.add(entry, [each for each in held if not has_chinese(each[0])])
            held = [each for each in held if has_chinese(each[0])]
        self.chinese.add(entry, held)
