"""All in the report that is private: values, ids, files and reviewers. A safe report never makes it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import logit

from samewise.clustering.decisions import DECISIONS
from samewise.clustering.thresholds import HOPELESS, Thresholds
from samewise.explain.inquiry import members
from samewise.learning.label_store import LabelStore
from samewise.pipeline.results.decisions import conflicts
from samewise.pipeline.results.frames import Directory
from samewise.pipeline.results.outline import Naming
from samewise.pipeline.results.references import rows_of
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import Summary, notes
from samewise.tables.columns import column

SIZES = (1, 2, 3, 4, 5, 6, 11, 21, 51, 101)  # the least of each bar
SUREST = 0.9999  # where the last bar begins
BAR_WIDTH = 0.3  # about, in log-odds


@dataclass(frozen=True)
class Column:
    name: str
    kind: str | None  # None if it is no evidence
    remark: str
    filled: float  # the share of the rows


@dataclass(frozen=True)
class Bar:
    low: float  # log-odds
    high: float
    pairs: dict[str, int]  # by decision


def columns(run: Run, summary: Summary, number: int) -> list[Column]:
    source = run.sources[number]
    kinds, remarks = summary.kinds.get(source.name, {}), dict(summary.set_aside.get(source.name, {}))
    for pairing in summary.pairings:
        theirs = dict.fromkeys(" + ".join(names) for name, names in pairing.items() if name != source.name)
        remarks |= dict.fromkeys(pairing.get(source.name, ()), f"compared with {', '.join(theirs)}")
    if source.origin.id:
        remarks[source.origin.id] = "the id"

    def filled(name: str) -> float:
        return int((column(source.rows, name).str.strip_chars() != "").sum()) / source.rows.height

    return [
        Column(name, kinds.get(name), remarks.get(name, ""), filled(name)) for name in source.rows.columns
    ]


def entity_sizes(run: Run) -> list[tuple[str, int]]:
    """How many entities hold so many rows, up to the largest."""
    sizes = np.bincount(run.resolution.entity)
    counts = np.bincount(np.searchsorted(SIZES, sizes[sizes > 0], "right") - 1, minlength=SIZES.index(5))
    names = [
        f"{least}+" if not beyond else str(least) if beyond == least + 1 else f"{least}–{beyond - 1}"
        for least, beyond in zip(SIZES, (*SIZES[1:], 0), strict=True)
    ]
    return list(zip(names, counts.tolist(), strict=False))


def score_bars(run: Run, thresholds: Thresholds) -> list[Bar]:
    """No bar straddles a threshold. The first and the last also hold all that lies beyond them."""
    pairs, edges = run.resolution.pairs, _edges(thresholds)
    odds = logit(pairs["score"].to_numpy().astype(np.float64))
    place = np.searchsorted(edges[1:-1], odds, "right")
    counts = {
        decision: np.bincount(place[(pairs["decision"] == decision).to_numpy()], minlength=len(edges) - 1)
        for decision in DECISIONS
    }
    return [
        Bar(float(edges[at]), float(edges[at + 1]), {name: int(each[at]) for name, each in counts.items()})
        for at in range(len(edges) - 1)
    ]


def threshold_odds(thresholds: Thresholds) -> NDArray[np.float64]:
    """Where the two lines are drawn. A threshold of 0 or 1 has no log-odds, and goes at the edge."""
    lines = np.array([thresholds.review_from, thresholds.match_from], np.float32).astype(np.float64)
    return np.asarray(logit(lines.clip(1 - SUREST, SUREST)))


def _edges(thresholds: Thresholds) -> NDArray[np.float64]:
    review, match = threshold_odds(thresholds)
    marks = min(logit(HOPELESS), review - BAR_WIDTH), review, match, logit(SUREST) + BAR_WIDTH
    stretches = pairwise(marks)
    return np.unique(
        np.concatenate([np.linspace(a, b, max(round((b - a) / BAR_WIDTH), 1) + 1) for a, b in stretches])
    )


ROWS_SHOWN = 3  # of a suspicious entity, beside its odd one
LARGEST_SHOWN = 5
CONFLICTS_SHOWN = 20
EXAMPLES_FROM = 1000  # a column's first rows


@dataclass(frozen=True)
class Row:
    id: str
    name: str
    rest: str


@dataclass(frozen=True)
class Suspect:
    entity: int
    size: int
    reason: str
    odd: Row
    others: list[Row]


@dataclass(frozen=True)
class Samples:
    sources: list[str]
    files: list[str | None]  # by source, without their folders
    examples: list[dict[str, str]]  # by source and column
    notes: list[str]
    largest: list[tuple[int, int, Row]]  # an entity, its size and its first row
    reviewers: list[tuple[str, int]]  # and how many answers each gave
    suspects: list[Suspect]
    conflicts: list[dict[str, object]]


def samples(run: Run, label_store: LabelStore, suspicious: pl.DataFrame, remarks: Sequence[str]) -> Samples:
    directory, naming = Directory(run), Naming(run)

    def shown(row: int) -> Row:
        source, id, values = directory.row(row)
        name = f"{source}:{id}" if len(run.sources) > 1 else id
        return Row(name, naming.name(source, values), naming.description(source, values))

    def suspect(odd: int, reason: str) -> Suspect:
        rows, record = members(run, odd), run.resolution.record
        others = rows[record[rows] != record[odd]][:ROWS_SHOWN].tolist()
        return Suspect(int(run.entity_ids[odd]), len(rows), reason, shown(odd), list(map(shown, others)))

    sizes = np.bincount(run.resolution.entity)
    largest = [
        (int(size), int(np.argmax(run.resolution.entity == entity)))
        for entity in np.argsort(-sizes, kind="stable")[:LARGEST_SHOWN]
        if (size := sizes[entity]) > 1
    ]
    entries = (label_store.case(each.left, each.right).in_force for each in label_store.standing())
    odd_rows = rows_of(suspicious["_id"], suspicious["_source"], run).tolist() if len(suspicious) else []
    return Samples(
        sources=[source.name for source in run.sources],
        files=[source.origin.path.name if source.origin.path else None for source in run.sources],
        examples=[_examples(source.rows.head(EXAMPLES_FROM)) for source in run.sources],
        notes=[*notes(run), *remarks],
        largest=[(int(run.entity_ids[row]), size, shown(row)) for size, row in largest],
        reviewers=Counter(entry.who for entry in entries if entry).most_common(),
        suspects=[suspect(row, suspicious["reason"][at]) for at, row in enumerate(odd_rows)],
        conflicts=conflicts(run).head(CONFLICTS_SHOWN).to_dicts(),
    )


def _examples(rows: pl.DataFrame) -> dict[str, str]:
    return {
        name: next((each for each in column(rows, name) if each and each.strip()), "")
        for name in rows.columns
    }
