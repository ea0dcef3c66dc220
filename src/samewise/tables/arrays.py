"""Append to a large array without copying it. Whoever holds the shorter array sees no change."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

SMALL_BYTES = 2**16  # copying such an array is quicker than keeping room after it
BATCH_BYTES = 2**21
SPARE = 0.25  # of its length, kept free after an array; that takes no memory until it is used


class _Buffer(np.ndarray):
    """The memory of several arrays, each of which begins with the shorter ones."""

    used: int  # the length of the longest
    copied_from: "weakref.ref[NDArray[Any]]"


def appended(array: Any, more: Any) -> NDArray[Any]:
    """Return the two arrays joined. The rows that they have must never be changed afterwards."""
    if array.nbytes < SMALL_BYTES:
        return np.concatenate((array, more), dtype=array.dtype)
    from samewise.compiled import in_batches  # it loads the compiler

    buffer, length = array.base, len(array) + len(more)
    if not (isinstance(buffer, _Buffer) and buffer.used == len(array) and length <= len(buffer)):
        buffer = _Buffer((int(length * (1 + SPARE)), *array.shape[1:]), array.dtype)
        buffer.copied_from = weakref.ref(array)
        # Most of the time goes into the first touch of new memory, which threads can share.
        in_batches(
            lambda at: np.copyto(buffer[at], array[at]), len(array), BATCH_BYTES // array[0].nbytes + 1
        )
    buffer[len(array) : length], buffer.used = more, length
    return np.ndarray((length, *array.shape[1:]), array.dtype, buffer)


def is_start_of(array: NDArray[Any], longer: NDArray[Any]) -> bool:
    """Return whether `appended` made the longer array from the other, so that they need not be compared."""
    buffer = longer.base
    is_in_it = isinstance(buffer, _Buffer) and (array.base is buffer or buffer.copied_from() is array)
    return is_in_it and len(array) <= len(longer)
