"""Write the report: a run on one page, for whoever signs it off. It needs no script and no network."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from samewise.errors import SamewiseError
from samewise.evaluation.audit.certificate import Certificate
from samewise.evaluation.audit.intervals import RISK
from samewise.explain import charts
from samewise.explain.diagnostics import FEWEST_ANSWERS, field_weights, learning_curve
from samewise.explain.inquiry import members
from samewise.learning.label_store import LabelStore
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.results import decisions
from samewise.pipeline.results.decisions import conflicts
from samewise.pipeline.results.frames import Directory
from samewise.pipeline.results.references import rows_of
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import Naming, Summary, notes, summarise
from samewise.tables.columns import column
from samewise.tables.export import holds_something, replacing
from samewise.wording import counted, percent, points

SUSPECTS = 200  # how many suspicious entities are ranked and counted
SUSPECTS_SHOWN = 10
WORTH_A_LOOK = 0.5  # the suspicion above which an entity is counted
AUDITS_SHOWN = 10
ROWS_SHOWN = 3  # of a suspicious entity, beside its odd one
LARGEST_SHOWN = 5
CONFLICTS_SHOWN = 20
EXAMPLES_FROM = 1000  # how many rows are searched for a column's example
SIGNATURE = b"<b>Samewise</b> report of"  # from report.html; it tells our reports from other files
SIGNATURE_WITHIN = 32_768  # bytes from the start, which leaves room for the style sheet


@dataclass(frozen=True)
class Findings:
    run: Run
    label_store: LabelStore
    remarks: Sequence[str]
    certificates: Sequence[Certificate]
    # These two are None if the scores came from a classifier object, which is not saved.
    matcher: Matcher | None
    suspicious: pl.DataFrame | None  # the worst SUSPECTS


@dataclass(frozen=True)
class Column:
    name: str
    kind: str | None  # None if it is no evidence
    remark: str
    filled: float  # the share of the rows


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
    """All that is private in a report: values, ids, files and reviewers."""

    sources: list[str]
    files: list[str | None]  # by source, without their folders
    examples: list[dict[str, str]]  # by source and column
    notes: list[str]
    largest: list[tuple[int, int, Row]]  # an entity, its size and its first row
    reviewers: list[tuple[str, int]]  # and how many answers each gave
    suspects: list[Suspect]
    conflicts: list[dict[str, object]]


def write_report(found: Findings, path: Path, values: bool) -> None:
    """Write the report, over no file but an earlier report."""
    if holds_something(path) and not _is_a_report(path):
        raise SamewiseError(f"{path} is not a Samewise report and would be overwritten; name another")
    with replacing(path) as draft:
        draft.write(_page(found, values).encode(errors="replace"))


def _is_a_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return SIGNATURE in file.read(SIGNATURE_WITHIN)


def _page(found: Findings, values: bool) -> str:
    """Render the page. Without `values`, the template is given nothing private, and so cannot show it."""
    run, summary, policy = found.run, summarise(found.run), found.run.resolution.policy
    answers, pairs = found.label_store.standing(), run.resolution.pairs
    suspects = pl.DataFrame()
    if found.suspicious is not None:
        suspects = found.suspicious.filter(pl.col("suspicion") > WORTH_A_LOOK)
    curve = learning_curve(run, found.matcher, answers) if found.matcher else None
    overruled = pairs.drop_nulls("overruled").group_by("rule", "overruled").len()
    audits = [each for each in reversed(found.certificates) if each.answers][:AUDITS_SHOWN]
    facts = {
        "private": _samples(run, found.label_store, suspects[:SUSPECTS_SHOWN], found.remarks)
        if values
        else None,
        "today": datetime.now(UTC),
        "link": run.link,
        "model": run.metadata.model,
        "learner": run.metadata.learner,
        "has_model": found.matcher is not None,
        "rows": list(summary.rows.values()),
        "matched": list(summary.matched_rows.values()),
        "to_review": list(summary.rows_to_review.values()),
        "duplicate_free": [summary.duplicate_free[name] for name in summary.rows],
        "columns": [_columns(run, summary, number) for number in range(len(run.sources))],
        "entities": summary.entities,
        "shared": summary.entities_with_several_rows,
        "largest": summary.largest_entity,
        "size_chart": charts.sizes(charts.entity_sizes(run)),
        "thresholds": policy.thresholds,
        "outlook": decisions.outlook(run),
        "compared": len(run.resolution.candidates),
        "decided": Counter(dict(pairs["decision"].cast(pl.String).value_counts().iter_rows())),
        "score_chart": charts.scores(charts.score_bars(run, policy.thresholds), policy.thresholds),
        "fields": field_weights(run, found.matcher) if found.matcher else [],
        "answers": Counter(each.same for each in answers),
        "fewest_answers": FEWEST_ANSWERS,
        "curve": curve,
        "learning_chart": charts.learning(curve) if curve else None,
        "audits": audits,
        "confidence": 1 - RISK,
        "suspects": len(suspects),
        "are_more_suspects": len(suspects) == SUSPECTS,
        "disputed": Counter(name for names in suspects.get_column("columns", default=[]) for name in names),
        "rules": policy.rules.names,
        "overruled": overruled.sort("rule", "overruled").rows(),
        "contradictions": len(run.resolution.contradictions),
    }
    return _templates().get_template("report.html").render(facts)


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("samewise.explain"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    templates.filters |= {
        "counted": counted,
        "number": "{:,.0f}".format,
        "percent": percent,
        # A bound is rounded outwards, so that it claims no more than was shown.
        "at_least": lambda share: percent(math.floor(share * 1000) / 1000),
        "at_most": lambda share: percent(math.ceil(share * 1000) / 1000),
        "points": points,
    }
    return templates


def _columns(run: Run, summary: Summary, number: int) -> list[Column]:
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


def _samples(run: Run, label_store: LabelStore, suspicious: pl.DataFrame, remarks: Sequence[str]) -> Samples:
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
