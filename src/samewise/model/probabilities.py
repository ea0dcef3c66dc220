"""The m- and u-probabilities: how often matches and unrelated records agree on each field."""

import math
from typing import NamedTuple

import numpy as np

from samewise.compare.evidence import Corpus, Evidence
from samewise.compare.levels import DIFFERENT, EXACT, LEVELS, MISSING, VAGUE
from samewise.compare.records import WORDS
from samewise.compiled import AHEAD, Doubles, Floats, Ints, Longs, kernel, prefetch
from samewise.fields.kinds import Kind

RANDOM_PAIRS = 20_000  # enough to measure any agreement that is common enough to mislead

# How many values a field is thought to have before the table is seen. A table of five rows cannot show
# that a birth date is rare; in a large one the counts take over.
VARIETY = {
    Kind.GIVEN_NAME: 150,
    Kind.MIDDLE_NAME: 50,
    Kind.FAMILY_NAME: 1000,
    Kind.DATE: 5000,
    Kind.EVENT_DATE: 5000,
    Kind.ADDRESS: 5000,
    Kind.COORDINATES: 5000,
    Kind.POSTCODE: 500,
    Kind.PHONE: 20_000,
    Kind.EMAIL: 100_000,
    Kind.NATIONAL_ID: 100_000,
    Kind.CODE: 2000,
    Kind.TITLE: 1000,
    Kind.COMPANY: 300,
    Kind.PEOPLE: 300,
    Kind.TEXT: 300,
    Kind.SEX: 2,
}
LITTLE_VARIETY = 15
CHANCE_BY_LEVEL = np.array([0, 1e9, 60, 10, 2, 2, 1, 2, 1])  # in multiples of one over the variety

# How matches are thought to agree, by level, before any are seen; and how many matches that belief is worth.
USUAL_MATCHES = np.array([0, 0.05, 0.03, 0.04, 0.02, 0.03, 0.04, 0.09, 0.70])
USUAL_TEXT_MATCHES = np.array([0, 0.08, 0.08, 0.12, 0.01, 0.12, 0.08, 0.08, 0.43])
BELIEF_PAIRS = 10


class UProbabilities(NamedTuple):
    of_level: Floats  # by field and level, among random pairs that have both values
    room: Floats  # by field: a value that k other records hold turns up with a chance of about k / room
    pairs: float  # how many pairs there are, candidates or not


def measure_u_probabilities(corpus: Corpus, link: bool) -> UProbabilities:
    size, source = corpus.records.size, corpus.records.source
    everyone = np.arange(size, dtype=np.int32)
    sides = (everyone[source == 0], everyone[source == 1]) if link else (everyone, everyone)
    draws = min(RANDOM_PAIRS, 5 * size) if all(map(len, sides)) else 0
    random = np.random.default_rng(0)  # records are in order of content, so the draw ignores row order
    left, right = (side[random.integers(max(len(side), 1), size=draws)] for side in sides)
    seen = tally_levels(corpus.compare(left[left != right], right[left != right]), None)

    distinct, present, _ = corpus.counts.spread.T
    distinct_share = (distinct + 5) / (present + 5)
    variety = np.array([VARIETY.get(kind, LITTLE_VARIETY) for kind in corpus.kinds]) * distinct_share**2 + 1
    total = seen.sum(axis=1, keepdims=True) + 20
    of_level = (seen + np.minimum(0.5, CHANCE_BY_LEVEL / variety[:, None] * total)) / total
    of_level[:, DIFFERENT] = np.maximum(1 - of_level[:, DIFFERENT + 1 :].sum(axis=1), 0.05)
    pairs = pairs_among(np.bincount(source, minlength=2), link)
    return UProbabilities(of_level.astype(np.float32), (present + variety).astype(np.float32), pairs)


def pairs_among(records: Longs, link: bool) -> float:
    """Return how many pairs there are to compare, given the number of records in each source."""
    size = int(records.sum())
    return float(max(int(records[0]) * int(records[1]) if link else size * (size - 1) / 2, 1))


def tally_levels(evidence: Evidence, weights: Floats | None) -> Doubles:
    """Return the pairs' total weight by field and level. Missing values count for nothing."""
    out = np.zeros((evidence.level.shape[1], len(LEVELS)))
    _tally(evidence, np.ones(evidence.size, np.float32) if weights is None else weights, out)
    out[:, MISSING] = 0
    return out


def m_probabilities(corpus: Corpus, seen: Doubles | float = 0.0) -> Floats:
    """Return the log m-probabilities by field and level: the usual ones, moved by the matches seen."""
    usual = np.where((corpus.layout.style == WORDS)[:, None], USUAL_TEXT_MATCHES, USUAL_MATCHES)
    log_m = seen + BELIEF_PAIRS * usual + 1e-9
    return np.asarray(np.log(log_m / log_m.sum(axis=1, keepdims=True)), np.float32)


@kernel
def _tally(evidence: Evidence, weights: Floats, out: Doubles) -> None:
    for pair in range(len(weights)):
        for field in range(len(out)):
            out[field, evidence.level[pair, field]] += weights[pair]


@kernel
def weigh(evidence: Evidence, frequencies: Ints, chance: UProbabilities, log_m: Floats, out: Floats) -> None:
    """Fill `out` with each pair's log Bayes factor by field, adjusted for term frequency."""
    for pair in range(len(out)):
        prefetch(frequencies, evidence.right[min(pair + AHEAD, len(out) - 1)])
        for field in range(out.shape[1]):
            level = evidence.level[pair, field]
            a, b = frequencies[evidence.left[pair], field], frequencies[evidence.right[pair], field]
            usual, room = chance.of_level[field, level], chance.room[field]
            if level == EXACT:
                usual = (max(max(a, b) - 2, 0) + 0.5) / room
            elif level > VAGUE:
                # A typo in a common value is itself common; and if both values are common, it may be no typo.
                usual = (
                    0.3 * usual
                    + 0.3 * max(a, b, 1) / room
                    + min(10 * max(min(a, b) - 1, 0) / room, 3 * usual)
                )
            out[pair, field] = 0.0 if level == MISSING else log_m[field, level] - math.log(min(usual, 1.0))
