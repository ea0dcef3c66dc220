"""A project whose files were spoiled, are in use, or change under it."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import samewise
from samewise import SamewiseError
from samewise.evaluation.synthetic.people import make_people
from samewise.project.folder import state, transaction
from samewise.project.folder.state import read_arrays, write_arrays

RECORDS = make_people(60, seed=3).records
NEW = {"id": "new", "first_name": "Zed", "last_name": "Quill"}
SPOILERS = {
    "gone": None,
    "empty": lambda data: b"",
    "cut short": lambda data: data[:-1],
    "never written to the end": lambda data: data[: len(data) // 2].ljust(len(data), b"\1"),
    "other JSON": lambda data: b"{}",
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    place = tmp_path_factory.mktemp("damage")
    RECORDS.write_csv(place / "people.csv")
    project = samewise.dedupe(place / "people.csv", id="id", folder=place / "out")
    project.import_labels([("1", "2", 0)])
    project.add(NEW)
    return place


@pytest.fixture
def out(original, tmp_path, monkeypatch):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Path("out")


def spoil(out, name):
    next(out.glob(f"state-*/{name}")).write_bytes(b"")


@pytest.mark.parametrize("how", SPOILERS)
def test_any_spoiled_file_gives_one_error_that_names_it(out, how):
    for path in [out / "project.json", *out.glob("state-*/*")]:
        data = path.read_bytes()
        path.write_bytes(SPOILERS[how](data)) if SPOILERS[how] else path.unlink()
        causes = f"{path.name} is (missing or )?damaged|index is missing or damaged|not a Samewise project"
        with pytest.raises(SamewiseError, match=causes):
            samewise.open(out).lookup("Zed Quill")
        path.write_bytes(data)


def test_a_damaged_index_leaves_the_results_and_is_made_again(out):
    entities = samewise.open(out).entities
    spoil(out, "engine.arrays")
    project = samewise.open(out)
    assert project.entities.equals(entities)
    assert "index" in project.notes[-1]
    assert project.run(saved_rows=True).lookup(NEW)[0].id == "new"
    assert project.entities["_entity"].equals(entities["_entity"])


@pytest.mark.parametrize(
    ("name", "rows", "note"), [("pairs.arrow", 61, "ids start afresh"), ("rows-0.arrow", 60, "done again")]
)
def test_a_run_over_a_damaged_one_keeps_what_it_can_and_says_what_it_cannot(out, name, rows, note):
    spoil(out, name)
    project = samewise.dedupe("people.csv", id="id", folder=out)
    assert (project.entities.height, project.answers.height) == (rows, 1)
    assert project.notes[-1].endswith(note)


def test_what_cannot_be_made_again_is_flushed_before_the_old_run_goes(out, monkeypatch):
    old, flushed = next(out.glob("state-*")), set()
    for module in (state, transaction):
        monkeypatch.setattr(module, "flush", lambda path: old.exists() and flushed.add(path.name))
    samewise.open(out).add(NEW | {"id": "newer"})
    (new,) = out.glob("state-*")
    wanted = {"out", new.name, "project.json", "settings.toml", *(path.name for path in new.iterdir())}
    assert wanted - flushed == {"engine.arrays"}


def test_a_file_that_another_program_holds_is_named_and_the_change_is_not_lost(out, monkeypatch):
    def replace(path, target, real=Path.replace):  # as Windows does while a spreadsheet has the file open
        if path.name == "entities.csv":
            raise PermissionError(13, "Access is denied")
        return real(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        patch.setattr(transaction, "IN_USE_SECONDS", 0.02)
        with pytest.raises(SamewiseError, match=r"entities\.csv: Access is denied; if a program has it open"):
            samewise.open(out).add(NEW | {"id": "newer"})
    assert samewise.open(out).entities.height == 62
    assert ",newer," in (out / "entities.csv").read_text()


def test_a_folder_that_is_made_anew_is_noticed(tmp_path):
    project = samewise.dedupe(RECORDS, id="id", folder=tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    samewise.dedupe(RECORDS.head(30), id="id", folder=tmp_path / "out")
    assert project.entities.height == 30


def test_of_two_first_runs_at_once_the_slower_is_refused(tmp_path):
    def overtake(step):
        if step == "Reading":
            samewise.dedupe(RECORDS.head(30), id="id", folder=tmp_path)

    with pytest.raises(SamewiseError, match="another Samewise wrote"):
        samewise.dedupe(RECORDS, id="id", folder=tmp_path, progress=overtake)
    assert samewise.open(tmp_path).entities.height == 30


def test_a_decision_that_waits_for_an_addition_keeps_its_rows(tmp_path, monkeypatch):
    adder, decider = samewise.dedupe(RECORDS, id="id", folder=tmp_path), samewise.open(tmp_path)
    waiting, claim = threading.Event(), transaction.claim
    with ThreadPoolExecutor() as other, transaction.locked(tmp_path):
        monkeypatch.setattr(transaction, "claim", lambda path: (claim(path), waiting.set()))
        decided = other.submit(decider.decide, match_from=0.95)
        assert waiting.wait(30)
        adder.add(NEW)
    assert decided.result().entities.height == 61


@pytest.mark.parametrize("maps", [True, False])
def test_arrays_come_back_as_they_were_mapped_or_not(tmp_path, monkeypatch, maps):
    monkeypatch.setattr(state, "MAPS", maps)
    grid = np.arange(6.0).reshape(2, 3)
    saved = [np.array("name"), np.ones(3, np.uint8), grid, grid.T, grid[:, ::2], np.zeros((0, 2), np.int32)]
    write_arrays(tmp_path / "a", saved)
    for found, array in zip(read_arrays(tmp_path / "a"), saved, strict=True):
        np.testing.assert_array_equal(found, array, strict=True)
        assert found.flags.writeable
        assert found.flags.aligned
