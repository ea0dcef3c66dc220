"""What a result may be written over."""

import polars as pl
import pytest

import samewise
from samewise import SamewiseError
from samewise.free_text.result import check_outputs
from samewise.pipeline.settings import Settings
from samewise.project.exports import Output
from samewise.project.folder.destination import Destination
from samewise.tables.export import write_table
from tests.runs import make_run, numbered

RUN = make_run({"a": numbered(3)}, [0, 0, 1])
PEOPLE = {"id": ["1", "2", "3"], "name": ["Ann Lee", "Anne Lee", "Bo Kim"]}
MERGED = pl.DataFrame({"_entity": [1], "_part": [1], "_rows": [2], "_ids": ["1 | 2"], "name": ["Ann"]})


@pytest.mark.parametrize("name", ["new.csv", "new.parquet", "new.xlsx"])
def test_only_an_earlier_result_of_its_kind_is_replaced_unasked(tmp_path, name):
    path = tmp_path / name
    write_table(pl.DataFrame(numbered(2)), path)
    before = path.read_bytes()
    with pytest.raises(SamewiseError, match="give --replace"):
        Output(path, False, None, []).write(MERGED)
    with pytest.raises(SamewiseError, match="no earlier result"):
        check_outputs([None, path], [])
    assert path.read_bytes() == before
    Output(path, True, None, []).write(MERGED)
    assert Output(path, False, None, []).write(MERGED.drop("name")).rows == 1


@pytest.mark.parametrize("name", ["entities.csv", "joined.csv", "state-1/mine.csv"])
def test_no_projects_files_are_written_to_even_when_asked(tmp_path, name):
    Destination(tmp_path, False).save(RUN, Settings())
    with pytest.raises(SamewiseError, match="a project's own files"):
        Output(tmp_path / name, True, None, [])
    with pytest.raises(SamewiseError, match="a project's own files"):
        check_outputs([tmp_path / name, None], [])


def test_labels_replace_a_file_only_if_they_hold_all_its_pairs(tmp_path):
    path = tmp_path / "labels.csv"
    project, other = (samewise.dedupe(pl.DataFrame(PEOPLE), id="id") for _ in range(2))
    for each in (project, other):
        each.import_labels([("1", "2", "yes")])
    project.export_labels(path)
    project.import_labels([("1", "3", "no")])
    project.export_labels(path)
    with pytest.raises(SamewiseError, match="holds more than these answers"):
        other.export_labels(path)
    assert path.read_text() == "left_id,right_id,label\n1,2,1\n1,3,0\n"
