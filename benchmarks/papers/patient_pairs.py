"""The two-thresholds paper's design: a training and a test sample of the pairs that its four keys find."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.data_sets import tables
from benchmarks.papers.pairs import compare
from samewise.blocking.pairs import unpack
from samewise.compiled import Flags, Longs
from samewise.evaluation.synthetic.people import make_people
from samewise.learning.protocol import Pairs

SETS = ("patients", "ons_census_cis", "historical_50k")
SAMPLE = 10_000
# Chosen with the paper's scorers alone: about 6% matches among blocked pairs, and over 1% for review.
PATIENTS = {"rows": 110_000, "duplicate_rate": 0.027, "noise": 1.2}


@dataclass(frozen=True)
class Sample:
    ids: pl.DataFrame  # left_id, right_id
    pairs: Pairs
    labels: Flags


@dataclass(frozen=True)
class Study:
    name: str
    seed: int
    frames: list[pl.DataFrame]  # each with an `id`
    truth: pl.DataFrame
    blocked: int
    train: Sample
    test: Sample


def study(name: str, shared: Path, seed: int = 0) -> Study:
    """The samples share no entity. Another seed gives other samples of the same tables."""
    if name == "patients":
        people = make_people(**PATIENTS)
        frames, truth = [people.records], people.truth
    else:
        folder = shared / "data" / name
        *frames, truth = (
            pl.read_csv(path, infer_schema=False) for path in (*tables(folder), folder / "truth.csv")
        )
    named = {str(at): frame.drop("id") for at, frame in enumerate(frames)}
    compared = compare(named, link=len(frames) == 2, scored=False, blocking="patient-keys")
    first_row = np.unique(compared.record, return_index=True)[1]
    rows = np.sort(first_row[np.stack(unpack(compared.scoring.candidates))], axis=0)
    entity, ids = _entities(frames, truth), pl.concat(frame["id"] for frame in frames)
    labels, random = entity[rows[0]] == entity[rows[1]], np.random.default_rng(seed)
    half = random.integers(2, size=entity.max() + 1)[entity[rows]]
    # A match always falls within a half, and another pair every second time. Each sample is drawn with
    # the share of matches that the blocked pairs have.
    samples = []
    for side in 0, 1:
        inside = (half == side).all(axis=0)
        wanted = round(SAMPLE * labels.mean())
        parts = ((inside & labels, wanted), (inside & ~labels, SAMPLE - wanted))
        scale = min(1, *(among.sum() / count for among, count in parts))
        drawn = [
            random.choice(np.flatnonzero(among), int(count * scale), replace=False) for among, count in parts
        ]
        chosen = random.permutation(np.concatenate(drawn))
        left, right = rows[:, chosen]
        named_pairs = pl.DataFrame({"left_id": ids.gather(left), "right_id": ids.gather(right)})
        samples.append(Sample(named_pairs, compared.pairs(left, right), labels[chosen]))
    return Study(name, seed, frames, truth, len(labels), *samples)


def _entities(frames: list[pl.DataFrame], truth: pl.DataFrame) -> Longs:
    """By row, through all the tables."""
    if len(frames) == 1:
        entity = frames[0].select("id").join(truth, on="id", maintain_order="left")["entity"]
        return entity.rank("dense").cast(pl.Int64).to_numpy()
    left, right = (
        truth[column].replace_strict(frame["id"], np.arange(frame.height) + offset).to_numpy()
        for column, frame, offset in zip(truth.columns, frames, (0, frames[0].height), strict=True)
    )
    size = sum(frame.height for frame in frames)
    return connected_components(coo_array((np.ones(len(left)), (left, right)), (size, size)))[1]
