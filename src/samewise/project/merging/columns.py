"""The columns of a merged table: which of the sources' columns each one holds, and how its cells vote."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from rapidfuzz.fuzz import token_set_ratio

from samewise.clustering.fusion import EMPTY, PARTIAL, PLACEHOLDER, UNREADABLE, WHOLE, Ballot, Groups, Numbers
from samewise.fields import placeholders
from samewise.fields.clean import clean
from samewise.fields.infer import infer_schema
from samewise.fields.kinds import DATES, NAME_PARTS, PROSE, Kind
from samewise.fields.lexicon import header_words
from samewise.fields.schema import Field, Overrides, Reading, Schema
from samewise.pipeline.results.run import Run
from samewise.tables.columns import column as column_of
from samewise.tables.columns import distinct_names, plain_name
from samewise.tables.source import Source
from samewise.tables.strings import blank

WHEREABOUTS = (Kind.POSTCODE, Kind.PLACE, Kind.COORDINATES)
OF_BIRTH = frozenset(("birth", "birthplace", "born", "geburtsort", "naissance", "nacimiento", "nationality"))
DATE_ORDER = ("year", "month", "day")
# Each part's importance in choosing the row that supplies a name or an address. The default is 1.
WEIGHTS: dict[Kind | None, float] = {Kind.ADDRESS: 3.0, Kind.MIDDLE_NAME: 0.25, Kind.GENERATION: 0.25}
ANCHORS = (Kind.ADDRESS, Kind.POSTCODE, Kind.COORDINATES, *DATES)
WORDS = (*NAME_PARTS, *PROSE, Kind.PLACE, Kind.ADDRESS)  # kinds that are best with capitals and accents
RECURRING = (*WORDS, Kind.POSTCODE)  # kinds whose correct values recur in other entities
# Kinds that say what a column means. Two columns of dates or of numbers may mean anything.
SELF_EXPLANATORY = (*NAME_PARTS, *WHEREABOUTS, Kind.SEX, Kind.ADDRESS, Kind.PHONE, Kind.EMAIL, Kind.TITLE)
ABRIDGED: dict[Kind | None, str] = {
    Kind.GIVEN_NAME: r"^[a-z](?: |$)",
    Kind.MIDDLE_NAME: "^[a-z]$",
    **dict.fromkeys(DATES, r"\?"),
}
CAPITALS, ACCENTS = 0.02, 0.01  # a spelling's bonus: less than one vote, in any but a huge entity
ALIKE = 50  # the similarity, out of 100, from which words agree; unrelated ones seldom reach it
ENTITIES_COMPARED = 1000  # enough to tell whether two columns mostly agree

TEXT, NORMAL = pl.col("text"), pl.col("normal")
PLAIN = pl.col("plain")  # the text in lower case, where there is no normal form

Headers = dict[str, tuple[str, ...]]  # by source


@dataclass(eq=False)
class Column:
    """One column of the merged table."""

    name: str
    headers: Headers  # where a source has several, they are pieces that this column joins
    fields: list[Field] = field(default_factory=list)

    @property
    def kind(self) -> Kind | None:
        return self.fields[0].kind if self.fields else None


def columns_of(schema: Schema, headers: Mapping[str, Sequence[str]]) -> list[Column]:
    """Return the columns in the sources' order. Paired columns become one, as do those with one header."""
    paired = [*_full_names(schema), *(each for one in schema.fields for each in _counterparts(one))]
    column_at = {(s, names[0]): each for each in paired for s, names in each.items() if len(names) == 1}
    columns: list[Column] = []
    for source, names in headers.items():
        for name in names:
            if any(column.headers.get(source) == (name,) for column in columns):
                continue
            own = column_at.get((source, name), {source: (name,)})
            namesakes = (c for c in columns if c.name == name and not c.headers.keys() & own.keys())
            if namesake := next(namesakes, None):
                namesake.headers |= own
            else:
                columns.append(Column(name, dict(own)))
    for column, name in zip(columns, distinct_names([column.name for column in columns]), strict=True):
        column.name = name
        column.fields = [
            each
            for each in schema.fields
            if any({*names} & {*each.columns.get(source, ())} for source, names in column.headers.items())
        ]
    return columns


def bundles_of(schema: Schema, columns: Sequence[Column]) -> list[list[Column]]:
    """Group the columns whose values only make sense together, such as a street and its town."""
    bundles = [[column] for column in columns]
    for fields in (*([each] for each in schema.fields), _name(schema), *_addresses(columns)):
        joined = [bundle for bundle in bundles if any(f in fields for c in bundle for f in c.fields)]
        for bundle in joined[1:]:
            joined[0] += bundle
            bundles.remove(bundle)
    return bundles


def _unmatched_parts(run: Run) -> Iterator[Field]:
    """Yield the names and addresses that were set aside in matching: their parts must still stay together."""
    frames = {
        source.name: pl.DataFrame([source.rows.get_column(name) for name in names])
        for source in run.sources
        if (names := [name for name in run.schema.set_aside.get(source.name, ()) if name in source.rows])
    }
    if frames:
        use = tuple(name for frame in frames.values() for name in frame.columns)
        for each in infer_schema(frames, Overrides(use=use)).fields:
            if each.kind in (*NAME_PARTS, *WHEREABOUTS, Kind.ADDRESS):
                yield replace(each, name=f"{each.name} (set aside)")


def _pieces(one: Field, source: str) -> tuple[str, ...]:
    reading = one.readings.get(source, Reading())
    names = tuple(name for name in one.columns.get(source, ()) if name != reading.full_name)
    if len(names) > 1 and len(names) == len(reading.parts):
        return tuple(names[reading.parts.index(part)] for part in DATE_ORDER if part in reading.parts)
    return names


def _counterparts(one: Field) -> Iterator[Headers]:
    """Yield a column for each piece that sources cut alike, and a whole one if any source has it whole."""
    pieces = {source: names for source in one.columns if (names := _pieces(one, source))}
    for count in sorted({len(names) for names in pieces.values()}):
        alike = {source: names for source, names in pieces.items() if len(names) == count}
        if count == 1:
            yield pieces
        else:
            for at in range(count):
                yield {source: (names[at],) for source, names in alike.items()}


def _full_names(schema: Schema) -> Iterator[Headers]:
    cut = [each for each in schema.fields if any(reading.full_name for reading in each.readings.values())]
    whole: Headers = {s: (r.full_name,) for each in cut for s, r in each.readings.items() if r.full_name}
    sources = {source: None for each in cut for source in each.columns}
    pieces = {source: tuple(name for each in cut for name in _pieces(each, source)) for source in sources}
    # A lone surname is no full name, and has a column of its own.
    yield {source: names for source, names in pieces.items() if len(names) > 1} | whole


def _name(schema: Schema) -> list[Field]:
    """Return the parts of the person's name. A second field of one kind is a maiden name, or another's."""
    return list({each.kind: each for each in reversed(schema.fields) if each.kind in NAME_PARTS}.values())


def _addresses(columns: Sequence[Column]) -> list[list[Field]]:
    """Return each address's fields. A town goes with the street whose header is most alike, or nearest."""
    words = [set(header_words(column.name)) for column in columns]
    streets = [at for at, column in enumerate(columns) if column.kind is Kind.ADDRESS]
    places = [at for at, c in enumerate(columns) if c.kind in WHEREABOUTS and not words[at] & OF_BIRTH]
    anchors = streets or [at for at in places if columns[at].kind is Kind.POSTCODE]
    addresses = {at: list(columns[at].fields) for at in anchors}
    for place in places if anchors else ():
        _, _, _, anchor = min(
            (-len(words[at] & words[place]), at > place, abs(at - place), at) for at in anchors
        )
        addresses[place if place in addresses else anchor] += columns[place].fields
    return list(addresses.values())


class Cells:
    """A run's cells, arranged in the columns of its merged table."""

    def __init__(self, run: Run) -> None:
        self._run = run
        paired = replace(run.schema, fields=(*run.schema.fields, *_unmatched_parts(run)))
        self._cleaned = {each.name: clean(each.rows, each.name, paired) for each in run.sources}
        self.notes: list[str] = []
        fields = tuple(part for each in paired.fields for part in self._split_by_agreement(each))
        headers = {source.name: source.rows.columns for source in run.sources}
        self.paired_columns = columns_of(paired, headers)  # whether or not they agree
        self.schema = replace(run.schema, fields=fields)
        self.columns = columns_of(self.schema, headers)

    def text(self, column: Column) -> pl.Series:
        """Return the column's cells as they were written, for all the run's rows."""
        return pl.concat([_text(source, column) for source in self._run.sources], rechunk=True)

    def ballot(self, column: Column, text: pl.Series, rows: Numbers, groups: Groups) -> Ballot:
        """Return the votes of these rows. `text` is the column's text for all the run's rows."""
        normal = pl.concat([self._normal(source, column) for source in self._run.sources], rechunk=True)
        cells = pl.DataFrame({"text": text, "normal": normal})[rows]
        plain = pl.when(NORMAL.is_null()).then(TEXT).str.strip_chars().str.to_lowercase()
        cells = cells.with_columns(plain=plain.str.replace_all(r"\s\s+", " "))
        judged = cells.select(key=NORMAL.fill_null(PLAIN).hash(), quality=_quality(column))
        key, quality = judged["key"].to_numpy(), judged["quality"].to_numpy()
        voting = groups.leading([quality]) & (quality > EMPTY)
        neatness = groups.share(cells["text"].hash().to_numpy(), voting)
        if column.kind in WORDS:
            is_cased = TEXT.str.contains(r"^\p{Lu}.*\p{Ll}")
            looks = CAPITALS * is_cased + ACCENTS * (TEXT.str.len_bytes() > TEXT.str.len_chars())
            neatness = neatness + cells.select(looks.fill_null(0)).to_series().to_numpy()
        frequency = np.zeros(len(rows))
        if column.kind in RECURRING:
            counts = normal.hash().to_frame("normal").select(pl.len().over(NORMAL)).to_series().to_numpy()
            frequency = np.log(counts[rows]) * (voting & (quality >= PARTIAL))
        weight = WEIGHTS.get(column.kind, 1.0)
        return Ballot(
            key, quality, groups.share(key, voting), frequency, neatness, weight, column.kind in ANCHORS
        )

    def _normal(self, source: Source, column: Column) -> pl.Series:
        headers = column.headers.get(source.name, ())
        fields = tuple(each for each in column.fields if {*headers} & {*each.columns.get(source.name, ())})
        if not fields:
            return _nothing(source)
        if not any(_is_piece(each, source.name, headers) for each in fields):
            cleaned = self._cleaned[source.name]
        else:  # a piece of a field is judged by itself
            pieces = pl.DataFrame([source.rows.get_column(header) for header in headers])
            cleaned = clean(pieces, source.name, Schema(fields))
        return _joined([column_of(cleaned, each.name) for each in fields], " ")

    def _split_by_agreement(self, paired: Field) -> Iterator[Field]:
        """Yield the field once for each set of sources that agree on it, so that none hides another."""
        rest = [source for source, names in paired.columns.items() if names]
        while rest:
            first, *others = rest
            rest = [other for other in others if not self._agree(paired, first, other)]
            for other in rest:
                ours, theirs = (" + ".join(paired.columns[source]) for source in (first, other))
                self.notes.append(
                    f"{ours} of {first} and {theirs} of {other} stay separate columns, "
                    "because matched rows do not show that they hold the same values"
                )
            kept = [first, *(other for other in others if other not in rest)]
            yield replace(
                paired,
                columns={source: paired.columns[source] for source in kept},
                readings={source: each for source, each in paired.readings.items() if source in kept},
            )

    def _agree(self, paired: Field, *sources: str) -> bool:
        """Return whether two sources give the field one header, or mostly the same value within an entity."""
        if len({tuple(map(plain_name, paired.columns[source])) for source in sources}) == 1:
            return True
        ours, theirs = (
            column_of(self._cleaned[source], paired.name)
            .to_frame()
            .with_columns(
                entity=self._run.entity_ids[self._run.source_of_row == self._run.source_named(source)]
            )
            .drop_nulls()
            .group_by("entity")
            .min()
            for source in sources
        )
        both = ours.join(theirs, "entity").sort("value", "value_right")
        if both.is_empty():
            return paired.kind in SELF_EXPLANATORY
        values = both.drop("entity").gather_every(both.height // ENTITIES_COMPARED + 1).rows()
        alike = [a == b or (paired.kind in WORDS and token_set_ratio(a, b) >= ALIKE) for a, b in values]
        return 2 * sum(alike) > len(alike)


def _quality(column: Column) -> pl.Expr:
    """Return the expression that grades each cell, from EMPTY to WHOLE."""
    abridged = ABRIDGED.get(column.kind)
    if any(
        _is_piece(each, source, names) for each in column.fields for source, names in column.headers.items()
    ):
        abridged = None if column.kind in DATES else abridged  # a month is not a date that lacks its day
    return (
        pl.when(TEXT.is_null() | (PLAIN == ""))
        .then(EMPTY)
        .when(PLAIN.is_in(list(placeholders.ANYWHERE)))
        .then(PLACEHOLDER)
        .when(NORMAL.is_null())
        .then(UNREADABLE if column.fields else WHOLE)
        .when(NORMAL.str.contains(abridged) if abridged else False)
        .then(PARTIAL)
        .otherwise(WHOLE)
    )


def _is_piece(one: Field, source: str, headers: Sequence[str]) -> bool:
    return not {*one.columns.get(source, ())} <= {*headers}


def _text(source: Source, column: Column) -> pl.Series:
    pieces = [column_of(source.rows, header) for header in column.headers.get(source.name, ())]
    if len(pieces) < 2:
        return pieces[0] if pieces else _nothing(source)
    no_piece = list(placeholders.ANYWHERE - placeholders.NAMES_TOO)
    pieces = [each.str.strip_chars() for each in pieces]
    pieces = [blank(each, each.str.to_lowercase().is_in(no_piece)) for each in pieces]
    if column.kind in DATES:
        return _joined([piece.str.zfill(2) for piece in pieces], "-")
    return _joined(pieces, " ")


def _joined(pieces: Sequence[pl.Series], separator: str) -> pl.Series:
    if len(pieces) == 1:
        return pieces[0]
    frame = pl.DataFrame({str(at): piece for at, piece in enumerate(pieces)})
    joined = pl.concat_str(pl.all(), separator=separator, ignore_nulls=True).replace("", None)
    return frame.select(value=joined).to_series()


def _nothing(source: Source) -> pl.Series:
    return pl.Series("value", dtype=pl.String).extend_constant(None, source.rows.height)
