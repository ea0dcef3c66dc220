"""Compare pairs of records. A pair's evidence depends on its two records and the counts alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from samewise.compare import levels, overlap
from samewise.compare.counts import Counts, frequencies_of
from samewise.compare.levels import DIFFERENT, EXACT, FAINT, MISSING, PART, SIMILAR, TYPO, VARIANT, Agreement
from samewise.compare.overlap import FOUND, LOST_DIGITS, RUN_SHARED, RUN_TOTAL, SPREAD, Tally, Weights, share
from samewise.compare.records import (
    AMOUNT,
    CODE,
    COUNT,
    DATE,
    EMAIL,
    NAME,
    POINT,
    WORDS,
    Layout,
    Records,
    hash_cells,
    lay_out,
)
from samewise.compare.tokens import LONGEST, Tokens, blank_tokens, letters_of, read
from samewise.compiled import (
    Bytes,
    Flags,
    Floats,
    Hashes,
    Ints,
    Longs,
    in_batches,
    kernel,
    prefetch,
    take_rows,
)
from samewise.fields.kinds import Kind


@cache
def nickname_keys() -> Hashes:
    """For each name and nickname of it, the sum of their two hashes; sorted."""
    import nicknames

    pairs = [
        (row.name1, row.name2) for row in nicknames.name_triplets() if row.relationship == "has_nickname"
    ]
    hashes = hash_cells(pl.DataFrame(pairs, schema=["name", "nickname"], orient="row"))[2]
    return np.unique(hashes[:, 0] + hashes[:, 1])


def sound_alike(a: str, b: str) -> bool:
    """Whether Soundex and Double Metaphone both say so: either alone joins too many different names."""
    from doublemetaphone import doublemetaphone
    from jellyfish import soundex

    if not (a.isascii() and b.isascii()) or soundex(a)[1:] != soundex(b)[1:]:
        return False  # Soundex keeps the first letter as written, and "c" may be "k"
    return any(sound and sound in doublemetaphone(b) for sound in doublemetaphone(a))


FULL = 255  # a similarity of 1, as stored
USUAL = 20_000  # records that show what a usual one holds


class Evidence(NamedTuple):
    """One row a pair."""

    left: Ints
    right: Ints
    level: Bytes  # by field
    similarity: Bytes  # by field, two views of it
    swapped: Flags  # the given and family names agree crosswise, and were compared so
    wording: Floats
    words: Ints  # title words that the two share, and those that they do not; 0 is no word

    @property
    def size(self) -> int:
        return len(self.left)

    def take(self, pairs: Flags | Longs | slice) -> "Evidence":
        return Evidence(*(take_rows(part, pairs) for part in self))

    @classmethod
    def bare(cls, left: Ints, right: Ints) -> "Evidence":
        """Pairs that were scored earlier, of which only the ends are kept. So it is with any that follow."""
        nothing: Any = np.empty((len(left), 0), np.uint8)
        return cls(left, right, *[nothing] * (len(cls._fields) - 2))

    def followed_by(self, other: "Evidence") -> "Evidence":
        if not self.level.shape[1]:
            other = Evidence.bare(other.left, other.right)
        return Evidence._make(
            np.concatenate((getattr(self, part), getattr(other, part))) for part in self._fields
        )


class _Side(NamedTuple):
    tokens: Tokens
    tally: Tally


@dataclass(frozen=True)
class Corpus:
    """Records, with the counts that say how common their values are. The counts may be of other records."""

    kinds: Sequence[Kind]
    records: Records
    counts: Counts

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.kinds)

    @cached_property
    def frequencies(self) -> Ints:
        return frequencies_of(self.records, self.counts)

    @cached_property
    def sample_frequencies(self) -> Ints:
        """Those of a random sample of the table, since records are in the order of their hashes."""
        return self.frequencies[:USUAL]

    @cached_property
    def weights(self) -> Weights:
        return overlap.weights_from(self.counts)

    def of(self, records: Records, frequencies: Ints | None = None) -> "Corpus":
        """Other records, weighed by the same counts. It is as quick for a large table as for a small."""
        other = Corpus(self.kinds, records, self.counts)
        vars(other).update(layout=self.layout, weights=self.weights)
        if frequencies is not None:
            vars(other).update(frequencies=frequencies)
        return other

    def compare(self, left: Ints, right: Ints) -> Evidence:
        """Fastest when pairs with the same left record follow each other."""
        layout, weights, pairs, fields = self.layout, self.weights, len(left), len(self.kinds)
        nicknames = nickname_keys() if layout.nicknamed.any() else np.empty(0, np.uint64)
        evidence = Evidence(
            left=np.ascontiguousarray(left, np.int32),
            right=np.ascontiguousarray(right, np.int32),
            level=np.empty((pairs, fields), np.uint8),
            similarity=np.empty((pairs, fields, 2), np.uint8),
            swapped=np.zeros(pairs, np.bool_),
            wording=np.empty((pairs, overlap.WORDING), np.float32),
            words=np.zeros((pairs, 2, overlap.NOTED_WORDS if layout.title >= 0 else 0), np.int32),
        )

        def compare_batch(batch: slice) -> None:
            a, b = (_Side(blank_tokens(layout), overlap.blank_tally(layout)) for _ in range(2))
            work, part = np.empty(3 * LONGEST + 6, np.int32), evidence.take(batch)
            _compare(self.records, layout, weights, nicknames, a, b, work, part)
            self._listen(part)

        if pairs:  # so that pipeline.run can compile every other kernel while a second process compiles this
            in_batches(compare_batch, pairs, 4096)
        return evidence

    def _listen(self, evidence: Evidence) -> None:
        """Raise names that sound alike. This runs in Python, so only for names that nearly agree."""
        doubtful = (evidence.level == SIMILAR) & (self.layout.style == NAME) & ~evidence.swapped[:, None]
        for pair, field in np.argwhere(doubtful).tolist():
            a, b = (self.records.value(side[pair], field) for side in (evidence.left, evidence.right))
            if sound_alike(a, b):
                evidence.level[pair, field] = VARIANT


@kernel
def _compare(
    records: Records,
    layout: Layout,
    weights: Weights,
    nicknames: Hashes,
    a: _Side,
    b: _Side,
    work: Ints,
    out: Evidence,
) -> None:
    for pair in range(len(out.left)):
        left, right = out.left[pair], out.right[pair]
        soon, later = min(pair + 1, len(out.left) - 1), min(pair + 2, len(out.left) - 1)
        for side in (out.left, out.right):
            prefetch(records.start, side[later])
            prefetch(records.hashes, side[soon])
            prefetch(records.text, records.start[side[soon]])
            prefetch(records.text, records.start[side[soon]] + 64)
        if pair == 0 or left != out.left[pair - 1]:
            read(records.text, records.start[left], layout, a.tokens)
            overlap.tally_runs(a.tokens, a.tokens, weights, a.tally.sums)
        read(records.text, records.start[right], layout, b.tokens)
        overlap.tally_runs(b.tokens, a.tokens, weights, b.tally.sums)
        for row in range(len(a.tally.sums)):
            a.tally.sums[row, RUN_SHARED] = b.tally.sums[row, RUN_SHARED]
        overlap.tally_words(a.tokens, b.tokens, layout, weights, a.tally, out.words[pair])
        overlap.tally_words(b.tokens, a.tokens, layout, weights, b.tally, out.words[pair])
        overlap.describe(a.tally, b.tally, layout.title, out.wording[pair])
        for field in range(len(layout.style)):
            ours, theirs = records.hashes[left, field], records.hashes[right, field]
            if ours == 0 or theirs == 0:
                # A value that one record lacks may stand in another of its fields.
                agreement = MISSING, 0.0, share((a if ours else b).tally.sums[field], FOUND, SPREAD)
            elif ours == theirs:
                agreement = EXACT, 1.0, 1.0
            else:
                agreement = _compare_field(records, layout, field, left, right, a, b, work)
                if layout.nicknamed[field] and agreement[0] < TYPO and _has(nicknames, ours + theirs):
                    agreement = VARIANT, max(agreement[1], 0.9), agreement[2]
            _store(agreement, pair, field, out)
        if layout.given >= 0 and layout.family >= 0:
            _try_swapped(a.tokens, b.tokens, layout.given, layout.family, pair, work, out)


@kernel
def _compare_field(
    records: Records, layout: Layout, field: int, left: int, right: int, a: _Side, b: _Side, work: Ints
) -> Agreement:
    style, number = layout.style[field], layout.number[field]
    ours, theirs = letters_of(a.tokens, field), letters_of(b.tokens, field)
    sums_a, sums_b = a.tally.sums[field], b.tally.sums[field]
    if style == NAME:
        return levels.compare_names(ours, theirs, work)
    if style == DATE:
        return levels.compare_dates(ours, theirs, work)
    if style == CODE:
        return levels.compare_codes(ours, theirs, work)
    if style == EMAIL:
        return levels.compare_emails(ours, theirs, work)
    if style == COUNT:
        return levels.compare_counts(records.numbers[left, number], records.numbers[right, number])
    if style == AMOUNT:
        return levels.compare_amounts(records.numbers[left, number], records.numbers[right, number])
    if style == POINT:
        return levels.compare_points(records.numbers[left, number:], records.numbers[right, number:])
    if style == WORDS:
        cosine = overlap.cosine(sums_a, sums_b, RUN_SHARED, RUN_TOTAL)
        held = max(share(sums_a, FOUND, SPREAD), share(sums_b, FOUND, SPREAD))
        clash = sums_a[LOST_DIGITS] > 0 and sums_b[LOST_DIGITS] > 0
        return levels.compare_texts(ours, theirs, cosine, held, clash, work)
    return DIFFERENT, 0.0, 0.0


@kernel
def _try_swapped(a: Tokens, b: Tokens, given: int, family: int, pair: int, work: Ints, out: Evidence) -> None:
    if max(out.level[pair, given], out.level[pair, family]) > FAINT:
        return
    one, two = _cross(a, given, b, family, work), _cross(a, family, b, given, work)
    if one[:2] > two[:2]:
        one, two = two, one
    if two[0] >= PART and (one[0] == MISSING or one[0] >= SIMILAR or two[0] == EXACT):
        out.swapped[pair] = True
        _store(one, pair, given, out)
        _store(two, pair, family, out)


@kernel
def _cross(a: Tokens, field_a: int, b: Tokens, field_b: int, work: Ints) -> Agreement:
    ours, theirs = letters_of(a, field_a), letters_of(b, field_b)
    return levels.compare_names(ours, theirs, work) if len(ours) and len(theirs) else (MISSING, 0.0, 0.0)


@kernel
def _store(agreement: Agreement, pair: int, field: int, out: Evidence) -> None:
    out.level[pair, field] = agreement[0]
    out.similarity[pair, field, 0] = min(agreement[1], 1.0) * FULL
    out.similarity[pair, field, 1] = min(agreement[2], 1.0) * FULL


@kernel
def _has(keys: Hashes, key: np.uint64) -> bool:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return bool(low < len(keys) and keys[low] == key)
