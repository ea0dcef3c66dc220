"""Entities and decided pairs for some whole components, by the same `conclude` as on one machine."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.blocking.pairs import components, union
from samewise.blocking.search import budget_for
from samewise.clustering.constraints import Answer, Constraints
from samewise.clustering.identical import copies_of
from samewise.compare.evidence import Evidence
from samewise.compare.records import fingerprints
from samewise.compiled import Hashes, Ints
from samewise.pipeline.job import Examples, Job, Resolution, Table
from samewise.pipeline.partitioned.plan import NO_PAIRS, Part, Plan, ends, to_both_homes
from samewise.pipeline.partitioned.scoring import owned
from samewise.pipeline.partitioned.shuffle import Inbox, Mail, Shuffle, ShuffleBlock, by_hash, scatter
from samewise.pipeline.scoring import Scoring, row_keys
from samewise.pipeline.stages import conclude

NO_EDGES = NO_PAIRS.select("left", "right")
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # the least numbers of components are far from evenly spread


def gather_components(post: Shuffle, plan: Plan, homes: Mail, scored: Mail) -> Mail:
    """Each part gets `members` with their rows, their `links`, and the other ends of those as `outsiders`.

    A bounded sample of whole components is written again, as `sampled members` and so on.
    """
    tied = post.deliver(partial(_ties, plan), scored.of("own", "pairs"), homes.of("tags"))
    edges, earlier = post.deliver(partial(_contract, plan), tied.of("edges", "ties")), tied
    while post.collect(edges.of("unsettled")):
        post.discard(earlier)
        edges, earlier = post.deliver(partial(_contract, plan), edges.of("edges")), edges
    told = post.deliver(partial(_tell, plan), edges.of("edges"), scored.of("pairs"))
    inputs = edges.of("edges"), told.of("told"), scored.of("own"), homes.of("copies")
    gathered = post.deliver(partial(_send, plan), *inputs)
    post.discard(earlier, edges, told, scored, homes)
    return gathered


def _ties(plan: Plan, home: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    likely = owned(plan, home, inbox["pairs"]).filter(pl.col("odds") >= 0)
    yield from to_both_homes(plan.census, likely.select("left", "right"), "edges")
    own, ties = Part.of(plan, inbox), []
    if len(plan.job.tables) > 1:
        records = own.context.corpus.records
        ties.append((fingerprints(records._replace(source=np.zeros_like(records.source))), own.numbers))
    if plan.job.rules.always:
        ties += [(mark, own.numbers) for mark in plan.job.rules.split(own.frame["rule_keys"].to_numpy())[1].T]
    if inbox["tags"].height:  # each "yes" ties its two rows by the tag of the first
        said = pl.DataFrame(
            Constraints(plan.brief.answers).yes, {"tie": pl.UInt64, "tag": pl.UInt64}, orient="row"
        )
        rows = pl.concat((said, said.with_columns(tag="tie"))).join(inbox["tags"], on="tag")
        ties.append((rows["tie"].to_numpy(), rows["number"].to_numpy()))
    for tie, number in ties:
        frame = pl.DataFrame({"tie": tie[tie != 0], "number": number[tie != 0]})
        yield from scatter(frame, by_hash(frame["tie"].to_numpy(), plan.census.parts), "ties")


def _contract(plan: Plan, home: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    edges = inbox.get("edges", NO_EDGES).unique()
    if "ties" in inbox:
        tied = inbox["ties"].select(left=pl.col("number").min().over("tie"), right="number")
        edges = pl.concat((edges, tied.filter(pl.col("left") != pl.col("right"))))
    left, right = ends(edges)
    leaves = right[plan.census.home(right) == home]
    if "ties" in inbox or len(np.unique(leaves)) < len(leaves) or np.isin(leaves, left).any():
        yield ShuffleBlock(home, "unsettled", pl.DataFrame({"home": [home]}))
    numbers, places = np.unique(np.append(left, right), return_inverse=True)
    least = numbers[components(len(numbers), *np.split(places.astype(np.int32), 2))]
    stars = pl.DataFrame({"left": least[least != numbers], "right": numbers[least != numbers]})
    yield from to_both_homes(plan.census, stars, "edges")


def _lots(inbox: Inbox, numbers: Ints) -> Hashes:
    """For a home's own records: a hash of their component."""
    least, leaf = inbox.get("edges", NO_EDGES).unique("right")
    component = pl.Series(numbers).replace(leaf, least).to_numpy()
    return (component.astype(np.uint64) + np.uint64(1)) * SCRAMBLE


def _tell(plan: Plan, home: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    """Each end of a pair tells the other's home which component it is in."""
    pairs = inbox.get("pairs", NO_PAIRS).drop("cosine")
    for own, other in (("left", "right"), ("right", "left")):
        here = pairs.filter(plan.census.home(pairs[own].to_numpy()) == home)
        told = here.with_columns(hearer=other, lot=_lots(inbox, here[own].to_numpy()))
        yield from scatter(told, plan.census.home(told["hearer"].to_numpy()), "told")


def _send(plan: Plan, _: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    own, parts = Part.of(plan, inbox), plan.census.parts
    own.frame = own.frame.join(
        inbox["copies"].group_by("number").agg("id", "tag"), on="number", maintain_order="left"
    )
    lots = _lots(inbox, own.numbers)
    sample = plan.brief.sample / plan.census.records * 2.0**64
    yield from scatter(own.frame, by_hash(lots, parts), "members")
    yield ShuffleBlock(0, "sampled members", own.frame.filter(lots < sample))
    if (told := inbox.get("told")) is not None:
        hearer, theirs = told["hearer"].to_numpy(), told["lot"].to_numpy()
        links, apart = told.select("left", "right", "odds"), theirs != lots[own.place(hearer)]
        yield from scatter(links, by_hash(theirs, parts), "links")
        yield from own.sent(hearer[apart], by_hash(theirs[apart], parts), "outsiders")
        yield ShuffleBlock(0, "sampled links", links.filter(theirs < sample))
        yield from own.sent(
            hearer[apart & (theirs < sample)],
            np.zeros((apart & (theirs < sample)).sum(), np.int64),
            "sampled outsiders",
        )


COMPONENTS = ("members", "links", "outsiders")


class Concluded(NamedTuple):
    rows: pl.DataFrame  # source, id and number, in the resolution's order
    resolution: Resolution


def concluded(plan: Plan, job: Job, inbox: Inbox, taught: Examples | None = None) -> Concluded:
    """Outsiders are there only to be the far ends of unlikely pairs, so they join nothing."""
    part = Part(plan, [inbox[kind] for kind in ("members", "outsiders") if kind in inbox])
    links = inbox.get("links", NO_PAIRS).unique(["left", "right"]).sort("left", "right")
    links = links.filter(pl.all_horizontal(pl.col("left", "right").is_in(part.frame["number"].implode())))
    rows = (
        part.frame.select("source", "id", "tag", "number").explode("id", "tag").sort("source", "number", "id")
    )
    record = part.place(rows["number"].to_numpy())
    row = dict(rows.with_row_index("row").select("tag", "row").iter_rows()) if plan.brief.answers else {}
    job = replace(
        job,
        tables=tuple(
            Table(each.name, rows.filter(source=at)["id"], each.values) for at, each in enumerate(job.tables)
        ),
        answers=[Answer(row[a], row[b], same) for a, b, same in plan.brief.answers if a in row and b in row],
        rule_keys=part.frame["rule_keys"].to_numpy()[record] if job.rules else None,
    )
    search = plan.search._replace(budget=min(plan.search.budget, budget_for(len(part.numbers))))
    evidence, odds = Evidence.bare(*part.places(links)), links["odds"].to_numpy(writable=True)
    scoring = Scoring(part.context, search, union(part.packed(links)), evidence, odds, part.passes)
    keys = row_keys(job, slice(None))
    resolution = conclude(job, scoring, copies_of(record, keys), keys)
    return Concluded(rows.drop("tag"), replace(resolution, examples=taught))


def write_results(plan: Plan, job: Job, part: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    """An entity is named after its first record, and after which of that record's rows it holds."""
    rows, resolution = concluded(plan, job, inbox)
    rows = rows.with_columns(
        entity=pl.col("number") + pl.int_range(pl.len()).over("number") * plan.census.records
    )
    rows = rows.with_columns(
        entity=pl.col("entity").min().over(pl.Series(resolution.entity)),
        confidence=resolution.confidence,
        member=pl.col("number").is_in(inbox["members"]["number"].implode()),
    )
    yield ShuffleBlock(part, "entities", rows.filter("member").drop("member"))
    left, right = (rows[resolution.pairs[side]] for side in ("left", "right"))
    pairs = pl.DataFrame(
        {
            "left_source": left["source"],
            "left_id": left["id"],
            "right_source": right["source"],
            "right_id": right["id"],
        }
    ).hstack(resolution.pairs.drop("left", "right"))
    # A pair across two parts is in both, and is listed by the part of its left row.
    yield ShuffleBlock(part, "decided", pairs.filter(left["member"]))
