"""Every command, library call and HTTP address, timed on a small and a large table of generated companies.

Commands are whole processes. Calls and requests are made in turn on one project in this process, so the
first that needs something, such as the engine, pays for loading it. CPU seconds are of all threads.
"""

import argparse
import cProfile
import json
import os
import pstats
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from fastapi.testclient import TestClient

import samewise
from benchmarks import harness
from benchmarks.companies import write_inputs
from samewise.web.app import make_app
from samewise.web.workspace import Workspace, version_of

WARM_UP = 400  # rows of an untimed round, which imports modules and compiles kernels
ANSWERS = 20
WHO = {"who": "benchmark"}
COMMANDS = (
    "--help",
    "dedupe companies.csv --id id -o out",
    "link left.csv right.csv --id id -o linked",
    "run out",
    "evaluate out --truth truth.csv",
    "explain out c0 c1",
    "describe out",
    "suspicious out",
    "report out",
    "lookup out name=Family",
    "merge out -o merged.csv",
    "export out -o entities.parquet",
    "decide out",
    "decide out --precision 0.99",
    f"label out --truth truth.csv --budget {ANSWERS}",
    "audit out --truth truth.csv --seed 0",
    "add out new.csv",
    "remove out c2",
    "mentions texts.csv --directory directory.csv -o mentions.csv",
)
# Each of these only reads what a run left, and they are timed together.
PROPERTIES = (
    "answers audit_in_progress certificates changes conflicts contradictions escalated flagged notes "
    "reviewers thresholds unseen_answers"
)
PLAIN_PAGES = (
    "health status working docs openapi.json download descriptions suspicious thresholds audit reviewers "
    "questions/train reconcile reconcile/properties reconcile/suggest/property reconcile/suggest/type"
)


class Cost(NamedTuple):
    cpu: float
    wall: float


class Clock:
    def __init__(self, profiled: str | None) -> None:
        self.costs: dict[str, Cost] = {}
        self._profiled = profiled

    def __call__(self, name: str, work: Callable[..., Any], *arguments: object, **options: object) -> Any:
        profile = cProfile.Profile() if self._profiled and re.search(self._profiled, name) else None
        before = self._now()
        result = profile.runcall(work, *arguments, **options) if profile else work(*arguments, **options)
        self.costs[name] = Cost(*(now - then for now, then in zip(self._now(), before, strict=True)))
        if profile:
            print(name)
            pstats.Stats(profile).sort_stats("cumulative").print_stats("samewise", 25)
        return result

    @staticmethod
    def _now() -> Cost:
        times = os.times()
        return Cost(time.process_time() + times.children_user + times.children_system, time.perf_counter())


def commands(timed: Clock) -> None:
    for command in COMMANDS:
        line = [sys.executable, "-m", "samewise", *command.split()]
        done = timed(f"`samewise {command}`", subprocess.run, line, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command}: {done.stderr}")


def calls(timed: Clock) -> None:
    linked = timed("`link`, in memory", samewise.link, "left.csv", "right.csv", id="id")
    timed("`joined`, `unmatched_*`", lambda: (linked.joined, linked.unmatched_left, linked.unmatched_right))
    timed("`samewise.describe`", samewise.describe, "clustered.csv", "entity", id="id")
    timed("`mentions`", samewise.mentions, "texts.csv", "directory.csv")
    timed("`dedupe`", samewise.dedupe, "companies.csv", id="id", folder="out")
    project = timed("`open`", samewise.open, "out")

    def call(name: str, *arguments: object, remark: str = "", **options: object) -> Any:
        def work() -> Any:
            found = getattr(project, name)
            return found(*arguments, **options) if callable(found) else found

        return timed(f"`{name}`{remark and ', '}{remark}", work)

    for name in ("entities", "pairs", "summary", "outline", "catalogue", "review_queue", "preview"):
        call(name)
    for name in ("tradeoff", "importance", "describe", "suspicious", "report"):
        call(name)
    call("describe", 0.2, "high", "high", remark="what is odd")
    one, other = project.entities.sort(pl.len().over("_entity"), "_entity")["_id"].tail(2)
    call("entity", project.entities["_entity"][0])
    call("explain", one, other)
    call("score", pl.read_csv("labels.csv").drop("label"), remark="a pair for 40 rows")
    call("evaluate", "truth.csv")
    call("merge", "merged.csv")
    call("export", "entities.csv")
    call("export", "entities.xlsx", remark="to Excel")
    call("export", "sqlite:///entities.db?table=entities", remark="to SQLite")
    records = pl.read_csv("new.csv", infer_schema=False).drop("id").to_dicts()
    call("lookup", records[0], remark="the first")
    call("lookup", records[1])
    call("lookup_many", records, remark=f"{len(records)} records")
    oracle = call("oracle", "truth.csv")
    for kind in ("review", "train"):
        pair = call("question", kind, remark=f"the first to {kind}")
        timed(f"`tell` and `question`, {ANSWERS} to {kind}", _answer, project, kind, oracle)
    call("differences", pair)
    call("split", one)
    call("undo")
    call("join", one, "c0")
    call("update")
    call("label", oracle, ANSWERS, remark=f"{ANSWERS} answers")
    call("audit", oracle, seed=0, remark="300 answers")
    call("import_labels", "labels.csv", remark="one for 40 rows")
    call("export_labels", "answers.csv")
    timed("The other properties", lambda: [getattr(project, name) for name in PROPERTIES.split()])
    call("report", remark="with answers")
    call("decide", precision=0.99)
    call("add", "new.csv", remark=f"{len(records)} rows")
    call("remove", [one])
    call("run")


def _answer(project: samewise.Project, kind: str, oracle: Callable[[samewise.Pair], bool | None]) -> None:
    for _ in range(ANSWERS):
        if pair := project.question(kind):
            project.tell(pair, oracle(pair))


def addresses(timed: Clock) -> None:
    space = Workspace(Path("served"))
    client = TestClient(make_app(space))

    def send(method: str, path: str, **body: Any) -> Any:
        """Any work that the request starts in the background is waited for."""
        reply = client.request(method, path, **body).raise_for_status()
        while space.finished < len(space.tasks):
            time.sleep(0.005)
        if space.task and space.task.error:
            sys.exit(f"{path}: {space.task.error}")
        return reply

    def ask(method: str, path: str, remark: str = "", **body: Any) -> Any:
        shown = re.sub(r"\d+", "ID", path.partition("?")[0])
        return timed(f"`{method} /{shown}`{remark and ', '}{remark}", send, method, path, **body)

    get, post = partial(ask, "GET"), partial(ask, "POST")
    post("upload", files={"file1": ("companies.csv", Path("companies.csv").read_bytes())})
    post("draft", data=_hidden(get("draft")) | {"id.0": "0"})
    for path in (
        "",
        "columns",
        "entities",
        "thresholds/preview?review_from=0.05&match_from=0.97&version=any",
    ):
        get(path)
    get("entities?q=family+pro", "a search")
    get("descriptions/found?coverage=0.2&degree=low&diversity=high")
    get("suspicious/found")
    for name in ("entities.csv", "merged.csv", "pairs.parquet", "report.html"):
        get(f"download/{name}")

    records = pl.read_csv("new.csv", infer_schema=False).to_dicts()
    post("lookup", "the first", json={"record": records[0]})
    post("lookup", json={"record": records[1]})
    found = post("lookup/batch", f"{len(records)} records", json={"records": records}).json()["results"]
    entity = next(matches[0]["entity"] for matches in found if matches)
    get(f"entity/{entity}")
    get(f"entities/{entity}")
    get(f"entities/{entity}/others?q=family")
    get("evidence?left=c0&right=c1")
    queries = {each["id"]: {"query": each["name"] or ""} for each in records}
    post("reconcile", f"{len(records)} names", data={"queries": json.dumps(queries)})
    extend = {"ids": [str(each[0]["entity"]) for each in found if each], "properties": [{"id": "town"}]}
    post("reconcile", "their towns", data={"extend": json.dumps(extend)})
    get("reconcile/suggest/entity?prefix=fam")
    get(f"reconcile/preview?id={entity}")
    timed("The other pages", lambda: [send("GET", path) for path in PLAIN_PAGES.split()])
    post("add", "one row", json={"records": records[:1]})

    def question(path: str) -> Any:
        card = post(f"{path}/ask", data=WHO)
        card = post(f"{path}/answer", data=_hidden(card) | WHO | {"verdict": "yes"})
        return post(f"{path}/undo", data=_hidden(card, "/undo") | WHO)

    question("questions/review")
    question("questions/train")
    largest = re.findall(r"entities/(\d+)", send("GET", "entities").text)[0]
    post(f"entities/{largest}", data=_hidden(send("GET", f"entities/{largest}")) | WHO | {"verdict": "split"})
    post("update")
    with space.quick.held() as project:
        version = version_of(project.thresholds)
    post("thresholds", data={"match_from": "0.97", "version": version})
    post("audit/open", data={"budget": "300"})
    post("audit/close", data=_hidden(question("questions/audit"), "audit/close") | WHO)


def _hidden(page: Any, after: str = "") -> dict[str, str]:
    """Return the first value of each hidden field that follows some text of a page."""
    fields = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text[page.text.index(after) :])
    return dict(reversed(fields))


PARTS = {"calls": calls, "addresses": addresses, "commands": commands}


def measure(part: Callable[[Clock], None], inputs: Path, profiled: str | None = None) -> dict[str, Cost]:
    clock = Clock(profiled)
    with tempfile.TemporaryDirectory() as scratch, chdir(shutil.copytree(inputs, Path(scratch, "files"))):
        part(clock)
    return clock.costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=(2_000, 100_000), metavar=("SMALL", "LARGE"))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--inputs", type=Path, default=harness.ROOT / "build", help="where they are kept")
    parser.add_argument("--profile", metavar="PATTERN", help="profile these calls on the large table")
    options = parser.parse_args()
    warm_up, small, large = (options.inputs / f"companies{rows}" for rows in (WARM_UP, *options.rows))
    for rows, folder in zip((WARM_UP, *options.rows), (warm_up, small, large), strict=True):
        if not folder.exists():
            write_inputs(rows, folder)
    headings = (f"{rows:,} rows, {kind} s" for rows in options.rows for kind in ("CPU", "wall"))
    table = harness.Table("", *headings, "Ratio of CPU")
    measure(calls, warm_up)
    if "addresses" in options.parts:
        measure(addresses, warm_up)
    for part in (PARTS[name] for name in options.parts):
        few, many = measure(part, small), measure(part, large, options.profile)
        for name, cost in many.items():
            seconds = (f"{each:.3f}" for each in (*few[name], *cost))
            table.row(name, *seconds, f"{cost.cpu / few[name].cpu:.1f}")


if __name__ == "__main__":
    main()
