"""Write format-1.tar.xz. It must be run with Samewise 0.1.0, in an empty folder.

The archive holds made-up people, two projects, and what that version itself said of them.
"""

import dataclasses
import json
import tarfile
from pathlib import Path

import polars as pl
from samewise.synthetic.people import make_people

import samewise

people = make_people(150, seed=5)
people.records.head(120).write_csv("january.csv")
people.records.tail(100).write_csv("february.csv")
people.records.head(60).drop("id").write_csv("unnumbered.csv")
truth = people.truth.filter(pl.col("id").is_in(people.records["id"].head(120).implode()))

january = samewise.dedupe("january.csv", id="id", folder="january", never_merge=["ssn"], ignore=["phone"])
oracle = january.oracle(truth)
january.label(oracle, budget=12, who="ann")
january.import_labels([("1", "2", "yes"), ("3", "4", "unsure")], who="bob")
january.remove("7")
january.add(
    [{"id": "n1", "first_name": "Quenby", "last_name": "Zwolinska"}, {"id": "9", "address": "1 New Road"}]
)
january.audit(lambda pair: "n1" not in (pair.left_id, pair.right_id) and oracle(pair), 20, seed=0, who="ann")

february = samewise.dedupe("february.csv", id="id", folder="february")
with Path("february/settings.toml").open("a") as settings:
    settings.write('taught_by = "../january"\n')
february.run()

unnumbered = samewise.dedupe("unnumbered.csv", folder="unnumbered", match_from=0.95)
unnumbered.import_labels([("1", "2", "yes"), ("3", "4", "no")], who="ann")
unnumbered.remove(5)
unnumbered.add({"first_name": "Quenby", "last_name": "Zwolinska"})

for project in (january, february, unnumbered):
    said = {name: getattr(project, name).write_csv() for name in ("entities", "pairs", "changes", "answers")}
    said["certificates"] = [dataclasses.asdict(each) for each in project.certificates]
    said["thresholds"] = dataclasses.asdict(project.thresholds)
    Path(f"{project.folder.name}.json").write_text(json.dumps(said, default=str))

paths = sorted(Path().iterdir())
with tarfile.open("format-1.tar.xz", "w:xz", preset=9) as archive:
    for path in paths:
        archive.add(path)
