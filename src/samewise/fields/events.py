"""Recognise a table of events, such as claims or bookings, by the events that were entered twice.

A list of claims and a list of customers' orders have the same kinds of column, so only the rows can show
which is to be matched: the events, or whoever they name. If many rows of one name and date also agree on the
sums and other details of that day, but are not written alike, then it is the events that have duplicates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from samewise.fields import letters, readings
from samewise.fields.agreement import LEAST_VARIANCE, SIGNIFICANT, Frames
from samewise.fields.assemble import Draft
from samewise.fields.clean import normal_form
from samewise.fields.context import Roles
from samewise.fields.kinds import Kind, Role
from samewise.fields.profile import SAMPLE_ROWS, Profile, sample_rows
from samewise.tables.strings import column_of

FEWEST_REENTERED, LEAST_REENTERED_SHARE = 8, 0.01  # pairs, and pairs for each row; fewer may be chance
# The lines of one order, and a row that was imported twice, are written alike. Entries made apart are not.
LEAST_REWRITTEN_SHARE = 0.3
_SUMS = (Kind.AMOUNT, Kind.PRICE)
_CONTACT = (Kind.ADDRESS, Kind.EMAIL, Kind.PHONE, Kind.NATIONAL_ID)
_NAME, _DAY = pl.col("name"), pl.col("day")


class Events(NamedTuple):
    date: Profile
    details: list[Profile]  # the columns that tell one event from another of the same name
    reentered: int  # pairs of rows in the sample


class _EqualShare(NamedTuple):
    """How often a column is equal in some pairs of rows."""

    pairs: int  # in which both rows have a value
    equal: float


def find_events(
    roles: Roles, naming: Sequence[Profile], days: Sequence[Profile], frames: Frames
) -> Events | None:
    """Return the date among `days` by which most events were entered twice, or None if too few were.

    Several sources are read as one table, so each must have the first one's name and date.
    """
    source = next(iter(frames))
    roles = {c: role for c, role in roles.items() if c.source == source}
    names = [column.header for column in naming if column in roles]
    shared = set.intersection(*(set(frame.columns) for frame in frames.values()))
    days = [column for column in days if column in roles and shared >= {column.header, *names}]
    if not days:
        return None
    rows = _rows_of_some_names(pl.concat(frames.values(), how="diagonal_relaxed"), names)
    name = letters.characters(_name_parts(rows, names).select(pl.concat_str(pl.all())).to_series())
    found = (_events_by(day, roles, rows, name) for day in days)
    return max(filter(None, found), key=lambda events: events.reentered, default=None)


def _name_parts(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame({str(at): column_of(frame, header) for at, header in enumerate(names)})


def _rows_of_some_names(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Return distinct rows, sampled by name, since a sample of single rows would seldom hold a pair."""
    if frame.height > SAMPLE_ROWS:
        cut = pl.Series([2**64 * SAMPLE_ROWS // frame.height], dtype=pl.UInt64)
        frame = frame.filter(_name_parts(frame, names).hash_rows() < cut)
    return sample_rows(frame.unique())


def _events_by(day: Profile, roles: Roles, rows: pl.DataFrame, name: pl.Series) -> Events | None:
    """Return the events that this column dates, or None if too few of them were entered twice."""
    keys = pl.DataFrame({"name": name, "day": _compared(day, Kind.DATE, rows)}).with_row_index().drop_nulls()
    same_day = _neighbours(keys.sort("name", "day", "index"), _DAY.shift() == _DAY)
    other_day = _neighbours(keys.sort("name", "index"), _DAY.shift() != _DAY)
    fewest = max(FEWEST_REENTERED, LEAST_REENTERED_SHARE * rows.height)
    if not fewest <= len(same_day) <= len(other_day):
        return None
    values = {column: _compared(column, role, rows) for column, role in roles.items() if column is not day}
    shares = {c: (_equal_share(each, same_day), _equal_share(each, other_day)) for c, each in values.items()}
    details = [column for column in shares if _agrees_more_within_a_day(*shares[column])]
    if not details or any(_rules_out_events(roles[column], *shares[column]) for column in shares):
        return None
    alike = pl.DataFrame([_equal(values[c], same_day).alias(c.header) for c in details]).mean_horizontal()
    reentered = same_day.filter(alike >= 0.5)
    agreed = [column for column, (within, _) in shares.items() if column in details or within.equal > 0.5]
    rewritten = pl.DataFrame([_rewritten(rows.get_column(c.header), values[c], reentered) for c in agreed])
    if len(reentered) < fewest or rewritten.max_horizontal().sum() < LEAST_REWRITTEN_SHARE * len(reentered):
        return None
    return Events(day, details, len(reentered))


def _agrees_more_within_a_day(within: _EqualShare, between: _EqualShare) -> bool:
    variance = sum(
        (each.equal * (1 - each.equal) + LEAST_VARIANCE) / max(each.pairs, 1) for each in (within, between)
    )
    return bool(within.equal - between.equal > SIGNIFICANT * variance**0.5)


def _rules_out_events(role: Role, within: _EqualShare, between: _EqualShare) -> bool:
    """Return whether a column shows other days' rows to be namesakes, or one day's to be order lines."""
    if _agrees_more_within_a_day(within, between):
        return role in _CONTACT and between.equal < within.equal / 2
    return role in _SUMS and within.equal < 0.5 and within.pairs >= FEWEST_REENTERED


def _compared(column: Profile, role: Role, rows: pl.DataFrame) -> pl.Series:
    """Return a column's values in a form that is equal for most ways of writing one value."""
    values = column_of(rows, column.header)
    if isinstance(role, Kind) and role in (Kind.DATE, *_SUMS):
        reading = readings.fit([Draft(column.header, role, [column])], role, people=False)[column.source]
        return normal_form([values], role, reading)
    return letters.characters(values)


def _neighbours(keys: pl.DataFrame, wanted: pl.Expr) -> pl.DataFrame:
    """Return the pairs of consecutive rows that have one name and meet a condition."""
    pairs = keys.with_columns(before=pl.col("index").shift()).filter(_NAME.shift() == _NAME, wanted)
    return pairs.select("before", "index")


def _equal(values: pl.Series, pairs: pl.DataFrame) -> pl.Series:
    return values.gather(pairs["before"]) == values.gather(pairs["index"])


def _equal_share(values: pl.Series, pairs: pl.DataFrame) -> _EqualShare:
    equal = _equal(values, pairs).drop_nulls()
    return _EqualShare(len(equal), int(equal.sum()) / max(len(equal), 1))


def _rewritten(raw: pl.Series, values: pl.Series, pairs: pl.DataFrame) -> pl.Series:
    """Return for each pair whether one value is written in two ways, or left out of one row."""
    written_apart = raw.gather(pairs["before"]).ne_missing(raw.gather(pairs["index"]))
    return written_apart & _equal(values, pairs).fill_null(True)
