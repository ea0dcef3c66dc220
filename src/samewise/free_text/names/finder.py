"""Texts in; a row for each entry that each name in them may mean, out."""

from collections.abc import Sequence
from itertools import repeat

import polars as pl

from samewise.free_text.cue_weights import REACH
from samewise.free_text.names.chinese_scan import ChineseScan
from samewise.free_text.names.forms import longest
from samewise.free_text.names.index import NameIndex
from samewise.free_text.names.spaced_scan import SpacedScan
from samewise.free_text.words import has_chinese

MENTIONS = {
    "row": pl.UInt32,  # of the text
    "start": pl.Int64,
    "end": pl.Int64,
    "entry": pl.UInt32,
    "form": pl.String,
    "odds": pl.Float64,
    "ordinariness": pl.Float64,
    "misspelt": pl.Boolean,
    "size": pl.Int64,  # of the text
    # The name with up to REACH letters on each side, since polars reads a text from its start for each cut.
    "excerpt": pl.String,
    "plain_excerpt": pl.String,
}


def find_names(index: NameIndex, texts: Sequence[str], plain: Sequence[str]) -> pl.DataFrame:
    """`plain` holds the texts, folded."""
    spaced = SpacedScan(index, plain)
    chinese = ChineseScan(index).find(plain) if any(map(has_chinese, plain)) else repeat([])
    rows = []
    for row, (text, folded, in_chinese) in enumerate(zip(texts, plain, chinese, strict=False)):
        found = [*spaced.find(text, folded), *in_chinese]
        for start, end, meanings, ordinariness, misspelt in longest(found):
            near = slice(max(start - REACH, 0), end + REACH)
            shared = ordinariness, misspelt, len(text), text[near], folded[near]
            for meaning in meanings:
                rows.append((row, start, end, *meaning, *shared))
    return pl.DataFrame(rows, schema=MENTIONS, orient="row")
