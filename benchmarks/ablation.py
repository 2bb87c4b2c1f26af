"""What each mechanism of the default method contributes, on two sets of graph families.

    python benchmarks/ablation.py verdict
    python benchmarks/ablation.py development --variants default "min_effect=1.8" --replicates 8

The constants were chosen on the development set. The verdict set only decides whether a mechanism
stays. A variant is a name in `VARIANTS`, or assignments to fields of `Parameters`. Every variant
sees the same data, so each difference from the default has a paired standard error.
"""

import argparse
import ast
import warnings
import zlib
from dataclasses import replace

import joblib
import networkx
import numpy as np
import scenarios
from scipy import stats

from beamcore._base.tables import prepare_table
from nsbm import simulate
from nsbm.api.posterior import build_networks
from nsbm.models.ggm.method import fit_tables
from nsbm.models.ggm.parameters import Parameters

LEVELS = (0.02, 0.1)

VARIANTS = {
    "default": {},
    "no shifted null": {"max_null_shift": 0.0},
    "no null scale": {"max_null_sd": 1.0},
    "no ridge": {"ridge_weight": 0.0},
    "no ridge limit": {"min_slope_variance_fraction": 0.0},
    "no evidence adjustment": {"max_evidence_adjustment": 0.0},
    "no rewiring": {"min_rewiring_correlation": 2.0},
    "no uniform effects": {"uniform_effect_weight": 1e-9},
    "no rescoring or factor weights": {"iteration_count": 0},
    "no local FDR threshold": {"max_lvalue": 0.9},
}


def build_weighted_scenario(build_graph, n, *, spread=0.0, positive_fraction=0.5):
    """Return a scenario on the networkx graph `build_graph(seed)`, with log-normal edge weights."""

    def generate(rng):
        graph = build_graph(int(rng.integers(2**31)))
        adjacency = np.triu(networkx.to_numpy_array(graph, weight=None), 1)
        signs = np.where(rng.random(adjacency.shape) < positive_fraction, -1, 1)
        weights = adjacency * signs * rng.lognormal(0, spread, adjacency.shape)
        weights += weights.T
        scale = 1 / np.sqrt(1 + (weights**2).sum(axis=1))
        weights *= np.outer(scale, scale)
        precision = weights + (0.15 - np.linalg.eigvalsh(weights)[0]) * np.eye(len(weights))
        data = rng.multivariate_normal(np.zeros(len(weights)), np.linalg.inv(precision), n)
        return simulate.Simulation(stats.zscore(data), simulate.graphs.to_adjacency(weights))

    return generate


def build_random_tree(rng):
    """Return a random recursive tree of 120 nodes, in which parents precede their children."""
    tree = np.zeros((120, 120))
    tree[np.arange(1, 120), rng.integers(np.arange(1, 120))] = 1
    return tree + tree.T


def build_tree_scenario(min_slope, max_slope, n):
    def generate(rng):
        slopes = lambda rng: rng.uniform(min_slope, max_slope)  # noqa: E731
        return scenarios.make_forest_scenario(build_random_tree(rng), slopes, n)(rng)

    return generate


def exponentiate(data, rng):
    return np.exp(data)


def scale_rows(data, rng):
    return data * rng.lognormal(0, 0.4, (len(data), 1))


GEOMETRIC = build_weighted_scenario(
    lambda seed: networkx.random_geometric_graph(120, 0.12, seed=seed), 120, positive_fraction=0.9
)
CLUSTERED = build_weighted_scenario(
    lambda seed: networkx.powerlaw_cluster_graph(120, 2, 0.5, seed=seed), 150, spread=0.7
)
DEVELOPMENT_NAMES = {
    "graphs": ["band", "hubs of 40", "communities", "cliques", "random, mixed signs"],
    "strong": ["the same, n = 30"],
    "hard": ["band, 60 × 200", "three factors that dwarf a strong tree, 60 × 200"],
    "distributions": ["multivariate t(4)"],
    "factors": ["three factors, each on a quarter of the variables"],
}
FAMILIES = {
    "development": {
        name: scenarios.TABLES[study][name]
        for study, names in DEVELOPMENT_NAMES.items()
        for name in names
    },
    "verdict": {
        "geometric": GEOMETRIC,
        "clustered power law": CLUSTERED,
        "caveman": build_weighted_scenario(
            lambda seed: networkx.relaxed_caveman_graph(20, 6, 0.2, seed=seed),
            80,
            positive_fraction=0,
        ),
        "regulators and targets": build_weighted_scenario(
            lambda seed: networkx.bipartite.random_graph(12, 108, 0.15, seed=seed), 100, spread=0.4
        ),
        "regular, few samples": build_weighted_scenario(
            lambda seed: networkx.random_regular_graph(3, 120, seed=seed), 50
        ),
        "weak edges with near copies": scenarios.make_copy_scenario(
            scenarios.make_mixed_sign_scenario("small-world", n=800, p=100, weight=0.1, margin=0.5),
            8,
            3,
            0.95,
        ),
        "steep tree, few samples": build_tree_scenario(1, 3, 35),
        "steep tree, log-normal": scenarios.make_transformed_scenario(
            exponentiate, build_tree_scenario(3, 8, 80)
        ),
        "geometric, unequal rows": scenarios.make_transformed_scenario(scale_rows, GEOMETRIC),
        "lattice with two factors": scenarios.make_factor_scenario(
            2, 0.6, scenario=scenarios.make_mixed_sign_scenario("lattice", n=1000, p=100)
        ),
    },
}


def parse_variant(variant):
    if variant in VARIANTS:
        return replace(Parameters(), **VARIANTS[variant])
    assignments = (assignment.split("=") for assignment in variant.split())
    return replace(Parameters(), **{name: ast.literal_eval(value) for name, value in assignments})


def score_replicate(family_set, family, parameters, seed):
    """Return the false discovery proportion at each of `LEVELS`, then the power at the last."""
    rng = np.random.default_rng([*seed, zlib.crc32(family.encode())])
    study = FAMILIES[family_set][family](rng=rng)
    with warnings.catch_warnings(action="ignore"):
        tables = [prepare_table(study.data, transform="auto")]
        tables, posterior = fit_tables(
            tables, parameters, n_factors=None, n_chains=4, rng=rng, n_jobs=1
        )
        (network,) = build_networks(posterior, tables, parameters, 0.1, {}, rng, 1)
    scores = [simulate.score(network.select(level), study) for level in LEVELS]
    return *(score.fdr for score in scores), scores[-1].power


def format_change(values, default_values):
    """Return the mean of families × replicates, and its paired difference from the default."""
    changes = (values - default_values).mean(axis=0)
    if not changes.any():
        return f"{values.mean():.3f}"
    return f"{values.mean():.3f} ({changes.mean():+.3f} ± {stats.sem(changes):.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("family_set", choices=FAMILIES)
    parser.add_argument("--variants", nargs="+", default=list(VARIANTS))
    parser.add_argument("--replicates", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--by-family", action="store_true", help="print every family's figures too")
    options = parser.parse_args()
    families = list(FAMILIES[options.family_set])
    print("| Variant | FDR at 0.02 | FDR at 0.1 | Power at 0.1 | Highest FDR at 0.1 |")
    print("| --- " * 5 + "|")
    default = None
    for variant in dict.fromkeys(["default", *options.variants]):
        calls = (
            joblib.delayed(score_replicate)(
                options.family_set, family, parse_variant(variant), (options.seed, replicate)
            )
            for family in families
            for replicate in range(options.replicates)
        )
        results = np.array(joblib.Parallel(options.jobs)(calls)).T.reshape(3, len(families), -1)
        default = results if default is None else default
        cells = " | ".join(map(format_change, results, default))
        fdr = results[1].mean(axis=1)
        print(f"| {variant} | {cells} | {fdr.max():.3f}, {families[fdr.argmax()]} |", flush=True)
        if options.by_family:
            for family, means in zip(families, results.mean(axis=2).T, strict=True):
                print(f"| – {family} | " + " | ".join(f"{mean:.3f}" for mean in means) + " | |")


if __name__ == "__main__":
    main()
