"""Decide what a table's rows are matched as, and which columns identify that and which describe one row.

The columns that name the subject come first. Any other column identifies it too if rows of one name agree on
that column. Where there are too few such rows to tell, the column's header and kind decide.
"""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from samewise.fields.agreement import SIGNIFICANT, Agreement, Agreements, Frames, Naming, measure_agreements
from samewise.fields.context import SPARSE, Roles, by_source, settle
from samewise.fields.events import Events, find_events
from samewise.fields.kinds import NAME_PARTS, Kind, Piece, Role
from samewise.fields.lexicon import BIRTH_WORDS, OTHER_PEOPLE, word_set
from samewise.fields.profile import Profile

LEAST_LIFT = 0.1  # of the best column's; a few rows that were imported twice lift every column a little
CODE_LIFT = (
    0.01  # a code that is nearly unique never agrees by chance, so this little shows that it identifies
)
BOOKKEEPING_LIFT = 0.6  # likewise, for a column whose header says that it describes the row
ENOUGH_PAIRS = 6  # of true matches, without an agreement among which a column is taken not to identify
# If no column goes with a name, rows of one name may be namesakes. They are taken for one entity if at least
# this share of the rows share their name. Organisations seldom have namesakes.
MANY_REPEATED, MANY_REPEATED_COMPANIES = 0.15, 0.02
CATALOGUE_VARIETY = 0.5  # distinct names for each row; a ledger has fewer
IDENTIFIER_VARIETY = 0.75  # likewise for a column whose values identify one thing, and no group of them

_BOOKKEEPING = word_set(
    """created creation updated modified inserted imported import loaded entered added changed batch owner by
    note notes comment comments remark remarks order ordered visit ticket guid uuid signup registered login"""
)
_COUNTS = word_set("count quantity qty stock age total")
_IDENTIFIERS = (Kind.CODE, Kind.NATIONAL_ID, Kind.PHONE, Kind.EMAIL)
_PERSON = (Piece.FULL_NAME, Kind.GIVEN_NAME, Kind.FAMILY_NAME)
_WHEREABOUTS = (
    Kind.ADDRESS, Piece.HOUSE_NUMBER, Kind.POSTCODE, Kind.PLACE, Kind.COORDINATES, Piece.LATITUDE,
    Piece.LONGITUDE, Kind.PHONE,
)  # fmt: skip
# These tell namesakes and relatives apart, so they count even in a table where no two rows agree on them.
_DISTINGUISHING = (*NAME_PARTS, Kind.SEX, Kind.NATIONAL_ID, Kind.SIZE)


class Selection(NamedTuple):
    row_level: set[Profile]
    across: Mapping[tuple[str, str], float]  # how well two sources' columns agree in rows of one name
    events: bool = False  # each row is a dated event, such as a payment, and its name only says whose
    party: str | None = None  # of those, the headers of a name that recurs and of what goes with it
    event_date: str | None = None  # the header of the events' date, if the table shows that it is decisive
    contact: Sequence[Profile] = ()  # the party's address and the like, which cannot tell its events apart
    names: Mapping[Profile, Role] = MappingProxyType({})  # the naming columns keep these roles


def select(guessed: Roles, frames: Frames, link: bool, chosen: Collection[Profile]) -> Selection:
    """Return the columns that only describe a row. Those in `chosen` were asked for, and always stay."""
    roles = _settled(guessed, chosen, [column for column in guessed if _is_unlikely_name(column, chosen)])
    naming = _naming(roles)
    if not naming or len(naming) == len(guessed):
        return Selection(set(), {})
    measured = _measure(roles, naming, frames, link)
    if (
        measured.pairs >= ENOUGH_PAIRS
        and not _partners(guessed, naming, measured)
        and not any(c.hint for c in naming)
    ):
        # Names that recur with nothing else in common may be those of the staff. Try the table without them.
        others = _settled(
            guessed, chosen, [c for c in guessed if c in naming or _is_unlikely_name(c, chosen)]
        )
        if rival := _naming(others):
            again = _measure(others, rival, frames, link)
            if _partners(guessed, rival, again):
                roles, naming, measured = others, rival, again
    roles = guessed | roles
    partners = _partners(roles, naming, measured)
    if not link and (events := find_events(roles, naming, _possible_event_dates(roles), frames)):
        return _of_events(events, roles, naming, partners, chosen)
    if _lists_events(roles, naming, partners, link):
        party = naming[0].header if measured.repeated >= MANY_REPEATED else None
        return Selection({c for c in roles if _is_bookkeeping(c) and c not in chosen}, {}, True, party)
    purity = max(partners.values(), default=0.0)
    enough = MANY_REPEATED_COMPANIES if roles[naming[0]] is Kind.COMPANY else MANY_REPEATED
    if not partners and measured.repeated >= enough:
        purity = 1.0
    row_level = {
        column
        for column in roles
        if column not in (*naming, *chosen)
        and _describes_the_row(column, roles, naming, measured, partners.get(column, 0.0), purity)
    }
    row_level |= _row_keys(roles, partners, measured).difference(chosen)
    # A column that holds another source's identifying values stays, however seldom both are filled.
    kept = {column.header for column in roles if column not in (*row_level, *naming)}
    counterparts = {
        other for (header, other), lift in measured.across.items() if header in kept and lift > LEAST_LIFT
    }
    row_level -= {c for c in row_level if link and c.header in counterparts and not _is_bookkeeping(c)}
    return Selection(row_level, measured.across if measured.pairs >= 3 else {})


def _of_events(
    events: Events,
    roles: Roles,
    naming: Sequence[Profile],
    partners: Collection[Profile],
    chosen: Collection[Profile],
) -> Selection:
    """Keep the name and the event's own details. Those of its party would only say the name again."""
    kept = {column.header for column in (*naming, events.date, *events.details)}
    aside = {column for column in roles if column.header not in kept and column not in chosen}
    contact = [c for c in partners if c in aside and roles[c] in (*_WHEREABOUTS, *_IDENTIFIERS)]
    party = ",".join(dict.fromkeys(column.header for column in (*naming, *contact)))
    return Selection(aside, {}, True, party, events.date.header, contact, {c: roles[c] for c in naming})


def likely_naming(guessed: Roles, chosen: Collection[Profile]) -> Naming:
    """Return, by source, the headers that seem to name a row before anything has been measured."""
    return _headers(_naming(_settled(guessed, chosen, [c for c in guessed if _is_unlikely_name(c, chosen)])))


def _headers(columns: Sequence[Profile]) -> Naming:
    sources = dict.fromkeys(column.source for column in columns)
    return {source: [c.header for c in columns if c.source == source] for source in sources}


def _row_keys(roles: Roles, partners: Collection[Profile], measured: Agreements) -> set[Profile]:
    """Return the codes that differ in every row, though another identifier shows duplicates."""
    if not any(roles[c] in _IDENTIFIERS and c.variety > IDENTIFIER_VARIETY for c in partners):
        return set()
    return {
        column
        for column, role in roles.items()
        if role is Kind.CODE
        and min(column.variety, column.filled) > 1 - CODE_LIFT
        and measured.by_header.get(column.header, Agreement(0, 1, 1)).lift < CODE_LIFT
    }


def _is_unlikely_name(column: Profile, chosen: Collection[Profile]) -> bool:
    return column not in chosen and (_is_bookkeeping(column) or column.filled < SPARSE)


def _is_bookkeeping(column: Profile) -> bool:
    words = set(column.words)
    return (
        bool(words & _BOOKKEEPING)
        and words != {"by"}
        and not words & (BIRTH_WORDS | {"directed", "written", "name"})
    )


def _settled(guessed: Roles, chosen: Collection[Profile], left_out: Sequence[Profile]) -> Roles:
    roles: Roles = {}
    for table in by_source(guessed):
        roles |= settle({c: role for c, role in table.items() if c not in left_out}, fixed=chosen)
    return roles


def _naming(roles: Roles) -> list[Profile]:
    """Return each source's columns that name a row, or none if a source has no such column."""
    found = []
    for table in by_source(roles):
        first: dict[Role, Profile] = {role: c for c, role in reversed(table.items())}
        options = ((Kind.GIVEN_NAME, Kind.FAMILY_NAME), *((role,) for role in (
            Piece.FULL_NAME, Kind.TITLE, Kind.COMPANY, Kind.ADDRESS, Kind.EMAIL, Kind.TEXT
        )))  # fmt: skip
        best = next((option for option in options if all(role in first for role in option)), None)
        if best is None:
            return []
        found += [first[role] for role in best]
    return found


def _measure(roles: Roles, naming: Sequence[Profile], frames: Frames, link: bool) -> Agreements:
    people = all(roles[column] in _PERSON for column in naming)
    return measure_agreements(frames, _headers(naming), link, people)


def _partners(roles: Roles, naming: Sequence[Profile], measured: Agreements) -> dict[Profile, float]:
    """Return the lift of each column that goes with the name."""
    names = {column.header for column in naming}
    return {
        column: found.lift
        for column in roles
        if column.header not in names
        and (found := measured.by_header.get(column.header))
        and found.lift >= SIGNIFICANT * found.error
    }


def _lists_events(
    roles: Roles, naming: Sequence[Profile], partners: Mapping[Profile, float], link: bool
) -> bool:
    """Return whether the rows have a date of their own, and no details of whoever or whatever they name."""
    own = [column for column in roles if column not in naming and column.filled >= SPARSE]
    dated = {column.source for column in _possible_event_dates(roles) if column in own}
    sums = [column for column in own if roles[column] in (Kind.AMOUNT, Kind.PRICE)]
    details = [c for c in own if roles[c] in (*_WHEREABOUTS, Kind.EMAIL, Kind.SEX) or _is_birth_date(c)]
    # In a catalogue most names stand once, and like names are often different things, so less lift is asked.
    least = 0 if naming[0].variety > CATALOGUE_VARIETY and not link else 0.5
    details += [
        c
        for c, lift in partners.items()
        if lift > least
        and c not in sums
        and roles[c] is not Kind.DATE
        and 2 * c.distinct > naming[0].distinct
    ]
    if details or len(dated) < len({column.source for column in naming}):
        return False
    # Two lists of distinct names are about those names, and so are dated rows of people with no sum of money.
    return not (link and any(c.variety > 0.9 for c in naming)) and (
        bool(sums) or roles[naming[0]] not in _PERSON
    )


def _possible_event_dates(roles: Roles) -> list[Profile]:
    return [c for c in roles if roles[c] is Kind.DATE and not _is_bookkeeping(c) and not _is_birth_date(c)]


def _is_birth_date(column: Profile) -> bool:
    return bool(BIRTH_WORDS & set(column.words)) or column.share(r".*\b19[2-8][0-9](?:\b.*|[0-9]{4})") > 0.3


def _describes_the_row(
    column: Profile, roles: Roles, naming: Sequence[Profile], measured: Agreements, lift: float, purity: float
) -> bool:
    """Return whether to set a column aside. `purity` is the share of like names that are true matches."""
    role, people = roles[column], roles[naming[0]] in _PERSON
    if _is_bookkeeping(column):
        return lift <= BOOKKEEPING_LIFT * purity
    if lift > LEAST_LIFT * purity or _distinguishes(column, role, people):
        return False
    found = measured.by_header.get(column.header, Agreement(0, 0, 1))
    if (
        role is Kind.CODE
        and column.variety > IDENTIFIER_VARIETY
        and found.lift > max(CODE_LIFT, 2 * found.error)
    ):
        return False
    reachable = bool({Kind.EMAIL, Kind.PHONE, Kind.ADDRESS} & {*roles.values()})
    if (
        role is Kind.CODE
        and not (people or reachable)
        and list(roles).index(column) < list(roles).index(naming[0])
    ):
        return False  # a register of things leads with their numbers, and its "name" is then only a make
    if column.filled < SPARSE:
        twin = role in (Kind.PHONE, Kind.EMAIL) and any(
            roles[c] is role and c.filled >= SPARSE for c in roles
        )
        return not twin and not any(column.fills_gaps_of(name) for name in naming)
    # Beside contact details, times, sums and remarks describe the row unless some pairs show otherwise.
    timed = role is Kind.DATE and column.share(".*[0-9]:[0-9].*") > 0.5
    if (timed or role in (Kind.TEXT, Kind.AMOUNT, Kind.PRICE)) and people and reachable:
        return True
    return found.pairs * purity >= ENOUGH_PAIRS and found.lift + 2 * found.error < purity / 2


def _distinguishes(column: Profile, role: Role, people: bool) -> bool:
    """Return whether a difference in the column is reason to keep two rows of one name apart."""
    words = set(column.words)
    if role in _DISTINGUISHING:
        return not words & OTHER_PEOPLE and (people or role not in NAME_PARTS)
    if people and (BIRTH_WORDS & words or (role is Kind.DATE and _is_birth_date(column))):
        return True
    if column.filled < SPARSE:
        return False
    if role in _WHEREABOUTS or (role is Kind.EMAIL and column.variety > 0.3):
        return True
    said = (
        column.hint is role
        and role in (Kind.CODE, Kind.NUMBER, Kind.PRICE, Kind.COMPANY)
        and not words & _COUNTS
    )
    return role in (Kind.YEAR, Piece.DAY, Piece.MONTH) or (said and not people)
