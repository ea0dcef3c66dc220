"""Compiling kernels, and running them on several threads with results that do not depend on how many."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from hashlib import blake2b
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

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

COMPILING = "Compiling for this machine, once: about a quarter of a minute"
COMPILING_AGAIN = "Compiling, as on every run, unless NUMBA_CACHE_DIR names a folder to keep the result in"

# Called before each task of `in_threads`. It may raise, and so stop a run that is outgrowing its memory.
CHECKPOINT: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)

_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"\nfrom (samewise[\w.]*) import (\([^)]*|.*)")
_uncached: list[str] = []  # kernels that are kept only in memory


def kernel(function: Function) -> Function:
    """Compile a function on first use, cache it on disk, and release the GIL while it runs.

    A kernel allocates nothing: its caller passes the buffers. That lets it run without reference counts,
    which would cost more than the work in the small kernels.
    """

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return _for_python(function)(*arguments)

    # A kernel that another kernel calls needs no Python wrapper, which is slow to compile, and no cache file.
    overload(call, jit_options=_OPTIONS, strict=False)(lambda *_: function)
    return cast(Function, call)


class _Cache(FunctionCache):
    """numba's cache, less its loading of the whole compiler, which takes longer than a small run does."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _for_python(function: Callable[..., Any]) -> Any:
    options = _OPTIONS | {"nogil": True, "no_cfunc_wrapper": True}
    # numba notices only changes to a kernel's own file, yet compiles in the kernels and constants of others.
    # It names its files after the function, so with this name no stale one is ever opened.
    function.__qualname__ = f"{function.__name__}_{_stamp(function.__module__)}"
    if not _homeless():
        with suppress(RuntimeError):  # numba found no folder that it may write to
            dispatcher = numba.njit(**options)(function)
            dispatcher._cache = _Cache(function)
            return dispatcher
    _uncached.append(function.__name__)
    return numba.njit(**options)(function)


def can_compile_in_parallel() -> bool:
    """Whether there is a second core, and a cache through which another process can hand its work over."""
    return numba.config.NUMBA_NUM_THREADS > 1 and not _uncached  # type: ignore[attr-defined]


@cache
def _homeless() -> bool:
    """Whether numba, for want of a home, would keep its files in a folder named "~" in the working one."""
    chosen = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return not (chosen or os.access(_ROOT, os.W_OK)) and os.path.expanduser("~") == "~"  # noqa: PTH111


@cache
def _stamp(module: str) -> str:
    """Hash the source of a module and of all of ours that it imports, directly or not."""
    digest, modules = blake2b(digest_size=6), [module]
    for each in modules:
        text, imported = _source(each)
        digest.update(text)
        modules += [other for other in imported if other not in modules]
    return digest.hexdigest()


@cache
def _source(module: str) -> tuple[bytes, list[str]]:
    """Return a module's source, from a folder or a zip file, and the names that may be modules it imports."""
    file = files("samewise").joinpath("/".join(module.split(".")[1:]) + ".py")
    text, imported = file.read_bytes() if file.is_file() else b"", []
    for name, members in _IMPORT.findall(text.decode()):
        is_package = files("samewise").joinpath("/".join(name.split(".")[1:])).is_dir()
        imported += [f"{name}.{member}" for member in re.findall(r"\w+", members)] if is_package else [name]
    return text, imported


def inlined(function: Function) -> Function:
    """Mark a helper of kernels to be pasted in where it is called, so it may return part of an array."""
    return cast(Function, numba.njit(inline="always")(function))


@contextmanager
def noting_compilation(progress: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Tell `progress` when a kernel is first missing from the cache. Later steps then say the same."""
    compiling: list[str] = []

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            if not compiling:
                compiling.append(COMPILING_AGAIN if _uncached else COMPILING)
                progress(compiling[0])

        def on_end(self, _: event.Event) -> None:
            """Nothing is said between kernels."""

    with event.install_listener("numba:compile", Listener()):
        yield lambda step: progress(compiling[0] if compiling else step)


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


@kernel
def count_bits(value: np.uint64) -> int:
    count = 0
    while value:  # the compiler turns this loop into one instruction
        value &= value - np.uint64(1)
        count += 1
    return count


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
