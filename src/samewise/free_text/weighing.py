"""From the names found in some texts to each text's candidates, with log-odds that need no labels."""

from typing import NamedTuple

import polars as pl

from samewise.free_text.cue_weights import IN_PASSING, LONGER, NAMING, weight_of, with_cues
from samewise.free_text.names.forms import Form
from samewise.free_text.topics import Topics, clauses_of

# Is it a name? In log-odds.
VOUCHED, MOST_VOUCHED = 1.6, 4.5  # for each word of the entry's trade in the text, and for all of them
UNVOUCHED = 1.5  # against an ordinary word or a brand, where there could be such words and are none
IN_COMPANY = 0.6  # where the text has another, likely name
# Is the text about it? In log-odds against the other candidates.
TOPIC = 2.2  # times the logarithm of one more than the trade's words
NEAR, ASIDE = 1.3, 0.4  # what such a word counts for in the name's own clause, and in one of passing mention
ATTACHED = 0.7  # and straight after the name
STRETCH = 1.0  # times the logarithm of the share of the text that follows it, before the next name
FIRST, REPEATED = 0.1, 0.1  # only to break ties
BY_BRAND = 1.0  # against a company that is only named through one of its products
DOUBT = 2.0  # times the logarithm of the chance that it is a name
OFF_TOPIC = 0.5  # against a passing mention, for each word of other trades, when none is of its own

SUREST = 30.0  # the most odds against none, which many names in one text would overflow
LIKELY, SURE = 1.0, 2.0  # the odds of a name, before its surroundings are read

CANDIDATE = ("row", "entry")


class Weighed(NamedTuple):
    mentions: pl.DataFrame  # as found, with their surroundings, cues and `named`, the chance of being a name
    candidates: pl.DataFrame  # a row for each text and entry; `odds` is against the text being about none


def weigh(texts: pl.DataFrame, found: pl.DataFrame, topics: Topics) -> Weighed:
    """`texts` has the columns row and plain."""
    clauses = clauses_of(texts)
    mentions = with_cues(found).join_asof(
        clauses.select("row", "clause"), left_on="start", right_on="clause", by="row", check_sortedness=False
    )
    said = topics.words_in(clauses.join(found, "row", how="semi", maintain_order="left"))
    support = _support(mentions, said, topics)
    mentions = _with_named(mentions.join(support, CANDIDATE, how="left", maintain_order="left"), topics)
    mentions = _with_stretch(mentions)
    talk = said.filter(pl.col("trade").list.len() > 0).group_by("row").agg(talk=pl.col("word").n_unique())
    candidates = _candidates(mentions).join(talk, "row", how="left", maintain_order="left")
    return Weighed(mentions, _with_odds(candidates))


def among_namesakes(pooled: pl.Expr, alone: pl.Expr | float, place: str = "key") -> pl.Expr:
    """Of the entries whose whole name is the same: the name surely means one, though each is in doubt."""
    return pl.when(pl.col("form") == Form.NAME.value).then(pooled.over("row", place, "form")).otherwise(alone)


def _support(mentions: pl.DataFrame, said: pl.DataFrame, topics: Topics) -> pl.DataFrame:
    """For each candidate, the words of its trade: their plain sum, and their sum by where they stand."""
    is_likely = (pl.col("odds") > LIKELY) & (pl.col("form") != Form.BRAND.value)
    keys, role = pl.col("key").str.join(" "), pl.col("role").max()
    own = mentions.group_by(*CANDIDATE, "clause").agg(keys, role, pl.col("after").first())
    anyone = mentions.filter(is_likely).group_by("row", "clause").agg(any_key=keys, any_role=role)
    word = pl.col("word")
    is_a_name = pl.any_horizontal(pl.col("key", "any_key").str.contains(word, literal=True).fill_null(False))
    # As in "an Acme kettle": good proof of the name, but every name in a text may come with its thing.
    is_attached = pl.col("after").str.strip_chars_start(" 的").str.starts_with(word).fill_null(False)
    place = (
        pl.when(pl.coalesce("role", "any_role") <= IN_PASSING)
        .then(ASIDE)
        .when(is_attached)
        .then(ATTACHED)
        .when(pl.col("role").is_not_null())
        .then(NEAR)
        .when(pl.col("any_role").is_not_null())
        .then(ASIDE)
        .otherwise(1.0)
    )
    return (
        topics.support(said, mentions.select(CANDIDATE).unique(maintain_order=True))
        .join(own, [*CANDIDATE, "clause"], how="left", maintain_order="left")
        .join(anyone, ["row", "clause"], how="left", maintain_order="left")
        .filter(~is_a_name)
        .with_columns(placed=pl.col("worth") * place, proof=pl.col("worth") * (1 + 0.5 * is_attached))
        .sort("placed", descending=True, maintain_order=True)
        .unique([*CANDIDATE, "word"], keep="first", maintain_order=True)
        .group_by(CANDIDATE)
        .agg(vouched=pl.col("proof").sum(), topic=pl.col("placed").sum(), words="word")
    )


def _with_named(mentions: pl.DataFrame, topics: Topics) -> pl.DataFrame:
    vouched, is_whole = pl.col("vouched"), pl.col("form") == Form.NAME.value
    is_sure = pl.col("odds") > SURE
    doubtful = pl.max_horizontal("ordinariness", pl.col("form") == Form.BRAND.value)
    odds = (
        pl.col("odds")
        + (VOUCHED * vouched).clip(0, MOST_VOUCHED)
        - UNVOUCHED * doubtful * (1 - vouched).clip(0) * pl.col("is_placed")
        + IN_COMPANY * (pl.col("start").filter(is_sure).n_unique().over("row") > is_sure)
        # Cues count in full only where there is room for doubt.
        + weight_of(NAMING) * (0.5 + 0.5 * doubtful)
        + weight_of(LONGER) * pl.when(is_whole).then(0.4 * doubtful).otherwise(1.0)
    )
    placed = pl.lit(topics.is_placed).gather(pl.col("entry"))
    mentions = mentions.with_columns(pl.col("vouched", "topic").fill_null(0.0), is_placed=placed)
    # The meanings of one name compete, so their chances add up to less than 1.
    shared = pl.col("named") / (1 + pl.col("named").sum().over("row", "start"))
    return mentions.with_columns(named=odds.exp()).with_columns(named=shared)


def _with_stretch(mentions: pl.DataFrame) -> pl.DataFrame:
    """How many letters follow each name, before the next likely one."""
    likely = mentions.filter(pl.col("named").sum().over("row", "start") > 0.5).select("row", "start")
    following = mentions.join_asof(
        likely.rename({"start": "next"}),
        left_on="end",
        right_on="next",
        by="row",
        strategy="forward",
        check_sortedness=False,
    )
    return following.with_columns(stretch=pl.coalesce("next", "size") - pl.col("end"))


def _candidates(mentions: pl.DataFrame) -> pl.DataFrame:
    surest_first = mentions.sort("named", descending=True, maintain_order=True)
    named = pl.col("named")
    return (
        surest_first.group_by(CANDIDATE)
        .agg(
            pl.col("named", "form", "key", "written", "vouched", "topic", "words", "is_placed").first(),
            pl.col("start").min(),
            role=(pl.col("role") * named).sum() / named.sum(),
            times=named.sum(),
            stretch=(pl.col("stretch") / pl.col("size")).max(),
        )
        .sort("row", "start", "entry")
    )


def _with_odds(candidates: pl.DataFrame) -> pl.DataFrame:
    named = pl.col("named")
    is_first = pl.col("start") == pl.col("start").filter(named > 0.5).min().over("row")
    merit = (
        pl.col("role")
        + TOPIC * pl.col("topic").log1p()
        + STRETCH * (0.15 + pl.col("stretch")).log()
        - BY_BRAND * (pl.col("form") == Form.BRAND.value)
        + FIRST * pl.col("is_first")
        + REPEATED * pl.col("times").clip(1).log()
        # Namesakes share the chance of their name, and that is no reason to prefer another name.
        + DOUBT * (named * among_namesakes(named.sum() / named.max(), 1.0)).log()
    ).exp()
    is_aside = (pl.col("role") <= IN_PASSING) & (pl.col("topic") < 0.5) & pl.col("is_placed")
    stands = named * (-OFF_TOPIC * is_aside * pl.col("talk").fill_null(0)).exp()
    falls = (1 - among_namesakes(stands.sum(), stands)).clip(1e-6).log() / among_namesakes(pl.len(), 1)
    none = pl.col("falls").sum().over("row").clip(-SUREST)
    odds = (
        (pl.col("merit") / pl.col("merit").sum().over("row")).log() + (1 - none.exp()).clip(1e-9).log() - none
    )
    return (
        candidates.with_columns(is_first=is_first.fill_null(False))
        .with_columns(merit=merit, falls=falls)
        .with_columns(odds=odds)
    )
