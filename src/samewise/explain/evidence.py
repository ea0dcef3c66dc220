"""A pair's fields in the user's terms: the two values as written, how they agree, and what that was worth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from samewise.compare import overlap
from samewise.compare.evidence import FULL, Corpus, Evidence
from samewise.compare.levels import EXACT, LEVELS, MISSING, PART
from samewise.compare.records import WORDS
from samewise.compiled import Doubles
from samewise.fields.schema import Field, Schema
from samewise.model.guard import RARE_CODE

LONGEST_QUOTE = 60  # letters; enough to recognise a title, and short enough for two on a line


def quoted(value: pl.Expr) -> pl.Expr:
    cut = value.str.replace(rf"(?s)^(.{{{LONGEST_QUOTE}}}).{{2,}}", "${1}…")
    return ('"' + cut + '"').name.keep()


Written = tuple[str, Mapping[str, str | None]]  # a source's name, and one of its rows by column

SOME, MOST = 0.2, 0.6  # of a value's words, by rarity, that are found anywhere in the other record


@dataclass(frozen=True)
class FieldEvidence:
    field: str
    kind: str
    left: str  # as the user wrote it; several columns are joined by spaces
    right: str
    agreement: str
    note: str  # what else bore on the weight, such as how common the value is; often empty
    weight: float  # log-odds


def field_evidence(
    schema: Schema, rows: Sequence[Written], corpus: Corpus, pair: Evidence, weights: Doubles
) -> list[FieldEvidence]:
    """`pair` is the evidence of one pair, and `rows` are its two records, in the order to show them."""
    held = corpus.records.hashes[[pair.left[0], pair.right[0]]].astype(np.bool_).sum(axis=0)
    lines = []
    for at, field in enumerate(schema.fields):
        left, right = (_written(field, *row, bool(held[at])) for row in rows)
        agreement, note = LEVELS[pair.level[0, at]], _note(corpus, pair, at)
        is_whole = not any(reading.full_name for reading in field.readings.values())
        if is_whole and bool(left.strip()) + bool(right.strip()) > held[at]:
            note = "a placeholder, or unreadable"
        lines.append(
            FieldEvidence(field.name, field.kind.value, left, right, agreement, note, float(weights[at]))
        )
    return lines


def _written(field: Field, source: str, row: Mapping[str, str | None], held: bool) -> str:
    reading = field.readings.get(source)
    if reading and reading.full_name and not held:  # neither name has this part, such as a middle name
        return ""
    return " ".join(value for column in field.columns.get(source, ()) if (value := row.get(column)))


def _note(corpus: Corpus, pair: Evidence, field: int) -> str:
    layout, level = corpus.layout, pair.level[0, field]
    found = pair.similarity[0, field, 1] / FULL
    if pair.swapped[0] and field in (layout.given, layout.family):
        return "given and family name swapped"
    if level == EXACT:
        others = int(corpus.frequencies[pair.left[0], field]) - 2
        return f"{others:,} more {'has' if others == 1 else 'have'} it" if others > 0 else "no other has it"
    if level == MISSING:
        return "found in another column" if found >= MOST else ""
    codes = pair.wording[0, overlap.FIRST_SIDE + overlap.RAREST_CODE :: overlap.SIDE]
    if field == layout.title and codes.max() >= RARE_CODE:
        return "a rare code in common"
    if field == layout.title and pair.wording[0, [overlap.NUMBER_CLASH, overlap.UNIT_CLASH]].any():
        return "their numbers differ"
    has_words = any(" " in corpus.records.value(side[0], field) for side in (pair.left, pair.right))
    if level >= PART or layout.style[field] != WORDS or found < SOME or not has_words:
        return ""
    return f"{'most' if found >= MOST else 'some'} words in common"
