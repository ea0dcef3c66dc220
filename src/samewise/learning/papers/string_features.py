"""The active-learning paper's features: one or more string similarities for each field."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from rapidfuzz.distance import Jaro, JaroWinkler, Levenshtein
from rapidfuzz.process import cpdist

from samewise.compiled import Floats, Ints
from samewise.fields.kinds import Kind
from samewise.learning.protocol import Pairs

Measure = Callable[[Sequence[str], Sequence[str]], Floats]

levenshtein: Measure = partial(cpdist, scorer=Levenshtein.normalized_similarity, dtype=np.float32)
jaro: Measure = partial(cpdist, scorer=Jaro.similarity, dtype=np.float32)
jaro_winkler: Measure = partial(cpdist, scorer=JaroWinkler.similarity, dtype=np.float32)


def jaccard(left: Sequence[str], right: Sequence[str]) -> Floats:
    words = ((set(a.split()), set(b.split())) for a, b in zip(left, right, strict=True))
    return np.array([len(a & b) / max(len(a | b), 1) for a, b in words], np.float32)


def exact(left: Sequence[str], right: Sequence[str]) -> Floats:
    return np.array([a == b for a, b in zip(left, right, strict=True)], np.float32)


class FieldFeatures:
    """Measures chosen by each field's kind. A missing value scores 0, even against another."""

    def __init__(self, measures: Callable[[Kind], Sequence[Measure]]) -> None:
        self._measures = measures

    def fields(self, pairs: Pairs) -> Ints:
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


_RIGHT_OR_WRONG = {Kind.YEAR, Kind.NUMBER, Kind.SEX, Kind.GENERATION}
_FEW_VALUES = {Kind.CATEGORY, Kind.PLACE}
_ONE_WORD = {
    *(Kind.DATE, Kind.POSTCODE, Kind.PHONE, Kind.EMAIL, Kind.NATIONAL_ID, Kind.CODE),
    *(Kind.AMOUNT, Kind.PRICE, Kind.COORDINATES),
}


def _measures(kind: Kind) -> Sequence[Measure]:
    """The paper chooses by hand, and shows its choice for a title, authors, a venue and a year."""
    if kind in _RIGHT_OR_WRONG:
        return (exact,)
    if kind in _FEW_VALUES:
        return (jaccard,)
    if kind in _ONE_WORD:
        return levenshtein, exact
    return levenshtein, jaro_winkler, jaccard


STRING_FEATURES = FieldFeatures(_measures)
