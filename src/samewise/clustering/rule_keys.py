"""Raw rows to the marks that rules compare. Given the schema, a row's marks depend on that row alone."""

from dataclasses import replace

import numpy as np
import polars as pl

from samewise.clustering.rules import RuleKeys, Rules
from samewise.compare.records import hash_cells
from samewise.fields import placeholders
from samewise.fields.clean import clean
from samewise.fields.kinds import Kind
from samewise.fields.schema import Field, Schema
from samewise.tables.strings import column_of

# Their normal forms drop what may be the whole difference: "A+" and "A-", "Acme Ltd" and "Acme Inc".
AS_WRITTEN = (Kind.CATEGORY, Kind.SIZE, Kind.COMPANY, Kind.TITLE, Kind.TEXT, Kind.PEOPLE)


def rule_keys_of(rules: Rules, frame: pl.DataFrame, source: str, schema: Schema) -> RuleKeys:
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
    """A value that too many unrelated rows share is no ground for merging, but it can still conflict."""
    fields = [field for field in schema.fields if any(column in own for own in field.columns.values())]
    if fields and all(_has_normal_form(field, column) for field in fields):
        kept = tuple(field if merging else replace(field, suspicious=()) for field in fields)
        parts = clean(frame, source, Schema(kept))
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
    """One of several columns that make a field, such as the year of a date, has none of its own."""
    if any(reading.full_name == column for reading in field.readings.values()):
        return True
    full_names = {reading.full_name for reading in field.readings.values()}
    alone = all(set(own) - full_names <= {column} for own in field.columns.values() if column in own)
    return alone and field.kind not in AS_WRITTEN
