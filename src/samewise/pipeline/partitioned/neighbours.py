"""Candidates by terms: each home fetches the lists of the terms that its records can afford to read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.blocking.pairs import union, unpack
from samewise.blocking.terms import (
    PROBED,
    PROBES_EACH,
    TERM_SLOTS,
    Terms,
    affordable,
    nearest,
    terms_of,
    visits_for,
    wanted_of,
)
from samewise.compiled import Ints, Longs
from samewise.pipeline.partitioned.plan import Part, Plan
from samewise.pipeline.partitioned.shuffle import Inbox, ShuffleBlock, scatter


class _Search(NamedTuple):
    seekers: Ints
    side: int  # that they seek in
    wanted: int
    kind: str


def count_terms(plan: Plan, home: int, own: Part) -> Iterator[ShuffleBlock]:
    """In a link, each side has its own list for a term."""
    yield ShuffleBlock(home, "lengths", _postings(plan, own).group_by("term").len())


def add_lengths(lengths: pl.DataFrame) -> pl.DataFrame:
    return lengths.group_by("term").sum()


def ask_for_lists(plan: Plan, lengths: pl.DataFrame, home: int, own: Part) -> Iterator[ShuffleBlock]:
    postings = _first_of_each(plan, _postings(plan, own))
    yield from scatter(postings, postings["term"].to_numpy() % plan.census.parts, "postings")
    terms = terms_of(own.context.corpus)
    needed = union(
        *(
            _affordable(plan, lengths, terms, search).item.astype(np.int64) + search.side * TERM_SLOTS
            for search in _searches(plan, own)
        )
    )
    requests = pl.DataFrame({"term": needed.astype(np.int32)}).with_columns(home=home)
    yield from scatter(requests, needed % plan.census.parts, "requests")


def send_lists(plan: Plan, inbox: Inbox) -> Iterator[ShuffleBlock]:
    if "postings" in inbox and "requests" in inbox:
        postings = _first_of_each(plan, inbox["postings"])
        for (home,), requests in inbox["requests"].group_by("home"):
            yield ShuffleBlock(home, "lists", postings.join(requests, on="term", how="semi"))


def find_neighbours(
    plan: Plan, lengths: pl.DataFrame, own: Part, lists: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """The pairs, and in a link of titles the `probes` too."""
    lists, terms = lists.sort("term", "number"), terms_of(own.context.corpus)
    numbers = union(lists["number"].to_numpy().astype(np.int64), own.numbers.astype(np.int64))
    places = numbers.searchsorted(own.numbers).astype(np.int32)
    found: dict[str, list[Longs]] = {"pairs": [], "probes": []}
    for search in _searches(plan, own):
        side = lists.filter(pl.col("term") // TERM_SLOTS == search.side)
        index = Terms(
            _starts(side["term"].to_numpy() % TERM_SLOTS, 1, TERM_SLOTS),
            numbers.searchsorted(side["number"].to_numpy()).astype(np.int32),
            side["weight"].to_numpy(writable=True),
        )
        read = _affordable(plan, lengths, terms, search)
        read = read._replace(start=_starts(places, np.diff(read.start), len(numbers)))
        found[search.kind].append(
            nearest(read, index, places[search.seekers], search.wanted, visits_for(plan.counts.records))
        )
    return {
        kind: pl.DataFrame(
            [numbers[side].astype(np.int32) for side in unpack(union(*pairs))],
            ["left", "right"],
            orient="col",
        )
        for kind, pairs in found.items()
    }


def _postings(plan: Plan, own: Part) -> pl.DataFrame:
    corpus = own.context.corpus
    terms = terms_of(corpus)
    place = np.arange(corpus.records.size).repeat(np.diff(terms.start))
    term = terms.item + corpus.records.source[place] * np.int32(TERM_SLOTS * plan.job.link)
    return pl.DataFrame({"term": term, "number": own.numbers[place], "weight": terms.weight})


def _first_of_each(plan: Plan, postings: pl.DataFrame) -> pl.DataFrame:
    """No search reads further into a list, so a hot term costs no more than another."""
    place = pl.int_range(pl.len()).over("term")
    return postings.sort("number").filter(place < visits_for(plan.counts.records))


def _searches(plan: Plan, own: Part) -> Iterator[_Search]:
    corpus, sizes, budget = own.context.corpus, plan.census.sizes.sum(axis=0), plan.search.terms_budget
    everyone = np.arange(corpus.records.size, dtype=np.int32)
    if not plan.job.link:
        yield _Search(everyone, 0, wanted_of(budget, int(sizes.sum())), "pairs")
        return
    for side in (0, 1):
        own_side = corpus.records.source == side
        yield _Search(everyone[own_side], 1 - side, wanted_of(budget // 2, int(sizes[side])), "pairs")
        if corpus.layout.title >= 0:
            yield _Search(
                everyone[own_side & (own.frame["rank"].to_numpy() < PROBED)], side, PROBES_EACH, "probes"
            )


def _affordable(plan: Plan, lengths: pl.DataFrame, terms: Terms, search: _Search) -> Terms:
    side = lengths.filter(pl.col("term") // TERM_SLOTS == search.side)
    start = _starts(side["term"].to_numpy() % TERM_SLOTS, side["len"].to_numpy(), TERM_SLOTS)
    return affordable(terms, start, search.seekers, visits_for(plan.counts.records))


def _starts(rows: Ints, lengths: Longs | int, size: int) -> Longs:
    start = np.zeros(size + 1, np.int64)
    np.add.at(start, rows + 1, np.asarray(lengths, np.int64))
    return start.cumsum()
