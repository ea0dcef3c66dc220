"""A project whose files were spoiled, are in use, or change under it."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import samewise
from samewise import SamewiseError
from samewise.evaluation.synthetic.people import make_people
from samewise.project.folder import transaction
from samewise.tables import disk

RECORDS = make_people(60, seed=3).records
NEW = {"id": "new", "first_name": "Zed", "last_name": "Quill"}
SPOILERS = {
    "gone": None,
    "empty": lambda data: b"",
    "cut short": lambda data: data[:-1],
    "never written to the end": lambda data: data[: len(data) // 2].ljust(len(data), b"\1"),
    "one byte changed": lambda data: data[: len(data) // 2] + b"\xfe\xfd" + data[len(data) // 2 + 2 :],
    "other JSON": lambda data: b"{}",
}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    place = tmp_path_factory.mktemp("damage")
    RECORDS.write_csv(place / "people.csv")
    project = samewise.dedupe(place / "people.csv", id="id", folder=place / "out")
    project.import_labels([("1", "2", 0)])
    project.remove("3")
    project.add(NEW)
    return place


@pytest.fixture
def out(original, tmp_path, monkeypatch):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Path("out")


def stored(out, cache):
    return sorted(path for path in out.glob("state-*/*") if path.name.startswith("cache-") == cache)


@pytest.mark.parametrize("how", SPOILERS)
def test_a_spoiled_file_that_cannot_be_made_again_gives_one_error_that_names_it(out, how):
    for path in [out / "project.json", *stored(out, cache=False)]:
        data = path.read_bytes()
        path.write_bytes(SPOILERS[how](data)) if SPOILERS[how] else path.unlink()
        with pytest.raises(
            SamewiseError, match=f"{path.name} is (missing or )?damaged|not a Samewise project"
        ):
            samewise.open(out)
        path.write_bytes(data)


def test_a_zeroed_page_in_the_middle_of_many_rows_is_noticed(tmp_path):
    samewise.dedupe(make_people(4000, seed=3).records, id="id", folder=tmp_path)
    [path] = tmp_path.glob("state-*/rows-0.*")
    data = bytearray(path.read_bytes())
    data[40_000:44_096] = bytes(4096)
    assert len(data) > 44_096 + 32_768
    path.write_bytes(data)
    with pytest.raises(SamewiseError, match=r"rows-0\.parquet is missing or damaged"):
        samewise.open(tmp_path).add(NEW)


@pytest.mark.parametrize("name", ["cache-matcher.zst", "cache-examples.zst", "cache-matcher.*.zst"])
def test_a_damaged_cache_is_rebuilt_once_and_changes_no_result(out, name, monkeypatch):
    before, files = samewise.open(out), [path.read_bytes() for path in sorted(out.glob("*.csv"))]
    next(out.glob(f"state-*/{name}")).write_bytes(b"")
    assert samewise.open(out).lookup(NEW)[0].id == "new"
    monkeypatch.delattr("samewise.project.state.whole_run")
    project = samewise.open(out)
    assert project.explain("1", "2").score is not None
    assert project.entities.equals(before.entities)
    assert project.pairs.equals(before.pairs)
    assert [path.read_bytes() for path in sorted(out.glob("*.csv"))] == files


def test_a_cache_is_rebuilt_in_memory_while_another_writer_has_the_folder(out):
    next(out.glob("state-*/cache-matcher.zst")).unlink()
    manifest = (out / "project.json").read_bytes()
    with transaction.locked(out), ThreadPoolExecutor() as other:
        assert other.submit(samewise.open(out).lookup, NEW).result()[0].id == "new"
    assert (out / "project.json").read_bytes() == manifest


def test_no_one_damaged_file_costs_a_new_run_an_entity_id(out):
    shutil.copytree(out, "whole")
    expected = dict(samewise.dedupe("people.csv", id="id", folder="whole").entities["_id", "_entity"].rows())
    for path in stored(out, cache=False):
        copy = Path(shutil.copytree(out, f"without-{path.parent.name}-{path.name}"))
        (copy / path.relative_to(out)).write_bytes(b"")
        project = samewise.dedupe("people.csv", id="id", folder=copy)
        found = dict(project.entities["_id", "_entity"].rows())
        assert "the earlier run was damaged" in project.notes[-1]
        assert project.answers.height == 1
        if path.name.startswith("amendments"):
            assert project.notes[-1].endswith("what add and remove did")
            assert found.items() - expected.items() == {("3", found["3"])}
        else:
            assert found == expected, path.name


def test_with_the_rows_and_their_copy_both_damaged_a_new_run_says_what_is_lost(out):
    for path in (out / "entities.csv", *out.glob("state-*/rows-0.*")):
        path.write_bytes(b"")
    project = samewise.dedupe("people.csv", id="id", folder=out)
    assert project.notes[-1].endswith("cost the entity ids and what add and remove did")
    assert project.answers.height == 1


@pytest.mark.parametrize("first_run", [True, False])
def test_what_cannot_be_made_again_is_flushed_before_it_is_committed(out, monkeypatch, first_run):
    folder, flushed = Path("first") if first_run else out, set()
    for module in (disk, transaction):
        monkeypatch.setattr(
            module,
            "flush",
            lambda path: path.is_relative_to(folder.absolute() / ".staging") and flushed.add(path.name),
        )
    samewise.dedupe("people.csv", id="id", folder=folder, match_from=0.95)  # so that the settings change
    (state,) = folder.glob("state-*")
    assert {
        state.name,
        "project.json",
        "settings.toml",
        *(path.name for path in stored(folder, False)),
    } <= flushed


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
    assert samewise.open(out).entities.height == 61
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
