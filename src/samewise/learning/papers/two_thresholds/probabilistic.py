"""Fellegi and Sunter's scorer, in which a field agrees if its similarity reaches a tuned cut-off."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samewise.compiled import Floats, Hashes, Ints, kernel, mix
from samewise.learning.papers.two_thresholds.deterministic import settle_bounds
from samewise.learning.papers.two_thresholds.scorer import Answered, Kernels, Scorer
from samewise.learning.papers.two_thresholds.swarm import Swarm, fly

MOST_STEPS, SETTLED = 20, 0.002  # EM ends once no rate moves by more
PARTS = 256  # a pair is shared out in whole parts, so that sums do not depend on the order of the pairs


class Patterns(NamedTuple):
    """Buffers. Pairs that agree, differ and are missing in the same fields are one pattern to EM."""

    code: NDArray[np.uint32]  # by pair
    slots: Ints  # a hash table of patterns
    first: Ints  # by pattern: a pair that has it
    pairs: Ints  # by pattern: how many have it, and how many of those are a "yes"
    state: Ints  # by field and pattern: 1 agrees, 0 differs, -1 is missing
    odds: Floats  # by pattern
    matches: Ints  # by pattern, in parts
    rates: Floats  # by field: m, then u


def room_for_patterns(pairs: int, fields: int) -> Patterns:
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
def estimate_rates(found: Patterns, cut_offs: Floats, answered: Answered) -> None:
    """Into `found.rates`."""
    matches, m, u = found.matches[: _find_patterns(found, cut_offs, answered)], found.rates[0], found.rates[1]
    for pattern in range(len(matches)):
        matches[pattern] = PARTS * (found.pairs[0, pattern] - found.pairs[1, pattern])
    _count_rates(found.state, matches, u)
    for pattern in range(len(matches)):
        matches[pattern] = PARTS * found.pairs[1, pattern]
    _count_rates(found.state, matches, m)  # EM starts from the answers, so that its two classes are theirs
    for _ in range(MOST_STEPS):
        _expect_matches(found, matches, len(answered.labels))
        if _count_rates(found.state, matches, m) < SETTLED:
            break


@kernel
def _find_patterns(found: Patterns, cut_offs: Floats, answered: Answered) -> int:
    """A code is a number in base 3. Past 20 fields it wraps round, and serves as a hash."""
    code, slots, mask = found.code, found.slots, np.uint64(len(found.slots) - 1)
    code[:], slots[:] = 0, -1
    for field in range(len(cut_offs)):
        similarity, cut_off = answered.columns[field], cut_offs[field]
        for pair in range(len(code)):
            digit = np.uint32(similarity[pair] >= 0) + np.uint32(similarity[pair] >= cut_off)
            code[pair] = np.uint32(3) * code[pair] + digit
    count = 0
    for pair in range(len(code)):
        slot = np.uint64(code[pair]) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40) & mask
        while slots[slot] >= 0 and code[np.uint32(found.first[np.uint32(slots[slot])])] != code[pair]:
            slot = slot + np.uint64(1) & mask
        if slots[slot] < 0:
            slots[slot], found.first[count], found.pairs[0, count], found.pairs[1, count] = count, pair, 0, 0
            count += 1
        found.pairs[0, np.uint32(slots[slot])] += 1
        found.pairs[1, np.uint32(slots[slot])] += answered.labels[pair]
    for field in range(len(cut_offs)):
        for pattern in range(count):
            value = answered.columns[field, found.first[pattern]]
            found.state[field, pattern] = int(value >= 0) + int(value >= cut_offs[field]) - 1
    return count


@kernel
def _count_rates(state: Ints, parts: Ints, rates: Floats) -> float:
    """How often each field agrees where it is present, never quite 0 or 1. Returns the largest change."""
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
def _expect_matches(found: Patterns, matches: Ints, pairs: int) -> None:
    total, odds, one = 0, found.odds, np.float32(1)
    for pattern in range(len(matches)):
        total += matches[pattern]
    odds[: len(matches)] = (total + 1) / (PARTS * pairs - total + 1)
    for field in range(len(found.state)):
        m, u, states = found.rates[0, field], found.rates[1, field], found.state[field]
        agreeing, differing = m / u, (one - m) / (one - u)
        for pattern in range(len(matches)):
            odds[pattern] *= agreeing if states[pattern] > 0 else differing if states[pattern] == 0 else one
    for pattern in range(len(matches)):
        chance = one - one / (one + odds[pattern])
        matches[pattern] = np.int32(np.float32(found.pairs[0, pattern]) * np.float32(PARTS) * chance)


BASELINE_CUT_OFF = 0.8  # the paper gives none; this forgives one slip in five letters
NOTCHES = 20  # cut-offs move in steps of 0.05; with finer ones the swarm would seldom come back to one
CUT_OFFS = (np.arange(NOTCHES + 1) / NOTCHES - 1e-4).clip(0).astype(np.float32)  # 0.8 takes in 4 of 5
REMEMBERED = 1 << 14


class Memory(NamedTuple):
    """The weights of cut-offs that were tried before, since EM is most of the work."""

    notch: Ints  # by field and notch: the first notch at which as many answered pairs agree
    keys: Hashes
    weights: Floats  # by key
    bounds: Floats  # a buffer, by field: the weight of differing, then of agreeing
    patterns: Patterns


class Probabilistic(Scorer):
    """A position is every field's cut-off. It serves only the answers that it was made for."""

    def __init__(self, features: Floats) -> None:
        pairs, fields = features.shape
        self.lowest, self.highest = np.zeros(fields, np.float32), np.ones(fields, np.float32)
        self.baseline = np.full(fields, BASELINE_CUT_OFF, np.float32)
        self.weight_count = 3 * fields + 1
        below = (np.searchsorted(np.sort(column), CUT_OFFS) for column in features.T)
        memory = Memory(
            notch=np.array([np.searchsorted(count, count) for count in below], np.int32),
            keys=np.zeros(REMEMBERED, np.uint64),
            weights=np.empty((REMEMBERED, 2 * fields + 1), np.float32),
            bounds=np.empty(2 * fields, np.float32),
            patterns=room_for_patterns(pairs, fields),
        )
        self.kernels = Kernels(memory, _settle, _score, _fly)


@kernel
def _settle(memory: Memory, position: Floats, answered: Answered, weights: Floats) -> None:
    """The cut-offs, and then the fields' weights as the deterministic scorer keeps its bounds."""
    fields, key = len(position), np.uint64(0)
    for field in range(fields):
        notch = int(position[field] * NOTCHES + 0.5)
        weights[field], key = CUT_OFFS[notch], mix(key + np.uint64(1 + memory.notch[field, notch]))
    slot = key % np.uint64(REMEMBERED)
    if memory.keys[slot] != key:
        estimate_rates(memory.patterns, weights[:fields], answered)
        for field in range(fields):
            m, u = memory.patterns.rates[0, field], memory.patterns.rates[1, field]
            memory.bounds[field], memory.bounds[fields + field] = math.log((1 - m) / (1 - u)), math.log(m / u)
        settle_bounds(fields, memory.bounds, answered, memory.weights[slot])
        memory.keys[slot] = key
    for at in range(2 * fields + 1):
        weights[fields + at] = memory.weights[slot, at]


@kernel
def _score(memory: Memory, weights: Floats, columns: Floats, begin: int, work: Floats, out: Floats) -> None:
    fields = len(columns)
    out[:] = weights[-1]
    for field in range(fields):
        cut_off, differing, agreeing = weights[field], weights[fields + field], weights[2 * fields + field]
        similarity = columns[field][begin:]
        for pair in range(len(out)):
            weight = agreeing if similarity[pair] >= cut_off else differing
            out[pair] += weight if similarity[pair] >= 0 else np.float32(0)


@kernel
def _fly(memory: Memory, swarm: Swarm, answered: Answered, luck: Floats) -> None:
    fly(_settle, _score, memory, swarm, answered, luck)
