"""What a person does in the review app, for the browser tests."""

from playwright.sync_api import expect

SCRIPT = "<script>alert(1)</script>"
MARKUP = '"><img src=x onerror=alert(2)>'


def sign(page, name):
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def go(page, label):
    page.locator("nav").get_by_role("link", name=label, exact=True).click()


def press(within, label):
    within.get_by_role("button", name=label).first.click()


def upload(page, *paths):
    for number, path in enumerate(paths, 1):
        page.locator(f"[name=file{number}]").set_input_files(path)
    press(page, "Read the files")
    expect(page.locator("h1")).to_have_text("Check the columns")


def run(page, label="Find the matches"):
    """Send the columns, and return the overview's figures."""
    press(page, label)
    expect(page.locator("h1")).to_have_text("Overview")
    return page.locator(".figures")


def refusal(page):
    return page.get_by_role("alert")


def asked(page):
    return {page.locator(f"#question [name={side}]").input_value() for side in ("left", "right")}


def key(page, letter):
    """Press it once the question can be answered, and wait for the next."""
    expect(page.locator(f"#question [data-key={letter}]")).to_be_enabled()
    card = page.wait_for_selector("#question .card")
    page.keyboard.press(letter)
    card.wait_for_element_state("hidden")


def answer_truly(page, people):
    entity = dict(people.truth.rows())
    left, right = (entity[record.partition(":")[2]] for record in asked(page))
    key(page, "y" if left == right else "n")


def download(page, name, to):
    if page.locator("h1").text_content() != "Download":
        go(page, "Download")
    with page.expect_download() as started:
        page.locator(f'[download="{name}"]').click()
    started.value.save_as(to / name)
    return to / name
