"""Run independent tasks through joblib, with a progress bar and cooperative cancellation."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import numpy as np

from beamcore._base.errors import Parameter, ParameterError
from nsbm.runtime.blas import limit_blas_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_WAIT_TIMEOUT_SECONDS = 0.2


def run_tasks(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    n_jobs: int | None,
    label: str,
    step_count: int = 0,
    shared_memory: bool = False,
) -> list[Result]:
    """Return `[task(item) for item in items]`, computed on threads or the active joblib backend.

    A call from within a task runs serially and has no progress bar.

    Parameters
    ----------
    task : callable
        A function of one item. A long one calls `check_cancelled` between its kernels.
    items : sequence
        The argument of each task.
    n_jobs : int or None
        The number of workers, as in joblib.
    label : str
        The caption of the progress bar.
    step_count : int
        The number of `check_cancelled` calls in each task, which the progress bar then counts.
        With 0 it counts completed tasks.
    shared_memory : bool
        Whether to use threads under any backend, for tasks that write to shared arrays or whose
        input costs more to serialise than to process.
    """
    check_job_count(n_jobs)
    if _current_monitor.get() is not None:
        return [task(item) for item in items]
    steps_per_task = max(step_count, 1)
    progress_bar = _create_progress_bar(label, len(items) * steps_per_task)
    monitor = _TaskMonitor(progress_bar, counts_steps=step_count > 0)
    calls = [partial(monitor.run_task, task, item) for item in items]
    results = []
    try:
        with limit_blas_threads():  # threadpoolctl may reserve the limits for the calling thread
            for result in _dispatch_calls(calls, n_jobs, shared_memory):
                results.append(result)
                monitor.advance_to(len(results) * steps_per_task)
    finally:
        monitor.cancel_tasks()
    return results


def check_job_count(n_jobs: int | None) -> None:
    """Raise a ValueError unless `n_jobs` is a non-zero integer or None."""
    if n_jobs == 0 or not isinstance(n_jobs, int | np.integer | None):
        raise ParameterError(
            Parameter("n_jobs"), f" must be a positive integer, or -1 for all cores; got {n_jobs!r}"
        )


def check_cancelled() -> None:
    """Report one step of the current task, and raise KeyboardInterrupt if it was cancelled."""
    monitor = _current_monitor.get()
    if monitor is not None:
        monitor.report_step()


def _dispatch_calls(
    calls: Sequence[Callable[[], Result]], n_jobs: int | None, shared_memory: bool
) -> Iterable[Result]:
    """Return the results of `calls` in order, lazily if the backend supports it."""
    if n_jobs == 1 or len(calls) < 2:
        return (call() for call in calls)
    import joblib

    hints = {"prefer": "threads", "require": "sharedmem" if shared_memory else None}
    backend, configured_n_jobs = joblib.parallel.get_active_backend(**hints)
    if isinstance(backend, joblib.parallel.ThreadingBackend):
        return _run_on_threads(calls, backend.effective_n_jobs(n_jobs or configured_n_jobs or 1))
    return_as = "generator" if backend.supports_return_generator else "list"
    # The inputs are bound in each call. As arguments, Dask would scatter them to one worker, and
    # could not recover them after losing that worker.
    parallel = joblib.Parallel(n_jobs=n_jobs, return_as=return_as, **hints)
    return parallel(joblib.delayed(call)() for call in calls)


def _run_on_threads(calls: Sequence[Callable[[], Result]], thread_count: int) -> Iterator[Result]:
    """Return the results of `calls` in order, computed on `thread_count` threads.

    `joblib.Parallel` polls its threads every 10 ms. That latency is comparable to the duration of
    a whole call of `run_tasks` in `infer` and in the lasso statistics.
    """
    pool = ThreadPoolExecutor(thread_count)
    futures = deque(pool.submit(call) for call in calls)
    pool.shutdown(wait=False)
    try:
        while futures:
            # On Windows, Ctrl-C cannot interrupt a wait without a timeout.
            if wait([futures[0]], timeout=_WAIT_TIMEOUT_SECONDS).done:
                yield futures.popleft().result()
    finally:
        for future in futures:
            future.cancel()


def _create_progress_bar(label: str, step_count: int) -> Any:
    """Return a tqdm bar that appears after one second, or None if stderr is not a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        return None
    from tqdm import tqdm

    return tqdm(total=step_count, desc=label, leave=False, delay=1)


class _TaskMonitor:
    """The progress bar and the cancellation flag that a caller shares with its tasks.

    A copy that is pickled for another process has no bar and is never cancelled.
    """

    def __init__(self, progress_bar: Any = None, counts_steps: bool = False) -> None:
        self.progress_bar = progress_bar
        self.counts_steps = counts_steps
        self.is_cancelled = False

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _TaskMonitor, ()

    def run_task(self, task: Callable[[Item], Result], item: Item) -> Result:
        """Return `task(item)`, computed with this monitor as the current one."""
        self._raise_if_cancelled()
        token = _current_monitor.set(self)
        try:
            with limit_blas_threads():
                return task(item)
        finally:
            _current_monitor.reset(token)

    def report_step(self) -> None:
        """Count one step, or raise KeyboardInterrupt if the tasks were cancelled."""
        self._raise_if_cancelled()
        if self.progress_bar is not None:
            self.progress_bar.update(int(self.counts_steps))

    def advance_to(self, step_count: int) -> None:
        """Raise the count to `step_count`, for tasks that ended early or ran in another process."""
        if self.progress_bar is not None:
            self.progress_bar.update(max(step_count - self.progress_bar.n, 0))

    def cancel_tasks(self) -> None:
        """Cancel the tasks that have not finished, and close the progress bar."""
        self.is_cancelled = True
        if self.progress_bar is not None:
            self.progress_bar.close()

    def _raise_if_cancelled(self) -> None:
        if self.is_cancelled:
            raise KeyboardInterrupt


_current_monitor: ContextVar[_TaskMonitor | None] = ContextVar("task_monitor", default=None)
