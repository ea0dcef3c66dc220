import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from samewise import SamewiseError
from samewise.project.folder import transaction
from samewise.project.folder.transaction import changing, locked, recover, undisturbed
from samewise.tables.disk import LOCK

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs fork, signals and permission bits")

# Each child is killed one step later than the last, until one gets through. So is whoever mends after it.
KILLED_WRITERS = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from samewise.project.folder.transaction import changing, recover

def is_killed(steps, work, folder):
    if child := os.fork():
        return os.waitpid(child, 0)[1] == signal.SIGKILL
    clock = itertools.count()
    sys.addaudithook(lambda *_: next(clock) == steps and os.kill(os.getpid(), signal.SIGKILL))
    work(folder)
    os._exit(0)

def change(folder):
    with changing(folder) as change:
        (change.staging / "state-2").mkdir()
        os.link(folder / "state-1" / "kept", change.staging / "state-2" / "kept")
        for name in ("a", "b", "state-2/rows"):
            (change.staging / name).write_text("new")
        change.remove(["c", "state-1"])

for steps in itertools.count():
    folder = shutil.copytree(Path(sys.argv[1], "old"), Path(sys.argv[1], str(steps)))
    if not is_killed(steps, change, folder):
        break
    is_killed(steps % 25, recover, folder)
"""
COUNTING_WRITER = """
import sys
from pathlib import Path
from samewise.project.folder.transaction import changing, locked

folder = Path(sys.argv[1])
for _ in range(40):
    with locked(folder):
        count = int((folder / "marker").read_text()) + 1
        with changing(folder) as change:
            for name in ("a", "marker", f"state-{count}", "z"):
                (change.staging / name).write_text(str(count))
            change.remove([f"state-{count - 1}"])
"""


def write(folder, **files):
    with changing(folder) as change:
        for name, text in files.items():
            (change.staging / name).parent.mkdir(exist_ok=True)
            (change.staging / name).write_text(text)


def visible(folder):
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_text() for name, path in files.items() if not name.startswith(".")}


@posix_only
@pytest.mark.slow
def test_a_writer_that_is_killed_at_any_step_leaves_the_old_state_or_the_new(tmp_path):
    old = dict.fromkeys(("a", "b", "c", "state-1/rows", "state-1/kept"), "old")
    new = dict.fromkeys(("a", "b", "state-2/rows"), "new") | {"state-2/kept": "old"}
    write(tmp_path / "old", **old)
    subprocess.run([sys.executable, "-c", KILLED_WRITERS, tmp_path], check=True)
    states = []
    for folder in sorted(tmp_path.glob("[0-9]*"), key=lambda path: int(path.name)):
        recover(folder)
        states.append(visible(folder))
        write(folder, d="next")
        assert [path.name for path in folder.glob(".*")] == [LOCK]
    before, after = states.count(old), states.count(new)
    assert states == [old] * before + [new] * after
    assert min(before, after) > 10


@pytest.mark.slow
def test_writers_take_turns_and_a_reader_never_sees_half_of_a_change(tmp_path):
    def read():
        try:
            count = (tmp_path / "marker").read_text()
            return {count, *((tmp_path / name).read_text() for name in ("a", f"state-{count}", "z"))}
        except FileNotFoundError as error:
            raise SamewiseError("damaged") from error

    write(tmp_path, **dict.fromkeys(("a", "marker", "state-0", "z"), "0"))
    writers = [subprocess.Popen([sys.executable, "-c", COUNTING_WRITER, tmp_path]) for _ in range(3)]
    while None in [writer.poll() for writer in writers]:
        assert len(undisturbed(tmp_path / "marker", read)) == 1
    assert read() == {"120"}


def test_a_reader_does_not_wait_for_a_writer_that_has_not_committed(tmp_path):
    write(tmp_path, a="old")
    with changing(tmp_path) as change, ThreadPoolExecutor() as other:
        (change.staging / "a").write_text("new")
        assert other.submit(undisturbed, tmp_path / "a", lambda: visible(tmp_path)).result() == {"a": "old"}


def test_a_failed_first_write_leaves_nothing(tmp_path):
    with pytest.raises(SamewiseError, match="cannot write"), changing(tmp_path / "new" / "out") as change:
        (change.staging / "no" / "such").write_text("")
    assert not list(tmp_path.iterdir())


def test_a_second_writer_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(transaction, "LOCK_WAIT_SECONDS", 0)
    with locked(tmp_path), ThreadPoolExecutor() as other:
        write(tmp_path, a="mine")
        with pytest.raises(SamewiseError, match="another Samewise"):
            other.submit(write, tmp_path, a="theirs").result()
    assert visible(tmp_path) == {"a": "mine"}


@posix_only
def test_only_the_owner_can_read_the_folder(tmp_path):
    write(tmp_path / "out", a="new")
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.rglob("*"))
