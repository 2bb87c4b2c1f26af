"""The coverage of the effects' intervals among selected edges.

    python benchmarks/uncertainty.py --replicates 3 --seed 55

The usual interval is the effect ± 1.96 standard errors, on Fisher's scale for a correlation.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from markdown_table import print_header, print_row
from scenarios import TABLES, make_mixed_sign_scenario, make_transformed_scenario

import nsbm
from nsbm import simulate

GRAPHS = ("band", "hubs of 10, mixed signs", "scale-free", "cliques", "random, mixed signs")


def delete_cells(data, rng):
    return np.where(rng.random(data.shape) < 0.15, np.nan, data)


def compute_partial_correlations(precision):
    scales = np.sqrt(precision.diagonal())
    return -precision.toarray() / np.outer(scales, scales)


def fit_table(scenario, rng):
    """Return the edges from a table of `scenario`, and the matrix of the true effects."""
    study = scenario(rng)
    return nsbm.infer_ggm(study.data, n_jobs=1).edges, compute_partial_correlations(study.precision)


def fit_scores(graph, effect, rng):
    study = simulate.noisy(graph, effect, rng=rng)
    return nsbm.infer(study.data, n_jobs=1).edges, effect * study.truth.toarray()


def fit_groups(means, rng):
    """Compare groups of 20 subjects, whose pairs among 12 of 40 nodes have these `means`."""
    is_affected = np.outer(*[np.arange(40) < 12] * 2)
    groups = np.repeat(np.arange(len(means)), 20)
    signal = np.outer(np.array(means)[groups], is_affected[np.triu_indices(40, 1)])
    values = signal + rng.normal(size=signal.shape)
    edges = nsbm.infer_groups(values, groups.astype(str), n_jobs=1).edges
    return edges, np.ptp(means) * is_affected


def fit_difference(rng):
    studies = [simulate.gaussian(graph, n=300, p=40, rng=rng) for graph in ("hub", "band")]
    edges = nsbm.infer_difference([study.data for study in studies], n_jobs=1).edges
    first, second = (compute_partial_correlations(study.precision) for study in studies)
    return edges, first - second


# By name: the function of `rng`, and whether its effects are correlations.
STUDIES = {
    **{name: (partial(fit_table, TABLES["graphs"][name]), True) for name in GRAPHS},
    "band, n = 400": (partial(fit_table, make_mixed_sign_scenario("band", n=400)), True),
    "hubs, 15% missing": (partial(fit_table, make_transformed_scenario(delete_cells)), True),
    "`infer`: hubs, mean z of 3": (partial(fit_scores, "hub", 3), False),
    "`infer`: random, mean z of 2.5": (partial(fit_scores, "random", 2.5), False),
    "`infer_groups`: two groups": (partial(fit_groups, [0, 0.8]), False),
    "`infer_groups`: three groups": (partial(fit_groups, [0, 0.4, 0.9]), False),
    "`infer_difference`: 2 × 300 samples": (fit_difference, False),
}


def measure_intervals(edges, true_effects, is_correlation):
    """Return the edge count, and the sums of both coverages and of the relative widths."""
    transform = np.arctanh if is_correlation else np.asarray
    truth = transform(true_effects[edges.source, edges.target])
    effect, low, high = transform(edges[["effect", "effect_low", "effect_high"]].to_numpy().T)
    half_widths = 1.96 * np.abs(effect / edges.statistic.to_numpy())
    is_covered = (low <= truth) & (truth <= high)
    is_covered_usually = np.abs(effect - truth) <= half_widths
    relative_widths = (high - low) / (2 * half_widths)
    return len(edges), is_covered.sum(), is_covered_usually.sum(), relative_widths.sum()


def print_coverage(replicate_count, seed):
    print_header("Design", "Edges", "Coverage (standard error)", "Usual interval", "Relative width")
    for index, (name, (fit, is_correlation)) in enumerate(STUDIES.items()):
        generators = np.random.default_rng([seed, index]).spawn(replicate_count)
        sums = np.array([measure_intervals(*fit(rng), is_correlation) for rng in generators])
        counts, covered = sums.T[:2]
        coverage, usual_coverage, width = sums.sum(axis=0)[1:] / counts.sum()
        error = (covered - coverage * counts).std(ddof=1) * np.sqrt(len(sums)) / counts.sum()
        cells = f"{coverage:.3f} ({error:.3f})", f"{usual_coverage:.3f}", f"{width:.2f}"
        print_row(name, round(counts.mean()), *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=3)
    parser.add_argument("--seed", type=int, default=55)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    print_coverage(options.replicates, options.seed)


if __name__ == "__main__":
    main()
