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
    """Check a learner's name, and return it as the settings keep it: a rules file by its absolute path."""
    if name.startswith(OWN_RULES) and name != OWN_RULES:
        return OWN_RULES + str(Path(name.removeprefix(OWN_RULES)).expanduser().absolute())
    if name not in LEARNERS:
        raise _unknown("learner", name, [*LEARNERS, f"{OWN_RULES}RULES_FILE"])
    return name


def learner_named(learner: object) -> "Learner":
    """Return a Learner, given its name, a Learner or a scikit-learn classifier."""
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


def checked_strategy(strategy: object) -> object:
    """Return a strategy's name, or a Strategy, as it is. Refuse anything else, without loading any."""
    if isinstance(strategy, str) and strategy not in STRATEGIES:
        raise _unknown("strategy", strategy, list(STRATEGIES))
    if not (isinstance(strategy, str) or _can(strategy, "choose")):
        raise SamewiseError(
            f"strategy must be a name or a Strategy, not {_describe(strategy)}; "
            f"the names are {', '.join(STRATEGIES)}."
        )
    return strategy


def strategy_named(strategy: object) -> "Strategy":
    """Return the strategy of this name, or the Strategy that is given."""
    checked_strategy(strategy)
    return STRATEGIES[strategy]() if isinstance(strategy, str) else cast("Strategy", strategy)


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
