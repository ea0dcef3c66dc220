"""The schema: what was decided about the columns, and all that is needed to clean any row later."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from samewise.errors import SamewiseError
from samewise.fields.kinds import FULL_NAME, NAME_PARTS, Kind, Piece, Role

MOST_NAMED = 8  # columns in a sentence
DESCRIBES_THE_ROW = "describes each row"  # why a column such as an order's date is set aside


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
    scheme: str | None = None  # "ssn", "barcode", "state", "longitude first" or "personal"
    latin: bool = False  # the field mixes Latin with another script, so the other is transliterated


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
    aliases: Mapping[str, str] = field(default_factory=dict)  # the user's: a spelling, and what it stands for
    placeholders: tuple[str, ...] = ()  # the user's: values that mean "missing"
    subject: str = "records"  # what is being matched, such as "people" or "payments"
    party: str | None = None  # in a table of events, the columns that say whose they are, joined by commas
    warning: str | None = None  # why the result that these fields gave should not be trusted

    @property
    def kinds(self) -> dict[str, Kind]:
        return {each.name: each.kind for each in self.fields}

    def matching(self) -> str:
        """Return the sentences that say what is being matched, by what, and which columns are passed over."""
        compared = ("name" if each.kind in NAME_PARTS else each.name for each in self.fields)
        said = f"Matching {self.subject} by {_listed(list(dict.fromkeys(compared)))}."
        aside = (
            column
            for reasons in self.set_aside.values()
            for column, why in reasons.items()
            if why == DESCRIBES_THE_ROW
        )
        if columns := list(dict.fromkeys(aside)):
            said += f" {_listed(columns)} {'describe' if columns[1:] else 'describes'} each row."
        if self.party:
            name = self.party.partition(",")[0]
            said += f" To group the rows by {name} instead, use --on {shlex.quote(self.party)}."
        return said


@dataclass(frozen=True)
class Overrides:
    """What the user said, which beats whatever would be inferred."""

    kinds: Mapping[str, str] = field(default_factory=dict)  # by column: a Kind's value, or "full name"
    on: tuple[str, ...] = ()  # if there are any, only these columns are compared
    ignore: tuple[str, ...] = ()
    use: tuple[str, ...] = ()  # never set aside
    pairings: tuple[Mapping[str, tuple[str, ...]], ...] = ()  # each is one field: its columns by source
    aliases: Mapping[str, str] = field(default_factory=dict)
    placeholders: tuple[str, ...] = ()


def _listed(names: list[str]) -> str:
    *first, last = (
        [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED} more"]
        if names[MOST_NAMED + 1 :]
        else names or ["nothing"]
    )
    return f"{', '.join(first)} and {last}" if first else last


_CHOICES: dict[str, Role] = {FULL_NAME: Piece.FULL_NAME, **{kind.value: kind for kind in Kind}}
# More choices than this would bury the message.
MOST_LISTED = 40


def chosen_roles(overrides: Overrides, headers: Mapping[str, Sequence[str]]) -> dict[str, Role]:
    """Return the role that the user gave each column. Refuse overrides that name something unknown."""
    everywhere = list(dict.fromkeys(header for each in headers.values() for header in each))
    for column in (*overrides.kinds, *overrides.on, *overrides.ignore, *overrides.use):
        _require(column, everywhere, "column", "")
    for column, kind in overrides.kinds.items():
        _require(kind, _CHOICES, "kind", f" for column {column!r}")
    for column in (*overrides.use, *overrides.on):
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
