"""The two halves of a run in memory: score the candidate pairs, then form entities and decide the pairs.

A learner's pass comes between them. Additions and partitioned runs end with the same `conclude`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from samewise.blocking.pairs import unpack
from samewise.clustering.choosing import decide_pairs, faintest_listed
from samewise.clustering.constraints import Constraints, allowed_answers, part_conflicts
from samewise.clustering.decisions import ScoredPairs
from samewise.clustering.identical import Copies
from samewise.compare.evidence import Evidence
from samewise.compiled import Hashes
from samewise.compiler import noting_compilation
from samewise.model.named import model_named
from samewise.model.protocol import trust_of, untaught
from samewise.pipeline import grouping, rows
from samewise.pipeline.job import Job
from samewise.pipeline.matcher import Matcher, ScoredLinks
from samewise.pipeline.results.run import Resolution
from samewise.pipeline.scoring import Scoring, begin, gather


def score_without_answers(job: Job, progress: Callable[[str], None]) -> tuple[Scoring, Copies, Hashes]:
    """Count values, find candidates and fit the model. Also return what `conclude` needs of the rows."""
    model = model_named(job.model)
    with noting_compilation(progress) as step:
        step("Counting values")
        corpus, copies, keys = gather(job)
        step("Finding candidates")
        scoring = begin(corpus, job.link, job.pair_budget, job.blocking)
        step(f"Scoring {len(scoring.candidates):,} pairs")
        scoring.fit(model)
    return scoring, copies, keys


def conclude(job: Job, scoring: Scoring, copies: Copies, keys: Hashes) -> Resolution:
    """Cluster the scored records under the answers and rules, and decide every pair worth listing."""
    passes, model_links = untaught(scoring.passes), ScoredLinks.of(scoring)
    odds = scoring.odds * np.float32(trust_of(passes) / trust_of(scoring.passes))
    evidence = Evidence.bare(scoring.evidence.left, scoring.evidence.right)
    scoring = replace(scoring, passes=passes, evidence=evidence, odds=odds)
    corpus, record = scoring.context.corpus, copies.record
    never = job.rules.split(
        np.empty((len(record), 0), np.uint64) if job.rule_keys is None else job.rule_keys
    )[0]
    constraints = Constraints(allowed_answers(job.answers, never))
    # An answer may part two identical rows, which are one record. `enforce` sees to that afterwards.
    verdicts = (
        (a, b, same) for pairs, same in ((constraints.no, False), (constraints.yes, True)) for a, b in pairs
    )
    groups = grouping.group_records(
        job, scoring, copies, Constraints((int(record[a]), int(record[b]), same) for a, b, same in verdicts)
    )
    together = rows.copies_stay_together(job, corpus, groups, copies)
    entity = part_conflicts(
        constraints.enforce(rows.number_entities(groups, copies, together, keys)), never, constraints
    )

    (left, right, score, said), root = groups.links, groups.root
    listed = (score >= faintest_listed(job.targets)) | (root[left] == root[right]) | (said > 0)
    pairs = rows.list_pairs(job, groups, listed, copies, together, entity, constraints)
    pairs = rows.apply_rules(job, pairs, entity, constraints, groups.ids, record)
    left_rows = len(job.tables[0].ids) if job.link else None
    unlisted = float(score[~listed].sum(dtype=np.float64))
    pairs, sure, policy = decide_pairs(
        ScoredPairs(pairs, record, left_rows, unlisted), job.targets, job.rules
    )
    if policy.thresholds.strict:
        entity = rows.renumber(sure, entity, copies, keys)
        root = entity[copies.first]

    fitted = scoring.passes if scoring.passes[-1].taught else scoring.passes[: model_named(job.model).passes]
    links = ScoredLinks(left, right, scoring.odds)
    return Resolution(
        entity=entity,
        confidence=rows.confidence(groups.links, root, groups.rule_keys, job.rules)[record],
        pairs=pairs,
        record=record,
        candidates=np.stack(unpack(scoring.candidates), axis=1),
        duplicate_free={
            table.name: bool(free) for table, free in zip(job.tables, groups.freedom, strict=True)
        },
        matcher=Matcher(
            job.model, scoring.context, scoring.search, fitted, links, groups.rule_keys, model_links
        ),
        contradictions=constraints.contradictions,
        overruling=rows.overruling(job, constraints),
        policy=policy,
    )
