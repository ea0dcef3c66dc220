"""One run of a project: its sources, its results, its lasting entity ids, and what it was taught."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import accumulate

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from samewise.clustering.constraints import Answer
from samewise.clustering.ids import CHANGES, GONE, Ids, carry_over
from samewise.errors import SamewiseError
from samewise.fields.schema import Field, Overrides, Schema, column_kinds
from samewise.learning.label_store import ImpliedAnswer
from samewise.model.named import DEFAULT_MODEL, MODEL_VERSION
from samewise.pipeline.job import Examples, Resolution
from samewise.tables.columns import column, unknown_name
from samewise.tables.source import Source

DEFAULT_LEARNER = "default"
DATED_CHANGES = {"update": pl.Int64, "when": pl.String} | CHANGES
FEW = 10  # with this many times more known keys than wanted ones, sifting them first is quicker

Headers = Mapping[str, Sequence[str]]  # by source
Places = NDArray[np.int64]


class LentRow(Struct, frozen=True):
    """A row of a teaching project. These names are part of the folder's format, as are LentPair's."""

    source: str
    id: str | None  # None if its source has no id column
    values: tuple[tuple[str, str | None], ...]  # by compared column


class LentPair(Struct, frozen=True):
    left: LentRow
    right: LentRow
    same: bool


@dataclass(frozen=True, eq=False)
class Transfer:
    """What a project takes from the one that teaches it (`taught_by`). It is a copy, so that one may go."""

    origin: str  # the teaching project's folder, as the settings name it
    sources: list[str]
    schema: Schema
    model: str
    learner: str
    pairs: tuple[LentPair, ...]  # the answered pairs; format 1 did not keep them
    examples: Examples | None  # their features; None until they are computed again for a new model

    @classmethod
    def of(cls, run: "Run", answers: Sequence[Answer], origin: str) -> "Transfer":
        if (examples := run.resolution.examples) is None:
            raise SamewiseError(f"{origin} has no answers to learn from; give it some with samewise label")
        if (learner := run.metadata.learner) is None:
            raise SamewiseError(
                f"{origin} was last taught with a classifier object, which is not saved; run it again first"
            )
        compared, starts = column_kinds(run.schema), first_rows(run.sources)

        def lent(row: int) -> LentRow:
            at = run.source_of_row[row]
            source, place = run.sources[at], int(row - starts[at])
            values = tuple((name, column(source.rows, name)[place]) for name in compared.get(source.name, ()))
            return LentRow(source.name, source.origin.id and source.ids[place], values)

        given = (answer for answer in answers if not isinstance(answer, ImpliedAnswer))
        own = [LentPair(lent(a), lent(b), same) for a, b, same in given if same is not None]
        pairs = (*(run.taught.pairs if run.taught else ()), *own)
        names, examples = (
            [each.name for each in run.sources],
            examples._replace(unlabelled=examples.features[:0]),
        )
        return cls(origin, names, run.schema, run.metadata.model, learner, pairs, examples)

    def among(self, sources: Sequence[Source]) -> tuple[list[Source], list[Answer]]:
        """Append the answered rows to these sources, so that a run of them computes the examples again."""
        home = {old: new for new, old in reversed(self._old_names([each.name for each in sources]).items())}
        rows = dict.fromkeys(row for pair in self.pairs for row in (pair.left, pair.right))
        grown: list[Source] = []
        number: dict[LentRow, int] = {}
        for source in sources:
            own = [row for row in rows if home.get(row.source, sources[0].name) == source.name]
            number |= {row: at for at, row in enumerate(own, first_rows(grown)[-1] + source.rows.height)}
            lent = pl.DataFrame([dict(row.values) for row in own], source.rows.schema)
            ids = pl.Series("id", [f"{self.origin}:{number[row]}" for row in own], pl.String)
            grown.append(
                replace(source, rows=pl.concat([source.rows, lent]), ids=pl.concat([source.ids, ids]))
            )
        return grown, [Answer(number[pair.left], number[pair.right], pair.same) for pair in self.pairs]

    def schema_for(self, headers: Headers, inferred: Schema, overrides: Overrides) -> Schema:
        """Return the teaching project's fields for new sources. `inferred` says how each is written now."""
        old_name = self._old_names(list(headers))
        fields = [_renamed(field, old_name) for field in self.schema.fields]
        kinds = column_kinds(Schema(tuple(fields)))
        for source, used in kinds.items():
            if missing := [column for column in used if column not in headers[source]]:
                raise SamewiseError(
                    f"{source} lacks {', '.join(map(repr, missing))}, which {self.origin} was taught on; "
                    "give the columns the same headers, or leave out --taught-by"
                )
        self._check(overrides, {column: kind for used in kinds.values() for column, kind in used.items()})
        aside = {
            source: {
                column: inferred.set_aside.get(source, {}).get(column, "not used in the teaching project")
                for column in columns
                if column not in kinds.get(source, {})
            }
            for source, columns in headers.items()
        }
        return replace(
            inferred, fields=tuple(_as_written_now(each, inferred) for each in fields), set_aside=aside
        )

    def _old_names(self, names: list[str]) -> dict[str, str]:
        """Map each new source to the source of the teaching project that it is like."""
        if set(names) <= set(self.sources):
            return {name: name for name in names}
        if len(self.sources) == 1:
            return dict.fromkeys(names, self.sources[0])
        if len(names) != len(self.sources):
            raise SamewiseError(
                f"{self.origin} was taught on {len(self.sources)} tables ({', '.join(self.sources)}); "
                "give as many, in that order, or leave out --taught-by"
            )
        return dict(zip(names, self.sources, strict=True))

    def _check(self, overrides: Overrides, kinds: Mapping[str, str]) -> None:
        paired = [column for pairing in overrides.pairings for side in pairing.values() for column in side]
        clashes = [column for column in overrides.ignore if column in kinds]
        clashes += [column for column in (*overrides.use, *paired) if column not in kinds]
        clashes += [column for column, kind in overrides.kinds.items() if kinds.get(column) != kind]
        if clashes:
            raise SamewiseError(
                f"the settings treat {clashes[0]!r} differently from {self.origin}, whose answers would not "
                "fit; change that project too, or leave out --taught-by"
            )


def _renamed(field: Field, old_name: Mapping[str, str]) -> Field:
    return replace(
        field,
        columns={new: field.columns[old] for new, old in old_name.items() if old in field.columns},
        readings={new: field.readings[old] for new, old in old_name.items() if old in field.readings},
    )


def _as_written_now(field: Field, inferred: Schema) -> Field:
    twins = (each for each in inferred.fields if (each.kind, each.columns) == (field.kind, field.columns))
    return replace(next(twins, field), name=field.name)


@dataclass(frozen=True)
class RunMetadata:
    """What a run's scores rest on, besides the rows. These names are part of the folder's format."""

    model: str = DEFAULT_MODEL
    learner: str | None = DEFAULT_LEARNER  # None for an object of the user's, which cannot be saved
    last_answer: int = 0  # its number in the log; a later one makes the run out of date
    answers: int = 0  # those that stood
    answers_gone: int = 0  # about records that are no longer there
    settings: str = ""  # a hash of them
    unfitted: int = 0  # rows that were added or changed since the model was fitted
    model_version: int = MODEL_VERSION  # of the last whole run


@dataclass(frozen=True)
class Run:
    """Rows are numbered from 0 through all the sources, as in the resolution."""

    sources: tuple[Source, ...]
    link: bool
    schema: Schema
    resolution: Resolution
    metadata: RunMetadata = RunMetadata()
    taught: Transfer | None = None
    inherited: Ids | None = None  # none in a project's first run
    changes: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=DATED_CHANGES))

    def source_named(self, name: str) -> int:
        """In a link, "left" and "right" serve too."""
        names = [source.name for source in self.sources]
        places = ({"left": 0, "right": 1} if self.link else {}) | {each: at for at, each in enumerate(names)}
        if name not in places:
            raise unknown_name("there is no source", name, names)
        return places[name]

    @cached_property
    def ids(self) -> Ids:
        return self.inherited or Ids.first(self.resolution.entity)

    @cached_property
    def entity_ids(self) -> NDArray[np.int64]:
        """By row: the lasting id that the user sees. The resolution's own numbers change from run to run."""
        return self.ids.of_entity[self.resolution.entity]

    @cached_property
    def source_of_row(self) -> NDArray[np.int32]:
        heights = [source.rows.height for source in self.sources]
        return np.repeat(np.arange(len(heights), dtype=np.int32), heights)

    @cached_property
    def records(self) -> pl.DataFrame:
        """`source` and `id`, by row."""
        names = pl.Series([source.name for source in self.sources])
        ids = pl.concat([source.ids for source in self.sources], rechunk=True)
        return pl.DataFrame({"source": names.gather(self.source_of_row), "id": ids})


def first_rows(sources: Sequence[Source]) -> list[int]:
    """Return the number of each source's first row, and last the number of all rows."""
    return [0, *accumulate(source.rows.height for source in sources)]


def succeeding(before: Run, run: Run, moved_to: Places | None = None) -> Run:
    """`moved_to` gives each old row's new place, if the caller knows it."""
    if moved_to is None:
        moved_to = _places(before.sources, run.sources)
    ids, changes = carry_over(before.ids, before.resolution.entity, moved_to, run.resolution.entity)
    stamped = changes.select(
        pl.lit(before.changes["update"].last() or 0, pl.Int64).add(1).alias("update"),
        pl.lit(datetime.now(UTC).isoformat(timespec="seconds")).alias("when"),
        pl.all(),
    )
    return replace(run, inherited=ids, changes=pl.concat([before.changes, stamped]))


def _places(before: Sequence[Source], after: Sequence[Source]) -> Places:
    starts = np.cumsum([0, *(source.rows.height for source in after)])
    by_name = {source.name: (source, start) for source, start in zip(after, starts, strict=False)}
    # Next month's file may have another name, and then its ids may mean other rows: only values are trusted.
    known = {source.name for source in before}
    renamed = (found for name, found in by_name.items() if name not in known)
    places = []
    for old in before:
        found = np.full(old.rows.height, GONE)
        if heir := by_name.get(old.name) or next(renamed, None):
            new, start = heir
            found = _places_within(old, new)
            found = np.where(found == GONE, GONE, found + start)
        places.append(found)
    return np.concatenate(places)


def _places_within(old: Source, new: Source) -> Places:
    if old.rows is new.rows:
        return np.arange(old.rows.height)
    if old.name == new.name and new.has_the_id_column_of(old):
        return places_of(old.ids, new.ids)
    shared = [name for name in old.rows.columns if name in new.rows.columns]
    if not shared:
        return np.full(old.rows.height, GONE)
    return places_of(_by_content(old, shared), _by_content(new, shared))


def places_of(keys: pl.Series, among: pl.Series) -> Places:
    """For each key, its place among distinct others, or GONE."""
    if keys.equals(among):
        return np.arange(len(keys))
    known = among.to_frame("key").with_row_index("place")
    if len(keys) * FEW < len(among):
        known = known.filter(pl.col("key").is_in(keys.implode()))
    found = keys.to_frame("key").join(known, on="key", how="left", maintain_order="left")["place"]
    return found.cast(pl.Int64).fill_null(GONE).to_numpy()


def _by_content(source: Source, columns: Sequence[str]) -> pl.Series:
    """A hash of each row's values and its number among identical rows. It is never saved."""
    cells = pl.DataFrame(
        {str(at): column(source.rows, name).fill_null("") for at, name in enumerate(columns)}
    )
    hashes = cells.hash_rows().to_frame("hash")
    return hashes.with_columns(number=pl.col("hash").cum_count().over("hash")).hash_rows()
