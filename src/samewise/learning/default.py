"""The default learner: a Gaussian process that corrects the model's log-odds.

With no answers it is the model. An answer moves the pairs that resemble the answered one: in what the
networks see, in how each field agrees, and in the very words and values that differ.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
from scipy import linalg, sparse

from samewise.compare.evidence import FULL
from samewise.compare.levels import LEVELS, MISSING
from samewise.compare.overlap import NOTED_WORDS
from samewise.compiled import Doubles, Flags, Floats, Ints, in_batches
from samewise.learning.protocol import Pairs
from samewise.model.default import TITLED, UNTITLED, StatisticsPass, shipped_networks
from samewise.model.features import AT_LOST_WORDS, AT_TABLE, SURE
from samewise.model.network import LANES, through
from samewise.model.protocol import probability

# How far, in log-odds, answers are expected to move all pairs at once, and pairs near each other.
SHIFT, LOCAL = 0.8, 1.5
REACH = 5.0  # the squared distance within which pairs are near
MISTAKES = 0.02  # the share of answers that are thought to be wrong
MOST_STEPS, LONGEST_STEP, SETTLED = 30, 3.0, 0.05
LEAST_CURVATURE = 0.02  # keeps a step short where the model is sure and an answer disagrees


@dataclass(frozen=True)
class Points:
    prior: Floats  # log-odds before any answer
    dense: Floats  # scaled so that each feature's weight has a spread of 1
    tokens: sparse.csr_array  # likewise

    def kernel(self, other: "Points") -> Floats:
        total = self.dense @ other.dense.T
        ours, theirs = (np.einsum("ij,ij->i", points.dense, points.dense) for points in (self, other))
        total += LOCAL**2 * np.exp((2 * total - ours[:, None] - theirs) / REACH) + SHIFT**2
        used = np.unique(other.tokens.indices)
        shared = _only(self.tokens, used) @ _only(other.tokens, used).T
        return np.asarray(total + shared.toarray(), np.float32)


def _only(tokens: sparse.csr_array, used: Ints) -> sparse.csr_array:
    """Return the tokens renumbered to the slots in use, since a transpose costs as much as its width."""
    used = np.append(used, tokens.shape[1])
    place = np.searchsorted(used, tokens.indices)
    data = tokens.data * (used[place] == tokens.indices)
    kept = sparse.csr_array((data, place, tokens.indptr.copy()), (tokens.shape[0], len(used)))
    kept.eliminate_zeros()
    return kept


@dataclass(frozen=True)
class Posterior:
    answered: Points
    pull: Doubles  # of each answer
    factor: Floats  # Cholesky's, of the kernel with each answer's own variance on its diagonal

    def odds(self, points: Points) -> Floats:
        """Return the prior plus `points.kernel(answered) @ pull`, without forming that kernel.

        Each pair's sums are taken in a fixed order, so its place in the batch cannot break a tie.
        """
        layer, slots, by_slot = self._weights
        sums = through(layer, points.dense)
        linear, near = sums[:, 0], sums[:, 1 : 1 + len(self.pull)]
        near = near - (points.dense**2).sum(axis=1, keepdims=True) / np.float32(REACH)
        np.exp(near, out=near)
        near *= self.pull.astype(np.float32)
        shift = linear + near.sum(axis=1) + _only(points.tokens, slots) @ by_slot
        return np.asarray(points.prior + shift, np.float32)

    @cached_property
    def _weights(self) -> tuple[Floats, Ints, Doubles]:
        """A layer for the linear term and each answer's local one; the answers' tokens; and their weights."""
        dense, tokens = self.answered.dense, self.answered.tokens
        linear = np.append(self.pull @ dense, SHIFT**2 * self.pull.sum())
        local = np.vstack((2 * dense.T / REACH, np.log(LOCAL**2) - (dense**2).sum(axis=1) / REACH))
        unused = np.zeros((len(linear), -(1 + len(dense)) % LANES))  # whole vectors are much quicker
        layer = np.ascontiguousarray(np.column_stack((linear, local, unused)), np.float32)
        slots = np.unique(tokens.indices)
        return layer, slots, self.pull @ _only(tokens, slots)

    def covariance(self, points: Points) -> Floats:
        known = linalg.solve_triangular(self.factor, self.answered.kernel(points), lower=True)
        return np.asarray(points.kernel(points) - known.T @ known, np.float32)


def fit_process(points: Points, labels: Flags) -> Posterior:
    """Fit the posterior by Newton's method. An answer that is likely to be a mistake loses its pull."""
    kernel = points.kernel(points)
    expected = probability(np.where(labels, 1, -1) * points.prior / np.sqrt(1 + kernel.diagonal() / 2))
    weight = expected * (1 - MISTAKES) / (expected * (1 - MISTAKES) + (1 - expected) * MISTAKES)
    shift, pull = np.zeros(len(labels)), np.zeros(len(labels))
    for _ in range(MOST_STEPS):
        match = probability(points.prior + shift).astype(np.float64)
        curvature = weight * np.maximum(match * (1 - match), LEAST_CURVATURE)
        system = kernel.copy()
        system[np.diag_indices_from(system)] += 1 / curvature
        factor = linalg.cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
        slope = (weight * (labels - match) - pull) / curvature
        step = linalg.cho_solve((factor, True), slope.astype(np.float32), check_finite=False)
        change = kernel @ step
        largest = np.abs(change).max(initial=0)
        damping = LONGEST_STEP / max(largest, LONGEST_STEP)
        pull, shift = pull + damping * step, shift + damping * change
        if largest < SETTLED:
            break
    return Posterior(points, pull, factor)


# How far, in log-odds, each kind of feature is expected to move a pair. Larger learns faster and errs more.
SLOPE, HIDDEN, GENERIC, LEVEL, SIMILARITY = 0.2, 0.5, 0.35, 0.4, 0.7
KEPT_WORD, LOST_WORD, VALUE, RECORD = 0.25, 0.7, 0.6, 0.5

TRUST = 0.8  # the share of the model's log-odds that is believed: real tables surprise it
# Answers that are all alike show that the line is misplaced but not where it lies, so they move a pair only
# this far. Each answer of the rarer kind allows as much again.
ONE_SIDED_REACH = 1.5
# A few answers say little about other pairs, and are often the mistakes that someone happened to see. So in
# the results, n answers move a pair by at most (n / FEW) ** EASING. A smaller FEW learns sooner but errs.
FEW, EASING = 16, 6
NO_DOUBT = 3.0  # log-odds; a higher figure has more of a large table's pairs corrected
NEGLIGIBLE = 2e-4  # log-odds, which move a score by half of its last decimal
BATCH = 1024  # pairs that are set beside the answers at once; more would fall out of cache
MOST_EXAMPLES = 1500  # fitting is cubic; the answers left out are those that would change least
COMMON = 5  # records that must hold a value for it to get a weight of its own
VALUE_FIELDS = 12
TOKEN_BITS = 23  # few enough to be exact in a 32-bit float
TOKEN_SPREADS = np.repeat(
    np.array([KEPT_WORD, LOST_WORD, VALUE, RECORD], np.float32), (NOTED_WORDS, NOTED_WORDS, VALUE_FIELDS, 2)
)
TOKENS = len(TOKEN_SPREADS)


@dataclass(frozen=True)
class Frame:
    """The centre and scale of the features.

    The centre is the usual doubtful pair, so no feature moves all pairs.
    """

    centre: Floats
    scale: Floats

    @classmethod
    def around(cls, features: Floats) -> "Frame":
        doubt = probability(features[:, 0]) * probability(-features[:, 0])
        doubt /= doubt.sum() + np.float32(1e-9)
        centre, hidden = doubt @ features[:, :-TOKENS], slice(1, len(shipped_networks(TITLED)[-1].last))
        scale = np.ones_like(centre)
        scale[0] = SLOPE
        scale[hidden] = HIDDEN / np.sqrt((doubt @ (features[:, hidden] - centre[hidden]) ** 2).sum() + 1e-3)
        return cls(centre, scale)

    def points(self, features: Floats) -> Points:
        slots = features[:, -TOKENS:].astype(np.int32)
        row, column = np.nonzero(slots)
        start = np.searchsorted(row, np.arange(len(slots) + 1))
        tokens = sparse.csr_array(
            (TOKEN_SPREADS[column], slots[row, column], start), (len(slots), 1 << TOKEN_BITS)
        )
        dense = features[:, :-TOKENS] - self.centre
        dense *= self.scale
        return Points(TRUST * features[:, 0], dense, tokens)


@dataclass(frozen=True)
class Correction:
    frame: Frame
    posterior: Posterior
    most: float  # that it may move a pair, in log-odds
    # The furthest that it lowers a match and raises a non-match, among the answered pairs and a sample.
    most_lowered: float = np.inf
    most_raised: float = np.inf

    def cautious(self) -> "Correction":
        return replace(self, most=min(self.most, (len(self.posterior.pull) / FEW) ** EASING))

    def odds(self, features: Floats) -> Floats:
        parts = in_batches(
            lambda at: self.posterior.odds(self.frame.points(features[at])), len(features), BATCH
        )
        prior = self.prior(features[:, 0])
        return np.asarray(prior + np.clip(np.concatenate(parts) - prior, -self.most, self.most))

    def prior(self, odds: Floats) -> Floats:
        return TRUST * np.clip(odds, -SURE, SURE)

    def may_unsettle(self, odds: Floats) -> Flags:
        prior = self.prior(odds)
        lowest, highest = prior - min(self.most, self.most_lowered), prior + min(self.most, self.most_raised)
        return (lowest < NO_DOUBT) & (highest > -NO_DOUBT) & (self.most > NEGLIGIBLE)

    def measured_on(self, features: Floats) -> "Correction":
        prior = self.prior(features[:, 0])
        shift = self.odds(features) - prior
        lowered, raised = (float(each.max(initial=0)) for each in (-shift[prior > 0], shift[prior < 0]))
        return replace(self, most_lowered=lowered, most_raised=raised)

    def covariance(self, features: Floats) -> Floats:
        return self.posterior.covariance(self.frame.points(features))


class DefaultLearner:
    def features(self, pairs: Pairs) -> Floats:
        """Return the log-odds, the network's last layer and inputs, each field's agreement, and tokens."""
        evidence, (count, fields) = pairs.evidence, pairs.evidence.level.shape
        generic = cast(StatisticsPass, pairs.passes[-1]).features(pairs.context, evidence, pairs.odds)
        # Whatever the table's size, so that one project's examples can teach another.
        series = TITLED if pairs.context.corpus.layout.title >= 0 else UNTITLED
        hidden = shipped_networks(series)[-1].hidden(generic)
        generic[:, AT_TABLE:AT_LOST_WORDS] = 0  # the same for every pair of a table
        level = evidence.level[:, :, None]
        at_least = (level >= np.arange(1, len(LEVELS))) - np.float32(0.5) * (level > MISSING)
        parts = (
            np.clip(pairs.odds, -SURE, SURE)[:, None],
            hidden,
            generic * GENERIC,
            at_least.reshape(count, fields * (len(LEVELS) - 1)) * LEVEL,
            evidence.similarity.reshape(count, fields * 2) * np.float32(SIMILARITY / FULL),
            _tokens(pairs),
        )
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def feature_fields(self, pairs: Pairs) -> Ints:
        fields, title = np.arange(len(pairs.context.corpus.kinds)), pairs.context.corpus.layout.title
        values = np.pad(fields, (0, VALUE_FIELDS), constant_values=-1)[:VALUE_FIELDS]
        tokens = (np.full(2 * NOTED_WORDS, title), values, [-1, -1])
        tail = np.concatenate((np.repeat(fields, len(LEVELS) - 1), np.repeat(fields, 2), *tokens))
        width = self.features(pairs.take(slice(0))).shape[1]
        return np.pad(tail, (width - len(tail), 0), constant_values=-1).astype(np.int32)

    def fit(self, features: Floats, labels: Flags, unlabelled: Floats) -> Correction:
        frame, sign = Frame.around(unlabelled), np.where(labels, 1, -1).astype(np.float32)
        most = ONE_SIDED_REACH * float(1 + min(labels.sum(), (~labels).sum()))

        def fit_hardest(margin: Floats) -> Correction:
            chosen = np.argsort(margin, kind="stable")[:MOST_EXAMPLES]
            return Correction(frame, fit_process(frame.points(features[chosen]), labels[chosen]), most)

        margin = sign * TRUST * features[:, 0]
        fitted_learner = fit_hardest(margin)
        if len(labels) > MOST_EXAMPLES:  # the lesson has changed which are easy, so choose again
            fitted_learner = fit_hardest(np.minimum(margin, sign * fitted_learner.odds(features)))
        return fitted_learner.measured_on(np.vstack((features[:MOST_EXAMPLES], unlabelled)))


def _tokens(pairs: Pairs) -> Ints:
    """Return hashes of the title's words, of pairs of common values, and of the two records. 0 is none."""
    evidence, corpus = pairs.evidence, pairs.context.corpus
    out = np.zeros((evidence.size, TOKENS), np.uint64)
    if evidence.words.size:
        words = evidence.words.astype(np.uint64)
        tagged = (2 * words + np.arange(2, dtype=np.uint64)[:, None]) * (words > 0)
        out[:, : 2 * NOTED_WORDS] = tagged.reshape(-1, 2 * NOTED_WORDS)
    left, right = corpus.records.hashes[evidence.left], corpus.records.hashes[evidence.right]
    common = np.minimum(corpus.frequencies[evidence.left], corpus.frequencies[evidence.right]) >= COMMON
    values = ((left + right) * common)[:, :VALUE_FIELDS]
    out[:, 2 * NOTED_WORDS : 2 * NOTED_WORDS + values.shape[1]] = values
    out[:, -2], out[:, -1] = left.sum(axis=1), right.sum(axis=1)
    return np.asarray((out * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - TOKEN_BITS), np.int32)
