"""A real project through kills, a full disk and a busy neighbour."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people
from samewise.project.folder.manifest import Manifest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name == "nt", reason="needs signals and limits on the size of a file"),
]

# Saves a run over another, as the last step of any command does. It needs no engine, so it is quick.
SAVING = """
import contextlib, itertools, os, resource, signal, sys
from pathlib import Path
from samewise import SamewiseError
from samewise.project.state import ProjectState
from samewise.pipeline.settings import Settings
from samewise.learning.answer_log import AnswerLog, Seen, Verdict
from samewise.project.folder.destination import Destination

runs = {name: ProjectState.opening(Path(name)).run for name in ("old", "new")}
def save(folder, name="new"):
    Destination(Path(folder), link=False).save(runs[name], Settings())
"""
KILLED = """
clock, wanted, count = itertools.count(), sys.argv[1], int(sys.argv[2])
sys.addaudithook(lambda event, _: event == wanted and next(clock) == count and os.kill(os.getpid(), 9))
save("out")
"""
SHORT_OF_ROOM = """
for folder in Path().glob("room-*"):
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(folder.name[5:]), resource.RLIM_INFINITY))
    seen = [Seen(("s", str(n)), (), "") for n in range(3000)]
    many = [(left, right, Verdict.NO) for left, right in itertools.pairwise(seen)]
    for write in (lambda: save(folder), lambda: AnswerLog(folder).append(many, "bob")):
        try:
            write()
        except SamewiseError as error:
            print(error)
"""
ONE_BYTE_SHORT = """
from samewise.project.folder.manifest import contents_of
from samewise.tables.disk import store

for name, content in contents_of(runs["new"]):
    size = store(content, Path(), name).size
    resource.setrlimit(resource.RLIMIT_FSIZE, (size - 1, resource.RLIM_INFINITY))
    with contextlib.suppress(OSError):
        store(content, Path(), name)
        print(name)
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
"""
ANSWERING_UNTIL_KILLED = """
import os, sys
from pathlib import Path
from samewise.learning import answer_log

def state(log, real=answer_log._state):  # enough is written by then for SQLite to have begun on the file
    log.execute("pragma cache_size = 1")
    log.set_trace_callback(lambda sql: sql.startswith("update state") and os.kill(os.getpid(), 9))
    return real(log)

answer_log._state = state
seen = [answer_log.Seen(("s", str(n)), (), "") for n in range(3000)]
answer_log.AnswerLog(Path("out")).append([(a, seen[0], answer_log.Verdict.NO) for a in seen[1:]], "bob")
"""


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    place = tmp_path_factory.mktemp("projects")
    for name, rows in (("old", 200), ("new", 300)):
        project = samewise.dedupe(make_people(rows, seed=3).records, id="id", folder=place / name)
        project.import_labels([("1", "2", 0)])
    return place


@pytest.fixture(autouse=True)
def place(originals, tmp_path, monkeypatch):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    shutil.copytree("old", "out")


def python(script, *arguments):
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)


def state_of(folder):
    """Which run it holds, having checked that all of its files are that run's."""
    project = samewise.open(folder)
    name = {200: "old", 300: "new"}[project.entities.height]
    assert project.pairs.equals(samewise.open(name).pairs)
    for file in ("entities.csv", "pairs.csv", "settings.toml"):
        assert Path(folder, file).read_bytes() == Path(name, file).read_bytes()
    listed = {
        Path(folder, part.path) for parts in Manifest.read(Path(folder)).files.values() for part in parts
    }
    assert set(Path(folder).glob("state-*/*")) == listed
    assert project.answers.height == 1
    return name


@pytest.mark.parametrize(
    ("event", "count", "state"),
    [
        ("open", 12, "old"),
        ("os.rename", 0, "old"),
        ("os.rename", 1, "new"),
        ("os.rename", 4, "new"),
        ("os.remove", 3, "new"),
    ],
)
def test_a_killed_save_opens_as_the_old_run_or_the_new(event, count, state):
    assert python(SAVING + KILLED, event, str(count)).returncode == -signal.SIGKILL
    assert state_of("out") == state


@pytest.mark.parametrize(("event", "count"), [("os.rename", 0), ("os.rename", 2), ("os.remove", 1)])
def test_a_killed_addition_is_there_whole_or_not_at_all(event, count):
    script = f"""
import itertools, os, sys, samewise
project, clock = samewise.open("out"), itertools.count()
def kill(event, details):
    if event == "{event}" and "out" in str(details[0]) and next(clock) == {count}:
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
project.add({{"id": "new", "first_name": "Quenby", "last_name": "Zwolinska"}})
"""
    assert python(script).returncode == -signal.SIGKILL
    project, is_committed = samewise.open("out"), (event, count) != ("os.rename", 0)
    assert project.entities.height == 200 + is_committed
    assert project.entities.write_csv() == Path("out/entities.csv").read_text()
    assert ("new" in [each.id for each in project.lookup("Quenby Zwolinska")]) == is_committed


def test_with_too_little_room_a_write_fails_in_one_line_and_changes_nothing():
    limits = (0, 1000, 10_000, 25_000)  # bytes a file
    folders = [shutil.copytree("old", f"room-{limit}") for limit in limits]
    done = python(SAVING + SHORT_OF_ROOM)
    assert (done.returncode, done.stderr) == (0, "")
    assert [line[:15] for line in done.stdout.splitlines()] == ["cannot write to"] * 2 * len(folders)
    for folder in folders:
        assert state_of(folder) == "old"
        assert not Path(folder, ".staging").exists()


def test_no_file_of_a_state_is_cut_short_in_silence():
    done = python(SAVING + ONE_BYTE_SHORT)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_answers_that_were_half_written_at_a_kill_are_not_there():
    assert python(ANSWERING_UNTIL_KILLED).returncode == -signal.SIGKILL
    assert Path("out/answers.sqlite-journal").stat().st_mode & 0o077 == 0
    assert samewise.open("out").flagged.is_empty()
    assert state_of("out") == "old"


def test_a_project_opens_whole_while_another_process_saves_over_it():
    script = SAVING + "for name in ['new', 'old'] * 8: save('out', name)"
    writer = subprocess.Popen([sys.executable, "-c", script])
    while writer.poll() is None:
        assert samewise.open("out", update=False).answers.height == 1
    assert writer.returncode == 0


def test_every_file_of_a_project_is_its_owners_alone(originals):
    assert [path for path in originals.rglob("*") if path.stat().st_mode & 0o077] == []
