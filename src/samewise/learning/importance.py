"""How much each field counts in the scores of a fitted learner."""

import numpy as np

from samewise.compiled import Doubles, Floats, Ints
from samewise.learning.protocol import FittedLearner
from samewise.model.protocol import probability

# For the importance of fields: how many matches, and as many non-matches, are shuffled, and how often.
# More give steadier shares, and take longer.
ROWS_OF_EACH, SHUFFLES = 1000, 3


def field_importance(
    fitted_learner: FittedLearner, features: Floats, feature_fields: Ints, n_fields: int
) -> Doubles:
    """Return each field's share of how far the scores move when its features are shuffled among the pairs.

    It needs no labels. Features of no field stay in place, and the shares are equal if nothing moves.
    """
    moved = np.zeros(n_fields)
    if not len(features):
        return as_shares(moved)
    random = np.random.default_rng(0)
    sample = np.tile(_both_sides(fitted_learner, features, random), (SHUFFLES, 1))
    before, donors = probability(fitted_learner.odds(sample)), random.permutation(sample)
    for field in range(n_fields):
        shuffled = np.where(feature_fields == field, donors, sample)
        moved[field] = np.abs(probability(fitted_learner.odds(shuffled)) - before).mean()
    return as_shares(moved)


def own_importance(fitted_learner: FittedLearner, feature_fields: Ints, n_fields: int) -> Doubles | None:
    """Return shares by the learner's own measure, such as coefficients or impurity, if it has one."""
    weights = fitted_learner.feature_weights() if hasattr(fitted_learner, "feature_weights") else None
    if weights is None:
        return None
    described = feature_fields >= 0
    return as_shares(np.bincount(feature_fields[described], weights[described], n_fields).astype(np.float64))


def _both_sides(fitted_learner: FittedLearner, features: Floats, random: np.random.Generator) -> Floats:
    """Sample as many matches as non-matches, since shuffling among non-matches alone changes nothing."""
    match = fitted_learner.odds(features) > 0
    sides = [np.flatnonzero(side) for side in (match, ~match) if side.any()]
    return np.concatenate([random.choice(features[side], ROWS_OF_EACH) for side in sides])


def as_shares(amounts: Doubles) -> Doubles:
    amounts = amounts if amounts.sum() > 0 else np.ones(len(amounts))
    return np.asarray(amounts / amounts.sum())
