"""Describe a run to a person: its counts and notes, what its columns hold, and a name for each record."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samewise.clustering.choosing import unmet
from samewise.clustering.policy import Targets
from samewise.fields.kinds import FULL_NAME, Kind
from samewise.fields.schema import Schema, column_kinds
from samewise.model.named import MODEL_VERSION
from samewise.pipeline.results import decisions
from samewise.pipeline.results.frames import MOST_ROWS_MULTIPLIED, crowded_entities, has_partner, match_groups
from samewise.pipeline.results.run import Run
from samewise.tables.columns import column
from samewise.tables.source import Source
from samewise.wording import counted

NAME_PARTS = (Kind.GIVEN_NAME, Kind.MIDDLE_NAME, Kind.FAMILY_NAME)
# The kinds of column that can name a record, the best first.
NAMING = ((Kind.TITLE,), (FULL_NAME,), NAME_PARTS, (Kind.COMPANY,), (Kind.TEXT,))
LONGEST = 120  # characters of a name or a description: one line in a list
ROWS_LOOKED_AT = 2_000  # enough for examples and a share, however long the table
EXAMPLES = 3

Values = Mapping[str, str | None]
Counterparts = tuple[list[str], list[str]]


@dataclass(frozen=True)
class Summary:
    matching: str  # what is being matched and by which columns, after any warning about the result
    rows: dict[str, int]  # by source
    entities: int
    entities_with_several_rows: int
    largest_entity: int
    pairs_to_review: int
    answers: int  # those that are in force
    # These two are by source, and empty except in a link.
    matched_rows: dict[str, int]  # rows with a sure partner
    rows_to_review: dict[str, int]  # rows in joined.csv whose partners are all still for review
    duplicate_free: dict[str, bool]
    kinds: dict[str, dict[str, str]]  # source, column, what it holds
    set_aside: dict[str, dict[str, str]]  # source, column, why it is not evidence
    pairings: list[dict[str, list[str]]]  # fields that the sources keep under different headers

    def sentences(self) -> Iterator[str]:
        """Yield the counts in words."""
        for source, matched in self.matched_rows.items():
            waiting = f", and {count:,} more for review" if (count := self.rows_to_review[source]) else ""
            yield f"{source}: {matched:,} of {counted(self.rows[source], 'row')} matched{waiting}."
        found = f"{counted(sum(self.rows.values()), 'row')}, {counted(self.entities, 'entity', 'entities')}"
        if self.entities_with_several_rows:
            found += (
                f"; {self.entities_with_several_rows:,} with several rows, at most {self.largest_entity:,}"
            )
        yield f"{found}. {counted(self.pairs_to_review, 'pair')} to review."
        if self.answers:
            yield f"The results follow {counted(self.answers, 'answer')}."

    def columns(self, source: str) -> dict[str, str]:
        """Return what each of a source's columns holds, or why it is not evidence."""
        aside = {column: f"not evidence: {why}" for column, why in self.set_aside.get(source, {}).items()}
        return self.kinds.get(source, {}) | aside


def summarise(run: Run) -> Summary:
    sizes = np.bincount(run.resolution.entity)
    guessed, sure = {}, {}
    if run.link:
        guessed, sure = (
            _rows_with_partners(run, each) for each in (run.resolution.entity, match_groups(run))
        )
    return Summary(
        matching=" ".join(filter(None, (run.schema.warning, run.schema.matching()))),
        rows={source.name: source.rows.height for source in run.sources},
        entities=int(np.count_nonzero(sizes)),
        entities_with_several_rows=int(np.count_nonzero(sizes > 1)),
        largest_entity=int(sizes.max()),
        pairs_to_review=int((run.resolution.pairs["decision"] == "review").sum()),
        answers=run.metadata.answers,
        matched_rows=sure,
        rows_to_review={source: guessed[source] - count for source, count in sure.items()},
        duplicate_free=dict(run.resolution.duplicate_free),
        kinds=column_kinds(run.schema),
        set_aside={source: dict(reasons) for source, reasons in run.schema.set_aside.items() if reasons},
        pairings=_pairings(run.schema),
    )


def _rows_with_partners(run: Run, group: NDArray[np.int32]) -> dict[str, int]:
    return {source.name: int(has_partner(run, group, side).sum()) for side, source in enumerate(run.sources)}


def notes(run: Run) -> list[str]:
    """Return what the user should know of how the files were read and the results written."""
    said = [note for source in run.sources for note in source.notes]
    if run.link and not any(sum(map(bool, field.columns.values())) > 1 for field in run.schema.fields):
        said.append("no left column was paired with a right one; if some belong together, set pairings")
    if run.link and (crowded := len(crowded_entities(run))):
        said.append(
            f"entities with over {MOST_ROWS_MULTIPLIED} rows on both sides ({crowded:,}) have each "
            "row joined only to the first row of the other side"
        )
    return [*said, *_about_answers(run), *_about_decisions(run)]


def _about_decisions(run: Run) -> Iterator[str]:
    policy = run.resolution.policy
    if policy.targets != Targets():
        yield from unmet(policy.targets, decisions.outlook(run))
    if policy.rules:
        counts = run.resolution.pairs.drop_nulls("overruled").group_by("rule", "overruled").len()
        for rule, overruled, pairs in counts.sort("rule", "overruled").iter_rows():
            yield f"{rule} overruled {overruled} in {counted(pairs, 'pair')}"


def _about_answers(run: Run) -> Iterator[str]:
    if run.metadata.model_version != MODEL_VERSION:
        yield (
            "these results come from an earlier version's model, while lookups and explanations use this "
            "version's; samewise run brings the results up to date"
        )
    if run.taught and run.taught.pairs is None:
        yield (
            f"this version's model has not learned from the answers given in {run.taught.origin}, since they "
            "are kept only in that folder; with it in place, samewise run learns from them again"
        )
    elif run.taught:
        yield f"learned from the answers given in {run.taught.origin}, and took its columns"
    if gone := run.metadata.answers_gone:
        yield f"answers about rows that are gone or changed ({gone:,}) are kept, and apply if the rows return"
    if contradictions := len(run.resolution.contradictions):
        yield f"the answers hold contradictions ({contradictions:,}); settle them with samewise label"
    if overruling := len(run.resolution.overruling):
        yield f'"yes" answers ({overruling:,}) join rows of a source that is set to be duplicate-free'


def _pairings(schema: Schema) -> list[dict[str, list[str]]]:
    pairings: list[dict[str, list[str]]] = []
    for field in schema.fields:
        pairing = {source: list(columns) for source, columns in field.columns.items() if columns}
        if len({tuple(columns) for columns in pairing.values()}) > 1 and pairing not in pairings:
            pairings.append(pairing)
    return pairings


def shown_columns(source: Source, schema: Schema) -> list[str]:
    """Return the columns to show beside a record's id: all the others, and the id's own if it is compared."""
    compared = column_kinds(schema).get(source.name, {})
    return [name for name in source.rows.columns if name != source.origin.id or name in compared]


def counterparts(
    schema: Schema, sources: Sequence[str], columns: Sequence[Sequence[str]]
) -> list[Counterparts]:
    """Pair up two sources' columns that hold the same thing, in the left source's order."""
    left, right = columns
    lines: list[Counterparts] = [([name], [name] if name in right else []) for name in left]
    lines += [([], [name]) for name in right if name not in left]
    for field in schema.fields:
        ones, others = (set(field.columns.get(source, ())) for source in sources)
        if ones and others and ones != others:
            joined = [line for line in lines if ones & set(line[0]) or others & set(line[1])]
            for line in joined[1:]:
                joined[0][0].extend(line[0])
                joined[0][1].extend(line[1])
                lines.remove(line)
    return lines


class Naming:
    """Gives any record a one-line name and description, for lists."""

    def __init__(self, run: Run) -> None:
        kinds = column_kinds(run.schema)
        self._kinds = {source.name: kinds.get(source.name, {}) for source in run.sources}
        self._columns = {source: _naming_columns(held) for source, held in self._kinds.items()}

    def name(self, source: str, values: Values) -> str:
        return _line(values, self._columns[source], " ") or self.description(source, values) or "(empty)"

    def description(self, source: str, values: Values) -> str:
        """Return the evidence that is not in the name, which tells namesakes apart."""
        return _line(
            values, [name for name in self._kinds[source] if name not in self._columns[source]], " · "
        )


def joined(values: Values, columns: Iterable[str]) -> str:
    return " ".join(word for name in columns for word in (values.get(name) or "").split())


def heading(columns: Iterable[list[str]]) -> str:
    """Return one heading for the columns of several sources that hold the same thing."""
    return " / ".join(dict.fromkeys(", ".join(names) for names in columns if names))


def _naming_columns(kinds: Mapping[str, str]) -> list[str]:
    first_of = {kind: column for column, kind in reversed(list(kinds.items()))}
    choices = ([first_of[kind] for kind in wanted if kind in first_of] for wanted in NAMING)
    return next(filter(None, choices), list(kinds)[:1])


def _line(values: Values, columns: list[str], between: str) -> str:
    text = between.join(filter(None, (joined(values, [name]) for name in columns)))
    return text[:LONGEST] + "…" * (len(text) > LONGEST)


@dataclass(frozen=True)
class ColumnOutline:
    name: str
    kind: str | None  # None if it is not evidence
    why_not: str
    examples: list[str]
    filled: float  # the share of rows with a value
    is_key: bool  # the rows looked at all have a value, and no two the same
    partners: list[str]  # the other sources' columns that it is compared with


@dataclass(frozen=True)
class SourceOutline:
    name: str
    rows: int
    id: str | None
    notes: tuple[str, ...]
    columns: list[ColumnOutline]


def outline(sources: Sequence[Source], schema: Schema) -> list[SourceOutline]:
    return [
        SourceOutline(each.name, each.rows.height, each.origin.id, each.notes, _columns(each, schema))
        for each in sources
    ]


def _columns(source: Source, schema: Schema) -> list[ColumnOutline]:
    kinds = column_kinds(schema).get(source.name, {})
    reasons = {source.origin.id: "it is the id"} | dict(schema.set_aside.get(source.name, {}))
    step = max(1, source.rows.height // ROWS_LOOKED_AT)
    columns = []
    for name in source.rows.columns:
        values = column(source.rows, name).gather_every(step).replace("", None)
        examples = values.drop_nulls().unique(maintain_order=True).head(EXAMPLES).to_list()
        partners = [
            partner
            for field in schema.fields
            if name in field.columns.get(source.name, ())
            for other, theirs in field.columns.items()
            if other != source.name
            for partner in theirs
        ]
        filled = 1 - values.null_count() / len(values)
        is_key = filled == 1 and values.is_unique().all()
        partners = list(dict.fromkeys(partners))
        columns.append(
            ColumnOutline(name, kinds.get(name), reasons.get(name, ""), examples, filled, is_key, partners)
        )
    return columns
