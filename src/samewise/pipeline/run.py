"""Run every stage on a table that fits in memory."""

from collections.abc import Callable

import numpy as np

from samewise.compiled import mix
from samewise.pipeline.job import Job, Resolution
from samewise.pipeline.stages import conclude, score_without_answers


def warm_up() -> None:
    """Have numba set itself up, which it otherwise does on the first kernel that a run calls."""
    mix(np.uint64(0))


def resolve(job: Job, progress: Callable[[str], None] = lambda _: None) -> Resolution:
    if job.answers or job.examples:
        from samewise.pipeline.active_learning import ActiveLearner

        active_learner = ActiveLearner(job, progress)
        progress("Learning from the answers")
        return active_learner.conclude()
    work = score_without_answers(job, progress)
    progress("Forming entities")
    return conclude(job, *work)
