"""What each merged row holds. The entities are chosen here, and the columns are inferred as in a real run."""

import random
from dataclasses import replace

import numpy as np
import pytest

from samewise import SamewiseError
from samewise.fields.infer import infer_schema
from samewise.fields.schema import Overrides
from samewise.project.merging.table import merge, survivors
from tests.runs import make_run

KINDS = {
    **dict.fromkeys(("first", "forename"), "given name"),
    **dict.fromkeys(("last", "surname"), "family name"),
    **dict.fromkeys(("street", "bill_street", "ship_street"), "address"),
    **dict.fromkeys(("city", "birthplace", "bill_city", "ship_city"), "place"),
    **dict.fromkeys(("phone", "tel"), "phone"),
    "middle": "middle name",
    "name": "full name",
    "zip": "postcode",
    **dict.fromkeys(("born", "created", "dob"), "date"),
}


def table(text):
    header, *rows = ([cell.strip() or None for cell in line.split("|")] for line in text.strip().splitlines())
    return {"id": [str(n) for n in range(1, len(rows) + 1)]} | dict(
        zip(header, zip(*rows, strict=True), strict=True)
    )


def run_of(entity=None, pairings=(), **texts):
    tables = {name: table(text) for name, text in texts.items()}
    run = make_run(tables, entity or [0] * sum(len(each["id"]) for each in tables.values()))
    frames = {source.name: source.evidence for source in run.sources}
    headers = {name for frame in frames.values() for name in frame.columns}
    said = Overrides(
        {name: KINDS[name] for name in headers & KINDS.keys()}, ignore=tuple(headers - KINDS.keys())
    )
    return replace(run, schema=infer_schema(frames, replace(said, pairings=pairings)))


def table_of(run, rules=None, default="common"):
    return merge(run, run.entity_ids, rules or {}, default, origins=True).table


def fused(text=None, rules=None, default="common", **texts):
    run = run_of(**(texts or {"a": text}))
    return table_of(run, rules, default).row(0, named=True)


def values(row, names):
    return [row[name] for name in names.split()]


def test_spellings_of_one_value_vote_together_and_the_neatest_is_written():
    row = fused("""
        first | phone          | born
        Joe   | 212 832 4711   | 1984-03-16
        Joe   | 212 832 4711   | 1984-03-16
        JOSE  | 2128324712     | 15 March 1984
        José  | (212) 832-4712 | 1984-03-15
        jose  | 212.832.4712   | 19840315""")
    assert row["first"] == "José"
    assert row["_from_first"] == "4"
    assert {row["_from_phone"], row["_from_born"]} <= {"3", "4", "5"}


@pytest.mark.parametrize("rule", ["common", "longest", "newest:seen", "oldest:seen", "complete", "all"])
def test_no_rule_prefers_a_placeholder_or_a_gap_to_a_value(rule):
    text = """
        first   | phone          | born       | note          | seen
        Al      | 2128324712     | 1984-03-15 | ok            | 2020-01-01
        Unknown | 999-999-9999   | 1900-01-01 | not available | 2021-01-01
        Unknown | 999-999-9999   | 1900-01-01 | not available | 2022-01-01
                |                |            |               | 2023-01-01"""
    assert values(fused(text, default=rule), "first phone born note") == [
        "Al",
        "2128324712",
        "1984-03-15",
        "ok",
    ]


def test_an_initial_loses_to_a_name_and_what_is_all_there_is_stays():
    row = fused("first|born|country|note\nJ|spring|NA|\nJ||NA|\nJohn|||")
    assert values(row, "first born country note _from_note") == ["John", "spring", "NA", None, None]


def test_in_a_tie_the_word_that_others_use_too_beats_the_typo():
    for rows in ("Smiht\nSmith", "Smith\nSmiht"):
        run = run_of([0, 0, 1], a=f"last\n{rows}\nSmith")
        assert table_of(run)["last"].to_list() == ["Smith", "Smith"]


def test_an_address_or_a_name_is_one_that_somebody_wrote():
    text = """
        first | last  | street     | city  | zip
        Jon   | Brown | 12 High St | Leeds | LS1 4AB
        Jon   | Jones | 12 High St | Hull  | HU1 2CD
        Jack  | Smith | 5 Low Rd   | York  | YO1 7EF
        James | Smith | 9 Mill Ln  | York  | YO2 3GH"""
    row, written = fused(text), table(text)
    for names in ("first last", "street city zip"):
        assert tuple(values(row, names)) in zip(*values(written, names), strict=True)


def test_a_gap_in_an_address_is_filled_only_from_the_same_address():
    row = fused("""
        street         | city  | zip     | birthplace
        12 High Street | Leeds |         |
        12 High St     | Leeds |         |
        12 High St     |       | LS1 4AB |
                       | Leeds | LS9 9ZZ |
        5 Low Rd       | Leeds | LS9 9ZZ | Cork""")
    assert values(row, "street city zip birthplace") == ["12 High St", "Leeds", "LS1 4AB", "Cork"]


def test_a_rule_for_a_street_brings_its_own_town_along_and_leaves_the_other_address():
    text = """
        bill_street | ship_street | bill_city | ship_city | seen
        1 Old Rd    | 7 Quay St   | Leeds     | Hull      | 13/01/2020
        1 Old Rd    | 7 Quay St   | Leeds     | Hull      | 02/12/2020 9:30 am
        2 New Rd    | 8 Dock St   | York      | Goole     | 02/12/2020 1:05 pm
        3 Odd Rd    | 9 Pier St   | Bath      | Deal      | 12/02/2020"""
    row = fused(text, {"bill_street": "newest:seen"})
    assert values(row, "bill_street bill_city ship_street ship_city") == [
        "2 New Rd",
        "York",
        "7 Quay St",
        "Hull",
    ]


def test_an_address_that_was_not_matched_on_still_comes_from_one_row():
    run = run_of(
        a="first|street|city|zip|seen\nAl|1 Old Road|Leeds|LS1 4AB|2020-01-01\nAl|2 New Road|York||2021-01-01"
    )
    frames = {"a": run.sources[0].evidence}
    run = replace(
        run, schema=infer_schema(frames, Overrides(use=("first",), ignore=("street", "city", "zip", "seen")))
    )
    assert table_of(run, {"street": "newest:seen"})["street", "city", "zip"].row(0) == (
        "2 New Road",
        "York",
        None,
    )


def test_a_date_that_most_rows_share_still_dates_them():
    days = [f"2021-{1 + n % 12:02}-{1 + n % 28:02}" for n in range(80)]
    run = run_of(
        a="\n".join(["note|seen", *(f"later|{day}" for day in days), *["imported|2019-05-05"] * 200])
    )
    assert table_of(run, {"note": "oldest:seen"})["note"].item() == "imported"


def test_longest_and_all_values():
    text = "phone|note\n2128324712|a\n(212) 832-4713|a\n212-832-4713|a longer one\n212-832-4713|"
    row = fused(text, {"phone": "all", "note": "longest"})
    assert values(row, "phone _from_phone note") == ["212-832-4713 | 2128324712", "3 | 1", "a longer one"]


def test_paired_columns_become_one_and_a_source_can_be_preferred():
    sources = {
        "crm": "first|last|phone\nAnn|Lee|2128324712\nAnn|Lee|2128324712",
        "shop": "surname|forename|tel|points\nLeigh|Anne||7",
    }
    row = fused(**sources, rules={"surname": "source:shop", "tel": "source:shop,crm"})
    assert [name for name in row if name[0] != "_"] == ["id", "first", "last", "phone", "points"]
    assert values(row, "first last phone _from_last") == ["Anne", "Leigh", "2128324712", "shop:1"]
    assert row["_ids"] == "crm:1 | crm:2 | shop:1"


def test_a_name_that_one_source_keeps_whole_is_filled_from_the_parts_of_the_other():
    run = run_of([0, 1, 0, 2], a="first|last\nAnn|Lee\nBo|Ng", b="name\nAnn Lee\nCy Young")
    merged = table_of(run).select("first", "last", "name")
    assert merged.rows() == [("Ann", "Lee", "Ann Lee"), ("Bo", "Ng", "Bo Ng"), (None, None, "Cy Young")]


def test_the_parts_of_an_entity_are_numbered_from_the_largest_and_counted():
    run = run_of([0, 0, 0, 1], a="first\nAnnie\nAnn\nAnn\nBo")
    merged = merge(run, np.array([0, 1, 1, 3]), {}, "common", origins=False)
    assert merged.table[:, :4].rows() == [(0, 1, 2, "2 | 3"), (0, 2, 1, "1"), (1, 1, 1, "4")]
    assert (merged.rows_held_apart, merged.entities_in_parts) == (1, 1)


def test_columns_may_have_any_name_and_rows_need_not_repeat():
    run = run_of([0, 1], a="first|_entity|^.*$|_from_first|*\nAl|1|2|3|4\nBo|5|6|7|8")
    merged = table_of(run, {"^.*$": "all", "*": "longest"})
    assert merged.columns[4:10] == ["id", "first", "_entity_2", "^.*$", "_from_first", "*"]
    assert merged.row(1)[4:] == ("2", "Bo", "5", "6", "7", "8", *"222222")


@pytest.mark.parametrize("default", ["common", "longest", "source:a"])
def test_every_value_is_what_its_record_holds(default):
    rng, cells = random.Random(0), ["", "", "n/a", "Ann", "ANN", "A", "Lee", "12 High St", "1984-03-15"]
    names = ["first", "middle", "last", "street", "city", "born", "note"]
    text = "\n".join(map("|".join, [names, *(rng.choices(cells, k=len(names)) for _ in range(300))]))
    run = run_of([rng.randrange(100) for _ in range(300)], a=text)
    written, merged = table(text), table_of(run, default=default)
    assert merged["_rows"].sum() == 300
    for row in merged.iter_rows(named=True):
        for name in filter(row.get, names):
            assert row[f"_from_{name}"] in row["_ids"].split(" | ")
            assert row[name] == written[name][int(row[f"_from_{name}"]) - 1]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"frist": "all"}, "did you mean 'first'"),
        ({"first": "eldest"}, "no rule 'eldest'"),
        ({"first": "all:seen"}, "no rule 'all:seen'"),
        ({"first": "min"}, "holds no numbers or dates"),
        ({"first": "sum"}, "'Ann', in the column 'first' of a, is no number"),
        ({"first": "newest"}, "newest:COLUMN"),
        ({"first": "source:b"}, "no source 'b'"),
        ({"first": "newest:first"}, "holds no dates"),
        ({"first": "newest:seen"}, "'01/02/2024' may have the day or the month first"),
    ],
)
def test_a_mistaken_rule_is_named(rules, cause):
    with pytest.raises(SamewiseError, match=cause):
        fused("first|seen\nAnn|01/02/2024\nAnne|02/01/2024", rules)


def test_oldest_min_and_max_compare_dates_and_numbers_and_skip_gaps():
    text = """
        note | seen        | score
        a    |             | N/A
        b    | 15 Mar 2021 | 9
        c    | 2020-12-01  | 10.0
        d    | 1900-01-01  | 0"""
    assert values(fused(text, {"note": "oldest:seen", "seen": "min", "score": "min"}), "note seen score") == [
        "c",
        "2020-12-01",
        "0",
    ]
    row = fused(text, {"seen": "max", "score": "max"})
    assert values(row, "seen score _from_score") == ["15 Mar 2021", "10.0", "3"]


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (["0.1", "0.2", "n/a"], "0.3"),
        (["$1,200.50", "($200.25)", "5-"], "995.25"),
        (["1.200,50 €", "2,5", "1 000"], "2203.00"),
        (["0,500", "0,250"], "0.750"),
        (["9007199254740993", "1", "1"], "9007199254740995"),
        (["-", "unknown"], None),
    ],
)
def test_a_sum_is_exact_however_its_numbers_are_written(cells, total):
    text = "\n".join(["first|paid", *(f"Ann|{cell}" for cell in cells)])
    assert fused(text, {"paid": "sum"})["paid"] == total


def test_sums_are_written_alike_and_name_their_terms():
    merged = table_of(run_of([0, 1, 0, 0], a="first|paid\nA|$1\nB|$1,000\nA|\nA|$1"), {"paid": "sum"})
    assert merged["paid", "_from_paid"].rows() == [("2", "1 | 4"), ("1000", "2")]


@pytest.mark.parametrize(("cells", "cause"), [("$1\nA|€2", "mixes"), ("1.5\nA|2,5", "is no number like")])
def test_numbers_that_cannot_be_added_are_refused(cells, cause):
    with pytest.raises(SamewiseError, match=cause):
        fused(f"first|paid\nA|{cells}", {"paid": "sum"})


@pytest.mark.parametrize("entity", [[0, 1, 0, 2], [0, 1, 2, 3]], ids=["matched", "unmatched"])
def test_a_paired_column_is_kept_unless_it_is_seen_to_agree_with_its_partner(entity):
    run = run_of(
        entity,
        ({"a": ("created",), "b": ("born",)},),
        a="first|created\nAnn|2024-03-01\nBo|2022-06-30",
        b="first|born\nAnn|1976-04-14\nCy|1983-02-18",
    )
    merged = merge(run, run.entity_ids, {}, "common", origins=False)
    assert merged.table["created"].drop_nulls().to_list() == ["2024-03-01", "2022-06-30"]
    assert merged.table["born"].drop_nulls().to_list() == ["1976-04-14", "1983-02-18"]
    assert "created of a and born of b stay separate" in merged.notes[0]


def test_paired_dates_that_agree_become_one_and_those_that_do_not_still_date_the_rows():
    pairing = ({"a": ("dob",), "b": ("born",)},)
    same = run_of(None, pairing, a="first|dob\nAnn|1976-04-14", b="first|born\nAnne|14 April 1976")
    assert "born" not in table_of(same).columns
    other = run_of(None, pairing, a="first|dob\nAnn|1976-04-14", b="first|born\nAnne|2001-01-05")
    assert table_of(other, {"first": "newest:dob"})["first"].item() == "Anne"


@pytest.mark.parametrize(
    ("rules", "survivor"),
    [
        ([], ("b", "1")),
        ("oldest:seen", ("a", "2")),
        (["newest:seen"], ("a", "1")),
        (["newest:seen,changed"], ("b", "1")),
        (["source:a", "complete"], ("a", "3")),
        (["source:a", "oldest:seen"], ("a", "2")),
    ],
)
def test_the_survivor_is_chosen_by_each_rule_in_turn(rules, survivor):
    run = run_of(
        [0, 0, 0, 1, 0],
        a="first|last|phone|seen\nAnn|N/A||2021-05-05\nAnn|||2020-02-02\nAnn|Lee|2128324712|\nBo|||",
        b="first|last|phone|changed\nAnn|Lee|2128324712|2022-02-02",
    )
    chosen = survivors(run, run.entity_ids, rules)[:, 2:].rows()
    assert chosen == [survivor, survivor, survivor, ("a", "4"), survivor]


def test_under_one_rule_the_fused_row_has_the_id_of_the_survivor_even_in_a_tie():
    run = run_of([0] * 12, a="first|last|seen" + "\nAnn||2020-01-01" * 8 + "\nAnne|Lee|2020-01-01" * 4)
    assert set(survivors(run, run.entity_ids, "oldest:seen")["_survivor_id"]) == {"9"}
    assert table_of(run, {"id": "oldest:seen"})["id"].item() == "9"


def test_of_identical_rows_the_lowest_id_survives_and_a_rule_for_values_is_refused():
    run = run_of([0] + [1] * 11, a="first" + "\nAnn" * 12)
    assert survivors(run, run.entity_ids, [])["_survivor_id"].to_list() == ["1"] + ["2"] * 11
    with pytest.raises(SamewiseError, match="no rule 'sum'; choose from newest:COLUMN"):
        survivors(run, run.entity_ids, ["sum"])
