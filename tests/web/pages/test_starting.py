"""Uploads, the columns page, newer files and starting again, in a real browser."""

import polars as pl
import pytest
from playwright.sync_api import expect

import samewise
from tests.web.browsing import MARKUP, SCRIPT, answer_truly, download, go, press, refusal, run, sign, upload

pytestmark = pytest.mark.slow


def written(table, path):
    table.write_csv(path)
    return path


def pair(page, column, *partners):
    picker = page.get_by_label(f"What {column} is compared with", exact=True)
    picker.locator("summary").click()
    for box in picker.locator("label").all():
        box.locator("input").set_checked(box.text_content().strip() in partners)
    expect(picker.locator("summary")).to_have_text(" + ".join(partners) or "Nothing")


def partners(page, column):
    return page.get_by_label(f"What {column} is compared with", exact=True).locator("summary")


def test_a_spreadsheet_goes_from_upload_to_download(visit, people, tmp_path):
    table = people.records.with_columns(pl.lit(SCRIPT).alias(MARKUP), pl.col("address") + f" {SCRIPT}")
    table.write_excel(tmp_path / "members.xlsx")
    (tmp_path / "empty.csv").touch()

    page = visit(tmp_path / "project")
    page.locator("[name=file1]").set_input_files(tmp_path / "empty.csv")
    press(page, "Read the files")
    expect(refusal(page)).to_contain_text("empty.csv: it is empty")
    upload(page, tmp_path / "members.xlsx")
    expect(page.get_by_label("What last_name holds")).to_have_value("family name")
    expect(page.get_by_role("row").last).to_contain_text(f"{MARKUP} {SCRIPT}")
    page.get_by_label("What gender holds").select_option(label="Not compared")
    page.get_by_label("What ssn holds").select_option("code")
    expect(run(page)).to_contain_text("400 rows in members")

    go(page, "Teach")
    sign(page, MARKUP)
    answer_truly(page, people)
    expect(page.locator("#behind")).to_be_visible()
    for label, part in (("Entities", ".records"), ("Suspicious", ".records"), ("Reviewers", "#latest")):
        go(page, label)
        expect(page.locator(part, has_text=MARKUP).first).to_be_visible()
        assert not page.locator("main img, main script").count()

    entities = pl.read_parquet(download(page, "entities.parquet", tmp_path))
    merged = pl.read_excel(download(page, "merged_best_guess.xlsx", tmp_path))
    assert "<html" in download(page, "report.html", tmp_path).read_text()
    assert entities.select(table.columns).equals(table)
    assert merged.height == entities["_entity"].n_unique() < table.height
    project = samewise.open(tmp_path / "project", update="manual")
    assert (project.unseen_answers, set(project.answers["who"]), project.summary.answers) == (0, {MARKUP}, 1)
    assert project.summary.kinds["members"]["ssn"] == "code"
    assert "gender" in project.summary.set_aside["members"]


def test_a_message_names_the_pages_control_and_no_flag(visit, tmp_path):
    (tmp_path / "list.csv").write_text("name,town\nAnn Lee,Hull\n")
    page = visit(tmp_path / "project")
    page.locator("[name=file1]").set_input_files(tmp_path / "list.csv")
    page.get_by_text("If it is not read correctly").first.click()
    page.get_by_label("Encoding").first.fill("no such")
    press(page, "Read the files")
    expect(refusal(page)).to_contain_text("“Encoding”")
    expect(refusal(page)).not_to_contain_text("--")


def test_an_id_is_offered_or_its_fault_told_and_an_email_address_counts_as_one(visit, people, tmp_path):
    emails = people.records["last_name"].drop_nulls().str.to_lowercase().unique().sort().head(60)
    emails = emails.str.replace_all(r"\W", "") + "@example.org"
    left = pl.DataFrame({"Customer No": range(101, 161), "Email": emails})
    right = pl.DataFrame({"Ref": [*range(59), 7], "Email": emails.reverse()})
    page = visit(tmp_path / "project")
    upload(page, written(left, tmp_path / "crm.csv"), written(right, tmp_path / "shop.csv"))
    expect(page.get_by_label("The id of crm").locator(":checked")).to_have_text("Customer No")
    expect(page.locator(".notice.bad")).to_contain_text("Ref cannot be the id: the id '7' is repeated")

    page.get_by_label("The id of shop").select_option(label="Ref")
    press(page, "Find the matches")
    expect(refusal(page)).to_contain_text(
        "(records 8 and 60); choose a column that is unique, or choose no id"
    )
    for name in ("crm", "shop"):
        page.get_by_label(f"The id of {name}").select_option(label="Email")
    expect(run(page)).to_contain_text("60 rows of crm matched")
    assert "Customer No" not in samewise.open(tmp_path / "project").summary.kinds["crm"]


def test_columns_are_paired_many_to_one_or_with_nothing_and_a_kind_takes_effect(visit, people, tmp_path):
    staff = people.records.head(200).select("id", "first_name", "last_name", "date_of_birth", "phone", "ssn")
    name = pl.concat_str("first_name", "last_name", separator=" ")
    payroll = people.records.tail(200).select("id", "phone", x=name, born="date_of_birth", tax="ssn")
    page = visit(tmp_path / "project")
    upload(page, written(staff, tmp_path / "staff.csv"), written(payroll, tmp_path / "payroll.csv"))
    expect(partners(page, "date_of_birth")).to_have_text("born")
    for column in ("first_name", "last_name", "phone"):
        pair(page, column)
    page.get_by_label("What tax holds").select_option("code")
    run(page)

    go(page, "Columns")
    for column in ("first_name", "last_name", "phone"):
        expect(partners(page, column)).to_have_text("Nothing")
    expect(page.get_by_label("What tax holds")).to_have_value("code")
    for column in ("first_name", "last_name"):
        pair(page, column, "x")
    run(page, "Match again")
    go(page, "Columns")
    for column, partner in {"first_name": "x", "last_name": "x", "phone": "Nothing"}.items():
        expect(partners(page, column)).to_have_text(partner)
    assert pl.read_csv(download(page, "joined.csv", tmp_path), infer_schema=False).height > 20


def test_a_failed_run_keeps_the_corrections(visit, people, tmp_path):
    page = visit(tmp_path / "project")
    upload(page, written(people.records.head(50).select("id", "last_name", "phone"), tmp_path / "list.csv"))
    page.get_by_label("The id of list").select_option(label="Its row number")
    for column in ("last_name", "phone"):
        page.get_by_label(f"What {column} holds").select_option(label="Not compared")
    press(page, "Find the matches")
    expect(page.locator("#failed")).to_contain_text("nothing to compare")
    page.get_by_role("link", name="Go back and correct it").click()
    for control in ("The id of list", "What last_name holds", "What phone holds"):
        expect(page.get_by_label(control)).to_have_value("")


def test_one_uploads_corrections_never_reach_another(visit, people, tmp_path):
    first = visit(tmp_path / "project")
    upload(first, written(people.records.select("last_name", "phone"), tmp_path / "a.csv"))
    first.get_by_label("What last_name holds").select_option("company")
    second = visit(tmp_path / "project")
    upload(second, written(people.records.select("phone", "address"), tmp_path / "b.csv"))
    press(first, "Find the matches")
    expect(refusal(first)).to_contain_text("The upload has been replaced")

    first.get_by_role("link", name="Choose other files").click()
    expect(first.locator("h1")).to_contain_text("Find the records")
    first.go_back()
    expect(first.get_by_label("What phone holds")).to_have_value("phone")
    assert not (tmp_path / "project").exists()


def test_an_older_columns_tab_cannot_undo_a_correction(visit, folder):
    older, newer = visit(folder, "columns"), visit(folder, "columns")
    newer.get_by_label("What gender holds").select_option(label="Not compared")
    run(newer, "Match again")
    press(older, "Match again")
    expect(refusal(older)).to_contain_text("The columns have been changed")
    assert "gender" in samewise.open(folder).summary.set_aside["people"]


def test_a_newer_file_and_more_rows_keep_the_answers_and_the_ids(visit, folder, people, known, tmp_path):
    project = samewise.open(folder)
    project.tell(tuple(project.entity(known[0])["_id"][:2]), True, "Ada")
    before = project.entities
    gone = before.filter(pl.col("_entity").is_unique())["_id"].head(3)
    newer = people.records.filter(~pl.col("id").is_in(gone.implode()))
    unanswered = before.filter(pl.col("_entity").is_unique())["_id"][-1]
    more = pl.DataFrame([{"id": "new", **known[1]}, {"id": unanswered, **known[1], "phone": "555 0100"}])

    def bring(form, table, replace=False):
        page.goto("files")
        page.locator(f"#{form} [name=file1]").set_input_files(written(table, tmp_path / "february.csv"))
        page.locator(f"#{form}").get_by_label("Replace").set_checked(replace)
        page.locator(f"#{form} button").click()

    page = visit(folder)
    bring("newer", newer.head(20))
    expect(page.locator("#failed")).to_contain_text("“Replace”")
    bring("newer", newer)
    expect(page.locator("#latest")).to_contain_text("3 rows removed")
    expect(page.get_by_role("cell", name="Removed")).to_have_count(3)
    kept = samewise.open(folder).entities.join(before, on=["_source", "_id"])
    assert (kept["_entity"] == kept["_entity_right"]).sum() > 0.98 * newer.height

    bring("more", more)
    expect(page.locator("#failed")).to_contain_text("“Replace”")
    bring("more", more, replace=True)
    expect(page.locator("#latest")).to_contain_text("1 row added")
    expect(page.locator("#latest")).to_contain_text("1 row changed")
    assert samewise.open(folder).summary.answers == 1


def test_a_project_starts_again_with_other_files_and_another_mode(visit, folder, people, tmp_path):
    samewise.open(folder).run(ignore=["gender"])
    halves = people.records.drop("gender").head(120).iter_slices(60)
    page = visit(folder, "files")
    page.get_by_role("link", name="Start again").click()
    upload(page, *(written(half, tmp_path / f"{name}.csv") for name, half in zip("ab", halves, strict=True)))
    assert samewise.open(folder).summary.rows == {"people": 400}
    expect(run(page)).to_contain_text(" matched")
    assert list(samewise.open(folder).summary.rows.values()) == [60, 60]


def test_what_is_being_matched_is_shown_set_and_taken_back(visit, folder):
    page = visit(folder, "columns")
    everything = page.locator("#matching").text_content()
    assert everything.startswith("Matching people by")
    for column in ("ssn", "phone"):
        page.get_by_label(f"Match on {column}").check()
    run(page, "Match again")
    expect(page.locator("#matching")).to_contain_text("by ssn and phone.")

    go(page, "Columns")
    page.get_by_label("What address holds").select_option("address")
    run(page, "Match again")
    go(page, "Columns")
    expect(page.locator("[name^='on.']:checked")).to_have_count(3)
    for column in ("ssn", "address", "phone"):
        page.get_by_label(f"Match on {column}").uncheck()
    run(page, "Match again")
    expect(page.locator("#matching")).to_contain_text(everything)
