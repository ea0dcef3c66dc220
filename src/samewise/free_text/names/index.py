"""Index every form of every entry's name, and rank the entries that a form may mean."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any, Generic, NamedTuple, TypeVar

from samewise.free_text.inputs import Directory
from samewise.free_text.names import forms
from samewise.free_text.names.forms import Form
from samewise.free_text.topics import TALK
from samewise.free_text.words import SPACED_WORD, folded, glued, has_chinese

TRADE_WORD = 4  # a word that ends this many names is taken to name their trade
CLIP = 3  # the fewest letters that a word is clipped to


How = TypeVar("How")

# The log-odds that a form means its entry, if it is no ordinary word and no other entry has it.
PRIOR_ODDS = {
    Form.NAME: 4.5,
    Form.LEARNT: 4.0,
    Form.CLIPPED: 3.8,
    Form.REORDERED: 3.8,
    Form.OPENING: 3.2,
    Form.FORMER: 2.5,
    Form.INITIALS: 2.0,
    Form.PART: 1.8,
    Form.ABBREVIATION: 0.9,
    Form.BRAND: 0.8,
}
MOST_MEANINGS = 16  # a derived form that more entries share says nothing; a whole name keeps this many
RIVAL_FORM_PENALTY = 0.5  # widens the gap between a form and a better one that is spelt the same
MOST_BEHIND = 4.0  # in log-odds; context cannot rescue a meaning that is further behind the best
LEAST_ODDS = -4.0  # nor can it rescue one below this


class Holders(Generic[How]):
    """Maps each key to the entries that hold it. Linked tuples take far less memory than a list a key."""

    def __init__(self) -> None:
        self.keys: dict[str, tuple[int, How, Any]] = {}

    def add(self, entry: int, held: Iterable[tuple[str, How]]) -> None:
        for key, how in held:
            self.keys[key] = entry, how, self.keys.get(key)

    def of(self, key: str) -> Iterator[tuple[int, How]]:
        link = self.keys.get(key)
        while link:
            entry, how, link = link
            yield entry, how


class NameIndex:
    def __init__(self, directory: Directory) -> None:
        self.spaced = Holders[Form | None]()  # a key with no form is the start of a longer one
        self.chinese = Holders[Form]()
        self.clipped = Holders[str]()  # with the whole last word
        self.spellings: set[str] = set()  # words and keys that may be misspelt
        self.towns: dict[int, str] = {}  # of the entries that have namesakes in other towns
        self._endings: list[str] = []
        openings = []
        given = zip(folded(directory.names), folded(directory.short_names), strict=True)
        for entry, (name, short_name) in enumerate(given):
            words = self._add_name(entry, name)
            if has_chinese(short_name):
                self._add_chinese(entry, forms.short_name_forms(short_name))
                self._endings.append(short_name[2:])
                openings.append(short_name[:2])
            elif short_name and forms.name_words(short_name)[0] != words:
                self._add_name(entry, short_name)
        self.add_whole(((e, a) for e, each in enumerate(directory.aliases) for a in each), Form.NAME)
        self.add_whole(forms.former_names(directory.descriptions), Form.FORMER)
        for entry, brand in forms.brands(directory.descriptions):
            self._add_words(entry, brand.split(), Form.BRAND)
        endings = Counter(self._endings) - Counter(openings)
        self._trade_words = {word for word, count in endings.items() if count >= TRADE_WORD} | set(dict(TALK))

    def add_whole(self, names: Iterable[tuple[int, str]], form: Form) -> None:
        """Add names exactly as they are given, without deriving shorter forms."""
        names = list(names)
        for (entry, _), name in zip(names, folded(name for _, name in names), strict=True):
            if has_chinese(name):
                self.chinese.add(entry, [(glued(name), form)])
            else:
                self._add_words(entry, forms.name_words(name)[0], form)

    def allows(self, key: str, form: Form) -> bool:
        """Whether the key may stand for an entry. A trade's word, such as "bank", is no name by itself."""
        if key not in self._trade_words or form in (Form.NAME, Form.LEARNT):
            return True
        return form in (Form.OPENING, Form.INITIALS) and not has_chinese(key)

    def _add_name(self, entry: int, name: str) -> list[str]:
        if has_chinese(name):
            parts = forms.four_parts(name)
            self._add_chinese(entry, forms.chinese_forms(name, parts))
            if town := forms.town_of(name, parts):
                self.towns[entry] = town
            self._endings += {parts.industry[:2], parts.industry[-2:], parts.organisation[:2]}
            return []
        words, legal = forms.name_words(name)
        for spelling in (words, *forms.respelt(words)):
            self._add_spelling(entry, spelling, legal)
        self._endings += words[1:]
        return words

    def _add_spelling(self, entry: int, words: list[str], legal: list[str]) -> None:
        key = self._add_words(entry, words, Form.NAME)
        if legal and len(legal[-1]) == 1:
            self._add_words(entry, words + legal, Form.NAME)
        elif legal:
            self.spaced.add(entry, [(key + legal[0], Form.NAME)])
        self._add_words(entry, forms.reordered(words), Form.REORDERED)
        self.spaced.add(entry, forms.derived_forms(words, legal))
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

    def _add_chinese(self, entry: int, keys: Iterable[tuple[str, Form]]) -> None:
        held = [each for each in keys if len(each[0]) > 1]
        if held and SPACED_WORD.search(held[0][0]):  # the whole name comes first, and TCL科技 gives TCL
            self.spaced.add(entry, [each for each in held if not has_chinese(each[0])])
            held = [each for each in held if has_chinese(each[0])]
        self.chinese.add(entry, held)


class Meaning(NamedTuple):
    entry: int
    form: Form
    odds: float


class Found(NamedTuple):
    """A span of text that may be a name, with the entries that it may mean."""

    start: int
    end: int
    meanings: list[Meaning]  # best first
    ordinariness: float
    misspelt: bool

    @property
    def is_likely(self) -> bool:
        return self.meanings[0].odds >= 0 and self.meanings[0].form is not Form.BRAND


NO_NAME = Found(0, 0, [], 0.0, False)


def meanings_of(holders: Iterable[tuple[int, Form]]) -> list[Meaning]:
    """Rank the entries that hold a key, each by its best form, and drop those that are far behind."""
    best: dict[int, Form] = {}
    for entry, form in holders:
        if entry not in best or PRIOR_ODDS[form] > PRIOR_ODDS[best[entry]]:
            best[entry] = form
    top = max((PRIOR_ODDS[form] for form in best.values()), default=0.0)
    gaps = sorted(((1 + RIVAL_FORM_PENALTY) * (top - PRIOR_ODDS[form]), e) for e, form in best.items())
    close = [Meaning(entry, best[entry], top - gap) for gap, entry in gaps if gap <= MOST_BEHIND]
    if len(close) > MOST_MEANINGS:
        return [meaning for meaning in close if meaning.form is Form.NAME][:MOST_MEANINGS]
    return close


def penalised(meanings: list[Meaning], penalty: float) -> list[Meaning]:
    return [Meaning(e, form, odds - penalty) for e, form, odds in meanings if odds - penalty > LEAST_ODDS]


def longest(found: list[Found]) -> list[Found]:
    """Resolve overlapping names. The longest stays, but a doubtful one never hides a likely one."""
    if all(one.end <= other.start for one, other in pairwise(found)):
        return found

    def rank(each: Found) -> tuple[bool, int, float]:
        return not each.is_likely, each.start - each.end, -each.meanings[0].odds

    kept = []
    taken: set[int] = set()
    for each in sorted(found, key=rank):
        if taken.isdisjoint(place := range(each.start, each.end)):
            taken.update(place)
            kept.append(each)
    return sorted(kept)
