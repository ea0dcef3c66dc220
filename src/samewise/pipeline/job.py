"""The input of the matching stages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.blocking.named import DEFAULT_BLOCKING
from samewise.clustering.constraints import Answer
from samewise.clustering.policy import RuleKeys, Rules, Targets, Thresholds
from samewise.fields.kinds import Kind
from samewise.model.named import DEFAULT_MODEL


@dataclass(frozen=True)
class Table:
    """One source, cleaned: a text column in normal form for every field, null where missing."""

    name: str
    ids: pl.Series
    values: pl.DataFrame


class Examples(NamedTuple):
    """What a learner is fitted to. The features mean something only to the model that computed them."""

    features: NDArray[np.float32]  # by answered pair
    labels: NDArray[np.bool_]
    unlabelled: NDArray[np.float32]  # the features of a sample of doubtful pairs


@dataclass(frozen=True)
class Job:
    """The tables to match, and every setting that bears on the result."""

    tables: tuple[Table, ...]
    kinds: Mapping[str, Kind]  # by field name, in the order of the tables' columns
    link: bool = False  # compare only across the two tables
    duplicate_free: Mapping[str, bool] = field(default_factory=dict)  # as the user said; the rest is inferred
    model: str = DEFAULT_MODEL
    pair_budget: int | None = None
    blocking: str = DEFAULT_BLOCKING
    answers: Sequence[Answer] = ()  # those that stand, oldest first
    learner: object = "default"  # a name, a Learner or a scikit-learn classifier
    examples: Examples | None = None  # another project's, to learn from as well
    targets: Targets | Thresholds = field(default_factory=Targets)  # or thresholds that were chosen before
    rules: Rules = field(default_factory=Rules)
    seem_free: Sequence[bool] | None = None  # by source, if these rows are only a part and cannot show it
    rule_keys: RuleKeys | None = None  # by row, if there are rules
    disposable: bool = False  # whether the tables' values are emptied once they are encoded, to save memory
