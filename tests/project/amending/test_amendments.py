"""What was added and removed, when the file has moved on too."""

import polars as pl
import pytest

import samewise
from samewise import SamewiseError
from samewise.pipeline.settings import Settings
from samewise.project.amending import IdTakenError
from samewise.project.amendments import RowsVanishError
from samewise.project.state import ProjectState
from samewise.tables.inputs import read_inputs
from tests.runs import unpacked

pytestmark = pytest.mark.slow


@pytest.fixture
def rows(people):
    return people.records.head(40)


@pytest.fixture
def odd(stranger):
    return pl.DataFrame([stranger])


@pytest.fixture
def export(tmp_path):
    def write(*parts, name="people.csv"):
        pl.concat(parts, how="diagonal").write_csv(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def start(tmp_path):
    return lambda file, **options: samewise.dedupe(file, folder=tmp_path / "out", **options)


def strangers(project):
    return project.entities.filter(pl.col("first_name") == "Quenby").height


@pytest.mark.parametrize("id", ["id", None])
def test_an_added_row_stays_removed_although_the_file_had_gained_it(rows, odd, export, start, id):
    project = start(export(rows), id=id)
    project.add(odd)
    export(rows, odd)
    project.remove("x7741" if id else 41)
    assert strangers(project.run()) == strangers(project.run()) == 0


def test_with_no_id_amendments_outlast_a_new_column(rows, odd, export, start):
    project = start(export(rows.drop("id")))
    project.add(odd.drop("id"))
    project.remove(1)
    export(rows.drop("id").with_columns(branch=pl.lit("north")))
    for _ in range(2):
        assert project.run().entities["ssn"].to_list() == [*rows["ssn"][1:], odd["ssn"][0]]


def test_with_no_id_a_lost_column_that_would_bring_removed_rows_back_is_refused(rows, export, start):
    project = start(export(rows.drop("id")))
    project.remove(1)
    export(rows.drop("id", "phone"))
    with pytest.raises(SamewiseError, match="without the column 'phone', removed rows"):
        project.run()
    assert any("without the column 'phone', removed" in note for note in project.run(replace=True).notes)


def test_an_added_copy_outlasts_the_files_own(rows, odd, export, start):
    project = start(export(rows, odd))
    project.add(odd)
    export(rows)
    assert strangers(project.run()) == strangers(project.run()) == 1


def test_deleting_a_removed_copy_from_the_file_spares_the_other(rows, odd, export, start):
    project = start(export(rows, odd, odd))
    project.remove(41)
    export(rows, odd)
    assert strangers(project.run()) == 1


def test_a_copy_that_came_after_a_removal_is_left_out_too(rows, odd, export, start):
    project = start(export(rows, odd))
    project.remove(41)
    export(rows, odd, odd)
    assert strangers(project.run()) == 0


def test_an_id_that_was_removed_and_added_again_gives_way_to_a_later_change(rows, odd, export, start):
    project = start(export(rows), id="id")
    project.remove("1")
    project.add(odd.with_columns(id=pl.lit("1")))
    assert strangers(project.run()) == 1
    export(rows.with_columns(phone=pl.lit("212-555-0100")))
    assert (strangers(project.run()), project.entities.height) == (0, 40)


@pytest.mark.parametrize(("before", "after"), [("id", None), (None, "id")])
def test_another_id_column_is_refused_while_there_are_amendments(rows, odd, export, start, before, after):
    project = start(export(rows), id=before)
    project.add(odd)
    with pytest.raises(SamewiseError, match="that would be undone"):
        start(export(rows), id=after)
    assert strangers(project.run()) == 1


def test_an_added_row_keeps_its_id_when_the_header_changes_case(rows, odd, export, start):
    project = start(export(rows), id="id")
    project.add(odd)
    export(rows.rename({"id": "ID"}))
    assert samewise.open(project.run().folder).entities["_id"][-1] == "x7741"


def test_a_run_that_would_drop_added_values_is_refused(rows, odd, export, start):
    project = start(export(rows), id="id")
    project.add(odd)
    export(rows.rename({"last_name": "surname"}))
    with pytest.raises(SamewiseError, match="no longer has the column 'last_name'"):
        project.run()
    export(rows.rename({"last_name": "surname"}), odd.rename({"last_name": "surname"}))
    assert project.run().entities["surname"][-1] == "Zwolinska"


def test_a_file_of_removed_rows_only_is_refused_by_name(rows, export, start):
    project = start(export(rows), id="id")
    project.remove("1")
    export(rows.head(1))
    with pytest.raises(SamewiseError, match="holds only rows that were removed"):
        project.run()


def test_added_rows_may_be_all_that_is_left(rows, export, start):
    project = start(export(rows.head(2)))
    project.add(rows[2:5])
    project.remove([1, 2])
    assert project.run().entities["id"].to_list() == ["3", "4", "5"]


def test_a_new_file_whose_ids_mean_other_rows_is_followed_by_its_values(rows, odd, export, start):
    before = dict(start(export(rows, odd), id="id").entities.select("_id", "_entity").rows())
    renumbered = rows.with_columns(pl.col("id").reverse())
    project = start(export(renumbered, name="february.csv"), id="id")
    assert project.entities["_source"][0] == "february"
    assert project.entities["_entity"].to_list() == [before[id] for id in rows["id"]]


def test_a_removal_that_the_settings_stop_keeps_the_answers(rows, export, start):
    project = start(export(rows), id="id")
    project.import_labels([("1", "2", "no")])
    with (project.folder / "settings.toml").open("a") as settings:
        settings.write('\nignore = ["nothing"]\n')
    with pytest.raises(SamewiseError, match="nothing"):
        project.remove("1")
    assert project.answers.height == 1


def test_an_unrelated_file_is_refused_while_there_are_amendments(people, rows, odd, export, start):
    start(export(rows), id="id").add(odd)
    with pytest.raises(SamewiseError, match="that would be undone"):
        start(export(people.records.tail(40), name="february.csv"), id="id")


def test_rows_that_were_filtered_out_beforehand_are_not_saved(people, odd, start):
    whole = pl.concat([people.records, odd], how="diagonal", rechunk=True)
    project = start(whole.filter(pl.col("id") != "x7741"), id="id")
    assert b"Xanthic" not in b"".join(unpacked(project.folder).values())


def test_a_file_whose_ids_lost_their_zeros_is_refused_and_brings_no_removed_row_back(rows, export, start):
    project = start(export(rows.with_columns(pl.col("id").str.zfill(5))), id="id")
    project.remove("00007")
    before = project.entities
    export(rows)
    with pytest.raises(SamewiseError, match=r"people\.csv: the new id '1' looks like '00001'"):
        project.run()
    assert samewise.open(project.folder).entities.equals(before)


def test_entities_keep_their_ids_when_another_column_becomes_the_id(rows, export, start):
    file = export(rows.with_columns(other=pl.col("id").reverse()))
    before = start(file, id="id", ignore=["other"]).entities["_entity"]
    assert start(file, id="other", ignore=["id"]).entities["_entity"].equals(before)


def entity_of(project, key="_id"):
    return dict(project.entities[key, "_entity"].rows())


def respelled(rows, style="%m/%d/%y"):
    dates = pl.col("date_of_birth").str.to_date("%Y-%m-%d", strict=False).dt.strftime(style)
    return rows.with_columns(
        pl.col("last_name").str.to_uppercase(), date_of_birth=dates.fill_null(pl.col("date_of_birth"))
    )


@pytest.mark.parametrize("id", ["id", None])
def test_next_months_file_continues_the_source_under_any_name(people, rows, odd, export, start, id):
    project = start(export(rows, name="extract_01.csv"), id=id)
    project.import_labels([("1", "2", "yes"), ("3", "4", "no")])
    project.add(odd)
    project.remove("5")
    before = entity_of(project, "id")
    february = export(people.records[8:45].reverse(), rows.head(6), name="extract_02.csv")
    project = start(february, id=id, duplicate_free={"extract_02": False})
    assert project.answers["label"].to_list() == ["yes", "no"]
    assert {id: before[id] for id in before.keys() - {"7", "8"}}.items() <= entity_of(project, "id").items()
    assert "5" not in entity_of(project, "id")
    assert any("continues that source" in note for note in project.notes)
    update = samewise.open(project.folder).last_update
    assert (update.added, update.changed, update.removed) == (5, 0, 2)
    assert update.changes["update"].n_unique() == 1
    export(rows, name="extract_02.csv")
    assert project.run().entities.height == 40


@pytest.mark.parametrize("id", ["id", None])
def test_a_removal_outlasts_an_export_that_lacks_the_row(rows, odd, export, start, id):
    project = start(export(rows, odd), id=id)
    project.remove("x7741" if id else 41)
    export(rows)
    project.run()
    export(respelled(odd), rows)
    assert strangers(project.run()) == 0
    project.add(odd)
    assert strangers(project.run()) == 1


@pytest.mark.parametrize("id", ["id", None])
def test_a_frame_that_is_given_again_keeps_the_additions_and_removals(rows, odd, start, id):
    project = start(rows, id=id)
    project.add(odd)
    project.remove("1")
    assert start(rows.clone(), id=id).entities["id"].to_list() == [*rows["id"][1:], "x7741"]


@pytest.mark.parametrize("id", ["id", None])
def test_a_file_that_was_saved_again_in_other_spellings_is_the_same_file(rows, export, start, id):
    rows = rows if id else rows.drop("id").with_columns(exported=pl.lit("Monday"))
    project = start(export(rows), id=id)
    project.import_labels([("1", "2", "yes")])
    project.remove("3")
    if id:
        project.add({"id": "4", "address": "1 New Road"})
    before = project.entities
    for style in ("%m/%d/%y", "%d.%m.%Y 00:00", "%d-%b-%Y", "%Y-%m-%d"):
        export(respelled(rows if id else rows.with_columns(exported=pl.lit(style)), style))
        project = samewise.open(project.folder).run()
        assert project.entities["_entity", "address"].equals(before["_entity", "address"])
        assert (project.answers["label"].to_list(), project.flagged.height) == (["yes"], 0)
    project.add({"first_name": "Zed"} | ({"id": "z"} if id else {}))
    assert project.answers.height == 1


def test_with_no_id_the_removed_one_of_a_persons_rows_is_the_one_that_stays_out(rows, odd, export, start):
    orders = pl.concat([odd.with_columns(order=pl.lit(each)) for each in "abc"]).drop("id")
    project = start(export(rows.drop("id"), orders), ignore="order")
    project.remove(41)
    project.add(odd.drop("id").with_columns(order=pl.lit("added")))
    export(rows.drop("id"), respelled(orders), odd.drop("id").with_columns(order=pl.lit("d")))
    assert project.run().entities["order"].drop_nulls().to_list() == ["b", "c", "d", "added"]


@pytest.mark.parametrize("id", ["id", None])
def test_a_run_stops_when_most_rows_vanish_and_ids_return_with_their_rows(rows, export, start, id):
    project = start(export(rows), id=id)
    before = entity_of(project)
    export(rows.head(5))
    with pytest.raises(RowsVanishError, match=r"people\.csv: it lacks 35 of the project's 40 rows"):
        project.run()
    assert entity_of(samewise.open(project.folder)) == before
    assert project.run(replace=True).entities.height == 5
    export(rows)
    assert entity_of(samewise.open(project.folder).run()) == before


def test_other_people_under_the_same_name_and_the_same_ids_stop_a_run(people, rows, export, start, command):
    start(export(rows), id="id")
    export(people.records.tail(40).with_columns(id=rows["id"]))
    assert "give --replace" in command("run out", status=1)
    assert "40 rows" in command("dedupe people.csv --id id -o out --replace")


def test_with_no_id_exported_labels_bind_the_same_people_after_the_file_is_sorted(
    rows, export, start, tmp_path
):
    project = start(export(rows))
    project.import_labels([(1, 2, "yes")])
    project.export_labels(tmp_path / "labels.csv")
    (project.folder / "answers.sqlite").unlink()
    export(rows.reverse())
    project.run().import_labels(tmp_path / "labels.csv")
    assert project.answers["left_id", "right_id"].rows() == [("40", "39")]
    assert project.export_labels(tmp_path / "labels.csv") == 1


def test_starting_afresh_drops_the_settings_and_additions_but_no_removal(rows, odd, export, start):
    project = start(export(rows), id="id", ignore="phone")
    project.add(odd)
    project.remove("1")
    read = read_inputs([rows], ["upload"], {})
    ProjectState(project.folder).match(lambda: read, [], False, Settings(), print, afresh=True)
    assert project.entities["id"].to_list() == rows["id"][1:].to_list()
    assert "phone" in project.summary.kinds["people"]


def test_a_row_that_has_left_the_file_can_still_be_removed(rows, odd, export, start):
    project = start(export(rows, odd), id="id")
    project.import_labels([("1", "x7741", "no")])
    export(rows)
    assert project.run().remove(["x7741", "2"]).removed == 2
    assert b"x7741" not in b"".join(unpacked(project.folder).values())
    export(rows, odd)
    assert strangers(project.run()) == 0


def test_a_removal_clears_drafts_and_borrowed_rows_and_names_the_exports(rows, odd, export, start, tmp_path):
    teacher = samewise.dedupe(export(rows, odd), id="id", folder=tmp_path / "teacher")
    teacher.import_labels([("1", "x7741", "no"), ("1", "2", "no")])
    project = start(export(rows, odd), id="id", taught_by=teacher.folder)
    (project.folder / ".samewise-killed").mkdir()
    odd.write_csv(project.folder / ".samewise-killed" / "merged.csv")
    (project.folder / "notes.txt").write_text("call 7 people")
    exports = [project.folder / name for name in ("all.parquet", "merged.xlsx")]
    project.export(exports[0])
    project.merge(exports[1])
    assert project.remove("x7741").still_in == tuple(exports)
    for path in exports:
        path.unlink()
    saved = b"".join(unpacked(project.folder).values())
    assert [word for word in (b"Zwolinska", b"x7741") if word in saved] == []
    assert len(project._state.run.resolution.examples.labels) == 1


def test_with_no_id_a_file_that_is_in_already_is_not_added_again(people, rows, export, start):
    project = start(export(rows.drop("id")))
    for again in (respelled(rows), rows.head(3), people.records.head(100)):
        with pytest.raises(SamewiseError, match="already, and would be doubled"):
            project.add(export(again.drop("id"), name="again.csv"))
    assert project.add(export(people.records[38:45].drop("id"), name="new.csv")).added == 7


def test_an_addition_can_refuse_to_replace_a_row(rows, start):
    project = start(rows, id="id")
    assert project.add(rows.head(1), replace=False).unchanged == 1
    with pytest.raises(IdTakenError, match="the id '2' is taken"):
        project.add([{"id": "new", "phone": "1"}, {"id": "2", "phone": "1"}], replace=False)
    assert project.entities.height == 40


@pytest.mark.parametrize("id", ["id", None])
def test_headers_that_look_like_patterns_or_like_our_own_are_only_headers(people, start, tmp_path, id):
    odd = {"first_name": "*", "last_name": "^a.*$", "gender": "position", "ssn": "hash", "phone": "_entity"}

    def renamed(rows):
        return pl.DataFrame([cells.alias(odd.get(cells.name, cells.name)) for cells in rows])

    project = start(renamed(people.records[:40]), id=id)
    project.import_labels([("1", "2", "yes")])
    project.add(renamed(people.records[40]))
    project.export(project.folder / "copy.csv")
    assert project.remove("4").still_in == (project.folder / "copy.csv",)
    project = start(renamed(respelled(people.records[:40])), id=id)
    assert (samewise.open(project.folder).entities.height, project.answers.height) == (40, 1)
