"""Bring each connected component of the likely pairs to one partition, and conclude it as in memory.

A partition then has `members` with their rows, their `links`, and as `outsiders` the other ends of those
links that lead out of a component.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.blocking.pairs import components, union, unpack
from samewise.blocking.search import budget_for
from samewise.clustering.constraints import Answer
from samewise.clustering.identical import copies_of
from samewise.compare.evidence import Evidence
from samewise.compiled import Hashes, Ints
from samewise.pipeline.job import Job, Table
from samewise.pipeline.partitioned.counting import row_hashes
from samewise.pipeline.partitioned.plan import (
    NO_EDGES,
    NO_PAIRS,
    Partition,
    Partitioning,
    Plan,
    as_edges,
    ends,
    is_in,
)
from samewise.pipeline.partitioned.shuffle import (
    Blocks,
    Received,
    Shuffle,
    ShuffleBlock,
    StageOutput,
    by_hash,
    order_of,
    scatter,
)
from samewise.pipeline.results.run import Resolution
from samewise.pipeline.scoring import Scoring
from samewise.pipeline.stages import conclude

COMPONENTS = ("members", "links", "outsiders")
SAMPLED = "sampled "  # before each of those kinds, for a bounded random sample of whole components
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # the lowest numbers of components are far from evenly spread


class Concluded(NamedTuple):
    rows: pl.DataFrame  # `source`, `id` and the record's `number`, in the resolution's order
    resolution: Resolution


def gather_components(
    shuffle: Shuffle, plan: Plan, numbered: StageOutput, scored: StageOutput, kept: Sequence[StageOutput]
) -> StageOutput:
    """Find the components, in one stage unless there are millions of records, and send each to one place."""
    contract = partial(_contract, plan.partitioning)
    stars = shuffle.run(contract, scored.of("edges"), numbered.of("ties"))
    while plan.partitioning.joint_tasks > 1 and shuffle.collect(stars.of("unfinished")):
        earlier, stars = stars, shuffle.run(contract, stars.of("edges"))
        shuffle.discard(earlier)
    # The passes kept only those of the owned records that are in pairs.
    records = numbered.of("owned"), kept[0].of("replicas"), *kept[1:]
    gathered = shuffle.run(partial(_send, plan), stars.of("stars"), scored.of("pairs"), *records)
    shuffle.discard(stars)
    return gathered


def _contract(partitioning: Partitioning, task: int, received: Received) -> Blocks:
    """Run one round of finding connected components by label propagation.

    A task points each record that it sees at the lowest that it sees connected to it. The rounds end when the
    edges form stars: every record points at just one other, which points at none.
    """
    edges = received.get("edges", NO_EDGES).unique()
    if "ties" in received:
        tied = received["ties"].select(left=pl.col("number").min().over("tie"), right="number")
        edges = pl.concat((edges, tied.filter(pl.col("left") != pl.col("right"))))
    left, right = ends(edges)
    numbers, places = np.unique(np.append(left, right), return_inverse=True)
    least = numbers[components(len(numbers), *np.split(places.astype(np.int32), 2))]
    stars = as_edges(least[least != numbers], numbers[least != numbers])
    yield from partitioning.to_both_owners(stars, "stars")
    if partitioning.joint_tasks > 1:
        yield from partitioning.to_both_owners(stars, "edges", partitioning.joint)
        leaves = right[partitioning.owner(right) // partitioning.joint == task]
        if "ties" in received or len(np.unique(leaves)) < len(leaves) or np.isin(leaves, left).any():
            yield ShuffleBlock(task, "unfinished", pl.DataFrame({"task": [task]}))


def _send(plan: Plan, at: int, received: Received) -> Blocks:
    """Send each owned record, with its pairs, to the partition of its component."""
    partitioning, stars, pairs = plan.partitioning, received.get("stars", NO_EDGES), received["pairs"]
    # Most records are one row with nothing to join it to, and so are entities as they stand.
    is_single = (pl.col("id").list.len() == 1) & ~is_in(pl.concat((stars, pairs.drop("odds"))))
    owned = received["owned"].with_columns(is_single=is_single)
    singles = owned.select("source", pl.col("id").list.first(), "number").filter(owned["is_single"])
    yield ShuffleBlock(at, "singles", singles)
    sampled = plan.given.sample / partitioning.records * 2.0**64
    owned = owned.filter(~owned["is_single"].to_numpy() | (_scrambled(owned["number"].to_numpy()) < sampled))

    partition = Partition.of(plan, {**received, "owned": owned})
    component, (place, is_here) = partition.numbers.copy(), partition.find(stars["right"].to_numpy())
    component[place[is_here]] = stars["left"].to_numpy()[is_here]
    hashes, is_owned = _scrambled(component), partitioning.owner(partition.numbers) == at
    is_member = ~partition.frame.drop_in_place("is_single").fill_null(True).to_numpy()
    left, right = partition.places(pairs)
    own, other, both = np.append(left, right), np.append(right, left), pl.concat((pairs, pairs))
    is_unlikely = both["odds"].to_numpy() < 0  # the ends of a likely pair are both members
    for prefix, sent, to in (
        ("", is_member, by_hash(hashes, partitioning.partitions)),
        (SAMPLED, is_owned & (hashes < sampled), np.zeros(len(hashes), np.int64)),
    ):
        members = np.flatnonzero(sent)[order_of(to[sent])]
        yield from scatter(partition.frame[members], to[members], f"{prefix}members")
        yield from scatter(both.filter(sent[own]), to[own[sent[own]]], f"{prefix}links")
        outward = sent[own] & is_unlikely
        yield from partition.send(partition.numbers[other[outward]], to[own[outward]], f"{prefix}outsiders")


def _scrambled(numbers: Ints) -> Hashes:
    return (numbers.astype(np.uint64) + np.uint64(1)) * SCRAMBLE


def conclude_components(plan: Plan, job: Job, received: Received) -> Concluded:
    """Form the entities of whole components. Outsiders have no likely pair with them, so join nothing."""
    partition = Partition(plan, [received[kind] for kind in ("members", "outsiders") if kind in received])
    frame, links = partition.frame, received.get("links", NO_PAIRS)
    links = links.filter(pl.all_horizontal(pl.col("left", "right").is_in(frame["number"].implode())))
    pairs, first = np.unique(partition.packed(links), return_index=True)
    rows, answers = frame.select("source", "id", "key", "number").explode("id", "key"), plan.given.answers
    if answers:
        rows = rows.with_columns(row_hashes(frame, partition.context.corpus.records)["row_hash"])
    rows = rows.sort("source", maintain_order=True)
    record, keys = partition.place(rows["number"].to_numpy()), rows["key"].to_numpy(writable=True)
    row = dict(rows.with_row_index("row").select("row_hash", "row").iter_rows()) if answers else {}
    tables = (
        Table(each.name, rows.filter(source=at)["id"], each.values) for at, each in enumerate(job.tables)
    )
    job = replace(
        job,
        tables=tuple(tables),
        answers=[Answer(row[a], row[b], same) for a, b, same in answers if a in row and b in row],
        rule_keys=frame["rule_keys"].to_numpy()[record] if job.rules else None,
    )
    search = plan.search._replace(budget=min(plan.search.budget, budget_for(frame.height)))
    evidence, odds = Evidence.bare(*unpack(pairs)), links["odds"].to_numpy()[first]
    scoring = Scoring(partition.context, search, pairs, evidence, odds, partition.passes)
    resolution = conclude(job, scoring, copies_of(record, keys), keys)
    return Concluded(rows.select("source", "id", "number"), resolution)


def write_results(plan: Plan, job: Job, at: int, received: Received) -> Blocks:
    """Yield the members' `entities` and `decided` pairs. A pair goes with the component of its left row."""
    if "singles" in received:
        alone = {"entity": pl.col("number").cast(pl.Int64), "confidence": pl.lit(1, pl.Float32)}
        yield ShuffleBlock(at, "entities", received["singles"].with_columns(**alone))
    if "members" not in received:
        return
    rows, resolution = conclude_components(plan, job, received)
    members: Ints = received["members"]["number"].to_numpy()
    # An entity is named after its first record, and after which of that record's rows it holds.
    numbers, places = rows["number"].to_numpy(), np.arange(rows.height)
    turn = places - np.maximum.accumulate(places * (np.diff(numbers, prepend=-1) != 0))
    names = numbers + turn * plan.partitioning.records
    least = np.full(len(names), np.iinfo(np.int64).max)
    np.minimum.at(least, resolution.entity, names)
    rows = rows.with_columns(
        entity=least[resolution.entity],
        confidence=resolution.confidence,
        is_member=np.isin(numbers, members),
    )
    yield ShuffleBlock(at, "entities", rows.filter("is_member").drop("is_member"))
    sides = {side: rows[resolution.pairs[side]] for side in ("left", "right")}
    named = {f"{side}_{column}": each[column] for side, each in sides.items() for column in ("source", "id")}
    pairs = pl.DataFrame(named).hstack(resolution.pairs.drop("left", "right"))
    yield ShuffleBlock(at, "decided", pairs.filter(sides["left"]["is_member"]))
    if plan.given.keeps_index and resolution.matcher:
        numbers, (left, right, odds) = union(numbers), resolution.matcher.links
        links = (
            as_edges(numbers[left], numbers[right])
            .with_columns(odds=odds)
            .filter(np.isin(numbers[left], members))
        )
        yield from scatter(links, plan.partitioning.owner(links["left"].to_numpy()), "scored links")
