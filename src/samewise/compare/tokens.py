"""One record spelled out into letters, three-letter runs and words, in buffers that are used again."""

from typing import NamedTuple

import numpy as np

from samewise.compare.records import NEWLINE, TAB, Layout
from samewise.compiled import Bytes, Ints, Shorts, inlined, kernel, mix

LONGEST = 600  # letters of a value that are compared; more would slow long descriptions for little gain
SLOTS, WORD_MARKS = 1 << 16, 1 << 15  # runs and words are hashed into tables so small that they stay in cache

# The columns of Reading.words. FIRST and END bound the word's own runs; SHAPE is 0 unless it has digits.
HASH, FIELD, FIRST, END, SHAPE, LENGTH = range(6)
# The columns of Reading.at.
LETTERS, RUNS, WORDS = range(3)
BARE_NUMBER = 1  # the shape of a word that is all digits


class Tokens(NamedTuple):
    letters: Ints  # code points
    runs: Shorts  # a slot for each three letters in a row, spaces and hyphens aside
    earlier: Shorts  # by run: a bit for each field that had it before
    words: Ints  # each only once in a field
    at: Ints  # by field, and one more: where its letters, runs and words begin
    run_fields: Shorts  # by slot: a bit for each field that holds the run
    word_fields: Shorts


def blank_tokens(layout: Layout) -> Tokens:
    fields = len(layout.style)
    room = fields * LONGEST
    return Tokens(
        letters=np.empty(room, np.int32),
        runs=np.empty(room, np.uint16),
        earlier=np.empty(room, np.uint16),
        words=np.empty((room, 6), np.int32),
        at=np.zeros((fields + 1, 3), np.int32),
        run_fields=np.zeros(SLOTS, np.uint16),
        word_fields=np.zeros(WORD_MARKS, np.uint16),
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
    for run in range(tokens.at[fields, RUNS]):
        tokens.run_fields[tokens.runs[run]] = 0
    for word in range(tokens.at[fields, WORDS]):
        tokens.word_fields[tokens.words[word, HASH] % WORD_MARKS] = 0
    for field in range(fields):
        end = tokens.at[field, LETTERS]
        full = end + LONGEST
        while not TAB <= text[at] <= NEWLINE:
            letter = np.int64(text[at])
            at += 1
            if letter >= 0xC0:
                more = 1 + (letter >= 0xE0) + (letter >= 0xF0)
                letter &= 0x3F >> more
                for _ in range(more):
                    letter = letter << 6 | text[at] & 0x3F
                    at += 1
            if end < full:
                tokens.letters[end] = letter
                end += 1
        at += 1
        tokens.at[field + 1, LETTERS] = end
        tokens.at[field + 1, RUNS] = tokens.at[field, RUNS]
        tokens.at[field + 1, WORDS] = tokens.at[field, WORDS]
        if layout.spelled[field]:
            _split(tokens, field)


@kernel
def _stands_alone(letter: int) -> bool:
    """Scripts that are written without spaces, where each character serves as a word."""
    return letter >= 0xE00 and (letter < 0xF00 or 0x3040 <= letter < 0xA000 or letter >= 0x20000)


@kernel
def _split(tokens: Tokens, field: int) -> None:
    """Hyphens split a word unless it has digits, so that "kdl-40v" is the same word as "kdl40v"."""
    letters, bit = letters_of(tokens, field), field_bit(field)
    runs, words = tokens.at[field, RUNS], tokens.at[field, WORDS]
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
        first, state, shape = runs, 0, BARE_NUMBER
        for position in range(at, end):
            letter = int(np.int64(letters[position]))
            if letter == 45:
                continue
            if _stands_alone(letter):
                before = 0  # two such characters say as much as three letters
            slot = np.uint64(before << 42 | last << 21 | letter) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(
                48
            )
            tokens.runs[runs], tokens.earlier[runs] = slot, tokens.run_fields[slot]
            tokens.run_fields[slot] |= bit
            runs += 1
            before, last = last, letter
            state = state * 1_000_003 + letter
            if not 46 <= letter <= 57:
                shape = (shape * 31 + letter) & 0xFFFFFF
        if runs > first:
            word = tokens.words[words]
            word[HASH] = mix(np.uint64(state)) >> np.uint64(33)
            word[FIELD], word[FIRST], word[END] = field, min(first + 2, runs), runs
            word[SHAPE], word[LENGTH] = shape if digits else 0, runs - first
            words += not tokens.word_fields[word[HASH] % WORD_MARKS] & bit
            tokens.word_fields[word[HASH] % WORD_MARKS] |= bit
        at = max(end, at + 1)
    tokens.at[field + 1, RUNS], tokens.at[field + 1, WORDS] = runs, words
