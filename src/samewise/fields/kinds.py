"""The kinds of thing that a field can hold. Each comment gives the kind's normal form.

Every normal form is lower case, without accents, with single spaces between words. Null is missing.
A normal form may end in "#" and a qualifier, which is compared apart from the rest: an address's flat, a
company's legal form, or a date's time of day.
"""

from enum import StrEnum

QUALIFIER = "#"
FULL_NAME = "full name"  # a column may hold this, but no field does: it is split into its parts


class Kind(StrEnum):
    GIVEN_NAME = "given name"  # "mary ann": no titles or punctuation; a nickname stays as written
    MIDDLE_NAME = "middle name"
    FAMILY_NAME = "family name"  # "obrien", "lloyd webber"
    GENERATION = "generation"  # "jr", "sr", "iii"
    SEX = "sex"  # "m", "f", else the value itself
    DATE = "date"  # "19840315", with "?" for each unknown digit: "198403??"; or "19840315#0841"
    YEAR = "year"  # "1984"
    ADDRESS = "address"  # "12 high st#4": the house number first, and the flat last
    POSTCODE = "postcode"  # "sw395ax"
    PLACE = "place"  # a town, county, state or country
    COORDINATES = "coordinates"  # "51.50135 -0.14189": latitude, longitude
    PHONE = "phone"  # the national digits
    EMAIL = "email"  # "ann.lee@example.org"
    NATIONAL_ID = "national id"  # letters and digits of a number issued to one person or company
    CODE = "code"  # letters and digits of a model number, barcode or other identifier
    NUMBER = "number"  # a count or ordinal that is right or wrong: "7"
    AMOUNT = "amount"  # a measure that can be nearly right, in base units: "187.2"
    PRICE = "price"  # "19.99"
    SIZE = "size"  # what tells apart the variants of one product, such as size or pack count; as TEXT
    CATEGORY = "category"  # as TEXT
    COMPANY = "company"  # as TEXT, with the legal form last: "rose druck#gmbh"
    PEOPLE = "people"  # several names, such as authors; as TEXT
    TITLE = "title"  # the short text that names the thing; as TEXT
    TEXT = "text"  # "sony kdl-40v 1.5l": "-" for punctuation inside a word, "." only between digits
    EVENT_DATE = "event date"  # as DATE; rows that differ in it are different events


class Piece(StrEnum):
    FULL_NAME = FULL_NAME
    DAY = "day"
    MONTH = "month"
    HOUSE_NUMBER = "house number"
    LATITUDE = "latitude"
    LONGITUDE = "longitude"
    # Only a header says these, and the values must say more.
    SOME_NAME = "some name"
    KEY = "key"


Role = Kind | Piece

NAME_PARTS = (Kind.GIVEN_NAME, Kind.MIDDLE_NAME, Kind.FAMILY_NAME, Kind.GENERATION)
DATES = (Kind.DATE, Kind.EVENT_DATE)
PROSE = (Kind.TITLE, Kind.COMPANY, Kind.PEOPLE, Kind.TEXT, Kind.CATEGORY)
