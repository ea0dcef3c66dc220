"""Find the words of a text that belong to an entry's trade, from trades.toml and the entry's description."""

import math
import re
import tomllib
from collections import Counter
from functools import cache, lru_cache
from importlib.resources import files

import polars as pl

from samewise.fields.letters import words
from samewise.free_text.inputs import Directory
from samewise.free_text.words import STOP_WORDS, english_words, has_chinese, spaced, words_of

# How far an entry belongs to a trade that only its description names: if its industry is in another
# sector, and if not.
SIDE_LINE, DESCRIBED_TRADE = 0.3, 0.8
VAGUE = 0.7  # what a single Chinese character, or a part of a compound, counts for beside a whole word
OPENING = 300  # letters of a description; later ones list customers and side lines
SAMPLE = 2000  # descriptions that show how common a word is
DESCRIBED = 0.7  # what a word of one description alone is worth, beside 1 for a word of the entry's trade
EVERYDAY = 0.4  # scales that for an everyday word of no trade, which a long description holds by chance
BOTH = 0.3  # the share of the lesser worth that is added, for a word of both the trade and the description
COMMON = 0.15  # a word in this share of the descriptions is worth nothing
MOST_PAIRS = 20_000  # of a word and a candidate, in one text: more reads further, in more memory

_ENDING = re.compile(r"(?<=...)(?:ies|ied|(?<!s)s|es|ed|ing|e|y)$")
_DOUBLED = re.compile(r"(?<=..)([bdgmnprt])\1$")
_CLAUSE = r"(?s).+?(?:[,;!?:。\n]|\.(?: |$)| (?:but|while|because|then|so) |$)"
_TRADES = tomllib.loads(files(__package__).joinpath("trades.toml").read_text(encoding="utf-8"))
TALK = [(word, name) for name, trade in _TRADES.items() for word in trade["talk"].split()]


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word.removesuffix("s") if word.endswith("ings") else word))


@cache
def _trades_by_stem() -> dict[str, set[str]]:
    trades: dict[str, set[str]] = {}
    for word, name in TALK:
        trades.setdefault(stem(word), set()).add(name)
    return trades


def trades_of_word(word: str) -> dict[str, float]:
    """Return how strongly a word points to each trade. A Chinese compound counts as its parts do."""
    talk = _trades_by_stem()
    trades = talk.get(stem(word), set())
    if not trades and has_chinese(word):
        parts = (word[at : at + size] for size in (2, 3) for at in range(len(word) - size + 1))
        trades = set().union(*(talk.get(part, ()) for part in parts)) or talk.get(word[-1], set())
    is_vague = len(word) == 1 or (has_chinese(word) and word not in talk)
    return dict.fromkeys(trades, max(len(trades), 1) ** -0.3 * (VAGUE if is_vague else 1))


def trades_of_entries(entries: pl.DataFrame) -> pl.DataFrame:
    """Return rows of entry, trade and belonging. The entries' texts are folded and padded with spaces."""
    rows = []
    for name, trade in _TRADES.items():
        for sign in trade["signs"].split():
            needle = sign if has_chinese(sign) else " " + sign.replace("_", " ")
            rows.append((f" {sign[1:]} " if sign[0] == "=" else needle, name, trade["sector"]))
    signs = pl.DataFrame(rows, ["sign", "trade", "sector"], orient="row")

    def found(text: pl.Expr) -> pl.DataFrame:
        held = text.str.extract_many(signs["sign"].to_list(), overlapping=True)
        return entries.select("entry", sign=held).explode("sign").join(signs, "sign")

    stated = found(pl.col("industry") + pl.col("name"))
    described = found(pl.col("description").str.head(OPENING))
    side_lines = described.join(stated, "entry", how="semi").join(stated, ["entry", "sector"], how="anti")
    main_lines = described.join(side_lines, ["entry", "trade"], how="anti")
    parts = (stated, 1.0), (main_lines, DESCRIBED_TRADE), (side_lines, SIDE_LINE)
    everywhere = [part.with_columns(belonging=belonging) for part, belonging in parts]
    return pl.concat(everywhere).group_by("entry", "trade").agg(pl.col("belonging").max())


def clauses_of(texts: pl.DataFrame) -> pl.DataFrame:
    """Split texts into rows of row, clause (the offset where it starts) and words."""
    split = pl.col("plain").str.extract_all(_CLAUSE)
    clauses = texts.select("row", words=split).explode("words").drop_nulls()
    size = pl.col("words").str.len_chars().cast(pl.Int64)
    return clauses.with_columns(clause=(size.cum_sum() - size).over("row"))


class Topics:
    def __init__(self, directory: Directory) -> None:
        given = {"name": directory.names, "industry": directory.industries}
        given["description"] = directory.descriptions
        plain = pl.DataFrame({key: words(pl.Series(values)) for key, values in given.items()})
        padded = ((" " + plain[key].str.replace_all(" and ", " ") + " ").alias(key) for key in given)
        entries = pl.DataFrame(list(padded)).with_row_index("entry")
        self._trades = trades_of_entries(entries)
        self._about = entries["industry"] + entries["description"]
        sample = self._about.gather_every(len(self._about) // SAMPLE + 1)
        self._holders = Counter(word for about in sample for word in set(map(stem, set(words_of(about)))))
        self._common = max(COMMON * len(sample), 3)
        self._cached_read = cache(self._read)
        # If nothing is known of an entry's trade, a text without its words is no evidence against it.
        is_described = self._about.str.strip_chars() != ""
        self.has_trade = entries["entry"].is_in(self._trades["entry"].implode()) | is_described

    def words_in(self, clauses: pl.DataFrame) -> pl.DataFrame:
        """Return a row for each word of each clause that points to a trade or is rare in descriptions."""
        cut = pl.Series(list(map(spaced, clauses["words"])), dtype=pl.String).str.extract_all(r"[\p{L}\d]+")
        found = clauses.select("row", "clause", word=cut).explode("word").drop_nulls()
        distinct = [word for word in found["word"].unique() if word not in STOP_WORDS]
        schema = {"word": pl.String, "needle": pl.String, "rarity": pl.Float64}
        lists = {"trade": pl.List(pl.String), "strength": pl.List(pl.Float64)}
        known = pl.DataFrame(list(map(self._cached_read, distinct)), schema=schema | lists, orient="row")
        useful = known.filter((pl.col("rarity") > 0) | (pl.col("trade").list.len() > 0))
        return found.join(useful, "word", maintain_order="left")

    def support(self, said: pl.DataFrame, candidates: pl.DataFrame) -> pl.DataFrame:
        """Return what each word of a text is worth to each of its candidates, where that is anything."""
        room = candidates.group_by("row").agg(room=MOST_PAIRS // pl.len())
        said = said.join(room, "row", maintain_order="left")
        said = said.filter(pl.int_range(pl.len()).over("row") < pl.col("room"))
        pairs = said.join(candidates, "row", maintain_order="left_right").with_row_index("pair")
        by_trade = (
            pairs.select("pair", "entry", "trade", "strength")
            .explode("trade", "strength")
            .join(self._trades, ["entry", "trade"])
            .group_by("pair")
            .agg(by_trade=(pl.col("strength") * pl.col("belonging")).max())
        )
        about = pl.lit(self._about).gather(pl.col("entry"))
        described = about.str.contains(pl.col("needle"), literal=True) * pl.col("rarity") * DESCRIBED
        both = pl.col("by_trade").fill_null(0), described
        worth = pl.max_horizontal(both) + BOTH * pl.min_horizontal(both)
        pairs = pairs.join(by_trade, "pair", how="left", maintain_order="left")
        return pairs.select("row", "entry", "clause", "word", worth=worth).filter(pl.col("worth") > 0)

    def strongest_trade(self, said: pl.DataFrame) -> pl.DataFrame:
        """Return `talk` for each text: the worth of its words to the trade that they point to most."""
        distinct = said.unique(["row", "word"], maintain_order=True).explode("trade", "strength")
        by_trade = distinct.group_by("row", "trade").agg(talk=pl.col("strength").sum())
        return by_trade.group_by("row").agg(pl.col("talk").max())

    def _read(self, word: str) -> tuple[str, str, float, list[str], list[float]]:
        """Return a word, how to find it in a description, its rarity there, and its trades' strengths."""
        root, trades = stem(word), trades_of_word(word)
        rarity = max(1 - math.log(max(self._holders[root], 1)) / math.log(self._common), 0.0)
        if has_chinese(word):
            needle, rarity = word, rarity * (len(word) > 1)
        else:
            # A short stem begins too many other words.
            needle = f" {root}" if len(root) > 4 else f" {word} "
            rarity *= len(word) > 2 and not word.isdecimal()
            rarity *= EVERYDAY if english_words().get(word) == "everyday" and not trades else 1.0
        return word, needle, rarity, list(trades), list(trades.values())
