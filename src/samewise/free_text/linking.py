"""Link each text to the directory entry that it is about: the library call, and its default method."""

import gc
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from samewise.compiled import Doubles
from samewise.errors import SamewiseError
from samewise.free_text.features import CANDIDATE, REACH, passing_words, with_cues, with_trade_words
from samewise.free_text.inputs import Directory, Reader
from samewise.free_text.model import MOST_ODDS, learn, new_names, scored_candidates, with_named
from samewise.free_text.names.chinese_scan import ChineseScan
from samewise.free_text.names.forms import Form
from samewise.free_text.names.index import NameIndex, longest
from samewise.free_text.names.spaced_scan import SpacedScan
from samewise.free_text.result import Choices, Mentions, assemble, check_outputs, write
from samewise.free_text.taggers.named import File, load_tagger
from samewise.free_text.taggers.protocol import Tagger
from samewise.free_text.topics import Topics, clauses_of
from samewise.free_text.two_step import EveryWord, first_match, two_step
from samewise.free_text.words import folded, has_chinese
from samewise.tables.columns import unknown_name
from samewise.tables.inputs import path_of

LETTERS_A_BATCH = 2_000_000  # more is no quicker, and takes more memory
LISTED = 0.3  # the least probability of being a name at which a mention is listed
MOST_WORDS = 6  # of an entry's trade, that a result shows

METHODS = ("default", "two-step", "first-match", "jaro-winkler")
NEED_A_TAGGER = ("two-step", "first-match")
LEARN = ("default", "two-step")


FOUND = {
    **{"row": pl.UInt32, "start": pl.Int64, "end": pl.Int64, "entry": pl.UInt32, "form": pl.String},
    **{"odds": pl.Float64, "ordinariness": pl.Float64, "misspelt": pl.Boolean, "size": pl.Int64},
    # The name with REACH letters on each side, since polars reads a text from its start for each cut.
    **{"excerpt": pl.String, "plain_excerpt": pl.String},
}


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Pause Python's collector, whose passes over the index's many tuples would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Linker:
    @_no_garbage_collection()
    def __init__(self, directory: Directory) -> None:
        with ThreadPoolExecutor(1) as beside:  # one is Python's work and the other polars'
            topics = beside.submit(Topics, directory)
            self._index = NameIndex(directory)
        self._topics = topics.result()
        self._learnt: Doubles | None = None

    def learn(self, texts: Sequence[str], targets: Sequence[int | None]) -> None:
        found = set(pl.concat(self.mentions(texts)).select(CANDIDATE).iter_rows())
        missed = {row for row, target in enumerate(targets) if (row, target) not in found}
        self._index.add_whole(new_names(texts, targets, missed), Form.LEARNT)
        self._learnt = learn(pl.concat(map(scored_candidates, self.mentions(texts))), targets)

    def link(self, texts: Sequence[str]) -> Choices:
        return Choices(*map(pl.concat, zip(*map(self._choose, self.mentions(texts)), strict=True)))

    def mentions(self, texts: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Yield the possible names in a batch of texts at a time, with their context and `named`."""
        frame, found = self._find(texts)
        batch = pl.col("plain").str.len_chars().cast(pl.Int64).cum_sum() // LETTERS_A_BATCH
        for _, some in frame.group_by(batch.alias("batch"), maintain_order=True):
            names = with_cues(found.join(some, "row", how="semi", maintain_order="left"))
            clauses = clauses_of(some.join(names, "row", how="semi", maintain_order="left"))
            yield with_named(with_trade_words(names, clauses, self._topics))

    @_no_garbage_collection()
    def _find(self, texts: Sequence[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the folded texts, and a row for each entry that each name in them may mean."""
        plain, rows = folded(texts), []
        spaced = SpacedScan(self._index, plain)
        chinese = ChineseScan(self._index) if any(map(has_chinese, plain)) else None
        for row, text in enumerate(texts):
            in_chinese = chinese.find(plain[row]) if chinese and has_chinese(plain[row]) else []
            for start, end, meanings, *doubts in longest([*spaced.find(text, plain[row]), *in_chinese]):
                near = slice(max(start - REACH, 0), end + REACH)
                shared = *doubts, len(text), text[near], plain[row][near]
                rows += [(row, start, end, *meaning, *shared) for meaning in meanings]
        return pl.DataFrame({"plain": plain}).with_row_index("row"), pl.DataFrame(rows, FOUND, orient="row")

    def _choose(self, mentions: pl.DataFrame) -> Choices:
        odds = pl.col("odds").clip(upper_bound=MOST_ODDS).exp()
        total = 1 + odds.sum().over("row")
        best = (
            scored_candidates(mentions, self._learnt)
            .with_columns(score=odds / total, none=1 / total)
            .sort("score", descending=True, maintain_order=True)
            .unique("row", keep="first")
        )
        chosen = best.filter(pl.col("score") > pl.col("none"))
        is_chosen = pl.col("score").is_not_null()
        mentions = (
            mentions.join(chosen.select(*CANDIDATE, "score"), CANDIDATE, how="left", maintain_order="left")
            .filter(is_chosen | (pl.col("pooled") >= LISTED))
            .sort(is_chosen, "named", descending=True, maintain_order=True)
            .unique(["row", "start"], keep="first")
            .sort("row", "start")
        )
        form = pl.when("misspelt").then(pl.lit("misspelt")).otherwise("form")
        # The words that ruled out the other names explain the choice as much as the target's own.
        aside = pl.when(~is_chosen & (pl.col("role") < 0)).then(passing_words())
        none = best.filter(pl.col("score") <= pl.col("none")).select("row", score="none")
        words = pl.concat_list("written", pl.col("words").fill_null([]).list.head(MOST_WORDS))
        return Choices(
            pl.concat([chosen.select(*CANDIDATE, "score", words=words), none], how="diagonal"),
            mentions.select(*CANDIDATE, "start", "end", text="written", form=form, aside=aside),
        )


def mentions(
    texts: object,
    directory: object,
    *,
    output: File | None = None,
    summary: File | None = None,
    train: object = None,
    method: str = "default",
    tagger: Tagger | File | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Mentions:
    """Link each text to the entry that it is about, or to none.

    `texts`, `directory` and `train` are paths or tables; `texts` may also be a list of strings.
    """
    _check_method(method, tagger is not None, train is not None)
    outputs = [None if path is None else Path(path).expanduser() for path in (output, summary)]
    check_outputs(outputs, [path_of(table) for table in (texts, directory, train)])
    reader = Reader(columns or {}, encoding, delimiter)
    ids, written = reader.texts(texts)
    entries = reader.directory(directory)
    training, targets = ([], []) if train is None else reader.labelled(train, entries)
    reader.check_columns_were_found()

    progress(f"reading {len(written):,} texts for {len(entries.ids):,} names")
    if method == "default":
        linker = Linker(entries)
        if training:
            progress(f"learning from {len(training):,} labelled texts")
            linker.learn(training, targets)
        choices = linker.link(written)
    else:
        finder = load_tagger(tagger) if isinstance(tagger, str | os.PathLike) else tagger or EveryWord()
        if method == "two-step":
            choices = two_step(entries, finder, written, training)
        else:
            choices = first_match(entries, finder, written)

    result = assemble(ids, entries, choices, reader.notes)
    for path, table in zip(outputs, (result.table, result.summary), strict=True):
        if path:
            write(table, path)
    return result


def _check_method(method: str, has_tagger: bool, has_labels: bool) -> None:
    if method not in METHODS:
        raise unknown_name("there is no method", method, METHODS)
    if method in NEED_A_TAGGER and not has_tagger:
        raise SamewiseError(f"{method} needs --tagger: a folder from train-tagger, or a Hugging Face model")
    if has_tagger and method not in NEED_A_TAGGER:
        raise SamewiseError(f"the {method} method uses no tagger; add --method {' or '.join(NEED_A_TAGGER)}")
    if has_labels and method not in LEARN:
        raise SamewiseError(f"{method} learns nothing from labelled texts; leave out --train")
