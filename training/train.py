"""Train the default model's networks on generated tables: python -m training.train FOLDER"""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from samewise import model
from samewise.compare.levels import EXACT, MISSING
from samewise.compare.overlap import COSINE, WORD_COSINE
from samewise.compiled import in_threads
from samewise.model.default import LARGE, NETWORKS_FILE, PASSES, SERIES, NetworkPass, stamp
from samewise.model.features import SURE
from samewise.model.network import Network
from samewise.model.protocol import probability
from samewise.model.statistics import fit_statistics
from samewise.pipeline.scoring import Scoring
from training.fitting import Examples, fit_network
from training.labelled import Labelled, generate, load

EXAMPLES = 1600  # from each data set, for each pass
LARGE_EXAMPLES = 3200  # likewise for the networks for large tables, which have fewer data sets
UNTRAINED = Network(*(np.empty((0, 0), np.float32),) * 3)


def draw_examples(data: Labelled, fitted: NetworkPass, seed: int, count: int) -> Examples:
    """Draw pairs that are still hard more often, and weight them back so that scores stay calibrated."""
    scoring, label = data.scoring, data.truth()
    evidence, odds, corpus = scoring.evidence, scoring.odds, scoring.context.corpus
    if fitted.step:
        hardness = np.sqrt(np.abs(label - probability(odds))) + 0.03
    else:
        closeness = evidence.wording[:, COSINE] ** 2
        hardness = np.where(label, 1 / (label.sum() + 100), 15 * closeness / (len(label) + 100) + 1e-6)
    if corpus.layout.title >= 0:
        # No one could tell apart two things of the same words, and no user would want it tried.
        others = np.delete(evidence.level, corpus.layout.title, axis=1)
        differ = ((others != EXACT) & (others != MISSING)).any(axis=1) | evidence.differences.any(axis=1)
        hardness = hardness * (label | differ | (evidence.wording[:, WORD_COSINE] < 0.999))
    chance = np.minimum(count * hardness / max(hardness.sum(), 1e-9), 1)
    drawn = np.flatnonzero(np.random.default_rng(seed).random(len(label)) < chance)
    # Each data set counts about as F1 would count it, but a tiny one is too noisy to count in full.
    # In a link, weighing by matches alone would teach that tables seldom overlap.
    if scoring.context.link:
        scale = 20 + 0.3 * label.sum() + 0.1 * np.bincount(corpus.records.source).min()
    else:
        scale = (
            20 + 0.3 * label.sum() + 0.3 * min(label.sum(), corpus.records.size) + 0.01 * corpus.records.size
        )
    # One false merge spoils a short table. A link, or a long table, is judged by its F1.
    false_merge_cost = 0.7 + (0 if scoring.context.link else 45 / (corpus.records.size + 25))
    return Examples(
        fitted.features(scoring.context, evidence.take(drawn), odds[drawn]).astype(np.float16),
        np.clip(odds[drawn], -SURE, SURE),
        label[drawn].astype(np.float32),
        (np.where(label[drawn], 1, false_merge_cost) / chance[drawn] / scale).astype(np.float32),
    )


def train(data_sets: list[Labelled], series: str, seed: int) -> list[Network]:
    """Train each pass of a series on the scores that the passes before it really give."""
    networks = []
    count = LARGE_EXAMPLES if series == LARGE else EXAMPLES
    for step in range(PASSES):
        work = [(data, _untrained_pass(data.scoring, step), at, count) for at, data in enumerate(data_sets)]
        parts = in_threads(lambda one: draw_examples(*one), (one for one in work if not one[0].held_out))
        examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
        del parts
        networks.append(fit_network(examples, seed=PASSES * seed + step))
        del examples  # the next pass's would not fit beside them
        in_threads(lambda one: one[0].scoring.advance(one[1]._replace(network=networks[-1])), work)
        print(f"Pass {step}, held-out F1: {_report(data for data in data_sets if data.held_out)}")
    return networks


def _untrained_pass(scoring: Scoring, step: int) -> NetworkPass:
    statistics = fit_statistics(scoring.context, scoring.evidence, scoring.odds if step else None)
    return NetworkPass(statistics, UNTRAINED, step)


def _report(data_sets: Iterable[Labelled]) -> str:
    scores = pl.DataFrame([{"family": data.family, "f1": data.f1()} for data in data_sets])
    means = scores.group_by("family", maintain_order=True).mean()
    return (
        f"{scores['f1'].mean():.4f} (" + ", ".join(f"{name} {f1:.3f}" for name, f1 in means.iter_rows()) + ")"
    )


def save(trained: Mapping[str, Sequence[Network]], path: Path) -> None:
    layers = {
        f"{series}.{step}.{part}": layer
        for series, networks in trained.items()
        for step, network in enumerate(networks)
        for part, layer in network._asdict().items()
    }
    np.savez_compressed(path, allow_pickle=False, stamp=stamp(), **layers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="a folder for the generated tables; those in it are reused")
    parser.add_argument("--output", type=Path, default=Path(model.__file__).with_name(NETWORKS_FILE))
    parser.add_argument("--seed", type=int, default=0, help="of the first weights and the order of examples")
    options = parser.parse_args()
    generate(options.tables)
    trained = {series: train(list(load(options.tables, series)), series, options.seed) for series in SERIES}
    save(trained, options.output)


if __name__ == "__main__":
    main()
