from dataclasses import replace

import polars as pl

from samewise.pipeline.results import frames as linked
from samewise.pipeline.results.summary import notes, summarise
from tests.runs import make_run, numbered


def test_every_row_is_either_joined_or_unmatched():
    run = make_run({"a": numbered(4), "b": numbered(2) | {"tel": ["1", "2"]}}, [0, 0, 1, 1, 2, 0], link=True)
    joined = linked.joined(run)
    assert joined.columns[4:] == ["_decision", "id_left", "name_left", "id_right", "name_right", "tel"]
    assert joined.select("_left_id", "_right_id", "tel").rows() == [("0", "1", "2"), ("1", "1", "2")]
    assert linked.unmatched(run, 0)["_id"].to_list() == ["2", "3"]
    assert linked.unmatched(run, 1)["_id"].to_list() == ["0"]


def test_a_row_is_a_match_only_if_no_pair_under_review_is_needed_to_join_it():
    tables = {"a": numbered(4), "b": numbered(2)}
    run = make_run(tables, [0, 0, 1, 2, 0, 1], link=True, candidates=[(0, 4), (1, 4), (2, 5)])
    pairs = run.resolution.pairs.with_columns(decision=pl.Series(["match", "review", "review"]))
    run = replace(run, resolution=replace(run.resolution, pairs=pairs))
    assert linked.joined(run)["_left_id", "_decision"].rows() == [
        ("0", "match"),
        ("1", "review"),
        ("2", "review"),
    ]
    summary = summarise(run)
    assert (summary.matched_rows, summary.rows_to_review) == ({"a": 1, "b": 1}, {"a": 2, "b": 1})
    assert next(summary.sentences()) == "a: 1 of 4 rows matched, and 2 more for review."


def test_a_huge_entity_is_not_multiplied_out_and_loses_no_row():
    run = make_run({"a": numbered(1000), "b": numbered(1000)}, [0] * 2000, link=True)
    joined = linked.joined(run)
    assert (joined.height, joined["_left_id"].n_unique(), joined["_right_id"].n_unique()) == (
        1999,
        1000,
        1000,
    )
    assert "joined only to the first row" in notes(run)[0]
