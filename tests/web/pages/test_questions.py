"""Teaching, reviewing and auditing, in a real browser."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

import samewise
from tests.web.browsing import answer_truly, asked, key, press, refusal

pytestmark = pytest.mark.slow


def labels(folder):
    return samewise.open(folder, update="manual").answers["label"].to_list()


def test_a_double_click_or_key_press_answers_only_the_pair_that_was_seen(visit, folder):
    page = visit(folder, "questions/train", "Ada")
    first = asked(page)
    # The second press comes the moment that the next pair is shown, however long that takes.
    page.evaluate("""new MutationObserver(() => {
        document.querySelector("[data-key=y]").click();
        document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "y", bubbles: true}));
    }).observe(document.getElementById("question"), {childList: true})""")
    page.get_by_role("button", name="Different").dblclick()
    expect(page.locator("#answered")).to_have_text("1 answer so far")
    expect(page.get_by_role("button", name="Same")).to_be_enabled()
    assert labels(folder) == ["no"]
    key(page, "z")
    assert (asked(page), labels(folder)) == (first, [])


def test_a_stale_card_neither_answers_for_changed_records_nor_undoes_another_tabs_answer(visit, folder):
    stale, page = (visit(folder, "questions/train", "Ada") for _ in range(2))
    id = min(asked(stale)).partition(":")[2]
    key(page, "n")
    press(stale, "Undo")
    expect(refusal(stale)).to_contain_text("You have answered elsewhere")
    samewise.open(folder).add({"id": id, "address": "1 New Road"})
    press(stale, "Same")
    expect(refusal(stale)).to_contain_text("These records have changed")
    assert samewise.open(folder).actions()["label"].to_list() == ["no"]


def test_a_contradiction_is_settled_in_the_app(visit, folder, people):
    project = samewise.open(folder)
    a, b, c = people.records["id"][:3]
    for pair, same in (((a, b), True), ((b, c), True), ((a, c), False)):
        project.tell(pair, same, "Ada")
    project.update()
    page = visit(folder, name="Ada")
    expect(page.locator(".notice", has_text="contradictions")).to_contain_text("under Review")
    expect(page.locator("main")).not_to_contain_text("samewise ")
    page.goto("questions/review")
    expect(page.locator("#remark li")).to_have_count(3)
    key(page, "n")
    assert asked(page) != {f"people:{a}", f"people:{c}"}
    key(page, "n")
    expect(page.locator("#remark")).to_have_count(0)
    assert samewise.open(folder).contradictions.is_empty()


def test_a_review_counts_down_to_an_empty_queue_and_offers_the_unsure_pairs(visit, folder, people):
    project = samewise.open(folder, update="manual").decide(match_from=1)  # puts every match up for review
    session, truth = project.session("review", "Ben"), project.oracle(people.truth)
    while session.backlog.questions > 2:
        pair = session.ask().pair
        session.answer(pair, truth(pair))
    session.close()
    page = visit(folder, "questions/review", "Ada")
    expect(page.locator("#answered")).to_contain_text(re.compile(r"\d questions? left"))
    doubted = asked(page)
    key(page, "u")
    while page.locator("#question .pair").count():
        answer_truly(page, people)
    assert samewise.open(folder).question("review", "Ben") is None
    page.get_by_role("link", name="Look again at the unsure pairs").click()
    expect(page.locator("#remark")).to_contain_text('answered "unsure" before')
    assert asked(page) == doubted


def test_two_reviewers_answer_apart_and_a_third_is_told_that_theirs_is_final(visit, folder):
    settings = visit(folder, "reviewers", "Cy")
    with settings.expect_navigation():
        settings.get_by_label("Two, independently").check()
    ada = visit(folder, "questions/train", "Ada")
    disputed = asked(ada)
    ben = visit(folder, "questions/train", "Ben")
    assert asked(ben) != disputed
    key(ada, "y")
    expect(ada.locator("#answered")).to_have_text("1 answer of yours waits for another reviewer")
    key(ben, "n")
    assert asked(ben) == disputed
    key(ben, "n")
    settings.reload()
    expect(settings.locator("#escalated")).to_contain_text("Same Ada")

    settings.get_by_role("link", name="Settle them").click()
    expect(settings.locator("#remark")).to_contain_text("Your answer settles it")
    assert asked(settings) == disputed
    key(settings, "y")
    assert samewise.open(folder, update=False).answers["label", "who"].rows() == [("yes", "Cy")]


def test_an_audit_ends_in_a_dated_certificate_that_headlines_its_bounds(visit, folder, people):
    page = visit(folder, "audit", "Ada")
    page.get_by_label("Questions").fill("4")
    press(page, "Start an audit")
    first = asked(page)
    key(page, "n")
    key(page, "z")
    assert asked(page) == first
    while page.locator("#question .pair").count():
        answer_truly(page, people)
    press(page, "Finish the audit")
    certificate = page.locator(".certificate")
    expect(certificate.locator("header")).to_contain_text(f"{datetime.now(UTC):%Y-%m-%d}, by Ada")
    expect(certificate.locator(".large").first).to_have_text(re.compile(r"^[\d.]+% to [\d.]+%$"))
    expect(certificate).to_contain_text("Too few answers to say much")
    assert [each.answers for each in samewise.open(folder).certificates] == [4]
