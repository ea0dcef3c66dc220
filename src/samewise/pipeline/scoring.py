"""From cleaned tables to scored pairs: encode, count, find candidates, then fit and score pass by pass.

`Scorer` holds the order of the passes for every kind of run. `Scoring` carries it out in memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from samewise.blocking.named import DEFAULT_BLOCKING
from samewise.blocking.pairs import Scope, among, pack, union, unpack
from samewise.blocking.search import Search, find_candidates, partners_of_partners, plan_search
from samewise.blocking.terms import further_neighbours
from samewise.clustering.identical import Copies, copies_of, number_records, with_rule_keys
from samewise.compare.counts import count
from samewise.compare.evidence import Corpus, Evidence
from samewise.compare.overlap import COSINE
from samewise.compare.records import Layout, Records, encode, hash_cells, lay_out
from samewise.compiled import Flags, Floats, Hashes, Ints, Longs, in_threads, take_rows
from samewise.fields.kinds import Kind
from samewise.model.graph import Graphs, build_graph
from samewise.model.probabilities import measure_u_probabilities
from samewise.model.protocol import Model, Pass, ScoringContext, score
from samewise.model.statistics import measure_crowding
from samewise.pipeline.job import Job

HOPELESS = -8.0  # log-odds below which a pair gets no further pass
WORDS_SAMPLE = 150_000  # records that words are counted in, where whole values matter more than words
# After so many passes the scores are good enough to follow, and passes remain to use what they find.
WIDEN_AFTER = 2
FEW_PAIRS = 50  # with so many records to a pair, as in an addition, the others are best left out of a graph
UNMATCHED = 2000  # records with no match for which a run with answers searches again, more widely


class Scorer(ABC):
    """The order in which candidate pairs are scored.

    A run in memory, an addition, a lookup and a partitioned run all follow it. They differ in where the pairs
    are kept, and in whether the passes are fitted or come from an earlier run.
    """

    passes: list[Pass]  # those applied so far

    def fit(self, model: Model) -> None:
        """Fit each of the model's passes to the scores of the one before, and apply it."""
        while len(self.passes) < model.passes:
            self.advance(self.fit_next(model))

    def advance(self, fitted: Pass) -> None:
        """Apply one more pass."""
        self.passes.append(fitted)
        done = len(self.passes)
        self._rescore(prune=done == 1, widen=done == WIDEN_AFTER or fitted.taught)

    @abstractmethod
    def fit_next(self, model: Model) -> Pass:
        """Fit the model's next pass to the present scores."""

    @abstractmethod
    def _rescore(self, prune: bool, widen: bool) -> None:
        """Score the pairs with the last pass.

        With `prune`, then drop the hopeless ones. With `widen`, then add the pairs of records that have a
        likely match in common, except in a link, where such records are of one source.
        """


@dataclass
class Scoring(Scorer):
    """Candidate pairs in memory. `evidence` and `odds` leave out those that were found hopeless."""

    context: ScoringContext
    search: Search
    candidates: Longs  # every pair that was compared, packed and sorted
    evidence: Evidence
    odds: Floats
    passes: list[Pass] = field(default_factory=list)

    def fit_next(self, model: Model) -> Pass:
        return model.fit(len(self.passes), self.context, self.evidence, self.odds)

    def replay(self, passes: Sequence[Pass]) -> None:
        """Apply an earlier run's passes. Records that are new to them get their graphs from these pairs."""
        for fitted in passes:
            self.advance(fitted.with_graphs(self._grown))

    def _grown(self, graphs: Graphs) -> Graphs:
        evidence, size = self.evidence, self.context.corpus.records.size
        return graphs.grown(
            size, evidence.left, evidence.right, self.odds, evidence.wording[:, COSINE].copy()
        )

    def _rescore(self, prune: bool, widen: bool) -> None:
        self.odds = self.passes[-1].score(self.context, self.evidence, self.odds)
        if prune:
            hopeful = np.flatnonzero(self.odds > HOPELESS)
            self.evidence, self.odds = self.evidence.take(hopeful), self.odds[hopeful]
        if widen and not self.context.link and (room := self.search.budget - len(self.candidates)) > 0:
            self.include(self._introductions(room))

    def _introductions(self, room: int) -> Longs:
        """Return new pairs of records that have a likely match in common."""
        left, right, size = self.evidence.left, self.evidence.right, self.context.corpus.records.size
        if FEW_PAIRS * len(left) > size:
            return partners_of_partners(*build_graph(size, left, right, self.odds), self._in_hand(), room)
        records, ends = np.unique(np.stack((left, right)), return_inverse=True)
        left, right = ends.reshape(2, -1).astype(np.int32)
        graph = build_graph(len(records), left, right, self.odds)
        left, right = unpack(partners_of_partners(*graph, union(pack(left, right)), room))
        return pack(records[left], records[right])

    def require(self, pairs: Longs) -> None:
        """Score and keep those of these packed pairs that have no score yet."""
        self.include(pairs[~among(pairs, self._in_hand())])

    def _in_hand(self) -> Longs:
        return union(pack(self.evidence.left, self.evidence.right))

    def peek(self, left: Longs, right: Longs, passes: int | None = None) -> Floats:
        """Return the log-odds of pairs after so many passes, by default all, without keeping them."""
        return score(
            self.passes[:passes], self.context, self.context.corpus.compare(*unpack(pack(left, right)))
        )

    def include(self, pairs: Longs, hopeful_only: bool = False) -> None:
        """Score further packed pairs with the passes so far, and keep them."""
        evidence = self.context.corpus.compare(*unpack(pairs))
        self.candidates = union(self.candidates, pairs)
        odds = score(self.passes, self.context, evidence)
        kept = odds > (HOPELESS if hopeful_only else -np.inf)
        self.odds = np.concatenate((self.odds, odds[kept]))
        self.evidence = self.evidence.followed_by(evidence.take(kept))


def further_candidates(context: ScoringContext, matched: Flags) -> Longs:
    """Return the packed pairs that a much wider search finds for some of the records that have no match."""
    seekers = np.flatnonzero(~matched)[:UNMATCHED].astype(np.int32)
    return further_neighbours(context.corpus, Scope(context.corpus.records.source, context.link), seekers)


def gather(job: Job) -> tuple[Corpus, Copies, Hashes]:
    """Return the distinct records, the rows that each stands for, and the rows' keys (see `find_copies`)."""
    kinds = list(job.kinds.values())
    rows = encode(pl.concat(table.values for table in job.tables), lay_out(kinds), sources_of(job))
    for table in job.tables if job.disposable else ():
        for field_name in table.values.columns:
            table.values.drop_in_place(field_name)
    # Rows that differ in a rule's key are different records, even if its column is no evidence.
    copies, keys = find_copies(job, number_records(with_rule_keys(rows, job.rule_keys)))
    rows = Records(rows.text, *in_threads(lambda part: take_rows(part, copies.first), rows[1:]))
    return corpus_of(kinds, rows), copies, keys


def find_copies(job: Job, record: Ints) -> tuple[Copies, Hashes]:
    """Group the rows by record. Also return the rows' keys, which only identical rows need, or else 0."""
    keys = np.zeros(len(record), np.uint64)
    repeated = np.flatnonzero((np.bincount(record) > 1)[record])
    keys[repeated] = row_keys(job, repeated)
    return copies_of(record, keys), keys


def corpus_of(kinds: Sequence[Kind], records: Records) -> Corpus:
    layout = lay_out(kinds)
    return Corpus(kinds, records, count(records, layout, thinning_for(records.size, layout)))


def thinning_for(records: int, layout: Layout) -> int:
    """Return n such that words are counted in one record in every n."""
    return records // WORDS_SAMPLE + 1 if layout.title < 0 else 1


def sources_of(job: Job) -> Ints:
    """Return the number of each row's source."""
    return np.repeat(np.arange(len(job.tables), dtype=np.int32), [len(table.ids) for table in job.tables])


def row_keys(job: Job, rows: Longs | slice) -> Hashes:
    """Hash each row's source and id. The keys break ties in a way that does not depend on row order."""
    return id_keys(pl.concat(table.ids.cast(pl.String) for table in job.tables)[rows], sources_of(job)[rows])


def id_keys(ids: pl.Series, source: Ints) -> Hashes:
    hashes = hash_cells(ids.str.replace_many({"\t": "\\t", "\n": "\\n"}).to_frame())[2]
    return hashes[:, 0] + source.astype(np.uint64)


def begin(corpus: Corpus, link: bool, budget: int | None, blocking: str = DEFAULT_BLOCKING) -> Scoring:
    """Find and compare the candidate pairs, ready for the first pass."""
    search = plan_search(corpus, budget, blocking)
    pairs, probed, probes = find_candidates(corpus, search, Scope(corpus.records.source, link))
    crowding = np.empty(0, np.float32)
    if len(probed):
        crowding = measure_crowding(corpus.compare(*unpack(probes)), probed, corpus.records.source)
    context = ScoringContext(corpus, measure_u_probabilities(corpus, link), crowding, link)
    return Scoring(context, search, pairs, corpus.compare(*unpack(pairs)), np.zeros(len(pairs), np.float32))
