"""Labelled tables to train on. Each family turns a seed into a new one, with its own shape and faults."""

from collections.abc import Callable
from functools import partial

from training.synthetic.addresses import addresses
from training.synthetic.data_set import DataSet, make_data_set
from training.synthetic.events import events
from training.synthetic.listings import listings, values
from training.synthetic.media import media
from training.synthetic.organisations import organisations
from training.synthetic.people import people
from training.synthetic.products import products
from training.synthetic.publications import publications
from training.synthetic.titles import titles
from training.synthetic.variants import assets, numbered, ranges

__all__ = ["FAMILIES", "DataSet"]

_PLAIN = (people, products, publications, organisations, media, titles, addresses, events, listings, values)
# Situations that chance alone would make too seldom to learn from, and the family that each arises in.
_SITUATIONS = {
    "register": people, "twins": people, "offices": people, "sites": organisations, "vendors": organisations,
    "journal": publications, "credits": media, "chinese": people, "entries": people, "firms": organisations,
    "statements": events, "joins": values, "patients": people, "customers": people,
    "members": people,
}  # fmt: skip
FAMILIES: dict[str, Callable[[int], DataSet]] = {
    **{
        family.__name__: partial(make_data_set, family, None)
        for family in (*_PLAIN, ranges, assets, numbered)
    },
    **{situation: partial(make_data_set, family, situation) for situation, family in _SITUATIONS.items()},
}
