import pytest

import samewise
from samewise import SamewiseError
from samewise.pipeline.results import frames
from samewise.pipeline.settings import Settings
from samewise.project.folder.destination import Destination
from samewise.project.folder.manifest import SavedRun
from tests.runs import make_run, numbered


def save(folder, link=False):
    run = make_run({"a": numbered(2), "b": numbered(1)}, [0, 1, 1], link=link, candidates=[(1, 2)])
    Destination(folder, link).save(run, Settings())
    return run


def test_a_saved_run_opens_as_it_was(tmp_path):
    run = save(tmp_path)
    opened = SavedRun.of_project(tmp_path).run()
    assert frames.entities(opened).equals(frames.entities(run))
    assert frames.pairs(opened).equals(frames.pairs(run))
    assert opened.schema == run.schema


def test_a_new_run_clears_the_old_one_and_touches_nothing_else(tmp_path):
    save(tmp_path, link=True)
    (tmp_path / "answers.sqlite").write_text("mine")
    save(tmp_path)
    names = {path.name for path in tmp_path.iterdir() if not path.name.startswith(".samewise")}
    assert names == {
        "answers.sqlite",
        "changes.csv",
        "entities.csv",
        "pairs.csv",
        "project.json",
        "settings.toml",
        "state-2",
    }
    assert (tmp_path / "answers.sqlite").read_text() == "mine"


@pytest.mark.parametrize("name", ["notes.txt", "project.json", "settings.toml"])
def test_a_folder_that_is_not_ours_is_refused(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(SamewiseError, match="not a Samewise project"):
        save(tmp_path)
    with pytest.raises(SamewiseError, match="is a file"):
        save(tmp_path / name / "out")


def test_neither_an_input_nor_a_file_of_the_users_is_overwritten(tmp_path):
    save(tmp_path)
    with pytest.raises(SamewiseError, match="is an input"):
        Destination(tmp_path, False, [tmp_path / "entities.csv"])
    (tmp_path / "joined.csv").write_text("mine")
    with pytest.raises(SamewiseError, match="not Samewise's"):
        save(tmp_path, link=True)


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "project.json").write_text('{"samewise_format": 3}')
    for attempt in (save, samewise.open):
        with pytest.raises(SamewiseError, match="format 3"):
            attempt(tmp_path)
