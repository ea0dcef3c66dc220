"""What was decided about the columns: all that is needed to clean any row, now or later."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from samewise.errors import SamewiseError
from samewise.fields.kinds import FULL_NAME, Kind, Piece, Role


@dataclass(frozen=True)
class Reading:
    """How one source writes a field."""

    full_name: str | None = None  # the column from which this part of a name is cut
    family_first: bool = False  # "Smith John", with no comma to show it
    parts: tuple[str, ...] = ()  # what each column of a split date holds: "day", "month" or "year"
    day_first: bool = False
    contrary: str = ""  # marks, such as ".", whose dates have the day and the month the other way round
    latest_year: int = 2029  # a two-digit year is the latest one that fits, up to this
    decimal_comma: bool = False
    duration: bool = False  # "m" is minutes, not metres
    scales: tuple[float, ...] = ()  # in base units, each unit that a bare number may be in
    typical: float = 1.0  # in base units; chooses among the scales
    digits: int = 0  # the usual length of a phone number or an all-digit postcode
    scheme: str | None = None  # "ssn", "barcode", "state" or "longitude first"


@dataclass(frozen=True)
class Field:
    """One piece of evidence, and the columns that hold it in each source."""

    name: str
    kind: Kind
    columns: Mapping[str, tuple[str, ...]]
    readings: Mapping[str, Reading] = field(default_factory=dict)  # by source
    suspicious: tuple[str, ...] = ()  # in normal form: values that too many unrelated rows share


@dataclass(frozen=True)
class Schema:
    fields: tuple[Field, ...]
    set_aside: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # source, column, reason

    @property
    def kinds(self) -> dict[str, Kind]:
        return {each.name: each.kind for each in self.fields}

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False, indent=1)

    @classmethod
    def from_json(cls, text: str) -> Self:
        saved = json.loads(text)
        fields = tuple(
            Field(
                each["name"],
                Kind(each["kind"]),
                _with_tuples(each["columns"]),
                {source: Reading(**_with_tuples(reading)) for source, reading in each["readings"].items()},
                tuple(each["suspicious"]),
            )
            for each in saved["fields"]
        )
        return cls(fields, saved["set_aside"])


@dataclass(frozen=True)
class Overrides:
    """What the user said, which beats whatever would be inferred."""

    kinds: Mapping[str, str] = field(default_factory=dict)  # by column: a Kind's value, or "full name"
    ignore: tuple[str, ...] = ()
    use: tuple[str, ...] = ()  # never set aside
    pairings: tuple[Mapping[str, tuple[str, ...]], ...] = ()  # each is one field: its columns by source


def _with_tuples(saved: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()}


_CHOICES: dict[str, Role] = {FULL_NAME: Piece.FULL_NAME, **{kind.value: kind for kind in Kind}}
# More choices than this would bury the message.
MOST_LISTED = 40


def chosen_roles(overrides: Overrides, headers: Mapping[str, Sequence[str]]) -> dict[str, Role]:
    """The role that the user gave each column. Raises if the overrides name anything that does not exist."""
    everywhere = list(dict.fromkeys(header for each in headers.values() for header in each))
    for column in (*overrides.kinds, *overrides.ignore, *overrides.use):
        _require(column, everywhere, "column", "")
    for column, kind in overrides.kinds.items():
        _require(kind, _CHOICES, "kind", f" for column {column!r}")
    for column in overrides.use:
        if column in overrides.ignore:
            raise SamewiseError(f"Column {column!r} is both used and ignored; keep one of the two.")
    paired = set()
    for pairing in overrides.pairings:
        for source, columns in pairing.items():
            _require(source, headers, "source", "")
            for column in columns:
                _require(column, headers[source], "column", f" in {source}")
                if (source, column) in paired or column in overrides.ignore:
                    clash = "ignored" if column in overrides.ignore else "in another pairing"
                    raise SamewiseError(
                        f"Column {column!r} of {source} is paired but also {clash}; keep one of the two."
                    )
                paired.add((source, column))
    return {column: _CHOICES[kind] for column, kind in overrides.kinds.items()}


def _require(name: str, choices: Collection[str], noun: str, where: str) -> None:
    if name not in choices:
        listed = ", ".join(" ".join(choice.split()) for choice in list(choices)[:MOST_LISTED])
        more = ", ..." if len(choices) > MOST_LISTED else ""
        raise SamewiseError(f"Unknown {noun} {name!r}{where}; the choices are {listed}{more}.")


def column_kinds(schema: Schema) -> dict[str, dict[str, str]]:
    kinds: dict[str, dict[str, str]] = defaultdict(dict)
    for each in schema.fields:
        for source, columns in each.columns.items():
            reading = each.readings.get(source)
            for column in columns:
                is_full_name = reading is not None and reading.full_name == column
                kinds[source].setdefault(column, FULL_NAME if is_full_name else each.kind.value)
    return dict(kinds)
