"""Read each of two linked sources in the light of the other, since both are about the same things.

Columns correspond if they hold the same words in the surest matches. That needs no header and no kind, so it
can correct the guesses about both.
"""

from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass, field

from samewise.fields.agreement import Coverage, Frames, measure_coverage
from samewise.fields.context import Roles, by_source, is_about_people, settle
from samewise.fields.guess import MOST, given_names_among
from samewise.fields.kinds import NAME_PARTS, PROSE, Kind, Piece, Role
from samewise.fields.lexicon import is_meaningless
from samewise.fields.profile import Profile
from samewise.fields.selection import likely_naming

RELATED = 0.25  # the share of a column's words that another must hold for the two to be related at all
PART_OF = 0.4  # likewise, for the column to be one of those that the other is spread over
WHOLE = 0.9  # likewise, for nothing to be left for further columns to hold
SPARSE_DOUBT = 1.5  # how much more is asked of columns that are often empty, since fewer matches show them

# Of two corresponding columns, the one whose role is later here takes the other's. Unlisted roles come first.
_VAGUE: tuple[Role, ...] = (
    Kind.PEOPLE, Piece.FULL_NAME, Kind.COMPANY, Kind.YEAR, Kind.TITLE, Kind.CODE, Piece.SOME_NAME, Kind.PRICE,
    Kind.AMOUNT, Kind.NUMBER, Kind.TEXT, Kind.CATEGORY,
)  # fmt: skip
_UNKNOWN = (Kind.TEXT, Kind.CATEGORY, Kind.CODE, Kind.NUMBER, Piece.SOME_NAME)
_NAMING: set[Role] = {Kind.TITLE, Kind.COMPANY, Piece.SOME_NAME}
# These keep their roles beside a column that holds the whole name, date, address or position.
_PIECES = (*NAME_PARTS, Piece.DAY, Piece.MONTH, Piece.HOUSE_NUMBER, Piece.LATITUDE, Piece.LONGITUDE)
# Two columns of one of these sets may correspond and share no word: dates that lag, prices that differ, codes
# for sex, or names in two scripts.
_COMPARABLE: tuple[Set[Role], ...] = (
    {Piece.FULL_NAME, *NAME_PARTS},
    _NAMING,
    {Kind.DATE, Kind.YEAR, Piece.DAY, Piece.MONTH},
    {Kind.PRICE, Kind.AMOUNT},
    {Kind.COORDINATES, Piece.LATITUDE, Piece.LONGITUDE},
    *(
        {kind}
        for kind in (
            Kind.SEX,
            Kind.ADDRESS,
            Kind.PLACE,
            Kind.POSTCODE,
            Kind.PHONE,
            Kind.EMAIL,
            Kind.NATIONAL_ID,
        )
    ),
)


Pair = tuple[Profile, Profile]


@dataclass
class Alignment:
    """How the columns of two sources correspond."""

    roles: Roles  # without the columns that correspond to nothing
    counterparts: list[Pair] = field(default_factory=list)
    settled: set[Profile] = field(default_factory=set)  # the columns whose roles are final
    # Each is one text: a column, and then those that the other source spreads it over.
    spread: list[list[Profile]] = field(default_factory=list)


def align(guessed: Roles, frames: Frames, fixed: Collection[Profile]) -> Alignment:
    """Find the corresponding columns, and give each two one role. Those in `fixed` are left as they are."""
    layouts = {frozenset(column.header for column in table) for table in by_source(guessed)}
    are_alike = len(layouts) < 2 and not any(is_meaningless(column.words) for column in guessed)
    coverage: Coverage = {}
    if not are_alike and all(frame.width for frame in frames.values()):
        coverage = measure_coverage(frames, likely_naming(guessed, fixed))
    counterparts = _counterparts({c: role for c, role in guessed.items() if c not in fixed}, coverage)
    if not counterparts:
        return Alignment(_without_contacts(guessed, fixed))

    taken = set(fixed).union(*counterparts)
    covered = {(source, header) for (source, header, _), share in coverage.items() if share >= RELATED}
    related = {c for c in guessed if c not in taken and (c.source, c.header) in covered}
    # If the sources overlap little, the closest rows may be no matches, and what they lack proves nothing.
    are_matches = sum(max(_held(a, b, coverage), _held(b, a, coverage)) > MOST for a, b in counterparts) > 1
    rest = [column for column in guessed if are_matches and column not in taken and column not in related]
    lone = {c for c in rest if not _has_namesake(c, guessed) and not _is_comparable(c, rest, guessed)}
    found = Alignment({c: role for c, role in guessed.items() if c not in lone}, counterparts)
    for pair in counterparts:
        part, whole = pair if _held(*pair, coverage) >= _held(*pair[::-1], coverage) else pair[::-1]
        parts = [c for c in guessed if c is part or (c in related and _held(c, whole, coverage) >= PART_OF)]
        parts = parts if _held(whole, part, coverage) < WHOLE else [part]
        related.difference_update(parts)
        _share_roles(found, whole, part, parts)
    _choose_names(found, related, fixed)
    return found


def _without_contacts(guessed: Roles, fixed: Collection[Profile]) -> Roles:
    """If one source lists things, take a person in the other for a contact, and not for what a row is."""

    def title_of(table: Roles) -> Profile | None:
        return next((column for column, role in settle(table, fixed).items() if role is Kind.TITLE), None)

    tables = by_source(guessed)
    if any(map(is_about_people, tables)) or not any(map(title_of, tables)):
        return guessed
    for table in tables:
        contacts = {c: Kind.PEOPLE for c, role in table.items() if role is Piece.FULL_NAME and c not in fixed}
        title, columns = title_of(table | contacts), list(table)
        if title and all(columns.index(title) < columns.index(contact) for contact in contacts):
            guessed = guessed | contacts
    return guessed


def _held(column: Profile, other: Profile, coverage: Coverage) -> float:
    """Return the share of a column's words that a column of the other source holds."""
    return coverage.get((column.source, column.header, other.header), 0.0) * (column.source != other.source)


def _counterparts(roles: Roles, coverage: Coverage) -> list[Pair]:
    """Pair the columns that hold most of each other's words, the closest first."""
    tables = [{column.header: column for column in table} for table in by_source(roles)]
    if len(tables) < 2:
        return []
    scores = {}
    for headers in {each for _, header, other in coverage for each in ((header, other), (other, header))}:
        left, right = tables[0].get(headers[0]), tables[1].get(headers[1])
        # An e-mail address holds a name's words, and is no name.
        if left and right and (roles[left] is Kind.EMAIL) == (roles[right] is Kind.EMAIL):
            held = _held(left, right, coverage) + _held(right, left, coverage)
            if held >= 2 * RELATED * (1 if min(left.filled, right.filled) > MOST else SPARSE_DOUBT):
                scores[left, right] = held + RELATED * (roles[left] is roles[right])
    found: list[Pair] = []
    taken: set[Profile] = set()
    for pair in sorted(scores, key=lambda pair: (-scores[pair], pair[0].header, pair[1].header)):
        if taken.isdisjoint(pair):
            found.append(pair)
            taken.update(pair)
    return found


def _share_roles(found: Alignment, whole: Profile, part: Profile, parts: list[Profile]) -> None:
    """Give a column the role of its counterpart, which is one of the `parts` whose words it holds."""
    roles = found.roles
    held = {roles[whole], roles[part]}
    if parts[1:] and _is_text(whole, parts, roles):
        found.spread.append([whole, *parts])
        found.settled.update(set(parts) - {part})
        roles |= dict.fromkeys(parts, Kind.TEXT)
        roles |= dict.fromkeys((whole, part), Kind.TEXT if held.isdisjoint(_NAMING) else Kind.TITLE)
    elif parts[1:] and (named := _roles_of_parts(whole, parts, roles)):
        roles |= named
    elif held.isdisjoint(_PIECES) or not held.isdisjoint(_UNKNOWN):
        roles |= dict.fromkeys((whole, part), min(roles[whole], roles[part], key=_vagueness))


def _choose_names(found: Alignment, one_sided: Collection[Profile], fixed: Collection[Profile]) -> None:
    """Let the source with the more telling headers decide, for both, which columns name the rows."""
    roles = found.roles
    for column in one_sided:  # what only one source says cannot be what the rows are matched as
        if roles[column] in (Piece.FULL_NAME, Kind.TITLE, Piece.SOME_NAME, Kind.TEXT):
            roles[column] = Kind.PEOPLE if roles[column] is Piece.FULL_NAME else Kind.TEXT
            found.settled.add(column)
    lead = max(by_source(roles), key=lambda table: sum(column.hint is not None for column in table))
    decided = settle(lead, found.settled.union(fixed))
    for left, right in found.counterparts:
        if roles[left] is roles[right]:
            roles[left] = roles[right] = decided[left if left in decided else right]
            found.settled.update((left, right))


def _has_namesake(column: Profile, columns: Collection[Profile]) -> bool:
    named = not is_meaningless(column.words)
    return named and any(c.source != column.source and c.words == column.words for c in columns)


def _is_comparable(column: Profile, others: Sequence[Profile], roles: Roles) -> bool:
    theirs = {roles[other] for other in others if other.source != column.source}
    return any(roles[column] in kinds and theirs & kinds for kinds in _COMPARABLE)


def _vagueness(role: Role) -> int:
    return _VAGUE.index(role) if role in _VAGUE else -1


def _is_text(whole: Profile, parts: Sequence[Profile], roles: Roles) -> bool:
    held = {roles[column] for column in (whole, *parts)}
    return roles[whole] in (*PROSE, *_UNKNOWN) and held.isdisjoint((Kind.ADDRESS, *NAME_PARTS))


def _roles_of_parts(whole: Profile, parts: Sequence[Profile], roles: Roles) -> Roles:
    """Return the roles of a name or an address, and of the columns that the other source spreads it over."""
    held = {roles[column] for column in (whole, *parts)}
    if Kind.ADDRESS in held:
        return dict.fromkeys((whole, *(c for c in parts if roles[c] in _UNKNOWN)), Kind.ADDRESS)
    if held.isdisjoint((Piece.FULL_NAME, *NAME_PARTS)):
        return {}
    known = {role for column, role in roles.items() if column.source != whole.source}
    unnamed = [column for column in parts if roles[column] not in NAME_PARTS and column.filled > MOST]
    named: Roles = {whole: Piece.FULL_NAME}
    if unnamed and Kind.GIVEN_NAME not in known:
        given = max(unnamed, key=lambda c: given_names_among([words[0] for words in c.tokens if words]))
        named[given] = Kind.GIVEN_NAME
        unnamed.remove(given)
    if unnamed and Kind.FAMILY_NAME not in known:
        named[max(unnamed, key=lambda column: column.distinct)] = Kind.FAMILY_NAME
    return named
