"""The report's one file. It needs no script and no network, and every value in it is escaped."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from samewise.evaluation.audit.certificate import Certificate
from samewise.evaluation.audit.intervals import RISK
from samewise.explain.report import charts
from samewise.explain.report.contents import columns, entity_sizes, samples, score_bars
from samewise.explain.report.weights import FEWEST_ANSWERS, field_weights, learning_curve
from samewise.learning.label_store import LabelStore
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.results import decisions
from samewise.pipeline.results.run import Run
from samewise.pipeline.results.summary import counted, percent, points, summarise

SUSPECTS = 200  # that are ranked and counted
SUSPECTS_SHOWN = 10
WORTH_A_LOOK = 0.5  # suspicion
AUDITS_SHOWN = 10


@dataclass(frozen=True)
class Findings:
    run: Run
    label_store: LabelStore
    remarks: Sequence[str]
    certificates: Sequence[Certificate]
    # These two are None if the scores came from a classifier object, which is not saved.
    matcher: Matcher | None
    suspicious: pl.DataFrame | None  # the worst SUSPECTS


def page(found: Findings, values: bool) -> str:
    """Without `values`, the template is given nothing private, and so cannot show it."""
    run, summary, ruling = found.run, summarise(found.run), decisions.ruling(found.run)
    answers, pairs = found.label_store.standing(), run.resolution.pairs
    suspects = pl.DataFrame()
    if found.suspicious is not None:
        suspects = found.suspicious.filter(pl.col("suspicion") > WORTH_A_LOOK)
    curve = learning_curve(run, found.matcher, answers) if found.matcher else None
    overruled = pairs.drop_nulls("overruled").group_by("rule", "overruled").len()
    audits = [each for each in reversed(found.certificates) if each.answers][:AUDITS_SHOWN]
    facts = {
        "private": samples(run, found.label_store, suspects[:SUSPECTS_SHOWN], found.remarks)
        if values
        else None,
        "today": datetime.now(UTC),
        "link": run.link,
        "model": run.metadata.model,
        "learner": run.metadata.learner,
        "has_model": found.matcher is not None,
        "rows": list(summary.rows.values()),
        "matched": list(summary.matched_rows.values()),
        "duplicate_free": [summary.duplicate_free[name] for name in summary.rows],
        "columns": [columns(run, summary, number) for number in range(len(run.sources))],
        "entities": summary.entities,
        "shared": summary.entities_with_several_rows,
        "largest": summary.largest_entity,
        "size_chart": charts.sizes(entity_sizes(run)),
        "thresholds": ruling.thresholds,
        "outlook": decisions.outlook(run),
        "compared": len(run.resolution.candidates),
        "decided": Counter(dict(pairs["decision"].cast(pl.String).value_counts().iter_rows())),
        "score_chart": charts.scores(score_bars(run, ruling.thresholds), ruling.thresholds),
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
        "rules": ruling.rules.names,
        "overruled": overruled.sort("rule", "overruled").rows(),
        "contradictions": len(run.resolution.contradictions),
    }
    return _templates().get_template("report.html").render(facts)


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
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
