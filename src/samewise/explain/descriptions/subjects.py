"""The table to describe: a run's rows, or a table that another tool has clustered."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from samewise.errors import SamewiseError
from samewise.explain.descriptions.description import Description, search
from samewise.explain.descriptions.partitions import Partitions, Preferences, as_read
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import shown_columns
from samewise.tables.columns import distinct_names, renamed, unknown_name
from samewise.tables.source import Source, check_not_rounded


@dataclass(frozen=True)
class Subject:
    table: pl.DataFrame
    ids: pl.Series
    excluded_by_default: Collection[str | None]  # columns that are used only if they are named
    entity: pl.Series | None = None
    shared_names: Mapping[str, str] = field(default_factory=dict)  # of columns that were joined into one
    _partitions: dict[str | None, Partitions] = field(default_factory=dict)

    @classmethod
    def of_table(cls, source: Source) -> Self:
        return cls(source.rows, source.ids, {source.origin.id})

    @classmethod
    def of_run(cls, run: Run) -> Self:
        shared = _shared_names(run)
        tables = [
            renamed(source.rows, distinct_names([shared.get(name, name) for name in source.rows.columns]))
            for source in run.sources
        ]
        evidence = {
            shared.get(name, name)
            for source in run.sources
            for name in shown_columns(source, run.schema)
            if name not in run.schema.set_aside.get(source.name, {})
        }
        table, (source, id) = pl.concat(tables, how="diagonal"), run.records
        ids = id if len(run.sources) == 1 else source + ":" + id
        return cls(table, ids, set(table.columns) - evidence, pl.Series(run.entity_ids), shared)

    def describe(
        self,
        preferences: Preferences,
        by: str | None,
        columns: Sequence[str] | None,
        entities: Sequence[object] | None,
    ) -> list[Description]:
        by = None if by is None else self._known(by)
        if columns is None:
            names = [
                name for name in self.table.columns if name != by and name not in self.excluded_by_default
            ]
        else:
            names = list(dict.fromkeys(map(self._known, [columns] if isinstance(columns, str) else columns)))
        if by not in self._partitions:
            self._partitions[by] = Partitions(self.keys(by), self.table, self.ids)
        wanted = [entities] if isinstance(entities, str | int) else entities
        return search(self._partitions[by], names, preferences, wanted)

    def keys(self, by: str | None) -> pl.Series:
        """Return each row's cluster: its value of the column `by`, or else its entity."""
        if by is not None:
            keys = as_read(self.table, self._known(by))
            if keys.null_count() == len(keys):
                raise SamewiseError(f"the column {by!r} is empty, so it puts no rows together")
            check_not_rounded(keys, "cluster")
            return keys
        if self.entity is None:
            raise SamewiseError("say with --by which column holds each row's cluster")
        return self.entity

    def _known(self, name: str) -> str:
        if (name := self.shared_names.get(name, name)) not in self.table.columns:
            raise unknown_name("there is no column", name, self.table.columns)
        return name


def _shared_names(run: Run) -> dict[str, str]:
    """Give one name to the sources' columns for the same field, since neither alone covers an entity."""
    shared: dict[str, str] = {}
    for each in run.schema.fields:
        headers = list(dict.fromkeys(name for names in each.columns.values() for name in names))
        one_each = all(len(set(headers) & set(source.rows.columns)) <= 1 for source in run.sources)
        if len(headers) > 1 and one_each and not shared.keys() & headers:
            shared |= dict.fromkeys(headers, " / ".join(headers))
    return shared
