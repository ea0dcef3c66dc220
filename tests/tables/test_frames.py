import datetime
import decimal
import uuid

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from samewise import SamewiseError
from samewise.tables.frames import as_text
from samewise.tables.places import Origin
from samewise.tables.source import read_source

TYPED = {
    "count": [7, None],
    "price": [19.99, float("nan")],
    "zip": ["01234", None],
    "born": [datetime.datetime(1984, 3, 15), datetime.datetime(1984, 3, 15, 9, 30)],
    "big": [2**62 + 1, 1],
}


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_typed_values_become_the_text_that_a_person_would_type(make):
    assert as_text(make(TYPED)).rows() == [
        ("7", "19.99", "01234", "1984-03-15", "4611686018427387905"),
        (None, None, None, "1984-03-15 09:30:00", "1"),
    ]


def test_mixed_nullable_and_categorical_pandas_columns_are_read():
    frame = pd.DataFrame(
        {
            "mixed": [1.0, "a", pd.NA],
            "nullable": pd.array([1, None, 3], dtype="Int64"),
            "category": pd.Categorical(["x", None, "x"]),
        }
    )
    assert as_text(frame).rows() == [("1", "1", "x"), ("a", None, None), (None, "3", "x")]
    assert frame["mixed"][2] is pd.NA


def test_pandas_dates_in_whole_seconds_are_read():
    dates = pd.to_datetime(["1984-03-15", None]).as_unit("s")
    assert as_text(pd.DataFrame({"born": dates})).rows() == [("1984-03-15",), (None,)]


def test_a_named_index_is_a_column_and_repeated_names_are_numbered():
    frame = pd.DataFrame([["a", "b", "c"]], columns=[0, "x", "x"], index=pd.Index([5], name="id"))
    assert as_text(frame).to_dicts() == [{"id": "5", "0": "a", "x": "b", "x_2": "c"}]


def test_what_is_not_a_table_is_refused():
    with pytest.raises(SamewiseError, match="not int"):
        as_text(3)


ID = uuid.UUID("f5b16522-4a58-4791-9f6a-f1d8303e61cd")
INDIA = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
LONG = decimal.Decimal("1" * 45 + ".50")


def from_parquet(table, folder, **options):
    pq.write_table(table, folder / "t.parquet", **options)
    return read_source("t", Origin(folder / "t.parquet"))


@pytest.mark.parametrize(
    ("value", "kind", "text"),
    [
        (ID.bytes, pa.uuid(), str(ID)),
        (b"\xff\0", pa.binary(), r"\xff00"),
        ("Peña".encode(), pa.binary(5), "Peña"),
        ('{"a": 1}', pa.json_(), '{"a": 1}'),
        (LONG, pa.decimal256(50, 2), str(LONG)),
        (decimal.Decimal("1.50"), pa.decimal256(10, 2), "1.50"),
        ([LONG, None], pa.list_(pa.decimal256(50, 2)), str(LONG)),
        (datetime.datetime(2024, 1, 1, 2, tzinfo=INDIA), pa.timestamp("us", "+05:30"), "2024-01-01 02:00:00"),
        ({"at": 0}, pa.struct({"at": pa.timestamp("s", "-03:30")}), "1969-12-31 20:30:00"),
        (0, pa.timestamp("ms", "Asia/Tokyo"), "1970-01-01 09:00:00"),
        (2**31 - 1, pa.date32(), None),
        (2**62, pa.timestamp("ms"), None),
        (1.5, pa.float16(), "1.5"),
        ([("a", 1)], pa.map_(pa.string(), pa.int8()), "a, 1"),
        ("x", pa.dictionary(pa.int8(), pa.string()), "x"),
        (None, pa.null(), None),
    ],
    ids=str,
)
def test_an_arrow_type_reads_the_same_from_memory_and_from_parquet(value, kind, text, tmp_path, capfd):
    table = pa.table({"x": pa.array([value, None], kind)})
    assert as_text(table).rows() == from_parquet(table, tmp_path).rows.rows() == [(text,), (None,)]
    assert capfd.readouterr().err == ""


def test_the_far_dates_of_an_old_parquet_file_stay_as_they_are(tmp_path):
    table = pa.table({"until": [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1)]})
    source = from_parquet(table, tmp_path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert source.rows["until"].to_list() == ["9999-12-31", "0001-01-01"]


def test_a_pandas_frame_reads_as_the_file_that_it_writes(tmp_path):
    frame = pd.DataFrame(
        {
            "flag": [True, None],
            "month": pd.PeriodIndex(["2024-03", None], freq="M"),
            "seen": pd.to_datetime(["2024-01-01 00:00+05:30", None]),
            "wait": pd.to_timedelta(["36h", None]),
            "raw": [b"\xff", None],
            "guid": [ID, None],
            "home": [{"zip": "01"}, None],
            "price": [decimal.Decimal("1.50"), None],
        }
    )
    given, saved = read_source("t", Origin(), frame), from_parquet(pa.table(frame), tmp_path)
    assert given.rows.row(0) == ("true", "2024-03", "2024-01-01", "P1DT12H", r"\xff", str(ID), "01", "1.50")
    assert given.rows.equals(saved.rows)
    assert given.dtypes == saved.dtypes
    assert set(given.dtypes) == {"flag", "seen", "price"}


def test_objects_that_arrow_would_force_into_one_type_keep_their_own():
    noon = datetime.datetime(2000, 1, 1, 12)
    frame = pd.DataFrame(
        {
            "when": [noon.date(), noon],
            "where": [noon.replace(tzinfo=INDIA), noon.replace(tzinfo=datetime.UTC)],
            "huge": [2**80, 1],
            "band": pd.cut([1, 5], [0, 3, 6]),
            "sparse": pd.arrays.SparseArray([1.0, None]),
        }
    )
    assert as_text(frame).rows() == [
        ("2000-01-01", str(noon), str(2**80), "(0, 3]", "1"),
        (str(noon), str(noon), "1", "(3, 6]", None),
    ]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (pd.DataFrame({"x": pd.Series(["M\udcfcller"], dtype=object)}), "'x' holds text that is not valid"),
        (pa.table({"x": pa.array([0], pa.timestamp("us", "Mars/Olympus"))}), "'x' cannot be read .*Mars"),
        (pa.table({"x": pa.array([b"M\xfcller"]).view(pa.string())}), "'x' cannot be read .*UTF8"),
        (pl.DataFrame({"x": pl.Series([[2**31 - 1]]).cast(pl.List(pl.Date))}), "'x' cannot be read"),
        (pl.Series([1]), "not Series"),
    ],
)
def test_a_column_that_cannot_be_read_is_named(table, cause):
    with pytest.raises(SamewiseError, match=cause):
        as_text(table)
