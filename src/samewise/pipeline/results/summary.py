"""Summarise a run: its counts, what was decided about its columns, and notes for the user."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samewise.clustering.choosing import unmet
from samewise.clustering.thresholds import Targets
from samewise.fields.schema import Schema, column_kinds
from samewise.model.named import MODEL_VERSION
from samewise.pipeline.results import decisions
from samewise.pipeline.results.frames import MOST_ROWS_MULTIPLIED, crowded_entities, has_partner, match_groups
from samewise.pipeline.results.run import Run
from samewise.wording import counted


@dataclass(frozen=True)
class Summary:
    rows: dict[str, int]  # by source
    entities: int
    entities_with_several_rows: int
    largest_entity: int
    pairs_to_review: int
    answers: int  # those that are in force
    # These two are by source, and empty except in a link.
    matched_rows: dict[str, int]  # rows with a sure partner
    rows_to_review: dict[str, int]  # rows in joined.csv whose partners are all still for review
    duplicate_free: dict[str, bool]
    kinds: dict[str, dict[str, str]]  # source, column, what it holds
    set_aside: dict[str, dict[str, str]]  # source, column, why it is not evidence
    pairings: list[dict[str, list[str]]]  # fields that the sources keep under different headers

    def sentences(self) -> Iterator[str]:
        """Yield the counts in words."""
        for source, matched in self.matched_rows.items():
            waiting = f", and {count:,} more for review" if (count := self.rows_to_review[source]) else ""
            yield f"{source}: {matched:,} of {counted(self.rows[source], 'row')} matched{waiting}."
        found = f"{counted(sum(self.rows.values()), 'row')}, {counted(self.entities, 'entity', 'entities')}"
        if self.entities_with_several_rows:
            found += (
                f"; {self.entities_with_several_rows:,} with several rows, at most {self.largest_entity:,}"
            )
        yield f"{found}. {counted(self.pairs_to_review, 'pair')} to review."
        if self.answers:
            yield f"The results follow {counted(self.answers, 'answer')}."

    def columns(self, source: str) -> dict[str, str]:
        """Return what each of a source's columns holds, or why it is not evidence."""
        aside = {column: f"not evidence: {why}" for column, why in self.set_aside.get(source, {}).items()}
        return self.kinds.get(source, {}) | aside


def summarise(run: Run) -> Summary:
    sizes = np.bincount(run.resolution.entity)
    guessed, sure = {}, {}
    if run.link:
        guessed, sure = (
            _rows_with_partners(run, each) for each in (run.resolution.entity, match_groups(run))
        )
    return Summary(
        rows={source.name: source.rows.height for source in run.sources},
        entities=int(np.count_nonzero(sizes)),
        entities_with_several_rows=int(np.count_nonzero(sizes > 1)),
        largest_entity=int(sizes.max()),
        pairs_to_review=int((run.resolution.pairs["decision"] == "review").sum()),
        answers=run.metadata.answers,
        matched_rows=sure,
        rows_to_review={source: guessed[source] - count for source, count in sure.items()},
        duplicate_free=dict(run.resolution.duplicate_free),
        kinds=column_kinds(run.schema),
        set_aside={source: dict(reasons) for source, reasons in run.schema.set_aside.items() if reasons},
        pairings=_pairings(run.schema),
    )


def _rows_with_partners(run: Run, group: NDArray[np.int32]) -> dict[str, int]:
    return {source.name: int(has_partner(run, group, side).sum()) for side, source in enumerate(run.sources)}


def notes(run: Run) -> list[str]:
    """Return what the user should know of how the files were read and the results written."""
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
    if run.metadata.model_version != MODEL_VERSION:
        yield (
            "these results come from an earlier version's model, while lookups and explanations use this "
            "version's; samewise run brings the results up to date"
        )
    if run.taught and not (run.taught.examples or run.taught.pairs):
        yield (
            f"this version's model has not learned from the answers given in {run.taught.origin}, since they "
            "are kept only in that folder; with it in place, samewise run learns from them again"
        )
    elif run.taught:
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
