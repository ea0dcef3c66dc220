"""Compare the records inside each entity, and rank the entities by their worst rift."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import polars as pl

from samewise.clustering.constraints import Answer
from samewise.compare.evidence import Evidence
from samewise.compare.levels import MISSING
from samewise.compiled import Flags, Floats, Ints, Longs, in_threads
from samewise.errors import SamewiseError
from samewise.explain.evidence import quoted
from samewise.explain.suspicious.splits import Bonds, Pieces, WeakestSplits, cut_into_pieces, find_rifts
from samewise.fields.schema import Field
from samewise.model.features import SURE
from samewise.model.fellegi_sunter import fit_weighting
from samewise.model.protocol import ScoringContext, probability, score
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.results.frames import rounded
from samewise.pipeline.results.run import Run
from samewise.tables.columns import column

# In nats of a field's weight. Nearer to 0, a reason names fields that hardly matter.
AGAINST, TIE = -0.5, 1.0
CLASHES_NAMED = 3
FEW_TIES = 2


def reasons(run: Run, rifts: WeakestSplits, rows: Longs) -> pl.DataFrame:
    """`columns`, those that disagree, and `reason`."""
    fields = run.schema.fields
    against = pl.concat(_against(run, rifts, at) for at in range(len(fields)))
    against = against.sort("place", "weight", maintain_order=True).unique(
        ["place", "name"], keep="first", maintain_order=True
    )
    # Agreeing can count against a match too, as in a column that says which system a row came from.
    is_same = pl.col("odd").str.to_lowercase() == pl.col("usual").str.to_lowercase()
    said = pl.format("{} ({} against {})", "name", quoted(pl.col("odd")), quoted(pl.col("usual")))
    place, field = np.nonzero(rifts.weights > TIE)
    ties = pl.DataFrame({"place": place, "ties": pl.Series([each.name for each in fields]).gather(field)})
    counts = {"with_it": rifts.odd_rows - 1, "others": rows - rifts.odd_rows}
    facts = pl.DataFrame({"place": np.arange(len(rows)), "score": probability(rifts.odds), **counts})
    for part in (
        against.filter(~is_same).select("place", columns="name", clashes=said),
        against.filter(is_same).select("place", same="name"),
        ties,
    ):
        facts = facts.join(part.group_by("place").agg(pl.all()), "place", "left", maintain_order="left")
    return facts.select(pl.col("columns").fill_null([]), reason=_reason())


def _reason() -> pl.Expr:
    """Each sentence is null where it has nothing to say."""
    with_it, others, clashes, ties = (pl.col(name) for name in ("with_it", "others", "clashes", "ties"))
    subject = _counted(with_it + 1, "This row", "This row and {} like it", with_it)
    verb = _counted(with_it + 1, "differs", "differ")
    rest = _counted(others, "the other row", "the other {} rows", others)
    more = clashes.list.len().cast(pl.Int64) - CLASHES_NAMED
    further = pl.when(more > 0).then(pl.format(", and in {} more", more)).otherwise(pl.lit(""))
    named = _listed(clashes.list.head(CLASHES_NAMED))
    percent = (pl.col("score") * 100).round().clip(1, 99).cast(pl.Int64)
    sentences = (
        pl.format("{} {} from {} in {}{}.", subject, verb, rest, named, further).fill_null(
            pl.format("Nothing in {} contradicts {}.", subject.str.to_lowercase(), rest)
        ),
        pl.format("They have the same {}, as matching rows seldom do.", _listed(pl.col("same"))),
        pl.when(ties.is_null()).then(pl.lit("No column ties them together.")),
        pl.when(ties.list.len() <= FEW_TIES).then(pl.format("They are tied only by {}.", _listed(ties))),
        pl.format("The model scores the match at {}%.", percent),
    )
    return pl.concat_str(sentences, separator=" ", ignore_nulls=True)


def _counted(count: pl.Expr, one: str, several: str, *numbers: pl.Expr) -> pl.Expr:
    return pl.when(count == 1).then(pl.lit(one)).otherwise(pl.format(several, *numbers))


def _listed(items: pl.Expr) -> pl.Expr:
    count, last = items.list.len().cast(pl.Int64).fill_null(1), items.list.last()
    return (
        pl.when(count == 1).then(last).otherwise(items.list.head(count - 1).list.join(", ") + " and " + last)
    )


def _against(run: Run, rifts: WeakestSplits, field: int) -> pl.DataFrame:
    """The rifts in which a field speaks against a match, with both sides' values."""
    weight = rifts.weights[:, field]
    place = np.flatnonzero((weight < AGAINST) & rifts.odd_filled[:, field])
    odd, usual = (
        _as_written(run, run.schema.fields[field], rows)
        for rows in (rifts.odd_row[place], rifts.usual_row[place, field])
    )
    return pl.DataFrame(
        {
            "place": place,
            "weight": weight[place],
            "name": odd["name"],
            "odd": odd["value"],
            "usual": usual["value"],
        }
    )


def _as_written(run: Run, field: Field, rows: Longs) -> pl.DataFrame:
    """By row: the `name` of the column that holds the field, and its untouched `value`."""
    names, values = (pl.Series(dtype=pl.String).extend_constant(None, len(rows)) for _ in range(2))
    for at, source in enumerate(run.sources):
        place = np.flatnonzero(run.source_of_row[rows] == at)
        within = rows[place] - np.searchsorted(run.source_of_row, at)
        full_name = reading.full_name if (reading := field.readings.get(source.name)) else None
        own = [name for name in field.columns.get(source.name, ()) if name != full_name]
        # A part of a name is cut from the full name only where its own column is empty.
        for headers in filter(None, ([full_name] if full_name else [], own)):
            cells = (column(source.rows, name).gather(within) for name in headers)
            text = (
                pl.select(pl.concat_str(cells, separator=" ", ignore_nulls=True))
                .to_series()
                .str.strip_chars()
            )
            filled = (text != "").to_numpy()
            names.scatter(place[filled], " + ".join(headers))
            values.scatter(place[filled], text.filter(filled))
    return pl.DataFrame({"name": names, "value": values})


HALF_WAY = 10.0  # nats of doubt that show as a suspicion of 0.75


@dataclass(frozen=True)
class Ranking:
    run: Run
    keys: pl.Series  # by row: its entity, as the user knows it
    rifts: WeakestSplits  # worst first, one for each entity
    rows: Longs  # of each rift's entity

    def frame(self, limit: int | None) -> pl.DataFrame:
        if limit is not None and (not isinstance(limit, Integral) or limit < 0):
            raise SamewiseError(f"limit is a number of entities, not {limit!r}")
        rifts, rows = WeakestSplits._make(part[:limit] for part in self.rifts), self.rows[:limit]
        odd = self.run.records[rifts.odd_row]
        listed = {
            "_entity": self.keys.gather(rifts.odd_row),
            "_source": odd["source"],
            "_id": odd["id"],
            "suspicion": rounded(0.5 + rifts.doubt / (np.abs(rifts.doubt) + HALF_WAY) / 2),
            "rows": rows,
            "odd_rows": rifts.odd_rows,
        }
        return pl.DataFrame(listed).hstack(reasons(self.run, rifts, rows))


def rank(run: Run, matcher: Matcher, answers: Sequence[Answer], keys: pl.Series | None = None) -> Ranking:
    """With `keys`, of that clustering and not the run's own. A row without a key stands alone."""
    context, record = matcher.context, run.resolution.record
    if keys is None:
        keys, entity = pl.Series(run.entity_ids), run.resolution.entity.astype(np.int64)
    else:
        entity = keys.rank("dense").cast(pl.Int64).fill_null(0).to_numpy(writable=True)
        entity[entity == 0] = len(entity) + 1 + np.arange(keys.null_count())
    # The empty batch gives the results their shape when there is nothing to compare.
    batches = [Pieces(*np.zeros((3, 0, 2), np.int64)), *cut_into_pieces(entity, record, answers)]
    records = [record[pieces.row] for pieces in batches]
    compared = [_compared(context, members) for members in records]
    evidence = _compare(context, records, compared)
    odds = np.clip(score(matcher.passes, context, evidence), -SURE, SURE)
    weighting = fit_weighting(context, evidence, probability(odds))
    weights = weighting.weights(context, evidence)
    weights[evidence.level == MISSING] = -np.inf
    ends = np.cumsum([0, *(pairs.sum() for pairs in compared)])

    def rifts_of(at: int) -> WeakestSplits:
        own, pairs = slice(ends[at], ends[at + 1]), compared[at]
        bonds = Bonds(
            compared=pairs | pairs.swapaxes(1, 2),
            odds=_both_ways(odds[own], pairs, 0),
            weights=_both_ways(weights[own], pairs, -np.inf),
            filled=context.corpus.records.hashes[records[at]] != 0,
        )
        return find_rifts(batches[at], bonds, weighting.prior)

    rifts = WeakestSplits(*map(np.concatenate, zip(*in_threads(rifts_of, range(len(batches))), strict=True)))
    order = np.lexsort((record[rifts.odd_row], -rifts.doubt))[: (rifts.doubt > -np.inf).sum()]
    order = order[np.sort(np.unique(entity[rifts.odd_row[order]], return_index=True)[1])]
    rifts = WeakestSplits._make(part[order] for part in rifts)
    return Ranking(run, keys, rifts, np.bincount(entity)[entity[rifts.odd_row]])


def _compared(context: ScoringContext, records: Ints) -> Flags:
    """Each pair once. A link's model knows nothing of two records of one source."""
    source = context.corpus.records.source[records]
    return np.asarray(np.triu((source[:, :, None] != source[:, None]) | (not context.link), 1))


def _compare(context: ScoringContext, records: Sequence[Ints], compared: Sequence[Flags]) -> Evidence:
    ends = []
    for members, pairs in zip(records, compared, strict=True):
        piece, one, other = np.nonzero(pairs)
        ends.append((members[piece, one], members[piece, other]))
    left, right = np.concatenate(ends, axis=1)
    return context.corpus.compare(np.minimum(left, right), np.maximum(left, right))


def _both_ways(values: Floats, pairs: Flags, otherwise: float) -> Floats:
    square = np.full((*pairs.shape, *values.shape[1:]), otherwise, np.float32)
    square[pairs] = square.swapaxes(1, 2)[pairs] = values
    return square
