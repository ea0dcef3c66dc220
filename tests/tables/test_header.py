import pytest

from samewise import SamewiseError


def lines(text):
    return text.replace("|", "\n")


@pytest.mark.parametrize(
    "text",
    [
        "Ann,ann@example.org|Bob,bob@example.org",
        "Ann,3/4/1990,7|Bob,12/11/1985,8",
        "Ann,(020) 7946 0001|Bob,+44 20 7946 0002",
        "Ann,12 High St|Bob,3a Low Rd",
        "1,Ann|2,Bob|3,Cy|4,Di",
    ],
)
def test_a_first_row_that_is_like_those_below_is_a_record(read, text):
    for title in ("", "Our people\n\n"):
        rows = read(title + lines(text)).rows
        assert (rows.columns[0], "|".join(map(",".join, rows.rows()))) == ("column_1", text)


@pytest.mark.parametrize(
    "text",
    [
        "name,2023,2024|Ann,1200,1300|Bob,1100,1500",
        "name,2024-01-01|Ann,5|Bob,7",
        "0,1,2|1,Ann,x|2,Bob,y|3,Cy,z",
        "1,2|2,Ann|3,Bob|4,Cy",
        "born,10001|1990-01-01,10002|1991-01-01,10003",
        ",name,town|a,Ann,|b,Bob,York|c,Cy,Hull|d,Di,Bath",
        "name,,town|Ann,Lee,Leeds|Bob,Ray,York|Cy,Fox,Hull|Di,Orr,Bath",
        "name||Ann||Bob||Cy",
        "firm,staff|Shell,90|BP,70|Total,100",
        "zip||10001|10002",
    ],
)
def test_an_unusual_header_is_still_one_row(read, text):
    assert read(lines(text)).rows.height == len(list(filter(None, text.split("|")))) - 1


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Name,,Born|First,Last,", ["First", "Last", "Born"]),
        ("Name,Name,Dates|First,Last,Born", ["First", "Last", "Born"]),
        ("Who,,Born|Name,Name,", ["Who Name", "Who Name_2", "Born"]),
    ],
)
def test_two_header_rows_name_the_columns_together(read, header, names):
    rows = read(lines(header + "|Ann,Lee,1990-01-01" * 3)).rows
    assert (rows.columns, rows.height) == (names, 3)


def test_a_doubtful_first_row_is_pointed_out_and_can_be_declared(read):
    content = lines("ann@example.org,unknown|bob@example.org,1990-01-01")
    assert "--header-row 0" in read(content).notes[0]
    assert "ann@" not in read(content).notes[0]
    assert read(content, header_row=0).rows.shape == (2, 2)


def test_a_word_set_apart_over_one_column_is_not_guessed_at(read):
    with pytest.raises(SamewiseError, match="give --header-row 1 or 3"):
        read(lines("Suppliers||company|Boone Ltd"))
    assert read(None, header_row=3).rows.to_dicts() == [{"company": "Boone Ltd"}]
