"""Judgements about whole entities, written as answers about pairs, and what they did to the results.

These answers bind their own rows, and change no other pair's score (see `ImpliedAnswer`).
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from samewise.clustering.constraints import Answer, Constraints
from samewise.clustering.ids import changed_rows
from samewise.errors import SamewiseError
from samewise.learning.answer_log import Entry, Verdict
from samewise.learning.label_store import LabelStore, Rows
from samewise.pipeline.results.references import rows_of
from samewise.pipeline.results.run import Run
from samewise.wording import counted

# A split says "no" between every record that leaves and every one that stays, up to about this many pairs.
# Each further record that leaves gets one "no", so that a split of a huge entity stays small.
MOST_SPLIT_PAIRS = 1_000
IDS_NAMED = 5

Edit = list[tuple[Rows, Verdict]]


def rows_of_ids(run: Run, ids: Sequence[object]) -> list[int]:
    if not ids:
        raise SamewiseError("no record is named; give at least one id")
    return list(dict.fromkeys(rows_of(pl.Series([str(id).strip() for id in ids]), None, run).tolist()))


def may_have_odd_group(run: Run, row: int) -> bool:
    """Whether the row's entity has more than two records, so that ranking it could name others to leave."""
    entity = run.resolution.entity
    return len(np.unique(run.resolution.record[entity == entity[row]])) > 2


def split(run: Run, answers: list[Answer], rows: Sequence[int]) -> Edit:
    """Return the answers that take these rows out of the first one's entity.

    Their identical copies leave with them, unless that would leave nothing behind.
    """
    members, record = entity_rows(run, answers, rows[0]), run.resolution.record
    if len(members) == 1:
        raise SamewiseError(f"{_name(run, rows[0])} is alone in its entity already")
    if strangers := [row for row in rows if row not in members]:
        raise SamewiseError(f"{_name(run, strangers[0])} is not in the entity of {_name(run, rows[0])}")
    leaving_records = set(record[list(rows)].tolist())
    if staying := [row for row in members if record[row] not in leaving_records]:
        ones, others = _one_of_each(run, staying), _one_of_each(run, rows)
    else:
        ones, others = (staying := [row for row in members if row not in rows]), list(rows)
    if not staying:
        raise SamewiseError("these records are the whole entity; name only those that should leave it")
    in_full = max(MOST_SPLIT_PAIRS // len(ones), 1)
    pairs = [(one, other) for other in others[:in_full] for one in ones]
    pairs += [(ones[0], other) for other in others[in_full:]]
    pairs += _answered_between(answers, {*staying}, {*members} - {*staying}, same=True)
    return [(pair, Verdict.NO) for pair in dict.fromkeys(pairs)]


def join(run: Run, answers: list[Answer], one: int, other: int) -> Edit:
    """Return a chain of "yes" through both rows' entities. After one alone, the rest might stay behind."""
    ones, others = entity_rows(run, answers, one), entity_rows(run, answers, other)
    if other in ones:
        raise SamewiseError("these two records are in one entity already")
    pairs = [(one, row) for row in _one_of_each(run, others)]
    pairs += [(row, other) for row in _one_of_each(run, ones)]
    pairs += _answered_between(answers, {*ones}, {*others}, same=False)
    return [(pair, Verdict.YES) for pair in dict.fromkeys(pairs) if pair[0] != pair[1]]


def confirm(run: Run, answers: list[Answer], row: int) -> Edit:
    """Return a "yes" between this row and each other record of its entity."""
    members = entity_rows(run, answers, row)
    if len(members) == 1:
        raise SamewiseError(f"{_name(run, row)} is alone in its entity, so there is nothing to confirm")
    return [((row, other), Verdict.YES) for other in _one_of_each(run, members)[1:] or members[1:]]


def entity_rows(run: Run, answers: list[Answer], row: int) -> list[int]:
    """Return this row, then the rest of its entity, surest first. Answers not yet taken in count too."""
    entity, constraints = run.resolution.entity, Constraints(answers)
    answered = np.unique([row, *(end for pair in constraints.yes for end in pair)])
    joined = answered[constraints.leaders(answered) == constraints.leaders(np.array([row]))]
    members = np.flatnonzero(np.isin(entity, entity[joined]))
    members = members[~constraints.implies(np.full(len(members), row), members)[1] & (members != row)]
    order = np.lexsort((run.resolution.record[members], -run.resolution.confidence[members]))
    return [row, *members[order].tolist()]


def _name(run: Run, row: int) -> str:
    return ":".join(run.records.row(row))


def _one_of_each(run: Run, rows: Sequence[int]) -> list[int]:
    """Return the first of each set of identical rows, in their order."""
    _, first = np.unique(run.resolution.record[list(rows)], return_index=True)
    return [rows[at] for at in sorted(first)]


def _answered_between(answers: list[Answer], ones: set[int], others: set[int], same: bool) -> list[Rows]:
    """Return the pairs of earlier answers that an edit would contradict, so that it can replace them."""
    pairs = [(answer.left, answer.right) for answer in answers if answer.same is same]
    return [(a, b) for pair in pairs for a, b in (pair, pair[::-1]) if a in ones and b in others]


@dataclass(frozen=True)
class SideEffects:
    """What the last update changed beyond the entities that its answers were about."""

    actions: tuple[int, ...]  # those that it took in, and that have not been undone
    entities: tuple[int, ...]  # the ids, as they then became, of the other entities that changed

    @property
    def changed(self) -> int:
        return len(self.entities)

    @property
    def in_words(self) -> str:
        if not self.entities:
            return "the latest answers changed no other entity"
        ids = ", ".join(map(str, self.entities[:IDS_NAMED])) + ", ..." * (self.changed > IDS_NAMED)
        others = counted(self.changed, "other entity", "other entities")
        return f"the latest answers also changed {others} ({ids})"

    def __str__(self) -> str:
        return f"{self.in_words.capitalize()}."


def save_side_effects(before: Run, after: Run, label_store: LabelStore) -> None:
    """Record which entities an update changed though none of its answers names a row of theirs."""
    log, first = label_store.log, before.metadata.last_answer
    if after.metadata.last_answer <= first:  # only the learner changed, or the log was started afresh
        return
    old, new = before.resolution.entity, after.resolution.entity
    rows = changed_rows(old, new, new[:0])[0]
    is_named = np.isin(old[rows], old[list(rows_named(label_store, log.since(first).entries))])
    entities = np.unique(after.entity_ids[rows[~is_named]])
    log.save_update(first, after.metadata.last_answer, entities.tolist())


def side_effects(run: Run, label_store: LabelStore) -> SideEffects | None:
    """Return those of the update that last took in answers, or None if it left nothing to undo."""
    update = label_store.log.last_update
    if update is None or update.through != run.metadata.last_answer:
        return None
    actions = tuple(number for number in label_store.actions() if update.after < number <= update.through)
    return SideEffects(actions, tuple(update.entities)) if actions else None


def rows_named(label_store: LabelStore, entries: Collection[Entry]) -> set[int]:
    return {row for entry in entries for row in label_store.rows(entry) if row is not None}
