"""Permutation importance: how much each field matters to a fitted learner, or to the whole model."""

from collections.abc import Sequence

import numpy as np

from samewise.compare.evidence import Evidence
from samewise.compiled import Doubles, Floats, Ints
from samewise.learning.protocol import FittedLearner
from samewise.model.protocol import Pass, ScoringContext, probability, score

ROWS_OF_EACH = 1000  # matches and non-matches: more give steadier shares, and take longer
SHUFFLES = 3
SEED = 0


def field_importance(
    fitted_learner: FittedLearner, features: Floats, feature_fields: Ints, n_fields: int
) -> Doubles:
    """Return each field's share of how far the scores move when its features are shuffled among the pairs.

    It needs no labels. Features of no field stay in place, and the shares are equal if nothing moves.
    """
    moved = np.zeros(n_fields)
    if not len(features):
        return _shares(moved)
    random = np.random.default_rng(SEED)
    sample = np.tile(_both_sides(fitted_learner, features, random), (SHUFFLES, 1))
    before, donors = probability(fitted_learner.odds(sample)), random.permutation(sample)
    for field in range(n_fields):
        shuffled = np.where(feature_fields == field, donors, sample)
        moved[field] = np.abs(probability(fitted_learner.odds(shuffled)) - before).mean()
    return _shares(moved)


def evidence_importance(passes: Sequence[Pass], context: ScoringContext, evidence: Evidence) -> Doubles:
    """Return each field's share of how far the model's scores move when its evidence is shuffled."""
    random, fields = np.random.default_rng(SEED), evidence.level.shape[1]
    sample = evidence.take(random.permutation(evidence.size)[: SHUFFLES * ROWS_OF_EACH])
    before, donors = probability(score(passes, context, sample)), sample.take(random.permutation(sample.size))
    moved = np.zeros(fields)
    for field in range(fields):
        own = np.arange(fields) == field
        shuffled = sample._replace(
            level=np.where(own, donors.level, sample.level),
            similarity=np.where(own[:, None], donors.similarity, sample.similarity),
        )
        if field == context.corpus.layout.title:
            shuffled = shuffled._replace(wording=donors.wording, words=donors.words)
        moved[field] = np.abs(probability(score(passes, context, shuffled)) - before).sum()
    return _shares(moved)


def own_importance(fitted_learner: FittedLearner, feature_fields: Ints, n_fields: int) -> Doubles | None:
    """Return shares by the learner's own measure, such as coefficients or impurity, if it has one."""
    weights = fitted_learner.feature_weights() if hasattr(fitted_learner, "feature_weights") else None
    if weights is None:
        return None
    described = feature_fields >= 0
    return _shares(np.bincount(feature_fields[described], weights[described], n_fields).astype(np.float64))


def _both_sides(fitted_learner: FittedLearner, features: Floats, random: np.random.Generator) -> Floats:
    """Sample as many matches as non-matches, since shuffling among non-matches alone changes nothing."""
    match = fitted_learner.odds(features) > 0
    sides = [np.flatnonzero(side) for side in (match, ~match) if side.any()]
    return np.concatenate([random.choice(features[side], ROWS_OF_EACH) for side in sides])


def _shares(amounts: Doubles) -> Doubles:
    amounts = amounts if amounts.sum() > 0 else np.ones(len(amounts))
    return np.asarray(amounts / amounts.sum())
