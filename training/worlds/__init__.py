"""Labelled tables to train on. Each family turns a seed into a new one, with its own shape and faults."""

from collections.abc import Callable
from functools import partial

from training.worlds.addresses import addresses
from training.worlds.events import events
from training.worlds.listings import listings, values
from training.worlds.media import media
from training.worlds.organisations import organisations
from training.worlds.people import people
from training.worlds.products import products
from training.worlds.publications import publications
from training.worlds.titles import titles
from training.worlds.variants import assets, numbered, ranges
from training.worlds.world import World, make_world

__all__ = ["FAMILIES", "World"]

_PLAIN = (people, products, publications, organisations, media, titles, addresses, events, listings, values)
# Situations that chance alone would make too seldom to learn from, and the family that each arises in.
_SITUATIONS = {
    "register": people, "twins": people, "offices": people, "sites": organisations, "vendors": organisations,
    "journal": publications, "credits": media, "chinese": people, "entries": people, "firms": organisations,
    "statements": events, "joins": values,
}  # fmt: skip
FAMILIES: dict[str, Callable[[int], World]] = {
    **{family.__name__: partial(make_world, family, None) for family in (*_PLAIN, ranges, assets, numbered)},
    **{situation: partial(make_world, family, situation) for situation, family in _SITUATIONS.items()},
}
