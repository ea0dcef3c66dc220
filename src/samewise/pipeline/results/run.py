"""One run of a project: its sources, its results, its lasting entity ids, and what it was taught."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import compress, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from samewise.clustering.constraints import Answer
from samewise.clustering.ids import CHANGES, GONE, Ids, carry_over, new_rows
from samewise.clustering.policy import DecisionPolicy
from samewise.errors import SamewiseError
from samewise.fields.schema import Field, Overrides, Schema, column_kinds
from samewise.learning.identity import (
    Places,
    compared_columns,
    digest,
    first_rows,
    follow,
    row_texts,
)
from samewise.learning.label_store import teaching
from samewise.model.named import DEFAULT_MODEL, MODEL_VERSION
from samewise.pipeline.job import Examples
from samewise.tables.columns import column, unknown_name
from samewise.tables.places import Origin
from samewise.tables.source import Source

if TYPE_CHECKING:  # importing it loads the compiler, which reading saved results does not need
    from samewise.pipeline.matcher import Matcher

DEFAULT_LEARNER = "default"
DATED_CHANGES = {"update": pl.Int64, "when": pl.String} | CHANGES
DEPARTED = {"source": pl.String, "key": pl.String, "id": pl.Int64}

Headers = Mapping[str, Sequence[str]]  # by source


@dataclass(frozen=True)
class Resolution:
    """The entities and pairs of one run. Rows are numbered from 0 through all the tables, in order."""

    entity: NDArray[np.int32]  # by row; the numbers do not depend on row order
    confidence: NDArray[np.float32]  # by row: the probability that it is in the right entity
    # The columns of clustering.decisions.ScoredPairs, `decision`, and, where a rule applied, the `rule` that
    # won and what it `overruled`. Hopeless pairs are left out.
    pairs: pl.DataFrame
    record: NDArray[np.int32]  # by row; identical rows are scored as one record, and share a number
    candidates: NDArray[np.int32]  # shape (n, 2): every pair of records that was scored
    duplicate_free: Mapping[str, bool]  # for every source
    # None if the run was opened from a folder whose cache has not been read.
    matcher: "Matcher | None" = None
    examples: Examples | None = None  # None if nothing was learned from answers
    # Each is a "no" and then the chain of "yes" answers that contradicts it, as places in the job's answers.
    contradictions: Sequence[tuple[int, ...]] = ()
    # Places of "yes" answers that were obeyed though they join two rows of a source declared duplicate-free.
    overruling: Sequence[int] = ()
    policy: DecisionPolicy = field(default_factory=DecisionPolicy)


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
    pairs: tuple[LentPair, ...] | None  # the answered pairs; None from format 1, which did not keep them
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

        own = [LentPair(lent(a), lent(b), bool(same)) for a, b, same in teaching(answers)]
        pairs = (*((run.taught and run.taught.pairs) or ()), *own)
        names, examples = (
            [each.name for each in run.sources],
            examples._replace(unlabelled=examples.features[:0]),
        )
        return cls(origin, names, run.schema, run.metadata.model, learner, pairs, examples)

    def among(self, sources: Sequence[Source]) -> tuple[list[Source], list[Answer]]:
        """Append the answered rows to these sources, so that a run of them computes the examples again."""
        home = {old: new for new, old in reversed(self._old_names([each.name for each in sources]).items())}
        pairs = self.pairs or ()
        rows = dict.fromkeys(row for pair in pairs for row in (pair.left, pair.right))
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
        return grown, [Answer(number[pair.left], number[pair.right], pair.same) for pair in pairs]

    def without(self, removed: Sequence[Source], ids: Collection[str]) -> "Transfer":
        """Drop the pairs about rows that have one of these ids, or the values of one of these rows."""
        rows = list({row for pair in self.pairs or () for row in (pair.left, pair.right)})
        gone = {row for row in rows if row.id in ids}
        for source in removed:
            columns = {name for row in rows for name, _ in row.values} & {*source.rows.columns}
            if columns and source.rows.height:
                lent = pl.DataFrame([dict(row.values) for row in rows], dict.fromkeys(columns, pl.String))
                ours, theirs = (row_texts(each, columns, normal=True) for each in (lent, source.rows))
                gone.update(compress(rows, ours.is_in(theirs.implode())))
        pairs = self.pairs and tuple(pair for pair in self.pairs if not gone & {pair.left, pair.right})
        schema = replace(
            self.schema, fields=tuple(replace(each, suspicious=()) for each in self.schema.fields)
        )
        return replace(self, schema=schema, pairs=pairs, examples=None if gone else self.examples)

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
    rows_added: int = 0  # these three by the last update
    rows_changed: int = 0
    rows_removed: int = 0
    earlier_changes: int = 0  # the lines of changes.csv before that update


@dataclass(frozen=True)
class Run:
    """The sources and the results of one run. Rows are numbered from 0 through all the sources."""

    sources: tuple[Source, ...]
    link: bool
    schema: Schema
    resolution: Resolution
    metadata: RunMetadata = RunMetadata()
    taught: Transfer | None = None
    inherited: Ids | None = None  # none in a project's first run
    changes: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=DATED_CHANGES))
    # The rows that have left the input, each as a hash, with the entity id that it had.
    departed: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=DEPARTED))

    def source_named(self, name: str) -> int:
        """Return the source's number. In a link, "left" and "right" name the two as well."""
        names = [source.name for source in self.sources]
        places = ({"left": 0, "right": 1} if self.link else {}) | {each: at for at, each in enumerate(names)}
        if name not in places:
            raise unknown_name("there is no source", name, names)
        return places[name]

    @property
    def last_update(self) -> "Update":
        said = self.metadata
        return Update(
            said.rows_added, said.rows_changed, said.rows_removed, self.changes[said.earlier_changes :]
        )

    @cached_property
    def ids(self) -> Ids:
        return self.inherited or Ids.first(self.resolution.entity)

    @cached_property
    def entity_ids(self) -> NDArray[np.int64]:
        """Each row's lasting entity id. The resolution's own numbers change from run to run."""
        return self.ids.of_entity[self.resolution.entity]

    @cached_property
    def source_of_row(self) -> NDArray[np.int32]:
        heights = [source.rows.height for source in self.sources]
        return np.repeat(np.arange(len(heights), dtype=np.int32), heights)

    @cached_property
    def records(self) -> pl.DataFrame:
        """Each row's `source` and `id`."""
        names = pl.Series([source.name for source in self.sources])
        ids = pl.concat([source.ids for source in self.sources], rechunk=True)
        return pl.DataFrame({"source": names.gather(self.source_of_row), "id": ids})


@dataclass(frozen=True)
class Update:
    """What the last run, addition or removal changed."""

    added: int  # rows
    changed: int
    removed: int
    changes: pl.DataFrame  # its lines of changes.csv


class Moves(NamedTuple):
    """What has become of a run's rows in the next run."""

    moved_to: Places  # each old row's new number, or GONE
    changed: int  # how many have other values


def succeeding(before: Run, run: Run, moves: Moves | None = None) -> Run:
    """Return the run with the entity ids of the one before it, and with what has changed since.

    Without `moves` the rows are followed here. Those that are gone are then remembered, so that their
    entities get their ids back if they return.
    """
    departed = before.departed
    if moves is None:
        moved_to = _follow_sources(before, run.sources)
        moves = Moves(moved_to, _count_changed(before.sources, run.sources, moved_to))
        left = np.flatnonzero(moved_to == GONE)
        departed = pl.concat(
            [departed, _hashed(before.sources, left).with_columns(id=before.entity_ids[left])]
        )
    moved_to, rows = moves.moved_to, len(run.resolution.entity)
    removed_rows = int(np.count_nonzero(moved_to == GONE))
    returning = np.empty((0, 2), np.int64)
    if departed.height:
        arrived = _hashed(run.sources, new := new_rows(moved_to, rows)).with_columns(row=new)
        returning = departed.join(arrived, ("source", "key"), maintain_order="left")["id", "row"].to_numpy()
        removed = [key for source in run.sources for key in source.amendments.removed]
        departed = departed.join(arrived, ("source", "key"), "anti").filter(~pl.col("key").is_in(removed))
    ids, changes = carry_over(
        before.ids, before.resolution.entity, moved_to, run.resolution.entity, returning
    )
    stamped = changes.select(
        pl.lit(before.changes["update"].last() or 0, pl.Int64).add(1).alias("update"),
        pl.lit(datetime.now(UTC).isoformat(timespec="seconds")).alias("when"),
        pl.all(),
    )
    metadata = replace(
        run.metadata,
        rows_added=rows - len(moved_to) + removed_rows,
        rows_changed=moves.changed,
        rows_removed=removed_rows,
        earlier_changes=before.changes.height,
    )
    return replace(
        run, metadata=metadata, inherited=ids, changes=pl.concat([before.changes, stamped]), departed=departed
    )


def _follow_sources(before: Run, sources: Sequence[Source]) -> Places:
    after = {
        source.name: (source, start) for source, start in zip(sources, first_rows(sources), strict=False)
    }
    # A file that continues no source may mean other rows by the same ids, so only its values are trusted.
    known = {source.name for source in before.sources}
    strangers = (
        (replace(new, origin=Origin()), start) for new, start in after.values() if new.name not in known
    )
    places = []
    for old in before.sources:
        found = np.full(old.rows.height, GONE)
        if heir := after.get(old.name) or next(strangers, None):
            found = follow(old, heir[0], compared_columns(old, before.schema))
            found = np.where(found == GONE, GONE, found + heir[1])
        places.append(found)
    return np.concatenate(places)


def _hashed(sources: Sequence[Source], rows: Places) -> pl.DataFrame:
    """Return the `source` of each of these sorted rows, and as its `key` a hash of its id or its values."""
    found: list[tuple[str, str]] = []
    for source, (start, end) in zip(sources, pairwise(first_rows(sources)), strict=True):
        own = source.with_rows(rows[(rows >= start) & (rows < end)] - start)
        texts = own.ids if own.origin.id else row_texts(own.rows, own.rows.columns, normal=True)
        found += ((source.name, digest(text)) for text in texts)
    return pl.DataFrame(found, {"source": pl.String, "key": pl.String}, orient="row")


def _count_changed(before: Sequence[Source], after: Sequence[Source], moved_to: Places) -> int:
    """Count the rows that stay and have another value in a column that stays."""
    changed, starts = (
        0,
        {source.name: (source, start) for source, start in zip(after, first_rows(after), strict=False)},
    )
    for old, places in zip(before, np.split(moved_to, first_rows(before)[1:-1]), strict=True):
        new, start = starts.get(old.name, (old, 0))
        if new.rows is not old.rows:
            was, now = old.rows.filter(places != GONE), new.rows[places[places != GONE] - start]
            shared = {*was.columns} & {*now.columns}
            changed += int(
                np.any([column(was, each).ne_missing(column(now, each)) for each in shared], axis=0).sum()
            )
    return changed
