"""Check a finished run without labels, against two simple matchers that share none of the model's weights."""

from dataclasses import replace

import numpy as np

from samewise.compare.evidence import Corpus
from samewise.compare.levels import differ
from samewise.compare.overlap import WORD_COSINE
from samewise.compiled import Flags, Ints
from samewise.fields.kinds import Kind
from samewise.pipeline.results.run import Resolution, Run

CONTACTS = (Kind.EMAIL, Kind.PHONE, Kind.NATIONAL_ID)
FEWEST_PAIRS = 20  # fewer may all be twins or namesakes
SAMPLE, SAMPLED_PAIRS = 20_000, 5000  # records and candidate pairs that are looked at
RARE_NAME = 50  # records that hold a name, at most
NEARLY_THE_SAME = 0.95  # the TF-IDF cosine of two whole records' words
ADVICE = "Look at the columns, and name those that identify a record with --on."


def checked(run: Run) -> Run:
    """Return the run, with a warning in its schema if the result fails a check."""
    assert run.resolution.matcher
    warning = warning_about(run.resolution, run.resolution.matcher.context.corpus, run.link)
    return replace(run, schema=replace(run.schema, warning=warning))


def warning_about(resolution: Resolution, corpus: Corpus, link: bool) -> str | None:
    """Return a sentence if the run left apart most of the pairs that a simple matcher would join."""
    entity = np.empty(corpus.records.size, np.int32)
    entity[resolution.record] = resolution.entity
    checks = {
        "share a name and contact details": _sharing_name_and_contact(corpus),
        "hold nearly the same words": _nearly_the_same(resolution, corpus),
    }
    for likeness, (left, right) in checks.items():
        wanted = (corpus.records.source[left] != corpus.records.source[right]) | (not link)
        apart: Flags = entity[left[wanted]] != entity[right[wanted]]
        if len(apart) >= FEWEST_PAIRS and apart.mean() > 0.5:
            pairs = f"{apart.mean():.0%} of the pairs that {likeness}"
            return f"This result is doubtful: {pairs} were left apart. {ADVICE}"
    return None


def _sharing_name_and_contact(corpus: Corpus) -> tuple[Ints, Ints]:
    layout, hashes = corpus.layout, corpus.records.hashes
    names = [field for field in (layout.given, layout.family, layout.title) if field >= 0]
    name = hashes[:, names].sum(axis=1)
    # Choosing by the name's hash keeps both records of a pair.
    chosen = np.flatnonzero(name % np.uint64(corpus.records.size // SAMPLE + 1) == 0).astype(np.int32)
    rare = corpus.frequencies[chosen][:, names].min(axis=1, initial=RARE_NAME + 1) <= RARE_NAME
    chosen = chosen[rare & hashes[chosen][:, names].all(axis=1)]
    pairs = [np.empty((2, 0), np.int32)]
    for field in (at for at, kind in enumerate(corpus.kinds) if kind in CONTACTS):
        records = chosen[hashes[chosen, field] != 0]
        key = name[records] ^ hashes[records, field]
        order = np.argsort(key, kind="stable")
        same = np.diff(key[order]) == 0
        pairs.append(np.stack((records[order[:-1][same]], records[order[1:][same]])))
    left, right = np.unique(np.hstack(pairs), axis=1)
    return left, right


def _nearly_the_same(resolution: Resolution, corpus: Corpus) -> tuple[Ints, Ints]:
    """Leave out the pairs in which something plainly differs, such as a flat, an amount or a time."""
    evidence = corpus.compare(*resolution.candidates[:: len(resolution.candidates) // SAMPLED_PAIRS + 1].T)
    plain = evidence.differences.any(axis=1) | differ(evidence.level[:, ~corpus.layout.spelled]).any(axis=1)
    alike = (evidence.wording[:, WORD_COSINE] >= NEARLY_THE_SAME) & ~plain
    return evidence.left[alike], evidence.right[alike]
