"""The library beside the R packages, on the same inputs."""

from functools import partial

from markdown_table import format_ratio, print_header, print_row

import nsbm
from nsbm import simulate
from timing import jobs
from timing.measure import report_r_package

SILGGM_METHODS = {
    "ren": "B_NW_SL",
    "jankova_nodewise": "D-S_NW_SL",
    "jankova_glasso": "D-S_GL",
    "liu_scaled_lasso": "GFC_SL",
    "liu_lasso": "GFC_L",
}
TITLES = ("Job", "CPU s", "R's CPU s", "Faster by", "Peak", "R's peak")


def print_comparison(job, cost, peer_cost):
    print_row(
        job,
        cost.cpu_seconds,
        peer_cost.cpu_seconds,
        format_ratio(peer_cost.cpu_seconds / cost.cpu_seconds),
        cost.peak_text,
        peer_cost.peak_text,
    )


def compare_with_noisysbm(runner):
    """Time `infer`, `fit` and `infer_ggm` against R's noisysbmGGM."""
    if not report_r_package("noisysbmGGM"):
        return
    p = runner.select_size(200, 20)
    z = simulate.noisy_blocks(p, [[0.8, 0.1], [0.1, 0.8]], 2).data
    data = simulate.gaussian("hub", p=p).data
    print_header(*TITLES)
    peer_cost = runner.measure_peer("matrix", z)
    print_comparison(f"`infer`, {p} nodes", runner.measure_call(jobs.infer, z), peer_cost)
    print_comparison(f"`fit`, {p} nodes", runner.measure_call(jobs.fit, z), peer_cost)
    peer_cost = runner.measure_peer("table", data)
    print_comparison(
        f"`infer_ggm`, 100 × {p}", runner.measure_call(jobs.infer_ggm, data), peer_cost
    )


def compare_with_beam(runner):
    """Time `beamcore.beam` against R's beam."""
    if not report_r_package("beam"):
        return
    p = runner.select_size(5_000, 200)
    data = jobs.simulate_table(p).data
    print_header(*TITLES)
    cost = runner.measure_call(jobs.run_beam_with_bh, data)
    print_comparison(f"`beam` and BH, 100 × {p:,}", cost, runner.measure_peer("beam", data))


def compare_with_silggm(runner):
    """Time the lasso statistics against R's SILGGM."""
    if not report_r_package("SILGGM"):
        return
    p = runner.select_size(1_000, 60)
    data = jobs.simulate_table(p).data
    data = (data - data.mean(axis=0)) / data.std(axis=0)
    print_header(*TITLES)
    for name, method in SILGGM_METHODS.items():
        cost = runner.measure_call(partial(nsbm.sources.compute, name, n_jobs=1), data)
        print_comparison(f"`{name}`, 100 × {p:,}", cost, runner.measure_peer(method, data))
