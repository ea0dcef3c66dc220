from io import BytesIO

import pytest

import samewise
from samewise.project.drafting import Draft

TABLE = b"ref,name,town\n1,Ann Lee,Hull\n2,Bo Chen,Hull\n"


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["../../up.csv"], ["up"]),
        (["C:\\data\\list.csv"], ["list"]),
        ([".."], ["table"]),
        (["same.csv", "same.csv"], ["first/same", "second/same"]),
    ],
)
def test_an_uploads_name_is_only_a_name(given, names):
    assert [each.name for each in Draft([(name, BytesIO(TABLE)) for name in given], {}).outline] == names


def test_a_bad_upload_is_blamed_by_the_users_name_for_it():
    with pytest.raises(samewise.SamewiseError, match=r"^list\.xlsx: it is not a workbook"):
        Draft([("list.xlsx", BytesIO(TABLE))], {})


def test_a_run_keeps_no_copy_of_the_upload_and_can_be_repeated(tmp_path):
    draft = Draft([("list.csv", BytesIO(TABLE))], {})
    assert [column.is_key for column in draft.outline[0].columns] == [True, True, False]
    draft.run(tmp_path, False, ["name"], {"use": ["town"]}, print)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.read_bytes() == TABLE]
    assert samewise.open(tmp_path).run().entities["_id"].to_list() == ["Ann Lee", "Bo Chen"]
