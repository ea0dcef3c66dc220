"""Revise the guess about each column in the light of the table's other columns."""

from collections.abc import Collection
from itertools import pairwise, permutations

from samewise.fields.guess import CATEGORY_VARIETY, MOST, shaped_like_full_names, shaped_like_one_name
from samewise.fields.kinds import NAME_PARTS, Kind, Piece, Role
from samewise.fields.lexicon import BIRTH_WORDS, OTHER_PEOPLE
from samewise.fields.profile import Profile

Roles = dict[Profile, Role]

# Text longer than this, in words, describes a thing and does not name it.
LONGEST_TITLE = 22
# A title tells records apart, so it has at least this many distinct values for each row.
TITLE_VARIETY = 0.1

# A column that is filled in fewer rows than this cannot be what the table is about.
SPARSE = 0.25
AFTER_THE_ADDRESS = 5  # columns, which leaves room for a town, a state and a postcode
_FIRM_IDS = {"vat", "ust", "ustid", "ein", "tax", "siren", "siret", "abn", "cnpj", "iva", "fiscale"}
_FIGURES = (Kind.NUMBER, Kind.CODE, Kind.TEXT)
_BARE_NUMBER = (("no",), ("nr",), ("num",), ("number",))


def settle(guessed: Roles, fixed: Collection[Profile]) -> Roles:
    """Return the roles of one table's columns, revised. The user chose those in `fixed`, so they stay."""
    roles = dict(guessed)
    free = [column for column in roles if column not in fixed]
    _find_unmarked_numbers(roles, free)
    _find_unmarked_names(roles, free)
    _find_unmarked_places(roles, free)
    _demote_other_people(roles, free)
    _choose_title(roles, free)
    return roles


def without_owners(guessed: Roles) -> Roles:
    """Take a name that stands well after an address, under an unknown header, for that of its owner."""
    owners: list[Profile] = []
    for table in by_source(guessed):
        columns = list(table)
        for address in [] if is_about_people(table) else _having(table, Kind.ADDRESS)[:1]:
            later = columns[columns.index(address) + AFTER_THE_ADDRESS :]
            owners += [c for c in later if table[c] is Piece.FULL_NAME and c.hint is None]
    return guessed | dict.fromkeys(owners, Kind.PEOPLE)


def by_source(roles: Roles) -> list[Roles]:
    """Return the roles of each source's columns apart, in the sources' order."""
    sources = dict.fromkeys(column.source for column in roles)
    return [{c: role for c, role in roles.items() if c.source == source} for source in sources]


def _having(roles: Roles, *wanted: Role) -> list[Profile]:
    return [column for column, role in roles.items() if role in wanted]


def _neighbours(roles: Roles, column: Profile) -> list[Profile]:
    columns = list(roles)
    place = columns.index(column)
    return columns[place + 1 : place + 2] + columns[max(place - 1, 0) : place]


def is_about_people(roles: Roles) -> bool:
    born = any(BIRTH_WORDS & set(column.words) for column in roles)
    ids = [c for c in _having(roles, Kind.NATIONAL_ID) if not _FIRM_IDS & set(c.words)]
    return born or bool(ids or _having(roles, Kind.SEX))


def _find_unmarked_numbers(roles: Roles, free: list[Profile]) -> None:
    """Recognise days, months, house numbers, postcodes and degrees by the columns beside them."""
    unmarked = [column for column in free if column.hint is None]
    counts = [column for column in unmarked if roles[column] is Kind.NUMBER]
    if _having(roles, Kind.YEAR):
        months = [c for c in counts if c.share_between(1, 12) > 0.9 and c.share_between(7, 12) > 0.3]
        days = [c for c in counts if c.share_between(1, 31) > 0.9 and c.share_between(16, 31) > 0.3]
        if (months or _having(roles, Piece.MONTH)) and days:
            roles.update({days[0]: Piece.DAY} | dict.fromkeys(months[:1], Piece.MONTH))
    for column in free:
        streets = [
            c for c in _neighbours(roles, column) if roles[c] is Kind.ADDRESS and c.share(".*[0-9].*") < 0.2
        ]
        bare = roles[column] is Kind.NUMBER and (column.hint is None or column.words in _BARE_NUMBER)
        if streets and bare and column.share("[0-9]{1,3}[a-z]?") > MOST:
            roles[column] = Piece.HOUSE_NUMBER
    degrees = [c for c in unmarked if roles[c] is Kind.AMOUNT and c.share(r"-?[0-9]{1,3}\.[0-9]{4,}") > MOST]
    for north, east in list(pairwise(degrees))[:1]:
        if north.share_between(-90, 90) > 0.95 and east in _neighbours(roles, north):
            roles[north], roles[east] = Piece.LATITUDE, Piece.LONGITUDE
    if _having(roles, Kind.ADDRESS, Kind.PLACE) and not _having(roles, Kind.POSTCODE):
        for column in unmarked:
            beside = {roles[other] for other in _neighbours(roles, column)} & {Kind.ADDRESS, Kind.PLACE}
            if (
                beside
                and roles[column] in _FIGURES
                and column.share("[0-9]{4,5}|[0-9]{2,3}[- ]?[0-9]{2,3}") > 0.9
            ):
                roles[column] = Kind.POSTCODE
                break


def _find_unmarked_names(roles: Roles, free: list[Profile]) -> None:
    """Recognise columns of names that no word list knows, by the columns beside them."""
    personal = is_about_people(roles)
    emails = _having(roles, Kind.EMAIL)
    vague = [
        c
        for c in free
        if roles[c] is Piece.SOME_NAME or (roles[c] in (Kind.TEXT, Kind.CATEGORY) and not c.hint)
    ]
    if not _having(roles, Piece.FULL_NAME, Kind.GIVEN_NAME, Kind.FAMILY_NAME):
        for column in vague:
            if (personal or any(_spells(column, e) for e in emails)) and shaped_like_full_names(column):
                roles[column] = Piece.FULL_NAME
                return
    # Beside a given name, a bare "name" is the family name, as in French and German; and the reverse.
    named = [c for c in vague if roles[c] is Piece.SOME_NAME or any(_spells(c, e) for e in emails)]
    lone = [column for column in named if shaped_like_one_name(column)]
    if _having(roles, Kind.GIVEN_NAME, Kind.FAMILY_NAME) or (len(lone) > 1 and (personal or emails)):
        for kind in (Kind.GIVEN_NAME, Kind.FAMILY_NAME):
            if lone and not _having(roles, kind):
                roles[lone.pop(0)] = kind
    for known, lacking in permutations((Kind.GIVEN_NAME, Kind.FAMILY_NAME)):
        for column in _having(roles, known)[:1]:
            beside = [c for c in _neighbours(roles, column) if c in vague and shaped_like_one_name(c)]
            if beside and not _having(roles, lacking) and beside[0].distinct > column.distinct / 3:
                roles[beside[0]] = lacking
    if _having(roles, Kind.FAMILY_NAME) and not _having(roles, Kind.GIVEN_NAME):
        for column in _having(roles, Piece.FULL_NAME):
            if column in free and column.words in (("nombre",), ("nome",)):
                roles[column] = Kind.GIVEN_NAME


def _find_unmarked_places(roles: Roles, free: list[Profile]) -> None:
    """Take short values that recur for flats if they follow an address, and for towns beside a postcode."""
    before = {column: earlier for earlier, column in pairwise(roles)}
    for column in free:
        if roles[column] in (Kind.TEXT, Kind.CATEGORY) and column.hint is None and column.variety < 0.9:
            beside = {roles[other] for other in _neighbours(roles, column)}
            between = {Kind.ADDRESS, Kind.PHONE} <= beside or Kind.POSTCODE in beside
            if column.share(".*[0-9].*") > MOST:
                if column in before and roles[before[column]] is Kind.ADDRESS and column.mean_words < 3.5:
                    roles[column] = Kind.ADDRESS
            elif (between or {Kind.ADDRESS, Kind.PLACE} <= beside) and column.mean_words < 3.5:
                roles[column] = Kind.PLACE


def _spells(column: Profile, emails: Profile) -> bool:
    """Return whether the e-mail addresses are made from this column's last word."""
    rows = zip(column.sample.head(60).to_list(), emails.sample.head(60).to_list(), strict=True)
    hits = [
        name.lower().split()[-1] in email.lower().split("@")[0]
        for name, email in rows
        if name and name.strip() and email
    ]
    return sum(hits) > 0.25 * len(hits)


def _demote_other_people(roles: Roles, free: list[Profile]) -> None:
    personal = is_about_people(roles)
    names = _having(roles, Piece.FULL_NAME, *NAME_PARTS)
    others = [column for column in names if column in free and OTHER_PEOPLE & set(column.words)]
    things = _having(roles, Kind.TITLE, Kind.COMPANY, Piece.SOME_NAME)
    seldom = [c for c in names if c in free and c.filled < SPARSE and roles[c] is Piece.FULL_NAME]
    leading = [c for c in (*things, *_texts(roles, free)) if c.filled > 2 * SPARSE]
    roles.update({c: Kind.PEOPLE for c in seldom if leading and not any(map(c.fills_gaps_of, leading))})
    if len(others) < len(names) or (things and not personal):
        roles.update(dict.fromkeys(others, Kind.PEOPLE))
    if not names and (personal or not things) and not _texts(roles, free):
        # A table of authors, or of contacts, is about them.
        for column in _having(roles, Kind.PEOPLE)[:1]:
            if column in free and column.hint and shaped_like_full_names(column):
                roles[column] = Piece.FULL_NAME
    reachable = _having(roles, Kind.EMAIL, Kind.PHONE, Kind.ADDRESS, Kind.POSTCODE)
    if (
        not personal
        and not reachable
        and (_having(roles, Kind.TITLE, Piece.SOME_NAME) or _texts(roles, free))
    ):
        for column in _having(roles, Piece.FULL_NAME):
            if column in free and column.hint not in (Piece.FULL_NAME, Piece.SOME_NAME):
                roles[column] = Kind.PEOPLE
    if (
        not personal
        and not reachable
        and any(c.hint is Kind.CODE or c is next(iter(roles)) for c in _having(roles, Kind.CODE))
    ):
        # In a register of things, a name with no contact details is that of whoever has the thing.
        roles.update(
            {
                c: Kind.PEOPLE
                for c in _having(roles, Piece.FULL_NAME)
                if c in free and c.hint is None and c not in list(roles)[:3]
            }
        )
    whole_names = _having(roles, Piece.FULL_NAME)
    if len(whole_names) > 1 and whole_names[0] in free and shaped_like_one_name(whole_names[0]):
        roles[whole_names[0]] = Kind.GIVEN_NAME  # a child's or a pet's, beside the name of the family's head
    first = next(iter(_having(roles, Kind.COMPANY, Piece.FULL_NAME)), None)
    if first and roles[first] is Kind.COMPANY and not personal:
        # A list of companies leads with the company, and has about as many of them as it has contacts.
        for column in _having(roles, Piece.FULL_NAME):
            if column in free and column.hint is None and first.distinct > MOST * column.distinct:
                roles[column] = Kind.PEOPLE


def _texts(roles: Roles, free: list[Profile]) -> list[Profile]:
    return [
        column
        for column in free
        if roles[column] is Kind.TEXT and column.variety > TITLE_VARIETY and column.mean_words < LONGEST_TITLE
    ]


def _choose_title(roles: Roles, free: list[Profile]) -> None:
    """Choose the one column that names each record. A table of people has none."""
    candidates = [column for column in _having(roles, Kind.TITLE, Piece.SOME_NAME) if column in free]
    chosen_by_user = any(column not in free for column in _having(roles, Kind.TITLE))
    people = _having(roles, Piece.FULL_NAME, Kind.GIVEN_NAME, Kind.FAMILY_NAME)
    for column in candidates:
        roles[column] = Kind.CATEGORY if column.variety < CATEGORY_VARIETY else Kind.TEXT
    if chosen_by_user or people or any(c.hint is Piece.SOME_NAME for c in _having(roles, Kind.COMPANY)):
        return
    companies = max((column.distinct for column in _having(roles, Kind.COMPANY)), default=0)
    if not candidates:
        # Beside a brand, a more varied text names the product. Beside a company's name, it is only a remark.
        candidates = [column for column in _texts(roles, free) if column.distinct > 1.5 * companies]
        candidates = [column for column in candidates if column.share("(?:https?:|www).*") < MOST]
    else:
        candidates = [column for column in candidates if column.distinct > companies / 2]

    def claim(column: Profile) -> float:
        said = (
            {Kind.TITLE: 2.0, Kind.TEXT: 0.5}.get(column.hint, 1.0) if isinstance(column.hint, Kind) else 1.0
        )
        # Duplicates make a title recur, so beyond a little variety it is the fullest phrase that wins.
        variety = (
            column.variety if column.hint else min(column.variety / TITLE_VARIETY, column.mean_words / 3, 1)
        )
        return round(variety * column.filled**2 * said * (1.5 if column.words == ("name",) else 1), 1)

    if candidates:
        roles[max(candidates, key=claim)] = Kind.TITLE
