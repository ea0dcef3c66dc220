"""Find the columns that can say nothing about matches: constants, row numbers, and copies of others."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache

import polars as pl

from samewise.fields.kinds import NAME_PARTS, Kind, Piece, Role
from samewise.fields.lexicon import ROW_WORDS
from samewise.fields.names import has_generations
from samewise.fields.profile import Profile, simplified, tokens_of

# In a shorter table, a column is constant or counts upwards by chance.
FEWEST_ROWS = 3
# A table this short may be all about one thing, so a constant column of these kinds is still evidence.
ONE_THING_ROWS = 20
NAMING = (Kind.TITLE, Kind.CODE, Kind.EMAIL, Kind.NATIONAL_ID)
PERSONAL = (Kind.NATIONAL_ID, Kind.EMAIL, Kind.PHONE, Kind.ADDRESS, Kind.DATE)
# The headers of a name's pronunciation. It shares no letter with the name, and yet says nothing more.
PRONUNCIATION = re.compile(
    "フリガナ|ふりがな|カナ|かな|よみ|読み|拼音|furigana|pinyin|phonetic", re.IGNORECASE
)
# The share of blanks that a constant column may have.
MOST_BLANKS = 0.2
# A counter may have gaps where rows were deleted, but fills at least this share of its range.
COUNTER_DENSITY = 0.5
# Rows compared to see whether one column repeats others.
ROWS_COMPARED = 100
# The share of them that must agree. Lower would discard a full name that sometimes adds a middle name.
REPEATS = 0.97
# Address lines are joined, so one that repeats another even this often does more harm than good.
ADDRESS_REPEATS = 0.6

_UUID = "[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"


def is_constant(column: Profile, whole: pl.Series, namesakes: Sequence[Profile]) -> bool:
    """Return whether a column and its `namesakes` in the other sources all hold one value."""
    if len({value for each in namesakes for value in each.values}) > 1 or len(column.values) < FEWEST_ROWS:
        return False
    # A value that only some rows hold may be the e-mail address of one record's copies.
    if whole.null_count() > MOST_BLANKS * len(whole):
        return False
    return whole.drop_nulls().unique().str.strip_chars().str.to_lowercase().n_unique() == 1


def needless(constant: Mapping[Profile, Role], rows: int) -> list[Profile]:
    """Return which constant columns to set aside. A table about one person still needs their name."""
    roles = set(constant.values())
    kept = {*NAME_PARTS, Piece.FULL_NAME, *(NAMING if rows <= ONE_THING_ROWS else ())}
    if Piece.FULL_NAME in roles or {Kind.GIVEN_NAME, Kind.FAMILY_NAME} <= roles:
        kept.update(PERSONAL)
    return [column for column, role in constant.items() if role not in kept]


def is_row_key(column: Profile, whole: pl.Series, others: Iterable[Profile]) -> bool:
    """Return whether the column numbers the rows. `others` are the columns of the other sources."""
    if column.variety < 1 or whole.null_count() or column.hint not in (None, Piece.KEY, Kind.NUMBER):
        return False
    said = bool(column.words) and set(column.words) <= ROW_WORDS
    if len(whole) < FEWEST_ROWS and not (said and column.hint is Piece.KEY):
        return False
    if column.share("[-_a-z]{0,12}[0-9]{1,15}") == 1:
        numbers = whole.str.extract("[0-9]+$", 0).cast(pl.Int64, strict=False).drop_nulls().sort()
        if numbers.n_unique() == len(whole):
            first, span = numbers[0], numbers[-1] - numbers[0] + 1
            unbroken = span == len(whole) and (first <= 1 or len(whole) >= 20)
            if unbroken or (len(whole) >= COUNTER_DENSITY * span and (said or column.hint is Piece.KEY)):
                return True
    if not (said and column.hint is Piece.KEY) and column.share(_UUID) < 1:
        return False
    # An arbitrary key that another source also holds is the best evidence there is.
    keys = (other.sample for other in others if other.variety > 0.5 and not other.share("[0-9]{1,6}"))
    return whole.n_unique() == len(whole) and not any(whole.is_in(key.implode()).any() for key in keys)


def repeats(
    roles: Mapping[Profile, Role], keep: Collection[Profile], prefer: Collection[Profile]
) -> dict[Profile, str]:
    """Return the columns that only repeat others, with a reason. Of two alike, the preferred one stays."""

    @cache
    def rows(column: Profile) -> list[frozenset[str]]:
        raw = column.sample.head(ROWS_COMPARED).to_list()
        return [frozenset(tokens_of(simplified(value)) if value else ()) for value in raw]

    found: dict[Profile, str] = {}
    latest_first = list(roles)[::-1]
    for column in sorted(latest_first, key=lambda each: (each in prefer, _wholes_first(each, roles[each]))):
        rest = [other for other in roles if other is not column and other not in found]
        if column in keep:
            continue
        sources = _sources(column, roles, rest, rows, prefer)
        if not sources and roles[column] in (Kind.ADDRESS, Piece.HOUSE_NUMBER):
            lines = [other for other in rest if roles[other] is Kind.ADDRESS]
            sources = [line for line in lines if _within(rows(column), rows(line), ADDRESS_REPEATS)][:1]
        if not sources and PRONUNCIATION.search(column.header) and roles[column] is Kind.TEXT:
            sources = [other for other in rest if roles[other] in (Piece.FULL_NAME, Kind.FAMILY_NAME)][:1]
        if sources:
            found[column] = "repeats " + " and ".join(source.header for source in sources)
    return found


def _wholes_first(column: Profile, role: Role) -> float:
    """Return a column's place in the order of examination. The fullest name is last, so it is kept."""
    return column.mean_words if role is Piece.FULL_NAME else -round(column.mean_words)


def _sources(
    column: Profile,
    roles: Mapping[Profile, Role],
    rest: list[Profile],
    rows: Callable[[Profile], list[frozenset[str]]],
    prefer: Collection[Profile],
) -> list[Profile]:
    pieces = [other for other in rest if _within(rows(other), rows(column), REPEATS)]
    for piece in pieces:
        # A few rows of two flags can agree by chance, so a copy is checked on the whole sample.
        if rows(piece) == rows(column) and (column.distinct > 12 or piece.sample.equals(column.sample)):
            return [piece]
    if len(pieces) < 2 or roles[column] in NAME_PARTS or column.distinct < 5:
        return []
    if column in prefer and not all(piece in prefer for piece in pieces):
        return []  # another source has the whole and lacks the pieces
    only_full_name = roles[column] is Piece.FULL_NAME and Piece.FULL_NAME not in map(roles.get, rest)
    if only_full_name and has_generations(column.sample):
        return []  # a rare "Jr" is all that tells a father from his son
    if roles[column] is Kind.ADDRESS and Kind.NUMBER in map(roles.get, pieces):
        return []  # the house number would be left apart from its street
    joined = [frozenset().union(*row) for row in zip(*map(rows, pieces), strict=True)]
    covered = [mine <= theirs for mine, theirs in zip(rows(column), joined, strict=True) if mine]
    return pieces if sum(covered) >= REPEATS * len(covered) else []


def _within(small: list[frozenset[str]], large: list[frozenset[str]], share: float) -> bool:
    allowed, misses, hits = (1 - share) * len(small), 0, 0
    for part, whole in zip(small, large, strict=True):
        if part and whole:
            hits, misses = (hits + 1, misses) if part <= whole else (hits, misses + 1)
            if misses > allowed:
                return False
    return hits >= max(FEWEST_ROWS, share * (hits + misses))
