"""The result of linking texts: its two tables, and how they are written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from samewise.errors import SamewiseError
from samewise.free_text.inputs import Directory
from samewise.tables.disk import check_is_spare
from samewise.tables.export import check_is_of_its_kind, guarded, write_table, writer_for

_KEYS: dict[str, pl.DataType] = {"row": pl.UInt32(), "entry": pl.UInt32()}
TARGETS = pl.Schema({**_KEYS, "score": pl.Float64(), "words": pl.List(pl.String)})
MENTIONS = pl.Schema(
    _KEYS | {"start": pl.Int64(), "end": pl.Int64()} | dict.fromkeys(("text", "form", "aside"), pl.String())
)

HEADERS = (("id", "target_id", "score", "target"), ("target_id", "target", "texts", "also_named"))


class Choices(NamedTuple):
    targets: pl.DataFrame  # the entry is null for none; a text with no name may be left out
    mentions: pl.DataFrame  # `aside` has the words that showed a mention to be in passing


@dataclass(frozen=True)
class Mentions:
    table: pl.DataFrame  # a row for each text, in order: id, target_id, score, target, words, mentions
    summary: pl.DataFrame  # a row for each entry named: target_id, target, texts, also_named
    notes: tuple[str, ...]  # what was decided in reading, and what the directory lacks

    @property
    def associated_rate(self) -> float:
        """The share of the texts that have a target."""
        return self.table["target_id"].count() / self.table.height


def assemble(ids: pl.Series, directory: Directory, choices: Choices, notes: Sequence[str]) -> Mentions:
    entries = pl.DataFrame({"target_id": directory.ids, "target": directory.names}).with_row_index("entry")
    rows = pl.DataFrame({"id": ids}).with_row_index("row")
    mentions = (
        choices.mentions.join(entries, "entry", maintain_order="left")
        .select(
            "row",
            mentions=pl.struct("start", "end", "text", pl.col("target_id").alias("id"), "form", "aside"),
        )
        .group_by("row")
        .agg("mentions")
    )
    table = (
        rows.join(choices.targets, "row", how="left", maintain_order="left")
        .join(entries, "entry", how="left", maintain_order="left")
        .join(mentions, "row", how="left", maintain_order="left")
        .select(
            "id",
            "target_id",
            pl.col("score").fill_null(1.0).round(4),
            "target",
            pl.col("words", "mentions").fill_null([]),
        )
    )
    is_target = pl.col("entry").eq_missing(pl.col("chosen"))
    summary = (
        choices.mentions.unique(["row", "entry"])
        .join(choices.targets.select("row", chosen="entry"), "row", how="left")
        .group_by("entry")
        .agg(texts=is_target.sum(), also_named=(~is_target).sum())
        .join(entries, "entry")
        .sort("texts", "also_named", "entry", descending=[True, True, False])
        .select("target_id", "target", "texts", "also_named")
    )
    return Mentions(table, summary, tuple(notes))


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Check the paths of the table and the summary before the work starts, since it may be long."""
    for path, header in zip(outputs, HEADERS, strict=True):
        if path:
            check_is_spare(path, None, inputs)
            writer_for(path)
            if not path.parent.is_dir():
                raise SamewiseError(f"cannot write {path}: there is no folder {path.parent}")
            check_is_of_its_kind(path, header, "delete it")
    if len({str(path.resolve()).casefold() for path in outputs if path}) < sum(map(bool, outputs)):
        raise SamewiseError(
            f"{outputs[0]} is given twice and would be overwritten; name another file to write"
        )


def write(table: pl.DataFrame, path: Path) -> None:
    """Write a table. Lists become text except in Parquet. Ids are never escaped, so that they still join."""
    if path.suffix.lower() != ".parquet" and "mentions" in table.columns:
        each = pl.col("mentions").list.eval(pl.element().struct.json_encode()).list.join(",")
        table = table.with_columns(
            pl.col("words").list.join("; ").replace("", None), mentions="[" + each + "]"
        )
    if path.suffix.lower() == ".csv":
        table = table.with_columns(guarded(pl.col({"target", "words"} & {*table.columns})))
    write_table(table, path)
