"""What each cue is worth, in log-odds, and reading the cues off a frame of mentions."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from samewise.free_text.cue_patterns import CHINESE_AFTER, CHINESE_BEFORE, ENGLISH_AFTER, ENGLISH_BEFORE

# Is it a name?
NAMING = {"company word": 2.0, "acting": 1.2, "as a business": 1.0, "as a thing": -1.2, "as a place": -4.0}
# Is it part of another name? Only these read capitals.
LONGER = {"after a name": -1.5, "before a name": -2.0}
# Is the text about it?
ROLES = {
    "compared": -2.5,
    "paid with": -2.5,
    "source": -2.5,
    "bought there": -2.2,
    "left behind": -2.0,
    "turned to": -2.0,
    "excused": -2.0,
    "sent by": -1.8,
    "meanwhile": -1.5,
    "a place or means": -0.7,
    "praised": 0.3,
    "subject": 0.6,
    "but": 0.8,
    "blamed": 0.9,
    "the one in hand": 1.0,
}
IN_PASSING = -1.4  # a role this low is a passing mention
REACH = 70  # letters on each side


def with_cues(mentions: pl.DataFrame) -> pl.DataFrame:
    """Cuts each excerpt into before, key and after, and adds a flag for each cue, and role."""
    return (
        mentions.with_columns(
            *_cut("plain_excerpt", "before", "key", "after"),
            *_cut("excerpt", "written_before", "written", "written_after"),
        )
        .drop("excerpt", "plain_excerpt")
        .with_columns(
            pl.any_horizontal(side.str.contains(pattern) for side, pattern in _patterns([cue])).alias(cue)
            for cue in NAMING | LONGER | ROLES
        )
        .with_columns(role=weight_of(ROLES))
    )


def weight_of(cues: Mapping[str, float]) -> pl.Expr:
    return pl.sum_horizontal(pl.col(cue) * weight for cue, weight in cues.items())


def passing_words() -> pl.Expr:
    """Those of the strongest cue that a mention is in passing."""
    patterns = _patterns(cue for cue, weight in ROLES.items() if weight <= IN_PASSING)
    return pl.coalesce(side.str.extract(pattern, 0) for side, pattern in patterns).str.strip_chars(" .,;:")


def _cut(excerpt: str, before: str, name: str, after: str) -> Iterator[pl.Expr]:
    start, size = pl.col("start").clip(upper_bound=REACH), pl.col("end") - pl.col("start")
    yield pl.col(excerpt).str.head(start).alias(before)
    yield pl.col(excerpt).str.slice(start, size).alias(name)
    yield pl.col(excerpt).str.slice(start + size).alias(after)


def _patterns(cues: Iterable[str]) -> Iterator[tuple[pl.Expr, str]]:
    for cue in cues:
        prefix = "written_" if cue in LONGER else ""
        for before, after in ((ENGLISH_BEFORE, ENGLISH_AFTER), (CHINESE_BEFORE, CHINESE_AFTER)):
            for side, patterns in (("before", before), ("after", after)):
                if cue in patterns:
                    yield pl.col(prefix + side), patterns[cue]
