"""FDR and power of `nsbm.infer_groups` on real connectomes with shuffled labels.

    python benchmarks/group_study.py CONNECTIONS.csv [MORE.csv ...]

A file has one row for each subject, and headers that name the pairs, as in "A|B". Shuffling leaves
no true difference; each case of the second table then plants its own.
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
from markdown_table import print_header, print_row
from scipy import stats

import nsbm
from beamcore._base import pairs
from nsbm.files.stacks import read_stack
from nsbm.sources import group_differences

NBS_THRESHOLD = 3.1
# The planted differences, with their size in standard errors.
CASES = {"scattered": 4, "module": 3, "two hubs": 3, "widespread": 2}
DESIGNS = ("two groups", "three groups", "continuous", "paired", "three measures")


def draw_design(rng, design, n):
    """Return the arguments of `design` for `n` matrices, with random labels and a covariate."""
    order = rng.permutation(n)
    arguments = {
        "two groups": {"groups": order < 4 * n // 9},
        "three groups": {"groups": order % 3},
        "continuous": {"predictor": rng.exponential(size=n)},
        "paired": {"groups": order % 2, "subjects": order // 2},
        "three measures": {"groups": order % 3, "subjects": order // 3},
    }[design]
    return {**arguments, "covariates": rng.normal(size=n)}


def measure_null_rate(rng, values, design, options):
    """Return whether the global p-value is at most α. Otherwise nothing can be selected."""
    values = values[: len(values) // 2 * 2] if design == "paired" else values
    arguments = draw_design(rng, design, len(values))
    scores = group_differences(values, **arguments, n_permutations=99, rng=rng, n_jobs=1)
    return scores.settings["global_pvalue"] <= options.alpha


def draw_differences(rng, case, p):
    """Return a condensed mask of the pairs of `p` nodes that differ in the design `case`."""
    rank = rng.permutation(p)
    low, high = np.sort(rank[np.array(np.triu_indices(p, 1))], axis=0)
    probability = {
        "scattered": 0.02,
        "module": 0.6 * (high < max(p // 5, 8)),
        "two hubs": 0.5 * (low < 2),
        "widespread": 0.4,
    }[case]
    return rng.random(len(low)) < probability


def evaluate_replicate(rng, values, case, alpha):
    """Return the false discovery proportion and the power of `infer_groups`, BH and NBS."""
    n = len(values)
    p = pairs.count_nodes(values.shape[1])
    groups = rng.permutation(n) < 4 * n // 9
    truth = draw_differences(rng, case, p)
    error = values.std(axis=0, ddof=1) * np.sqrt(1 / groups.sum() + 1 / (~groups).sum())
    values = values + np.outer(groups, CASES[case] * error * truth)
    result = nsbm.infer_groups(
        values, groups, alpha, nbs_threshold=NBS_THRESHOLD, n_permutations=199, rng=rng, n_jobs=1
    )
    pvalues = stats.ttest_ind(values[groups], values[~groups], equal_var=False).pvalue
    edges = result.component_edges.query("adjusted_pvalue <= @alpha")
    component_indices = pairs.to_condensed_indices(edges.source.values, edges.target.values, p)
    selections = [
        result.scores.expand_qvalues() <= alpha,
        stats.false_discovery_control(pvalues) <= alpha,
        np.isin(np.arange(len(truth)), component_indices),
    ]
    return [
        (
            (is_edge & ~truth).sum() / max(is_edge.sum(), 1),
            (is_edge & truth).sum() / max(truth.sum(), 1),
        )
        for is_edge in selections
    ]


def print_null_table(data_sets, options):
    print_header("Design with a covariate: fraction with any finding, at most", *data_sets)
    for design in DESIGNS:
        cells = []
        for name, values in data_sets.items():
            rng = np.random.default_rng([options.seed, zlib.crc32(f"{name}{design}".encode())])
            runs = [
                measure_null_rate(rng, values, design, options) for _ in range(options.shuffles)
            ]
            cells.append(f"{np.mean(runs):.3f} ± {stats.sem(runs):.3f}")
        print_row(design, *cells)


def print_planted_table(data_sets, options):
    print_header(
        "Data", "Planted", "Standard errors", "FDR", "Power", "BH", "NBS", "Power over BH's"
    )
    for name, values in data_sets.items():
        for case, size in CASES.items():
            rng = np.random.default_rng([options.seed, zlib.crc32(f"{name}{case}".encode())])
            rates = np.array(
                [
                    evaluate_replicate(rng, values, case, options.alpha)
                    for _ in range(options.replicates)
                ]
            )
            (fdr, power), *baselines = rates.mean(axis=0)
            print_row(
                name,
                case,
                size,
                f"{fdr:.3f} ± {stats.sem(rates[:, 0, 0]):.3f}",
                f"{power:.2f}",
                *("{:.3f} / {:.2f}".format(*own) for own in baselines),
                f"{power / baselines[0][1]:.2f}",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("connections", nargs="+")
    parser.add_argument("--shuffles", type=int, default=200, help="the replicates of a null design")
    parser.add_argument("--replicates", type=int, default=40, help="those of a planted case")
    parser.add_argument("--alpha", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    data_sets = {}
    for path in options.connections:
        matrices = read_stack(path).matrices
        data_sets[Path(path).stem] = matrices[:, *np.triu_indices(matrices.shape[1], 1)]
    if options.shuffles:
        print_null_table(data_sets, options)
    if options.replicates:
        print_planted_table(data_sets, options)


if __name__ == "__main__":
    main()
