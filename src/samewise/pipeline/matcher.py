"""What a run has learnt, as plain arrays, and the scoring of new records with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast, get_type_hints

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from samewise.blocking.pairs import pack, union, unpack
from samewise.blocking.search import Search
from samewise.compare.counts import Counts
from samewise.compare.evidence import Corpus, Evidence
from samewise.compare.records import Records
from samewise.compiled import Floats, Function, Longs, in_batches
from samewise.fields.kinds import Kind
from samewise.learning.named import learner_named
from samewise.learning.protocol import FittedLearner, Learner, Pairs
from samewise.model.default import StatisticsPass
from samewise.model.graph import GraphChange
from samewise.model.named import model_named
from samewise.model.probabilities import UProbabilities
from samewise.model.protocol import Pass, ScoringContext
from samewise.pipeline.scoring import Scoring

DOUBTFUL, OTHERS = 3000, 500  # the pool: the pairs nearest to even odds, and a sample of the rest


def doubtful_pairs(evidence: Evidence, odds: Floats) -> Longs:
    by_doubt = np.argsort(np.abs(odds), kind="stable")
    rest = by_doubt[DOUBTFUL:]
    chosen = np.concatenate((by_doubt[:DOUBTFUL], rest[:: len(rest) // OTHERS + 1]))
    return union(pack(evidence.left[chosen], evidence.right[chosen]))


def one_blas_thread(method: Function) -> Function:
    """The learner's matrices are small: more threads only wait on each other, and would make sums vary."""
    return cast(Function, ThreadpoolController().wrap(limits=1, user_api="blas")(method))


@dataclass(frozen=True)
class LearnerPass:
    learner: Learner
    fitted_learner: FittedLearner | None
    passes: Sequence[Pass]  # those before this one
    taught = True
    trust = 1.0

    def score(self, context: ScoringContext, evidence: Evidence, before: Floats) -> Floats:
        fitted_learner, pairs = self.fitted_learner, Pairs(context, evidence, before, self.passes)
        if fitted_learner is None or not len(before):
            return before.copy()
        parts = in_batches(
            lambda at: fitted_learner.odds(self.learner.features(pairs.take(at))), len(before), 4096
        )
        return np.concatenate(parts)

    def untaught(self) -> "LearnerPass":
        return self

    def with_graphs(self, change: GraphChange) -> "LearnerPass":
        """A learner reads the graphs of only the pass just before it."""
        return replace(self, passes=(*self.passes[:-1], self.passes[-1].with_graphs(change)))


Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Matcher:
    model: str
    context: ScoringContext
    search: Search
    passes: Sequence[Pass]

    def extended(self, context: ScoringContext, pairs: Longs) -> Scoring:
        """Score pairs in a scene that has more records than the passes know. Its passes then know them."""
        evidence = context.corpus.compare(*unpack(pairs))
        scoring = Scoring(context, self.search, pairs, evidence, np.zeros(len(pairs), np.float32))
        scoring.replay(self.passes)
        return scoring

    def to_arrays(self) -> Arrays:
        corpus = self.context.corpus
        parts = {
            "model": self.model,
            "kinds": [kind.value for kind in corpus.kinds],
            "link": self.context.link,
        }
        parts |= {"records": corpus.records, "counts": corpus.counts, "holders": corpus.frequencies}
        parts |= {
            "chance": self.context.u_probabilities,
            "crowding": self.context.crowding,
            "search": self.search,
        }
        parts |= {f"pass{step}": fitted for step, fitted in enumerate(self.passes)}
        return {name: array for prefix, part in parts.items() for name, array in _flatten(prefix, part)}

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, learner: object = "default", examples: Arrays | None = None
    ) -> "Matcher":
        """With examples, the lesson is fitted again and becomes the last pass."""
        name, kinds = str(arrays["model"]), [Kind(kind) for kind in arrays["kinds"]]
        corpus = Corpus(kinds, _rebuild("records", Records, arrays), _rebuild("counts", Counts, arrays))
        corpus = corpus.of(corpus.records, np.asarray(arrays["holders"]))
        context = ScoringContext(
            corpus, _rebuild("chance", UProbabilities, arrays), arrays["crowding"], bool(arrays["link"])
        )
        model = model_named(name)
        passes = [_rebuild(f"pass{step}", model.pass_type, arrays) for step in range(model.passes)]
        if examples and len(examples["labels"]):
            passes.append(_rebuild("context", StatisticsPass, arrays))
            learning = learner_named(learner)
            fitted_learner = one_blas_thread(learning.fit)(
                examples["features"], examples["labels"], arrays["unlabelled"]
            )
            passes.append(LearnerPass(learning, fitted_learner, tuple(passes)))
        return cls(name, context, _rebuild("search", Search, arrays), passes)


def learner_arrays(context: Pass, unlabelled: Floats) -> Arrays:
    """What a lesson is fitted from, besides the examples."""
    return dict(_flatten("context", context)) | {"unlabelled": unlabelled}


def _flatten(name: str, part: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    if hasattr(part, "_fields"):
        for field, value in part._asdict().items():
            yield from _flatten(f"{name}.{field}", value)
    else:
        yield name, np.asarray(part)


def _rebuild(name: str, kind: Any, arrays: Arrays) -> Any:
    if hasattr(kind, "_fields"):
        return kind(
            *(_rebuild(f"{name}.{field}", hint, arrays) for field, hint in get_type_hints(kind).items())
        )
    return arrays[name].item() if kind in (int, float, bool, str) else np.asarray(arrays[name])
