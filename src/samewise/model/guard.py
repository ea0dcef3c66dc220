"""Holds back the pairs that clash in a way that look-alikes do, or that share too little to be matched.

A clash may still be a mere error, so the table is asked how often it happens among pairs that cannot be
look-alikes. If errors account for the suspects, the networks are left to judge them.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.compare import overlap
from samewise.compare.counts import WORD_SLOTS
from samewise.compare.evidence import FULL, Corpus, Evidence
from samewise.compare.levels import DIFFERENT, EXACT, FAINT, MISSING, PART, SIMILAR, VARIANT
from samewise.compare.overlap import WORD_COSINE
from samewise.compare.records import WORDS, hash_cells, lay_out
from samewise.compare.tokens import HASH, blank_tokens, read
from samewise.compiled import Bytes, Flags, Floats, Ints
from samewise.fields.kinds import Kind
from samewise.model.fellegi_sunter import first_weighting
from samewise.model.protocol import ScoringContext


class Clash(NamedTuple):
    """By pair."""

    found: Flags
    vouched: Flags  # something else rules a look-alike out
    what: str  # finishes "they differ in"

    @property
    def suspect(self) -> Flags:
        return self.found & ~self.vouched


def level_of(corpus: Corpus, evidence: Evidence, kind: Kind) -> Bytes:
    """Of the first field of that kind, the title aside."""
    fields = [at for at, own in enumerate(corpus.kinds) if own is kind and at != corpus.layout.title]
    return evidence.level[:, fields[0]] if fields else np.full(evidence.size, MISSING, np.uint8)


def differ(level: Bytes) -> Flags:
    return np.asarray((level == DIFFERENT) | (level == FAINT))


GENERATION_YEARS = 15
SHARED_AT_HOME = (Kind.ADDRESS, Kind.PHONE, Kind.EMAIL, Kind.POSTCODE)
FAMILIES = 0.01  # plain relatives for each record, from which a table is taken to hold families
LOOK_ALIKES = 0.25  # for each plain relative, the most twins and namesakes that are credible...
ALWAYS_CREDIBLE = 20  # ...beyond this many


def relative_clashes(corpus: Corpus, evidence: Evidence) -> list[Clash]:
    kinds = (Kind.GIVEN_NAME, Kind.DATE, Kind.NATIONAL_ID, Kind.GENERATION)
    given, born, number, generation = (level_of(corpus, evidence, kind) for kind in kinds)
    apart = differ(born) | (born == SIMILAR)
    if Kind.DATE in corpus.kinds:
        closeness = evidence.similarity[:, corpus.kinds.index(Kind.DATE), 1]
        apart &= closeness <= FULL * math.exp(-GENERATION_YEARS / 10)
    return [
        Clash(differ(given) & ~evidence.swapped, number == EXACT, "given name"),
        Clash(apart, number == EXACT, "generation of birth"),
        Clash(differ(number), (given >= PART) & (born >= VARIANT), "national id"),
        Clash(differ(generation), (number == EXACT) | (born >= VARIANT), "Jr or Sr"),
    ]


def credible_relatives(corpus: Corpus, evidence: Evidence, likely: Flags, link: bool) -> float:
    """How many suspects could be relatives, judged by the pairs that plainly are."""
    home = (evidence.level[:, [kind in SHARED_AT_HOME for kind in corpus.kinds]] == EXACT).any(axis=1)
    kinds = (Kind.GIVEN_NAME, Kind.FAMILY_NAME, Kind.DATE)
    given, family, born = (level_of(corpus, evidence, kind) for kind in kinds)
    plain = home & (family == EXACT) & differ(given) & (differ(born) | (Kind.DATE not in corpus.kinds))
    if (plain.sum() + 3) / corpus.counts.records < FAMILIES:
        return 0
    if link:  # a twin is mistaken for a record's match only if the true one is absent
        matched = np.zeros(corpus.records.size, np.bool_)
        matched[evidence.left[likely]] = matched[evidence.right[likely]] = True
        plain &= ~matched[evidence.left] & ~matched[evidence.right]
    return float(LOOK_ALIKES * plain.sum() + ALWAYS_CREDIBLE)


# Words of one group exclude each other. The number is how many of them the two titles must differ in:
# a title with no numeral is the first of its series, and one with no pack count is a single item.
EXCLUSIVE = (
    (1, ("ii", "iii", "iv", *(f"{count}pk" for count in range(2, 101)))),
    (2, ("xxs", "xs", "s", "m", "l", "xl", "xxl", "xxxl")),
    (2, ("small", "medium", "large")),
    (2, ("aa", "aaa", "aaaa")),
    (2, ("mens", "womens", "boys", "girls", "kids")),
    (2, ("black", "white", "red", "blue", "green", "pink", "yellow", "purple", "brown", "silver", "gold")),
)
IDENTIFIERS = (Kind.CODE, Kind.NATIONAL_ID, Kind.PHONE, Kind.EMAIL)
CONTACTS = (Kind.ADDRESS, Kind.PHONE, Kind.EMAIL)
RARE_CODE = 0.6  # as wording measures it: held by five records or fewer
RARE_VALUE = 5
FEW_RECORDS = 150  # too few to learn which words are mere style, and which name another thing


def variant_clashes(corpus: Corpus, evidence: Evidence) -> list[Clash]:
    sides = (
        evidence.wording[:, overlap.FIRST_SIDE :],
        evidence.wording[:, overlap.FIRST_SIDE + overlap.SIDE :],
    )
    fields = [at for at, kind in enumerate(corpus.kinds) if kind in IDENTIFIERS]
    rare = corpus.frequencies[evidence.left][:, fields] <= RARE_VALUE
    vouched = (rare & (evidence.level[:, fields] == EXACT)).any(axis=1)
    coded = np.maximum(*(side[:, overlap.RAREST_CODE] for side in sides)) >= RARE_CODE
    few = corpus.counts.records < FEW_RECORDS
    vouched |= coded & (not few)  # among so few records, even "330ml" looks like a rare code

    lost = [side[:, overlap.LOST_WORDS] > 0 for side in sides]
    reworded = lost[0] & lost[1]
    numbers = evidence.wording[:, overlap.NUMBER_CLASH] + evidence.wording[:, overlap.UNIT_CLASH] > 0
    numbers &= few | ~(lost[0] | lost[1])  # where words differ too, a stray number says little
    address, phone = (level_of(corpus, evidence, kind) for kind in (Kind.ADDRESS, Kind.PHONE))
    elsewhere = differ(address) | (address == SIMILAR)  # as two houses of one street are
    elsewhere |= differ(level_of(corpus, evidence, Kind.COORDINATES))
    elsewhere &= few | differ(phone)
    at_home = (address >= PART) & ~differ(phone) & (phone != SIMILAR)  # tenants share a building but no phone
    sizes = evidence.level[:, [kind is Kind.SIZE for kind in corpus.kinds]]
    return [
        Clash(numbers, vouched, "a number or size in the title"),
        Clash(_exclusive_words(evidence.words[:, 1]), vouched, "a word such as a colour, size or sequel"),
        Clash(_other_brand(corpus, evidence), vouched, "brand"),
        Clash(elsewhere, vouched, "address"),
        Clash((sizes == DIFFERENT).any(axis=1), vouched, "size"),
        Clash(_other_day(corpus, evidence), vouched, "date"),
        Clash(reworded & few, vouched | coded | at_home, "the words of the title"),
    ]


def _other_brand(corpus: Corpus, evidence: Evidence) -> Flags:
    other = level_of(corpus, evidence, Kind.COMPANY) == DIFFERENT
    for at, kind in enumerate(corpus.kinds):
        if kind is Kind.COMPANY:  # a maker and a seller may each be named somewhere in the other record
            other &= (at == corpus.layout.title) | (evidence.similarity[:, at, 1] < FULL / 2)
    # Beside the same author or artist, a company is a publisher or a label, and those change.
    return np.asarray(other & (level_of(corpus, evidence, Kind.PEOPLE) < PART))


def _other_day(corpus: Corpus, evidence: Evidence) -> Flags:
    """Dated amounts with no contact details are payments, and those recur. Two ledgers may date one apart."""
    payments = Kind.AMOUNT in corpus.kinds and not any(kind in corpus.kinds for kind in CONTACTS)
    day, source = level_of(corpus, evidence, Kind.DATE), corpus.records.source
    other = ~np.isin(day, (MISSING, PART, VARIANT, EXACT))
    return np.asarray(payments & other & (source[evidence.left] == source[evidence.right]))


def _exclusive_words(lost: Ints) -> Flags:
    found = np.zeros(len(lost), np.bool_)
    for least, words in EXCLUSIVE:
        found |= np.isin(lost, _as_noted(words)).sum(axis=1) >= least
    return found


@cache
def _as_noted(words: tuple[str, ...]) -> Ints:
    """The words as they appear in evidence."""
    layout = lay_out([Kind.TITLE])
    tokens = blank_tokens(layout)
    text, start, _ = hash_cells(pl.DataFrame({"title": [" ".join(words)]}))
    read(text, start[0], layout, tokens)
    return tokens.words[: len(words), HASH] % WORD_SLOTS + 1


IN_DOUBT = -1.0  # log-odds: not merged, but offered for review
ENOUGH_VOUCHED = 20  # pairs that cannot be look-alikes, to measure an error's rate by
EXPLAINED = 0.5  # the share of the suspects that errors must account for
# Nats by which a pair's own evidence may fall short of singling out one record, and context make up the
# rest. The networks have practised far more on people than on other tables without a title.
SHORTFALL, PERSON_SHORTFALL = 2.5, 7.0


def clashes_to_hold(context: ScoringContext, evidence: Evidence, odds: Floats) -> Flags:
    """For each kind of clash, whether this table's suspects are held back."""
    corpus, likely = context.corpus, odds > 0
    credible = (
        credible_relatives(corpus, evidence, likely, context.link) if corpus.layout.family >= 0 else math.inf
    )
    held = []
    for clash in _clashes(corpus, evidence):
        vouched, suspects = likely & clash.vouched, (likely & clash.suspect).sum()
        if vouched.sum() >= ENOUGH_VOUCHED:
            rate = (vouched & clash.found).sum() / ((vouched & ~clash.found).sum() + 1)
            held.append(rate * (likely & ~clash.vouched & ~clash.found).sum() < EXPLAINED * (suspects + 1))
        else:
            held.append(credible > 0 and suspects <= credible)
    return np.array(held, np.bool_)


def hold_back(context: ScoringContext, evidence: Evidence, odds: Floats, held: Flags) -> Floats:
    odds = np.where(_reordered(context, evidence), np.maximum(odds, -IN_DOUBT), odds)
    high = np.flatnonzero(odds > IN_DOUBT)
    evidence = evidence.take(high)
    odds[high] = np.minimum(odds[high], _ceiling(context, evidence))
    suspect = np.zeros(len(high), np.bool_)
    for clash, holding in zip(_clashes(context.corpus, evidence), held, strict=True):
        suspect |= holding & clash.suspect
    odds[high[suspect]] = np.minimum(odds[high[suspect]], IN_DOUBT)
    return odds


def held_for(context: ScoringContext, evidence: Evidence, held: Flags) -> list[str]:
    """What the first pair differs in, of the clashes that are held back."""
    clashes = zip(_clashes(context.corpus, evidence), held, strict=True)
    return [clash.what for clash, holding in clashes if holding and clash.suspect[0]]


def _clashes(corpus: Corpus, evidence: Evidence) -> list[Clash]:
    if corpus.layout.family >= 0:
        return relative_clashes(corpus, evidence)
    return variant_clashes(corpus, evidence) if corpus.layout.title >= 0 else []


def _reordered(context: ScoringContext, evidence: Evidence) -> Flags:
    """The same words in another order are no look-alike, however few duplicates the table seems to have."""
    same = (evidence.wording[:, WORD_COSINE] > 0.9999) & (
        context.corpus.layout.title >= 0 and not context.link
    )
    others = np.delete(evidence.level[same], context.corpus.layout.title, axis=1)
    same[same] = ((others == EXACT) | (others == MISSING)).all(axis=1)
    return np.asarray(same)


def _ceiling(context: ScoringContext, evidence: Evidence) -> Floats:
    """Serial numbers and the houses of a street are all near each other; that makes none of them a match."""
    corpus = context.corpus
    if corpus.layout.title >= 0:
        return np.full(evidence.size, np.inf, np.float32)
    near = evidence.level >= PART
    firm = (evidence.level == EXACT) | (near & (corpus.layout.style == WORDS))
    weight = first_weighting(context).weights(context, evidence).sum(axis=1)
    alone = weight - math.log(corpus.counts.records)
    if corpus.layout.family >= 0:
        enough = alone >= -PERSON_SHORTFALL
    else:
        enough = (alone >= -SHORTFALL) & (firm.any(axis=1) | (near.sum(axis=1) >= 2))
    return np.where(enough, np.inf, np.minimum(alone, IN_DOUBT)).astype(np.float32)
