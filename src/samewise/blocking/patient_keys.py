"""The two-thresholds paper's four blocking keys, with names encoded by Soundex."""

from collections.abc import Iterator
from functools import reduce
from itertools import product

import numpy as np
import polars as pl
from jellyfish import soundex

from samewise.blocking.pairs import Scope, pack, union
from samewise.compare.evidence import Corpus
from samewise.compiled import Longs
from samewise.errors import SamewiseError
from samewise.fields.kinds import Kind
from samewise.fields.patient_forms import standard_name, strict_form

KEYS = (
    (Kind.GIVEN_NAME, Kind.FAMILY_NAME),
    (Kind.GIVEN_NAME, Kind.DATE),
    (Kind.FAMILY_NAME, Kind.DATE),
    (Kind.NATIONAL_ID,),
)
# Within a block, records are ordered by these, so that the likeliest pairs are the nearest.
ORDER = (Kind.DATE, Kind.FAMILY_NAME, Kind.GIVEN_NAME)
MOST_STEPS = 20  # records passed over for each pair of the budget; in a link most may be of one source


def by_patient_keys(corpus: Corpus, scope: Scope, budget: int) -> Longs:
    """Pair each record with the next in every block, then with the next but one, while the budget lasts."""
    record, block = _entries(corpus)
    found, room, steps = [union()], budget, MOST_STEPS * budget
    at, apart = np.arange(len(record)), 0
    while len(at) and room > 0 and steps > 0:
        apart += 1
        at = at[at + apart < len(record)]
        at = at[block[at] == block[at + apart]]
        a, b = record[at], record[at + apart]
        wanted = (a != b) & (np.maximum(a, b) >= scope.first_new)
        if scope.link:
            wanted &= scope.source[a] != scope.source[b]
        found.append(union(pack(a[wanted], b[wanted]))[:room])
        room, steps = room - len(found[-1]), steps - len(at)
    return union(*found)


def _entries(corpus: Corpus) -> tuple[Longs, Longs]:
    """Return a record and a block number for every key of every record, sorted by block."""
    fields = {
        kind: [at for at, each in enumerate(corpus.kinds) if each is kind] for key in KEYS for kind in key
    }
    values = {at: _values(corpus, at) for places in fields.values() for at in places}
    codes = {at: list(_codes(column, corpus.kinds[at])) for at, column in values.items()}
    order = {str(at): values[at] for kind in ORDER for at in fields[kind]}
    entries = [
        pl.DataFrame({"block": reduce(lambda key, part: key + "\t" + part, parts) + f"\t{places}", **order})
        .with_row_index("record")
        .drop_nulls("block")
        for key in KEYS
        for places in product(*(fields[kind] for kind in key))
        for parts in product(*(codes[at] for at in places))
    ]
    if not entries:
        raise SamewiseError(
            "the blocking 'patient-keys' needs a national id, or two of given name, family name and date; "
            "say in kinds which columns those are, or use the blocking 'default'"
        )
    ordered = pl.concat(entries).sort("block", *order, "record")
    return ordered["record"].cast(pl.Int64).to_numpy(), ordered["block"].rle_id().cast(pl.Int64).to_numpy()


def _values(corpus: Corpus, field: int) -> pl.Series:
    _, first, which = np.unique(corpus.records.hashes[:, field], return_index=True, return_inverse=True)
    distinct = pl.Series([corpus.records.value(at, field) for at in first.tolist()], dtype=pl.String)
    return strict_form(distinct, corpus.kinds[field]).gather(which)


def _codes(values: pl.Series, kind: Kind) -> Iterator[pl.Series]:
    """Yield a field's blocking codes. A nickname is filed under its own sound and its standard name's."""
    if kind not in (Kind.GIVEN_NAME, Kind.FAMILY_NAME):
        yield values
        return
    yield (sounds := _sounds(values))
    if kind is Kind.GIVEN_NAME:
        standard = _sounds(standard_name(values))
        yield standard.set(standard.eq_missing(sounds), None)


def _sounds(names: pl.Series) -> pl.Series:
    """Soundex knows only Latin letters, so any other name stands for itself."""
    distinct = names.drop_nulls().unique()
    return names.replace({name: soundex(name.replace(" ", "")) for name in distinct if name.isascii()})
