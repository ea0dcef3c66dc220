"""How high the list of suspicious entities puts wrong merges: planted ones, and a default run's own.

One in a hundred true entities is drawn at random, and merged with its nearest other entity. Nearness is the
cosine of TF-IDF vectors of three-letter runs, over all of a row's values. It is taken either between whole
entities (the sums of their rows' vectors) or between their two closest rows.

An entity of a default run is impure if it holds rows of two true entities. AP is average precision.
"""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

from benchmarks import harness
from benchmarks.accuracy import start
from benchmarks.data_sets import PUBLIC
from samewise.explain.suspicious import rank

PLANTED_IN = ("historical_50k", "musicbrainz_20k")
PLANTED = 0.01
TOP = 0.02  # of the list, which leaves out entities of one record
TARGET = 0.8


def vectors_of(records):
    texts = records.drop("id").select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()
    return TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32).fit_transform(texts)


def plant(vectors, truth, nearness, seed):
    """The clustering with the merges, and the merged entities. No entity is in two merges."""
    entities = truth.max() + 1
    members = sparse.csr_array((np.ones(len(truth), np.float32), (truth, np.arange(len(truth)))))
    owner = truth
    if nearness == "entities":
        vectors, owner = normalize(members @ vectors), np.arange(entities)
    clustering, taken, merged = truth.copy(), np.zeros(entities, bool), []
    for entity in np.random.default_rng(seed).permutation(entities):
        if len(merged) == round(PLANTED * entities):
            break
        if not taken[entity]:
            taken[entity] = True
            cosine = (vectors @ vectors[owner == entity].T.toarray()).max(axis=1)
            neighbour = owner[np.where(taken[owner], -1, cosine).argmax()]
            taken[neighbour], clustering[truth == neighbour] = True, entity
            merged.append(entity)
    return clustering, np.array(merged)


def true_entities(project, data):
    """By row, numbered from 0."""
    truth = pl.read_csv(data / "truth.csv", infer_schema=False)
    rows = project.entities.select("_source", id="_id").with_row_index()
    if "entity" in truth.columns:
        return np.unique(rows.join(truth, "id", maintain_order="left")["entity"], return_inverse=True)[1]
    ends = [
        truth.join(rows.filter(_source=side), left_on=f"{side}_id", right_on="id", maintain_order="left")[
            "index"
        ]
        for side in ("left", "right")
    ]
    return connected_components(sparse.coo_array((np.ones(truth.height), ends), (rows.height,) * 2))[1]


def planted(project, data, seeds):
    """The ranking is given the clustering alone. Its model is that of a run that saw no clustering."""
    state, truth = project._state, true_entities(project, data)
    matcher, vectors = state.matcher(), vectors_of(state.run.sources[0].rows)
    for nearness in ("entities", "rows"):
        found = []
        for seed in range(seeds):
            clustering, merged = plant(vectors, truth, nearness, seed)
            listed = rank(state.run, matcher, [], pl.Series(clustering)).frame(None)["_entity"]
            found.append(np.isin(merged, listed.head(int(TOP * len(listed)))).mean())
        figures = (f"{figure:.3f}" for figure in (TARGET, np.mean(found), min(found)))
        yield nearness, str(len(merged)), str(int(TOP * len(listed))), *figures


def real(project, data):
    """Beside the list, the plain alternative: entities in the order of their least `_confidence`."""
    entities = (
        project.entities.select("_entity", "_confidence", truth=true_entities(project, data))
        .group_by("_entity")
        .agg(pl.col("_confidence").min(), impure=pl.col("truth").n_unique() > 1)
    )
    listed = project.suspicious().join(entities, "_entity", maintain_order="left")
    impure, worth_a_look = listed["impure"].to_numpy(), listed["suspicion"].to_numpy() > 0.5
    if not impure.any():
        return str(len(impure)), "0", *[""] * 6
    shares = (
        impure.mean(),
        average_precision_score(impure, listed["suspicion"]),
        average_precision_score(impure, -listed["_confidence"]),
        impure[: len(impure) // 10].sum() / impure.sum(),
        worth_a_look.mean(),
        worth_a_look[impure].mean(),
    )
    return str(len(impure)), str(impure.sum()), *(f"{share:.3f}" for share in shares)


def main() -> None:
    parser = harness.parser(__doc__, PUBLIC)
    parser.add_argument("--seeds", type=int, default=5, help="how many times to plant the merges")
    options = parser.parse_args()
    headings = "Listed", "Impure", "AP by chance", "AP", "AP by confidence", "In top 10%"
    table, plantings = harness.Table("Data set", *headings, "Over 0.5", "Impure over 0.5"), []
    for each in options.sets:
        data = options.shared / "data" / each.name
        project = start(data)
        table.row(each.name, *real(project, data))
        if each.name in PLANTED_IN:
            plantings += [(each.name, *cells) for cells in planted(project, data, options.seeds)]
    print()
    table = harness.Table("Data set", "Nearest by", "Planted", "Top 2%", "Target", "Found", "At worst")
    for cells in plantings:
        table.row(*cells)


if __name__ == "__main__":
    main()
