"""The false discovery rate and power of `nsbm.fit`, on independent statistics of 200 nodes.

python benchmarks/published.py --replicates 40
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
from markdown_table import print_header, print_row

import nsbm
from nsbm import simulate

ALPHA = 0.1
CLEAR = [[0.8, 0.1], [0.1, 0.8]]
TWINS = [[0.75, 0.12, 0.12], [0.12, 0.58, 0.57], [0.12, 0.57, 0.58]]
draw_blocks = partial(simulate.noisy_blocks, 200)
CASES = {
    "Two clear blocks, μ = 2": partial(draw_blocks, CLEAR, 2),
    "Two clear blocks, μ = 1": partial(draw_blocks, CLEAR, 1),
    "Two faint blocks, μ = 2": partial(draw_blocks, [[0.55, 0.35], [0.35, 0.55]], 2),
    "Twin blocks, μ = 0.5 to 1.5": partial(
        draw_blocks, TWINS, [[1, 1, 1], [1, 1.5, 1], [1, 1, 0.5]]
    ),
    "Bipartite, μ = 2": partial(draw_blocks, [[0, 0.25], [0.25, 0]], 2),
    "Four sparse blocks, μ = 3": partial(draw_blocks, 0.005 + 0.145 * np.eye(4), 3),
    "Two blocks, μ = ±3": partial(draw_blocks, [[0.4, 0.05], [0.05, 0.4]], 3, mixed_signs=True),
    "One star, μ = 1": partial(simulate.noisy, simulate.hub_graph(200, 200), 1),
    "Ten stars, μ = 3": partial(simulate.noisy, simulate.hub_graph(200, 20), 3),
    "Scale-free, μ = 2": partial(simulate.noisy, simulate.scale_free_graph(200, 30), 2),
    "No edges": partial(draw_blocks, [[0]], 0),
}


def evaluate_case(case, seed):
    """Return each method's FDR and power on `case(rng=seed)`, and the default's CPU seconds."""
    simulation = case(rng=seed)
    start = time.process_time()
    known_variance = nsbm.fit(simulation.data, n_jobs=1).select(ALPHA)
    seconds = time.process_time() - start
    unknown_variance = nsbm.fit(simulation.data, variance="unknown", n_jobs=1).select(ALPHA)
    uncorrected = nsbm.fit(simulation.data, independent=True, n_jobs=1).select(ALPHA)
    baseline = nsbm.baselines.benjamini_hochberg(simulation.data, ALPHA)
    scores = [
        simulate.score(network, simulation)
        for network in (known_variance, unknown_variance, uncorrected, baseline)
    ]
    return [(score.fdr, score.power) for score in scores], seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=40)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The published model does not fit")
    print_header("Graph", "Default", "Unknown variance", "`independent=True`", "BH", "CPU s")
    for name, case in CASES.items():
        results = [evaluate_case(case, seed) for seed in range(options.replicates)]
        accuracies, seconds = zip(*results, strict=True)
        cells = [f"{fdr:.3f} / {power:.3f}" for fdr, power in np.mean(accuracies, axis=0)]
        print_row(name, *cells, f"{np.median(seconds):.2f}")


if __name__ == "__main__":
    main()
