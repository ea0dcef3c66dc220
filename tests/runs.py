"""Runs with a chosen outcome, for testing what is done with a result apart from how it is reached."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
import zstandard

from samewise.fields.kinds import Kind
from samewise.fields.schema import Field, Schema
from samewise.pipeline.results.run import Resolution, Run
from samewise.tables.places import Origin
from samewise.tables.source import read_source

PAIRS = {"left": pl.Int32, "right": pl.Int32, "score": pl.Float32, "decision": pl.String}


def numbered(count: int) -> dict[str, list[str]]:
    return {"id": [str(n) for n in range(count)], "name": [f"name {n}" for n in range(count)]}


def unpacked(folder):
    """Every file under the folder, decompressed so that it can be searched for a value."""
    found = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for path, data in found.items():
        if path.suffix == ".zst":
            found[path] = zstandard.ZstdDecompressor().stream_reader(data).read()
        elif path.suffix == ".parquet":
            found[path] = data + pl.read_parquet(data).write_csv().encode()
    return found


def make_run(
    tables: Mapping[str, Mapping[str, Sequence[object]]],
    entity: Sequence[int],
    *,
    link: bool = False,
    candidates: Sequence[tuple[int, int]] = (),
    record: Sequence[int] | None = None,
) -> Run:
    sources = tuple(read_source(name, Origin(id="id"), pl.DataFrame(table)) for name, table in tables.items())
    field = Field("name", Kind.TITLE, {source.name: ("name",) for source in sources})
    resolution = Resolution(
        entity=np.array(entity, dtype=np.int32),
        confidence=np.full(len(entity), 0.9, dtype=np.float32),
        pairs=pl.DataFrame([(*pair, 0.9, "match") for pair in candidates], schema=PAIRS, orient="row"),
        record=np.array(range(len(entity)) if record is None else record, dtype=np.int32),
        candidates=np.array(candidates, dtype=np.int32).reshape(-1, 2),
        duplicate_free=dict.fromkeys(tables, link),
    )
    schema = Schema((field,), {sources[0].name: {"branch": "the same in every row"}})
    return Run(sources, link, schema, resolution)
