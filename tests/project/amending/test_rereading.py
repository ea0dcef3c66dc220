"""What was added and removed, when the file has moved on too."""

import polars as pl
import pytest

import samewise
from samewise import SamewiseError
from tests.runs import unpacked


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


def test_with_no_id_a_lost_column_is_said_to_bring_removed_rows_back(rows, export, start):
    project = start(export(rows.drop("id")))
    project.remove(1)
    export(rows.drop("id", "phone"))
    assert any("without the column 'phone', removed rows" in note for note in project.run().notes)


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


def test_a_copy_that_came_after_a_removal_can_be_removed_too(rows, odd, export, start):
    project = start(export(rows, odd))
    project.remove(41)
    export(rows, odd, odd)
    project.run().remove(42)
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


def test_entity_ids_outlast_a_new_file_name_for_rows_with_the_same_values(rows, odd, export, start):
    before = dict(start(export(rows, odd), id="id").entities.select("_id", "_entity").rows())
    reused = pl.DataFrame({"id": "x7741", "first_name": "Ottoline", "last_name": "Varga"})
    project = start(export(reused, rows.reverse(), name="february.csv"), id="id")
    after = dict(project.entities.select("_id", "_entity").rows())
    assert after.pop("x7741") > before.pop("x7741")
    assert after == before


def test_a_removal_that_the_settings_stop_keeps_the_answers(rows, export, start):
    project = start(export(rows), id="id")
    project.import_labels([("1", "2", "no")])
    with (project.folder / "settings.toml").open("a") as settings:
        settings.write('\nignore = ["nothing"]\n')
    with pytest.raises(SamewiseError, match="nothing"):
        project.remove("1")
    assert project.answers.height == 1


def test_another_file_name_is_refused_while_there_are_amendments(rows, odd, export, start):
    start(export(rows), id="id").add(odd)
    with pytest.raises(SamewiseError, match="give its file under that name"):
        start(export(rows, name="february.csv"), id="id")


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
