"""Cluster the scored records into entities, under the answers, the rules and duplicate-free sources."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from samewise.blocking.pairs import among, pack, union, unpack
from samewise.clustering.constraints import Constraints, demanded_pairs, sides
from samewise.clustering.identical import Copies, blank, identifying, twins_across_sources
from samewise.clustering.linkage import (
    DECLARED_FREE,
    INFERRED_FREE,
    NO,
    RULED,
    YES,
    Joins,
    Links,
    average_linkage,
    sampled_joins,
    seem_duplicate_free,
    unscored_between,
    within_reach,
)
from samewise.clustering.rule_keys import national_id_keys
from samewise.compare.evidence import Corpus
from samewise.compare.records import fingerprints
from samewise.compiled import Bytes, Floats, Hashes, Ints, Longs
from samewise.model.protocol import probability, trust_of
from samewise.pipeline.job import Job
from samewise.pipeline.scoring import Scoring

MOST_FILLS = 6  # rounds of scoring the pairs that are missing between groups; each can multiply their size
BELOW_ONE = np.float32(0.999999)  # the model's best, so that identical records join first


class Grouping(NamedTuple):
    links: Links
    root: Ints  # by record: the record that stands for its entity
    join_score: Floats  # by link: the mean score between the two groups that it joined, or 0
    freedom: Bytes  # by source: whether it is duplicate-free, as `average_linkage` takes it
    rule_keys: Hashes  # by record and rule
    ids: Hashes  # by record and field: the keys of national ids that clash within an entity


def group_records(job: Job, scoring: Scoring, copies: Copies, constraints: Constraints) -> Grouping:
    """Cluster by average linkage. Pairs that it needs and the search missed are added to `scoring`."""
    corpus = scoring.context.corpus
    source, twins, empty = corpus.records.source, twins_across_sources(corpus), blank(corpus)
    yes, no = (
        union(pack(*sides([(a, b) for a, b in pairs if a != b])))
        for pairs in (constraints.yes, constraints.no)
    )
    rule_keys = (
        np.empty((len(source), 0), np.uint64) if job.rule_keys is None else job.rule_keys[copies.first]
    )
    never, always = job.rules.split(rule_keys)
    if job.rules and not job.link:  # rows that differ only in a rule's key are two records, and twins as well
        parted = demanded_pairs(fingerprints(corpus.records)[:, None], never, source, link=False)
        twins = union(twins, parted[identifying(corpus, unpack(parted)[0])])
    needed = union(twins, yes, no, demanded_pairs(always, never, source, job.link))
    if len(needed):
        scoring.require(needed)

    def current_links(odds: Floats) -> Links:
        left, right = scoring.evidence.left, scoring.evidence.right
        score = np.minimum(probability(odds), BELOW_ONE) * ~(empty[left] | empty[right])
        score[among(pack(left, right), twins)] = 1
        said = np.zeros(len(score), np.int8)
        if job.rules.always:
            said[job.rules.touching(rule_keys[left], rule_keys[right])[1] >= 0] = RULED
        if len(yes) or len(no):
            same, apart = constraints.implies(left, right)
            score[same], score[apart], said[same], said[apart] = 1, 0, YES, NO
        return Links(left, right, score, said)

    # Average linkage does best on the full log-odds, so a lower trust changes no best guess.
    trust = np.float32(trust_of(scoring.passes))
    declared = [job.duplicate_free.get(table.name) for table in job.tables]
    freedom = np.array([DECLARED_FREE * bool(free) for free in declared], np.uint8)
    links, by_samples = current_links(scoring.odds / trust), False

    def join(links: Links, records: Longs, freedom: Bytes, never: Hashes) -> Joins:
        """Cluster some of the records. The links' ends are numbered by their place in `records`."""

        def score(*ends: Ints) -> Floats:
            left, right = (records[side] for side in ends)
            # Later passes look for partners in common, which most pairs of a large entity have none of.
            odds = np.maximum(scoring.peek(left, right) / trust, scoring.peek(left, right, passes=1))
            return probability(odds) * ~(empty[left] | empty[right])

        samples = partial(sampled_joins, links, source[records], job.link, score) if by_samples else None
        return average_linkage(links, source[records], job.link, freedom, never[records], samples)

    everyone = np.arange(len(source))
    root, join_score = average_linkage(links, source, job.link, freedom, never)
    for fill in range(MOST_FILLS + 1):
        room = max(scoring.search.budget - len(scoring.candidates), 0) if fill < MOST_FILLS else 0
        missing, large = unscored_between(links, root, source, job.link, room)
        if len(missing):
            scoring.include(missing)
            links = current_links(scoring.odds / trust)
        elif len(large):
            by_samples = True
        else:
            break
        records, inside = within_reach(links, len(source), large if by_samples else unpack(missing)[0])
        part = join(links.among(records, inside), records, freedom, never)
        root[records], join_score = records[part.root], np.pad(join_score, (0, len(missing)))
        join_score[inside] = part.join_score
        if by_samples:
            break
    seem_free = job.seem_free or seem_duplicate_free(
        root, source, np.where(empty, 1, copies.rows), len(declared)
    )
    inferred = np.logical_and(seem_free, [free is None for free in declared])
    if inferred.any():
        freedom[inferred] = INFERRED_FREE
        root, join_score = join(links, everyone, freedom, never)
    join_score, ids = _part_national_ids(
        corpus, links, root, join_score, partial(join, freedom=np.zeros_like(freedom))
    )
    if trust < 1:
        links, join_score = (
            current_links(scoring.odds),
            join_score**trust / (join_score**trust + (1 - join_score) ** trust),
        )
    return Grouping(links, root, join_score, freedom, rule_keys, ids)


def _part_national_ids(
    corpus: Corpus, links: Links, root: Ints, join_score: Floats, join: Callable[..., Joins]
) -> tuple[Floats, Hashes]:
    """Cluster entities with clearly different national ids again, so that no sure group holds two.

    The entities stay as they are. Return the new `join_score`, and the ids' keys.
    """
    ordered = np.flatnonzero((links.said > 0) & (root[links.left] == root[links.right]))
    ids = national_id_keys(corpus, root, links.left[ordered], links.right[ordered])
    if not ids.any():
        return join_score, ids
    mixed = np.zeros(len(root), np.bool_)
    mixed[root[ids.any(axis=1)]] = True
    records = np.flatnonzero(mixed[root])
    inside = np.flatnonzero(mixed[root[links.left]] & (root[links.left] == root[links.right]))
    join_score = join_score.copy()
    join_score[inside] = join(links.among(records, inside), records, never=ids).join_score
    return join_score, ids
