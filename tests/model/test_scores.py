from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest

from samewise.compare.levels import EXACT
from samewise.model.default import NETWORKS_FILE, TITLED, shipped_networks, stamp
from samewise.model.features import FEATURE_NAMES
from samewise.model.fellegi_sunter import first_weighting
from samewise.model.protocol import probability
from samewise.pipeline.run import resolve
from samewise.pipeline.stages import score_without_answers
from tests.jobs import f1, people_job
from training.synthetic import FAMILIES

UNSEEN_SEEDS = range(5000, 5004)


def test_agreement_on_a_rare_value_counts_for_more():
    job, _ = people_job(3000)
    scoring = score_without_answers(job, print)[0]
    corpus, evidence, family = scoring.context.corpus, scoring.evidence, scoring.context.corpus.layout.family
    agree = evidence.level[:, family] == EXACT
    weights = first_weighting(scoring.context).weights(scoring.context, evidence)[agree, family]
    frequencies = corpus.frequencies[evidence.left[agree], family]
    assert weights[frequencies.argmin()] > weights[frequencies.argmax()] + 1.5


def test_fellegi_sunter_resolves_people_when_its_fields_are_independent():
    job, truth = people_job(3000)
    own = ["first_name", "date_of_birth", "ssn", "gender"]
    tables = tuple(replace(table, values=table.values.select(own)) for table in job.tables)
    job = replace(job, tables=tables, kinds={name: job.kinds[name] for name in own}, model="fellegi-sunter")
    assert f1(resolve(job).entity, truth) > 0.9


@pytest.fixture(scope="module")
def unseen_pairs():
    scores, labels = [], []
    for data_set in (family(seed) for family in FAMILIES.values() for seed in UNSEEN_SEEDS):
        scoring, copies, _ = score_without_answers(data_set.job(), lambda _: None)
        entity = np.concatenate(list(data_set.entities.values()))[copies.first]
        judged = slice(2000)
        scores.append(probability(scoring.odds[judged]))
        labels.append((entity[scoring.evidence.left] == entity[scoring.evidence.right])[judged])
    return np.concatenate(scores), np.concatenate(labels)


TOO_LOW = pytest.mark.xfail(strict=True, reason="pairs within very large entities score too low")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("low", "high"), [(0, 0.1), pytest.param(0.1, 0.5, marks=TOO_LOW), (0.5, 0.9), (0.9, 1)]
)
def test_scores_are_calibrated_on_tables_that_training_never_saw(unseen_pairs, low, high):
    scores, labels = unseen_pairs
    band = (low < scores) & (scores <= high)
    assert labels[band].mean() == pytest.approx(scores[band].mean(), abs=0.12)


def test_the_weights_were_trained_on_these_features():
    with files("samewise.model").joinpath(NETWORKS_FILE).open("rb") as file, np.load(file) as saved:
        assert saved["stamp"] == stamp()
    assert len(set(FEATURE_NAMES)) == len(FEATURE_NAMES) == len(shipped_networks(TITLED)[0].first) - 1
