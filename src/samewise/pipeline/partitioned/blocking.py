"""Find the candidate pairs of a partitioned run, by keys and by terms, in three stages.

By keys, the entries of each block meet in one partition, which sends their pairs to their owners.
By terms, each partition fetches the posting lists that its records can afford to read, and searches them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.blocking.keys import (
    Keys,
    entries_for,
    low_score_cutoff,
    low_scores,
    most_low_scoring,
    prefilter_scores,
    signatures_of,
    sweep,
)
from samewise.blocking.pairs import Scope, best_for_each_record, pack, union, unpack
from samewise.blocking.terms import (
    PROBED,
    PROBES_EACH,
    TERM_SLOTS,
    Terms,
    affordable,
    nearest,
    terms_of,
    visits_for,
    wanted_of,
)
from samewise.compare.evidence import Corpus
from samewise.compiled import Ints, Longs
from samewise.errors import SamewiseError
from samewise.pipeline.partitioned.plan import (
    NO_EDGES,
    Partition,
    Partitioning,
    Plan,
    as_edges,
    as_lists,
    ends,
    of_lists,
)
from samewise.pipeline.partitioned.shuffle import (
    Blocks,
    Received,
    Shuffle,
    ShuffleBlock,
    StageOutput,
    by_hash,
    order_of,
    reduced,
    scatter,
)

PLACE_BITS = 22  # of an entry, for its record's place within a partition
PLACE = np.uint64((1 << PLACE_BITS) - 1)  # on the way to its partition, an entry has its key's number here
MOST_RECORDS = 1 << PLACE_BITS - 1  # in a partition on average, which leaves room for uneven ones
# The partitions together send about this many entries of one block, so that no key can swamp a partition.
HOT_BLOCK, LEAST_SENT = 200_000, 100


def check_size(partitioning: Partitioning) -> None:
    """Refuse partitions that are too large for an entry to hold a place in them."""
    records, partitions = partitioning.records, partitioning.partitions
    if (least := -(-records // MOST_RECORDS)) > partitions:
        raise SamewiseError(f"{records:,} records need {least:,} parts or more, not {partitions:,}")


def find_candidates(shuffle: Shuffle, plan: Plan, numbered: StageOutput) -> tuple[Plan, StageOutput]:
    """Send each of the `candidates` to both of its owners; and in a link of titles, the `probes` too."""
    owned, lengths = numbered.of("owned"), None
    if plan.search.terms_budget:
        counted = shuffle.run(partial(_count_terms, plan), owned).of("lengths")
        lengths = _add_lengths(shuffle.collect(reduced(shuffle, counted, _add_lengths))["lengths"])
    seekers = [] if lengths is None else [owned]
    swept = shuffle.run(partial(_sweep, plan, lengths), numbered.of("entries"), *seekers)
    shuffle.discard(numbered.of("entries"))
    listed = shuffle.run(partial(_list, plan), swept.of("keyed", "postings", "requests"))
    low = shuffle.collect(reduced(shuffle, listed.of("low scores"), _best_low_scores)).get("low scores")
    merit = np.empty(0, np.float32) if low is None else _best_low_scores(low)["merit"].to_numpy()
    choose = partial(_choose, plan, lengths, low_score_cutoff(merit, 0))
    chosen = shuffle.run(choose, swept.of("keyed"), listed.of("lists"), *seekers)
    shuffle.discard(swept, listed)
    found = shuffle.collect(chosen.of("pair count"))
    return replace(plan, pairs=found["pair count"].sum().item() if found else 0), chosen


def _count_terms(plan: Plan, at: int, received: Received) -> Blocks:
    """Count the records that have each term."""
    owned = Partition.of(plan, received)
    yield ShuffleBlock(at, "lengths", _postings(owned, terms_of(owned.context.corpus)).group_by("term").len())


def _sweep(plan: Plan, lengths: pl.DataFrame | None, at: int, received: Received) -> Blocks:
    """Pair the entries of each block. Send the postings, and ask for the lists that will be read."""
    if "entries" in received:
        pairs = _pair_entries(plan, Partition(plan, [received["entries"]]))
        yield from scatter(pairs, plan.partitioning.pair_owner(pairs), "keyed")
    if lengths is not None and "owned" in received:
        yield from _postings_and_requests(Partition.of(plan, received), lengths, at)


def _list(plan: Plan, at: int, received: Received) -> Blocks:
    """Report the best of the low prefilter scores, to set a cutoff by. Send the lists that were asked for."""
    if "keyed" in received:
        merit = received["keyed"].unique(["left", "right"])["merit"].sort().to_numpy()
        low = low_scores(merit, plan.counts.records)
        # A larger table keeps more, so it reports only a sample, in which the cutoff comes at the same rank.
        share = most_low_scoring(0) / most_low_scoring(plan.counts.records)
        sample = low[np.diff((np.arange(len(low) + 1) * share).astype(int)) > 0]
        yield ShuffleBlock(at, "low scores", _best_low_scores(pl.DataFrame({"merit": sample})))
    if "postings" in received and "requests" in received:
        postings = _first_postings(plan, received["postings"])
        for (asker,), requests in received["requests"].group_by("partition"):
            yield ShuffleBlock(asker, "lists", postings.join(requests, on="term", how="semi"))


def _choose(plan: Plan, lengths: pl.DataFrame | None, cutoff: float, at: int, received: Received) -> Blocks:
    """Find the records' nearest neighbours, and spend the rest of the budget on the best pairs by keys."""
    pairs = NO_EDGES
    if lengths is not None and "lists" in received:
        pairs, probes = _nearest_neighbours(Partition.of(plan, received), lengths, received["lists"])
        yield from plan.partitioning.to_both_owners(probes, "probes")
    if "keyed" in received:
        keyed = (
            received["keyed"].unique(["left", "right"]).filter(pl.col("merit") > cutoff).sort("left", "right")
        )
        room = max(plan.budget - pairs.height, 0)
        best = best_for_each_record(pack(*ends(keyed)), keyed["merit"].to_numpy(), room)
        pairs = pl.concat((pairs, as_edges(*unpack(best)))).unique()
    yield from plan.partitioning.to_both_owners(pairs, "candidates")
    yield ShuffleBlock(at, "pair count", pairs.select(pl.len().cast(pl.Int64)))


def send_entries(corpus: Corpus, numbers: pl.Series, keys: Keys, partitions: int) -> Blocks:
    """Send each record's entries to the partitions of their blocks, and its signatures once to each."""
    signatures, room = signatures_of(corpus, keys), np.empty(corpus.records.size, np.uint64)
    most, table = max(HOT_BLOCK // partitions, LEAST_SENT), np.zeros((len(keys.keys), len(room)), np.uint64)
    for at, key in enumerate(keys.keys):
        entries = entries_for(corpus.records.hashes, signatures, key, PLACE_BITS, room)
        ordered = np.sort(entries)
        is_beyond = ordered[most:] ^ ordered[:-most] <= PLACE
        table[at, (entries & PLACE).view(np.int64)] = entries & ~PLACE | np.uint64(at)
        table[at, (ordered[most:][is_beyond] & PLACE).view(np.int64)] = 0
    by_record = table.T.ravel()
    to = by_hash(by_record, partitions)
    to[by_record == 0] = partitions  # these sort last, and are not sent
    records = pl.DataFrame({"number": numbers, "source": corpus.records.source, "signatures": signatures})
    for partition, cells in enumerate(np.split(order_of(to), np.bincount(to).cumsum()[:partitions])[:-1]):
        if len(cells):
            place = cells // len(keys.keys)
            start = np.flatnonzero(np.concatenate(([True], place[1:] != place[:-1], [True])))
            frame = records[place[start[:-1]]].with_columns(entries=as_lists(start, by_record[cells]))
            yield ShuffleBlock(partition, "entries", frame)


def _pair_entries(plan: Plan, records: Partition) -> pl.DataFrame:
    """Return the pairs within the blocks of these records' entries, with prefilter scores as `merit`."""
    keys, (start, entries) = plan.search.keys, of_lists(records.frame["entries"])
    signatures, source = (records.frame[name].to_numpy(writable=True) for name in ("signatures", "source"))
    place = np.arange(len(source), dtype=np.int32).repeat(np.diff(start))
    key, found = entries.astype(np.uint8), []
    for at in range(len(keys.keys)):
        own = np.flatnonzero(key == at)
        places, placed = place[own], np.sort(entries[own] & ~PLACE | np.arange(len(own), dtype=np.uint64))
        scope = Scope(source[places], plan.job.link)
        a, b = unpack(sweep(placed, PLACE_BITS, keys, signatures.take(places, 0), plan.counts.records, scope))
        found.append(pack(places[a], places[b]))
    a, b = unpack(packed := union(*found))
    pairs = as_edges(records.numbers[a], records.numbers[b])
    return pairs.with_columns(merit=prefilter_scores(keys, signatures, packed))


def _best_low_scores(scores: pl.DataFrame) -> pl.DataFrame:
    """Keep one more than a small table would, which shows whether there were more."""
    return scores.top_k(most_low_scoring(0) + 1, by="merit")


class _TermSearch(NamedTuple):
    seekers: Ints  # places in the partition
    side: int  # the source that they seek in, in a link
    wanted: int  # neighbours for each
    is_probe: bool = False


def _term_searches(owned: Partition) -> Iterator[_TermSearch]:
    plan, corpus = owned.plan, owned.context.corpus
    sizes, budget = plan.partitioning.sizes.sum(axis=0), plan.search.terms_budget
    everyone = np.arange(corpus.records.size, dtype=np.int32)
    if not plan.job.link:
        yield _TermSearch(everyone, 0, wanted_of(budget, int(sizes.sum())))
        return
    for side in (0, 1):
        of_side = corpus.records.source == side
        yield _TermSearch(everyone[of_side], 1 - side, wanted_of(budget // 2, int(sizes[side])))
        if corpus.layout.title >= 0:
            probed = everyone[of_side & (owned.frame["rank"].to_numpy() < PROBED)]
            yield _TermSearch(probed, side, PROBES_EACH, is_probe=True)


def _postings(owned: Partition, terms: Terms) -> pl.DataFrame:
    """Return a row for each term of each record. In a link, each side has its own numbers for the terms."""
    records = owned.context.corpus.records
    place = np.arange(records.size).repeat(np.diff(terms.start))
    term = terms.item + records.source[place] * np.int32(TERM_SLOTS * owned.plan.job.link)
    return pl.DataFrame({"term": term, "number": owned.numbers[place], "weight": terms.weight})


def _add_lengths(lengths: pl.DataFrame) -> pl.DataFrame:
    return lengths.group_by("term").sum()


def _first_postings(plan: Plan, postings: pl.DataFrame) -> pl.DataFrame:
    """Cut each list to what a search can read, so that a common term costs no more than another."""
    place = pl.int_range(pl.len()).over("term")
    return postings.sort("number").filter(place < visits_for(plan.counts.records))


def _postings_and_requests(owned: Partition, lengths: pl.DataFrame, at: int) -> Blocks:
    plan, terms = owned.plan, terms_of(owned.context.corpus)
    postings, partitions = _first_postings(plan, _postings(owned, terms)), plan.partitioning.partitions
    yield from scatter(postings, postings["term"].to_numpy() % partitions, "postings")
    read = ((_affordable(plan, lengths, terms, each), each.side) for each in _term_searches(owned))
    needed = union(*(each.item.astype(np.int64) + side * TERM_SLOTS for each, side in read))
    requests = pl.DataFrame({"term": needed.astype(np.int32)}).with_columns(partition=at)
    yield from scatter(requests, needed % partitions, "requests")


def _nearest_neighbours(owned: Partition, lengths: pl.DataFrame, lists: pl.DataFrame) -> list[pl.DataFrame]:
    """Return the candidate pairs, and the probes."""
    plan, lists, terms = owned.plan, lists.sort("term", "number"), terms_of(owned.context.corpus)
    numbers = union(lists["number"].to_numpy().astype(np.int64), owned.numbers.astype(np.int64))
    places = numbers.searchsorted(owned.numbers).astype(np.int32)
    found: tuple[list[Longs], list[Longs]] = [], []
    for search in _term_searches(owned):
        side = lists.filter(pl.col("term") // TERM_SLOTS == search.side)
        index = Terms(
            _starts(side["term"].to_numpy() % TERM_SLOTS, 1, TERM_SLOTS),
            numbers.searchsorted(side["number"].to_numpy()).astype(np.int32),
            side["weight"].to_numpy(writable=True),
        )
        read = _affordable(plan, lengths, terms, search)
        read = read._replace(start=_starts(places, np.diff(read.start), len(numbers)))
        visits = visits_for(plan.counts.records)
        found[search.is_probe].append(nearest(read, index, places[search.seekers], search.wanted, visits))
    return [as_edges(*(numbers[side] for side in unpack(union(*pairs)))) for pairs in found]


def _affordable(plan: Plan, lengths: pl.DataFrame, terms: Terms, search: _TermSearch) -> Terms:
    side = lengths.filter(pl.col("term") // TERM_SLOTS == search.side)
    start = _starts(side["term"].to_numpy() % TERM_SLOTS, side["len"].to_numpy(), TERM_SLOTS)
    return affordable(terms, start, search.seekers, visits_for(plan.counts.records))


def _starts(rows: Ints, lengths: Longs | int, size: int) -> Longs:
    """Return the offsets of a sparse matrix of `size` rows, in which these rows have these lengths."""
    start = np.zeros(size + 1, np.int64)
    np.add.at(start, rows + 1, np.asarray(lengths, np.int64))
    return start.cumsum()
