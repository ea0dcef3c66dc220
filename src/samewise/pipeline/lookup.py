"""Put questions to a finished run: are these two rows the same, and which entities may this record be in?

Both are decided by the run's own thresholds, rules and answers, through `clustering.decisions`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.blocking.pairs import among, pack, union, unpack
from samewise.blocking.terms import MOST_NEIGHBOURS
from samewise.clustering.constraints import Answer, Constraints, allowed_answers, held_by
from samewise.clustering.decisions import (
    APART,
    DECISIONS,
    DISTINCT,
    MATCH,
    OPEN,
    REVIEW,
    SAME,
    Codes,
    decide,
    settle,
)
from samewise.clustering.identical import blank, identifying
from samewise.clustering.policy import EVEN, HOPELESS, RuleKeys
from samewise.clustering.rule_keys import clearly_different
from samewise.compare.counts import frequencies_of
from samewise.compare.levels import FAINT, LEVELS, MISSING, SIMILAR
from samewise.compare.records import encode
from samewise.compiled import Bytes, Flags, Floats, Ints, Longs
from samewise.errors import SamewiseError
from samewise.fields.kinds import Kind
from samewise.model.fellegi_sunter import first_weighting
from samewise.model.protocol import probability, score
from samewise.pipeline.matcher import Matcher, one_blas_thread
from samewise.pipeline.queries import Query, Reader, Record
from samewise.pipeline.results.decisions import sure_groups
from samewise.pipeline.results.frames import DECIMALS, Directory
from samewise.pipeline.results.run import Run
from samewise.pipeline.scoring import Scoring

BATCH = (
    500  # records looked up together: more would save little, and their candidates would outgrow the cache
)


class DecidedPairs(NamedTuple):
    score: Floats
    decision: Codes
    best_guess: Flags  # whether the pair is a match, if what is up for review had to be decided now


class RowPairs:
    """Scores and decides any pairs of a run's rows, whether or not the run compared them."""

    def __init__(self, run: Run, matcher: Matcher, answers: Sequence[Answer]) -> None:
        self._run, self._matcher, self._rules = run, matcher, run.resolution.policy.rules
        never = self._rules.split(matcher.rule_keys)[0]
        self._never = never[run.resolution.record] if never.size else never
        self.constraints = Constraints(allowed_answers(answers, self._never))

    def decide(self, left: Longs, right: Longs) -> DecidedPairs:
        """A listed pair keeps the run's score and decision, unless a later answer settles it."""
        resolution, answer = self._run.resolution, self.constraints.answer(left, right)
        scores, listed = self.score(left, right), self._listed(left, right)
        apart = resolution.entity[left] != resolution.entity[right]
        forbidden = demanded = np.zeros(len(left), np.bool_)
        if self._rules:
            keys = (self._matcher.rule_keys[resolution.record[side]] for side in (left, right))
            forbidden, demanded = (rule >= 0 for rule in self._rules.touching(*keys))
        settled = settle(answer, forbidden=forbidden, blocked=apart, demanded=demanded)
        group = sure_groups(self._run)
        is_sure = group[left] == group[right]
        clustered = np.where(is_sure, 1, np.where(apart, scores, np.maximum(scores, EVEN)))
        decision = decide(clustered, resolution.policy.thresholds, settled, ~is_sure)
        stands = listed["decision"].is_not_null().to_numpy() & (answer == OPEN)
        decision[stands] = listed["decision"].filter(stands).cast(pl.Enum(DECISIONS)).to_physical().to_numpy()
        # The entities are the best guess, except for a likely pair that the search never found.
        is_likely = ~apart | (~stands & (scores > EVEN) & ~self._kept_apart(left, right))
        return DecidedPairs(scores, decision, np.where(decision == REVIEW, is_likely, decision == MATCH))

    @one_blas_thread
    def score(self, left: Longs, right: Longs) -> Floats:
        """Return the scores as the run listed them, or as it would have."""
        scores = self._listed(left, right)["score"].to_numpy(writable=True)
        unlisted = np.flatnonzero(np.isnan(scores))
        scores[unlisted] = self._unlisted_score(left[unlisted], right[unlisted])
        answer = self.constraints.answer(left, right)
        return np.where(answer == OPEN, scores, answer == SAME)

    def _listed(self, left: Longs, right: Longs) -> pl.DataFrame:
        """Return the run's `score` and `decision` for each pair, which are null if it is not listed."""
        pairs, asked = self._run.resolution.pairs, pack(left, right)
        packed = pack(pairs["left"].to_numpy(), pairs["right"].to_numpy())
        listed = pairs.select("score", "decision", pair=packed).filter(among(packed, union(asked)))
        return pl.DataFrame({"pair": asked}).join(
            listed.unique("pair"), "pair", "left", maintain_order="left"
        )

    def _unlisted_score(self, left: Longs, right: Longs) -> Floats:
        resolution, context = self._run.resolution, self._matcher.context
        corpus = context.corpus
        one, other = np.sort(resolution.record[np.stack((left, right))], axis=0)  # in the order of a run
        scores = probability(score(self._matcher.passes, context, corpus.compare(one, other)))
        for side in (one, other):
            scores[blank(corpus.of(corpus.records.take(side), corpus.frequencies[side]))] = 0
        identical = np.flatnonzero((corpus.records.hashes[one] == corpus.records.hashes[other]).all(axis=1))
        together = resolution.entity[left[identical]] == resolution.entity[right[identical]]
        scores[identical[together | identifying(corpus, one[identical])]] = 1
        return scores

    def _kept_apart(self, left: Longs, right: Longs) -> Flags:
        """Return for each pair whether a "no", a rule or a duplicate-free source parts its two entities."""
        run, entity = self._run, self._run.resolution.entity
        a, b = entity[left], entity[right]
        kept_apart = among(pack(a, b), _refused_entities(run))
        if self._never.size:
            held = held_by(entity, self._never)
            kept_apart |= self._rules.touching(held[a], held[b])[0] >= 0
        for number, source in enumerate(run.sources):
            if run.resolution.duplicate_free[source.name]:
                holds = np.bincount(entity, run.source_of_row == number) > 0
                kept_apart |= holds[a] & holds[b]
        return kept_apart


def _refused_entities(run: Run) -> Longs:
    """Return the packed pairs of entities that a "no" or a never-merge rule keeps apart."""
    refused = run.resolution.pairs.filter(pl.col("settled") == APART)
    return union(pack(*(run.resolution.entity[refused[side].to_numpy()] for side in ("left", "right"))))


class Finder:
    """Scores single records against a run, in a time that does not grow with the table."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        matcher.index.build()

    def score(self, values: pl.DataFrame, source: Ints, demanded: Longs) -> tuple[Scoring, Ints]:
        """Score cleaned rows, each as if it were the only new one. Also return their candidates' numbers.

        The scoring's context is small: the candidates, then one record that stands for all the others, then
        the rows. `demanded` are further packed pairs, in which the rows are numbered after the known records.
        """
        matcher, known = self._matcher, self._matcher.context.corpus
        records = encode(values, known.layout, source)
        frequencies = frequencies_of(records, known.counts) + (records.hashes != 0)
        left, right = unpack(union(matcher.index.near(known.of(records, frequencies)), demanded))
        near = union(left.astype(np.int64)).astype(np.int32)
        shown = np.append(near, 0)
        corpus = known.of(
            known.records.copied(shown).followed_by(records),
            np.concatenate((known.frequencies[shown], frequencies)),
        )
        small = replace(
            matcher,
            search=matcher.search._replace(budget=0),
            passes=[fitted.with_graphs(lambda graphs: graphs.around(near)) for fitted in matcher.passes],
        )
        pairs = pack(near.searchsorted(left), right - known.records.size + len(shown))
        scoring, _ = small.extended(replace(matcher.context, corpus=corpus), pairs)
        if len(demanded):
            scoring.require(pairs[among(pack(left, right), demanded)])
        return scoring, near


class _LookedUpPairs(NamedTuple):
    """Pairs of a new record with a known record in one of its entities."""

    new: Ints
    record: Ints
    entity: Ints
    score: Floats
    level: Bytes  # by field
    identical: Flags


class _NewPairs:
    """Decides the pairs of a new record with a run's records, as adding the record would."""

    def __init__(self, run: Run, matcher: Matcher) -> None:
        self._run, self._corpus, self.rules = run, matcher.context.corpus, run.resolution.policy.rules
        self._ids = [at for at, kind in enumerate(self._corpus.kinds) if kind is Kind.NATIONAL_ID]
        self._refused, self._known_keys = _refused_entities(run), matcher.rule_keys
        record, entity = run.resolution.record, run.resolution.entity
        rows = np.arange(len(record), dtype=np.int32)
        self._row = np.empty(self._corpus.records.size, np.int32)  # each record's first
        self._row[record[::-1]] = rows[::-1]
        copies = np.flatnonzero(self._row[record] != rows)
        apart = copies[entity[copies] != entity[self._row[record[copies]]]]
        pairs, first = np.unique(record[apart].astype(np.int64) << 32 | entity[apart], return_index=True)
        self._further = unpack(pairs)[0], apart[first].astype(np.int32)
        if self.rules:
            never, always = self.rules.split(matcher.rule_keys)
            self._entity_keys = held_by(entity, never[record])
            self._always = [(np.sort(keys), np.argsort(keys, kind="stable")) for keys in always.T]

    def rows(self, record: Ints, most: int) -> tuple[Longs, Ints]:
        """Return places in `record`, each with a row. A record has one for each of its entities."""
        records, rows = self._further
        if not len(records):
            return np.arange(len(record)), self._row[record]
        begin = records.searchsorted(record)
        count = np.minimum(records.searchsorted(record, "right") - begin, most)
        further = (begin - count.cumsum() + count).repeat(count) + np.arange(count.sum())
        places = np.arange(len(record))
        return np.append(places, places.repeat(count)), np.append(self._row[record], rows[further])

    def demanded(self, rule_keys: RuleKeys, source: Ints) -> Longs:
        """Return packed pairs that always-merge rules ask for. New records are numbered after the known."""
        found = []
        for (new, rule), key in np.ndenumerate(self.rules.split(rule_keys)[1]):
            known, order = self._always[rule]
            records = order[known.searchsorted(key) : known.searchsorted(key, "right") if key else 0]
            if self._run.link:
                records = records[self._corpus.records.source[records] != source[new]]
            found.append(records[:MOST_NEIGHBOURS] << 32 | len(known) + new)
        return union(*found)

    def decide(self, pairs: _LookedUpPairs, rule_keys: RuleKeys) -> Codes:
        """`rule_keys` are those of each pair's new record."""
        thresholds, identical = self._run.resolution.policy.thresholds, pairs.identical
        forbidden = demanded = np.zeros(len(identical), np.bool_)
        if self.rules:
            known = self._known_keys[pairs.record]
            # A never-merge rule holds for whole entities, so a record with no value takes its entity's.
            held = np.hstack((self._entity_keys[pairs.entity], self.rules.split(known)[1]))
            forbidden, demanded = (rule >= 0 for rule in self.rules.touching(held, rule_keys))
            identical = identical & (known == rule_keys).all(axis=1)
        answer = self._answers_of_copies(pairs, identical)
        identical = identical & (pairs.score < thresholds.match_from)  # the rest match by their score
        if identical.any():
            identical[identical] = identifying(self._corpus, pairs.record[identical])
        settled = settle(answer, forbidden=forbidden, demanded=demanded, identical=identical)
        return decide(
            pairs.score, thresholds, settled, clearly_different(pairs.level[:, self._ids]).any(axis=1)
        )

    def _answers_of_copies(self, pairs: _LookedUpPairs, identical: Flags) -> Codes:
        """A new record that is identical to a known one is bound by the "no" answers about that one."""
        answer = np.full(len(identical), OPEN, np.int8)
        if len(self._refused) and identical.any():
            own = np.full(int(pairs.new.max()) + 1, -1, np.int32)
            own[pairs.new[identical]] = pairs.entity[identical]
            answer[among(pack(own[pairs.new], pairs.entity), self._refused) & ~identical] = APART
        return answer


@dataclass(frozen=True)
class Agreement:
    """How one field of a looked-up record compares with that of the row that was found."""

    field: str
    given: str
    found: str
    agreement: str  # in words
    weight: float  # the log of how much likelier this agreement is in a match than by chance


@dataclass(frozen=True)
class Match:
    """An entity that a looked-up record may belong to."""

    entity: int
    score: float  # with the entity's closest row, which the other attributes describe
    decision: str
    source: str
    id: str
    values: dict[str, str | None]
    evidence: list[Agreement]


class _Candidate(NamedTuple):
    row: int
    entity: int
    score: float
    decision: int
    level: Bytes
    weight: Floats


class Lookups:
    """Finds the entities that new records may belong to, without adding them."""

    def __init__(self, run: Run, matcher: Matcher) -> None:
        self._run, self._reader, self._directory = run, Reader(run), Directory(run)
        self._finder, self._pairs = Finder(matcher), _NewPairs(run, matcher)
        self._weighting = first_weighting(matcher.context)

    def __call__(self, records: Sequence[Record], limit: int, source: str | None) -> list[list[Match]]:
        if isinstance(limit, bool) or not isinstance(limit, int) or limit < 1:
            raise SamewiseError(f"limit must be a whole number from 1, not {limit!r}")
        side = None if source is None else self._run.source_named(source)
        queries = [self._reader.read(record, side) for record in records]
        alike = defaultdict(list)
        for at, query in enumerate(queries):
            alike[query.source, id(self._reader.schema_of(query))].append(at)
        found: list[list[Match]] = [[] for _ in queries]
        for places in alike.values():
            for start in range(0, len(places), BATCH):
                batch = places[start : start + BATCH]
                candidates = self._candidates([queries[at] for at in batch], side, limit)
                for at, own in zip(batch, candidates, strict=True):
                    found[at] = self._ranked(queries[at], own, limit)
        return found

    def _candidates(self, queries: Sequence[Query], side: int | None, limit: int) -> list[list[_Candidate]]:
        """Return each query's candidates, best first. In a link, a query of no stated side tries both."""
        sides = [0, 1] if self._run.link and side is None else [queries[0].source]
        values, rule_keys = self._reader.clean(queries, self._pairs.rules)
        if len(sides) > 1:
            values, rule_keys = pl.concat([values, values]), np.concatenate([rule_keys, rule_keys])
        source = np.array(sides, np.int32).repeat(len(queries))
        scoring, near = self._finder.score(values, source, self._pairs.demanded(rule_keys, source))
        places, row = self._pairs.rows(near[scoring.evidence.left], limit)
        entity = self._run.resolution.entity[row]
        evidence, scores = scoring.evidence.take(places), probability(scoring.odds[places])
        record, new, hashes = (
            near[evidence.left],
            evidence.right - len(near) - 1,
            scoring.context.corpus.records.hashes,
        )
        identical = (hashes[evidence.left] == hashes[evidence.right]).all(axis=1)
        pairs = _LookedUpPairs(new, record, entity, scores, evidence.level, identical)
        decision = self._pairs.decide(pairs, rule_keys[new])
        weight = self._weighting.weights(scoring.context, evidence)
        # A few values cannot single anyone out of a large table, but those who have them are worth showing.
        missing = evidence.level == MISSING
        partly = (
            missing.any(axis=1) & ~missing.all(axis=1) & (missing | (evidence.level >= SIMILAR)).all(axis=1)
        )
        possible = (scores >= HOPELESS) & (evidence.level >= FAINT).any(axis=1)
        shown = np.flatnonzero(possible | partly | (decision > DISTINCT))
        best_first = np.lexsort(
            [key[shown] for key in (entity, record, -weight.sum(axis=1), -scores, -decision)]
        )
        found: list[list[_Candidate]] = [[] for _ in queries]
        for at in shown[best_first]:
            one = _Candidate(
                row[at], entity[at], float(scores[at]), decision[at], evidence.level[at], weight[at]
            )
            found[new[at] % len(queries)].append(one)
        return found

    def _ranked(self, query: Query, candidates: Sequence[_Candidate], limit: int) -> list[Match]:
        """Return a match for each entity, by its best candidate."""
        best: dict[int, _Candidate] = {}
        for candidate in candidates:
            best.setdefault(candidate.entity, candidate)
        # A record cannot be two entities, so if two are sure a person must look.
        at_best = REVIEW if sum(candidate.decision == MATCH for candidate in best.values()) > 1 else MATCH
        matches = []
        for entity, candidate in list(best.items())[:limit]:
            source, id, values = self._directory.row(candidate.row)
            matches.append(
                Match(
                    entity=int(self._run.ids.of_entity[entity]),
                    score=round(candidate.score, DECIMALS),
                    decision=DECISIONS[min(candidate.decision, at_best)],
                    source=source,
                    id=id,
                    values=values,
                    evidence=list(self._evidence(query, source, values, candidate)),
                )
            )
        return matches

    def _evidence(
        self, query: Query, source: str, values: dict[str, str | None], candidate: _Candidate
    ) -> Iterator[Agreement]:
        own = self._run.sources[query.source].name
        asked, held = self._reader.schema_of(query).fields, self._run.schema.fields
        for ours, theirs, level, weight in zip(
            asked, held, *(part.tolist() for part in (candidate.level, candidate.weight)), strict=True
        ):
            if level != MISSING:
                given = " ".join(filter(None, map(query.values.get, ours.columns.get(own, ()))))
                found = " ".join(filter(None, map(values.get, theirs.columns.get(source, ()))))
                yield Agreement(ours.name, given, found, LEVELS[level], round(weight, 2))
