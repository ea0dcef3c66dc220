"""The keys that hard rules compare: those of the user's rules, and those of the rule on national ids."""

from dataclasses import replace

import numpy as np
import polars as pl

from samewise.blocking.pairs import components
from samewise.clustering.policy import RuleKeys, Rules
from samewise.compare.evidence import Corpus
from samewise.compare.levels import DIFFERENT, FAINT
from samewise.compare.records import hash_cells
from samewise.compiled import Bytes, Flags, Hashes, Ints, Longs
from samewise.fields import placeholders
from samewise.fields.clean import clean
from samewise.fields.kinds import Kind
from samewise.fields.schema import Field, Schema
from samewise.tables.strings import column_of

# Their normal forms drop what may be the whole difference: "A+" and "A-", "Acme Ltd" and "Acme Inc".
AS_WRITTEN = (Kind.CATEGORY, Kind.SIZE, Kind.COMPANY, Kind.TITLE, Kind.TEXT, Kind.PEOPLE)
MOST_IDS = 8  # national ids in one entity that others are compared with; any left over count as different


def rule_keys_of(rules: Rules, frame: pl.DataFrame, source: str, schema: Schema) -> RuleKeys:
    """Return the rule keys of raw rows. Given the schema, a row's keys depend on that row alone."""
    if not rules:
        return np.empty((frame.height, 0), np.uint64)
    rule_keys = {}
    for rule, columns in enumerate(rules.columns):
        merging = rule >= len(rules.never)
        values = {str(at): _values(name, frame, source, schema, merging) for at, name in enumerate(columns)}
        rule_keys[str(rule)] = (
            pl.DataFrame(values).select(pl.concat_str(pl.all(), separator="\x1f")).to_series()
        )
    return hash_cells(pl.DataFrame(rule_keys))[2]


def _values(column: str, frame: pl.DataFrame, source: str, schema: Schema, merging: bool) -> pl.Series:
    """Return a column's values as a rule compares them.

    A value that too many unrelated rows share is no ground for `merging`, but it can still conflict.
    """
    fields = [field for field in schema.fields if any(column in own for own in field.columns.values())]
    if fields and all(_has_normal_form(field, column) for field in fields):
        kept = tuple(field if merging else replace(field, suspicious=()) for field in fields)
        parts = clean(frame, source, replace(schema, fields=kept))
        parts.columns = [str(at) for at in range(parts.width)]
        whole = parts.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()
        return placeholders.drop(whole, frozenset([""]))
    paired = [own[0] for field in fields if len(own := field.columns.get(source, ())) == 1]
    name = next((name for name in (column, *paired) if name in frame.columns), None)
    if name is None:
        return pl.Series(dtype=pl.String).extend_constant(None, frame.height)
    written = placeholders.drop_rounded(column_of(frame, name))
    written = written.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    return placeholders.drop(written.str.strip_chars().str.replace(r"^([0-9]+)\.0$", "$1"))


def _has_normal_form(field: Field, column: str) -> bool:
    """Whether the column has a normal form of its own. One part of a field, such as a year, does not."""
    if any(reading.full_name == column for reading in field.readings.values()):
        return True
    full_names = {reading.full_name for reading in field.readings.values()}
    alone = all(set(own) - full_names <= {column} for own in field.columns.values() if column in own)
    return alone and field.kind not in AS_WRITTEN


def clearly_different(level: Bytes) -> Flags:
    """Whether two national ids that agree at this level are too far apart for one to be a typo."""
    return np.asarray((level == DIFFERENT) | (level == FAINT))


def national_id_keys(corpus: Corpus, root: Ints, left: Ints, right: Ints) -> Hashes:
    """Return never-merge keys, by record and national id field, for entities with clearly different ids.

    An id and its misspellings share a key, and records of other entities get 0. `left` and `right` are the
    pairs that an answer or a rule joined, whose ids count as one.
    """
    fields = [at for at, kind in enumerate(corpus.kinds) if kind is Kind.NATIONAL_ID]
    rule_keys = np.zeros((len(root), len(fields)), np.uint64)
    for column, field in enumerate(fields):
        ids = corpus.records.hashes[:, field]
        holders = _in_mixed_entities(np.flatnonzero(ids), ids, root)
        spelling = _commonest_like(corpus, field, holders, root)
        if len(left):
            ends = (np.concatenate(side, dtype=np.int32) for side in ((left, holders), (right, spelling)))
            spelling = components(len(root), *ends)[holders].astype(np.int64)
        rule_keys[holders, column] = spelling + 1
        rivals = _in_mixed_entities(holders, rule_keys[:, column], root)
        rule_keys[np.setdiff1d(holders, rivals), column] = 0
    return rule_keys


def _in_mixed_entities(records: Longs, values: Hashes, root: Ints) -> Longs:
    one, mixed = np.zeros(len(root), np.uint64), np.zeros(len(root), np.bool_)
    entity, own = root[records], values[records]
    one[entity] = own
    mixed[entity[one[entity] != own]] = True
    return records[mixed[entity]]


def _commonest_like(corpus: Corpus, field: int, holders: Longs, root: Ints) -> Longs:
    """Return, for each holder of an id, the record of its entity with the commonest id like its own."""
    ids, found = corpus.records.hashes[:, field], holders.copy()
    waiting = np.lexsort((-corpus.frequencies[holders, field], root[holders]))
    for _ in range(MOST_IDS):
        records = holders[waiting]
        opens = np.diff(root[records], prepend=-1) != 0
        first = records[opens][np.cumsum(opens) - 1]
        other = ids[records] != ids[first]
        evidence = corpus.compare(first[other].astype(np.int32), records[other].astype(np.int32))
        other[other] = clearly_different(evidence.level[:, field])
        found[waiting[~other]], waiting = first[~other], waiting[other]
        if not len(waiting):
            break
    return found
