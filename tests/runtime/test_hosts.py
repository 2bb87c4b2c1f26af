"""The library in the caller's threads and processes, and in restricted containers."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import beamcore
import nsbm
from beamcore._base import memory, pairs
from nsbm import simulate

pytestmark = pytest.mark.usefixtures("short_chains")


def compute_qvalues(seed):
    data = simulate.gaussian("hub", p=20, rng=seed).data
    z = simulate.noisy_blocks(60, rng=seed).data
    return [
        nsbm.infer_ggm(data, n_jobs=2).qvalues,
        nsbm.infer_ggm(data, statistic="ren", n_jobs=2).qvalues,
        nsbm.infer(z, n_jobs=2).qvalues,
    ]


def create_fork_pool(worker_count):
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("this system cannot fork")
    return ProcessPoolExecutor(worker_count, multiprocessing.get_context("fork"))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("executor", [ThreadPoolExecutor, create_fork_pool])
def test_concurrent_results_equal_sequential_results(executor):
    expected = [compute_qvalues(seed) for seed in range(3)]
    with executor(3) as pool:
        actual = list(pool.map(compute_qvalues, range(3), timeout=300))
    for actual_frame, expected_frame in zip(chain(*actual), chain(*expected), strict=True):
        assert_array_equal(actual_frame, expected_frame)


def test_a_read_only_install_imports_and_runs(tmp_path):
    # Root ignores permissions, so a regular file occupies the path of every cache directory.
    for package in (nsbm, beamcore):
        source = Path(package.__file__).parent
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, tmp_path / source.name, ignore=ignored)
    for module in list(tmp_path.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PYTHONPATH": str(tmp_path)}
    script = (
        "import nsbm; nsbm.infer_ggm, nsbm.infer_joint, nsbm.fit, nsbm.cluster\n"
        "z = nsbm.sources.as_statistics([0.9, 0, 0], kind='r', n=30)\n"
        "print(nsbm.__file__, nsbm.baselines.benjamini_hochberg(z).n_edges)"
    )
    process = subprocess.run(
        [sys.executable, "-c", script],
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (process.stdout, process.stderr) == (f"{tmp_path / 'nsbm' / '__init__.py'} 1\n", "")
    assert not list(tmp_path.rglob("*.nbi"))


def draw_wide_table(seed=0):
    return np.random.default_rng(seed).normal(size=(12, 8_000))


def build_large_scores():
    return np.broadcast_to(np.float32(2), pairs.count_pairs(8_000))


JOBS = {
    "infer": lambda: nsbm.infer(build_large_scores(), kind="z", pair_order="triu_indices"),
    "fit": lambda: nsbm.fit(build_large_scores(), kind="z", pair_order="triu_indices"),
    "infer_ggm": lambda: nsbm.infer_ggm(draw_wide_table()),
    "ren": lambda: nsbm.infer_ggm(draw_wide_table(), statistic="ren"),
    "pearson": lambda: nsbm.infer_ggm(draw_wide_table(), statistic="pearson"),
    "infer_joint": lambda: nsbm.infer_joint({"a": draw_wide_table(), "b": draw_wide_table(1)}),
    "infer_difference": lambda: nsbm.infer_difference(
        {"a": draw_wide_table(), "b": draw_wide_table(1)}
    ),
    "infer_groups": lambda: nsbm.infer_groups(np.zeros((20, pairs.count_pairs(900))), [0, 1] * 10),
    "graphical_lasso": lambda: nsbm.baselines.graphical_lasso(draw_wide_table()),
}


@pytest.mark.parametrize("job", JOBS)
def test_insufficient_memory_raises_an_error_with_the_estimate(monkeypatch, job):
    monkeypatch.setattr(memory, "get_available_bytes", lambda: 140_000_000)
    with pytest.raises(MemoryError, match=r"needs about [\d.]+ GB.* only 0.14 GB is free. \w+"):
        JOBS[job]()
