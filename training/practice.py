"""Labelled tables, taken through the product's own stages up to the first pass."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from samewise.compiled import Flags, Longs
from samewise.fields.clean import clean
from samewise.fields.infer import infer_schema
from samewise.pipeline.job import Job, Table
from samewise.pipeline.scoring import Scoring, begin, gather
from training.worlds import World


@dataclass
class Practice:
    scoring: Scoring
    entity: Longs  # by record

    def truth(self) -> Flags:
        evidence = self.scoring.evidence
        return np.asarray(self.entity[evidence.left] == self.entity[evidence.right])


def job_of(world: World) -> Job:
    schema = infer_schema(world.tables)
    tables = (
        Table(name, pl.int_range(frame.height, eager=True), clean(frame, name, schema))
        for name, frame in world.tables.items()
    )
    return Job(tuple(tables), schema.kinds, world.link)


def prepare(job: Job, entity: Longs) -> Practice:
    corpus, copies, _ = gather(job)
    return Practice(begin(corpus, job.link, None), entity[copies.first])
