"""Columns that describe a row are told from those that identify it, whatever their headers."""

import json
from random import Random

import polars as pl
import pytest

import samewise
from samewise import SamewiseError
from samewise.evaluation.synthetic.people import make_people
from samewise.fields.infer import infer_schema
from samewise.fields.kinds import Kind
from samewise.fields.schema import DESCRIBES_THE_ROW, Overrides

STAFF = [
    f"{given} {family}" for given in ("Amy", "Hugo", "Rosa", "Neil") for family in ("Fox", "Ito", "Reed")
]
FIRMS = [
    f"{word} {trade}"
    for word in ("Alder", "Birch", "Cedar", "Damson")
    for trade in ("Foods", "Tools", "Cafe")
]


def with_orders(frame, seed=0):
    random = Random(seed)

    def column(make):
        return pl.Series([make() for _ in range(frame.height)])

    return frame.with_columns(
        placed=column(lambda: f"2024-{random.randint(1, 12):02}-{random.randint(1, 28):02}"),
        total=column(lambda: f"{random.lognormvariate(4, 1):.2f}"),
        docket=column(lambda: f"PO-{random.randrange(10**6):06}"),
        clerk=column(lambda: random.choice(STAFF)),
    )


def row_level(schema):
    return {
        c for reasons in schema.set_aside.values() for c, why in reasons.items() if why == DESCRIBES_THE_ROW
    }


@pytest.fixture(scope="module")
def people():
    return make_people(600).records


@pytest.fixture
def ledger():
    return with_orders(pl.DataFrame({"payee": FIRMS * 25})).select("payee", date="placed", amount="total")


@pytest.mark.parametrize("named", [True, False])
def test_an_orders_own_columns_are_set_aside_and_no_others(people, named):
    frame = with_orders(people.drop("id"))
    frame.columns = frame.columns if named else [f"F{at}" for at in range(frame.width)]
    assert row_level(infer_schema({"orders": frame})) == set(frame.columns[-4:])


def test_further_columns_do_not_change_the_entities(people):
    plain, orders = (samewise.dedupe(frame, id="id") for frame in (people, with_orders(people)))
    assert orders.entities["_entity"].equals(plain.entities["_entity"])
    assert orders.summary.matching.startswith("Matching people by name, ")
    assert orders.summary.matching.endswith(" placed, total, docket and clerk describe each row.")


def test_a_table_without_duplicates_keeps_its_columns(people):
    distinct = people.drop("id").unique("last_name", maintain_order=True)
    assert not row_level(infer_schema({"people": distinct}))


def test_a_ledger_is_matched_by_its_payments_and_the_summary_names_the_payees(ledger):
    summary = samewise.dedupe(ledger).summary
    assert summary.matching == (
        "Matching payments by payee, date and amount. To group the rows by payee instead, use --on payee."
    )
    assert summary.entities == ledger.height
    assert samewise.dedupe(ledger, on="payee").summary.entities == len(FIRMS)


def test_a_name_in_a_few_rows_does_not_make_a_table_one_of_people():
    sites = pl.DataFrame({"site": [f"{firm} {n}" for firm in FIRMS for n in "ABCDE"]})
    sites = sites.with_columns(head=pl.Series([STAFF[0], STAFF[5], STAFF[9], *[None] * 57]))
    assert infer_schema({"sites": sites}).kinds == {"site": Kind.TITLE}


def test_columns_are_paired_by_how_rows_of_one_name_agree():
    left = with_orders(make_people(300).records.select("first_name", "last_name").unique(maintain_order=True))
    left = left.select("first_name", "last_name", F1="placed", F2=with_orders(left, 1)["placed"])
    right = left.select("first_name", "last_name", G1="F2", G2="F1")
    fields = infer_schema({"left": left, "right": right}, link=True).fields
    assert [each.columns["right"] for each in fields if each.kind is Kind.DATE] == [("G2",), ("G1",)]


def test_a_pairing_with_nothing_undoes_one():
    frames = {
        side: pl.DataFrame({"name": FIRMS, "town": ["Leeds", "York"] * 6}) for side in ("left", "right")
    }
    fields = infer_schema(frames, Overrides(pairings=({"left": ("town",)},)), link=True).fields
    assert sorted(len(each.columns) for each in fields) == [1, 1, 2]


def test_filling_empty_cells_with_a_placeholder_changes_nothing(people):
    frame = with_orders(people.drop("id"))
    assert infer_schema({"people": frame.fill_null("N/A")}) == infer_schema({"people": frame})


def test_the_users_aliases_and_placeholders_are_read():
    names = ["Big Blue", "IBM", "Counter Sale", "Counter Sale", *FIRMS]
    project = samewise.dedupe(
        pl.DataFrame({"company": names}), aliases={"Big Blue": "IBM"}, placeholders=["counter sale"]
    )
    entity = project.entities["_entity"]
    assert entity[0] == entity[1]
    assert entity[2] != entity[3]


def test_the_command_takes_on_and_kind_and_says_first_what_it_matches(command, people, tmp_path):
    people.write_csv(tmp_path / "people.csv")
    said = command("dedupe people.csv -o out --id id --on address,phone --kind phone=code")
    assert said.startswith("Matching addresses by address and phone.\n")
    assert json.loads(command("run out --json"))["kinds"] == {
        "people": {"address": "address", "phone": "code"}
    }
    assert "Unknown column 'adress'" in command("run out --on adress", status=1)


def test_columns_to_match_on_must_reach_every_source():
    with pytest.raises(SamewiseError, match="right has none of the columns to match on"):
        samewise.link(pl.DataFrame({"name": FIRMS}), pl.DataFrame({"firm": FIRMS}), on="name")


def test_the_reading_of_a_name_does_not_count_the_name_twice():
    names = {
        "佐藤 浩": "サトウ ヒロシ",
        "鈴木 恵子": "スズキ ケイコ",
        "井上 太郎": "イノウエ タロウ",
        "清水 彩": "シミズ アヤ",
    }
    table = pl.DataFrame({"氏名": list(names), "フリガナ": list(names.values()), "性別": list("男女男女")})
    assert infer_schema({"members": table}).set_aside["members"] == {"フリガナ": "repeats 氏名"}


@pytest.fixture
def catalogue():
    """Parts under unknown headers. A fifth were entered again, on another day and under another number."""
    random = Random(0)
    names = [f"{firm} {size}mm" for firm in FIRMS for size in range(10, 35)]
    parts = pl.DataFrame({"TXT": names, "MPN": [f"KV{random.randrange(10**6):06}" for _ in names]})
    parts = with_orders(pl.concat((parts, parts.gather_every(5))))
    keys = pl.Series(random.sample(range(10**6, 10**7), parts.height)).cast(pl.String).str.zfill(18)
    return parts.select(NR=keys, TXT="TXT", MPN="MPN", ERSDA="placed")


def test_a_catalogue_with_a_date_of_entry_is_no_ledger_and_its_row_numbers_are_no_evidence(catalogue):
    schema = infer_schema({"parts": catalogue})
    assert schema.matching() == "Matching things by TXT and MPN. NR and ERSDA describe each row."


def test_serial_numbers_that_all_differ_still_count_if_nothing_shows_duplicates(catalogue):
    assert "NR" in infer_schema({"machines": catalogue.select("NR", "TXT")}).kinds
