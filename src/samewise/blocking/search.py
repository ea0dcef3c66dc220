"""Find candidates within a budget, by keys and by terms."""

from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from samewise.blocking.keys import Keys, by_keys, choose_keys
from samewise.blocking.named import DEFAULT_BLOCKING, PUBLISHED_BLOCKINGS
from samewise.blocking.pairs import Scope, among, best_for_each_record, pack, union
from samewise.blocking.terms import COUPLES_FROM, Neighbours, by_terms
from samewise.compare.evidence import Corpus
from samewise.compiled import Floats, Ints, Longs, in_batches

LIKELY = -1.0  # log-odds
MOST_STEPS = 12  # a record's best partners that are introduced to each other


def partners_of_partners(start: Longs, partner: Ints, odds: Floats, known: Longs, budget: int) -> Longs:
    """Return new pairs, packed and sorted, between the likely partners of each record."""
    likely = np.concatenate(([0], np.cumsum(odds > LIKELY)))
    degree = np.minimum(likely[start[1:]] - likely[start[:-1]], MOST_STEPS)
    hubs = np.flatnonzero(degree > 1)
    first, second = np.triu_indices(MOST_STEPS, 1)

    def introduce(batch: slice) -> tuple[Longs, Floats]:
        hub, step = np.nonzero(second < degree[hubs[batch], None])
        a, b = start[hubs[batch]][hub] + first[step], start[hubs[batch]][hub] + second[step]
        pairs, at = np.unique(pack(partner[a], partner[b]), return_index=True)
        new = ~among(pairs, known)
        return pairs[new], odds[b[at[new]]]

    pairs, merit = map(np.concatenate, zip(*in_batches(introduce, len(hubs)), strict=True))
    pairs, at = np.unique(pairs, return_index=True)
    return best_for_each_record(pairs, merit[at], budget)


LEAST_BUDGET = 600_000  # pairs that any table can afford
PAIRS_A_RECORD = 6  # the budget of a large table
TERMS_SHARE = 0.3  # of the budget, at most, when keys can do most of the work
LARGE_TERMS_SHARE = 0.5  # in a large table, where the usual share would leave each record one neighbour
KEYS_SUFFICE = (6, 40_000)  # with so many keys and records, terms add much time and hardly a match


class Search(NamedTuple):
    """The plan for finding candidates, which is chosen once for a table and saved."""

    keys: Keys
    terms_budget: int
    budget: int
    blocking: str


def budget_for(records: int) -> int:
    return max(LEAST_BUDGET, PAIRS_A_RECORD * records)


def plan_search(corpus: Corpus, budget: int | None, blocking: str = DEFAULT_BLOCKING) -> Search:
    size = corpus.counts.records
    budget = budget or budget_for(size)
    keys = choose_keys(corpus)
    untitled = corpus.layout.title < 0
    keys_suffice = untitled and len(keys.keys) >= KEYS_SUFFICE[0] and size >= KEYS_SUFFICE[1]
    share = LARGE_TERMS_SHARE if size > COUPLES_FROM else TERMS_SHARE
    return Search(keys, 0 if keys_suffice else int(budget * share), budget, blocking)


def find_candidates(corpus: Corpus, search: Search, scope: Scope) -> Neighbours:
    """Return the candidate pairs, packed and sorted."""
    found = Neighbours(union(), np.empty(0, np.int32), union())
    if published := PUBLISHED_BLOCKINGS.get(search.blocking):
        return found._replace(pairs=resolve_name(published)(corpus, scope, search.budget))
    if search.terms_budget:
        found = by_terms(corpus, scope, search.terms_budget)
    keyed = by_keys(corpus, search.keys, scope, max(search.budget - len(found.pairs), 0))
    return found._replace(pairs=union(found.pairs, keyed))
