"""Every way of asking about a pair gives the run's own decision, under random answers and rules.

tests/pipeline/partitioned and tests/pipeline/spark put the same scenario to a spilled run and to Spark.
"""

from random import Random

import polars as pl
import pytest

from tests.tables_to_match import answered_under_rules

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=[{}, {"match_from": 0.97}, {"review_from": 0.02}], ids=str)
def scenario(request):
    rows, project, answers = answered_under_rules(request.param_index, **request.param)
    project.import_labels(answers)
    return rows, project, answers


def entity_of(project):
    return dict(project.entities.select("_id", "_entity").iter_rows())


def decision_of(project):
    return {
        frozenset(row[:2]): row[2] for row in project.pairs.select("left_id", "right_id", "decision").rows()
    }


def test_the_run_keeps_the_precedence_of_rules_and_answers(scenario):
    rows, project, answers = scenario
    entity, decision, ward = (
        entity_of(project),
        decision_of(project),
        dict(rows.select("id", "ward").iter_rows()),
    )
    assert project.entities.drop_nulls("ward").group_by("_entity").n_unique()["ward"].max() == 1
    for left, right, said in answers:
        if said == "no" or {ward[left], ward[right]} == {"north", "south"}:
            assert (entity[left] != entity[right], decision[frozenset((left, right))]) == (True, "distinct")
    assert "the model" in project.conflicts["overruled"]


def test_score_gives_every_listed_pair_its_score_and_entity(scenario):
    _, project, _ = scenario
    entity, pairs = entity_of(project), project.pairs
    for asked in (pairs.select("left_id", "right_id"), pairs.select(left_id="right_id", right_id="left_id")):
        scored = project.score(asked)
        assert scored["score"].equals(pairs["score"])
        assert scored["match"].to_list() == [entity[left] == entity[right] for left, right in asked.rows()]
        assert scored["match"].filter(pairs["decision"] == "match").all()
        assert not scored["match"].filter(pairs["decision"] == "distinct").any()


def test_score_obeys_the_rules_for_pairs_that_were_never_listed(scenario):
    _, project, _ = scenario
    rows = project.entities.select("_id", "_entity", "ward")
    together, conflict = pl.col("_entity") == pl.col("_entity_right"), pl.col("ward") != pl.col("ward_right")
    pairs = rows.join(rows, how="cross").filter(pl.col("_id") < pl.col("_id_right"), together | conflict)
    scored = project.score(pairs.select(left_id="_id", right_id="_id_right"))
    assert scored["match"].to_list() == pairs.select(together).to_series().to_list()


def test_an_explanation_agrees_with_the_run_and_with_score(scenario):
    rows, project, answers = scenario
    entity, decision, random = entity_of(project), decision_of(project), Random(0)
    pairs = [answer[:2] for answer in answers[::3]] + project.conflicts.select("left_id", "right_id").rows()[
        ::8
    ]
    pairs += [tuple(random.sample(rows["id"].to_list(), 2)) for _ in range(4)]
    for (left, right), score in zip(pairs, project.score(pairs)["score"], strict=True):
        told = project.explain(left, right)
        assert told.together == (entity[left] == entity[right])
        assert (told.score, told.decision) == (score, decision.get(frozenset((left, right))))


def test_a_preview_counts_the_runs_own_decisions(scenario):
    _, project, _ = scenario
    preview, decided = project.preview(), project.pairs["decision"]
    assert (preview.listed_matches, preview.to_review) == (
        (decided == "match").sum(),
        (decided == "review").sum(),
    )
    assert preview.questions == project.review_queue.height


def test_a_row_that_is_looked_up_finds_its_entity_and_no_match_that_it_is_kept_from(scenario):
    rows, project, answers = scenario
    entity = entity_of(project)
    wards = dict(project.entities.drop_nulls("ward").select("_entity", "ward").iter_rows())
    refused = {pair for a, b, said in answers if said == "no" for pair in ((a, entity[b]), (b, entity[a]))}
    # A lookup cannot tell which of two identical rows it is given.
    originals = rows.filter(pl.Series(project._state.run.resolution.record).is_unique())
    for row, matches in zip(originals.to_dicts(), project.lookup_many(originals.drop("id"), 20), strict=True):
        decision = {each.entity: each.decision for each in matches}
        assert decision[entity[row["id"]]] != "distinct"
        for found in decision:
            conflicts = row["ward"] and wards.get(found, row["ward"]) != row["ward"]
            if conflicts or (row["id"], found) in refused:
                assert decision[found] == "distinct"
