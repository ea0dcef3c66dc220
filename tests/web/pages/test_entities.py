"""Finding, describing, judging and mending entities, in a real browser."""

import polars as pl
import pytest
from playwright.sync_api import expect

import samewise
from tests.web.browsing import go, press, refusal

pytestmark = pytest.mark.slow


def kinds_of_action(folder):
    return samewise.open(folder, update="manual").actions()["kind"].to_list()


def test_a_record_is_found_split_off_and_merged_back_and_undo_takes_what_it_names(visit, folder, known):
    entity, record = known
    project = samewise.open(folder)
    size = project.entity(entity).height
    page = visit(folder, "entities", "Ada")
    page.keyboard.press("/")
    page.keyboard.type(f"{record['last_name'].upper()} {record['ssn']}\n")
    expect(page.locator(".entity")).to_have_count(1)
    page.locator(".entity h3 a").click()
    page.get_by_role("link", name="Why?").first.click()
    expect(page.locator("h1")).to_have_text("Why these are together")
    expect(page.locator(".evidence")).to_contain_text(record["date_of_birth"])
    press(page, "Split off")
    expect(page.locator(".records tbody tr")).to_have_count(size - 1)

    page.get_by_label("Search for another entity").fill(record["date_of_birth"])
    page.get_by_role("link", name="Compare and merge").first.click()
    expect(page.locator("h1")).to_have_text("Why these are apart")
    press(page, "Merge the two entities")
    expect(page.locator(".records tbody tr")).to_have_count(size)
    elsewhere = next(id for id in project.catalogue.find() if id != entity)
    project.confirm(project.entity(elsewhere)["_id"][0], "Ada")
    press(page.locator("#actions"), "Undo")
    expect(page.locator(".records tbody tr")).to_have_count(size - 1)
    assert kinds_of_action(folder) == ["confirm", "split"]

    go(page, "Changes")
    with page.expect_navigation():
        press(page, "Take those answers back")
    assert kinds_of_action(folder) == ["split"]


def test_a_verdict_on_an_entity_that_has_changed_is_refused(visit, folder, known):
    page = visit(folder, f"entities/{known[0]}", "Ada")
    samewise.open(folder).add({"id": "new", **known[1]})
    press(page, "This entity is fine")
    expect(refusal(page)).to_contain_text("This entity has changed")
    page.reload()
    press(page, "This entity is fine")
    expect(page.locator("#actions")).to_contain_text("Fine")


def test_suspicious_cards_mark_the_odd_group_and_stay_judged(visit, folder):
    worst = samewise.open(folder).suspicious(2)
    page = visit(folder, "suspicious", "Ada")
    first, second = page.locator(".entity").nth(0), page.locator(".entity").nth(1)
    expect(first.locator(".odd")).to_have_count(worst["odd_rows"][0])
    first.get_by_role("button", name="Split off").dblclick(delay=150)
    press(second, "This entity is fine")
    expect(second.get_by_role("button", name="Undo")).to_be_enabled()
    assert kinds_of_action(folder) == ["confirm", "split"]

    page.reload()
    expect(second.locator("form")).to_contain_text("Fine")
    expect(visit(folder, "suspicious", "Ben").locator(".entity").first).to_contain_text("Split off, says Ada")
    press(first, "Undo")
    expect(first.get_by_role("button", name="Split off")).to_be_enabled()
    assert kinds_of_action(folder) == ["confirm"]
    assert worst["_entity"][1] not in samewise.open(folder).suspicious()["_entity"]


def test_a_links_card_compares_two_rows_that_share_an_id_and_wide_tables_stay_readable(
    visit, people, tmp_path
):
    notes = pl.lit("called about the account and asked to be rung back on Monday")
    long = "Q7_" + "how_did_you_first_hear_about_us_" * 8
    left = people.records.head(40).with_columns(notes.alias(f"note {n}") for n in range(4))
    left = left.with_columns(pl.lit(None, pl.String).alias("fax"), pl.lit("radio").alias(long))
    right = left.with_columns(pl.col("date_of_birth", "address").reverse())
    samewise.link(left, right, id="id", folder=tmp_path / "project")
    page = visit(tmp_path / "project", "suspicious")
    for card in page.locator(".entity").first, page.locator(".entity").last:
        assert len(set(card.locator("tbody th").all_text_contents())) == card.locator("tbody tr").count()
        expect(card.locator("thead")).not_to_contain_text("fax")
        assert card.locator("td", has_text="rung back").first.bounding_box()["width"] > 200
    card.get_by_role("link", name="Evidence").click()
    expect(page.locator(".evidence thead")).to_contain_text("left ·")
    expect(page.locator(".evidence thead")).to_contain_text("right ·")

    go(page, "Columns")
    picker = page.get_by_label(f"What {long} is compared with")
    picker.evaluate("element => window.scrollTo(0, element.getBoundingClientRect().top - 100)")
    expect(picker).to_be_in_viewport(ratio=1)


def test_the_descriptions_controls_and_table_agree_after_back_and_a_reload(visit, folder):
    page = visit(folder, "descriptions")
    described = page.locator("#described table")
    degree = page.get_by_role("group", name="Degree").get_by_label("High")
    for move in (degree.check, lambda: page.get_by_label("Coverage").fill("0.2")):
        before = described.text_content()
        move()
        expect(described).not_to_have_text(before)
    shown = described.text_content()
    go(page, "Overview")
    expect(page.locator("h1")).to_have_text("Overview")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(described).to_have_text(shown)
        expect(degree).to_be_checked()
        expect(page.locator("output")).to_have_text("20%")
