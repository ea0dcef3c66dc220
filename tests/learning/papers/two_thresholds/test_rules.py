import re
import subprocess
import sys

import polars as pl
import pytest

import samewise
from samewise.errors import SamewiseError
from samewise.evaluation.synthetic.people import make_people
from samewise.learning.named import learner_named
from samewise.learning.papers.two_thresholds.learners import FuzzyLearner
from samewise.learning.papers.two_thresholds.rules import parse_rules, shipped_rules

PEOPLE = make_people(300, seed=0)


@pytest.mark.parametrize("name", ["people", "things"])
def test_fifteen_rules_are_shipped(name):
    assert len(parse_rules(shipped_rules(name))) == 15


def test_case_spacing_and_comments_do_not_matter():
    loose = "# mine\r\n\r\n  IF ( Phone  or email is SIMILAR ) and date is similar THEN Match # why\r\n"
    assert parse_rules(loose) == parse_rules("if (phone or email is similar) and date is similar then match")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("phone is similar", "write a rule like"),
        ("if surname is similar then match", "'surname' is no kind of field; choose from given name"),
        ("if phone is alike then match", "one of: very different"),
        ("if phone is similar or email then match", "'email' must end in"),
        ("if phone is similar then 2", "a number from 0 to 1, not '2'"),
        ("if date is similar and phone or email is similar then match", "put brackets round"),
        ("if (date is similar and phone is similar) or sex is similar then match", "one whole condition"),
    ],
)
def test_a_bad_rule_is_refused_with_its_file_and_line(line, complaint, tmp_path):
    (tmp_path / "mine.txt").write_text(f"# mine\n{line}\n")
    with pytest.raises(SamewiseError, match=f"mine.txt: line 2: .*{re.escape(complaint)}"):
        learner_named(f"fuzzy:{tmp_path / 'mine.txt'}")


def test_a_file_that_is_missing_or_empty_or_fits_no_field_is_refused(tmp_path, people):
    name = f"fuzzy:{tmp_path / 'mine.txt'}"
    with pytest.raises(SamewiseError, match="cannot read the rules"):
        learner_named(name)
    (tmp_path / "mine.txt").write_text("# soon\n")
    with pytest.raises(SamewiseError, match="there are no rules"):
        learner_named(name)
    (tmp_path / "mine.txt").write_text("if price is similar then match\n")
    with pytest.raises(SamewiseError, match="no fuzzy rule fits this table, whose kinds of field are given"):
        learner_named(name).features(people[0])


@pytest.mark.slow
def test_edited_rules_decide_the_pairs_from_the_command_line_and_from_any_folder(tmp_path):
    rules = tmp_path / "mine.txt"
    rules.write_text("if sex is very similar then 1\nif sex is very different then 0\n")
    records = PEOPLE.records.join(PEOPLE.truth, on="id").drop_nulls("gender").filter(pl.col("gender") != "U")
    pairs = records.join(records, how="cross").filter(pl.col("id") < pl.col("id_right"))
    same, alike = pl.col("entity") == pl.col("entity_right"), pl.col("gender") == pl.col("gender_right")
    pairs = pairs.select(left_id="id", right_id="id_right", label=same, alike=alike)
    labels = pl.concat(
        (pairs.filter("label", "alike")[:3], pairs.filter(~pl.col("label"), ~pl.col("alike"))[:3])
    )
    labels.write_csv(tmp_path / "labels.csv")
    samewise.dedupe(PEOPLE.records, id="id", folder=tmp_path / "out")
    command = ["label", "out", "--from", "labels.csv", "--learner", "fuzzy:mine.txt"]
    subprocess.run(
        [sys.executable, "-m", "samewise", *command], cwd=tmp_path, check=True, capture_output=True
    )
    asked = pairs[-50:]
    assert samewise.open(tmp_path / "out").score(asked)["match"].to_list() == asked["alike"].to_list()


@pytest.mark.parametrize("name", ["deterministic", "fuzzy", "probabilistic"])
def test_a_scorer_works_on_a_table_of_things(name):
    words = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "ivory", "jasper"]
    titles = [f"{a} {b} desk lamp" for a, b in zip(words, words[3:] + words[:3], strict=True)]
    table = pl.DataFrame(
        {
            "title": titles + [f"{title}s" for title in titles],
            "price": [f"${11 * at + 9}.50" for at in range(10)] * 2,
        }
    ).with_row_index("id")
    project = samewise.dedupe(table, id="id")
    project.import_labels([(at, at + step, step == 10) for at in range(4) for step in (10, 11)], learner=name)
    assert project.score([(8, 18), (8, 19)])["match"].to_list() == [True, False]


def test_the_papers_keys_rules_and_questions_work_together():
    project = samewise.dedupe(PEOPLE.records, id="id", blocking="patient-keys")
    learner = FuzzyLearner(parse_rules(shipped_rules("people")), iterations=200)
    project.label(project.oracle(PEOPLE.truth), budget=40, learner=learner, strategy="around-thresholds")
    assert project.evaluate(PEOPLE.truth).pairwise.f1 > 0.85
