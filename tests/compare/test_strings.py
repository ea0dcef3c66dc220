import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA, JaroWinkler

from samewise.compare.levels import contains, edits, jaro_winkler

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)
alphabets = st.sampled_from(["ab", "abcdefgh 12", "王李张伟芳北京", "абвгдё", "अआकखि्", "a😀𠀀é"])


@st.composite
def text_pairs(draw):
    """Unrelated texts, or one and a damaged copy of it; up to 400 letters."""
    letters = draw(alphabets)
    length = draw(st.sampled_from([0, 3, 60, 300]))
    a = draw(st.text(letters, min_size=length, max_size=length + length // 3 + 6))
    if draw(st.booleans()):
        return a, draw(st.text(letters, min_size=length, max_size=length + 8))
    b = a
    for _ in range(draw(st.integers(0, 5))):
        at = draw(st.integers(0, len(b)))
        middle = draw(
            st.sampled_from([b[at : at + 2][::-1], b[at + 1 : at + 2], b[at : at + 2] + letters[0]])
        )
        b = b[:at] + middle + b[at + 2 :]
    return a, b


def points(*texts):
    return [np.array([ord(letter) for letter in text], np.int32) for text in texts]


def dirty_scratch():
    return np.full(2000, -7, np.int32)


@seeded
@given(text_pairs(), st.sampled_from([0, 1, 2, 5, 1000]))
def test_edits_agree_with_rapidfuzz(pair, limit):
    assert edits(*points(*pair), limit, dirty_scratch()) == OSA.distance(*pair, score_cutoff=limit)


@seeded
@given(text_pairs())
def test_jaro_winkler_agrees_with_rapidfuzz(pair):
    assert jaro_winkler(*points(*pair), dirty_scratch()) == pytest.approx(JaroWinkler.similarity(*pair))


@seeded
@given(text_pairs())
def test_containment_agrees_with_python(pair):
    a, b = pair
    assert contains(*points(a, b)) == (a in b or b in a)
