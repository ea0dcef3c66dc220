"""Put a family's things, a structure and some sources together into labelled tables."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from samewise.fields.clean import clean
from samewise.fields.infer import infer_schema
from samewise.pipeline.job import Job, Table
from training.synthetic.dice import Dice
from training.synthetic.domain import Domain, Family, Row, Thing
from training.synthetic.recording import Damage, Source
from training.synthetic.reshaping import reshaped
from training.synthetic.structure import OWN_SHAPES, OWN_SIZES, SHAPES, draw_structure


@dataclass(frozen=True)
class DataSet:
    tables: dict[str, pl.DataFrame]  # "records", or "left" and "right"; text columns, no id
    entities: dict[str, NDArray[np.int64]]  # for each row of each table
    link: bool

    @property
    def truth(self) -> NDArray[np.int64]:
        """Each row's entity, through all the tables."""
        return np.concatenate(list(self.entities.values()))

    def job(self) -> Job:
        """Return the tables cleaned, with the columns that the product would choose."""
        schema = infer_schema(self.tables, link=self.link)
        tables = (
            Table(name, pl.int_range(frame.height, eager=True), clean(frame, name, schema))
            for name, frame in self.tables.items()
        )
        return Job(tuple(tables), schema.kinds, self.link)


def make_data_set(family: Family, situation: str | None, seed: int) -> DataSet:
    name = situation or family.__name__
    dice = Dice(f"{name} {seed}")
    dice.situation = situation
    structure = draw_structure(dice, OWN_SHAPES.get(name, SHAPES), OWN_SIZES.get(name))
    count = 1 + max(max(entities, default=0) for entities in structure.sources)
    domain = family(dice, count, structure.link)
    things = _distinct(domain, count)
    # Unshuffled, siblings share their fate: a source holds a whole product line or none of it.
    if dice.chance(0.8):
        dice.shuffle(things)
    if structure.foreign and domain.topical:
        things[-structure.foreign :] = _distinct(family(dice, count, structure.link), structure.foreign)
    # Replacement values come from things outside the data set, so that they seldom belong to someone in it.
    spares = list(islice(domain.things, 50 + count // 4))
    damage = Damage.draw(dice, domain)
    mixed = dice.chance(0.7 if len(structure.sources) == 1 else 0.25)
    garbled = set(dice.sample(range(count), int(count * dice.rate(0.35 * domain.shifts, 0.01, 0.15))))
    beliefs: dict[int, list[Thing]] = {}
    written: list[list[tuple[int, Row]]] = []
    for entities in structure.sources:
        styles = dice.randint(2, domain.most_styles) if mixed and domain.most_styles > 1 else 1
        source = Source(dice, domain, damage, spares, styles, garbled)
        written.append(_record(source, entities, things, beliefs))
    parts = (
        dict(zip(("left", "right"), written, strict=True))
        if structure.link
        else {"records": [row for rows in written for row in rows]}
    )
    parts = reshaped(
        dice, {name: [(entity, dict(row)) for entity, row in rows] for name, rows in parts.items()}
    )
    for rows in parts.values():
        dice.shuffle(rows)
    return DataSet(
        {name: _table(dice, [row for _, row in rows]) for name, rows in parts.items()},
        {name: np.array([entity for entity, _ in rows], dtype=np.int64) for name, rows in parts.items()},
        structure.link,
    )


def _distinct(domain: Domain, count: int) -> list[Thing]:
    found: dict[tuple[str, ...], Thing] = {}
    while len(found) < count:
        thing = next(domain.things)
        found.setdefault(tuple(thing[name] for name in domain.identity), thing)
    return list(found.values())


def _record(
    source: Source, entities: list[int], things: list[Thing], beliefs: dict[int, list[Thing]]
) -> list[tuple[int, Row]]:
    """Write one source's rows. `beliefs` gathers every version of each entity, across sources."""
    dice, damage = source.dice, source.damage
    latest: dict[int, Row] = {}
    rows = []
    for entity in entities:
        if entity not in latest or not dice.chance(damage.exact):
            earlier = beliefs.setdefault(entity, [])
            base = dice.choice(earlier) if earlier and dice.chance(damage.compounding) else things[entity]
            earlier.append(source.mistake(base, first=not earlier, repeat=entity in latest))
            latest[entity] = source.write(earlier[-1], entity, repeat=entity in latest)
        rows.append((entity, latest[entity]))
    return rows


def _table(dice: Dice, rows: list[Row]) -> pl.DataFrame:
    columns = dict.fromkeys(headers for row in rows for headers in row)
    cells = {dice.skewed(name.split("|"), 1): [row.get(name) or None for row in rows] for name in columns}
    return pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String))
