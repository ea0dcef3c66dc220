"""The one exception that Samewise raises on purpose, and helpers for raising it."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral


class SamewiseError(Exception):
    """A problem that the user can mend. The message is one line that names the cause."""


@contextmanager
def naming(label: object) -> Iterator[None]:
    """Start any error raised inside with this label, such as a table's path or URL."""
    try:
        yield
    except SamewiseError as error:
        raise type(error)(f"{label}: {error}") from error.__cause__


def whole_number(name: str, value: object, least: int = 0, most: int | None = None) -> int:
    """Return the caller's argument as an int, or refuse it by name if it is not one in this range."""
    if isinstance(value, Integral) and least <= int(value) and (most is None or int(value) <= most):
        return int(value)
    span = f"from {least:,}" if most is None else f"from {least:,} to {most:,}"
    raise SamewiseError(f"{name} must be a whole number {span}, not {value!r}")
