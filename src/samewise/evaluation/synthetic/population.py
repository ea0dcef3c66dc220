"""Make up distinct people, recorded without error, in households that make them hard to tell apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Each list of names runs roughly from common to rare.
MALE_NAMES = _words("""
    James Michael John Robert David William Richard Joseph Thomas Christopher Daniel Charles Matthew Anthony
    Mark Steven Andrew Paul Joshua Donald Kevin Brian Kenneth Timothy Jose Jason George Ronald Edward Ryan
    Jeffrey Jacob Nicholas Eric Gary Jonathan Stephen Justin Benjamin Scott Brandon Samuel Larry Alexander
    Gregory Patrick Frank Juan Jack Raymond Tyler Dennis Aaron Adam Nathan Zachary Henry Peter Carlos Douglas
    Noah Kyle Luis Ethan Jeremy Keith Walter Sean Roger Gerald Dylan Arthur Lawrence Gabriel Harold Carl Alan
    Albert Vincent Philip Russell Eugene Louis Miguel Victor Martin Mohammed Liam Oscar Francis Theodore Wei
    Leonard Frederick Antonio Omar Ivan Ahmed Howard Stanley Marcus Andre Hector Darnell Minh Raj Hiroshi Ian
""")
FEMALE_NAMES = _words("""
    Mary Jennifer Elizabeth Patricia Linda Maria Susan Jessica Barbara Sarah Karen Lisa Nancy Ashley Emily
    Sandra Kimberly Margaret Michelle Donna Amanda Melissa Carol Deborah Stephanie Rebecca Laura Sharon Amy
    Cynthia Kathleen Angela Emma Anna Nicole Samantha Pamela Brenda Katherine Christine Dorothy Rachel Helen
    Olivia Carolyn Janet Catherine Heather Diane Julie Victoria Ruth Lauren Kelly Christina Virginia Joan
    Evelyn Judith Andrea Hannah Megan Cheryl Jacqueline Martha Teresa Gloria Sara Ann Kathryn Abigail Sophia
    Frances Jean Alice Isabella Julia Grace Denise Danielle Beverly Charlotte Natalie Theresa Diana Rose Ana
    Carmen Rosa Valerie Veronica Eleanor Monica Fatima Mei Priya Aisha Yolanda Latoya Olga Linh Yuki Ingrid
""")
FAMILY_NAMES = _words("""
    Smith Johnson Williams Brown Jones Garcia Miller Davis Rodriguez Martinez Hernandez Lopez Gonzalez Wilson
    Anderson Thomas Taylor Moore Jackson Martin Lee Perez Thompson White Harris Sanchez Clark Ramirez Lewis
    Robinson Walker Young Allen King Wright Scott Torres Nguyen Hill Flores Green Adams Nelson Baker Hall
    Rivera Campbell Mitchell Carter Roberts Gomez Phillips Evans Turner Diaz Parker Cruz Edwards Collins Reyes
    Stewart Morris Murphy Cook Rogers Ortiz Morgan Cooper Peterson Bailey Reed Kelly Howard Kim Cox Ward Patel
    Richardson Watson Brooks Wood Bennett Gray Hughes Price Myers Long Foster Ross Powell Sullivan Chen Tran
    Wang Singh McDonald O'Brien Schmidt Meyer Hansen Cohen Khan Ali Li Kowalski Rossi Novak O'Connor Okafor
""")
STREET_NAMES = _words("""
    Main Oak Park Maple Washington Pine Cedar Lake Hill Elm Church High Walnut 2nd 3rd 1st 4th 5th Sunset Mill
    Lincoln Spring River Ridge Jefferson Highland Forest Meadow Station Willow Chestnut Franklin Market Union
""")
STREET_TYPES = _words("Street Avenue Road Drive Lane Court Boulevard Place Way Terrace Circle")

_ONSETS = _words("b b br c c ch cl d d f fl g gr h h j k l l m m m n p p pr r r s s sch sh st t t tr v w w z")
_VOWELS = _words("a a a a a e e e e i i i o o o u u ea ai ou ie")
_LINKS = _words("l ll n nn r rr m t tt d s ss v b g k nd rt ld ck rn st mb lt ng rd nt rl sh z th")
FAMILY_ENDINGS = _words("son er er man ton ley ez ski ini ett ell en ing ford berg o a s ard ov well wood y")
MALE_ENDINGS = _words("an on o el us in er en io as")
FEMALE_ENDINGS = _words("a a ia ine elle ie ina y ette ah")


def skewed(rng: np.random.Generator, choices: int, count: int, head: float = 10.0) -> NDArray[np.int64]:
    """Draw `count` ranks below `choices`, rank r with weight near 1 / (r + head): a large head is flatter."""
    ranks = head * ((1 + choices / head) ** rng.random(count) - 1)
    return np.minimum(ranks.astype(np.int64), choices - 1)


def draw(rng: np.random.Generator, words: Sequence[str], count: int, head: float = 10.0) -> pl.Series:
    """Draw `count` of the words, the earlier ones more often."""
    return pl.Series(words, dtype=pl.String).gather(skewed(rng, len(words), count, head))


def invent(rng: np.random.Generator, count: int, endings: Sequence[str]) -> list[str]:
    """Make pronounceable capitalised words of about four to twelve letters. A few may repeat."""

    def part(options: Sequence[str]) -> pl.Series:
        return pl.Series(options).gather(rng.integers(len(options), size=count))

    middle = (part(_VOWELS) + part(_LINKS)).scatter(np.flatnonzero(rng.random(count) < 0.65), "")
    return (
        (part(_ONSETS) + part(_VOWELS) + part(_LINKS) + middle + part(endings)).str.to_titlecase().to_list()
    )


def extend(rng: np.random.Generator, words: Sequence[str], size: int, endings: Sequence[str]) -> list[str]:
    """Cut the words down to `size`, or fill them up to it with invented ones."""
    return [*words[:size], *invent(rng, max(size - len(words), 0), endings)]


# Shares of households with one, two, ... members.
HOUSEHOLD_SIZES = (0.45, 0.27, 0.13, 0.09, 0.04, 0.02)
# Of later children, a share far above nature's, so that a small table holds some twins too.
TWIN_RATE = 0.06
# Of first sons in a household headed by a man.
JUNIOR_RATE = 0.15
OWN_SURNAME_RATE = 0.15
OWN_PHONE_RATE = 0.4
APARTMENT_RATE = 0.2
# Fixed, so that a seed gives the same people in any year.
LAST_BIRTHDAY = np.datetime64("2023-12-31")
YEAR = 365


@dataclass(frozen=True)
class Names:
    """The names of one region, the common ones first."""

    male: Sequence[str]
    female: Sequence[str]
    family: Sequence[str]
    streets: Sequence[str]

    @staticmethod
    def for_population(rng: np.random.Generator, count: int) -> "Names":
        """Return names whose rare tail grows with the population, as it does in a real register."""
        given = 600 + int(8 * count**0.5)
        return Names(
            extend(rng, MALE_NAMES, given, MALE_ENDINGS),
            extend(rng, FEMALE_NAMES, given, FEMALE_ENDINGS),
            extend(rng, FAMILY_NAMES, 10_000 + count // 3, FAMILY_ENDINGS),
            extend(rng, STREET_NAMES, 300 + count // 30, FAMILY_ENDINGS),
        )


def make_population(
    rng: np.random.Generator, count: int, names: Names, *, households: bool = True
) -> pl.DataFrame:
    """Return `count` people: the eight fields as text, with `household` and `generation` ("Jr" or null)."""
    sizes = 1 + rng.choice(len(HOUSEHOLD_SIZES), count, p=HOUSEHOLD_SIZES) * households
    household = np.repeat(np.arange(count), sizes)[:count]
    head = np.searchsorted(household, household)
    row = np.arange(count)
    place = row - head  # 0 is the head, 1 the partner, and the rest are children

    male = rng.random(count) < 0.5
    male = np.where((place == 1) & (rng.random(count) < 0.93), ~male[head], male)
    twin = (place > 2) & (rng.random(count) < TWIN_RATE)
    twin[1:] &= ~twin[:-1]
    junior = (place == 2) & male & male[head] & (rng.random(count) < JUNIOR_RATE)
    namesake = np.where(junior, head, row)
    first = _given_names(rng, names, male)
    # Parents do not give two children one name, and an accident here would make twins undecidable.
    for _ in range(4):
        clash = (first + _digits(household)).is_first_distinct().not_().arg_true().to_numpy()
        first = first.scatter(clash, _given_names(rng, names, male[clash]))

    return pl.DataFrame(
        {
            "first_name": first.gather(namesake),
            "middle_name": _given_names(rng, names, male).gather(namesake),
            "last_name": family_names(rng, names, count).gather(
                np.where((place == 1) & (rng.random(count) < OWN_SURNAME_RATE), row, head)
            ),
            "date_of_birth": _birth_dates(rng, head, place).gather(np.where(twin, row - 1, row)),
            "ssn": _social_security_numbers(rng, count),
            "gender": pl.Series(["F", "M"]).gather(male.astype(np.int64)),
            "address": addresses(rng, names, count).gather(head),
            "phone": phones(rng, count).gather(np.where(rng.random(count) < OWN_PHONE_RATE, row, head)),
            "household": household,
            "generation": pl.Series([None, "Jr"]).gather(junior.astype(np.int64)),
        }
    )


def family_names(rng: np.random.Generator, names: Names, count: int) -> pl.Series:
    return draw(rng, names.family, count, head=12)


def addresses(rng: np.random.Generator, names: Names, count: int) -> pl.Series:
    street = skewed(rng, len(names.streets), count, head=20)
    # A name mostly keeps to one type of street, so that neighbours share the whole of it.
    kind = draw(rng, STREET_TYPES, len(names.streets) + 1, head=2).gather(street + (rng.random(count) < 0.15))
    number = _digits(1 + skewed(rng, 9999, count, head=60))
    apartment = " Apartment " + _digits(1 + skewed(rng, 400, count, head=3))
    apartment = apartment.scatter(np.flatnonzero(rng.random(count) >= APARTMENT_RATE), "")
    return number + " " + pl.Series(names.streets).gather(street) + " " + kind + apartment


def phones(rng: np.random.Generator, count: int) -> pl.Series:
    area = draw(rng, ["212", "718", "917", "646", "516", "914", "201", "973", "203", "631"], count, 2)
    return (
        area + "-" + _digits(rng.integers(220, 990, count)) + "-" + _digits(rng.integers(0, 10**4, count), 4)
    )


def _given_names(rng: np.random.Generator, names: Names, male: NDArray[np.bool_]) -> pl.Series:
    men, women = (draw(rng, pool, len(male), head=8) for pool in (names.male, names.female))
    return men.zip_with(pl.Series(male), women)


def _birth_dates(rng: np.random.Generator, head: NDArray[np.intp], place: NDArray[np.intp]) -> pl.Series:
    count = len(head)
    age = rng.triangular(18 * YEAR, 40 * YEAR, 95 * YEAR, count)[head]
    partner = np.abs(age + rng.normal(0, 4 * YEAR, count))
    child = np.abs(age - rng.uniform(20 * YEAR, 38 * YEAR, count))
    days = np.select([place == 0, place == 1], [age, partner], child)
    return pl.Series(LAST_BIRTHDAY - days.astype("timedelta64[D]")).cast(pl.String)


def _social_security_numbers(rng: np.random.Generator, count: int) -> pl.Series:
    """Distinct numbers, none with a part that is never issued."""
    rest, serial = np.divmod(rng.choice(665 * 99 * 9999, count, replace=False), 9999)
    area, group = np.divmod(rest, 99)
    return _digits(area + 1, 3) + "-" + _digits(group + 1, 2) + "-" + _digits(serial + 1, 4)


def _digits(numbers: NDArray[np.int64], width: int = 0) -> pl.Series:
    return pl.Series(numbers).cast(pl.String).str.zfill(width)
