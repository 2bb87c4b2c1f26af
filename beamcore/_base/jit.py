"""The decorators that compile kernels."""

import hashlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numba.extending
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp"},
}
_INLINED: dict[str, Any] = {"forceinline": True, "_nrt": False}
# While the main thread compiles: the handlers that were replaced, and the signals received since.
_original_handlers: dict[int, Callable[..., Any]] = {}
_pending_signals: list[int] = []


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, to run without the GIL.

    The machine code is cached on disk where a directory is writable. The cache key covers the
    sources of the kernels that its module imports, so a kernel may call those.
    """
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no cache directory is writable
        dispatcher._cache = _SourceCache(function)
    dispatcher.compile = _defer_signals()(dispatcher.compile)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Compile a step of a kernel's inner loop into that kernel. The step may not allocate.

    Counting the references to its arrays would otherwise cost more than a short step itself.
    """
    return cast(Function, numba.njit(**_OPTIONS, **_INLINED)(function))


@contextmanager
def _defer_signals() -> Iterator[None]:
    """Delay the handlers of SIGINT and SIGTERM until this or a nested compilation ends.

    LLVM calls back into Python, and an exception that a handler raises in a callback is discarded.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    is_outermost = not _original_handlers
    if is_outermost:
        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(handler := signal.getsignal(number)):
                _original_handlers[number] = handler
                signal.signal(number, lambda received, _: _pending_signals.append(received))
    try:
        yield
    finally:
        handlers = dict(_original_handlers)
        if is_outermost:
            _original_handlers.clear()
            for signal_number, original_handler in handlers.items():
                signal.signal(signal_number, original_handler)
        received_signals = set(_pending_signals)
        _pending_signals.clear()
        for signal_number in received_signals:
            handlers[signal_number](signal_number, None)


class _SourceCache(FunctionCache):
    """numba's cache, with a wider key. A failure to read or write it only costs a compilation.

    numba's own key covers only the file that defines the function.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise any type
            with suppress(OSError):
                self.flush()  # writes an empty index
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or an index that is still damaged
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        return *super()._index_key(sig, codegen), hash_kernel_sources(self._py_func.__module__)


@cache
def hash_kernel_sources(module_name: str) -> str:
    """Return a digest of everything that the kernels of module `module_name` can compile in.

    That is its source and its numeric constants, and recursively those of the modules from which
    it imports kernels or named tuples.
    """
    packages = {module_name.partition(".")[0], __name__.partition(".")[0]}
    digest = hashlib.sha256()
    names = [module_name]
    for name in names:
        module = sys.modules[name]
        digest.update(Path(module.__file__ or "").read_bytes())
        for key, value in vars(module).items():
            if key.isupper() and isinstance(value, int | float):
                digest.update(f"{key}={value}".encode())
            owner = _find_kernel_module(value)
            if owner.partition(".")[0] in packages and owner not in names:
                names.append(owner)
    return digest.hexdigest()


def _find_kernel_module(value: Any) -> str:
    """Return the module of a kernel, a named tuple or a module that is no package; else ""."""
    if isinstance(value, ModuleType):
        return "" if "__path__" in vars(value) else value.__name__
    is_named_tuple = isinstance(value, type) and issubclass(value, tuple)
    return value.__module__ if is_named_tuple or numba.extending.is_jitted(value) else ""
