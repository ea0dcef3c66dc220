"""Write format-2.tar.xz, in an empty folder. Run it only while format 2 is the present one.

It takes the projects of format-1.tar.xz through another month, so that every kind of stored file is there.
"""

import dataclasses
import json
import tarfile
from pathlib import Path

import polars as pl

import samewise

with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
    archive.extractall(filter="data")
for name in ("january", "unnumbered"):
    rows = pl.read_csv(f"{name}.csv", infer_schema=False)
    rows.head(-1).with_columns(pl.col("last_name").str.to_uppercase()).write_csv(f"{name}.csv")

for name in ("january", "february", "unnumbered"):
    project = samewise.open(name).run()
    project.add({"first_name": "Ferdinand"} | ({} if name == "unnumbered" else {"id": "n0"}))
    said = {
        table: getattr(project, table).write_csv() for table in ("entities", "pairs", "changes", "answers")
    }
    said["certificates"] = [dataclasses.asdict(each) for each in project.certificates]
    said["thresholds"] = dataclasses.asdict(project.thresholds)
    Path(f"{name}.json").write_text(json.dumps(said, default=str))

paths = sorted(path for path in Path().rglob("*") if path.is_file() and not path.name.startswith("cache-"))
with tarfile.open("format-2.tar.xz", "w:xz", preset=9) as archive:
    for path in paths:
        archive.add(path)
