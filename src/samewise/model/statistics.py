"""What a table's likely matches have in common, learnt from the last pass's scores and no labels."""

import math
from typing import NamedTuple

import numpy as np

from samewise.compare.evidence import Evidence
from samewise.compare.overlap import COSINE, NUMBER_CLASH, UNIT_CLASH
from samewise.compiled import Doubles, Floats, Ints, Longs, in_threads, kernel
from samewise.model.fellegi_sunter import Weighting, first_weighting, fit_weighting
from samewise.model.graph import POSSIBLE, Graph, build_graph, chance_of, rivals
from samewise.model.probabilities import BELIEF_PAIRS, m_probabilities, tally_levels
from samewise.model.protocol import ScoringContext, Survey, probability

BINS = 20
MEASURES = 2  # the best cosine; and the mean of that and its lead over the next
SMOOTHING = (1, 3, 4, 3, 1)
COLUMNS = 5
CROWDING = MEASURES * COLUMNS  # the numbers that describe one side of a pair


def measure_crowding(probes: Evidence, seekers: Ints, source: Ints) -> Floats:
    """From the pairs of some records with their neighbours in their own source."""
    cosine = np.ascontiguousarray(probes.wording[:, COSINE])
    return spread(build_graph(len(source), probes.left, probes.right, cosine, np.inf), seekers, source)


def spread(cosines: Graph, records: Ints | Longs, source: Ints) -> Floats:
    """By source, measure and bin: the share of those records."""
    start, end, scores = cosines.start[records], cosines.start[records + 1], np.append(cosines.score, 0)
    best, second = (scores[np.where(start + rank < end, start + rank, -1)] for rank in range(2))
    out = np.zeros((2, MEASURES, BINS), np.float32)
    for side, measure in np.ndindex(2, MEASURES):
        values = (best - measure * second / 2)[source[records] == side]
        counts = np.bincount(np.minimum(values * BINS, BINS - 1).astype(int), minlength=BINS)
        smooth = np.convolve(counts, SMOOTHING, "same") + 1
        out[side, measure] = smooth / smooth.sum()
    return out


def against_chance(across: Floats, within: Floats) -> Floats:
    """By a record's source, measure and bin: what it says that its best candidate lies in that bin."""
    chance = within[::-1]  # the candidate comes from the other source
    above, chance_above = (np.cumsum(shares[..., ::-1], axis=-1)[..., ::-1] for shares in (across, chance))
    excess = np.broadcast_to((above - chance_above).max(axis=-1, keepdims=True), across.shape)
    # A source that is mostly about other things has fewer close candidates than chance would give.
    lead = np.log(above / chance_above)
    relevance = np.broadcast_to(lead.min(axis=-1, keepdims=True), across.shape)
    density = np.log(across / chance) - relevance
    columns = (density / 2, (lead - relevance) / 2, np.log(chance_above) / 3, 2 * excess, relevance)
    return np.stack(columns, axis=-1).astype(np.float32)


WORD_SLOTS = 1 << 17
KEPT, LOST, PARTS = range(3)  # a title word in both of a match, in one of a match, in one of a near miss
NEAR = 4.0  # a non-match within so many nats of even odds is a near miss: a sibling, not a stranger
TABLE = 12  # the numbers in Habits.table
TYPICAL_COSINE, COSINE_SPREAD = 0, 1
SECOND = 1  # in Habits.sources


class MatchStatistics(NamedTuple):
    weighting: Weighting
    contrast: Floats  # by field and level: the log of how much likelier in a match than in a near miss
    yields: Floats  # by field and level: log-odds of a match among the candidates that agree so well
    words: Floats  # by word slot: KEPT, LOST and PARTS
    table: Floats
    # By source, the roots of: the share of records with a match, the share of those with a second, the usual
    # best cosine and its usual lead.
    sources: Floats
    standing: Floats  # see crowding.against_chance; it may be empty
    odds: Graph
    cosines: Graph


def fit_statistics(context: ScoringContext, evidence: Evidence, odds: Floats | None) -> MatchStatistics:
    """With no scores yet, the habits are those of a usual table."""
    corpus = context.corpus
    size, source = corpus.records.size, corpus.records.source
    if odds is None:
        weighting, evidence, odds = first_weighting(context), evidence.take(slice(0)), np.empty(0, np.float32)
    else:
        weighting = fit_weighting(context, evidence, probability(odds))
    match = probability(odds)
    near = (1 - match) * probability(odds + np.float32(NEAR))
    near_levels = tally_levels(evidence, near) + BELIEF_PAIRS * np.exp(weighting.log_m)
    words = np.zeros((WORD_SLOTS if corpus.layout.title >= 0 else 1, 3), np.float32)
    _tally_words(evidence.words, match, near, words)

    cosine = np.ascontiguousarray(evidence.wording[:, COSINE])
    ranked = ((odds, POSSIBLE), (cosine, math.inf))
    graph, cosines = in_threads(lambda by: build_graph(size, evidence.left, evidence.right, *by), ranked)
    totals = np.zeros((source.max(initial=0) + 1, 6))
    survey = context.survey or Survey(graph, cosines, source)
    _tally_records(*survey, totals)
    sources = (totals[:, [1, 2, 4, 5]] + [0, 0.3, 0, 0]) / (totals[:, [0, 1, 0, 0]] + [1, 3, 1, 1])
    standing = np.empty((0, 0, 0, 0), np.float32)
    if len(context.crowding):
        standing = against_chance(
            spread(survey.cosines, np.arange(len(survey.source)), source), context.crowding
        )
    hits, misses = (
        tally_levels(evidence, part)[:, ::-1].cumsum(axis=1)[:, ::-1] for part in (match, 1 - match)
    )

    def mean(values: Floats, usual: float) -> float:
        total = (match * values).sum(dtype=np.float64)
        return float((total + usual * BELIEF_PAIRS) / (match.sum(dtype=np.float64) + BELIEF_PAIRS))

    typical = mean(cosine, 0.7)
    records, matched, _, partners, _, _ = totals.sum(axis=0)
    table = (
        typical,
        math.sqrt(mean((cosine - np.float32(typical)) ** 2, 0.04)),
        mean(match, 0.7),
        context.link,
        math.log(min(size, 30_000) + 1) / 5 - 1.5,  # the practice tables are no larger
        math.log((matched + 1) / (records + 1)) / 3,
        math.log((partners + 1) / (matched + 1)),
        math.log((near.sum(dtype=np.float64) + 1) / (match.sum(dtype=np.float64) + 1)) / 3,
        math.log(min(len(corpus.kinds), 16)) / 2,
        corpus.layout.title >= 0,
        mean(evidence.wording[:, NUMBER_CLASH] + evidence.wording[:, UNIT_CLASH], 0.05) * 3,
        float(np.exp(weighting.log_m[:, -1]).mean()),
    )
    return MatchStatistics(
        weighting=weighting,
        contrast=weighting.log_m - m_probabilities(corpus, near_levels),
        yields=np.log((hits + 2) / (misses + 2), dtype=np.float32),
        words=words,
        table=np.array(table, np.float32),
        sources=np.sqrt(sources, dtype=np.float32),
        standing=standing,
        odds=graph,
        cosines=cosines,
    )


@kernel
def _tally_words(words: Ints, match: Floats, near: Floats, out: Floats) -> None:
    for pair in range(len(match)):
        for at in range(words.shape[2]):
            shared, lost = words[pair, 0, at], words[pair, 1, at]
            if shared:
                out[shared % len(out), KEPT] += match[pair]
            if lost:
                out[lost % len(out), LOST] += match[pair]
                out[lost % len(out), PARTS] += near[pair]


@kernel
def _tally_records(graph: Graph, cosines: Graph, source: Ints, totals: Doubles) -> None:
    """By source: records, and the expected number of first partners, second partners and all partners; then
    the sums of each record's best cosine and of that cosine's lead over the next."""
    for record in range(len(source)):
        best, second = rivals(cosines, record, record, 0.0)
        totals[source[record], 0] += 1
        totals[source[record], 4] += best
        totals[source[record], 5] += best - second
        for at in range(graph.start[record], graph.start[record + 1]):
            match = chance_of(graph.score[at])
            totals[source[record], 3] += match
            if at - graph.start[record] < 2:
                totals[source[record], 1 + at - graph.start[record]] += match
