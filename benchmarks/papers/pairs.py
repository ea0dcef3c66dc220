"""Given rows of given tables as pairs that a learner can read."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from samewise.blocking.named import DEFAULT_BLOCKING
from samewise.compiled import Ints, Longs
from samewise.fields.clean import clean
from samewise.fields.infer import infer_schema
from samewise.learning.protocol import Pairs
from samewise.model.default import StatisticsPass
from samewise.model.named import model_named
from samewise.model.protocol import score
from samewise.model.statistics import fit_statistics
from samewise.pipeline.job import Job, Table
from samewise.pipeline.scoring import Scoring, begin, gather


@dataclass(frozen=True)
class Compared:
    fields: list[str]
    scoring: Scoring
    record: Ints  # by row

    def pairs(self, left: Longs, right: Longs) -> Pairs:
        """Rows are numbered through all the tables."""
        context, passes = self.scoring.context, self.scoring.passes
        evidence = context.corpus.compare(self.record[left], self.record[right])
        return Pairs(context, evidence, score(passes, context, evidence), passes)


def compare(
    frames: Mapping[str, pl.DataFrame], link: bool, scored: bool, blocking: str = DEFAULT_BLOCKING
) -> Compared:
    """`scored` fits the model that needs no labels, which only the default learner reads."""
    schema = infer_schema(frames)
    tables = tuple(
        Table(name, pl.Series(np.arange(frame.height)), clean(frame, name, schema))
        for name, frame in frames.items()
    )
    job = Job(tables, schema.kinds, link)
    corpus, copies, _ = gather(job)
    scoring, model = begin(corpus, link, None, blocking), model_named(job.model)
    if scored:
        for _ in range(model.passes):
            scoring.advance(scoring.fit_next(model))
        scoring.passes.append(StatisticsPass(fit_statistics(scoring.context, scoring.evidence, scoring.odds)))
    return Compared(list(schema.kinds), scoring, copies.record)
