import shutil

import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people
from tests.web.servers import serving


@pytest.fixture(scope="package")
def people():
    return make_people(400, seed=3)


@pytest.fixture(scope="package")
def original(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("web") / "project"
    samewise.dedupe({"people": people.records}, id="id", folder=folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    """A project that a test may change."""
    return shutil.copytree(original, tmp_path / "project")


@pytest.fixture(scope="package")
def server(original):
    """Shared, so nothing may change its project."""
    with serving(original) as running:
        yield running


@pytest.fixture(scope="package")
def known(original):
    """A complete row of an entity that has several: the entity, and the row's values but for its id."""
    entities = samewise.open(original).entities
    row = entities.filter(entities["_entity"].is_duplicated()).drop_nulls().row(0, named=True)
    return row["_entity"], {name: value for name, value in row.items() if name[0] != "_" and name != "id"}
