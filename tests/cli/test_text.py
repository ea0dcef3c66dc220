"""A user's text reaches the terminal as text, through every command."""

import re
import sys

import polars as pl
import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people

MARKUP = "[bold red]:smile:[b]"
CODES = "\x1b[2J\x9b\u202e"
TEXT = MARKUP + CODES
NAME = MARKUP.replace(":", "") if sys.platform == "win32" else TEXT  # of a file
RAW = re.compile("[\x1b\x9b\u202e]")


@pytest.mark.slow
def test_no_value_header_id_or_file_name_acts_on_the_terminal(command):
    rows = make_people(80, seed=1).records.with_columns(pl.col("id", "last_name", "address") + TEXT)
    rows = rows.rename({"last_name": f"last_name {TEXT}"}).with_columns(pl.lit("[/]").alias("[/]"))
    table, new, out, one, two = f"{NAME}.csv", f"new{NAME}.csv", f"out{NAME}", f"1{TEXT}", f"2{TEXT}"
    rows.head(-1).write_csv(table)
    rows.tail(1).write_csv(new)
    quoting = [
        ["dedupe", table, "-o", out, "--id", "id"],
        ["label", out, "--who", TEXT, "--export", f"labels{NAME}.csv"],
        ["label", out, "--budget", "2"],
        ["audit", out, "--seed", "0"],
        ["explain", out, one, two],
        ["describe", out, "--degree", "high"],
        ["suspicious", out],
        ["lookup", out, rows[0, f"last_name {TEXT}"]],
        ["report", out],
        ["add", out, new],
        ["remove", out, one],
        ["merge", out, "-o", f"merged{NAME}.csv"],
        ["export", out, "-o", f"pairs{NAME}.csv"],
        ["decide", out, "--reset"],
        ["run", out],
        ["link", table, new, "-o", f"linked{NAME}"],
        ["demo", "-o", f"demo{NAME}", "--rows", "20"],
    ]
    for line in quoting:
        said = command(line, typed="n\nq\n")
        assert not RAW.search(said), line
        assert "[bold" in said, line
    pl.DataFrame({"id": [TEXT], "entity": [TEXT]}).write_csv("truth.csv")
    said = command(["evaluate", out, "--truth", "truth.csv"], status=1)
    assert "[bold" in said
    assert not RAW.search(said)
    for line in (["explain", out, f"3{TEXT}", two], ["describe", out], ["suspicious", out]):
        assert command([*line, "--json"]).isascii()


@pytest.mark.parametrize(
    ("line", "status"),
    [([TEXT], 2), (["run", "out", TEXT], 2), (["run", f"--{TEXT}"], 2), (["run", NAME], 1)],
)
def test_nor_does_what_an_error_quotes(command, line, status):
    said = command(line, status=status)
    assert not RAW.search(said)
    assert "[bold red]" in said


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' file names are always text")
def test_a_folder_whose_name_is_not_text_serves_as_any_other(tmp_path):
    folder = tmp_path / "caf\udce9"
    project = samewise.dedupe(make_people(30, seed=1).records, folder=folder)
    project.tell((1, 2), True)
    assert samewise.open(folder).entities.equals(project.entities)
    assert (folder / "entities.csv").read_text(encoding="utf-8") == project.entities.write_csv()
