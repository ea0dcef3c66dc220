"""The string similarities that the papers' learners use as features, one set for each paper."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

import numpy as np
import polars as pl
from jellyfish import metaphone
from rapidfuzz.distance import Jaro, JaroWinkler, Levenshtein
from rapidfuzz.process import cpdist

from samewise.compare.tokens import LONGEST
from samewise.compare.vocabulary import vocabulary
from samewise.compiled import Floats, Ints
from samewise.fields.kinds import DATES, Kind
from samewise.fields.patient_forms import strict_form
from samewise.learning.protocol import Pairs

Measure = Callable[[Sequence[str], Sequence[str]], Floats]

levenshtein: Measure = partial(cpdist, scorer=Levenshtein.normalized_similarity, dtype=np.float32)
jaro: Measure = partial(cpdist, scorer=Jaro.similarity, dtype=np.float32)
jaro_winkler: Measure = partial(cpdist, scorer=JaroWinkler.similarity, dtype=np.float32)

_EXACT_ONLY = {Kind.YEAR, Kind.NUMBER, Kind.SEX, Kind.GENERATION}
_FEW_VALUES = {Kind.CATEGORY, Kind.PLACE}
_ONE_WORD = {
    *(*DATES, Kind.POSTCODE, Kind.PHONE, Kind.EMAIL, Kind.NATIONAL_ID, Kind.CODE),
    *(Kind.AMOUNT, Kind.PRICE, Kind.COORDINATES),
}

NAMES = {Kind.GIVEN_NAME, Kind.MIDDLE_NAME, Kind.FAMILY_NAME, Kind.PEOPLE}
MOST_WORDS = 30  # pairing is quadratic, and a list of authors can run to thousands
CACHED_SOUNDS = 1 << 16

MISSING = -1.0  # below every similarity, so that no test of "at least" passes


def jaccard(left: Sequence[str], right: Sequence[str]) -> Floats:
    words = ((set(a.split()), set(b.split())) for a, b in zip(left, right, strict=True))
    return np.array([len(a & b) / max(len(a | b), 1) for a, b in words], np.float32)


def exact(left: Sequence[str], right: Sequence[str]) -> Floats:
    return np.array([a == b for a, b in zip(left, right, strict=True)], np.float32)


class FieldFeatures:
    """Features chosen by each field's kind. A missing value scores 0, even against another."""

    def __init__(self, measures: Callable[[Kind], Sequence[Measure]]) -> None:
        self._measures = measures

    def fields(self, pairs: Pairs) -> Ints:
        """Return the field that each feature describes."""
        kinds = pairs.context.corpus.kinds
        return np.array([at for at, kind in enumerate(kinds) for _ in self._measures(kind)], np.int32)

    def of(self, pairs: Pairs) -> Floats:
        fields = self.fields(pairs)
        features = np.zeros((pairs.evidence.size, len(fields)), np.float32)
        for field, kind in enumerate(pairs.context.corpus.kinds):
            present = pairs.context.corpus.records.hashes[:, field] != 0
            both = present[pairs.evidence.left] & present[pairs.evidence.right]
            left, right = pairs.take(both).values(field)
            for column, measure in zip(np.flatnonzero(fields == field), self._measures(kind), strict=True):
                features[both, column] = measure(left, right)
        return features


def _measures(kind: Kind) -> Sequence[Measure]:
    """Choose measures by kind. The active-learning paper shows its choice for only four fields."""
    if kind in _EXACT_ONLY:
        return (exact,)
    if kind in _FEW_VALUES:
        return (jaccard,)
    if kind in _ONE_WORD:
        return levenshtein, exact
    return levenshtein, jaro_winkler, jaccard


STRING_FEATURES = FieldFeatures(_measures)


@lru_cache(CACHED_SOUNDS)
def sound(word: str) -> str:
    """Return the Metaphone code, or the word itself if it has none."""
    return (metaphone(word) if word.isascii() else "") or word


def pair_words(left: str, right: str) -> tuple[list[str], list[str]]:
    """Return each name's distinct words, paired greedily by Jaro similarity. Unpaired words come last."""
    ours, theirs = (list(dict.fromkeys(name.split()))[:MOST_WORDS] for name in sorted((left, right)))
    paired: dict[str, str] = {}
    for _, a, b in sorted((-Jaro.similarity(a, b), a, b) for a in ours for b in theirs):
        if a not in paired and b not in paired.values():
            paired[a] = b
    first, second = list(dict.fromkeys([*paired, *ours])), list(dict.fromkeys([*paired.values(), *theirs]))
    # The names were sorted so that ties fall the same way whichever record is on the left.
    return (first, second) if left <= right else (second, first)


def name_similarity(left: str, right: str) -> float:
    """Average the Jaro similarity of spelling and of sound. By sound alone, John would equal Jane."""
    sides = pair_words(left, right)
    letters = Jaro.similarity(*(" ".join(words) for words in sides))
    sounds = Jaro.similarity(*(" ".join(map(sound, words)) for words in sides))
    return (letters + sounds) / 2


def _names(left: Sequence[str], right: Sequence[str]) -> Floats:
    return np.array(list(map(cache(name_similarity), left, right)), np.float32)


PERSON_FEATURES = FieldFeatures(lambda kind: (_names if kind in NAMES else jaro,))


def similarities(pairs: Pairs) -> Floats:
    """Return the two-thresholds paper's Levenshtein similarity for each pair and field, or MISSING."""
    corpus, evidence = pairs.context.corpus, pairs.evidence
    out = np.empty((evidence.size, len(corpus.kinds)), np.float32)
    for field, kind in enumerate(corpus.kinds):
        left, right = (strict_form(pl.Series(side, dtype=pl.String), kind) for side in pairs.values(field))
        out[:, field] = levenshtein(
            *(side.fill_null("").str.head(LONGEST).to_list() for side in (left, right))
        )
        if corpus.layout.nicknamed[field]:  # by pair, since "chris" has no one standard name
            hashes = corpus.records.hashes[:, field]
            out[
                np.isin(hashes[evidence.left] + hashes[evidence.right], vocabulary(True).nicknames.hashes),
                field,
            ] = 1
        out[(left.is_null() | right.is_null()).to_numpy(), field] = MISSING
    return out
