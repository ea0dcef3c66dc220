"""Append to a large array without copying it. Whoever holds the shorter array sees no change."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

SMALL_BYTES = 2**16  # copying such an array is quicker than keeping room after it
BATCH_BYTES = 2**21
SPARE = 0.25  # of its length, kept free after an array; that takes no memory until it is used


class _Buffer(np.ndarray):
    """The memory of several arrays, each of which begins with the shorter ones."""

    used: int  # the length of the longest
    copied_from: "weakref.ref[NDArray[Any]] | None" = None


def appended(array: Any, more: Any) -> NDArray[Any]:
    """Return the two arrays joined. The rows that they have must never be changed afterwards."""
    if array.nbytes < SMALL_BYTES:
        return np.concatenate((array, more), dtype=array.dtype)
    buffer, length = array.base, len(array) + len(more)
    if not (isinstance(buffer, _Buffer) and buffer.used == len(array) and length <= len(buffer)):
        buffer = _filled(array, len(array), length, lambda at, out: np.copyto(out, array[at]))
        buffer.copied_from = weakref.ref(array)
    buffer[len(array) : length], buffer.used = more, length
    return np.ndarray((length, *array.shape[1:]), array.dtype, buffer)


def taken(array: Any, rows: NDArray[np.int64]) -> NDArray[Any]:
    """Return `array[rows]`, with room to append to it. The rows are not checked, and none may be negative."""
    if array.nbytes < SMALL_BYTES:
        return np.asarray(array[rows])
    # In any other mode, numpy would first write to an array of its own.
    buffer = _filled(array, len(rows), len(rows), lambda at, out: array.take(rows[at], 0, out, mode="clip"))
    return np.ndarray((len(rows), *array.shape[1:]), array.dtype, buffer)


def _filled(like: Any, used: int, length: int, fill: Callable[[slice, Any], object]) -> _Buffer:
    """Return a buffer for somewhat more than `length` rows, of which `fill` has written the first."""
    from samewise.compiled import in_batches  # it loads the compiler

    buffer = _Buffer((int(length * (1 + SPARE)), *like.shape[1:]), like.dtype)
    # Most of the time goes into the first touch of new memory, which threads can share.
    in_batches(lambda at: fill(at, buffer[at]), used, BATCH_BYTES // like[0].nbytes + 1)
    buffer.used = used
    return buffer


def is_start_of(array: NDArray[Any], longer: NDArray[Any]) -> bool:
    """Return whether `appended` made the longer array from the other, so that they need not be compared."""
    buffer = longer.base
    if not isinstance(buffer, _Buffer):
        return False
    is_in_it = array.base is buffer or (buffer.copied_from is not None and buffer.copied_from() is array)
    return is_in_it and len(array) <= len(longer)
