"""What a family supplies to make a data set: things, how they go wrong, and how a source writes them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from samewise.evaluation.synthetic.corruptions import Corruption
from training.synthetic.dice import Dice

# An entity's attributes. The empty string is missing.
Thing = dict[str, str]
# Cells, the naming one first, each under its possible headers: "title|name|product".
Row = dict[str, str]
Style = Callable[[Thing], Row]


@dataclass(frozen=True)
class Trait:
    """How an attribute goes wrong, and how prone it is to errors and to gaps beside the others."""

    corrupt: Corruption
    errors: float = 1.0
    gaps: float = 1.0
    replaced: float = 1.0  # how prone an error is to put an unrelated value in its place


@dataclass(frozen=True)
class Domain:
    things: Iterator[Thing]  # without end, siblings next to each other
    traits: dict[str, Trait]  # the attributes that this data_set shows
    identity: list[str]  # no two entities agree on all of these
    new_style: Callable[[], Style]
    # Attributes that take a fresh value together, as in a move, and the share of later records where they do.
    changes: dict[tuple[str, ...], float] = field(default_factory=dict)
    # Attributes that get entered in each other's place.
    swaps: list[tuple[str, str]] = field(default_factory=list)
    # How many styles one source may mix: dozens where every row was typed by someone else.
    most_styles: int = 4
    # Whether a source may pour other cells into the naming one.
    shifts: bool = True
    # The share of sources whose rows were cut out of pages by a program.
    scraped: float = 0.3
    # Whether a source may also hold things on quite another topic.
    topical: bool = True


# From the dice, the number of entities wanted, and whether the sources are separate tables.
Family = Callable[[Dice, int, bool], Domain]


def sibling_density(dice: Dice) -> float:
    """The mean number of look-alikes that a thing comes with."""
    return dice.rate(0.9, 0.05, 6)


def shown(row: Row, columns: list[str]) -> Row:
    """Keep the cells whose first header is one of the columns."""
    return {headers: cell for headers, cell in row.items() if headers.partition("|")[0] in columns}
