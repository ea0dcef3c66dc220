"""The order in which to review."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.blocking.pairs import Numbers, components
from samewise.clustering.thresholds import EVEN, HIGH, Thresholds, named

Flags = NDArray[np.bool_]
Chances = NDArray[np.float32]

JUST_UNDER = 0.0001  # the last decimal of a threshold


@dataclass(frozen=True)
class Preview:
    """The expectations take the scores at their word, and count only the pairs that were candidates."""

    review_from: float
    match_from: float
    matches: int  # pairs of rows within the sure groups, listed or not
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
class Scored:
    # left, right, score; bond, which is 0 between two best-guess entities and at least EVEN within one; and
    # settled, which is 1 or -1 where an answer or a rule leaves no doubt.
    pairs: pl.DataFrame
    record: Numbers  # by row
    left_rows: int | None  # in a link, how many rows the left table has
    unlisted: float = 0  # the matches expected among fainter pairs

    @cached_property
    def ends(self) -> tuple[Numbers, Numbers]:
        return self.pairs["left"].to_numpy(), self.pairs["right"].to_numpy()

    @cached_property
    def bond(self) -> Chances:
        return self.pairs["bond"].to_numpy()

    @cached_property
    def settled(self) -> NDArray[np.int8]:
        return self.pairs["settled"].to_numpy()

    @cached_property
    def chance(self) -> Chances:
        return np.where(self.settled, self.settled > 0, self.pairs["score"].to_numpy())

    @cached_property
    def standing(self) -> Chances:
        """The chance, held to the side of even odds that the best guess took."""
        return np.where(
            self.bond > 0, np.maximum(self.chance, EVEN), np.minimum(self.chance, EVEN - JUST_UNDER)
        )

    @cached_property
    def weight(self) -> NDArray[np.float64]:
        """How many pairs of rows each stands for, as further copies of a row are listed only against it."""
        left, right = self.ends
        if self.left_rows is not None:
            return np.ones(len(left))
        copied = self.record[left] == self.record[right]
        rows = 1.0 + np.bincount(left[copied], minlength=len(self.record))
        return np.where(copied, rows[left] / 2, rows[left] * rows[right])

    def groups(self, match_from: float, among: Flags | bool = True) -> Numbers:
        holds = np.flatnonzero((self.bond > EVEN) & (self.bond >= np.float32(match_from)) & among)
        return components(len(self.record), *(side[holds] for side in self.ends))

    def cut(self, match_from: float) -> "Cut":
        return Cut(self, match_from, self.groups(match_from))

    def preview(self, thresholds: Thresholds) -> Preview:
        return self.cut(thresholds.match_from).preview(thresholds.review_from)


@dataclass(frozen=True)
class Cut:
    scored: Scored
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
        undecided = ~self.match & (scored.settled == 0)
        if (refused := scored.settled < 0).any():
            undecided &= (scored.chance >= HIGH) | ~np.isin(self.between, self.between[refused])
        return np.asarray(undecided)

    @cached_property
    def standing(self) -> Chances:
        """What `review_from` is held against. A pair that is no match falls short of `match_from`."""
        return np.minimum(self.scored.standing, max(self.match_from - JUST_UNDER, EVEN))

    @cached_property
    def between(self) -> NDArray[np.int64]:
        """By pair: a number for the two groups."""
        left, right = (self.group[side].astype(np.int64) for side in self.scored.ends)
        return np.asarray(np.minimum(left, right) * len(self.group) + np.maximum(left, right))

    @cached_property
    def sizes(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """By group: its rows, and those from the left table of a link."""
        size = len(self.group)
        left_groups = self.group[: self.scored.left_rows or 0]
        return np.bincount(self.group, minlength=size), np.bincount(left_groups, minlength=size)

    @cached_property
    def merged(self) -> tuple[int, float]:
        """The pairs within groups, and the false ones expected. Those not listed are like those that are."""
        scored, (rows, lefts) = self.scored, self.sizes
        pairs = rows * (rows - 1) // 2 if scored.left_rows is None else lefts * (rows - lefts)
        group, weight = self.group[scored.ends[0][self.match]], scored.weight[self.match]
        stands_for = weight * pairs[group] / np.bincount(group, weight)[group]
        return int(pairs.sum()), float((stands_for * (1 - scored.chance[self.match]))[~self._vouched].sum())

    @property
    def _vouched(self) -> Flags:
        """By match: whether an answer or a rule joined its two sides, so that its own score says nothing."""
        scored = self.scored
        if not (scored.settled > 0).any():
            return np.zeros(self.match.sum(), np.bool_)
        group = scored.groups(self.match_from, scored.settled == 0)
        return np.asarray(group[scored.ends[0][self.match]] != group[scored.ends[1][self.match]])

    @property
    def precision(self) -> float:
        matches, false = self.merged
        return 1 - false / max(matches, 1)

    @cached_property
    def left_out(self) -> NDArray[np.float64]:
        """By pair: the true pairs expected to stay apart, unless it is reviewed."""
        return np.asarray(self.scored.weight * self.scored.standing * self.open)

    @cached_property
    def true_pairs(self) -> float:
        matches, false = self.merged
        return matches - false + float(self.left_out.sum()) + self.scored.unlisted

    def review(self, review_from: float) -> Flags:
        return self.open & (self.standing >= np.float32(review_from))

    def decisions(self, review_from: float) -> pl.Series:
        return named(self.match, self.review(review_from))

    def preview(self, review_from: float) -> Preview:
        review, (matches, false) = self.review(review_from), self.merged
        missed = float(self.left_out[~review].sum()) + self.scored.unlisted
        return Preview(
            review_from=review_from,
            match_from=self.match_from,
            matches=matches,
            to_review=int(review.sum()),
            questions=pl.Series(self.between[review]).n_unique(),
            false_matches=false,
            missed_matches=missed,
            precision=self.precision,
            recall=1 - missed / self.true_pairs if self.true_pairs else 1,
        )


def queue(cut: Cut, thresholds: Thresholds) -> pl.DataFrame:
    """`left`, `right`, `score`, `settles`: the best pair between each two sure groups in doubt.

    First come those whose answer is expected to mend the most pairs of rows.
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
        .select("left", "right", "score", "bond")
        .with_columns(
            settles=settles,
            between=cut.between[at],
            low=np.minimum(scored.record[left], scored.record[right]),  # ties go by content, not by row
            high=np.maximum(scored.record[left], scored.record[right]),
        )
    )
    # The unlisted pairs between two groups are faint, or else were never candidates.
    listed = pl.len().over("between")
    chance = pl.col("score").cast(pl.Float64).sum().over("between") / (listed * pl.col("settles")).sqrt()
    guessed = chance.clip(EVEN, 1) if thresholds.strict else 1 - chance.clip(EVEN, 1)
    wrong = pl.when(pl.col("bond") == 0).then(chance.clip(0, EVEN)).otherwise(guessed)
    return (
        pairs.sort("score", "low", "high", descending=[True, False, False], maintain_order=True)
        .with_columns(mends=(wrong * pl.col("settles")).round(6))
        .filter(pl.col("between").is_first_distinct())
        .sort("mends", descending=True, maintain_order=True)
        .select("left", "right", "score", "settles")
    )
