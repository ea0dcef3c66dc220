"""Term frequencies: how many records hold each value, word and trigram."""

from typing import NamedTuple

import numpy as np

from samewise.compare.records import Layout, Records, fingerprints
from samewise.compare.tokens import HASH, SLOTS, TRIGRAMS, WORD_MARKS, WORDS, Tokens, blank_tokens, read
from samewise.compiled import AHEAD, Bytes, Hashes, Ints, Longs, in_batches, in_threads, kernel, prefetch

WORD_SLOTS = 1 << 21  # words that share a slot share a count; a larger table falls out of cache
RECORDS_A_BUCKET = 4  # in looking values up; smaller buckets take longer to count than they save
BUCKETS_FROM = 4096  # records; the values of fewer are found sooner than buckets are counted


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
    starts = _bucket_starts(counts, records.size)
    in_batches(lambda rows: _look_up(records.hashes[rows], counts, starts, out[rows]), records.size, 4096)
    return out


def _bucket_starts(counts: Counts, records: int) -> Ints:
    """Cut the range of hashes into even buckets, and return by field where each begins among its values."""
    if records < BUCKETS_FROM:
        return np.outer(np.diff(counts.field_start), (0, 1)).astype(np.int32)
    starts = np.zeros((len(counts.field_start) - 1, records // RECORDS_A_BUCKET + 1), np.int32)
    _count_buckets(counts, starts)
    return starts.cumsum(axis=1, out=starts)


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
def _look_up(hashes: Hashes, counts: Counts, starts: Ints, out: Ints) -> None:
    """Find each value's count by bisection, between the places where its bucket and the next one start."""
    buckets = np.uint64(starts.shape[1] - 1)
    for field in range(hashes.shape[1]):
        part = slice(counts.field_start[field], counts.field_start[field + 1])
        values, frequencies, places = counts.values[part], counts.frequencies[part], starts[field]
        for row in range(len(hashes) if len(values) else 0):
            prefetch(places, _bucket(hashes[min(row + 2 * AHEAD, len(hashes) - 1), field], buckets))
            soon = places[_bucket(hashes[min(row + AHEAD, len(hashes) - 1), field], buckets)]
            prefetch(values, soon)
            prefetch(frequencies, soon)
            value = hashes[row, field]
            bucket = _bucket(value, buckets)
            low, high = np.uint32(places[bucket]), np.uint32(places[bucket + np.uint64(1)])
            while high - low > 1:
                middle = np.uint32((low + high) // 2)
                low, high = (middle, high) if values[middle] <= value else (low, middle)
            out[row, field] = frequencies[low] if low < high and values[low] == value else 0


@kernel
def _bucket(value: np.uint64, buckets: np.uint64) -> np.uint64:
    return (value >> np.uint64(32)) * buckets >> np.uint64(32)


@kernel
def _count_buckets(counts: Counts, starts: Ints) -> None:
    for field in range(len(starts)):
        for value in counts.values[counts.field_start[field] : counts.field_start[field + 1]]:
            starts[field, _bucket(value, np.uint64(starts.shape[1] - 1)) + np.uint64(1)] += 1
