"""The false discovery rate, power and calibration of `nsbm.infer`, beside Benjamini-Hochberg.

    python benchmarks/matrix_error_control.py
    python benchmarks/matrix_error_control.py --studies dependent --replicates 10 --seed 3

Prints one Markdown table for each study. Matrices have 200 nodes unless a row says otherwise.
"""

import argparse
import zlib
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from calibration import Calibration, print_calibration
from markdown_table import print_header, print_row
from scipy import sparse, stats
from scipy.sparse import csgraph

import beamcore
import nsbm
from beamcore import tails
from beamcore._base import pairs
from nsbm import baselines, simulate, sources

ALPHAS = (0.01, 0.05, 0.1, 0.2)
LVALUE_BIN_EDGES = (0, 0.01, 0.05, 0.15, 0.25, 0.5, 0.75, 0.9)
COMMUNITIES = 0.005 + 0.145 * np.eye(4)
SCATTERED = [[0.01]]
# A scenario counts towards the calibration table if each bin has at least this many pairs.
MIN_BIN_COUNT = 100


def make_block_scenario(connectivity, effect, p=200, **options):
    return partial(simulate.noisy_blocks, p, connectivity, effect, **options)


def make_graph_scenario(name, effect, p=200, **options):
    return partial(simulate.noisy, name, effect, p=p, **options)


def draw_varied_effects(rng):
    """Draw a block graph whose effects are at least 1.5 in size, and 75% positive."""
    size = pairs.count_pairs(200)
    effects = (1.5 + rng.exponential(2, size)) * rng.choice([1, -1], size, p=[0.75, 0.25])
    return simulate.noisy("block", pairs.expand_vector(effects), rng=rng)


def make_noise_scenario(draw_noise, connectivity, effect):
    """Return a scenario that adds `effect` on the edges to `draw_noise(rng)`, on 200 nodes."""

    def generate(rng):
        labels = rng.integers(len(connectivity), size=200)
        truth = simulate.block_graph(labels, connectivity, rng=rng)
        return simulate.Simulation(
            pairs.expand_vector(draw_noise(rng)) + effect * truth.toarray(), truth
        )

    return generate


def draw_normal_noise(rng, mean=0.0, sd=1.0):
    return rng.normal(mean, sd, pairs.count_pairs(200))


def draw_node_noise(rng, fraction):
    """Draw N(0, 1) scores with `fraction` of their variance from their two endpoints."""
    nodes = rng.normal(0, np.sqrt(fraction / 2), 200)
    return pairs.condense_matrix(nodes[:, None] + nodes) + draw_normal_noise(
        rng, sd=np.sqrt(1 - fraction)
    )


def draw_group_noise(rng, fraction):
    """Draw N(0, 1) scores with `fraction` of their variance from their pair of 10 groups."""
    groups = rng.integers(10, size=200)
    shifts = np.triu(rng.normal(0, np.sqrt(fraction), (10, 10)))
    shifts += np.triu(shifts, 1).T
    return pairs.condense_matrix(shifts[np.ix_(groups, groups)]) + draw_normal_noise(
        rng, sd=np.sqrt(1 - fraction)
    )


def draw_heteroscedastic_noise(rng):
    """Draw scores whose sd is the product of a log-normal factor for each endpoint."""
    factors = np.exp(rng.normal(-0.02, 0.15, 200))
    return pairs.condense_matrix(np.outer(factors, factors)) * draw_normal_noise(rng)


def compute_correlation_z(table):
    return tails.correlation_z(pairs.condense_matrix(np.corrcoef(table.T)), len(table) - 2)


def draw_null_correlations(rng, n):
    return compute_correlation_z(rng.standard_normal((n, 200)))


def draw_modules(rng, size, min_fraction, max_fraction, n, as_z_scores=False):
    """Draw the correlations of `n` samples, in independent modules of `size` variables.

    A module's factor explains `min_fraction` to `max_fraction` of each variable's variance.
    """
    labels = np.arange(200) // size
    fractions = rng.uniform(min_fraction, max_fraction, 200)
    factors = rng.standard_normal((n, labels.max() + 1))[:, labels]
    table = np.sqrt(fractions) * factors + np.sqrt(1 - fractions) * rng.standard_normal((n, 200))
    scores = (
        compute_correlation_z(table) if as_z_scores else sources.compute("pearson", table, n_jobs=1)
    )
    return simulate.Simulation(scores, build_group_adjacency(labels))


def build_group_adjacency(labels):
    return sparse.csr_array((labels[:, None] == labels) & ~np.eye(len(labels), dtype=bool))


def draw_source_statistics(rng, statistic, name):
    """Draw `statistic` from 100 Gaussian samples on the graph `name`.

    For a marginal statistic, the true edges are all pairs within a connected component.
    """
    samples = simulate.gaussian(name, mixed_signs=name == "random", rng=rng)
    if statistic == "beam":
        return replace(samples, data=beamcore.beam(samples.data).conditional.z)
    marginal = build_group_adjacency(csgraph.connected_components(samples.truth)[1])
    truth = marginal if statistic in ("pearson", "spearman") else samples.truth
    return simulate.Simulation(sources.compute(statistic, samples.data, n_jobs=1), truth)


def make_source_scenarios(statistics, names):
    return {
        f"{statistic}, {name}": partial(draw_source_statistics, statistic=statistic, name=name)
        for statistic in statistics
        for name in names
    }


STUDIES = {
    "graphs": {
        "no edges": make_graph_scenario("empty", 0),
        "4 communities, μ = 3": make_block_scenario(COMMUNITIES, 3),
        "the same, mixed signs": make_block_scenario(COMMUNITIES, 3, mixed_signs=True),
        "10 communities, varied effects": draw_varied_effects,
        "2 dense blocks, μ = 2": make_block_scenario([[0.8, 0.1], [0.1, 0.8]], 2),
        "70% of all pairs, μ = 2.5": make_block_scenario([[0.7]], 2.5),
        **{
            f"{name}, μ = 3": make_graph_scenario(name, 3)
            for name in ("hub", "band", "lattice", "small-world", "scale-free", "random")
        },
        "80 nodes in 8 dense communities, μ = 3.5": make_block_scenario(
            0.6 * np.eye(8), 3.5, p=80, mixed_signs=True
        ),
        "10 scattered edges, μ = 4": make_block_scenario([[0.0005]], 4),
        "2 dense blocks, μ = 1": make_block_scenario([[0.8, 0.1], [0.1, 0.8]], 1),
    },
    "independent": {
        "no edges": make_graph_scenario("empty", 0),
        "2 dense blocks, μ = 1": make_block_scenario([[0.8, 0.1], [0.1, 0.8]], 1),
        "bipartite, μ = 1.5": make_block_scenario([[0, 0.4], [0.4, 0]], 1.5),
        "4 communities, μ = 2": make_block_scenario(COMMUNITIES, 2),
        "one star, μ = 1": partial(simulate.noisy, simulate.hub_graph(200, 200), 1),
    },
    "sizes": {
        "3 nodes": make_block_scenario([[0.3]], 3, p=3),
        "10 nodes": make_block_scenario([[0.2]], 3, p=10),
        "30 nodes": make_block_scenario([[0.4, 0.02], [0.02, 0.05]], 2.5, p=30),
        "500 nodes": make_block_scenario((2 + 60 * np.eye(5)) / 500, 3, p=500),
        "2,000 nodes": make_block_scenario((2 + 100 * np.eye(5)) / 2000, 3, p=2000),
    },
    "dependent": {
        "sd 1.3, no edges": make_noise_scenario(partial(draw_normal_noise, sd=1.3), [[0]], 0),
        "sd 1.3, communities": make_noise_scenario(
            partial(draw_normal_noise, sd=1.3), COMMUNITIES, 4
        ),
        "mean 0.5, communities": make_noise_scenario(
            partial(draw_normal_noise, mean=0.5), COMMUNITIES, 3
        ),
        "correlations of 30 samples, no edges": make_noise_scenario(
            partial(draw_null_correlations, n=30), [[0]], 0
        ),
        "the same, communities": make_noise_scenario(
            partial(draw_null_correlations, n=30), COMMUNITIES, 3
        ),
        "node effects 50%, no edges": make_noise_scenario(
            partial(draw_node_noise, fraction=0.5), [[0]], 0
        ),
        "node effects 50%, scattered": make_noise_scenario(
            partial(draw_node_noise, fraction=0.5), SCATTERED, 4
        ),
        "node effects 20%, communities": make_noise_scenario(
            partial(draw_node_noise, fraction=0.2), COMMUNITIES, 3
        ),
        "group effects 60%, scattered": make_noise_scenario(
            partial(draw_group_noise, fraction=0.6), SCATTERED, 4
        ),
        "10 tight modules": partial(
            draw_modules, size=20, min_fraction=0.7, max_fraction=0.9, n=50
        ),
        "10 loose modules": partial(
            draw_modules, size=20, min_fraction=0.2, max_fraction=0.3, n=80
        ),
        "the same, as bare z-scores": partial(
            draw_modules, size=20, min_fraction=0.2, max_fraction=0.3, n=80, as_z_scores=True
        ),
        "5 uneven modules": partial(
            draw_modules, size=40, min_fraction=0.05, max_fraction=0.8, n=50
        ),
        "40 small modules": partial(draw_modules, size=5, min_fraction=0.5, max_fraction=0.9, n=40),
    },
    "sources": {
        **make_source_scenarios(["ren", "liu_scaled_lasso"], ["hub", "band", "random"]),
        **make_source_scenarios(["pearson"], ["hub", "block"]),
    },
    "broken": {
        "t(10) noise passed as z": make_noise_scenario(
            lambda rng: rng.standard_t(10, pairs.count_pairs(200)), COMMUNITIES, 4
        ),
        "sd that varies by node": make_noise_scenario(draw_heteroscedastic_noise, SCATTERED, 4),
        **make_source_scenarios(["beam"], ["hub", "band", "block"]),
    },
}


class Rates(NamedTuple):
    """By replicate, the false discovery proportion at each of `ALPHAS` and the rates at α = 0.1."""

    fdrs: dict[float, list[float]]
    powers: list[float]
    baseline_fdrs: list[float]
    baseline_powers: list[float]


def evaluate_scenario(generate, replicate_count, rng, independent):
    """Return the `Rates` and the `Calibration` over `replicate_count` draws of `generate`."""
    rates = Rates({alpha: [] for alpha in ALPHAS}, [], [], [])
    calibration = Calibration(LVALUE_BIN_EDGES)
    for _ in range(replicate_count):
        problem = generate(rng=rng)
        statistics = problem.data
        if not isinstance(statistics, nsbm.EdgeStatistics):
            statistics = sources.as_statistics(statistics, kind="z")
        network = nsbm.infer(statistics, 0.1, independent=independent)
        for alpha, fdrs in rates.fdrs.items():
            fdrs.append(simulate.score(network.select(alpha), problem).fdr)
        rates.powers.append(simulate.score(network, problem).power)
        baseline = simulate.score(baselines.benjamini_hochberg(statistics, 0.1), problem)
        rates.baseline_fdrs.append(baseline.fdr)
        rates.baseline_powers.append(baseline.power)
        calibration.add_network(network, problem.truth)
    return rates, calibration


def print_rates(label, rates):
    """Print the means of `rates`, with the standard error of the FDR at α = 0.1."""
    fdr_cells = {alpha: f"{np.mean(fdrs):.3f}" for alpha, fdrs in rates.fdrs.items()}
    fdr_cells[0.1] += f" ± {stats.sem(rates.fdrs[0.1]):.3f}"
    print_row(
        label,
        *fdr_cells.values(),
        f"{np.mean(rates.powers):.2f}",
        f"{np.mean(rates.baseline_fdrs):.3f}",
        f"{np.mean(rates.baseline_powers):.2f}",
    )


def run_study(name, options):
    """Print the table of the study `name`, then its calibration."""
    print_header(name, "FDR at 0.01", "0.05", "0.1", "0.2", "Power", "BH's FDR", "BH's power")
    curves = []
    for label, generate in STUDIES[name].items():
        rng = np.random.default_rng([options.seed, zlib.crc32(label.encode())])
        replicate_count = max(options.replicates // (5 if label.startswith("2,000") else 1), 2)
        rates, calibration = evaluate_scenario(
            generate, replicate_count, rng, independent=name == "independent"
        )
        print_rates(label, rates)
        if calibration.pair_counts.min() >= MIN_BIN_COUNT:
            curves.append((calibration.mean_lvalues, calibration.null_fractions))
    if curves:
        print_calibration(*np.mean(curves, axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--replicates", type=int, default=50, help="a fifth at 2,000 nodes")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.studies:
        run_study(name, options)


if __name__ == "__main__":
    main()
