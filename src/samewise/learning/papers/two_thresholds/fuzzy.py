"""The fuzzy inference engine: the mean of the rules' positions, weighted by how far each rule holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samewise.compiled import Flags, Floats, Ints, kernel
from samewise.errors import SamewiseError
from samewise.fields.kinds import Kind
from samewise.learning.papers.features import MISSING
from samewise.learning.papers.two_thresholds.rules import DEGREES, RECORD, Rule, Term
from samewise.learning.papers.two_thresholds.swarm import Kernels, LabelledPairs, Scorer, Swarm, run_stage

BASELINE_KNOTS = (0.05, 0.05, 0.95, 0.95)  # the paper's A1, A2, B1 and B2
KNOTS = len(BASELINE_KNOTS)
RAMPS = 2 * len(DEGREES)  # weights: each degree's start and slope
STEEPEST = 1e4  # the slope between two knots that coincide
DEFAULT_RULE_WEIGHT = 1e-6  # the weight of a rule that always holds, at 0.5, for pairs that no other covers


class RuleLayout(NamedTuple):
    """The rules, flattened into columns. A column is the best similarity or dissimilarity of some fields."""

    degree: Ints
    ends_condition: Flags
    ends_rule: Flags


class Fuzzy(Scorer):
    """A position is four knots on the scale of similarity, in any order, and then each rule's position.

    `very different` falls from the first knot to the second, and `different` from there to the third, while
    `similar` rises. `very similar` rises from the third to the fourth.
    """

    def __init__(self, rules: Sequence[Rule], kinds: Sequence[Kind]) -> None:
        self._fields, positions = len(kinds), []
        self._sources: list[tuple[int, list[int]]] = []  # by column: its degree and its fields
        ends_condition, ends_rule = [], []
        for rule in rules:
            conditions = [_sources(terms, kinds) for terms in rule.conditions]
            if all(conditions):  # else it needs a field that the table lacks
                for sources in conditions:
                    self._sources += sources
                    ends_condition.append(len(self._sources) - 1)
                ends_rule.append(len(self._sources) - 1)
                positions.append(rule.position)
        if not positions:
            raise SamewiseError(
                f"no fuzzy rule fits this table, whose kinds of field are {', '.join(dict.fromkeys(kinds))}"
            )
        places = np.arange(len(self._sources))
        degrees = np.array([degree for degree, _ in self._sources], np.int32)
        layout = RuleLayout(degrees, np.isin(places, ends_condition), np.isin(places, ends_rule))
        box = np.array([*((0, knot, 1) for knot in BASELINE_KNOTS), *positions], np.float32)
        self.lowest, self.baseline, self.highest = np.ascontiguousarray(box.T)
        self.weight_count = RAMPS + len(positions)
        self.kernels = Kernels(layout, _knots_to_weights, _score, _run_stage)

    def columns(self, features: Floats) -> Floats:
        similarity = features[:, : self._fields].T
        present = (similarity >= 0).sum(axis=0)
        record = np.where(present, similarity.clip(0).sum(axis=0) / np.maximum(present, 1), MISSING)
        alike = np.vstack((similarity, record), dtype=np.float32)
        unlike = np.where(alike >= 0, 1 - alike, alike)
        by_degree = [alike if "similar" in degree else unlike for degree in DEGREES]
        return np.array([by_degree[degree][fields].max(axis=0) for degree, fields in self._sources])


def _sources(terms: Sequence[Term], kinds: Sequence[Kind]) -> list[tuple[int, list[int]]]:
    """Group a condition's fields by degree. The whole record is numbered after the last field."""
    fields: dict[int, list[int]] = {}
    for term in terms:
        found = [at for at, kind in enumerate([*kinds, RECORD]) if kind == term.subject]
        for field in found[term.number - 1 : term.number] if term.number else found:
            fields.setdefault(DEGREES.index(term.degree), []).append(field)
    return list(fields.items())


@kernel
def _knots_to_weights(layout: RuleLayout, position: Floats, labelled: LabelledPairs, weights: Floats) -> None:
    """Write each degree as a rising ramp (the first two over dissimilarity), then the rules' positions."""
    w, x = np.float64(position[0]), np.float64(position[1])
    y, z = np.float64(position[2]), np.float64(position[3])
    a, b, c, d = min(w, x), max(w, x), min(y, z), max(y, z)  # sorted by hand, as a kernel cannot allocate
    a1, b2, a2, b1 = min(a, c), max(b, d), min(max(a, c), min(b, d)), max(max(a, c), min(b, d))
    for degree, (start, end) in enumerate(((1 - a2, 1 - a1), (1 - b1, 1 - a2), (a2, b1), (b1, b2))):
        slope = min(1 / (end - start), STEEPEST)
        weights[2 * degree], weights[2 * degree + 1] = end - 1 / slope, slope
    for rule in range(len(position) - KNOTS):
        weights[RAMPS + rule] = position[KNOTS + rule]


@kernel
def _score(
    layout: RuleLayout, weights: Floats, columns: Floats, begin: int, work: Floats, out: Floats
) -> None:
    """Score pairs by the rules. OR takes the greatest of its terms, and AND the least."""
    zero, one, rule = np.float32(0), np.float32(1), RAMPS
    either, both, total = work[0][: len(out)], work[1][: len(out)], work[2][: len(out)]
    for pair in range(len(out)):
        either[pair], both[pair], total[pair], out[pair] = (
            zero,
            one,
            DEFAULT_RULE_WEIGHT,
            DEFAULT_RULE_WEIGHT / 2,
        )
    for column in range(len(columns)):
        start, slope = weights[2 * layout.degree[column]], weights[2 * layout.degree[column] + 1]
        values, position = columns[column][begin:], weights[rule]
        if layout.ends_rule[column]:
            for pair in range(len(out)):
                holds = min(both[pair], max(either[pair], (values[pair] - start) * slope))
                either[pair], both[pair] = zero, one
                total[pair] += holds
                out[pair] += holds * position
            rule += 1
        elif layout.ends_condition[column]:
            for pair in range(len(out)):
                both[pair] = min(both[pair], max(either[pair], (values[pair] - start) * slope))
                either[pair] = zero
        else:
            for pair in range(len(out)):
                either[pair] = max(either[pair], (values[pair] - start) * slope)
    for pair in range(len(out)):
        out[pair] /= total[pair]


@kernel
def _run_stage(layout: RuleLayout, swarm: Swarm, labelled: LabelledPairs, draws: Floats) -> None:
    run_stage(_knots_to_weights, _score, layout, swarm, labelled, draws)
