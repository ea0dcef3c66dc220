"""How often an audit's intervals hold the truth about the whole table, and how wide they are.

By default, on every set of data/ and cases/ that has a truth. `--spoil` first damages the result on purpose.
With `--precision`, it measures the certifying of that precision instead.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import samewise
from benchmarks import harness
from benchmarks.data_sets import tables
from samewise.blocking.pairs import among, pack, union
from samewise.evaluation.audit.certificate import Certificate, Provenance, certify
from samewise.evaluation.audit.intervals import Interval, Sample
from samewise.evaluation.audit.plan import Plan, certified
from samewise.evaluation.audit.snapshot import Fingerprints, draw, freeze
from samewise.evaluation.scores import read_truth

SPOILS = ("none", "name", "threshold", "pair-budget")
NAME_KINDS = ("name", "title", "company")  # a column is a name if its kind has one of these words


class Rehearsal:
    """Audits of one result, with the product's sampling and statistics, and a truth in place of the store."""

    def __init__(self, project: samewise.Project, truth: object, precision: float | None = None) -> None:
        matcher, self._run, self.precision = project._state.matcher(), project._state.run, precision
        self.snapshot = freeze(self._run, Fingerprints(self._run), matcher, precision)
        self._truth = read_truth(truth, self._run)
        self._entity = -1 - np.arange(len(self._run.source_of_row))
        self._entity[self._truth.rows] = self._truth.entity

    def audit(self, seed: int, budget: int) -> tuple[Plan, Sample]:
        plan, pairs = self.snapshot.planned(budget, self.precision, seed)
        answers, budget = [iter(self._same(each[:budget]).tolist()) for each in pairs], min(budget, plan.most)
        stratum, weights = np.zeros(budget, np.int64), np.zeros((budget, len(pairs)))
        sample, done = Sample(plan.strata, stratum, weights, np.full(budget, budget), np.zeros(budget)), 0
        while done < budget:
            strata, used = plan.next_questions(sample.first(done), done, budget)
            batch, done = slice(done, done + len(strata)), done + len(strata)
            stratum[batch], weights[batch] = strata, used
            sample.same[batch] = [next(answers[each]) for each in strata]
        return plan, sample

    def certificate(self, seed: int, budget: int) -> Certificate:
        return certify(*self.audit(seed, budget), "", Provenance())

    def merged(self, level: int) -> np.ndarray:
        """Return, for every pair that a level merges, whether it is a true match."""
        snapshot, random = self.snapshot, np.random.default_rng(0)
        blocks = (snapshot.blocks[at] for at in np.flatnonzero(snapshot.strata.levels > level))
        return np.concatenate(
            [self._same(draw(each, snapshot.rows, each.sizes.sum(), random)) for each in blocks]
        )

    def entities_with_a_duplicate(self) -> int:
        """Count the entities that hold a row with a true match in another entity."""
        entity, links = self._run.resolution.entity, self._truth.links
        if links is not None:
            return len(np.unique(entity[links][np.not_equal(*entity[links].T)]))
        side = self._run.source_of_row if self._run.link else 0
        parts = pl.DataFrame({"true": self._entity, "found": entity, "side": side}).unique()
        apart = parts.join(parts, "true").filter(pl.col("found") != pl.col("found_right"))
        return apart.filter((pl.col("side") != pl.col("side_right")) | (not self._run.link))[
            "found"
        ].n_unique()

    def _same(self, pairs: np.ndarray) -> np.ndarray:
        if self._truth.links is not None:
            return among(pack(*pairs.T), union(pack(*self._truth.links.T)))
        return self._entity[pairs[:, 0]] == self._entity[pairs[:, 1]]


def result(data: Path, spoil: str) -> samewise.Project:
    def run(**choices: object) -> samewise.Project:
        files = tables(data)
        return (
            samewise.link(*files, id="id", **choices)
            if files[1:]
            else samewise.dedupe(files, id="id", **choices)
        )

    if spoil == "name":
        kinds = (each for source in run().summary.kinds.values() for each in source.items())
        return run(ignore=sorted({name for name, kind in kinds if any(word in kind for word in NAME_KINDS)}))
    return run(**{"threshold": {"match_from": 0.999}, "pair-budget": {"pair_budget": 100}}.get(spoil, {}))


def coverage(project: samewise.Project, truth: Path, options: argparse.Namespace) -> Iterator[str]:
    true, rehearsal = project.evaluate(truth).pairwise, Rehearsal(project, truth)
    found = [rehearsal.certificate(seed, options.budget) for seed in range(options.audits)]
    precision = true.precision if true.found_pairs else 1  # an audit finds no error where nothing is merged
    yield from _held([each.precision for each in found], precision, ".3f")
    yield from _held([each.recall for each in found], true.recall, ".3f")
    yield from _held([each.duplicates for each in found], rehearsal.entities_with_a_duplicate(), ",.0f")


def _held(intervals: list[Interval], truth: float, form: str) -> Iterator[str]:
    """Yield the truth, the share of the intervals that hold it, and their median width."""
    low, high = np.array([(each.low, each.high) for each in intervals]).T
    yield format(truth, form)
    yield f"{((low - 1e-9 <= truth) & (truth <= high + 1e-9)).mean():.0%}"
    yield format(np.median(high - low), form)


def goals(project: samewise.Project, truth: Path, options: argparse.Namespace) -> Iterator[str]:
    rehearsal = Rehearsal(project, truth, options.precision)
    audits = (rehearsal.audit(seed, options.budget) for seed in range(options.audits))
    levels = [level for plan, sample in audits if (level := certified(plan.outlooks(sample))) is not None]
    merged = {level: rehearsal.merged(level) for level in {0, *levels}}
    precisions = np.array([merged[level].mean() for level in levels])
    yield f"{merged[0].mean():.3f}"
    yield f"{len(levels) / options.audits:.1%}"
    yield f"{(precisions < options.precision).sum() / options.audits:.1%}"
    yield f"{np.median(precisions):.3f}" if levels else ""
    yield f"{np.median([merged[level].sum() for level in levels]) / merged[0].sum():.0%}" if levels else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help="names of folders in data/ or cases/")
    parser.add_argument("--shared", type=Path, default=harness.ROOT.parent / "shared", help="holds both")
    parser.add_argument("--audits", type=int, default=200)
    parser.add_argument("--budget", type=int, default=300)
    parser.add_argument("--spoil", nargs="+", choices=SPOILS, default=SPOILS[:1])
    parser.add_argument("--precision", type=float)
    options = parser.parse_args()
    truths = {
        truth.parent.name: truth
        for folder in ("data", "cases")
        for truth in sorted(options.shared.glob(f"{folder}/*/truth.csv"))
    }
    if options.precision:
        headings = "Precision", "Certified", "Wrongly", "Precision then", "Matches kept"
    else:
        headings = (
            each for name in ("Precision", "Recall", "Duplicates") for each in (name, "Held", "Width")
        )
    table, measure = (
        harness.Table("Data set", "Spoiled by", *headings),
        goals if options.precision else coverage,
    )
    for name in options.sets or truths:
        for spoil in options.spoil:
            try:
                project = result(truths[name].parent, spoil)
            except samewise.SamewiseError:
                if spoil != "name":
                    raise
                continue  # the table has nothing but names
            table.row(name, spoil, *measure(project, truths[name], options))


if __name__ == "__main__":
    main()
