"""The inputs and the calls that several sections share."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse, special, stats

import beamcore
import nsbm
from nsbm import simulate


def call_entry_point(name, argument, n_jobs=1, **options):
    """Call `nsbm.<name>`. The late lookup lets a job's process import only what it needs."""
    return getattr(nsbm, name)(argument, n_jobs=n_jobs, **options)


infer = partial(call_entry_point, "infer")
fit = partial(call_entry_point, "fit")
infer_ggm = partial(call_entry_point, "infer_ggm")


def run_beam_with_bh(data):
    return beamcore.beam(data).select(0.1, method="BH")


def run_plain_bh(z):
    return stats.false_discovery_control(2 * special.ndtr(-np.abs(z))) <= 0.1


def simulate_matrix(p):
    """Simulate z-scores of `p` nodes in five blocks, with effect 4 and mean degree about 14."""
    return simulate.noisy_blocks(p, np.minimum((2 + 60 * np.eye(5)) / p, 0.5), 4)


def simulate_table(p, n=100):
    """Simulate `n` samples in which half of the `p` variables form a band, and the others hubs."""
    parts = [simulate.band_graph(p // 2), simulate.hub_graph(p - p // 2)]
    order = np.random.default_rng(0).permutation(p)
    return simulate.gaussian(sparse.block_diag(parts, format="csr")[order][:, order], n=n)


def format_accuracy(result, truth):
    score = simulate.score(result, truth)
    return f"{score.fdr:.3f} / {score.power:.2f}"


def name_columns(values):
    return pd.DataFrame(values).add_prefix("v")


# Each job that grows with the number of nodes, and its input.
SCALING = {
    "beam and BH": (run_beam_with_bh, simulate_table),
    "infer": (infer, simulate_matrix),
    "infer_ggm": (infer_ggm, simulate_table),
}
