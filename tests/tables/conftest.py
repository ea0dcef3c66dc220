import pytest

from samewise.tables.places import Origin
from samewise.tables.source import read_source


@pytest.fixture
def read(tmp_path):
    """Save the content under a name, unless it is None, and read that file as a source."""

    def read(content, name="people.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_source("people", Origin(path, **options))

    return read
