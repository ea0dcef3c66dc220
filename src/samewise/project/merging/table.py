"""Build the merged table, with one fused row for each entity, and the table of survivors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import polars as pl

from samewise.clustering.fusion import DECIMALS, PARTIAL, WHOLE, Groups, Numbers, elect
from samewise.errors import SamewiseError
from samewise.pipeline.results.run import Run
from samewise.project.merging.columns import Cells, Column, bundles_of
from samewise.project.merging.rules import (
    ALL,
    COMMON,
    COMPLETE,
    LONGEST,
    MAX,
    MIN,
    NEWEST,
    ROW_RULES,
    SOURCE,
    SUM,
    VALUE_RULES,
    Rule,
    columns_by_name,
    magnitudes,
    moments,
    numbers,
    parse_rule,
    trust,
)
from samewise.tables.columns import distinct_names, unknown_name

BETWEEN = " | "  # separates the values or records that one cell lists
ORIGIN = "_from_"  # the prefix of a column that names the record which supplied each value

Fused = tuple[pl.Series, pl.Series]  # a column's values, and the records that supplied them


@dataclass(frozen=True)
class Merged:
    table: pl.DataFrame
    rows: int  # how many rows went into it
    entities_in_parts: int  # entities that are split, because a pair within them waits for review
    rows_held_apart: int  # input rows that are outside their entity's largest part
    notes: tuple[str, ...]  # about columns that stay separate, stay text or had to be renamed
    dtypes: Mapping[str, list[pl.DataType]] = field(repr=False)  # by column: its types in the input


def merge(run: Run, part: Numbers, rules: Mapping[str, str], default: str, origins: bool) -> Merged:
    """Fuse the rows that have the same number in `part`, choosing each column's value by its rule."""
    if not isinstance(rules, Mapping):
        raise SamewiseError('rules must map columns to rules, as in {"name": "longest"}')
    fusion = _Fusion(run, part)
    columns, named = fusion.cells.columns, columns_by_name(fusion.cells.columns)
    if unknown := [name for name in rules if name not in named]:
        raise unknown_name("there is no column", unknown[0], list(named))
    usual = fusion.rule(default, VALUE_RULES)
    own = {named[name]: fusion.rule(text, VALUE_RULES) for name, text in rules.items()}
    found: dict[Column, Fused] = {}
    types: dict[Column, list[pl.DataType]] = {}
    for bundle in bundles_of(fusion.cells.schema, columns):
        # A rule that picks a row for one part of a name or an address holds for the other parts too.
        picking = (own[c] for c in bundle if c in own and own[c].name not in (ALL, SUM))
        shared, by_rule = next(picking, usual), defaultdict(list)
        for column in bundle:
            by_rule[own.get(column, shared)].append(column)
        for rule, parts in by_rule.items():
            found |= fusion.fused(parts, rule, [part for part in parts if part in own] or parts)
            types |= {part: _result_types(part, rule, run) for part in parts}

    ours = fusion.leading_columns()
    names = distinct_names([column.name for column in columns], reserved=ours.columns)
    cells = [found[column][0] for column in columns]
    dtypes = {name: types[column] for name, column in zip(names, columns, strict=True)}
    if origins:
        names += distinct_names([ORIGIN + name for name in names], reserved=[*ours.columns, *names])
        cells += [found[column][1] for column in columns]
    table = ours.hstack([each.alias(name) for each, name in zip(cells, names, strict=True)])
    apart = ours.filter(pl.col("_part") > 1)
    notes = tuple(dict.fromkeys(fusion.cells.notes))
    return Merged(table, len(part), apart["_entity"].n_unique(), int(apart["_rows"].sum()), notes, dtypes)


def survivors(run: Run, part: Numbers, rules: str | Sequence[str]) -> pl.DataFrame:
    """Name, for every row, the row that survives among those with its number in `part`."""
    fusion = _Fusion(run, part)
    listed = [rules] if isinstance(rules, str) else rules
    chosen = run.records[fusion.survivors([fusion.rule(text, ROW_RULES) for text in listed])]
    return run.records.select(
        _source="source", _id="id", _survivor_source=chosen["source"], _survivor_id=chosen["id"]
    )


def _result_types(column: Column, rule: Rule, run: Run) -> list[pl.DataType]:
    """Return the types that a fused column's values had in each source, widened for a sum."""
    held = [(source, names) for source in run.sources if (names := column.headers.get(source.name))]
    if rule.name == ALL or any(len(names) > 1 for _, names in held):
        return [pl.String()]
    types = [source.dtypes.get(names[0], pl.String()) for source, names in held]
    return list(map(_widest, types)) if rule.name == SUM else types


def _widest(dtype: pl.DataType) -> pl.DataType:
    if isinstance(dtype, pl.Decimal):
        return pl.Decimal(scale=dtype.scale)
    return pl.Int64() if dtype.is_integer() else pl.Float64() if dtype.is_float() else dtype


def _grouped(run: Run, part: Numbers) -> pl.DataFrame:
    """Sort the rows into their groups. Entities keep the input's order, and their rows go by content."""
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
    """The vote within each group of several rows. A row that stands alone passes through as it is."""

    def __init__(self, run: Run, part: Numbers) -> None:
        self._run, self._rows, self.cells = run, _grouped(run, part), Cells(run)
        self._leaders = self._rows.filter(pl.col("group").is_first_distinct())
        self._voters = self._rows.filter(pl.col("size") > 1)
        self._is_fused = (self._leaders["size"] > 1).arg_true()
        self._voting = self._voters["row"].to_numpy()
        self._groups = Groups(self._voters["group"].rle_id().to_numpy().astype(np.int64))
        self._text = {column: self.cells.text(column) for column in self.cells.columns}
        self._ballots = {
            c: self.cells.ballot(c, t, self._voting, self._groups) for c, t in self._text.items()
        }
        self._agreement = np.sum([each.support for each in self._ballots.values()], axis=0).round(DECIMALS)
        self._ranked: dict[Rule, list[Numbers]] = {}

    def rule(self, text: str, forms: Sequence[str]) -> Rule:
        # Two systems' time stamps never agree, yet `newest` must read both if they are paired.
        return parse_rule(text, forms, self.cells.paired_columns, self._run)

    def leading_columns(self) -> pl.DataFrame:
        """Return `_entity`, `_part`, `_rows` and `_ids`."""
        ids = self._voters.group_by("group", maintain_order=True).agg(
            pl.col("name").sort_by("row").str.join(BETWEEN)
        )
        group = pl.col("group")
        return self._leaders.select(
            _entity="entity", _part=group - group.min().over("entity") + 1, _rows="size"
        ).with_columns(_ids=self._leaders["name"].clone().scatter(self._is_fused, ids["name"]))

    def survivors(self, rules: Sequence[Rule]) -> Numbers:
        """Return the row that each row is to be folded into."""
        winners = self._groups.best(self._survivor_merits(rules))
        survivor = np.arange(self._rows.height)
        survivor[self._voting] = self._voting[winners][self._groups.of]
        return survivor

    def _survivor_merits(self, rules: Sequence[Rule]) -> list[Numbers]:
        """Return the rules' criteria. Ties go to the most complete row, the most typical, the lowest id."""
        merits = [merit for rule in (*rules, Rule(COMPLETE)) for merit in self._row_merits(rule)]
        id_rank = pl.arg_sort_by(pl.col("id").str.len_chars(), "id", "source").arg_sort().cast(pl.Int64)
        ranks = self._run.records[self._voting].select(id_rank).to_series().to_numpy()
        return [*merits, self._agreement, -ranks]

    def fused(self, parts: Sequence[Column], rule: Rule, ruled: Sequence[Column]) -> dict[Column, Fused]:
        """Fuse columns that belong together. The rule looks at the `ruled` ones, and the rest follow."""
        if rule.name == ALL:
            return {part: self._placed(part, *self._all(part)) for part in parts}
        if rule.name == SUM:
            return {part: self._sum(part) for part in parts}
        ballots = [self._ballots[part] for part in parts]
        chosen = elect(self._groups, ballots, self._preference(rule, ruled), self._agreement)
        found = {}
        for part, voters in zip(parts, chosen, strict=True):
            winners = self._voters[voters]
            found[part] = self._placed(part, self._text[part].gather(winners["row"]), winners["name"])
        return found

    def _preference(self, rule: Rule, ruled: Sequence[Column]) -> list[Numbers]:
        """Return the criteria that count before the vote. None prefers a gap or a placeholder to a value."""
        if rule.name == COMMON:
            return []
        if rule.name in (MIN, MAX):
            sign = 1 if rule.name == MAX else -1
            return [self._gaps_last(sign * magnitudes(c.name, self._by_source(c))) for c in ruled]
        ballots = [self._ballots[column] for column in ruled]
        grades = [np.minimum(ballot.quality, PARTIAL) for ballot in ballots]
        heaviest = max(ballot.weight for ballot in ballots)
        main = np.max([each for each, b in zip(grades, ballots, strict=True) if b.weight == heaviest], axis=0)
        if rule.name == LONGEST:
            lengths = [self._text[c].gather(self._voting).str.strip_chars().str.len_chars() for c in ruled]
            real = [
                length.fill_null(0).to_numpy() * (each == PARTIAL)
                for length, each in zip(lengths, grades, strict=True)
            ]
            return [main, np.sum(real, axis=0)]
        if any(ruled[0].headers.get(each.name) == (each.origin.id,) for each in self._run.sources):
            return [
                main,
                *self._survivor_merits([rule]),
            ]  # the fused row takes the survivor's id, in a tie too
        return [main, *self._row_merits(rule)]

    def _row_merits(self, rule: Rule) -> list[Numbers]:
        if rule not in self._ranked:
            self._ranked[rule] = self._rank_rows(rule)
        return self._ranked[rule]

    def _rank_rows(self, rule: Rule) -> list[Numbers]:
        """Return the criteria by which one of the ROW_RULES ranks the voting rows."""
        if rule.name == SOURCE:
            return [trust(rule, self._run)[self._voting]]
        if rule.name == COMPLETE:
            quality = np.array([ballot.quality for ballot in self._ballots.values()])
            return [(quality >= PARTIAL).sum(axis=0), (quality == WHOLE).sum(axis=0)]
        sign = 1 if rule.name == NEWEST else -1
        dates = [sign * moments(column.name, self._by_source(column)) for column in rule.dated_by]
        return [self._gaps_last(np.fmax.reduce(dates))]

    def _gaps_last(self, merit: Numbers) -> Numbers:
        """Return the voting rows' merits, with NaN below every other."""
        return np.asarray(np.where(np.isnan(merit), -np.inf, merit)[self._voting])

    def _by_source(self, column: Column) -> dict[str, pl.Series]:
        text, sources = self.cells.text(column), enumerate(self._run.sources)
        return {source.name: text.filter(self._run.source_of_row == at) for at, source in sources}

    def _sum(self, column: Column) -> Fused:
        """Add up each group's numbers exactly. Lone rows are included, so that all are written alike."""
        found = numbers(column.name, self._by_source(column))
        terms: list[dict[str, Decimal]] = [{} for _ in range(self._leaders.height)]
        for row, group, name in self._rows.sort("row").select("row", "group", "name").iter_rows():
            if (number := found[row]) is not None:
                terms[group][name] = number
        values = [f"{sum(each.values()):f}" if each else None for each in terms]
        names = [BETWEEN.join(each) or None for each in terms]
        return pl.Series(values, dtype=pl.String), pl.Series(names, dtype=pl.String)

    def _all(self, column: Column) -> Fused:
        """List each of a group's values once, in its best spelling, the commonest first."""
        ballot = self._ballots[column]
        listed = self._groups.leading([np.minimum(ballot.quality, PARTIAL)])
        merits = {"support": ballot.support, "neatness": ballot.neatness}
        rows = self._voters.with_columns(
            text=self._text[column].gather(self._voting), key=ballot.key, **merits
        )
        rows = rows.filter(listed).sort("group", *merits, descending=[False, True, True], maintain_order=True)
        rows = rows.unique(["group", "key"], keep="first", maintain_order=True)
        lists = rows.group_by("group", maintain_order=True).agg(pl.col("text", "name").str.join(BETWEEN))
        return lists["text"].replace("", None), lists["name"]

    def _placed(self, column: Column, values: pl.Series, origins: pl.Series) -> Fused:
        """Put the fused groups' values and origins among those of the rows that stand alone."""
        values = self._text[column].gather(self._leaders["row"]).scatter(self._is_fused, values)
        origins = self._leaders["name"].clone().scatter(self._is_fused, origins)
        return values, origins.set(values.is_null(), None)
