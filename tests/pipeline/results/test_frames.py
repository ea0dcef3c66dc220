from samewise.pipeline.results import frames
from tests.runs import make_run, numbered


def test_entities_hold_our_columns_and_then_every_column_of_the_user():
    run = make_run(
        {"a": {"id": ["x"], "_entity": ["007"], "^.*$": [" Ann "]}, "b": {"id": ["y"], "tel": ["1"]}}, [0, 0]
    )
    entities = frames.entities(run)
    assert entities.columns == ["_entity", "_confidence", "_source", "_id", "id", "_entity_2", "^.*$", "tel"]
    assert entities.rows() == [
        (0, 0.9, "a", "x", "x", "007", " Ann ", None),
        (0, 0.9, "b", "y", "y", None, None, "1"),
    ]


def test_a_pair_names_its_records_with_the_earlier_source_on_the_left():
    run = make_run({"a": numbered(2), "b": numbered(1)}, [0, 1, 1], link=True, candidates=[(2, 1)])
    assert frames.pairs(run).rows() == [("a", "1", "b", "0", 0.9, "match")]
