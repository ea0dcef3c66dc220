"""A table in which events were entered twice is matched by its events, and any other by whom it names."""

from datetime import date, timedelta
from random import Random

import polars as pl
import pytest

import samewise
from samewise.evaluation.synthetic.people import make_people
from samewise.fields.infer import infer_schema
from samewise.fields.kinds import Kind
from samewise.fields.schema import Overrides
from samewise.pipeline import memory

HOLDERS, TWICE = 150, 40
PERILS = ("fire", "theft", "storm", "water", "glass", "frost")


def holders(count=HOLDERS):
    people = make_people(2 * count).records.select("first_name", "last_name").drop_nulls()
    names = people.select(pl.concat_str(pl.all(), separator=" ").str.to_titlecase()).to_series()
    return [
        {"name": name, "address": f"{at + 1} Mill Road", "email": f"h{at * 7919}@example.org"}
        for at, name in enumerate(names.unique(maintain_order=True).head(count))
    ]


def claims(people, each=4):
    random = Random(1)
    return [
        holder
        | {
            "loss_date": str(date(2021, 1, 2) + timedelta(day)),
            "peril": random.choice(PERILS),
            "amount": f"{random.uniform(50, 9000):.2f}",
        }
        for holder in people
        for day in random.sample(range(900), each)
    ]


def entered_again(rows):
    return [row | {"name": row["name"].upper(), "email": None} for row in rows]


def subject(rows):
    return infer_schema({"t": pl.DataFrame(rows)}).subject


@pytest.fixture(scope="module")
def once():
    return claims(holders())


@pytest.fixture(scope="module")
def table(once):
    return pl.DataFrame(once + entered_again(once[::10][:TWICE]))


@pytest.mark.parametrize("named", [True, False])
def test_only_the_claims_that_were_entered_twice_are_joined(once, table, named):
    frame = table if named else table.rename({header: f"F{at}" for at, header in enumerate(table.columns)})
    entity = samewise.dedupe(frame).entities["_entity"]
    assert entity.head(len(once)).n_unique() == len(once)
    assert entity.tail(TWICE).to_list() == entity.gather_every(10).head(TWICE).to_list()


def test_the_summary_says_how_to_group_the_holders_instead(table):
    matching = samewise.dedupe(table).summary.matching
    assert matching.startswith("Matching events by name, loss_date, peril and amount.")
    assert matching.endswith("To group the rows by name instead, use --on name,address,email.")
    by_holder = samewise.dedupe(table, on=["name", "address", "email"]).entities
    assert by_holder.group_by("address").agg(pl.col("_entity").n_unique())["_entity"].max() == 1


def test_claims_in_two_files_are_read_as_one_table(once):
    frames = {"old": pl.DataFrame(once), "new": pl.DataFrame(entered_again(once[::10]) + once[:1])}
    assert infer_schema(frames).kinds["loss_date"] is Kind.EVENT_DATE


def test_a_file_with_other_headers_keeps_its_columns(table):
    other = pl.DataFrame(holders()).rename({"address": "street", "email": "mail"})
    assert not infer_schema({"claims": table, "holders": other}).set_aside["holders"]


def test_a_large_table_of_two_names_lists_no_reentered_events():
    rows = pl.DataFrame(claims(holders(2))).sample(200_000, with_replacement=True, seed=1)
    assert Kind.EVENT_DATE not in infer_schema({"t": rows}).kinds.values()


def test_the_claims_of_a_large_table_are_found_in_its_sample():
    rows = claims(holders(2000), each=20)
    assert subject(rows + entered_again(rows[::20])) == "events"


def test_holders_are_matched_if_no_claim_was_entered_twice(once):
    assert subject(once) == "people"


def test_rows_that_were_imported_twice_do_not_make_a_table_of_events(once):
    rows = [row | {"batch": "1"} for row in once] + [row | {"batch": "2"} for row in once[::10]]
    assert subject(rows) == "people"


def test_the_lines_of_one_day_do_not_make_a_table_of_events(once):
    lines = [row | {"amount": f"{at + 3.5:.2f}"} for at, row in enumerate(entered_again(once[::10]))]
    assert subject(once + lines) == "people"


def test_namesakes_who_joined_on_other_days_are_people(once):
    namesakes = [row | {"address": f"{at + 1} Oak Lane"} for at, row in enumerate(once)]
    assert subject(namesakes + entered_again(namesakes[::10])) == "people"


def test_the_user_can_say_whether_a_date_is_an_events(once, table):
    project = samewise.dedupe(pl.DataFrame(once), kinds={"loss_date": "event date"})
    assert project.summary.entities == len(once)
    assert infer_schema({"t": table}, Overrides(kinds={"loss_date": "date"})).kinds["loss_date"] is Kind.DATE


def test_an_answer_joins_events_of_different_dates(table, tmp_path):
    project = samewise.dedupe(table.with_row_index("id"), id="id", folder=tmp_path / "claims")
    project.join("0", "1")
    assert samewise.open(tmp_path / "claims").entities["_entity"].head(2).n_unique() == 1


@pytest.mark.slow
def test_a_spilled_run_gives_the_same_events(table, monkeypatch):
    in_memory = samewise.dedupe(table)
    monkeypatch.setattr(memory, "WHOLE", memory.Need(2 * memory.GB, 0, 0))
    spilled = samewise.dedupe(table, memory_limit=1.5)
    assert spilled.entities["_entity"].equals(in_memory.entities["_entity"])
