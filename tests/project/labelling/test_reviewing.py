"""Several people answering at once, one answer at a time."""

from pathlib import Path

import polars as pl
import pytest

import samewise
from samewise import SamewiseError


def ids(pair):
    return frozenset((pair.left_id, pair.right_id))


def entity_of(project, record):
    entities = project.entities
    [entity] = entities.filter(pl.col("_id") == record)["_entity"]
    return set(entities.filter(pl.col("_entity") == entity)["_id"])


def largest(project, count):
    groups = project.entities.group_by("_entity").agg("_id").sort(pl.col("_id").list.len(), "_entity")
    return groups["_id"].tail(count).to_list()


@pytest.mark.parametrize("kind", ["train", "review"])
def test_each_reviewer_has_a_pair_of_their_own_until_they_answer(doubtful, kind):
    elsewhere = samewise.open("out")
    ann, bob = doubtful.question(kind, "ann"), elsewhere.question(kind, "bob")
    assert ids(ann) != ids(bob)
    assert doubtful.question(kind, "ann") == ann
    assert doubtful.tell(ann, True, "ann") == "settled"
    assert ids(doubtful.question(kind, "ann")) not in {ids(ann), ids(bob)}
    assert elsewhere.answers["who"].to_list() == ["ann"]


def test_the_engine_too_gives_reviewers_different_pairs(project):
    assert project.importance
    assert len({ids(project.question("train", who)) for who in ("ann", "bob", "cy")}) == 3


def test_no_call_for_a_page_rewrites_the_results(doubtful):
    before = Path("out/project.json").read_bytes()
    [members] = largest(doubtful, 1)
    doubtful.tell(doubtful.question("review", "ann"), False, "ann")
    doubtful.split(members[0], "ann")
    doubtful.join(*members[:2], "ann")
    doubtful.undo("ann")
    assert doubtful.question("train", "ann")
    assert doubtful.escalated.is_empty()
    assert doubtful.flagged.is_empty()
    assert Path("out/project.json").read_bytes() == before


def test_undo_takes_back_only_that_reviewers_answers_and_restores_the_one_before(project, strangers):
    a, b, c = strangers
    project.tell((a, b), True, "ann")
    project.tell((b, a), False, "bob")
    project.tell((a, c), None, "ann")
    later = samewise.open("out", update=False)
    assert ids(later.undo("Bob")) == {a, b}
    assert later.undo("bob") is None
    assert project.answers.select("label", "who").rows() == [("yes", "ann"), ("unsure", "ann")]


def test_with_two_reviewers_an_answer_counts_once_another_agrees(doubtful):
    doubtful.reviewers = 2
    pair = doubtful.question("review", "ann")
    assert doubtful.tell(pair, True, "ann") == doubtful.tell(pair, True, " ANN") == "waiting"
    assert ids(doubtful.question("review", "ann")) != ids(pair)
    second = samewise.open("out")
    assert second.answers.is_empty()
    assert ids(second.question("review", "bob")) == ids(pair)
    assert second.tell(pair, True, "bob") == "settled"
    assert doubtful.answers.select("label", "who").rows() == [("yes", "ANN and bob")]
    assert pair.right_id in entity_of(doubtful, pair.left_id)


@pytest.mark.parametrize("said", [(True, False), (None, True), (False, None), (None, None)])
def test_a_disagreement_or_an_unsure_is_settled_by_a_third_person(project, strangers, said):
    project.reviewers, pair = 2, tuple(strangers[:2])
    project.tell(pair, said[0], "ann")
    assert project.escalated.is_empty()
    assert project.tell(pair, said[1], "bob") == "escalated"
    assert project.escalated.select("first_who", "second_who").rows() == [("ann", "bob")]
    assert ids(project.question("train", "cy")) == set(pair)
    assert project.tell(pair, True, "cy") == "settled"
    assert project.answers.select("label", "who").rows() == [("yes", "cy")]
    project.undo("cy")
    assert (project.answers.height, project.escalated.height) == (0, 1)


def test_one_of_two_reviewers_cannot_overturn_what_is_settled(project, strangers):
    pair = tuple(strangers[:2])
    project.tell(pair, True, "ann")
    project.reviewers = 2
    assert project.tell(pair, False, "bob") == "waiting"
    assert project.answers["label"].to_list() == ["yes"]
    project.tell(pair, False, "cy")
    assert project.answers["label"].to_list() == ["no"]


def test_a_split_takes_off_one_record_and_a_join_brings_back_whole_entities(project):
    ones, others = largest(project, 2)
    project.tell(ones[:2], True)
    project.split(ones[0])
    assert entity_of(project, ones[0]) == {ones[0]}
    assert entity_of(project, ones[1]) == set(ones[1:])
    project.join(ones[0], ones[1])
    project.join(others[0], f"people:{ones[0]}")
    assert entity_of(project, ones[0]) == {*ones, *others}
    assert project.contradictions.is_empty()
    project.undo()
    assert entity_of(project, ones[0]) == set(ones)


def test_one_of_several_identical_rows_can_be_split_off(people):
    rows = people.records.drop("id")
    alone = samewise.dedupe(rows).entities.filter(pl.col("_entity").is_unique())["_id"][0]
    project = samewise.dedupe(pl.concat([rows, *[rows[int(alone) - 1]] * 2]))
    project.split(301)
    assert entity_of(project, alone) == {alone, "302"}


def test_linked_entities_can_be_joined_and_split(people):
    project = samewise.link(people.records.head(100), people.records.head(100), id="id")
    a, b = project.entities.filter(pl.len().over("_entity") == 2)["_id"].head(2)
    project.join(a, b)
    assert project.entities.filter(pl.col("_id").is_in([a, b]))["_entity"].n_unique() == 1
    project.split(f"right:{b}")
    assert b in project.unmatched_right["_id"]


def test_an_answer_finds_its_pair_after_the_rows_have_moved_but_not_after_they_changed(doubtful):
    pair, rows = doubtful.question("review"), pl.read_csv("people.csv", infer_schema=False)
    rows.reverse().write_csv("people.csv")
    doubtful.run().tell(pair, True)
    assert set(doubtful.answers.select("left_id", "right_id").row(0)) == ids(pair)
    rows.with_columns(city=pl.lit("Atlantis")).write_csv("people.csv")
    with pytest.raises(SamewiseError, match="changed since"):
        doubtful.run().tell(pair, True)


def test_a_review_goes_on_until_no_pair_is_left_for_review(doubtful, people):
    asked, oracle, first = [], doubtful.oracle(people.truth), doubtful.review_queue
    tally = doubtful.label(lambda pair: asked.append(ids(pair)) or oracle(pair), None, review=True)
    assert asked[0] == set(first.select("left_id", "right_id").row(0))
    assert len(asked) == len(set(asked))
    assert (tally.nothing_left, tally.backlog.questions) == (True, 0)
    assert doubtful.summary.pairs_to_review == 0


def test_a_page_that_runs_out_of_questions_gets_those_that_its_answers_bring_up(doubtful, people):
    session, oracle = doubtful.session("review", "ann"), doubtful.oracle(people.truth)
    left = session.backlog.questions
    assert left == doubtful.review_queue.height > 1
    session.answer(pair := session.ask().pair, oracle(pair))
    assert session.backlog.questions < left
    while pair := doubtful.question("review", "ann"):
        doubtful.tell(pair, oracle(pair), "ann")
    assert (doubtful.unseen_answers, doubtful.summary.pairs_to_review) == (0, 0)


def test_a_review_that_may_not_update_the_results_does_not_claim_to_be_finished(doubtful):
    held = samewise.open("out", update="manual")
    tally = held.label(lambda pair: False, None, review=True)
    assert (tally.nothing_left, tally.backlog.needs_update) == (False, True)


def test_the_pairs_behind_an_unsure_are_asked_and_the_unsure_are_counted_apart(doubtful):
    doubtful.decide(match_from=0.8, review_from=0.01)  # sure groups of several rows share their questions
    to_review, questions, asked = doubtful.summary.pairs_to_review, doubtful.review_queue.height, []
    tally = doubtful.label(asked.append, None, review=True)
    distinct = {frozenset(tuple(side.values())[1:] for side in (pair.left, pair.right)) for pair in asked}
    assert questions < len(distinct) == len(asked) <= to_review
    assert (tally.nothing_left, tally.backlog.questions, tally.backlog.unsure) == (True, 0, len(asked))
    assert doubtful.review_queue.is_empty()
    assert f'"unsure" ({len(asked)})' in doubtful.notes[-1]


def test_a_review_ends_though_a_rule_overrules_its_answers(people):
    rows = people.records[:150, :4].with_columns(ward=pl.Series(["a", None, "b"] * 50))
    project, asked = samewise.dedupe(rows, id="id", never_merge="ward", review_from=0.01), []
    tally = project.label(lambda pair: asked.append(ids(pair)) or True, 2000, review=True)
    assert tally.nothing_left
    assert project.review_queue.is_empty()
    assert len(asked) == len(set(asked))


def test_unsure_pairs_can_be_looked_at_again_each_once_a_session(project, strangers, command):
    a, b, c = strangers
    project.import_labels([(a, b, "?"), (a, c, "?")])
    shown = command("label out --unsure", typed="n\nu\ny\n")
    assert "Question 1; 2 in the queue" in shown
    assert "nothing left to ask" in shown
    assert project.answers["label"].to_list() == ["no", "unsure"]


def test_the_command_says_how_many_questions_remain(doubtful, command):
    shown = command("label out --review", typed="u\nq\n")
    assert f"Still in the queue: {doubtful.review_queue.height} questions." in shown


@pytest.mark.parametrize("kind", ["train", "review", "contradiction"])
def test_every_session_asks_about_a_contradiction_first_until_an_answer_changes(project, strangers, kind):
    a, b, c = strangers
    project.import_labels([(a, b, 1), (b, c, 1), (a, c, 0)])
    session = project.session(kind, "ann")
    first = session.ask()
    assert (ids(first.pair), first.reason, first.earlier) == ({a, c}, "contradiction", "no")
    assert [verdict for _, _, verdict in first.contradiction] == ["no", "yes", "yes"]
    session.answer(first.pair.references, False)
    second = session.ask()
    assert second.earlier == "yes"
    session.answer(second.pair, False)
    assert session.ask(new=False) is None
    assert session.undo() == second.pair == session.ask().pair


def test_a_function_is_asked_about_a_contradiction_within_its_budget(project, strangers):
    a, b, c = strangers
    project.import_labels([(a, b, 1), (b, c, 1), (a, c, 0)])
    assert project.label(lambda pair: True, budget=1).yes == 1
    assert project.contradictions.is_empty()


def test_an_answer_by_row_numbers_is_refused_once_they_have_passed_to_other_rows(people, tmp_path):
    rows = people.records[:, 1:4]
    project = samewise.dedupe(rows, folder=tmp_path)
    shown = project.question("review", "ann")
    samewise.dedupe(rows.reverse(), folder=tmp_path)
    with pytest.raises(SamewiseError, match="changed since the question"):
        project.tell(shown.references, True, "ann")
    assert project.tell(project.question("review", "ann").references, True, "ann") == "settled"


def test_in_the_terminal_a_second_reviewer_gets_the_same_pair_blind_and_a_third_settles_it(doubtful, command):
    def review(who, key, *options):
        return command(["label", "out", "--review", "--budget", "1", "--who", who, *options], typed=key)

    first, second = review("ann", "y\n", "--reviewers", "2"), review("bob", "n\n")
    assert "wait for a second reviewer (1)" in first
    assert sorted(first.partition("Saved")[0].split()) == sorted(second.partition("Saved")[0].split())
    assert "Your answer settles it" in review("cy", "n\n")
    assert doubtful.answers.select("label", "who").rows() == [("no", "cy")]


def test_a_mistake_is_named_and_keeps_nothing(project, strangers):
    a, b, _ = strangers
    for mistake, cause in [
        (lambda: project.question("reveiw"), "did you mean 'review'"),
        (lambda: project.tell((a, a), True), "one record"),
        (lambda: project.tell((a, "oops"), True), "'oops'"),
        (lambda: project.tell((a, b), "yes"), "True, False or None"),
        (lambda: project.tell(a, True), "two ids"),
        (lambda: project.split(a), "alone"),
        (lambda: project.join(*largest(project, 1)[0][:2]), "one entity already"),
        (lambda: setattr(project, "reviewers", 3), "1 or 2"),
    ]:
        with pytest.raises(SamewiseError, match=cause):
            mistake()
    assert project.answers.is_empty()
