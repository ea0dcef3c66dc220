"""Measure what a table's likely matches have in common, from the last pass's scores and no labels."""

import math
from typing import NamedTuple

import numpy as np

from samewise.compare.differences import DIFFERENCES
from samewise.compare.evidence import Evidence
from samewise.compare.levels import LEVELS, MISSING
from samewise.compare.overlap import COSINE, FIRST_SIDE, NUMBER_CLASH, TITLE_WORDS, UNIT_CLASH
from samewise.compiled import Doubles, Floats, Ints, Longs, in_threads, kernel
from samewise.model.fellegi_sunter import Weighting, first_weighting, fit_weighting
from samewise.model.graph import POSSIBLE, Graph, build_graph, chance_of, rivals
from samewise.model.probabilities import BELIEF_PAIRS, m_probabilities, tally_levels
from samewise.model.protocol import ScoringContext, Survey, probability

WORD_SLOTS = 1 << 17
KEPT, LOST, PARTS = range(3)  # a title word in both of a match, in one of a match, in one of a near miss
NEAR = 4.0  # a non-match within so many nats of even odds is a near miss: a sibling, not a stranger
LARGEST_TRAINED = 30_000  # records; a larger table is described as if it had this many
SAMPLED_PAIRS = 50_000  # enough to measure each field's agreement, and quick on a table of any size

TABLE_NAMES = (
    "cosine of matches", "spread of that cosine", "certainty of matches", "link", "records",
    "share with a match", "partners of those", "near misses to a match", "fields", "has a title",
    "number clashes in matches", "share of fields equal in matches",
    "title words of close pairs", "words left over in close pairs",
)  # fmt: skip
TYPICAL_COSINE, COSINE_SPREAD = 0, 1
SOURCE_NAMES = (
    "share with a partner",
    "share of those with a second",
    "best cosine",
    "lead of the best cosine",
)
SECOND_PARTNER = 1

# In a link, a record's nearest neighbour in its own source is seldom a match, so it shows how close a best
# candidate comes by chance. The closeness is counted in bins, by two measures.
BINS = 20
SMOOTHING = (1, 3, 4, 3, 1)
_MEASURES = ("cosine", "cosine and its lead")
MEASURES = len(_MEASURES)
STANDING_NAMES = tuple(
    f"{measure}, {name}"
    for measure in _MEASURES
    for name in ("density", "tail", "tail by chance", "excess over chance", "relevance of the source")
)


class MatchStatistics(NamedTuple):
    weighting: Weighting
    contrast: Floats  # by field and level: the log of how much likelier in a match than in a near miss
    vouched_log_m: Floats  # by field and level, among the pairs that the other fields vouch for
    usual_differences: Floats  # by field and bit: the share of the closest pairs that differ in that way
    match_rates: Floats  # by field and level: log-odds of a match among the candidates that agree so well
    words: Floats  # by word slot: KEPT, LOST and PARTS
    table: Floats  # see TABLE_NAMES
    sources: Floats  # by source; see SOURCE_NAMES
    standing: Floats  # by source, measure and bin; see STANDING_NAMES. It is empty unless titles are linked.
    odds: Graph
    cosines: Graph


def fit_statistics(context: ScoringContext, evidence: Evidence, odds: Floats | None) -> MatchStatistics:
    """Fit the statistics to these log-odds. With none yet, most are those of a usual table."""
    corpus = context.corpus
    size, source = corpus.records.size, corpus.records.source
    one_in = evidence.size // SAMPLED_PAIRS + 1
    sample = evidence.take(np.flatnonzero((evidence.left + evidence.right) % one_in == 0))
    vouched = _vouched_log_m(context, sample)
    if odds is None:
        weighting = first_weighting(context)._replace(log_m=vouched)
        evidence, odds = evidence.take(slice(0)), np.empty(0, np.float32)
    else:
        weighting = fit_weighting(context, evidence, probability(odds))
    match = probability(odds)
    near = (1 - match) * probability(odds + np.float32(NEAR))
    near_levels = tally_levels(evidence, near) + BELIEF_PAIRS * np.exp(weighting.log_m)
    words = np.zeros((WORD_SLOTS if corpus.layout.title >= 0 else 1, 3), np.float32)
    if corpus.layout.title >= 0:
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
        math.log(min(size, LARGEST_TRAINED) + 1) / 5 - 1.5,
        math.log((matched + 1) / (records + 1)) / 3,
        math.log((partners + 1) / (matched + 1)),
        math.log((near.sum(dtype=np.float64) + 1) / (match.sum(dtype=np.float64) + 1)) / 3,
        math.log(min(len(corpus.kinds), 16)) / 2,
        corpus.layout.title >= 0,
        mean(evidence.wording[:, NUMBER_CLASH] + evidence.wording[:, UNIT_CLASH], 0.05) * 3,
        float(np.exp(weighting.log_m[:, -1]).mean()),
        *_wordiness(sample),
    )
    return MatchStatistics(
        weighting=weighting,
        contrast=weighting.log_m - m_probabilities(corpus, near_levels),
        vouched_log_m=vouched,
        usual_differences=_usual_differences(sample),
        match_rates=np.log((hits + 2) / (misses + 2), dtype=np.float32),
        words=words,
        table=np.array(table, np.float32),
        sources=np.sqrt(sources, dtype=np.float32, order="C"),
        standing=standing,
        odds=graph,
        cosines=cosines,
    )


def _usual_differences(sample: Evidence) -> Floats:
    """Return how often close pairs differ in each way. A common way, such as an added year, says little."""
    closeness = sample.wording[:, COSINE].astype(np.float64) ** 6
    out = np.zeros((sample.level.shape[1], len(DIFFERENCES)))
    _tally_differences(sample.differences, closeness, out)
    return (out / (float(closeness.sum()) + 1)).astype(np.float32)


@kernel
def _tally_differences(differences: Ints, weights: Doubles, out: Doubles) -> None:
    for pair in range(len(weights)):
        for field in range(len(out)):
            for bit in range(out.shape[1] if differences[pair, field] else 0):
                out[field, bit] += weights[pair] * (differences[pair, field] >> bit & 1)


def _wordiness(sample: Evidence) -> tuple[float, float]:
    """Return how long the closest pairs' titles are, and how many words the nearer of each has left over.

    A catalogue's variants differ by a word or two. Sellers who each word one product anew differ by many.
    """
    if not sample.leftover.size:
        return 0.0, 0.0
    closeness = sample.wording[:, COSINE].astype(np.float64) ** 4
    words, left_over = sample.wording[:, FIRST_SIDE + TITLE_WORDS], np.log1p(sample.leftover[:, 0, 0])
    return float(closeness @ words / (closeness.sum() + 0.1) / 2), float(
        2 * closeness @ left_over / (closeness.sum() + 0.1)
    )


def _vouched_log_m(context: ScoringContext, sample: Evidence) -> Floats:
    """Estimate each field's m-probabilities from the pairs that look like matches with that field left out.

    The estimate does not depend on any pass, so a field that seldom agrees cannot hide the matches from it.
    """
    usual = first_weighting(context)
    weights = usual.weights(context, sample)
    weights *= np.where(weights < 0, np.float32(0.5), np.float32(1))  # other fields may be unreliable too
    vouched = probability(weights.sum(axis=1, keepdims=True) - weights + np.float32(usual.prior))
    seen = np.stack(
        [
            np.bincount(levels, each, len(LEVELS))
            for levels, each in zip(sample.level.T, vouched.T, strict=True)
        ]
    ).astype(np.float64)
    seen[:, MISSING] = 0
    return m_probabilities(context.corpus, seen)


def measure_crowding(probes: Evidence, seekers: Ints, source: Ints) -> Floats:
    """Return how close some records' nearest neighbours come in their own source, as `spread` bins it."""
    cosine = np.ascontiguousarray(probes.wording[:, COSINE])
    return spread(build_graph(len(source), probes.left, probes.right, cosine, np.inf), seekers, source)


def spread(cosines: Graph, records: Ints | Longs, source: Ints) -> Floats:
    """Return, by source, measure and bin, the share of these records whose best cosine falls there."""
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
    """Compare the closeness of best candidates with that by chance, for each source, measure and bin."""
    chance = within[::-1]  # the candidate comes from the other source
    above, chance_above = (np.cumsum(shares[..., ::-1], axis=-1)[..., ::-1] for shares in (across, chance))
    excess = np.broadcast_to((above - chance_above).max(axis=-1, keepdims=True), across.shape)
    # A source that is mostly about other things has fewer close candidates than chance would give.
    lead = np.log(above / chance_above)
    relevance = np.broadcast_to(lead.min(axis=-1, keepdims=True), across.shape)
    density = np.log(across / chance) - relevance
    columns = (density / 2, (lead - relevance) / 2, np.log(chance_above) / 3, 2 * excess, relevance)
    return np.stack(columns, axis=-1).astype(np.float32)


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
    """Add up six figures for each source.

    They are its records; the expected numbers of their first partners, second partners and all partners; the
    sum of each record's best cosine; and the sum of that cosine's lead over the next.
    """
    for record in range(len(source)):
        totals[source[record], 0] += 1
        if cosines.start[record] == cosines.start[record + 1]:
            continue
        best, second = rivals(cosines, record, record, 0.0)
        totals[source[record], 4] += best
        totals[source[record], 5] += best - second
        for at in range(graph.start[record], graph.start[record + 1]):
            match = chance_of(graph.score[at])
            totals[source[record], 3] += match
            if at - graph.start[record] < 2:
                totals[source[record], 1 + at - graph.start[record]] += match
