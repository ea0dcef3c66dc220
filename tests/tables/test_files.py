"""Files as people save them."""

import datetime
import os
import sys

import polars as pl
import pytest
import xlsxwriter

from samewise import SamewiseError
from samewise.tables.inputs import read_inputs
from samewise.tables.places import Origin
from samewise.tables.source import read_source

CLEAN = "id,name,zip\n007,José Peña,01234\n008,Hélène Côté,\n009,Ann Lee,90210\n"
ROWS = [("007", "José Peña", "01234"), ("008", "Hélène Côté", None), ("009", "Ann Lee", "90210")]


@pytest.fixture
def read(tmp_path):
    def read(content, name="people.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_source("people", Origin(path, **options))

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("90210", "90210,,"),
        CLEAN.replace("Côté,", "Côté"),
        CLEAN.replace("Côté,", 'Côté,""'),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-8-sig") + "id,name,zip\n".encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("zip\n", "zip\n---,:---,---\n"),
        f"\n``` csv \n{CLEAN}```\n\n",
        "Customers\n\n" + CLEAN,
        "Customers,,\nExported,today,\n,,\n" + CLEAN,
        "Customers, by region\n\n" + CLEAN.replace(",", ";"),
    ],
)
def test_every_spelling_of_a_table_reads_the_same(read, content):
    rows = read(content, id="id").rows
    assert (rows.columns, rows.rows()) == (["id", "name", "zip"], ROWS)


def test_chinese_in_gbk_is_read_and_the_guess_is_noted(read):
    source = read("姓名,城市\n王小明,北京市\n张伟,上海市\n".encode("gbk"))
    assert source.rows["姓名"].to_list() == ["王小明", "张伟"]
    assert "GB18030" in source.notes[0]


def test_skipped_rows_are_counted_in_the_notes(read):
    source = read(CLEAN.replace("008", "\n,,\nid,name,zip\n008"), id="id")
    assert source.rows.rows() == ROWS
    assert source.notes == ("people: skipped 2 empty rows", "people: skipped 1 repeated header")


def test_options_overrule_what_would_be_detected(read):
    source = read("a:b\nid:name\n1:Łukasz\n".encode("cp1250"), header_row=2, encoding="cp1250", delimiter=":")
    assert source.rows.to_dicts() == [{"id": "1", "name": "Łukasz"}]


def test_a_missing_header_is_pointed_out_and_can_be_declared(read):
    content = "Ann,ann@example.org\nBob,bob@example.org\n"
    assert "--header-row 0" in read(content).notes[0]
    assert read(content, header_row=0).rows.shape == (2, 2)


def test_columns_may_be_called_anything(read):
    source = read(",*,^a.*$,a,a,a_2\n1,2,3,4,5,6\n", id="^a.*$")
    assert source.rows.columns == ["column_1", "*", "^a.*$", "a", "a_3", "a_2"]
    assert source.ids.to_list() == ["3"]
    assert source.evidence.row(0) == ("1", "2", "4", "5", "6")


def test_an_inch_mark_does_not_swallow_rows(read):
    assert read('id,name\n1,5" disk\n2,3" disk\n3,tape\n').rows["name"].to_list() == [
        '5" disk',
        '3" disk',
        "tape",
    ]


def test_text_after_a_closing_quote_is_refused_however_far_down(read):
    with pytest.raises(SamewiseError, match="line 102 has a stray"):
        read("id,name\n" + '1,"a ""b"" c"\n' * 100 + '2,"a" and "b"\n')


def test_a_first_accent_after_megabytes_of_plain_text_is_read(read):
    content = "id,name\n" + "1,Ann Lee of London\n" * 60_000 + "2,José Peña\n"
    assert read(content.encode("cp1252")).rows["name"][-1] == "José Peña"


def test_a_single_column_may_have_the_line_ends_of_an_old_mac(read):
    assert read("name\rAnn\rBob").rows.to_dict(as_series=False) == {"name": ["Ann", "Bob"]}


def test_spoilt_columns_are_noted_without_quoting_a_record(read):
    rounded, mixed = read("card,born\n4.5E+15,31/01/1990\n12,01/31/1990\n13,01/02/1990\n").notes
    assert "'card' holds numbers that a spreadsheet has rounded" in rounded
    assert "'born' has dates with the day first and others" in mixed
    assert "4.5" not in rounded


def test_numbers_too_long_for_a_workbook_or_a_float_do_not_pass_for_whole(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["cut", 1234567890123450, "1234567890123450"])
        sheet.write_column(0, 1, ["whole", 1234567890123450, 1234567890123451])
    assert read(None, "book.xlsx").rows.rows() == [
        ("1.23456789012345e+15", "1234567890123450"),
        ("1234567890123450", "1234567890123451"),
    ]
    pl.DataFrame({"n": [1.25e17, 7.0, None]}).write_parquet(tmp_path / "a.parquet")
    assert read(None, "a.parquet").rows["n"].to_list() == ["1.25e+17", "7", None]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_text_still_names_a_source(tmp_path):
    path = tmp_path / os.fsdecode(b"M\xfcller.csv")
    path.write_text("name\nAnn\n")
    assert read_inputs([path], [None], {})[0].name == "M?ller"


def test_a_single_column_keeps_its_commas(read):
    content = 'name\n"Lee, Ann"\nBob; Jr\n' + "Cy Young\n" * 20
    assert read(content).rows.rows()[:2] == [("Lee, Ann",), ("Bob; Jr",)]


def test_the_id_column_may_be_in_another_case(read):
    assert read("ID,name\n7,Ann\n", id="id").evidence.columns == ["name"]


def test_a_file_name_is_not_a_pattern(read):
    assert read(CLEAN, name="people [1].csv").rows.height == 3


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


def test_json_lines_keep_long_ids_late_keys_and_nested_values(read):
    content = '{"id": 9007199254740993, "home": {"zip": "01"}}\n\n{"id": 1.5, "tags": ["a", "b"]}\n'
    assert read(content, "people.jsonl").rows.to_dicts() == [
        {"id": "9007199254740993", "home.zip": "01", "tags": None},
        {"id": "1.5", "home.zip": None, "tags": "a, b"},
    ]


def test_a_json_array_is_read_too(read):
    assert read('[{"n": 7}, {"n": 1.5}]', "people.json").rows.rows() == [("7",), ("1.5",)]


def test_parquet_is_read_as_text(read, tmp_path):
    pl.DataFrame({"n": [7.0, None], "on": [datetime.date(2020, 1, 2)] * 2}).write_parquet(
        tmp_path / "a.parquet"
    )
    assert read(None, "a.parquet").rows.rows() == [("7", "2020-01-02"), (None, "2020-01-02")]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (None, {}, "cannot read it"),
        ("", {}, "empty"),
        (",,\n", {}, "empty"),
        ("id,name\n", {}, "no rows"),
        ("id,name\n1,a\n1,b\n", {"id": "id"}, "'1' is repeated .* 1 and 2"),
        ("id,name\n1.2E+15,a\n1.2E+15,b\n", {"id": "id"}, "spreadsheet has rounded"),
        ("id;name\n1;a\n1,23457E+15;b\n", {"id": "id"}, "has rounded"),
        ("id,name\n" + "1,a\n" * 60 + '"2', {}, "line 62 has a stray or unclosed quote"),
        (b"PK\x03\x04...", {}, "it is a workbook"),
        ("id,name\n1,a\n ,b\n", {"id": "id"}, "missing in record 2"),
        ("id,name\n1,a\n", {"id": "idd"}, "did you mean 'id'"),
        ("id\n1\n", {"id": "id"}, "only the id"),
        ("id,name\n1,a\n2,Lee, Ann\n3,c\n", {}, "line 3 has 3 values"),
        ("name\nAnn\nLee, Bo\nCy\n", {}, "line 3 has 2 values"),
        ('id,name\n1,"a\n2,b\n', {}, "line 2 has a stray or unclosed quote"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "--encoding"),
        (CLEAN, {"encoding": "klingon"}, "no encoding called"),
        (CLEAN, {"header_row": 9}, "no header in row 9"),
        (CLEAN, {"delimiter": "::"}, "one ASCII character"),
        (CLEAN, {"name": "a.xlsx"}, "not a workbook"),
        (CLEAN, {"name": "a.parquet"}, "not a Parquet file"),
        (CLEAN, {"name": "a.jsonl"}, "not JSON Lines: line 1"),
        ('{"a": 1}\n{"a": NaN}', {"name": "a.jsonl"}, "line 2 holds NaN"),
        ('{"data": [{"a": 1}, {"a": 2}]}', {"name": "a.json"}, "its records under 'data'"),
        ("id,name\n1,Ann\nname,id\nBo,2\n", {}, "record 2 is the header again, in another order"),
        ("[1, 2]", {"name": "a.json"}, "not a JSON array of objects"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(read, content, options, cause):
    with pytest.raises(SamewiseError, match=cause) as refusal:
        read(content, **options)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("table", ["id,name\n1,Ann\n", "name\r\nAnn\r\n"])
def test_a_markdown_fence_is_neither_header_nor_record(tmp_path, table):
    (tmp_path / "pasted.csv").write_bytes(f"```csv\n{table}```\n".encode())
    assert read_source("pasted", Origin(tmp_path / "pasted.csv")).rows["name"].to_list() == ["Ann"]


def test_a_file_cut_off_inside_a_letter_is_refused(tmp_path):
    rows = "".join(f"{at},Jürgen Müller,Köln\n" for at in range(100))
    (tmp_path / "cut.csv").write_bytes(f"id,name,city\n{rows}100,Anna,Kö".encode()[:-1])
    with pytest.raises(SamewiseError, match="it is not utf-8 text"):
        read_source("cut", Origin(path=tmp_path / "cut.csv"))
