import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people


@pytest.fixture(scope="module")
def people():
    return make_people(300, seed=3)


@pytest.fixture
def project(people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people.records.write_csv("people.csv")
    return samewise.dedupe("people.csv", id="id", folder="out")


@pytest.fixture
def strangers(project):
    """The ids of three rows, each alone in its entity."""
    entities = project.entities
    return entities.filter(entities["_entity"].is_unique())["_id"].head(3).to_list()


@pytest.fixture
def doubtful(people, tmp_path, monkeypatch):
    """A project with too few columns to be sure, so that there are pairs to review."""
    monkeypatch.chdir(tmp_path)
    people.records[:, :4].write_csv("people.csv")
    return samewise.dedupe("people.csv", id="id", folder="out")
