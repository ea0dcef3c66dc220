import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

from samewise.errors import SamewiseError
from samewise.learning.importance import field_importance, own_importance
from samewise.learning.named import LEARNERS, learner_named, strategy_named
from samewise.learning.papers.classifier import balanced
from samewise.learning.papers.committee import Committee
from samewise.learning.papers.metrics import measure

NAMES = [name for name in LEARNERS if name != "default"]
CLASSIFIERS = [
    KNeighborsClassifier(),
    make_pipeline(StandardScaler(), ExtraTreeClassifier()),
    RidgeClassifier(),  # margins only
    OutputCodeClassifier(LogisticRegression(), code_size=4),  # verdicts only
]
every_learner = pytest.mark.parametrize("choice", [*NAMES, *CLASSIFIERS], ids=lambda each: str(each)[:30])


@every_learner
@pytest.mark.slow
def test_a_learner_finds_the_matches_and_learns_the_same_twice(choice, people):
    pairs, truth = people
    learner = learner_named(choice)
    features = learner.features(pairs)
    taught = np.concatenate((np.flatnonzero(truth), np.flatnonzero(~truth)[::15]))
    first, second = (learner.fit(features[taught], truth[taught], features).odds(features) for _ in range(2))
    assert np.array_equal(first, second)
    assert measure(first, truth).recall > 0.8
    assert measure(first, truth).accuracy > 0.9
    assert len(learner.feature_fields(pairs)) == features.shape[1]


@every_learner
@pytest.mark.parametrize("labels", [[], [True] * 9, [False] * 9, [True, False]])
def test_too_few_answers_or_answers_all_alike_teach_nothing(choice, labels):
    features = np.ones((len(labels), 3), np.float32)
    assert learner_named(choice).fit(features, np.array(labels, bool), features) is None


@every_learner
def test_opposite_answers_about_identical_pairs_leave_finite_scores(choice):
    features = np.ones((4, 4), np.float32)
    fitted_learner = learner_named(choice).fit(features, np.array([True, False] * 2), features)
    assert fitted_learner is None or np.isfinite(fitted_learner.odds(features)).all()
    assert fitted_learner is None or fitted_learner.odds(features[:0]).shape == (0,)


def test_a_classifier_that_cannot_learn_from_plenty_of_answers_says_why():
    features = np.ones((100, 2), np.float32)
    with pytest.raises(SamewiseError, match="LogisticRegression could not learn"):
        learner_named(LogisticRegression(C=-1)).fit(features, np.arange(100) < 50, features)


def test_the_committee_labels_one_pair_itself_for_each_answer_after_the_seed_pool(people):
    pairs, truth = people
    features = Committee().features(pairs)
    taught = np.concatenate((np.flatnonzero(truth)[:5], np.flatnonzero(~truth)[:5]))
    assert Committee().fit(features[taught], truth[taught], features).self_labelled == 4
    assert Committee(self_label=False).fit(features[taught], truth[taught], features).self_labelled == 0


@pytest.mark.parametrize(("sampling", "counts"), [(None, [7, 3]), ("up", [7, 7]), ("down", [3, 3])])
def test_sampling_evens_out_the_answers_and_keeps_every_rare_one(sampling, counts):
    labels = np.arange(10) < 3
    rows = balanced(labels, sampling)
    assert np.bincount(labels[rows]).tolist() == counts
    assert {0, 1, 2} <= set(rows)


@pytest.mark.parametrize("name", ["committee", "logistic", "weighted-svc", "neural-network", "random-forest"])
def test_the_field_that_decides_is_the_most_important(name):
    features = np.random.default_rng(0).random((150, 4), np.float32)
    fields = np.array([0, 1, 1, -1], np.int32)
    fitted_learner = learner_named(name).fit(features, features[:, 2] > 0.7, features[:0])
    own = own_importance(fitted_learner, fields, 3)
    assert (own is None) == (name == "committee")
    for shares in [field_importance(fitted_learner, features, fields, 3), *([] if own is None else [own])]:
        assert shares.sum() == pytest.approx(1)
        assert shares[1] > 0.7
        assert shares[2] == 0


@pytest.mark.parametrize("named", [learner_named, strategy_named])
@pytest.mark.parametrize("choice", ["nonesuch", 3, LogisticRegression])
def test_a_wrong_choice_lists_the_names(named, choice):
    with pytest.raises(SamewiseError, match="default, "):
        named(choice)


def test_listing_the_names_loads_nothing_heavy():
    code = "import sys, samewise.learning.named; sys.exit(bool({'numba', 'sklearn'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
