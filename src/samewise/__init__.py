"""Find the records that mean the same thing."""

from importlib import import_module
from typing import TYPE_CHECKING

from samewise.errors import SamewiseError

if TYPE_CHECKING:
    from samewise.free_text.linking import mentions
    from samewise.free_text.taggers.named import train_tagger
    from samewise.pipeline.results.pair import Pair
    from samewise.project.project import Project
    from samewise.project.starting import dedupe, describe, link, open

__all__ = [
    "Pair",
    "Project",
    "SamewiseError",
    "dedupe",
    "describe",
    "link",
    "mentions",
    "open",
    "train_tagger",
]
_HOMES = {
    "Pair": "pipeline.results.pair",
    "Project": "project.project",
    "dedupe": "project.starting",
    "describe": "project.starting",
    "link": "project.starting",
    "mentions": "free_text.linking",
    "open": "project.starting",
    "train_tagger": "free_text.taggers.named",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `samewise --help` does not wait for polars.
    if name in _HOMES:
        return getattr(import_module(f"samewise.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'samewise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
