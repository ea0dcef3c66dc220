"""The normal forms of phones, e-mails, national ids and codes. A mistyped one keeps its characters."""

import polars as pl

from samewise.fields import placeholders
from samewise.fields.letters import characters, fold
from samewise.fields.schema import Reading
from samewise.tables.strings import VALUE, blank, compute, holds, mend, unless, without

# Fewer digits than this are an area code or an extension, not a phone number.
SHORTEST_PHONE = 5

# No calling code starts another, so the first digits say how long it is.
_CALLING_CODE = "(?:[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|[2-9][0-9]{2})"
_AFTER_THE_NUMBER = r"([0-9].{6,}?)(?:(?:x|ext|#|;| or |, ).*|\.0)$"
_COUNTING = "|".join(["0?1234567(?:8(?:90?)?)?", "0?123456", "0?9876543210?"])
_FILLER = f"^(?:0+|x{{3,}}|{'|'.join(f'{digit}{{5,}}' for digit in range(1, 10))}|{_COUNTING})$"
# Never issued, and the two numbers that were printed on sample cards.
_IMPOSSIBLE_SSN = "^(?:(?:000|666|9..)......|...00....|.....0000|078051120|219099999)$"
_CUT_TO_FIFTEEN_DIGITS = "^[0-9]{15}0{3,}$"  # all that a spreadsheet keeps of a number
_NO_EMAIL = (
    r"^(?:no[-_.]?(?:e?-?mail|reply|ne|body|address)[0-9]*|no|n/?a|null|unknown|test|dummy|fake|refused|"
    r"declined|donotreply|e?mail@e?mail\.com|x{2,}|asdf)(?:@|$)"
)
_NO_DOMAIN = r"@(?:no-?e?mail|none|unknown)\."
_IGNORES_DOTS = r"@g(?:oogle)?mail\.com$"
# These reach an office, and so identify no person in it.
_ROLE_MAILBOX = (
    "^(?:info|sales|office|contact|kontakt|admin|support|hello|mail|enquiries|inquiries|accounts|accounting|"
    "billing|reception|team|hr|help|service|orders|marketing|purchasing|webmaster)@"
)
# The country before a European VAT number, which people give or leave out.
_VAT_COUNTRY = (
    "^(?:at|be|bg|che|cy|cz|de|dk|ee|el|es|fi|fr|gb|hr|hu|ie|it|lt|lu|lv|mt|nl|no|pl|pt|ro|se|si|sk)"
    "([a-z]{0,2}[0-9]{7}[0-9a-z]+)$"
)


def phone(values: pl.Series, reading: Reading) -> pl.Series:
    def national(rest: pl.Series) -> pl.Series:
        first = mend(fold(rest), "[x#;,]| or |\\.0$", lambda long: long.str.replace(_AFTER_THE_NUMBER, "$1"))
        dialled = first.str.replace_all("[^0-9+]+", "").str.replace(rf"^(?:\+|00){_CALLING_CODE}", "")
        return dialled.str.replace_all("+", "", literal=True).str.strip_chars_start("0")

    def without_calling_code(long: pl.Series) -> pl.Series:
        shorter = long.str.replace(f"^{_CALLING_CODE}0?", "")
        return shorter.zip_with(shorter.str.len_bytes() == reading.digits, long)

    digits = unless(values, "[1-9][0-9]*", national)
    digits = blank(digits, holds(digits, _FILLER))
    if reading.digits:
        digits = mend(digits, digits.str.len_bytes() > reading.digits, without_calling_code)
    return blank(digits, (digits.str.len_bytes() < SHORTEST_PHONE) | holds(digits, "0{7}$|9{8}$"))


def email(values: pl.Series, reading: Reading) -> pl.Series:
    """Return each address without its "+tag", and without dots where the provider ignores them."""

    def tidy(rest: pl.Series) -> pl.Series:
        bare = fold(rest).str.replace(r"^.*<(.+@.+)>.*$", "$1").str.replace(r"^\s*mailto:", "")
        first = bare.str.replace(r"(@[^;,]+)[;,].*@.*", "$1")
        return first.str.replace_all(r"\s+", "").str.strip_chars("\"'<>.,;-?")

    addresses = unless(values, "[0-9a-z][-0-9a-z._+@]*[0-9a-z]", tidy)
    addresses = mend(addresses, r"\+", lambda tagged: tagged.str.replace(r"^([^+@]+)\+[^@]*@", "$1@"))
    addresses = mend(addresses, _IGNORES_DOTS, _without_dots)
    nobody = f"{_NO_EMAIL}|{_ROLE_MAILBOX}" if reading.scheme == "personal" else _NO_EMAIL
    return blank(addresses, holds(addresses, nobody) | holds(addresses, _NO_DOMAIN))


def _without_dots(addresses: pl.Series) -> pl.Series:
    return without(addresses.str.replace(_IGNORES_DOTS, ""), ".") + "@gmail.com"


def national_id(values: pl.Series, reading: Reading) -> pl.Series:
    found = _without_fillers(characters(values))
    if reading.scheme != "ssn":
        found = mend(found, "^[a-z]{2}", lambda lettered: lettered.str.replace(_VAT_COUNTRY, "$1"))
        return blank(found, holds(found, _CUT_TO_FIFTEEN_DIGITS))
    # A spreadsheet drops leading zeros; where hyphens survive, a short number is a typo instead.
    found = mend(
        found, holds(values, r"^[0-9]{7,8}(?:\.0)?$") & found.is_not_null(), lambda s: s.str.zfill(9)
    )
    return blank(found, holds(found, _IMPOSSIBLE_SSN))


def code(values: pl.Series, reading: Reading) -> pl.Series:
    if reading.scheme != "barcode":
        return _without_fillers(characters(values))
    found = characters(values.str.replace(r"(?i)^\s*(?:isbn|ean|upc|gtin)(?:-?1[03]\b)?", ""))
    found = mend(_without_fillers(found), "^[0-9]{9}[0-9x]$", _isbn_13)
    # UPC, EAN and GTIN differ only in their leading zeros.
    return mend(found, "^[0-9]{8,14}$", lambda digits: digits.str.strip_chars_start("0").str.zfill(13))


def _without_fillers(values: pl.Series) -> pl.Series:
    return placeholders.drop(blank(values, holds(values, _FILLER)), placeholders.IN_IDENTIFIERS)


def _isbn_13(values: pl.Series) -> pl.Series:
    digits = [VALUE.str.slice(place, 1).cast(pl.Int32, strict=False).fill_null(10) for place in range(10)]
    is_isbn = pl.sum_horizontal(digit * (10 - place) for place, digit in enumerate(digits)) % 11 == 0
    prefix_sum = 9 + 7 * 3 + 8
    total = prefix_sum + pl.sum_horizontal(d * (1 if place % 2 else 3) for place, d in enumerate(digits[:9]))
    longer = pl.concat_str(pl.lit("978"), VALUE.str.head(9), (10 - total % 10) % 10)
    return compute(values, pl.when(is_isbn).then(longer).otherwise(VALUE))
