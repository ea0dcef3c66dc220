"""Rerun "A Machine Learning-Based Method for Content Verification in the E-Commerce Domain"."""

import argparse
from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.harness import Table
from benchmarks.papers.pairs import compare
from benchmarks.papers.published import PEOPLE
from samewise.compiled import Flags
from samewise.evaluation.synthetic.people import make_people
from samewise.fields.kinds import Kind
from samewise.learning.importance import field_importance, own_importance
from samewise.learning.named import LEARNERS, learner_named
from samewise.learning.papers.metrics import Metrics, measure
from samewise.learning.protocol import Pairs

ROWS = 200  # each half is the paper's table: 100 rows, 4,950 pairs and about ten matches
DUPLICATE_RATE = 0.1
FIELDS = (Kind.GIVEN_NAME, Kind.FAMILY_NAME, Kind.ADDRESS, Kind.DATE, Kind.SEX)
NO_LABELS = "no-labels"
ROW_NAMES = (*PEOPLE, "logistic-downsampled", "neural-network-downsampled", "default", NO_LABELS)


@dataclass(frozen=True)
class Half:
    pairs: Pairs
    labels: Flags


def halves(seed: int, scored: bool) -> list[Half]:
    """Every pair within each of two halves that share no person."""
    people = make_people(ROWS, DUPLICATE_RATE, seed)
    name = pl.concat_str("first_name", "last_name", separator=" ", ignore_nulls=True).alias("name")
    table = people.records.select(name, "address", "date_of_birth", "gender")
    compared = compare({"people": table}, link=False, scored=scored)
    _, entity, rows = np.unique(people.truth["entity"].to_numpy(), return_inverse=True, return_counts=True)
    # People are dealt out in order of their number of rows, so that both halves get duplicates.
    half = np.argsort(np.argsort(rows, kind="stable"))[entity] % 2
    found = []
    for members in np.flatnonzero(half == 0), np.flatnonzero(half == 1):
        left, right = (members[side] for side in np.triu_indices(len(members), 1))
        found.append(Half(compared.pairs(left, right), entity[left] == entity[right]))
    return found


def run(name: str, train: Half, test: Half) -> tuple[Metrics, dict[str, list[float]]]:
    """The test half's metrics, and each measure of importance."""
    if name == NO_LABELS:
        return measure(test.pairs.odds, test.labels), {}
    learner, kinds = learner_named(name), list(test.pairs.context.corpus.kinds)
    features, fields = learner.features(test.pairs), learner.feature_fields(test.pairs)
    # The test pairs stand unlabelled, as the rest of a user's table does. The paper's learners ignore them.
    fitted_learner = learner.fit(learner.features(train.pairs), train.labels, features)
    if fitted_learner is None:
        return measure(test.pairs.odds, test.labels), {}
    importance = {
        "shuffling": field_importance(fitted_learner, features, fields, len(kinds)),
        "own": own_importance(fitted_learner, fields, len(kinds)),
    }
    return measure(fitted_learner.odds(features), test.labels), {
        how: [float(shares[[each is kind for each in kinds]].sum()) for kind in FIELDS]
        for how, shares in importance.items()
        if shares is not None
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", nargs="+", choices=[*LEARNERS, NO_LABELS], default=ROW_NAMES)
    parser.add_argument("--seeds", type=int, default=5, help="tables to average over")
    options = parser.parse_args()
    scored = bool({"default", NO_LABELS}.intersection(options.learners))
    tables = [halves(seed, scored) for seed in range(options.seeds)]
    results = {name: [run(name, *each) for each in tables] for name in options.learners}

    print(f"Tables 3 and 4: {sum(test.labels.sum() for _, test in tables)} test matches in all\n")
    table = Table("Learner", "", "Accuracy", "Log loss", "Precision", "Recall", "F1", "Macro F1")
    for name, runs in results.items():
        if name in PEOPLE:
            table.row(name, "paper", *(f"{each:.4f}" for each in PEOPLE[name]), "")
        means = np.mean([metrics for metrics, _ in runs], axis=0)
        table.row("" if name in PEOPLE else name, "rerun", *(f"{each:.4f}" for each in means))

    print("\nImportance of each field\n")
    table = Table("Learner", "Measure", *FIELDS)
    for name, runs in results.items():
        for how in "own", "shuffling":
            if shares := [importance[how] for _, importance in runs if how in importance]:
                table.row(name, how, *(f"{each:.2f}" for each in np.mean(shares, axis=0)))


if __name__ == "__main__":
    main()
