"""Truths, labels and lists of ids, as they come back from other programs."""

from dataclasses import replace

import polars as pl
import pytest

from samewise import SamewiseError
from samewise.evaluation.scores import read_truth
from samewise.pipeline.results.references import by_plain_name, by_record, read_pairs, read_table, rows_of
from samewise.tables.inputs import read_inputs
from tests.runs import make_run, numbered

ROWS = pl.DataFrame({"no": ["007", "12", "5", "05"], "id": ["12", "5", "05", "007"], "source": ["web"] * 4})
RUN = make_run({"a": numbered(4)}, [0, 0, 1, 2])
RUN = replace(RUN, sources=tuple(read_inputs([ROWS], ["a"], {"id": "no"})))


@pytest.mark.parametrize("sources", [None, pl.Series(["a"] * 4)])
def test_an_id_that_was_read_as_a_number_still_names_its_record(sources):
    assert rows_of(pl.Series(["7", "12.0", "5", "05"]), sources, RUN).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("id", "cause"), [("5.0", "'5.0' is not in"), ("1.2E+15", "has rounded it")])
def test_an_id_that_may_be_several_is_refused(id, cause):
    with pytest.raises(SamewiseError, match=cause):
        rows_of(pl.Series([id]), None, RUN)


def test_headers_may_be_spelled_in_any_way_but_not_in_two():
    assert read_pairs(pl.DataFrame({"LeftID": [7], "right-id": [12.0]}), RUN, "")[1].tolist() == [[0, 1]]
    with pytest.raises(SamewiseError, match="both 'ID' and 'Id'"):
        by_plain_name(pl.DataFrame({"ID": ["1"], "Id": ["2"]}))


def test_rows_cut_from_the_input_or_the_entities_are_known_by_the_projects_id():
    columns = by_record(ROWS, RUN)
    assert (columns["id"].to_list(), "source" in columns) == (ROWS["no"].to_list(), False)
    columns = by_record(ROWS.with_columns(_source=pl.lit("a"), _id="no"), RUN)
    assert (columns["id"].to_list(), columns["source"][0]) == (ROWS["no"].to_list(), "a")


def test_a_truth_does_not_join_rows_by_an_entity_that_is_none():
    truth = read_truth(pl.DataFrame({"id": ROWS["no"], "entity": ["NA", "NA", "1", "1"]}), RUN)
    assert (truth.says(0, 1), truth.says(2, 3)) == (False, True)
    with pytest.raises(SamewiseError, match=r"the entity '1.2E\+15'"):
        read_truth(pl.DataFrame({"id": ["7", "12"], "entity": ["1.2E+15"] * 2}), RUN)


def test_what_is_skipped_in_a_table_that_no_project_keeps_is_logged(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("To check\n\nleft_id,right_id\n7,12\n")
    assert read_table(tmp_path / "a.csv").height == 1
    assert caplog.messages[0].endswith("a.csv: took row 3 as the header and skipped what is above it")
