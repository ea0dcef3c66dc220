"""`samewise label`, as a real process in a real terminal."""

import os
import select
import subprocess
import sys

import polars as pl
import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people

pytestmark = pytest.mark.slow

PEOPLE = make_people(300, seed=3)
PATIENCE_SECONDS = 300  # the engine may have to be compiled
LABEL = [sys.executable, "-m", "samewise", "label"]


@pytest.fixture
def project(tmp_path):
    rows = PEOPLE.records.with_columns(note=pl.lit("[red]x\x1b[2J"))
    return samewise.dedupe(rows, id="id", folder=tmp_path / "out")


def piped(project, lines, *options):
    done = subprocess.run(
        [*LABEL, project.folder, *options], input=lines, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_single_keys_answer_and_undo_and_a_kill_loses_nothing(project):
    ours, theirs = pytest.importorskip("pty").openpty()
    process = subprocess.Popen([*LABEL, project.folder], stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def screen_after(key):
        os.write(ours, key)
        shown = b""
        while b"[q] quit" not in shown:
            assert select.select([ours], [], [], PATIENCE_SECONDS)[0], shown
            shown += os.read(ours, 4096)
        return shown.decode()

    try:
        first = screen_after(b"")
        assert "[red]x\\x1b[2J" in first
        assert "Question 2" in screen_after(b"n")
        assert screen_after(b"z").endswith(first)
        assert "Question" not in screen_after(b"\x1b[A")
        screen_after(b"y")
        screen_after(b"u")
    finally:
        process.kill()
        process.wait()
        os.close(ours)
    opened = samewise.open(project.folder)
    assert opened.answers["label"].to_list() == ["yes", "unsure"]
    saved = pl.read_csv(project.folder / "entities.csv", infer_schema=False)
    joined = opened.answers.select("left_id", "right_id").row(0)
    assert saved.filter(pl.col("_id").is_in(joined))["_entity"].n_unique() == 1
    assert project.summary.answers == 2


def test_a_contradiction_is_shown_and_settled_from_a_pipe(project):
    a, b, c = project.entities.unique("_entity", maintain_order=True)["_id"].head(3)
    project.import_labels([(a, b, 1), (b, c, 1), (a, c, 0)])
    assert "cannot all be right" in piped(project, "no\nn\n", "--budget", "0")
    assert project.contradictions.is_empty()
    assert sorted(project.answers["label"]) == ["no", "no", "yes"]


def test_a_truth_answers_and_the_answers_are_exported(project, tmp_path, command):
    PEOPLE.truth.write_csv(tmp_path / "truth.csv")
    options = ["--truth", tmp_path / "truth.csv", "--budget", "3", "--export", tmp_path / "labels.csv"]
    assert "Exported 3 answers" in command(["label", project.folder, *options])
    assert "3 known already" in command(["label", project.folder, "--from", "labels.csv"])


def test_the_first_question_needs_no_engine(project):
    script = (
        "import os, sys, threading, samewise; threading.Thread.start = lambda self: None; "
        "samewise.open(sys.argv[1]).label(lambda pair: os._exit('numba' in sys.modules)); sys.exit(2)"
    )
    assert subprocess.run([sys.executable, "-c", script, project.folder], timeout=60).returncode == 0
