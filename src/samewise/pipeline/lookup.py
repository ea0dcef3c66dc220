"""Which entities a record may belong to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.blocking.pairs import union
from samewise.blocking.terms import MOST_NEIGHBOURS
from samewise.clustering.constraints import held_by
from samewise.clustering.decisions import DECISIONS
from samewise.clustering.rules import RuleKeys
from samewise.clustering.thresholds import HOPELESS
from samewise.compare.levels import FAINT, LEVELS, MISSING, SIMILAR
from samewise.compiled import Bytes, Floats, Ints, Longs
from samewise.errors import SamewiseError
from samewise.fields.kinds import Kind
from samewise.model.fellegi_sunter import first_weighting
from samewise.model.guard import differ
from samewise.model.protocol import probability
from samewise.pipeline.incremental import Finder
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.queries import Query, Reader, Record
from samewise.pipeline.results.frames import DECIMALS, Directory
from samewise.pipeline.results.run import Run

DISTINCT, REVIEW, MATCH = range(3)  # places in DECISIONS


class Judge:
    def __init__(self, run: Run, matcher: Matcher) -> None:
        ruling, resolution, corpus = run.resolution.policy, run.resolution, matcher.context.corpus
        self.rules, self._thresholds = ruling.rules, ruling.thresholds
        self._source = corpus.records.source if run.link else None
        self._ids = [at for at, kind in enumerate(corpus.kinds) if kind is Kind.NATIONAL_ID]
        if self.rules:
            never, always = self.rules.split(matcher.rule_keys)
            # A rule holds for whole entities, so a record that lacks the value takes its entity's.
            entity = np.empty(len(never), np.int32)
            entity[resolution.record] = resolution.entity
            self._rule_keys = np.hstack((held_by(entity, never)[entity], always))
            self._always = [
                (np.sort(rule_keys), np.argsort(rule_keys, kind="stable")) for rule_keys in always.T
            ]

    def demanded(self, rule_keys: RuleKeys, source: Ints) -> Longs:
        """Packed pairs of the new records, numbered on from the known, that an always-merge rule asks for."""
        found = []
        for (new, rule), mark in np.ndenumerate(self.rules.split(rule_keys)[1]):
            known, order = self._always[rule]
            records = order[known.searchsorted(mark) : known.searchsorted(mark, "right") if mark else 0]
            if self._source is not None:
                records = records[self._source[records] != source[new]]
            found.append(records[:MOST_NEIGHBOURS] << 32 | len(known) + new)
        return union(*found)

    def decide(self, score: Floats, level: Bytes, record: Ints, rule_keys: RuleKeys) -> NDArray[np.int8]:
        """All by pair: `record` is the known one, and `rule_keys` are the new one's."""
        lines = np.array([self._thresholds.review_from, self._thresholds.match_from], np.float32)
        decision = lines.searchsorted(score, "right").astype(np.int8)
        for field in self._ids:
            decision[differ(level[:, field]) & (decision == MATCH)] = REVIEW
        if self.rules:
            forbids, demands = self.rules.touching(self._rule_keys[record], rule_keys)
            decision[demands >= 0] = MATCH
            decision[forbids >= 0] = DISTINCT
        return decision


BATCH = 500  # records scored together: more would save little, and their scene would outgrow the cache


@dataclass(frozen=True)
class Agreement:
    field: str
    given: str
    found: str
    agreement: str  # in words
    weight: float  # the log of how much likelier this agreement is in a match than by chance


@dataclass(frozen=True)
class Match:
    entity: int
    score: float  # with the entity's closest row, which the rest is about
    decision: str
    source: str
    id: str
    values: dict[str, str | None]
    evidence: list[Agreement]


class _Candidate(NamedTuple):
    record: int
    score: float
    decision: int
    level: Bytes
    weight: Floats


class Lookups:
    def __init__(self, run: Run, matcher: Matcher) -> None:
        self._run, self._reader, self._directory = run, Reader(run), Directory(run)
        self._finder, self._judge = Finder(matcher), Judge(run, matcher)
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
                candidates = self._candidates([queries[at] for at in batch], side)
                for at, own in zip(batch, candidates, strict=True):
                    found[at] = self._ranked(queries[at], own, limit)
        return found

    def _candidates(self, queries: Sequence[Query], side: int | None) -> list[list[_Candidate]]:
        """A link scores only pairs across its sides, so a record of no stated side takes each in turn."""
        sides = [0, 1] if self._run.link and side is None else [queries[0].source]
        values, rule_keys = self._reader.clean(queries, self._judge.rules)
        if len(sides) > 1:
            values, rule_keys = pl.concat([values, values]), np.concatenate([rule_keys, rule_keys])
        source = np.array(sides, np.int32).repeat(len(queries))
        scoring, near = self._finder.score(values, source, self._judge.demanded(rule_keys, source))
        evidence, score = scoring.evidence, probability(scoring.odds)
        record, new = near[evidence.left], evidence.right - len(near) - 1
        decision = self._judge.decide(score, evidence.level, record, rule_keys[new])
        weight = self._weighting.weights(scoring.context, evidence)
        # A few values cannot single anyone out of a large table, but those who have them are worth showing.
        missing = evidence.level == MISSING
        partly = (
            missing.any(axis=1) & ~missing.all(axis=1) & (missing | (evidence.level >= SIMILAR)).all(axis=1)
        )
        shown = np.flatnonzero(
            ((score >= HOPELESS) & (evidence.level >= FAINT).any(axis=1)) | partly | (decision > 0)
        )
        found: list[list[_Candidate]] = [[] for _ in queries]
        for at in shown[np.lexsort([key[shown] for key in (record, -weight.sum(axis=1), -score, -decision)])]:
            one = _Candidate(record[at], float(score[at]), decision[at], evidence.level[at], weight[at])
            found[new[at] % len(queries)].append(one)
        return found

    def _ranked(self, query: Query, candidates: Sequence[_Candidate], limit: int) -> list[Match]:
        best: dict[int, tuple[_Candidate, int]] = {}
        for candidate in candidates:
            for row in self._directory.rows_of_record(candidate.record)[: limit + 1].tolist():
                best.setdefault(self._run.resolution.entity[row], (candidate, row))
        # A record cannot be two entities, so if two are sure a person must look.
        at_best = REVIEW if sum(candidate.decision == MATCH for candidate, _ in best.values()) > 1 else MATCH
        matches = []
        for entity, (candidate, row) in list(best.items())[:limit]:
            source, id, values = self._directory.row(row)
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
