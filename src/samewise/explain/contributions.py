"""Work out how far each field moved a pair's log-odds, for any model and any learner."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import comb
from typing import NamedTuple

import numpy as np

from samewise.compare.evidence import Evidence
from samewise.compare.records import NEWLINE, TAB, Records
from samewise.compare.tokens import LONGEST
from samewise.compiled import Bytes, Doubles, Flags, Floats, Ints
from samewise.learning.default import Correction
from samewise.model.graph import POSSIBLE, RIVALS, Graph, Graphs
from samewise.model.protocol import Pass, ScoresPairs, ScoringContext, score
from samewise.pipeline.matcher import LearnerPass
from samewise.pipeline.scoring import HOPELESS

TRIALS = 1024  # copies of a pair that are scored: more give steadier shares, and 2 ** fields are exact
USUAL_SAMPLE = 1000  # records whose neighbours show how close an unrelated record usually comes


class Contributions(NamedTuple):
    """The parts of each pair's log-odds, which add up to `total`."""

    start: Doubles  # two records of which nothing is known
    fields: Doubles  # by pair and field
    context: Doubles  # other records: the partners that the two share, and their rivals
    drift: Doubles  # what the fitted learner makes of a pair that is hopeless without it
    total: Doubles  # as `score` gives it


def contributions(
    passes: Sequence[Pass], context: ScoringContext, evidence: Evidence, trials: int = TRIALS
) -> Contributions:
    """Split each pair's log-odds among its fields by Shapley values.

    The work and the memory grow with pairs times trials, of which there are at least two for each field.
    """
    filled, credit = _plan(len(context.corpus.kinds), trials)
    copies = _copies(context.corpus.records, np.stack(evidence[:2], axis=1).ravel(), filled)
    corpus = context.corpus.of(copies)
    left = np.arange(0, copies.size, 2, dtype=np.int32)
    alone = [_within_reach(_alone(each, copies.size)) for each in passes]
    odds = score(alone, replace(context, corpus=corpus), corpus.compare(left, left + 1))
    tried = odds.reshape(len(filled), evidence.size).astype(np.float64)
    stages = (list(map(_within_reach, passes)), passes)
    in_context, total = (score(each, context, evidence).astype(np.float64) for each in stages)
    return Contributions(tried[0], (credit @ tried).T, in_context - tried[-1], total - in_context, total)


class _Hopeful(NamedTuple):
    """A pass that leaves hopeless pairs as they are."""

    fitted: Pass

    def score(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        odds, hopeful = before.copy(), np.flatnonzero(before > HOPELESS)
        odds[hopeful] = self.fitted.score(context, evidence.take(hopeful), before[hopeful])
        return odds


def _within_reach(fitted: Pass) -> ScoresPairs:
    """Keep a learner's correction from hopeless pairs, where it drifts and no field is to blame."""
    return (
        _Hopeful(fitted)
        if isinstance(fitted, LearnerPass) and isinstance(fitted.fitted_learner, Correction)
        else fitted
    )


@cache
def _plan(fields: int, trials: int) -> tuple[Flags, Doubles]:
    """Return the fields filled in each trial, and the weight of each trial's score for each field."""
    if 2**fields <= trials:
        filled = (np.arange(2**fields)[:, None] >> np.arange(fields) & 1).astype(np.bool_)
        weights = np.array([1 / (fields * comb(fields - 1, others)) for others in range(fields)])
        return filled, (np.where(filled, 1, -1) * weights[filled.sum(axis=1, keepdims=True) - filled]).T
    random = np.random.default_rng(0)
    drawn = np.array([random.permutation(fields) for _ in range(max(trials // (2 * fields), 1))])
    turns = np.concatenate((drawn, fields - 1 - drawn))  # each order and its reverse, whose errors cancel
    steps = turns[:, None, :] < np.arange(fields + 1)[:, None]
    filled, trial = np.unique(steps.reshape(-1, fields), axis=0, return_inverse=True)
    credit = np.zeros((fields, len(filled)))
    for step, sign in ((1, 1), (0, -1)):
        reached = np.take_along_axis(trial.reshape(len(turns), -1), turns + step, axis=1)
        np.add.at(credit, (np.arange(fields), reached), sign / len(turns))
    return filled, credit


def _copies(records: Records, chosen: Ints, filled: Flags) -> Records:
    """Return the chosen records once for each trial, with only that trial's fields."""
    trials, fields = filled.shape
    text = _openings(records.copied(chosen).text)
    ends = (text == TAB) | (text == NEWLINE)
    text = np.tile(text, (trials, 1))[filled[:, np.cumsum(ends) % fields] | ends]
    return Records(
        text=text,
        start=np.concatenate(([0], np.flatnonzero(text == NEWLINE) + 1))[:-1],
        hashes=(records.hashes[chosen] * filled[:, None]).reshape(-1, fields),
        numbers=np.tile(records.numbers[chosen], (trials, 1)),
        source=np.tile(records.source[chosen], trials),
    )


def _openings(text: Bytes) -> Bytes:
    """Return each value cut to the part that is compared, so that a long one is not copied whole."""
    letters = np.cumsum(text & 0xC0 != 0x80)  # the other bytes continue a letter
    before_value = np.maximum.accumulate(letters * ((text == TAB) | (text == NEWLINE)))
    return np.asarray(text[letters - before_value <= LONGEST])


def _alone(fitted: Pass, size: int) -> Pass:
    """Return the pass for so many records, each with no partner and only the usual rivals."""
    return fitted.with_graphs(
        lambda graphs: Graphs(_usual(graphs.odds, size, POSSIBLE), _usual(graphs.cosines, size, 1))
    )


def _usual(graph: Graph, size: int, most: float) -> Graph:
    """Give every copy the table's median rivals, since the networks would take none as a strong sign."""
    start = graph.start[: USUAL_SAMPLE + 1]
    rivalled = start[:-1][np.diff(start) >= RIVALS, None]
    scores = np.sort(graph.score[rivalled + np.arange(1, RIVALS)], axis=0)[len(rivalled) // 2 :][:1].ravel()
    # A copy stands in for its own rivals, so that the two of a pair have none in common.
    rivals = np.repeat(np.arange(size, dtype=np.int32), len(scores))
    return Graph(np.arange(size + 1) * len(scores), rivals, np.tile(np.minimum(scores, most), size))
