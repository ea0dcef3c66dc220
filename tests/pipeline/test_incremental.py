"""An addition or a moved threshold does part of a run's work, and must come to the same result."""

import numpy as np
import polars as pl
import pytest

import samewise
from samewise.blocking import index, search
from samewise.compare.counts import count
from samewise.evaluation.synthetic.people import make_people
from samewise.pipeline import active_learning
from samewise.pipeline.incremental import reclustering, rescoring
from samewise.project.folder import destination
from samewise.project.state import ProjectState
from samewise.tables import disk

pytestmark = pytest.mark.slow

MADE = make_people(1200, duplicate_rate=0.4, seed=4)
PEOPLE = MADE.records


def outcome(project):
    groups = project.entities.group_by("_entity").agg("_id")["_id"]
    pairs = {(frozenset(pair[1:4:2]), *pair[4:]) for pair in project.pairs.rows()}
    return {frozenset(ids) for ids in groups}, pairs, project.entities["_confidence"].to_list()


def start(link, people=PEOPLE, **options):
    if link:
        return samewise.link(people[:500], people[500:1150], id="id", **options)
    return samewise.dedupe(people[:1150], id="id", **options)


@pytest.mark.parametrize(
    ("link", "options"),
    [
        (False, {}),
        (False, {"never_merge": "gender", "always_merge": "phone", "match_from": 0.95}),
        (True, {"duplicate_free": "left"}),
    ],
)
def test_clustering_only_the_touched_records_gives_what_clustering_all_does(monkeypatch, link, options):
    def grown():
        project = start(link, **options)
        project.import_labels(
            project.pairs["left_id", "right_id"].head(4).with_columns(label=pl.Series([0, 1] * 2))
        )
        corrected = PEOPLE[600:606].with_columns(id=PEOPLE["id"][10:16])
        copied = PEOPLE[700:703].with_columns(id="copy " + pl.col("id"))
        stranger = [{"id": "x", "first_name": "Quenby", "phone": PEOPLE["phone"].drop_nulls()[40]}]
        for rows in (PEOPLE[1150:1175], corrected, copied, stranger, PEOPLE[1175:]):
            assert not project.add(rows, "left" if link else None).whole_run
        return outcome(project)

    with monkeypatch.context() as patch:
        patch.setattr(reclustering, "MOST_RECLUSTERED", 1)
        patch.delattr(reclustering, "conclude_all")
        by_parts = grown()
    monkeypatch.setattr(reclustering, "MOST_RECLUSTERED", 0)
    assert by_parts == grown()


@pytest.mark.parametrize("link", [False, True])
def test_a_moved_threshold_scores_nothing_and_gives_what_a_run_does(tmp_path, monkeypatch, link):
    monkeypatch.setattr(rescoring, "LARGE_TABLE", 0)
    monkeypatch.setattr(reclustering, "MOST_RECLUSTERED", 1)
    project = start(link, folder=tmp_path, never_merge="gender")
    moves = [{"match_from": 0.999}, {"match_from": 0.8}, {"review_from": 0.3}, {"review_from": 0.05}]
    for targets in (*moves, {"recall": 0.999}, {}):
        expected = start(link, never_merge="gender", **targets)
        with monkeypatch.context() as patch:
            patch.delattr("samewise.project.state.whole_run")
            samewise.open(tmp_path).decide(**targets)
        assert outcome(project) == outcome(expected)
        assert project.thresholds == expected.thresholds
    assert [path.parent.name for path in tmp_path.glob("*/rows-0.*")] == ["state-1"]


@pytest.mark.parametrize("batch", [200, 20])
def test_many_new_people_at_one_address_are_no_more_merged_than_in_a_run(batch):
    patients = make_people(200, duplicate_rate=0, seed=78).records.with_columns(
        id="n" + pl.col("id"), address=pl.lit("48 Quarry Hill Road"), phone=pl.lit("212-555-0188")
    )
    project = samewise.dedupe(PEOPLE, id="id")
    for rows in patients.iter_slices(batch):
        project.add(rows)
    whole = samewise.dedupe(pl.concat([PEOPLE, patients]), id="id")
    added, run = (each.entities["_entity"].tail(200).n_unique() for each in (project, whole))
    assert added >= run - 1


def test_after_an_addition_score_agrees_with_the_pairs():
    project = start(link=False)
    project.add(PEOPLE[1150:])
    assert project.score(project.pairs["left_id", "right_id"])["score"].equals(project.pairs["score"])


def test_additions_are_saved_as_patches_that_are_compacted_and_read_back_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(destination, "MOST_PATCHES", 3)
    monkeypatch.setattr("samewise.project.folder.manifest.OWN_FILE_BYTES", 4000)
    project, parts = start(link=False, folder=tmp_path), []
    for step in range(6):
        project.add(PEOPLE[1150 + step] if step != 1 else {"id": "7", "address": "1 New Road"})
        parts.append(len(list(tmp_path.glob("*/rows-0.*"))))
        reopened, ours = ProjectState.opening(tmp_path), project._state.matcher().to_arrays()
        assert samewise.open(tmp_path).entities.equals(project.entities)
        assert samewise.open(tmp_path).pairs.equals(project.pairs)
        for name, array in reopened.matcher().to_arrays().items():
            np.testing.assert_array_equal(array, ours[name], strict=True, err_msg=name)
        counts = (each.matcher().context.corpus.counts for each in (reopened, project._state))
        np.testing.assert_equal(*counts)
    assert parts == [2, 3, 4, 2, 3, 4]
    assert len(list(tmp_path.glob("*/cache-matcher.*text*"))) > 1
    monkeypatch.setattr(disk, "MOST_PATCHED", 0.01)
    project.add(PEOPLE[1160])
    assert len(list(tmp_path.glob("*/rows-0.*"))) == 1


def test_after_additions_and_corrections_the_values_are_counted_as_in_a_run():
    project = start(link=False)
    for rows in (PEOPLE[1150:1170], PEOPLE[600:606].with_columns(id=PEOPLE["id"][10:16]), PEOPLE[1170:]):
        project.add(rows)
    corpus = project._state.matcher().context.corpus
    np.testing.assert_equal(corpus.counts[:4], count(corpus.records, corpus.layout)[:4])


@pytest.mark.parametrize("link", [False, True])
def test_an_addition_finds_with_the_lookups_index_what_it_finds_without(monkeypatch, link):
    monkeypatch.setattr(search, "KEYS_SUFFICE", (0, 0))
    crowded = PEOPLE.with_columns(last_name=pl.col("last_name").str.head(1) + "ay")  # blocks beyond a window

    def grown(project):
        for rows in (crowded[1150:1151], crowded[1151:1180], crowded[1180:]):
            assert not project.add(rows, "left" if link else None).whole_run
        return outcome(project), project._state.run.resolution.candidates.tolist()

    plain, indexed = (start(link, crowded) for _ in range(2))
    expected = grown(plain)
    indexed.lookup("Ann Lee")
    monkeypatch.delattr("samewise.blocking.index.find_candidates")
    assert grown(indexed) == expected
    records = crowded[1140:].drop("id")
    assert indexed.lookup_many(records) == plain.lookup_many(records)


@pytest.mark.parametrize("link", [False, True])
def test_a_large_tables_terms_are_indexed_once_and_still_find_earlier_additions(monkeypatch, link):
    monkeypatch.setattr(index, "TERMS_KEPT_FROM", 0)
    titles = PEOPLE.select("id", title=pl.concat_str(pl.exclude("id"), separator=" ", ignore_nulls=True))

    def grown(project):
        for rows in (titles[1150:1151], titles[1151:1180], titles[1180:]):
            assert not project.add(rows, "left" if link else None).whole_run
        return project.entities.group_by("_entity").agg(pl.col("_id").sort())["_id"].sort().to_list()

    plain, indexed = (start(link, titles) for _ in range(2))
    expected = grown(plain)
    indexed.lookup("Ann Lee")
    first = indexed._state.matcher().index._first_terms
    monkeypatch.delattr(index, "find_candidates")
    assert grown(indexed) == expected
    assert indexed._state.matcher().index._first_terms is first
    title = "Quenby Zwolinska 1971-03-09 17 Vexhollow Road 555-010-9123"
    (one,) = indexed.add({"id": "new", "title": title}, "left" if link else None).entities
    (other,) = indexed.add({"id": "newer", "title": f"Mrs {title}"}, "right" if link else None).entities
    assert one == other


def test_an_added_acronym_meets_a_name_that_was_indexed_before_it(monkeypatch):
    monkeypatch.setattr(index, "TERMS_KEPT_FROM", 0)
    names = PEOPLE.select(name=pl.concat_str("last_name", "address", separator=" ")).drop_nulls()
    rows = pl.concat([names, pl.DataFrame({"name": ["Xenon Quarry Zinc Works"]})])
    project = samewise.dedupe(rows, kinds={"name": "company"})
    project.lookup("Ann Lee")
    project.add({"name": "XQZW"})
    resolution = project._state.run.resolution
    assert sorted(resolution.record[-2:]) in resolution.candidates.tolist()


@pytest.fixture
def large(monkeypatch):
    """Has every table treated as a large one."""
    for module in (active_learning, rescoring):
        monkeypatch.setattr(module, "LARGE_TABLE", 0)


def doubtful_labels(project):
    doubtful = project.pairs.sort((pl.col("score") - 0.5).abs(), "left_id")["left_id", "right_id"].head(30)
    return doubtful.with_columns(label=pl.int_range(30) % 2)


@pytest.mark.parametrize("link", [False, True])
def test_no_answer_about_a_large_table_needs_a_run_and_each_gives_what_one_does(
    tmp_path, monkeypatch, large, link
):
    monkeypatch.setattr(reclustering, "MOST_RECLUSTERED", 1)
    project = start(link, folder=tmp_path)
    labels, sure = doubtful_labels(project), project.pairs.filter(decision="match")["left_id", "right_id"]
    steps = [
        lambda opened: opened.import_labels(labels[:1]),
        lambda opened: opened.undo(),
        lambda opened: opened.import_labels(labels[:25]),
        lambda opened: opened.tell(sure.row(0), False),
        lambda opened: opened.undo(),
        lambda opened: opened.split(sure["left_id"][5]),
    ]
    for step in steps:
        with monkeypatch.context() as patch:
            patch.delattr("samewise.project.state.whole_run")
            step(samewise.open(tmp_path))
            taken_in = outcome(project)
        assert taken_in == outcome(project.run(saved_rows=True))


def test_one_answer_about_a_large_table_changes_no_other_score(large):
    project = start(link=False)
    answered, before = doubtful_labels(project)[:1], project.pairs
    project.import_labels(answered)
    both = before.join(project.pairs, ["left_id", "right_id"]).join(answered, ["left_id", "right_id"], "anti")
    assert both.height > 0.99 * before.height
    assert both["score"].equals(both["score_right"])


def test_the_pairs_that_a_learner_passes_over_in_a_large_table_are_decided_the_same(monkeypatch, large):
    def taught():
        project = start(link=False)
        project.label(project.oracle(MADE.truth[:1150]), budget=40)
        return project.pairs.filter(pl.col("decision") != "distinct").sort("left_id", "right_id")

    passed_over = taught()
    monkeypatch.setattr("samewise.learning.default.NO_DOUBT", np.inf)
    corrected = taught()
    assert passed_over.drop("score").equals(corrected.drop("score"))
    assert not passed_over["score"].equals(corrected["score"])


def test_answers_after_an_addition_need_no_run_and_can_be_undone(monkeypatch):
    project = start(link=False)
    labels = doubtful_labels(project)
    project.import_labels(labels[:20])
    monkeypatch.delattr("samewise.project.state.whole_run")
    project.add(PEOPLE[1150:])
    before = outcome(project)
    project.import_labels(labels[20:])
    assert outcome(project) != before
    project.undo()
    assert outcome(project)[0] == before[0]


@pytest.mark.parametrize("link", [False, True])
def test_further_answers_fit_only_the_learner_and_give_what_a_run_does(tmp_path, monkeypatch, link):
    project = start(link, folder=tmp_path)
    labels = doubtful_labels(project)
    project.import_labels(labels[:10])
    with monkeypatch.context() as patch:
        patch.delattr("samewise.project.state.whole_run")
        samewise.open(tmp_path).decide(match_from=0.95).import_labels(labels[10:20])
        samewise.open(tmp_path).import_labels(labels[20:])
    assert outcome(project) == outcome(project.run(saved_rows=True))
