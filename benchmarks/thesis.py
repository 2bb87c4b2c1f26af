"""Reproduce Tables 5.1, 5.6 and 5.10 of Speranza's thesis on beamDiff, beside its own figures.

Each has 5 conditions of 100 samples and 200 variables. The thesis drew one precision matrix for a
design and ten data sets from it. That matrix is not published, so every replicate here draws its
own, and the range over replicates shows what the draw alone explains. Figures are means over the
conditions.
"""

import argparse

import numpy as np
import pandas as pd
from markdown_table import print_header, print_row
from scipy import stats

import beamcore
from beamcore._base import pairs
from beamcore.conjugate import to_correlation
from nsbm import simulate

ESTIMATION = pd.DataFrame(
    {
        "beam": [np.nan, 9.625, 4.787, 3.785, 0.871],
        "identity": [np.nan, 9.622, 4.785, 3.785, 0.871],
        "em": [558.2, 8.013, 9.567, 2.046, 0.926],
        "pooled": [45.2, 5.777, 4.020, 2.074, 0.989],
    },
    ["condition number", "marginal error", "partial error", "error on edges", "AUC"],
)
RULES = [
    "closed testing",
    "hierarchical BH",
    "common: closed testing",
    "common: hierarchical BH",
    "common: Bayes factors",
    "common: largest p-value",
]
COUNTS = ["true", "false"]
BLOCKS = pd.DataFrame(
    [[201, 512, 71, 340, 568, np.nan], [10, 74, 2, 12, 52, np.nan]], COUNTS, RULES
)
BAND = pd.DataFrame([[54, 262, 14, 105, 244, np.nan], [0, 11, 0, 2, 0, np.nan]], COUNTS, RULES)


def compute_estimation_errors(fit, precision):
    """Return the rows of `ESTIMATION` for `fit`, given the true `precision`.

    The errors are Euclidean distances over the upper triangle.
    """
    partial = pairs.condense_matrix(-precision)
    marginal = pairs.condense_matrix(to_correlation(np.linalg.inv(precision)))
    is_edge = partial != 0
    estimate = fit.conditional.condensed("correlation")
    errors = estimate - partial
    u_statistic = stats.mannwhitneyu(
        np.abs(estimate[is_edge]), np.abs(estimate[~is_edge])
    ).statistic
    return [
        np.linalg.cond(fit.covariance),
        np.linalg.norm(fit.marginal.condensed("correlation") - marginal),
        np.linalg.norm(errors),
        np.linalg.norm(errors[is_edge]),
        u_statistic / is_edge.sum() / (~is_edge).sum(),
    ]


def evaluate_estimation(simulation):
    tables = simulation.data
    precision = simulation.precision["c1"].toarray()
    fits = {"beam": [beamcore.beam(table, ddof=0) for table in tables.values()]}
    for target in "identity", "em", "pooled":
        fits[target] = beamcore.beam_diff(tables, target, ddof=0).fits.values()
    errors = {
        name: np.mean([compute_estimation_errors(fit, precision) for fit in group], axis=0)
        for name, group in fits.items()
    }
    return pd.DataFrame(errors, ESTIMATION.index)


def evaluate_selection(simulation):
    fit = beamcore.beam_diff(simulation.data, ddof=0)
    counts = []
    common = []
    for method in "closed_testing", "hierarchical_BH":
        result = fit.select(0.1, method=method)
        accuracy = simulate.score(result, simulation)
        counts.append([accuracy.true / len(result), accuracy.false / len(result)])
        common.append(
            np.all([edge_set.adjacency.toarray() for edge_set in result.values()], axis=0)
        )
    common += [fit.select_pattern(0.1, method=method) for method in ("BFDR", "BH")]
    accuracies = [simulate.score(result, simulation.common) for result in common]
    counts += [[accuracy.true, accuracy.false] for accuracy in accuracies]
    return pd.DataFrame(counts, RULES, COUNTS).T


def print_comparison(title, published, replicates):
    """Print each entry of `published` with its mean and range over the tables `replicates`."""
    values = pd.concat([replicate.unstack() for replicate in replicates], axis=1)
    print_header(title, "Thesis", "beamcore")
    for key, reference in published.unstack().items():
        mean, minimum, maximum = values.loc[key].agg(["mean", "min", "max"])
        cell = "" if np.isnan(reference) else f"{reference:.4g}"
        print_row(": ".join(key), cell, f"{mean:.4g} ({minimum:.4g} to {maximum:.4g})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    generators = np.random.default_rng(options.seed).spawn(options.replicates)
    bands = [simulate.band_conditions(rng=rng) for rng in generators]
    blocks = [simulate.block_conditions(rng=rng) for rng in generators]
    print_comparison(
        "Table 5.1: estimation, the same band", ESTIMATION, map(evaluate_estimation, bands)
    )
    print_comparison(
        "Table 5.6: edges at 0.1, the same blocks", BLOCKS, map(evaluate_selection, blocks)
    )
    print_comparison(
        "Table 5.10: edges at 0.1, the same band", BAND, map(evaluate_selection, bands)
    )


if __name__ == "__main__":
    main()
