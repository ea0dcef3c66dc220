"""Blocking by keys: pair the records that agree exactly on one or two fields, and pass a quick prefilter."""

import math
from collections import Counter
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from samewise.blocking.pairs import Scope, best_for_each_record, union
from samewise.compare.evidence import Corpus
from samewise.compare.records import AMOUNT, CHOICE, EMAIL, NAME, NEWLINE, POINT, TAB, WORDS, Records
from samewise.compare.tokens import AT_SIGN, QUALIFIER_SIGN
from samewise.compiled import (
    AHEAD,
    Doubles,
    Flags,
    Floats,
    Hashes,
    Ints,
    Longs,
    count_bits,
    in_batches,
    in_threads,
    kernel,
    mix,
    prefetch,
)
from samewise.fields.kinds import DATES, Kind

SIGNED_BYTES = 32  # a longer value would fill its signature
DISAGREEMENT = 2.0  # the evidence, in nats, that the prefilter takes off for a field that looks different
# For a small and a large table, the nats short of even odds at which a pair is still worth comparing in full.
SLACK = ((100_000, 500_000), (7.0, 3.0))
# So many pairs short of even odds are compared, or so many a record if that is more. Few are matches.
LOW_SCORING = 120_000, 0.08
# People's e-mail addresses are made from their names, so two that are merely alike add at most these nats.
ECHO = 4.0
LOPSIDED = 5  # in a link, a block is so if it has this many times the records that it has of one source
FEW = 4  # of those, that each of the others meets; no more than any window
NAME_PART = -1  # as a key's second field: the key is the first field's signature, which ends at any "@"

# A signature is a value's rarity, a hash of its first letters and a bit for each pair of letters, in 64 bits.
SIGNATURE_BITS, OPENING_BITS, RARITY_STEPS = 50, 8, 3
SIGNATURE = np.uint64((1 << SIGNATURE_BITS) - 1)
FILTER_BITS = 19  # blocks are told apart by so many bits in a filter, which then stays in cache
FILTER_SHIFT = np.uint64(64 - FILTER_BITS)
# Many rows with one value of these kinds are likelier one large entity than many that share it by chance.
# So the prefilter takes no such value for commoner than one record in OWN_VALUE_SHARE.
OWN_KINDS, OWN_VALUE_SHARE = (
    (Kind.NATIONAL_ID, Kind.EMAIL, Kind.PHONE, *DATES, Kind.TITLE, Kind.COMPANY),
    1000,
)
PAIRS_AT_ONCE = 128  # in the prefilter; their signatures stay in the fastest cache
EVERY_BLOCK = np.ones(1, np.bool_)


class Keys(NamedTuple):
    fields: Ints  # the fields that the prefilter reads, most telling first
    keys: Ints  # a row a key: its two fields (one twice, for a key of one), and the field that refines it
    window: int  # a block of more records than this is refined, and then each meets this many others
    echo: int  # the place among `fields` of an e-mail address beside a name, or -1
    national_id: int  # likewise, of an id that makes a pair worth comparing whatever else differs


class _Prefilter(NamedTuple):
    """The prefilter, with its scratch space."""

    signatures: Hashes
    keys: Keys
    floor: float
    scratch: Hashes
    merit: Floats


def by_keys(corpus: Corpus, keys: Keys, scope: Scope, budget: int) -> Longs:
    records, size, signatures = corpus.records, corpus.counts.records, signatures_of(corpus, keys)
    record_bits = records.size.bit_length()

    def by_key(key: Ints) -> Longs:
        entries = np.empty(records.size, np.uint64)
        wanted = EVERY_BLOCK
        if scope.first_new:  # most blocks have no new record, and need not be sorted
            new, wanted = slice(scope.first_new, None), np.zeros(1 << FILTER_BITS, np.bool_)
            blocks = entries_for(records.hashes[new], signatures[new], key, record_bits, entries)
            wanted[blocks >> FILTER_SHIFT] = True
        entries = entries[: _enter(records.hashes, signatures, key, record_bits, wanted, entries)]
        entries.sort()
        return sweep(entries, record_bits, keys, signatures, size, scope)

    return best_of(union(*in_threads(by_key, keys.keys)), keys, signatures, size, budget)


def best_of(pairs: Longs, keys: Keys, signatures: Hashes, size: int, budget: int) -> Longs:
    """Return those of the swept pairs that are worth comparing, within the budget."""
    merit = prefilter_scores(keys, signatures, pairs)
    keep = merit > low_score_cutoff(low_scores(merit, size), size)
    return best_for_each_record(pairs[keep], merit[keep], budget)


def sweep(
    entries: Hashes, record_bits: int, keys: Keys, signatures: Hashes, size: int, scope: Scope
) -> Longs:
    """Return the pairs within the blocks of these sorted entries that pass the prefilter."""
    floor = math.log(max(size, 1)) - np.interp(size, *SLACK)
    prefilter = _Prefilter(signatures, keys, floor, _scratch_for(keys), np.empty(PAIRS_AT_ONCE, np.float32))
    pairs = np.empty(len(entries) * keys.window, np.int64)  # only the pages that get used cost memory
    found = [pairs[: _sweep(entries, record_bits, prefilter, scope, pairs)].copy()]
    # Whole blocks in which one source has only a few records, then refined blocks in which it has a minority.
    for shift, most in ((record_bits + OPENING_BITS, FEW), (record_bits, len(entries))) if scope.link else ():
        few = np.empty(len(entries), np.int64)
        count = _sweep_lopsided(entries, record_bits, shift, most, prefilter, scope, few, pairs)
        found.append(pairs[:count].copy())
    return np.concatenate(found)


def low_scores(merit: Floats, size: int) -> Floats:
    return merit[merit < math.log(max(size, 1)) + 1]


def most_low_scoring(size: int) -> int:
    return max(LOW_SCORING[0], int(LOW_SCORING[1] * size))


def low_score_cutoff(shots: Floats, size: int) -> float:
    """Return the prefilter score that a pair must exceed, so that few low-scoring candidates are kept."""
    most = most_low_scoring(size)
    return float(np.partition(shots, -most)[-most]) if len(shots) > most else -math.inf


def signatures_of(corpus: Corpus, keys: Keys) -> Hashes:
    """Return a 64-bit signature for each record and each field that the prefilter reads."""
    records, frequencies, size = corpus.records, corpus.frequencies, corpus.counts.records
    place = np.full(len(corpus.kinds), -1, np.int32)
    place[keys.fields] = np.arange(len(keys.fields))
    signatures = np.zeros((records.size, len(keys.fields)), np.uint64)
    own = np.array([kind in OWN_KINDS for kind in corpus.kinds])
    most = np.where(own, max(size // OWN_VALUE_SHARE, 8), size).astype(np.int32)
    rarities = _rarities(size, int(frequencies.max(initial=0)).bit_length())
    in_batches(
        lambda at: _sign(records.take(at), frequencies[at], most, rarities, place, signatures[at]),
        records.size,
        1 << 16,
    )
    return signatures


@lru_cache(maxsize=32)  # every lookup needs one
def _rarities(size: int, bits: int) -> Longs:
    """Return a value's rarity among so many records, for each frequency of up to so many bits."""
    others = np.maximum(np.arange(1 << bits) - 1, 1)
    return np.asarray((np.log((size + 100) / others) * RARITY_STEPS).clip(0, 63), np.int64)


def entries_for(hashes: Hashes, signatures: Hashes, key: Ints, record_bits: int, room: Hashes) -> Hashes:
    """Write an entry into `room` for each record that has the key's fields, and return that part of it."""
    return room[: _enter(hashes, signatures, key, record_bits, EVERY_BLOCK, room)]


def prefilter_scores(keys: Keys, signatures: Hashes, pairs: Longs) -> Floats:
    merit = np.empty(len(pairs), np.float32)
    in_batches(
        lambda at: _weigh_pairs(pairs[at], signatures, keys, _scratch_for(keys), merit[at]),
        len(pairs),
        1 << 17,
    )
    return merit


def _scratch_for(keys: Keys) -> Hashes:
    return np.empty((len(keys.fields), 2, PAIRS_AT_ONCE), np.uint64)


@kernel
def _sign(
    records: Records, frequencies: Ints, most: Ints, rarities: Longs, place: Ints, signatures: Hashes
) -> None:
    for record in range(len(signatures)):
        at, soon = np.uint64(records.start[record]), records.start[min(record + AHEAD, len(signatures) - 1)]
        prefetch(records.text, soon)
        prefetch(records.text, soon + 64)
        for field in range(len(place)):
            letters = last = opening = 0
            signature = np.uint64(0)
            while place[field] >= 0 and letters < SIGNED_BYTES and not TAB <= records.text[at] <= NEWLINE:
                # A domain or a flat says little.
                if letters and records.text[at] in (AT_SIGN, QUALIFIER_SIGN):
                    break
                last = (last & 0xFF) << 8 | records.text[at]
                spread = last * 0x9E3779B1 & 0xFFFFFFFF
                signature |= np.uint64(1) << np.uint64(spread * SIGNATURE_BITS >> 32)
                opening = spread >> (32 - OPENING_BITS) if letters < 2 else opening
                at, letters = at + np.uint64(1), letters + 1
            if letters:
                top = rarities[min(frequencies[record, field], most[field])] << OPENING_BITS | opening
                signatures[record, place[field]] = np.uint64(top) << np.uint64(SIGNATURE_BITS) | signature
            while not TAB <= records.text[at] <= NEWLINE:
                at += np.uint64(1)
            at += np.uint64(1)


@kernel
def _weigh_pairs(pairs: Longs, signatures: Hashes, keys: Keys, scratch: Hashes, merit: Floats) -> None:
    """Write a rough weight of evidence for each pair, in nats, from its two records' signatures."""
    for begin in range(0, len(pairs), PAIRS_AT_ONCE):
        some, totals = pairs[begin : begin + PAIRS_AT_ONCE], merit[begin : begin + PAIRS_AT_ONCE]
        for pair in range(len(some)):
            a, b = np.uint32(some[pair] >> 32), np.uint32(some[pair])
            prefetch(signatures, np.uint32(pairs[min(begin + pair + AHEAD, len(pairs) - 1)]))
            totals[pair] = 0
            for at in range(signatures.shape[1]):
                scratch[at, 0, pair], scratch[at, 1, pair] = signatures[a, at], signatures[b, at]
        for at in range(signatures.shape[1]):
            most = np.float32(ECHO if at == keys.echo else np.inf)
            bonus = np.float32(DISAGREEMENT * signatures.shape[1] * (at == keys.national_id))
            for pair in range(len(some)):
                totals[pair] += _field_weight(scratch[at, 0, pair], scratch[at, 1, pair], most, bonus)


@kernel
def _field_weight(a: np.uint64, b: np.uint64, most: np.float32, bonus: np.float32) -> np.float32:
    """Weigh two signatures. Unequal ones count as no rarer than `most`, and equal ones get the `bonus`.

    With no branches and only 32-bit numbers, the compiler can weigh many pairs at once.
    """
    float32, ours, theirs = np.float32, a & SIGNATURE, b & SIGNATURE
    lit_a, lit_b = float32(np.int32(count_bits(ours))), float32(np.int32(count_bits(theirs)))
    shared = float32(np.int32(count_bits(ours & theirs)))
    by_chance = lit_a * lit_b * float32(1 / (SIGNATURE_BITS + 1))
    alike = (shared - by_chance) / ((lit_a + lit_b) * float32(0.5) - by_chance)
    trust = min(max(alike - float32(0.4), float32(0)) * float32(1.6), float32(0.7))
    steps = np.int32(min(a, b) >> np.uint64(SIGNATURE_BITS + OPENING_BITS))
    rarity = float32(steps) * float32(1 / RARITY_STEPS)
    unequal = trust * (min(rarity, most) + float32(DISAGREEMENT)) - float32(DISAGREEMENT)
    weight = rarity + (bonus if a == b else float32(0)) if ours == theirs else unequal
    return weight if min(a, b) else float32(0)


@kernel
def _drop_failing(pairs: Longs, begin: int, end: int, prefilter: _Prefilter) -> int:
    """Drop the pairs from `begin` to `end` that fail the prefilter, and return where the others now end."""
    listed = pairs[begin:end]
    _weigh_pairs(listed, prefilter.signatures, prefilter.keys, prefilter.scratch, prefilter.merit)
    for at in range(len(listed)):
        pairs[begin] = listed[at]
        begin += prefilter.merit[at] >= prefilter.floor
    return begin


@kernel
def _enter(
    hashes: Hashes, signatures: Hashes, key: Ints, record_bits: int, wanted: Flags, entries: Hashes
) -> int:
    """Write each record's entry: the key's hash, the opening of a further field, and the record's number."""
    count, low = 0, np.uint64(record_bits + OPENING_BITS)
    for record in range(len(hashes)):
        a, b = hashes[record, key[0]], hashes[record, key[1]]
        if key[1] == NAME_PART:
            a = b = signatures[record, key[2]] & SIGNATURE
        if a and b and wanted[mix(a + b) >> FILTER_SHIFT & np.uint64(len(wanted) - 1)]:
            opening = signatures[record, key[2]] >> np.uint64(SIGNATURE_BITS) & np.uint64(
                (1 << OPENING_BITS) - 1
            )
            entries[count] = mix(a + b) >> low << low | opening << np.uint64(record_bits) | np.uint64(record)
            count += 1
    return count


@kernel
def _sweep(entries: Hashes, record_bits: int, prefilter: _Prefilter, scope: Scope, out: Longs) -> int:
    refined, whole = np.uint64(record_bits), np.uint64(record_bits + OPENING_BITS)
    mask = (np.uint64(1) << refined) - np.uint64(1)
    count = checked = begin = 0
    window, signatures = prefilter.keys.window, prefilter.signatures
    while begin < len(entries):
        end = begin + 1
        while end < len(entries) and entries[end] >> whole == entries[begin] >> whole:
            end += 1
        for soon in range(max(begin + 4 * AHEAD, end), min(end + 4 * AHEAD, len(entries) - 1)):
            shares = min(entries[soon] ^ entries[soon - 1], entries[soon] ^ entries[soon + 1]) >> whole == 0
            prefetch(signatures, (entries[soon] & mask) * np.uint64(shares))
        shift = whole if end - begin <= window else refined
        for one in range(begin + 1, end):
            a = np.int64(entries[one] & mask)
            prefetch(signatures, entries[min(one + 4 * AHEAD, end - 1)] & mask)
            for other in range(one - 1, max(begin, one - window) - 1, -1):
                if entries[other] >> shift != entries[one] >> shift:
                    break
                b = np.int64(entries[other] & mask)
                if max(a, b) < scope.first_new or (scope.link and scope.source[a] == scope.source[b]):
                    continue
                out[count], count = min(a, b) << 32 | max(a, b), count + 1
                if count - checked == PAIRS_AT_ONCE:
                    count = checked = _drop_failing(out, checked, count, prefilter)
        begin = end
    return _drop_failing(out, checked, count, prefilter)


@kernel
def _sweep_lopsided(
    entries: Hashes,
    record_bits: int,
    shift: int,
    most: int,
    prefilter: _Prefilter,
    scope: Scope,
    few: Longs,
    out: Longs,
) -> int:
    """Pair a block's few records of one source with its many of the other.

    Otherwise a customer's thousand orders would fill each other's windows, and never meet the customer.
    """
    mask, low = (np.uint64(1) << np.uint64(record_bits)) - np.uint64(1), np.uint64(shift)
    count = checked = end = 0
    while end < len(entries):
        begin, end = end, end + 1
        while end < len(entries) and entries[end] >> low == entries[begin] >> low:
            end += 1
        if end - begin <= prefilter.keys.window:
            continue
        rights = 0
        for entry in entries[begin:end]:
            rights += scope.source[entry & mask]
        side, held = int(2 * rights < end - begin), 0
        if not 0 < min(rights, end - begin - rights) <= min(most, (end - begin) // LOPSIDED):
            continue
        for entry in entries[begin:end]:
            few[held] = entry & mask
            held += scope.source[entry & mask] == side
        for one in range(begin, end):
            a = np.int64(entries[one] & mask)
            for turn in range(min(held, FEW) if scope.source[a] != side else 0):
                b = few[(one - begin + turn) % held]
                out[count] = min(a, b) << 32 | max(a, b)
                count += int(max(a, b) >= scope.first_new)
                if count - checked == PAIRS_AT_ONCE:
                    count = checked = _drop_failing(out, checked, count, prefilter)
    return _drop_failing(out, checked, count, prefilter)


MOST_FIELDS = 12  # the most telling fields make the keys and the prefilter; more would slow wide tables
MOST_KEYS = 24  # each costs a sort of the table
OPENINGS = 100  # about how many ways the first two letters split a block
MANY_RECORDS = 100_000  # from here on, no search by terms makes up for a typo in an address's domain


def choose_keys(corpus: Corpus) -> Keys:
    size = corpus.counts.records
    window = int(np.clip(2e6 // max(size, 1), 12, 40))
    _, frequencies, sharing = corpus.counts.spread.T
    present = frequencies / max(size, 1)
    crowd: Doubles = sharing / np.maximum(frequencies, 1)  # the others that a record meets by each field
    telling = present * np.log((size + 1) / (crowd + 1))
    telling[np.isin(corpus.layout.style, (AMOUNT, POINT, CHOICE))] *= 0.3
    fields = [field for field in np.argsort(-telling, kind="stable")[:MOST_FIELDS] if present[field] > 0]

    keys = [(field, field) for field in fields if crowd[field] <= window or len(fields) == 1]
    doubles = [
        (a, b)
        for a, b in combinations([field for field in fields if crowd[field] > window / 8], 2)
        if crowd[a] * crowd[b] / size <= 10 * window or len(fields) <= 3
    ]
    names = (corpus.layout.given, corpus.layout.family)
    if set(names) <= set(fields) and names not in doubles and names[::-1] not in doubles:
        doubles.append(names)  # a key ignores the order of its fields, so this one finds swapped names
    used: Counter[int] = Counter()
    while doubles and len(keys) < MOST_KEYS:  # spread over the fields, so that no one error defeats them all
        keys.append(max(doubles, key=lambda key: sum(telling[field] / (1 + used[field]) for field in key)))
        doubles.remove(keys[-1])
        used.update(keys[-1])
    keys = keys or list(combinations(fields[:3], 2))
    rows = [(*key, next((at for at, field in enumerate(fields) if field not in key), 0)) for key in keys]
    # A crowded field refined by how another begins is a key that forgives a typo in that other.
    spelled = [at for at, field in enumerate(fields) if corpus.layout.style[field] in (NAME, EMAIL, WORDS)]
    loose = [
        (field, field, at)
        for field in fields
        if window < crowd[field] <= OPENINGS * window
        for at in [at for at in spelled if fields[at] != field][:2]
    ]
    rows += loose[: MOST_KEYS // 4]
    emails = [at for at, field in enumerate(fields) if corpus.layout.style[field] == EMAIL]
    echo = emails[0] if emails and corpus.layout.family >= 0 else -1
    if echo >= 0 and size >= MANY_RECORDS:
        rows.append((fields[echo], NAME_PART, echo))
    national_id = next((at for at, field in enumerate(fields) if corpus.kinds[field] is Kind.NATIONAL_ID), -1)
    return Keys(
        np.array(fields, np.int32), np.array(rows, np.int32).reshape(-1, 3), window, echo, national_id
    )
