"""Whether an audit's bounds hold and how wide they are, or how a precision that is asked for fares."""

import argparse
from pathlib import Path

import numpy as np

import samewise
from benchmarks import harness
from benchmarks.accuracy import start
from samewise.blocking.pairs import among, pack, union
from samewise.evaluation.audit.intervals import precision_ends, recall_ends
from samewise.evaluation.audit.plan import Plan, certified
from samewise.evaluation.audit.snapshot import Fingerprints, freeze
from samewise.evaluation.audit.strata import Sample, draw
from samewise.evaluation.scores import read_truth

SETS = ("rldata10000", "historical_50k", "cora", "dblp_scholar_raw", "walmart_amazon", "amazon_google")
LOOKS_GOOD = 0.05  # an impatient auditor stops once the low end is this near to the truth, or past it


class Rehearsal:
    """Audits of one result, with the product's sampling and statistics, and a truth in place of the store."""

    def __init__(self, project: samewise.Project, truth: object, precision: float | None = None) -> None:
        run, self.precision = project._state.run, precision
        self.snapshot = freeze(run, Fingerprints(run), project._state.matcher(), precision)
        self._truth = read_truth(truth, run)
        self._entity = -1 - np.arange(len(run.source_of_row))
        self._entity[self._truth.rows] = self._truth.entity
        random, rows = np.random.default_rng(0), self.snapshot.rows
        self.matches = np.array(
            [self._same(draw(each, rows, each.sizes.sum(), random)).sum() for each in self.snapshot.blocks]
        )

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

    def true_precision(self, rung: int) -> float:
        merged = self.snapshot.strata.rungs > rung
        return self.matches @ merged / (self.snapshot.strata.size @ merged)

    def _same(self, pairs: np.ndarray) -> np.ndarray:
        if self._truth.links is not None:
            return among(pack(*pairs.T), union(pack(*self._truth.links.T)))
        return self._entity[pairs[:, 0]] == self._entity[pairs[:, 1]]


def coverage(data: Path, options: argparse.Namespace) -> list[str]:
    project = start(data)
    true, rehearsal = project.evaluate(data / "truth.csv").pairwise, Rehearsal(project, data / "truth.csv")
    merged = rehearsal.snapshot.strata.rungs > 0
    samples = [rehearsal.audit(seed, options.budget)[1] for seed in range(options.audits)]
    precision, recall = (
        np.array([ends(s, merged) for s in samples]) for ends in (precision_ends, recall_ends)
    )
    within = true.correct_pairs / rehearsal.matches.sum()
    held = [_held(*each) for each in ((precision, true.precision), (recall, within), (recall, true.recall))]
    widths = [
        "{:.3f} ({:.2f})".format(*np.median(np.diff(ends[:, [-1, ends.shape[1] // 2]]), axis=0).ravel())
        for ends in (precision, recall)
    ]
    beyond = np.median([_overall(sample, merged) for sample in samples])
    return [*held[0], widths[0], *held[1], widths[1], *held[2], f"{beyond:.3f}"]


def _overall(sample: Sample, merged: np.ndarray) -> float:
    return sample.matches @ merged / (sample.matches.sum() + sample.beyond)


def _held(ends: np.ndarray, truth: float) -> list[str]:
    """The truth, and how often it lay within the ends: at the budget, and for the impatient auditor."""
    inside, good = (ends[..., 0] <= truth) & (truth <= ends[..., 1]), ends[..., 0] >= truth - LOOKS_GOOD
    stops = np.where(good.any(axis=1), good.argmax(axis=1), -1)
    return [
        f"{truth:.3f}",
        f"{inside[:, -1].mean():.1%}",
        f"{inside[np.arange(len(ends)), stops].mean():.1%}",
    ]


def goals(data: Path, options: argparse.Namespace) -> list[str]:
    rehearsal = Rehearsal(start(data), data / "truth.csv", options.precision)
    audits = (rehearsal.audit(seed, options.budget) for seed in range(options.audits))
    rungs = [rung for plan, sample in audits if (rung := certified(plan.outlooks(sample))) is not None]
    precisions = np.array([rehearsal.true_precision(rung) for rung in rungs])
    right = [rehearsal.matches @ (rehearsal.snapshot.strata.rungs > rung) for rung in (0, *rungs)]
    return [
        f"{rehearsal.true_precision(0):.3f}",
        f"{len(rungs) / options.audits:.1%}",
        f"{(precisions < options.precision).sum() / options.audits:.1%}",
        *((f"{np.median(precisions):.3f}", f"{np.median(right[1:]) / right[0]:.0%}") if rungs else ("", "")),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--shared", type=Path, default=harness.ROOT.parent / "shared", help="holds data/")
    parser.add_argument("--audits", type=int, default=200)
    parser.add_argument("--budget", type=int, default=300)
    parser.add_argument("--precision", type=float, help="measure the certifying of this precision instead")
    options = parser.parse_args()
    if options.precision:
        table = harness.Table(
            "Data set", "Precision", "Certified", "Wrongly", "Precision then", "Matches kept"
        )
    else:
        held, width = ("Held", "Stopped"), "Width (halfway)"
        table = harness.Table(
            "Data set", "Precision", *held, width, "Recall", *held, width, "Overall", *held, "Estimate"
        )
    for name in options.sets:
        table.row(name, *(goals if options.precision else coverage)(options.shared / "data" / name, options))


if __name__ == "__main__":
    main()
