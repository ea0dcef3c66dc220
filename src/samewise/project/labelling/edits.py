"""Splitting a record off and joining two entities, as answers about pairs."""

import numpy as np

from samewise.clustering.constraints import Answer
from samewise.errors import SamewiseError
from samewise.learning.answer_log import Verdict
from samewise.learning.label_store import Rows
from samewise.pipeline.results.run import Run

Edit = list[tuple[Rows, Verdict]]


def split(run: Run, answers: list[Answer], row: int) -> Edit:
    """A "no" to every other record: after one alone, either of the two might be the one to leave."""
    others, record = _fellows(run, answers, row), run.resolution.record
    if not others:
        raise SamewiseError(f"{':'.join(run.records.row(row))} is alone in its entity already")
    unlike = [other for other in others if record[other] != record[row]]
    # Its identical copies leave with it, unless they are all that there is to leave.
    pairs = [(other, row) for other in _one_of_each(run, unlike) or others]
    leaving = {row, *others} - set(unlike) if unlike else {row}
    pairs += _between(answers, {*others} - leaving, leaving, same=True)
    return [(rows, Verdict.NO) for rows in dict.fromkeys(pairs)]


def join(run: Run, answers: list[Answer], one: int, other: int) -> Edit:
    """A chain of "yes" through both entities: after one alone, the rest of either might stay behind."""
    ones, others = _fellows(run, answers, one), _fellows(run, answers, other)
    if other in ones:
        raise SamewiseError("these two records are in one entity already")
    pairs = [(one, other)]
    pairs += [(one, row) for row in _one_of_each(run, others)]
    pairs += [(row, other) for row in _one_of_each(run, ones)]
    pairs += _between(answers, {one, *ones}, {other, *others}, same=False)
    return [(rows, Verdict.YES) for rows in dict.fromkeys(pairs) if rows[0] != rows[1]]


def _fellows(run: Run, answers: list[Answer], row: int) -> list[int]:
    """The rest of its entity, allowing for answers that the results have not taken in yet."""
    entity = run.resolution.entity
    joined, size = {row}, 0
    while len(joined) > size:
        size = len(joined)
        for left, right, same in answers:
            if same and (left in joined or right in joined):
                joined |= {left, right}
    refusals = [(left, right) for left, right, same in answers if same is False]
    refused = {b for pair in refusals for a, b in (pair, pair[::-1]) if a == row}
    members = np.flatnonzero(np.isin(entity, entity[list(joined)]))
    return [member for member in members.tolist() if member != row and member not in refused]


def _one_of_each(run: Run, rows: list[int]) -> list[int]:
    return list({run.resolution.record[row]: row for row in reversed(rows)}.values())[::-1]


def _between(answers: list[Answer], ones: set[int], others: set[int], same: bool) -> list[Rows]:
    """Earlier answers that the edit would contradict. It takes their place."""
    pairs = [(answer.left, answer.right) for answer in answers if answer.same is same]
    return [(a, b) for pair in pairs for a, b in (pair, pair[::-1]) if a in ones and b in others]
