"""Train the default model's networks on generated tables: python -m training.train"""

import argparse
from pathlib import Path

import numpy as np

from samewise import models
from samewise.compare.levels import DIFFERENT
from samewise.compare.overlap import COSINE, WORD_COSINE
from samewise.compiled import in_threads
from samewise.model.default import NETWORKS_FILE, PASSES, Network, NetworkPass, judge
from samewise.model.features import SURE
from samewise.model.protocol import probability
from training.fitting import Examples, fit_network
from training.practice import Practice, job_of, prepare
from training.worlds import FAMILIES

WORLDS = dict.fromkeys(FAMILIES, 80) | {"people": 130}  # people have the most kinds of column
EXAMPLES = 3000  # from each world, for each pass
EMPTY = Network(*(np.empty((0, 0), np.float32),) * 3)


def draw_examples(practice: Practice, judgement: NetworkPass, seed: int) -> Examples:
    """Pairs that are still hard are drawn more often, and weighted back so that scores stay calibrated."""
    scoring, label = practice.scoring, practice.truth()
    evidence, odds = scoring.evidence, scoring.odds
    if judgement.step:
        hardness = np.sqrt(np.abs(label - probability(odds))) + 0.03
    else:
        hardness = np.where(
            label, 1 / (label.sum() + 100), evidence.wording[:, COSINE] ** 2 / (len(label) + 100) * 15 + 1e-6
        )
    if (
        scoring.context.corpus.layout.title >= 0
    ):  # no one could tell these apart, and no user would want it tried
        hardness = hardness * (
            label | (evidence.wording[:, WORD_COSINE] < 0.999) | (evidence.level == DIFFERENT).any(axis=1)
        )
    chance = np.minimum(EXAMPLES * hardness / max(hardness.sum(), 1e-9), 1)
    drawn = np.flatnonzero(np.random.default_rng(seed).random(len(label)) < chance)
    source = scoring.context.corpus.records.source
    # Each world counts about as F1 would count it, but a tiny one is too noisy to count in full.
    # In a link, weighing by matches alone would teach that tables seldom overlap.
    scale = 30 + (
        0.3 * label.sum() + 0.1 * np.bincount(source).min()
        if scoring.context.link
        else 0.6 * min(label.sum(), len(source) / 2) + 0.01 * len(source)
    )
    return Examples(
        judgement.features(scoring.context, evidence.take(drawn), odds[drawn]),
        np.clip(odds[drawn], -SURE, SURE),
        label[drawn].astype(np.float32),
        (1 / chance[drawn] / scale).astype(np.float32),
    )


def train(practices: list[Practice]) -> list[Network]:
    """Each pass learns from what the passes before it really give."""
    networks: list[Network] = []
    for step in range(PASSES):
        scorings = [practice.scoring for practice in practices]
        judgements = [judge(step, each.context, each.evidence, each.odds, EMPTY) for each in scorings]
        work = list(zip(practices, judgements, range(len(practices)), strict=True))
        networks.append(fit_network(_together(in_threads(lambda one: draw_examples(*one), work)), seed=step))
        in_threads(lambda one: one[0].scoring.advance(one[1]._replace(network=networks[-1])), work)
        scores = [_f1(practice) for practice in practices]
        print(f"pass {step}: mean F1 {np.mean(scores):.4f}")
    return networks


def _together(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def save(networks: list[Network], path: Path) -> None:
    layers = {
        f"{step}.{name}": layer for step, net in enumerate(networks) for name, layer in net._asdict().items()
    }
    np.savez(path, allow_pickle=False, **layers)


def _f1(practice: Practice) -> float:
    truth, guess = practice.truth(), practice.scoring.odds > 0
    return float((2 * (truth & guess).sum() + 1) / (truth.sum() + guess.sum() + 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(models.__file__).with_name(NETWORKS_FILE))
    options = parser.parse_args()
    worlds = (FAMILIES[name](seed) for name in sorted(WORLDS) for seed in range(WORLDS[name]))
    practices = [prepare(job_of(world), np.concatenate(list(world.entities.values()))) for world in worlds]
    save(train(practices), options.output)


if __name__ == "__main__":
    main()
