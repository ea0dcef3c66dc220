"""Lookups and clusters reuse the stages, so nothing may depend on how the work is cut up."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from samewise.compare.records import encode, fingerprints
from samewise.evaluation.synthetic.people import make_people
from samewise.model.protocol import score
from samewise.pipeline.job import Table
from samewise.pipeline.lookup import Finder
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.run import resolve
from samewise.pipeline.stages import score_without_answers
from tests.jobs import people_job
from training.synthetic import FAMILIES

JOBS = {
    "people": lambda: people_job(1500)[0],
    "linked people": lambda: people_job(1500, link=True, duplicate_rate=0.4)[0],
    "products": lambda: next(w for w in map(FAMILIES["products"], range(99)) if w.link).job(),
}


@pytest.fixture(params=JOBS, scope="module")
def job(request):
    return JOBS[request.param]()


def test_rows_encoded_in_partitions_equal_the_whole(job):
    layout = score_without_answers(job, print)[0].context.corpus.layout
    values = job.tables[0].values
    whole, *parts = (
        encode(part, layout, np.zeros(part.height, np.int32))
        for part in (values, values[:7], values[7:30], values[30:])
    )
    np.testing.assert_array_equal(np.concatenate([fingerprints(part) for part in parts]), fingerprints(whole))


@pytest.mark.parametrize("model", ["default", "fellegi-sunter"])
def test_pairs_compared_and_scored_in_partitions_equal_the_whole(job, model):
    scoring = score_without_answers(replace(job, model=model), print)[0]
    context, evidence = scoring.context, scoring.evidence
    order = np.random.default_rng(0).permutation(evidence.size)
    assert evidence.size > 20
    for part in np.split(order, [1, 10, evidence.size // 2]):
        odds = score(
            scoring.passes, context, context.corpus.compare(evidence.left[part], evidence.right[part])
        )
        np.testing.assert_array_equal(odds, scoring.odds[part])


def test_row_order_changes_nothing(job):
    orders = [np.random.default_rng(1).permutation(len(table.ids)) for table in job.tables]
    tables = (Table(t.name, t.ids.gather(at), t.values[at]) for t, at in zip(job.tables, orders, strict=True))
    order = np.concatenate([at + side * len(orders[0]) for side, at in enumerate(orders)])
    before, after = resolve(job), resolve(replace(job, tables=tuple(tables)))
    np.testing.assert_array_equal(after.entity, before.entity[order])
    np.testing.assert_array_equal(after.confidence, before.confidence[order])
    renumbered = {(order[a], order[b], *rest) for a, b, *rest in after.pairs.rows()}
    assert renumbered == set(before.pairs.rows())


@pytest.mark.slow
def test_thread_count_changes_nothing(tmp_path):
    make_people(20_000).records.write_csv(tmp_path / "people.csv")
    for threads in "15":
        command = [sys.executable, "-m", "samewise", "dedupe", "people.csv", "--id", "id", "-o", threads]
        limits = dict.fromkeys(["NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"], threads)
        subprocess.run(command, cwd=tmp_path, env=os.environ | limits, check=True, capture_output=True)
    for name in ("entities.csv", "pairs.csv"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "5" / name).read_bytes()


@pytest.mark.parametrize("model", ["default", "fellegi-sunter"])
def test_one_new_record_is_scored_from_the_saved_state(tmp_path, model):
    job, truth = people_job(2000, noise=0.5)
    table, sizes = job.tables[0], np.bincount(truth)
    held_out = [
        *np.unique(truth, return_index=True)[1][sizes == 2][:10],
        *np.flatnonzero(sizes[truth] == 1)[:10],
    ]
    kept = np.setdiff1d(np.arange(len(truth)), held_out)
    known = resolve(
        replace(job, model=model, tables=(Table("people", table.ids.gather(kept), table.values[kept]),))
    )
    np.savez(tmp_path / "state.npz", **known.matcher.to_arrays())
    matcher = Matcher.from_arrays(np.load(tmp_path / "state.npz", allow_pickle=False))

    entity_of = dict(zip(known.record, truth[kept], strict=True))
    finder = Finder(matcher)
    scored = [
        finder.score(table.values[int(row)], np.zeros(1, np.int32), np.empty(0, np.int64)) for row in held_out
    ]
    best = [near[each.evidence.left[each.odds == each.odds.max(initial=0)]][:1] for each, near in scored]
    found = [[entity_of[record] for record in records] for records in best]
    assert found[:10] == [[truth[row]] for row in held_out[:10]]
    if model == "default":  # the other takes a person's family for them
        assert found[10:] == [[]] * 10
