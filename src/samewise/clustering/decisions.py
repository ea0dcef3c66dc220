"""Match, review or distinct: the one decision rule, the sure groups that it makes, and the review queue.

`settle` holds the precedence of rules and answers, and `decide` applies the thresholds to what they leave
open. Runs, previews, `Project.score`, lookups and explanations all decide through these two.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from samewise.blocking.pairs import Numbers, components
from samewise.clustering.policy import EVEN, HIGH, Thresholds

Flags = NDArray[np.bool_]
Probabilities = NDArray[np.float32]
Codes = NDArray[np.int8]

DECISIONS = ("distinct", "review", "match")
DISTINCT, REVIEW, MATCH = range(3)  # places in DECISIONS
APART, OPEN, SAME = -1, 0, 1  # what answers and rules settle about a pair
JUST_UNDER = 0.0001  # the last decimal of a threshold


def settle(
    answer: Codes,
    *,
    forbidden: ArrayLike = False,
    blocked: ArrayLike = False,
    demanded: ArrayLike = False,
    identical: ArrayLike = False,
) -> Codes:
    """Return SAME, APART or OPEN for each pair. Where these collide, the first that applies wins:

    1. `forbidden`: a never-merge rule keeps the pair apart.
    2. `answer`: it is SAME or APART by the answers.
    3. `blocked`: joining it would put two rows of a duplicate-free source in one entity, or break one of the
       above for other rows of its entities. It stays open, since a "yes" could still join it.
    4. `demanded`: an always-merge rule joins it.
    5. `identical`: its rows have the same values, and these identify someone.
    """
    settled = np.where(np.logical_or(demanded, identical) & ~np.asarray(blocked), SAME, OPEN)
    settled = np.where(answer != OPEN, answer, settled)
    return np.where(forbidden, APART, settled).astype(np.int8)


def decide(
    score: NDArray[np.floating], thresholds: Thresholds, settled: ArrayLike = OPEN, doubted: ArrayLike = False
) -> Codes:
    """Return MATCH, REVIEW or DISTINCT for each pair. The score decides those that `settle` left open.

    A `doubted` pair is at most up for review, however high it scores: its national ids clash, say, or the
    rest of its two groups do not match.
    """
    is_match = (score >= np.float32(thresholds.match_from)) & ~np.asarray(doubted)
    by_score = np.where(
        is_match, MATCH, np.where(score >= np.float32(thresholds.review_from), REVIEW, DISTINCT)
    )
    settled = np.asarray(settled)
    return np.where(settled == OPEN, by_score, np.where(settled == SAME, MATCH, DISTINCT)).astype(np.int8)


def in_words(decision: Codes) -> pl.Series:
    return pl.Series("decision", DECISIONS).gather(decision.astype(np.uint32))


@dataclass(frozen=True)
class Preview:
    """What two thresholds would lead to. Expectations take the scores at their word, over the candidates."""

    review_from: float
    match_from: float
    matches: int  # pairs of rows within the sure groups, listed or not
    listed_matches: int  # those of them that `pairs` and pairs.csv list
    to_review: int  # listed pairs
    questions: int  # pairs of sure groups that those lie between: one answer settles each
    false_matches: float  # expected among the matches
    missed_matches: float  # expected among the distinct pairs
    precision: float  # expected of the matches
    recall: float  # expected once the review is done

    @property
    def errors(self) -> float:
        return self.false_matches + self.missed_matches


@dataclass(frozen=True)
class ScoredPairs:
    """A run's listed pairs of rows, ready to be decided under any thresholds.

    `pairs` has `left`, `right` and `score`, and two more columns. `join_score` is the mean score between the
    two groups that the pair joined: 0 between two best-guess entities, and at least EVEN within one.
    `settled` is as `settle` returns it.
    """

    pairs: pl.DataFrame
    record: Numbers  # by row
    left_rows: int | None  # in a link, how many rows the left table has
    unlisted: float = 0  # the matches expected among pairs that score too low to be listed

    @cached_property
    def ends(self) -> tuple[Numbers, Numbers]:
        return self.pairs["left"].to_numpy(), self.pairs["right"].to_numpy()

    @cached_property
    def join_score(self) -> Probabilities:
        return self.pairs["join_score"].to_numpy()

    @cached_property
    def settled(self) -> Codes:
        return self.pairs["settled"].to_numpy()

    @cached_property
    def probability(self) -> Probabilities:
        """The score, or 0 or 1 where the pair is settled."""
        return np.where(self.settled, self.settled == SAME, self.pairs["score"].to_numpy())

    @cached_property
    def clustered_score(self) -> Probabilities:
        """The probability, held to the side of even odds that the best guess took."""
        together, apart = np.maximum(self.probability, EVEN), np.minimum(self.probability, EVEN - JUST_UNDER)
        return np.where(self.join_score > 0, together, apart)

    @cached_property
    def weight(self) -> NDArray[np.float64]:
        """How many pairs of rows each stands for. The further copies of a row are listed only against it."""
        left, right = self.ends
        if self.left_rows is not None:
            return np.ones(len(left))
        copied = self.record[left] == self.record[right]
        rows = 1.0 + np.bincount(left[copied], minlength=len(self.record))
        return np.where(copied, rows[left] / 2, rows[left] * rows[right])

    def groups(self, match_from: float, among: Flags | bool = True) -> Numbers:
        """Return the first row of each row's sure group, using only the pairs `among`."""
        holds = np.flatnonzero((self.join_score > EVEN) & (self.join_score >= np.float32(match_from)) & among)
        return components(len(self.record), *(side[holds] for side in self.ends))

    def cut(self, match_from: float) -> "SureGroups":
        """Cut the best-guess entities into the groups whose joins all reach `match_from`."""
        return SureGroups(self, match_from, self.groups(match_from))

    def preview(self, thresholds: Thresholds) -> Preview:
        return self.cut(thresholds.match_from).preview(thresholds.review_from)


@dataclass(frozen=True)
class SureGroups:
    """The groups of rows that are matches at one upper threshold."""

    scored: ScoredPairs
    match_from: float
    group: Numbers  # by row: the first row of its sure group

    @cached_property
    def match(self) -> Flags:
        left, right = self.scored.ends
        return np.asarray(self.group[left] == self.group[right])

    @cached_property
    def open(self) -> Flags:
        """The pairs that can be reviewed. A "no" also settles all but the surest between its two groups."""
        scored = self.scored
        undecided = ~self.match & (scored.settled == OPEN)
        if (refused := scored.settled == APART).any():
            undecided &= (scored.probability >= HIGH) | ~np.isin(self.between, self.between[refused])
        return np.asarray(undecided)

    @cached_property
    def review_score(self) -> Probabilities:
        """The score that `review_from` is compared with. It falls short of `match_from`."""
        return np.minimum(self.scored.clustered_score, max(self.match_from - JUST_UNDER, EVEN))

    @cached_property
    def between(self) -> NDArray[np.int64]:
        """For each pair, a number that stands for its two groups."""
        left, right = (self.group[side].astype(np.int64) for side in self.scored.ends)
        return np.asarray(np.minimum(left, right) * len(self.group) + np.maximum(left, right))

    @cached_property
    def sizes(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each group, how many rows it has, and how many of them are from the left table of a link."""
        size = len(self.group)
        left_groups = self.group[: self.scored.left_rows or 0]
        return np.bincount(self.group, minlength=size), np.bincount(left_groups, minlength=size)

    @cached_property
    def merged(self) -> tuple[int, float]:
        """How many pairs lie within groups, and the false ones expected. Listed pairs stand for the rest."""
        scored, (rows, lefts) = self.scored, self.sizes
        pairs = rows * (rows - 1) // 2 if scored.left_rows is None else lefts * (rows - lefts)
        group, weight = self.group[scored.ends[0][self.match]], scored.weight[self.match]
        stands_for = weight * pairs[group] / np.bincount(group, weight)[group]
        return int(pairs.sum()), float(
            (stands_for * (1 - scored.probability[self.match]))[~self._joined_by_user].sum()
        )

    @property
    def _joined_by_user(self) -> Flags:
        """For each match, whether an answer or a rule joined its sides, so that its score says nothing."""
        scored = self.scored
        if not (scored.settled == SAME).any():
            return np.zeros(self.match.sum(), np.bool_)
        group = scored.groups(self.match_from, scored.settled == OPEN)
        return np.asarray(group[scored.ends[0][self.match]] != group[scored.ends[1][self.match]])

    @property
    def precision(self) -> float:
        matches, false = self.merged
        return 1 - false / max(matches, 1)

    @cached_property
    def left_out(self) -> NDArray[np.float64]:
        """For each pair, the true pairs of rows that are expected to stay apart unless it is reviewed."""
        return np.asarray(self.scored.weight * self.scored.clustered_score * self.open)

    @cached_property
    def true_pairs(self) -> float:
        matches, false = self.merged
        return matches - false + float(self.left_out.sum()) + self.scored.unlisted

    def decide(self, review_from: float) -> Codes:
        """Decide the listed pairs. A pair within a group is a match on the strength of the whole group."""
        thresholds = Thresholds(min(review_from, self.match_from), self.match_from)
        score = np.where(self.match, np.float32(1), self.review_score)
        settled = np.where(self.match | self.open, OPEN, APART)
        return decide(score, thresholds, settled, doubted=~self.match)

    def review(self, review_from: float) -> Flags:
        return np.asarray(self.decide(review_from) == REVIEW)

    def preview(self, review_from: float) -> Preview:
        review, (matches, false) = self.review(review_from), self.merged
        missed = float(self.left_out[~review].sum()) + self.scored.unlisted
        return Preview(
            review_from=review_from,
            match_from=self.match_from,
            matches=matches,
            listed_matches=int(self.match.sum()),
            to_review=int(review.sum()),
            questions=pl.Series(self.between[review]).n_unique(),
            false_matches=false,
            missed_matches=missed,
            precision=self.precision,
            recall=1 - missed / self.true_pairs if self.true_pairs else 1,
        )


def queue(cut: SureGroups, thresholds: Thresholds) -> pl.DataFrame:
    """Return the pairs up for review: `left`, `right`, `score`, `settles`, and the groups they lie `between`.

    The pairs whose answers are expected to correct the most pairs of rows come first, and of those
    between two groups the best.
    """
    scored, (rows, lefts) = cut.scored, cut.sizes
    at = np.flatnonzero(cut.review(thresholds.review_from))
    left, right = (side[at] for side in scored.ends)
    a, b = cut.group[left], cut.group[right]
    settles = rows[a] * rows[b]
    if scored.left_rows is not None:
        settles = lefts[a] * (rows[b] - lefts[b]) + lefts[b] * (rows[a] - lefts[a])
    pairs = (
        scored.pairs[at]
        .select("left", "right", "score", "join_score")
        .with_columns(
            settles=settles,
            between=cut.between[at],
            low=np.minimum(scored.record[left], scored.record[right]),  # ties go by content, not by row
            high=np.maximum(scored.record[left], scored.record[right]),
        )
    )
    # The unlisted pairs between two groups score very low, or else were never candidates.
    listed = pl.len().over("between")
    chance = pl.col("score").cast(pl.Float64).sum().over("between") / (listed * pl.col("settles")).sqrt()
    guessed = chance.clip(EVEN, 1) if thresholds.strict else 1 - chance.clip(EVEN, 1)
    wrong = pl.when(pl.col("join_score") == 0).then(chance.clip(0, EVEN)).otherwise(guessed)
    return (
        pairs.sort("score", "low", "high", descending=[True, False, False], maintain_order=True)
        .with_columns(mends=(wrong * pl.col("settles")).round(6))
        .sort("mends", descending=True, maintain_order=True)
        .select("left", "right", "score", "settles", "between")
    )
