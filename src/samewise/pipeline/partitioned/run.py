"""Drive the stages of a partitioned run, and carry such a run out on one machine by spilling to the disk."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.blocking.named import DEFAULT_BLOCKING
from samewise.blocking.pairs import pack, union, unpack
from samewise.clustering.constraints import Constraints, allowed_answers
from samewise.clustering.policy import DecisionPolicy, Targets
from samewise.compare.evidence import Corpus
from samewise.compare.records import Records
from samewise.compiled import Ints
from samewise.errors import SamewiseError
from samewise.fields.schema import Schema
from samewise.learning.label_store import teaching
from samewise.model.graph import Graph, Graphs
from samewise.model.named import model_named
from samewise.model.protocol import Pass, ScoringContext, untaught
from samewise.pipeline.job import Examples, Job
from samewise.pipeline.matcher import Matcher, ScoredLinks
from samewise.pipeline.memory import DiskArray
from samewise.pipeline.partitioned.blocking import MOST_RECORDS, find_candidates
from samewise.pipeline.partitioned.clustering import (
    COMPONENTS,
    SAMPLED,
    Concluded,
    conclude_components,
    gather_components,
    write_results,
)
from samewise.pipeline.partitioned.counting import count_values, hashed_answers, send_rows
from samewise.pipeline.partitioned.plan import (
    NO_EDGES,
    NO_PAIRS,
    SAMPLE,
    PartitionedJob,
    Plan,
    encoded,
    ends,
    graph_of_column,
    partitions_for,
)
from samewise.pipeline.partitioned.scoring import PartitionedScoring
from samewise.pipeline.partitioned.shuffle import Blocks, FolderShuffle, Shuffle, StageOutput
from samewise.pipeline.results.run import Resolution
from samewise.pipeline.rows import overruling
from samewise.pipeline.scoring import id_keys, row_keys


class Outcome(NamedTuple):
    plan: Plan
    results: StageOutput  # see `write_results`
    sample: Callable[[], Concluded]  # forms whole entities, drawn at random
    policy: DecisionPolicy
    duplicate_free: Mapping[str, bool]
    examples: Examples | None
    # The earlier outputs that a Matcher is made from. They are discarded unless the job `keeps_index`.
    numbered: StageOutput
    candidates: StageOutput
    scored: StageOutput


def resolve_in_partitions(
    shuffle: Shuffle, given: PartitionedJob, rows: StageOutput, progress: Callable[[str], None]
) -> Outcome:
    """Match the rows that `send_rows` sent."""
    job = given.job
    if job.blocking != DEFAULT_BLOCKING:
        raise SamewiseError(f"the blocking {job.blocking!r} needs the whole table in memory; use the default")
    progress("Counting values")
    plan, numbered = count_values(shuffle, given, rows)
    records = plan.partitioning.records
    if (least := -(-records // MOST_RECORDS)) > shuffle.partitions:
        raise SamewiseError(f"{records:,} records need {least:,} parts or more, not {shuffle.partitions:,}")
    progress("Finding candidates")
    plan, candidates = find_candidates(shuffle, plan, numbered)
    scoring, examples = PartitionedScoring(shuffle, plan, numbered, candidates, progress), None
    scoring.fit(model_named(job.model))
    if job.examples or given.teaching:
        progress("Learning from the answers")
        examples = scoring.learn()
    progress("Forming entities")
    plan, gathered = scoring.plan, gather_components(shuffle, scoring.plan, numbered, scoring.output)
    if not given.keeps_index:
        shuffle.discard(numbered, candidates, scoring.output)

    # A sample shows which sources are duplicate-free, and which thresholds meet the targets.
    drawn = shuffle.collect(gathered.of(*(SAMPLED + kind for kind in COMPONENTS)))
    sample = {kind.removeprefix(SAMPLED): frame for kind, frame in drawn.items()}
    judged = conclude_components(plan, _scaled(job, sample["members"].height / records), sample).resolution
    policy = (
        replace(judged.policy, targets=job.targets) if isinstance(job.targets, Targets) else judged.policy
    )
    job = replace(job, targets=policy.thresholds, seem_free=tuple(judged.duplicate_free.values()))
    results = shuffle.run(partial(write_results, plan, job), gathered.of(*COMPONENTS))
    shuffle.discard(gathered)
    sample.pop("outsiders", None)
    entities, earlier = (
        partial(conclude_components, plan, job, sample),
        (numbered, candidates, scoring.output),
    )
    return Outcome(plan, results, entities, policy, judged.duplicate_free, examples, *earlier)


def _scaled(job: Job, share: float) -> Job:
    """Return the job with its budgets cut to those of this share of the table."""
    if not isinstance(job.targets, Targets):
        return job
    review, errors = job.targets.review_budget, job.targets.error_budget
    budgets: dict[str, Any] = {
        "review_budget": review and int(review * share),
        "error_budget": errors and errors * share,
    }
    return replace(job, targets=replace(job.targets, **budgets))


def resolve_spilling(
    job: Job,
    schema: Schema,
    tables: Sequence[pl.DataFrame],
    progress: Callable[[str], None],
    scale: float = 1,
) -> Resolution:
    """Match raw tables one partition at a time. Partitions and samples are `scale` times their usual size."""
    height = sum(table.height for table in tables)
    partitions = partitions_for(height, sum(int(table.estimated_size()) for table in tables) // height, scale)
    names = tuple(replace(table, ids=table.ids.clear()) for table in job.tables)
    bare = replace(job, tables=names, answers=(), rule_keys=None)
    sources = [(rows, table.ids) for rows, table in zip(tables, job.tables, strict=True)]
    answers, taught = (
        hashed_answers(bare, schema, sources, each) for each in (job.answers, teaching(job.answers))
    )
    given = PartitionedJob(bare, answers, taught, int(SAMPLE * scale), keeps_index=True)

    def blocks() -> Blocks:
        step = height // partitions + 1
        for at, (rows, ids) in enumerate(sources):
            for piece in (slice(first, first + step) for first in range(0, rows.height, step)):
                yield from send_rows(bare, schema, partitions, at, rows[piece], ids[piece])

    try:
        with tempfile.TemporaryDirectory(prefix="samewise-") as folder:
            shuffle = FolderShuffle(Path(folder), partitions)
            return _resolution(
                job, shuffle, resolve_in_partitions(shuffle, given, shuffle.write(blocks()), progress)
            )
    except OSError as error:
        raise SamewiseError(f"cannot spill to {tempfile.gettempdir()}: {error.strerror or error}") from error


def _resolution(job: Job, shuffle: FolderShuffle, outcome: Outcome) -> Resolution:
    """Read the results back, with each id replaced by its row."""
    keys = row_keys(job, slice(None))  # these take far less memory than a join on the ids would
    order = np.argsort(keys).astype(np.int32)

    def rows_of(frame: pl.DataFrame, prefix: str = "") -> Ints:
        wanted = id_keys(frame[f"{prefix}id"], frame[f"{prefix}source"].to_numpy())
        return order[keys.searchsorted(wanted, sorter=order)]

    entity, record = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32)
    confidence = np.empty(len(keys), np.float32)
    pairs = []
    for _, found in shuffle.read(outcome.results.of("entities", "decided")):
        rows, decided = rows_of(found["entities"]), found["decided"]
        entity[rows], record[rows], confidence[rows] = found["entities"].select(
            "entity", "number", "confidence"
        )
        sides = pl.DataFrame({side: rows_of(decided, f"{side}_") for side in ("left", "right")})
        pairs.append(sides.hstack(decided.select(pl.exclude("^(left|right)_.*$"))))
    never = np.empty((0, 0), np.uint64) if job.rule_keys is None else job.rules.split(job.rule_keys)[0]
    constraints = Constraints(allowed_answers(job.answers, never))
    links, candidates = _links_and_candidates(shuffle, outcome)
    return Resolution(
        entity=(pl.Series(entity).rank("dense") - 1).cast(pl.Int32).to_numpy(),
        confidence=confidence,
        pairs=pl.concat(pairs).sort("left", "right"),
        record=record,
        candidates=candidates,
        duplicate_free=outcome.duplicate_free,
        matcher=_matcher(shuffle, outcome, links),
        examples=outcome.examples,
        contradictions=constraints.contradictions,
        overruling=overruling(job, constraints),
        policy=outcome.policy,
    )


def _links_and_candidates(shuffle: FolderShuffle, outcome: Outcome) -> tuple[ScoredLinks, Ints]:
    links, candidates = [DiskArray(empty) for empty in ScoredLinks()], DiskArray(np.empty((0, 2), np.int32))
    for at, found in shuffle.read(outcome.results.of("scored links"), outcome.candidates.of("candidates")):
        scored, compared = (
            found.get("scored links", NO_PAIRS.drop("cosine")),
            found.get("candidates", NO_EDGES),
        )
        for array, column in zip(links, scored, strict=True):
            array.append(column.to_numpy())
        compared = compared.filter(outcome.plan.partitioning.owner(compared["left"].to_numpy()) == at)
        candidates.append(np.stack(unpack(union(pack(*ends(compared)), pack(*ends(scored)))), axis=1))
    return ScoredLinks(*(array.mapped() for array in links)), candidates.mapped()


def _matcher(shuffle: FolderShuffle, outcome: Outcome, links: ScoredLinks) -> Matcher:
    """Join the partitions' records, counts and graphs into the Matcher of a whole run, kept on the disk."""
    plan, job = outcome.plan, outcome.plan.job
    files: dict[str, DiskArray] = defaultdict(DiskArray)
    columns = {name for step in range(1, len(plan.passes)) for name in plan.graph_columns(step)}
    for name in columns:
        files[f"{name}.start"].append(np.zeros(1, np.int64))
    for _, found in shuffle.read(outcome.scored.of("owned")):
        owned = found["owned"].sort("number")
        records = encoded(job, owned)
        arrays: dict[str, NDArray[Any]] = records._asdict()
        arrays["start"] = records.start + len(files["text"])
        arrays["frequencies"] = owned["frequencies"].to_numpy()
        arrays["rule_keys"] = (
            owned["rule_keys"].to_numpy() if job.rules else np.empty((owned.height, 0), np.uint64)
        )
        for name in columns:
            start, arrays[f"{name}.partner"], arrays[f"{name}.score"] = graph_of_column(owned[name])
            arrays[f"{name}.start"] = start[1:] + len(files[f"{name}.score"])
        for name, array in arrays.items():
            files[name].append(array)
    values, frequencies, field_start = DiskArray(plan.counts.values), DiskArray(plan.counts.frequencies), [0]
    for field in range(len(job.kinds)):
        for _, found in shuffle.read(outcome.numbered.of(f"values{field}")):
            values.append(found[f"values{field}"]["value"].to_numpy())
            frequencies.append(found[f"values{field}"]["frequency"].to_numpy())
        field_start.append(len(values))
    arrays = {name: file.mapped() for name, file in files.items()}

    def with_graphs(step: int, fitted: Pass) -> Pass:
        graphs = (
            Graph(*(arrays[f"{name}.{part}"] for part in Graph._fields)) for name in plan.graph_columns(step)
        )
        return fitted.with_graphs(lambda _: Graphs(*graphs))

    counts = plan.counts._replace(
        values=values.mapped(), frequencies=frequencies.mapped(), field_start=np.array(field_start)
    )
    corpus = Corpus(list(job.kinds.values()), Records(*(arrays[part] for part in Records._fields)), counts)
    context = ScoringContext(
        corpus.of(corpus.records, arrays["frequencies"]), plan.u_probabilities, plan.crowding, job.link
    )
    passes = untaught([with_graphs(step, fitted) for step, fitted in enumerate(plan.passes)])
    return Matcher(job.model, context, plan.search, passes, links, arrays["rule_keys"])
