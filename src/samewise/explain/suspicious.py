"""Ranking the entities that may hold two different things.

The records inside each entity are compared with each other, to find its weakest split: the way to part it
in two that has the least evidence holding the sides together. The smaller side is the odd group.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.clustering.constraints import Answer, Constraints
from samewise.compare.evidence import Evidence
from samewise.compare.levels import MISSING
from samewise.compiled import Doubles, Flags, Floats, Ints, Longs, in_threads
from samewise.errors import SamewiseError
from samewise.explain.descriptions.description import quoted
from samewise.fields.schema import Field
from samewise.model.features import SURE
from samewise.model.fellegi_sunter import fit_weighting
from samewise.model.protocol import ScoringContext, probability, score
from samewise.pipeline.matcher import Matcher
from samewise.pipeline.results.frames import rounded
from samewise.pipeline.results.run import Run
from samewise.tables.columns import column

# A larger entity is examined in pieces of about this many records, so that the work grows only with the rows.
PIECE = 40
CONFIRMED_KEPT = 8  # how many records stand for a group that the answers have joined
BATCH_PAIRS = 50_000  # enough to hide Python, and few enough to stay in cache
HALF_WAY = 10.0  # the doubt, in nats, that shows as a suspicion of 0.75
CERTAIN = 1e9  # a margin in log-odds that no sum of scores outweighs

# A reason names a field as a clash under the first weight, and as a tie over the second. Nearer to 0, it
# would name fields that hardly matter.
AGAINST, TIE = -0.5, 1.0
CLASHES_NAMED = 3
FEW_TIES = 2


class Members(NamedTuple):
    """The members of entities. A member is a record, which stands for all its identical rows in an entity."""

    row: Longs  # the first of those rows
    rows: Longs  # how many there are
    confirmed: Longs  # members that share a number were said to be the same


class Comparisons(NamedTuple):
    """By piece and two of its members."""

    compared: Flags
    odds: Floats  # the model's log-odds; 0 if not compared
    weights: Floats  # and by field: Fellegi and Sunter's weight; -inf if a value is missing
    filled: Flags  # by piece, one member and field


class WeakestSplits(NamedTuple):
    """By piece."""

    doubt: Doubles  # in nats; -inf if the answers allow no split
    odds: Doubles  # the mean across the split
    weights: Floats  # by field, the best across the split; 0 if one side has no value
    odd_row: Longs  # the row of the odd side that shows the difference best
    odd_filled: Flags  # by field: whether the odd row has a value
    usual_row: Longs  # by field: the most typical row on the other side that has a value


@dataclass(frozen=True)
class Ranking:
    run: Run
    keys: pl.Series  # by row: its entity, as the user knows it
    entity: Longs  # by row: the same as a number
    is_odd: Flags  # by row: whether it is in its entity's odd group
    splits: WeakestSplits  # worst first, one for each entity

    def frame(self, limit: int | None) -> pl.DataFrame:
        if limit is not None and (not isinstance(limit, Integral) or limit < 0):
            raise SamewiseError(f"limit is a number of entities, not {limit!r}")
        splits = WeakestSplits._make(part[:limit] for part in self.splits)
        entity, odd = self.entity[splits.odd_row], self.run.records[splits.odd_row]
        rows, odd_rows = np.bincount(self.entity)[entity], np.bincount(self.entity[self.is_odd])[entity]
        groups = (
            self.run.records.with_columns(entity=self.entity)
            .filter(self.is_odd & np.isin(self.entity, entity))
            .group_by("entity")
            .agg(odd_group=pl.format("{}:{}", "source", "id"))
        )
        listed = {
            "_entity": self.keys.gather(splits.odd_row),
            "_source": odd["source"],
            "_id": odd["id"],
            "suspicion": rounded(0.5 + splits.doubt / (np.abs(splits.doubt) + HALF_WAY) / 2),
            "rows": rows,
            "odd_rows": odd_rows,
        }
        odd_group = pl.DataFrame({"entity": entity}).join(groups, "entity", maintain_order="left")[
            "odd_group"
        ]
        return pl.DataFrame(listed).hstack([*_reasons(self.run, splits, rows, odd_rows), odd_group])

    def odd_group(self, row: int) -> list[int]:
        """Return the other rows of this row's odd group, if the evidence is against its entity."""
        is_doubted = self.entity[row] in self.entity[self.splits.odd_row[self.splits.doubt > 0]]
        if not (is_doubted and self.is_odd[row]):
            return []
        group = np.flatnonzero(self.is_odd & (self.entity == self.entity[row]))
        return [other for other in group.tolist() if other != row]


def rank(run: Run, matcher: Matcher, answers: Sequence[Answer], keys: pl.Series | None = None) -> Ranking:
    """Rank the run's entities, or with `keys` those of another clustering. A row with no key stands alone."""
    context, record = matcher.context, run.resolution.record
    if keys is None:
        keys, entity = pl.Series(run.entity_ids), run.resolution.entity.astype(np.int64)
    else:
        entity = keys.rank("dense").cast(pl.Int64).fill_null(0).to_numpy(writable=True)
        entity[entity == 0] = len(entity) + 1 + np.arange(keys.null_count())
    members, member_of_row = _members(entity, record, answers)
    # The empty batch gives the results their shape when there is nothing to compare.
    batches = [np.zeros((0, 2), np.int64), *_cut_into_pieces(members, entity)]
    records = [record[members.row[pieces]] for pieces in batches]
    compared = [_compared(context, each) for each in records]
    evidence = _compare(context, records, compared)
    odds = np.clip(score(matcher.passes, context, evidence), -SURE, SURE)
    weighting = fit_weighting(context, evidence, probability(odds))
    weights = weighting.weights(context, evidence)
    weights[evidence.level == MISSING] = -np.inf
    ends = np.cumsum([0, *(pairs.sum() for pairs in compared)])

    def splits_of(at: int) -> tuple[WeakestSplits, Flags]:
        own, pairs = slice(ends[at], ends[at + 1]), compared[at]
        comparisons = Comparisons(
            compared=pairs | pairs.swapaxes(1, 2),
            odds=_both_ways(odds[own], pairs, 0),
            weights=_both_ways(weights[own], pairs, -np.inf),
            filled=context.corpus.records.hashes[records[at]] != 0,
        )
        return _weakest_splits(
            Members._make(part[batches[at]] for part in members), comparisons, weighting.prior
        )

    found, sides = zip(*in_threads(splits_of, range(len(batches))), strict=True)
    splits = WeakestSplits(*map(np.concatenate, zip(*found, strict=True)))
    order = np.lexsort((record[splits.odd_row], -splits.doubt))[: (splits.doubt > -np.inf).sum()]
    order = order[np.sort(np.unique(entity[splits.odd_row[order]], return_index=True)[1])]

    side, is_worst = np.zeros(len(members.row)), np.isin(np.arange(len(splits.doubt)), order)
    by_batch = np.split(is_worst, np.cumsum([len(pieces) for pieces in batches])[:-1])
    for pieces, is_odd, worst in zip(batches, sides, by_batch, strict=True):
        side[pieces[worst]] = np.where(is_odd[worst], 1, -1)
    is_odd = _odd_groups(matcher, record[members.row], entity[members.row], members.confirmed, side)
    return Ranking(
        run, keys, entity, is_odd[member_of_row], WeakestSplits._make(part[order] for part in splits)
    )


def _members(entity: Longs, record: Ints, answers: Sequence[Answer]) -> tuple[Members, Longs]:
    """Return the members in the order of their entities, and each row's member."""
    _, row, member, rows = np.unique(
        entity << 32 | record, return_index=True, return_inverse=True, return_counts=True
    )
    inside = (answer for answer in answers if entity[answer.left] == entity[answer.right])
    constraints = Constraints((int(member[left]), int(member[right]), same) for left, right, same in inside)
    return Members(row, rows, constraints.leaders(np.arange(len(row)))), member


def _cut_into_pieces(members: Members, entity: Longs) -> Iterator[Longs]:
    """Yield batches of pieces of one size, as tables of members. An entity of one member is left out."""
    row, _, confirmed = members
    order = np.argsort(confirmed, kind="stable")  # it keeps entities together, since a leader is a member
    order = order[_places_in_runs(confirmed[order])[0] < CONFIRMED_KEPT]

    place, size = _places_in_runs(entity[row[order]])
    # Members that were said to be the same go wherever the first of them goes.
    piece = (place - _places_in_runs(confirmed[order])[0]) * -(-size // PIECE) // size
    _, size = _places_in_runs(entity[row[order]] << 32 | piece)
    for width in np.unique(size[size > 1]).tolist():
        table = order[size == width].reshape(-1, width)
        step = max(BATCH_PAIRS // width**2, 1)
        yield from np.split(table, range(step, len(table), step))


def _places_in_runs(keys: Longs) -> tuple[Longs, Longs]:
    """Return, for each key, its place in its run of equal keys, and the run's length."""
    starts = np.flatnonzero(np.diff(keys, prepend=keys[0] - 1))
    lengths = np.diff(starts, append=len(keys))
    return np.arange(len(keys)) - np.repeat(starts, lengths), np.repeat(lengths, lengths)


def _compared(context: ScoringContext, records: Ints) -> Flags:
    """Mark each pair of a piece once. A link's model knows nothing of two records of one source."""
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


def _odd_groups(matcher: Matcher, record: Ints, entity: Longs, confirmed: Longs, side: Doubles) -> Flags:
    """Extend each split from its piece to the whole entity, and return by member whether it is odd.

    `side` is 1 for the piece's odd members, -1 for its others and 0 outside it. A member outside goes to the
    side that it scores higher with, on average.
    """
    context = matcher.context
    members = pl.DataFrame({"record": record, "entity": entity, "side": side}).with_row_index("member")
    pairs = members.filter(side=0).join(members.filter(side != 0), "entity", maintain_order="left_right")
    left, right = pairs.select("record", "record_right").to_numpy().T
    evidence = context.corpus.compare(np.minimum(left, right), np.maximum(left, right))
    source = context.corpus.records.source
    margins = (
        pairs.with_columns(odds=np.clip(score(matcher.passes, context, evidence), -SURE, SURE))
        .filter((source[left] != source[right]) | (not context.link))
        .group_by("member", "side_right")
        .agg(pl.col("odds").mean() + SURE)  # above 0, so that a side with no comparison loses
    )
    margin = side * CERTAIN
    np.add.at(margin, margins["member"].to_numpy(), (margins["odds"] * margins["side_right"]).to_numpy())
    return np.asarray(np.bincount(confirmed, margin)[confirmed] > 0)


def _weakest_splits(pieces: Members, comparisons: Comparisons, prior: float) -> tuple[WeakestSplits, Flags]:
    """Return each piece's weakest split and, by piece and member, who is on its odd side."""
    count, members = pieces.row.shape
    doubt, odds = np.full(count, -np.inf), np.zeros(count)
    side, weights = (
        np.zeros((count, members), np.bool_),
        np.zeros((count, comparisons.filled.shape[2]), np.float32),
    )
    bound = pieces.confirmed[:, :, None] == pieces.confirmed[:, None]
    for group in _groups(comparisons, bound):
        outside = ~group.members
        pairs = (group.pairs * outside).sum(axis=1)
        mean = (group.odds * outside).sum(axis=1) / np.maximum(pairs, 1)
        best = np.where(outside[..., None], group.weights, -np.inf).max(axis=1)
        best[best == -np.inf] = 0
        support = np.minimum(
            *((comparisons.filled & part[..., None]).sum(axis=1) for part in (group.members, outside))
        )
        # The doubt has three terms: clashes, which weigh more if several rows on both sides repeat them;
        # how little the sides' pooled values share; and how poorly the model scores the pairs across.
        found = (np.maximum(-best, 0) * np.sqrt(support)).sum(axis=1) - (best.sum(axis=1) + prior) - mean
        worse = (found > doubt) & (pairs > 0) & ~(group.bound & outside).any(axis=1)
        doubt[worse], odds[worse], weights[worse] = found[worse], mean[worse], best[worse]
        side[worse] = group.members[worse]
    # The odd side is the one with fewer rows, or else with fewer values.
    bulk = pieces.rows + comparisons.filled.mean(axis=2) / (2 * members)
    odd = side ^ ((bulk * side).sum(axis=1) > (bulk * ~side).sum(axis=1))[:, None]
    return WeakestSplits(doubt, odds, weights, *_rows_to_show(pieces, comparisons, odd, weights)), odd


class _Group(NamedTuple):
    """For each piece, some of its members taken as one, against each single member."""

    members: Flags
    bound: Flags  # the answers join this member to one of the group
    pairs: Longs
    odds: Doubles  # summed
    weights: Floats  # the best


def _groups(comparisons: Comparisons, bound: Flags) -> Iterator[_Group]:
    """Yield each member alone, then each group that average linkage forms. Confirmed members join first."""
    count, size = bound.shape[:2]
    piece, apart = np.arange(count), ~np.eye(size, dtype=np.bool_)
    members = np.tile(~apart, (count, 1, 1))
    groups = _Group(
        members,
        bound.copy(),
        comparisons.compared.astype(np.int64),
        comparisons.odds.astype(float),
        comparisons.weights.copy(),
    )
    for member in range(size if size > 2 else 1):
        yield _Group._make(part[:, member] for part in groups)
    # Two groups with no compared pair join last.
    total, pairs, open_ = groups.odds + CERTAIN * bound, groups.pairs.copy(), np.tile(apart, (count, 1, 1))
    for _ in range(size - 2):
        mean = np.where(open_, (total - 1e3 * (pairs == 0)) / np.maximum(pairs, 1), -np.inf)
        kept, gone = np.divmod(mean.reshape(count, -1).argmax(axis=1), size)
        for sums in (total, pairs):
            sums[piece, kept] += sums[piece, gone]
            sums[piece, :, kept] += sums[piece, :, gone]
        open_[piece, gone] = open_[piece, :, gone] = False
        for sums in (groups.pairs, groups.odds):
            sums[piece, kept] += sums[piece, gone]
        for bests in (groups.members, groups.bound, groups.weights):
            bests[piece, kept] = np.maximum(bests[piece, kept], bests[piece, gone])
        yield _Group._make(part[piece, kept] for part in groups)


def _rows_to_show(
    pieces: Members, comparisons: Comparisons, odd: Flags, weights: Floats
) -> tuple[Longs, Flags, Longs]:
    """Return the last three fields of WeakestSplits."""
    # Under 1, so that it only breaks ties: how well a member fits its own side.
    typical = np.tanh((comparisons.odds * (odd[:, :, None] == odd[:, None])).mean(axis=2) / 20) / 10
    shown = (comparisons.filled * np.maximum(-weights, 0)[:, None]).sum(axis=2)
    piece, member = np.arange(len(odd)), np.where(odd, shown + typical, -np.inf).argmax(axis=1)
    usual = np.where(~odd[..., None] & comparisons.filled, typical[..., None], -np.inf).argmax(axis=1)
    return pieces.row[piece, member], comparisons.filled[piece, member], pieces.row[piece[:, None], usual]


def _reasons(run: Run, splits: WeakestSplits, rows: Longs, odd_rows: Longs) -> pl.DataFrame:
    """Return, for each split, the `columns` that disagree and the `reason` in words."""
    fields = run.schema.fields
    against = pl.concat(_against(run, splits, at) for at in range(len(fields)))
    against = against.sort("place", "weight", maintain_order=True).unique(
        ["place", "name"], keep="first", maintain_order=True
    )
    # Agreeing can count against a match too, as in a column that says which system a row came from.
    is_same = pl.col("odd").str.to_lowercase() == pl.col("usual").str.to_lowercase()
    said = pl.format("{} ({} against {})", "name", quoted(pl.col("odd")), quoted(pl.col("usual")))
    place, field = np.nonzero(splits.weights > TIE)
    ties = pl.DataFrame({"place": place, "ties": pl.Series([each.name for each in fields]).gather(field)})
    counts = {"with_it": odd_rows - 1, "others": rows - odd_rows}
    facts = pl.DataFrame({"place": np.arange(len(rows)), "score": probability(splits.odds), **counts})
    for part in (
        against.filter(~is_same).select("place", columns="name", clashes=said),
        against.filter(is_same).select("place", same="name"),
        ties,
    ):
        facts = facts.join(part.group_by("place").agg(pl.all()), "place", "left", maintain_order="left")
    return facts.select(pl.col("columns").fill_null([]), reason=_reason())


def _reason() -> pl.Expr:
    """Build the reason from sentences, each of which is null where it has nothing to say."""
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


def _against(run: Run, splits: WeakestSplits, field: int) -> pl.DataFrame:
    """Return the splits in which a field speaks against a match, with both sides' values."""
    weight = splits.weights[:, field]
    place = np.flatnonzero((weight < AGAINST) & splits.odd_filled[:, field])
    odd, usual = (
        _as_written(run, run.schema.fields[field], rows)
        for rows in (splits.odd_row[place], splits.usual_row[place, field])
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
    """Return, by row, the `name` of the column that holds the field, and its untouched `value`."""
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
