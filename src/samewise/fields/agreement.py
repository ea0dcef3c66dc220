"""Measure on which columns likely matches agree more often than chance, before any matching is done.

The likely matches are rows that share a name, or the closest rows of two sources. The measures read raw
words, and look for each anywhere in the other row. So they need no kinds, no normal forms and no pairing of
columns, and can be used to decide all three.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from samewise.fields.letters import fold
from samewise.fields.profile import sample_rows
from samewise.tables.strings import column_of

Frames = Mapping[str, pl.DataFrame]
Naming = Mapping[str, Sequence[str]]  # by source, the headers that name a row
Coverage = Mapping[tuple[str, str, str], float]  # by a source, a header of it, and a header of the other

SAMPLE_CELLS = 30_000  # of each source; more would find weaker agreements, and slow every run
MOST_PAIRS = 1000
PAIRS_A_NAME = 40  # so that one large entity does not speak for the table
NEIGHBOURS = 4  # rows that each row is paired with, among those of its name
LIKE_NAME = 0.5  # the share of their words, by rarity, that two names of things must have in common
SIGNIFICANT = 4.0  # standard errors
LEAST_VARIANCE = 0.02  # added to each variance, so that a few pairs that are all alike prove nothing
SEEKERS = 400  # rows whose closest row in the other source is sought
MOST_HOLDERS = 200  # of a word in one source; commoner words would cost much and say little
LEAST_LEAD = 1.0  # over the second closest row, as the sum of the words' log rarities
FEWEST_MATCHES, ENOUGH_MATCHES = 4, 40  # beyond enough, only the surer half of them are used
_WORD = r"\p{Han}|[\p{L}\p{M}]+|[1-9][0-9]*"
_LONG_NUMBER = "^(?:[a-z]{0,4}[-+() ./0-9]+){1,3}$"
_COMPACT_DATE = "^(?:((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])|([0-3][0-9])([0-3][0-9])((?:19|20)[0-9]{2}))$"

# Over a join of what was seen in likely matches with what was seen in random pairs.
_ROOM = 1.001 - pl.col("mean_right").fill_null(0)
_LIFT = ((pl.col("mean") - pl.col("mean_right").fill_null(0)) / _ROOM).alias("lift")
_VARIANCE = pl.col("variance_right").fill_null(0) + LEAST_VARIANCE
_ERROR = ((_VARIANCE / pl.col("pairs")).sqrt() / _ROOM).alias("error")


class Agreement(NamedTuple):
    pairs: int  # in which the column could be compared
    lift: float  # 0 if they agree as random pairs do, and 1 if they always agree
    error: float  # the standard error of the lift


class Agreements(NamedTuple):
    by_header: dict[str, Agreement]
    across: dict[tuple[str, str], float]  # for two headers of different sources, the lift between them
    pairs: int
    repeated: float  # the share of rows whose name another row has; in a link, of the smaller source's


def measure_agreements(frames: Frames, naming: Naming, link: bool, whole_names: bool) -> Agreements:
    """Compare rows of like names with random rows. People's names must be equal, so set `whole_names`."""
    cells, rows = _sample(frames, naming)
    words = _words(cells)
    pairs = _pairs_of_like_names(words, rows, link, whole_names)
    if pairs.is_empty():
        return Agreements({}, {}, 0, 0.0)
    named = rows.filter("random").with_columns(paired=pl.col("row").is_in(pl.concat(pairs).implode()))
    shares = (
        named.group_by("source" if link else pl.lit(0)).agg("paired").select(pl.col("paired").list.mean())
    )
    pairs = pairs.sort(pl.struct("a", "b").hash()).head(MOST_PAIRS)
    strangers = _strangers(pairs, rows, link)
    (seen, seen_across), (chance, chance_across) = (
        _agreement(each, words, rows) for each in (pairs, strangers)
    )
    by_header = seen.join(chance, on="header", how="left").select("header", "pairs", _LIFT, _ERROR)
    across = seen_across.join(chance_across, on=["header", "other"], how="left").select(
        "header", "other", _LIFT
    )
    return Agreements(
        {header: Agreement(*figures) for header, *figures in by_header.iter_rows()},
        {(header, other): lift for header, other, lift in across.iter_rows()},
        pairs.height,
        float(str(shares.to_series().max())),
    )


def measure_coverage(frames: Frames, naming: Naming) -> Coverage:
    """Return how much of each column's words each column of the other source holds, in the surest matches.

    The matches are found from whole rows, so a wrong guess about the columns cannot mislead them.
    `naming` only helps to draw a sample of large tables that holds some.
    """
    cells, rows = _sample(frames, naming)
    words = _words(cells)
    pairs = _closest_rows(words, rows)
    if pairs.height < FEWEST_MATCHES:
        return {}
    seen, chance = (_coverage(each, words) for each in (pairs, _strangers(pairs, rows, link=True)))
    columns, (left, right) = ["is_left", "header", "other"], frames
    lifts = (
        seen.join(chance, on=columns, how="left").filter(_LIFT > SIGNIFICANT * _ERROR).select(*columns, _LIFT)
    )
    return {
        (left if is_left else right, header, other): lift for is_left, header, other, lift in lifts.rows()
    }


def _closest_rows(words: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the pairs across two sources whose rare words set them furthest ahead of their rivals."""
    held = words.select("row", "word", "rarity").unique(["row", "word"]).join(rows, on="row")
    held = held.filter(pl.len().over("word", "source") <= MOST_HOLDERS)
    smaller = min(rows.partition_by("source"), key=len)
    seekers = smaller.sort(pl.col("row").hash()).head(SEEKERS)["row"].implode()
    others = held.filter(pl.col("source") != smaller["source"][0]).select("word", other="row")
    score = pl.col("score")
    best = (
        held.filter(pl.col("row").is_in(seekers))
        .join(others, on="word")
        .group_by("row", "other")
        .agg(score=pl.col("rarity").sum().round(6))
        .group_by("row")
        .agg(
            pl.col("other").get(score.arg_max()),
            lead=2 * score.max() - score.top_k(2).sum(),
        )
        .filter(pl.col("lead") > LEAST_LEAD)
        .sort("lead", "row", descending=True)
        .unique("other", keep="first", maintain_order=True)
    )
    surest = best.head(max(best.height // 2, ENOUGH_MATCHES))
    return surest.select(a=pl.min_horizontal("row", "other"), b=pl.max_horizontal("row", "other"))


def _coverage(pairs: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """Return, for two headers, the mean share of the first's words in the second, where both are filled."""
    both_ways = pl.concat((pairs, pairs.select(a="b", b="a"))).with_columns(is_left=pl.col("a") < pl.col("b"))
    columns = ["is_left", "header", "other"]
    shares = (
        both_ways.join(words, left_on="a", right_on="row")
        .join(words.select(b="row", word="word", other="header"), on=["b", "word"])
        .group_by("a", "b", *columns)
        .agg(pl.col("share").sum())
    )
    filled = words.select("row", "header").unique()
    share = pl.col("share").fill_null(0)
    return (
        both_ways.join(filled, left_on="a", right_on="row")
        .join(shares.select(columns).unique(), on=["is_left", "header"])
        .join(filled, left_on=["b", "other"], right_on=["row", "header"], how="semi")
        .join(shares, on=["a", "b", *columns], how="left")
        .group_by(columns)
        .agg(pairs=pl.len(), mean=share.mean().round(6), variance=share.var(ddof=0).round(6))
    )


def _sample(frames: Frames, naming: Naming) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the cells of some distinct rows, one to a line; and each row's source.

    A random sample of a large table holds few duplicates, so rows whose name recurs are added to it.
    """
    most = max(SAMPLE_CELLS // max(frame.width for frame in frames.values()), 200)
    large = naming and any(frame.height > most for frame in frames.values())
    recurring = _rows_of_recurring_names(frames, naming, most) if large else {}
    cells, rows, first = [], [], 0
    for number, (source, frame) in enumerate(frames.items()):
        drawn = sample_rows(frame).head(most)
        sample = pl.concat((drawn, recurring.get(source, drawn[:0])))
        distinct = sample.hash_rows().is_first_distinct()
        sample, place = sample.filter(distinct), distinct.arg_true()
        row = pl.int_range(first, first + sample.height, eager=True)
        rows.append(pl.DataFrame({"row": row, "source": number, "random": place < drawn.height}))
        for header in frame.columns:
            values = {"row": row, "value": column_of(sample, header)}
            cells.append(pl.DataFrame(values | {"header": header, "names": header in naming.get(source, ())}))
        first += sample.height
    return pl.concat(cells).drop_nulls(), pl.concat(rows)


def _rows_of_recurring_names(frames: Frames, naming: Naming, most: int) -> dict[str, pl.DataFrame]:
    keys = {}
    for source, headers in naming.items():
        parts = pl.DataFrame({str(at): column_of(frames[source], each) for at, each in enumerate(headers)})
        name = parts.select(pl.concat_str(pl.all(), separator=" ").str.to_lowercase()).to_series()
        keys[source] = name.hash().set(name.is_null(), None)
    everywhere = pl.concat(keys.values())
    lowest = everywhere.filter(everywhere < 2**64 // (1 + len(everywhere) // 100_000) - 1).sort()
    chosen = lowest.filter(lowest == lowest.shift()).unique(maintain_order=True).head(most // 3).implode()
    return {
        source: sample_rows(frames[source].filter(key.is_in(chosen))).head(most)
        for source, key in keys.items()
    }


def _words(cells: pl.DataFrame) -> pl.DataFrame:
    """Return each cell's distinct words as hashes, with each word's rarity and its share of the cell."""
    cells = cells.with_columns(value=fold(cells["value"].str.head(160)))
    value = pl.col("value")
    spaced = value.str.replace(_COMPACT_DATE, "$1$4 $2$5 $3$6")
    # Amounts agree if they are near, and codes whatever their punctuation, so each gets a further word.
    # Phone and account numbers agree by their last digits.
    size = value.str.extract(r"^[^0-9]{0,3}([0-9]+\.[0-9]{1,2})$").cast(pl.Float64).log1p().mul(4).round()
    digits = value.str.extract(_LONG_NUMBER, 0).str.replace_all("[^0-9]", "")
    spaced = pl.coalesce(digits.str.extract("..(.{7})$"), spaced)
    code = value.str.extract("^(?:[a-z][-./0-9a-z]*[0-9][-./0-9a-z]*|[0-9]+(?:[.,][0-9]{3})+)$", 0)
    further = pl.coalesce("about " + size.cast(pl.String), code.str.replace_all("[-./,]", ""))
    words = pl.concat(
        (
            cells.with_columns(value=spaced.str.extract_all(_WORD)).explode("value"),
            cells.with_columns(value=further),
        )
    ).drop_nulls()
    words = words.select("row", "header", "names", word=pl.col("value").hash()).unique(maintain_order=True)
    rarity = ((pl.col("row").max() + 10) / pl.len().over("word")).clip(1.1).log()
    return words.with_columns(rarity=rarity).with_columns(
        share=pl.col("rarity") / pl.col("rarity").sum().over("row", "header")
    )


def _pairs_of_like_names(
    words: pl.DataFrame, rows: pl.DataFrame, link: bool, whole_names: bool
) -> pl.DataFrame:
    names = words.filter("names").unique(["row", "word"], keep="first", maintain_order=True)
    shared = pl.col("word").filter(pl.col("holders") > 1)
    keys = (
        names.with_columns(holders=pl.len().over("word"))
        .sort("holders", "word")
        .group_by("row")
        .agg(
            whole=pl.col("word").sum(), rarest_two=shared.head(2).sum(), rarest=shared.first(), words=pl.len()
        )
        .join(rows, on="row")
        .with_columns(order=pl.col("row").hash())
    )
    keys = keys.filter(pl.col("words") > 1) if whole_names else keys
    found = []
    for key in ("whole",) if whole_names else ("whole", "rarest_two", "rarest"):
        ordered = keys.filter(pl.col(key) > 0).sort(key, "order")
        for gap in range(1, NEIGHBOURS + 1):
            wanted = pl.col(key) == pl.col(key).shift(gap)
            wanted &= (pl.col("source") != pl.col("source").shift(gap)) | (not link)
            ends = pl.col("row"), pl.col("row").shift(gap)
            found.append(
                ordered.select(a=pl.min_horizontal(ends), b=pl.max_horizontal(ends), key=key, wanted=wanted)
                .filter("wanted")
                .filter(pl.int_range(pl.len()).over("key") < PAIRS_A_NAME // NEIGHBOURS)
                .select("a", "b")
            )
    pairs = pl.concat(found).unique()
    weights = names.select("row", "word", weight=pl.col("rarity") / pl.col("rarity").sum().over("row"))
    alike = (
        pairs.join(weights, left_on="a", right_on="row")
        .join(weights, left_on=["b", "word"], right_on=["row", "word"])
        .group_by("a", "b")
        .agg(alike=(pl.col("weight").sum() * pl.col("weight_right").sum()).sqrt().round(6))
    )
    return alike.filter(pl.col("alike") >= LIKE_NAME).select("a", "b")


def _strangers(pairs: pl.DataFrame, rows: pl.DataFrame, link: bool) -> pl.DataFrame:
    """Pair the same rows again, each with a row drawn from all those that it could have been paired with."""
    others = rows.filter(pl.col("source") > 0) if link else rows
    draws = pl.concat([pairs] * (1 + 200 // pairs.height)).with_row_index("draw")
    drawn = draws.select("a", b=pl.lit(others["row"]).gather(pl.col("draw").hash() % others.height))
    return drawn.join(pairs, on=["a", "b"], how="anti").filter(pl.col("a") != pl.col("b")).unique()


def _agreement(
    pairs: pl.DataFrame, words: pl.DataFrame, rows: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the mean share of a cell's words that the other row holds: by header, and by two headers."""
    both_ways = pl.concat((pairs, pairs.select(a="b", b="a")))
    own = both_ways.join(words, left_on="a", right_on="row")
    found = own.join(words.select(b="row", word="word", other="header"), on=["b", "word"])
    filled = words.select("row", "header").unique().join(rows, on="row")
    # A cell is compared unless the other row's source has that column too, and has left it empty.
    sources = rows.select(b="row", source="source")
    compared = (
        both_ways.join(filled.select(a="row", header="header"), on="a")
        .join(sources, on="b")
        .join(filled.select("source", "header", offered=True).unique(), on=["source", "header"], how="left")
        .join(filled.select(b="row", header="header", filled=True), on=["b", "header"], how="left")
        .filter(pl.col("offered").is_null() | pl.col("filled"))
    )
    cell = ["a", "b", "header"]
    shares = found.unique([*cell, "word"]).group_by(cell).agg(pl.col("share").sum())
    share = pl.col("share").fill_null(0)
    by_header = (
        compared.join(shares, on=cell, how="left")
        .group_by("header")
        .agg(
            pairs=pl.min_horizontal("a", "b").hash().xor(pl.max_horizontal("a", "b").hash(1)).n_unique(),
            mean=share.mean().round(6),
            variance=share.var(ddof=0).round(6),
        )
    )
    across = found.group_by("header", "other").agg(
        mean=(pl.col("share").sum() / max(pairs.height, 1)).round(6)
    )
    return by_header, across
