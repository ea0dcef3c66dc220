import datetime
from zipfile import ZipFile

import pytest
import xlsxwriter

from samewise import SamewiseError


def test_a_workbook_gives_text_as_it_was_typed(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Cover").write_column(0, 0, ["About", "Our customers"])
        sheet = book.add_worksheet("People")
        sheet.write(0, 0, "Customers")
        sheet.write_row(2, 0, ["id", "zip", "height", "born"])
        sheet.write_row(3, 0, [123456789012345.0, "01234", 1.5])
        sheet.write_datetime(3, 3, datetime.date(1984, 3, 15), book.add_format({"num_format": "d/m/yy"}))
    source = read(None, "book.xlsx")
    assert source.rows.rows() == [("123456789012345", "01234", "1.5", "1984-03-15")]
    assert "not 'Cover'" in source.notes[0]
    assert read(None, "book.xlsx", sheet="Cover").rows.columns == ["About"]
    with pytest.raises(SamewiseError, match="did you mean 'People'"):
        read(None, "book.xlsx", sheet="people")


def test_numbers_too_long_for_a_workbook_do_not_pass_for_whole(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["cut", 1234567890123450, "1234567890123450"])
        sheet.write_column(0, 1, ["whole", 1234567890123450, 1234567890123451])
    assert read(None, "book.xlsx").rows.rows() == [
        ("1.23456789012345e+15", "1234567890123450"),
        ("1234567890123450", "1234567890123451"),
    ]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (6125, "00000", "06125"),
        (1234567, "00000", "1234567"),
        (0, "000;@", "000"),
        (12345678, r"000\-00\-0000", "012-34-5678"),
        (6125, "[<=99999]00000;00000-0000", "06125"),
        (61251234, "[<=99999]00000;00000-0000", "06125-1234"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (7, '"R&D-"000', "R&D-007"),
        (7, "[$-409]000_)", "007"),
        (1.5, "000", "1.5"),
        (1234, "#,##0.00", "1234"),
        (1234, '0" kg"', "1234"),
        ("12", "00000", "12"),
        (True, "00000", "true"),
    ],
)
def test_a_format_is_applied_only_where_it_pads_a_whole_number(read, tmp_path, value, code, text):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": code})
        sheet.write_row(0, 0, ["blank", "plain", "typed", "computed"])
        sheet.write_blank(1, 0, None, style)
        sheet.write(1, 1, 5)
        sheet.write(1, 2, value, style)
        sheet.write_formula(1, 3, "=IF(1<2,C2)", style, value)
    blank, plain, typed, computed = read(None, "book.xlsx").rows.row(0)
    assert (blank, plain, typed) == (None, "5", text)
    assert isinstance(value, str) or computed == text


def test_every_error_value_is_missing(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "old.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["name", "Ann", "#1 Cabs"])
        sheet.write(0, 1, "town")
        sheet.write_formula(1, 1, "=C2#", None, "#NUM!")
        sheet.write_formula(2, 1, "=1/0", None, "#DIV/0!")
    with ZipFile(tmp_path / "old.xlsx") as old, ZipFile(tmp_path / "book.xlsx", "w") as new:
        for part in old.namelist():
            new.writestr(part, old.read(part).replace(b"#NUM!", b"#SPILL!"))
    assert read(None, "book.xlsx").rows.rows() == [("Ann", None), ("#1 Cabs", None)]


def test_a_hidden_sheet_is_passed_over_and_a_stray_cell_far_away_is_refused(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("People").write_column(0, 0, ["name", "Ann"])
        hidden = book.add_worksheet("Lists")
        hidden.write_column(0, 0, ["town", "Leeds", "York"])
        hidden.write("XFD100001", "x")
        hidden.hide()
    assert read(None, "book.xlsx").rows.rows() == [("Ann",)]
    with pytest.raises(SamewiseError, match="reaches column XFD and row 100,001"):
        read(None, "book.xlsx", sheet="Lists")


def test_the_fullest_sheet_of_an_opendocument_workbook_is_read(read, tmp_path):
    def sheet(name, *rows):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        cells = (
            "".join(cell.format(each) if each else "<table:table-cell/>" for each in row) for row in rows
        )
        body = "".join(f"<table:table-row>{each}</table:table-row>" for each in cells)
        return f'<table:table table:name="{name}">{body}</table:table>'

    with ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", sheet("Notes", ["a", *[""] * 9, "b"]) + sheet("People", "n", "A", "B"))
    assert read(None, "book.ods").rows.rows() == [("A",), ("B",)]
