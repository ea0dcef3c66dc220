"""The first stages: identical rows become numbered records, each with the frequencies of its values."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from samewise.blocking.search import Search, plan_search
from samewise.clustering.constraints import Answer
from samewise.clustering.identical import with_rule_keys
from samewise.clustering.rule_keys import rule_keys_of
from samewise.compare.counts import WORD_SLOTS, Counts, count, frequencies_of, spread_of
from samewise.compare.evidence import USUAL, Corpus
from samewise.compare.records import Records, encode, fingerprints, lay_out
from samewise.compare.tokens import SLOTS
from samewise.compiled import Hashes, Longs
from samewise.fields.clean import clean
from samewise.fields.schema import Schema
from samewise.model.probabilities import measure_u_probabilities, pairs_among
from samewise.pipeline.job import Job
from samewise.pipeline.partitioned.blocking import check_size, send_entries
from samewise.pipeline.partitioned.plan import (
    HashedAnswer,
    PartitionedJob,
    Partitioning,
    Plan,
    as_columns,
    as_lists,
    corpus_of,
    records_as_frame,
    records_of,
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

NO_FREQUENCIES = pl.DataFrame(schema={"value": pl.UInt64, "frequency": pl.Int32, "field": pl.Int16})


def send_rows(
    job: Job,
    schema: Schema,
    partitions: int,
    source: int,
    rows: pl.DataFrame,
    ids: pl.Series,
    labels: pl.Series | None = None,
) -> Blocks:
    """Clean some of a source's rows, and send each to the partition that will own its record.

    The results name the rows by their `labels`, or else by their ids.
    """
    records, rule_keys = _encoded(job, schema, source, rows)
    prints = fingerprints(with_rule_keys(records, rule_keys))
    frame = records_as_frame(records).with_columns(
        *as_columns({} if rule_keys is None else {"rule_keys": rule_keys}),
        id=ids if labels is None else labels,
        key=id_keys(ids, records.source),
        fingerprint=prints,
    )
    return scatter(frame, by_hash(prints, partitions), "rows")


def hashed_answers(
    job: Job, schema: Schema, sources: Sequence[tuple[pl.DataFrame, pl.Series]], answers: Sequence[Answer]
) -> tuple[HashedAnswer, ...]:
    """Restate answers about these sources' rows and ids, to hold for any rows with such ids and values."""
    answered, first = np.unique([answer[:2] for answer in answers]).astype(np.int64), 0
    hashes: dict[int, int] = {}
    for at, (rows, ids) in enumerate(sources):
        own = answered[(answered >= first) & (answered < first + rows.height)]
        if len(own):
            records, _ = _encoded(job, schema, at, rows[own - first])
            found = id_keys(ids.gather(own - first), records.source) ^ fingerprints(records)
            hashes |= dict(zip(own.tolist(), found.tolist(), strict=True))
        first += rows.height
    return tuple((hashes[left], hashes[right], same) for left, right, same in answers)


def row_hashes(frame: pl.DataFrame, records: Records) -> pl.DataFrame:
    """Return, for each row of these records, the record's `number` and the `row_hash` that answers name."""
    rows = frame.select("number", "key", values=pl.Series(fingerprints(records))).explode("key")
    return rows.select("number", row_hash=pl.col("key") ^ pl.col("values"))


def _encoded(job: Job, schema: Schema, source: int, rows: pl.DataFrame) -> tuple[Records, Hashes | None]:
    """Return the rows as records, and their rule keys."""
    name, layout = job.tables[source].name, lay_out(list(job.kinds.values()))
    records = encode(clean(rows, name, schema), layout, np.full(rows.height, source, np.int32))
    return records, rule_keys_of(job.rules, rows, name, schema) if job.rules else None


def count_values(
    shuffle: Shuffle, given: PartitionedJob, rows: StageOutput
) -> tuple[Plan, StageOutput, StageOutput]:
    """Count the values and number the records. Also return the outputs of `_total_values` and `_number`."""
    job, kinds = given.job, list(given.job.kinds.values())
    distinct = shuffle.run(partial(_drop_copies, job, shuffle.partitions), rows.of("rows"))
    shuffle.discard(rows)
    totals = shuffle.run(partial(_total_values, given), distinct.of("values"))
    found = shuffle.collect(distinct.of("sizes"), totals.of("spread"))
    sizes = np.zeros((shuffle.partitions, len(job.tables)), np.int64)
    partition, source, records = found["sizes"].to_numpy().T
    sizes[partition, source] = records
    partitioning = Partitioning(sizes)
    check_size(partitioning)

    # The search is planned before the words are counted, so that `_number` can begin it.
    text, spread = np.zeros(WORD_SLOTS + SLOTS, np.int32), found["spread"].to_numpy().sum(axis=0)
    counts = _counts([(np.empty(0, np.uint64), np.empty(0, np.int64))] * len(kinds))
    counts = counts._replace(spread=spread.reshape(len(kinds), -1), records=partitioning.records)
    nothing = records_of(job, pl.DataFrame(schema={"source": pl.Int32}))
    search = plan_search(Corpus(kinds, nothing, counts), job.pair_budget)
    number = partial(_number, given, partitioning, counts, search)
    numbered = shuffle.run(number, distinct.of("records"), totals.of("frequencies"))

    found = shuffle.collect(reduced(shuffle, numbered.of("slots"), _add_slots), numbered.of("head"))
    shuffle.discard(distinct, totals.of("frequencies"))
    np.add.at(text, found["slots"]["slot"].to_numpy(), found["slots"]["count"].to_numpy())
    counts = counts._replace(words=text[:WORD_SLOTS], trigrams=text[WORD_SLOTS:])
    head = corpus_of(job, counts, found["head"].sort("number"))
    u_probabilities = measure_u_probabilities(head, job.link)
    u_probabilities = u_probabilities._replace(pairs=pairs_among(sizes.sum(axis=0), job.link))
    plan = Plan(given, partitioning, counts, head.frequencies[:USUAL].copy(), search, u_probabilities)
    return plan, totals, numbered


def _counts(fields: Sequence[tuple[Hashes, Longs]]) -> Counts:
    """Return counts that hold nothing but each field's sorted values and their frequencies."""
    values, frequencies = map(np.concatenate, zip(*fields, strict=True))
    start, nothing = np.cumsum([0, *(len(each) for each, _ in fields)]), np.zeros(1, np.int32)
    return Counts(
        values, frequencies.astype(np.int32), start, np.empty((0, 3), np.int64), nothing, nothing, 0
    )


def _drop_copies(job: Job, partitions: int, at: int, received: Received) -> Blocks:
    """Keep one record for each set of identical rows, and send its values to be counted."""
    rows = received["rows"]
    order = rows.select(pl.arg_sort_by("fingerprint", "key")).to_series().to_numpy()
    prints = rows["fingerprint"].to_numpy()[order]
    start = np.flatnonzero(np.concatenate(([True], prints[1:] != prints[:-1], [True])))
    records = rows.drop("fingerprint", "id", "key")[order[start[:-1]]].with_columns(
        as_lists(start, rows[name].gather(order)).alias(name) for name in ("id", "key")
    )
    yield ShuffleBlock(at, "records", records)
    sizes = records.group_by("source").len().select(pl.lit(at), pl.all())
    yield ShuffleBlock(at, "sizes", sizes.cast(pl.Int64))
    values = pl.concat(
        _counted(column[column != 0]).with_columns(field=pl.lit(field, pl.Int16), partition=at)
        for field, column in enumerate(records_of(job, records).hashes.T)
    )
    yield from scatter(values, by_hash(values["value"].to_numpy(), partitions), "values")


def _counted(hashes: Hashes) -> pl.DataFrame:
    values, frequencies = np.unique(hashes, return_counts=True)
    return pl.DataFrame({"value": values, "frequency": frequencies.astype(np.int32)})


def _total_values(given: PartitionedJob, at: int, received: Received) -> Blocks:
    """Add up each value's counts, and tell the total to the partitions that hold the value."""
    spread, totalled = [], []
    for field in range(len(given.job.kinds)):
        held = received["values"].filter(field=field).sort("value")
        values, first, holders = np.unique(held["value"].to_numpy(), return_index=True, return_counts=True)
        totals = np.add.reduceat(held["frequency"].to_numpy(), first, dtype=np.int32)
        spread.append(spread_of(totals.astype(np.int64)))
        totalled.append(held.with_columns(frequency=totals.repeat(holders)))
        if given.keeps_index:
            yield ShuffleBlock(at, f"values{field}", pl.DataFrame({"value": values, "frequency": totals}))
    frequencies = pl.concat(totalled)
    yield from scatter(frequencies.drop("partition"), frequencies["partition"].to_numpy(), "frequencies")
    yield ShuffleBlock(at, "spread", pl.DataFrame(np.concatenate(spread)[None]))


def _number(
    given: PartitionedJob,
    partitioning: Partitioning,
    counts: Counts,
    search: Search,
    at: int,
    received: Received,
) -> Blocks:
    """Yield the `owned` records, their `entries` for each key, and the rows that were `answered`.

    The `head` is the first records of each source, a random sample. `slots` are the counts of words and runs.
    """
    job, owned, kinds = given.job, received["records"], list(given.job.kinds.values())
    records, told = records_of(job, owned), received.get("frequencies", NO_FREQUENCIES)
    fields = (told.filter(field=field).sort("value") for field in range(len(kinds)))
    own_counts = _counts([(each["value"].to_numpy(), each["frequency"].to_numpy()) for each in fields])
    corpus = Corpus(kinds, records, counts).of(records, frequencies_of(records, own_counts))
    before = partitioning.sizes[:at].sum(axis=0)[records.source]
    owned = owned.with_columns(
        number=pl.int_range(pl.len(), dtype=pl.Int32) + partitioning.first(at),
        rank=(pl.int_range(pl.len()).over("source") + pl.Series(before)).cast(pl.Int32),
        frequencies=pl.Series(corpus.frequencies),
    )
    hashes = pl.Series([row for answer in given.answers for row in answer[:2]], dtype=pl.UInt64)
    answered = row_hashes(owned, records).filter(pl.col("row_hash").is_in(hashes.implode()))
    owned = owned.with_columns(answered=pl.col("number").is_in(answered["number"].implode()))
    yield ShuffleBlock(at, "owned", owned)
    yield ShuffleBlock(at, "answered", answered)
    yield ShuffleBlock(at, "head", owned.filter(pl.col("rank") < given.sample).drop("id", "key"))
    counted = count(records, corpus.layout, thinning_for(partitioning.records, corpus.layout))
    text = np.concatenate((counted.words, counted.trigrams))
    slots = np.flatnonzero(text).astype(np.int32)
    yield ShuffleBlock(at, "slots", pl.DataFrame({"slot": slots, "count": text[slots]}))
    for frame in _ties(given, owned, records, answered):
        yield from scatter(frame, by_hash(frame["tie"].to_numpy(), partitioning.joint_tasks), "ties")
    yield from send_entries(corpus, owned["number"], search.keys, partitioning.partitions)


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
