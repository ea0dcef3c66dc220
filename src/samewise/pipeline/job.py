"""What the engine is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.blocking.named import DEFAULT_BLOCKING
from samewise.clustering.constraints import Answer
from samewise.clustering.rules import RuleKeys, Rules
from samewise.clustering.thresholds import Targets, Thresholds
from samewise.fields.kinds import Kind
from samewise.model.named import DEFAULT_MODEL


@dataclass(frozen=True)
class Table:
    """One source, cleaned: a text column in normal form for every field, null where missing."""

    name: str
    ids: pl.Series
    values: pl.DataFrame


@dataclass(frozen=True)
class Job:
    tables: tuple[Table, ...]
    kinds: Mapping[str, Kind]  # by field name, in the order of the tables' columns
    link: bool = False  # compare only across the two tables
    duplicate_free: Mapping[str, bool] = field(default_factory=dict)  # as the user said; the rest is inferred
    model: str = DEFAULT_MODEL
    pair_budget: int | None = None
    blocking: str = DEFAULT_BLOCKING
    answers: Sequence[Answer] = ()  # those that stand, oldest first
    learner: object = "default"  # a name, a Learner or a scikit-learn classifier
    examples: Mapping[str, NDArray[np.generic]] = field(default_factory=dict)  # another run's, to learn from
    targets: Targets | Thresholds = field(default_factory=Targets)  # or thresholds that were chosen before
    rules: Rules = field(default_factory=Rules)
    seem_free: Sequence[bool] | None = None  # by source, if these rows are only a part and cannot show it
    rule_keys: RuleKeys | None = None  # by row, if there are rules


@dataclass(frozen=True)
class Resolution:
    """Rows are numbered from 0 through all the tables, in the job's order."""

    entity: NDArray[np.int32]  # by row; the numbers do not depend on row order
    confidence: NDArray[np.float32]  # by row: the chance that it is rightly placed
    # Hopeless pairs are left out. `left` and `right` rows, `score`, `decision`; `bond` and `settled` (see
    # decide.scored); and where a rule had a say, the `rule` that won and what it `overruled`.
    pairs: pl.DataFrame
    record: NDArray[np.int32]  # by row; rows that were treated as one share a number
    candidates: NDArray[np.int32]  # shape (n, 2): every pair of records that was scored
    duplicate_free: Mapping[str, bool]  # for every source
    state: Mapping[str, NDArray[np.generic]]  # all that is needed to score a new record
    # The answered pairs' features and labels, with no record values: what another run can learn from.
    examples: Mapping[str, NDArray[np.generic]] = field(default_factory=dict)
    # Each is a "no" and then the chain of "yes" answers that contradicts it, as places in the job's answers.
    contradictions: Sequence[tuple[int, ...]] = ()
    # Places of "yes" answers that were obeyed though they join two rows of a source declared duplicate-free.
    overruling: Sequence[int] = ()
    ruling: Mapping[str, Any] = field(default_factory=dict)  # a decide.ruling.Ruling, as JSON
