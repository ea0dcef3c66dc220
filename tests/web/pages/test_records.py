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


def test_a_row_is_shown_before_it_is_removed_and_stays_if_it_has_changed_since(visit, folder, people):
    id = people.records["id"][0]
    page = visit(folder, "records")

    def find():
        page.get_by_label("The row to remove").fill(id)
        press(page, "Find the row")
        expect(page.locator("#removing")).to_contain_text(id)

    find()
    samewise.open(folder).add({"id": id, "phone": "555 0100"})
    press(page, "Remove this row")
    expect(page.locator("#failed")).to_contain_text("This row has changed")
    page.get_by_role("link", name="Go back and correct it").click()
    find()
    press(page, "Remove this row")
    expect(page.locator("#latest")).to_contain_text("1 row removed")
    assert phone_of(folder, id) == []


def test_the_api_pages_examples_work_and_a_refusal_replaces_a_success(visit, folder):
    page = visit(folder, "docs")
    for box in page.locator("[data-try]").all():
        press(box, "Send")
        expect(box.locator("pre")).to_contain_text("200 OK")
    assert samewise.open(folder).summary.rows == {"people": 401}

    example = box.locator("textarea")
    example.fill(example.input_value().replace('"last_name": "', '"last_name": "Mc'))
    press(box, "Send")
    expect(box.locator("pre")).to_contain_text("400 Bad Request")
    expect(box.locator("pre")).not_to_contain_text('"added"')
