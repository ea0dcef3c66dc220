"""Describe a pair by the same named numbers whatever the table's columns. The networks read these.

FEATURE_NAMES names every number. Each kernel below fills one block, in the order of that block's names.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from samewise.compare.differences import DIFFERENCES, LEFTOVER
from samewise.compare.evidence import FULL, Corpus, Evidence
from samewise.compare.levels import EXACT, FAINT, MISSING, PART, VAGUE
from samewise.compare.overlap import COSINE, WORDING_NAMES
from samewise.compiled import AHEAD, Bytes, Floats, Ints, kernel, prefetch
from samewise.fields.kinds import DATES, Kind
from samewise.model.graph import Graph, chance_of, rivals
from samewise.model.probabilities import LITTLE_VARIETY, VARIETY, m_probabilities
from samewise.model.protocol import ScoringContext
from samewise.model.statistics import (
    BINS,
    COSINE_SPREAD,
    KEPT,
    LOST,
    NEAR,
    PARTS,
    SECOND_PARTNER,
    SOURCE_NAMES,
    STANDING_NAMES,
    TABLE_NAMES,
    TYPICAL_COSINE,
    MatchStatistics,
)

SURE = 12.0  # log-odds are cut off here, either way
PARTNER_SLOTS = 1024  # of a hash table of one record's partners; so many that they seldom collide


class Role(NamedTuple):
    """Fields that play one part in a record. Their features are averaged."""

    kinds: tuple[Kind, ...]
    differences: tuple[str, ...] = ()  # those that get a feature of their own


_SPELLING = ("other start", "other ending")
_SERIAL = (*_SPELLING, "adjacent")
_QUALIFIED = ("other qualifier", "extra qualifier")
_WORDS = ("other number", "extra number", "other word", "extra word", "opposite", "other start", "short form")
# The personal roles tell apart people who share the household's.
_PERSONAL = {
    "given name": Role(
        (Kind.GIVEN_NAME,),
        (*_SPELLING, "known names", "unknown name", "opposite", "short form", "other qualifier"),
    ),
    "middle name": Role((Kind.MIDDLE_NAME,), ("other start", "known names")),
    "second family name": Role((), ("other column",)),
    "generation": Role((Kind.GENERATION,)),
    "sex": Role((Kind.SEX,)),
    "date": Role(DATES, (*_QUALIFIED, "adjacent", "distant")),
    "national id": Role((Kind.NATIONAL_ID,), _SERIAL),
    "email": Role((Kind.EMAIL,), ("other start", "same domain", "other column")),
}
_HOUSEHOLD = {
    "family name": Role((Kind.FAMILY_NAME,), (*_SPELLING, "other column")),
    "address": Role((Kind.ADDRESS,), (*_WORDS, *_QUALIFIED, "other column")),
    "coordinates": Role((Kind.COORDINATES,)),
    "postcode": Role((Kind.POSTCODE,)),
    "place": Role((Kind.PLACE,), ("opposite",)),
    "phone": Role((Kind.PHONE,), ("other ending", "adjacent", "other column")),
}
ROLES = {
    **_PERSONAL,
    **_HOUSEHOLD,
    "code": Role((Kind.CODE,), _SERIAL),
    "year": Role((Kind.YEAR,)),
    "number": Role((Kind.NUMBER,)),
    "size": Role((Kind.SIZE,)),
    "amount": Role((Kind.AMOUNT,)),
    "price": Role((Kind.PRICE,)),
    "category": Role((Kind.CATEGORY,)),
    "company": Role((Kind.COMPANY,), ("other word", "extra word", "short form", *_QUALIFIED)),
    "people": Role((Kind.PEOPLE,), ("other word",)),
    "text": Role((Kind.TEXT, Kind.TITLE), ("other number", "other word", "opposite", "short form")),
    "title": Role(
        (), (*_WORDS, *_QUALIFIED, "extra marker")
    ),  # the field that names a thing, whatever its kind
}
PERSONAL_END, HOUSEHOLD_END = len(_PERSONAL), len(_PERSONAL) + len(_HOUSEHOLD)

_ROLE_NAMES = (
    "fields compared", "first similarity", "second similarity", "equal", "unequal", "log m",
    "log m among matches against near misses", "rarity of the rarer value", "match rate at this level",
    "log m by the other fields", "weight", "least weight", "found in another field",
    "rarity of the way they differ",
)  # fmt: skip
AVERAGED, WEIGHT, LEAST_WEIGHT, FOUND_ELSEWHERE, UNUSUAL = 10, 10, 11, 12, 13  # places among those names
_TOTAL_NAMES = (
    "weight, near zero", "weight", "weight without the best field", "weight without the household",
    "weight for", "weight against", "best weight", "worst weight", "personal weight", "household weight",
    "weight in a usual table", "weight of the kinds that agree", "contrast with near misses",
    "best match rate", "second best match rate", "fields compared", "fields that disagree",
    "fields that one record lacks", "share equal", "share that disagree", "names swapped",
    "cosine against that of matches",
)  # fmt: skip
_LOST_WORD_NAMES = ("surprise", "greatest surprise", "parting", "greatest parting")
_PARTNER_NAMES = (
    "last log-odds", "last probability", "strongest common partner", "common partners",
    "each is the other's choice", "least cosine lead", "greatest share of partners in common",
    "first choice of a source that repeats",
)  # fmt: skip
_RIVAL_NAMES = (
    "lead over the best rival", "best rival", "best rival's probability", "second rival", "other partners",
    "share of the choice", "share of partners in common", "partners not in common", "cosine lead",
    "closest rival's cosine", "second closest rival's cosine", "lead over the second rival",
)  # fmt: skip
CHOICE, IN_COMMON, COSINE_LEAD = 5, 6, 8  # places among those names
_SIDE_NAMES = (*_RIVAL_NAMES, *SOURCE_NAMES, *STANDING_NAMES)


def _prefixed(prefixes: Iterable[str], names: Iterable[str]) -> list[str]:
    return [f"{prefix}: {name}" for prefix in prefixes for name in names]


_BLOCKS = (
    _prefixed(ROLES, _ROLE_NAMES),
    [f"{name}: {difference}" for name, role in ROLES.items() for difference in role.differences],
    _prefixed(["all fields"], _TOTAL_NAMES),
    _prefixed(["wording"], WORDING_NAMES),
    _prefixed(["better paired title", "worse paired title"], LEFTOVER),
    _prefixed(["table"], TABLE_NAMES),
    _prefixed(["lost title words"], _LOST_WORD_NAMES),
    _prefixed(["partners"], _PARTNER_NAMES),
    _prefixed(["record with the stronger rival", "other record"], _SIDE_NAMES),
)
FEATURE_NAMES = tuple(name for block in _BLOCKS for name in block)
(
    AT_DIFFERENCES,
    AT_TOTALS,
    AT_WORDING,
    AT_LEFTOVER,
    AT_TABLE,
    AT_LOST_WORDS,
    AT_PARTNERS,
    AT_SIDES,
    FEATURES,
) = np.cumsum([len(block) for block in _BLOCKS]).tolist()
BY_ROLE, BY_RIVALS, BY_SIDE = len(_ROLE_NAMES), len(_RIVAL_NAMES), len(_SIDE_NAMES)
# By role and bit of a difference: the feature's place, or 0 if it has none.
_DIFFERENCE_PLACES = np.array(
    [
        [FEATURE_NAMES.index(f"{name}: {each}") if each in role.differences else 0 for each in DIFFERENCES]
        for name, role in ROLES.items()
    ],
    np.int32,
)


class _Fields(NamedTuple):
    """What the kernel needs to know of each field."""

    role: Ints
    difference_places: Ints
    usual_log_m: Floats  # by level, in a table of which nothing is known
    kind_weight: Floats  # of an agreement, judged by the field's kind and not by how common the value is


class _Surroundings(NamedTuple):
    """The parts of MatchStatistics that describe a pair's partners. Each array passed is slow to compile."""

    odds: Graph
    cosines: Graph
    sources: Floats
    standing: Floats


def features(
    context: ScoringContext, statistics: MatchStatistics, evidence: Evidence, before: Floats | None
) -> Floats:
    """Return a row of features for each pair. Without the last pass's log-odds, those of context are zero."""
    corpus = context.corpus
    out = np.zeros((evidence.size, FEATURES), np.float32)
    weights = statistics.weighting.weights(context, evidence)
    _describe_fields(evidence, corpus.frequencies, weights, statistics, _fields_of(corpus), out)
    out[:, AT_WORDING:AT_LEFTOVER] = evidence.wording
    if evidence.leftover.size:
        out[:, AT_LEFTOVER:AT_TABLE] = np.log1p(evidence.leftover.reshape(evidence.size, -1)) * 1.5
    out[:, AT_TABLE:AT_LOST_WORDS] = statistics.table
    if before is not None and corpus.layout.title >= 0:
        _describe_lost_words(evidence.words, before, statistics.words, out)
    if before is not None:
        slots = np.zeros(PARTNER_SLOTS, np.uint8)
        around = _Surroundings(statistics.odds, statistics.cosines, statistics.sources, statistics.standing)
        pairs = evidence.left, evidence.right, evidence.wording
        _describe_partners(*pairs, before, corpus.records.source, context.link, around, slots, out)
    return out


_FIELDS: dict[tuple[Kind, ...], _Fields] = {}  # by the fields' kinds, since every lookup needs them


def _fields_of(corpus: Corpus) -> _Fields:
    if known := _FIELDS.get(kinds := tuple(corpus.kinds)):
        return known
    names, layout = list(ROLES), corpus.layout
    role_of = {kind: number for number, role in enumerate(ROLES.values()) for kind in role.kinds}
    roles = np.array([role_of[kind] for kind in corpus.kinds], np.int32)
    if layout.title >= 0:
        roles[layout.title] = names.index("title")
    roles[np.flatnonzero(roles == role_of[Kind.FAMILY_NAME])[1:]] = names.index("second family name")
    kind_weight = np.log([VARIETY.get(kind, LITTLE_VARIETY) for kind in corpus.kinds], dtype=np.float32)
    _FIELDS[kinds] = _Fields(roles, _DIFFERENCE_PLACES[roles], m_probabilities(corpus), kind_weight)
    return _FIELDS[kinds]


@kernel
def _soft(value: float, scale: float) -> float:
    """Return about value / scale when that is small, and never more than 2 either way."""
    return 2 * value / (2 * scale + abs(value))


@kernel
def _describe_fields(
    evidence: Evidence,
    frequencies: Ints,
    weights: Floats,
    statistics: MatchStatistics,
    fields: _Fields,
    out: Floats,
) -> None:
    """Fill the blocks of each role, of the differences and of all the fields together."""
    prior, log_m = statistics.weighting.prior, statistics.weighting.log_m
    for pair in range(len(out)):
        row = out[pair]
        gain = loss = best = worst = personal = household = usual = by_kind = contrast = 0.0
        compared = equal = apart = lone = 0.0
        surest = next_surest = -6.0
        for field in range(len(fields.role)):
            role, level, weight = fields.role[field], evidence.level[pair, field], weights[pair, field]
            a, b = frequencies[evidence.left[pair], field], frequencies[evidence.right[pair], field]
            at, bits, bit = role * BY_ROLE, np.int64(evidence.differences[pair, field]), 0
            while bits:
                if bits & 1 and fields.difference_places[field, bit]:
                    row[fields.difference_places[field, bit]] = 1
                    unusual = 1 - math.sqrt(statistics.usual_differences[field, bit])
                    row[at + UNUSUAL] = max(row[at + UNUSUAL], 2 * unusual)
                bits, bit = bits >> 1, bit + 1
            if level == MISSING:
                found = evidence.similarity[pair, field, 1] / FULL
                row[at + FOUND_ELSEWHERE] = max(row[at + FOUND_ELSEWHERE], found)
                lone += a + b > 0
                continue
            match_rate = statistics.match_rates[field, level]
            summed = (
                1.0,
                evidence.similarity[pair, field, 0] / FULL,
                evidence.similarity[pair, field, 1] / FULL,
                1.0 * (level == EXACT),
                1.0 * (level < VAGUE),
                log_m[field, level] / 3,
                statistics.contrast[field, level] / 2,
                (level != EXACT) / max(min(a, b), 1),  # a value seen once is likelier to be a typo
                match_rate / 4,
                statistics.vouched_log_m[field, level] / 3,
                float(np.float64(weight)),
            )
            for column in range(len(summed)):
                row[at + column] += summed[column]
            row[at + LEAST_WEIGHT] = min(row[at + LEAST_WEIGHT], _soft(weight, 2))
            surest, next_surest = max(surest, match_rate), max(next_surest, min(surest, match_rate))
            gain, loss = gain + max(weight, 0), loss + min(weight, 0)
            best, worst = max(best, weight), min(worst, weight)
            personal += weight * (role < PERSONAL_END)
            household += weight * (PERSONAL_END <= role < HOUSEHOLD_END)
            usual += weight - log_m[field, level] + fields.usual_log_m[field, level]
            by_kind += fields.kind_weight[field] * (level >= PART)
            contrast += statistics.contrast[field, level]
            compared, equal, apart = compared + 1, equal + (level == EXACT), apart + (level <= FAINT)
        for at in range(0, AT_DIFFERENCES, BY_ROLE):
            count = row[at]
            if count:
                for column in range(at, at + AVERAGED):
                    row[column] /= count
                row[at + WEIGHT] = _soft(row[at + WEIGHT], 6)
        total, table = gain + loss + prior, statistics.table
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
            _soft(usual + prior, 5),
            _soft(by_kind, 20),
            _soft(contrast, 3),
            surest / 4,
            next_surest / 4,
            _soft(compared, 5),
            _soft(apart, 2),
            _soft(lone, 3),
            equal / max(compared, 1),
            apart / max(compared, 1),
            1.0 * evidence.swapped[pair],
            _soft((evidence.wording[pair, COSINE] - table[TYPICAL_COSINE]) / table[COSINE_SPREAD], 2),
        )
        for column in range(len(totals)):
            row[AT_TOTALS + column] = totals[column]


@kernel
def _describe_lost_words(words: Ints, before: Floats, seen: Floats, out: Floats) -> None:
    """Say how telling the title words are that only one record has, leaving out the pair's own vote.

    A word surprises if the table's matches seldom lose it, and it parts if near misses often differ by it.
    """
    for pair in range(len(out)):
        match = chance_of(before[pair])
        near = (1 - match) * chance_of(before[pair] + NEAR)
        surprise = most_surprise = parting = most_parting = 0.0
        for word in words[pair, 1]:
            if word:
                counts = seen[word % len(seen)]
                lost = max(counts[LOST] - match, 0)
                surprises = -math.log((lost + 0.4) / (lost + counts[KEPT] + 1))
                parts = math.log((max(counts[PARTS] - near, 0) + 1) / (lost + 1))
                surprise, most_surprise = surprise + surprises, max(most_surprise, surprises)
                parting, most_parting = parting + parts, max(most_parting, parts)
        for column, value in enumerate((surprise / 2, most_surprise, parting / 2, most_parting)):
            out[pair, AT_LOST_WORDS + column] = _soft(value, 2)


@kernel
def _describe_partners(
    left: Ints,
    right: Ints,
    wording: Floats,
    before: Floats,
    source: Ints,
    link: bool,
    statistics: _Surroundings,
    slots: Bytes,
    out: Floats,
) -> None:
    """Set each pair beside its rivals, and count the partners that its two records have in common."""
    graph, cosines = statistics.odds, statistics.cosines
    for pair in range(len(out)):
        soon, later = min(pair + AHEAD // 2, len(out) - 1), min(pair + AHEAD, len(out) - 1)
        for each in (graph, cosines):
            prefetch(each.start, right[later])
            prefetch(each.partner, each.start[right[soon]])
            prefetch(each.score, each.start[right[soon]])
        prefetch(source, right[soon])
        a, b, own = left[pair], right[pair], min(max(before[pair], -SURE), SURE)
        if rivals(graph, a, b, -np.inf) < rivals(graph, b, a, -np.inf):
            a, b = b, a  # the record with the stronger rival comes first, so their order does not matter
        common, strongest, others_a, others_b = _count_partners(graph, a, b, slots)
        ours, theirs = out[pair, AT_SIDES:], out[pair, AT_SIDES + BY_SIDE :]
        cosine = wording[pair, COSINE]
        _describe_side(a, b, own, cosine, common, others_a, source[a], statistics, ours)
        _describe_side(b, a, own, cosine, common, others_b, source[b], statistics, theirs)
        # If only one source's records have second partners, the other source repeats them. A copy then has
        # the other copies as rivals, and should not lose to them.
        seconds = statistics.sources[:, SECOND_PARTNER]
        excess = seconds[source[a]] ** 2 - seconds[source[b]] ** 2
        shared = (
            own / 6,
            chance_of(own),
            strongest,
            math.log(1 + common),
            1.0 * ours[CHOICE] * theirs[CHOICE],
            1.0 * min(ours[COSINE_LEAD], theirs[COSINE_LEAD]),
            1.0 * max(ours[IN_COMMON], theirs[IN_COMMON]),
            link * _soft(abs(excess), 0.25) * (theirs if excess > 0 else ours)[CHOICE],
        )
        for column in range(len(shared)):
            out[pair, AT_PARTNERS + column] = shared[column]


@kernel
def _count_partners(graph: Graph, a: int, b: int, slots: Bytes) -> tuple[float, float, float, float]:
    """Return the expected number of records that match both, the probability of the likeliest of those,
    and the expected number of other matches of each. `slots` is all zeros, before and after.
    """
    common = strongest = others_a = others_b = 0.0
    partners, scores = (
        graph.partner[graph.start[a] : graph.start[a + 1]],
        graph.score[graph.start[a] : graph.start[a + 1]],
    )
    for edge in range(len(partners)):
        others_a += chance_of(scores[edge]) * (partners[edge] != b)
        slots[_slot_of(partners[edge], partners, slots)] = edge + 1
    for edge in range(graph.start[b], graph.start[b + 1]):
        theirs, shared = chance_of(graph.score[edge]), slots[_slot_of(graph.partner[edge], partners, slots)]
        others_b += theirs * (graph.partner[edge] != a)
        if shared and graph.partner[edge] != b:
            ours = chance_of(scores[shared - 1])
            common, strongest = common + ours * theirs, max(strongest, min(ours, theirs))
    for edge in range(len(partners) - 1, -1, -1):
        slots[_slot_of(partners[edge], partners, slots)] = 0
    return common, strongest, others_a, others_b


@kernel
def _slot_of(partner: int, partners: Ints, slots: Bytes) -> int:
    """Return the partner's slot, or the free one that it would take. A slot holds a place from 1, or 0."""
    slot = partner & (PARTNER_SLOTS - 1)
    while slots[slot] and partners[slots[slot] - 1] != partner:
        slot = (slot + 1) & (PARTNER_SLOTS - 1)
    return slot


@kernel
def _describe_side(
    record: int,
    partner: int,
    own: float,
    cosine: float,
    common: float,
    others: float,
    source: int,
    statistics: _Surroundings,
    out: Floats,
) -> None:
    best, second = rivals(statistics.odds, record, partner, -SURE)
    best, second = min(best, SURE), min(second, SURE)
    closest, next_closest = rivals(statistics.cosines, record, partner, 0.0)
    described = (
        _soft(own - best, 2),
        best / 6,
        chance_of(best),
        second / 6,
        math.log(1 + others),
        1 / (1 + math.exp(-own) + math.exp(best - own) + math.exp(second - own)),
        common / (others + 0.2),
        math.log(1 + max(others - common, 0)),
        _soft(cosine - closest, 0.1),
        closest,
        next_closest,
        _soft(own - second, 3),
    )
    for column in range(BY_RIVALS):
        out[column] = described[column]
    at = BY_RIVALS
    for value in statistics.sources[source]:
        out[at], at = value, at + 1
    for measure in range(statistics.standing.shape[1]):
        place = min(max(int((cosine - measure * closest / 2) * BINS), 0), BINS - 1)
        for value in statistics.standing[source, measure, place]:
            out[at], at = value, at + 1
