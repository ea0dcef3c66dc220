"""Run every stage on a table that fits in memory, having compiled the kernels if this is the first run."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import cast

import numpy as np
import polars as pl

from samewise.compare.counts import no_counts
from samewise.compare.evidence import Corpus, Evidence, comparison_is_compiled
from samewise.compare.records import encode, lay_out
from samewise.compiler import COMPILING, can_compile_in_parallel
from samewise.fields.kinds import Kind
from samewise.model.default import NetworkPass
from samewise.pipeline.job import Job, Table
from samewise.pipeline.results.run import Resolution
from samewise.pipeline.stages import conclude, score_without_answers

SAMPLE_RECORD = {Kind.GIVEN_NAME: "ada", Kind.FAMILY_NAME: "byron", Kind.POSTCODE: "w1j8aj"}


def resolve(job: Job, progress: Callable[[str], None] = lambda _: None) -> Resolution:
    """Match the job's tables, learning from its answers if it has any."""
    if not comparison_is_compiled() and can_compile_in_parallel():
        progress(COMPILING)
        _compile_in_parallel()
    if job.answers or job.examples:
        from samewise.pipeline.active_learning import ActiveLearner

        active_learner = ActiveLearner(job, progress)
        progress("Learning from the answers")
        return active_learner.conclude()
    scoring, copies, keys = score_without_answers(job, progress)
    scoring.evidence = Evidence.bare(scoring.evidence.left, scoring.evidence.right)  # this frees the rest
    progress("Forming entities")
    return conclude(job, scoring, copies, keys)


def load_early() -> None:
    """Load the largest kernel before a run needs it. If it has yet to be compiled, leave that to the run."""
    if comparison_is_compiled():
        _compare_one_record()


def _compile_in_parallel() -> None:
    """Compile the comparison, which is half of the work, in a second process, and the rest in this one.

    numba compiles one function at a time in a process. If the other fails, the run compiles what it left.
    """
    program = f"import gc; gc.disable(); import {__name__} as run; run._compare_one_record()"
    command = [sys.executable, "-P", "-c", program]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    quiet = subprocess.DEVNULL
    with suppress(OSError), subprocess.Popen(command, env=environment, stdin=quiet, stderr=quiet):
        job = _one_record()  # it has no pair to compare
        scoring, copies, keys = score_without_answers(job, lambda _: None)
        last = cast(NetworkPass, scoring.passes[-1])  # with no pair to score, it has not run
        last.network.run(last.features(scoring.context, scoring.evidence, scoring.odds))
        conclude(job, scoring, copies, keys)


def _compare_one_record() -> None:
    job, first = _one_record(), np.zeros(1, np.int32)
    kinds = list(job.kinds.values())
    records = encode(job.tables[0].values, lay_out(kinds), first)
    Corpus(kinds, records, no_counts(len(kinds))).compare(first, first)


def _one_record() -> Job:
    values = pl.DataFrame({kind.value: [value] for kind, value in SAMPLE_RECORD.items()})
    return Job((Table("sample", pl.Series(["1"]), values),), {kind.value: kind for kind in SAMPLE_RECORD})
