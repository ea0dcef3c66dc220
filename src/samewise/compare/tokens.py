"""Split one record into letters, trigrams and words, in buffers that are reused from record to record."""

from typing import NamedTuple

import numpy as np

from samewise.compare.records import NEWLINE, TAB, Layout
from samewise.compiled import Bytes, Ints, Shorts, inlined, kernel, mix
from samewise.fields.kinds import QUALIFIER

LONGEST = 600  # letters of a value that are compared; more would slow long descriptions for little gain
# Trigrams and words are hashed into tables so small that they stay in cache.
SLOTS, WORD_MARKS = 1 << 16, 1 << 15

# The columns of Tokens.words. FIRST and END bound the word's own trigrams, and BEGIN and STOP its letters.
# SHAPE is 0 unless it has digits.
HASH, FIELD, FIRST, END, SHAPE, LENGTH, BEGIN, STOP = range(8)
# The columns of Tokens.at.
LETTERS, TRIGRAMS, WORDS = range(3)
QUALIFIER_SIGN, SPACE, AT_SIGN, HYPHEN = map(ord, (QUALIFIER, " ", "@", "-"))
LAST_LETTER, LAST_TWO = (1 << 21) - 1, (1 << 42) - 1
ONE = np.uint64(1)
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
    place = np.uint64(at)  # an unsigned index needs no test for a count from the end
    for field in range(fields):
        end = tokens.at[field, LETTERS]
        full, qualifier = end + LONGEST, 0
        while not TAB <= text[place] <= NEWLINE:
            letter = np.int64(text[place])
            place += ONE
            if letter >= 0xC0:
                more = 1 + (letter >= 0xE0) + (letter >= 0xF0)
                letter &= 0x3F >> more
                for _ in range(more):
                    letter = letter << 6 | text[place] & 0x3F
                    place += ONE
            if qualifier or letter == QUALIFIER_SIGN:
                qualifier = int((qualifier * 131 + letter) % 1_000_000_007 + 1)
            elif end < full:
                tokens.letters[np.uint64(end)] = letter
                end += 1
        place += ONE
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
def _has_digits(letters: Ints) -> bool:
    """Return whether there is a digit before the first word of these letters ends."""
    for letter in letters:
        if letter in (SPACE, AT_SIGN) or _stands_alone(letter):
            break
        if 48 <= letter <= 57:
            return True
    return False


@kernel
def _split(tokens: Tokens, field: int) -> None:
    """List a field's words and trigrams. A hyphen splits a word unless it has digits, as "kdl-40v" does."""
    letters, bit = letters_of(tokens, field), field_bit(field)
    trigrams, words = tokens.at[field, TRIGRAMS], tokens.at[field, WORDS]
    recent = at = 0  # `recent` holds the last three letters, in 21 bits each
    while at < len(letters):
        first, state, shape, end, digits = trigrams, 0, BARE_NUMBER, at, False
        while end < len(letters):
            letter = int(np.int64(letters[np.uint64(end)]))
            alone = _stands_alone(letter)
            if letter in (SPACE, AT_SIGN) or (alone and end > at):
                break
            if letter == HYPHEN:
                if not (digits or _has_digits(letters[end:])):
                    break
                end, digits = end + 1, True
                continue
            # Two characters that stand alone say as much as three letters.
            recent = (recent & (LAST_LETTER if alone else LAST_TWO)) << 21 | letter
            slot = np.uint64(recent) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(48)
            tokens.trigrams[np.uint64(trigrams)] = slot
            tokens.earlier[np.uint64(trigrams)] = tokens.trigram_fields[slot]
            tokens.trigram_fields[slot] |= bit
            trigrams, end, state = trigrams + 1, end + 1, state * 1_000_003 + letter
            digits |= 48 <= letter <= 57
            shape = shape if 46 <= letter <= 57 else (shape * 31 + letter) & 0xFFFFFF
            if alone:
                break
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
