"""The commands that run a project, and the process around every command."""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from samewise.evaluation.synthetic.people import make_people

PEOPLE = make_people(300, seed=2)
URL = "postgresql://ann:hunter 2\\'@x@db/shop?table=people"


def process(*arguments, flags=(), folder=None):
    line = [sys.executable, *flags, "-m", "samewise", *arguments]
    return subprocess.run(line, cwd=folder, capture_output=True, encoding="utf-8", check=False)


def test_help_loads_nothing_heavy():
    done = process("--help", flags=["-X", "importtime"])
    assert (done.returncode, "dedupe" in done.stdout) == (0, True)
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"polars", "numpy", "numba"}


@pytest.mark.slow
def test_the_demo_runs_as_a_process_and_can_be_evaluated(command, tmp_path):
    done = process("demo", "--rows", "300", folder=tmp_path)
    assert (done.returncode, "Pairwise" in done.stdout) == (0, True)
    scores = json.loads(command("evaluate samewise-demo --truth samewise-demo/demo_truth.csv --json"))
    assert scores["pairwise"]["f1"] > 0.8


def test_a_process_that_is_mistyped_ends_with_its_own_status():
    done = process("dedup")
    assert (done.returncode, "Did you mean 'dedupe'" in done.stderr) == (2, True)


def test_the_version_is_shown(command):
    assert command("--version") == f"samewise {version('samewise')}\n"


def test_dedupe_says_what_it_decided_and_run_keeps_the_options(command):
    hostile = "[bold]note\x1b[2J"
    PEOPLE.records.with_columns(PEOPLE.records["id"].alias(hostile)).write_csv("people.csv")
    said = command(["dedupe", "people.csv", "-o", "my out", "--id", "id", "--ignore", hostile])
    assert "people: 300 rows" in said
    assert "family name" in said
    assert "[bold]note\\x1b[2J" in said
    assert "samewise run" in said.splitlines()[-1]

    command("run 'my out' --model fellegi-sunter")
    settings = tomllib.loads(Path("my out/settings.toml").read_text(encoding="utf-8"))
    assert settings["user"] == {"ignore": [hostile], "model": "fellegi-sunter"}
    assert "project of yours" in command("demo -o 'my out'", status=1)


@pytest.mark.slow
def test_with_json_a_summary_is_one_object_and_nothing_else_is_on_standard_output(command):
    PEOPLE.records.head(100).write_csv("a.csv")
    PEOPLE.records.slice(100, 5).write_csv("b.csv")
    Path("texts.csv").write_text("id,text\n1,My Quillon kettle leaks\n")
    Path("firms.csv").write_text("id,name\nq,Quillon Appliances\n")
    expected = {
        "demo --rows 20": {"rows": 20},
        "link a.csv b.csv -o linked --id id": {"rows": 105, "sources": {"a": 100, "b": 5}},
        "dedupe a.csv -o out --id id": {"rows": 100, "folder": "out"},
        "run out": {"rows": 100},
        "add out b.csv": {"rows": 105, "added": 5},
        "remove out 1": {"rows": 104, "removed": 1},
        "label out --budget 1": {"rows": 104, "answers": 1},
        "decide out": {"rows": 104},
        "merge out -o m.csv": {"rows": 104, "output": "m.csv"},
        "export out --what survivors -o s.csv": {"rows": 104, "what": "survivors"},
        "report out": {"rows": 104},
        "mentions texts.csv --directory firms.csv -o found.csv": {"rows": 1, "linked": 1},
    }
    for line, facts in expected.items():
        assert json.loads(command(f"{line} --json", typed="n\n")).items() >= facts.items(), line


def test_link_writes_the_joined_and_the_unmatched_rows(command):
    PEOPLE.records.head(150).write_csv("a.csv")
    PEOPLE.records.slice(150).rename({"id": "ref"}).write_parquet("b.parquet")
    assert "of 150 rows matched" in command("link a.csv b.parquet -o out --id id --id ref")
    assert {"joined", "unmatched_left", "unmatched_right"} < {path.stem for path in Path("out").glob("*.csv")}
    assert "replace the folder's earlier ones, for b" in command("dedupe a.csv -o out --id id")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("dedupe twice.csv -o out --id id", "twice.csv: the id '1' is repeated"),
        ("run out", "out does not exist"),
        (f"dedupe twice.csv -o out/{'long' * 99}", "long"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(command, line, cause):
    Path("twice.csv").write_text("id,name\n1,Ann\n1,Bob\n")
    (said,) = command(line, status=1).splitlines()
    assert cause in said
    assert not Path("out").exists()


def test_a_table_is_not_taken_for_the_folder_to_write(command):
    assert "go in a folder" in command("dedupe people.csv -o clean.csv", status=2)


@pytest.mark.parametrize("url", [URL, "postgresql://db/shop?password=hunter2&table=people"])
@pytest.mark.parametrize(
    ("before", "status"),
    [
        ("", 2),
        ("run out", 2),
        ("label out --budget", 2),
        ("describe out --degree", 2),
        ("merge out -o x --rule", 1),
    ],
)
def test_a_url_in_the_wrong_place_is_quoted_without_its_password(command, url, before, status):
    arguments = [*before.split(), url]
    assert "hunter" not in command(arguments, status=status)
