import numpy as np
import polars as pl
import pytest

from training.synthetic import FAMILIES, structure
from training.synthetic.dice import Dice
from training.synthetic.structure import draw_structure

ONE_COLUMN = ("titles", "listings", "values", "firms", "joins")


@pytest.fixture
def small(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(structure, "SIZES", {(40, 200): 1})
    for name in list(structure.OWN_SIZES):
        monkeypatch.delitem(structure.OWN_SIZES, name)


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize("family", FAMILIES)
def test_a_data_set_is_text_tables_with_an_entity_for_each_row(family: str) -> None:
    layouts = set()
    for seed in range(12):
        data_set = FAMILIES[family](seed)
        assert (
            list(data_set.tables)
            == list(data_set.entities)
            == (["left", "right"] if data_set.link else ["records"])
        )
        for name, table in data_set.tables.items():
            assert set(table.dtypes) == {pl.String}
            assert table.height == len(data_set.entities[name]) > 0
            layouts.add(tuple(table.columns))
    assert len(layouts) > (1 if family in ONE_COLUMN else 8)


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize("family", FAMILIES)
def test_the_seed_decides_the_data_set(family: str) -> None:
    one, again = FAMILIES[family](3), FAMILIES[family](3)
    for name, table in one.tables.items():
        assert table.equals(again.tables[name])
        assert np.array_equal(one.entities[name], again.entities[name])


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize("family", FAMILIES)
def test_different_entities_hardly_ever_have_identical_rows(family: str) -> None:
    rows = clashes = 0
    for seed in range(8):
        data_set = FAMILIES[family](seed)
        for name, table in data_set.tables.items():
            rows += table.height
            clashes += table.with_columns(entity=data_set.entities[name]).n_unique() - table.n_unique()
    assert clashes < 0.02 * rows


def test_structures_run_from_no_duplicates_to_huge_entities_and_from_no_overlap_to_full() -> None:
    largest, overlaps = set(), set()
    for drawn in (draw_structure(Dice(seed), structure.SHAPES) for seed in range(150)):
        sizes = np.bincount([entity for source in drawn.sources for entity in source])
        assert sizes.min() > 0
        if drawn.link:
            left, right = map(set, drawn.sources)
            overlaps.add(len(left & right) / min(len(left), len(right)))
        else:
            largest.add(sizes.max())
    assert {1, 2} <= largest
    assert max(largest) > 100
    assert {0, 1} <= overlaps
