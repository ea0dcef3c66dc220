"""A run in a few numbers and words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from samewise.clustering.choosing import unmet
from samewise.clustering.thresholds import Targets
from samewise.fields.schema import Schema, column_kinds
from samewise.pipeline.results import decisions
from samewise.pipeline.results.frames import MOST_ROWS_MULTIPLIED, crowded_entities, is_matched
from samewise.pipeline.results.run import Run


def percent(share: float) -> str:
    """With more decimals near the ends, so that only certainty reads as 0% or 100%."""
    gap = min(share, 1 - share)
    if 0 < gap < 0.00005:
        return "under 0.01%" if share < 0.5 else "over 99.99%"
    digits = f"{100 * share:.{1 if gap >= 0.001 else 2}f}"
    return digits.rstrip("0").rstrip(".") + "%"


def points(odds: float) -> str:
    return f"{odds:+.1f}" if round(odds, 1) else "0.0"


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


@dataclass(frozen=True)
class Summary:
    rows: dict[str, int]  # by source
    entities: int
    entities_with_several_rows: int
    largest_entity: int
    pairs_to_review: int
    answers: int  # those that stand
    matched_rows: dict[str, int]  # by source, for a link; otherwise empty
    duplicate_free: dict[str, bool]
    kinds: dict[str, dict[str, str]]  # source, column, what it holds
    set_aside: dict[str, dict[str, str]]  # source, column, why it is not evidence
    pairings: list[dict[str, list[str]]]  # fields that the sources keep under different headers


def summarise(run: Run) -> Summary:
    sizes = np.bincount(run.resolution.entity)
    sides = enumerate(run.sources if run.link else ())
    return Summary(
        rows={source.name: source.rows.height for source in run.sources},
        entities=int(np.count_nonzero(sizes)),
        entities_with_several_rows=int(np.count_nonzero(sizes > 1)),
        largest_entity=int(sizes.max()),
        pairs_to_review=int((run.resolution.pairs["decision"] == "review").sum()),
        answers=run.metadata.answers,
        matched_rows={source.name: int(is_matched(run, side).sum()) for side, source in sides},
        duplicate_free=dict(run.resolution.duplicate_free),
        kinds=column_kinds(run.schema),
        set_aside={source: dict(reasons) for source, reasons in run.schema.set_aside.items() if reasons},
        pairings=_pairings(run.schema),
    )


def notes(run: Run) -> list[str]:
    """What the user should know of how the files were read and the results written."""
    said = [note for source in run.sources for note in source.notes]
    if run.link and not any(sum(map(bool, field.columns.values())) > 1 for field in run.schema.fields):
        said.append("no left column was paired with a right one; if some belong together, set pairings")
    if run.link and (crowded := len(crowded_entities(run))):
        said.append(
            f"entities with over {MOST_ROWS_MULTIPLIED} rows on both sides ({crowded:,}) have each "
            "row joined only to the first row of the other side"
        )
    return [*said, *_about_answers(run), *_about_decisions(run)]


def _about_decisions(run: Run) -> Iterator[str]:
    ruling = decisions.ruling(run)
    if ruling.targets != Targets():
        yield from unmet(ruling.targets, decisions.outlook(run))
    if ruling.rules:
        counts = run.resolution.pairs.drop_nulls("overruled").group_by("rule", "overruled").len()
        for rule, overruled, pairs in counts.sort("rule", "overruled").iter_rows():
            yield f"{rule} overruled {overruled} in {counted(pairs, 'pair')}"


def _about_answers(run: Run) -> Iterator[str]:
    if run.taught:
        yield f"learned from the answers given in {run.taught.origin}, and took its columns"
    if gone := run.metadata.answers_gone:
        yield f"answers about rows that are gone or changed ({gone:,}) are kept, and apply if the rows return"
    if contradictions := len(run.resolution.contradictions):
        yield f"the answers hold contradictions ({contradictions:,}); settle them with samewise label"
    if overruling := len(run.resolution.overruling):
        yield f'"yes" answers ({overruling:,}) join rows of a source that is set to be duplicate-free'


def _pairings(schema: Schema) -> list[dict[str, list[str]]]:
    pairings: list[dict[str, list[str]]] = []
    for field in schema.fields:
        pairing = {source: list(columns) for source, columns in field.columns.items() if columns}
        if len({tuple(columns) for columns in pairing.values()}) > 1 and pairing not in pairings:
            pairings.append(pairing)
    return pairings
