"""Results on their way back to where the rows came from."""

import csv
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import samewise
from samewise import SamewiseError
from samewise.evaluation.synthetic.people import make_people

pytestmark = pytest.mark.slow

RECORDS = make_people(120, seed=3).records
# With these, nearly every pair that the model finds is for review, whatever its exact score.
ALL_IN_DOUBT = {"match_from": 1.0, "review_from": 0.02}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_sheet(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_sheet(name, rows):
    pl.DataFrame(rows).write_csv(name)


def answered(project):
    return {frozenset(row[:2]): row[2] for row in project.answers["left_id", "right_id", "label"].rows()}


def test_survivors_follow_the_merge_and_act_on_no_unanswered_pair(command):
    RECORDS.write_csv("people.csv")
    project = samewise.dedupe("people.csv", id="id", folder="out")
    command("export out --what survivors -o s.csv")
    survivors = pl.read_csv("s.csv", infer_schema=False)
    assert survivors.columns == ["_source", "_id", "_survivor_source", "_survivor_id"]
    assert survivors["_id"].equals(RECORDS["id"])
    groups = survivors.group_by("_survivor_id").agg("_id").rows()
    assert all(survivor in ids for survivor, ids in groups)
    assert {frozenset(ids) for _, ids in groups} == {
        frozenset(ids.split(" | ")) for ids in project.merge().table["_ids"]
    }
    assert project.survivors(best_guess=True)["_survivor_id"].n_unique() == project.summary.entities
    assert "only for survivors" in command("export out -o e.csv --survivor complete", status=1)


@pytest.mark.parametrize("name", ["r.csv", "r.xlsx", "r.parquet"])
def test_a_review_sheet_that_nobody_filled_in_gives_no_answer(name):
    project = samewise.dedupe(RECORDS, id="id", **ALL_IN_DOUBT)
    assert project.export(name, "review").rows == project.review_queue.height > 2
    imported = project.import_labels(name)
    assert (imported.new, imported.blank) == (0, project.review_queue.height)
    project.export(name, "review")


def test_a_review_sheet_shows_both_rows_and_its_labels_come_back(command):
    RECORDS.write_csv("people.csv")
    project = samewise.dedupe("people.csv", id="id", folder="out", **ALL_IN_DOUBT)
    command("export out --what review -o r.csv")
    rows, by_id = read_sheet("r.csv"), RECORDS.fill_null("").rows_by_key("id", named=True, unique=True)
    assert [(row["left_id"], row["right_id"]) for row in rows] == project.review_queue[:, [1, 3]].rows()
    for row in rows:
        left, right = by_id[row["left_id"]], by_id[row["right_id"]]
        assert all((row[f"{name}_left"], row[f"{name}_right"]) == (left[name], right[name]) for name in left)
        differing = [n for n in left if left[n] and right[n] and left[n].lower() != right[n].lower()]
        assert (row["differences"], row["label"]) == (", ".join(differing), "")
    rows[0]["label"], rows[1]["label"] = "Yes", "no"
    write_sheet("r.csv", rows[::-1])
    assert "holds labels" in command("export out --what review -o r.csv", status=1)
    assert "Imported 2 answers" in command("label out --from r.csv")
    assert answered(project) == {
        frozenset((row["left_id"], row["right_id"])): row["label"].lower() for row in rows[:2]
    }


@pytest.mark.parametrize("prefix", ["=", "'=", "000", "1234567890123456", "1-"])
def test_no_cell_is_a_formula_and_ids_survive_whatever_a_spreadsheet_makes_of_them(prefix):
    note = pl.Series("=note", ["=1+1", "\t@x", "+44", "-1+1"] * 30)
    records = RECORDS.with_columns(note, id=prefix + pl.col("id"))
    project = samewise.dedupe({"@people": records}, id="id", ignore=["=note"], **ALL_IN_DOUBT)
    project.export("r.csv", "review")
    rows, wanted = read_sheet("r.csv"), frozenset(project.review_queue.row(0)[1:4:2])
    cells = [cell for row in rows for cell in (*row, *row.values())]
    assert [cell for cell in cells if cell.strip().startswith(tuple("=+-@"))] == []
    write_sheet("r.csv", [rows[0] | {"label": "yes", "left_id": "1.2E+15", "right_id": "02-Jan"}])
    project.import_labels("r.csv")
    assert answered(project) == {wanted: "yes"}


def test_a_workbook_offers_the_labels_and_highlights_what_differs():
    samewise.dedupe(RECORDS, id="id", **ALL_IN_DOUBT).export("r.xlsx", "review")
    with ZipFile("r.xlsx") as book:
        sheet, styles = (book.read(f"xl/{name}.xml").decode() for name in ("worksheets/sheet1", "styles"))
    assert ('"yes,no,unsure"' in sheet, "FFE699" in styles, "<f>" in sheet) == (True, True, False)


def test_without_ids_a_sheet_still_names_the_same_rows_after_the_file_is_sorted():
    RECORDS.drop("id").write_csv("people.csv")
    project = samewise.dedupe("people.csv", folder="out", **ALL_IN_DOUBT)
    project.export("r.csv", "review")
    first = read_sheet("r.csv")[0]
    write_sheet("r.csv", [first | {"label": "no"}])
    RECORDS.drop("id").reverse().write_csv("people.csv")
    project.run().import_labels("r.csv")
    [ids] = answered(project)
    before, after = RECORDS.drop("id").rows(), RECORDS.drop("id").reverse().rows()
    assert {after[int(id) - 1] for id in ids} == {
        before[int(first[id]) - 1] for id in ("left_id", "right_id")
    }


def test_a_link_has_a_sheet_with_each_side_s_own_columns_even_when_nothing_is_in_doubt():
    left = RECORDS.head(5)
    project = samewise.link(left, left.rename({"last_name": "surname"}).with_columns(shop="ssn"), id="id")
    project.import_labels([(a, b, a == b) for a in left["id"] for b in left["id"]])
    assert project.export("r.csv", "review").rows == 0
    header = set(Path("r.csv").read_text(encoding="utf-8").split(","))
    assert header & {"last_name_left", "last_name_right", "shop_left", "shop_right", "id_left"} == {
        "last_name_left",
        "last_name_right",
        "shop_right",
    }
    assert project.import_labels("r.csv").new == 0


TYPED = pl.DataFrame(
    [
        pl.Series("id", [1, 2, 3], pl.Int32),
        pl.Series("name", ["Ada Quillfeather", "Ada Quillfeather", "Ulf Zorn"]),
        pl.Series("_id", [7, None, 9], pl.UInt64),
        pl.Series("visits", [100, 100, None], pl.Int8),
        pl.Series("weight", [70.0, 0.1, 1e-7], pl.Float32),
        pl.Series("large", [1.25e17, float("inf"), 0.1 + 0.2]),
        pl.Series("paid", [Decimal("999.50"), Decimal("0.50"), None], pl.Decimal(5, 2)),
        pl.Series("member", [True, None, False]),
        pl.Series("born", [date(1961, 3, 9), None, date(9999, 12, 31)]),
        pl.Series("opens", [time(9), time(23, 59, 59, 5000), None]),
        pl.Series(
            "seen", [datetime(2024, 1, 1), datetime(2024, 1, 1, 9, 30, 0, 10), None], pl.Datetime("ns")
        ),
        # The first two are both 02:30 in Berlin, on the night when the clocks went back.
        pl.Series(
            "sent", [datetime(2024, 10, 27, h, 30, tzinfo=UTC) for h in (0, 1, 2)]
        ).dt.convert_time_zone("Europe/Berlin"),
    ]
)


@pytest.fixture
def typed():
    TYPED.write_parquet("typed.parquet")
    return samewise.dedupe("typed.parquet", id="id", always_merge=["name"], folder="out")


def test_typed_input_is_typed_again_in_parquet(typed):
    assert typed.export("e.parquet").notes == ()
    written = pl.read_parquet("e.parquet")
    assert_frame_equal(written[:, 4:], TYPED.rename({"_id": "_id_2"}), check_exact=True)
    assert written["_id"].to_list() == ["1", "2", "3"]
    typed.merge("m.parquet", {"visits": "sum", "paid": "sum", "weight": "all", "seen": "max"})
    merged = pl.read_parquet("m.parquet")
    assert merged["visits", "paid", "seen"].row(0) == (200, Decimal("1000.00"), TYPED["seen"][1])
    assert (merged.schema["weight"], merged.schema["member"]) == (pl.String, pl.Boolean)


def test_a_value_that_does_not_fit_keeps_its_column_as_text(typed):
    typed.add([{"id": 4, "name": "Bo Ng", "visits": "007", "member": "maybe", "paid": "1.005"}])
    assert len(typed.export("e.parquet").notes) == 3
    assert pl.read_parquet("e.parquet")["id", "visits", "member", "paid"].row(3) == (
        4,
        "007",
        "maybe",
        "1.005",
    )


def test_each_side_of_a_link_keeps_its_own_types():
    left = TYPED["id", "name", "visits"]
    project = samewise.link(left, left.cast({"id": pl.Int64, "visits": pl.String}), id="id")
    for what in ("joined", "unmatched_right", "entities"):
        project.export(f"{what}.parquet", what)
    joined, right, both = (
        pl.read_parquet_schema(f"{n}.parquet") for n in ("joined", "unmatched_right", "entities")
    )
    assert (joined["visits_left"], joined["visits_right"], joined["id_left"]) == (
        pl.Int8,
        pl.String,
        pl.Int32,
    )
    assert (right["id"], both["id"], both["visits"]) == (pl.Int64, pl.Int64, pl.String)


@pytest.fixture(scope="module")
def frame():
    typed = RECORDS.to_pandas().astype({"id": "int32", "gender": "category"})
    return typed.assign(date_of_birth=pd.to_datetime(typed["date_of_birth"])).set_axis([7, 3] * 60)


@pytest.mark.parametrize("id", ["id", None])
def test_a_pandas_frame_comes_back_with_its_index_and_dtypes_in_any_order(frame, id):
    project = samewise.dedupe(frame, id=id)
    attached = project.attach(frame)
    pd.testing.assert_frame_equal(attached.drop(columns=["_entity", "_confidence"]), frame)
    assert attached["_entity"].tolist() == project.entities["_entity"].to_list()
    assert attached["_confidence"].tolist() == project.entities["_confidence"].to_list()
    pd.testing.assert_frame_equal(project.attach(frame.iloc[50::-1]), attached.iloc[50::-1])
    pd.testing.assert_frame_equal(project.attach(attached), attached)
    edited = frame.assign(phone="withheld")
    assert project.attach(edited)["_entity"].equals(attached["_entity"])


def test_every_kind_of_frame_keeps_its_type_and_a_removed_row_has_no_entity(frame):
    project = samewise.dedupe(frame.set_index("id"), id="id")
    project.remove(["1"])
    wanted = [None, *project.entities["_entity"]]
    for table in (RECORDS, RECORDS.lazy(), RECORDS.to_arrow(), frame.set_index("id")):
        attached = project.attach(table)
        assert type(attached) is type(table)
        columns = attached.collect() if isinstance(attached, pl.LazyFrame) else pl.DataFrame(attached)
        assert columns["_entity"].to_list() == wanted


def test_the_source_of_a_frame_is_found_from_its_values_or_must_be_named():
    left, right = RECORDS.head(60), RECORDS.tail(60).with_columns(id=RECORDS["id"].head(60))
    project = samewise.link(left, right, id="id")
    assert project.attach(right)["_entity"].equals(project.entities["_entity"].tail(60))
    with pytest.raises(SamewiseError, match="source="):
        project.attach(right.select("id"))
    assert project.attach(right.select("id"), "left")["_entity"].equals(project.entities["_entity"].head(60))


@pytest.mark.parametrize(
    ("id", "table", "cause"),
    [
        ("id", "people.csv", "not str"),
        ("id", RECORDS.drop("id"), "needs the id"),
        ("id", RECORDS.with_columns(id="x" + pl.col("id")), "none of the frame's ids"),
        (None, RECORDS.select("gender"), "by their values"),
    ],
)
def test_a_frame_whose_rows_cannot_be_told_is_refused(id, table, cause):
    with pytest.raises(SamewiseError, match=cause):
        samewise.dedupe(RECORDS, id=id).attach(table)
