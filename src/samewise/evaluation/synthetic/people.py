"""Make a messy table of people, with the truth about which rows are the same person."""

from dataclasses import dataclass
from random import Random

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.errors import SamewiseError
from samewise.evaluation.synthetic import corruptions
from samewise.evaluation.synthetic.population import Names, addresses, family_names, make_population, phones


@dataclass(frozen=True)
class People:
    records: pl.DataFrame  # id and the eight fields, all text, in random order
    truth: pl.DataFrame  # id, entity


@dataclass(frozen=True)
class _FieldErrors:
    """How a field goes wrong at noise 1. Only duplicates are corrupted, but any record can lack a value."""

    corrupt: corruptions.Corruption
    corruption_rate: float
    missing_rate: float
    placeholder: str


_ERRORS = {
    "first_name": _FieldErrors(
        corruptions.one_of({corruptions.typo: 5, corruptions.nickname: 5, corruptions.initial: 1}),
        0.22,
        0.01,
        "Unknown",
    ),
    "middle_name": _FieldErrors(
        corruptions.one_of({corruptions.typo: 1, corruptions.initial: 6}), 0.35, 0.3, "NMN"
    ),
    "last_name": _FieldErrors(corruptions.typo, 0.13, 0.005, "Unknown"),
    "date_of_birth": _FieldErrors(corruptions.wrong_date, 0.08, 0.03, "1900-01-01"),
    "ssn": _FieldErrors(corruptions.wrong_digit, 0.07, 0.25, "000-00-0000"),
    "gender": _FieldErrors(lambda value, _: "F" if value == "M" else "M", 0.01, 0.03, "U"),
    "address": _FieldErrors(
        corruptions.one_of(
            {corruptions.abbreviate_street: 6, corruptions.typo: 2, corruptions.drop_apartment: 2}
        ),
        0.45,
        0.06,
        "N/A",
    ),
    "phone": _FieldErrors(corruptions.wrong_digit, 0.06, 0.15, "999-999-9999"),
}
FIELDS = tuple(_ERRORS)

# Shares of later records, at noise 1. Marriage renames only women.
MARRIAGE_RATE = 0.07
MOVE_RATE = 0.15
NEW_PHONE_RATE = 0.12
SWAP_RATES = {("first_name", "last_name"): 0.02, ("first_name", "middle_name"): 0.01}
# Of the missing values, the share filled in with something that only looks like a value.
PLACEHOLDER_RATE = 0.15


def make_people(rows: int, duplicate_rate: float = 0.2, seed: int = 0, *, noise: float = 1.0) -> People:
    """Make `rows` records, of which the share `duplicate_rate` are further records of someone listed.

    `noise` multiplies every rate of error, change and omission: at 0 duplicates are exact copies.
    """
    if rows < 0:
        raise SamewiseError(f"rows must be 0 or more, not {rows}")
    if not 0 <= duplicate_rate <= 1:
        raise SamewiseError(f"duplicate_rate must be between 0 and 1, not {duplicate_rate}")
    if not noise >= 0:
        raise SamewiseError(f"noise must be 0 or more, not {noise}")
    rng = np.random.default_rng(seed)
    count = max(rows - round(rows * duplicate_rate), 1)
    names = Names.for_population(rng, count)
    # Some people come back far more often than others.
    visit_rate = rng.exponential(size=count)
    returning = rng.choice(count, max(rows - count, 0), p=visit_rate / visit_rate.sum())
    population = make_population(rng, count, names).select(FIELDS)
    later = _mistype(_with_life_changes(population[returning], names, rng, noise), rng, noise)
    order = rng.permutation(rows)
    records = _omit(pl.concat([population, later])[order], rng, noise)
    ids = pl.Series("id", np.arange(1, rows + 1)).cast(pl.String)
    entity = pl.Series("entity", np.concatenate([np.arange(count), returning])[order]).cast(pl.String)
    return People(records.insert_column(0, ids), pl.DataFrame([ids, entity]))


def _random_rows(rng: np.random.Generator, count: int, rate: float) -> NDArray[np.intp]:
    return np.flatnonzero(rng.random(count) < rate)


def _with_life_changes(
    people: pl.DataFrame, names: Names, rng: np.random.Generator, noise: float
) -> pl.DataFrame:
    """Let people marry, move and change their number between one record and the next."""
    count = people.height

    def chance(rate: float) -> pl.Series:
        return pl.Series(rng.random(count) < rate * noise)

    married = chance(MARRIAGE_RATE) & (people["gender"] == "F")
    moved = chance(MOVE_RATE) | (married & chance(0.5))
    spouse = family_names(rng, names, count)
    spouse = (people["last_name"] + "-" + spouse).zip_with(chance(0.2), spouse)
    return people.with_columns(
        last_name=spouse.zip_with(married, people["last_name"]),
        address=addresses(rng, names, count).zip_with(moved, people["address"]),
        phone=phones(rng, count).zip_with(chance(NEW_PHONE_RATE) | (moved & chance(0.4)), people["phone"]),
    )


def _mistype(people: pl.DataFrame, rng: np.random.Generator, noise: float) -> pl.DataFrame:
    random = Random(int(rng.integers(2**62)))
    for field, errors in _ERRORS.items():
        at = _random_rows(rng, people.height, errors.corruption_rate * noise)
        wrong = pl.Series(
            [errors.corrupt(value, random) for value in people[field].gather(at)], dtype=pl.String
        )
        people = people.with_columns(people[field].scatter(at, wrong))
    for (one, other), rate in SWAP_RATES.items():
        swap = pl.Series(rng.random(people.height) < rate * noise)
        people = people.with_columns(
            pl.when(swap).then(other).otherwise(one).alias(one),
            pl.when(swap).then(one).otherwise(other).alias(other),
        )
    return people


def _omit(people: pl.DataFrame, rng: np.random.Generator, noise: float) -> pl.DataFrame:
    for field, errors in _ERRORS.items():
        at = _random_rows(rng, people.height, errors.missing_rate * noise)
        filled = at[_random_rows(rng, len(at), PLACEHOLDER_RATE)]
        people = people.with_columns(people[field].scatter(at, None).scatter(filled, errors.placeholder))
    return people
