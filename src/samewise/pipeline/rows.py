"""Turn entities of records into the results by row: entity numbers, confidences and the listed pairs."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from samewise.blocking.pairs import among, pack, union, unpack
from samewise.clustering.constraints import Constraints, held_by, sides
from samewise.clustering.decisions import APART, OPEN, SAME, settle
from samewise.clustering.identical import Copies, identifying, named
from samewise.clustering.linkage import DECLARED_FREE, RULED, Links
from samewise.clustering.policy import ANSWER, DUPLICATE_FREE, EVEN, HIGH, MODEL, NATIONAL_IDS, Rules
from samewise.compare.evidence import Corpus
from samewise.compiled import Flags, Floats, Hashes, Ints
from samewise.pipeline.grouping import Grouping
from samewise.pipeline.job import Job


def copies_stay_together(job: Job, corpus: Corpus, grouping: Grouping, copies: Copies) -> Flags:
    """Return, for each record, whether its identical rows share an entity.

    Rows that say too little to identify anyone still do if the model placed them with other records.
    """
    root = grouping.root
    together = np.bincount(root, minlength=len(root))[root] > 1
    repeated = np.flatnonzero(copies.rows > 1)
    together[repeated] |= identifying(corpus, repeated) | named(corpus, repeated, copies.rows[repeated])
    if not job.link:
        together[repeated] |= job.rules.split(grouping.rule_keys[repeated])[1].any(axis=1)
    return np.asarray(together & (grouping.freedom[corpus.records.source] != DECLARED_FREE))


def number_entities(grouping: Grouping, copies: Copies, together: Flags, keys: Hashes) -> Ints:
    """Return each row's entity, numbered in the order of the records. Copies that stay alone come last."""
    root, record = grouping.root, copies.record
    entity = (np.cumsum(root == np.arange(len(root)), dtype=np.int32) - 1)[root][record]
    alone = np.flatnonzero(~together[record] & (copies.first[record] != np.arange(len(record))))
    entity[alone[np.argsort(keys[alone])]] = entity.max() + 1 + np.arange(len(alone))
    return np.asarray(entity, np.int32)


def confidence(links: Links, root: Ints, rule_keys: Hashes, rules: Rules) -> Floats:
    """Return each record's mean score within its entity, or less if it has a likely match outside it."""
    left, right, score, said = links
    if rules:
        score = np.where(said == RULED, 1, score) * (rules.touching(rule_keys[left], rule_keys[right])[0] < 0)
    ends, scores, inside = (
        np.concatenate((left, right)),
        np.tile(score, 2),
        np.tile(root[left] == root[right], 2),
    )
    total = np.bincount(ends[inside], scores[inside], len(root))
    count = np.bincount(ends[inside], minlength=len(root))
    outside = np.zeros(len(root), np.float32)
    np.maximum.at(outside, ends[~inside], scores[~inside])
    return np.minimum(np.where(count > 0, total / np.maximum(count, 1), 1), 1 - outside).astype(np.float32)


def list_pairs(
    job: Job,
    grouping: Grouping,
    listed: Flags,
    copies: Copies,
    together: Flags,
    entity: Ints,
    constraints: Constraints,
) -> pl.DataFrame:
    """Return the `listed` links and the answered pairs as pairs of rows, in the form of `ScoredPairs`.

    A further copy of a row is listed against that row or, in a link, against that row's partners.
    """
    (left, right, score, _), first = grouping.links, copies.first
    pairs = pl.DataFrame(
        {
            "left": first[left[listed]],
            "right": first[right[listed]],
            "score": score[listed],
            "join_score": grouping.join_score[listed],
        }
    )
    rows = np.flatnonzero(first[copies.record] != np.arange(len(entity)))
    extra = pl.DataFrame({"left": first[copies.record[rows]], "copy": rows.astype(np.int32)})
    if job.link:
        both_ways = pl.concat(
            (pairs, pairs.select(left="right", right="left", score="score", join_score="join_score"))
        )
        more = both_ways.join(extra, on="left").select(
            left="copy", right="right", score="score", join_score="join_score"
        )
    else:
        one = pl.lit(1, pl.Float32)
        more = extra.filter(together[copies.record[rows]]).select(
            "left", right="copy", score=one, join_score=one
        )
    pairs = pl.concat((pairs, more))
    a, b, scores, join_score = (column.to_numpy() for column in pairs)
    settled = np.zeros(len(a), np.int8)
    if job.answers:  # every answered pair is listed, and none that the answers settle is left in doubt
        sure = [(one, other) for one, other, same in job.answers if same is not None and one != other]
        answered = union(pack(*sides(sure)))
        unlisted = unpack(answered[~among(answered, union(pack(a, b)))])
        a, b = np.append(a, unlisted[0]), np.append(b, unlisted[1])
        scores, join_score = (np.pad(values, (0, len(unlisted[0]))) for values in (scores, join_score))
        settled = constraints.answer(a, b)
        scores, join_score = (
            np.where(settled == OPEN, scores, settled == SAME),
            np.maximum(join_score, settled == SAME),
        )
    sizes = np.cumsum([len(table.ids) for table in job.tables])
    # The earlier source is left.
    turn = np.searchsorted(sizes, a, "right") > np.searchsorted(sizes, b, "right")
    return pl.DataFrame(
        {
            "left": np.where(turn, b, a).astype(np.int32),
            "right": np.where(turn, a, b).astype(np.int32),
            "score": scores,
            "join_score": np.maximum(join_score, EVEN) * (entity[a] == entity[b]),
            "settled": settled,
        }
    )


def renumber(group: Ints, entity: Ints, copies: Copies, keys: Hashes) -> Ints:
    """Number the groups within the entities, in a way that does not depend on row order."""
    order = np.lexsort((keys, copies.record, entity))
    place = np.full(len(group), len(group))
    np.minimum.at(place, group[order], np.arange(len(group)))
    return np.unique(place[group], return_inverse=True)[1].astype(np.int32)


def overruling(job: Job, constraints: Constraints) -> list[int]:
    """Return the places of the "yes" answers that join two rows of a source declared duplicate-free."""
    answered = np.unique(constraints.yes).astype(np.int64)
    source = np.searchsorted(np.cumsum([len(table.ids) for table in job.tables]), answered, "right")
    declared = np.array([bool(job.duplicate_free.get(table.name)) for table in job.tables])[source]
    held, count = np.unique(
        np.stack((constraints.leaders(answered), source), axis=1)[declared], axis=0, return_counts=True
    )
    crowded = np.isin(
        constraints.leaders(np.array([answer.left for answer in job.answers], np.int64)), held[count > 1, 0]
    )
    return [place for place, answer in enumerate(job.answers) if answer.same and crowded[place]]


def apply_rules(
    job: Job, pairs: pl.DataFrame, entity: Ints, constraints: Constraints, ids: Hashes, record: Ints
) -> pl.DataFrame:
    """Settle the pairs that rules decide, and add the columns `rule` and `overruled` to say what won.

    `ids` holds, by record, the keys of national ids that clash within an entity.
    """
    left, right, score, join_score, settled = (column.to_numpy() for column in pairs)
    apart = join_score == 0
    names = [*job.rules.names, MODEL, ANSWER, DUPLICATE_FREE, NATIONAL_IDS, None]
    model, answer, duplicate_free, national_ids, nothing = range(len(names) - 5, len(names))
    winner, loser = np.full((2, len(left)), nothing, np.int16)

    def note(where: Flags, won: ArrayLike, lost: ArrayLike) -> None:
        winner[:], loser[:] = np.where(where, won, winner), np.where(where, lost, loser)

    if ids.any():
        ours, theirs = ids[record[left]], ids[record[right]]
        join_score = _doubt_torn_rows(pairs, join_score, ours, theirs)
        note(((ours != theirs) & (ours != 0) & (theirs != 0)).any(axis=1) & ~apart, national_ids, model)
    if job.rule_keys is not None and job.rules:
        forbids, demands = job.rules.touching(job.rule_keys[left], job.rule_keys[right])
        never = job.rules.split(job.rule_keys)[0]
        held = held_by(entity, never)
        parts = np.where(
            forbids >= 0, forbids, job.rules.touching(held[entity[left]], held[entity[right]])[0]
        )
        demanded, refused = demands >= 0, _refused_answers(job, pairs, settled == OPEN)
        note(demanded & ~apart, demands, np.where(score > EVEN, nothing, model))
        note(
            demanded & apart,
            np.where(_answered_apart(pairs, entity, constraints), answer, duplicate_free),
            demands,
        )
        note(parts >= 0, parts, np.where(demanded, demands, np.where(score > EVEN, model, nothing)))
        note((parts >= 0) & (settled == APART), answer, np.where(demanded, demands, nothing))
        note((parts >= 0) & refused, parts, answer)
        # A row that lacks the column may be in the wrong one of two entities, so its pairs stay open.
        forbidden = (forbids >= 0) | ((parts >= 0) & refused)
        settled = settle(settled, forbidden=forbidden, blocked=apart, demanded=demanded)
        join_score = np.where(
            settled == SAME, 1, _doubt_torn_rows(pairs, join_score, never[left], never[right])
        )
    words = pl.Series(names, dtype=pl.String)
    return pairs.with_columns(
        join_score=join_score, settled=settled, rule=words.gather(winner), overruled=words.gather(loser)
    )


def _doubt_torn_rows(pairs: pl.DataFrame, join_score: Floats, ours: Hashes, theirs: Hashes) -> Floats:
    """Take out of its sure group any row that lacks a key and is very like rows with two different keys."""
    left, right = pairs["left"].to_numpy(), pairs["right"].to_numpy()
    unsettled = pairs["settled"].to_numpy() == OPEN
    likely = unsettled & (pairs["score"].to_numpy() >= HIGH)
    for a, b in zip(ours.T, theirs.T, strict=True):
        at = np.flatnonzero(likely & ((a == 0) != (b == 0)))
        pulls = pl.DataFrame(
            {"row": np.where(a[at] == 0, left[at], right[at]), "key": a[at] | b[at]}
        ).unique()
        torn = pulls["row"].filter(pulls["row"].is_duplicated()).to_numpy()
        if len(torn):
            join_score = np.where(
                unsettled & (np.isin(left, torn) != np.isin(right, torn)) & (join_score < 1),
                np.minimum(join_score, EVEN),
                join_score,
            )
    return join_score


def _refused_answers(job: Job, pairs: pl.DataFrame, unsettled: Flags) -> Flags:
    """Return which pairs were answered "yes" and yet are unsettled, because a rule forbids them."""
    said = union(pack(*sides([(a, b) for a, b, same in job.answers if same])))
    return unsettled & among(pack(pairs["left"].to_numpy(), pairs["right"].to_numpy()), said)


def _answered_apart(pairs: pl.DataFrame, entity: Ints, constraints: Constraints) -> Flags:
    """Return which pairs lie between two entities that a "no" keeps apart."""
    refused = union(pack(*(entity[side] for side in sides(constraints.no))))
    return among(pack(entity[pairs["left"].to_numpy()], entity[pairs["right"].to_numpy()]), refused)
