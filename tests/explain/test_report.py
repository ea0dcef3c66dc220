"""The report."""

import html
import random
import re
import shutil
import stat
import subprocess
import sys

import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import samewise
from samewise import SamewiseError
from samewise.clustering.policy import Thresholds
from samewise.evaluation.synthetic.people import make_people
from samewise.explain.charts import entity_sizes, score_bars
from samewise.explain.diagnostics import field_weights, learning_curve

pytestmark = pytest.mark.slow

PEOPLE = make_people(500, seed=3)
PLANT = "qzx"
SCRIPT = "<script>alert(1)</script>"
CHROMIUM = shutil.which("chromium")


def words(path):
    page = re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", path.read_text(encoding="utf-8"))
    return " ".join(html.unescape(page).split())


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A project with something for every section, and a planted string in all that is private."""
    here = tmp_path_factory.mktemp(PLANT)
    records = PEOPLE.records.cast(pl.String).with_columns(pl.col("id", "last_name", "address") + PLANT)
    records = records.with_columns(pl.lit(SCRIPT + PLANT).alias("<b>note"))
    truth = PEOPLE.truth.with_columns(pl.col("id").cast(pl.String) + PLANT)
    (file := here / f"{PLANT}.csv").write_text(f"Patients of {PLANT}\n\n{records.write_csv()}")
    project = samewise.dedupe(
        file, id="id", folder=here / "out", never_merge=["date_of_birth"], always_merge=["address"]
    )
    project.label(project.oracle(truth), budget=20, who=f"Dr {PLANT} {SCRIPT}")
    project.audit(project.oracle(truth), budget=20, who=PLANT, seed=0)
    return project


def test_the_report_tells_every_part_of_the_run(planted):
    path, summary = planted.report(), planted.summary
    assert path == planted.folder / "report.html"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    text = words(path)
    expected = (
        f"{500 - summary.entities} are duplicates",
        "not evidence : the same in every row",
        "review from 10%",
        "match from 90%",
        f"the largest has {summary.largest_entity}",
        "Share of all points",
        "answers learnt from",
        planted.certificates[0].snapshot,
        " ".join(planted.suspicious(1)["reason"][0].split()),
        "never_merge: date_of_birth always_merge: address",
        f"Dr {PLANT}",
        f"{PLANT}.csv",
    )
    assert [each for each in expected if each not in text] == []


def test_without_values_nothing_private_is_left(planted, tmp_path):
    path = planted.report(tmp_path / "safe.html", values=False)
    assert PLANT not in path.read_text(encoding="utf-8").lower()
    text = words(path)
    values = {
        value for column in PEOPLE.records.cast(pl.String) for value in column.drop_nulls() if len(value) > 5
    }
    assert [value for value in values if re.search(rf"\b{re.escape(value)}\b", text)] == []
    assert "Entity sizes" in text
    assert not re.search(r"Entity \d", text)
    assert all(each in text for each in ("never_merge: date_of_birth", "fits the rest badly", "Precision"))


def test_a_link_without_values_names_neither_file(tmp_path):
    files = [tmp_path / f"{PLANT}{side}.csv" for side in "ab"]
    PEOPLE.records[:250].write_csv(files[0])
    PEOPLE.records[250:].rename({"date_of_birth": "born"}).write_csv(files[1])
    project = samewise.link(*files, id="id")
    text = words(project.report(tmp_path / "safe.html", values=False))
    assert PLANT not in text
    assert f"{project.summary.matched_rows[files[0].stem]} of 250 rows in Left table matched" in text
    assert "compared with born" in text


@pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")
def test_it_opens_offline_with_no_script_and_shows_markup_as_text(planted):
    address, requests = planted.report().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page = browser.new_page(java_script_enabled=False, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert page.locator("script").count() == 0
        assert all(each in page.inner_text("#reading") for each in (SCRIPT, "<b>note"))
        assert [chart.bounding_box()["height"] > 200 for chart in page.locator("figure svg").all()] == [
            True
        ] * 3
    assert requests == [address]


@pytest.mark.parametrize(
    "thresholds", [Thresholds(), Thresholds(0, 1), Thresholds(0.5, 0.5), Thresholds(1, 1)]
)
def test_the_charts_count_every_pair_and_entity_once(planted, thresholds):
    run = planted._state.current()
    for decision, count in planted.pairs["decision"].value_counts().iter_rows():
        assert sum(bar.pairs[decision] for bar in score_bars(run, thresholds)) == count
    sizes = planted.entities["_entity"].value_counts()["count"]
    assert sum(count for _, count in entity_sizes(run)) == len(sizes)
    assert entity_sizes(run)[1] == ("2", (sizes == 2).sum())


def test_a_field_of_noise_matters_least():
    noise = pl.Series("shift", ["early", "late", "night"] * 200).shuffle(0)[:500]
    state = samewise.dedupe(PEOPLE.records.with_columns(noise), id="id", use=["shift"])._state
    fields = field_weights(state.run, state.matcher())
    assert "shift" in [field.name for field in fields[-2:]]
    assert sum(field.share for field in fields) == pytest.approx(1)
    assert fields[0].agreeing > 0 > fields[0].differing


def test_the_learning_curve_rises_when_answers_teach_and_not_when_they_are_noise():
    def curve(says_yes):
        project = samewise.dedupe(PEOPLE.records, id="id")
        pairs = project.pairs.filter(decision="match").select("left_id", "right_id").head(80).rows()
        labels = [(*pair, "yes" if says_yes(*pair) else "no") for pair in pairs]
        project.import_labels(labels, learner=DecisionTreeClassifier())  # it learns any answers by heart
        state = project._state
        return learning_curve(state.current(), state.matcher(), state.label_store.standing()).right

    address, coin = dict(PEOPLE.records.select("id", "address").rows()), random.Random(0)
    taught = curve(lambda left, right: address[left] == address[right])
    assert taught[-1] > taught[0] + 0.2
    assert curve(lambda *_: coin.random() < 0.5)[-1] < 0.7


@pytest.mark.parametrize(
    "table",
    [{"name": ["Ada"]}, {"name": ["Ada Lovelace"] * 3}, {"*": ["a", "b", None], "^.*$": ["x", None, None]}],
)
def test_the_smallest_tables_have_a_report(table, tmp_path):
    assert "Nobody has answered" in words(samewise.dedupe(pl.DataFrame(table)).report(tmp_path / "r.html"))


def test_a_classifier_that_was_not_saved_leaves_out_only_what_needs_it(tmp_path):
    project = samewise.dedupe(PEOPLE.records, id="id", folder=tmp_path)
    project.label(project.oracle(PEOPLE.truth), budget=12, learner=GaussianNB())
    text = words(samewise.open(tmp_path).report())
    assert "which is not saved" in text
    assert "match from 90%" in text


def test_a_report_needs_a_place_that_harms_nothing(tmp_path):
    PEOPLE.records[:50].write_csv(file := tmp_path / "people.csv")
    (tmp_path / "alias.html").symlink_to(file)
    project = samewise.dedupe(file, id="id")
    refusals = {None: "no folder", file: "in .html", tmp_path / "alias.html": "overwritten"}
    for path, message in (refusals | {tmp_path / "no" / "r.html": "cannot write"}).items():
        with pytest.raises(SamewiseError, match=message):
            project.report(path)
    assert pl.read_csv(file).height == 50


def test_a_report_replaces_an_earlier_report_and_no_other_page(tmp_path):
    project = samewise.dedupe(PEOPLE.records[:50], id="id", folder=tmp_path / "out")
    for mine in (tmp_path / "mine.html", tmp_path / "out" / "report.html"):
        mine.write_text("<h1>My Samewise report</h1>")
        with pytest.raises(SamewiseError, match="not a Samewise report"):
            project.report(mine)
        assert mine.read_text() == "<h1>My Samewise report</h1>"
    earlier = project.report(tmp_path / "report.html")
    assert "No record values" in words(project.report(earlier, values=False))


def test_the_commands(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "samewise", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True).stdout

    rows = {"name": ["Ada Quill", "Ada Quil", "Ulf Zorn"], "town": ["[red]Ely\x1b[2J", "Ely", "Bonn"]}
    samewise.dedupe(pl.DataFrame(rows), folder=tmp_path / "out")
    said = run("explain", "out", "1", "2")
    assert "[red]Ely\\x1b[2J" in said
    *lines, total = (float(figure) for figure in re.findall(r"  ([+-]?\d+\.\d)$", said, re.MULTILINE))
    assert len(lines) >= 3
    assert sum(lines) == pytest.approx(total)
    assert "safe.html" in run("report", "out", "--no-values", "-o", "safe.html")
    assert "Quil" not in words(tmp_path / "safe.html")


def test_an_audit_of_merged_pairs_alone_shows_no_recall(tmp_path):
    project = samewise.dedupe(PEOPLE.records, id="id")
    assert project.audit(lambda pair: True, budget=5, precision=0.9, seed=0).recall_overall is None
    text = words(project.report(tmp_path / "report.html"))
    assert "Recall was not measured" in text
    assert "within the audit's reach" not in text
