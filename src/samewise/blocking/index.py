"""The keys and terms of a table, kept sorted so that one new record finds its candidates at once."""

from functools import cached_property

import numpy as np

from samewise.blocking.keys import OPENING_BITS, entries_for, prefilter_scores, signatures_of
from samewise.blocking.pairs import union
from samewise.blocking.search import Search
from samewise.blocking.terms import MOST_NEIGHBOURS, VISITS_EACH, Terms, invert, nearest, terms_of
from samewise.compare.evidence import Corpus
from samewise.compiled import Hashes, Longs, in_threads

# Records of one block that are prefiltered: more than any run's window, so a lookup sees all that a run does.
SCANNED = 200
LAST = np.iinfo(np.uint64).max  # the entry of a record that lacks a key


class Index:
    """Finds the candidates of new records among those of a corpus."""

    def __init__(self, corpus: Corpus, search: Search, link: bool) -> None:
        self._corpus, self._search, self._link = corpus, search, link
        self._bits = corpus.records.size.bit_length()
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
        self._keys = np.unique(np.vstack((keys, np.array(more, np.int32).reshape(-1, 3))), axis=0)
        self._signatures = signatures_of(corpus, search.keys)
        self._entries = np.empty((len(self._keys), corpus.records.size), np.uint64)
        in_threads(self._sort, range(len(self._keys)))

    def near(self, new: Corpus) -> Longs:
        """Return packed pairs of a known record and a new one. New ones are numbered after the known."""
        pairs = self._by_keys(new)
        return union(pairs, self._by_terms(new)) if self._search.terms_budget else pairs

    def _sort(self, key: int) -> None:
        row = self._entries[key]
        entries = entries_for(self._corpus.records.hashes, self._signatures, self._keys[key], self._bits, row)
        row[len(entries) :] = LAST
        row.sort()

    def _by_keys(self, new: Corpus) -> Longs:
        known, signatures = self._corpus.records, signatures_of(new, self._search.keys)
        found = [
            self._blocks(new.records.hashes[at : at + 1], signatures[at : at + 1])
            for at in range(len(signatures))
        ]
        pairs = []
        for at, records in enumerate(found):
            if self._link:
                records = records[known.source[records] != new.records.source[at]]
            others = np.arange(1, len(records) + 1, dtype=np.int32)
            beside = np.concatenate((signatures[at : at + 1], self._signatures.take(records, axis=0)))
            merit = prefilter_scores(self._search.keys, beside, np.zeros_like(others), others)
            best = np.argsort(-merit, kind="stable")[:MOST_NEIGHBOURS]
            pairs.append(records[best[merit[best] > 0]] << 32 | known.size + at)
        return union(*pairs)

    def _blocks(self, hashes: Hashes, signatures: Hashes) -> Longs:
        """Return the records that share a key with one. A large block is narrowed by a further field."""
        refined, whole, found = 1 << self._bits, 1 << self._bits + OPENING_BITS, [np.empty(0, np.uint64)]
        own = np.empty(1, np.uint64)
        for key, entries in zip(self._keys, self._entries, strict=True):
            for entry in entries_for(hashes, signatures, key, self._bits, own).tolist():
                block = entry - entry % whole
                bounds = np.array([block, block + whole - 1, entry, entry + refined - 1], np.uint64)
                begin, end, *narrower = entries.searchsorted(bounds).tolist()
                if end - begin > SCANNED and signatures[0, key[2]]:
                    begin, end = narrower
                found.append(entries[begin : min(end, begin + SCANNED)])
        return union((np.concatenate(found) % np.uint64(refined)).astype(np.int64))

    def _by_terms(self, new: Corpus) -> Longs:
        terms, size, found = terms_of(new), self._corpus.records.size, []
        for side, index in enumerate(self._terms):
            seekers = np.flatnonzero(~np.bool_(self._link) | (new.records.source != side)).astype(np.int32)
            found.append(nearest(terms, index, seekers, MOST_NEIGHBOURS, VISITS_EACH[1], first=size))
        return union(*found)

    @cached_property
    def _terms(self) -> list[Terms]:
        """The inverted index of the whole table or, in a link, one for each side."""
        terms, source = terms_of(self._corpus), self._corpus.records.source
        sides = [source == side for side in (0, 1)] if self._link else [source >= 0]
        return [invert(terms, np.flatnonzero(side).astype(np.int32)) for side in sides]
