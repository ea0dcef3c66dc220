"""A run's entities, to search and to leaf through."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from samewise.fields.letters import words
from samewise.pipeline.results.frames import DECIMALS, Directory
from samewise.pipeline.results.outline import Naming, Values, counterparts, heading, joined, shown_columns
from samewise.pipeline.results.run import Run

Order = Literal["doubtful", "largest"]
SCORE_STEPS = 50
MOST_WORDS = 12  # of a search; each costs a pass over the rows that are left


@dataclass(frozen=True)
class Record:
    source: str
    id: str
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
    """It never changes, so threads may share it. What takes a while is made on first use."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._directory = Directory(run)
        self.naming = Naming(run)
        self._layout = _layout(run)
        self.columns = list(dict.fromkeys(name for source in run.sources for name in source.rows.columns))
        self.headings = list(map(heading, self._layout))

    def find(self, text: str = "", order: Order = "largest") -> pl.Series:
        """The entities with a record that has every word of the text; with none, those of several rows."""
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
        """Do now what the first search would wait for."""
        _ = self._texts

    def entity(self, id: int | str, limit: int, start: int = 0, first: str = "") -> Entity:
        """With `limit` of its records, led by the one whose id is `first`. A retired id serves too."""
        rows = self._directory.rows_of_id(id)
        confidence = self._run.resolution.confidence[rows]
        rows = rows[np.argsort(-confidence, kind="stable")]
        source, _, values = self._directory.row(rows[0])
        if first:
            rows = rows[np.argsort((self._run.records["id"].gather(rows) != first).to_numpy(), kind="stable")]
        return Entity(
            int(self._run.entity_ids[rows[0]]),
            self.naming.name(source, values),
            self.naming.description(source, values),
            len(rows),
            float(confidence.min()),
            [self._record(row) for row in rows[start : start + limit]],
        )

    @cached_property
    def sizes(self) -> dict[int, int]:
        """How many entities there are of each size."""
        return dict(self._largest_first["size"].value_counts().sort("size").iter_rows())

    @cached_property
    def scores(self) -> list[int]:
        """How many of the listed pairs score in each of some equal steps from 0 to 1."""
        counts, _ = np.histogram(self._run.resolution.pairs["score"], SCORE_STEPS, (0, 1))
        return list(map(int, counts))

    def _record(self, row: int) -> Record:
        source, record, values = self._directory.row(row)
        cells = [joined(values, line[self._run.source_of_row[row]]) for line in self._layout]
        confidence = round(float(self._run.resolution.confidence[row]), DECIMALS)
        label = f"{source}:{record}" if len(self._run.sources) > 1 else record
        return Record(source, record, confidence, values, cells, label)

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
        """By row: its id and values as plain words, with a space before and after each."""
        whole = pl.concat_str(pl.all(), separator=" ", ignore_nulls=True).alias("value")
        values = pl.concat([source.evidence.select(whole) for source in self._run.sources])["value"]
        text = words(self._run.records.select("id", values).select(whole)["value"])
        return pl.DataFrame({"entity": self._run.entity_ids, "text": " " + text + " "})


def _layout(run: Run) -> list[tuple[list[str], ...]]:
    """For each heading, the columns that every source has under it."""
    columns = [shown_columns(source, run.schema) for source in run.sources]
    if len(columns) == 2:
        return list(counterparts(run.schema, [source.name for source in run.sources], columns))
    everywhere = dict.fromkeys(name for names in columns for name in names)
    return [tuple([name] if name in names else [] for names in columns) for name in everywhere]
