"""Each field's share of a pair's log-odds."""

import numpy as np
import pytest

from samewise.compare.levels import DIFFERENT, EXACT
from samewise.explain.contributions import contributions
from samewise.model.fellegi_sunter import first_weighting
from samewise.model.protocol import score
from samewise.pipeline.run import resolve
from tests.jobs import people_job


@pytest.fixture(scope="module")
def people():
    resolution = resolve(people_job(600, seed=2)[0])
    matcher = resolution.matcher
    left, right = resolution.record[resolution.pairs.select("left", "right").head(40).to_numpy().T]
    return matcher.passes, matcher.context, matcher.context.corpus.compare(left, right)


@pytest.mark.parametrize("trials", [1, 60, 4096])
def test_the_parts_add_up_to_the_score(people, trials):
    parts = contributions(*people, trials)
    assert parts.start + parts.fields.sum(axis=1) + parts.context == pytest.approx(score(*people))


@pytest.mark.parametrize("trials", [1, 4096])
def test_a_model_that_adds_weights_gets_its_own_weights_back(people, trials):
    _, context, evidence = people
    model, evidence = first_weighting(context), evidence.take(~evidence.swapped)
    parts = contributions([model], context, evidence, trials)
    assert parts.fields == pytest.approx(model.weights(context, evidence), abs=1e-4)
    assert parts.start == pytest.approx(model.prior)
    assert not parts.context.any()


def test_agreement_counts_for_a_pair_and_difference_against_it(people):
    fields, level = contributions(*people).fields, people[2].level
    assert (fields[level == EXACT] > 0).mean() > 0.9
    assert np.median(fields[level == DIFFERENT]) < 0


def test_sampled_shares_are_close_to_exact_ones(people):
    assert np.abs(contributions(*people, 120).fields - contributions(*people, 4096).fields).mean() < 0.5


def test_a_pairs_shares_do_not_depend_on_the_other_pairs(people):
    passes, context, evidence = people
    alone = contributions(passes, context, evidence.take(slice(3, 4)))
    assert alone.fields[0] == pytest.approx(contributions(*people).fields[3])
    assert contributions(passes, context, evidence.take(slice(0))).fields.shape == (
        0,
        evidence.level.shape[1],
    )
