import polars as pl
import pytest

from samewise import SamewiseError
from samewise.tables.source import as_known, check_are_new

KNOWN = pl.Series(["007", "12", "30.0", "05", "005", "a1"])


def test_a_respelled_number_is_the_known_id_unless_two_could_be_meant():
    given = pl.Series(["7", "12.0", "30", "5", "05", "a01", "12.5", ""])
    assert as_known(given, KNOWN).to_list() == ["007", "12", "30.0", "5", "05", "a01", "12.5", ""]


@pytest.mark.parametrize(("new", "meant"), [("7", "007"), ("12.0", "12"), ("012", "12"), ("30", "30.0")])
def test_a_respelled_number_is_no_new_id(new, meant):
    check_are_new(pl.Series(["8", "120", "13.0"]), KNOWN)
    with pytest.raises(SamewiseError, match=f"'{new}' looks like '{meant}'"):
        check_are_new(pl.Series(["8", new]), KNOWN)
