"""The paper's three phases in turn: partitions, each one's formulas, and the best ways to combine them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.compiled import Bytes, Doubles, Flags, Hashes, Longs, Shorts, count_bits, in_threads, kernel
from samewise.errors import SamewiseError
from samewise.explain.descriptions.description import Description, chosen_predicates, covered_rows, spell_out
from samewise.explain.descriptions.lattice import Foot, Formulas, climb, lay_foot, pick
from samewise.explain.descriptions.partitions import Batch, Column, Partitions, Preferences
from samewise.pipeline.results.frames import DECIMALS, rounded


def best_paths(scores: Doubles, columns: Hashes, change: float, top: int) -> tuple[Longs, Doubles]:
    """The paths, best first, and their totals. Both arrays are by step and state, real states first.

    A path earns the scores of its states, and `change` times the Jaccard distance between the column sets of
    each two neighbours. The result is exact because nothing reaches further than a neighbour.
    """
    steps, states = scores.shape
    totals = np.full((2, states, top), -np.inf)
    came_from = np.zeros((steps, states, top, 2), np.uint8)
    _advance(scores, columns, change, totals, came_from, np.empty(states), np.empty(states, np.int64))
    last = totals[(steps - 1) % 2].ravel()
    ends = np.argsort(-last, kind="stable")[: min(top, (last > -np.inf).sum())]
    paths = np.empty((len(ends), steps), np.int64)
    for path, end in zip(paths, ends, strict=True):
        _trace(came_from, end // top, end % top, path)
    return paths, last[ends]


@kernel
def _advance(
    scores: Doubles,
    columns: Hashes,
    change: float,
    totals: Doubles,
    came_from: Bytes,
    crossing: Doubles,
    taken: Longs,
) -> None:
    states, top = totals.shape[1:]
    for state in range(states):
        totals[0, state, 0] = scores[0, state]
    for step in range(1, len(scores)):
        before, now = totals[(step - 1) % 2], totals[step % 2]
        earlier = 0
        while earlier < states and scores[step - 1, earlier] > -np.inf:
            earlier += 1
        for state in range(states):
            for rank in range(top):
                now[state, rank] = -np.inf
            if scores[step, state] == -np.inf:
                continue
            for origin in range(earlier):
                both = either = 0
                for word in range(columns.shape[2]):
                    ours, theirs = columns[step, state, word], columns[step - 1, origin, word]
                    both, either = both + count_bits(ours & theirs), either + count_bits(ours | theirs)
                crossing[origin], taken[origin] = scores[step, state] + change * (1 - both / either), 0
            # Each origin's paths are already in order, so the best of all are found by merging them.
            for rank in range(top):
                best = 0
                for origin in range(earlier):
                    total = before[origin, taken[origin]] + crossing[origin]
                    if total > now[state, rank]:
                        best, now[state, rank] = origin, total
                came_from[step, state, rank, 0], came_from[step, state, rank, 1] = best, taken[best]
                taken[best] += 1


@kernel
def _trace(came_from: Bytes, state: int, rank: int, path: Longs) -> None:
    for step in range(len(path) - 1, -1, -1):
        path[step] = state
        state, rank = came_from[step, state, rank, 0], came_from[step, state, rank, 1]


class Candidates(NamedTuple):
    batch: Batch
    foot: Foot
    formulas: Formulas


def search(
    partitions: Partitions,
    names: Sequence[str],
    preferences: Preferences,
    entities: Sequence[object] | None = None,
) -> list[Description]:
    """The best descriptions, best first. If no entity has a formula, there is one, and it is empty."""
    if not names:
        raise SamewiseError("there is no column to describe the entities with")
    columns = in_threads(partitions.column, names)
    wanted = np.arange(len(partitions.sizes)) if entities is None else partitions.find(entities)

    def candidates_of(batch: Batch) -> Candidates:
        foot = lay_foot(batch, columns, preferences)
        return Candidates(batch, foot, climb(foot, batch.sizes, preferences))

    found = in_threads(candidates_of, partitions.batches(wanted))
    scores, used = _trellis(found, len(wanted), len(columns))
    steps = np.flatnonzero(scores[:, 0] > -np.inf)
    if not len(steps):
        return [Description.of_nothing(preferences.seeks_mistakes, len(wanted), partitions.keys.dtype)]
    scores, used = scores[steps], used[steps]
    descriptions = []
    for path, total in zip(*best_paths(scores, used, preferences.change_score, preferences.top), strict=True):
        choice = np.zeros(len(wanted), np.int64)
        choice[steps] = path
        spelt = _spelt(found, choice, columns, partitions.ids)
        formulas = pl.DataFrame(
            {
                "entity": partitions.keys.gather(wanted[steps]),
                "rows": partitions.sizes[wanted[steps]],
                "covered": spelt["covered"],
                "score": rounded(pick(scores, path[:, None])[:, 0]),
            }
        ).hstack(spelt.select("text", "predicates", "records"))
        measures = _measures(total, formulas, pick(used, path[:, None])[:, 0])
        descriptions.append(
            Description(
                **measures, seeks_mistakes=preferences.seeks_mistakes, entities=len(wanted), formulas=formulas
            )
        )
    return descriptions


def _members(formulas: Shorts, foot: Foot) -> Flags:
    """With a further axis: whether the formula holds each predicate."""
    return np.asarray(formulas[..., None] >> np.arange(foot.rows.shape[1], dtype=np.uint16) & 1, np.bool_)


def _trellis(found: Sequence[Candidates], partitions: int, columns: int) -> tuple[Doubles, Hashes]:
    """By partition and formula: its score, and a bit for each column that it uses."""
    states = max((each.formulas.score.shape[1] for each in found), default=1)
    scores = np.full((partitions, states), -np.inf)
    used = np.zeros((partitions, states, -(-columns // 64)), np.uint64)
    for batch, foot, formulas in found:
        word, bit = np.divmod(foot.predicates.column.astype(np.uint64), np.uint64(64))
        bits = (word[..., None] == np.arange(used.shape[2])) * (np.uint64(1) << bit)[..., None]
        scores[batch.places, : formulas.score.shape[1]] = formulas.score
        used[batch.places, : formulas.score.shape[1]] = _members(formulas.predicates, foot) @ bits
    return scores, used


def _spelt(
    found: Sequence[Candidates], choice: Longs, columns: Sequence[Column], ids: pl.Series
) -> pl.DataFrame:
    predicates, rows = [], []
    for batch, foot, formulas in found:
        chosen = _members(pick(formulas.predicates, choice[batch.places, None])[:, 0], foot)
        chosen &= formulas.score[:, :1] > -np.inf
        predicates.append(chosen_predicates(batch, foot, chosen))
        rows.append(covered_rows(batch, foot, chosen))
    return spell_out(pl.concat(predicates), pl.concat(rows), columns, ids)


def _measures(total: float, formulas: pl.DataFrame, used: Hashes) -> dict[str, float]:
    both, either = (
        np.bitwise_count(bits).sum(axis=1) for bits in (used[1:] & used[:-1], used[1:] | used[:-1])
    )
    measures = {
        "score": total / len(used),
        "coverage": formulas["covered"].to_numpy().sum() / formulas["rows"].to_numpy().sum(),
        "degree": np.bitwise_count(used).sum() / len(used),
        "diversity": (1 - both / either).sum() / max(len(both), 1),
    }
    return {name: round(float(value), DECIMALS) for name, value in measures.items()}
