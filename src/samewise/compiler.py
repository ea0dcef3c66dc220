"""How numba compiles and caches the kernels. This is the only module that leans on numba's internals."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import blake2b
from importlib.resources import files
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import Linkage
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

COMPILING = "Compiling for this machine, once: about a quarter of a minute"
COMPILING_AGAIN = "Compiling, as on every run, unless NUMBA_CACHE_DIR names a folder to keep the result in"

_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"\nfrom (samewise[\w.]*) import (\([^)]*|.*)")
_uncached: list[str] = []  # kernels that are kept only in memory


@cache
def for_python(function: Callable[..., Any]) -> Any:
    """Return the function as Python calls it: compiled on first use, cached on disk, and free of the GIL."""
    # numba notices only changes to a kernel's own file, yet compiles in the kernels and constants of others.
    # It names its files after the function, so with this name no stale one is ever opened.
    function.__qualname__ = f"{function.__name__}_{_stamp(function.__module__)}"
    dispatcher = numba.njit(nogil=True, pipeline_class=_Compiler, **_OPTIONS)(function)
    if not _homeless():
        with suppress(RuntimeError):  # numba found no folder that it may write to
            dispatcher._cache = _Cache(function)
            return dispatcher
    _uncached.append(function.__name__)
    return dispatcher


def offer_to_kernels(name: Callable[..., Any], function: Callable[..., Any]) -> None:
    """Make a kernel's call of `name` a call of `function`, which is then compiled as part of that kernel."""

    class Typing(AbstractTemplate):
        key = name

        def generic(self, arguments: Any, _: Any) -> Any:
            return _translated(function, tuple(map(numba.types.unliteral, arguments))).signature

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        translated = _translated(function, signature.args)
        context.add_linking_libs([translated.library])
        return context.call_internal(builder, translated.fndesc, signature, arguments)

    infer_global(name, numba.types.Function(Typing))
    lower_builtin(name, numba.types.VarArg(numba.types.Any))(emit)


@cache
def _translated(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Translate a function into LLVM's intermediate code, for arguments of these types."""
    flags = cpu_target.options.parse_as_flags(Flags(), _OPTIONS | {"nopython": True})
    flags.no_compile = flags.no_cpython_wrapper = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _IntermediateCode(target.codegen(), function.__name__)
    return compile_extra(typing, target, function, arguments, None, flags, {}, library)


class _IntermediateCode(JITCodeLibrary):
    """Code that is only linked into others. numba would make machine code of it at each level of calls."""

    def _optimize_final_module(self) -> None:
        """The outermost kernel is optimised whole."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _WholeProgram(JITCodeLibrary):
    """A kernel and its callees. If nothing else may call those, LLVM drops their idle arguments."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()  # type: ignore[no-untyped-call]


class _Compiler(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        library = _WholeProgram(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)  # type: ignore[no-untyped-call]


class _Cache(FunctionCache):
    """numba's cache, less its loading of the whole compiler, which takes longer than a small run does."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def is_compiled(kernel: Any) -> bool:
    """Return whether a kernel is in memory, or in the cache for this processor. Nothing is compiled."""
    dispatcher = for_python(kernel.__wrapped__)
    if dispatcher.overloads or not isinstance(dispatcher._cache, _Cache):
        return bool(dispatcher.overloads)
    processor = dispatcher.targetctx.codegen().magic_tuple()
    return any(processor in key for key in dispatcher._cache._cache_file._load_index())


def can_compile_in_parallel() -> bool:
    """Whether there is a second core, and a cache through which another process can hand its work over."""
    return numba.config.NUMBA_NUM_THREADS > 1 and not _uncached  # type: ignore[attr-defined]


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
