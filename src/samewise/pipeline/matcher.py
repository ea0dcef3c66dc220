"""The fitted model of one run, which scores further records and is saved as plain arrays."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from functools import cache
from types import NoneType
from typing import Any, NamedTuple, cast, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from samewise.blocking.index import Index
from samewise.blocking.pairs import pack, union, unpack
from samewise.blocking.search import Search
from samewise.compare.counts import Counts, with_records
from samewise.compare.evidence import Evidence
from samewise.compare.records import hash_rows
from samewise.compiled import Flags, Floats, Function, Hashes, Ints, Longs, in_batches
from samewise.learning.named import learner_named
from samewise.learning.protocol import FittedLearner, Learner, ModelCorrection, Pairs
from samewise.model.default import NetworkPass, StatisticsPass
from samewise.model.graph import GraphChange
from samewise.model.named import model_named
from samewise.model.protocol import Pass, ScoringContext, trust_of, untaught
from samewise.pipeline.job import Examples
from samewise.pipeline.scoring import Scoring
from samewise.tables.arrays import appended
from samewise.tables.disk import Arrays

DOUBTFUL, OTHERS = 3000, 500  # the sizes of the two parts of `doubtful_pairs`
LEARNER_BATCH = 1024  # pairs whose features are held at once; more would have the learner start threads too
RECORDS = "context.corpus.records"  # among the saved arrays
APART = ("passes", "earlier_counts", "index")  # the attributes of a Matcher that are not saved as they are
# From so many records on, answers are taken in without any work on the pairs that they leave in no doubt.
LARGE_TABLE = 100_000


def doubtful_pairs(evidence: Evidence, odds: Floats) -> Longs:
    """Return the pairs nearest to even odds and a sample of the rest, packed and sorted."""
    # The bits of a positive float sort as it does, and sorting them is far quicker than argsort.
    by_doubt = np.sort(np.abs(odds).view(np.int32).astype(np.int64) << 32 | np.arange(len(odds))) & 0xFFFFFFFF
    rest = by_doubt[DOUBTFUL:]
    chosen = np.concatenate((by_doubt[:DOUBTFUL], rest[:: len(rest) // OTHERS + 1]))
    return union(pack(evidence.left[chosen], evidence.right[chosen]))


def one_blas_thread(method: Function) -> Function:
    """Limit a function to one BLAS thread. On small matrices more are slower, and would make sums vary."""
    return cast(Function, ThreadpoolController().wrap(limits=1, user_api="blas")(method))


@dataclass(frozen=True)
class LearnerPass:
    """The last pass of a run that has answers, in which the fitted learner corrects the model's scores."""

    learner: Learner
    fitted_learner: FittedLearner | None
    passes: Sequence[Pass]  # those before this one
    taught = True

    @property
    def is_sparing(self) -> bool:
        """Whether it leaves the pairs that it cannot put in doubt just as a run with no answers scores them.

        That is so in a large table, for which no StatisticsPass is fitted.
        """
        return isinstance(self.fitted_learner, ModelCorrection) and isinstance(self.passes[-1], NetworkPass)

    @property
    def trust(self) -> float:
        return trust_of(untaught(self.passes)) if self.is_sparing else 1.0

    def score(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        """The evidence may be bare. The pairs that are to be corrected are then compared here."""
        fitted_learner, odds, chosen = self.fitted_learner, np.zeros_like(before), np.arange(len(before))
        if fitted_learner is None or not len(before):
            return before.copy()
        if isinstance(fitted_learner, ModelCorrection):
            fitted_learner = fitted_learner.cautious()
            if self.is_sparing:
                odds, chosen = (
                    before * np.float32(self.trust),
                    np.flatnonzero(fitted_learner.may_unsettle(before)),
                )
                odds[chosen] -= fitted_learner.prior(before[chosen])

        def correct(batch: slice) -> None:
            at = chosen[batch]
            own = evidence.take(at)
            own = own if own.level.size else context.corpus.compare(own.left, own.right)
            odds[at] += fitted_learner.odds(
                self.learner.features(Pairs(context, own, before[at], self.passes))
            )

        if len(chosen):
            in_batches(correct, len(chosen), LEARNER_BATCH)
        return odds

    def untaught(self) -> "LearnerPass":
        return self

    def with_graphs(self, change: GraphChange) -> "LearnerPass":
        """A learner reads the graphs of only the pass just before it."""
        return replace(self, passes=(*self.passes[:-1], self.passes[-1].with_graphs(change)))


class ScoredLinks(NamedTuple):
    """The pairs of records that went through every pass, with their final log-odds."""

    left: Ints = np.empty(0, np.int32)
    right: Ints = np.empty(0, np.int32)
    odds: Floats = np.empty(0, np.float32)

    def take(self, which: Flags | Longs | slice) -> "ScoredLinks":
        return ScoredLinks(self.left[which], self.right[which], self.odds[which])

    def followed_by(self, more: "ScoredLinks") -> "ScoredLinks":
        return ScoredLinks._make(map(appended, self, more))

    @classmethod
    def of(cls, scoring: Scoring) -> "ScoredLinks":
        return cls(scoring.evidence.left, scoring.evidence.right, scoring.odds)


class EarlierCounts(NamedTuple):
    """The counts from before any records were appended. Saving these spares an addition from writing any."""

    counts: Counts
    records: int  # how many they cover


@dataclass(frozen=True)
class Matcher:
    """All that a run has computed besides its results: what lookups, explanations and additions need."""

    model: str
    context: ScoringContext
    search: Search
    passes: Sequence[Pass]  # the model's, and with answers perhaps a StatisticsPass and then a LearnerPass
    links: ScoredLinks = field(default_factory=ScoredLinks)
    rule_keys: Hashes = field(default_factory=lambda: np.empty((0, 0), np.uint64))  # by record and rule
    # The links with the model's full log-odds, before a learner or clustering added any. None if not known.
    model_links: ScoredLinks | None = None
    earlier_counts: EarlierCounts | None = None
    index: Index = field(default=cast(Index, None))  # by default, one that is yet to be built

    def __post_init__(self) -> None:
        if self.index is None or self.index.corpus is not self.context.corpus:
            object.__setattr__(self, "index", Index(self.context.corpus, self.search, self.context.link))

    def extended(self, context: ScoringContext, pairs: Longs) -> tuple[Scoring, ScoredLinks]:
        """Score pairs in a context that has new records. Also return them as `model_links` holds them.

        The scoring's passes cover the new records too.
        """
        evidence = context.corpus.compare(*unpack(pairs))
        scoring = Scoring(context, self.search, pairs, evidence, np.zeros(len(pairs), np.float32))
        scoring.replay([fitted for fitted in self.passes if not fitted.taught])
        model_links = ScoredLinks.of(scoring)._replace(
            odds=scoring.odds / np.float32(trust_of(scoring.passes))
        )
        if isinstance(taught := self.passes[-1], LearnerPass):
            scoring.advance(replace(taught, passes=tuple(scoring.passes)))
        return scoring, model_links

    def to_arrays(self) -> Arrays:
        """Return everything but the fitted learner, which `from_arrays` fits again."""
        parts = {name: getattr(self, name) for name in _attributes(Matcher) if name not in APART}
        parts |= {f"pass{at}": each for at, each in enumerate(self.passes) if not each.taught}
        corpus = self.context.corpus
        counts, parts["counted"] = self.earlier_counts or (corpus.counts, corpus.records.size)
        parts["context"] = replace(self.context, corpus=replace(corpus, counts=counts))
        parts["frequencies"] = corpus.frequencies
        arrays = {name: array for prefix, part in parts.items() for name, array in _flatten(prefix, part)}
        del arrays[f"{RECORDS}.hashes"]  # working them out again is as quick as reading them
        return arrays

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, learner: object = "default", examples: Examples | None = None
    ) -> "Matcher":
        hints, fields = _attributes(Matcher), arrays["frequencies"].shape[1]
        hashes = hash_rows(arrays[f"{RECORDS}.text"], arrays[f"{RECORDS}.start"], fields)
        arrays = {**arrays, f"{RECORDS}.hashes": hashes}
        parts = {name: _rebuild(name, hint, arrays) for name, hint in hints.items() if name not in APART}
        model, corpus = model_named(parts["model"]), parts["context"].corpus
        earlier = parts["earlier_counts"] = EarlierCounts(
            corpus.counts, int(arrays.get("counted", len(hashes)))
        )
        since = corpus.records.take(slice(earlier.records, None))
        corpus = replace(corpus, counts=with_records(corpus.counts, since, corpus.layout))
        parts["context"] = replace(parts["context"], corpus=corpus.of(corpus.records, arrays["frequencies"]))
        passes = [_rebuild(f"pass{at}", model.pass_type, arrays) for at in range(model.passes)]
        if examples and len(examples.labels):
            passes += filter(None, [_rebuild(f"pass{model.passes}", StatisticsPass | None, arrays)])
            learning = learner_named(learner)
            passes.append(LearnerPass(learning, one_blas_thread(learning.fit)(*examples), tuple(passes)))
        return cls(passes=passes, **parts)


_attributes: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def _is_compound(kind: Any) -> bool:
    return hasattr(kind, "_fields") or is_dataclass(kind)


def _flatten(name: str, part: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield the arrays and numbers in nested named tuples and dataclasses, under dotted names."""
    if _is_compound(type(part)):
        for attribute in _attributes(type(part)):
            yield from _flatten(f"{name}.{attribute}", getattr(part, attribute))
    elif part is not None:
        yield name, np.asarray(part)


def _rebuild(name: str, kind: Any, arrays: Arrays) -> Any:
    """Undo `_flatten`, guided by the type annotations."""
    if NoneType in get_args(kind):
        is_saved = any(f"{key}.".startswith(f"{name}.") for key in arrays)
        return _rebuild(name, get_args(kind)[0], arrays) if is_saved else None
    if _is_compound(kind):
        hints = _attributes(kind)
        return kind(**{each: _rebuild(f"{name}.{each}", hint, arrays) for each, hint in hints.items()})
    if get_origin(kind) in (Sequence, tuple):
        return tuple(map(get_args(kind)[0], arrays[name].tolist()))
    return arrays[name].item() if kind in (int, float, bool, str) else np.asarray(arrays[name])
