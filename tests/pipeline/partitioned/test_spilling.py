"""Runs in parts, through the engine that spills to the disk."""

import sys
from random import Random
from string import ascii_lowercase

import numpy as np
import polars as pl
import pytest

import samewise
from benchmarks import harness
from samewise.blocking import search, terms
from samewise.evaluation.synthetic.corruptions import typo
from samewise.evaluation.synthetic.people import make_people
from samewise.pipeline import memory
from samewise.pipeline.partitioned import blocking, plan, run, shuffle
from tests.tables_to_match import JOBS, answered_under_rules, decisions, members, people

pytestmark = pytest.mark.slow


def match(tables, **options):
    return (samewise.link if tables[1:] else samewise.dedupe)(*tables, id="id", **options)


@pytest.fixture
def spilled(monkeypatch):
    """Matches as if a small table were too large for the memory."""
    monkeypatch.setattr(memory, "WHOLE", memory.Need(2 * memory.GB, 0, 0))
    monkeypatch.setattr(memory, "MOST_SCALE", 1)
    monkeypatch.setattr(plan, "PARTITION_ROWS", 600)
    return lambda tables, **options: match(tables, memory_limit=1.5, **options)


@pytest.mark.parametrize("job", JOBS)
def test_parts_give_the_entities_and_pairs_of_a_whole_run(spilled, job):
    tables = JOBS[job]()
    whole, parts = match(tables), spilled(tables)
    assert members(parts.entities) == members(whole.entities)
    assert decisions(parts.pairs) == decisions(whole.pairs)
    assert np.allclose(parts.entities["_confidence"], whole.entities["_confidence"], atol=2e-4)
    assert parts.summary.duplicate_free == whole.summary.duplicate_free


@pytest.mark.parametrize(
    "options",
    [
        {"never_merge": "gender", "always_merge": "phone"},
        {"precision": 0.9999},
        {"model": "fellegi-sunter"},
    ],
)
def test_rules_needs_and_models_act_as_in_a_whole_run(spilled, options):
    assert members(spilled(people(), **options).entities) == members(match(people(), **options).entities)


def test_more_parts_than_records_or_than_one_summary_takes(spilled, monkeypatch):
    monkeypatch.setattr(plan, "PARTITION_ROWS", 1)
    monkeypatch.setattr(shuffle, "FAN_IN", 3)
    rows = [people()[0][[0, 1, 2, 3, 4, 5, 6, 1500, 1501]]]
    assert members(spilled(rows).entities) == members(match(rows).entities)


def test_a_model_fitted_on_a_sample_does_about_as_well(spilled, monkeypatch):
    monkeypatch.setattr(run, "SAMPLE", 1000)
    monkeypatch.setattr(plan, "PARTITION_ROWS", 3000)
    made = make_people(6000, seed=1)
    parts, whole = (run([made.records]).evaluate(made.truth).pairwise.f1 for run in (spilled, match))
    assert parts > whole - 0.005


def test_the_number_of_parts_changes_nothing_even_beyond_the_sample(spilled, monkeypatch):
    monkeypatch.setattr(run, "SAMPLE", 300)
    monkeypatch.setattr(search, "KEYS_SUFFICE", (0, 0))  # as in a large table
    several = spilled(people())
    monkeypatch.setattr(plan, "PARTITION_ROWS", 2000)
    one = spilled(people())
    assert several.entities.equals(one.entities)
    assert several.pairs.equals(one.pairs)


def test_components_that_span_several_tasks_are_found_in_rounds(spilled, monkeypatch):
    monkeypatch.setattr(plan, "PARTITION_ROWS", 300)
    monkeypatch.setattr(plan, "CONNECTED_AT_ONCE", 500)
    options = {"always_merge": "phone"}
    assert members(spilled(people(), **options).entities) == members(match(people(), **options).entities)


def test_an_entity_of_600_rows_is_as_whole_in_parts_as_in_memory(spilled):
    rows = make_people(601, 0, noise=0).records.drop("id")
    random, (person,) = Random(0), rows.drop_nulls().head(1).rows()
    copies = [
        [typo(value, random) if random.random() < 0.03 else value for value in person] for _ in range(600)
    ]
    others = [row for row in rows.rows() if row != person]
    table = pl.DataFrame(copies + others, rows.schema, orient="row").with_row_index("id")
    table = table.with_columns(
        order=pl.Series(f"R{number}" for number in random.sample(range(10**7, 10**8), 1200))
    )
    whole, parts = match([table]), spilled([table])
    assert members(parts.entities) == members(whole.entities)
    assert parts.entities["_entity"][:600].unique_counts().max() >= 590


@pytest.mark.parametrize("seed", range(2))
def test_answers_and_rules_act_as_in_a_whole_run(spilled, monkeypatch, seed):
    _, whole, answers = answered_under_rules(seed)
    monkeypatch.setattr(plan, "PARTITION_ROWS", 150)
    _, parts, _ = answered_under_rules(seed, memory_limit=1.5)
    for project in (whole, parts):
        project.import_labels(answers)
    assert members(parts.entities) == members(whole.entities)
    assert decisions(parts.pairs) == decisions(whole.pairs)
    assert parts.contradictions.height == whole.contradictions.height


def test_rules_settle_the_faintest_pairs_under_review_as_in_a_whole_run(spilled, monkeypatch):
    _, whole, _ = answered_under_rules(0, review_from=0.001)
    monkeypatch.setattr(plan, "PARTITION_ROWS", 50)
    _, parts, _ = answered_under_rules(0, review_from=0.001, memory_limit=1.5)
    assert decisions(parts.pairs) == decisions(whole.pairs)


@pytest.mark.parametrize("job", ["people", "two catalogues"])
def test_a_spilled_project_explains_scores_and_looks_up_as_a_whole_one_does(spilled, tmp_path, job):
    tables = JOBS[job]()
    whole, parts = match(tables), spilled(tables, folder=tmp_path / "out")
    asked = whole.pairs.sort("score").gather_every(40).select("left_id", "right_id").rows()
    asked.append((tables[0]["id"][0], tables[-1]["id"][77]))

    def looked_up(project):
        found = project.lookup_many(tables[0].drop("id").head(30))
        return [[(each.decision, round(each.score, 2)) for each in matches] for matches in found]

    def check():
        for project in (parts, samewise.open(parts.folder)):
            assert np.allclose(project.score(asked)["score"], whole.score(asked)["score"], atol=1e-3)
            assert project.explain(*asked[1]).odds == pytest.approx(whole.explain(*asked[1]).odds, abs=0.01)
            assert looked_up(project) == looked_up(whole)

    check()
    for project in (whole, parts):
        project.import_labels([(*asked[0], "no"), (*asked[3], "yes")])
    check()


def test_a_spilled_project_asks_questions_and_takes_answers_and_new_rows(spilled, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "SPOOLED_SHARE", 1e-5)  # so that the rows are on the disk too
    project = samewise.open(spilled(people(), folder=tmp_path / "out").folder)
    assert project.label(lambda _: False, budget=2).no == 2
    project.import_labels([("1", "copy1", "no"), ("2", "3", "yes")])
    project.add({"id": "new", "first_name": "Quenby"})
    entity = dict(samewise.open(project.folder).entities.select("_id", "_entity").iter_rows())
    assert entity["1"] != entity["copy1"]
    assert entity["2"] == entity["3"]
    assert project.lookup({"first_name": "Quenby"})[0].id == "new"
    with pytest.raises(samewise.SamewiseError, match="--memory-limit"):
        project.importance  # noqa: B018


def outgrowing(times):
    """Return the steps of a run, and a progress that fills the memory as far too many pairs would."""
    said, ballast = [], []

    def progress(step):
        said.append(step)
        ballast.clear()
        if step == "Finding candidates" and said.count(step) <= times:
            ballast.append(np.ones(memory.GB, np.uint8))

    return said, progress


def test_a_run_that_outgrows_its_estimate_starts_again_on_the_disk_and_then_in_smaller_parts():
    said, progress = outgrowing(times=2)
    project = match(people(), memory_limit=0.9, progress=progress)
    assert said.count("Finding candidates") == 3
    assert members(project.entities) == members(match(people()).entities)


def test_a_run_that_outgrows_the_smallest_parts_is_refused():
    with pytest.raises(samewise.SamewiseError, match=r"1,520 rows outgrew 0\.9 GB"):
        match(people(), memory_limit=0.9, progress=outgrowing(times=99)[1])


@pytest.mark.skipif(sys.platform == "win32", reason="the peak is read with getrusage")
def test_the_command_keeps_within_a_limit_that_a_run_in_memory_would_exceed(spilled, tmp_path):
    spilled(people())  # so that the command has nothing to compile
    names, random, size = make_people(2000, seed=2).records, np.random.default_rng(0), 750_000

    def numbers(low, high):
        return pl.Series(random.integers(low, high, size))

    made = pl.select(
        *(names[name].gather(numbers(0, 2000)) for name in ("first_name", "last_name")),
        born=numbers(-15_000, 15_000).cast(pl.Date),
        zip=numbers(10_000, 99_999),
        phone=numbers(2 * 10**9, 10**10),
        email=pl.format("{}@example.org", numbers(0, 10**15)),
    )
    rows = pl.concat([made, made.head(500)]).with_row_index("id")
    rows.write_csv(tmp_path / "people.csv")
    command = [sys.executable, "-m", "samewise", "dedupe", tmp_path / "people.csv", "--id", "id"]
    cost = harness.measure([*command, "-o", tmp_path / "out", "--memory-limit", 0.85])
    assert cost.megabytes < 850
    entity = pl.read_csv(tmp_path / "out/entities.csv", columns=["_entity"])["_entity"]
    assert entity.head(500).equals(entity.tail(500))


def test_a_table_that_cannot_fit_is_refused_with_the_numbers(tmp_path):
    with pytest.raises(
        samewise.SamewiseError, match=r"1,520 rows .* need about 0\.\d GB .* there is 0\.1 GB"
    ):
        match(people(), memory_limit=0.1, folder=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_container_s_limit_is_the_default(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "some").write_text("100000000\n")
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [tmp_path / name for name in ("absent", "none", "some")])
    with pytest.raises(samewise.SamewiseError, match=r"there is 0\.1 GB"):
        match(people())


def test_couples_of_words_find_what_single_words_are_too_common_to(spilled, monkeypatch):
    random = Random(0)
    words = ["".join(random.choices(ascii_lowercase, k=7)) for _ in range(200)]
    titles = [random.sample(words, 8) for _ in range(1200)]
    titles += [random.sample(title, 7) for title in titles[:200]]
    table = pl.DataFrame({"id": range(1400), "title": map(" ".join, titles)})
    truth = table.select("id", entity=pl.col("id") % 1200)
    monkeypatch.setattr(terms, "VISITS_EACH", (80, 80))
    assert match([table]).evaluate(truth).blocking.lost_pairs > 20
    monkeypatch.setattr(terms, "COUPLES_FROM", 0)
    whole = match([table])
    assert whole.evaluate(truth).blocking.lost_pairs == 0
    assert decisions(spilled([table]).pairs) == decisions(whole.pairs)


def test_parts_too_large_to_number_their_records_are_refused(spilled, monkeypatch):
    monkeypatch.setattr(blocking, "MOST_RECORDS", 100)
    with pytest.raises(samewise.SamewiseError, match=r"records need 15 parts or more, not 3"):
        spilled(people())
