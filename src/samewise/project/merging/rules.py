"""The user's rules for choosing a value or a surviving row, and the dates and numbers that they compare."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl

from samewise.clustering.fusion import Numbers
from samewise.errors import SamewiseError
from samewise.fields import placeholders
from samewise.fields.clean import clean
from samewise.fields.infer import infer_schema
from samewise.fields.kinds import Kind
from samewise.fields.schema import Overrides
from samewise.pipeline.results.frames import SIDES
from samewise.pipeline.results.run import Run
from samewise.project.merging.columns import Column
from samewise.tables.columns import unknown_name
from samewise.tables.date_orders import Orders

COMMON, LONGEST, ALL, MIN, MAX, SUM = "common", "longest", "all", "min", "max", "sum"
NEWEST, OLDEST, SOURCE, COMPLETE = "newest", "oldest", "source", "complete"
ROW_RULES = (f"{NEWEST}:COLUMN", f"{OLDEST}:COLUMN", f"{SOURCE}:NAME", COMPLETE)  # these can pick a survivor
VALUE_RULES = (COMMON, LONGEST, *ROW_RULES, MIN, MAX, SUM, ALL)
TIME = r"(?i)(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap]\.?m)?"
SECONDS_A_DAY = 86_400
UNIT = r"[\p{Sc}%]"
# How a number may be written, by its decimal mark: with its thousands grouped, or plainly.
NUMBER_FORMS = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}([,']\d{2,3})*[,']\d{3}(\.\d+)?|(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?)"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}([.']\d{3})+|\d+)(,\d+)?"),
}

Texts = Mapping[str, pl.Series]  # one column's cells, by source


@dataclass(frozen=True)
class Rule:
    name: str
    dated_by: tuple[Column, ...] = ()
    sources: tuple[int, ...] = ()  # the most trusted first


def parse_rule(text: object, forms: Sequence[str], columns: Sequence[Column], run: Run) -> Rule:
    """Return the rule that the user wrote, which must have one of these forms."""
    name, _, argument = str(text).partition(":")
    name = name.strip().lower()
    if not any(form.startswith(f"{name}:") if argument else form == name for form in forms):
        raise SamewiseError(f"there is no rule {str(text)!r}; choose from {', '.join(forms)}")
    if name == SOURCE:
        names = [source.name for source in run.sources]
        number = {name: at for each in (SIDES * run.link, names) for at, name in enumerate(each)}
        return Rule(name, sources=tuple(number[each] for each in _listed(argument, "source", list(number))))
    known = columns_by_name(columns)
    dates = _listed(argument, "column", list(known)) if argument else []
    return Rule(name, dated_by=tuple(known[each] for each in dates))


def columns_by_name(columns: Sequence[Column]) -> dict[str, Column]:
    """Index the columns by their names in the merged table, and by the headers that went into them."""
    by_header = {names[0]: c for c in reversed(columns) for names in c.headers.values() if len(names) == 1}
    return by_header | {column.name: column for column in columns}


def _listed(argument: str, noun: str, known: Sequence[str]) -> list[str]:
    """Return the names that a rule lists. A name may itself hold a comma."""
    names = [argument] if argument in known else [each.strip() for each in argument.split(",")]
    if unknown := [name for name in names if name not in known]:
        raise unknown_name(f"there is no {noun}", unknown[0], known)
    return names


def trust(rule: Rule, run: Run) -> Numbers:
    """Return a rank for each row, which is higher for a source that the rule names earlier."""
    by_source = np.zeros(len(run.sources))
    by_source[list(rule.sources)] = np.arange(len(rule.sources), 0, -1)
    return np.asarray(by_source[run.source_of_row])


def magnitudes(name: str, texts: Texts) -> Numbers:
    """Return each cell of a column of numbers or of dates as a float, or NaN where it holds none."""
    cells = _bare_numbers(pl.concat(texts.values())).drop_nulls().unique()
    numeric = sum(any(form.fullmatch(cell) for form in NUMBER_FORMS.values()) for cell in cells)
    if 2 * numeric < len(cells):
        return moments(name, texts, "numbers or dates, so it has no min or max")
    # Ranks, since floats cannot tell long numbers apart.
    found = numbers(name, texts)
    rank = {number: at for at, number in enumerate(sorted({each for each in found if each is not None}))}
    return np.array([np.nan if each is None else rank[each] for each in found])


def numbers(name: str, texts: Texts) -> list[Decimal | None]:
    """Return each cell's exact number, or None for a gap or a placeholder. Anything else is refused."""
    if len(units := pl.concat(texts.values()).str.extract(UNIT, 0).drop_nulls().unique().sort()) > 1:
        raise SamewiseError(f"the column {name!r} mixes {' and '.join(units)}; convert it to one unit")
    found: list[Decimal | None] = []
    for source, text in texts.items():
        cells = _bare_numbers(text)
        distinct = cells.drop_nulls().unique(maintain_order=True).to_list()
        misfits = {
            mark: [c for c in distinct if not form.fullmatch(c)] for mark, form in NUMBER_FORMS.items()
        }
        mark = min(misfits, key=lambda mark: len(misfits[mark]))
        if misfits[mark]:
            value = text.filter(cells == misfits[mark][0])[0]
            raise SamewiseError(
                f"{value!r}, in the column {name!r} of {source}, is no number like the others"
            )
        plain = str.maketrans({",": None, ".": None, "'": None} | {mark: "."})
        found += map({cell: Decimal(cell.translate(plain)) for cell in distinct}.get, cells)
    return found


def _bare_numbers(text: pl.Series) -> pl.Series:
    """Remove placeholders, spaces and currency signs, and write an accountant's (5) or 5- as -5."""
    text = placeholders.drop(text.str.strip_chars().str.to_lowercase())
    bare = text.str.replace_all(rf"{UNIT}|\s", "").str.replace("\N{MINUS SIGN}", "-")
    return bare.str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")


def moments(name: str, texts: Texts, lacking: str = "dates, so it cannot say which row is newer") -> Numbers:
    """Return a number for each cell that grows with its date and time, or NaN where it holds no date."""
    found = np.concatenate([_moments(name, source, text) for source, text in texts.items()])
    if not found.any():
        raise SamewiseError(f"the column {name!r} holds no {lacking}")
    return np.where(found > 0, found, np.nan)


def _moments(name: str, source: str, text: pl.Series) -> Numbers:
    """Read one source's dates, since each source has its own way to write them. No date gives 0."""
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
    # Distinct values only: the date of a bulk import is common, but it is no placeholder.
    schema = infer_schema({source: frame.unique()}, Overrides(kinds={"date": Kind.DATE.value}))
    day = (
        clean(frame, source, schema)
        .to_series()
        .str.head(len("YYYYMMDD"))
        .str.replace_all("?", "0", literal=True)
    )
    hour, minute, second, half = text.str.extract_groups(TIME).struct.unnest()
    hours, minutes, seconds = (
        each.cast(pl.Float64, strict=False).fill_null(0).to_numpy() for each in (hour, minute, second)
    )
    is_pm = half.str.contains("^[pP]").fill_null(False).to_numpy()
    hours = np.where(half.is_null(), hours, hours % 12 + 12 * is_pm)
    days = day.cast(pl.Float64, strict=False).fill_null(0).to_numpy()
    return np.where(days > 0, days * SECONDS_A_DAY + hours * 3600 + minutes * 60 + seconds, 0)
