"""Guess what one column holds, from it alone. A header is believed as far as the values bear it out."""

from collections import Counter
from collections.abc import Collection
from re import findall

from samewise.fields import lexicon
from samewise.fields.addresses import STATES, STREET_WORDS
from samewise.fields.dates import MONTHS
from samewise.fields.kinds import Kind, Piece, Role
from samewise.fields.names import GENERATIONS, SEXES
from samewise.fields.names import TITLES as HONORIFICS
from samewise.fields.numbers import UNIT_SIZES
from samewise.fields.profile import Profile, tokens_of

# The share of values that must fit a pattern: with the header's support, and without it.
SOME, MOST = 0.4, 0.7
# The share of a column that a short word list must cover. Lower finds more names, true and false.
KNOWN_WORDS = 0.2

_WORD = r"[^\W\d_][^\s\d,;]*"
_ONE_NAME = rf"{_WORD}(?: {_WORD})?"
_WHOLE_NAME = rf"{_WORD}(?:,? {_WORD}){{1,4}}"
_STREET_THEN_HOUSE = r"[^0-9\n]{5,30} [1-9][0-9]{0,2}(?:[-/ ]?[a-z]|[-/][0-9]+)?\.?"
_OTHER_LEGAL_FORM = r".* (?:s\.[a-z]\.[a-z]|s\.[al]|[bn]\.v|e\.v|l\.l\.[cp])\.?|.*(?:公司|会社).*"
_STREET_WORDS = frozenset([*STREET_WORDS, *STREET_WORDS.values(), *lexicon.OTHER_STREET_WORDS])
TITLES = frozenset(["mr", "mrs", "ms", "miss", "dr", "prof", "herr", "frau", "ing", "pan", "pani"])


def looks_like_full_names(column: Profile) -> bool:
    if _east_asian_names(column) > MOST:
        return True
    if column.share(_WHOLE_NAME) < SOME or _legal_forms(column) > KNOWN_WORDS:
        return False
    known = sum(map(_holds_a_known_name, column.tokens)) / len(column.values)
    said = column.hint is Piece.SOME_NAME and column.share(_WHOLE_NAME) > 0.85 and column.mean_words < 3.6
    if column.share(_WHOLE_NAME) > MOST and column.mean_words < 3.6 and column.hint is not Kind.TITLE:
        known = max(known, given_names_among([words[0] for words in column.tokens if words]) - SOME)
    is_known = known > (KNOWN_WORDS / 2 if said else 1.25 * KNOWN_WORDS)
    return is_known and not _share_a_trade(column) and not _open_with_a_trade(column)


def _legal_forms(column: Profile, place: slice = slice(None)) -> float:
    """Return the share of the values with a word such as "Ltd" in this place, or an ending like "S.r.l."."""
    return column.share_with_word(lexicon.COMPANY_WORDS, place) + column.share(_OTHER_LEGAL_FORM)


def given_names_among(words: Collection[str]) -> float:
    """Return the share that are given names somewhere. So are many other words, so it must be large."""
    return int(lexicon.given_names()["name"].is_in(list(words)).sum()) / max(len(set(words)), 1)


def run_from_given_to_family(column: Profile) -> bool:
    """Return whether the values start with a given name and end with another kind, as full names do."""
    if column.mean_words < 1.7:
        return False
    first, last = (column.share_with_word(lexicon.GIVEN_NAMES, end) for end in (slice(1), slice(-1, None)))
    return first > KNOWN_WORDS > last


def _holds_a_known_name(words: list[str]) -> bool:
    return any(
        word in lexicon.GIVEN_NAMES
        or word in lexicon.FAMILY_NAMES
        or word in TITLES
        or word.endswith(lexicon.NAME_ENDINGS)
        for word in words
    )


def shaped_like_full_names(column: Profile) -> bool:
    return (
        column.share(_WHOLE_NAME) > MOST and _legal_forms(column) < KNOWN_WORDS and not _share_a_trade(column)
    )


def shaped_like_one_name(column: Profile) -> bool:
    return column.share(_ONE_NAME) > MOST and column.mean_words < 1.5


def month_names(column: Profile) -> float:
    named = sum(any(word[:3] in MONTHS or word[:4] in MONTHS for word in words) for words in column.tokens)
    return named / len(column.values)


def _east_asian_names(column: Profile) -> float:
    short = [name for name in column.values if 2 <= len(name.replace(" ", "")) <= 4]
    return sum(name[0] in lexicon.EAST_ASIAN_FAMILY_NAMES for name in short) / len(column.values)


def named_like_towns(column: Profile) -> float:
    named = (v.startswith(lexicon.TOWN_OPENINGS) or v.endswith(lexicon.TOWN_ENDINGS) for v in column.values)
    return sum(named) / len(column.values)


def looks_like_addresses(column: Profile) -> bool:
    if column.mean_words > 12 or column.share("[a-z.]{1,4}") > MOST:  # "st" alone is a unit or a state
        return False
    streets = column.share_with_word(_STREET_WORDS) + column.share(
        r".*(?:stra[sß]+e|str\.|weg|straat) [0-9].*|.*(?:[路街].*[号座]|丁目).*"
    )
    numbered = column.share(r"[^0-9a-z\n]*[0-9]+[a-z]?,? [a-z].*")
    is_doctor = column.share(r"dr\b[^0-9\n]*") > SOME
    return (
        (streets > 0.5 and not is_doctor) or (numbered > MOST and streets > 0.05) or _ends_in_a_house(column)
    )


def _ends_in_a_house(column: Profile) -> bool:
    """Return whether the values are a few words and a small number, as "Koulutie 9" is.

    Titles can look so too, but their numbers are few or large. Most streets of a country end alike.
    """
    found = [findall(r"(.+) ([0-9]+)", value)[0] for value in column.matches(_STREET_THEN_HOUSE)]
    if len(found) < MOST * len(column.values) or len({house for _, house in found}) < 8:
        return False
    endings = Counter(street[-3:] for street in {street for street, _ in found})
    return sum(count for _, count in endings.most_common(3) if count > 2) > MOST * endings.total()


def looks_like_name_lists(column: Profile) -> bool:
    if column.share(".*(?:[,;&]| and ).*") < SOME or column.share(".*[0-9].*") > KNOWN_WORDS:
        return False
    words = [word for words in column.tokens for word in words]
    known = sum(
        word in lexicon.GIVEN_NAMES or word in lexicon.FAMILY_NAMES or len(word) == 1 for word in words
    )
    return known > KNOWN_WORDS * len(words)


def _share_a_trade(column: Profile) -> bool:
    """Return whether the values are places named after people, such as "John Radcliffe Hospital"."""
    return column.share_with_word(lexicon.TRADE_WORDS) + column.share(".*'s .*") > KNOWN_WORDS


def _open_with_a_trade(column: Profile) -> bool:
    """Return whether a few words that are no names begin most values, as "Padaria" does in any language."""
    openings = [words[0] for words in map(tokens_of, set(column.values)) if words]
    names = {*TITLES, *HONORIFICS.split("|"), *lexicon.FAMILY_NAMES}
    others = [word for word in openings if len(word) > 3 and word not in names]
    are_few = len(set(others)) < KNOWN_WORDS * len(others) and len(others) > MOST * len(openings)
    return are_few and given_names_among(others) < KNOWN_WORDS


def has_check_digits(column: Profile) -> bool:
    """Return whether the values are barcodes or ISBNs. One number in ten passes the check by luck."""

    def passes(code: str) -> bool:
        digits = [10 if digit == "x" else int(digit) for digit in reversed(code)]
        if len(code) == 10 and sum(place * digit for place, digit in enumerate(digits, 1)) % 11 == 0:
            return True
        return (sum(digits[::2]) + 3 * sum(digits[1::2])) % 10 == 0

    codes = [value.replace("-", "").replace(" ", "") for value in column.matches("[-0-9 ]{7,17}[0-9x]")]
    return sum(map(passes, codes)) > MOST * len(column.values)


# A column with fewer distinct values for each row than this is a category.
CATEGORY_VARIETY = 0.05
# With more different values than this, a "size" is a measurement that can be nearly right.
MOST_SIZES = 150

_YEAR = "(?:1[5-9]|20)[0-9]{2}"
_DATE = (
    "(?:[0-9]{4}[-/.年] ?[0-9]{1,2}[-/.月] ?[0-9]{1,2}日?|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{2}){1,2}"
    f"|{_YEAR}[01][0-9][0-3][0-9]|[0-3][0-9][0-3][0-9]{_YEAR})(?:[ t][0-9]+:.*)?"
)
_SPELLED_DATE = (
    r"(?:[a-z]+,? )?(?:[0-9]{1,2}[a-z.]*[- ](?:de )?\w+|\w+\.? [0-9]{1,2}[a-z]*)"
    "[-., ]+(?:de )?[0-9]{2,4}.{0,12}"
)
_POSTCODE = r"[a-z]{1,2}[0-9][0-9a-z]? ?[0-9][a-z]{2}|[a-z][0-9][a-z] ?[0-9][a-z][0-9]|[0-9]{5}-[0-9]{4}"
_PHONE = (
    r"(?=(?:[^0-9\n]*[0-9]){8})(?:\+[0-9]+|0[0-9]{9,10}|1[3-9][0-9]{9}|[+(]?[0-9]+(?:[-() /]+[0-9]+)+"
    r"|[0-9]{3}\.[0-9]{3}\.[0-9]{4})(?: ?(?:x|ext).*)?"
)
_NATIONAL_ID = (
    r"[0-9]{3}-[0-9]{2}-[0-9]{4}|[a-z]{2} ?(?:[0-9]{2} ?){3}[a-d]|[1-9][0-9]{5}(?:19|20)[0-9]{9}[0-9x]"
)
_FIGURE = "[-(]?(?:[0-9]{1,3}(?:[ '][0-9]{3})+[.,][0-9]+|[0-9][0-9.,]*(?:e[-+]0[0-7])?)[)]?"
_MONEY = rf"(?:[a-z]{{0,2}}[$€£¥₹]|usd|eur|gbp) ?{_FIGURE}|{_FIGURE} ?(?:[$€£元]|usd|eur|gbp)"
_STATES = frozenset([*STATES, *STATES.values()])
_UNITS = frozenset([*UNIT_SIZES, "%"])


def guess(column: Profile) -> Role:
    return _by_header(column) or _by_pattern(column) or _as_number(column) or _as_words(column)


def _by_header(column: Profile) -> Role | None:
    hint = column.hint
    if hint is None:
        return None
    digits = column.share(".*[0-9].*")
    match hint:
        case Kind.EMAIL:
            fits = column.share(".*@.*") > SOME
        case Kind.PHONE:
            fits = column.share(r"[^a-z\n]{7,}(?:(?:x|ext).*)?") > SOME
        case Kind.NATIONAL_ID | Kind.POSTCODE:
            longest = 10 if hint is Kind.POSTCODE else 24
            fits = digits > SOME and column.share(f".{{3,{longest}}}") > MOST and column.mean_words < 4.5
            fits = fits and column.share("-?[0-9]{1,6}[.,][0-9]{2}") < SOME  # "VAT" may be a sum
        case Kind.CODE:
            fits = digits > KNOWN_WORDS and column.mean_words < 2.5 and column.share(".{3,}") > SOME
        case Piece.LATITUDE | Piece.LONGITUDE:
            fits = column.share_between(-180, 360) > MOST or column.share(".*°.*") > SOME
        case Kind.COORDINATES | Kind.PRICE | Piece.HOUSE_NUMBER:
            fits = digits > SOME and column.share(".*[a-z]{6}.*") < SOME
        case Kind.SEX:
            fits = column.distinct < 12 or column.share_in(SEXES) > SOME
        case Kind.GENERATION:
            fits = column.share_with_word(GENERATIONS) > SOME
        case Kind.GIVEN_NAME | Kind.MIDDLE_NAME | Kind.FAMILY_NAME:
            if run_from_given_to_family(column):
                return Piece.FULL_NAME
            fits = digits < SOME
        case Piece.DAY:
            fits = column.share_between(0, 31) > MOST
        case Piece.MONTH:
            fits = column.share_between(0, 12) + month_names(column) > MOST
        case Kind.YEAR:
            fits = column.share(rf"[^0-9\n]*(?:{_YEAR}|[0-9]{{1,2}})(?:\.0)?[^0-9\n]*") > MOST
            fits = fits and (len(column.header) > 1 or column.share(_YEAR) > MOST)
        case Kind.DATE:
            fits = (
                digits > MOST and column.share(_YEAR + r"(?:\.0)?") < MOST and column.share(".{5,40}") > SOME
            )
        case Kind.PLACE:
            fits = digits < SOME
        case Kind.ADDRESS:
            fits = column.share(r"[0-9a-f]*[.:][0-9a-f.:]+|.*(?:@|://).*") < SOME
        case Kind.SIZE:
            fits = column.distinct <= MOST_SIZES and column.mean_words < 4
        case Kind.AMOUNT:
            fits = column.share(r"[-(]?[$€£¥]?-?[0-9.].{0,16}") > MOST and column.share(_DATE) < SOME
        case _:
            fits = False
    return hint if fits else None


def _by_pattern(column: Profile) -> Role | None:
    if column.share(r"[^ @\n]+@[^ @\n]+") > SOME:
        return Kind.EMAIL
    if column.share(".*[0-9].*") < SOME or column.mean_words > 6:
        return None
    dates = column.share(_DATE)
    if dates < MOST and (named := month_names(column)):
        dates += min(column.share(_SPELLED_DATE), named)
    if dates >= MOST:
        return Kind.DATE
    patterns = {
        Kind.POSTCODE: _POSTCODE,
        Kind.NATIONAL_ID: _NATIONAL_ID,
        Kind.PRICE: _MONEY,
        Kind.COORDINATES: r"[(\[]?-?[0-9]{1,3}\.[0-9]{3,}[,; ]+-?[0-9]{1,3}\.[0-9]{3,}[)\]]?",
        Kind.YEAR: rf"c?[^0-9a-z\n]*{_YEAR}(?:\.0)?[^0-9a-z\n]*",
        Kind.CODE: r"97[89][-0-9]{10,14}|[0-9]-[0-9]{2,6}-[0-9]{2,6}-[0-9x]",
        Kind.AMOUNT: r"[0-9]{1,3}(?::[0-9]{2}){1,2}",
    }
    for kind, pattern in patterns.items():
        if column.share(pattern) > MOST:
            return kind
    years = column.share(_YEAR)
    if years > KNOWN_WORDS and years + column.share("'?[0-9]{2}") > 0.9:
        return Kind.YEAR
    if column.hint is not Kind.NUMBER and column.share(_PHONE) > MOST and not has_check_digits(column):
        return Kind.PHONE
    return None


def _as_number(column: Profile) -> Role | None:
    if column.share(".*[0-9].*") < SOME:
        return None
    if column.share(r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}") > MOST:
        return Kind.CODE  # network addresses
    figures = column.share(_FIGURE)
    units = [
        value.lstrip("0123456789.,- ").split(" ")[0].strip(".") for value in column.matches("[0-9].{1,16}")
    ]
    measures = sum(unit in _UNITS for unit in units) / len(column.values)
    if measures > 0.1 and measures + figures + column.share("[0-9]+:[0-9:]+") > MOST:
        return Kind.AMOUNT
    if figures > MOST:
        if column.share(r"-?[0-9]+(?:\.0)?") < MOST:
            cents = column.share(r".*[.,](?:99|95|49)") > KNOWN_WORDS
            return Kind.PRICE if cents else Kind.AMOUNT
        return Kind.CODE if column.share(r"[0-9]{5,}(?:\.0)?") > MOST else Kind.NUMBER
    if (
        column.hint is Kind.NUMBER
        and column.share(r"(?:[a-z]+\.? )?[(]?[0-9][^a-z\n]{0,12}(?:(?:st|nd|rd|th).{0,8})?") > MOST
    ):
        return Kind.CODE if column.share(".*[0-9]{5}.*") > SOME else Kind.NUMBER
    if column.mean_words < 1.5 and column.share(r"(?=.*[0-9])[-0-9a-z./_# ]{4,40}") > 0.55:
        few = column.variety < CATEGORY_VARIETY and column.distinct < 50
        return None if few or column.hint in (Kind.TITLE, Piece.SOME_NAME) else Kind.CODE
    return None


def _as_words(column: Profile) -> Role:
    hint = column.hint
    if column.share_in(SEXES) > 0.9 and column.distinct > 1:
        return Kind.SEX
    if column.share_with_word(TITLES) > MOST and column.mean_words < 1.2:
        return Kind.CATEGORY
    if hint in (Kind.PEOPLE, Kind.COMPANY, Kind.TITLE, Kind.TEXT, Piece.FULL_NAME):
        return hint
    if hint is Kind.CATEGORY:
        return Kind.CATEGORY if column.mean_words < 6 else Kind.TEXT
    if column.share_in(GENERATIONS) > MOST:
        return Kind.GENERATION
    if hint is not Piece.SOME_NAME:
        if looks_like_addresses(column):
            return Kind.ADDRESS
        if column.share_in(_STATES) > MOST or column.share_in(lexicon.PLACES) > KNOWN_WORDS:
            return Kind.PLACE
        if column.mean_words < 3 and named_like_towns(column) > 1.5 * KNOWN_WORDS:
            return Kind.PLACE
        if column.mean_words < 1.2 and column.distinct > 6 and month_names(column) > 0.9:
            return Piece.MONTH
    if looks_like_full_names(column):
        return Piece.FULL_NAME
    if shaped_like_one_name(column):
        if column.distinct > 6 and given_names_among(set(column.values)) > MOST:
            return Kind.GIVEN_NAME
        given = column.share_in(lexicon.GIVEN_NAMES)
        family = column.share_in(lexicon.FAMILY_NAMES) + column.share_in(lexicon.EAST_ASIAN_FAMILY_NAMES)
        # Colours and categories hold a "white" or a "brown" too, but only a few different ones.
        known = set(column.values) & (
            lexicon.GIVEN_NAMES | lexicon.FAMILY_NAMES | lexicon.EAST_ASIAN_FAMILY_NAMES
        )
        if max(given, family) > KNOWN_WORDS / 2 and len(known) >= min(8, len(column.values) / 3):
            return Kind.GIVEN_NAME if given > family else Kind.FAMILY_NAME
    if _legal_forms(column, slice(-2, None)) > KNOWN_WORDS:
        return Kind.COMPANY
    if hint is Piece.SOME_NAME:
        return Piece.SOME_NAME
    if looks_like_name_lists(column):
        return Kind.PEOPLE
    return Kind.CATEGORY if column.variety < CATEGORY_VARIETY and column.mean_words < 6 else Kind.TEXT
