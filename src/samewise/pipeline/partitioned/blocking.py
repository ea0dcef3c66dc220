"""Candidates by keys: a block's entries meet in one part."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from samewise.blocking.keys import (
    entries_for,
    low_score_cutoff,
    low_scores,
    most_low_scoring,
    prefilter_scores,
    signatures_of,
    sweep,
)
from samewise.blocking.pairs import Scope, best_for_each_record, pack, union, unpack
from samewise.blocking.terms import PROBED
from samewise.model.statistics import measure_crowding
from samewise.pipeline.partitioned import neighbours
from samewise.pipeline.partitioned.plan import NO_PAIRS, Part, Plan, ends, owner, to_both_homes
from samewise.pipeline.partitioned.scoring import recounted, visits
from samewise.pipeline.partitioned.shuffle import Inbox, Mail, Shuffle, ShuffleBlock, by_hash, scatter, summed

PLACE_BITS = 22  # of an entry, for its record's place within a part
MOST_RECORDS = 1 << PLACE_BITS - 1  # of a part on average, which leaves room for uneven ones
# All the homes together send about this many entries of one refined block, so that no key can swamp a part.
HOT_BLOCK, LEAST_SENT = 200_000, 100


def send_entries(plan: Plan, own: Part) -> Iterator[ShuffleBlock]:
    corpus, parts = own.context.corpus, plan.census.parts
    signatures, room = signatures_of(corpus, plan.search.keys), np.empty(corpus.records.size, np.uint64)
    most, listed = max(HOT_BLOCK // parts, LEAST_SENT), []
    for at, key in enumerate(plan.search.keys.keys):
        entries = np.sort(entries_for(corpus.records.hashes, signatures, key, PLACE_BITS, room))
        block = entries >> np.uint64(PLACE_BITS) << np.uint64(PLACE_BITS)
        sent = np.arange(len(block)) - block.searchsorted(block) < most
        frame = pl.DataFrame({"block": block[sent], "place": (entries - block)[sent].astype(np.uint32)})
        listed.append(frame.with_columns(key=pl.lit(at, pl.UInt8)))
    if not listed:
        return
    frame, records = pl.concat(listed), own.frame.select("number", "source", signatures=pl.Series(signatures))
    for to, kind, letter in scatter(frame, by_hash(frame["block"].to_numpy(), parts), "entries"):
        yield ShuffleBlock(to, kind, letter.drop("place").hstack(records[letter["place"]]))


def sweep_entries(plan: Plan, inbox: Inbox) -> Iterator[ShuffleBlock]:
    found = []
    for key in inbox["entries"]["key"].unique():
        entries = inbox["entries"].filter(key=key).sort("block", "number")
        signatures, numbers = entries["signatures"].to_numpy(writable=True), entries["number"].to_numpy()
        scope = Scope(entries["source"].to_numpy(writable=True), plan.job.link)
        placed = entries["block"].to_numpy() | np.arange(entries.height, dtype=np.uint64)
        a, b = unpack(
            union(sweep(placed, PLACE_BITS, plan.search.keys, signatures, plan.counts.records, scope))
        )
        left, right = np.minimum(numbers[a], numbers[b]), np.maximum(numbers[a], numbers[b])
        found.append(
            pl.DataFrame(
                {"left": left, "right": right, "merit": prefilter_scores(plan.search.keys, signatures, a, b)}
            )
        )
    pairs = pl.concat(found).unique(["left", "right"])
    yield from scatter(pairs, plan.census.home(owner(*ends(pairs))), "keyed")


def best_long_shots(shots: pl.DataFrame) -> pl.DataFrame:
    """One more than a small table keeps, to show that there were more."""
    return shots.top_k(most_low_scoring(0) + 1, by="merit")


def list_long_shots(plan: Plan, home: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    merit = np.empty(0, np.float32)
    if "keyed" in inbox:
        merit = inbox["keyed"].unique(["left", "right"])["merit"].sort().to_numpy()
    # A larger table keeps more, so it lists only a sample, in which the bar comes at the same rank.
    shots = low_scores(merit, plan.counts.records)
    share = most_low_scoring(0) / most_low_scoring(plan.counts.records)
    sample = pl.DataFrame({"merit": shots[np.diff((np.arange(len(shots) + 1) * share).astype(int)) > 0]})
    yield ShuffleBlock(home, "long shots", best_long_shots(sample))


def find_pairs(post: Shuffle, plan: Plan, homes: Mail) -> tuple[Plan, Mail]:
    """The mail holds each home's `own` records, their `pairs`, and the other ends as `guests`."""
    own = homes.of("own")
    entered = post.deliver(partial(_enter, plan), own)
    lengths = (
        summed(post, entered.of("lengths"), neighbours.add_lengths) if plan.search.terms_budget else None
    )
    swept = post.deliver(partial(_sweep, plan, lengths), entered.of("entries"), own)
    listed = post.deliver(partial(_list, plan), swept.of("keyed", "postings", "requests"))
    shots = summed(post, listed.of("long shots"), best_long_shots)["merit"].to_numpy()
    choose = partial(_choose, plan, lengths, low_score_cutoff(shots, 0))
    chosen = post.deliver(choose, swept.of("keyed"), listed.of("lists"), own)
    met = post.deliver(partial(_meet, plan), chosen.of("pairs", "probes"), own)
    if probed := post.collect(met.of("probed", "probes")):
        part, probes = Part(plan, [probed["probed"]]), probed["probes"].unique().sort("left", "right")
        corpus, seekers = part.context.corpus, np.flatnonzero(part.frame["rank"] < PROBED).astype(np.int32)
        crowding = measure_crowding(corpus.compare(*part.places(probes)), seekers, corpus.records.source)
        plan = replace(plan, crowding=crowding)
    post.discard(entered, swept, listed, chosen)
    return recounted(post, plan, met), met


def _enter(plan: Plan, home: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    own = Part.of(plan, inbox)
    yield from send_entries(plan, own)
    if plan.search.terms_budget:
        yield from neighbours.count_terms(plan, home, own)


def _sweep(plan: Plan, lengths: pl.DataFrame | None, part: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    yield ShuffleBlock(
        part, "requests", pl.DataFrame(schema={"term": pl.Int32, "home": pl.Int32})
    )  # so that `_list` runs
    if "entries" in inbox:
        yield from sweep_entries(plan, inbox)
    if lengths is not None and "own" in inbox:
        yield from neighbours.ask_for_lists(plan, lengths, part, Part.of(plan, inbox))


def _list(plan: Plan, part: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    yield from list_long_shots(plan, part, inbox)
    yield from neighbours.send_lists(plan, inbox)


def _choose(
    plan: Plan, lengths: pl.DataFrame | None, bar: float, _: int, inbox: Inbox
) -> Iterator[ShuffleBlock]:
    found = {}
    if lengths is not None and "lists" in inbox:
        found = neighbours.find_neighbours(plan, lengths, Part.of(plan, inbox), inbox["lists"])
    for kind, pairs in found.items():
        yield from to_both_homes(plan.census, pairs, kind)
    if "keyed" in inbox:
        keyed = inbox["keyed"].unique(["left", "right"]).filter(pl.col("merit") > bar).sort("left", "right")
        room = max(plan.budget - found.get("pairs", NO_PAIRS).height, 0)
        left, right = unpack(best_for_each_record(pack(*ends(keyed)), keyed["merit"].to_numpy(), room))
        yield from to_both_homes(plan.census, pl.DataFrame({"left": left, "right": right}), "pairs")


def _meet(plan: Plan, home: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    own, zero = Part.of(plan, inbox), pl.lit(0, pl.Float32)
    pairs = inbox.get("pairs", NO_PAIRS).select("left", "right").unique().with_columns(odds=zero, cosine=zero)
    yield from visits(home, own, pairs)
    if plan.job.link and plan.search.terms_budget and own.context.corpus.layout.title >= 0:
        probes = inbox.get("probes", NO_PAIRS.select("left", "right"))
        named = pl.col("number").is_in(pl.concat(probes.get_columns()).implode())
        yield ShuffleBlock(home, "probed", own.frame.filter(named | (pl.col("rank") < PROBED)))
        yield ShuffleBlock(home, "probes", probes)
