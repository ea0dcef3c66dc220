"""Whether a score of 0.9 means about 0.9, and whether a precision and a recall that are asked for are met."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import logit

import samewise
from benchmarks import harness
from benchmarks.data_sets import PUBLIC, tables
from samewise.blocking.pairs import components

EDGES = (0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99)
NINE_TENTHS = EDGES.index(0.85)
MOST_COUNTED = 100  # pairs of one set in one band, so that the large sets do not speak for all
FEWEST_SHOWN = 20
TICKS = (0.01, 0.1, 0.5, 0.9, 0.99)


def is_true(pairs: pl.DataFrame, truth: pl.DataFrame) -> pl.Series:
    if "entity" in truth.columns:
        left, right = (
            pairs[side].replace_strict(truth["id"], truth["entity"]) for side in ("left_id", "right_id")
        )
        return left == right
    return pairs.select(pl.struct("left_id", "right_id")).to_series().is_in(truth.to_struct().implode())


def bands(project: samewise.Project, truth: pl.DataFrame) -> pl.DataFrame:
    """A score of exactly 0 or 1 may be an answer's, so those are left out."""
    pairs = project.pairs.filter(pl.col("score") >= EDGES[0], pl.col("score") < 1)
    band = np.searchsorted(EDGES, pairs["score"].to_numpy(), "right") - 1
    pairs = pairs.with_columns(band=band, true=is_true(pairs, truth))
    return pairs.group_by("band").agg(pl.col("score", "true").mean(), pairs=pl.len()).sort("band")


def achieved(project: samewise.Project, data: Path, truth: pl.DataFrame, peers: harness.Peers) -> list[float]:
    """The entities' precision and recall, and the recall once every question of the review is answered."""
    rows = project.entities.select("_source", "_id", entity=pl.col("_entity").rank("dense").cast(pl.Int32))
    entity = {(source, record): number for source, record, number in rows.iter_rows()}
    yes = project.review_queue.filter(is_true(project.review_queue, truth))
    ends = (
        np.array([entity[row] for row in yes.select(f"{side}_source", f"{side}_id").iter_rows()], np.int32)
        for side in ("left", "right")
    )
    joined = components(rows.height + 1, *ends)
    now, reviewed = (peers.score(data, each) for each in (entity, {k: joined[n] for k, n in entity.items()}))
    return [now["p"], now["r"], reviewed["r"]]


def pooled(found: pl.DataFrame) -> pl.DataFrame:
    weight = pl.col("pairs").clip(upper_bound=MOST_COUNTED)
    means = ((pl.col(name) * weight).sum() / weight.sum() for name in ("score", "true"))
    return found.group_by("answers", "band").agg(*means).sort("answers", "band")


def draw(axes: Axes, found: pl.DataFrame) -> None:
    def line(points: pl.DataFrame, **style: Any) -> None:
        axes.plot(*(logit(points[name].clip(0.004, 0.998).to_numpy()) for name in ("score", "true")), **style)

    axes.axline((0, 0), slope=1, color="black", linestyle=":", linewidth=1, label="A perfect score")
    for at, (_, one) in enumerate(
        found.filter(pl.col("pairs") >= FEWEST_SHOWN).group_by("set", maintain_order=True)
    ):
        line(one, color="0.75", linewidth=0.8, marker=".", label=None if at else "One data set")
    line(pooled(found), color="tab:blue", linewidth=2.2, marker="o", label="All together")
    axes.set(title=f"{found['answers'][0]} answers", xlabel="Score", ylabel="Share that are true matches")
    axes.set_xticks(logit(TICKS), map(str, TICKS))
    axes.set_yticks(logit(TICKS), map(str, TICKS))
    axes.grid(color="0.93")
    axes.legend(loc="lower right")


def main() -> None:
    parser = harness.parser(__doc__, PUBLIC)
    parser.add_argument("--answers", type=int, default=100)
    parser.add_argument("--precision", type=float, default=0.99)
    parser.add_argument("--recall", type=float, default=0.98)
    parser.add_argument("--plot", type=Path, default=harness.ROOT / "build/reliability.png")
    parser.set_defaults(no_peers=True)
    options = parser.parse_args()
    peers, stages, every = harness.Peers(options), (0, options.answers), []
    columns = ("True at 0.9", "Precision", "Recall", "Reviewed")
    table = harness.Table("Data set", *(f"{column}, {answers}" for answers in stages for column in columns))
    for each in options.sets:
        data, cells = options.shared / "data" / each.name, []
        truth = pl.read_csv(data / "truth.csv", infer_schema=False)
        files = tables(data)
        start = samewise.link if files[1:] else samewise.dedupe
        project = start(*files, id="id", precision=options.precision, recall=options.recall)
        for answers in stages:
            if answers:
                project.label(project.oracle(data / "truth.csv"), budget=answers)
            every.append(bands(project, truth).with_columns(set=pl.lit(each.name), answers=answers))
            near = every[-1].filter(band=NINE_TENTHS).select("true", "pairs").rows()
            cells.append("".join(f"{true:.2f} of {pairs:,}" for true, pairs in near))
            cells += [f"{figure:.3f}" for figure in achieved(project, data, truth, peers)]
        table.row(each.name, *cells)

    found = pl.concat(every)
    print()
    table = harness.Table("Answers", *(f"From {edge}" for edge in EDGES))
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    for answers, axes in zip(stages, figure.subplots(1, 2), strict=True):
        some = found.filter(answers=answers)
        shown = {band: f"{score:.3f}: {true:.3f}" for _, band, score, true in pooled(some).iter_rows()}
        table.row(str(answers), *(shown.get(band, "") for band in range(len(EDGES))))
        draw(axes, some)
    options.plot.parent.mkdir(exist_ok=True)
    figure.savefig(options.plot, dpi=90)


if __name__ == "__main__":
    main()
