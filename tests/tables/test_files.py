"""Files as people save them."""

import bz2
import datetime
import gzip
import io
import lzma
import os
import random
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import pyarrow as pa
import pytest

import samewise
from samewise import SamewiseError
from samewise.tables import limits
from samewise.tables.inputs import read_inputs
from samewise.tables.places import Origin
from samewise.tables.source import read_source

CLEAN = "id,name,zip\n007,José Peña,01234\n008,Hélène Côté,\n009,Ann Lee,90210\n"
ROWS = [("007", "José Peña", "01234"), ("008", "Hélène Côté", None), ("009", "Ann Lee", "90210")]
GUID = "f5b16522-4a58-b791-df6a-f1d8303e61cd"
FAULTS = Path(__file__).parent / "faults"


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def zipped(files):
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def written(write):
    write(pl.DataFrame(ROWS, ["id", "name", "zip"], orient="row"), file := io.BytesIO())
    return file.getvalue()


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
        CLEAN.replace(",", ", ").replace("Ann Lee", '"Ann Lee"'),
        CLEAN.replace("zip\n", "zip\n,-,(US)\n"),
        CLEAN + "Total,,91444\n",
        "sep=;\r\n" + CLEAN.replace(",", ";"),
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


def test_a_float_too_long_does_not_pass_for_whole(read, tmp_path):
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
        (b"PK\x03\x04...", {}, "cannot be unpacked"),
        (gzip.compress(CLEAN.encode())[:-9], {}, "cannot be unpacked"),
        (zstd(CLEAN.encode())[:-9], {}, "cannot be unpacked"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), {}, "a zip of 2 files"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), {}, "not a workbook"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), {}, "of the type image/png"),
        (b"%PDF-1.4\n", {}, "of the type application/pdf"),
        (b"7z\xbc\xaf\x27\x1c\0\4", {"name": "a.7z"}, "7z-compressed"),
        ('a,b,c\n1,"x, y",z\n2,x,"\n3,x,z\n4,x,"\n', {}, 'row 3 has a lone "'),
        ('{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', {"name": "a.json"}, "orient='records'"),
        ('{\n "a": [1, 2],\n "b": [3, 4]\n}', {"name": "a.json"}, "orient='records'"),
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
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,  # archives hold the time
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


@pytest.mark.parametrize(
    ("name", "height", "first"),
    [
        ("czech_cp1250.csv", 200, ("Matouš", "Kučerová", "Jablonec nad Jizerou")),
        ("ditto_marks.tsv", 200, ("Joseph Morgan", "Michaelside", "ok")),
        ("far_cell_on_other_sheet.xlsx", 30, ("Dennis", "Boone")),
        ("notes_sheet_wins.xlsx", 30, ("Dennis", "Boone")),
        ("two_header_rows.xlsx", 30, ("Dennis", "Boone", "West Davidmouth")),
        ("title_over_one_column.csv", 30, ("Boone Ltd",)),
        ("no_header.csv", 30, ("Dennis Boone", "dennis.boone@example.com", "1950-03-10")),
        ("uuid_column.parquet", 30, ("Dennis", "Boone", "West Davidmouth", GUID)),
        ("offset_timestamps.parquet", 2, ("Ann", "2024-01-01 10:00:00")),
    ],
)
def test_an_awkward_file_gives_its_records(name, height, first):
    source = read_source("t", Origin(FAULTS / name))
    assert (source.rows.height, source.rows.row(0)) == (height, first)
    assert "Dennis" not in str(source.notes)


@pytest.mark.parametrize(
    ("encoding", "people"),
    [
        ("cp1250", "Łukasz Wiśniewski,Łódź;Małgorzata Zając,Gdańsk;Paweł Dąbrowski,Poznań"),
        ("cp1254", "Ayşe Yılmaz,İstanbul;Çağrı Doğan,Muğla;Gülşen Şahin,Eskişehir"),
        ("cp1253", "Γιώργος Παπαδόπουλος,Αθήνα;Μαρία Νικολάου,Θεσσαλονίκη;Άννα Βλάχου,Πάτρα"),
        ("cp1255", "דוד כהן,ירושלים;שרה לוי,תל אביב;משה מזרחי,חיפה"),
        ("cp1251", "Иван Петров,Москва;Мария Смирнова,Казань;Ольга Попова,Самара"),
        ("big5", "陳志明,臺北市;林淑芬,高雄市;黃國華,臺中市"),
    ],
)
def test_a_file_in_a_regional_encoding_is_read(read, encoding, people):
    source = read(f"name,town;{people}".replace(";", "\n").encode(encoding))
    assert ";".join(map(",".join, source.rows.rows())) == people


@pytest.mark.parametrize(
    ("content", "notes"),
    [
        ('id,note\n1,a\n2,"\n3,"\n4,"\n', ["a", '"', '"', '"']),
        ('id\tnote\n1\t"Bud\n2\t5"\n', ['"Bud', '5"']),
        ('id,note\n1,"Bud\n2,a\n3,b\n4,5"\n', ['"Bud', "a", "b", '5"']),
        ('id,note\n1,"High St\nLeeds, UK"\n', ["High St\nLeeds, UK"]),
        ('id,note\n1,"\na\n"\n2,","\n', ["\na\n", ","]),
    ],
)
def test_quotes_join_lines_only_where_the_lines_are_not_whole_rows(read, content, notes):
    assert read(content).rows["note"].to_list() == notes


FORMATS = {
    "csv": CLEAN.encode("cp1252"),
    "jsonl": written(pl.DataFrame.write_ndjson),
    "json": written(pl.DataFrame.write_json),
    "parquet": written(pl.DataFrame.write_parquet),
    "arrow": written(pl.DataFrame.write_ipc),
    "xlsx": written(pl.DataFrame.write_excel),
}
PACKERS = {
    "gz": gzip.compress,
    "zst": lambda data: zstd(data[:9]) + zstd(data[9:]),
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda data: zipped({"d/": "", "d/t": data, "__MACOSX/d/._t": "x", ".DS_Store": "x"}),
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_is_read_compressed_and_from_standard_input(suffix, tmp_path, monkeypatch):
    for ending, pack in PACKERS.items():
        (path := tmp_path / f"people.{suffix}.{ending}").write_bytes(pack(FORMATS[suffix]))
        [source] = read_inputs([path], [None], {})
        assert (source.name, source.rows.rows()) == ("people", ROWS)
    for data in (FORMATS[suffix], gzip.compress(FORMATS[suffix])):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        [source] = read_inputs(["-"], [None], {})
        assert (source.name, source.rows.rows(), source.origin.place) == ("stdin", ROWS, None)


@pytest.mark.parametrize("name", ["uuid_column.parquet", "two_header_rows.xlsx"])
def test_a_file_with_a_damaged_byte_is_read_or_refused_in_one_line(read, name):
    chance, refusals = random.Random(0), []
    for _ in range(40):
        data = bytearray((FAULTS / name).read_bytes())
        data[chance.randrange(len(data))] = chance.choice(b'\0\xff",')
        try:
            assert read(bytes(data), name).rows.height >= 29
        except SamewiseError as error:
            refusals.append(str(error))
    assert refusals
    assert "\n" not in "".join(refusals)


def test_a_file_that_unpacks_out_of_all_proportion_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", limits.MEGABYTE)
    with pytest.raises(SamewiseError, match="unpacks to over 1 MB"):
        read(gzip.compress(b"a,b\n" * limits.MEGABYTE))


def test_standard_input_cannot_be_both_sides_of_a_link():
    with pytest.raises(SamewiseError, match="stdin is given twice"):
        samewise.link("-", "-")


@pytest.mark.slow
def test_a_project_made_from_a_pipe_runs_again_without_it(tmp_path):
    def command(*arguments, given=b""):
        subprocess.run([sys.executable, "-m", "samewise", *arguments], input=given, cwd=tmp_path, check=True)

    command("dedupe", "-", "-o", "out", "--id", "id", given=CLEAN.encode())
    command("add", "out", "-", given=b"id,name,zip\n010,Bo Ray,10001\n")
    entities = samewise.open(tmp_path / "out").run().entities
    assert sorted(entities.select("_source", "_id").rows()) == [("stdin", f"{n:03}") for n in range(7, 11)]
