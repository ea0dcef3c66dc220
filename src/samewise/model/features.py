"""A pair as the same list of numbers whatever the table's columns: what the default model reads."""

import math

import numpy as np

from samewise.compare.evidence import FULL, Evidence
from samewise.compare.levels import EXACT, FAINT, MISSING, VAGUE
from samewise.compare.overlap import COSINE, WORDING
from samewise.compiled import Floats, Ints, kernel
from samewise.fields.kinds import Kind
from samewise.model.graph import Graph, chance_of, rivals
from samewise.model.protocol import ScoringContext
from samewise.model.statistics import (
    BINS,
    COLUMNS,
    COSINE_SPREAD,
    CROWDING,
    KEPT,
    LOST,
    NEAR,
    PARTS,
    TABLE,
    TYPICAL_COSINE,
    MatchStatistics,
)

# Fields of one role are averaged. The first roles tell apart people who share the ones that follow.
ROLES = (
    (Kind.GIVEN_NAME,),
    (Kind.MIDDLE_NAME,),
    (Kind.GENERATION,),
    (Kind.SEX,),
    (Kind.DATE,),
    (Kind.NATIONAL_ID,),
    (Kind.EMAIL,),
    (Kind.FAMILY_NAME,),
    (Kind.ADDRESS, Kind.COORDINATES),
    (Kind.POSTCODE,),
    (Kind.PLACE,),
    (Kind.PHONE,),
    (Kind.CODE,),
    (Kind.YEAR,),
    (Kind.NUMBER, Kind.SIZE),
    (Kind.AMOUNT,),
    (Kind.PRICE,),
    (Kind.CATEGORY,),
    (Kind.COMPANY, Kind.PEOPLE),
    (Kind.TEXT, Kind.TITLE),
    (),  # the field that names the record, whatever its kind
)
PERSONAL, HOUSEHOLD = 7, 12  # where those runs of roles end
BY_ROLE, TOTALS, LOST_WORDS, BY_SIDE, SHARED = 11, 20, 4, 16 + CROWDING, 7
AT_TOTALS = len(ROLES) * BY_ROLE
AT_WORDING = AT_TOTALS + TOTALS
AT_TABLE = AT_WORDING + WORDING
AT_WORDS = AT_TABLE + TABLE
AT_CONTEXT = AT_WORDS + LOST_WORDS
FEATURES = AT_CONTEXT + SHARED + 2 * BY_SIDE

SURE = 12.0  # log-odds are cut off here, either way


def features(
    context: ScoringContext, statistics: MatchStatistics, evidence: Evidence, before: Floats | None
) -> Floats:
    """Without the last pass's log-odds, a pair has no context."""
    corpus = context.corpus
    role_of = {kind: role for role, kinds in enumerate(ROLES) for kind in kinds}
    roles = np.array([role_of[kind] for kind in corpus.kinds], np.int32)
    if corpus.layout.title >= 0:
        roles[corpus.layout.title] = len(ROLES) - 1
    out = np.zeros((evidence.size, FEATURES), np.float32)
    _fields(
        evidence, corpus.frequencies, statistics.weighting.weights(context, evidence), statistics, roles, out
    )
    out[:, AT_WORDING:AT_TABLE] = evidence.wording
    out[:, AT_TABLE:AT_WORDS] = statistics.table
    if before is not None:
        _words(evidence.words, before, statistics.words, out)
        _context(
            evidence,
            before,
            corpus.records.source,
            statistics,
            np.zeros(statistics.odds.size, np.float32),
            out,
        )
    return out


@kernel
def _soft(value: float, scale: float) -> float:
    """Near value / scale when small, and never beyond 2 either way."""
    return 2 * value / (2 * scale + abs(value))


@kernel
def _fields(
    evidence: Evidence,
    frequencies: Ints,
    weights: Floats,
    statistics: MatchStatistics,
    roles: Ints,
    out: Floats,
) -> None:
    prior = statistics.weighting.prior
    for pair in range(len(out)):
        row = out[pair]
        gain = loss = best = worst = personal = household = contrast = both = exact = apart = lone = 0.0
        surest = next_surest = -6.0
        for field in range(len(roles)):
            role, level, weight = roles[field], evidence.level[pair, field], weights[pair, field]
            a, b = frequencies[evidence.left[pair], field], frequencies[evidence.right[pair], field]
            at = role * BY_ROLE
            if level == MISSING:
                row[at + 10] = max(row[at + 10], evidence.similarity[pair, field, 1] / FULL)
                lone += a + b > 0
                continue
            row[at] += 1
            row[at + 1] += evidence.similarity[pair, field, 0] / FULL
            row[at + 2] += evidence.similarity[pair, field, 1] / FULL
            row[at + 3] += level == EXACT
            row[at + 4] += level < VAGUE
            row[at + 5] += statistics.weighting.log_m[field, level] / 3
            row[at + 6] += statistics.contrast[field, level] / 2
            row[at + 7] += (level != EXACT) / max(min(a, b), 1)  # a value seen once is likelier to be a slip
            row[at + 8] += statistics.yields[field, level] / 4
            row[at + 9] += weight
            surest, next_surest = (
                max(surest, statistics.yields[field, level]),
                max(next_surest, min(surest, statistics.yields[field, level])),
            )
            gain, loss = gain + max(weight, 0), loss + min(weight, 0)
            best, worst = max(best, weight), min(worst, weight)
            personal += weight * (role < PERSONAL)
            household += weight * (PERSONAL <= role < HOUSEHOLD)
            contrast += statistics.contrast[field, level]
            both, exact, apart = both + 1, exact + (level == EXACT), apart + (level <= FAINT)
        for at in range(0, AT_TOTALS, BY_ROLE):
            count = row[at]
            if count:
                for column in range(at, at + 9):
                    row[column] /= count
                row[at + 9] = _soft(row[at + 9], 6)
        total = gain + loss + prior
        totals = (
            _soft(total, 1.5),
            _soft(total, 8),
            _soft(total - best, 5),
            _soft(total - household, 5),
            _soft(gain + prior, 8),
            _soft(loss, 5),
            _soft(best + prior, 5),
            _soft(worst, 3),
            _soft(personal, 8),
            _soft(household, 8),
            _soft(contrast, 3),
            surest / 4,
            next_surest / 4,
            _soft(both, 5),
            _soft(apart, 2),
            _soft(lone, 3),
            exact / max(both, 1),
            apart / max(both, 1),
            1.0 * evidence.swapped[pair],
            _soft(
                (evidence.wording[pair, COSINE] - statistics.table[TYPICAL_COSINE])
                / statistics.table[COSINE_SPREAD],
                2,
            ),
        )
        for column in range(TOTALS):
            row[AT_TOTALS + column] = totals[column]


@kernel
def _words(words: Ints, before: Floats, seen: Floats, out: Floats) -> None:
    """How telling the title words are that only one record has. The pair's own vote is taken out."""
    for pair in range(len(out)):
        match = chance_of(before[pair])
        near = (1 - match) * chance_of(before[pair] + NEAR)
        surprise = most_surprise = parting = most_parting = 0.0
        for word in words[pair, 1]:
            if word:
                counts = seen[word % len(seen)]
                lost = max(counts[LOST] - match, 0)
                one = -math.log((lost + 0.4) / (lost + counts[KEPT] + 1))
                two = math.log((max(counts[PARTS] - near, 0) + 1) / (lost + 1))
                surprise, most_surprise = surprise + one, max(most_surprise, one)
                parting, most_parting = parting + two, max(most_parting, two)
        for column, value in enumerate((surprise / 2, most_surprise, parting / 2, most_parting)):
            out[pair, AT_WORDS + column] = _soft(value, 2)


@kernel
def _context(
    evidence: Evidence, before: Floats, source: Ints, statistics: MatchStatistics, marks: Floats, out: Floats
) -> None:
    """A pair beside its rivals, and the partners that its two records have in common."""
    graph = statistics.odds
    for pair in range(len(out)):
        a, b, own = evidence.left[pair], evidence.right[pair], min(max(before[pair], -SURE), SURE)
        if rivals(graph, a, b, -np.inf) < rivals(graph, b, a, -np.inf):
            a, b = b, a  # the record with the stronger rival comes first, so their order does not matter
        _mark(graph, a, b, marks, 1.0)
        common = strongest = 0.0
        for at in range(graph.start[b], graph.start[b + 1]):
            mark = marks[graph.partner[at]]
            if mark:
                match = chance_of(graph.score[at])
                common, strongest = common + mark * match, max(strongest, min(mark, match))
        _mark(graph, a, b, marks, 0.0)
        row = out[pair, AT_CONTEXT:]
        row[0], row[1], row[2], row[3] = own / 6, chance_of(own), strongest, math.log1p(common)
        for side, (record, partner) in enumerate(((a, b), (b, a))):
            at = SHARED + side * BY_SIDE
            others = 0.0
            for edge in range(graph.start[record], graph.start[record + 1]):
                others += chance_of(graph.score[edge]) * (graph.partner[edge] != partner)
            best, second = rivals(graph, record, partner, -SURE)
            best, second = min(best, SURE), min(second, SURE)
            closest, next_closest = rivals(statistics.cosines, record, partner, 0.0)
            share = 1 / (1 + math.exp(-own) + math.exp(best - own) + math.exp(second - own))
            row[at], row[at + 1], row[at + 2] = _soft(own - best, 2), best / 6, chance_of(best)
            row[at + 3], row[at + 4], row[at + 5] = second / 6, math.log1p(others), share
            row[at + 6], row[at + 7] = common / (others + 0.2), math.log1p(max(others - common, 0))
            row[at + 8], row[at + 9] = _soft(evidence.wording[pair, COSINE] - closest, 0.1), closest
            row[at + 10], row[at + 11] = next_closest, _soft(own - second, 3)
            for column in range(4):
                row[at + 12 + column] = statistics.sources[source[record], column]
            for measure in range(statistics.standing.shape[1]):
                standing = evidence.wording[pair, COSINE] - measure * closest / 2
                place = min(max(int(standing * BINS), 0), BINS - 1)
                for column in range(COLUMNS):
                    row[at + 16 + COLUMNS * measure + column] = statistics.standing[
                        source[record], measure, place, column
                    ]
        row[4] = row[SHARED + 5] * row[SHARED + BY_SIDE + 5]
        row[5] = min(row[SHARED + 8], row[SHARED + BY_SIDE + 8])
        row[6] = max(row[SHARED + 6], row[SHARED + BY_SIDE + 6])


@kernel
def _mark(graph: Graph, record: int, partner: int, marks: Floats, scale: float) -> None:
    for at in range(graph.start[record], graph.start[record + 1]):
        if graph.partner[at] != partner:
            marks[graph.partner[at]] = chance_of(graph.score[at]) if scale else 0.0
