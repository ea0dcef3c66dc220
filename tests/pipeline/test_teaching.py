from dataclasses import replace

import numpy as np
import pytest

from samewise.clustering.constraints import Answer, Constraints
from samewise.pipeline.active_learning import ActiveLearner
from samewise.pipeline.job import Table
from samewise.pipeline.run import resolve
from tests.jobs import f1, people_job
from training.synthetic import FAMILIES


def ask(active_learner, say, times):
    answers = []
    while len(answers) < times and (pair := active_learner.ask()):
        answers.append(Answer(*pair, say(*pair)))
        active_learner.tell(answers[-1])
    return answers


def truthfully(truth):
    return lambda a, b: bool(truth[a] == truth[b])


@pytest.fixture(scope="module")
def people():
    return people_job(2000, duplicate_rate=0.5, noise=3)


@pytest.mark.slow
def test_answers_teach_about_pairs_that_were_never_asked():
    gains = []
    for data_set in map(FAMILIES["products"], range(7000, 7006)):
        job, truth = data_set.job(), np.concatenate(list(data_set.entities.values()))
        active_learner, listed = ActiveLearner(job), resolve(job).pairs
        asked = {frozenset(answer[:2]) for answer in ask(active_learner, truthfully(truth), 60)}
        unasked = listed.filter([frozenset(row[:2]) not in asked for row in listed.rows()])
        rows = unasked.select("left", "right").to_numpy()
        same = truth[rows[:, 0]] == truth[rows[:, 1]]
        taught = unasked.select("left", "right").join(
            active_learner.conclude().pairs, ["left", "right"], "left", maintain_order="left"
        )
        before, after = (pairs["score"].fill_null(0).to_numpy() > 0.5 for pairs in (unasked, taught))
        gains.append((before != same).sum() - (after != same).sum())
    assert sum(gains) > 0


def test_no_question_is_repeated_or_implied_by_earlier_answers(people):
    job, truth = people
    answers = ask(ActiveLearner(job), truthfully(truth), 80)
    assert len({frozenset(answer[:2]) for answer in answers}) == 80
    for at, (a, b, _) in enumerate(answers):
        assert not np.any(Constraints(answers[:at]).implies(np.array([a]), np.array([b])))


@pytest.mark.parametrize("always", [True, False, None])
def test_answers_that_are_all_alike_are_obeyed_and_break_nothing(people, always):
    job, truth = people
    active_learner = ActiveLearner(job)
    answers = ask(active_learner, lambda *_: always, 30)
    entity = active_learner.conclude().entity
    assert always is None or all((entity[a] == entity[b]) == always for a, b, _ in answers)
    assert f1(entity, truth) > 0.75


def test_a_later_run_gives_what_the_sitting_gave(people):
    job, truth = people
    active_learner = ActiveLearner(job)
    answers = ask(active_learner, truthfully(truth), 30)
    np.testing.assert_array_equal(
        resolve(replace(job, answers=answers)).entity, active_learner.conclude().entity
    )


def test_answers_overrule_identical_rows_and_join_strangers():
    job, _ = people_job(200, duplicate_rate=0)
    table, rows = job.tables[0], [*range(200), 0, 0]
    job = replace(
        job,
        tables=(
            Table(
                "people",
                table.ids.gather(range(200)).extend_constant(900, 1).extend_constant(901, 1),
                table.values[rows],
            ),
        ),
    )
    entity = resolve(
        replace(job, answers=[Answer(0, 200, False), Answer(5, 6, True), Answer(201, 7, True)])
    ).entity
    assert entity[0] != entity[200]
    assert entity[5] == entity[6]
    assert entity[201] == entity[7]


def test_likely_matches_that_blocking_missed_are_brought_in(people):
    job, truth = people
    starved = replace(job, pair_budget=400)
    active_learner = ActiveLearner(starved)
    ask(active_learner, truthfully(truth), 10)
    assert f1(active_learner.conclude().entity, truth) > f1(resolve(starved).entity, truth) + 0.04


def test_it_says_when_answers_have_stopped_helping():
    job, truth = people_job(2000, noise=0.3)
    active_learner = ActiveLearner(job)
    ask(active_learner, truthfully(truth), 10)
    assert not active_learner.stopped_helping
    ask(active_learner, truthfully(truth), 60)
    assert active_learner.stopped_helping


def test_a_field_that_identifies_matters_more_than_one_that_does_not(people):
    shares = ActiveLearner(people[0]).importance()
    assert sum(shares.values()) == pytest.approx(1)
    assert shares["date_of_birth"] > shares["gender"]
