import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people


@pytest.fixture(scope="session")
def people():
    return make_people(1500, seed=3)


@pytest.fixture
def stranger():
    return {
        "id": "x7741",
        "first_name": "Quenby",
        "last_name": "Zwolinska",
        "date_of_birth": "1931-02-27",
        "ssn": "412-90-3377",
        "address": "17 Xanthic Wharf",
    }


@pytest.fixture
def file(tmp_path, people):
    people.records.write_csv(tmp_path / "people.csv")
    return tmp_path / "people.csv"


@pytest.fixture
def project(file):
    return samewise.dedupe(file, id="id", folder=file.with_name("out"))
