import polars as pl
import pytest

from samewise.errors import SamewiseError
from samewise.evaluation.synthetic.people import FIELDS, make_people


def labelled(rows: int, duplicate_rate: float, noise: float = 1.0) -> pl.DataFrame:
    people = make_people(rows, duplicate_rate, noise=noise)
    return people.records.join(people.truth, on="id")


@pytest.mark.parametrize("rows", [0, 1, 2, 5, 1000])
@pytest.mark.parametrize("rate", [0, 0.001, 0.2, 1])
def test_size_and_duplicate_rate_are_exact(rows: int, rate: float) -> None:
    table = labelled(rows, rate)
    assert table.schema == dict.fromkeys(["id", *FIELDS, "entity"], pl.String)
    assert table.height == table["id"].n_unique() == rows
    assert table["entity"].n_unique() == max(rows - round(rows * rate), min(rows, 1))


def test_the_seed_decides_the_table() -> None:
    assert make_people(300, seed=1).records.equals(make_people(300, seed=1).records)
    assert not make_people(300, seed=1).records.equals(make_people(300, seed=2).records)


def test_without_noise_duplicates_are_exact_copies() -> None:
    table = labelled(1000, 0.5, noise=0)
    assert table.drop("id").n_unique() == table.select(FIELDS).n_unique() == 500


def test_with_noise_every_field_varies_within_some_person_and_goes_missing() -> None:
    table = labelled(3000, 0.5)
    spellings = table.group_by("entity").agg(pl.col(FIELDS).drop_nulls().n_unique())
    assert all((spellings[field] > 1).any() and table[field].has_nulls() for field in FIELDS)
    assert "000-00-0000" in table["ssn"]


def test_there_are_twins_and_sons_named_after_their_fathers() -> None:
    table = labelled(5000, 0, noise=0)
    assert table.select("last_name", "address", "date_of_birth").is_duplicated().sum() > 10
    assert table.select("last_name", "address", "first_name", "middle_name").is_duplicated().sum() > 10


def test_surnames_are_skewed_and_their_tail_grows() -> None:
    small, large = (labelled(rows, 0, noise=0)["last_name"] for rows in (2000, 20_000))
    assert (large == "Smith").sum() > 100
    assert large.n_unique() > 3 * small.n_unique()


def test_an_impossible_rate_is_refused_by_name() -> None:
    with pytest.raises(SamewiseError, match="duplicate_rate"):
        make_people(10, duplicate_rate=20)
