"""The user's rules for choosing a column's value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from samewise.clustering.fusion import Numbers
from samewise.errors import SamewiseError
from samewise.fields.clean import clean
from samewise.fields.infer import infer_schema
from samewise.fields.kinds import Kind
from samewise.fields.schema import Overrides
from samewise.pipeline.results.frames import SIDES
from samewise.pipeline.results.run import Run
from samewise.project.merging.columns import Column
from samewise.tables.columns import unknown_name
from samewise.tables.date_orders import Orders

COMMON, LONGEST, NEWEST, SOURCE, ALL = "common", "longest", "newest", "source", "all"
FORMS = (COMMON, LONGEST, f"{NEWEST}:COLUMN", f"{SOURCE}:NAME", ALL)
TIME = r"(?i)(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap]\.?m)?"
SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Rule:
    name: str = COMMON
    dated_by: Column | None = None
    sources: tuple[int, ...] = ()  # the most trusted first


def rule_of(text: object, columns: Sequence[Column], run: Run) -> Rule:
    name, _, argument = str(text).partition(":")
    name = name.strip().lower()
    if name == NEWEST and argument:
        return Rule(name, dated_by=column_named(argument, columns))
    if name == SOURCE and argument:
        names = [source.name for source in run.sources]
        number = {name: at for each in (SIDES * run.link, names) for at, name in enumerate(each)}
        wanted = [argument] if argument in number else [each.strip() for each in argument.split(",")]
        if unknown := [each for each in wanted if each not in number]:
            raise unknown_name("there is no source", unknown[0], names)
        return Rule(name, sources=tuple(number[each] for each in wanted))
    if name not in (COMMON, LONGEST, ALL) or argument:
        raise SamewiseError(f"there is no rule {str(text)!r}; choose from {', '.join(FORMS)}")
    return Rule(name)


def column_named(name: str, columns: Sequence[Column]) -> Column:
    """By its name in the merged table, or by the header of any column that went into it."""
    by_header = {names[0]: c for c in reversed(columns) for names in c.headers.values() if len(names) == 1}
    known = by_header | {column.name: column for column in columns}
    if name not in known:
        raise unknown_name("there is no column", name, list(known))
    return known[name]


def trust(rule: Rule, run: Run) -> Numbers:
    """By row: higher for a source that the rule names earlier."""
    by_source = np.zeros(len(run.sources))
    by_source[list(rule.sources)] = np.arange(len(rule.sources), 0, -1)
    return np.asarray(by_source[run.source_of_row])


def moments(name: str, texts: Mapping[str, pl.Series]) -> Numbers:
    """By row: higher for a later date and time, and 0 for none. Each source has its own habits."""
    found = np.concatenate([_moments(name, source, text) for source, text in texts.items()])
    if not found.any():
        raise SamewiseError(f"the column {name!r} holds no dates, so it cannot say which row is newest")
    return found


def _moments(name: str, source: str, text: pl.Series) -> Numbers:
    if text.null_count() == len(text):
        return np.zeros(len(text))
    orders = Orders.of_column(text)
    if orders.are_mixed or (orders.either.keys() - {"."} and not (orders.day or orders.month)):
        raise SamewiseError(
            f"in the column {name!r} of {source}, a date such as '01/02/2024' may have the day or the month "
            "first; write the dates as YYYY-MM-DD"
        )
    stamps = text.str.extract(r"^\s*([0-9]{10}|[0-9]{13})\s*$").str.pad_end(13, "0").cast(pl.Int64)
    if stamps.null_count() == text.null_count():  # seconds or milliseconds since 1970
        text = stamps.cast(pl.Datetime("ms")).dt.to_string()
    frame = text.to_frame("date")
    schema = infer_schema({source: frame}, Overrides(kinds={"date": Kind.DATE.value}))
    day = clean(frame, source, schema).to_series().str.replace_all("?", "0", literal=True)
    hour, minute, second, half = text.str.extract_groups(TIME).struct.unnest()
    hours, minutes, seconds = (
        each.cast(pl.Float64, strict=False).fill_null(0).to_numpy() for each in (hour, minute, second)
    )
    is_pm = half.str.contains("^[pP]").fill_null(False).to_numpy()
    hours = np.where(half.is_null(), hours, hours % 12 + 12 * is_pm)
    days = day.cast(pl.Float64, strict=False).fill_null(0).to_numpy()
    return np.where(days > 0, days * SECONDS_A_DAY + hours * 3600 + minutes * 60 + seconds, 0)
