"""A whole run in parts."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.blocking.named import DEFAULT_BLOCKING
from samewise.clustering.constraints import Constraints
from samewise.clustering.rules import DecisionPolicy
from samewise.clustering.thresholds import Targets
from samewise.compiled import Ints
from samewise.errors import SamewiseError
from samewise.fields.schema import Schema
from samewise.pipeline import rows as by_row
from samewise.pipeline.job import Job, Resolution
from samewise.pipeline.partitioned.blocking import MOST_RECORDS, find_pairs
from samewise.pipeline.partitioned.clustering import (
    COMPONENTS,
    Concluded,
    concluded,
    gather_components,
    write_results,
)
from samewise.pipeline.partitioned.counting import sent_home, tagged, tagged_answers, take_census
from samewise.pipeline.partitioned.plan import Brief, parts_for
from samewise.pipeline.partitioned.scoring import run_passes
from samewise.pipeline.partitioned.shuffle import FolderShuffle, Mail, Shuffle, ShuffleBlock
from samewise.pipeline.scoring import id_keys, row_keys


class Outcome(NamedTuple):
    mail: Mail  # `entities` and `decided` pairs
    sample: Concluded  # whole entities, drawn at random
    ruling: DecisionPolicy


def resolve_in_parts(post: Shuffle, brief: Brief, rows: Mail, progress: Callable[[str], None]) -> Outcome:
    job = brief.job
    if job.blocking != DEFAULT_BLOCKING:
        raise SamewiseError(f"the blocking {job.blocking!r} needs the whole table in memory; use the default")
    progress("Counting values")
    plan, homes = take_census(post, brief, rows)
    if plan.census.records > post.parts * MOST_RECORDS:
        least = -(-plan.census.records // MOST_RECORDS)
        raise SamewiseError(
            f"{plan.census.records:,} records need {least:,} parts or more, not {post.parts:,}"
        )
    progress("Finding candidates")
    plan, mail = find_pairs(post, plan, homes)
    plan, mail, taught = run_passes(post, plan, homes, mail, progress)
    progress("Forming entities")
    gathered = gather_components(post, plan, homes, mail)

    # The sample shows which sources are duplicate-free, and which thresholds meet the needs.
    drawn = post.collect(gathered.of(*(f"sampled {kind}" for kind in COMPONENTS)))
    sample = {kind.removeprefix("sampled "): frame for kind, frame in drawn.items()}
    targets = job.targets
    if isinstance(targets, Targets):
        share, review, errors = (
            sample["members"].height / plan.census.records,
            targets.review_budget,
            targets.error_budget,
        )
        targets = replace(
            targets, review_budget=review and int(review * share), error_budget=errors and errors * share
        )
    judged = concluded(plan, replace(job, targets=targets), sample).resolution
    ruling = judged.policy
    ruling = replace(ruling, targets=job.targets) if isinstance(job.targets, Targets) else ruling
    job = replace(job, targets=ruling.thresholds, seem_free=tuple(judged.duplicate_free.values()))
    results = post.deliver(partial(write_results, plan, job), gathered.of(*COMPONENTS))
    post.discard(gathered)
    sample.pop("outsiders", None)
    return Outcome(results, concluded(plan, job, sample, taught), ruling)


def resolve_spilling(
    job: Job, schema: Schema, tables: Sequence[pl.DataFrame], progress: Callable[[str], None]
) -> Resolution:
    """The job needs no values. The resolution has no model to look records up with."""
    starts = np.cumsum([0, *(table.height for table in tables)]).tolist()
    parts = parts_for(starts[-1], sum(int(table.estimated_size()) for table in tables) // starts[-1])
    bare = tuple(replace(table, ids=table.ids.clear()) for table in job.tables)
    brief = Brief(replace(job, tables=bare, answers=(), rule_keys=None))
    sources = [(rows, table.ids) for rows, table in zip(tables, job.tables, strict=True)]
    brief = replace(brief, answers=tagged_answers(brief, schema, sources, job.answers))

    def letters() -> Iterator[ShuffleBlock]:
        step = starts[-1] // parts + 1
        for at, (rows, ids) in enumerate(sources):
            for piece in (slice(first, first + step) for first in range(0, rows.height, step)):
                yield from sent_home(parts, tagged(brief, schema, at, rows[piece], ids[piece]))

    try:
        with tempfile.TemporaryDirectory(prefix="samewise-") as folder:
            post = FolderShuffle(Path(folder), parts)
            outcome = resolve_in_parts(post, brief, post.write(letters()), progress)
            found = post.collect(outcome.mail.of("entities", "decided"))
    except OSError as error:
        raise SamewiseError(f"cannot spill to {tempfile.gettempdir()}: {error.strerror or error}") from error
    placed, decided = found["entities"], found["decided"]
    placed = placed.drop("id").with_columns(row=_rows(job, placed["source"], placed["id"])).sort("row")
    ends = {side: _rows(job, decided[f"{side}_source"], decided[f"{side}_id"]) for side in ("left", "right")}
    pairs = pl.DataFrame(ends).hstack(decided.select(pl.exclude("^(left|right)_.*$"))).sort("left", "right")
    record, constraints, sample = (
        placed["number"].to_numpy(),
        Constraints(job.answers),
        outcome.sample.resolution,
    )
    return Resolution(
        entity=(placed["entity"].rank("dense") - 1).cast(pl.Int32).to_numpy(),
        confidence=placed["confidence"].to_numpy(),
        pairs=pairs,
        record=record,
        candidates=np.sort(record[pairs.select("left", "right").to_numpy()], axis=1),
        duplicate_free=sample.duplicate_free,
        examples=sample.examples,
        contradictions=constraints.contradictions,
        overruling=by_row.overruling(job, constraints),
        policy=outcome.ruling,
    )


def _rows(job: Job, source: pl.Series, ids: pl.Series) -> Ints:
    """Found by the hashes of the ids, which need a fraction of the memory that a join of texts does."""
    known = row_keys(job, slice(None))
    order = np.argsort(known).astype(np.int32)
    return order[known[order].searchsorted(id_keys(ids, source.to_numpy()))]
