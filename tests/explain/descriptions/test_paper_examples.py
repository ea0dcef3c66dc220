"""The paper's four examples, on a table of the same shape as its own, with made-up songs."""

import polars as pl
import pytest

import samewise
from samewise.explain.descriptions.partitions import Preferences

SONGS = pl.DataFrame(
    [
        ("1", "1", "Dust on the Dashboard", "Wade Harlan", "Long Haul", "Outlaw"),
        ("2", "1", "Dust on the Dashboard", "Wade Harlan", "Long Haul", "Outlaw"),
        ("3", "1", "Dust on the Dashboard", "Wade Harlan", "Long Haul (Live)", "Outlaw"),
        ("4", "2", "Millie", "Kit Ormond", "Long Haul", "Bluegrass"),
        ("5", "3", "No Way Back (Unplugged)", "Cole Danvers", "Salt Air", "Bluegrass"),
        ("6", "3", "No Way Back (Unplugged)", "Cole Danvers", "Salt Air", "Bluegrass"),
        ("7", "3", "No Way Back (Unplugged)", "Cole Danvers", "Salt Air", "Honky Tonk"),
        ("8", "4", "Paper Lanterns", "Tom Ferris", "Minus", "Soul"),
        ("9", "4", "Paper Lanterns", "Tom Ferris", "Minus", "Soul"),
        ("10", "4", "Paper Lanterns", "Tom Ferris", "Minus", "Soul"),
    ],
    schema=["id", "match", "song", "artist", "album", "genre"],
    orient="row",
)
COLUMNS = ["song", "artist", "genre"]


def describe(table=SONGS, by="match", columns=COLUMNS, **preferences):
    return samewise.describe(table, by=by, id="id", columns=columns, **preferences)


def formulas(description):
    return {
        entity: {each["column"]: set(each["values"]) for each in predicates}
        for entity, predicates in description.formulas.select("entity", "predicates").iter_rows()
    }


def test_example_1_names_each_entity_by_its_song():
    (best,) = describe(coverage=1, degree="low", diversity="low")
    assert formulas(best) == {match: {"song": {song}} for match, song in SONGS["match", "song"].rows()}
    assert (best.coverage, best.degree, best.diversity) == (1, 1, 0)


def test_example_2_changes_the_column_from_one_entity_to_the_next():
    found = describe(coverage=1, degree="low", diversity="high", top=20)
    the_papers = {
        "1": {"song": {"Dust on the Dashboard"}},
        "2": {"artist": {"Kit Ormond"}},
        "3": {"song": {"No Way Back (Unplugged)"}},
        "4": {"genre": {"Soul"}},
    }
    assert (found[0].coverage, found[0].degree, found[0].diversity) == (1, 1, 1)
    # Here the genre is a slightly poorer column than the artist, which serves as well.
    assert formulas(found[0])["4"].keys() <= {"song", "artist"}
    assert the_papers in map(formulas, found)


def test_a_high_degree_uses_every_column_that_it_can():
    (best,) = describe(degree="high")
    assert all(list(formula) == COLUMNS for formula in formulas(best).values())
    assert formulas(best)["3"]["genre"] == {"Bluegrass", "Honky Tonk"}


@pytest.mark.parametrize("preferences", [{"coverage": 0.2}, {"coverage": 0.33, "strict": True}])
def test_example_3_finds_the_one_row_of_another_genre(preferences):
    (best,) = describe(**preferences)
    assert formulas(best) == {"3": {"genre": {"Honky Tonk"}}}
    assert best.formulas["text", "records"].row(0) == ('genre is "Honky Tonk" (elsewhere "Bluegrass")', ["7"])


def test_example_4_finds_the_song_that_was_wrongly_merged():
    merged = SONGS.with_columns(pl.col("match").replace({"1": "1+2", "2": "1+2"}))
    (best,) = describe(merged, columns=["song", "genre"], coverage=0.25, degree="high", strict=True)
    assert formulas(best) == {"1+2": {"song": {"Millie"}, "genre": {"Bluegrass"}}}
    assert best.formulas["records"].to_list() == [["4"]]


def test_the_rows_can_be_grouped_by_genre_and_described_by_album():
    (best,) = describe(by="genre", columns=["album"])
    assert formulas(best)["Bluegrass"] == {"album": {"Salt Air", "Long Haul"}}
    assert formulas(best)["Soul"] == {"album": {"Minus"}}


def test_the_coverage_interval_widens_with_the_square_of_the_coverage():
    assert Preferences(0.5).interval == pytest.approx((0.465, 0.535))
    assert Preferences(1).interval == pytest.approx((0.86, 1.14))
