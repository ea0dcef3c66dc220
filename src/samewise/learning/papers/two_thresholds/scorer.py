"""What the swarm needs of a scorer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.compare.evidence import nickname_keys
from samewise.compare.tokens import LONGEST
from samewise.compiled import Flags, Floats
from samewise.fields.patient_forms import strict_form
from samewise.learning.papers.string_features import levenshtein
from samewise.learning.protocol import Pairs

MISSING = -1.0  # below every similarity, so that no test of "at least" passes


def similarities(pairs: Pairs) -> Floats:
    """By pair and field, from 0 to 1, or MISSING if either record lacks the value."""
    corpus, evidence = pairs.context.corpus, pairs.evidence
    out = np.empty((evidence.size, len(corpus.kinds)), np.float32)
    for field, kind in enumerate(corpus.kinds):
        left, right = (strict_form(pl.Series(side, dtype=pl.String), kind) for side in pairs.values(field))
        out[:, field] = levenshtein(
            *(side.fill_null("").str.head(LONGEST).to_list() for side in (left, right))
        )
        if corpus.layout.nicknamed[field]:  # by pair, since "chris" has no one standard name
            hashes = corpus.records.hashes[:, field]
            out[np.isin(hashes[evidence.left] + hashes[evidence.right], nickname_keys()), field] = 1
        out[(left.is_null() | right.is_null()).to_numpy(), field] = MISSING
    return out


WORK_ROWS = 3


class Answered(NamedTuple):
    """Pairs as a scorer's kernels read them."""

    columns: Floats  # a row for each thing that the scorer reads, so that a kernel runs along the pairs
    labels: Flags


class Kernels(NamedTuple):
    """Each takes `shape` first."""

    shape: object
    settle: Callable[..., None]  # (position, answered, weights)
    score: Callable[..., None]  # (weights, columns, first pair, work, out)
    fly: Callable[..., None]  # (swarm, answered, luck): `swarm.fly`, compiled around the other two


class Scorer:
    """A position is what the swarm moves. It is settled into weights, which give scores from 0 to 1."""

    lowest: Floats  # position
    highest: Floats
    baseline: Floats  # as set by hand, with no tuning
    weight_count: int
    kernels: Kernels

    def columns(self, features: Floats) -> Floats:
        return np.ascontiguousarray(features.T)

    def weights_at(self, position: Floats, answered: Answered) -> Floats:
        weights = np.empty(self.weight_count, np.float32)
        self.kernels.settle(self.kernels.shape, position, answered, weights)
        return weights

    def scores(self, weights: Floats, columns: Floats) -> Floats:
        out = np.empty(columns.shape[1], np.float32)
        work = np.empty((WORK_ROWS, len(out)), np.float32)
        self.kernels.score(self.kernels.shape, weights, columns, 0, work, out)
        return out
