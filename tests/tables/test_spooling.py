"""Tables that are kept on the disk as they are read."""

import gc
import tempfile
import threading

import polars as pl
import pytest

from samewise import SamewiseError
from samewise.tables import delimited, files, spooling
from samewise.tables.places import Origin
from samewise.tables.source import read_source

ROWS = pl.DataFrame(
    {
        "id": range(50),
        "*": [f'Zoë "{n}", of a name too long\nto be kept in place' if n % 3 else None for n in range(50)],
        "^age$": [n / 2 for n in range(50)],
    }
)


def spooled_source(origin, table=None):
    token = spooling.SPOOL_FROM.set(0)
    try:
        return read_source("people", origin, table)
    finally:
        spooling.SPOOL_FROM.reset(token)


@pytest.mark.parametrize("form", ["csv", "parquet", "ndjson", "frame"])
def test_a_spooled_table_is_the_one_that_memory_would_hold(tmp_path, monkeypatch, form):
    for reader in (delimited, files):
        monkeypatch.setattr(reader, "PIECE_ROWS", 7)
    origin = Origin(id="id")
    if form != "frame":
        origin = origin.at(tmp_path / f"people.{form}")
        getattr(ROWS, f"write_{form}")(origin.path)
    if form == "csv":
        origin.path.write_bytes(origin.path.read_bytes() + b",,\n")
    held, spooled = read_source("people", origin, ROWS), spooled_source(origin, ROWS)
    assert spooled.rows.equals(held.rows)
    assert spooled.rows.columns == ROWS.columns
    assert (spooled.notes, spooled.dtypes) == (held.notes, held.dtypes)


def test_a_line_that_is_too_long_is_named_however_late_it_comes(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_ROWS", 7)
    (tmp_path / "people.csv").write_text("name,town\n" + "Ann,Bath\n" * 500 + "Bo,Ely,Kent\n")
    with pytest.raises(SamewiseError, match="line 502 has 3 values"):
        spooled_source(Origin().at(tmp_path / "people.csv"))


def test_a_temporary_folder_that_fails_is_named(tmp_path, monkeypatch):
    ROWS.write_csv(tmp_path / "people.csv")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(SamewiseError, match=r"cannot spill to .*gone"):
        spooled_source(Origin().at(tmp_path / "people.csv"))


def test_nothing_of_a_spooled_table_outlives_it(monkeypatch):
    monkeypatch.setattr(spooling, "RELEASED_FROM", 0)
    before = set(threading.enumerate())
    assert spooling.spooled([ROWS]).equals(ROWS)
    gc.collect()
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()
