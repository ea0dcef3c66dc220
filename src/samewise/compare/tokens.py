"""Split one record into letters, trigrams and words, in buffers that are reused from record to record."""

from typing import NamedTuple

import numpy as np

from samewise.compare.records import NEWLINE, TAB, Layout
from samewise.compiled import Bytes, Ints, Shorts, inlined, kernel, mix
from samewise.fields.kinds import QUALIFIER

LONGEST = 600  # letters of a value that are compared; more would slow long descriptions for little gain
SLOTS, WORD_MARKS = (
    1 << 16,
    1 << 15,
)  # trigrams and words are hashed into tables so small that they stay in cache

# The columns of Tokens.words. FIRST and END bound the word's own trigrams, and BEGIN and STOP its letters.
# SHAPE is 0 unless it has digits.
HASH, FIELD, FIRST, END, SHAPE, LENGTH, BEGIN, STOP = range(8)
# The columns of Tokens.at.
LETTERS, TRIGRAMS, WORDS = range(3)
QUALIFIER_SIGN = ord(QUALIFIER)
BARE_NUMBER = 1  # the shape of a word that is all digits


class Tokens(NamedTuple):
    letters: Ints  # code points
    trigrams: Shorts  # a slot for each three letters in a row, spaces and hyphens aside
    earlier: Shorts  # by trigram: a bit for each field that had it before
    words: Ints  # each only once in a field
    at: Ints  # by field, and one more: where its letters, trigrams and words begin
    trigram_fields: Shorts  # by slot: a bit for each field that holds the trigram
    word_fields: Shorts
    qualifiers: Ints  # by field: a hash of the qualifier, or 0


def blank_tokens(layout: Layout) -> Tokens:
    fields = len(layout.style)
    room = fields * LONGEST
    return Tokens(
        letters=np.empty(room, np.int32),
        trigrams=np.empty(room, np.uint16),
        earlier=np.empty(room, np.uint16),
        words=np.empty((room, 8), np.int32),
        at=np.zeros((fields + 1, 3), np.int32),
        trigram_fields=np.zeros(SLOTS, np.uint16),
        word_fields=np.zeros(WORD_MARKS, np.uint16),
        qualifiers=np.zeros(fields, np.int32),
    )


@kernel
def field_bit(field: int) -> int:
    return 1 << (field & 15)


@inlined
def letters_of(tokens: Tokens, field: int) -> Ints:
    return tokens.letters[tokens.at[field, LETTERS] : tokens.at[field + 1, LETTERS]]


@kernel
def read(text: Bytes, at: int, layout: Layout, tokens: Tokens) -> None:
    """Replace what `tokens` holds with the record that begins at `at`."""
    fields = len(layout.style)
    for trigram in range(tokens.at[fields, TRIGRAMS]):
        tokens.trigram_fields[tokens.trigrams[trigram]] = 0
    for word in range(tokens.at[fields, WORDS]):
        tokens.word_fields[tokens.words[word, HASH] % WORD_MARKS] = 0
    for field in range(fields):
        end = tokens.at[field, LETTERS]
        full, qualifier = end + LONGEST, 0
        while not TAB <= text[at] <= NEWLINE:
            letter = np.int64(text[at])
            at += 1
            if letter >= 0xC0:
                more = 1 + (letter >= 0xE0) + (letter >= 0xF0)
                letter &= 0x3F >> more
                for _ in range(more):
                    letter = letter << 6 | text[at] & 0x3F
                    at += 1
            if qualifier or letter == QUALIFIER_SIGN:
                qualifier = int((qualifier * 131 + letter) % 1_000_000_007 + 1)
            elif end < full:
                tokens.letters[end] = letter
                end += 1
        at += 1
        tokens.qualifiers[field] = qualifier
        tokens.at[field + 1, LETTERS] = end
        tokens.at[field + 1, TRIGRAMS] = tokens.at[field, TRIGRAMS]
        tokens.at[field + 1, WORDS] = tokens.at[field, WORDS]
        if layout.spelled[field]:
            _split(tokens, field)


@kernel
def initials_of(tokens: Tokens, field: int) -> int:
    """Return the hash that the field's initials have as a word, or -1 if they make no likely acronym."""
    letters, state, count = letters_of(tokens, field), 0, 0
    for word in tokens.words[tokens.at[field, WORDS] : tokens.at[field + 1, WORDS]]:
        if word[LENGTH] > 3 or (word[LENGTH] == 3 and count == 0):  # this skips "of", "and" and "for"
            state, count = state * 1_000_003 + letters[word[BEGIN]], count + 1
    return int(np.int64(mix(np.uint64(state)) >> np.uint64(33))) if 2 <= count <= 6 else -1


@kernel
def _stands_alone(letter: int) -> bool:
    """Return whether a character is of a script without spaces, in which each serves as a word."""
    return letter >= 0xE00 and (letter < 0xF00 or 0x3040 <= letter < 0xA000 or letter >= 0x20000)


@kernel
def _split(tokens: Tokens, field: int) -> None:
    """List a field's words and trigrams. A hyphen splits a word unless it has digits, as "kdl-40v" does."""
    letters, bit = letters_of(tokens, field), field_bit(field)
    trigrams, words = tokens.at[field, TRIGRAMS], tokens.at[field, WORDS]
    before = last = at = 0
    while at < len(letters):
        end, hyphen, digits = at, -1, False
        while end < len(letters) and letters[end] != 32 and letters[end] != 64:
            if _stands_alone(letters[end]):
                end += end == at
                break
            digits |= 48 <= letters[end] <= 57
            if letters[end] == 45 and hyphen < 0:
                hyphen = end
            end += 1
        if hyphen >= 0 and not digits:
            end = hyphen
        first, state, shape = trigrams, 0, BARE_NUMBER
        for position in range(at, end):
            letter = int(np.int64(letters[position]))
            if letter == 45:
                continue
            if _stands_alone(letter):
                before = 0  # two such characters say as much as three letters
            slot = np.uint64(before << 42 | last << 21 | letter) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(
                48
            )
            tokens.trigrams[trigrams], tokens.earlier[trigrams] = slot, tokens.trigram_fields[slot]
            tokens.trigram_fields[slot] |= bit
            trigrams += 1
            before, last = last, letter
            state = state * 1_000_003 + letter
            if not 46 <= letter <= 57:
                shape = (shape * 31 + letter) & 0xFFFFFF
        if trigrams > first:
            word = tokens.words[words]
            word[HASH] = mix(np.uint64(state)) >> np.uint64(33)
            word[FIELD], word[FIRST], word[END] = field, min(first + 2, trigrams), trigrams
            word[SHAPE], word[LENGTH] = shape if digits else 0, trigrams - first
            word[BEGIN], word[STOP] = at, end
            words += not tokens.word_fields[word[HASH] % WORD_MARKS] & bit
            tokens.word_fields[word[HASH] % WORD_MARKS] |= bit
        at = max(end, at + 1)
    tokens.at[field + 1, TRIGRAMS], tokens.at[field + 1, WORDS] = trigrams, words
