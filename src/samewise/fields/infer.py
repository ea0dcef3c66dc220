"""Work out a schema from raw tables: set columns aside, guess the rest, then assemble and pair the fields."""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import replace

import polars as pl

from samewise.errors import SamewiseError
from samewise.fields import placeholders, readings, useless
from samewise.fields.assemble import Draft, assemble
from samewise.fields.context import Roles, settle, without_owners
from samewise.fields.guess import guess
from samewise.fields.kinds import NAME_PARTS, Kind, Piece, Role
from samewise.fields.lexicon import is_meaningless
from samewise.fields.linking import Alignment, align
from samewise.fields.pairing import Across, pair, shared_kind
from samewise.fields.profile import Profile, pooled, profiles, sample_rows
from samewise.fields.readings import suspicious_values
from samewise.fields.schema import DESCRIBES_THE_ROW, Field, Overrides, Schema, chosen_roles
from samewise.fields.selection import Selection, select
from samewise.tables.strings import column_of

_NOTHING_SAID = Overrides()
NUMBERS_THE_ROWS = "numbers the rows"
_UNNAMING = (
    Kind.CATEGORY,
    Kind.TEXT,
    Kind.PEOPLE,
    Kind.NUMBER,
    Kind.AMOUNT,
    Kind.PRICE,
    Kind.YEAR,
    Kind.SIZE,
    Kind.DATE,
)
NO_COUNTERPART = "the other source has nothing like it"
NOT_ASKED_FOR = "not among the columns to match on"


def infer_schema(
    frames: Mapping[str, pl.DataFrame], overrides: Overrides = _NOTHING_SAID, link: bool = False
) -> Schema:
    """Decide what the text columns of one or more sources hold. The order of the rows does not matter."""
    chosen = chosen_roles(overrides, {source: frame.columns for source, frame in frames.items()})
    # An event's date is read and paired as any other date, so it takes its own kind last.
    event_dates = {header for header, role in chosen.items() if role is Kind.EVENT_DATE}
    chosen |= dict.fromkeys(event_dates, Kind.DATE)
    empty = (*placeholders.ANYWHERE, *overrides.placeholders)
    frames = {source: placeholders.drop_everywhere(frame, empty) for source, frame in frames.items()}
    samples = {source: sample_rows(frame) for source, frame in frames.items()}
    columns = [
        column for source, frame in frames.items() for column in profiles(frame, samples[source], source)
    ]
    by_place = {(column.source, column.header): column for column in columns}
    pairings = [
        [by_place[source, header] for source, headers in pairing.items() for header in headers]
        for pairing in overrides.pairings
    ]
    wanted = {c for c in columns if c.header in (*chosen, *overrides.use, *overrides.on)}.union(*pairings)
    namesakes = _namesakes(columns)

    reasons = {column: "ignored in the settings" for column in columns if column.header in overrides.ignore}
    if overrides.on:
        reasons |= dict.fromkeys(_not_asked_for(columns, pairings, overrides.on), NOT_ASKED_FOR)
    reasons |= _useless(columns, frames, namesakes, wanted.union(reasons))
    guessed = _guesses([column for column in columns if column not in reasons], namesakes, chosen)
    fixed = {column for column in guessed if column.header in chosen}
    aligned = align(guessed, _only(frames, guessed), fixed.union(*pairings)) if link else Alignment(guessed)
    reasons |= {c: NO_COUNTERPART for c in guessed if c not in aligned.roles and c not in wanted}
    guessed = {c: aligned.roles.get(c, role) for c, role in guessed.items() if c not in reasons}
    pairings, fixed = pairings + aligned.spread, fixed | aligned.settled
    wanted = wanted.union(*aligned.spread)
    kept, shared = _only(frames, guessed), set().union(*aligned.counterparts)
    selection = Selection(set(), {})
    if all(frame.width for frame in kept.values()):
        selection = select(guessed, kept, link, wanted | shared | fixed)
    reasons |= dict.fromkeys(selection.row_level, DESCRIBES_THE_ROW)
    reasons |= dict.fromkeys(selection.contact, "only says whose event it is")
    guessed, fixed = {**guessed, **selection.names}, fixed.union(selection.names)

    roles: Roles = {}
    for source in frames:
        table = {c: role for c, role in guessed.items() if c.source == source and c not in reasons}
        table = settle(table, fixed)
        reasons |= useless.repeats(
            table, wanted, prefer=[column for column in table if namesakes[column][1:] or column in shared]
        )
        roles |= {column: role for column, role in table.items() if column not in reasons}

    across = dict(selection.across)
    for left, right in aligned.counterparts:
        across[left.header, right.header] = across[right.header, left.header] = 1.0
    groups = _groups(roles, [[c for c in each if c in roles] for each in pairings], across)
    _check_kinds(groups, chosen)
    fields = _fields(groups, _kinds(groups, chosen, link))
    if selection.event_date and selection.event_date not in chosen:
        event_dates.add(selection.event_date)
    fields = [_as_event_date(each, event_dates) for each in fields]
    fields = [replace(each, suspicious=suspicious_values(each, fields, samples)) for each in fields]
    set_aside = {s: {c.header: reasons[c] for c in columns if c.source == s and c in reasons} for s in frames}
    subject = _subject([each.kind for each in fields], selection.events)
    return Schema(
        tuple(fields), set_aside, overrides.aliases, overrides.placeholders, subject, selection.party
    )


def _as_event_date(field: Field, event_dates: set[str]) -> Field:
    """Return the field as an event date if it is a date in one of these columns, and else unchanged."""
    headers = {header for columns in field.columns.values() for header in columns}
    return (
        replace(field, kind=Kind.EVENT_DATE) if field.kind is Kind.DATE and headers & event_dates else field
    )


def _only(frames: Mapping[str, pl.DataFrame], columns: Collection[Profile]) -> dict[str, pl.DataFrame]:
    return {
        source: pl.DataFrame([frame.get_column(c.header) for c in columns if c.source == source])
        for source, frame in frames.items()
    }


def _not_asked_for(
    columns: Sequence[Profile], pairings: Sequence[list[Profile]], on: Sequence[str]
) -> set[Profile]:
    """Return the columns outside `on`, but for those that a pairing ties to one in it."""
    asked = {column for column in columns if column.header in on}
    asked.update(*(pairing for pairing in pairings if asked.intersection(pairing)))
    for source in dict.fromkeys(column.source for column in columns):
        if not any(column.source == source for column in asked):
            raise SamewiseError(f"{source} has none of the columns to match on; name its own columns too")
    return set(columns) - asked


def _subject(kinds: Sequence[Kind], events: bool) -> str:
    named = Kind.TITLE in kinds
    if Kind.EVENT_DATE in kinds:
        return "events"
    if events:
        return "payments" if Kind.AMOUNT in kinds or Kind.PRICE in kinds else "events"
    if Kind.FAMILY_NAME in kinds or Kind.GIVEN_NAME in kinds:
        return "people"
    if Kind.COMPANY in kinds and not named:
        return "organisations"
    if {Kind.ADDRESS, Kind.COORDINATES} & {*kinds} and Kind.YEAR not in kinds:
        return "places" if named else "addresses"
    return "things" if named else "records"


def _namesakes(columns: Sequence[Profile]) -> dict[Profile, list[Profile]]:
    """Return, for each column, the columns of all sources that have its header, itself included."""
    groups: dict[object, list[Profile]] = {}
    for column in columns:
        key = column if is_meaningless(column.words) else column.header.strip().casefold()
        groups.setdefault(key, []).append(column)
    return {column: group for group in groups.values() for column in group}


def _useless(
    columns: Sequence[Profile],
    frames: Mapping[str, pl.DataFrame],
    namesakes: Mapping[Profile, list[Profile]],
    spared: Container[Profile],
) -> dict[Profile, str]:
    reasons = {}
    constant: dict[str, list[Profile]] = {source: [] for source in frames}
    for column in columns:
        if column in spared:
            continue
        whole = column_of(frames[column.source], column.header)
        if not column.values:
            reasons[column] = "empty"
        elif useless.is_row_key(column, whole, (c for c in columns if c.source != column.source)):
            reasons[column] = NUMBERS_THE_ROWS
        elif useless.is_constant(column, whole, namesakes[column]):
            constant[column.source].append(column)
    for source, same in constant.items():
        if any(column.distinct > 1 for column in columns if column.source == source):
            needless = useless.needless({column: guess(column) for column in same}, frames[source].height)
            reasons |= dict.fromkeys(needless, "the same in every row")
    return reasons


def _guesses(
    columns: list[Profile], namesakes: Mapping[Profile, list[Profile]], chosen: Mapping[str, Role]
) -> Roles:
    roles: Roles = {}
    for column in columns:
        group = namesakes[column]
        if column.header in chosen:
            roles[column] = chosen[column.header]
        elif group[0] in roles:
            roles[column] = roles[group[0]]
        else:
            view = pooled(group) if group[1:] else column
            roles[column] = guess(view) if view.values else Kind.TEXT
    return without_owners(roles) | {column: roles[column] for column in columns if column.header in chosen}


def _groups(roles: Roles, pairings: Sequence[list[Profile]], across: Across) -> list[list[Draft]]:
    """Return the drafts that make up each field."""
    roles = dict(roles)
    forced = []
    for columns in pairings:
        sides = [
            [c for c in columns if c.source == source] for source in dict.fromkeys(c.source for c in columns)
        ]
        if len(sides) > 1 and _is_a_whole_name(sides, roles):
            # Names pair by their parts, so it is enough to say what each column is.
            for side in sides:
                if len(side) == 1:
                    roles[side[0]] = Piece.FULL_NAME
                elif not all(roles[column] in NAME_PARTS for column in side):
                    roles |= dict.fromkeys(side, Kind.MIDDLE_NAME) | {
                        side[0]: Kind.GIVEN_NAME,
                        side[-1]: Kind.FAMILY_NAME,
                    }
        elif sides:
            forced.append([_as_one({column: roles.pop(column) for column in side}) for side in sides])
    sources = dict.fromkeys(column.source for column in roles)
    groups = pair(
        [assemble({c: role for c, role in roles.items() if c.source == s}) for s in sources], across
    )
    main = [group for group in forced if shared_kind(group) in (Kind.TITLE, Kind.GIVEN_NAME)]
    return main + groups + [group for group in forced if group not in main]


def _is_a_whole_name(sides: list[list[Profile]], roles: Roles) -> bool:
    held = [{roles[column] for column in side} for side in sides]
    return any(each == {Piece.FULL_NAME} or {Kind.GIVEN_NAME, Kind.FAMILY_NAME} <= each for each in held)


def _as_one(roles: Roles) -> Draft:
    drafts = assemble(roles)
    whole = [draft for draft in drafts if len(draft.columns) == len(roles)]
    return whole[0] if whole else Draft(drafts[0].name, shared_kind(drafts), list(roles))


def _check_kinds(groups: Sequence[list[Draft]], chosen: Mapping[str, Role]) -> None:
    """Refuse two kinds for columns that are compared with each other, as only one could take effect."""
    for group in groups:
        said = {draft.kind: draft.columns[0].header for draft in group if draft.columns[0].header in chosen}
        if len(said) > 1:
            both = " and ".join(f"{header!r} as {kind.value}" for kind, header in said.items())
            raise SamewiseError(f"columns that are compared with each other need one kind, not {both}")


def _kinds(groups: Sequence[list[Draft]], chosen: Mapping[str, Role], link: bool) -> list[Kind]:
    """Return each field's kind.

    If no field that the sources share names a record, the most varied text does.
    """
    said = [[draft for draft in group if draft.columns[0].header in chosen] for group in groups]
    kinds = [shared_kind(own or group) for own, group in zip(said, groups, strict=True)]
    shared = [at for at, group in enumerate(groups) if len(group) > link]
    if link:
        kinds = [
            Kind.TEXT if kind is Kind.TITLE and at not in shared and not said[at] else kind
            for at, kind in enumerate(kinds)
        ]
    if all(kinds[at] in _UNNAMING for at in shared):
        texts = [at for at in shared if kinds[at] in (Kind.CATEGORY, Kind.TEXT, Kind.PEOPLE) and not said[at]]
        if texts:
            kinds[max(texts, key=lambda at: groups[at][0].columns[0].distinct)] = Kind.TITLE
    return kinds


def _fields(groups: Sequence[list[Draft]], kinds: Sequence[Kind]) -> list[Field]:
    fields: dict[str, Field] = {}
    for group, kind in zip(groups, kinds, strict=True):
        name = stem = group[0].name or kind.value
        number = 1
        while name in fields:
            number += 1
            name = f"{stem} {number}"
        columns = {draft.source: tuple(column.header for column in draft.columns) for draft in group}
        fields[name] = Field(name, kind, columns, readings.fit(group, kind, Kind.FAMILY_NAME in kinds))
    return list(fields.values())
