"""Measure what two records share, in whichever fields it stands: words, codes, numbers and trigrams."""

import math
from typing import NamedTuple

import numpy as np

from samewise.compare.counts import WORD_SLOTS, Counts
from samewise.compare.records import Layout
from samewise.compare.tokens import (
    BARE_NUMBER,
    END,
    FIRST,
    HASH,
    LENGTH,
    SHAPE,
    TRIGRAMS,
    WORD_MARKS,
    WORDS,
    Tokens,
    field_bit,
)
from samewise.compiled import Bytes, Floats, Hashes, Ints, count_bits, kernel, prefetch

# Sums over a field, or in the last row over the whole record. Each is weighted by rarity.
TRIGRAM_TOTAL, TRIGRAM_SHARED, WORD_TOTAL, WORD_SHARED, SPREAD, FOUND, LOST_DIGITS = range(7)
# Facts about one side's title and codes, and then four shares of that side.
_SIDE_NAMES = (
    "rarest shared word", "rarest lost word", "lost words", "shared numbers", "lost numbers", "has a code",
    "best code match", "rarest shared code", "nearly shared code", "first word found", "title words",
    "words found", "trigrams found", "title words found", "total word weight",
)  # fmt: skip
(
    RAREST_SHARED, RAREST_LOST, LOST_WORDS, SHARED_NUMBERS, LOST_NUMBERS, CODES, BEST_CODE, RAREST_CODE,
    NEAR_CODE, FIRST_WORD, TITLE_WORDS, FACTS,
) = range(12)  # fmt: skip
# A clash means that each title has a number, or a size, that the other lacks.
_PAIR_NAMES = (
    "mean cosine", "word cosine", "trigram cosine", "title word cosine", "title trigram cosine",
    "number clash", "unit clash", "shared word weight",
)  # fmt: skip
(
    COSINE, WORD_COSINE, TRIGRAM_COSINE, TITLE_WORD_COSINE, TITLE_TRIGRAM_COSINE, NUMBER_CLASH, UNIT_CLASH,
    SHARED_WEIGHT, FIRST_SIDE,
) = range(9)  # fmt: skip
WORDING_NAMES = (*_PAIR_NAMES, *(f"{side}: {name}" for side in ("shorter", "longer") for name in _SIDE_NAMES))
SIDE, WORDING = len(_SIDE_NAMES), len(WORDING_NAMES)

RARE_CODE = 0.6  # as RAREST_CODE measures it: held by five records or fewer
NOTED_WORDS = 12  # title words kept for each pair, of those it shares and again of those it does not

MOST_COUNTED = 1 << 24  # a word in more records weighs as if in this many, which bounds a table of weights
SPELLED_WORDS = 20  # further into a long value, a word is found only if it is spelled the same
CODE_LENGTH = 5  # shorter words with digits are sizes and versions more often than model numbers


class Weights(NamedTuple):
    """Inverse document frequency, scaled so that a word seen once weighs 1."""

    words: Ints
    of_count: Floats
    of_trigram: Bytes  # squared, in 255ths


class Tally(NamedTuple):
    """Scratch space for one side of a pair."""

    sums: Floats
    facts: Floats
    lost_shapes: Hashes  # a bit for each shape, such as "#gb"


def weights_from(counts: Counts) -> Weights:
    size = counts.records + 100  # in a tiny table even a word that every record holds may be rare

    def weight(frequency: Ints) -> Floats:
        return np.asarray(
            np.log(size / np.clip(frequency, 1, counts.records or 1)) / np.log(size), np.float32
        )

    of_count = weight(np.arange(min(counts.words.max(), counts.records, MOST_COUNTED) + 1, dtype=np.int32))
    return Weights(
        counts.words,
        of_count,
        np.ceil(255 * weight(counts.trigrams) ** 2).astype(np.uint8),
    )


def blank_tally(layout: Layout) -> Tally:
    sums = np.zeros((len(layout.style) + 1, 7), np.float32)
    return Tally(sums, np.zeros(FACTS, np.float32), np.zeros(1, np.uint64))


@kernel
def word_frequency(weights: Weights, word: int) -> int:
    """Return how many records hold the word with this hash. The counts may have any power of two slots."""
    return int(min(weights.words[word & (len(weights.words) - 1)], len(weights.of_count) - 1))


@kernel
def prefetch_words(tokens: Tokens, weights: Weights) -> None:
    for word in range(tokens.at[-1, WORDS]):
        prefetch(weights.words, tokens.words[word, HASH] & (len(weights.words) - 1))


@kernel
def tally_trigrams(own: Tokens, other: Tokens, weights: Weights, sums: Floats) -> None:
    all_total = all_shared = 0
    for field in range(len(sums) - 1):
        bit = field_bit(field)
        total = shared = 0
        for trigram in range(np.uint32(own.at[field, TRIGRAMS]), np.uint32(own.at[field + 1, TRIGRAMS])):
            slot, earlier = own.trigrams[trigram], own.earlier[trigram]
            weight, theirs = weights.of_trigram[slot] * (earlier & bit == 0), other.trigram_fields[slot]
            total += weight
            shared += weight * (theirs & bit != 0)
            weight *= earlier == 0  # columns that repeat each other count once
            all_total += weight
            all_shared += weight * (theirs != 0)
        sums[field, TRIGRAM_TOTAL], sums[field, TRIGRAM_SHARED] = total, shared
    sums[-1, TRIGRAM_TOTAL], sums[-1, TRIGRAM_SHARED] = all_total, all_shared


@kernel
def tally_words(
    own: Tokens, other: Tokens, layout: Layout, weights: Weights, tally: Tally, noted: Ints
) -> None:
    """Add up which of one record's words the other has. Note shared title words in row 0, others in 1."""
    sums, facts = tally.sums, tally.facts
    for fact in range(FACTS):
        facts[fact] = 0
    for row in range(len(sums)):
        for column in range(WORD_TOTAL, LOST_DIGITS + 1):
            sums[row, column] = 0
    tally.lost_shapes[0] = 0
    for field in range(len(sums) - 1):
        bit = field_bit(field)
        for at in range(own.at[field, WORDS], own.at[field + 1, WORDS]):
            word = own.words[at]
            frequency = word_frequency(weights, word[HASH])
            weight, theirs = weights.of_count[frequency], other.word_fields[word[HASH] % WORD_MARKS]
            spelled = 1.0 if theirs else 0.0
            if (
                not theirs
                and word[LENGTH] >= 4
                and (at - own.at[field, WORDS] < SPELLED_WORDS or word[SHAPE])
            ):
                # This finds a word that is misspelt, split in two or run into its neighbour.
                for trigram in range(np.uint32(word[FIRST]), np.uint32(word[END])):
                    spelled += other.trigram_fields[own.trigrams[trigram]] != 0
                spelled /= word[END] - word[FIRST]
            found = spelled if spelled >= (1.0 if word[SHAPE] else 0.5) else 0.0
            _add_word(sums[field], weight, theirs & bit != 0, found)
            sums[field, LOST_DIGITS] += word[SHAPE] != 0 and not found
            if not own.word_fields[word[HASH] % WORD_MARKS] & (bit - 1):
                _add_word(sums[-1], weight, theirs != 0, found)
            if theirs:
                facts[RAREST_SHARED] = max(facts[RAREST_SHARED], weight)
            if layout.coded[field] and word[SHAPE]:
                _note_digits(word, spelled, frequency, tally)
            if field == layout.title:
                if facts[TITLE_WORDS] == 0:
                    facts[FIRST_WORD] = found
                facts[TITLE_WORDS] += 1
                if not found and not word[SHAPE]:
                    facts[LOST_WORDS] += 1
                    facts[RAREST_LOST] = max(facts[RAREST_LOST], weight)
                _note_word(noted[0 if found else 1], word[HASH] % WORD_SLOTS + 1)


@kernel
def _add_word(sums: Floats, weight: float, shared: bool, found: float) -> None:
    sums[WORD_TOTAL] += weight * weight
    sums[WORD_SHARED] += weight * weight * shared
    sums[SPREAD] += weight
    sums[FOUND] += weight * found


@kernel
def _note_digits(word: Ints, spelled: float, frequency: int, tally: Tally) -> None:
    facts = tally.facts
    if word[LENGTH] >= CODE_LENGTH:
        facts[CODES] = 1
        facts[BEST_CODE] = max(facts[BEST_CODE], spelled)
        if spelled == 1:
            facts[RAREST_CODE] = max(facts[RAREST_CODE], math.sqrt(2 / max(frequency, 2)))
        else:
            facts[NEAR_CODE] = max(facts[NEAR_CODE], spelled)
    else:
        facts[SHARED_NUMBERS if spelled == 1 else LOST_NUMBERS] += 1
    if spelled < 1 and (word[SHAPE] != BARE_NUMBER or word[LENGTH] < CODE_LENGTH):
        tally.lost_shapes[0] |= np.uint64(1) << np.uint64(
            0 if word[SHAPE] == BARE_NUMBER else 1 + word[SHAPE] % 61
        )


@kernel
def _note_word(noted: Ints, word: int) -> None:
    for at in range(len(noted)):
        if noted[at] == 0 or noted[at] == word:
            noted[at] = word
            return


@kernel
def share(sums: Floats, part: int, whole: int) -> float:
    return float(sums[part] / sums[whole]) if sums[whole] > 0 else 0.0


@kernel
def cosine(a: Floats, b: Floats, shared: int, total: int) -> float:
    return math.sqrt(share(a, shared, total) * share(b, shared, total))


@kernel
def describe(a: Tally, b: Tally, title: int, out: Floats) -> None:
    """Fill `out` with the pair's wording. The side that says less comes first, so order does not matter."""
    if (a.sums[title, SPREAD], a.sums[-1, TRIGRAM_TOTAL]) > (
        b.sums[title, SPREAD],
        b.sums[-1, TRIGRAM_TOTAL],
    ):
        a, b = b, a
    out[WORD_COSINE] = cosine(a.sums[-1], b.sums[-1], WORD_SHARED, WORD_TOTAL)
    out[TRIGRAM_COSINE] = cosine(a.sums[-1], b.sums[-1], TRIGRAM_SHARED, TRIGRAM_TOTAL)
    out[TITLE_WORD_COSINE] = cosine(a.sums[title], b.sums[title], WORD_SHARED, WORD_TOTAL)
    out[TITLE_TRIGRAM_COSINE] = cosine(a.sums[title], b.sums[title], TRIGRAM_SHARED, TRIGRAM_TOTAL)
    out[COSINE] = (
        out[WORD_COSINE] + out[TRIGRAM_COSINE] + out[TITLE_WORD_COSINE] + out[TITLE_TRIGRAM_COSINE]
    ) / 4
    clashes = a.lost_shapes[0] & b.lost_shapes[0]
    out[NUMBER_CLASH] = clashes & np.uint64(1)
    out[UNIT_CLASH] = min(count_bits(clashes >> np.uint64(1)), 2)
    out[SHARED_WEIGHT] = math.log1p(min(a.sums[-1, FOUND], b.sums[-1, FOUND]))
    _describe_side(a, title, out[FIRST_SIDE:])
    _describe_side(b, title, out[FIRST_SIDE + SIDE :])


@kernel
def _describe_side(side: Tally, title: int, out: Floats) -> None:
    for fact in range(FACTS):
        out[fact] = side.facts[fact] if side.facts[fact] <= 1 else 1 + math.log(side.facts[fact])
    out[FACTS] = share(side.sums[-1], FOUND, SPREAD)
    out[FACTS + 1] = share(side.sums[-1], TRIGRAM_SHARED, TRIGRAM_TOTAL)
    out[FACTS + 2] = share(side.sums[title], FOUND, SPREAD)
    out[FACTS + 3] = math.log1p(side.sums[-1, SPREAD])
