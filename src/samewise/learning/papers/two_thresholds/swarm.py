"""Particle swarm optimisation on a ring, for the fewest pairs in review with no label contradicted.

A position is a vector of a scorer's parameters. Its best thresholds are known outright: the lowest score of a
match and the highest of a non-match. So the swarm moves only the parameters, and makes no training error.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from samewise.compiled import Doubles, Flags, Floats, inlined, kernel

PARTICLES, ITERATIONS, ACCELERATION = 20, 5000, 2.0  # the paper's
# The paper gives neither. With no inertia below 1 the particles never settle, and leave more for review.
TOP_SPEED = 0.25  # of a parameter's range, in one step
INERTIA = (0.9, 0.4)  # in the first iteration and in the last
ITERATIONS_A_STAGE = (
    100  # the pairs are sorted between stages; fewer keeps them better sorted, but costs time
)
FIRST_BLOCK = 64  # pairs scored before a position can be given up
STEPS = 1 << 24  # scores are compared as whole numbers, whose extremes a processor finds eight at a time


WORK_ROWS = 3  # scratch rows that a scoring kernel may use


class LabelledPairs(NamedTuple):
    """Labelled pairs in the layout that a scorer's kernels read."""

    columns: Floats  # transposed features, so that a kernel's inner loop runs along the pairs
    labels: Flags


class Kernels(NamedTuple):
    """A scorer's compiled functions. Each takes the scorer's own `state` as its first argument."""

    state: object
    to_weights: Callable[..., None]  # (position, labelled, weights)
    score: Callable[..., None]  # (weights, columns, first pair, work, out)
    run_stage: Callable[..., None]  # (swarm, labelled, draws): `run_stage`, compiled around the other two


class Scorer:
    """What the swarm tunes. A position is turned into weights, and those give scores from 0 to 1."""

    lowest: Floats  # the bounds on a position
    highest: Floats
    baseline: Floats  # the position before any tuning
    weight_count: int
    kernels: Kernels

    def columns(self, features: Floats) -> Floats:
        return np.ascontiguousarray(features.T)

    def weights_at(self, position: Floats, labelled: LabelledPairs) -> Floats:
        weights = np.empty(self.weight_count, np.float32)
        self.kernels.to_weights(self.kernels.state, position, labelled, weights)
        return weights

    def scores(self, weights: Floats, columns: Floats) -> Floats:
        out = np.empty(columns.shape[1], np.float32)
        work = np.empty((WORK_ROWS, len(out)), np.float32)
        self.kernels.score(self.kernels.state, weights, columns, 0, work, out)
        return out


class Swarm(NamedTuple):
    lowest: Floats
    highest: Floats
    position: Floats  # by particle
    velocity: Floats
    best: Floats  # each particle's best position so far
    cost: Doubles  # the cost of that position
    inertia: Floats  # by iteration of this stage
    weights: Floats  # the rest are buffers
    work: Floats
    scores: Floats


def tune(scorer: Scorer, labelled: LabelledPairs, particles: int, iterations: int, seed: int) -> Floats:
    """Return the best position found. The search ends early if nothing is left for review."""
    random, count = np.random.default_rng(seed), len(labelled.labels)
    start = random.uniform(scorer.lowest, scorer.highest, (particles, len(scorer.lowest))).astype(np.float32)
    inertia = np.linspace(*INERTIA, iterations, dtype=np.float32)
    swarm = Swarm(
        *(scorer.lowest, scorer.highest, start, np.zeros_like(start), start.copy()),
        cost=np.full(particles, count + 1.0),
        inertia=inertia,
        weights=np.empty(scorer.weight_count, np.float32),
        work=np.empty((WORK_ROWS, count), np.float32),
        scores=np.empty(count, np.float32),
    )
    for done in range(0, iterations, ITERATIONS_A_STAGE):
        stage = inertia[done : done + ITERATIONS_A_STAGE]
        draws = random.random((len(stage), particles, 2, start.shape[1]), np.float32)
        ordered = _hardest_first(scorer, swarm, labelled)
        scorer.kernels.run_stage(scorer.kernels.state, swarm._replace(inertia=stage), ordered, draws)
        if swarm.cost.min() < 0:
            break
    return np.asarray(swarm.best[swarm.cost.argmin()])


def _hardest_first(scorer: Scorer, swarm: Swarm, labelled: LabelledPairs) -> LabelledPairs:
    """Sort the pairs by how deep they lie in the review band. This saves time and changes no result."""
    yes, depth = labelled.labels, np.zeros(len(labelled.labels), np.float32)
    for position in swarm.best[::4]:
        scores = scorer.scores(scorer.weights_at(position, labelled), labelled.columns)
        depth += np.where(yes, scores[~yes].max() - scores, scores - scores[yes].min())
    order = np.argsort(-depth)
    return LabelledPairs(labelled.columns.take(order, axis=1), yes[order])


@inlined
def run_stage(
    to_weights: Callable[..., None],
    score: Callable[..., None],
    state: Any,
    swarm: Swarm,
    labelled: LabelledPairs,
    draws: Floats,
) -> None:
    """Run some iterations. More pairs can only raise a cost, so scoring stops once it is no longer a best."""
    count = len(labelled.labels)
    for iteration in range(len(draws)):
        for particle in range(len(swarm.cost)):
            to_weights(state, swarm.position[particle], labelled, swarm.weights)
            best_cost, cost, begin = swarm.cost[particle], -1.0, 0
            while begin < count and cost < best_cost:
                end = min(max(begin + begin // 2, int(best_cost)) + FIRST_BLOCK, count)
                score(state, swarm.weights, labelled.columns, begin, swarm.work, swarm.scores[begin:end])
                cost, begin = review_cost(swarm.scores[:end], labelled.labels), end
            if cost < best_cost:
                swarm.cost[particle] = cost
                for at in range(len(swarm.lowest)):
                    swarm.best[particle, at] = swarm.position[particle, at]
        _move(swarm, swarm.inertia[iteration], draws[iteration])


@kernel
def review_cost(scores: Floats, labels: Flags) -> float:
    """Count the pairs from the lowest match to the highest non-match. The band's width breaks ties."""
    low, high = np.int32(STEPS + 1), np.int32(-1)
    for pair in range(len(scores)):
        score = np.int32(scores[pair] * np.float32(STEPS))
        low = min(low, score if labels[pair] else np.int32(STEPS + 1))
        high = max(high, np.int32(-1) if labels[pair] else score)
    review = 0
    for pair in range(len(scores)):
        score = np.int32(scores[pair] * np.float32(STEPS))
        review += int((low <= score) & (score <= high))
    return review + float(high - low) / (2 * STEPS)


@kernel
def _move(swarm: Swarm, inertia: float, draws: Floats) -> None:
    """Pull each particle towards its own best position, and the best among it and its two neighbours."""
    particles = len(swarm.cost)
    for particle in range(particles):
        leader = particle
        for neighbour in ((particle - 1) % particles, (particle + 1) % particles):
            leader = neighbour if swarm.cost[neighbour] < swarm.cost[leader] else leader
        for at in range(len(swarm.lowest)):
            here, limit = swarm.position[particle, at], TOP_SPEED * (swarm.highest[at] - swarm.lowest[at])
            pull = draws[particle, 0, at] * (swarm.best[particle, at] - here)
            pull += draws[particle, 1, at] * (swarm.best[leader, at] - here)
            speed = min(max(inertia * swarm.velocity[particle, at] + ACCELERATION * pull, -limit), limit)
            swarm.position[particle, at] = min(max(here + speed, swarm.lowest[at]), swarm.highest[at])
            swarm.velocity[particle, at] = speed
