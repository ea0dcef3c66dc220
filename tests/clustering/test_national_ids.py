import polars as pl
import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people

CROWD = make_people(600, seed=2).records
ANN = {
    "first_name": "Annika",
    "last_name": "Quarrington",
    "date_of_birth": "1971-03-09",
    "address": "18 Thistledown Lane",
    "phone": "415-283-9147",
}


def dedupe(*ids, **settings):
    rows = pl.DataFrame([ANN | {"id": "abc"[at], "ssn": ssn} for at, ssn in enumerate(ids)])
    return samewise.dedupe(pl.concat([CROWD, rows], how="diagonal"), id="id", **settings)


def decisions(project):
    pairs = project.pairs.filter(pl.col("left_id").is_in(["a", "b", "c"]))
    return {
        "".join(sorted(a + b)): said for a, b, said in pairs["left_id", "right_id", "decision"].iter_rows()
    }


@pytest.mark.parametrize(
    ("other", "decision"), [("274-51-8063", "review"), ("538-92-1407", "match"), ("999-99-9999", "match")]
)
def test_only_a_valid_and_clearly_different_id_holds_a_pair_for_review(other, decision):
    assert decisions(dedupe("538-92-1470", other)) == {"ab": decision}


def test_a_row_with_no_id_is_no_bridge_and_is_sure_of_neither_side():
    project = dedupe("538-92-1470", None, "274-51-8063", match_from=0.5)
    assert decisions(project) == {"ab": "review", "ac": "review", "bc": "review"}
    assert project.entities["_entity"].tail(3).n_unique() == 3
    assert "different national ids" in project.conflicts["rule"]


def test_an_answer_or_a_rule_joins_different_ids():
    ids = ("538-92-1470", "274-51-8063")
    assert decisions(dedupe(*ids, always_merge="phone")) == {"ab": "match"}
    project = dedupe(*ids)
    project.import_labels(pl.DataFrame({"left_id": ["a"], "right_id": ["b"], "label": [1]}))
    assert decisions(project) == {"ab": "match"}
