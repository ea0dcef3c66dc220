"""Turn the caller's paths, URLs or frames, and the options for reading them, into named sources."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, TypeVar

from samewise.errors import SamewiseError
from samewise.tables.files import ARCHIVE_SUFFIXES
from samewise.tables.places import STANDARD_INPUT, DatabaseTable, Origin, place_of
from samewise.tables.source import Source, read_source

T = TypeVar("T")
PerTable: TypeAlias = T | Sequence[T | None] | None


class ReadOptions(TypedDict, total=False):
    """How to read tables. Each option takes one value for all of them, or a list with one for each."""

    id: PerTable[str]
    sheet: PerTable[str]
    header_row: PerTable[int]
    encoding: PerTable[str]
    delimiter: PerTable[str]


def read_inputs(tables: Sequence[object], names: Sequence[str | None], options: ReadOptions) -> list[Source]:
    """Read each table as a source. One whose name is None is named after its file or database table."""
    each = {option: _for_each(option, value, len(tables)) for option, value in options.items()}
    origins = [
        Origin(**{option: values[at] for option, values in each.items()}).at(place_of(table))
        for at, table in enumerate(tables)
    ]
    return list(map(read_source, _distinct_names(origins, names), origins, tables))


def name_tables(tables: object) -> tuple[list[object], list[str | None]]:
    """Return the tables given to `dedupe` (one, a list, or a mapping by name) and their names."""
    if isinstance(tables, Mapping):
        return list(tables.values()), [str(name) for name in tables]
    if not isinstance(tables, list | tuple):
        return [tables], [None if place_of(tables) else "records"]
    return list(tables), [None if place_of(table) else f"table_{n}" for n, table in enumerate(tables, 1)]


def path_of(table: object) -> Path | None:
    """Return the file that holds the table, if one does."""
    return Origin().at(place_of(table)).path


def _for_each(option: str, value: Any, count: int) -> list[Any]:
    """Return an option's value for each of `count` tables."""
    values = list(value) if isinstance(value, list | tuple) else [value]
    if len(values) not in (1, count):
        raise SamewiseError(
            f"--{option.replace('_', '-')} is given {len(values)} times for {count} table(s); "
            "give it once for all, or once for each"
        )
    if option != "header_row":  # a pandas column, or a sheet, may be named by a number
        values = [None if value is None else str(value) for value in values]
    # On a command line, "" is the only way to give an option for one file and not the other.
    return [None if value == "" else value for value in values] * (count // len(values))


def _distinct_names(origins: Sequence[Origin], given: Sequence[str | None]) -> list[str]:
    """Give each source its shortest name that no other shares."""
    if not origins:
        raise SamewiseError("give at least one table")
    choices = [
        [name] if name is not None else list(map(_as_text, _names_for(origin, origins)))
        for origin, name in zip(origins, given, strict=True)
    ]
    while True:
        uses = Counter(names[0] for names in choices)
        clashing = [names for names in choices if uses[names[0]] > 1]
        if not clashing:
            return [names[0] for names in choices]
        if all(len(names) == 1 for names in clashing):
            raise SamewiseError(f"{clashing[0][0]} is given twice; to match a table with itself, dedupe it")
        for names in clashing:
            del names[: len(names) > 1]


def _as_text(name: str) -> str:
    """Replace any bytes of a file's name that are not text."""
    return name.encode(errors="replace").decode()


def _names_for(origin: Origin, origins: Sequence[Origin]) -> Iterator[str]:
    """Yield a source's possible names, shortest first."""
    if isinstance(origin.place, DatabaseTable):
        yield from _names_in_database(origin.place, origins)
        return
    if origin.path == STANDARD_INPUT:
        yield "stdin"
        return
    path = (origin.path or Path()).absolute()
    beside = [other for other in origins if other is not origin and other.path]
    others = [other.path.absolute() for other in beside if other.path]
    if any(other.resolve() == path.resolve() for other in others):
        name = _stem(path.resolve())
        yield f"{name}/{origin.sheet}" if origin.sheet else name
        return
    shares_stem = any((other.parent, _stem(other)) == (path.parent, _stem(path)) for other in others)
    parts = (*Path(os.path.normpath(path)).parent.parts, path.name if shares_stem else _stem(path))
    for length in range(1, len(parts) + 1):
        yield Path(*parts[-length:]).as_posix()


def _stem(path: Path) -> str:
    """Return "people" for people.csv, and for people.csv.gz too."""
    return Path(path.stem).stem if path.suffix.lower() in ARCHIVE_SUFFIXES else path.stem


def _names_in_database(table: DatabaseTable, origins: Sequence[Origin]) -> Iterator[str]:
    yield table.name
    if sum(other.place == table for other in origins) > 1:
        return
    if table.path:
        holders = (*table.path.resolve().parent.parts, table.path.stem)
    else:
        holders = (*table.server.partition("?")[0].rpartition("@")[2].split("/"), table.schema)
    holders = tuple(filter(None, holders))
    for length in range(1, len(holders) + 1):
        yield Path(*holders[-length:]).as_posix() + f"/{table.name}"
    yield str(table)
