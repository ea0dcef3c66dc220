"""Train the default model's networks on generated tables: python -m training.train"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from samewise import model
from samewise.compare.evidence import Corpus
from samewise.compare.levels import EXACT, MISSING
from samewise.compare.overlap import COSINE, WORD_COSINE
from samewise.compiled import Flags, Longs, in_threads
from samewise.model.default import LARGE, NETWORKS_FILE, PASSES, SERIES, TITLED, NetworkPass, stamp
from samewise.model.features import SURE
from samewise.model.network import Network
from samewise.model.protocol import probability
from samewise.model.statistics import fit_statistics
from samewise.pipeline.scoring import Scoring, begin, corpus_of, gather
from training.fitting import Examples, fit_network
from training.synthetic import FAMILIES, DataSet

# How many data sets each family supplies. People have the most kinds of column.
DATA_SETS = {
    "people": 380, "register": 30, "twins": 60, "offices": 90, "chinese": 20, "entries": 25,
    "organisations": 170, "sites": 40, "vendors": 40, "firms": 40, "products": 160, "listings": 50,
    "ranges": 220, "assets": 50, "numbered": 25, "publications": 130, "journal": 30, "media": 100,
    "credits": 35, "titles": 150, "addresses": 50, "events": 90, "statements": 30, "values": 50, "joins": 100,
    "patients": 70, "customers": 40, "members": 48,
}  # fmt: skip
LARGE_FAMILIES = ("customers", "members")  # only the networks for large tables are trained on these
EXCERPTS = 2  # small tables cut from each data set
HELD_OUT = 12  # one data set in so many is not trained on, and measures the result
EXAMPLES = 1600  # from each data set, for each pass
LARGE_EXAMPLES = 3200  # likewise for the networks for large tables, which have fewer data sets
LEAST_FOR_LARGE = 400  # records; what smaller tables teach would only make those networks vary more
UNTRAINED = Network(*(np.empty((0, 0), np.float32),) * 3)


@dataclass
class Labelled:
    """A data set's candidate pairs, as the product's own stages give them, and the truth."""

    family: str
    scoring: Scoring
    entity: Longs  # by record
    held_out: bool

    @classmethod
    def of(cls, family: str, corpus: Corpus, link: bool, entity: Longs, held_out: bool) -> "Labelled":
        scoring, words = begin(corpus, link, None), corpus.counts.words
        # Every table's word counts take 8 MB, which is too much to keep for thousands of tables.
        slots = min(1 << (64 * int(np.count_nonzero(words))).bit_length(), len(words))
        counts = corpus.counts._replace(words=words.reshape(-1, slots).sum(0, np.int32))
        scoring.context = replace(scoring.context, corpus=Corpus(corpus.kinds, corpus.records, counts))
        return cls(family, scoring, entity, held_out)

    def excerpt(self, random: np.random.Generator) -> "Labelled":
        """Return a few rows such as a new user tries first: duplicates, look-alikes and others."""
        context, evidence, truth = self.scoring.context, self.scoring.evidence, self.truth()
        pairs = int(np.exp(random.uniform(0.7, 4)))
        duplicates = random.binomial(pairs, random.choice([0, 0.3, 0.6, 1]))
        closest = np.argsort(-evidence.wording[:, COSINE] * ~truth)[: max(2 * pairs, len(self.entity) // 8)]
        chosen = np.append(
            random.permutation(np.flatnonzero(truth))[:duplicates],
            random.permutation(closest)[: pairs - duplicates],
        )
        others = random.permutation(len(self.entity))[: int(pairs * random.uniform(0.3, 3)) + 2]
        records = np.unique(np.concatenate((evidence.left[chosen], evidence.right[chosen], others)))
        corpus = corpus_of(context.corpus.kinds, context.corpus.records.take(records))
        return Labelled.of("excerpts", corpus, context.link, self.entity[records], self.held_out)

    def truth(self) -> Flags:
        evidence = self.scoring.evidence
        return np.asarray(self.entity[evidence.left] == self.entity[evidence.right])

    def f1(self) -> float:
        truth, guess = self.truth(), self.scoring.odds > 0
        return float((2 * (truth & guess).sum() + 1) / (truth.sum() + guess.sum() + 1))


def labelled(family: str, seed: int, data_set: DataSet) -> list[Labelled]:
    """Return a data set with its candidates found and compared, and some excerpts of it."""
    corpus, copies, _ = gather(data_set.job())
    whole = Labelled.of(family, corpus, data_set.link, data_set.truth[copies.first], seed % HELD_OUT == 0)
    random = np.random.default_rng(seed)
    # The closest strangers of so large a table would never meet in a small one.
    excerpts = EXCERPTS if corpus.records.size > 60 and family not in LARGE_FAMILIES else 0
    return [whole, *(whole.excerpt(random) for _ in range(excerpts))]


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


def train(data_sets: list[Labelled], series: str, seed: int = 0) -> list[Network]:
    """Train each pass of a series on the scores that the passes before it really give."""
    data_sets, networks = _of_series(data_sets, series), []
    count = LARGE_EXAMPLES if series == LARGE else EXAMPLES
    for step in range(PASSES):
        work = [(data, _untrained_pass(data.scoring, step), at, count) for at, data in enumerate(data_sets)]
        parts = in_threads(lambda one: draw_examples(*one), (one for one in work if not one[0].held_out))
        examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
        del parts
        networks.append(fit_network(examples, seed=PASSES * seed + step))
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


def _of_series(data_sets: Iterable[Labelled], series: str) -> list[Labelled]:
    """Return the series' data sets, each with scores of its own, since two series share some."""
    return [
        replace(data, scoring=replace(data.scoring, passes=[]))
        for data in data_sets
        if (data.scoring.context.corpus.layout.title >= 0) == (series == TITLED)
        and (len(data.entity) >= LEAST_FOR_LARGE if series == LARGE else data.family not in LARGE_FAMILIES)
    ]


def save(series: list[list[Network]], path: Path) -> None:
    layers = {
        f"{name}.{step}.{part}": layer
        for name, networks in zip(SERIES, series, strict=True)
        for step, network in enumerate(networks)
        for part, layer in network._asdict().items()
    }
    np.savez_compressed(path, allow_pickle=False, stamp=stamp(), **layers)


def generate() -> Iterator[Labelled]:
    for family, count in DATA_SETS.items():
        for seed in range(count):
            yield from labelled(family, seed, FAMILIES[family](seed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(model.__file__).with_name(NETWORKS_FILE))
    parser.add_argument("--seed", type=int, default=0, help="of the networks' first weights")
    options = parser.parse_args()
    data_sets = list(generate())
    save([train(data_sets, series, options.seed) for series in SERIES], options.output)


if __name__ == "__main__":
    main()
