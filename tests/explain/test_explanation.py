"""Why two records are together or apart."""

import json
import math
import tracemalloc
from dataclasses import asdict

import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

import samewise
from samewise import SamewiseError
from samewise.evaluation.synthetic.people import make_people
from samewise.explain.explanation import IN_FAVOUR

pytestmark = pytest.mark.slow

PEOPLE = make_people(500, seed=3)
RECORDS = PEOPLE.records.cast(pl.String)
ADA = {"name": "Ada Quillfeather", "born": "1961-03-09", "phone": "415-867-2291", "street": "12 Larch Road"}


def crowd(*rows):
    """These rows, with ids from x0, among people with the same columns."""
    people = RECORDS.select(
        "id",
        name=pl.col("first_name") + " " + pl.col("last_name"),
        born="date_of_birth",
        phone="phone",
        street="address",
        sex="gender",
    )
    added = pl.DataFrame([{"id": f"x{n}"} | row for n, row in enumerate(rows)], schema=people.schema)
    return pl.concat((people, added))


def said(explanation, kind):
    return " ".join(reason.text for reason in explanation.reasons if reason.kind == kind)


def summed(explanation):
    return 1 / (1 + math.exp(-sum(line.weight for line in (*explanation.fields, *explanation.others))))


def check_scores(project):
    """Every explanation has the score of pairs.csv, and adds up to it unless it says what set it."""
    added_up = 0
    for pair in project.pairs.sort("score").gather_every(project.pairs.height // 12).iter_rows(named=True):
        why = project.explain(
            *(f"{pair[f'{side}_source']}:{pair[f'{side}_id']}" for side in ("left", "right"))
        )
        assert (why.score, why.decision) == (pair["score"], pair["decision"])
        assert "rows since changed" not in [share.name for share in why.others]
        if not (said(why, "answer") or said(why, "identical")):
            assert summed(why) == pytest.approx(pair["score"], abs=1e-4)
            added_up += 1
    assert added_up >= 4


@pytest.mark.parametrize("model", ["default", "fellegi-sunter"])
def test_the_lines_add_up_to_the_score_in_the_results(model):
    check_scores(samewise.dedupe(RECORDS, id="id", model=model))


@pytest.mark.parametrize("learner", ["default", "committee", "logistic", GaussianNB()])
def test_they_add_up_after_answers_with_any_learner(learner, tmp_path):
    project = samewise.dedupe(RECORDS, id="id", folder=tmp_path)
    matches = project.pairs.filter(decision="match").select("left_id", "right_id").head(8).rows()
    strangers = [(a, b) for (a, _), (_, b) in zip(matches, matches[::-1], strict=True)]
    labels = [(*pair, "yes") for pair in matches] + [(*pair, "no") for pair in strangers]
    project.import_labels(labels, learner=learner)
    check_scores(samewise.open(tmp_path) if isinstance(learner, str) else project)


def test_they_add_up_in_a_link():
    check_scores(samewise.link(RECORDS[:250], RECORDS[250:], id="id"))


def test_they_add_up_after_a_row_beside_them_has_changed():
    copies = [ADA, ADA | {"phone": None, "street": None}, ADA | {"born": None, "name": "A Quillfeather"}]
    project = samewise.dedupe(crowd(*copies), id="id")
    before = project.explain("x1", "x2")
    project.add(
        [{"id": "x0", "name": "Ulf Zorn", "born": "1990-01-01", "phone": None, "street": "3 Zinc Way"}]
    )
    after = project.explain("x1", "x2")
    assert after.odds == pytest.approx(before.odds)
    assert summed(after) == pytest.approx(after.score, abs=1e-4)
    assert after.others[-1].name == "rows since changed"


def test_values_are_as_written_and_in_the_order_asked():
    project = samewise.dedupe(
        crowd(ADA, ADA | {"name": "QUILLFEATHER, Ada", "street": "907 Quay Lane"}), id="id"
    )
    why, turned = project.explain("x0", "x1"), project.explain("records:x1", "x0")
    lines = {line.field: line for line in why.fields}
    assert (lines["family name"].left, lines["family name"].right) == (ADA["name"], "QUILLFEATHER, Ada")
    assert (lines["phone"].agreement, lines["phone"].note) == ("the same", "no other has it")
    assert lines["phone"].weight > 1
    assert why.together
    assert [(line.right, line.weight) for line in turned.fields] == [
        (line.left, line.weight) for line in why.fields
    ]
    assert json.loads(json.dumps(asdict(why), allow_nan=False))["left"]["id"] == "x0"


@pytest.mark.xfail(strict=True, reason="the model scores an empty street lower than a different one")
def test_a_different_street_counts_against():
    why = samewise.dedupe(crowd(ADA, ADA | {"street": "907 Quay Lane"}), id="id").explain("x0", "x1")
    assert {line.field: line.weight for line in why.fields}["street"] < 0


def test_identical_rows_each_count_among_those_that_have_a_value():
    project = samewise.dedupe(crowd(ADA, ADA | {"born": None}, *[ADA | {"street": None}] * 5, ADA), id="id")
    lines = {line.field: line for line in project.explain("x0", "x1").fields}
    assert (lines["phone"].note, lines["street"].note) == ("6 more have it", "1 more has it")


def test_a_different_value_never_counts_in_favour_without_a_reason():
    """The answers teach that matches differ in their dates, and that a pair without one is no match."""
    people = RECORDS.drop_nulls("date_of_birth")[:200].with_columns(id=pl.int_range(200).cast(pl.String))
    dates = pl.Series([f"{1930 + n * 7 % 90}-{1 + n % 11:02}-15" if n % 2 else None for n in range(200)])
    copies = people.with_columns(id="b" + pl.col("id"), date_of_birth=dates)
    project = samewise.dedupe(pl.concat([people, copies]), id="id", use=["date_of_birth"])
    project.import_labels([(f"{n}", f"b{n}", n % 2) for n in range(60)], learner="logistic")
    lines = [line for n in range(61, 81, 2) for line in project.explain(n, f"b{n}").fields]
    in_favour = [line for line in lines if line.agreement == "different" and line.weight > 0.1]
    assert {line.note for line in in_favour} == {IN_FAVOUR}


def test_a_project_an_explanation_and_an_audit_show_as_text_in_a_notebook():
    project = samewise.dedupe(crowd(ADA | {"street": "<img src=x>"}, ADA).rename({"phone": "<i>"}), id="id")
    why = project.explain("x0", "x1")
    assert all(part in why._repr_html_() for part in (why.verdict, "&lt;img src=x&gt;", ">total<"))
    assert all(part in project._repr_html_() for part in ("502 rows", "&lt;i&gt;", ">date<"))
    certificate = project.audit(lambda pair: True, budget=5, seed=0)
    assert "Precision" in certificate._repr_html_()
    assert project.open_audit(seed=0)._repr_html_().startswith("<div")


def test_strangers_were_never_compared_and_are_scored_anyway():
    why = samewise.dedupe(crowd(ADA, {"name": "Ulf Zorn", "street": "3 Zinc Way"}), id="id").explain(
        "x0", "x1"
    )
    assert (why.together, why.decision) == (False, None)
    assert "never compared" in said(why, "not compared")
    assert why.score == pytest.approx(summed(why), abs=1e-4)
    assert why.score < 0.01


def test_identical_rows_are_together_only_if_they_say_enough():
    project = samewise.dedupe(crowd(ADA, ADA, ADA, {"sex": "F"}, {"sex": "F"}), id="id")
    for pair in (("x0", "x1"), ("x1", "x2"), ("x0", "x2")):
        why = project.explain(*pair)
        assert (why.together, why.score, why.chain, bool(said(why, "identical"))) == (True, 1, [], True)
    why = project.explain("x3", "x4")
    assert (why.together, why.score) == (False, 0)
    assert "too little" in said(why, "identical")
    assert "x3 holds at most traits" in said(project.explain("x3", "x0"), "too little")


def test_rows_that_share_nothing_are_joined_by_a_chain():
    halves = [{name: ADA[name] for name in names} for names in (("name", "street"), ("born", "phone"))]
    whole = halves[0] | halves[1]
    project = samewise.dedupe(
        crowd(*halves, whole, whole | {"street": "12 Larhc Road"}, whole | {"name": "Ada Quilfeather"}),
        id="id",
    )
    why = project.explain("x0", "x1")
    assert why.together
    assert [link.left.id for link in why.chain] == ["x0", why.chain[0].right.id]
    assert why.chain[1].right.id == "x1"
    assert min(link.score for link in why.chain) > 0.5
    assert sum(line.weight for line in (*why.fields, why.others[0])) < 0
    assert str(why.chain[0].right) in said(why, "chain")


def test_an_answer_is_quoted_and_so_are_those_that_imply_one():
    rows = [ADA, ADA | {"street": "12 Larhc Road"}, {"name": "Ulf Zorn"}, {"name": "Pia Vang"}]
    project = samewise.dedupe(crowd(*rows), id="id")
    for pair, same, who in (
        (("x0", "x1"), False, "Dana"),
        (("x1", "x2"), True, "Kim"),
        (("x2", "x3"), True, "Lee"),
    ):
        project.tell(pair, same, who)
    refused, day = project.explain("x0", "x1"), project.answers["when"][0].date()
    assert said(refused, "answer").startswith(f'Dana answered "no" on {day}')
    assert (refused.together, refused.score) == (False, 0)
    assert refused.model_score > 0.5
    joined = project.explain("x1", "x3")
    assert [link.why.split()[0] for link in joined.chain] == ["Kim", "Lee"]
    assert joined.score == 1
    parted = said(project.explain("x0", "x3"), "answer")
    assert all(word in parted for word in ("different", "Dana", "Kim", "Lee"))


def test_rules_are_named_and_so_is_the_answer_that_they_overrule():
    rows = [ADA, ADA | {"born": "1961-03-08"}, {"name": "Ulf Zorn", "phone": "303-774-1862"}]
    rows.append({"name": "Pia Vang", "phone": "303-774-1862"})
    project = samewise.dedupe(crowd(*rows), id="id", never_merge=["born"], always_merge=["phone"])
    project.tell(("x0", "x1"), True, "Dana")
    kept_apart, joined = project.explain("x0", "x1"), project.explain("x2", "x3")
    assert not kept_apart.together
    assert all(words in said(kept_apart, "rule") for words in ("differ in born", "had to give way"))
    assert "did not join them" in said(kept_apart, "answer")
    assert (joined.together, joined.chain) == (True, [])
    assert "agree in phone" in said(joined, "rule")


def test_a_duplicate_free_source_names_the_row_that_took_the_place():
    table = crowd(ADA, ADA | {"street": "907 Quay Lane"}, ADA | {"born": "1961-03-08", "street": None})
    left, right = pl.concat((table[:250], table[-3])), pl.concat((table[250:-3], table[-2:]))
    project = samewise.link(left, right, id="id", duplicate_free=["left", "right"])
    winner, loser = sorted(
        (project.explain("x0", id) for id in ("x1", "x2")), key=lambda why: not why.together
    )
    assert (winner.together, loser.together) == (True, False)
    assert f"already has {winner.right}" in said(loser, "duplicate-free")
    assert "never compares" in said(project.explain("x1", "x2"), "not compared")


def test_a_strict_threshold_is_named():
    project = samewise.dedupe(RECORDS, id="id")
    pair = project.pairs.filter(pl.col("score") > 0.5).sort("score").row(0)
    project.decide(match_from=1)
    assert "only matches" in said(project.explain(pair[1], pair[3]), "threshold")


def test_a_look_alike_says_where_the_two_differ():
    names = [
        f"{brand} {thing} shirt {size}"
        for brand in ("Norvik", "Altmore")
        for thing in ("linen", "polo")
        for size in ("small", "large")
    ]
    why = samewise.dedupe(pl.DataFrame({"title": names})).explain(1, 2)
    assert not why.together
    assert said(why, "look-alike").endswith("in title.")


def test_ids_that_both_sides_of_a_link_have_are_taken_left_then_right():
    why = samewise.link(RECORDS[:50].drop("id"), RECORDS[:50].drop("id")).explain(7, 7)
    assert (str(why.left), str(why.right), why.together) == ("left:7", "right:7", True)


@pytest.mark.parametrize(
    ("ids", "message"), [(("x0", "nobody"), "'nobody' is not in"), (("x0", "records:x0"), "same row")]
)
def test_a_wrong_id_is_refused(ids, message):
    with pytest.raises(SamewiseError, match=message):
        samewise.dedupe(crowd(ADA), id="id").explain(*ids)


def test_a_placeholder_is_shown_as_written_and_earns_nothing():
    why = samewise.dedupe(
        crowd(*[ADA | {"phone": "N/A", "sex": sex} for sex in ("F", None)]), id="id"
    ).explain("x0", "x1")
    (phone,) = (line for line in why.fields if line.field == "phone")
    assert (phone.left, phone.agreement, phone.weight) == ("N/A", "missing", pytest.approx(0))
    assert "placeholder" in phone.note


def test_a_better_rival_is_named():
    table = crowd(ADA, ADA | {"sex": "F"}, {"name": ADA["name"], "street": "907 Quay Lane"})
    people = table[:-3].filter(PEOPLE.truth["entity"].is_first_distinct())
    project = samewise.link(pl.concat((people, table[-3])), pl.concat((people, table[-2:])), id="id")
    why = project.explain("x0", "x2")
    assert "left:x0 has a better partner in right:x1" in said(why, "rival")
    assert {share.name: share.weight for share in why.others}["other records"] < -1


def test_a_long_value_is_not_copied_for_every_trial():
    story = "".join(chr(0x4E00 + at % 2000) for at in range(100_000))
    project = samewise.dedupe(crowd(ADA | {"street": story}, ADA | {"street": story + "end"}), id="id")
    project.explain("1", "2")
    tracemalloc.start()
    why = project.explain("x0", "x1")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # 64 whole copies of the two would take 38 MB
    assert summed(why) == pytest.approx(why.score, abs=1e-3)
