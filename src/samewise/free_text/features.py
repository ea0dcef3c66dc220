"""The features of two questions: does this span name that entry, and is the text about the entry?"""

import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files

import polars as pl

from samewise.free_text.names.forms import Form
from samewise.free_text.topics import Topics
from samewise.free_text.words import HAN

CANDIDATE = ("row", "entry")  # a text, and an entry that it may be about
REACH = 70  # letters on each side of a name that cues are read from
IN_PASSING = -1.4  # a name whose role cues add up to less is only mentioned in passing
LIKELY = 1.0  # the log-odds of a likely name, before its context is read
# What a word of the entry's trade counts for, by where it stands. In a clause with no name it counts for 1.
OWN_CLAUSE, OTHER_CLAUSE, OWN_PRODUCT, OTHER_PRODUCT = 1.0, 0.45, 0.35, 0.15

_CUES = tomllib.loads(files(__package__).joinpath("cues.toml").read_text(encoding="utf-8"))
NAMING, LONGER, ROLES, SCOPE = (
    {name: cue["weight"] for name, cue in _CUES[group].items()}
    for group in ("naming", "longer", "role", "scope")
)


def with_cues(mentions: pl.DataFrame) -> pl.DataFrame:
    """Cut each excerpt into before, key and after. Add each cue's flag, and `role`, their weighted sum."""
    return (
        mentions.with_columns(_cut("plain_excerpt", "before", "key", "after"))
        .with_columns(_cut("excerpt", "written_before", "written", "written_after"))
        .with_columns(*_flags("naming"), *_flags("role"), *_flags("longer", prefix="written_"))
        .with_columns(role=pl.sum_horizontal(pl.col(cue) * weight for cue, weight in ROLES.items()))
        .with_columns(is_chinese=pl.col("plain_excerpt").str.contains(f"[{HAN}]"))
        .drop("excerpt", "plain_excerpt")
    )


def passing_words() -> pl.Expr:
    """Return the words of the first cue that shows a name to be mentioned in passing."""
    passing = (cue for cue, weight in ROLES.items() if weight <= IN_PASSING)
    found = (pl.col(side).str.extract(regex, 0) for cue in passing for side, regex in _patterns("role", cue))
    return pl.coalesce(found).str.strip_chars(" .,;:")


def _cut(excerpt: str, before: str, name: str, after: str) -> Iterator[pl.Expr]:
    start, size = pl.col("start").clip(upper_bound=REACH), pl.col("end") - pl.col("start")
    yield pl.col(excerpt).str.head(start).alias(before)
    yield pl.col(excerpt).str.slice(start, size).alias(name)
    yield pl.col(excerpt).str.slice(start + size).alias(after)


def _flags(group: str, prefix: str = "") -> Iterator[pl.Expr]:
    for cue in _CUES[group]:
        found = (pl.col(prefix + side).str.contains(regex) for side, regex in _patterns(group, cue))
        yield pl.any_horizontal(found).alias(cue)


def _patterns(group: str, cue: str) -> Iterator[tuple[str, str]]:
    def any_word(name: re.Match[str]) -> str:
        return f"(?:{'|'.join(_CUES['words'][name[1]].split())})".replace("_", " ")

    for side, anchored in (("before", "(?:{})$"), ("after", "{}" if group == "scope" else "^(?:{})")):
        for pattern in _CUES[group][cue].get(side, ()):
            # A Unicode word boundary would put the regex engine on its slow path.
            yield side, anchored.format(re.sub(r"<(\w+)>", any_word, pattern)).replace(r"\b", r"(?-u:\b)")


def with_trade_words(mentions: pl.DataFrame, clauses: pl.DataFrame, topics: Topics) -> pl.DataFrame:
    """Add the words of each entry's trade that its text holds, and their sums by where they stand."""
    mentions = _join_nearest(mentions, "start", clauses.select("row", "clause"), later=False)
    word, worth, role = pl.col("word"), pl.col("worth"), pl.col("role")
    # Each name's next word is marked, as it is often just the product: "an Acme kettle".
    following = ("|" + pl.col("after").str.strip_chars_start(" 的").str.head(20)).str.join().alias("after")
    in_clause = pl.col("key").str.join(" "), role.max(), following
    own = mentions.group_by(*CANDIDATE, "clause").agg(in_clause)
    likely = mentions.filter(pl.col("odds") > LIKELY, pl.col("form") != Form.BRAND.value)
    anyone = likely.group_by("row", "clause").agg(in_clause)
    is_product = pl.col("after").str.contains("|" + word, literal=True).fill_null(False)
    place = pl.coalesce(
        pl.when(is_product).then(OWN_PRODUCT),
        pl.when(pl.col("after_any").str.contains("|" + word, literal=True)).then(OTHER_PRODUCT),
        pl.when(role > IN_PASSING).then(OWN_CLAUSE),
        pl.when(pl.coalesce("role", "role_any").is_not_null()).then(OTHER_CLAUSE).otherwise(1.0),
    )
    sums = {
        "support": worth,
        "topic": worth * place,
        "product": worth * is_product,
        "late_topic": worth * (pl.col("clause") > 0) * ~is_product,
    }
    said = topics.words_in(clauses)
    support = (
        topics.support(said, mentions.select(CANDIDATE).unique(maintain_order=True))
        .join(own, [*CANDIDATE, "clause"], how="left", maintain_order="left")
        .join(anyone, ["row", "clause"], how="left", maintain_order="left", suffix="_any")
        .remove(pl.any_horizontal(pl.col("key", "key_any").str.contains(word, literal=True)))
        .with_columns(**sums)
        .sort("topic", descending=True, maintain_order=True)
        .unique([*CANDIDATE, "word"], keep="first", maintain_order=True)
        .group_by(CANDIDATE)
        .agg(pl.col(*sums).sum(), words="word")
    )
    return (
        mentions.join(support, CANDIDATE, how="left", maintain_order="left")
        .join(topics.strongest_trade(said), "row", how="left", maintain_order="left")
        .with_columns(pl.col(*sums, "talk").fill_null(0), has_trade=pl.lit(topics.has_trade).gather("entry"))
    )


def _join_nearest(mentions: pl.DataFrame, at: str, offsets: pl.DataFrame, later: bool) -> pl.DataFrame:
    """Add the nearest earlier or later offset in the same text. `offsets` has row and one sorted column."""
    return mentions.join_asof(
        offsets,
        left_on=at,
        right_on=offsets.columns[1],
        by="row",
        strategy="forward" if later else "backward",
        check_sortedness=False,
    )


def name_features() -> dict[str, pl.Expr]:
    """Return the features of a mention that say whether it is a name of its entry."""
    form, written, best = pl.col("form"), pl.col("written"), pl.col("odds").max().over("row", "start")
    doubtful, is_whole = pl.max_horizontal("ordinariness", form == Form.BRAND.value), form == Form.NAME.value
    return {
        "odds": best,
        "behind the best meaning": pl.col("odds") - best,
        "doubtful": doubtful,
        "long whole name": is_whole & written.str.contains(rf"[{HAN}]{{4}}|\p{{Lu}}.* \p{{Lu}}"),
        "unforced capital": written.str.contains(r"^\p{Lu}") & pl.col("before").str.contains("[a-z,] $"),
        "support": pl.col("support").clip(0, 2.8),
        "no support": doubtful * (1 - pl.col("support")).clip(0) * pl.col("has_trade"),
        "product": pl.col("product").clip(0, 1),
        "in passing": doubtful * (pl.col("role") <= IN_PASSING),
        # Cues count in full only where there is room for doubt.
        **{cue: pl.col(cue) * (0.5 + 0.5 * doubtful) for cue in NAMING},
        **{cue: pl.col(cue) * pl.when(is_whole).then(0.4 * doubtful).otherwise(1.0) for cue in LONGER},
    }


def candidates_of(mentions: pl.DataFrame) -> pl.DataFrame:
    """Pool the mentions of each entry in each text. A mention's scope runs up to the next likely name."""
    named, size, likely = pl.col("named"), pl.col("size"), mentions.filter(pl.col("pooled") > 0.5)
    mentions = _join_nearest(mentions, "end", likely.select("row", next="start"), later=True)
    mentions = _join_nearest(mentions, "end", likely.select("row", next_clause="clause"), later=True)
    scope = pl.coalesce("next", size) - pl.col("end")
    averaged = "role", *ROLES, *SCOPE
    return (
        mentions.with_columns(pl.col("after").str.head(scope), scope=scope / size)
        .with_columns(clause_scope=(pl.coalesce("next_clause", size) - pl.col("clause")) / size)
        .with_columns(_flags("scope"))
        .with_columns(pl.col(*averaged) * named / named.sum().over(CANDIDATE), times=named)
        .sort("named", descending=True, maintain_order=True)
        .group_by(CANDIDATE)
        .agg(
            pl.col("named", "pooled", "ordinariness", "form", "key", "written", "is_chinese").first(),
            pl.col("words", "support", "topic", "late_topic", "talk", "has_trade").first(),
            pl.col(*averaged, "times").sum(),
            pl.col("start").min(),
            pl.col("scope", "clause_scope", *LONGER).max(),
            pl.col("before", "after"),
        )
        .sort("row", "start", "entry")
        .with_columns(is_first=pl.col("start") <= pl.col("start").filter(named > 0.5).min().over("row"))
        .with_columns(pl.col("is_first").fill_null(False))
    )


def target_features() -> dict[str, pl.Expr]:
    """Return the features of a candidate that say whether its text is about it."""
    pooled = pl.col("pooled").clip(1e-6, 0.99)
    # A cue means one thing between rival names, and another between a lone name and "none".
    rivalry = (pl.col("named").sum() - pl.col("pooled").max()).over("row").clip(0, 1)
    off_topic = (pl.col("talk") - pl.col("support")).clip(0).log1p() * pl.col("has_trade")
    is_passing, is_whole = pl.col("role") <= IN_PASSING, pl.col("form") == Form.NAME.value
    share = (pl.col("named") / pooled).clip(1e-6, 1).log()  # among the entries that its name may mean
    between_rivals = {
        "rival": pooled,
        "by a brand": pl.col("form") == Form.BRAND.value,
        "off topic": off_topic,
        **{name: (0.15 + pl.col(name)).log() for name in ("scope", "clause_scope")},
        **{name: pl.col(name) for name in ("is_first", "role", *ROLES, *SCOPE)},
    }
    return {
        "any": pl.lit(1.0),
        "named": pooled.log(),
        "surely named": -(1 - pooled).log() * (1 - rivalry) * ~is_passing,
        "alone in passing": (1 - rivalry) * is_passing,
        "share of a short form": share * ~is_whole,
        "share among namesakes": share * is_whole,
        "ordinariness": pl.col("ordinariness"),
        "repeated": pl.col("times").clip(1).log(),
        "off topic in passing": off_topic * is_passing,
        **{name: pl.col(name).log1p() for name in ("topic", "late_topic")},
        **{name: feature * rivalry for name, feature in between_rivals.items()},
        **{f"{cue}, alone": pl.col(cue) * (1 - rivalry) for cue in ROLES},
    }
