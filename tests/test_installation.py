"""The dependencies' lower bounds are real. `make lowest` runs this file with the oldest of each installed."""

import json
import re
import tomllib
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest
from packaging.version import Version

import samewise

ROOT = Path(__file__).parents[1]
EXTRAS = {"pyspark", "py4j", "pandas", "torch", "transformers", "safetensors"}


def test_the_lowest_pins_are_the_first_releases_within_the_bounds():
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements/lowest.txt").read_text(), re.MULTILINE))
    for needed in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        name, bound = re.match(r"([\w-]+)>=([\d.]+)", needed).groups()
        least = Version(bound).release
        assert name in pins and Version(pins[name]).release[: len(least)] == least, f"{name}: run make pins"


@pytest.mark.slow
def test_every_module_imports_without_any_extra_but_its_own():
    lacking = set()
    for module in walk_packages(samewise.__path__, "samewise."):
        try:
            module.name.endswith("__main__") or import_module(module.name)
        except ModuleNotFoundError as error:
            lacking.add(error.name)
    assert lacking <= EXTRAS


@pytest.mark.slow
def test_a_whole_job_runs_through_every_format(command):
    command("demo -o out --rows 400")
    truth = "--truth out/demo_truth.csv"
    command(f"label out {truth} --budget 10")
    command(f"audit out {truth} --budget 20")
    command("report out")
    assert json.loads(command(f"evaluate out {truth} --json"))["pairwise"]["f1"] > 0.9
    for place in ("m.csv", "m.xlsx", "m.parquet", "sqlite:///m.db?table=m"):
        merged = samewise.open("out").merge(place).table
        assert sum(samewise.dedupe(place).summary.rows.values()) == merged.height
    assert samewise.open("out").lookup(
        merged.select("first_name", "last_name").drop_nulls().row(0, named=True)
    )
