"""Turn one table's columns into fields: join the pieces of a date or an address, and split a full name."""

from dataclasses import dataclass, field

from samewise.fields import lexicon
from samewise.fields.context import Roles
from samewise.fields.kinds import NAME_PARTS, Kind, Piece, Role
from samewise.fields.lexicon import suggested_role, word_set
from samewise.fields.names import has_generations
from samewise.fields.profile import Profile
from samewise.fields.schema import Reading

_ALONE: dict[Role, Kind] = {
    Piece.DAY: Kind.NUMBER,
    Piece.MONTH: Kind.CATEGORY,
    Piece.HOUSE_NUMBER: Kind.NUMBER,
    Piece.LATITUDE: Kind.AMOUNT,
    Piece.LONGITUDE: Kind.AMOUNT,
    Piece.FULL_NAME: Kind.PEOPLE,
}
_DATE_PARTS: dict[Role, str] = {Kind.YEAR: "year", Piece.MONTH: "month", Piece.DAY: "day"}
# Words that tell one of a record's addresses from another.
_WHICH_ADDRESS = word_set(
    "billing bill shipping ship delivery mailing work office business previous prev old former"
)
_EARLIER_NAME = word_set("maiden birth geburtsname previous former")


@dataclass(eq=False)
class Draft:
    """A field as one source holds it."""

    name: str
    kind: Kind
    columns: list[Profile]
    reading: Reading = field(default_factory=Reading)

    @property
    def source(self) -> str:
        return self.columns[0].source


def assemble(roles: Roles) -> list[Draft]:
    drafts = [*_names(roles), *_dates(roles), *_addresses(roles), *_coordinates(roles)]
    used = {column for draft in drafts for column in draft.columns}
    for column, role in roles.items():
        if column not in used:
            drafts.append(
                Draft(
                    column.header, role if isinstance(role, Kind) else _ALONE.get(role, Kind.TEXT), [column]
                )
            )
    places = {column: place for place, column in enumerate(roles)}
    drafts.sort(key=lambda draft: places[draft.columns[0]])
    # The main family name goes before any other, wherever its column is.
    names = iter(_in_name_order(drafts))
    return [next(names) if draft.kind in NAME_PARTS else draft for draft in drafts]


def _in_name_order(drafts: list[Draft]) -> list[Draft]:
    names = [draft for draft in drafts if draft.kind in NAME_PARTS]
    return sorted(names, key=lambda draft: (NAME_PARTS.index(draft.kind), _is_second(draft.columns[0])))


def _is_second(column: Profile) -> bool:
    sparse = column.sample.null_count() > 0.7 * len(column.sample)
    return sparse or bool(_EARLIER_NAME & set(column.words))


def _names(roles: Roles) -> list[Draft]:
    own = {kind: sorted((c for c in roles if roles[c] is kind), key=_is_second) for kind in NAME_PARTS}
    own[Kind.MIDDLE_NAME] += own[Kind.GIVEN_NAME][1:]
    del own[Kind.GIVEN_NAME][1:]
    drafts = {kind: [Draft(column.header, kind, [column]) for column in own[kind]] for kind in NAME_PARTS}
    full = max((c for c in roles if roles[c] is Piece.FULL_NAME), key=_claim_to_be_the_name, default=None)
    if full:
        reading = Reading(full_name=full.header, family_first=_family_comes_first(full))
        for kind in NAME_PARTS:
            if drafts[kind] and not _EARLIER_NAME & set(drafts[kind][0].columns[0].words):
                drafts[kind][0].columns.append(full)
                drafts[kind][0].reading = reading
            elif _supplies(full, kind):
                drafts[kind].insert(0, Draft(kind.value, kind, [full], reading))
    for column in own[Kind.FAMILY_NAME][:1] + own[Kind.GIVEN_NAME]:
        if not drafts[Kind.GENERATION] and _supplies(column, Kind.GENERATION):
            reading = Reading(full_name=column.header)
            drafts[Kind.GENERATION].append(Draft(Kind.GENERATION.value, Kind.GENERATION, [column], reading))
    return [draft for kind in NAME_PARTS for draft in drafts[kind]]


def _claim_to_be_the_name(column: Profile) -> tuple[bool, float]:
    return column.hint in (Piece.FULL_NAME, Piece.SOME_NAME), round(column.mean_words, 1)


def _supplies(column: Profile, kind: Kind) -> bool:
    if kind is Kind.GENERATION:
        return has_generations(column.sample)
    if kind is Kind.MIDDLE_NAME:
        return bool(column.sample.str.contains("[^ ] +[^ ]+ +[^ ]").any())
    return True


def _family_comes_first(column: Profile) -> bool:
    names = [
        words
        for words, value in zip(column.tokens, column.values, strict=True)
        if words[1:] and "," not in value
    ]

    def fit(given: int, family: int) -> int:
        return sum(
            (words[given] in lexicon.GIVEN_NAMES or len(words[given]) == 1)
            + (words[family] in lexicon.FAMILY_NAMES)
            for words in names
        )

    return fit(-1, 0) > 2 * fit(0, -1) + 2


def _dates(roles: Roles) -> list[Draft]:
    waiting = {role: [column for column in roles if roles[column] is role] for role in _DATE_PARTS}
    places = {column: place for place, column in enumerate(roles)}
    drafts = []
    for month in waiting.pop(Piece.MONTH):
        parts = {"month": month}
        for role, columns in waiting.items():
            if columns:
                nearness = {
                    c: (len(set(c.words) & set(month.words)), -abs(places[c] - places[month]))
                    for c in columns
                }
                parts[_DATE_PARTS[role]] = max(columns, key=nearness.__getitem__)
        # A year is too useful to be tied to a month that is mostly missing.
        if len(parts) == 3 or (len(parts) == 2 and not _is_second(month)):
            waiting = {
                role: [c for c in columns if c not in parts.values()] for role, columns in waiting.items()
            }
            stem = [word for word in month.words if all(word in part.words for part in parts.values())]
            name = " ".join(stem if suggested_role(tuple(stem)) is Kind.DATE else [*stem, "date"])
            drafts.append(Draft(name, Kind.DATE, list(parts.values()), Reading(parts=tuple(parts))))
    return drafts


def _addresses(roles: Roles) -> list[Draft]:
    groups: dict[frozenset[str], list[Profile]] = {}
    for wanted in (Piece.HOUSE_NUMBER, Kind.ADDRESS):
        for column in roles:
            if roles[column] is wanted:
                groups.setdefault(_WHICH_ADDRESS & set(column.words), []).append(column)
    return [
        Draft(
            lines[0].header if len(lines) == 1 else " ".join([*sorted(which), "address"]), Kind.ADDRESS, lines
        )
        for which, lines in groups.items()
        if any(roles[line] is Kind.ADDRESS for line in lines)
    ]


def _coordinates(roles: Roles) -> list[Draft]:
    norths, easts = ([c for c in roles if roles[c] is piece] for piece in (Piece.LATITUDE, Piece.LONGITUDE))
    return [Draft("coordinates", Kind.COORDINATES, list(both)) for both in zip(norths, easts, strict=False)]
