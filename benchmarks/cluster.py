"""Measure Spark with a master and two workers on loopback: us, us losing an executor, and Splink."""

import argparse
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
SPLINK_MEMORY = "4g"  # for its driver and each executor, since it does its work within the JVM
KILL_AT = "pass 2"
RUNS = ("samewise", "killed", "splink")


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
        sizes = ("--cores", 1, "--memory", SPLINK_MEMORY)
        yield (
            url,
            [start("worker.Worker", *sizes, "--work-dir", scratch / f"worker-{n}", url) for n in (1, 2)],
        )


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def resident(processes: list[psutil.Process], used: dict[int, float]) -> int:
    """Return the processes' memory, and note the processor time that each has used."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
            used[process.pid] = sum(process.cpu_times()[:2])
    return total


def run(name: str, command: list[object], workers: list[psutil.Process], events: Path) -> dict[str, float]:
    """Run the command, and return its times and peak memory. The run `killed` loses an executor midway."""
    events.mkdir()
    driver_memory, executor_memory = (SPLINK_MEMORY,) * 2 if name == "splink" else (DRIVER, EXECUTOR)
    settings = {"eventLog.enabled": "true", "eventLog.dir": events, "eventLog.compress": "false"}
    settings |= {"driver.memory": driver_memory, "executor.memory": executor_memory, "ui.enabled": "false"}
    settings |= {"sql.shuffle.partitions": 8}
    arguments = " ".join(f"--conf spark.{key}={value}" for key, value in settings.items())
    environment = os.environ | {"PYSPARK_SUBMIT_ARGS": f"{arguments} pyspark-shell"}
    environment["PYSPARK_PYTHON"] = str(command[0])
    started, said, used, peaks = time.perf_counter(), [], {}, {"driver": 0, "worker": 0}
    with psutil.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as driver:

        def listen() -> None:
            for line in driver.stderr:
                said.append(line)
                if name == "killed" and KILL_AT in line:
                    time.sleep(2)  # so that tasks are in flight
                    for process in workers[0].children(recursive=True):
                        with suppress(psutil.Error):
                            process.kill()

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        while driver.poll() is None:
            with suppress(psutil.Error):
                family = [driver, *driver.children(recursive=True)]
                peaks["driver"] = max(peaks["driver"], resident(family, used))
                for worker in workers:
                    peaks["worker"] = max(peaks["worker"], resident(worker.children(recursive=True), used))
            time.sleep(0.5)
        seconds = time.perf_counter() - started
        listener.join()
    if driver.returncode:
        sys.exit("".join(line for line in said if not line.startswith(("\t", "  File", "    ")))[-5000:])
    logs = (path for path in events.rglob("*") if path.is_file() and not path.name.startswith("."))
    lost = sum(path.read_text().count('"SparkListenerExecutorRemoved"') for path in logs)
    return peaks | {"seconds": seconds, "processor": sum(used.values()), "lost": lost}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", default="people1m", help="people or titles, as in benchmarks.scale")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS, help="Splink has a model for people")
    parser.add_argument("--shared", type=Path, default=harness.ROOT.parent / "shared")
    parser.add_argument("--data", type=Path, default=harness.ROOT / "build")
    parser.add_argument(
        "--peer-python", type=Path, default=harness.ROOT / ".venv-peers/bin/python", help="with pyspark"
    )
    options = parser.parse_args()
    data = made(options.job, options.data, options.shared)
    os.environ |= {"SPARK_LOCAL_IP": HOST, "NUMBA_NUM_THREADS": "1"}
    table = harness.Table("Run", "Seconds", "CPU s", "Driver MB", "Worker MB", "Executors lost", "F1", "Same")
    with tempfile.TemporaryDirectory() as name, standalone(scratch := Path(name)) as (url, workers):
        rows, first = scratch / "records.parquet", None
        pl.scan_csv(data / "records.csv", infer_schema=False).sink_parquet(rows, row_group_size=100_000)
        for name in options.runs:
            folder, script = scratch / name, Path(__file__).with_name("splink_on_spark.py")
            ours = [sys.executable, "-m", "samewise", "dedupe", rows, "--id", "id", "-o", folder]
            ours += ["--engine", "spark", "--master", url]
            theirs = [options.peer_python, script, options.shared / "peers", url, rows, folder]
            cost = run(name, theirs if name == "splink" else ours, workers, scratch / f"{name}-events")
            entities = pl.scan_parquet(folder / "entities.parquet" / "*.parquet")
            result = entities.select(pl.col("^_.*$")).sort("_id").collect()
            first = result if first is None else first
            table.row(
                name,
                *(f"{cost[key]:.0f}" for key in ("seconds", "processor")),
                *(f"{cost[key] / 2**20:.0f}" for key in ("driver", "worker")),
                str(cost["lost"]),
                f"{scores(entities, data / 'truth.csv', link=False)[2]:.4f}",
                "yes" if result.equals(first) else "no",
            )


if __name__ == "__main__":
    main()
