import polars as pl
import pytest

from samewise.learning.identity import normal_form


@pytest.mark.parametrize(
    ("form", "spellings"),
    [
        ("84/03/15", ["1984-03-15", "3/15/84", "15.03.1984", "15-Mar-84", "March 15, 1984", "19840315"]),
        ("31/02/07", ["1931-02-07 09:30:15", "2/7/1931 9:30", "07/02/31", "1931-02-07T09:30:00Z"]),
        ("412903377.", ["412-90-3377", "412 90 3377", "0412903377", "412903377.0"]),
        ("00/01/01", ["1900-01-01", "01.01.1900 00:00", "1 Jan 1900"]),
        ("1.5", ["1.5", "1.50", "01,5"]),
        ("annlee", ["Ann Lee", " ANN  LEE", "Ann-Lee"]),
        ("12highstreet", ["12 High Street"]),
        ("12may", ["12 May"]),
        ("", ["", " ", None]),
    ],
)
def test_spellings_of_one_value_share_a_normal_form_that_saved_hashes_depend_on(form, spellings):
    assert normal_form(pl.Series(spellings)).to_list() == [form] * len(spellings)
