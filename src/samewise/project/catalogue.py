"""A run's entities and records, to search and to show."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from samewise.errors import SamewiseError
from samewise.fields.kinds import Kind
from samewise.fields.letters import words
from samewise.pipeline.queries import NAME
from samewise.pipeline.results.frames import DECIMALS, Directory
from samewise.pipeline.results.references import rows_of
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import (
    Naming,
    SourceOutline,
    Values,
    counterparts,
    heading,
    joined,
    outline,
    shown_columns,
)

Order = Literal["doubtful", "largest"]
SCORE_STEPS = 50
MOST_WORDS = 12  # of a search; each costs a pass over the rows that are left


@dataclass(frozen=True)
class Record:
    source: str
    id: str
    entity: int
    confidence: float
    values: Values
    cells: list[str]  # under the catalogue's headings
    label: str  # its id, with its source if the project has several

    @property
    def reference(self) -> str:
        return f"{self.source}:{self.id}"


@dataclass(frozen=True)
class Entity:
    id: int
    name: str
    description: str
    size: int
    confidence: float  # of its least sure record
    records: list[Record]  # as many as were asked for, the surest first


class Catalogue:
    """The entities of one run. It never changes, so threads may share it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._directory = Directory(run)
        self.naming = Naming(run)
        self._layout = _layout(run)
        self.columns = list(dict.fromkeys(name for source in run.sources for name in source.rows.columns))
        self.headings = list(map(heading, self._layout))

    def find(self, text: str = "", order: Order = "largest") -> pl.Series:
        """Return the entities with a record that has every word. With no words, those of several rows."""
        ranked = self._doubtful_first if order == "doubtful" else self._largest_first
        if not text.strip():
            return ranked.filter(pl.col("size") > 1)["entity"]
        wanted = words(pl.Series("value", [text]))[0].split()[:MOST_WORDS]
        rows = self._texts if wanted else self._texts.clear()
        for word in sorted(wanted, key=len, reverse=True):
            # Other scripts may have no spaces, so there a word can start anywhere.
            rows = rows.filter(pl.col("text").str.contains(" " * word.isascii() + word, literal=True))
        whole = rows.filter(pl.col("text").str.contains(f" {word} ", literal=True) for word in wanted or [""])
        numbered = ranked.filter(pl.col("entity") == pl.lit(text.strip(" #")).cast(pl.Int64, strict=False))
        found = [ranked.join(each, on="entity", how="semi", maintain_order="left") for each in (whole, rows)]
        return pl.concat([numbered, *found])["entity"].unique(maintain_order=True)

    def prepare_search(self) -> None:
        """Build the search text now, so that the first search does not wait for it."""
        _ = self._texts

    def entity(self, id: int | str, limit: int, start: int = 0, last: Collection[str] = ()) -> Entity:
        """Return an entity, by its id or a retired one, with `limit` of its records from `start`.

        Any of its records that `last` names, as `source:id`, follow those, up to `limit` again.
        """
        rows = self._directory.rows_of_id(id)
        confidence = self._run.resolution.confidence[rows]
        rows = rows[np.argsort(-confidence, kind="stable")]
        source, _, values = self._directory.row(rows[0])
        is_last = np.isin(rows, self._rows(last))
        shown = (*rows[~is_last][start : start + limit], *rows[is_last][:limit])
        return Entity(
            int(self._run.entity_ids[rows[0]]),
            self.naming.name(source, values),
            self.naming.description(source, values),
            len(rows),
            float(confidence.min()),
            list(map(self._record, shown)),
        )

    def name_of(self, id: int) -> str | None:
        """Return an entity's name, or None if its rows are gone."""
        try:
            return self.entity(id, 0).name
        except SamewiseError:
            return None

    def record(self, reference: str) -> Record:
        """Return the record that an id, or `source:id`, names."""
        return self._record(self._rows([reference])[0])

    def with_the_id_of(self, source: str, values: Mapping[str, object]) -> Record | None:
        """Return the source's record that has the same id as these values, if there is one."""
        table = self._run.sources[self._run.source_named(source)]
        id = table.origin.id and values.get(table.origin.id)
        return self.record(f"{table.name}:{id}") if id and (table.ids == id).any() else None

    def members(self, references: Collection[str]) -> list[tuple[str, str, Values]]:
        """Return the source, id and values of every record in these records' entities."""
        entity = self._run.resolution.entity
        rows = np.flatnonzero(np.isin(entity, entity[self._rows(references)]))
        return sorted(map(self._directory.row, rows.tolist()), key=lambda row: row[:2])

    def in_one_source(self, record: Mapping[str, object]) -> dict[str, object]:
        """Rewrite a record that mixes several sources' columns in those of the source that it fits best.

        A value of another source moves to the column that it is compared with, or is left out if it has none.
        """
        owned = [source.rows.columns for source in self._run.sources]
        best = max(range(len(owned)), key=lambda at: len(record.keys() & owned[at]))
        foreign = (record.keys() & self.columns) - set(owned[best])
        rewritten = {name: value for name, value in record.items() if name not in foreign}
        for line in self._layout:
            names = dict.fromkeys(name for side in line for name in side if name in foreign and record[name])
            if names and line[best] and not any(map(rewritten.get, line[best])):
                kinds = {each.kind for each in self.outline[best].columns if each.name in line[best]}
                is_a_split_name = len(line[best]) > 1 and Kind.FAMILY_NAME in kinds
                rewritten[NAME if is_a_split_name else line[best][0]] = " ".join(
                    str(record[n]) for n in names
                )
        return rewritten

    @cached_property
    def outline(self) -> list[SourceOutline]:
        return outline(self._run.sources, self._run.schema)

    @cached_property
    def treatment(self) -> list[object]:
        """All that a form about the columns rests on: their names and order, ids, kinds and partners."""
        return [
            (source.name, source.id, [(each.name, each.kind, each.partners) for each in source.columns])
            for source in self.outline
        ]

    @cached_property
    def sizes(self) -> dict[int, int]:
        """How many entities there are of each size."""
        return dict(self._largest_first["size"].value_counts().sort("size").iter_rows())

    @cached_property
    def scores(self) -> list[int]:
        """How many of the listed pairs score in each of some equal steps from 0 to 1."""
        counts, _ = np.histogram(self._run.resolution.pairs["score"], SCORE_STEPS, (0, 1))
        return list(map(int, counts))

    def _rows(self, references: Collection[str]) -> list[int]:
        return rows_of(pl.Series(list(references)), None, self._run).tolist() if references else []

    def _record(self, row: int) -> Record:
        source, record, values = self._directory.row(row)
        cells = [joined(values, line[self._run.source_of_row[row]]) for line in self._layout]
        confidence = round(float(self._run.resolution.confidence[row]), DECIMALS)
        label = f"{source}:{record}" if len(self._run.sources) > 1 else record
        return Record(source, record, int(self._run.entity_ids[row]), confidence, values, cells, label)

    @cached_property
    def _largest_first(self) -> pl.DataFrame:
        rows = pl.DataFrame({"entity": self._run.entity_ids, "confidence": self._run.resolution.confidence})
        entities = rows.group_by("entity").agg(pl.col("confidence").min(), size=pl.len())
        return entities.sort("size", "entity", descending=[True, False])

    @cached_property
    def _doubtful_first(self) -> pl.DataFrame:
        return self._largest_first.sort("confidence", maintain_order=True)

    @cached_property
    def _texts(self) -> pl.DataFrame:
        """Each row's entity, and its id and values as plain words, with a space before and after each."""
        whole = pl.concat_str(pl.all(), separator=" ", ignore_nulls=True).alias("value")
        values = pl.concat([source.evidence.select(whole) for source in self._run.sources])["value"]
        text = words(self._run.records.select("id", values).select(whole)["value"])
        return pl.DataFrame({"entity": self._run.entity_ids, "text": " " + text + " "})


def _layout(run: Run) -> list[tuple[list[str], ...]]:
    """Return, for each heading, the columns that every source has under it."""
    columns = [shown_columns(source, run.schema) for source in run.sources]
    if len(columns) == 2:
        return list(counterparts(run.schema, [source.name for source in run.sources], columns))
    everywhere = dict.fromkeys(name for names in columns for name in names)
    return [tuple([name] if name in names else [] for names in columns) for name in everywhere]
