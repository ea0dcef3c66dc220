import os
import subprocess
import sys
from zipfile import ZipFile

import polars as pl
import pytest

from samewise import SamewiseError
from samewise.tables.export import write_table
from samewise.tables.files import read_file
from samewise.tables.places import Origin

AWKWARD = ["007", "=1+1", "{=A1}", "+44 20", "1E5", "http://a.example", "<r><b/></r>", "a\nb", "_x0041_", "é"]
WITH_LITTLE_ROOM = """
import resource, sys, polars as pl
from pathlib import Path
from samewise import SamewiseError
from samewise.tables.export import write_table

frame = pl.select(pl.int_range(3000).hash().cast(pl.String))
resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        write_table(frame, path)
    except SamewiseError as error:
        print(error)
"""


@pytest.mark.parametrize("name", ["m.csv", "m.parquet", "m.XLSX"])
def test_text_comes_back_as_it_was(tmp_path, name):
    write_table(pl.DataFrame({"=a": AWKWARD, "=A": AWKWARD, "n": range(len(AWKWARD))}), tmp_path / name)
    back = read_file(tmp_path / name, Origin(header_row=None if "parquet" in name else 1), [])
    assert back["=a"].to_list() == back["=A"].to_list() == AWKWARD
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert os.name == "nt" or (tmp_path / name).stat().st_mode & 0o077 == 0


def test_a_workbook_holds_no_formula_and_no_link(tmp_path):
    write_table(pl.DataFrame({"=a": [*AWKWARD, None]}), tmp_path / "m.xlsx")
    with ZipFile(tmp_path / "m.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert [tag for tag in ("<f>", "<f ", "<hyperlink", "<b/>") if tag in sheet] == []


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("m.xlsx", "a" * 40_000, "too long for Excel"),
        ("m.xlsx", "😀" * 20_000, "too long for Excel"),
        ("m.txt", "a", "end its name"),
        ("no/m.csv", "a", "cannot"),
    ],
    ids=["long", "emoji", "suffix", "folder"],
)
def test_what_cannot_be_written_is_refused(tmp_path, name, value, cause):
    with pytest.raises(SamewiseError, match=cause):
        write_table(pl.DataFrame({"a": [value]}), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="Windows has no limit on the size of a file")
def test_running_out_of_room_leaves_the_old_file(tmp_path):
    names = ["m.csv", "m.parquet", "m.xlsx"]
    for name in names:
        (tmp_path / name).write_text("old")
    done = subprocess.run([sys.executable, "-c", WITH_LITTLE_ROOM, tmp_path], capture_output=True, text=True)
    assert (done.stdout.count("cannot write"), done.stdout.count("\n"), done.stderr) == (3, 3, "")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(names, "old")
