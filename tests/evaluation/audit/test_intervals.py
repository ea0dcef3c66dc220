"""The bounds hold on made-up populations, even where the scores mislead."""

import numpy as np
import pytest

from samewise.evaluation.audit.certificate import Provenance, certify
from samewise.evaluation.audit.intervals import Sample, Strata, precision_ends, recall_ends
from samewise.evaluation.audit.plan import Level, Plan, Totals, certified


def plan_of(size, prior, levels, precision=None, budget=300, expected=1.0, seed=0):
    strata = Strata.of([size, prior, levels])
    plan = Plan(strata, (Level("", None, expected),) * max(levels), seed, 10**6)
    return plan.aiming_at(precision, 0, budget) if precision else plan


def audited(plan, matches, budget, unsure=0.0):
    random, left, yes = np.random.default_rng(plan.seed), plan.strata.size.copy(), np.array(matches, float)
    stratum, weights, same = [], [], []

    def sample():
        rows = np.reshape(weights, (-1, len(left)))
        return Sample(plan.strata, np.array(stratum, int), rows, np.full(len(same), budget), np.array(same))

    while len(same) < budget:
        strata, used = plan.next_questions(sample(), len(same), budget)
        for at in strata:
            is_same = random.random() < yes[at] / left[at]
            left[at], yes[at] = left[at] - 1, yes[at] - is_same
            stratum.append(at)
            weights.append(used)
            same.append(np.nan if random.random() < unsure else float(is_same))
    return sample()


def ends_of(sample):
    merged = sample.strata.levels > 0
    return precision_ends(sample, merged), recall_ends(sample, merged, np.ones(len(merged)))


@pytest.mark.slow
def test_the_bounds_hold_at_every_look_though_the_errors_are_where_the_scores_expect_none():
    failures = np.zeros(2)
    for seed in range(120):
        plan = plan_of([200, 2000, 300, 4000], [0.5, 0.999, 0.4, 0.0001], [1, 1, 0, 0], seed=seed)
        paths = ends_of(audited(plan, [200, 1600, 0, 600], 60))
        for at, (ends, truth) in enumerate(zip(paths, (1800 / 2200, 1800 / 2400), strict=True)):
            failures[at] += ((ends[:, 0] > truth) | (ends[:, 1] < truth)).any()
    assert (failures <= 0.05 * 120 + 3).all()


def test_300_answers_bound_a_good_result_closely():
    plan = plan_of([1000, 9000, 1000, 19000], [0.7, 0.99, 0.3, 0.01], [1, 1, 0, 0])
    precision, recall = (ends[-1] for ends in ends_of(audited(plan, [700, 8900, 400, 200], 300)))
    assert precision[0] < 0.96 < precision[1] < precision[0] + 0.07
    assert recall[0] < 9600 / 10200 < recall[1] < recall[0] + 0.12


def test_answering_every_pair_gives_the_exact_figures():
    precision, recall = ends_of(audited(plan_of([20, 30], [0.9, 0.1], [1, 0]), [15, 10], 50))
    assert precision[-1] == pytest.approx([0.75, 0.75])
    assert recall[-1] == pytest.approx([0.6, 0.6])


def test_unsure_counts_against_both_ends_of_both_bounds():
    plan = plan_of([5000, 5000], [0.9, 0.1], [1, 0])
    sure, unsure = (ends_of(audited(plan, [4000, 1000], 300, share)) for share in (0, 0.2))
    for narrow, wide in zip(sure, unsure, strict=True):
        assert wide[-1, 0] < narrow[-1, 0] - 0.05
        assert wide[-1, 1] > narrow[-1, 1]
    assert [ends[-1].tolist() for ends in ends_of(audited(plan, [4000, 1000], 50, 1))] == [[0, 1], [0, 1]]


@pytest.mark.parametrize(("budget", "more"), [(100, 199), (298, 1), (299, 0)])
def test_99_percent_takes_299_answers_with_no_error_however_many_thresholds_are_on_offer(budget, more):
    size = [10**6, 10**6, 10**8, 10**8]
    plan = plan_of(size, [0.9, 0.95, 0.999, 0.1], [1, 2, 3, 0], 0.99, budget)
    outlook = plan.outlooks(audited(plan, size, budget))[0]
    assert outlook == (more == 0, more)


def test_an_unsure_answer_is_an_error_to_a_goal():
    plan = plan_of([10**6], [0.99], [1], 0.99)
    assert certified(plan.outlooks(audited(plan, [10**6], 300, unsure=0.02))) is None


@pytest.mark.slow
def test_choosing_among_thresholds_that_all_just_fall_short_seldom_certifies_one():
    passed = 0
    for seed in range(150):
        plan = plan_of([10**4] * 6, [0.9] * 6, range(1, 7), 0.9, 60, seed=seed)
        passed += certified(plan.outlooks(audited(plan, [8990] * 6, 60))) is not None
    assert passed <= 0.05 * 150 + 3


def test_the_loosest_threshold_that_is_good_enough_is_found_though_the_scores_favour_another():
    plan = plan_of([3000, 3000, 4000], [0.99] * 3, [1, 2, 3], 0.9)
    assert certified(plan.outlooks(audited(plan, [1000, 2950, 4000], 300))) == 1


def test_each_further_figure_tried_on_a_snapshot_runs_half_the_risk():
    assert plan_of([100], [0.9], [1], 0.99).aiming_at(0.98, 10, 300).target.risk == 0.025


def certificate_of(matches, seed=0):
    """Of 1,000 right merges, and near pairs in steps: two make the first frame, and each other doubles it."""
    size = [1000, 1000, 1000, 2000, 4000, 8000]
    steps = [[1, 0, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 2, 3]]
    strata = Strata.of([size, [0.99, *[0.01] * 5], *steps, [0, *[1] * 5], [0, *[2] * 5]])
    plan = Plan(strata, (Level("", None, 1.0),), seed, 10**6, Totals(10**9, 50_000))
    return certify(plan, audited(plan, [1000, *matches], 300), "", Provenance())


def test_the_frame_stays_narrow_while_its_tail_is_clean():
    found = certificate_of([100, 0, 0, 0, 0])
    assert (found.near_pairs, found.recall_basis) == (2000, "thin tail")
    assert 0.75 < found.recall.low < 1000 / 1100 < found.recall.high
    assert found.duplicates.low <= 200 <= found.duplicates.high


def test_the_frame_widens_while_its_tail_holds_misses():
    found = certificate_of([900, 800, 800, 100, 0])
    assert found.near_pairs >= 8000
    assert 0.1 < found.recall.low < 1000 / 3600 < found.recall.high


def test_recall_has_no_low_end_if_the_misses_never_thin_out():
    found = certificate_of([1000, 1000, 2000, 4000, 8000])
    assert (found.recall.low, found.duplicates.high) == (0, 50_000)
    assert "no low end" in str(found)
