import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import samewise
from samewise import SamewiseError
from tests.runs import unpacked

pytestmark = pytest.mark.slow


def entity_of(project):
    return dict(project.entities.select("_id", "_entity").iter_rows())


def command(*words):
    return subprocess.run(
        [sys.executable, "-m", "samewise", *words], capture_output=True, text=True, check=False
    )


def test_a_table_built_in_steps_scores_as_one_built_at_once(people):
    project = samewise.dedupe(people.records.head(1250), id="id")
    steps = [project.add(part) for part in people.records.slice(1250).iter_slices(50)]
    assert [(step.added, step.whole_run) for step in steps] == [(50, False)] * 5
    whole = samewise.dedupe(people.records, id="id")
    assert project.entities["_id"].equals(whole.entities["_id"])
    assert project.evaluate(people.truth).pairwise.f1 > whole.evaluate(people.truth).pairwise.f1 - 0.005


def test_the_model_is_fitted_again_once_the_table_has_grown_much(people):
    project = samewise.dedupe(people.records.head(1000), id="id")
    assert [project.add(part).whole_run for part in people.records[1000:1450].iter_slices(150)] == [
        False,
        True,
        False,
    ]


def test_adding_leaves_every_id_as_it_was_and_lists_the_changes(project, people, stranger):
    before = entity_of(project)
    done = project.add([stranger, people.records.row(0, named=True) | {"id": "x2", "first_name": "Marah"}])
    assert done.entities == (max(before.values()) + 1, before["1"])
    reopened = samewise.open(project.folder)
    assert entity_of(reopened) == before | dict(zip(("x7741", "x2"), done.entities, strict=True))
    changes = pl.read_csv(project.folder / "changes.csv").select("change", "entity").rows()
    assert changes == list(zip(("new", "changed"), done.entities, strict=True))
    assert reopened.lookup("Quenby Zwolinska")[0].id == "x7741"


def test_a_changed_row_moves_and_keeps_the_columns_that_were_not_given(project, people, stranger):
    (entity,) = project.add(stranger).entities
    own = people.records.row(0, named=True)
    done = project.add([own | {"id": "x7741"}, {"id": "2", "phone": "212-555-0199"}, {"id": "3"}])
    assert (done.added, done.changed, done.unchanged) == (0, 2, 1)
    assert entity_of(project)["x7741"] == entity_of(project)["1"] == project.entity(entity)["_entity"][0]
    assert project.entities.row(1)[4:] == (*people.records.row(1)[:-1], "212-555-0199")
    assert project.lookup("Quenby Zwolinska") == []


def test_saved_scores_can_be_worked_out_again_after_an_addition(project, people):
    project.add(people.records.head(40).with_columns(id="x" + pl.col("id"), ssn=None, phone=None))
    doubtful = project.pairs.sort((pl.col("score") - 0.5).abs()).head(5)
    for left, right, score in doubtful.select("left_id", "right_id", "score").iter_rows():
        assert project.explain(left, right).score == pytest.approx(score, abs=1e-3)


def test_answers_and_rules_hold_for_added_rows(project, people):
    project.import_labels([("1", "2", "yes")])
    project.run(never_merge=["gender"])
    done = project.add(people.records.row(0, named=True) | {"id": "x", "gender": "M"})
    entities = entity_of(project)
    assert not done.whole_run
    assert entities["1"] == entities["2"] != entities["x"]


def test_rows_are_added_to_the_named_side_of_a_link(people):
    left, right = people.records.head(700), people.records.slice(700)
    project = samewise.link(left.head(650), right, id="id")
    with pytest.raises(SamewiseError, match="name one with --source: left, right"):
        project.add(left.slice(650))
    assert not project.add(left.slice(650), "left").whole_run
    ours, whole = (
        set(each.joined.select("_left_id", "_right_id").rows())
        for each in (project, samewise.link(left, right, id="id"))
    )
    assert len(ours ^ whole) <= 0.02 * len(whole)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": "x", "phon": "1"}], "did you mean 'phone'"),
        ([{"phone": "1"}], "no id column 'id'"),
        ([{"id": "x", "phone": "1"}, {"phone": "2"}], "record 2 has no id"),
        ([{"id": "x", "phone": "1"}] * 2, "the id 'x' is repeated"),
        ([{"id": "x", "phone": "1", "Phone": "2"}], "in two ways"),
        (["x"], "a list of mappings"),
        ({"id": ["x", "y"], "phone": ["1", "2"]}, "a mapping is one row"),
        ({"id": "1061.0", "phone": "1"}, "looks like '1061', respelled"),
        ({"id": "x", "last_name": "M\udcfcller"}, "not valid text"),
    ],
)
def test_bad_rows_are_refused_and_nothing_changes(project, rows, message):
    before = (project.folder / "entities.csv").read_bytes()
    with pytest.raises(SamewiseError, match=message):
        project.add(rows)
    assert (project.folder / "entities.csv").read_bytes() == before


def test_ids_and_records_may_come_in_any_collection_but_are_never_guessed(people):
    project = samewise.dedupe(people.records.head(60), id="id")
    for wrong in (b"12", {"id": "5"}, "\udcfc"):
        with pytest.raises(SamewiseError, match="the rows to remove"):
            project.remove(wrong)
    assert project.remove(np.int64(4)).removed == 1
    names = people.records["last_name"].head(2)
    assert project.lookup_many(names) == project.lookup_many(iter(names)) == list(map(project.lookup, names))
    with pytest.raises(SamewiseError, match="one record goes to lookup"):
        project.lookup_many({"last_name": "Jones"})
    with pytest.raises(SamewiseError, match="not valid text"):
        project.lookup("M\udcfcller")


def test_writers_at_once_lose_nothing(project, stranger):
    def add(number):
        samewise.open(project.folder).add(stranger | {"id": f"x{number}"})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(8)))
    assert sorted(project.entities["_id"].tail(8)) == [f"x{number}" for number in range(8)]


def test_a_removed_row_leaves_no_trace_in_the_folder(file, people, stranger):
    pl.concat([people.records, pl.DataFrame([stranger])], how="diagonal").write_csv(file)
    project = samewise.dedupe(file, id="id", folder=file.with_name("out"))
    project.import_labels([("1", "x7741", "no"), ("1", "2", "no")])
    project.report()
    corpus, record = project._state.matcher().context.corpus, project._state.run.resolution.record[-1]
    held = corpus.records.hashes[record][corpus.frequencies[record] == 1]
    traces = [value.lower().encode() for value in stranger.values()] + [b"zwolinska", b"412903377"]
    before, saved = entity_of(project), b"".join(unpacked(project.folder).values())
    assert b"412903377" in saved

    assert project.remove("x7741").removed == 1
    for path, data in unpacked(project.folder).items():
        assert [trace for trace in traces if trace in data.lower()] == [], path.name
        assert [each for each in held if each.tobytes() in data] == [], path.name
    assert len(held) >= 4
    assert project.answers.select("left_id", "right_id").rows() == [("1", "2")]
    with pytest.raises(SamewiseError, match="its rows were removed"):
        project.entity(before.pop("x7741"))
    after = entity_of(project)
    assert len(before.items() - after.items()) <= 2  # the model is fitted again, and a doubtful pair may tip
    assert entity_of(project.run()) == after


@pytest.mark.parametrize("sides", [1, 2])
def test_long_values_of_removed_rows_are_not_saved_with_the_others(people, stranger, tmp_path, sides):
    rows = pl.concat([people.records.head(300), pl.DataFrame([stranger])], how="diagonal", rechunk=True)
    tables = {"all": rows} if sides == 1 else {"one": rows[:150], "two": rows[150:]}
    project = samewise.dedupe(tables, id="id", folder=tmp_path / "out")
    project.add({"id": "x7741", "address": "9 Ottoline Crescent"}, list(tables)[-1])
    project.remove("x7741")
    saved = b"".join(unpacked(project.folder).values())
    assert [word for word in (b"Xanthic", b"Ottoline") if word in saved] == []


def test_a_removed_rows_entity_id_is_not_given_to_a_row_that_it_was_joined_with(people, stranger):
    project = samewise.dedupe(people.records.head(50), id="id")
    project.add([stranger | {"id": f"x{n}", "phone": str(n)} for n in range(3)])
    before = entity_of(project)
    project.join("x0", "2")
    project.update().remove("2")
    project.split("x0")
    assert entity_of(project)["x0"] not in before.values()
    assert project.entity(before["2"]).height


def test_an_oracle_still_knows_the_rows_after_a_removal(people):
    project = samewise.dedupe(people.records.head(300), id="id")
    oracle = project.oracle(people.truth.filter(pl.col("id").is_in(project.entities["_id"].implode())))
    project.remove("1")
    sure = project.pairs.sort("score").tail(5).select("left_id", "right_id")
    assert project.label(oracle, budget=3, among=sure).yes == 3


def test_amendments_outlast_a_run_until_the_file_has_newer_values(project, file, people, stranger):
    project.add([stranger, {"id": "2", "phone": "2"}, {"id": "3", "phone": "3"}])
    project.remove(["4", "5"])
    project.add({"id": "5", "first_name": "Back"})
    before = project.entities.sort("_id")
    assert (
        samewise.dedupe(file, id="id", folder=project.folder)
        .entities.sort("_id")[:, 2:]
        .equals(before[:, 2:])
    )

    people.records.with_columns(phone=pl.when(id="3").then(pl.lit("filed")).otherwise("phone")).write_csv(
        file
    )
    phones = dict(project.run().entities.select("_id", "phone").iter_rows())
    assert (phones["2"], phones["3"], phones["5"], "4" in phones, "x7741" in phones) == (
        "2",
        "filed",
        None,
        False,
        True,
    )
    assert any("(1) gave way to the file" in note for note in project.notes)


def test_without_an_id_column_rows_keep_their_numbers_and_copies_are_counted(file, people):
    rows = people.records.drop("id")
    pl.concat([rows, rows[0], rows[0]]).write_csv(file)
    project = samewise.dedupe(file, folder=file.with_name("out"))
    project.remove("1")
    project.remove([1501, 3])
    project.add(pl.concat([rows[1], rows[0]]))
    assert project.entities["_id"].gather([0, 1, -3, -2, -1]).to_list() == ["2", "4", "1502", "1503", "1504"]
    before = project.entities.drop("_id", "_confidence")
    after = project.run().entities.drop("_id", "_confidence")
    assert after.sort(pl.all()).equals(before.sort(pl.all()))


@pytest.mark.parametrize("id", ["id", None])
def test_ids_survive_a_shuffled_file_with_more_rows(file, people, id):
    rows = people.records if id else people.records.rename({"id": "mark"})
    rows.head(1400).write_csv(file)
    project = samewise.dedupe(file, id=id, ignore=None if id else "mark", folder=file.with_name("out"))

    def members():
        grouped = project.entities.group_by("_entity").agg(id or "mark")
        return {frozenset(marks): entity for entity, marks in grouped.iter_rows()}

    before = members()
    rows[np.random.default_rng(0).permutation(1500)].write_csv(file)
    project.run()
    after = members()
    assert len(same := before.keys() & after.keys()) > 0.8 * len(before)
    assert all(before[each] == after[each] for each in same)
    assert all(project.entity(entity).height for entity in before.values())


def test_the_commands_say_what_they_did(project, stranger, tmp_path):
    pl.DataFrame([stranger]).write_csv(tmp_path / "new.csv")
    added = command("add", project.folder, tmp_path / "new.csv")
    assert "Rows added: 1." in added.stdout
    assert "Entities: 1 new" in added.stdout
    assert "Rows removed: 1." in command("remove", project.folder, "--from", tmp_path / "new.csv").stdout
    assert "the id 'x7741' is not in the project" in command("remove", project.folder, "x7741").stderr


def test_added_rows_may_spell_columns_and_dates_in_their_own_way(people):
    rows = people.records.head(400).with_columns(
        date_of_birth=pl.date(1950, 1, 1) + pl.duration(days=pl.int_range(400) * 37)
    )
    project = samewise.dedupe(rows, id="id")
    known = rows.filter(pl.col("date_of_birth").dt.day() > 12).row(0, named=True)
    day_first = {"id": "n1", "Date of Birth": known.pop("date_of_birth").strftime("%d/%m/%Y")}
    project.add([known | day_first, {"id": "n2", "last_name": "Quenby", "Date of Birth": "03/04/1990"}])
    (match,) = project.lookup({"Last Name": "Quenby", "date_of_birth": "1990-04-03"}, limit=1)
    assert (match.id, {each.agreement for each in match.evidence}) == ("n2", {"the same"})


def test_rows_to_remove_are_named_by_the_project_s_own_id_column(people):
    rows = (
        people.records.head(300)
        .rename({"id": "customer_no"})
        .with_columns(id=pl.col("customer_no").reverse())
    )
    project = samewise.dedupe(rows, id="customer_no")
    project.remove(rows.head(1))
    assert project.entities["_id"].to_list() == rows["customer_no"].cast(pl.String).to_list()[1:]
