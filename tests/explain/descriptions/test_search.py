import json
import math
import tracemalloc
from itertools import combinations, pairwise, product

import numpy as np
import polars as pl
import pytest

import samewise
from samewise import SamewiseError
from samewise.explain.descriptions.partitions import MOST_PREDICATES, Partitions, Preferences

LEVELS = ("low", "high")


def random_table(seed, sizes, columns, values, gaps=0.0):
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(sizes)), sizes)
    table = {"group": group}
    for at in range(columns):
        # Most rows hold their group's usual value, and groups share some values.
        drawn = (
            np.minimum(random.geometric(0.7, len(group)), values) + random.integers(3, size=len(sizes))[group]
        )
        table[f"c{at}"] = ("v" + pl.Series(drawn).cast(pl.String)).set(
            pl.Series(random.random(len(group)) < gaps), None
        )
    return pl.DataFrame(table)


def every_formula(table, group, preferences):
    """Every conjunction of value sets that the two heuristics allow, as its columns and its score."""
    partitions = Partitions(table["group"], table, table["group"])
    rows, (low, high) = table.filter(group=group), preferences.interval
    predicates = []
    for name in table.columns[1:]:
        values, column = rows[name].unique().to_list(), partitions.column(name)
        for chosen in (each for n in range(len(values)) for each in combinations(values, n + 1)):
            held = rows[name].is_in(chosen).to_numpy()
            if low <= held.mean() <= high:
                rarity = 1 - math.log(table[name].is_in(chosen).sum() / held.sum(), table.height / held.sum())
                quality = rarity * (1 + column.consistency) * (1 + column.wordiness) / 4 / len(chosen) ** 0.5
                predicates.append((name, held, quality))
    for degree in range(1, MOST_PREDICATES[preferences.degree] + 1):
        for formula in combinations(predicates, degree):
            names, held, quality = zip(*formula, strict=True)
            coverage = np.all(held, axis=0).mean()
            if len(set(names)) == degree and coverage >= low:
                yield (
                    set(names),
                    preferences.formula_score(1 - np.prod(1 - np.array(quality)), coverage, degree),
                )


@pytest.mark.parametrize(
    ("seed", "coverage", "degree", "diversity"), [*product((1, 2, 3), (0.8, 1), LEVELS, LEVELS)]
)
def test_the_top_descriptions_are_those_of_brute_force(seed, coverage, degree, diversity):
    table, preferences = (
        random_table(seed, [4, 5, 8], 3, 2),
        Preferences(coverage, degree, diversity, top=10, strict=True),
    )
    choices = [found for group in range(3) if (found := list(every_formula(table, group, preferences)))]

    def score(formulas):
        changes = sum(1 - len(a & b) / len(a | b) for (a, _), (b, _) in pairwise(formulas))
        return (sum(score for _, score in formulas) + preferences.change_score * changes) / len(formulas)

    found = samewise.describe(table, "group", **vars(preferences))
    expected = sorted(map(score, product(*choices)), reverse=True)[:10]
    assert [each.score for each in found] == pytest.approx(expected, abs=1e-4)
    assert len({tuple(each.formulas["text"]) for each in found}) == len(found)


@pytest.mark.parametrize(
    ("coverage", "degree", "strict"), [*product((0.1, 0.3, 0.7, 1), LEVELS, (False, True))]
)
def test_a_formula_is_true_of_the_rows_that_it_claims(coverage, degree, strict):
    table = random_table(1, [1, 2, 3, 7, 10, 10, 64, 65, 200], 7, 6, gaps=0.05).with_row_index("id")
    preferences = Preferences(coverage, degree, strict=strict)
    (best,) = samewise.describe(table, "group", id="id", **vars(preferences))
    assert best.formulas.height
    for formula in best.formulas.iter_rows(named=True):
        rows = table.filter(group=int(formula["entity"]))
        held = rows.filter(pl.col(each["column"]).is_in(each["values"]) for each in formula["predicates"])
        assert (held.height, rows.height) == (formula["covered"], formula["rows"])
        assert formula["records"] == held["id"].head(5).cast(pl.String).to_list()
        assert len(formula["predicates"]) <= MOST_PREDICATES[degree]
        low, high = preferences.interval if strict else (0, 0.5) if coverage < 0.5 else (0.5, 1)
        assert low <= held.height / rows.height <= high


def test_the_order_of_the_rows_changes_nothing():
    table = random_table(2, [3] * 30, 5, 3, gaps=0.1)
    for coverage in (0.2, 1):
        one, other = (
            samewise.describe(rows, "group", coverage=coverage)[0].formulas.drop("records")
            for rows in (table, table.sample(fraction=1, shuffle=True, seed=0))
        )
        assert one.equals(other)


@pytest.mark.slow
def test_a_wide_table_and_a_huge_entity_take_memory_in_proportion_to_their_cells():
    table = random_table(3, [5000, 3], 80, 40).with_columns(last="group")
    tracemalloc.start()
    (best,) = samewise.describe(table, "group", degree="high")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * table.height * table.width
    assert best.degree == MOST_PREDICATES["high"]
    assert all("last is" in text for text in best.formulas["text"])


def test_some_entities_can_be_asked_for_in_any_order():
    table = random_table(4, [3] * 12, 3, 3)
    assert samewise.describe(table, "group")[0].formulas["entity"].to_list() == list(map(str, range(12)))
    (some,) = samewise.describe(table, "group", entities=[10, "2", 10])
    assert (some.entities, some.formulas["entity"].to_list()) == (2, ["10", "2"])


def test_a_gap_is_neither_a_description_nor_a_mistake():
    table = pl.DataFrame({"k": ["a", "a", "a", None, "NA"], "name": ["Nan", "N/A", "NULL", "x", "y"]})
    (odd,) = samewise.describe(table, "k", coverage=0.3)
    assert (odd.entities, odd.formulas.height) == (1, 0)
    (named,) = samewise.describe(table.head(2), "k")
    assert named.formulas["text"].to_list() == ['name is "Nan"']
    assert odd.to_dict()["formulas"] == []
    assert odd.formulas.schema == named.formulas.schema


def test_a_difference_that_cannot_be_seen_is_none():
    table = pl.DataFrame({"k": [1] * 3, "name": ["Zo\xeb Lee", "Zoe\u0308 Lee ", "Zo\xeb\xa0Lee"]})
    assert samewise.describe(table, "k")[0].formulas["text"].to_list() == ['name is "Zo\xeb Lee"']


def test_another_word_is_more_telling_than_another_spelling():
    table = pl.DataFrame({"k": [*"aaabbb"], "town": ["Leeds", "Leeds", "LEEDS.", "Bath", "Bath", "York"]})
    assert samewise.describe(table, "k", coverage=0.3)[0].leading(1)["entity"].to_list() == ["b"]


def test_columns_may_have_any_name_and_be_empty():
    table = pl.DataFrame({"^k.*$": [1, 1], "*": ["x" * 99] * 2, "text": ["{}", "{}"], "value": [None, None]})
    (best,) = samewise.describe(table, "^k.*$", degree="high")
    (formula,) = json.loads(best.to_json().encode("ascii"))["formulas"]
    assert formula["text"] == f'* is "{"x" * 60}…", and text is "{{}}"'
    assert formula["predicates"][0]["values"] == ["x" * 99]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"coverage": 80}, "up to 1, not 80"),
        ({"coverage": math.nan}, "coverage"),
        ({"degree": "medium"}, "'low' or 'high'"),
        ({"top": 0}, "from 1 to 20"),
        ({"by": None}, "--by"),
        ({"by": "Group"}, "did you mean 'group'"),
        ({"columns": ["c9"]}, "no column 'c9'"),
        ({"columns": []}, "no column to describe"),
        ({"entities": [7]}, "no entity '7'"),
    ],
)
def test_a_mistake_names_its_cause(asked, cause):
    with pytest.raises(SamewiseError, match=cause):
        samewise.describe(random_table(0, [2], 1, 2), **{"by": "group"} | asked)


def test_clusters_that_a_spreadsheet_rounded_are_refused():
    with pytest.raises(SamewiseError, match="a spreadsheet has rounded it"):
        samewise.describe(pl.DataFrame({"group": ["1.2E+15"] * 2, "name": ["Ann", "Bob"]}), "group")


def test_a_retired_id_describes_the_entity_that_its_rows_are_in_now(tmp_path):
    table = pl.DataFrame({"id": ["a", "b", "c"], "name": ["Annika Lund", "Boris Vale", "Cyrus Holt"]})
    project = samewise.dedupe(table, id="id", folder=tmp_path / "out")
    before = project.entities.filter(pl.col("_id") != "c")["_entity"]
    project.join("a", "b", "Dana")
    (best,) = project.describe(entities=before)
    assert best.formulas["rows"].to_list() == [2]
