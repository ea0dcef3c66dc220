"""The merged table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from samewise.clustering.fusion import DECIMALS, PARTIAL, Groups, Numbers, elect
from samewise.errors import SamewiseError
from samewise.pipeline.results.run import Run
from samewise.project.merging.columns import Cells, Column, bundles_of, columns_of
from samewise.project.merging.rules import ALL, COMMON, LONGEST, Rule, column_named, moments, rule_of, trust
from samewise.tables.columns import distinct_names

BETWEEN = " | "  # in a cell that lists several values or records
ORIGIN = "_from_"  # before a column's name: the record that supplied its value


@dataclass(frozen=True)
class Merged:
    table: pl.DataFrame
    rows: int  # that went into it
    entities_in_parts: int  # which pairs that wait for review would join
    rows_held_apart: int  # of those that went in: outside their entity's largest part
    notes: tuple[str, ...] = ()  # of the columns that a database had to call something else


def merge(run: Run, part: Numbers, rules: Mapping[str, str], default: str, origins: bool) -> Merged:
    """`part` is by row: equal for the rows of an entity that are to be fused."""
    if not isinstance(rules, Mapping):
        raise SamewiseError('rules must map columns to rules, as in {"name": "longest"}')
    columns = columns_of(run.schema, {source.name: source.rows.columns for source in run.sources})
    usual = rule_of(default, columns, run)
    own = {column_named(name, columns): rule_of(text, columns, run) for name, text in rules.items()}
    fusion = _Fusion(run, columns, _grouped(run, part))
    found: dict[Column, tuple[pl.Series, pl.Series]] = {}
    for bundle in bundles_of(run.schema, columns):
        # A rule for one part of a name or an address holds for the rest, so that they stay together.
        shared = next((own[c] for c in bundle if c in own and own[c].name != ALL), usual)
        by_rule = defaultdict(list)
        for column in bundle:
            by_rule[own.get(column, shared)].append(column)
        for rule, parts in by_rule.items():
            found |= fusion.fused(parts, rule, [part for part in parts if part in own] or parts)

    ours = fusion.heads()
    names = distinct_names([column.name for column in columns], reserved=ours.columns)
    cells = [found[column][0] for column in columns]
    if origins:
        names += distinct_names([ORIGIN + name for name in names], reserved=[*ours.columns, *names])
        cells += [found[column][1] for column in columns]
    table = ours.hstack([each.alias(name) for each, name in zip(cells, names, strict=True)])
    apart = ours.filter(pl.col("_part") > 1)
    return Merged(table, len(run.source_of_row), apart["_entity"].n_unique(), int(apart["_rows"].sum()))


def _grouped(run: Run, part: Numbers) -> pl.DataFrame:
    """The rows, grouped. Entities come in the input's order; within one, the order rests on content."""
    rows = run.records.with_columns(entity=run.entity_ids, part=part, record=run.resolution.record)
    rows = rows.with_row_index("row").with_columns(
        first=pl.col("row").min().over("entity"),
        size=pl.len().over("part"),
        least=pl.col("record").min().over("part"),
    )
    rows = rows.sort("first", -pl.col("size").cast(pl.Int64), "least", "part", "record", "id")
    name = pl.concat_str("source", "id", separator=":") if len(run.sources) > 1 else pl.col("id")
    return rows.select("row", "entity", "size", group=pl.col("part").rle_id(), name=name)


class _Fusion:
    """Only rows that share a merged row vote. The rest pass through as they are."""

    def __init__(self, run: Run, columns: Sequence[Column], rows: pl.DataFrame) -> None:
        self._run, self._rows = run, rows
        self._leaders = rows.filter(pl.col("group").is_first_distinct())
        self._voters = rows.filter(pl.col("size") > 1)
        self._is_fused = (self._leaders["size"] > 1).arg_true()
        self._voting = self._voters["row"].to_numpy()
        self._groups = Groups(self._voters["group"].rle_id().to_numpy().astype(np.int64))
        cells = Cells(run)
        self._text = {column: cells.text(column) for column in columns}
        self._ballots = {c: cells.ballot(c, self._text[c], self._voting, self._groups) for c in columns}
        self._agreement = np.sum([each.support for each in self._ballots.values()], axis=0).round(DECIMALS)
        self._moments = cache(self._read_moments)

    def heads(self) -> pl.DataFrame:
        ids = self._voters.group_by("group", maintain_order=True).agg(
            pl.col("name").sort_by("row").str.join(BETWEEN)
        )
        group = pl.col("group")
        return self._leaders.select(
            _entity="entity", _part=group - group.min().over("entity") + 1, _rows="size"
        ).with_columns(_ids=self._leaders["name"].clone().scatter(self._is_fused, ids["name"]))

    def fused(
        self, parts: Sequence[Column], rule: Rule, ruled: Sequence[Column]
    ) -> dict[Column, tuple[pl.Series, pl.Series]]:
        """For each part, its values and the records that supplied them."""
        if rule.name == ALL:
            return {part: self._placed(part, *self._all(part)) for part in parts}
        ballots = [self._ballots[part] for part in parts]
        chosen = elect(self._groups, ballots, self._preference(rule, ruled), self._agreement)
        found = {}
        for part, voters in zip(parts, chosen, strict=True):
            winners = self._voters[voters]
            found[part] = self._placed(part, self._text[part].gather(winners["row"]), winners["name"])
        return found

    def _preference(self, rule: Rule, ruled: Sequence[Column]) -> list[Numbers]:
        """What comes before the vote. No rule prefers a gap or a placeholder to a value."""
        if rule.name == COMMON:
            return []
        ballots = [self._ballots[column] for column in ruled]
        says = [np.minimum(ballot.worth, PARTIAL) for ballot in ballots]
        heaviest = max(ballot.weight for ballot in ballots)
        main = np.max([each for each, b in zip(says, ballots, strict=True) if b.weight == heaviest], axis=0)
        if rule.name == LONGEST:
            lengths = [self._text[c].gather(self._voting).str.strip_chars().str.len_chars() for c in ruled]
            real = [
                length.fill_null(0).to_numpy() * (each == PARTIAL)
                for length, each in zip(lengths, says, strict=True)
            ]
            return [main, np.sum(real, axis=0)]
        merit = self._moments(rule.dated_by) if rule.dated_by else trust(rule, self._run)
        return [main, merit[self._voting]]

    def _read_moments(self, column: Column) -> Numbers:
        text, sources = self._text[column], enumerate(self._run.sources)
        return moments(column.name, {s.name: text.filter(self._run.source_of_row == at) for at, s in sources})

    def _all(self, column: Column) -> tuple[pl.Series, pl.Series]:
        """Each value once, in its best spelling, the commonest first."""
        ballot = self._ballots[column]
        listed = self._groups.leading([np.minimum(ballot.worth, PARTIAL)])
        merits = {"support": ballot.support, "neatness": ballot.neatness}
        rows = self._voters.with_columns(
            text=self._text[column].gather(self._voting), key=ballot.key, **merits
        )
        rows = rows.filter(listed).sort("group", *merits, descending=[False, True, True], maintain_order=True)
        rows = rows.unique(["group", "key"], keep="first", maintain_order=True)
        lists = rows.group_by("group", maintain_order=True).agg(pl.col("text", "name").str.join(BETWEEN))
        return lists["text"].replace("", None), lists["name"]

    def _placed(self, column: Column, values: pl.Series, origins: pl.Series) -> tuple[pl.Series, pl.Series]:
        values = self._text[column].gather(self._leaders["row"]).scatter(self._is_fused, values)
        origins = self._leaders["name"].clone().scatter(self._is_fused, origins)
        return values, origins.set(values.is_null(), None)
