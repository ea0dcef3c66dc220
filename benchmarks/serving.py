"""Lookups over HTTP, and the review app's pages, on a million people."""

import http.client
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import polars as pl

from benchmarks import harness
from benchmarks.data_sets import MILLION
from benchmarks.speed import million_people

LOOKUPS = 2000
VISITS = 10
ANSWERS = 60
READING_SECONDS = 0.5  # between two answers; faster than anyone reads
WHO = {"who": "benchmark"}
ANSWER_FORM = re.compile(
    ".*?".join(f'name="{name}" value="(?P<{name}>[^"]+)"' for name in ("left", "right", "version")), re.DOTALL
)


class Client:
    """A bare client on one kept connection, so that the timings are the server's."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self.connection, self._root = http.client.HTTPConnection(parts.netloc), parts.path
        self.address, self.reply = address, ""

    def close(self) -> None:
        self.connection.close()

    def milliseconds(self, path: str, body: object = None, form: dict[str, str] | None = None) -> float:
        kind, text = (
            ("x-www-form-urlencoded", urlencode(form)) if form else ("json", body and json.dumps(body))
        )
        started = time.perf_counter()
        headers = {"Content-Type": f"application/{kind}"}
        self.connection.request("POST" if text else "GET", self._root + path, text and text.encode(), headers)
        response = self.connection.getresponse()
        self.reply = response.read().decode()
        if response.status != 200:
            sys.exit(f"{path}: {response.status} {self.reply}")
        return 1000 * (time.perf_counter() - started)


@contextmanager
def serving(folder: Path) -> Iterator[Client]:
    command = [sys.executable, "-m", "samewise", "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            client = Client(next(line.strip() for line in process.stdout if "http://" in line))
            with closing(client):
                yield client
        finally:
            process.send_signal(signal.SIGINT)


def answering(client: Client, kind: str, truth: dict[str, str]) -> Iterator[float]:
    """Answer questions truthfully, and yield how long each took to arrive."""
    yield client.milliseconds(f"questions/{kind}/ask", form=WHO)
    for _ in range(ANSWERS):
        time.sleep(READING_SECONDS)
        pair = ANSWER_FORM.search(client.reply).groupdict()
        left, right = (truth[pair[side].partition(":")[2]] for side in ("left", "right"))
        verdict = {"verdict": "yes" if left == right else "no"}
        yield client.milliseconds(f"questions/{kind}/answer", form=pair | WHO | verdict)


def measure(
    client: Client, records: list[dict[str, str]], truth: dict[str, str]
) -> Iterator[tuple[str, list[float]]]:
    yield "Lookup", [client.milliseconds("lookup", {"record": record}) for record in records]
    yield "Health", [client.milliseconds("health") for _ in records]
    client.milliseconds("lookup/batch", {"records": records[:200]})
    one, other, *_ = (matches[0] for matches in json.loads(client.reply)["results"] if matches)
    for name, path in {
        "Overview": "",
        "Columns": "columns",
        "Browse": "entities",
        "Search": "entities?" + urlencode({"q": " ".join(filter(None, list(records[0].values())[:3]))}),
        "Search, one letter": "entities?q=m",
        "An entity": f"entities/{one['entity']}",
        "Evidence": "evidence?" + urlencode({"left": one["id"], "right": other["id"]}),
        "Thresholds": "thresholds/preview?review_from=0.05&match_from=0.97&version=any",
        "Descriptions": "descriptions/found?coverage=0.2&degree=low&diversity=high",
        "Suspicious": "suspicious/found",
    }.items():
        yield name, [client.milliseconds(path) for _ in range(VISITS)]
    yield "Review", list(answering(client, "review", truth))
    yield "Teach", list(answering(client, "train", truth))
    client.milliseconds("update", form=WHO)
    yield "Review, updating", list(answering(client, "review", truth))


def main() -> None:
    parser = harness.parser(__doc__, [MILLION])
    parser.add_argument("--people", type=Path, default=harness.ROOT / "build" / MILLION.name)
    options = parser.parse_args()
    options.no_peers = True
    people = million_people(options.people, harness.Peers(options))
    rows = pl.read_csv(people / "records.csv", infer_schema=False)
    truth = dict(pl.read_csv(people / "truth.csv", infer_schema=False).iter_rows())
    with tempfile.TemporaryDirectory() as scratch:
        file, folder = Path(scratch, "people.csv"), Path(scratch, "project")
        rows.slice(LOOKUPS).write_csv(file)
        harness.measure([sys.executable, "-m", "samewise", "dedupe", file, "--id", "id", "-o", folder])
        table = harness.Table("Milliseconds", "First", "Median", "95%", "99%")
        with serving(folder) as client:
            for name, (first, *later) in measure(client, rows.head(LOOKUPS).drop("id").to_dicts(), truth):
                table.row(name, *(f"{each:.1f}" for each in (first, *np.percentile(later, [50, 95, 99]))))


if __name__ == "__main__":
    main()
