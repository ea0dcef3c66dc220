"""Diagnose a fitted model for the report: which fields matter, and how much the answers have taught it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samewise.blocking.pairs import pack, union, unpack
from samewise.clustering.constraints import Answer
from samewise.compare.evidence import FULL
from samewise.compare.levels import DIFFERENT, PART
from samewise.compare.records import WORDS
from samewise.compiled import Doubles, Longs
from samewise.explain.contributions import contributions
from samewise.explain.explanation import SOME
from samewise.learning.protocol import Pairs
from samewise.model.protocol import score
from samewise.pipeline.job import Examples
from samewise.pipeline.matcher import LearnerPass, Matcher, one_blas_thread
from samewise.pipeline.results.run import Run

OF_EACH = 120  # pairs sampled from each of matches, near misses and candidates; more are steadier
WIDE = 32  # fields, beyond which a pair needs ever more trials, so fewer pairs are drawn
TRIALS = 64  # few for one pair, but their errors average out over many
CELLS = 200_000  # values that are copied at once, which bounds the memory for a wide table
FEWEST = 3  # a mean of fewer pairs is not shown
FEWEST_ANSWERS = 10  # fewer make no curve
FOLDS, STEPS = 5, 5  # each fold is fitted once a step
MANY_ANSWERS = 500  # from here one fold holds enough to judge by, and fitting is slow


@dataclass(frozen=True)
class FieldWeight:
    name: str
    share: float  # of all the points that fields gave or took
    agreeing: float | None  # mean log-odds where the values are the same, or nearly
    differing: float | None


@one_blas_thread
def field_weights(run: Run, matcher: Matcher) -> list[FieldWeight]:
    """Return each field's part in the scores of a sample of pairs, the largest first."""
    evidence, names = matcher.context.corpus.compare(*unpack(_sample(run))), list(run.schema.kinds)
    if not evidence.size:
        return []
    step = max(CELLS // (len(names) * max(TRIALS, 2 * len(names))), 1)
    batches = (evidence.take(slice(at, at + step)) for at in range(0, evidence.size, step))
    weights = np.concatenate(
        [contributions(matcher.passes, matcher.context, each, TRIALS).fields for each in batches]
    )
    is_text = matcher.context.corpus.layout.style == WORDS
    differing = (evidence.level == DIFFERENT) & ~(is_text & (evidence.similarity[..., 1] >= SOME * FULL))
    moved = np.abs(weights).sum(axis=0)
    shares, agreeing = moved / (moved.sum() or 1), evidence.level >= PART
    found = [
        FieldWeight(
            name, float(shares[at]), _mean(weights[agreeing[:, at], at]), _mean(weights[differing[:, at], at])
        )
        for at, name in enumerate(names)
    ]
    return sorted(found, key=lambda field: -field.share)


def _sample(run: Run) -> Longs:
    """Draw packed pairs of records. Matches are rare among the candidates, so they are drawn separately."""
    resolution, random = run.resolution, np.random.default_rng(0)
    rows = resolution.pairs.select("left", "right").to_numpy()
    records = resolution.record[rows]
    together, differ = np.equal(*resolution.entity[rows].T), np.not_equal(*records.T)
    groups = (records[together & differ], records[~together & differ], resolution.candidates)
    most = max(OF_EACH * WIDE // max(len(run.schema.fields), WIDE), FEWEST)
    drawn = [each[random.choice(len(each), min(len(each), most), replace=False)] for each in groups]
    return union(pack(*np.concatenate(drawn).T))


def _mean(weights: Doubles) -> float | None:
    return float(weights.mean()) if len(weights) >= FEWEST else None


@dataclass(frozen=True)
class Curve:
    answers: list[int]  # how many were learnt from at each step, starting with none
    right: list[float]  # by step: the share of the held-out answers that the best guess agrees with
    tested: int  # the same answers at every step


@one_blas_thread
def learning_curve(run: Run, matcher: Matcher, answers: Sequence[Answer]) -> Curve | None:
    """Measure, by cross-validation, how well ever more of the answers predict the others."""
    taught, sure = matcher.passes[-1], [each for each in answers if each.same is not None]
    if not isinstance(taught, LearnerPass) or len(sure) < FEWEST_ANSWERS:
        return None
    records = run.resolution.record[np.array([each[:2] for each in sure])]
    evidence = matcher.context.corpus.compare(*unpack(pack(*records.T)))
    pairs = Pairs(matcher.context, evidence, score(taught.passes, matcher.context, evidence), taught.passes)
    features, labels = taught.learner.features(pairs), np.array([each.same for each in sure])
    lent = (run.taught and run.taught.examples) or Examples(features[:0], labels[:0], features[:0])
    unlabelled = (run.resolution.examples or lent).unlabelled
    fold = np.random.default_rng(0).permutation(len(sure)) % FOLDS
    most = len(sure) - int(np.bincount(fold).max())
    counts = [most * step // STEPS for step in range(STEPS + 1)]

    def predicted(held: int, count: int) -> int:
        known, tested = np.flatnonzero(fold != held)[:count], fold == held
        examples = np.vstack((lent.features, features[known])), np.append(lent.labels, labels[known])
        fitted_learner = taught.learner.fit(*examples, unlabelled) if len(examples[1]) else None
        odds = fitted_learner.odds(features[tested]) if fitted_learner else pairs.odds[tested]
        return int(((odds > 0) == labels[tested]).sum())

    folds = range(FOLDS if len(sure) < MANY_ANSWERS else 1)
    tested = int((fold < len(folds)).sum())
    return Curve(counts, [sum(predicted(held, count) for held in folds) / tested for count in counts], tested)
