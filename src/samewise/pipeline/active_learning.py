"""Active learning: a run held between scoring and clustering, to choose questions and learn from them.

It also measures, by permutation, how much each field matters to what was learnt.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from samewise.blocking.pairs import among, pack, union, unpack
from samewise.clustering.constraints import Answer, Constraints, sides
from samewise.compare.evidence import Evidence
from samewise.compiled import Doubles, Flags, Floats, Ints, Longs, in_batches
from samewise.errors import SamewiseError
from samewise.learning.importance import (
    ROWS_OF_EACH,
    SHUFFLES,
    as_shares,
    field_importance,
)
from samewise.learning.label_store import Rows, teaching
from samewise.learning.named import learner_named, strategy_named
from samewise.learning.protocol import FittedLearner, ModelCorrection, Pairs, Turn
from samewise.learning.questions import WINDOW, stopped_helping
from samewise.model.default import NetworkPass, StatisticsPass
from samewise.model.protocol import Pass, ScoringContext, probability, score
from samewise.model.statistics import fit_statistics
from samewise.pipeline.grouping import group_records
from samewise.pipeline.job import Examples, Job
from samewise.pipeline.matcher import LARGE_TABLE, LearnerPass, ScoredLinks, doubtful_pairs, one_blas_thread
from samewise.pipeline.results.run import Resolution
from samewise.pipeline.scoring import Scoring, further_candidates
from samewise.pipeline.stages import conclude, score_without_answers


def needs_preparing(context: ScoringContext, passes: Sequence[Pass]) -> bool:
    """Return whether a learner begins with a wider search, and with statistics of the model's final scores.

    In a large table the search would reach few of the records, and the last network's statistics serve.
    """
    return context.corpus.counts.records < LARGE_TABLE or not isinstance(passes[0], NetworkPass)


class LearnerFit:
    """Fits the job's learner to its answers, on top of the model's scores."""

    def __init__(self, job: Job, scoring: Scoring, record: Ints, unlabelled: Floats | None = None) -> None:
        """`unlabelled` is that of an earlier fit's `Examples`, which need not be computed again."""
        self._job, self._answers, self._learner = job, list(job.answers), learner_named(job.learner)
        self._scoring, self._record, self._sample = scoring, record, unlabelled
        self._known: dict[int, Floats] = {}  # features, by packed pair of records
        self._last_fit: tuple[list[Answer], FittedLearner | None] | None = None

    @one_blas_thread
    def corrected(self) -> tuple[Scoring, Examples | None]:
        """Return the scores after the learner's pass, and its examples. With none, it has no pass."""
        features, labels = self._examples(self._answers)
        scoring = replace(self._scoring, passes=list(self._scoring.passes))
        if not len(labels):
            return scoring, None
        scoring.advance(self._taught())
        return scoring, Examples(features, labels, self._unlabelled)

    def _packed(self, answers: list[Answer]) -> Longs:
        rows = np.array([answer[:2] for answer in answers], np.int64).reshape(-1, 2)
        return pack(*self._record[rows.T])

    def _compare(self, keys: Longs) -> Pairs:
        context, passes = self._scoring.context, self._scoring.passes
        evidence = context.corpus.compare(*unpack(keys))
        return Pairs(context, evidence, score(passes, context, evidence), passes)

    def _features(self, pairs: Pairs) -> Floats:
        return np.concatenate(
            in_batches(lambda at: self._learner.features(pairs.take(at)), pairs.evidence.size)
        )

    def _examples(self, answers: list[Answer]) -> tuple[Floats, Flags]:
        """Return the features and labels of another run's examples, then of these answers."""
        sure = teaching(answers)
        keys = self._packed(sure).tolist()
        new = np.array([key for key in dict.fromkeys(keys) if key not in self._known], np.int64)
        found = self._features(self._compare(new))
        self._known |= zip(new.tolist(), found, strict=True)
        features = np.vstack((found[:0], *(self._known[key] for key in keys)))
        labels = np.array([answer.same for answer in sure], np.bool_)
        if earlier := self._job.examples:
            if earlier.features.shape[1] != features.shape[1]:
                raise SamewiseError("the other project was taught with other columns or another learner")
            features, labels = (
                np.vstack((earlier.features, features)),
                np.append(earlier.labels, labels),
            )
        return features, labels

    def _fit(self, answers: list[Answer]) -> FittedLearner | None:
        return self._learner.fit(*self._examples(answers), self._unlabelled)

    @cached_property
    def _unlabelled(self) -> Floats:
        """The features of the doubtful pairs. With the pool's, a fit would depend on `among`."""
        return self._features(self._compare(self._doubtful)) if self._sample is None else self._sample

    @cached_property
    def _doubtful(self) -> Longs:
        return doubtful_pairs(self._scoring.evidence, self._scoring.odds)

    def _fitted_learner(self) -> FittedLearner | None:
        answers = teaching(self._answers)
        if self._last_fit is None or self._last_fit[0] != answers:
            self._last_fit = answers, self._fit(answers)
        return self._last_fit[1]

    def _taught(self) -> LearnerPass:
        taught = len(self._examples(self._answers)[1])
        return LearnerPass(
            self._learner, self._fitted_learner() if taught else None, tuple(self._scoring.passes)
        )


class ActiveLearner(LearnerFit):
    """What it has learnt depends only on its answers, never on how or when they were asked."""

    def __init__(
        self,
        job: Job,
        progress: Callable[[str], None] = lambda _: None,
        strategy: object = "default",
        seed: int = 0,
        among: Ints | Longs | None = None,
    ) -> None:
        self._seed, self._among, self._strategy = seed, among, strategy_named(strategy)
        scoring, self._copies, self._keys = score_without_answers(job, progress)
        super().__init__(job, scoring, self._copies.record)
        self._untaught = scoring
        if needs_preparing(scoring.context, scoring.passes):
            self._untaught = self._look_further()
            statistics = fit_statistics(scoring.context, scoring.evidence, scoring.odds)
            scoring.passes.append(StatisticsPass(statistics))
        self._queue: list[int] = []

    @one_blas_thread
    def ask(self, skip: Collection[Rows] = ()) -> Rows | None:
        """Return the rows of the next question that is not in `skip`, or None if nothing is left to ask."""
        pool, features, rows = self._pool
        left, right = pool.evidence.left, pool.evidence.right
        keys, asked = pack(left, right), self._packed(self._answers)
        skipped = pack(*(self._copies.record[side] for side in sides(list(skip))))
        askable = ~among(keys, union(asked, skipped)) & ~self._implied(left, right)
        self._queue = [place for place in self._queue if askable[place]]
        if not self._queue:
            if not askable.any():
                return None
            fitted_learner, sure = self._fitted_learner(), teaching(self._answers)
            pooled = among(self._packed(sure), keys)
            turn = Turn(
                pairs=pool,
                features=features,
                odds=fitted_learner.odds(features) if fitted_learner else pool.odds,
                fitted_learner=fitted_learner,
                answered=np.searchsorted(keys, self._packed(sure)[pooled]),
                labels=np.array([answer.same for answer in sure], np.bool_)[pooled],
                askable=askable,
                random=np.random.default_rng([self._seed, len(self._answers)]),
                entities=self._entities,
            )
            self._queue = list(self._strategy.choose(turn))
        left_row, right_row = rows[self._queue[0]].tolist()
        return left_row, right_row

    def tell(self, answer: Answer) -> None:
        self._answers.append(answer)

    def set_answers(self, answers: Sequence[Answer]) -> None:
        """Replace the answers. If any is taken back, so are the questions that were chosen after it."""
        if self._answers != answers[: len(self._answers)]:
            self._queue = []
        self._answers = list(answers)

    @property
    @one_blas_thread
    def stopped_helping(self) -> bool:
        """Whether the latest answers have changed almost no decision."""
        if len(answers := teaching(self._answers)) < WINDOW:
            return False
        pool, features, _ = self._pool
        learners = self._fit(answers[:-WINDOW]), self._fitted_learner()
        before, now = (fitted.odds(features) if fitted else pool.odds for fitted in learners)
        return stopped_helping(before, now, int((self._scoring.odds > 0).sum()))

    def importance(self) -> dict[str, float]:
        """Return each field's share of what moves the scores."""
        (pool, features, _), fitted_learner = self._pool, self._fitted_learner()
        if fitted_learner is None:
            raise SamewiseError('this learner needs more answers, both "yes" and "no", to weigh the fields')
        if isinstance(fitted_learner, ModelCorrection):  # the model's own share counts too
            shares = evidence_importance([*pool.passes, self._taught()], pool.context, self._scoring.evidence)
        else:
            shares = field_importance(
                fitted_learner, features, self._learner.feature_fields(pool), len(self._job.kinds)
            )
        return dict(zip(self._job.kinds, shares.tolist(), strict=True))

    @one_blas_thread
    def conclude(self) -> Resolution:
        """Finish the run with the answers so far. More questions can be asked afterwards."""
        job = replace(self._job, answers=tuple(self._answers))
        scoring, examples = self.corrected()
        resolution = conclude(job, scoring if examples else self._untaught, self._copies, self._keys)
        if not examples or resolution.matcher is None:
            return resolution
        matcher = replace(resolution.matcher, model_links=ScoredLinks.of(self._scoring))
        return replace(resolution, matcher=matcher, examples=examples)

    def _look_further(self) -> Scoring:
        """Bring in likely matches that the search missed, and return the scoring as it was without them."""
        scoring, candidates, scored = self._scoring, self._scoring.candidates, slice(len(self._scoring.odds))
        corpus, likely = scoring.context.corpus, scoring.odds > 0
        matched = np.zeros(corpus.records.size, np.bool_)
        matched[scoring.evidence.left[likely]] = matched[scoring.evidence.right[likely]] = True
        pairs = further_candidates(scoring.context, matched)
        scoring.include(pairs[~among(pairs, scoring.candidates)], hopeful_only=True)
        evidence, odds = scoring.evidence.take(scored), scoring.odds[scored]  # views, so nothing is copied
        return replace(scoring, candidates=candidates, evidence=evidence, odds=odds, passes=[*scoring.passes])

    @cached_property
    def _pool(self) -> tuple[Pairs, Floats, Longs]:
        """The pairs that can be asked about, sorted as packed; their features; their rows."""
        scoring, copies = self._scoring, self._copies
        if self._among is None:
            keys = union(self._doubtful, self._packed(self._answers))
            rows = copies.first[np.stack(unpack(keys), axis=1)].astype(np.int64)
            turn = np.diff(scoring.context.corpus.records.source[copies.record[rows]])[:, 0] < 0
            rows[turn] = rows[turn, ::-1]  # the earlier source is shown on the left
        else:
            keys, first = np.unique(pack(*copies.record[self._among.T]), return_index=True)
            rows = self._among[first].astype(np.int64)
        pairs = self._compare(keys)
        return pairs, self._features(pairs), rows

    @cached_property
    def _entities(self) -> tuple[Ints, Longs] | None:
        """By side and pair of the pool, before any answer: that record's entity, and the entity's rows."""
        if self._job.link:
            return None
        root = group_records(
            replace(self._job, answers=()), replace(self._scoring), self._copies, Constraints(())
        ).root
        entity = root[np.stack(self._pool[0].evidence[:2])]
        return entity, np.bincount(root, self._copies.rows).astype(np.int64)[entity]

    def _implied(self, left: Ints, right: Ints) -> Flags:
        """Return, by pair of records, whether the answers already settle it."""
        record, source = self._copies.record, self._scoring.context.corpus.records.source
        constraints = Constraints((int(record[a]), int(record[b]), same) for a, b, same in self._answers)
        implied = np.logical_or(*constraints.implies(left, right)) | (left == right)
        answered = np.array(constraints.yes, np.int64).ravel()
        for number, table in enumerate(self._job.tables):
            if self._job.duplicate_free.get(table.name):  # an entity has room for only one of its records
                taken = union(constraints.leaders(answered[source[answered] == number]))
                a, b = (
                    (source[side] == number) | among(constraints.leaders(side), taken)
                    for side in (left, right)
                )
                implied |= a & b
        return np.asarray(implied)


def evidence_importance(passes: Sequence[Pass], context: ScoringContext, evidence: Evidence) -> Doubles:
    """Return each field's share of how far the model's scores move when its evidence is shuffled."""
    random, fields = np.random.default_rng(0), evidence.level.shape[1]
    sample = evidence.take(random.permutation(evidence.size)[: SHUFFLES * ROWS_OF_EACH])
    before, donors = probability(score(passes, context, sample)), sample.take(random.permutation(sample.size))
    moved = np.zeros(fields)
    for field in range(fields):
        own = np.arange(fields) == field
        shuffled = sample._replace(
            level=np.where(own, donors.level, sample.level),
            differences=np.where(own, donors.differences, sample.differences),
            similarity=np.where(own[:, None], donors.similarity, sample.similarity),
        )
        if field == context.corpus.layout.title:
            shuffled = shuffled._replace(wording=donors.wording, leftover=donors.leftover, words=donors.words)
        moved[field] = np.abs(probability(score(passes, context, shuffled)) - before).sum()
    return as_shares(moved)
