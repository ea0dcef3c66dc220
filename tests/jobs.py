"""Jobs for the engine, and the scoring of what comes back."""

from collections import Counter

import numpy as np

from samewise.evaluation.synthetic.people import make_people
from training.synthetic import DataSet


def people_job(rows, link=False, **options):
    """A job on generated people, and each row's true entity."""
    people = make_people(rows, **options)
    frame = people.records.drop("id")
    truth = people.records.join(people.truth, on="id", maintain_order="left")["entity"].to_numpy()
    tables = {"left": frame[: rows // 2], "right": frame[rows // 2 :]} if link else {"people": frame}
    return DataSet(tables, {}, link).job(), np.unique(truth, return_inverse=True)[1]


def pairs_within(labels):
    return sum(n * (n - 1) // 2 for n in Counter(labels).values())


def f1(found, truth):
    return 2 * pairs_within(zip(found, truth, strict=True)) / (pairs_within(found) + pairs_within(truth))
