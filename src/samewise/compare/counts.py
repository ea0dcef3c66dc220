"""Term frequencies: how many records hold each value, word and trigram."""

from typing import NamedTuple

import numpy as np

from samewise.compare.records import Layout, Records, fingerprints
from samewise.compare.tokens import HASH, SLOTS, TRIGRAMS, WORD_MARKS, WORDS, Tokens, blank_tokens, read
from samewise.compiled import Bytes, Hashes, Ints, Longs, in_batches, in_threads, kernel

WORD_SLOTS = 1 << 21  # words that share a slot share a count; a larger table falls out of cache
SEARCH_STEPS = 4  # after so many, a value among a million is usually found


class Counts(NamedTuple):
    values: Hashes  # sorted within each field
    frequencies: Ints  # of each value
    field_start: Longs  # where each field's values begin, and one more
    spread: Longs  # by field: see spread_of
    words: Ints  # by slot
    trigrams: Ints  # by slot
    records: int

    def of_field(self, field: int) -> tuple[Hashes, Ints]:
        part = slice(self.field_start[field], self.field_start[field + 1])
        return self.values[part], self.frequencies[part]


def count(records: Records, layout: Layout, thinning: int = 1) -> Counts:
    """Count the values of all records, and the words and trigrams of one record in `thinning`."""

    def count_values(field: int) -> tuple[Hashes, Longs]:
        values, frequencies = np.unique(records.hashes[:, field], return_counts=True)
        return values[values != 0], frequencies[values != 0]

    def count_text(rows: slice) -> tuple[Ints, Ints]:
        words, trigrams = np.zeros(WORD_SLOTS, np.int32), np.zeros(SLOTS, np.int32)
        _count_text(records.text, start[rows], layout, blank_tokens(layout), words, trigrams)
        return (words * thinning, trigrams * thinning) if thinning > 1 else (words, trigrams)

    # Reading in the text's own order is faster.
    start = np.sort(records.start[fingerprints(records) % np.uint64(thinning) == 0])
    text = in_batches(count_text, len(start), max(len(start) // 2 + 1, 10_000))
    return _assemble(in_threads(count_values, range(len(layout.style))), text, records.size)


def no_counts(fields: int) -> Counts:
    """Return the counts of no records."""
    values = np.empty(0, np.uint64), np.empty(0, np.int64)
    return _assemble([values] * fields, [(np.zeros(WORD_SLOTS, np.int32), np.zeros(SLOTS, np.int32))], 0)


def with_records(counts: Counts, new: Records, layout: Layout) -> Counts:
    """Return the counts with the values, words and trigrams of further records. `records` stays as it was."""
    if not new.size:
        return counts
    more = count(new, layout)
    return _adjusted(counts, more, 1)._replace(
        words=counts.words + more.words, trigrams=counts.trigrams + more.trigrams
    )


def without_records(counts: Counts, gone: Records, layout: Layout) -> Counts:
    """Return the counts without the values of some counted records. Their words may not have been counted."""
    left = _adjusted(counts, count(gone, layout), -1)
    held = left.frequencies > 0
    field_start = np.cumsum([0, *left.spread[:, 0]])
    return left._replace(
        values=left.values[held], frequencies=left.frequencies[held], field_start=field_start
    )


def _adjusted(counts: Counts, other: Counts, sign: int) -> Counts:
    """Add or subtract the frequencies of a few values."""
    spread, changes = counts.spread.copy(), []
    for field in range(len(spread)):
        (values, frequencies), (wanted, change) = counts.of_field(field), other.of_field(field)
        at, end = values.searchsorted(wanted), values.searchsorted(wanted, "right")
        old = np.zeros(len(at), np.int64)
        old[at < end] = frequencies[at[at < end]]
        new = np.maximum(old + sign * change, 0)
        spread[field] += spread_of(new[new > 0]) - spread_of(old[old > 0])
        changes.append((counts.field_start[field] + at, at == end, new))
    at, is_new, new = map(np.concatenate, zip(*changes, strict=True))
    frequencies, inserted = np.insert(counts.frequencies, at[is_new], 0), np.append(0, is_new.cumsum())
    frequencies[at + inserted[:-1]] = new
    return counts._replace(
        values=np.insert(counts.values, at[is_new], other.values[is_new]),
        frequencies=frequencies,
        field_start=counts.field_start + inserted[other.field_start],
        spread=spread,
    )


def frequencies_of(records: Records, counts: Counts) -> Ints:
    """Return, by record and field, how many counted records hold that value."""
    out = np.zeros(records.hashes.shape, np.int32)
    in_batches(lambda rows: _look_up(records.hashes[rows], counts, out[rows]), records.size, 4096)
    return out


def spread_of(frequencies: Longs) -> Longs:
    """Return how many values a field has, how many records hold one, and how many pairs share one."""
    return np.array([len(frequencies), frequencies.sum(), frequencies @ (frequencies - 1)], np.int64)


def _assemble(fields: list[tuple[Hashes, Longs]], text: list[tuple[Ints, Ints]], records: int) -> Counts:
    return Counts(
        values=np.concatenate([values for values, _ in fields]),
        frequencies=np.concatenate([frequencies for _, frequencies in fields]).astype(np.int32),
        field_start=np.cumsum([0, *(len(values) for values, _ in fields)]),
        spread=np.array([spread_of(frequencies) for _, frequencies in fields]),
        words=sum((words for words, _ in text[1:]), text[0][0]),
        trigrams=sum((trigrams for _, trigrams in text[1:]), text[0][1]),
        records=records,
    )


@kernel
def _count_text(
    text: Bytes, start: Longs, layout: Layout, tokens: Tokens, words: Ints, trigrams: Ints
) -> None:
    for at in start:
        read(text, at, layout, tokens)
        for trigram in range(tokens.at[-1, TRIGRAMS]):
            trigrams[tokens.trigrams[trigram]] += tokens.earlier[trigram] == 0
        # Clearing each mark on the way counts a word only once, however many fields hold it.
        for word in range(tokens.at[-1, WORDS]):
            code = tokens.words[word, HASH]
            words[code % WORD_SLOTS] += tokens.word_fields[code % WORD_MARKS] != 0
            tokens.word_fields[code % WORD_MARKS] = 0


@kernel
def _look_up(hashes: Hashes, counts: Counts, out: Ints) -> None:
    """Find each value's count by interpolation search, which suits hashes as they are spread evenly.

    Each step is taken for all the rows in turn, so that the processor waits for many of them at once.
    """
    for field in range(hashes.shape[1]):
        part = slice(counts.field_start[field], counts.field_start[field + 1])
        values, frequencies = counts.values[part], counts.frequencies[part]
        density, last = len(values) / 2.0**63, len(values) - 1
        for _ in range(SEARCH_STEPS if len(values) else 0):
            for row in range(len(hashes)):
                at = out[row, field]
                gap = np.int64(hashes[row, field] >> np.uint64(1)) - np.int64(values[at] >> np.uint64(1))
                out[row, field] = min(max(at + int(gap * density), 0), last)
        for row in range(len(hashes) if len(values) else 0):
            at, value = out[row, field], hashes[row, field]
            while at > 0 and values[at] > value:
                at -= 1
            while at < last and values[at] < value:
                at += 1
            out[row, field] = frequencies[at] * (values[at] == value)
