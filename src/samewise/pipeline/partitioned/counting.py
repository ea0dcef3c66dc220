"""From rows anywhere to numbered records at their homes, each knowing how common its values are."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from samewise.blocking.search import plan_search
from samewise.clustering.constraints import Answer
from samewise.clustering.identical import with_rule_keys
from samewise.clustering.rule_keys import rule_keys_of
from samewise.compare.counts import WORD_SLOTS, Counts, count, spread_of
from samewise.compare.evidence import USUAL
from samewise.compare.records import fingerprints, lay_out
from samewise.compare.tokens import SLOTS
from samewise.compiled import Hashes
from samewise.fields.clean import clean
from samewise.fields.schema import Schema
from samewise.model.probabilities import measure_u_probabilities, pairs_among
from samewise.pipeline.partitioned.plan import (
    Brief,
    Census,
    Plan,
    corpus_of,
    encoded,
    field_columns,
)
from samewise.pipeline.partitioned.shuffle import Inbox, Mail, Shuffle, ShuffleBlock, by_hash, scatter, summed
from samewise.pipeline.scoring import id_keys, thinning_for


def tagged(brief: Brief, schema: Schema, source: int, rows: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """A source's rows to cleaned values, with a `print` of them and a `tag` that also tells the id."""
    job = brief.job
    name = job.tables[source].name
    frame = clean(rows, name, schema)
    frame.columns = field_columns(job)
    frame = frame.with_columns(source=pl.lit(source, pl.Int32), id=ids)
    records, rule_keys = (
        encoded(job, frame),
        rule_keys_of(job.rules, rows, name, schema) if job.rules else None,
    )
    prints = fingerprints(with_rule_keys(records, rule_keys))
    frame = frame.with_columns(print=prints, tag=id_keys(ids, records.source) ^ fingerprints(records))
    return frame if rule_keys is None else frame.with_columns(rule_keys=pl.Series(rule_keys))


def tagged_answers(
    brief: Brief, schema: Schema, sources: Sequence[tuple[pl.DataFrame, pl.Series]], answers: Sequence[Answer]
) -> tuple[Answer, ...]:
    """From answers about these rows and ids, by source. They then hold only for the same ids and values."""
    answered, first = np.unique([answer[:2] for answer in answers]).astype(np.int64), 0
    tags: dict[int, int] = {}
    for at, (rows, ids) in enumerate(sources):
        own = answered[(answered >= first) & (answered < first + rows.height)]
        if len(own):
            found = tagged(brief, schema, at, rows[own - first], ids.gather(own - first))
            tags |= dict(zip(own.tolist(), found["tag"], strict=True))
        first += rows.height
    return tuple(each._replace(left=tags[each.left], right=tags[each.right]) for each in answers)


def sent_home(parts: int, rows: pl.DataFrame) -> Iterator[ShuffleBlock]:
    return scatter(rows, by_hash(rows["print"].to_numpy(), parts), "rows")


def take_census(post: Shuffle, brief: Brief, rows: Mail) -> tuple[Plan, Mail]:
    """The mail holds each home's `own` records, and their `copies`: the rows that they stand for."""
    job = brief.job
    settled = post.deliver(partial(_settle, brief, post.parts), rows.of("rows"))
    sizes = np.zeros((post.parts, len(job.tables)), np.int64)
    home, source, records = post.collect(settled.of("sizes"))["sizes"].to_numpy().T
    sizes[home, source] = records
    census = Census(sizes)
    totals = post.deliver(partial(_total_values, len(job.kinds)), settled.of("values"))
    homes = post.deliver(partial(_number, brief, census), settled.of("records", "rows"), totals.of("holders"))

    slots = summed(post, homes.of("slots"), _add_slots)
    text = np.zeros(WORD_SLOTS + SLOTS, np.int32)
    text[slots["slot"].to_numpy()] = slots["count"].to_numpy()
    spread = post.collect(totals.of("spread"))["spread"].to_numpy().sum(axis=0).reshape(len(job.kinds), -1)
    no_values = np.empty(0, np.uint64), np.empty(0, np.int32), np.zeros(len(job.kinds) + 1, np.int64)
    counts = Counts(*no_values, spread, text[:WORD_SLOTS], text[WORD_SLOTS:], census.records)
    head = corpus_of(job, counts, post.collect(homes.of("head"))["head"].sort("number"))
    chance = measure_u_probabilities(head, job.link)._replace(pairs=pairs_among(sizes.sum(axis=0), job.link))
    post.discard(rows, settled, totals)
    return Plan(
        brief, census, counts, head.frequencies[:USUAL], plan_search(head, job.pair_budget), chance
    ), homes


def _settle(brief: Brief, parts: int, home: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    rows = inbox["rows"]
    records = rows.drop("id", "tag").unique("print").sort("print")
    yield ShuffleBlock(home, "rows", rows.select("print", "id", "tag"))
    yield ShuffleBlock(home, "records", records)
    yield ShuffleBlock(
        home, "sizes", records.group_by("source").len().select(pl.lit(home), pl.all()).cast(pl.Int64)
    )
    hashes = encoded(brief.job, records).hashes
    values = pl.concat(
        _counted(column[column != 0]).with_columns(field=field, home=home)
        for field, column in enumerate(hashes.T)
    )
    yield from scatter(values, by_hash(values["value"].to_numpy(), parts), "values")


def _counted(hashes: Hashes) -> pl.DataFrame:
    values, frequencies = np.unique(hashes, return_counts=True)
    return pl.DataFrame({"value": values, "holders": frequencies})


def _total_values(fields: int, part: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    values = inbox["values"].with_columns(pl.col("holders").sum().over("field", "value"))
    yield from scatter(values.drop("home"), values["home"].to_numpy(), "holders")
    distinct = values.unique(["field", "value"])
    spread = [spread_of(distinct.filter(field=field)["holders"].to_numpy()) for field in range(fields)]
    yield ShuffleBlock(part, "spread", pl.DataFrame(np.concatenate(spread)[None]))


def _number(brief: Brief, census: Census, home: int, inbox: Inbox) -> Iterator[ShuffleBlock]:
    job, own = brief.job, inbox["records"]
    records, layout = encoded(job, own), lay_out(list(job.kinds.values()))
    frequencies = np.zeros(records.hashes.shape, np.int32)
    for (field,), values in inbox["holders"].sort("value").group_by("field") if "holders" in inbox else ():
        held = np.flatnonzero(records.hashes[:, field])
        places = values["value"].to_numpy().searchsorted(records.hashes[held, field])
        frequencies[held, field] = values["holders"].to_numpy()[places]
    before = census.sizes[:home].sum(axis=0)[records.source]
    own = own.with_columns(
        number=pl.int_range(pl.len(), dtype=pl.Int32) + census.first(home),
        rank=pl.int_range(pl.len()).over("source") + pl.Series(before),
        frequencies=pl.Series(frequencies),
    )
    copies = inbox["rows"].join(own.select("print", "number"), on="print").drop("print")
    answered = pl.Series([tag for answer in brief.answers for tag in answer[:2]], dtype=pl.UInt64)
    tags = copies.filter(pl.col("tag").is_in(answered.implode())).drop("id")
    own = own.drop("print").with_columns(answered=pl.col("number").is_in(tags["number"].implode()))
    yield ShuffleBlock(home, "own", own)
    yield ShuffleBlock(home, "tags", tags)
    yield ShuffleBlock(home, "head", own.filter(pl.col("rank") < brief.sample))
    yield ShuffleBlock(home, "copies", copies)
    counts = count(records, layout, thinning_for(census.records, layout))
    text = np.concatenate((counts.words, counts.runs))
    yield ShuffleBlock(home, "slots", pl.DataFrame({"slot": np.flatnonzero(text), "count": text[text != 0]}))


def _add_slots(slots: pl.DataFrame) -> pl.DataFrame:
    return slots.group_by("slot").sum()
