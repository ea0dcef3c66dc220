"""Turn a record as a caller gives it into a row that the project's schema can clean."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from samewise.clustering.policy import RuleKeys, Rules
from samewise.errors import SamewiseError
from samewise.fields.clean import clean
from samewise.fields.kinds import NAME_PARTS, Kind, Piece
from samewise.fields.lexicon import header_words, suggested_role
from samewise.fields.schema import Field, Reading, Schema
from samewise.pipeline.results.run import Run
from samewise.tables.columns import plain_name, unknown_name
from samewise.tables.frames import cell_text
from samewise.tables.limits import check_cell
from samewise.tables.source import Source

Record = Mapping[str, object] | str
NAME = "\x00name"  # the column of a name that no column of the project holds whole; no header can be this
NAMING_KINDS = (Kind.TITLE, Kind.COMPANY, Kind.TEXT)  # where no person is named, in order of preference


class Spellings:
    """Finds a source's column by its name, or by another spelling that fits it alone."""

    def __init__(self, source: Source) -> None:
        self._source, self._columns = source.name, source.rows.columns
        self._exact, self._plain = set(self._columns), _by_plain_name(self._columns)

    def find(self, name: str) -> str | None:
        return name if name in self._exact else self._plain.get(plain_name(name))

    def unknown(self, name: str) -> SamewiseError:
        return unknown_name(f"{self._source} has no column", name, self._columns)


def _by_plain_name(columns: Sequence[str]) -> dict[str, str]:
    plain = list(map(plain_name, columns))
    uses = Counter(plain)
    return {short: name for short, name in zip(plain, columns, strict=True) if short and uses[short] == 1}


def text_of(cell: object) -> str | None:
    """Return a cell as text. Refuse invalid Unicode, which a command line in another encoding can bring."""
    text = cell_text(cell)
    try:
        (text or "").encode()
    except UnicodeEncodeError:
        raise SamewiseError(f"{text!a} is not valid text; give it as UTF-8") from None
    return text


class Query(NamedTuple):
    source: int  # the source whose columns it uses
    values: dict[str, str]  # by that source's columns, or NAME; none is empty


class Reader:
    """Reads and cleans the records that are looked up in one run."""

    def __init__(self, run: Run) -> None:
        self._names = [source.name for source in run.sources]
        self._spellings = [Spellings(source) for source in run.sources]
        self.schema = _taking_a_name(run.schema, self._names)
        self._plain = run.schema

    def read(self, record: Record, source: int | None) -> Query:
        """Read a mapping, or text as a name. With no `source`, use the one that has most of its columns."""
        if isinstance(record, str):
            record = {NAME: record}
        if not isinstance(record, Mapping):
            raise SamewiseError(
                f"a record is a name, or a mapping from column to value, not {type(record).__name__}"
            )
        if source is None:
            known = [
                sum(bool(each.find(str(key))) for key in record if key != NAME) for each in self._spellings
            ]
            source = known.index(max(known))
        given = [(self._column(str(key), source), text_of(value)) for key, value in record.items()]
        for column, text in given:
            check_cell(text or "", "name" if column == NAME else column)
        return Query(source, {column: text for column, text in given if text and not text.isspace()})

    def clean(self, queries: Sequence[Query], rules: Rules) -> tuple[pl.DataFrame, RuleKeys]:
        """Return normal forms and rule keys. The queries must share one source and one `schema_of`."""
        from samewise.clustering.rule_keys import rule_keys_of  # it loads the compiler

        columns = dict.fromkeys(column for query in queries for column in query.values) or [NAME]
        cells = [
            pl.Series(name, [query.values.get(name) for query in queries], pl.String) for name in columns
        ]
        given = pl.DataFrame(cells), self._names[queries[0].source], self.schema_of(queries[0])
        return clean(*given), rule_keys_of(rules, *given)

    def schema_of(self, query: Query) -> Schema:
        return self.schema if NAME in query.values else self._plain

    def _column(self, key: str, source: int) -> str:
        if key == NAME:
            return NAME
        if column := self._spellings[source].find(key):
            return column
        if suggested_role(header_words(key)) in (Piece.FULL_NAME, Piece.SOME_NAME):
            return NAME
        raise self._spellings[source].unknown(key)


def _taking_a_name(schema: Schema, sources: Sequence[str]) -> Schema:
    """Return the schema with NAME split into a person's names, or else read as the record's title."""
    kinds = [field.kind for field in schema.fields]
    if Kind.FAMILY_NAME in kinds:
        places = [kinds.index(kind) for kind in NAME_PARTS if kind in kinds]
    else:
        places = [next((kinds.index(kind) for kind in NAMING_KINDS if kind in kinds), 0)]

    def reading_it(field: Field) -> Field:
        if field.kind not in NAME_PARTS:
            return replace(field, columns=dict.fromkeys(sources, (NAME,)))
        columns = {source: (*field.columns.get(source, ()), NAME) for source in sources}
        return replace(field, columns=columns, readings=dict.fromkeys(sources, Reading(full_name=NAME)))

    fields = (reading_it(field) if at in places else field for at, field in enumerate(schema.fields))
    return replace(schema, fields=tuple(fields))
