"""Append to a large array without copying it. Whoever holds the shorter array sees no change."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SMALL_BYTES = 2**16  # copying such an array is quicker than keeping room after it
SPARE = 0.25  # of its length, kept free after an array; that takes no memory until it is used


class _Buffer(np.ndarray):
    """The memory of several arrays, each of which begins with the shorter ones."""

    used: int  # the length of the longest


def appended(array: Any, more: Any) -> NDArray[Any]:
    """Return the two arrays joined. The rows that they have must never be changed afterwards."""
    if array.nbytes < SMALL_BYTES:
        return np.concatenate((array, more), dtype=array.dtype)
    buffer, length = array.base, len(array) + len(more)
    if not (isinstance(buffer, _Buffer) and buffer.used == len(array) and length <= len(buffer)):
        buffer = _Buffer((int(length * (1 + SPARE)), *array.shape[1:]), array.dtype)
        buffer[: len(array)] = array
    buffer[len(array) : length], buffer.used = more, length
    return np.ndarray((length, *array.shape[1:]), array.dtype, buffer)


def is_start_of(array: NDArray[Any], longer: NDArray[Any]) -> bool:
    """Return whether an array is the very memory with which another begins."""
    same_layout = (array.dtype, array.strides, array.shape[1:]) == (
        longer.dtype,
        longer.strides,
        longer.shape[1:],
    )
    return same_layout and array.ctypes.data == longer.ctypes.data and len(array) <= len(longer)
