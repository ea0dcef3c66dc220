import polars as pl
import pytest

import samewise
from samewise import SamewiseError
from samewise.evaluation.synthetic.people import make_people
from samewise.explain.suspicious import PIECE

MADE = make_people(600, duplicate_rate=0.5, seed=3)
PEOPLE = MADE.records.join(MADE.truth.rename({"entity": "cluster"}), on="id", maintain_order="left")


def person(id, first, last, born, phone, cluster="planted"):
    values = {"first_name": first, "last_name": last, "date_of_birth": born, "phone": phone}
    return {"id": id, "cluster": cluster, **values}


ANN = [
    person("a1", "Annika", "Thorvald", "1961-03-14", "415-555-2671"),
    person("a2", "Anika", "Thorvald", "1961-03-14", "415-555-2671"),
    person("a3", "Annika", "Thorvalt", "1961-03-14", "415-555-2671"),
]
BORIS = [
    person("b1", "Boris", "Thorvald", "1988-11-02", "212-555-9043"),
    person("b2", "Borris", "Thorvald", "1988-11-02", "212-555-9043"),
]


def project_with(*rows):
    table = pl.concat([PEOPLE, pl.DataFrame(rows)], how="diagonal_relaxed")
    return samewise.dedupe(table, id="id", ignore=["cluster"])


def test_a_stranger_is_named_with_the_values_that_give_it_away():
    worst = project_with(*ANN, BORIS[0]).suspicious(1, by="cluster").row(0, named=True)
    assert (worst["_entity"], worst["_id"], worst["rows"], worst["odd_rows"]) == ("planted", "b1", 4, 1)
    assert set(worst["columns"]) == {"first_name", "date_of_birth", "phone"}
    assert worst["suspicion"] > 0.5
    assert worst["reason"].startswith("This row differs from the other 3 rows in ")
    assert 'first_name ("Boris" against "Annika")' in worst["reason"]
    assert "They are tied only by last_name." in worst["reason"]


def test_two_whole_entities_are_parted_between_them():
    worst = project_with(*ANN, *BORIS).suspicious(1, by="cluster").row(0, named=True)
    assert (worst["_entity"], worst["_id"][0], worst["odd_rows"]) == ("planted", "b", 2)
    assert worst["reason"].startswith("This row and 1 like it differ from the other 3 rows")


def test_a_row_that_says_too_little_is_suspected_though_nothing_clashes():
    listed = project_with(*ANN, person("t", None, "Thorvald", None, None)).suspicious(by="cluster")
    (found,) = listed.head(10).filter(_entity="planted").to_dicts()
    assert (found["_id"], found["columns"]) == ("t", [])
    assert found["reason"].startswith("Nothing in this row contradicts the other 3 rows.")


def test_a_stranger_is_found_in_an_entity_too_large_to_compare_in_full():
    crowd = [ANN[0] | {"id": f"a{n}", "address": f"{n} Mill Road"} for n in range(3 * PIECE)]
    listed = project_with(*crowd, BORIS[0]).suspicious(by="cluster")
    assert listed.filter(_entity="planted")["_id", "rows"].rows() == [("b1", 3 * PIECE + 1)]


def test_an_answer_closes_the_rift_that_it_crosses_and_answers_for_all_rows_close_the_entity():
    project = project_with(*ANN, *BORIS)
    project.tell(("a1", "b1"), True, "kim")
    project.tell(("b1", "b2"), True, "kim")
    (left,) = project.suspicious(by="cluster").filter(_entity="planted").to_dicts()
    assert left["_id"] in ("a2", "a3")
    assert left["suspicion"] < 0.5
    project.tell(("a1", "a2"), True, "kim")
    project.tell(("a2", "a3"), True, "kim")
    (entity,) = project.entities.filter(pl.col("cluster") == "planted")["_entity"].unique()
    assert entity not in project.suspicious()["_entity"]


def test_the_list_holds_each_entity_of_several_records_once_whatever_the_order_of_the_rows():
    project, turned = (samewise.dedupe(rows, id="id") for rows in (MADE.records, MADE.records.reverse()))
    listed, entities = project.suspicious(), project.entities
    assert listed["suspicion"].is_sorted(descending=True)
    assert listed["_entity"].is_unique().all()
    assert listed.join(entities, on=["_entity", "_id"]).height == listed.height > 100
    assert listed["rows"].min() == 2
    assert project.suspicious(3).equals(listed.head(3))
    assert turned.suspicious()["_entity", "suspicion"].equals(listed["_entity", "suspicion"])
    assert project.suspicious(0).schema == listed.schema
    with pytest.raises(SamewiseError, match="limit"):
        project.suspicious(-1)


def test_a_table_without_duplicates_has_an_empty_list():
    assert samewise.dedupe(pl.DataFrame([ANN[0], BORIS[0]]), id="id").suspicious().is_empty()


def test_a_link_with_other_headers_is_ranked_and_described():
    left, right = MADE.records[:300], MADE.records[300:].rename({"last_name": "surname"})
    project = samewise.link(left, right, id="id")
    reasons = project.suspicious()["reason"]
    assert reasons.null_count() == 0
    assert reasons.str.contains(r'(surname|last_name) \("\w+" against "\w+"\)').any()
    entity = project.suspicious()["_entity"][-1]
    (formula,) = project.describe(columns=["surname"], entities=[entity])[0].formulas.to_dicts()
    assert formula["text"].startswith("last_name / surname is ")
    assert formula["records"][0].startswith("left:")
    assert (formula["entity"], formula["covered"]) == (entity, formula["rows"])
