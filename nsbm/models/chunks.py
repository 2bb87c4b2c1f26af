"""Processing of a condensed vector in chunks, so that temporary arrays stay small."""

from collections.abc import Callable
from typing import TypeVar

from nsbm.runtime.tasks import run_tasks

Result = TypeVar("Result")

CHUNK_SIZE = 1 << 17


def list_chunks(pair_count: int) -> list[slice]:
    """Return consecutive slices of at most `CHUNK_SIZE` that cover `pair_count` entries."""
    starts = range(0, pair_count, CHUNK_SIZE)
    return [slice(start, min(start + CHUNK_SIZE, pair_count)) for start in starts]


def map_chunks(task: Callable[[slice], Result], pair_count: int, n_jobs: int) -> list[Result]:
    """Apply `task` to each chunk of a vector of `pair_count` entries, on `n_jobs` threads."""
    chunks = list_chunks(pair_count)
    return run_tasks(task, chunks, n_jobs=n_jobs, label="Reading pairs", shared_memory=True)
