"""Find each record's nearest neighbours by its terms: its rare words and runs of letters, in any field."""

import math
from typing import NamedTuple

import numpy as np

from samewise.blocking.pairs import Scope, pack, union
from samewise.compare.counts import WORD_SLOTS
from samewise.compare.evidence import Corpus
from samewise.compare.overlap import Weights
from samewise.compare.records import NAME, Layout, Records
from samewise.compare.tokens import (
    FIELD,
    HASH,
    SLOTS,
    TRIGRAMS,
    WORD_MARKS,
    WORDS,
    Tokens,
    blank_tokens,
    field_bit,
    initials_of,
    read,
)
from samewise.compiled import Floats, Ints, Longs, in_batches, kernel, mix

MOST_NEIGHBOURS = 20  # beyond these, widening finds the rest of a large entity more cheaply
VISITS = 60_000_000  # index entries read for a whole table, shared among its records...
VISITS_EACH = (300, 5000)  # ...within these bounds; a record's commonest terms are skipped to fit
WORTHWHILE = 0.4  # a neighbour far less alike than a record's best is no rival to it
ALWAYS = 3  # neighbours kept however poor, since a lone good one means more beside them
TRIGRAM_WEIGHT = 0.4  # a word has several runs, so each counts for less
ASIDE_WEIGHT = 0.6  # a word outside the title
PROBED, PROBES_EACH = 600, 4  # records of each side that show how crowded it is, and neighbours for each
MOST_TERMS = 250  # of one record
# In a large table even a record's rarest words are too common to search by, but two together are not.
COUPLES_FROM = 90_000  # records
COUPLED = 6  # words of a record; more would survive more typos, and crowd the slots
TERM_SLOTS = SLOTS + WORD_SLOTS


class Terms(NamedTuple):
    """A sparse matrix, row by row: records by terms, or terms by records."""

    start: Longs
    item: Ints
    weight: Floats


class Neighbours(NamedTuple):
    pairs: Longs
    probed: Ints  # when linking, a sample of the records...
    probes: Longs  # ...and their pairs with their nearest in their own source


def by_terms(corpus: Corpus, scope: Scope, budget: int) -> Neighbours:
    """Find candidate pairs within the budget."""
    terms = terms_of(corpus)
    visits = visits_for(corpus.counts.records)
    sides = _sides(scope)
    found, probed, probes = [], [np.empty(0, np.int32)], []
    for seekers, sought in sides:
        wanted = wanted_of(budget // len(sides), len(seekers))
        seekers = seekers[seekers >= scope.first_new]
        if len(seekers):
            index = invert(terms, sought)
            found.append(nearest(terms, index, seekers, wanted, visits))
            if scope.link and not scope.first_new and corpus.layout.title >= 0:
                probed.append(sought[:PROBED])  # records are in the order of their hashes, so this is random
                probes.append(nearest(terms, index, probed[-1], PROBES_EACH, visits))
    return Neighbours(union(*found), np.concatenate(probed), union(*probes))


def visits_for(records: int) -> int:
    """Return how many index entries one record may read, in a table of this size."""
    return int(np.clip(VISITS // max(records, 1), *VISITS_EACH))


def wanted_of(budget: int, seekers: int) -> int:
    """Return how many neighbours the budget allows each record that seeks them."""
    return int(np.clip(budget // max(seekers, 1), 1, MOST_NEIGHBOURS))


def affordable(terms: Terms, start: Longs, seekers: Ints, visits: int) -> Terms:
    """Keep only the terms whose lists these seekers would read. `start` gives the lists' offsets."""
    longest = np.zeros(len(terms.start) - 1, np.int64)
    _longest_for_each(terms, terms._replace(start=start), seekers, visits, np.empty(64, np.int64), longest)
    read = np.diff(start)[terms.item] < longest.repeat(np.diff(terms.start))
    return Terms(np.concatenate(([0], read.cumsum()))[terms.start], terms.item[read], terms.weight[read])


def further_neighbours(corpus: Corpus, scope: Scope, seekers: Ints) -> Longs:
    """Find a few records' neighbours, with a far more thorough search than a whole table can afford."""
    terms = terms_of(corpus)
    return union(
        *(
            nearest(
                terms,
                invert(terms, sought),
                seekers[np.isin(seekers, side)],
                MOST_NEIGHBOURS,
                4 * VISITS_EACH[1],
            )
            for side, sought in _sides(scope)
        )
    )


def _sides(scope: Scope) -> list[tuple[Ints, Ints]]:
    """Return each set of records that seek neighbours, with the records that they seek among."""
    everyone = np.arange(len(scope.source), dtype=np.int32)
    sides = [everyone[scope.source == source] for source in (0, 1)] if scope.link else [everyone]
    return list(zip(sides, sides[::-1], strict=True))


def terms_of(corpus: Corpus, all_acronyms: bool = False) -> Terms:
    """Return the matrix of records by weighted terms.

    A title's acronym is a term only if some record holds it. `all_acronyms` is for records yet to come.
    """
    layout, weights = corpus.layout, corpus.weights
    coupled = COUPLED if corpus.counts.records > COUPLES_FROM else 0

    def list_batch(rows: slice) -> tuple[Ints, Ints, Floats]:
        records = corpus.records.take(rows)
        room = records.size * (MOST_TERMS + 1 + coupled**2)
        out = Terms(
            np.zeros(records.size + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
        )
        rarest = np.empty(coupled, np.int64)
        _list_terms(records, layout, weights, all_acronyms, blank_tokens(layout), rarest, out)
        return np.diff(out.start), out.item[: out.start[-1]].copy(), out.weight[: out.start[-1]].copy()

    lengths, item, weight = map(
        np.concatenate, zip(*in_batches(list_batch, corpus.records.size), strict=True)
    )
    return Terms(np.concatenate(([0], np.cumsum(lengths))), item, weight)


def invert(terms: Terms, records: Ints) -> Terms:
    """Return the inverted index of these records: for each term, the records that hold it."""
    room = int((terms.start[records + 1] - terms.start[records]).sum())
    index = Terms(np.zeros(TERM_SLOTS + 2, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
    _fill_index(terms, records, index)
    return index


def nearest(terms: Terms, index: Terms, seekers: Ints, wanted: int, visits: int, first: int = 0) -> Longs:
    """Return packed pairs of each seeker with its nearest records in the index.

    If `terms` are of new records, `first` is the number of the first of them.
    """

    def search_batch(rows: slice) -> Longs:
        batch = seekers[rows]
        best, scores = np.full((len(batch), wanted), -1, np.int32), np.zeros((len(batch), wanted), np.float32)
        totals, touched = np.zeros(first + len(terms.start), np.float32), np.empty(visits + 1, np.int32)
        _search(terms, index, batch, first, totals, touched, np.empty(64, np.int64), best, scores)
        keep = (best >= 0) & ((scores >= WORTHWHILE * scores[:, :1]) | (np.arange(wanted) < ALWAYS))
        return pack(np.repeat(batch + first, keep.sum(axis=1)), best[keep])

    return np.concatenate(in_batches(search_batch, len(seekers), max(512, len(seekers) // 64)))


@kernel
def _list_terms(
    records: Records,
    layout: Layout,
    weights: Weights,
    all_acronyms: bool,
    tokens: Tokens,
    rarest: Longs,
    out: Terms,
) -> None:
    """List each record's words and the runs of its names and codes as a unit vector, then word couples."""
    end = 0
    for record in range(len(records.start)):
        read(records.text, records.start[record], layout, tokens)
        begin = end
        title_bit = field_bit(layout.title) if layout.title >= 0 else -1
        for at in range(tokens.at[-1, WORDS]):
            code = tokens.words[at, HASH]
            fields = tokens.word_fields[code % WORD_MARKS]
            if fields and end - begin < MOST_TERMS // 2 + 100 * (tokens.words[at, FIELD] == layout.title):
                tokens.word_fields[code % WORD_MARKS] = 0
                frequencies = min(weights.words[code % WORD_SLOTS], len(weights.of_count) - 1)
                out.item[end] = SLOTS + code % WORD_SLOTS
                out.weight[end] = weights.of_count[frequencies] * (
                    1.0 if fields & title_bit else ASIDE_WEIGHT
                )
                end += 1
        words_end = end
        acronym = initials_of(tokens, layout.title) if layout.title >= 0 else -1
        if acronym >= 0 and 0 < weights.words[acronym % WORD_SLOTS] <= MOST_NEIGHBOURS:
            out.item[end], out.weight[end] = SLOTS + acronym % WORD_SLOTS, 1.0
            end += 1
        for field in range(len(layout.style)):
            if layout.coded[field] or layout.style[field] == NAME or len(layout.style) <= 3:
                for slot in tokens.trigrams[tokens.at[field, TRIGRAMS] : tokens.at[field + 1, TRIGRAMS]][:80]:
                    if tokens.trigram_fields[slot] and end - begin < MOST_TERMS:
                        tokens.trigram_fields[slot] = 0
                        out.item[end], out.weight[end] = (
                            slot,
                            math.sqrt(weights.of_trigram[slot] / 255) * TRIGRAM_WEIGHT,
                        )
                        end += 1
        length = 1e-9
        for at in range(begin, end):
            length += out.weight[at] ** 2
        for at in range(begin, end):
            out.weight[at] /= math.sqrt(length)
        if all_acronyms and acronym >= 0 and weights.words[acronym % WORD_SLOTS] == 0:
            out.item[end], out.weight[end] = SLOTS + acronym % WORD_SLOTS, 1 / math.sqrt(length + 1)
            end += 1
        end = _couple(out, begin, words_end, weights.words, rarest, end)
        out.start[record + 1] = end


@kernel
def _couple(out: Terms, begin: int, words_end: int, frequencies: Ints, rarest: Longs, end: int) -> int:
    """Add a term for every two of a record's rarest words that another record may share."""
    chosen = 0
    for at in range(begin, words_end if len(rarest) else begin):
        if frequencies[out.item[at] - SLOTS] > 1:
            place, chosen = chosen, min(chosen + 1, len(rarest))
            while place and out.weight[at] > out.weight[rarest[place - 1]]:
                if place < chosen:
                    rarest[place] = rarest[place - 1]
                place -= 1
            if place < chosen:
                rarest[place] = at
    for second in range(chosen):
        for first in range(second):
            one, other = rarest[first], rarest[second]
            code = mix(np.uint64(out.item[one])) + mix(np.uint64(out.item[other]))
            out.item[end] = SLOTS + code % np.uint64(WORD_SLOTS)
            out.weight[end] = math.sqrt(out.weight[one] * out.weight[other])
            end += 1
    return end


@kernel
def _fill_index(terms: Terms, records: Ints, index: Terms) -> None:
    for record in records:
        for term in terms.item[terms.start[record] : terms.start[record + 1]]:
            index.start[term + 2] += 1
    for term in range(2, len(index.start)):
        index.start[term] += index.start[term - 1]
    for record in records:
        for at in range(terms.start[record], terms.start[record + 1]):
            place = index.start[terms.item[at] + 1]
            index.item[place], index.weight[place] = record, terms.weight[at]
            index.start[terms.item[at] + 1] += 1


@kernel
def _search(
    terms: Terms,
    index: Terms,
    seekers: Ints,
    first: int,
    totals: Floats,
    touched: Ints,
    costs: Longs,
    best: Ints,
    scores: Floats,
) -> None:
    visits, wanted = len(touched) - 1, best.shape[1]
    for row in range(len(seekers)):
        seeker = seekers[row]
        longest = _longest_affordable(
            terms.item[terms.start[seeker] : terms.start[seeker + 1]], index, visits, costs
        )
        count, left = 0, visits
        for at in range(terms.start[seeker], terms.start[seeker + 1]):
            begin, end = index.start[terms.item[at]], index.start[terms.item[at] + 1]
            if end - begin < longest:
                end = min(end, begin + left)
                left -= end - begin
                weight = terms.weight[at]
                for entry in range(np.uint64(begin), np.uint64(end)):
                    record = np.uint32(index.item[entry])
                    touched[np.uint64(count)] = record
                    count += totals[record] == 0
                    totals[record] += weight * index.weight[entry]
        for record in touched[:count]:
            score, totals[record] = totals[record], 0
            if score > scores[row, wanted - 1] and record != first + seeker:
                place = wanted - 1
                while place and score > scores[row, place - 1]:
                    best[row, place], scores[row, place] = best[row, place - 1], scores[row, place - 1]
                    place -= 1
                best[row, place], scores[row, place] = record, score


@kernel
def _longest_for_each(
    terms: Terms, index: Terms, seekers: Ints, visits: int, costs: Longs, out: Longs
) -> None:
    for seeker in seekers:
        own = terms.item[terms.start[seeker] : terms.start[seeker + 1]]
        out[seeker] = _longest_affordable(own, index, visits, costs)


@kernel
def _longest_affordable(terms: Ints, index: Terms, visits: int, costs: Longs) -> int:
    """Return a power of two such that all shorter lists fit in `visits`. The rarest are always read."""
    for size in range(len(costs)):
        costs[size] = 0
    for term in terms:
        length = index.start[term + 1] - index.start[term]
        if length > 1:
            costs[math.frexp(float(length))[1]] += length
    spent = 0
    for size in range(1, 40):
        if spent and spent + costs[size] > visits:
            return 1 << (size - 1)
        spent += costs[size]
    return 1 << 40
