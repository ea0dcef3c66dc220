"""Looking up, adding and removing one row, by the forms and from the API's page, in a real browser."""

import pytest
from playwright.sync_api import expect

import samewise
from tests.web.browsing import press, refusal

pytestmark = pytest.mark.slow


def fill(page, values):
    for name, value in values.items():
        page.get_by_label(name, exact=True).fill(value)


def phone_of(folder, id):
    entities = samewise.open(folder).entities
    return entities.filter(entities["_id"] == id)["phone"].to_list()


def test_a_row_is_looked_up_added_and_replaced_only_when_asked(visit, folder, known):
    entity, record = known
    page = visit(folder, "records")
    outcome = page.locator("#outcome")
    fill(page, record)
    press(page, "Look it up")
    expect(outcome.locator(".match").first).to_contain_text(f"#{entity} ")
    press(page, "Add it as a new row")
    expect(refusal(page)).to_contain_text("'id' is missing")
    expect(outcome).to_be_empty()

    fill(page, {"id": "new"})
    press(page, "Add it as a new row")
    expect(outcome).to_contain_text("The row is saved, in an entity of")
    fill(page, {"phone": "555 0100"})
    press(page, "Add it as a new row")
    expect(outcome).to_contain_text("The id new is taken")
    assert phone_of(folder, "new") == [record["phone"]]
    press(page, "Replace that row")
    expect(outcome).to_contain_text("The row is saved")
    assert phone_of(folder, "new") == ["555 0100"]
