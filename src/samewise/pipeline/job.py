"""The input of the matching stages (`Job`) and their output (`Resolution`)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.blocking.named import DEFAULT_BLOCKING
from samewise.clustering.constraints import Answer
from samewise.clustering.rules import DecisionPolicy, RuleKeys, Rules
from samewise.clustering.thresholds import Targets, Thresholds
from samewise.fields.kinds import Kind
from samewise.model.named import DEFAULT_MODEL

if TYPE_CHECKING:  # importing it loads the compiler, which reading saved results does not need
    from samewise.pipeline.matcher import Matcher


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


@dataclass(frozen=True)
class Resolution:
    """The entities and pairs of one run. Rows are numbered from 0 through all the tables, in order."""

    entity: NDArray[np.int32]  # by row; the numbers do not depend on row order
    confidence: NDArray[np.float32]  # by row: the probability that it is in the right entity
    # Hopeless pairs are left out. `left` and `right` rows, `score`, `decision`; `bond` and `settled` (see
    # clustering.decisions.ScoredPairs); and where a rule applied, `rule` that won and what it `overruled`.
    pairs: pl.DataFrame
    record: NDArray[np.int32]  # by row; identical rows are scored as one record, and share a number
    candidates: NDArray[np.int32]  # shape (n, 2): every pair of records that was scored
    duplicate_free: Mapping[str, bool]  # for every source
    # None if the run was opened from a folder whose cache has not been read.
    matcher: "Matcher | None" = None
    examples: Examples | None = None  # None if nothing was learned from answers
    # Each is a "no" and then the chain of "yes" answers that contradicts it, as places in the job's answers.
    contradictions: Sequence[tuple[int, ...]] = ()
    # Places of "yes" answers that were obeyed though they join two rows of a source declared duplicate-free.
    overruling: Sequence[int] = ()
    policy: DecisionPolicy = field(default_factory=DecisionPolicy)
