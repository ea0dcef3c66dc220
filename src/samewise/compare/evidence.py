"""Compare pairs of records. A pair's evidence depends on its two records and the counts alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from samewise.compare import differences, levels, overlap
from samewise.compare.counts import Counts, frequencies_of
from samewise.compare.differences import Alignment
from samewise.compare.levels import DIFFERENT, EXACT, FAINT, MISSING, PART, SIMILAR, VARIANT, Agreement
from samewise.compare.overlap import (
    FOUND,
    LOST_DIGITS,
    SPREAD,
    TRIGRAM_SHARED,
    TRIGRAM_TOTAL,
    Tally,
    Weights,
    share,
)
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
    lay_out,
)
from samewise.compare.tokens import LONGEST, Tokens, blank_tokens, letters_of, read
from samewise.compare.vocabulary import Sound, Vocabulary, sound_of, vocabulary
from samewise.compiled import (
    Bytes,
    Flags,
    Floats,
    Ints,
    Longs,
    in_batches,
    kernel,
    prefetch,
    take_rows,
)
from samewise.compiler import is_compiled
from samewise.fields.kinds import Kind
from samewise.tables.arrays import appended, taken

FULL = 255  # a similarity of 1, as stored
USUAL = 20_000  # records that show what a usual one holds
MANY_PAIRS = 60_000  # more are worth copying on several threads


class Evidence(NamedTuple):
    """The comparison vectors of some pairs, with one row for each pair."""

    left: Ints
    right: Ints
    level: Bytes  # by field
    similarity: Bytes  # by field, two views of it
    differences: Ints  # by field, a bit for each way in which the values differ
    swapped: Flags  # the given and family names agree crosswise, and were compared so
    wording: Floats  # what the records share as wholes; overlap.WORDING_NAMES names the columns
    leftover: Floats  # by side, the title words that have no counterpart; empty if there is no title
    words: Ints  # title words that the two share, and those that they do not; 0 is no word

    @property
    def size(self) -> int:
        return len(self.left)

    def take(self, pairs: Flags | Longs | slice) -> "Evidence":
        if isinstance(pairs, slice) or pairs.dtype == np.bool_ or len(pairs) <= MANY_PAIRS:
            return Evidence._make(take_rows(part, pairs) for part in self)
        return Evidence._make(taken(part, cast(Longs, pairs)) for part in self)

    @classmethod
    def bare(cls, left: Ints, right: Ints) -> "Evidence":
        """Return pairs that were scored earlier, with only their two records.

        Any that follow lose the rest too.
        """
        nothing: Any = np.empty((len(left), 0), np.uint8)
        return cls(left, right, *[nothing] * (len(cls._fields) - 2))

    def followed_by(self, other: "Evidence") -> "Evidence":
        if not self.level.shape[1]:
            other = Evidence.bare(other.left, other.right)
        return Evidence._make(map(appended, self, other))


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
        """The frequencies of the first records, which are a random sample since they are in hash order."""
        return self.frequencies[:USUAL]

    @cached_property
    def weights(self) -> Weights:
        return overlap.weights_from(self.counts)

    def of(self, records: Records, frequencies: Ints | None = None) -> "Corpus":
        """Return other records weighed by the same counts.

        This is as quick for a large table as for a small.
        """
        other = Corpus(self.kinds, records, self.counts)
        vars(other).update(layout=self.layout, weights=self.weights)
        if frequencies is not None:
            vars(other).update(frequencies=frequencies)
        return other

    def compare(self, left: Ints, right: Ints) -> Evidence:
        """Return the pairs' comparison vectors.

        It is fastest when pairs with one left record are adjacent.
        """
        layout, weights, pairs, fields = self.layout, self.weights, len(left), len(self.kinds)
        known, titled = vocabulary(bool(layout.nicknamed.any())), layout.title >= 0
        evidence = Evidence(
            left=np.ascontiguousarray(left, np.int32),
            right=np.ascontiguousarray(right, np.int32),
            level=np.empty((pairs, fields), np.uint8),
            similarity=np.empty((pairs, fields, 2), np.uint8),
            differences=np.zeros((pairs, fields), np.int32),
            swapped=np.zeros(pairs, np.bool_),
            wording=np.empty((pairs, overlap.WORDING), np.float32),
            leftover=np.zeros((pairs, 2, len(differences.LEFTOVER) * titled), np.float32),
            words=np.zeros((pairs, 2, overlap.NOTED_WORDS * titled), np.int32),
        )

        def compare_batch(batch: slice) -> None:
            a, b = (_Side(blank_tokens(layout), overlap.blank_tally(layout)) for _ in range(2))
            work, part = np.empty(3 * LONGEST + 6, np.int32), evidence.take(batch)
            _compare(self.records, layout, weights, known, a, b, differences.blank_alignment(), work, part)
            self._raise_homophones(part)

        if pairs:  # so that pipeline.run can compile every other kernel while a second process compiles this
            in_batches(compare_batch, pairs, 4096)
        return evidence

    def _raise_homophones(self, evidence: Evidence) -> None:
        """Count names that sound alike as variants. This is slow, so only similar names are tried."""
        doubtful = (evidence.level == SIMILAR) & (self.layout.style == NAME) & ~evidence.swapped[:, None]
        doubtful &= evidence.differences & differences.OPPOSITE == 0
        pairs, fields = np.nonzero(doubtful)
        ours, theirs = (self._sounds_of(side[pairs], fields) for side in (evidence.left, evidence.right))
        alike = np.array([a is not None and a == b for a, b in zip(ours, theirs, strict=True)], np.bool_)
        evidence.level[pairs[alike], fields[alike]] = VARIANT

    def _sounds_of(self, records: Ints, fields: Longs) -> list[Sound | None]:
        hashes = self.records.hashes[records, fields].tolist()
        for value, record, field in zip(hashes, records.tolist(), fields.tolist(), strict=True):
            if value not in self._sounds:
                self._sounds[value] = sound_of(self.records.value(record, field))
        return [self._sounds[value] for value in hashes]

    @cached_property
    def _sounds(self) -> dict[int, Sound | None]:
        """The sounds that have been worked out so far, by the name's hash."""
        return {}


def comparison_is_compiled() -> bool:
    return is_compiled(_compare)


@kernel
def _compare(
    records: Records,
    layout: Layout,
    weights: Weights,
    known: Vocabulary,
    a: _Side,
    b: _Side,
    alignment: Alignment,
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
            overlap.prefetch_words(a.tokens, weights)
            overlap.tally_trigrams(a.tokens, a.tokens, weights, a.tally.sums)
        read(records.text, records.start[right], layout, b.tokens)
        overlap.prefetch_words(b.tokens, weights)
        overlap.tally_trigrams(b.tokens, a.tokens, weights, b.tally.sums)
        for row in range(len(a.tally.sums)):
            a.tally.sums[row, TRIGRAM_SHARED] = b.tally.sums[row, TRIGRAM_SHARED]
        overlap.tally_words(a.tokens, b.tokens, layout, weights, a.tally, out.words[pair])
        overlap.tally_words(b.tokens, a.tokens, layout, weights, b.tally, out.words[pair])
        overlap.describe(a.tally, b.tally, layout.title, out.wording[pair])
        for field in range(len(layout.style)):
            ours, theirs, found = records.hashes[left, field], records.hashes[right, field], 0
            if ours == 0 or theirs == 0:
                # A value that one record lacks may stand in another of its fields.
                agreement = MISSING, 0.0, share((a if ours else b).tally.sums[field], FOUND, SPREAD)
            elif ours == theirs:
                agreement = EXACT, 1.0, 1.0
            else:
                agreement = _compare_field(records, layout, field, left, right, a, b, work)
                if layout.style[field] != WORDS:
                    found = _differences(records, layout, field, left, right, a.tokens, b.tokens, known)
                elif agreement[0] > DIFFERENT or field == layout.title:
                    found = differences.of_words(a.tokens, b.tokens, field, known, weights, alignment, work)
                if field == layout.title:
                    _store_leftover(alignment.leftover, out.leftover[pair])
                found |= differences.of_qualifiers(a.tokens.qualifiers[field], b.tokens.qualifiers[field])
                agreement = _revised(
                    agreement, found, layout.nicknamed[field] and found & differences.SHORT_FORM != 0
                )
            if layout.twin[field] >= 0 and agreement[0] < VARIANT:
                twin = layout.twin[field]
                if (ours and ours == records.hashes[right, twin]) or (
                    theirs and theirs == records.hashes[left, twin]
                ):
                    found |= differences.OTHER_COLUMN
                    # A second family name is also a parent's first, so for names the bit must speak alone.
                    agreement = agreement if layout.style[field] == NAME else (VARIANT, 1.0, 1.0)
            _store(agreement, pair, field, out)
            out.differences[pair, field] = found
        if layout.given >= 0 and layout.family >= 0:
            _try_swapped(a.tokens, b.tokens, layout.given, layout.family, pair, work, out)


@kernel
def _compare_field(
    records: Records, layout: Layout, field: int, left: int, right: int, a: _Side, b: _Side, work: Ints
) -> Agreement:
    style, number = layout.style[field], layout.number[field]
    ours, theirs = letters_of(a.tokens, field), letters_of(b.tokens, field)
    sums_a, sums_b = a.tally.sums[field], b.tally.sums[field]
    if a.tokens.qualifiers[field] != b.tokens.qualifiers[field]:
        if len(ours) == len(theirs) == levels.common_prefix(ours, theirs):
            return EXACT, 1.0, 1.0  # `_revised` lowers this for the qualifiers
        if not (len(ours) and len(theirs)):
            return MISSING, 0.0, 0.0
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
        cosine = overlap.cosine(sums_a, sums_b, TRIGRAM_SHARED, TRIGRAM_TOTAL)
        held = max(share(sums_a, FOUND, SPREAD), share(sums_b, FOUND, SPREAD))
        clash = sums_a[LOST_DIGITS] > 0 and sums_b[LOST_DIGITS] > 0
        return levels.compare_texts(ours, theirs, cosine, held, clash, work)
    return DIFFERENT, 0.0, 0.0


@kernel
def _differences(
    records: Records,
    layout: Layout,
    field: int,
    left: int,
    right: int,
    a: Tokens,
    b: Tokens,
    known: Vocabulary,
) -> int:
    style, ours, theirs = layout.style[field], letters_of(a, field), letters_of(b, field)
    if style == DATE:
        return differences.of_dates(ours, theirs)
    if style == CODE:
        return differences.of_codes(ours, theirs)
    if style == EMAIL:
        return differences.of_emails(ours, theirs)
    found = differences.of_spelling(ours, theirs)
    if layout.nicknamed[field]:
        found |= differences.of_given_names(records.hashes[left, field], records.hashes[right, field], known)
    return found


@kernel
def _revised(agreement: Agreement, found: int, nickname: bool) -> Agreement:
    """Return the agreement with its level moved by the way in which the values differ."""
    level, first, second = agreement
    if found & (differences.OTHER_QUALIFIER | differences.OPPOSITE) and not nickname:
        return min(level, SIMILAR), first, second
    if nickname:
        return max(level, VARIANT), max(first, 0.9), second
    if found & differences.EXTRA_QUALIFIER and level == EXACT:
        return VARIANT, first, second
    leftovers = differences.OTHER_WORD | differences.EXTRA_WORD
    leftovers |= differences.OTHER_NUMBER | differences.EXTRA_NUMBER
    if found & differences.SHORT_FORM and not found & leftovers:
        return max(level, VARIANT), first, second
    return agreement


@kernel
def _store_leftover(sides: Floats, out: Floats) -> None:
    """The side with more paired off comes first, so that the order of the two records does not matter."""
    first = int((sides[1, 3], sides[1, 0], sides[1, 1]) > (sides[0, 3], sides[0, 0], sides[0, 1]))
    for column in range(sides.shape[1]):
        out[0, column], out[1, column] = sides[first, column], sides[1 - first, column]


@kernel
def _try_swapped(a: Tokens, b: Tokens, given: int, family: int, pair: int, work: Ints, out: Evidence) -> None:
    if max(out.level[pair, given], out.level[pair, family]) > FAINT:
        return
    one, two = _cross(a, given, b, family, work), _cross(a, family, b, given, work)
    if one[:2] > two[:2]:
        one, two = two, one
    if two[0] >= PART and (one[0] == MISSING or one[0] >= SIMILAR or two[0] == EXACT):
        out.swapped[pair] = True
        out.differences[pair, given] = out.differences[pair, family] = 0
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
