"""Operations on columns of text that spend costly steps only on the values that need them."""

import re
from collections.abc import Callable, Collection, Mapping

import polars as pl

# A long id that has been through a spreadsheet or a float, as 1.2E+15 has. Strangers' ids end up equal.
ROUNDED = r"^ *[0-9](?:[.,][0-9]+)?[Ee]\+(?:0[89]|[1-9][0-9]) *$"


Step = Callable[[pl.Series], pl.Series]

# Below this many values, finding the distinct ones costs more than it can save.
MANY_VALUES = 3000
# Above this share of distinct values, mapping the results back costs more than was saved.
MOSTLY_DISTINCT = 0.6

VALUE = pl.col("value")
_FLAGS = {flag: pl.Series("value", [flag], pl.Boolean) for flag in (False, True, None)}


def column_of(frame: pl.DataFrame, header: str) -> pl.Series:
    """Return a column as text, without its header, which polars might take for a pattern."""
    return frame.get_column(header).alias("value").cast(pl.String)


def compute(values: pl.Series, expression: pl.Expr) -> pl.Series:
    """Evaluate an expression over VALUE."""
    return values.to_frame("value").select(expression).to_series()


def on_distinct(values: pl.Series, step: Step) -> pl.Series:
    """Apply a step to each distinct value once. They are told apart by hash, which is twice as quick."""
    if len(values) < MANY_VALUES:
        return step(values)
    hashes = values.hash()
    if float(str(hashes.approx_n_unique())) > MOSTLY_DISTINCT * len(values):
        return step(values)
    first = hashes.is_first_distinct().arg_true()
    place = hashes.replace_strict(hashes.gather(first), pl.int_range(len(first), eager=True))
    return step(values.gather(first)).gather(place)


def holds(values: pl.Series, pattern: str) -> pl.Series:
    """Return whether each value holds a pattern, which must be one that Python and polars both know."""
    if not _is_lone(values):
        return values.str.contains(pattern)
    return _FLAGS[None if (value := values[0]) is None else re.search(pattern, value) is not None]


def is_among(values: pl.Series, texts: Collection[str]) -> pl.Series:
    if not _is_lone(values):
        return values.is_in(list(texts))
    return _FLAGS[None if (value := values[0]) is None else value in texts]


def lowered(values: pl.Series) -> pl.Series:
    if not _is_lone(values):
        return values.str.to_lowercase()
    return pl.Series(values.name, [values[0] and values[0].lower()], pl.String)


def without(values: pl.Series, text: str) -> pl.Series:
    if not _is_lone(values):
        return values.str.replace_all(text, "", literal=True)
    return pl.Series(values.name, [values[0] and values[0].replace(text, "")], pl.String)


def _is_lone(values: pl.Series) -> bool:
    """Return whether this is one plain value, which Python treats as polars would but far sooner."""
    return len(values) == 1 and (value := values[0] or "").isascii() and value.isprintable()


def mend(values: pl.Series, where: pl.Series | str, step: Step) -> pl.Series:
    """Apply a step only where a mask is true, or a pattern is found."""
    where = holds(values, where) if isinstance(where, str) else where
    if not where.any():
        return values
    if where.sum() == len(values) - values.null_count():
        return step(values)
    rows = where.arg_true()
    return values.clone().scatter(rows, step(values.gather(rows)))


def unless(values: pl.Series, tidy: str, step: Step) -> pl.Series:
    """Apply a step to the distinct values that do not already match a pattern from end to end."""
    return mend(values, ~holds(values, f"^(?:{tidy})$"), lambda rest: on_distinct(rest, step))


def blank(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None) if where.any() else values


def swap(values: pl.Series, spellings: Mapping[str, str]) -> pl.Series:
    """Replace many substrings in one pass."""
    return values.str.replace_many(list(spellings), list(spellings.values()))


def swap_words(values: pl.Series, spellings: Mapping[str, str]) -> pl.Series:
    """Replace whole words or phrases in single-spaced text."""
    # With doubled spaces every word owns one on each side, so that neighbours can both be replaced.
    spaced = " " + VALUE.str.replace_all(" ", "  ", literal=True) + " "
    swapped = spaced.str.replace_many(
        [f" {old.replace(' ', '  ')} " for old in spellings],
        [f" {new} " if new else "" for new in spellings.values()],
    )
    return compute(values, swapped.str.replace_all("  ", " ", literal=True).str.strip_chars())


def spellings_of(table: str) -> dict[str, str]:
    """Read "st: street str; rd: road" as a map from each spelling to the one before its colon."""
    entries = (entry.split(":") for entry in table.split(";"))
    return {old.replace("_", " "): new.strip() for new, olds in entries for old in olds.split()}
