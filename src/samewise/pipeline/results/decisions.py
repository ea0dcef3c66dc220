"""A run's thresholds, the trade that they make, and what is left to review."""

from dataclasses import asdict

import polars as pl

from samewise.blocking.pairs import Numbers
from samewise.clustering.choosing import trade
from samewise.clustering.decisions import Preview, ScoredPairs, queue
from samewise.pipeline.results.frames import ends, rounded
from samewise.pipeline.results.run import Run


def scored(run: Run) -> ScoredPairs:
    left_rows = run.sources[0].rows.height if run.link else None
    return ScoredPairs(run.resolution.pairs, run.resolution.record, left_rows, run.resolution.policy.unlisted)


def sure_groups(run: Run, match_from: float | None = None) -> Numbers:
    """Return, by row, the first row of its sure group at this `match_from`, by default the run's."""
    return scored(run).cut(match_from or run.resolution.policy.thresholds.match_from).group


def outlook(run: Run) -> Preview:
    """Return the review work and the expected errors at the run's own thresholds."""
    return scored(run).preview(run.resolution.policy.thresholds)


def tradeoff(run: Run) -> pl.DataFrame:
    return pl.DataFrame([asdict(each) for each in trade(scored(run))])


def review_pairs(run: Run) -> pl.DataFrame:
    """Return every pair that is up for review, the most useful first. See `queue` for the columns."""
    thresholds = run.resolution.policy.thresholds
    return queue(scored(run).cut(thresholds.match_from), thresholds)


def conflicts(run: Run) -> pl.DataFrame:
    """Return the pairs in which a rule overruled something, or was overruled."""
    overruled = run.resolution.pairs.filter(pl.col("overruled").is_not_null())
    return with_ids(run, overruled, "decision", "rule", "overruled")


def with_ids(run: Run, pairs: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Return pairs of rows by source and id, with their score and these further columns."""
    named = ends(run, pairs["left"], pairs["right"])
    return named.with_columns(score=rounded(pairs["score"])).hstack(pairs.select(columns))
