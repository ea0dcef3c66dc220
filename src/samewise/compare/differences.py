"""Say in what way two unequal values differ, since a typo and another flat look alike by distance alone.

Each way is one bit. The kernels only report them, and the model has learnt what each is worth.
"""

from typing import NamedTuple

import numpy as np

from samewise.compare.levels import UNKNOWN_DIGIT, common_prefix, contains, edits, mailbox_length
from samewise.compare.overlap import Weights, word_frequency
from samewise.compare.tokens import BEGIN, HASH, SHAPE, STOP, WORD_MARKS, WORDS, Tokens, letters_of
from samewise.compare.vocabulary import FEMALE, MALE, SMALL_WORD, Vocabulary, look_up
from samewise.compiled import Floats, Ints, inlined, kernel

DIFFERENCES = (
    "other number",  # each value has a number that the other lacks
    "extra number",  # only one has
    "other word",
    "extra word",
    "other qualifier",  # another flat, legal form or time of day
    "extra qualifier",
    "opposite",  # North and South, or a man's name and a woman's
    "extra marker",  # a word such as "II", "Plus" or "Holding" on one side
    "other start",
    "other ending",  # all but the last letters agree
    "adjacent",  # consecutive serial numbers, or dates within a week
    "distant",  # dates a generation apart
    "short form",  # a nickname, an acronym or a clipped word accounts for a difference
    "other column",  # the value stands in the other record's second column of that kind
    "known names",  # both are given names in their own right
    "unknown name",  # only one is, so the other may be a typo of it
    "same domain",  # two mailboxes of one firm or provider
)
(
    OTHER_NUMBER, EXTRA_NUMBER, OTHER_WORD, EXTRA_WORD, OTHER_QUALIFIER, EXTRA_QUALIFIER, OPPOSITE,
    EXTRA_MARKER, OTHER_START, OTHER_ENDING, ADJACENT, DISTANT, SHORT_FORM, OTHER_COLUMN, KNOWN_NAMES,
    UNKNOWN_NAME, SAME_DOMAIN,
) = (1 << bit for bit in range(len(DIFFERENCES)))  # fmt: skip

# What is left of one side's words when typos, clipped words and acronyms are paired off. The weights are
# inverse document frequencies. A word that many records hold is a real word, and so no typo.
LEFTOVER = ("words left over", "rarest left over", "commonest left over", "share paired off")
MOST_ALIGNED = 24  # words of a value; pairing is quadratic, and in longer texts one word decides nothing
NEAR_SERIAL = 30  # serial numbers this close may have been issued to one family or one batch
GENERATION_YEARS = 15
ZERO = ord("0")


class Alignment(NamedTuple):
    """Scratch space for pairing off the words of two values."""

    unpaired: Ints  # by side and word: 1 until the word has a counterpart
    leftover: Floats  # by side: the numbers that LEFTOVER names


def blank_alignment() -> Alignment:
    return Alignment(np.zeros((2, MOST_ALIGNED), np.int32), np.zeros((2, len(LEFTOVER)), np.float32))


@kernel
def of_qualifiers(a: int, b: int) -> int:
    return 0 if a == b else OTHER_QUALIFIER if a and b else EXTRA_QUALIFIER


@kernel
def of_spelling(a: Ints, b: Ints) -> int:
    shared = common_prefix(a, b)
    return OTHER_START if shared == 0 else OTHER_ENDING * (shared >= max(len(a), len(b)) - 2)


@kernel
def of_given_names(a: np.uint64, b: np.uint64, vocabulary: Vocabulary) -> int:
    ours, theirs = look_up(vocabulary.sexes, a), look_up(vocabulary.sexes, b)
    if look_up(vocabulary.nicknames, a + b):
        return SHORT_FORM | OPPOSITE * (ours * theirs == MALE * FEMALE)
    if not (ours and theirs):
        return UNKNOWN_NAME * (ours != theirs)
    return KNOWN_NAMES | OPPOSITE * (ours * theirs == MALE * FEMALE)


@kernel
def of_emails(a: Ints, b: Ints) -> int:
    ours, theirs = a[mailbox_length(a) :], b[mailbox_length(b) :]
    return of_spelling(a, b) | SAME_DOMAIN * (len(ours) == len(theirs) == common_prefix(ours, theirs))


@kernel
def of_codes(a: Ints, b: Ints) -> int:
    shared, found = common_prefix(a, b), of_spelling(a, b)
    if len(a) - shared <= 4 and len(b) - shared <= 4 and shared >= 2:
        ours, theirs = _number(a[shared:]), _number(b[shared:])
        found |= ADJACENT * (ours >= 0 and theirs >= 0 and abs(ours - theirs) <= NEAR_SERIAL)
    return found


@kernel
def of_dates(a: Ints, b: Ints) -> int:
    if len(a) != 8 or len(b) != 8 or a[0] == UNKNOWN_DIGIT or b[0] == UNKNOWN_DIGIT:
        return 0
    years = _number(a[:4]) - _number(b[:4])
    found = DISTANT * (abs(years) >= GENERATION_YEARS)
    if _number(a) >= 0 and _number(b) >= 0:
        months, days = _number(a[4:6]) - _number(b[4:6]), _number(a[6:]) - _number(b[6:])
        found |= ADJACENT * (0 < abs(365 * years + 30.4 * months + days) <= 7)
    return found


@kernel
def _number(letters: Ints) -> int:
    """Return the number that these digits spell, or -1 if any is no digit."""
    value = 0
    for letter in letters:
        if not ZERO <= letter <= ZERO + 9:
            return -1
        value = 10 * value + letter - ZERO
    return value


@kernel
def of_words(
    a: Tokens, b: Tokens, field: int, vocabulary: Vocabulary, weights: Weights, out: Alignment, work: Ints
) -> int:
    """Pair off the words of two texts, describe what is left in `out`, and return how the texts differ."""
    ours, theirs = _words_of(a, field), _words_of(b, field)
    our_letters, their_letters = letters_of(a, field), letters_of(b, field)
    _mark_unshared(ours, our_letters, b, their_letters, out.unpaired[0])
    _mark_unshared(theirs, their_letters, a, our_letters, out.unpaired[1])
    shortened = _pair_acronyms(ours, our_letters, theirs, their_letters, vocabulary, out.unpaired, 0)
    shortened |= _pair_acronyms(theirs, their_letters, ours, our_letters, vocabulary, out.unpaired, 1)
    for i in range(len(ours)):
        for j in range(len(theirs) if out.unpaired[0, i] and not ours[i, SHAPE] else 0):
            if out.unpaired[1, j] and not theirs[j, SHAPE]:
                one, other = _spelling(ours[i], our_letters), _spelling(theirs[j], their_letters)
                typo = _is_typo(one, other, work)
                if (typo or _is_clipped(one, other)) and not _are_opposites(ours[i], theirs[j], vocabulary):
                    out.unpaired[0, i] = out.unpaired[1, j] = 0
                    shortened |= not typo
                    break
    our_numbers, our_markers = _sum_up(ours, out.unpaired[0], vocabulary, weights, out.leftover[0])
    their_numbers, their_markers = _sum_up(theirs, out.unpaired[1], vocabulary, weights, out.leftover[1])
    found = SHORT_FORM * shortened | OTHER_START * (out.unpaired[0, 0] & out.unpaired[1, 0])
    found |= _by_sides(our_numbers, their_numbers, OTHER_NUMBER, EXTRA_NUMBER)
    found |= _by_sides(out.leftover[0, 0] > 0, out.leftover[1, 0] > 0, OTHER_WORD, EXTRA_WORD)
    return int(found) | (
        OPPOSITE if our_markers & their_markers else EXTRA_MARKER * (our_markers != their_markers)
    )


@inlined
def _words_of(tokens: Tokens, field: int) -> Ints:
    first = tokens.at[field, WORDS]
    return tokens.words[first : min(tokens.at[field + 1, WORDS], first + MOST_ALIGNED)]


@inlined
def _spelling(word: Ints, letters: Ints) -> Ints:
    return letters[word[BEGIN] : word[STOP]]


@kernel
def _by_sides(ours: bool, theirs: bool, both: int, one: int) -> int:
    return both if ours and theirs else one * (ours or theirs)


@kernel
def _mark_unshared(words: Ints, letters: Ints, other: Tokens, other_letters: Ints, unpaired: Ints) -> None:
    """A word is shared if the other record has it in any field, or has it run together with another."""
    unpaired[0] = 0
    for at in range(len(words)):
        unpaired[at] = not other.word_fields[words[at, HASH] % WORD_MARKS]
        spelling = _spelling(words[at], letters)
        if unpaired[at] and len(spelling) >= 6 and not words[at, SHAPE]:
            unpaired[at] = not _is_spread_over_words(spelling, other_letters)
    for first in range(len(words)):
        for last in range(first + 1, min(first + 3, len(words))):
            if not (unpaired[first] and unpaired[last]):
                break
            if _is_spread_over_words(letters[words[first, BEGIN] : words[last, STOP]], other_letters):
                for at in range(first, last + 1):
                    unpaired[at] = 0


@kernel
def _is_spread_over_words(part: Ints, text: Ints) -> bool:
    """Return whether some whole words of the text spell `part`, when spaces and hyphens are ignored."""
    for start in range(len(text)):
        if text[start] == part[0] and (start == 0 or text[start - 1] < ZERO):
            i, j = 0, start
            while i < len(part) and j < len(text) and (part[i] == text[j] or min(part[i], text[j]) < 46):
                i, j = i + (part[i] <= text[j]), j + (text[j] <= part[i])
            if i == len(part) and (j == len(text) or text[j] < ZERO):
                return True
    return False


@kernel
def _is_typo(a: Ints, b: Ints, work: Ints) -> bool:
    longer = max(len(a), len(b))
    allowed = 1 + (longer >= 8)
    return longer >= 4 and (a[0] == b[0] or a[-1] == b[-1]) and edits(a, b, allowed, work) <= allowed


@kernel
def _is_clipped(a: Ints, b: Ints) -> bool:
    """Return whether the shorter word is the start of the longer, or keeps some of its letters in order."""
    if len(a) > len(b):
        a, b = b, a
    if a[0] != b[0] or len(a) > 4:
        return bool(a[0] == b[0] and contains(a, b))
    kept = 0
    for letter in b:
        kept += kept < len(a) and a[kept] == letter
    return kept == len(a)


@kernel
def _are_opposites(one: Ints, other: Ints, vocabulary: Vocabulary) -> bool:
    group = look_up(vocabulary.markers, np.uint64(one[HASH]))
    clipped = min(one[STOP] - one[BEGIN], other[STOP] - other[BEGIN]) == 1  # "n" may be "north"
    return not clipped and 0 < group == look_up(vocabulary.markers, np.uint64(other[HASH]))


@kernel
def _pair_acronyms(
    words: Ints,
    letters: Ints,
    full: Ints,
    full_letters: Ints,
    vocabulary: Vocabulary,
    unpaired: Ints,
    side: int,
) -> bool:
    """Pair off each word that is the initials of a run of the other side's words."""
    found = False
    for at in range(len(words)):
        acronym = _spelling(words[at], letters)
        for first in range(len(full) if unpaired[side, at] and 2 <= len(acronym) <= 7 else 0):
            spelled, end = 0, first
            while spelled < len(acronym) and end < len(full):
                if full_letters[full[end, BEGIN]] == acronym[spelled] and (
                    spelled or unpaired[1 - side, end]
                ):
                    spelled += 1
                elif not spelled or look_up(vocabulary.markers, np.uint64(full[end, HASH])) != SMALL_WORD:
                    break
                end += 1
            if spelled == len(acronym):
                unpaired[side, at], found = 0, True
                for covered in range(first, end):
                    unpaired[1 - side, covered] = 0
                break
    return found


@kernel
def _sum_up(
    words: Ints, unpaired: Ints, vocabulary: Vocabulary, weights: Weights, out: Floats
) -> tuple[bool, int]:
    """Fill `out`, and return whether a number is left over and a bit for each group of markers that is."""
    count = rarest = paired = total = 0.0
    commonest, numbers, markers = 1.0, False, 0
    for at in range(len(words)):
        weight = weights.of_count[word_frequency(weights, words[at, HASH])]
        total, paired = total + weight, paired + weight * (not unpaired[at])
        group = look_up(vocabulary.markers, np.uint64(words[at, HASH])) if unpaired[at] else SMALL_WORD
        if group != SMALL_WORD:
            markers |= (group > 0) << group
            numbers |= words[at, SHAPE] != 0
            if not words[at, SHAPE]:
                count, rarest, commonest = count + 1, max(rarest, weight), min(commonest, weight)
    out[0], out[1], out[2], out[3] = count, rarest, commonest * (count > 0), paired / max(total, 1e-6)
    return numbers, markers
