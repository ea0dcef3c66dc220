import json
import subprocess
import sys

import polars as pl
import pytest

import samewise
from samewise import SamewiseError


@pytest.fixture(scope="module")
def known(people):
    return samewise.dedupe(people.records.head(1400), id="id")


def test_new_records_find_their_entity_or_nothing_as_a_whole_run_would(known, people):
    whole = samewise.dedupe(people.records, id="id").entities
    earlier = dict(zip(whole["_entity"][:1400], known.entities["_entity"], strict=True))
    found = known.lookup_many(people.records.slice(1400))
    best = [matches[0].entity if matches and matches[0].score > 0.5 else None for matches in found]
    expected = [earlier.get(entity) for entity in whole["_entity"][1400:]]
    assert sum(a == b for a, b in zip(best, expected, strict=True)) >= 98
    assert 10 < expected.count(None) < 90


def test_a_batch_gives_what_each_record_gives_alone(known, people):
    records = [*people.records.slice(1380, 40).to_dicts(), "Marrah Jones", {}]
    assert known.lookup_many(records) == [known.lookup(record) for record in records]


def test_a_match_carries_its_row_and_the_evidence(known, people):
    record = people.records.row(0, named=True) | {"last_name": "Jonse", "id": None}
    best = known.lookup(record)[0]
    assert (best.entity, best.decision) == (known.entities["_entity"][0], "match")
    assert best.values == people.records.filter(id=best.id).row(0, named=True)
    evidence = {each.field: each for each in best.evidence}
    assert (evidence["last_name"].given, evidence["last_name"].agreement) == ("Jonse", "nearly the same")
    assert evidence["date_of_birth"].weight > evidence["gender"].weight


@pytest.mark.parametrize("record", ["Marrah Jones", {"Name": "Jones, Marah"}, {"SSN": 579579779}])
def test_a_name_or_one_value_is_enough_to_find_someone(known, record):
    assert known.lookup(record)[0].entity == known.entities["_entity"][0]


def test_a_common_name_alone_is_ranked_but_is_no_match(known):
    matches = known.lookup({"last_name": "Smith"}, limit=3)
    assert [match.values["last_name"] for match in matches] == ["Smith"] * 3
    assert [match.score for match in matches] == sorted((match.score for match in matches), reverse=True)
    assert "match" not in {match.decision for match in matches}


def test_a_stranger_or_an_empty_record_finds_nothing(known, stranger):
    assert known.lookup_many([stranger, {}, "", {"ssn": "N/A", "phone": float("nan")}]) == [[]] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"phon": "1"},), "did you mean 'phone'"),
        ((7,), "a record is a name, or a mapping"),
        (("Ann", 0), "limit must be"),
        (("Ann", 5, "other"), "there is no source 'other'"),
    ],
)
def test_a_mistake_is_named(known, arguments, message):
    with pytest.raises(SamewiseError, match=message):
        known.lookup(*arguments)


def test_a_link_is_searched_on_both_sides_unless_the_record_is_of_one(people):
    left, right = people.records.head(700), people.records.slice(700).rename({"last_name": "surname"})
    project = samewise.link(left, right, id="id")
    only_left = project.unmatched_left.drop("_id").row(0, named=True)
    only_right = project.unmatched_right.drop("_id").row(0, named=True)
    assert [project.lookup(each)[0].source for each in (only_left, only_right)] == ["left", "right"]
    assert "left" not in {match.source for match in project.lookup(only_left, source="left")}


def test_a_record_that_breaks_a_rule_is_no_match(people):
    project = samewise.dedupe(people.records, id="id", never_merge=["gender"])
    record = people.records.row(0, named=True)
    assert project.lookup(record)[0].decision == "match"
    assert project.lookup(record | {"gender": "M"})[0].decision == "distinct"


def test_a_rule_that_always_merges_finds_its_entity_whatever_the_rest_says(people, stranger):
    project = samewise.dedupe(people.records, id="id", always_merge=[["ssn"]])
    (match,) = project.lookup(stranger | {"ssn": people.records["ssn"][0]})
    assert (match.entity, match.decision) == (project.entities["_entity"][0], "match")


def test_a_clearly_different_national_id_is_at_best_for_review(known, people):
    assert known.lookup(people.records.row(0, named=True) | {"ssn": "123-88-4051"})[0].decision != "match"


@pytest.mark.slow
def test_a_saved_project_scores_with_what_the_answers_taught(project, people):
    project.label(project.oracle(people.truth), budget=10)
    records = people.records.head(30).with_columns(ssn=pl.lit(None), address=pl.lit(None), phone=pl.lit(None))
    taught = samewise.open(project.folder).lookup_many(records)
    assert taught == project.lookup_many(records)
    assert taught != samewise.dedupe({"people": people.records}, id="id").lookup_many(records)


@pytest.mark.slow
def test_the_command_prints_matches(project):
    command = [sys.executable, "-m", "samewise", "lookup", project.folder, "name=Marrah Jones", "--json"]
    (best, *_) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert best["entity"] == project.entities["_entity"][0]
