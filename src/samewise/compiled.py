"""Declaring kernels, and running them on several threads with results that do not depend on how many."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from samewise.compiler import for_python, offer_to_kernels

Bytes: TypeAlias = NDArray[np.uint8]
Doubles: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float32]
Hashes: TypeAlias = NDArray[np.uint64]
Ints: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Shorts: TypeAlias = NDArray[np.uint16]

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 8  # how many steps early a kernel asks for memory
BATCH = 8192  # pairs or records a task: small enough to stay in cache, large enough to hide Python

# Called before each task of `in_threads`. It may raise, and so stop a run that is outgrowing its memory.
CHECKPOINT: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)


def kernel(function: Function) -> Function:
    """Compile a function on first use, cache it on disk, and release the GIL while it runs.

    A kernel allocates nothing: its caller passes the buffers. That lets it run without reference counts,
    which would cost more than the work in the small kernels.
    """

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return for_python(function)(*arguments)

    offer_to_kernels(call, function)
    return cast(Function, call)


def inlined(function: Function) -> Function:
    """Mark a helper of kernels to be pasted in where it is called, so it may return part of an array."""
    return cast(Function, numba.njit(inline="always")(function))


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map `work` over the items on all cores, in order. NUMBA_NUM_THREADS limits the threads."""
    items, checkpoint = list(items), CHECKPOINT.get()

    def task(item: Item) -> Result:
        checkpoint()
        return work(item)

    if len(items) < 2:
        return [task(item) for item in items]
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        return list(pool.map(task, items))


def in_batches(work: Callable[[slice], Result], count: int, size: int = BATCH) -> list[Result]:
    """Run `work` on consecutive slices of `range(count)`; on one empty slice if there is nothing to do."""
    return in_threads(work, (slice(at, min(at + size, count)) for at in range(0, max(count, 1), size)))


def take_rows(array: Any, rows: Flags | Ints | Longs | slice) -> Any:
    """Return `array[rows]`, but several times faster for a list of rows."""
    return array[rows] if isinstance(rows, slice) or rows.dtype == np.bool_ else array.take(rows, axis=0)


@kernel
def mix(value: np.uint64) -> np.uint64:
    """Spread the bits of a 64-bit number (the finaliser of SplitMix64)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def _count_bits(_: Any, value: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


# count_bits(value) is the number of ones in a 64-bit number. Unlike a loop, it can be vectorised.
count_bits = cast(Callable[[np.uint64], int], intrinsic(_count_bits))


def _prefetch(_: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows = context.make_array(signature.args[0])(context, builder, arguments[0])
        stride = builder.extract_value(rows.strides, 0)
        first = builder.mul(arguments[1], stride)
        last = builder.sub(builder.add(first, stride), stride.type(1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        read, keep, data = map(cgutils.int32_t, (0, 3, 1))
        for offset in (first, last)[: signature.args[0].ndim]:  # a row may lie across two cache lines
            address = builder.gep(builder.bitcast(rows.data, cgutils.voidptr_t), [offset])
            builder.call(
                builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, read, keep, data]
            )

    return numba.void(array, numba.int64), emit


# prefetch(array, row) starts loading a row that a kernel will soon need. Large tables wait mostly on memory.
prefetch = cast(Callable[[NDArray[Any], Any], None], intrinsic(_prefetch))
