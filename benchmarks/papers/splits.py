"""A data set's labelled pairs, divided for training, validation and test."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import train_test_split

from benchmarks.papers.pairs import compare
from samewise.compiled import Flags, Floats, Longs
from samewise.learning.papers.features import STRING_FEATURES
from samewise.learning.protocol import Pairs


@dataclass(frozen=True)
class Splits:
    pairs: Pairs
    features: Floats
    labels: Flags
    train: Longs  # places in the three above
    valid: Longs
    test: Longs

    def shuffled(self, seed: int) -> "Splits":
        """Divided afresh into parts of the same sizes, each with the same share of matches."""

        def divide(places: Longs, size: int) -> list[Longs]:
            labels = self.labels[places]
            return list(train_test_split(places, train_size=size, stratify=labels, random_state=seed))

        train, rest = divide(np.arange(len(self.labels)), len(self.train))
        valid, test = divide(rest, len(self.valid))
        return replace(self, train=train, valid=valid, test=test)


def read_splits(folder: Path) -> Splits:
    """Each table's ids are its row numbers."""
    frames = {side: pl.read_csv(folder / f"{side}.csv", infer_schema=False) for side in ("left", "right")}
    parts = [pl.read_csv(folder / f"{part}.csv") for part in ("train", "valid", "test")]
    rows = pl.concat(parts)
    compared = compare({side: frame.drop("id") for side, frame in frames.items()}, link=True, scored=False)
    pairs = compared.pairs(rows["left_id"].to_numpy(), rows["right_id"].to_numpy() + frames["left"].height)
    places = np.split(np.arange(rows.height), np.cumsum([part.height for part in parts])[:-1])
    return Splits(pairs, STRING_FEATURES.of(pairs), rows["label"].to_numpy() == 1, *places)
