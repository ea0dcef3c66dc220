import numpy as np
import polars as pl
import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people

CROWD = make_people(400, seed=3).records.select("id", "first_name", "last_name", "phone", dob="date_of_birth")
ANN = {"first_name": "Annika", "last_name": "Quarrington", "dob": "1971-03-09", "phone": "415-283-9147"}
BOB = {"first_name": "Bartholomew", "last_name": "Zielinski", "dob": "1990-12-24", "phone": "617-904-2275"}


def table(**rows):
    return pl.concat([CROWD, pl.DataFrame([{"id": id} | row for id, row in rows.items()])], how="diagonal")


def partition(project, ids):
    entity = dict(project.entities.select("_id", "_entity").iter_rows())
    return sorted({"".join(other for other in ids if entity[other] == entity[id]) for id in ids})


def conflicts(project):
    rows = project.conflicts.select("left_id", "right_id", "rule", "overruled").iter_rows()
    return {("".join(sorted(a + b)), rule, overruled) for a, b, rule, overruled in rows}


def answer(project, *labels):
    project.import_labels(pl.DataFrame(labels, ["left_id", "right_id", "label"], orient="row"))


def test_never_merge_holds_through_a_row_that_lacks_the_column():
    rows = table(a=ANN | {"ward": "north"}, b=ANN | {"first_name": "Anika"}, c=ANN | {"ward": "south"})
    assert partition(samewise.dedupe(rows, id="id"), "abc") == ["abc"]
    project = samewise.dedupe(rows, id="id", never_merge="ward")
    assert partition(project, "abc") in (["ab", "c"], ["a", "bc"])
    assert ("ac", "never_merge: ward", "the model") in conflicts(project)


def test_never_merge_parts_rows_that_are_identical_but_for_an_ignored_column():
    rows = table(a=ANN | {"blood": "A+"}, b=ANN | {"blood": "A-"}, c=ANN | {"blood": " a+"})
    project = samewise.dedupe(rows, id="id", ignore="blood", never_merge="blood")
    assert partition(project, "abc") == ["ac", "b"]


def test_another_way_of_writing_a_date_is_no_conflict():
    rows = table(a=ANN, b=ANN | {"dob": "9 March 1971"})
    assert partition(samewise.dedupe(rows, id="id", never_merge="dob"), "ab") == ["ab"]


def test_never_merge_beats_a_chain_of_answers_and_shows_it():
    rows = table(a=ANN | {"ward": "north"}, b=BOB, c=ANN | {"ward": "south", "first_name": "Anika"})
    project = samewise.dedupe(rows, id="id", never_merge="ward")
    answer(project, ("a", "b", 1), ("b", "c", 1))
    assert partition(project, "abc") == ["ab", "c"]
    assert ("bc", "never_merge: ward", "an answer") in conflicts(project)
    assert "never_merge: ward overruled an answer in 1 pair" in project.notes


def test_answers_about_identical_rows_cannot_smuggle_a_conflict_in():
    rows = table(a=ANN | {"ward": "north"}, b=BOB, c=BOB, d=ANN | {"ward": "south", "first_name": "Anika"})
    project = samewise.dedupe(rows, id="id", never_merge="ward")
    answer(project, ("b", "a", 1), ("c", "d", 1))
    assert partition(project, "abcd") == ["ab", "cd"]


def test_always_merge_finds_pairs_that_nothing_else_would():
    rows = table(
        a=ANN | {"card": "K7"}, b=BOB | {"card": "k7"}, c={"card": "K7"}, d={"card": "n/a"}, e={"card": "n/a"}
    )
    project = samewise.dedupe(rows, id="id", ignore="card", always_merge="card", precision=1)
    assert partition(project, "abcde") == ["abc", "d", "e"]
    assert {rule for _, rule, _ in conflicts(project)} == {"always_merge: card"}


def test_always_merge_joins_no_ids_that_a_spreadsheet_rounded():
    rows = table(a=ANN | {"card": "1.2E+15"}, b=BOB | {"card": "1.2E+15"})
    assert partition(samewise.dedupe(rows, id="id", ignore="card", always_merge="card"), "ab") == ["a", "b"]


def test_a_plain_list_is_one_rule_whose_columns_must_all_agree():
    rows = table(a=ANN | {"x": "p", "y": "q"}, b=BOB | {"x": "p", "y": "r"})
    assert partition(samewise.dedupe(rows, id="id", always_merge=["x", "y"]), "ab") == ["a", "b"]
    assert partition(samewise.dedupe(rows, id="id", always_merge=[["x"], ["y"]]), "ab") == ["ab"]


def test_a_value_that_every_row_shares_costs_a_pair_a_row():
    rows = make_people(3000, seed=1).records.with_columns(club=pl.lit("chess"))
    project = samewise.dedupe(rows, id="id", always_merge="club")
    assert project.summary.entities == 1
    assert project.pairs.height < 20 * rows.height


def test_always_merge_gives_way_to_never_merge_and_to_answers():
    card = {"card": "K7"}
    rows = table(
        a=ANN | card | {"ward": "north"}, b=BOB | card | {"ward": "south"}, c=card | {"ward": "south"}
    )
    project = samewise.dedupe(rows, id="id", ignore="card", always_merge="card", never_merge="ward")
    assert partition(project, "abc") == ["a", "bc"]
    assert ("never_merge: ward", "always_merge: card") in {each[1:] for each in conflicts(project)}
    answer(project, ("b", "c", 0))
    assert partition(project, "abc") == ["a", "b", "c"]
    assert ("bc", "an answer", "always_merge: card") in conflicts(project)


def test_in_a_duplicate_free_source_always_merge_takes_the_likelier_row():
    left, right = table(a=ANN | {"card": "K7"}), table(b=BOB | {"card": "K7"}, c=ANN | {"card": "K7"})
    project = samewise.link(left, right, id="id", always_merge="card", duplicate_free="right")
    assert partition(project, "abc") == ["ac", "b"]
    assert ("ab", "a duplicate-free source", "always_merge: card") in conflicts(project)


def test_a_rule_follows_its_column_to_the_one_it_is_paired_with():
    left, right = table(a=ANN), table(b=ANN | {"dob": "1971-03-08"}).rename({"dob": "date_of_birth"})
    assert partition(samewise.link(left, right, id="id"), "ab") == ["ab"]
    assert partition(samewise.link(left, right, id="id", never_merge="dob"), "ab") == ["a", "b"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_with_random_answers_and_rules_no_entity_holds_a_conflict_in_any_row_order(seed):
    dice = np.random.default_rng(seed)
    rows = make_people(300, seed=seed).records
    rows = pl.concat([rows, rows[:60].with_columns(id="copy" + pl.col("id"))]).with_columns(
        ward=dice.choice(["north", "south", "", ""], 360), card=dice.integers(0, 400, 360).astype(str)
    )
    rules = {"id": "id", "ignore": ["ward", "card"], "never_merge": "ward", "always_merge": "card"}
    project = samewise.dedupe(rows, **rules)
    shuffled = samewise.dedupe(rows.sample(fraction=1, shuffle=True, seed=seed), **rules)
    groups = [
        set(map(frozenset, p.entities.group_by("_entity").agg("_id")["_id"].to_list()))
        for p in (project, shuffled)
    ]
    assert groups[0] == groups[1]
    ids = rows["id"].to_numpy()
    answer(project, *((*dice.choice(ids, 2, replace=False), int(dice.random() < 0.8)) for _ in range(120)))
    wards = project.entities.filter(pl.col("ward") != "").group_by("_entity").agg(pl.col("ward").n_unique())
    assert wards["ward"].max() == 1


def test_a_rule_about_no_column_is_refused_with_the_nearest():
    with pytest.raises(
        samewise.SamewiseError, match="never_merge: there is no column 'phoen'; did you mean 'phone'"
    ):
        samewise.dedupe(CROWD, never_merge="phoen")
