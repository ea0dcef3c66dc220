"""Folders outlive the version and the model that wrote them."""

import dataclasses
import json
import shutil
import tarfile
from pathlib import Path

import polars as pl
import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people
from samewise.project.folder import destination, manifest
from samewise.project.state import ProjectState

pytestmark = pytest.mark.slow

DATA = Path(__file__).with_name("data")
PROJECTS = ("january", "february", "unnumbered")


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    def of_format(number):
        with tarfile.open(DATA / f"format-{number}.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")

    monkeypatch.chdir(tmp_path)
    return of_format


@pytest.fixture
def format_1(unpack):
    unpack(1)


def check_says_what_it_said(name):
    project, said = samewise.open(name), json.loads(Path(f"{name}.json").read_text())
    for table in ("entities", "pairs", "changes", "answers"):
        expected = pl.read_csv(said[table].encode(), infer_schema=False)
        assert getattr(project, table).select(expected.columns).write_csv() == said[table]
    assert dataclasses.asdict(project.thresholds) == said["thresholds"]
    for found, certificate in zip(project.certificates, said["certificates"], strict=True):
        assert (found.snapshot, found.is_current, found.answers) == (
            certificate["snapshot"],
            certificate["is_current"],
            20,
        )
        assert dataclasses.asdict(found.precision) == pytest.approx(certificate["precision"])


def unordered(pairs):
    """Within one source, which row of a pair is the left one follows from the normal forms."""
    return {(frozenset((row[:2], row[2:4])), *row[4:]) for row in pairs.rows()}


def entity_of(project):
    return dict(project.entities["_id", "_entity"].rows())


@pytest.mark.parametrize("name", PROJECTS)
def test_a_format_1_folder_opens_whole_and_reading_it_changes_no_file(format_1, name):
    before = {path: path.read_bytes() for path in Path(name).rglob("*") if path.is_file()}
    check_says_what_it_said(name)
    assert any("earlier version's model" in note for note in samewise.open(name).notes)
    assert {path: path.read_bytes() for path in Path(name).rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("name", PROJECTS)
def test_a_format_1_folder_takes_lookups_and_explanations_and_keeps_its_results(format_1, name):
    project, settings = samewise.open(name), Path(name, "settings.toml").read_bytes()
    entity, _, _, id, *_ = project.entities.row(10)
    assert project.lookup(project.entities[10, 4:].row(0, named=True))[0].entity == entity
    assert str(project.explain(*project.pairs["left_id", "right_id"].row(0)))
    assert project.entity(entity)["_id"].is_in([id]).any()
    assert json.loads(Path(name, "project.json").read_text())["samewise_format"] == 2
    assert not list(Path(name).rglob("*.arrays"))
    assert Path(name, "settings.toml").read_bytes() == settings
    check_says_what_it_said(name)


@pytest.mark.parametrize("name", PROJECTS)
def test_a_format_1_folder_takes_additions_and_answers(format_1, name):
    project = samewise.open(name)
    before, row = entity_of(project), {"first_name": "Ottoline", "last_name": "Varga"}
    pairs = unordered(project.pairs)
    done = project.add(row if name == "unnumbered" else row | {"id": "n2"})
    assert not done.whole_run
    assert done.entities[0] > max(before.values())
    assert before.items() <= entity_of(project).items()
    assert pairs <= unordered(project.pairs)
    one, other = project.entities["_id"].gather([20, -1])
    answers = project.answers.height
    project.tell((one, other), True)
    after = entity_of(samewise.open(name))
    assert (after[one], project.answers.height) == (after[other], answers + 1)


def test_a_format_1_folder_keeps_its_settings_additions_and_removals_through_a_run(format_1):
    january, unnumbered = samewise.open("january").run(), samewise.open("unnumbered").run()
    addresses = dict(january.entities["_id", "address"].rows())
    assert ("7" in addresses, "n1" in addresses, addresses["9"]) == (False, True, "1 New Road")
    assert "phone" in january.summary.set_aside["january"]
    assert january._state.run.resolution.policy.rules.never == ("ssn",)
    assert not any("earlier version" in note for note in january.notes)
    assert (unnumbered.entities.height, unnumbered.answers.height) == (60, 2)
    assert unnumbered.thresholds.match_from == 0.95


@pytest.mark.parametrize("name", PROJECTS)
def test_a_format_2_folder_opens_whole_so_no_saved_name_has_changed(unpack, name):
    unpack(2)
    check_says_what_it_said(name)
    project = samewise.open(name)
    rows, answers = project.entities[:, 4:], project.answers
    assert project.lookup(rows.row(10, named=True))
    assert project.review_queue.height <= project.pairs.height
    check_says_what_it_said(name)
    assert project.run().entities[:, 4:].equals(rows)
    assert project.answers.equals(answers)


def examples_of(folder):
    return ProjectState.opening(Path(folder)).run.resolution.examples


def test_a_taught_format_1_folder_learns_again_from_the_teaching_folder_or_says_that_it_cannot(format_1):
    Path("january").rename("elsewhere")
    project = samewise.open("february")
    assert project.lookup(project.entities["last_name"][0])
    assert any("has not learned from the answers given in ../january" in each for each in project.run().notes)
    assert examples_of("february") is None
    Path("elsewhere").rename("january")
    assert "learned from the answers given in ../january, and took its columns" in project.run().notes
    assert len(examples_of("february").labels) == len(examples_of("january").labels) > 10


@pytest.fixture
def new_model(monkeypatch):
    def upgrade():
        for module in (manifest, destination):
            monkeypatch.setattr(module, "MODEL_VERSION", module.MODEL_VERSION + 1)

    return upgrade


@pytest.mark.parametrize("link", [False, True])
def test_a_taught_project_survives_a_new_model_without_the_teaching_folder(tmp_path, new_model, link):
    people = make_people(400, seed=2)

    def match(rows, **options):
        tables = [rows.gather_every(2, side) for side in (0, 1)] if link else [rows]
        return (samewise.link if link else samewise.dedupe)(*tables, id="id", **options)

    teacher = match(people.records.head(250), folder=tmp_path / "one")
    sure = teacher.pairs.sort("score").tail(8)["left_id", "right_id"]
    teacher.import_labels(sure.with_columns(label=0))  # no model would say this by itself
    taught = match(people.records.tail(300), folder=tmp_path / "two", taught_by=teacher.folder)
    pairs, examples = taught.pairs, examples_of(taught.folder)
    shutil.rmtree(teacher.folder)
    new_model()
    assert examples_of(taught.folder) is None
    project = samewise.open(taught.folder)
    assert project.lookup(people.records["last_name"][-1])
    assert project.pairs.equals(pairs)
    again = examples_of(project.run().folder)
    assert again.labels.tolist() == examples.labels.tolist() == [False] * 8
    assert (again.features[:, 0] > 0).all()  # they are those likely pairs again, and not some other rows
    assert project.entities.height == 300


def test_the_types_of_a_frames_columns_are_saved(tmp_path):
    rows = make_people(30, seed=1).records.with_columns(
        visits=pl.int_range(30, dtype=pl.Int16), seen=pl.datetime(2020, 1, 2, time_zone="Europe/Paris")
    )
    types = samewise.dedupe(rows, id="id", folder=tmp_path)._state.run.sources[0].dtypes
    assert ProjectState.opening(tmp_path).run.sources[0].dtypes == types
    assert types["visits"] == pl.Int16


def test_the_folder_of_a_hundred_rows_is_under_a_megabyte(tmp_path):
    people = make_people(100, seed=1)
    project = samewise.dedupe(people.records, id="id", folder=tmp_path)
    project.label(project.oracle(people.truth), budget=10)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 1_000_000
