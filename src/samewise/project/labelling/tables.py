"""Answers as tables: the listings that a Project gives, and labels files of `left_id,right_id,label`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path

import polars as pl

from samewise.clustering.constraints import Answer
from samewise.errors import SamewiseError
from samewise.learning.answer_log import Entry, Verdict, reviewer
from samewise.learning.identity import Identities
from samewise.learning.label_store import LabelStore, Rows, Status, unordered
from samewise.pipeline.results.frames import ends
from samewise.pipeline.results.references import (
    NO,
    UNSURE,
    YES,
    Columns,
    as_words,
    blaming,
    by_plain_name,
    pair_rows,
    read_table,
)
from samewise.pipeline.results.run import Run
from samewise.project.labelling.actions import rows_named, side_effects
from samewise.project.labelling.questions import unsure_pairs
from samewise.tables.export import FORMULA, guarded, header_of, holds_something, replacing
from samewise.tables.files import ARCHIVE_SUFFIXES, JSON_SUFFIXES, PARQUET_SUFFIXES, WORKBOOK_SUFFIXES

ENDS = ("left_source", "left_id", "right_source", "right_id")
WORDS = {Verdict.YES: YES, Verdict.NO: NO, Verdict.UNSURE: UNSURE, Verdict.WITHDRAWN: ("withdrawn",)}
MEANING = {word: verdict for verdict, words in WORDS.items() for word in words}
EXPORTED = {verdict.value: words[0] for verdict, words in WORDS.items()}


def answers(run: Run, label_store: LabelStore, listed: Sequence[Answer]) -> pl.DataFrame:
    entries = [entry for each in listed if (entry := label_store.case(each.left, each.right).in_force)]
    return _ends(run, [each[:2] for each in listed]).hstack(_details(entries))


def contradictions(run: Run, label_store: LabelStore) -> pl.DataFrame:
    """List the answers of each contradiction. The run must have taken in all the answers."""
    standing, chains = label_store.standing(), run.resolution.contradictions
    numbers = [number for number, chain in enumerate(chains, 1) for _ in chain]
    listed = answers(run, label_store, [standing[place] for chain in chains for place in chain])
    return listed.insert_column(0, pl.Series("contradiction", numbers, dtype=pl.Int64))


def actions(run: Run, label_store: LabelStore, who: str | None, rows: Collection[int] | None) -> pl.DataFrame:
    """List the actions that can be undone, newest first: all, or one reviewer's, or those about some rows."""
    listed = [
        entries
        for entries in reversed(label_store.actions().values())
        if who is None or entries[0].who.casefold() == reviewer(who).casefold()
        if rows is None or not rows_named(label_store, entries).isdisjoint(rows)
    ]
    firsts = [entries[0] for entries in listed]
    cases = [label_store.case_of(entry) for entry in firsts]
    settled_at = [case.settled.entry.number if case.settled and not case.opinions else inf for case in cases]
    return pl.DataFrame(
        [
            pl.Series("action", [entry.action for entry in firsts], pl.Int64),
            pl.Series("kind", [entry.kind.value for entry in firsts], pl.String),
            *_names(run, label_store, firsts),
            *_details(firsts),
            pl.Series("pairs", map(len, listed), pl.Int64),
            pl.Series("status", [case.status.value for case in cases], pl.String),
            pl.Series("in_results", [at <= run.metadata.last_answer for at in settled_at], pl.Boolean),
        ]
    )


def escalated(run: Run, label_store: LabelStore) -> pl.DataFrame:
    cases = {rows: case for rows, case in label_store.unfinished().items() if case.status is Status.ESCALATED}
    said = [
        [cell for entry, *_ in case.opinions.values() for cell in (entry.who, entry.verdict.value)]
        for case in cases.values()
    ]
    columns = ("first_who", "first_label", "second_who", "second_label")
    return _ends(run, list(cases)).hstack(_text(said, columns))


def flagged(run: Run, label_store: LabelStore) -> pl.DataFrame:
    changed = {rows: case.flagged for rows, case in label_store.unfinished().items() if case.flagged}
    orphans = label_store.orphans()
    records = pl.concat([_ends(run, list(changed)), _names(run, label_store, orphans)])
    reason = pl.Series("reason", ["changed"] * len(changed) + ["gone"] * len(orphans), dtype=pl.String)
    return records.hstack(_details([*changed.values(), *orphans])).with_columns(reason)


def notes(run: Run, label_store: LabelStore) -> Iterator[str]:
    if (effects := side_effects(run, label_store)) and effects.changed:
        yield f"{effects.in_words}; samewise label --undo-update takes them back"
    if unsure := len(unsure_pairs(label_store)):
        yield f'pairs answered "unsure" ({unsure:,}) stay undecided; samewise label --unsure asks again'
    cases = label_store.unfinished().values()
    if changed := sum(case.flagged is not None for case in cases):
        yield (
            f"answers about rows whose values have changed ({changed:,}) are asked again by samewise label; "
            'until then a "no" holds and a "yes" does not'
        )
    statuses = [case.status for case in cases]
    if waiting := statuses.count(Status.WAITING):
        yield f"answers that wait for a second reviewer ({waiting:,}) do not count yet"
    if disputed := statuses.count(Status.ESCALATED):
        yield f"pairs that two reviewers could not settle ({disputed:,}) wait for a third"


def _ends(run: Run, pairs: Sequence[Rows]) -> pl.DataFrame:
    return ends(run, *(pl.Series([rows[side] for rows in pairs], dtype=pl.Int64) for side in (0, 1)))


def _names(run: Run, label_store: LabelStore, entries: Sequence[Entry]) -> pl.DataFrame:
    """Name the two records of each entry. One that is gone, and had no id, has only its source."""
    keyed = {source.name for source in run.sources if source.origin.id}

    def named(entry: Entry) -> Iterator[str | None]:
        for row, ((source, key), *_) in zip(label_store.rows(entry), (entry.left, entry.right), strict=True):
            yield from (source, key if source in keyed else None) if row is None else run.records.row(row)

    return _text([list(named(entry)) for entry in entries], ENDS)


def _details(entries: Sequence[Entry]) -> pl.DataFrame:
    said = [(entry.verdict.value, entry.who, entry.when) for entry in entries]
    return _text(said, ("label", "who", "when")).with_columns(pl.col("when").str.to_datetime("%+"))


def _text(rows: Sequence[Sequence[str | None]], columns: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys(columns, pl.String), orient="row")


@dataclass(frozen=True)
class Imported:
    new: int
    known: int  # the project held the same answer already
    blank: int
    overruled: int  # by another label for the same pair, further down


def import_labels(table: object, run: Run, label_store: LabelStore, who: str | None) -> Imported:
    """Log a table of labels as one action. The whole table is checked before any of it is kept."""
    with blaming(table, "the labels"):
        columns = by_plain_name(read_table(table), "left_id", "right_id", "label")
        verdicts = _verdicts(columns["label"])
        rows = _labelled_rows(_unguarded(columns), verdicts, run)
        latest: dict[Rows, tuple[Rows, Verdict]] = {}
        overruled = 0
        for number, verdict in enumerate(verdicts, 1):
            if verdict is None:
                continue
            left, right = rows[number]
            if left == right:
                raise SamewiseError(f"record {number:,} pairs {run.records['id'][left]!r} with itself")
            _, earlier = latest.pop(unordered(left, right), (None, verdict))
            overruled += earlier is not verdict
            latest[unordered(left, right)] = (left, right), verdict
    new = label_store.record(latest.values(), who, run.schema)
    return Imported(new, len(latest) - new, verdicts.count(None), overruled)


def record_keys(run: Run, rows: Sequence[int]) -> pl.Series:
    """Return a name for each row that no spreadsheet alters, and that follows the row if it moves."""
    return pl.Series(
        [f"#{source}:{key}" for source, key in Identities(run.sources).of(rows)], dtype=pl.String
    )


def _labelled_rows(columns: Columns, verdicts: Sequence[Verdict | None], run: Run) -> dict[int, Rows]:
    """Return the rows of each labelled record by its number. `record_keys` take precedence over ids."""
    records = pl.DataFrame(columns).with_row_index("number", 1)
    records = records.filter(pl.Series([each is not None for each in verdicts], dtype=pl.Boolean))
    found = {}
    if {"left_key", "right_key"} <= columns.keys():
        keyed = records.select("number", "left_key", "right_key").drop_nulls()
        identities = {
            (source.name, key.removeprefix(prefix)): key
            for source in run.sources
            for key in (*keyed["left_key"], *keyed["right_key"])
            if key.startswith(prefix := f"#{source.name}:")
        }
        row_of = {identities[each]: row for each, row in Identities(run.sources).rows(identities).items()}
        for number, left, right in keyed.rows():
            if left not in row_of or right not in row_of:
                raise SamewiseError(
                    f"record {number:,} names a row that has changed or gone; clear its label"
                )
            found[number] = row_of[left], row_of[right]
        records = records.join(keyed, "number", "anti")
    for id in ("left_id", "right_id"):
        for number in records.filter(pl.col(id).is_null())["number"]:
            raise SamewiseError(f"an id is missing in record {number:,}")
    return found | dict(
        zip(records["number"], map(tuple, pair_rows(records.to_dict(), run).tolist()), strict=True)
    )


def export_labels(label_store: LabelStore, run: Run, path: Path) -> None:
    """Write the answers that stand. Row numbers do not last, so rows with no id get their keys too."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES | PARQUET_SUFFIXES | JSON_SUFFIXES | ARCHIVE_SUFFIXES:
        raise SamewiseError(f"labels are exported as CSV; name the file {path.with_suffix('.csv').name}")
    names = ["left_id", "right_id", *(("left_source", "right_source") if len(run.sources) > 1 else ())]
    standing = label_store.standing()
    table = answers(run, label_store, standing).with_columns(
        guarded(pl.col(names)), pl.col("label").replace(EXPORTED)
    )
    table = table.select(*names[:2], "label", *names[2:])
    if not all(source.origin.id for source in run.sources):
        left, right = (record_keys(run, [each[:2][side] for each in standing]) for side in (0, 1))
        table = table.with_columns(left_key=left, right_key=right)
    if holds_something(path) and not _loses_nothing(table, names, path):
        raise SamewiseError(f"{path} holds more than these answers and would be overwritten; name another")
    with replacing(path) as file:
        table.write_csv(file)


def _loses_nothing(table: pl.DataFrame, names: list[str], path: Path) -> bool:
    """Whether the file has only pairs that the table has. A truth may have the same header as an export."""
    if header_of(path) != table.columns:
        return False
    with blaming(path, "the labels"):
        return (
            read_table(path)
            .join(table, on=[name for name in table.columns if name.endswith("_key")] or names, how="anti")
            .is_empty()
        )


def _unguarded(columns: Columns) -> Columns:
    return {name: cells.str.replace(f"^'{FORMULA}", "$1") for name, cells in columns.items()}


def _verdicts(labels: pl.Series) -> list[Verdict | None]:
    words = as_words(labels)
    if (unknown := ~words.is_in([*MEANING, ""])).any():
        at = unknown.arg_true()[0]
        raise SamewiseError(
            f"record {at + 1:,} has the label {labels[at]!r}; write 1 or yes, 0 or no, unsure, or nothing"
        )
    return [MEANING.get(word) for word in words]
