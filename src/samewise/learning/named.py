"""The learners and strategies that a user can ask for by name. Nothing heavy loads until one is made."""

from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from samewise.errors import SamewiseError

if TYPE_CHECKING:
    from samewise.learning.protocol import Learner, Strategy


def _lazy(module: str, name: str, *arguments: object) -> Callable[[], Any]:
    return lambda: resolve_name(f"samewise.learning.{module}:{name}")(*arguments)


LEARNERS: dict[str, Callable[[], "Learner"]] = {
    "default": _lazy("default", "DefaultLearner"),
    "committee": _lazy("papers.committee", "Committee"),
    "shallow-forest": _lazy("papers.committee", "forest_alone"),
    "logistic": _lazy("papers.classifier", "logistic"),
    "logistic-upsampled": _lazy("papers.classifier", "logistic", "up"),
    "logistic-downsampled": _lazy("papers.classifier", "logistic", "down"),
    "random-forest": _lazy("papers.classifier", "random_forest"),
    "weighted-svc": _lazy("papers.classifier", "weighted_svc"),
    "neural-network": _lazy("papers.classifier", "neural_network"),
    "neural-network-upsampled": _lazy("papers.classifier", "neural_network", "up"),
    "neural-network-downsampled": _lazy("papers.classifier", "neural_network", "down"),
    "deterministic": _lazy("papers.two_thresholds.learners", "DeterministicLearner"),
    "fuzzy": _lazy("papers.two_thresholds.learners", "FuzzyLearner"),
    "probabilistic": _lazy("papers.two_thresholds.learners", "ProbabilisticLearner"),
}
OWN_RULES = "fuzzy:"  # and then the path of a rules file

STRATEGIES: dict[str, Callable[[], "Strategy"]] = {
    "default": _lazy("questions", "DefaultStrategy"),
    "random": _lazy("papers.queries", "RandomSampling"),
    **{
        measure: _lazy("papers.queries", "by_measure", measure)
        for measure in ("entropy", "entropy-average", "entropy-variance", "probability-variance", "hybrid")
    },
    "around-thresholds": _lazy("papers.two_thresholds.sampling", "AroundThresholds"),
}


def learner_name(name: str) -> str:
    """A name as it is kept in the settings, where the path of a rules file must serve from any folder."""
    if name.startswith(OWN_RULES) and name != OWN_RULES:
        return OWN_RULES + str(Path(name.removeprefix(OWN_RULES)).expanduser().absolute())
    if name not in LEARNERS:
        raise _unknown("learner", name, [*LEARNERS, f"{OWN_RULES}RULES_FILE"])
    return name


def learner_named(learner: object) -> "Learner":
    """From a name, a Learner or a scikit-learn classifier."""
    if isinstance(learner, str):
        if (name := learner_name(learner)) in LEARNERS:
            return LEARNERS[name]()
        own_rules = _lazy("papers.two_thresholds.learners", "fuzzy_from", name.removeprefix(OWN_RULES))
        return cast("Learner", own_rules())
    if _can(learner, "features", "feature_fields", "fit"):
        return cast("Learner", learner)
    if _can(learner, "fit", "predict", "get_params"):
        return cast("Learner", _lazy("papers.classifier", "ClassifierLearner", learner)())
    raise SamewiseError(
        f"learner must be a name, a Learner or a scikit-learn classifier, not {_describe(learner)}; "
        f"the names are {', '.join(LEARNERS)}."
    )


def strategy_named(strategy: object) -> "Strategy":
    """From a name or a Strategy."""
    if isinstance(strategy, str):
        if strategy not in STRATEGIES:
            raise _unknown("strategy", strategy, list(STRATEGIES))
        return STRATEGIES[strategy]()
    if _can(strategy, "choose"):
        return cast("Strategy", strategy)
    raise SamewiseError(
        f"strategy must be a name or a Strategy, not {_describe(strategy)}; "
        f"the names are {', '.join(STRATEGIES)}."
    )


def _unknown(what: str, name: str, names: list[str]) -> SamewiseError:
    nearest = get_close_matches(name.lower(), names, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return SamewiseError(f"there is no {what} {name!r}; {advice}")


def _can(thing: object, *methods: str) -> bool:
    return not isinstance(thing, type) and all(callable(getattr(thing, each, None)) for each in methods)


def _describe(thing: object) -> str:
    if isinstance(thing, type):
        return f"the class {thing.__name__} (call it: {thing.__name__}())"
    return f"an object of type {type(thing).__name__}"
