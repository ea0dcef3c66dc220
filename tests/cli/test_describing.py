"""`describe` and `suspicious`."""

import json

import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people

CLUSTERED = """ref,cluster,name,town
r1,7,Ann Lee,Leeds
r2,7,Ann Lee,Leeds
r3,7,Ann Lee,\x1b[2JYork
r4,8,Bo Wu,Bath
"""


@pytest.fixture(autouse=True)
def table(tmp_path):
    (tmp_path / "clustered.csv").write_text(CLUSTERED)


def test_another_tools_table_is_described_in_words(command):
    said = command("describe clustered.csv --by cluster --id ref --limit 1 --top 2")
    assert 'Entity 7, in all 3 rows:\n    name is "Ann Lee"\n\nAnd 1 more' in said
    assert "Description 2 is the same, but for:" in said
    said = command("describe clustered.csv --by cluster --id ref --coverage 0.2")
    assert 'Entity 7, in 1 of 3 rows (id r3):\n    town is "\\x1b[2JYork" (elsewhere "Leeds")' in said


def test_another_tools_table_is_checked(command):
    assert "Odd row: clustered:r3" in command("suspicious clustered.csv --by cluster --id ref")


def test_json_holds_every_entity_of_a_project(command, tmp_path):
    project = samewise.dedupe(make_people(200).records, id="id", folder=tmp_path / "out")
    (best,) = json.loads(command("describe out --degree high --diversity high --json"))
    assert {each["entity"] for each in best["formulas"]} == set(project.entities["_entity"])
    assert "id" not in {each["column"] for formula in best["formulas"] for each in formula["predicates"]}
    assert json.loads(command("suspicious out --json")) == project.suspicious().to_dicts()


@pytest.mark.parametrize(
    ("line", "cause"), [("describe clustered.csv", "--by"), ("suspicious . --id ref", "--id is for a table")]
)
def test_a_mistake_gets_one_line(command, line, cause):
    (said,) = command(line, status=1).splitlines()
    assert cause in said
