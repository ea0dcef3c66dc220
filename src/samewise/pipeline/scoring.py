"""From cleaned tables to scored pairs: encode, count, find candidates, then fit and score pass by pass."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from samewise.blocking.named import DEFAULT_BLOCKING
from samewise.blocking.pairs import Scope, among, pack, union, unpack
from samewise.blocking.search import Search, find_candidates, partners_of_partners, plan_search
from samewise.clustering.identical import Copies, find_copies
from samewise.compare.counts import count
from samewise.compare.evidence import Corpus, Evidence
from samewise.compare.records import Layout, Records, encode, hash_cells, lay_out
from samewise.compiled import Floats, Hashes, Ints, Longs
from samewise.fields.kinds import Kind
from samewise.model.graph import build_graph
from samewise.model.probabilities import measure_u_probabilities
from samewise.model.protocol import Model, Pass, ScoringContext, score
from samewise.model.statistics import measure_crowding
from samewise.pipeline.job import Job

HOPELESS = -8.0  # log-odds below which a pair gets no further pass
WORDS_SAMPLE = 150_000  # records that words are counted in, where whole values matter more than words
# After so many passes the scores are good enough to follow, and passes remain to use what they find.
WIDEN_AFTER = 2


@dataclass
class Scoring:
    """The work in hand. `evidence` and `odds` are of the pairs that still have hope."""

    context: ScoringContext
    search: Search
    candidates: Longs  # every pair that was compared, packed and sorted
    evidence: Evidence
    odds: Floats
    passes: list[Pass] = field(default_factory=list)

    def fit_next(self, model: Model) -> Pass:
        return model.fit(len(self.passes), self.context, self.evidence, self.odds)

    def advance(self, fitted: Pass) -> None:
        self.passes.append(fitted)
        self.odds = fitted.score(self.context, self.evidence, self.odds)
        if len(self.passes) == 1:
            hopeful = np.flatnonzero(self.odds > HOPELESS)
            self.evidence, self.odds = self.evidence.take(hopeful), self.odds[hopeful]
        if len(self.passes) == WIDEN_AFTER:
            self.widen()

    def widen(self) -> None:
        """Score the likely matches of likely matches. In a link they share a source, and are unwanted."""
        if not self.context.link and (room := self.search.budget - len(self.candidates)) > 0:
            left, right = self.evidence.left, self.evidence.right
            graph = build_graph(self.context.corpus.records.size, left, right, self.odds)
            self.include(partners_of_partners(*graph, self._in_hand(), room))

    def require(self, pairs: Longs) -> None:
        """Include those of the pairs that are not in hand."""
        self.include(pairs[~among(pairs, self._in_hand())])

    def _in_hand(self) -> Longs:
        return union(pack(self.evidence.left, self.evidence.right))

    def resume(self, evidence: Evidence, odds: Floats, candidates: Longs) -> None:
        """Put pairs that were scored before beside those in hand. Their scores stand."""
        new = self.evidence
        unseen = ~among(pack(new.left, new.right), union(pack(evidence.left, evidence.right)))
        self.evidence = evidence.followed_by(new.take(unseen))
        self.odds = np.concatenate((odds, self.odds[unseen]))
        self.candidates = union(self.candidates, candidates)

    def peek(self, left: Longs, right: Longs) -> Floats:
        """The log-odds of pairs that are not to be kept."""
        return score(self.passes, self.context, self.context.corpus.compare(*unpack(pack(left, right))))

    def include(self, pairs: Longs, hopeful_only: bool = False) -> None:
        """Score further pairs, with the passes so far."""
        evidence = self.context.corpus.compare(*unpack(pairs))
        self.candidates = union(self.candidates, pairs)
        odds = score(self.passes, self.context, evidence)
        kept = odds > (HOPELESS if hopeful_only else -np.inf)
        self.odds = np.concatenate((self.odds, odds[kept]))
        self.evidence = self.evidence.followed_by(evidence.take(kept))


def gather(job: Job) -> tuple[Corpus, Copies, Hashes]:
    """The distinct records, which rows they stand for, and a key for each row from its source and id."""
    kinds = list(job.kinds.values())
    rows = encode(pl.concat(table.values for table in job.tables), lay_out(kinds), sources_of(job))
    keys = row_keys(job, slice(None))
    copies = find_copies(rows, keys)
    return corpus_of(kinds, rows.take(copies.first)), copies, keys


def corpus_of(kinds: Sequence[Kind], records: Records) -> Corpus:
    layout = lay_out(kinds)
    return Corpus(kinds, records, count(records, layout, thinning_for(records.size, layout)))


def thinning_for(records: int, layout: Layout) -> int:
    return records // WORDS_SAMPLE + 1 if layout.title < 0 else 1


def sources_of(job: Job) -> Ints:
    """By row."""
    return np.repeat(np.arange(len(job.tables), dtype=np.int32), [len(table.ids) for table in job.tables])


def row_keys(job: Job, rows: Longs | slice) -> Hashes:
    return id_keys(pl.concat(table.ids.cast(pl.String) for table in job.tables)[rows], sources_of(job)[rows])


def id_keys(ids: pl.Series, source: Ints) -> Hashes:
    hashes = hash_cells(ids.str.replace_many({"\t": "\\t", "\n": "\\n"}).to_frame())[2]
    return hashes[:, 0] + source.astype(np.uint64)


def begin(corpus: Corpus, link: bool, budget: int | None, blocking: str = DEFAULT_BLOCKING) -> Scoring:
    search = plan_search(corpus, budget, blocking)
    pairs, probed, probes = find_candidates(corpus, search, Scope(corpus.records.source, link))
    crowding = np.empty(0, np.float32)
    if len(probed):
        crowding = measure_crowding(corpus.compare(*unpack(probes)), probed, corpus.records.source)
    context = ScoringContext(corpus, measure_u_probabilities(corpus, link), crowding, link)
    return Scoring(context, search, pairs, corpus.compare(*unpack(pairs)), np.zeros(len(pairs), np.float32))
