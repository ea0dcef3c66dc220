"""Two clearly different national ids: the best guess may join them, but never as a sure match."""

import numpy as np

from samewise.blocking.pairs import components
from samewise.compare.evidence import Corpus
from samewise.compiled import Hashes, Ints, Longs
from samewise.fields.kinds import Kind
from samewise.model.guard import differ

MOST_IDS = 8  # in one entity, that others are compared with; any left over are each taken to be different


def rival_ids(corpus: Corpus, root: Ints, left: Ints, right: Ints) -> Hashes:
    """By record and id field: in an entity with clearly different ids, a mark for each and its misspellings.

    Elsewhere 0. `left` and `right` are the pairs that an answer or a rule joined, whose ids count as one.
    """
    fields = [at for at, kind in enumerate(corpus.kinds) if kind is Kind.NATIONAL_ID]
    rule_keys = np.zeros((len(root), len(fields)), np.uint64)
    for column, field in enumerate(fields):
        ids = corpus.records.hashes[:, field]
        holders = _in_mixed_entities(np.flatnonzero(ids), ids, root)
        spelling = _commonest_like(corpus, field, holders, root)
        if len(left):
            ends = (np.concatenate(side, dtype=np.int32) for side in ((left, holders), (right, spelling)))
            spelling = components(len(root), *ends)[holders].astype(np.int64)
        rule_keys[holders, column] = spelling + 1
        rivals = _in_mixed_entities(holders, rule_keys[:, column], root)
        rule_keys[np.setdiff1d(holders, rivals), column] = 0
    return rule_keys


def _in_mixed_entities(records: Longs, values: Hashes, root: Ints) -> Longs:
    one, mixed = np.zeros(len(root), np.uint64), np.zeros(len(root), np.bool_)
    entity, own = root[records], values[records]
    one[entity] = own
    mixed[entity[one[entity] != own]] = True
    return records[mixed[entity]]


def _commonest_like(corpus: Corpus, field: int, holders: Longs, root: Ints) -> Longs:
    """For each holder, the one in its entity with the commonest id that is not clearly different."""
    ids, found = corpus.records.hashes[:, field], holders.copy()
    waiting = np.lexsort((-corpus.frequencies[holders, field], root[holders]))
    for _ in range(MOST_IDS):
        records = holders[waiting]
        opens = np.diff(root[records], prepend=-1) != 0
        first = records[opens][np.cumsum(opens) - 1]
        other = ids[records] != ids[first]
        evidence = corpus.compare(first[other].astype(np.int32), records[other].astype(np.int32))
        other[other] = differ(evidence.level[:, field])
        found[waiting[~other]], waiting = first[~other], waiting[other]
        if not len(waiting):
            break
    return found
