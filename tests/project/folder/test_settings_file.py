import tomllib

import pytest

from samewise import SamewiseError
from samewise.pipeline.settings import EXAMPLES, Settings
from samewise.project.folder.destination import Destination
from tests.runs import make_run, numbered


class Folder:
    def __init__(self, path):
        self.path = path
        self.file = path / "settings.toml"
        self.run()

    def run(self, meanwhile=lambda: None, **choices):
        destination = Destination(self.path, link=True)
        settings = destination.settings_file.settings.overruled_by(Settings.parse(choices))
        meanwhile()
        run = make_run({"a": numbered(1), "b": numbered(1)}, [0, 0], link=True)
        _, self.notes = destination.save(run, settings)
        return settings

    def edit(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))

    def append(self, text):
        self.file.write_text(self.file.read_text() + text)

    def part(self, name):
        return tomllib.loads(self.file.read_text())[name]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_what_was_inferred_is_said_in_words(folder):
    assert folder.part("inferred") == {
        "ignore": ["branch"],
        "pairings": [],
        "kinds": {"name": "title"},
        "duplicate_free": {"a": True, "b": True},
    }
    assert "the same in every row" in folder.file.read_text()
    assert folder.part("user") == {}


def test_the_users_lines_and_comments_survive_to_the_letter(folder):
    folder.file.write_text("# Ask Maria first\n" + folder.file.read_text())
    folder.append("\n# free text\nignore = [ 'notes' ]  # too noisy\n\n[user.kinds]\nref='code'\n")
    before = folder.file.read_text()
    assert folder.run() == folder.run() == Settings(ignore=["notes"], kinds={"ref": "code"})
    assert folder.file.read_text() == before


def test_options_are_remembered_as_the_users(folder):
    folder.run(ignore="notes", duplicate_free={"a": False}, pairings=[{"a": "x", "b": ["y", "z"]}])
    folder.run(ignore=["tel"], model="fellegi-sunter")
    assert folder.part("user") == {
        "ignore": ["notes", "tel"],
        "duplicate_free": {"a": False},
        "pairings": [{"a": ["x"], "b": ["y", "z"]}],
        "model": "fellegi-sunter",
    }
    assert folder.part("inferred")["duplicate_free"] == {"b": True}


def test_edits_to_the_inferred_part_become_the_users(folder):
    folder.edit('name = "title"', 'name = "company"  # firms only')
    folder.edit("a = true", "a = false")
    folder.edit('"branch", #', '"notes", #')
    expected = Settings(
        ignore=["notes"], use=["branch"], kinds={"name": "company"}, duplicate_free={"a": False}
    )
    assert folder.run() == expected
    assert "moved to [user]" in folder.notes[0]
    assert folder.run() == expected
    assert folder.file.read_text().count("# firms only") == 1


def test_an_edit_made_during_a_run_is_kept(folder):
    folder.run(meanwhile=lambda: folder.append('ignore = ["notes"]\n'))
    assert "changed during the run" in folder.notes[0]
    assert folder.run().ignore == ["notes"]


@pytest.mark.parametrize("text", ['[user]\r\nuse = ["é"]', 'user.use = ["é"]\n', 'user = { use = ["é"] }\n'])
def test_a_file_written_from_nothing_is_accepted(folder, text):
    folder.file.write_bytes(text.encode("utf-8-sig"))
    folder.run(model="default")
    assert folder.run() == Settings(use=["é"], model="default")


def test_every_example_in_the_file_is_a_valid_setting(folder):
    keys = EXAMPLES.keys() - {"match_from", "review_from"}  # the rivals of precision and recall
    for key in keys:
        folder.edit(f"# {key} =", f"{key} =")
    settings = folder.run()
    assert all(getattr(settings, key) for key in keys)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[user]\n", "[user]\nignroe = []\n", "did you mean 'ignore'"),
        ("[user]\n", "[user]\npair_budget = 'many'\n", "pair_budget cannot be 'many'"),
        ("[user]\n", "[user]\nmodel = 'magic'\n", "no model 'magic'"),
        ("[user]\n", "[user]\nignore = [\n", "settings.toml"),
        ("[inferred]\n", "model = 'default'\n[inferred]\n", r"go under \[user\]"),
        ('name = "title"\n', "", "'name' was deleted"),
    ],
)
def test_a_mistake_is_named_and_the_file_left_alone(folder, old, new, cause):
    folder.edit(old, new)
    before = folder.file.read_text()
    with pytest.raises(SamewiseError, match=cause):
        folder.run()
    assert folder.file.read_text() == before
