"""A limit of one BLAS thread, shared by concurrent callers."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller is created)
from threadpoolctl import LibController, ThreadpoolController

_lock = threading.Lock()
if sys.platform != "win32":  # a forked child must not inherit a lock that another thread holds
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock.release,
    )


@dataclass
class _SharedLimits:
    """The state of the active contexts. `_lock` guards it."""

    context_count: int = 0
    #: The thread count of each library before the first context.
    original_counts: dict[LibController, int] = field(default_factory=dict)
    #: The libraries whose limit did not reach another thread: MKL, and OpenBLAS with OpenMP.
    per_thread_libraries: set[LibController] = field(default_factory=set)


_shared = _SharedLimits()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, in the calling thread and wherever the limit is process-wide.

    A process-wide limit lasts until every overlapping context has exited. This prevents
    oversubscription, and makes rounding independent of `n_jobs`.
    """
    with _lock:
        counts = {library: library.num_threads for library in _get_controller().lib_controllers}
        own_counts = {library: count for library, count in counts.items() if count not in (1, None)}
        if _shared.context_count:
            _shared.per_thread_libraries.update(own_counts)
        else:
            _shared.original_counts = own_counts
            _shared.per_thread_libraries = set()
        _shared.context_count += 1
        _set_thread_counts(dict.fromkeys(own_counts, 1))
    try:
        yield
    finally:
        with _lock:
            _shared.context_count -= 1
            per_thread = _shared.per_thread_libraries
            shared_counts = {} if _shared.context_count else _shared.original_counts
            _set_thread_counts(
                {library: count for library, count in own_counts.items() if library in per_thread}
                | {
                    library: count
                    for library, count in shared_counts.items()
                    if library not in per_thread
                }
            )


@cache
def _get_controller() -> ThreadpoolController:
    """Return the controller of the loaded BLAS libraries."""
    return ThreadpoolController().select(user_api="blas")


def _set_thread_counts(counts: dict[LibController, int]) -> None:
    """Set the thread count of each library in `counts`."""
    for library, count in counts.items():
        library.set_num_threads(count)
    if counts:
        _release_controller()


def _release_controller() -> None:
    """Allow other threads to set the limits.

    threadpoolctl reserves them for one thread until that thread exits a `with` block.
    """
    with _get_controller().limit(limits=None):
        pass
