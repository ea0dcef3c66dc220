"""What a user can overrule, whether by keyword, option or settings.toml."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from math import inf
from numbers import Integral, Real
from typing import Any, Literal, Self, TypedDict

from samewise.blocking.named import BLOCKINGS
from samewise.clustering.policy import EVEN, RIVALS, Rules, Targets, Thresholds
from samewise.errors import SamewiseError
from samewise.learning.named import learner_name
from samewise.model.named import MODELS
from samewise.tables.columns import unknown_name


class Choices(TypedDict, total=False):
    """Settings as keyword arguments. None leaves one as it was, and False takes back a need or the rules."""

    on: str | Sequence[str] | Literal[False] | None
    ignore: str | Sequence[str] | None
    use: str | Sequence[str] | None
    kinds: Mapping[str, str] | None
    pairings: Sequence[Mapping[str, str | Sequence[str]]] | None
    aliases: Mapping[str, str] | None
    placeholders: str | Sequence[str] | None
    duplicate_free: str | Sequence[str] | Mapping[str, bool] | None
    model: str | None
    pair_budget: int | None
    memory_limit: float | None
    blocking: str | None
    learner: str | None
    taught_by: str | os.PathLike[str] | None
    precision: float | None
    recall: float | None
    review_budget: int | None
    error_budget: float | None
    match_from: float | None
    review_from: float | None
    never_merge: str | Sequence[str] | Literal[False] | None
    always_merge: str | Sequence[str] | Sequence[Sequence[str]] | Literal[False] | None


@dataclass(frozen=True)
class Settings:
    on: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    use: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    pairings: list[dict[str, list[str]]] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    placeholders: list[str] = field(default_factory=list)
    duplicate_free: dict[str, bool] = field(default_factory=dict)
    model: str | None = None
    pair_budget: int | None = None
    memory_limit: float | None = None
    blocking: str | None = None
    learner: str | None = None
    taught_by: str | None = None
    precision: float | None = None
    recall: float | None = None
    review_budget: int | None = None
    error_budget: float | None = None
    match_from: float | None = None
    review_from: float | None = None
    never_merge: list[str] = field(default_factory=list)
    always_merge: list[list[str]] = field(default_factory=list)
    taken_back: frozenset[str] = frozenset()  # of older settings, when these overrule them

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        values: dict[str, Any] = {}
        taken_back = frozenset(key for key in REVOCABLE if given.get(key) is False)
        for key, value in given.items():
            if key not in _FORMS:
                raise unknown_name("there is no setting", key, list(_FORMS))
            parser, example = _FORMS[key]
            try:
                if value is not None and key not in taken_back:
                    values[key] = parser(value)
            except TypeError:
                raise SamewiseError(f"{key} cannot be {value!r}; write it like {key} = {example}") from None
        if both := set(values.get("ignore", ())) & set(values.get("use", ())):
            raise SamewiseError(f"{min(both)!r} is in both ignore and use; take it out of one")
        settings = cls(**values, taken_back=taken_back)
        Thresholds(settings.targets.review_from or 0, settings.match_from or 1)  # refuses them if crossed
        return settings

    @property
    def targets(self) -> Targets:
        return Targets(**{each.name: getattr(self, each.name) for each in fields(Targets)})

    @property
    def rules(self) -> Rules:
        return Rules(tuple(self.never_merge), tuple(map(tuple, self.always_merge)))

    def overruled_by(self, newer: Self) -> Self:
        stated = {key: value for key in _FORMS if (value := getattr(newer, key)) is not None}
        replaced = {one for rivals in RIVALS if stated.keys() & rivals for one in rivals}
        older = type(self)(**{key: getattr(self, key) for key in _FORMS.keys() - replaced - newer.taken_back})
        paired = {column for pairing in newer.pairings for column in _columns(pairing)}
        pairings = [
            pairing
            for pairing in older.pairings
            if pairing in newer.pairings
            or not any(column in paired or column[1] in newer.ignore for column in _columns(pairing))
        ]
        gathered: dict[str, Any] = {
            "on": newer.on or [name for name in older.on if name not in newer.ignore],
            "ignore": _union(
                [name for name in older.ignore if name not in newer.use + newer.on], newer.ignore
            ),
            "aliases": older.aliases | newer.aliases,
            "placeholders": _union(older.placeholders, newer.placeholders),
            "use": _union([name for name in older.use if name not in newer.ignore], newer.use),
            "kinds": older.kinds | newer.kinds,
            "pairings": _union(pairings, newer.pairings),
            "duplicate_free": older.duplicate_free | newer.duplicate_free,
            "never_merge": _union(older.never_merge, newer.never_merge),
            "always_merge": _union(older.always_merge, newer.always_merge),
        }
        return replace(older, **stated | gathered)


def _columns(pairing: Mapping[str, list[str]]) -> list[tuple[str, str]]:
    return [(source, column) for source, columns in pairing.items() for column in columns]


def _union(first: list[Any], second: list[Any]) -> list[Any]:
    return first + [item for item in second if item not in first]


def _expect(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value


def _names(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [_expect(name, str) for name in _expect(value, Sequence)]


def _texts(value: Any) -> dict[str, str]:
    return {key: str(_expect(text, str)) for key, text in _expect(value, Mapping).items()}


def _kinds(value: Any) -> dict[str, str]:
    """Take a mapping from column to kind, or a list of "column=kind" as the command line gives it."""
    return _texts(
        dict(each.rpartition("=")[::2] for each in _names(value)) if isinstance(value, list) else value
    )


def _pairings(value: Any) -> list[dict[str, list[str]]]:
    return [
        {source: _names(columns) for source, columns in _expect(pairing, Mapping).items()}
        for pairing in _expect(value, Sequence)
    ]


def _duplicate_free(value: Any) -> dict[str, bool]:
    if isinstance(value, Mapping):
        return {source: _expect(free, bool) for source, free in value.items()}
    return dict.fromkeys(_names(value), True)


def _one_of(what: str, names: Collection[str], value: Any) -> str:
    if _expect(value, str) not in names:
        raise unknown_name(f"there is no {what}", value, list(names))
    return str(value)


def _count(least: int, value: Any) -> int:
    if isinstance(value, bool) or _expect(value, Integral) < least:
        raise TypeError
    return int(value)


def _amount(value: Any) -> float:
    if isinstance(value, bool) or not 0 <= _expect(value, Real) < inf:
        raise TypeError
    return float(value)


def _share(name: str, least: float, value: Any) -> float:
    if isinstance(value, bool):
        raise TypeError
    if not least <= _expect(value, Real) <= 1:
        raise SamewiseError(f"{name} must be from {least} to 1, not {value}")
    return float(value)


def _always_merge(value: Any) -> list[list[str]]:
    """A plain list of columns is one rule, the reading that merges less."""
    if isinstance(value, str) or all(isinstance(each, str) for each in _expect(value, Sequence)):
        return [_names(value)] if value else []
    if not all(value):
        raise TypeError
    return [_names(rule) for rule in value]


_FORMS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "on": (_names, '["name", "address"]'),
    "ignore": (_names, '["notes"]'),
    "use": (_names, '["branch"]'),
    "kinds": (_kinds, '{ ref = "code" }'),
    "pairings": (_pairings, '[{ left = ["tel"], right = ["phone"] }]'),
    "aliases": (_texts, '{ Sasha = "Alexander", "Big Blue" = "IBM" }'),
    "placeholders": (_names, '["walk-in customer"]'),
    "duplicate_free": (_duplicate_free, "{ left = true }"),
    "model": (partial(_one_of, "model", MODELS), '"fellegi-sunter"'),
    "pair_budget": (partial(_count, 1), "5_000_000"),
    "memory_limit": (_amount, "8"),
    "blocking": (partial(_one_of, "blocking", BLOCKINGS), '"patient-keys"'),
    "learner": (lambda value: learner_name(_expect(value, str)), '"default"'),
    "taught_by": (os.fsdecode, '"../january"'),
    "precision": (partial(_share, "precision", 0), "0.99"),
    "recall": (partial(_share, "recall", 0), "0.98"),
    "review_budget": (partial(_count, 0), "500"),
    "error_budget": (_amount, "10"),
    "match_from": (partial(_share, "match_from", EVEN), "0.95"),
    "review_from": (partial(_share, "review_from", 0), "0.05"),
    "never_merge": (_names, '["ssn"]'),
    "always_merge": (_always_merge, '[["email"], ["name", "born"]]'),
}
REVOCABLE = (*(each.name for each in fields(Targets)), "on", "never_merge", "always_merge", "memory_limit")
EXAMPLES = {key: example for key, (_, example) in _FORMS.items()}
