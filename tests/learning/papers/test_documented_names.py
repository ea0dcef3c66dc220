from pkgutil import resolve_name

import pytest


@pytest.mark.parametrize(
    "name",
    [
        "classifier:ClassifierLearner",
        "committee:Committee",
        "metrics:measure",
        "queries:UncertaintySampling",
        "rule:WeightedRule",
        "stop_rule:ValidationStop",
        "two_thresholds.learners:DeterministicLearner",
        "two_thresholds.learners:FuzzyLearner",
        "two_thresholds.learners:ProbabilisticLearner",
        "two_thresholds.rules:shipped_rules",
        "two_thresholds.sampling:AroundThresholds",
    ],
)
def test_a_name_that_the_manual_shows_is_defined_in_the_module_that_it_shows(name):
    module = f"samewise.learning.papers.{name.partition(':')[0]}"
    assert resolve_name(f"samewise.learning.papers.{name}").__module__ == module


@pytest.mark.parametrize("name", ["field_importance", "own_importance"])
def test_the_importance_of_fields_is_defined_where_the_manual_shows_it(name):
    assert resolve_name(f"samewise.learning.importance:{name}").__module__ == "samewise.learning.importance"
