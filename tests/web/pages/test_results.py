"""The thresholds and the downloads, in a real browser."""

import csv
import re

import polars as pl
import pytest
from playwright.sync_api import expect

import samewise
from tests.web.browsing import download, press, refusal

pytestmark = pytest.mark.slow


def test_thresholds_are_previewed_and_applied_but_not_from_a_stale_page(visit, folder):
    stale, page = visit(folder, "thresholds"), visit(folder, "thresholds")
    stale.route("**/status", lambda route: route.abort())  # as in a tab that sleeps, and so does not reload
    expect(page.locator("#listed_matches")).to_contain_text("as now")
    page.get_by_label("Match from").fill("1")
    expect(page.locator("#to_review")).to_contain_text(re.compile(r"\+\d+ from now"))
    press(page, "Apply these thresholds")
    expect(page.locator("#defaults")).to_contain_text("Go back to the best guess")
    press(stale, "Apply these thresholds")
    expect(refusal(stale)).to_contain_text("The thresholds have been changed")
    assert samewise.open(folder).thresholds.match_from == 1


def test_excel_comes_first_and_no_cell_of_a_csv_file_is_a_formula(visit, people, tmp_path):
    table = people.records.head(120).with_columns(id="=" + pl.col("id"), address="@" + pl.col("address"))
    table = table.rename({"phone": "+phone"})
    samewise.link(table[:60], table[40:], id="id", folder=tmp_path / "project", match_from=1)
    page = visit(tmp_path / "project", "download")
    assert {row.locator("a").first.text_content() for row in page.locator("tr").all()} == {"Excel", "HTML"}
    names = [link.get_attribute("download") for link in page.get_by_role("link", name="CSV").all()]
    assert {"entities.csv", "joined.csv", "merged.csv", "survivors.csv", "review.csv"} <= set(names)
    for name in names:
        with download(page, name, tmp_path).open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any(cell.startswith("'") for cell in cells), name
        assert not any(cell.startswith(tuple("=+@")) for cell in cells), name


def test_survivors_follow_the_chosen_rule_and_a_review_sheet_comes_back(visit, folder, tmp_path):
    project = samewise.open(folder).decide(match_from=1)
    page = visit(folder, "download", "Ada")
    page.get_by_label("The row that survives").select_option(label="Latest date_of_birth")
    survivors = pl.read_parquet(download(page, "survivors.parquet", tmp_path))
    assert survivors.equals(project.survivors("newest:date_of_birth"))

    sheet = pl.read_excel(download(page, "review.xlsx", tmp_path), drop_empty_cols=False)
    sheet.head(2).with_columns(label=pl.lit("yes")).write_excel(tmp_path / "answered.xlsx")
    page.get_by_label("The answered sheet").set_input_files(tmp_path / "answered.xlsx")
    press(page, "Take in its answers")
    expect(page.locator("#latest")).to_contain_text("Ada: 2")
