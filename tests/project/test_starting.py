from io import BytesIO

import pytest

import samewise
from samewise.project.starting import Corrections, Draft, read_uploads

TABLE = b"ref,name,town\n1,Ann Lee,Hull\n2,Bo Chen,Hull\n"
SPLIT = b"first name,last name,phone\nAnn,Lee,020 7946 0001\nJohn,Smith,020 7946 0002\n"
WHOLE = b"name,phone,notes\nAnn Lee,020 7946 0001,called\nJohn Smith,020 7946 0002,wrote\n"


def draft_of(*contents, names="ab"):
    return Draft(
        read_uploads([(name, BytesIO(each)) for name, each in zip(names, contents, strict=False)], {})
    )


def unchanged(draft):
    sources = draft.outline
    kinds = {(at, each.name): each.kind or "" for at, source in enumerate(sources) for each in source.columns}
    pairs = {(each.name, partner) for each in sources[0].columns for partner in each.partners}
    return Corrections(sources, [source.id for source in sources], kinds, pairs)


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
    assert [each.name for each in draft_of(TABLE, TABLE, names=given).outline] == names


def test_a_bad_upload_is_blamed_by_the_users_name_for_it():
    with pytest.raises(samewise.SamewiseError, match=r"^list\.xlsx: it is not a workbook"):
        draft_of(TABLE, names=["list.xlsx"])


def test_the_first_sound_column_that_is_named_like_an_id_is_offered():
    draft = draft_of(b"name,Customer No,ID\nAnn Lee,7,1\nBo Chen,8,\n")
    assert draft.outline[0].id == "Customer No"
    assert draft.id_problems[0] == ["ID cannot be the id: the id 'ID' is missing in record 2"]


def test_columns_that_are_left_as_they_were_make_no_settings():
    assert not any(unchanged(draft_of(SPLIT, WHOLE)).choices().values())


def test_only_the_pairs_that_changed_become_pairings():
    corrections = unchanged(draft_of(SPLIT, WHOLE))
    corrections.pairs -= {("phone", "phone"), ("first name", "name"), ("last name", "name")}
    corrections.pairs |= {("first name", "notes"), ("last name", "notes")}
    corrections.kinds[1, "name"] = ""
    assert corrections.choices()["ignore"] == ["name"]
    assert corrections.choices()["pairings"] == [
        {"a": ["first name", "last name"], "b": ["notes"]},
        {"a": ["phone"], "b": []},
        {"a": [], "b": ["phone"]},
    ]


@pytest.mark.slow
def test_a_run_keeps_no_copy_of_the_upload_and_can_be_repeated(tmp_path):
    draft = draft_of(TABLE)
    draft.run(tmp_path, draft.with_ids(["name"]), False, {"use": ["town"]}, print)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.read_bytes() == TABLE]
    assert samewise.open(tmp_path).run().entities["_id"].to_list() == ["Ann Lee", "Bo Chen"]
