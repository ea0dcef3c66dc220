import pytest

from samewise.project.catalogue import Catalogue
from tests.runs import make_run

TABLE = {
    "id": ["a1", "a2", "b1", "b2", "b3", "c1", "d1"],
    "name": ["Joanne Müller", "Jo Muller", "Annette Lee", "Anette Lee", "A Lee", "Ann O'Neil", "王小明"],
    "*": ["555-0101", None, "", "(x)", None, "555-0199", None],
}


@pytest.fixture(scope="module")
def catalogue():
    return Catalogue(make_run({"people": TABLE}, [0, 0, 1, 1, 1, 2, 3]))


def names(catalogue, text):
    return [catalogue.entity(id, 0).name for id in catalogue.find(text)]


def test_with_no_text_the_entities_of_several_rows_are_listed_largest_first(catalogue):
    assert names(catalogue, " ") == ["Annette Lee", "Joanne Müller"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("MULLER joanne", ["Joanne Müller"]),
        ("ann", ["Ann O'Neil", "Annette Lee"]),  # a whole word first, and never the middle of one
        ("oneil 555-01", ["Ann O'Neil"]),
        ("b3", ["Annette Lee"]),
        ("小明", ["王小明"]),
        ("joanne lee", []),
        (".*", []),
        ("people", []),
    ],
)
def test_a_search_needs_every_word_in_one_record(catalogue, text, found):
    assert names(catalogue, text) == found


def test_an_entity_is_found_by_its_number(catalogue):
    [id] = catalogue.find("小明")
    assert names(catalogue, f"#{id}")[0] == "王小明"


def test_an_entity_gives_the_records_asked_for(catalogue):
    id = catalogue.find("lee")[0]
    entity = catalogue.entity(id, 1, last=["people:b1"])
    assert (entity.size, [record.id for record in entity.records]) == (3, ["b2", "b1"])
    assert [record.cells for record in catalogue.entity(id, 1, start=1).records] == [["Anette Lee", "(x)"]]
    assert catalogue.headings == ["name", "*"]


def test_a_lone_record_is_shown_with_its_source_only_if_there_are_several(catalogue):
    two = Catalogue(make_run({"people": TABLE, "others": TABLE}, list(range(14))))
    assert [each.entity(0, 1).records[0].label for each in (two, catalogue)] == ["people:a1", "a1"]


def test_an_id_that_two_sources_share_names_a_record_of_each():
    two = Catalogue(make_run({"people": TABLE, "others": TABLE}, [*range(7), *range(7)]))
    entity = two.entity(0, 1, last=["people:a1"])
    assert [record.reference for record in entity.records] == ["others:a1", "people:a1"]
    assert [member[:2] for member in two.members(["others:a1"])] == [("others", "a1"), ("people", "a1")]
    assert (two.with_the_id_of("others", {"id": "b1"}).label, two.with_the_id_of("others", {"id": "z"})) == (
        "others:b1",
        None,
    )
