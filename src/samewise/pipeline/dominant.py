"""An entity that fills much of a table makes its own values look common, and its slips look like everyone's.

So the table is counted and fitted with only a few of its records. The surplus is then scored as if added.
"""

from dataclasses import replace

import numpy as np

from samewise.blocking.pairs import Scope
from samewise.blocking.search import budget_for, find_candidates
from samewise.clustering.identical import Copies
from samewise.compare.counts import with_rare_values
from samewise.compare.evidence import Corpus
from samewise.compiled import Flags, Hashes
from samewise.fields.kinds import Kind
from samewise.pipeline.job import Job
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.scoring import Scoring, corpus_of

LEAST_SHARE, FEWEST = 0.1, 20  # of the records, that bear one name; the model copes with less unaided
COUNTED = 5  # of its records, in each source
WINDOW = 12  # others that a surplus record meets by each key; any few will do
USUAL = 0.3  # of the records with the name, that hold its value of a field; slips and gaps take the rest
# One entity has a usual value of each of these, or none. Namesakes and the branches of a chain do not.
ITS_OWN = (Kind.NATIONAL_ID, Kind.EMAIL, Kind.PHONE, Kind.ADDRESS, Kind.POSTCODE, Kind.COORDINATES)


def set_surplus_aside(corpus: Corpus, copies: Copies) -> tuple[Corpus, Corpus, Copies]:
    """The records to fit on; and all of them, with their copies, numbered so that those come first."""
    counted, order = corpus, np.arange(corpus.records.size)
    while (surplus := _surplus(counted)).any():
        order[: len(surplus)] = order[np.argsort(surplus, kind="stable")]
        counted = corpus_of(corpus.kinds, counted.records.take(np.flatnonzero(~surplus)))
    if counted is corpus:
        return corpus, corpus, copies
    everyone = Corpus(
        corpus.kinds, corpus.records.take(order), with_rare_values(counted.counts, corpus.counts)
    )
    record = np.argsort(order).astype(np.int32)[copies.record]
    return counted, everyone, Copies(record, copies.first[order], copies.rows[order])


def with_surplus(job: Job, fitted: Scoring, everyone: Corpus) -> Scoring:
    records, search = everyone.records, fitted.search
    search = search._replace(budget=job.pair_budget or budget_for(records.size))
    first = fitted.context.corpus.records.size
    room = max(search.budget - len(fitted.candidates), search.budget * (records.size - first) // records.size)
    keys = search.keys.keys.copy()  # each refined by its own field, so that no block is cut into islands
    keys[:, 2] = (keys[:, :1] == search.keys.fields).argmax(axis=1)
    narrow = search._replace(keys=search.keys._replace(keys=keys, window=WINDOW), terms_budget=0, budget=room)
    scope = Scope(records.source, job.link, first_new=first)
    context = replace(fitted.context, corpus=everyone)
    matcher = Matcher(job.model, context, narrow, fitted.passes)
    scoring = matcher.extended(context, find_candidates(everyone, narrow, scope).pairs)
    scoring.resume(fitted.evidence, fitted.odds, fitted.candidates)
    return replace(scoring, search=search)


def _surplus(corpus: Corpus) -> Flags:
    layout, hashes = corpus.layout, corpus.records.hashes
    surplus = np.zeros(len(hashes), np.bool_)
    names = [field for field in (layout.family, layout.given) if field >= 0] or [layout.title]
    if names[0] < 0:
        return surplus
    # A code or a date may be the entity's, or an order's.
    kinds = (*ITS_OWN, Kind.CODE, Kind.DATE) if layout.family >= 0 else (*ITS_OWN, Kind.CODE)
    identifiers = [field for field, kind in enumerate(corpus.kinds) if kind in kinds]
    values, frequencies = corpus.counts.of_field(names[0])
    many = max(FEWEST, LEAST_SHARE * len(hashes))
    for name in values[frequencies >= many]:
        named = np.flatnonzero(hashes[:, names[0]] == name)
        named = named[hashes[named, names[-1]] == (_usual(hashes[named, names[-1]]) or 0)]
        if len(named) < many:
            continue
        usual = {field: _usual(hashes[named, field]) for field in names + identifiers}
        varies = any(usual[field] is None for field in identifiers if corpus.kinds[field] in ITS_OWN)
        if all(map(usual.get, names)) and any(map(usual.get, identifiers)) and not varies:
            agreements = np.sum([hashes[:, at] == value for at, value in usual.items() if value], axis=0)
            for source in np.unique(corpus.records.source):
                members = np.flatnonzero((agreements >= 2) & (corpus.records.source == source))
                surplus[members[COUNTED:]] = True
    return surplus


def _usual(hashes: Hashes) -> int | None:
    """The value that many hold; else 0 if most hold none, and None if they vary."""
    values, frequencies = np.unique(hashes[hashes != 0], return_counts=True)
    if frequencies.max(initial=0) >= USUAL * len(hashes):
        return int(values[frequencies.argmax()])
    return 0 if frequencies.sum() < len(hashes) / 2 else None
