"""Time beamcore, warm and on one thread, as ratios of CPU time within this run."""

import argparse
import time
import timeit

import numpy as np
from markdown_table import print_header, print_row
from scipy import special, stats
from threadpoolctl import threadpool_limits

import beamcore
from beamcore._base import pairs
from beamcore._base.tables import prepare_table
from nsbm import simulate


def compare_times(label, job, baseline_label, baseline, repeat_count):
    """Print the ratio of the minimum CPU times of `job` and `baseline` in `repeat_count` calls."""
    job()
    timers = [timeit.Timer(call, timer=time.process_time) for call in (job, baseline)]
    seconds = [[timer.timeit(1) for timer in timers] for _ in range(repeat_count)]
    job_seconds, baseline_seconds = np.min(seconds, axis=0)
    print_row(label, baseline_label, f"{job_seconds / baseline_seconds:.2f}")


def time_conditions():
    """Time 19 conditions of 217 variables, as in the thesis's study of cancers."""
    sizes = np.geomspace(45, 870, 19).astype(int)
    tables = simulate.band_conditions(sizes, p=217, shuffled=5).data

    def compute_pvalues(fits):
        return [fit.conditional.pvalue for fit in fits]

    def fit_separately():
        return [beamcore.beam(table) for table in tables.values()]

    def fit_jointly():
        return beamcore.beam_diff(tables).fits.values()

    compare_times(
        "`beam_diff`, 19 conditions of 217 variables",
        fit_jointly,
        "19 calls of `beam`",
        fit_separately,
        15,
    )
    compare_times(
        "The same, with every p-value",
        lambda: compute_pvalues(fit_jointly()),
        "The same",
        lambda: compute_pvalues(fit_separately()),
        15,
    )


def time_selection(n, p):
    """Time `beam` and BH on `n` samples of `p` variables."""
    data = simulate.gaussian("hub", n=n, p=p).data
    z = np.random.default_rng(0).standard_normal(pairs.count_pairs(p))
    compare_times(
        f"`beam` and BH, {n:,} × {p:,}",
        lambda: beamcore.beam(data).select(method="BH"),
        "scipy's BH on as many z-scores",
        lambda: stats.false_discovery_control(2 * special.ndtr(-np.abs(z))),
        2,
    )


def time_preparation(n, p):
    """Time the validation and the normal scores of `n` samples of `p` variables."""
    data = np.random.default_rng(0).standard_normal((n, p))
    compare_times(
        f"Checks and normal scores, {n:,} × {p:,}",
        lambda: prepare_table(data, transform="normal_scores"),
        "`scipy.stats.rankdata`",
        lambda: stats.rankdata(data, axis=0),
        2,
    )


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_header("Job", "Baseline", "Ratio")
    with threadpool_limits(1):
        time_conditions()
        time_selection(100, 2_000)
        time_selection(100, 5_000)
        time_preparation(100, 20_000)
        time_preparation(100_000, 200)


if __name__ == "__main__":
    main()
