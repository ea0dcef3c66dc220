"""Treat rows with the same values as one record, and as one entity if those values identify something."""

from typing import NamedTuple

import numpy as np
import polars as pl

from samewise.blocking.pairs import pack
from samewise.compare.evidence import Corpus
from samewise.compare.records import Records, fingerprints
from samewise.compiled import Flags, Floats, Hashes, Ints, Longs
from samewise.fields.kinds import Kind

IDENTIFIERS = (Kind.NATIONAL_ID, Kind.EMAIL, Kind.PHONE, Kind.CODE)
MERE_TRAITS = (
    Kind.SEX,
    Kind.GENERATION,
    Kind.YEAR,
    Kind.NUMBER,
    Kind.SIZE,
    Kind.AMOUNT,
    Kind.PRICE,
    Kind.CATEGORY,
    Kind.PLACE,
)
FULL_ENOUGH = 0.6  # of the information in the table's median record
FEW = 3  # hold a value of their own; more may share a stand-in, such as "Walk-in Customer"
NAMESAKES = 0.02  # expected in the table by chance; a person's name with fewer is their own


class Copies(NamedTuple):
    record: Ints  # by row; records are numbered in an order that follows from their content
    first: Ints  # by record: the row that stands for it
    rows: Ints  # by record: how many it stands for


def number_records(rows: Records) -> Ints:
    """Return each row's record. Identical rows share one, and the numbers follow the order of a hash."""
    return np.asarray(pl.Series(fingerprints(rows)).rank("dense").to_numpy().astype(np.int32) - 1)


def copies_of(record: Ints, keys: Hashes) -> Copies:
    """Group the rows by record. The one with the least key stands for its group."""
    count = np.bincount(record).astype(np.int32)
    first = np.empty(len(count), np.int32)
    first[record] = np.arange(len(record), dtype=np.int32)
    repeated = np.flatnonzero((count > 1)[record])
    repeated = repeated[np.lexsort((keys[repeated], record[repeated]))]
    numbers, at = np.unique(record[repeated], return_index=True)
    first[numbers] = repeated[at]
    return Copies(record, first, count)


def with_rule_keys(rows: Records, rule_keys: Hashes | None) -> Records:
    """Return the rows with their rule keys among their hashes. The result is fit only for fingerprints."""
    return rows if rule_keys is None else rows._replace(hashes=np.hstack((rows.hashes, rule_keys)))


def identifying(corpus: Corpus, records: Ints | Longs) -> Flags:
    """Return whether each record holds an identifier of its own, or about as much as a usual record."""
    size = corpus.counts.records

    def information(frequencies: Ints) -> Floats:
        return np.asarray(
            (np.log((size + 20) / np.maximum(frequencies, 1)) * (frequencies > 0)).sum(axis=1), np.float32
        )

    frequencies = corpus.frequencies[records]
    usual = np.median(information(corpus.sample_frequencies))
    enough = min(FULL_ENOUGH * usual, 2 * np.log(size + 1000))
    own = frequencies[:, [kind in IDENTIFIERS for kind in corpus.kinds]]
    rare = ((own > 0) & (own <= FEW)).any(axis=1)
    return np.asarray(~blank(corpus)[records] & (rare | (information(frequencies) >= enough)))


def named(corpus: Corpus, records: Ints | Longs, rows: Ints) -> Flags:
    """Return whether each record, which stands for so many rows, holds a whole name that is its own."""
    size, frequencies = corpus.counts.records, corpus.frequencies[records]
    title = corpus.layout.title  # a person's employer is none
    things = frequencies[:, [at == title and kind is not Kind.TEXT for at, kind in enumerate(corpus.kinds)]]
    names = frequencies[:, [kind in (Kind.GIVEN_NAME, Kind.FAMILY_NAME) for kind in corpus.kinds]]
    namesakes = size * np.where(names > 0, names / size, 1).prod(axis=1)
    return np.asarray((rows <= FEW) & ((things == 1).any(axis=1) | (namesakes < NAMESAKES)))


def blank(corpus: Corpus) -> Flags:
    """Return whether each record holds nothing but traits that many share, such as a sex or a town."""
    telling = np.array([kind not in MERE_TRAITS for kind in corpus.kinds])
    if not telling.any():  # then the traits are all that the table has to tell its records by
        telling = ~telling
    found = np.ones(corpus.records.size, np.bool_)
    for field in np.flatnonzero(telling):
        found &= corpus.frequencies[:, field] == 0
    return found


def twins_across_sources(corpus: Corpus) -> Longs:
    """Return the packed pairs of identifying records that differ only in their source."""
    records = corpus.records
    if not records.source.any():
        return np.empty(0, np.int64)
    prints = fingerprints(records._replace(source=np.zeros_like(records.source)))
    order = np.argsort(prints, kind="stable")
    found = []
    for gap in range(1, int(records.source.max()) + 1):
        same = prints[order[gap:]] == prints[order[:-gap]]
        a, b = order[gap:][same], order[:-gap][same]
        found.append(pack(a, b)[identifying(corpus, a) & (records.source[a] != records.source[b])])
    return np.sort(np.concatenate(found))
