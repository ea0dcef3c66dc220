"""The unmerged pairs among which an audit looks for missed matches, the likeliest first.

Two searches propose them. One is the model's own. The other is TF-IDF over the raw rows, which knows nothing
of the fields, the settings or the model, and so still works when those are what went wrong.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from samewise.blocking.pairs import pack, union, unpack
from samewise.compare.evidence import Evidence
from samewise.compiled import Floats, Ints, Longs, in_batches, kernel
from samewise.fields.schema import Schema
from samewise.model.protocol import probability, score
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.results.run import Resolution, Run
from samewise.pipeline.results.summary import shown_columns
from samewise.pipeline.scoring import HOPELESS
from samewise.tables.columns import column
from samewise.tables.source import Source

# These bound the text search's time. A small table is searched exactly, and a large one by its rarest terms.
TEXT_PAIRS = 1_000_000  # neighbours of all rows together
FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 3, 200  # of one row
POSTINGS = 300_000_000  # entries of the index that all rows together may visit
MOST_ROWS_FOR_TRIGRAMS = 200_000  # a larger table is searched by whole words only
NEIGHBOURS_SCORED = 5  # of each row, which the model also scores

RANK_POWER = 0.25  # a cosine is divided by this power of the neighbour's rank, as crowded rows match less
FEW_ENTITIES = 100  # with no more than these, the pairs that neither search finds are added at the end
ENDS = ["one", "other"]
MOST_ENTITIES = 8  # that stand for a record whose identical rows were kept apart


class Vectors(NamedTuple):
    """A sparse matrix by row, in the form that a kernel takes."""

    start: Longs
    column: Ints
    weight: Floats

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Vectors":
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


def near_entities(run: Run, matcher: Matcher) -> pl.DataFrame:
    """Return pairs of entities, `one` and `other`, likeliest first, with their `pairs` of rows and `chance`.

    In a link, those pairs are of `one`'s left rows and `other`'s right rows. `chance` is the share of them
    that the model expects to match. The searches take turns in the order, pair of rows for pair of rows.
    """
    entity, (neighbours, cosines) = run.resolution.entity.astype(np.int64), text_neighbours(run)
    row, rank = np.nonzero(cosines)
    ends = np.sort([row, neighbours[row, rank]], axis=0)  # in a link, the left row is then first
    by_text = pl.DataFrame({"one": entity[ends[0]], "other": entity[ends[1]], "cosine": cosines[row, rank]})
    by_text = by_text.with_columns(rank=rank)
    closest = pack(*run.resolution.record[ends[:, rank < NEIGHBOURS_SCORED]])
    found = pl.concat([by_text, _scored_by_model(matcher, run.resolution, closest)], how="diagonal")
    if not run.link:
        found = found.with_columns(one=pl.min_horizontal(ENDS), other=pl.max_horizontal(ENDS))
    if (entities := entity.max() + 1) <= FEW_ENTITIES:
        one, other = (
            np.indices((entities, entities)).reshape(2, -1) if run.link else np.triu_indices(entities)
        )
        found = pl.concat([found, pl.DataFrame({"one": one, "other": other})], how="diagonal")
    near = (
        found.filter(pl.col("one") != pl.col("other"))
        .group_by(ENDS)
        .agg(pl.col("matches").sum(), text=pl.col("cosine").mean() / (1 + pl.col("rank").min()) ** RANK_POWER)
        .sort(ENDS)
    )
    sides = np.split(entity, [run.sources[0].rows.height]) if run.link else (entity, entity)
    lefts, rights = (np.bincount(side, minlength=entities) for side in sides)
    return _ranked(near.with_columns(pairs=lefts[near["one"]] * rights[near["other"]]))


def _ranked(near: pl.DataFrame) -> pl.DataFrame:
    """Sort pairs of entities by how few pairs of rows come before them in either search's own order."""
    near = near.filter(pl.col("pairs") > 0).with_columns(chance=pl.col("matches") / pl.col("pairs"))
    for search in ("chance", "text"):
        # Rounded, since sums that were taken on several threads differ in their last digits.
        near = near.sort(
            pl.col(search).round_sig_figs(4), descending=True, nulls_last=True, maintain_order=True
        )
        before = pl.col("pairs").cum_sum() - pl.col("pairs") / 2
        near = near.with_columns(pl.when(pl.col(search) > 0).then(before).alias(f"before_by_{search}"))
    return near.sort(pl.min_horizontal("^before_by_.*$"), nulls_last=True, maintain_order=True)


def _scored_by_model(matcher: Matcher, resolution: Resolution, further: Longs) -> pl.DataFrame:
    """Score the run's candidates, and further packed pairs of records, wherever they lie between entities."""
    corpus, link = matcher.context.corpus, matcher.context.link
    entities = _entities_of_records(resolution)
    parted = entities.filter(place=1)["record"].to_numpy()  # records whose rows are in several entities

    left, right = unpack(union(pack(*resolution.candidates.T), further))
    entity = np.empty(corpus.records.size, np.int64)
    entity[resolution.record] = resolution.entity
    entity[parted] = -1 - np.arange(len(parted))
    apart = entity[left] != entity[right]
    left, right = left[apart], right[apart]
    chance = probability(_odds(matcher, corpus.compare(left, right)))
    if link:
        turn = corpus.records.source[left] > corpus.records.source[right]
        left, right = np.where(turn, right, left), np.where(turn, left, right)
    else:  # Identical rows that were kept apart get even odds, halved as the joins give each pair twice.
        left, right = np.append(left, parted), np.append(right, parted)
        chance = np.append(chance, np.full(len(parted), 0.25))
    return (
        pl.DataFrame({"record": left, "partner": right, "chance": chance.astype(np.float64)})
        .join(entities, on="record")
        .join(entities, left_on="partner", right_on="record")
        .select(
            one="entity",
            other="entity_right",
            matches=pl.col("chance") * pl.col("rows") * pl.col("rows_right"),
        )
    )


def _odds(matcher: Matcher, evidence: Evidence) -> Floats:
    """Score the pairs. As in a run, the learner skips those that the model finds hopeless."""
    *model, last = matcher.passes
    if not last.taught:
        return score(matcher.passes, matcher.context, evidence)
    odds = score(model, matcher.context, evidence)
    hopeful = np.flatnonzero(odds > HOPELESS)
    odds[hopeful] = last.score(matcher.context, evidence.take(hopeful), odds[hopeful])
    return odds


def _entities_of_records(resolution: Resolution) -> pl.DataFrame:
    """Return each record's entities, with how many of its `rows` are in each."""
    keys, rows = np.unique(resolution.record.astype(np.int64) << 32 | resolution.entity, return_counts=True)
    record, entity = unpack(keys)
    place = np.arange(len(keys)) - np.searchsorted(record, record)
    found = pl.DataFrame({"record": record, "entity": entity.astype(np.int64), "rows": rows, "place": place})
    return found.filter(place < MOST_ENTITIES)


def text_neighbours(run: Run) -> tuple[Ints, Floats]:
    """Return, by row and rank, the most similar rows of other entities and their cosines. A gap has 0."""
    vectors = _tf_idf(run)
    rows, terms = vectors.shape
    by_row, by_term = Vectors.of(vectors), Vectors.of(vectors.T.tocsr())
    count = min(max(TEXT_PAIRS // rows, FEWEST_NEIGHBOURS), MOST_NEIGHBOURS)
    neighbours, cosines = np.zeros((rows, count), np.int32), np.zeros((rows, count), np.float32)
    side = run.source_of_row if run.link else run.resolution.entity
    groups = np.column_stack((run.resolution.entity, side)).astype(np.int32)

    def search(at: slice) -> None:
        buffers = np.zeros(rows, np.float32), np.empty(rows, np.int32), np.zeros(terms, np.float32)
        _search(at.start, by_row, by_term, groups, POSTINGS // rows, *buffers, neighbours[at], cosines[at])

    in_batches(search, rows)
    order = np.argsort(-cosines, axis=1, kind="stable")
    return np.take_along_axis(neighbours, order, 1), np.take_along_axis(cosines, order, 1)


def _tf_idf(run: Run) -> sparse.csr_array:
    """Return each row's unit vector of words and trigrams, from all its columns. Rarer terms come first."""
    texts = pl.concat(_texts(source, run.schema) for source in run.sources).to_frame("word")
    plain = pl.col("word").str.normalize("NFKD").str.to_lowercase().str.replace_all(r"\p{M}", "")
    words = texts.select(plain.str.extract_all(r"[\p{L}\p{N}]+")).with_row_index("row")
    words = words.explode("word").drop_nulls()
    number = _numbered(words["word"])
    holds = _incidence(words["row"], number, texts.height)
    if texts.height <= MOST_ROWS_FOR_TRIGRAMS:
        spelling = words.select(number=number, padded=" " + pl.col("word") + " ").unique()
        spelling = spelling.with_columns(at=pl.int_ranges(pl.col("padded").str.len_chars() - 2)).explode("at")
        trigram = _numbered(spelling["padded"].str.slice(spelling["at"], 3))
        itself = sparse.eye_array(holds.shape[1], dtype=np.float32, format="csr")
        holds = holds @ sparse.hstack(
            (itself, _incidence(spelling["number"], trigram, holds.shape[1])), "csr"
        )
    frequency = np.bincount(holds.indices, minlength=holds.shape[1])
    by_rarity = np.argsort(frequency, kind="stable")
    vectors = sparse.csr_array(holds.tocsc()[:, by_rarity])
    vectors.data = np.log1p(texts.height / frequency[by_rarity]).astype(np.float32)[vectors.indices]
    vectors.data /= np.repeat(np.sqrt(vectors.power(2).sum(axis=1)), np.diff(vectors.indptr))
    return vectors


def _texts(source: Source, schema: Schema) -> pl.Series:
    """Return each row's cells as one text, with the ignored columns but without a mere id."""
    cells = (column(source.rows, name) for name in shown_columns(source, schema))
    nothing = pl.repeat("", source.rows.height)
    return pl.select(pl.concat_str(nothing, *cells, separator=" ", ignore_nulls=True)).to_series()


def _numbered(texts: pl.Series) -> pl.Series:
    """Return each text's place among the distinct ones, in order. This is quicker than `rank`."""
    distinct = texts.unique().sort()
    return texts.replace_strict(distinct, pl.int_range(len(distinct), eager=True), return_dtype=pl.Int64)


def _incidence(row: pl.Series, column: pl.Series, rows: int) -> sparse.csr_array:
    shape = rows, column.n_unique()
    return sparse.csr_array((np.ones(len(row), np.float32), (row.to_numpy(), column.to_numpy())), shape)


@kernel
def _search(
    first: int,
    by_row: Vectors,
    by_term: Vectors,
    groups: Ints,
    allowance: int,
    partial: Floats,
    touched: Ints,
    own: Floats,
    neighbours: Ints,
    cosines: Floats,
) -> None:
    """Find each row's neighbours by as many of its rarest terms as the allowance buys, then compare in full.

    A neighbour must differ from the row in both columns of `groups`.
    """
    for at in range(len(neighbours)):
        row, best, similarity = first + at, neighbours[at], cosines[at]
        count, left = 0, allowance
        for entry in range(by_row.start[row], by_row.start[row + 1]):
            term = by_row.column[entry]
            own[term] = by_row.weight[entry]
            left -= by_term.start[term + 1] - by_term.start[term]
            for posting in range(by_term.start[term], by_term.start[term + 1] if left >= 0 else 0):
                other = by_term.column[posting]
                if partial[other] == 0:
                    touched[count] = other
                    count += 1
                partial[other] += own[term] * by_term.weight[posting]
        for other in touched[:count]:
            if groups[other, 0] != groups[row, 0] and groups[other, 1] != groups[row, 1]:
                place = len(best)  # an insertion sort keeps the best so far in order
                while place > 0 and partial[other] > similarity[place - 1]:
                    if place < len(best):
                        best[place], similarity[place] = best[place - 1], similarity[place - 1]
                    place -= 1
                if place < len(best):
                    best[place], similarity[place] = other, partial[other]
            partial[other] = 0
        for place in range(len(best)):
            if similarity[place] > 0:
                similarity[place] = 0
                for entry in range(by_row.start[best[place]], by_row.start[best[place] + 1]):
                    similarity[place] += own[by_row.column[entry]] * by_row.weight[entry]
        for entry in range(by_row.start[row], by_row.start[row + 1]):
            own[by_row.column[entry]] = 0
