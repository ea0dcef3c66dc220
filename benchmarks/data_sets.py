"""The data sets, and what Samewise aims for on them."""

from dataclasses import dataclass
from pathlib import Path

# Only the first half of the public sets has a say in which training is shipped.
CHOOSING, HELD_OUT = "choosing", "held out"


@dataclass(frozen=True)
class DataSet:
    name: str
    target: float  # pairwise F1 with no labels
    taught_target: float  # after 100 answers
    half: str = HELD_OUT
    has_splink_model: bool = True


PUBLIC = (
    DataSet("febrl3", 0.999, 0.999, CHOOSING),
    DataSet("febrl4", 0.999, 0.999, HELD_OUT),
    DataSet("fake_1000", 0.980, 0.990, CHOOSING),
    DataSet("historical_50k", 0.940, 0.960, HELD_OUT),
    DataSet("rldata10000", 0.965, 0.990, CHOOSING, has_splink_model=False),
    DataSet("ons_census_cis", 0.998, 0.999, HELD_OUT, has_splink_model=False),
    DataSet("cdc_patients", 0.700, 0.900, CHOOSING, has_splink_model=False),
    DataSet("fodors_zagats", 0.985, 0.995, HELD_OUT),
    DataSet("dblp_acm", 0.990, 0.993, CHOOSING),
    DataSet("dblp_scholar_raw", 0.920, 0.950, HELD_OUT),
    DataSet("cora", 0.880, 0.940, CHOOSING),
    DataSet("musicbrainz_20k", 0.981, 0.993, HELD_OUT),
    DataSet("cddb", 0.860, 0.945, CHOOSING, has_splink_model=False),
    DataSet("abt_buy", 0.940, 0.970, HELD_OUT),
    DataSet("amazon_google", 0.710, 0.770, CHOOSING),
    DataSet("walmart_amazon", 0.840, 0.890, HELD_OUT),
    DataSet("dirty_walmart_amazon", 0.780, 0.850, CHOOSING, has_splink_model=False),
    DataSet("names_hospitals", 0.760, 0.840, HELD_OUT, has_splink_model=False),
    DataSet("shopee", 0.500, 0.580, CHOOSING, has_splink_model=False),
    DataSet("imdb_dbpedia", 0.660, 0.720, HELD_OUT, has_splink_model=False),
    DataSet("citations_cytology_screening", 0.985, 0.998, CHOOSING, has_splink_model=False),
    DataSet("citations_stroke", 0.990, 0.998, HELD_OUT, has_splink_model=False),
)
RESHAPED = (
    "fake_1000",
    "febrl3",
    "rldata10000",
    "fodors_zagats",
    "dblp_acm",
    "abt_buy",
    "cora",
    "names_hospitals",
)
SHAPES = ("events", "bookkeeping", "seldom", "orders", "unnamed", "one_cell", "short", "few_matches")
MILLION = DataSet("people1m", 0.990, 0.990)  # generated; the folder's name picks Splink's model


def tables(folder: Path) -> list[Path]:
    """One table to dedupe, or two to link."""
    records = folder / "records.csv"
    return [records] if records.exists() else [folder / "left.csv", folder / "right.csv"]
