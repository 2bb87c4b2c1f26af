import io
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from nsbm.runtime.blas import limit_blas_threads
from nsbm.runtime.tasks import check_cancelled, run_tasks


class Terminal(io.StringIO):
    def isatty(self):
        return True


def get_blas_thread_counts(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("n_jobs", [1, 2, -1, None])
def test_results_are_ordered_and_exceptions_propagate(n_jobs):
    assert run_tasks(abs, range(0, -9, -1), n_jobs=n_jobs, label="") == list(range(9))
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda x: 1 / x, [1, 0, 2], n_jobs=n_jobs, label="")


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_invalid_n_jobs_raises_value_error(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        run_tasks(abs, [1], n_jobs=n_jobs, label="")


def test_blas_has_one_thread_inside_tasks_and_is_restored():
    with threadpool_limits(2, user_api="blas"):
        assert run_tasks(get_blas_thread_counts, range(2), n_jobs=2, label="") == [{1}, {1}]
        assert get_blas_thread_counts() == {2}


def test_the_last_of_overlapping_callers_restores_blas():
    original = threadpool_limits(2, user_api="blas")
    with threadpool_limits():  # lets other threads set the limits
        pass
    first_context = limit_blas_threads()
    second_context = limit_blas_threads()
    with ThreadPoolExecutor(1) as first_thread, ThreadPoolExecutor(1) as second_thread, original:
        first_thread.submit(first_context.__enter__).result()
        second_thread.submit(second_context.__enter__).result()
        first_thread.submit(first_context.__exit__, None, None, None).result()
        assert get_blas_thread_counts() == {1}
        second_thread.submit(second_context.__exit__, None, None, None).result()
        assert get_blas_thread_counts() == {2}


def test_local_tasks_stay_in_this_process_under_another_backend():
    processed = []
    with joblib.parallel_config(backend="loky"):
        run_tasks(processed.append, range(3), n_jobs=2, label="", shared_memory=True)
    assert sorted(processed) == [0, 1, 2]


@pytest.mark.parametrize(("stream", "is_shown"), [(Terminal, True), (io.StringIO, False)])
def test_progress_shows_on_a_terminal_only(monkeypatch, stream, is_shown):
    def run_steps(_):
        for _ in range(4):
            time.sleep(0.32)
            check_cancelled()

    monkeypatch.setattr(sys, "stderr", stream())
    run_tasks(run_steps, range(2), n_jobs=2, label="sweeps", step_count=4)
    text = sys.stderr.getvalue()
    assert ("sweeps" in text and "/8" in text) if is_shown else text == ""


def test_a_short_job_shows_nothing_even_on_a_terminal(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    run_tasks(abs, range(3), n_jobs=1, label="sweeps")
    assert sys.stderr.getvalue() == ""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_sigint_stops_every_task_at_its_next_cancellation_check(n_jobs):
    all_started = threading.Barrier(n_jobs, lambda: os.kill(os.getpid(), signal.SIGINT))
    exited = threading.Semaphore(0)
    finished = []

    def run_steps(item):
        try:
            time.sleep(0.1)
            all_started.wait(30)
            for _ in range(3_000):
                time.sleep(0.01)
                check_cancelled()
            finished.append(item)
        finally:
            exited.release()

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_tasks(run_steps, range(6), n_jobs=n_jobs, label="")
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert all(exited.acquire(timeout=60) for _ in range(n_jobs))
    assert not finished


class PerThreadLibrary:
    """A mock of MKL, whose thread count is local to each thread."""

    def __init__(self):
        self.local = threading.local()

    @property
    def num_threads(self):
        return getattr(self.local, "count", 8)

    def set_num_threads(self, count):
        self.local.count = count


def test_a_per_thread_blas_is_limited_in_workers_and_restored(monkeypatch):
    library = PerThreadLibrary()
    controller = SimpleNamespace(lib_controllers=[library], limit=lambda limits: nullcontext())
    monkeypatch.setattr("nsbm.runtime.blas._get_controller", lambda: controller)
    assert run_tasks(lambda _: library.num_threads, range(4), n_jobs=2, label="") == [1] * 4
    assert library.num_threads == 8


def test_the_caller_never_waits_without_a_timeout(monkeypatch):
    timeouts = []
    original_wait = threading.Condition.wait

    def record_wait(condition, timeout=None):
        if has_started.is_set() and threading.current_thread() is threading.main_thread():
            timeouts.append(timeout)
        return original_wait(condition, timeout)

    def run_task(_):
        time.sleep(0.05)
        has_started.set()
        time.sleep(0.05)

    has_started = threading.Event()
    monkeypatch.setattr(threading.Condition, "wait", record_wait)
    run_tasks(run_task, range(4), n_jobs=2, label="")
    assert timeouts and None not in timeouts
