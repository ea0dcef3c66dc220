"""The first stages: identical rows become numbered records, each with the frequencies of its values."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from samewise.blocking.search import plan_search
from samewise.clustering.constraints import Answer
from samewise.clustering.identical import with_rule_keys
from samewise.clustering.rule_keys import rule_keys_of
from samewise.compare.counts import WORD_SLOTS, Counts, count, spread_of
from samewise.compare.evidence import USUAL
from samewise.compare.records import Records, fingerprints, lay_out
from samewise.compare.tokens import SLOTS
from samewise.compiled import Hashes
from samewise.fields.clean import clean
from samewise.fields.schema import Schema
from samewise.model.probabilities import measure_u_probabilities, pairs_among
from samewise.pipeline.job import Job
from samewise.pipeline.partitioned.plan import (
    HashedAnswer,
    PartitionedJob,
    Partitioning,
    Plan,
    corpus_of,
    encoded,
    field_columns,
)
from samewise.pipeline.partitioned.shuffle import (
    Blocks,
    Received,
    Shuffle,
    ShuffleBlock,
    StageOutput,
    by_hash,
    reduced,
    scatter,
)
from samewise.pipeline.scoring import id_keys, thinning_for


def send_rows(
    job: Job, schema: Schema, partitions: int, source: int, rows: pl.DataFrame, ids: pl.Series
) -> Blocks:
    """Clean some of a source's rows, and send each to the partition that will own its record."""
    frame = _cleaned(job, schema, source, rows, ids)
    return scatter(frame, by_hash(frame["fingerprint"].to_numpy(), partitions), "rows")


def hashed_answers(
    job: Job, schema: Schema, sources: Sequence[tuple[pl.DataFrame, pl.Series]], answers: Sequence[Answer]
) -> tuple[HashedAnswer, ...]:
    """Restate answers about these sources' rows and ids, to hold for any rows with such ids and values."""
    answered, first = np.unique([answer[:2] for answer in answers]).astype(np.int64), 0
    hashes: dict[int, int] = {}
    for at, (rows, ids) in enumerate(sources):
        own = answered[(answered >= first) & (answered < first + rows.height)]
        if len(own):
            found = _cleaned(job, schema, at, rows[own - first], ids.gather(own - first))
            hashes |= dict(zip(own.tolist(), found["row_hash"], strict=True))
        first += rows.height
    return tuple((hashes[left], hashes[right], same) for left, right, same in answers)


def _cleaned(job: Job, schema: Schema, source: int, rows: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """Return cleaned values, with a `fingerprint` of them and a `row_hash` that covers the id as well."""
    name = job.tables[source].name
    frame = clean(rows, name, schema)
    frame.columns = field_columns(job)
    frame = frame.with_columns(source=pl.lit(source, pl.Int32), id=ids)
    records = encoded(job, frame)
    rule_keys = rule_keys_of(job.rules, rows, name, schema) if job.rules else None
    frame = frame.with_columns(
        fingerprint=fingerprints(with_rule_keys(records, rule_keys)),
        row_hash=id_keys(ids, records.source) ^ fingerprints(records),
    )
    return frame if rule_keys is None else frame.with_columns(rule_keys=pl.Series(rule_keys))


def count_values(shuffle: Shuffle, given: PartitionedJob, rows: StageOutput) -> tuple[Plan, StageOutput]:
    """Number the records and count their values, in three stages. See `_number` for what the output holds."""
    job = given.job
    distinct = shuffle.run(partial(_drop_copies, job, shuffle.partitions), rows.of("rows"))
    shuffle.discard(rows)
    sizes = np.zeros((shuffle.partitions, len(job.tables)), np.int64)
    partition, source, records = shuffle.collect(distinct.of("sizes"))["sizes"].to_numpy().T
    sizes[partition, source] = records
    partitioning = Partitioning(sizes)
    totals = shuffle.run(partial(_total_values, given), distinct.of("values"))
    inputs = distinct.of("records", "rows"), totals.of("frequencies", "value counts")
    numbered = shuffle.run(partial(_number, given, partitioning), *inputs)

    slots = reduced(shuffle, numbered.of("slots"), _add_slots)
    found = shuffle.collect(slots, totals.of("spread"), numbered.of("head"))
    shuffle.discard(distinct, totals)
    text = np.zeros(WORD_SLOTS + SLOTS, np.int32)
    np.add.at(text, found["slots"]["slot"].to_numpy(), found["slots"]["count"].to_numpy())
    spread = found["spread"].to_numpy().sum(axis=0).reshape(len(job.kinds), -1)
    no_values = np.empty(0, np.uint64), np.empty(0, np.int32), np.zeros(len(job.kinds) + 1, np.int64)
    counts = Counts(*no_values, spread, text[:WORD_SLOTS], text[WORD_SLOTS:], partitioning.records)
    head = corpus_of(job, counts, found["head"].sort("number"))
    u_probabilities = measure_u_probabilities(head, job.link)
    u_probabilities = u_probabilities._replace(pairs=pairs_among(sizes.sum(axis=0), job.link))
    search = plan_search(head, job.pair_budget)
    return Plan(given, partitioning, counts, head.frequencies[:USUAL], search, u_probabilities), numbered


def _drop_copies(job: Job, partitions: int, at: int, received: Received) -> Blocks:
    """Keep one record for each set of identical rows, and send its values to be counted."""
    rows = received["rows"]
    records = rows.drop("id", "row_hash").unique("fingerprint").sort("fingerprint")
    yield ShuffleBlock(at, "rows", rows.select("fingerprint", "id", "row_hash"))
    yield ShuffleBlock(at, "records", records)
    sizes = records.group_by("source").len().select(pl.lit(at), pl.all())
    yield ShuffleBlock(at, "sizes", sizes.cast(pl.Int64))
    values = pl.concat(
        _counted(column[column != 0]).with_columns(field=field, partition=at)
        for field, column in enumerate(encoded(job, records).hashes.T)
    )
    yield from scatter(values, by_hash(values["value"].to_numpy(), partitions), "values")


def _counted(hashes: Hashes) -> pl.DataFrame:
    values, frequencies = np.unique(hashes, return_counts=True)
    return pl.DataFrame({"value": values, "frequency": frequencies})


def _total_values(given: PartitionedJob, at: int, received: Received) -> Blocks:
    """Add up each value's counts, and tell the total to the partitions that hold the value."""
    values = received["values"].with_columns(pl.col("frequency").sum().over("field", "value"))
    yield from scatter(values.drop("partition"), values["partition"].to_numpy(), "frequencies")
    distinct = values.drop("partition").unique(["field", "value"])
    fields = range(len(given.job.kinds))
    spread = [spread_of(distinct.filter(field=field)["frequency"].to_numpy()) for field in fields]
    yield ShuffleBlock(at, "spread", pl.DataFrame(np.concatenate(spread)[None]))
    if given.keeps_index:
        yield ShuffleBlock(at, "value counts", distinct)


def _number(given: PartitionedJob, partitioning: Partitioning, at: int, received: Received) -> Blocks:
    """Yield the `owned` records, the `copies` (rows) that they stand for, and those that were `answered`.

    The `head` is the first records of each source, a random sample. `slots` are the counts of words and runs.
    """
    if "value counts" in received:  # they are passed on, so that the previous stage's output can be discarded
        for (field,), values in received["value counts"].sort("value").group_by("field"):
            yield ShuffleBlock(at, f"values{field}", values.drop("field"))
    if "records" not in received:
        return
    job, owned = given.job, received["records"]
    records, layout = encoded(job, owned), lay_out(list(job.kinds.values()))
    frequencies = np.zeros(records.hashes.shape, np.int32)
    for (field,), values in (
        received["frequencies"].sort("value").group_by("field") if "frequencies" in received else ()
    ):
        held = np.flatnonzero(records.hashes[:, field])
        places = values["value"].to_numpy().searchsorted(records.hashes[held, field])
        frequencies[held, field] = values["frequency"].to_numpy()[places]
    before = partitioning.sizes[:at].sum(axis=0)[records.source]
    owned = owned.with_columns(
        number=pl.int_range(pl.len(), dtype=pl.Int32) + partitioning.first(at),
        rank=pl.int_range(pl.len()).over("source") + pl.Series(before),
        frequencies=pl.Series(frequencies),
    )
    copies = (
        received["rows"].join(owned.select("fingerprint", "number"), on="fingerprint").drop("fingerprint")
    )
    hashes = pl.Series([row for answer in given.answers for row in answer[:2]], dtype=pl.UInt64)
    answered = copies.filter(pl.col("row_hash").is_in(hashes.implode())).drop("id")
    owned = owned.drop("fingerprint").with_columns(
        answered=pl.col("number").is_in(answered["number"].implode())
    )
    yield ShuffleBlock(at, "owned", owned)
    yield ShuffleBlock(at, "copies", copies)
    yield ShuffleBlock(at, "answered", answered)
    yield ShuffleBlock(at, "head", owned.filter(pl.col("rank") < given.sample))
    counts = count(records, layout, thinning_for(partitioning.records, layout))
    text = np.concatenate((counts.words, counts.trigrams))
    yield ShuffleBlock(at, "slots", pl.DataFrame({"slot": np.flatnonzero(text), "count": text[text != 0]}))
    for frame in _ties(given, owned, records, answered):
        yield from scatter(frame, by_hash(frame["tie"].to_numpy(), partitioning.joint_tasks), "ties")


def _ties(
    given: PartitionedJob, owned: pl.DataFrame, records: Records, answered: pl.DataFrame
) -> list[pl.DataFrame]:
    """Return hashes that tie together the records that must be clustered together, whatever they score.

    They are records with identical values, those that an always-merge rule joins, and answered pairs.
    """
    job, keys = given.job, []
    if len(job.tables) > 1 or job.rules:
        keys.append(fingerprints(records._replace(source=np.zeros_like(records.source))))
    if job.rules.always:
        keys += list(job.rules.split(owned["rule_keys"].to_numpy())[1].T)
    ties = [pl.DataFrame({"tie": key, "number": owned["number"]}).filter(key != 0) for key in keys]
    sure = [(left, row) for left, right, same in given.answers if same is not None for row in (left, right)]
    rows = pl.DataFrame(sure, {"tie": pl.UInt64, "row_hash": pl.UInt64}, orient="row")
    return [*ties, rows.join(answered, on="row_hash").select("tie", "number")]


def _add_slots(slots: pl.DataFrame) -> pl.DataFrame:
    return slots.group_by("slot").sum()
