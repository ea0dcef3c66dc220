"""The keys and terms of a table, kept sorted so that one new record finds its candidates at once."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from samewise.blocking.keys import OPENING_BITS, best_of, entries_for, prefilter_scores, signatures_of, sweep
from samewise.blocking.named import PUBLISHED_BLOCKINGS
from samewise.blocking.pairs import Scope, union
from samewise.blocking.search import Search, find_candidates
from samewise.blocking.terms import (
    MOST_NEIGHBOURS,
    VISITS_EACH,
    Terms,
    invert,
    nearest,
    terms_of,
    visits_for,
    wanted_of,
)
from samewise.compare.evidence import Corpus
from samewise.compiled import Flags, Hashes, Ints, Longs, in_threads, kernel
from samewise.tables.arrays import appended

# Records of one block that are prefiltered: more than any run's window, so a lookup sees all that a run does.
SCANNED = 200
LAST = np.iinfo(np.uint64).max  # the entry of a record that lacks a key
TERMS_KEPT_FROM = 30_000  # records; the terms of fewer are soon indexed again after an addition
MOST_ADDED = 30_000  # records whose entries are kept apart from the others, and sorted again at each addition


class _Entries(NamedTuple):
    """Each key's entries, sorted. An entry is a block, a finer block within it, and a record's number."""

    signatures: Hashes  # by record
    bits: int  # of a record's number
    first: Hashes  # by key: those of the records that the index was built with
    added: Hashes  # by key: those of the records since


class Index:
    """Finds the candidates of new records among those of a corpus. It is built when it is first used."""

    def __init__(self, corpus: Corpus, search: Search, link: bool) -> None:
        self.corpus, self._search, self._link = corpus, search, link

    @property
    def is_built(self) -> bool:
        return "_entries" in vars(self)

    def build(self) -> None:
        _ = self._entries
        if self._search.terms_budget:
            _ = self._terms

    def extended(self, corpus: Corpus) -> "Index":
        """Return the index of a corpus that begins with this one's records."""
        index, size = Index(corpus, self._search, self._link), corpus.records.size
        if self.is_built and size - (built := self._entries.first.shape[1]) <= MOST_ADDED:
            old, more = self._entries, signatures_of(index._from(self.corpus.records.size), self._search.keys)
            signatures = appended(old.signatures, more)
            added = index._sorted(signatures, old.bits, built)
            vars(index)["_entries"] = _Entries(signatures, old.bits, old.first, added)
            if "_first_terms" in vars(self) and built >= TERMS_KEPT_FROM:
                vars(index)["_first_terms"] = self._first_terms
        return index

    def candidates(self, first_new: int) -> Longs:
        """Return the candidates of the last records, as `find_candidates` does but sooner if it is built.

        A large table's terms keep their weights from when they were indexed, so poor neighbours may differ.
        """
        corpus, search = self.corpus, self._search
        scope, size = Scope(corpus.records.source, self._link, first_new), corpus.counts.records
        lacks_terms = search.terms_budget and "_first_terms" not in vars(self)
        if not self.is_built or lacks_terms or search.blocking in PUBLISHED_BLOCKINGS:
            return find_candidates(corpus, search, scope).pairs
        signatures, bits, first, added = self._entries
        searched = [self._keys.tolist().index(key) for key in search.keys.keys.tolist()]

        def by_key(key: int) -> Longs:
            since = added[key][added[key] != LAST]
            new = since[since % np.uint64(1 << bits) >= first_new]
            near = [self._around(new, entries, bits) for entries in (first[key], since)]
            return sweep(np.sort(np.concatenate(near)), bits, search.keys, signatures, size, scope)

        pairs = best_of(union(*map(by_key, searched)), search.keys, signatures, size, search.budget)
        if not search.terms_budget:
            return pairs
        sizes = np.bincount(scope.source, minlength=2)[::-1] if self._link else [len(scope.source)]
        wanted = [wanted_of(search.terms_budget // len(sizes), seekers) for seekers in sizes]
        return union(pairs, self._by_terms(self._from(first_new), first_new, wanted, visits_for(size)))

    def near(self, new: Corpus) -> Longs:
        """Return packed pairs of a known record and a new one. New ones are numbered after the known."""
        pairs = self._by_keys(new)
        if not self._search.terms_budget:
            return pairs
        wanted = [MOST_NEIGHBOURS] * 2
        return union(pairs, self._by_terms(new, self.corpus.records.size, wanted, VISITS_EACH[1]))

    def _from(self, start: int) -> Corpus:
        return self.corpus.of(self.corpus.records.take(slice(start, None)), self.corpus.frequencies[start:])

    def _around(self, new: Hashes, entries: Hashes, bits: int) -> Hashes:
        """Return the entries of the new ones' blocks that a sweep may pair with them."""
        within = np.uint64((1 << bits + OPENING_BITS) - 1)
        begin, end = entries.searchsorted(new & ~within), entries.searchsorted(new | within, "right")
        if not self._link:  # where a lopsided block is swept as a whole
            at, window = entries.searchsorted(new), self._search.keys.window
            begin, end = np.maximum(begin, at - window), np.minimum(end, at + window + 1)
        begin[1:] = np.maximum(begin[1:], end[:-1])  # so that no entry is taken twice
        lengths = end - begin
        return np.asarray(
            entries[(begin - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum())]
        )

    @cached_property
    def _keys(self) -> Ints:
        corpus, search = self.corpus, self._search
        fields, keys = search.keys.fields.tolist(), search.keys.keys
        # A record that holds only a few values may fill no key of two, so each field is a key too.
        single = keys[keys[:, 0] == keys[:, 1], 0]
        more = [
            (field, field, int(at == 0) % len(fields))
            for at, field in enumerate(fields)
            if field not in single
        ]
        names = corpus.layout.given, corpus.layout.family
        if set(names) <= set(fields):  # a name alone is the commonest lookup, with a typo in either part
            more += [(one, one, fields.index(other)) for one, other in (names, names[::-1])]
        return np.unique(np.vstack((keys, np.array(more, np.int32).reshape(-1, 3))), axis=0)

    @cached_property
    def _entries(self) -> _Entries:
        signatures = signatures_of(self.corpus, self._search.keys)
        bits = (len(signatures) + MOST_ADDED).bit_length()
        first = self._sorted(signatures, bits, 0)
        return _Entries(signatures, bits, first, first[:, :0].copy())

    def _sorted(self, signatures: Hashes, bits: int, start: int) -> Hashes:
        """Return each key's entries for the records from `start` on."""
        hashes = self.corpus.records.hashes[start:]
        rows = np.full((len(self._keys), len(hashes)), LAST, np.uint64)

        def sort(key: int) -> None:
            entries = entries_for(hashes, signatures[start:], self._keys[key], bits, rows[key])
            entries += np.uint64(start)
            entries.sort()

        in_threads(sort, range(len(rows)))
        return rows

    def _by_keys(self, new: Corpus) -> Longs:
        known, signatures = self.corpus.records, signatures_of(new, self._search.keys)
        found = [
            self._blocks(new.records.hashes[at : at + 1], signatures[at : at + 1])
            for at in range(len(signatures))
        ]
        pairs = []
        for at, records in enumerate(found):
            if self._link:
                records = records[known.source[records] != new.records.source[at]]
            beside = np.concatenate((signatures[at : at + 1], self._entries.signatures.take(records, axis=0)))
            merit = prefilter_scores(self._search.keys, beside, np.arange(1, len(beside)))
            best = np.argsort(-merit, kind="stable")[:MOST_NEIGHBOURS]
            pairs.append(records[best[merit[best] > 0]] << 32 | known.size + at)
        return union(*pairs)

    def _blocks(self, hashes: Hashes, signatures: Hashes) -> Longs:
        """Return the records that share a key with one. A large block is narrowed by a further field."""
        _, bits, first, added = self._entries
        own = np.full((len(self._keys), 1), LAST, np.uint64)
        for key, room in zip(self._keys, own, strict=True):
            entries_for(hashes, signatures, key, bits, room)
        found, refines = np.empty(2 * SCANNED * len(own), np.int64), signatures[0, self._keys[:, 2]] != 0
        count = _scan(first, own, refines, bits, found)
        count += _scan(added, own, refines, bits, found[count:])
        return union(found[:count])

    def _by_terms(self, new: Corpus, first: int, wanted: list[int], visits: int) -> Longs:
        """Return packed pairs of these records, which are numbered from `first`, with their nearest.

        `wanted` says how many neighbours to find on each side.
        """
        terms, found = terms_of(new), []
        for side, index in self._terms:
            seekers = np.flatnonzero(~np.bool_(self._link) | (new.records.source != side)).astype(np.int32)
            found.append(nearest(terms, index, seekers, wanted[side], visits, first))
        return union(*found)

    @cached_property
    def _terms(self) -> list[tuple[int, Terms]]:
        """Inverted indexes that cover all the records. Each comes with its side, which matters in a link."""
        covered, indexes = self._first_terms
        return indexes + self._inverted(covered)

    @cached_property
    def _first_terms(self) -> tuple[int, list[tuple[int, Terms]]]:
        """How many records there were when the terms were indexed, and their indexes."""
        return self.corpus.records.size, self._inverted(0)

    def _inverted(self, start: int) -> list[tuple[int, Terms]]:
        """Index the terms of the records from `start` on."""
        part, indexes = self._from(start), []
        terms, sides = terms_of(part, all_acronyms=True), part.records.source * self._link
        for side in np.unique(sides).tolist():
            index = invert(terms, np.flatnonzero(sides == side).astype(np.int32))
            index.item[:] += start
            indexes.append((side, index))
        return indexes


@kernel
def _scan(entries: Hashes, own: Hashes, refines: Flags, bits: int, found: Longs) -> int:
    """Write the first records of the block of each key's `own` entry, and return how many there are."""
    count, refined, whole = 0, np.uint64(bits), np.uint64(bits + OPENING_BITS)
    for key in range(len(own)):
        entry, row, shift = own[key, 0], entries[key], whole
        begin = _first_from(row, entry >> whole << whole)
        if refines[key] and begin + SCANNED < len(row) and row[begin + SCANNED] >> whole == entry >> whole:
            begin, shift = _first_from(row, entry), refined
        for other in row[begin : begin + SCANNED * (entry != LAST)]:
            if other >> shift != entry >> shift:
                break
            found[count] = other - (other >> refined << refined)
            count += 1
    return count


@kernel
def _first_from(entries: Hashes, least: np.uint64) -> int:
    low, high = 0, len(entries)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if entries[middle] < least else (low, middle)
    return low
