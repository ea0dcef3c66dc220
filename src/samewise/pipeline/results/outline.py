"""Present columns to a person: what each holds, which ones correspond, and which ones name a record."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from samewise.fields.kinds import FULL_NAME, Kind
from samewise.fields.schema import Schema, column_kinds
from samewise.pipeline.results.run import Run
from samewise.tables.columns import column
from samewise.tables.source import Source

NAME_PARTS = (Kind.GIVEN_NAME, Kind.MIDDLE_NAME, Kind.FAMILY_NAME)
# The kinds of column that can name a record, the best first.
NAMING = ((Kind.TITLE,), (FULL_NAME,), NAME_PARTS, (Kind.COMPANY,), (Kind.TEXT,))
LONGEST = 120  # characters of a name or a description: one line in a list
ROWS_LOOKED_AT = 2_000  # enough for examples and a share, however long the table
EXAMPLES = 3

Values = Mapping[str, str | None]
Counterparts = tuple[list[str], list[str]]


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
