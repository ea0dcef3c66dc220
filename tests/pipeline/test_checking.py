from dataclasses import replace

import numpy as np

from samewise.pipeline.checking import warning_about
from samewise.pipeline.run import resolve
from tests.jobs import people_job


def test_a_sound_result_passes_and_one_that_leaves_plain_duplicates_apart_is_doubted():
    resolution = resolve(people_job(2000)[0])
    corpus = resolution.matcher.context.corpus
    assert warning_about(resolution, corpus, link=False) is None
    apart = replace(resolution, entity=np.asarray(resolution.record))
    assert warning_about(apart, corpus, link=False).startswith(
        "This result is doubtful: 100% of the pairs that share a name and contact details were left apart."
    )
