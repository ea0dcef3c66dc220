"""Measure Spark with a master and two workers on loopback: undisturbed, then losing an executor."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import polars as pl
import psutil
import pyspark

from benchmarks import harness
from benchmarks.scale import made, scores

HOST = "127.0.0.1"
DRIVER, EXECUTOR = "480m", "1g"  # Spark starts no driver under 450 MiB, and keeps 300 of them for itself
KILL_AT = "pass 2"


@contextmanager
def standalone(scratch: Path) -> Iterator[tuple[str, list[psutil.Process]]]:
    """Start a master and two workers, and yield the master's URL and the workers."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    url, launcher = f"spark://{HOST}:{port}", Path(pyspark.__file__).with_name("bin") / "spark-class"
    with ExitStack() as stack:

        def start(role: str, *arguments: object) -> psutil.Process:
            command = [
                launcher,
                f"org.apache.spark.deploy.{role}",
                "--host",
                HOST,
                "--webui-port",
                "0",
                *arguments,
            ]
            process = psutil.Popen(
                list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            stack.callback(process.wait)
            stack.callback(process.terminate)
            return process

        start("master.Master", "--port", port)
        while not _answers(port):
            time.sleep(0.2)
        sizes = ("--cores", 1, "--memory", EXECUTOR)
        yield (
            url,
            [start("worker.Worker", *sizes, "--work-dir", scratch / f"worker-{n}", url) for n in (1, 2)],
        )


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def resident(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def run(url: str, workers: list[psutil.Process], table: Path, folder: Path, kill: bool) -> dict[str, float]:
    """Run the command, and return its time, peak memory and shuffle size. `kill` ends an executor midway."""
    events = folder.with_name(f"{folder.name}-events")
    events.mkdir()
    settings = {"eventLog.enabled": "true", "eventLog.dir": events, "eventLog.compress": "false"}
    settings |= {"driver.memory": DRIVER, "executor.memory": EXECUTOR, "sql.shuffle.partitions": 8}
    arguments = " ".join(f"--conf spark.{key}={value}" for key, value in settings.items())
    command = [sys.executable, "-m", "samewise", "dedupe", table, "--id", "id", "-o", folder]
    command += ["--engine", "spark", "--master", url]
    environment = os.environ | {"PYSPARK_SUBMIT_ARGS": f"{arguments} pyspark-shell"}
    started, said, peaks = time.perf_counter(), [], {"driver": 0, "worker": 0}
    with psutil.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as driver:

        def listen() -> None:
            for line in driver.stderr:
                said.append(line)
                if kill and KILL_AT in line:
                    time.sleep(2)  # so that tasks are in flight
                    for process in workers[0].children(recursive=True):
                        with suppress(psutil.Error):
                            process.kill()

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        while driver.poll() is None:
            with suppress(psutil.Error):
                peaks["driver"] = max(peaks["driver"], resident([driver, *driver.children(recursive=True)]))
                peaks["worker"] = max(peaks["worker"], resident(workers[1].children(recursive=True)))
            time.sleep(0.5)
        seconds = time.perf_counter() - started
        listener.join()
    if driver.returncode:
        sys.exit("".join(line for line in said if not line.startswith(("\t", "  File", "    ")))[-5000:])
    logs = (path for path in events.rglob("*") if path.is_file() and not path.name.startswith("."))
    logged = [json.loads(line) for path in logs for line in path.read_text().splitlines()]
    tasks = [event["Task Metrics"] for event in logged if "Task Metrics" in event]
    return peaks | {
        "seconds": seconds,
        "task seconds": sum(task["Executor Run Time"] for task in tasks) / 1000,
        "shuffled": sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks),
        "lost": sum(event["Event"] == "SparkListenerExecutorRemoved" for event in logged),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", default="people1m", help="people or titles, as in benchmarks.scale")
    parser.add_argument("--shared", type=Path, default=harness.ROOT.parent / "shared")
    parser.add_argument("--data", type=Path, default=harness.ROOT / "build")
    options = parser.parse_args()
    data = made(options.job, options.data, options.shared)
    os.environ |= {"SPARK_LOCAL_IP": HOST, "PYSPARK_PYTHON": sys.executable, "NUMBA_NUM_THREADS": "1"}
    table = harness.Table(
        "Run",
        "Seconds",
        "Task s",
        "Driver MB",
        "Worker MB",
        "Shuffled B a row",
        "Executors lost",
        "F1",
        "Same",
    )
    with tempfile.TemporaryDirectory() as name, standalone(scratch := Path(name)) as (url, workers):
        rows = pl.read_csv(data / "records.csv", infer_schema=False)
        rows.write_parquet(scratch / "records.parquet", row_group_size=100_000)
        first = None
        for kill, name in enumerate(("undisturbed", "killed")):
            cost = run(url, workers, scratch / "records.parquet", scratch / name, bool(kill))
            entities = pl.scan_parquet(scratch / name / "entities.parquet" / "*.parquet")
            result = entities.select("_id", "_entity", "_confidence").sort("_id").collect()
            first = result if first is None else first
            table.row(
                name,
                *(f"{cost[key]:.0f}" for key in ("seconds", "task seconds")),
                *(f"{cost[key] / 2**20:.0f}" for key in ("driver", "worker")),
                f"{cost['shuffled'] / rows.height:.0f}",
                str(cost["lost"]),
                f"{scores(entities, data / 'truth.csv', link=False)[2]:.4f}",
                "yes" if result.equals(first) else "no",
            )


if __name__ == "__main__":
    main()
