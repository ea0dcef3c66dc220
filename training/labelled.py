"""Generate the training tables, find and compare their candidate pairs, and keep them in a folder."""

import pickle
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from samewise.compare.evidence import Corpus
from samewise.compare.overlap import COSINE
from samewise.compiled import Flags, Longs
from samewise.model.default import LARGE, TITLED
from samewise.pipeline.scoring import Scoring, begin, corpus_of, gather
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
LEAST_FOR_LARGE = 400  # records; what smaller tables teach would only make those networks vary more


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


def generate(folder: Path) -> None:
    """Write a file for each family that the folder does not hold yet."""
    folder.mkdir(parents=True, exist_ok=True)
    lacking = [family for family in DATA_SETS if not (folder / family).exists()]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        list(pool.map(_write, lacking, [folder] * len(lacking)))


def _write(family: str, folder: Path) -> None:
    seeds = range(DATA_SETS[family])
    data_sets = [data for seed in seeds for data in labelled(family, seed, FAMILIES[family](seed))]
    unfinished = folder / f"{family}.part"
    unfinished.write_bytes(pickle.dumps(data_sets))
    unfinished.replace(folder / family)


def load(folder: Path, series: str) -> Iterator[Labelled]:
    """Yield the data sets that a series of networks is trained on."""
    for family in DATA_SETS:
        if series == LARGE or family not in LARGE_FAMILIES:
            for data in pickle.loads((folder / family).read_bytes()):
                is_titled = data.scoring.context.corpus.layout.title >= 0
                if is_titled == (series == TITLED) and (
                    series != LARGE or len(data.entity) >= LEAST_FOR_LARGE
                ):
                    yield data
