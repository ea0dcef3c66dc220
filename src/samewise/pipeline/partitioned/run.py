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
from samewise.pipeline.memory import MemoryGuard
from samewise.pipeline.partitioned.blocking import find_candidates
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
    GRAPHS,
    NO_EDGES,
    NO_PAIRS,
    SAMPLE,
    Partition,
    PartitionedJob,
    Plan,
    ends,
    graph_columns,
    graph_of_column,
    partitions_for,
    records_of,
)
from samewise.pipeline.partitioned.scoring import PartitionedScoring
from samewise.pipeline.partitioned.shuffle import Blocks, FolderShuffle, Shuffle, StageOutput
from samewise.pipeline.results.run import Resolution
from samewise.pipeline.rows import overruling
from samewise.tables.spooling import DiskArray, spilling


class Outcome(NamedTuple):
    plan: Plan
    results: StageOutput  # see `write_results`
    sample: Callable[[], Concluded]  # forms whole entities, drawn at random
    policy: DecisionPolicy
    duplicate_free: Mapping[str, bool]
    examples: Examples | None
    # The earlier outputs that a Matcher is made from. They are discarded unless the job `keeps_index`.
    totals: StageOutput
    numbered: StageOutput
    candidates: StageOutput
    graphs: Sequence[StageOutput]


def resolve_in_partitions(
    shuffle: Shuffle, given: PartitionedJob, rows: StageOutput, progress: Callable[[str], None]
) -> Outcome:
    """Match the rows that `send_rows` sent."""
    job = given.job
    if job.blocking != DEFAULT_BLOCKING:
        raise SamewiseError(f"the blocking {job.blocking!r} needs the whole table in memory; use the default")
    progress("Counting values")
    plan, totals, numbered = count_values(shuffle, given, rows)
    progress("Finding candidates")
    plan, candidates = find_candidates(shuffle, plan, numbered)
    scoring, examples = PartitionedScoring(shuffle, plan, numbered, candidates, progress), None
    scoring.fit(model_named(job.model))
    if given.learns:
        progress("Learning from the answers")
        examples = scoring.learn()
    progress("Forming entities")
    plan, records = scoring.plan, plan.partitioning.records
    shuffle.discard(*scoring.evidence)
    gathered = gather_components(shuffle, plan, numbered, scoring.output, scoring.kept)
    earlier = totals, numbered, candidates, *(each.of() for each in scoring.kept)
    shuffle.discard(*([scoring.kept[0]] if given.keeps_index else earlier))

    # A sample shows which sources are duplicate-free, and which thresholds meet the targets.
    drawn = shuffle.collect(gathered.of(*(SAMPLED + kind for kind in COMPONENTS)))
    sample = {kind.removeprefix(SAMPLED): frame for kind, frame in drawn.items()}
    judged = conclude_components(plan, _scaled(job, sample["members"].height / records), sample).resolution
    policy = (
        replace(judged.policy, targets=job.targets) if isinstance(job.targets, Targets) else judged.policy
    )
    job = replace(job, targets=policy.thresholds, seem_free=tuple(judged.duplicate_free.values()))
    results = shuffle.run(partial(write_results, plan, job), gathered.of(*COMPONENTS, "singles"))
    shuffle.discard(gathered)
    sample.pop("outsiders", None)
    entities, free = partial(conclude_components, plan, job, sample), judged.duplicate_free
    graphs = [each.of(*(kind for kind in each.kinds if kind.startswith(GRAPHS))) for each in scoring.kept]
    return Outcome(plan, results, entities, policy, free, examples, totals, numbered, candidates, graphs)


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
    guard: MemoryGuard,
) -> Resolution:
    """Match raw tables a few partitions at a time. If the memory fills up, start again with smaller ones."""
    sizes = guard.partition_sizes()
    scale, sample, threads = next(sizes)
    while True:
        with spilling(), tempfile.TemporaryDirectory(prefix="samewise-") as folder:
            shuffle, outcome = FolderShuffle(Path(folder), _partitions(tables, scale), threads), None
            with guard.unless_over():
                given, rows = _send_tables(job, schema, tables, shuffle, int(SAMPLE * sample))
                outcome = resolve_in_partitions(shuffle, given, rows, progress)
            if outcome:  # the results take the same room whatever the partitions' size
                return _resolution(job, shuffle, outcome)
        scale, sample, threads = next(sizes)
        progress("The memory is nearly full, so starting again in smaller parts")


def _partitions(tables: Sequence[pl.DataFrame], scale: float) -> int:
    height = sum(table.height for table in tables)
    return partitions_for(height, sum(int(table.estimated_size()) for table in tables) // height, scale)


def _send_tables(
    job: Job, schema: Schema, tables: Sequence[pl.DataFrame], shuffle: FolderShuffle, sample: int
) -> tuple[PartitionedJob, StageOutput]:
    """Send the rows to their partitions, labelled by their numbers. Return also the job without them."""
    names = tuple(replace(table, ids=table.ids.clear()) for table in job.tables)
    bare = replace(job, tables=names, answers=(), rule_keys=None)
    sources = [(rows, table.ids) for rows, table in zip(tables, job.tables, strict=True)]
    answers, taught = (
        hashed_answers(bare, schema, sources, each) for each in (job.answers, teaching(job.answers))
    )
    given = PartitionedJob(bare, answers, taught, sample, keeps_index=True)

    firsts = np.cumsum([0, *(rows.height for rows in tables)]).tolist()
    step = firsts[-1] // shuffle.partitions + 1
    pieces = [(at, first) for at, rows in enumerate(tables) for first in range(0, rows.height, step)]

    def send(piece: int) -> Blocks:
        at, first = pieces[piece]
        rows, ids = tables[at].slice(first, step), job.tables[at].ids.slice(first, step)
        numbers = pl.int_range(len(ids), dtype=pl.Int32, eager=True) + (firsts[at] + first)
        return send_rows(bare, schema, shuffle.partitions, at, rows, ids, labels=numbers)

    return given, shuffle.write(send, len(pieces))


def _resolution(job: Job, shuffle: FolderShuffle, outcome: Outcome) -> Resolution:
    """Read the results back. They name each row by its number."""
    size, pairs = sum(len(table.ids) for table in job.tables), []
    entity, record, confidence = (
        np.empty(size, np.int64),
        np.empty(size, np.int32),
        np.empty(size, np.float32),
    )
    for _, found in shuffle.read(outcome.results.of("entities", "decided")):
        rows, *columns = found["entities"].select("id", "entity", "number", "confidence")
        entity[rows], record[rows], confidence[rows] = columns
        if "decided" in found:
            decided = found["decided"].drop("left_source", "right_source")
            pairs.append(decided.rename({"left_id": "left", "right_id": "right"}))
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
    columns = {name for step in range(1, len(plan.passes)) for name in graph_columns(plan.graph_kind(step))}
    for name in columns:
        files[f"{name}.start"].append(np.zeros(1, np.int64))
    for _, found in shuffle.read(outcome.numbered.of("owned"), *outcome.graphs):
        if "owned" not in found:
            continue
        owned = Partition.of(plan, found).frame
        records = records_of(job, owned)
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
        for _, found in shuffle.read(outcome.totals.of(f"values{field}")):
            values.append(found[f"values{field}"]["value"].to_numpy())
            frequencies.append(found[f"values{field}"]["frequency"].to_numpy())
        field_start.append(len(values))
    arrays = {name: file.mapped() for name, file in files.items()}

    def with_graphs(step: int, fitted: Pass) -> Pass:
        names = graph_columns(plan.graph_kind(step))
        graphs = (Graph(*(arrays[f"{name}.{part}"] for part in Graph._fields)) for name in names)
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
