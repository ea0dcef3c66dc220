"""The two scorers that add up a weight for each field: the deterministic one and Fellegi-Sunter."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samewise.compiled import Floats, Hashes, Ints, kernel, mix
from samewise.learning.papers.two_thresholds.swarm import Kernels, LabelledPairs, Scorer, Swarm, run_stage

MOST_EM_STEPS, EM_TOLERANCE = 20, 0.002  # EM ends once no rate moves by more
PARTS = 256  # a pair is shared out in whole parts, so that sums do not depend on the order of the pairs

BASELINE_CUT_OFF = 0.8  # the paper gives none; this forgives one typo in five letters
CUT_OFF_STEPS = 20  # cut-offs move in steps of 0.05; with finer ones the swarm would seldom come back to one
# Each is a hair under its step, so that 0.8 admits a similarity of 4/5 in spite of rounding.
CUT_OFFS = (np.arange(CUT_OFF_STEPS + 1) / CUT_OFF_STEPS - 1e-4).clip(0).astype(np.float32)
CACHE_SLOTS = 1 << 14


class Deterministic(Scorer):
    """Maps each similarity linearly onto its field's two bounds, and sums the results.

    A position is every field's lower bound, from -1 to 0, and then every upper bound, from 0 to 1.
    """

    def __init__(self, features: Floats) -> None:
        fields = features.shape[1]
        self.lowest = np.repeat(np.array([-1, 0], np.float32), fields)
        self.highest = self.lowest + 1
        self.baseline = self.lowest + self.highest
        self.weight_count = 2 * fields + 1
        self.kernels = Kernels(fields, _bounds_to_weights, _score_deterministic, _stage_deterministic)


@kernel
def _bounds_to_weights(fields: int, position: Floats, labelled: LabelledPairs, weights: Floats) -> None:
    """Scale the bounds so that a sum spans 1. The last weight is the score when every field is missing."""
    span = 1e-6
    for field in range(fields):
        span += abs(position[fields + field] - position[field])
    weights[-1] = 0
    for field in range(fields):
        weights[field], weights[fields + field] = position[field] / span, position[fields + field] / span
        weights[-1] -= min(weights[field], weights[fields + field])


@kernel
def _score_deterministic(
    fields: int, weights: Floats, columns: Floats, begin: int, work: Floats, out: Floats
) -> None:
    for pair in range(len(out)):
        out[pair] = weights[-1]
    for field in range(fields):
        lower, rise = weights[field], weights[fields + field] - weights[field]
        similarity = columns[field][begin:]
        for pair in range(len(out)):
            out[pair] += lower + rise * similarity[pair] if similarity[pair] >= 0 else np.float32(0)


@kernel
def _stage_deterministic(fields: int, swarm: Swarm, labelled: LabelledPairs, draws: Floats) -> None:
    run_stage(_bounds_to_weights, _score_deterministic, fields, swarm, labelled, draws)


class Patterns(NamedTuple):
    """Buffers for EM, which treats all pairs with the same agreement pattern as one."""

    code: NDArray[np.uint32]  # by pair
    slots: Ints  # a hash table of patterns
    first: Ints  # by pattern: a pair that has it
    pairs: Ints  # by pattern: how many have it, and how many of those are a "yes"
    state: Ints  # by field and pattern: 1 agrees, 0 differs, -1 is missing
    odds: Floats  # by pattern
    matches: Ints  # by pattern, in parts
    rates: Floats  # by field: m, then u


def _pattern_buffers(pairs: int, fields: int) -> Patterns:
    most = min(pairs, 3**fields)
    return Patterns(
        code=np.empty(pairs, np.uint32),
        slots=np.empty(2 << most.bit_length(), np.int32),
        first=np.empty(most, np.int32),
        pairs=np.empty((2, most), np.int32),
        state=np.empty((fields, most), np.int32),
        odds=np.empty(most, np.float32),
        matches=np.empty(most, np.int32),
        rates=np.zeros((2, fields), np.float32),
    )


@kernel
def _estimate_m_and_u(patterns: Patterns, cut_offs: Floats, labelled: LabelledPairs) -> None:
    """Count u among the non-matches, estimate m by EM, and write both into `patterns.rates`."""
    matches = patterns.matches[: _find_patterns(patterns, cut_offs, labelled)]
    m, u = patterns.rates[0], patterns.rates[1]
    for pattern in range(len(matches)):
        matches[pattern] = PARTS * (patterns.pairs[0, pattern] - patterns.pairs[1, pattern])
    _count_rates(patterns.state, matches, u)
    for pattern in range(len(matches)):
        matches[pattern] = PARTS * patterns.pairs[1, pattern]
    _count_rates(patterns.state, matches, m)  # starting from the labels keeps EM's two classes theirs
    for _ in range(MOST_EM_STEPS):
        _expect_matches(patterns, matches, len(labelled.labels))
        if _count_rates(patterns.state, matches, m) < EM_TOLERANCE:
            break


@kernel
def _find_patterns(patterns: Patterns, cut_offs: Floats, labelled: LabelledPairs) -> int:
    """Group the pairs by agreement pattern, coded in base 3. Past 20 fields a code wraps, like a hash."""
    code, slots, mask = patterns.code, patterns.slots, np.uint64(len(patterns.slots) - 1)
    code[:], slots[:] = 0, -1
    for field in range(len(cut_offs)):
        similarity, cut_off = labelled.columns[field], cut_offs[field]
        for pair in range(len(code)):
            digit = np.uint32(similarity[pair] >= 0) + np.uint32(similarity[pair] >= cut_off)
            code[pair] = np.uint32(3) * code[pair] + digit
    count = 0
    for pair in range(len(code)):
        slot = np.uint64(code[pair]) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40) & mask
        while slots[slot] >= 0 and code[np.uint32(patterns.first[np.uint32(slots[slot])])] != code[pair]:
            slot = slot + np.uint64(1) & mask
        if slots[slot] < 0:
            slots[slot], patterns.first[count] = count, pair
            patterns.pairs[0, count] = patterns.pairs[1, count] = 0
            count += 1
        patterns.pairs[0, np.uint32(slots[slot])] += 1
        patterns.pairs[1, np.uint32(slots[slot])] += labelled.labels[pair]
    for field in range(len(cut_offs)):
        for pattern in range(count):
            value = labelled.columns[field, patterns.first[pattern]]
            patterns.state[field, pattern] = int(value >= 0) + int(value >= cut_offs[field]) - 1
    return count


@kernel
def _count_rates(state: Ints, parts: Ints, rates: Floats) -> float:
    """Set each field's smoothed rate of agreement where it is present, and return the largest change."""
    change = 0.0
    for field in range(len(rates)):
        agreeing, present, states = np.int32(0), np.int32(0), state[field]
        for pattern in range(len(parts)):  # in 32 bits, which is twice as fast
            agreeing = np.int32(agreeing + parts[pattern] * (states[pattern] > 0))
            present = np.int32(present + parts[pattern] * (states[pattern] >= 0))
        rate = (agreeing + PARTS / 2) / (present + PARTS)
        change, rates[field] = max(change, abs(rate - rates[field])), rate
    return change


@kernel
def _expect_matches(patterns: Patterns, matches: Ints, pairs: int) -> None:
    """Set the expected number of matches of each pattern (the E step)."""
    total, odds, one = 0, patterns.odds, np.float32(1)
    for pattern in range(len(matches)):
        total += matches[pattern]
    odds[: len(matches)] = (total + 1) / (PARTS * pairs - total + 1)
    for field in range(len(patterns.state)):
        m, u, states = patterns.rates[0, field], patterns.rates[1, field], patterns.state[field]
        agreeing, differing = m / u, (one - m) / (one - u)
        for pattern in range(len(matches)):
            odds[pattern] *= agreeing if states[pattern] > 0 else differing if states[pattern] == 0 else one
    for pattern in range(len(matches)):
        probability = one - one / (one + odds[pattern])
        matches[pattern] = np.int32(np.float32(patterns.pairs[0, pattern]) * np.float32(PARTS) * probability)


class WeightCache(NamedTuple):
    """The weights of cut-offs that were tried before, kept because EM is most of the work."""

    step: Ints  # by field and step: the lowest step at which as many labelled pairs agree
    keys: Hashes
    weights: Floats  # by key
    bounds: Floats  # a buffer, by field: the weight of differing, then of agreeing
    patterns: Patterns


class Probabilistic(Scorer):
    """Fellegi-Sunter, where a field agrees if its similarity reaches a cut-off.

    A position is every field's cut-off. The cache makes an instance valid for one set of labels only.
    """

    def __init__(self, features: Floats) -> None:
        pairs, fields = features.shape
        self.lowest, self.highest = np.zeros(fields, np.float32), np.ones(fields, np.float32)
        self.baseline = np.full(fields, BASELINE_CUT_OFF, np.float32)
        self.weight_count = 3 * fields + 1
        below = (np.searchsorted(np.sort(column), CUT_OFFS) for column in features.T)
        cache = WeightCache(
            step=np.array([np.searchsorted(count, count) for count in below], np.int32),
            keys=np.zeros(CACHE_SLOTS, np.uint64),
            weights=np.empty((CACHE_SLOTS, 2 * fields + 1), np.float32),
            bounds=np.empty(2 * fields, np.float32),
            patterns=_pattern_buffers(pairs, fields),
        )
        self.kernels = Kernels(cache, _cut_offs_to_weights, _score_probabilistic, _stage_probabilistic)


@kernel
def _cut_offs_to_weights(
    cache: WeightCache, position: Floats, labelled: LabelledPairs, weights: Floats
) -> None:
    """Write the cut-offs, then the fields' match weights in the layout of `_bounds_to_weights`."""
    fields, key = len(position), np.uint64(0)
    for field in range(fields):
        step = int(position[field] * CUT_OFF_STEPS + 0.5)
        weights[field], key = CUT_OFFS[step], mix(key + np.uint64(1 + cache.step[field, step]))
    slot = key % np.uint64(CACHE_SLOTS)
    if cache.keys[slot] != key:
        _estimate_m_and_u(cache.patterns, weights[:fields], labelled)
        for field in range(fields):
            m, u = cache.patterns.rates[0, field], cache.patterns.rates[1, field]
            cache.bounds[field], cache.bounds[fields + field] = math.log((1 - m) / (1 - u)), math.log(m / u)
        _bounds_to_weights(fields, cache.bounds, labelled, cache.weights[slot])
        cache.keys[slot] = key
    for at in range(2 * fields + 1):
        weights[fields + at] = cache.weights[slot, at]


@kernel
def _score_probabilistic(
    cache: WeightCache, weights: Floats, columns: Floats, begin: int, work: Floats, out: Floats
) -> None:
    fields = len(columns)
    out[:] = weights[-1]
    for field in range(fields):
        cut_off, differing, agreeing = weights[field], weights[fields + field], weights[2 * fields + field]
        similarity = columns[field][begin:]
        for pair in range(len(out)):
            weight = agreeing if similarity[pair] >= cut_off else differing
            out[pair] += weight if similarity[pair] >= 0 else np.float32(0)


@kernel
def _stage_probabilistic(cache: WeightCache, swarm: Swarm, labelled: LabelledPairs, draws: Floats) -> None:
    run_stage(_cut_offs_to_weights, _score_probabilistic, cache, swarm, labelled, draws)
